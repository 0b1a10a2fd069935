use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use proptest::prelude::*;

use super::{LineRole, Patch};
use crate::testing::{DIRECTORY, Item, Scratch, Tree, any_tree, diff, file, in_memory, path, seeded, symlink, tree};
use crate::{BlobId, BlobStore, Change, ChangeKind, Diff, Entry};

fn bytes(old: &Tree, new: &Tree) -> Vec<u8> {
    let (diff, blobs) = diff(old, new);
    Patch::new(&diff, &blobs).to_bytes().unwrap()
}

fn shown_diff(diff: &Diff, blobs: &BlobStore) -> Vec<String> {
    Patch::new(diff, blobs).lines().map(|line| line.unwrap().text).collect()
}

fn shown(old: &Tree, new: &Tree) -> Vec<String> {
    let (diff, blobs) = diff(old, new);
    shown_diff(&diff, &blobs)
}

/// What git can know of a tree.
fn tracked(tree: &Tree) -> Tree {
    let track = |(path, item): (&crate::RelPath, &Item)| match item {
        Item::File(mode, data) => Some((path.clone(), Item::File(mode & 0o100, data.clone()))),
        Item::Symlink(_) => Some((path.clone(), item.clone())),
        _ => None,
    };
    tree.iter().filter_map(track).collect()
}

fn assert_git_applies(old: &Tree, new: &Tree) {
    let (scratch, patch) = (Scratch::quick(old), bytes(old, new));
    if tracked(old) == tracked(new) {
        return assert!(patch.split(|&byte| byte == b'\n').all(|line| line.is_empty() || line.starts_with(b"# ")));
    }
    let mut git = Command::new("git")
        .args(["apply", "--whitespace=nowarn"])
        .current_dir(scratch.temp.path())
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_DIR", "no-repository")])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("these tests need git");
    git.stdin.take().unwrap().write_all(&patch).unwrap();
    let output = git.wait_with_output().unwrap();
    let context = || format!("{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&patch));
    assert!(output.status.success(), "{}", context());
    assert!(tracked(&scratch.tree()) == tracked(new), "{}", context());
}

fn any_tracked_item() -> impl Strategy<Value = Item> {
    const LINES: &[&str] =
        &["a\n", "b\n", "c\n", "a\r\n", "\n", "a", " \n", "-- x\n", "++ y\n", "\\ z\n", "@@ -1 +1 @@\n", "\r"];
    let contents = prop_oneof![
        4 => prop::collection::vec(prop::sample::select(LINES), 0..24).prop_map(|lines| lines.concat().into_bytes()),
        4 => prop::sample::select(&["", "same\n", "\0"][..]).prop_map(Vec::from),
        1 => prop::collection::vec(any::<u8>(), 0..400),
    ];
    prop_oneof![
        4 => (prop::sample::select(&[0o644, 0o755, 0o600][..]), contents).prop_map(|(mode, data)| Item::File(mode, data)),
        1 => prop::sample::select(&["c", "no where", "same\n"][..]).prop_map(symlink),
    ]
}

const ODD_NAMES: &[&[u8]] = &[b"a", b"a b", b" a ", b"a b b", b"\"q\\", b"t\tn\nr\r", "é".as_bytes(), b"\xff\x1b"];

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn git_turns_any_tree_into_any_other(old in any_tree(&[b"a", b"b"], any_tracked_item()), new in any_tree(&[b"a", b"b"], any_tracked_item())) {
        assert_git_applies(&old, &new);
    }

    #[test]
    fn git_reads_any_name(old in any_tree(ODD_NAMES, any_tracked_item()), new in any_tree(ODD_NAMES, any_tracked_item())) {
        assert_git_applies(&old, &new);
    }

    #[test]
    fn git_applies_any_edit(edits in prop::collection::vec((any_tracked_item(), any_tracked_item()), ODD_NAMES.len())) {
        let (old, new): (Vec<_>, Vec<_>) = edits.into_iter().unzip();
        assert_git_applies(&tree(ODD_NAMES.iter().zip(old)), &tree(ODD_NAMES.iter().zip(new)));
    }
}

#[test]
fn hunks_have_three_lines_of_context_as_in_git() {
    let numbers = |changed: &[u32]| {
        let line = |number| if changed.contains(&number) { "x\n".to_owned() } else { format!("{number}\n") };
        tree([("n", file((1..=20).map(line).collect::<String>()))])
    };
    let (old, new) = (numbers(&[]), numbers(&[2, 9, 17]));
    let expected = "diff --git a/n b/n|--- a/n|+++ b/n|@@ -1,12 +1,12 @@| 1|-2|+x| 3| 4| 5| 6| 7| 8|-9|+x| 10| 11| 12\
        |@@ -14,7 +14,7 @@| 14| 15| 16|-17|+x| 18| 19| 20";
    assert_eq!(shown(&old, &new).join("|"), expected);
    assert_git_applies(&old, &new);
}

