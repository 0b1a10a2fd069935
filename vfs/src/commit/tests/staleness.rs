//! A commit is refused on true overlap only, and when its diff is malformed.

use std::fs;
use std::time::SystemTime;

use super::commit;
use crate::testing::{Scratch, Tree, chmod, diff, file, in_memory, path, symlink, tree, tree_of};
use crate::{
    BlobError, BlobId, BlobStore, Change, Commit, CommitError, Diff, Entry, FolderLock, Kind, Observation, ReadSet,
    RelPath, stale_paths,
};

fn commit_diff(scratch: &Scratch, diff: &Diff) -> Result<(), CommitError> {
    FolderLock::acquire(&scratch.folder, &())?.commit(Commit::new(diff, &BlobStore::default()))
}

#[test]
fn every_stale_path_is_named_and_nothing_changes() {
    let old = tree([
        ("same-size", file("old")),
        ("vanishes", file("old")),
        ("mode", file("old")),
        ("link", symlink("a")),
        ("emptied/known", file("x")),
        ("parent/stays", file("x")),
        ("fine", file("old")),
    ]);
    let mut new =
        tree(["same-size", "vanishes", "mode", "link", "taken", "parent/new", "fine"].map(|name| (name, file("new"))));
    new.insert(path("parent/stays"), file("x"));
    let reads: ReadSet = [(path("was-absent"), Observation::default())].into_iter().collect();

    let scratch = Scratch::new(&old);
    let modified = fs::metadata(scratch.at("same-size")).unwrap().modified().unwrap();
    fs::remove_file(scratch.at("vanishes")).unwrap();
    fs::remove_file(scratch.at("link")).unwrap();
    fs::remove_dir_all(scratch.at("parent")).unwrap();
    chmod(&scratch.at("mode"), 0o600);
    scratch.add(&tree(["same-size", "taken", "emptied/gained", "was-absent"].map(|name| (name, file("own")))));
    scratch.add(&tree([("link", symlink("b"))]));
    fs::File::open(scratch.at("same-size")).unwrap().set_modified(modified).unwrap();
    let edited = scratch.tree();

    let (diff, blobs) = diff(&old, &new);
    let expected =
        ["emptied/gained", "link", "mode", "parent", "same-size", "taken", "vanishes", "was-absent"].map(path);
    assert_eq!(stale_paths(&scratch.folder, &diff, &reads), expected);
    let error = FolderLock::acquire(&scratch.folder, &()).unwrap().commit(Commit::new(&diff, &blobs).reads(&reads));
    assert!(matches!(error, Err(CommitError::Stale(paths)) if paths == expected));
    assert_eq!(scratch.tree(), edited);

    let mut memory = in_memory(&edited);
    let error = memory.commit(Commit::new(&diff, &blobs).reads(&reads));
    assert!(matches!(error, Err(CommitError::Stale(paths)) if paths == expected));
    assert_eq!(tree_of(&memory), edited);
}

#[test]
fn a_touch_and_an_unrelated_sibling_are_no_conflict() {
    let old = tree([("d/edited", file("old"))]);
    let scratch = Scratch::new(&old);
    fs::File::open(scratch.at("d/edited")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    scratch.add(&tree([("d/sibling", file("own"))]));
    commit(&scratch, &old, &tree([("d/edited", file("new"))])).unwrap();
    assert_eq!(scratch.tree(), tree([("d/edited", file("new")), ("d/sibling", file("own"))]));
}

#[test]
fn a_directory_with_a_hidden_entry_is_not_deleted() {
    let old = tree([("d/known", file("x"))]);
    let scratch = Scratch::new(&old);
    scratch.add(&tree([("d/.draftrun-commit/plan", file("of a nested folder"))]));
    let before = scratch.tree();
    assert!(matches!(commit(&scratch, &old, &Tree::new()), Err(CommitError::Stale(paths)) if paths == [path("d")]));
    assert_eq!(scratch.tree(), before);
}

#[test]
fn unread_contents_are_never_committed() {
    let old = tree([("a", file("old"))]);
    let scratch = Scratch::new(&old);
    let unread = Some(Entry::File { mode: 0o644, size: 3, blob: BlobId::UNREAD });
    let deletion = Diff::new([Change { path: path("a"), before: unread.clone(), after: None }]);
    assert!(matches!(commit_diff(&scratch, &deletion), Err(CommitError::Stale(_))));
    let creation = Diff::new([Change { path: path("b"), before: None, after: unread }]);
    assert_eq!(
        commit_diff(&scratch, &creation).unwrap_err().to_string(),
        "cannot commit b: its contents could not be read"
    );
    assert_eq!(scratch.tree(), old);
}

#[test]
fn a_missing_blob_changes_nothing() {
    let (old, new) = (tree([("a", file("old")), ("b", file("x"))]), tree([("a", symlink("b")), ("b", file("new"))]));
    let (scratch, mut memory, (diff, _)) = (Scratch::new(&old), in_memory(&old), diff(&old, &new));
    assert!(matches!(commit_diff(&scratch, &diff), Err(CommitError::Blob(BlobError::Missing(_)))));
    assert!(memory.commit(Commit::new(&diff, &BlobStore::default())).is_err());
    assert_eq!((scratch.tree(), tree_of(&memory)), (old.clone(), old));
}

#[test]
fn a_malformed_diff_is_refused() {
    let create = |path: RelPath, entry| Change { path, before: None, after: Some(entry) };
    let directory = || Entry::Directory { mode: 0o755 };
    let link = |target: &str| Entry::Symlink { target: target.into() };
    let cases = [
        (vec![create(RelPath::root(), directory())], "the diff is not canonical"),
        (vec![create(path("a"), directory()), create(path("a"), link("b"))], "the diff is not canonical"),
        (vec![create(path(".DraftRun-Commit"), directory())], "the name is reserved for commits"),
        (vec![create(path("n".repeat(256)), directory())], "the name is too long"),
        (vec![create(path("a"), Entry::Special { kind: Kind::BlockDevice, mode: 0o600 })], "no such entry can be made"),
        (vec![create(path("a"), link(""))], "no such entry can be made"),
        (vec![create(path("a"), link("..")), create(path("a/b"), directory())], "its parent is no directory"),
        (vec![create(path("a"), directory()), create(path("a/b/c"), directory())], "its parent is no directory"),
    ];
    let scratch = Scratch::new(&Tree::new());
    for (changes, expected) in cases {
        let result = commit_diff(&scratch, &Diff::new(changes));
        assert!(
            matches!(result, Err(CommitError::Invalid { reason, .. }) if reason == expected),
            "{expected}: {result:?}"
        );
    }
    assert_eq!(scratch.tree(), Tree::new());
}
