use std::time::Duration;

use draftrun_policy::{Access, AccessSet, Limit, Limits, Policy, PolicyFile, Profile, Recipe};

pub fn uncommented_template() -> String {
    let is_setting = |line: &&str| !line.starts_with("# ");
    PolicyFile::TEMPLATE.lines().filter(is_setting).map(|line| format!("{}\n", line.trim_start_matches('#'))).collect()
}

#[test]
fn the_template_and_a_bare_version_give_the_defaults() {
    assert_eq!(PolicyFile::parse(PolicyFile::TEMPLATE.as_bytes()), Ok(PolicyFile::default()));
    assert_eq!(PolicyFile::parse(b"version = 1"), Ok(PolicyFile::default()));
}

#[test]
fn every_line_of_the_template_works_and_its_numbers_are_the_defaults() {
    let file = PolicyFile::parse(uncommented_template().as_bytes()).unwrap();
    let expected = Policy::default().unprotect("tests/fixtures/*.pem").unwrap().deny(AccessSet::WRITES, "**").unwrap();
    let expected = expected.allow(AccessSet::WRITES, "src/**").unwrap().allow(AccessSet::WRITES, "tests/**").unwrap();
    assert_eq!(file.policy(), expected);
    let zeros = Limit::ALL.into_iter().fold(Limits::default(), |limits, limit| limits.with(limit, 0));
    assert_eq!(file.limits(zeros), Limits::default());
    assert_eq!(file.gates()[0].command, ["python3", "-I", "secret_gate.py"]);
    assert_eq!((file.checks()[0].required, file.checks()[0].timeout), (true, Duration::from_secs(600)));
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = uncommented_template().replace("src/", "é/");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let saved = [
        windows.clone().into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        utf16(&clean, u16::to_le_bytes),
        clean.replace("\"writes\"", "\"Writes\"").replace("balanced", "BALANCED").into_bytes(),
    ];
    for bytes in saved {
        assert_eq!(PolicyFile::parse(&bytes).unwrap(), PolicyFile::parse(clean.as_bytes()).unwrap());
    }
}

#[test]
fn another_profile_keeps_what_the_file_sets() {
    let text = "profile = 'strict'\nrules = [{deny = ['read', 'delete'], paths = 'a'}]\nthresholds.max_paths = 7\n\
        limits = {time = 2, read_bytes = 0x10}\n[[checks]]\nrecipe = 'go'";
    let file = PolicyFile::parse(text.as_bytes()).unwrap().with_profile(Profile::Paranoid);
    let thresholds = file.policy().thresholds();
    assert_eq!((thresholds.max_paths, thresholds.max_deletes), (7, 500));
    assert_eq!(file.policy().rights(b"a"), AccessSet::ALL - Access::Read - Access::Delete);
    assert_eq!(file.limits(Limits::tight()), Limits::tight().with(Limit::Time, 2000).with(Limit::ReadBytes, 16));
    assert_eq!((file.checks()[0].id.as_str(), file.checks()[0].recipe), ("go", Some(Recipe::Go)));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let table: [(&[u8], &str); 23] = [
        (b"\r\nprofle = 'strict'", "line 2: unknown key `profle`; did you mean `profile`?"),
        (b"\n\n[[rule]]\ndeny = 'all'", "line 3: unknown key `rule`; did you mean `rules`?"),
        (b"\nlimts.time = 1", "line 2: unknown key `limts`; did you mean `limits`?"),
        (b"profile = 'lax'", "line 1: unknown profile `lax`; expected one of: balanced, strict, paranoid"),
        (b"novelty = 1\nversion = 2", "line 2: this draftrun reads version 1, not 2"),
        (b"[limits]\nunprotect = ['a']", "line 2: `unprotect` must come before the first [table]"),
        (b"[limits]\nos_call = 1", "line 2: unknown limits key `os_call`; did you mean `os_calls`?"),
        (b"[limits]\nos_calls = -1", "line 2: `os_calls` needs a whole number that is not negative, not `-1`"),
        (b"[limits]\nmemory = 'big'", "line 2: the limit `memory` needs a size such as 64MiB, not `big`"),
        (b"[thresholds]\nwipe_percent = 0", "line 2: `wipe_percent` needs a whole number from 1 to 100, not `0`"),
        (b"[[rules]]\ndeny = 'write'\npaths = 'a'", "line 2: unknown access kind `write`; did you mean `writes`?"),
        (b"[[rules]]\ndeny = 'all'\npath = 'a'", "line 3: unknown rule key `path`; did you mean `paths`?"),
        (b"\n[[rules]]\ndeny = 'all'", "line 2: a rule needs `paths`"),
        (b"[[rules]]\npaths = 'a'", "line 1: a rule needs either `allow` or `deny`, and not both"),
        (b"unprotect = [\n'a',\n'[b']", "line 3: the pattern `[b` has a `[` that is never closed"),
        (b"[[gates]]\nid = 'a'\ncommand = 'x y'", "line 3: `command` needs an array of arguments, not `'x y'`"),
        (b"[[gates]]\nid = 'a'", "line 1: the gate `a` has an empty command"),
        (b"[[checks]]\n[[checks]]", "line 2: two checks have the id `tests`"),
        (b"[[checks]]\ndirectory = '..'", "line 1: the check `tests` names `..`, which is not inside the folder"),
        (b"[[checks]]\njunit = './'", "line 1: the check `tests` needs a file or a subfolder as its `junit`"),
        (b"\xef\xbb\xbf\r\n", "line 1: the file is empty; write `version = 1` to take the defaults"),
        (b"\n# caf\xe9", "line 2: this is not UTF-8 text"),
        (b"version = 1\nversion = 1", "line 2: duplicate key"),
    ];
    for (bytes, expected) in table {
        assert_eq!(PolicyFile::parse(bytes).unwrap_err().to_string(), expected);
    }
}