#[test]
fn what_git_cannot_express_is_told_in_notes_that_it_skips() {
    let with_mode = |mode| Item::File(mode, b"x".into());
    let old = tree([("a-private", file("x")), ("b-open/f", file("f")), ("c-empty", DIRECTORY), ("m", file("moved"))]);
    let new = tree([
        ("a-private", with_mode(0o600)),
        ("b-open", Item::Directory(0o777)),
        ("b-open/f", file("f")),
        ("d-new\n", DIRECTORY),
        ("e-pipe", Item::Fifo(0o644)),
        ("n", Item::File(0o666, b"moved".into())),
        ("z", DIRECTORY),
    ]);
    let expected = [
        "# mode changed from 0644 to 0600: a-private",
        "# mode changed from 0755 to 0777: b-open",
        "# deleted empty directory: c-empty",
        "# new empty directory with mode 0755: d-new\\n",
        "# new FIFO with mode 0644: e-pipe",
        "# mode changed from 0644 to 0666: n",
        "diff --git a/m b/n",
        "similarity index 100%",
        "rename from m",
        "rename to n",
        "# new empty directory with mode 0755: z",
    ];
    assert_eq!(shown(&old, &new), expected);
    assert_eq!(String::from_utf8(bytes(&old, &new)).unwrap(), expected.join("\n") + "\n");
    assert_git_applies(&old, &new);
}

