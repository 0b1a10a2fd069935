//! Assertions on a draft.

use std::fmt::{self, Debug, Display};
use std::ops::Deref;
use std::path::Path;

use draftrun_vfs::Escaped;
use serde::Serialize;

use crate::{Access, ChangeKind, Draft, EffectKind, Limit, Sandbox, Script, Status, Value, Verdict, Workspace};

/// Of each part of a run, a failure shows at most this many lines.
const SHOWN_LINES: usize = 60;

/// A finished run. It dereferences to its [`Draft`], and each assertion returns it for the next.
#[derive(Clone, Debug)]
pub struct Outcome {
    sandbox: Sandbox,
    workspace: Workspace,
    draft: Draft,
}

impl Outcome {
    #[track_caller]
    pub(super) fn of(sandbox: Sandbox, workspace: Workspace, script: Script) -> Self {
        match sandbox.run(&workspace, script) {
            Ok(draft) => Self { sandbox, workspace, draft },
            Err(error) => panic!("cannot run the script: {error}"),
        }
    }

    /// Runs another script on top of this draft.
    #[track_caller]
    pub fn then(&self, script: impl Into<Script>) -> Self {
        Self::of(self.sandbox.clone(), self.workspace.clone(), script.into().onto(&self.draft))
    }

    /// The workspace that the draft can be committed to.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The script ran to its end, whatever the verdict.
    #[track_caller]
    pub fn assert_ok(&self) -> &Self {
        self.compare("the status", Status::Ok, self.status())
    }

    /// The verdict is `allow`.
    #[track_caller]
    pub fn assert_allowed(&self) -> &Self {
        self.assert_verdict(Verdict::Allow)
    }

    /// The verdict is this.
    #[track_caller]
    pub fn assert_verdict(&self, verdict: Verdict) -> &Self {
        self.compare("the verdict", verdict, self.verdict())
    }

    /// One of the verdict's reasons has this code.
    #[track_caller]
    pub fn assert_reason(&self, code: &str) -> &Self {
        self.require(
            self.reasons().iter().any(|reason| reason.code() == code),
            format_args!("no reason has the code {code}"),
        )
    }

    /// The policy refused this access.
    #[track_caller]
    pub fn assert_denied(&self, access: Access, path: &str) -> &Self {
        let denied = self.denials().iter().any(|denial| (denial.access(), denial.path()) == (access, path.as_bytes()));
        self.require(denied, format_args!("{} of {path} was not denied", access.name()))
    }

    /// An exception of exactly this class ended the script.
    #[track_caller]
    pub fn assert_raised(&self, class: &str) -> &Self {
        self.compare("the exception", Some(class), self.error().map(|error| error.class.as_str()))
    }

    /// This limit ended the run.
    #[track_caller]
    pub fn assert_limit(&self, limit: Limit) -> &Self {
        self.compare("the limit", Some(limit), self.limit().map(|exceeded| exceeded.name))
    }

    /// The script printed exactly this.
    #[track_caller]
    pub fn assert_stdout(&self, expected: &str) -> &Self {
        self.compare("stdout", expected, &self.stdout())
    }

    /// The script's result has the same JSON as `expected`.
    #[track_caller]
    pub fn assert_value(&self, expected: impl Serialize) -> &Self {
        match Value::from_serialize(&expected) {
            Ok(expected) => {
                let (expected, actual) = (expected.to_json(), self.value().to_json());
                self.require(
                    expected == actual,
                    format_args!("the result differs\nexpected: {expected}\n  actual: {actual}"),
                )
            }
            Err(error) => panic!("cannot serialize the expected value: {error}"),
        }
    }

    /// The draft leaves a file with exactly these contents.
    #[track_caller]
    pub fn assert_file(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.compare(path, Ok(Some(Contents(contents.as_ref().to_vec()))), self.contents(path))
    }

    /// The draft leaves nothing at `path`.
    #[track_caller]
    pub fn assert_absent(&self, path: &str) -> &Self {
        self.compare(path, Ok(None), self.contents(path))
    }

    /// The diff is exactly these changes, in any order.
    #[track_caller]
    pub fn assert_changes<'a>(&self, expected: impl IntoIterator<Item = (&'a str, ChangeKind)>) -> &Self {
        let mut expected: Vec<_> = expected.into_iter().map(|(path, kind)| (Path::new(path), kind)).collect();
        expected.sort_by_key(|change| change.0);
        self.compare("the diff", expected, self.changes().iter().map(|change| (change.path(), change.kind())).collect())
    }

    /// The diff is empty.
    #[track_caller]
    pub fn assert_unchanged(&self) -> &Self {
        self.assert_changes([])
    }

    /// The effect log has a call of this kind on this path, whatever its outcome.
    #[track_caller]
    pub fn assert_effect(&self, kind: EffectKind, path: &str) -> &Self {
        self.require(self.has_effect(kind, path), format_args!("no {} of {path} is in the effect log", kind.name()))
    }

    /// The effect log is whole, and has no call of this kind on this path.
    #[track_caller]
    pub fn assert_no_effect(&self, kind: EffectKind, path: &str) -> &Self {
        self.require(self.effects_omitted() == 0, "the effect log was cut short");
        self.require(!self.has_effect(kind, path), format_args!("a {} of {path} is in the effect log", kind.name()))
    }

    fn has_effect(&self, kind: EffectKind, path: &str) -> bool {
        self.effects().iter().any(|effect| (effect.kind(), effect.path()) == (kind, path.as_bytes()))
    }

    fn contents(&self, path: &str) -> Result<Option<Contents>, String> {
        self.read(path).map(|contents| contents.map(Contents)).map_err(|error| error.to_string())
    }

    #[track_caller]
    fn compare<T: PartialEq + Debug>(&self, what: &str, expected: T, actual: T) -> &Self {
        self.require(expected == actual, format_args!("{what} differs\nexpected: {expected:?}\n  actual: {actual:?}"))
    }

    #[track_caller]
    fn require(&self, holds: bool, otherwise: impl Display) -> &Self {
        assert!(holds, "{otherwise}\n\n{self}");
        self
    }
}

impl Deref for Outcome {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}

/// The whole run, as a failed assertion shows it.
impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "status: {}, verdict: {}", self.status().name(), self.verdict().name())?;
        section(f, "reasons", self.reasons().iter().map(|reason| format!("{}: {}", reason.code(), reason.message())))?;
        section(f, "hint", self.error().into_iter().flat_map(|error| error.hint.lines()))?;
        section(f, "stdout", self.stdout().lines())?;
        section(f, "stderr", self.stderr().lines())?;
        section(f, "patch", self.patch().unwrap_or_else(|error| error.to_string()).lines())?;
        section(f, "effects", self.effects().iter())
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, mut lines: impl Iterator<Item: Display>) -> fmt::Result {
    for (index, line) in lines.by_ref().take(SHOWN_LINES).enumerate() {
        if index == 0 {
            writeln!(f, "{title}:")?;
        }
        writeln!(f, "  {}", Escaped(line.to_string().as_bytes()))?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(f, "  ... and {more} more lines"),
    }
}

#[derive(PartialEq)]
struct Contents(Vec<u8>);

impl Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", Escaped(&self.0))
    }
}
