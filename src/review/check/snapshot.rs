//! The folder as a check may see it, and its copy on disk.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, FileTimes};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::Arc;

use draftrun_policy::{Access, AccessSet, Check, Limit, Policy};
use draftrun_vfs::{Base, BaseReader, Change, Entry, Kind, RelPath};

use crate::draft::host_path;
use crate::{CancelHandle, Draft};

/// Build files and tests are read this far to tell their kind.
const SNIFFED_BYTES: u64 = 1 << 20;

pub(super) struct Snapshot<'a> {
    draft: &'a Draft,
    base: Arc<dyn Base>,
    /// The changes directly inside each directory.
    changes: BTreeMap<RelPath, Vec<&'a Change>>,
}

/// An entry of a directory.
pub(super) struct Item<'a> {
    pub kind: Kind,
    /// What the draft puts here, if it is not the folder's own.
    drafted: Option<&'a Entry>,
}

pub(super) type Items<'a> = BTreeMap<RelPath, Item<'a>>;

impl<'a> Snapshot<'a> {
    pub fn before(draft: &'a Draft) -> Self {
        Self { draft, base: draft.base(), changes: BTreeMap::new() }
    }

    pub fn after(draft: &'a Draft) -> Self {
        let mut snapshot = Self::before(draft);
        for change in draft.diff().changes() {
            let parent = change.path.split_last().map(|(parent, _)| parent).unwrap_or_default();
            snapshot.changes.entry(parent).or_default().push(change);
        }
        snapshot
    }