#[test]
fn nothing_in_a_name_or_a_file_can_steer_the_terminal() {
    let name = "a\x1b[2J\n";
    let (old, new) =
        (tree([(name, file("same\n\tkept\n"))]), tree([(name, file("same\r\n\tkept\nrm\r\x1b[K\u{202e}\u{9b}é"))]));
    let (diff, blobs) = diff(&old, &new);
    let lines: Vec<_> = Patch::new(&diff, &blobs).lines().map(Result::unwrap).collect();
    let expected = [
        (LineRole::Header, r"diff --git a/a\x1b[2J\n b/a\x1b[2J\n"),
        (LineRole::Header, r"--- a/a\x1b[2J\n"),
        (LineRole::Header, r"+++ b/a\x1b[2J\n"),
        (LineRole::Hunk, "@@ -1,2 +1,3 @@"),
        (LineRole::Removed, "-same"),
        (LineRole::Added, r"+same\r"),
        (LineRole::Context, " \tkept"),
        (LineRole::Added, r"+rm\r\x1b[K\u{202e}\u{9b}é"),
        (LineRole::Note, r"\ No newline at end of file"),
    ];
    assert_eq!(lines.iter().map(|line| (line.role, line.text.as_str())).collect::<Vec<_>>(), expected);

    let exact = String::from_utf8(bytes(&old, &new)).unwrap();
    assert!(!exact.contains(|c| crate::Escaped::is_deceptive(c) && !matches!(c, '\t' | '\n')), "{exact:?}");
    assert!(expected[3..].iter().all(|(_, text)| exact.contains(&format!("\n# {text}\n"))), "{exact}");
    assert_git_applies(&old, &new);
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_stays_a_text_patch() {
    let (old, new) = (tree([("a", file("\u{feff}x\r\ny\r\n"))]), tree([("a", file("\u{feff}x\r\nz\r\n"))]));
    assert!(bytes(&old, &new).ends_with("@@ -1,2 +1,2 @@\n \u{feff}x\r\n-y\r\n+z\r\n".as_bytes()));
    assert_git_applies(&old, &new);
}

#[test]
fn a_nul_does_not_hide_a_script_but_binary_data_is_summed_up() {
    let new = tree([("image", file(b"\x89PNG\0\0\0\x01")), ("script", file("run something\n#\0\n"))]);
    let lines = shown(&Tree::new(), &new);
    assert_eq!(lines[2], "# binary contents: 0 -> 8 bytes");
    assert_eq!(lines[lines.len() - 2..], ["+run something", r"+#\x00"]);

    // Here the NUL lies outside the hunk.
    let version = |last| tree([("a", file(format!("\0 and a long first line\n1\n2\n3\n4\n{last}\n")))]);
    assert_git_applies(&version("old"), &version("new"));
    assert_git_applies(&Tree::new(), &new);
}

#[test]
fn binary_padding_hides_neither_a_script_nor_an_edit_to_a_text() {
    let padded = |text: &str| file([text.as_bytes(), &[0; 100]].concat());
    for (old, new) in [
        (tree([("a", file("safe\n"))]), tree([("a", padded("rm -r ~\n"))])),
        (tree([("a", padded(""))]), tree([("a", file("rm -r ~\n"))])),
        (Tree::new(), tree([("a", padded("#!/bin/sh\nrm -r ~\n"))])),
    ] {
        assert!(shown(&old, &new).contains(&"+rm -r ~".to_owned()));
        assert!(String::from_utf8(bytes(&old, &new)).unwrap().contains("# +rm -r ~\n"));
        assert_git_applies(&old, &new);
    }
}

#[test]
fn a_huge_file_is_summed_up_and_still_applies() {
    let (old, new) = (tree([("log", file("first\n"))]), tree([("log", file("\n".repeat(1_000_001)))]));
    assert_eq!(shown(&old, &new)[1], "# contents too large to show: 6 -> 1000001 bytes");
    assert_git_applies(&old, &new);
}

#[test]
fn contents_that_cannot_be_had_get_a_line_of_their_own() {
    let mut blobs = BlobStore::default();
    let changed = BlobId::of(b"old");
    blobs.refer(changed, Arc::new(in_memory(&tree([("a", file("edited since"))]))), path("a"));
    for blob in [BlobId::UNREAD, changed] {
        let diff = Diff::new([Change {
            path: path("a"),
            before: Some(Entry::File { mode: 0o644, size: 3, blob }),
            after: None,
        }]);
        let header = "diff --git a/a b/a\ndeleted file mode 100644";
        assert_eq!(
            shown_diff(&diff, &blobs).join("\n"),
            format!("{header}\n# contents unreadable or changed since: 3 -> 0 bytes")
        );
        let bytes = Patch::new(&diff, &blobs).to_bytes().unwrap();
        assert_eq!(String::from_utf8(bytes).unwrap(), format!("{header}\nBinary files a/a and /dev/null differ\n"));
    }
}

#[test]
fn stats_count_lines_and_a_rename_once() {
    let old = tree([("edited", file("a\nb\nc\n")), ("from/x", file("moved\n")), ("image", file("\0\0"))]);
    let new = tree([("edited", file("a\nB\nc\nd\n")), ("to/x", file("moved\n")), ("image", file("\0\0\0"))]);
    let (diff, blobs) = diff(&old, &new);
    let stats = Patch::new(&diff, &blobs).stats().unwrap().into_iter();
    let stats =
        stats.map(|s| (s.path, s.renamed_from, s.kind, (s.added, s.removed), s.binary, (s.size_before, s.size_after)));
    let expected = [
        (path("edited"), None, ChangeKind::Modify, (2, 1), false, (6, 8)),
        (path("image"), None, ChangeKind::Modify, (0, 0), true, (2, 3)),
        (path("to/x"), Some(path("from/x")), ChangeKind::Create, (0, 0), false, (6, 6)),
    ];
    assert_eq!(stats.collect::<Vec<_>>(), expected);
}

#[test]
fn renames_are_paired_one_to_one_and_by_name_first() {
    let same = |names: &[&str]| tree(names.iter().map(|name| (name, file("same"))));
    let (diff, _) = diff(&same(&["old/a", "old/b", "old/c"]), &same(&["new/0", "new/a", "new/c", "new/d"]));
    let pairs: Vec<_> =
        diff.renames().iter().map(|rename| format!("{} {}", rename.from.path, rename.to.path)).collect();
    assert_eq!(pairs, ["old/b new/0", "old/a new/a", "old/c new/c"]);
}

#[test]
fn a_file_that_is_moved_and_edited_shows_only_its_edit() {
    let old = tree([("a", file("one\ntwo\nthree\n")), ("gone", file("one\nof a different kind\n"))]);
    let new = tree([("b", file("one\n2\nthree\n")), ("c", file("one\nand little else in common\n"))]);
    let shown = shown(&old, &new).join("|");
    let moved = "diff --git a/a b/b|rename from a|rename to b|--- a/a|+++ b/b|@@ -1,3 +1,3 @@| one|-two|+2| three|";
    assert!(shown.starts_with(moved) && shown.matches("rename from").count() == 1, "{shown}");
    assert_git_applies(&old, &new);
}

#[test]
fn moved_files_that_differ_only_by_name_keep_their_names() {
    let package = |name: &str| {
        tree(
            (0..20)
                .map(|number| (format!("{name}/m{number}"), file(format!("import {name}\n# the same long header\n")))),
        )
    };
    let (diff, blobs) = diff(&package("old"), &package("new"));
    let stats = Patch::new(&diff, &blobs).stats().unwrap();
    assert_eq!(stats.len(), 20);
    for stat in stats {
        assert_eq!(stat.renamed_from.unwrap().to_string().replace("old", "new"), stat.path.to_string());
        assert_eq!((stat.added, stat.removed), (1, 1));
    }
}