    /// What a script could read in `directory`, or `None` if it is none. It may stop after `at_most` entries.
    pub fn list(&self, directory: &RelPath, at_most: u64) -> io::Result<Option<Items<'a>>> {
        let drafted = self.changes.get(directory).map_or(&[][..], Vec::as_slice);
        let was_directory = self.base.metadata(directory)?.is_some_and(|found| found.kind == Kind::Directory);
        let mut items = Items::new();
        if was_directory {
            for (name, kind) in self.base.list(directory, at_most.saturating_add(drafted.len() as u64))? {
                let name = RelPath::new(name).map_err(io::Error::other)?;
                items.insert(directory.join(&name), Item { kind, drafted: None });
            }
        } else if drafted.is_empty() {
            return Ok(None);
        }
        for change in drafted {
            match &change.after {
                Some(entry) => items.insert(change.path.clone(), Item { kind: entry.kind(), drafted: Some(entry) }),
                None => items.remove(&change.path),
            };
        }
        items.retain(|path, item| {
            let needed = if item.kind == Kind::Directory { Access::List } else { Access::Read };
            self.draft.policy().rights(path.as_bytes()).contains(needed)
        });
        Ok(Some(items))
    }

    /// The start of a file; empty if it cannot be read.
    pub fn sniff(&self, path: &RelPath, item: &Item<'_>) -> String {
        let mut bytes = Vec::new();
        match item.drafted {
            Some(Entry::File { blob, size: ..=SNIFFED_BYTES, .. }) => {
                bytes = self.draft.blobs().get(*blob).map(Arc::unwrap_or_clone).unwrap_or_default();
            }
            Some(_) => {}
            None => {
                let _ =
                    BaseReader::open(&*self.base, path).map(|file| file.take(SNIFFED_BYTES).read_to_end(&mut bytes));
            }
        }
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    /// Writes only into directories that it has made itself, so no symlink is ever followed.
    pub fn copy_to(
        &self,
        root: &Path,
        check: &Check,
        omitted: &[RelPath],
        cancel: &CancelHandle,
    ) -> Result<(), String> {
        let everything = Policy::default().unprotect("**").map_err(|error| error.to_string())?;
        let kept = check.exclude.iter().try_fold(everything, |kept, glob| kept.deny(AccessSet::ALL, glob));
        let kept = kept.map_err(|error| error.to_string())?;
        let mut budget = Budget { check, bytes: 0, entries: 0 };
        let mut waiting = vec![RelPath::root()];
        while let Some(directory) = waiting.pop() {
            let items = unless_unreadable(self.list(&directory, u64::MAX), &directory)?.flatten().unwrap_or_default();
            for (path, item) in items {
                if cancel.is_cancelled() {
                    return Err("it was cancelled".into());
                }
                if omitted.contains(&path) || kept.rights(path.as_bytes()).is_empty() || self.is_derived(&path, &item) {
                    continue;
                }
                budget.charge(unless_unreadable(self.size(&path, &item), &path)?.unwrap_or(0))?;
                let copied = unless_unreadable(self.copy_item(&path, &item, &root.join(host_path(&path))), &path)?;
                if copied.is_some() && item.kind == Kind::Directory {
                    waiting.push(path);
                }
            }
        }
        Ok(())
    }

    /// History, caches and virtual environments: large, and of no use at another path.
    pub fn is_derived(&self, path: &RelPath, item: &Item<'_>) -> bool {
        let holds = |name: &str| {
            RelPath::new(name).is_ok_and(|name| matches!(self.base.metadata(&path.join(&name)), Ok(Some(_))))
        };
        let is_drafted_within =
            || self.changes.range(path..).next().is_some_and(|(directory, _)| directory.starts_with(path));
        match path.components().next_back() {
            Some(b".git" | b"__pycache__") => true,
            _ => item.kind == Kind::Directory && (holds("CACHEDIR.TAG") || holds("pyvenv.cfg")) && !is_drafted_within(),
        }
    }

    fn size(&self, path: &RelPath, item: &Item<'_>) -> io::Result<u64> {
        Ok(match (item.drafted, item.kind) {
            (Some(Entry::File { size, .. }), _) => *size,
            (None, Kind::File) => self.base.metadata(path)?.map_or(0, |found| found.size),
            _ => 0,
        })
    }

    fn copy_item(&self, path: &RelPath, item: &Item<'_>, to: &Path) -> io::Result<()> {
        let create = |mode: u32| File::options().write(true).create_new(true).mode(mode & 0o777).open(to);
        match (item.drafted, item.kind) {
            (_, Kind::Directory) => fs::create_dir(to),
            (Some(Entry::File { mode, blob, .. }), _) => {
                self.draft.blobs().copy_to(*blob, &mut create(*mode)?).map(drop).map_err(io::Error::other)
            }
            (Some(Entry::Symlink { target }), _) => symlink(OsStr::from_bytes(target), to),
            (None, Kind::Symlink) => symlink(OsStr::from_bytes(&self.base.read_link(path)?), to),
            (None, Kind::File) => {
                let from = self.base.open(path)?;
                let found = *from.metadata();
                let mut copy = create(found.mode)?;
                for offset in (0..found.size).step_by(1 << 20) {
                    io::Write::write_all(
                        &mut copy,
                        &from.read_at(offset, (found.size - offset).min(1 << 20) as usize)?,
                    )?;
                }
                // Tools such as `make` must see the draft's files as the newer ones.
                let age = std::time::Duration::new(found.modified.seconds.max(0) as u64, found.modified.nanos);
                let modified = std::time::UNIX_EPOCH.checked_add(age);
                modified.map_or(Ok(()), |modified| copy.set_times(FileTimes::new().set_modified(modified)))
            }
            _ => Ok(()),
        }
    }
}

/// What the user cannot read, or has just removed, is left out.
fn unless_unreadable<T>(result: io::Result<T>, path: &RelPath) -> Result<Option<T>, String> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) => Ok(None),
        Err(error) => Err(format!("{path} could not be copied: {error}")),
    }
}

struct Budget<'a> {
    check: &'a Check,
    bytes: u64,
    entries: u64,
}

impl Budget<'_> {
    fn charge(&mut self, bytes: u64) -> Result<(), String> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(bytes), self.entries + 1);
        let (amount, setting) = if self.bytes > self.check.copy_bytes {
            (Limit::WriteBytes.format(self.check.copy_bytes), "copy_bytes")
        } else if self.entries > self.check.copy_entries {
            (format!("{} entries", self.check.copy_entries), "copy_entries")
        } else {
            return Ok(());
        };
        Err(format!("the folder holds more than {amount}: raise the check's `{setting}`, or `exclude` something"))
    }
}
