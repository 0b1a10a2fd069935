use std::fs;
use std::sync::Arc;

use super::{BlobError, BlobStore};
use crate::testing::{Item, Scratch, Tree, diff, file, in_memory, path, tree};
use crate::{Base, BlobId, Change, Diff, Entry, Folder, MemoryTree};

fn nowhere() -> Arc<dyn Base> {
    Arc::new(MemoryTree::default())
}

fn text(store: &BlobStore, contents: &str) -> Result<String, BlobError> {
    store.get(BlobId::of(contents.as_bytes())).map(|bytes| String::from_utf8(bytes.to_vec()).unwrap())
}

fn edit() -> (Diff, BlobStore) {
    diff(&tree([("a", file("before\n")), ("b", file(""))]), &tree([("a", file("after\n"))]))
}

#[test]
fn ten_thousand_edits_are_saved_as_one_file() {
    let version = |word| tree((0..10_000).map(|index| (index.to_string(), file(format!("{word} {index}")))));
    let ((diff, blobs), state) = (diff(&version("old"), &version("new")), Scratch::new(&Tree::new()));
    blobs.save(&diff, &state.at("pack")).unwrap();
    assert!(state.tree().keys().eq([&path("pack")]));
    let loaded = BlobStore::load(&state.at("pack"), &diff, nowhere()).unwrap();
    for contents in ["old 0", "new 0", "old 9999", "new 5000"] {
        assert_eq!(text(&loaded, contents).unwrap(), contents);
    }
}

/// Never regenerate the sample: every release must open what any earlier one wrote.
#[test]
fn the_stored_pack_of_format_1_still_opens() {
    let sample = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/format-1/pack");
    let loaded = BlobStore::load(&sample, &Diff::default(), nowhere()).unwrap();
    for contents in ["before\n", "after\n", ""] {
        assert_eq!(text(&loaded, contents).unwrap(), contents);
    }
}

#[test]
fn no_flipped_or_missing_byte_of_a_pack_goes_unnoticed() {
    let ((diff, blobs), state) = (edit(), Scratch::quick(&Tree::new()));
    let pack = state.at("pack");
    blobs.save(&diff, &pack).unwrap();
    let intact = fs::read(&pack).unwrap();
    let read_all = |bytes: &[u8]| {
        fs::write(&pack, bytes).unwrap();
        let store = BlobStore::load(&pack, &diff, nowhere())?;
        ["before\n", "after\n", ""].into_iter().try_for_each(|contents| text(&store, contents).map(drop))
    };
    read_all(&intact).unwrap();
    for offset in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[offset] ^= 0x80;
        assert!(matches!(read_all(&flipped), Err(BlobError::Corrupt(_) | BlobError::Pack { .. })), "{offset}");
        assert!(matches!(read_all(&intact[..offset]), Err(BlobError::Pack { .. })), "{offset}");
    }
    let mut newer = intact;
    newer[12] = 2;
    let expected =
        format!("cannot use {}: the pack has format 2, and this draftrun reads format 1; upgrade it", pack.display());
    assert_eq!(read_all(&newer).unwrap_err().to_string(), expected);
}

#[test]
fn an_open_pack_outlives_its_removal() {
    let ((diff, blobs), state) = (edit(), Scratch::new(&Tree::new()));
    blobs.save(&diff, &state.at("pack")).unwrap();
    let loaded = BlobStore::load(&state.at("pack"), &diff, nowhere()).unwrap();
    fs::remove_file(state.at("pack")).unwrap();
    assert_eq!(text(&loaded, "after\n").unwrap(), "after\n");
}

#[test]
fn moved_files_stay_in_the_folder() {
    let old = tree([("a", file("moved")), ("b", file("chmod"))]);
    let new = tree([("c", file("moved")), ("b", Item::File(0o755, b"chmod".into()))]);
    let ((diff, blobs), state) = (diff(&old, &new), Scratch::new(&Tree::new()));
    blobs.save(&diff, &state.at("pack")).unwrap();
    let load = |base| BlobStore::load(&state.at("pack"), &diff, base).unwrap();
    for (contents, name) in [("moved", "a"), ("chmod", "b")] {
        assert_eq!(text(&load(Arc::new(in_memory(&old))), contents).unwrap(), contents);
        assert!(matches!(text(&load(nowhere()), contents), Err(BlobError::Changed(changed)) if changed == path(name)));
    }
}

#[test]
fn a_referred_file_that_changed_is_left_out_and_a_real_copy_wins() {
    let ((diff, mut blobs), state) = (edit(), Scratch::new(&Tree::new()));
    let complete = blobs.clone();
    let id = BlobId::of(b"before\n");
    blobs.blobs.remove(&id);
    blobs.refer(id, Arc::new(in_memory(&tree([("a", file("edited since"))]))), path("a"));
    blobs.save(&diff, &state.at("pack")).unwrap();
    let loaded = BlobStore::load(&state.at("pack"), &Diff::default(), nowhere()).unwrap();
    assert!(matches!(loaded.get(id), Err(BlobError::Missing(_))));
    assert_eq!(text(&loaded, "after\n").unwrap(), "after\n");
    blobs.extend(&complete);
    assert_eq!(text(&blobs, "before\n").unwrap(), "before\n");
}

#[test]
fn huge_old_contents_are_saved_for_undo_but_not_for_a_preview() {
    let (scratch, state, size) = (Scratch::quick(&Tree::new()), Scratch::quick(&Tree::new()), 33 << 20);
    fs::File::create(scratch.at("huge")).unwrap().set_len(size).unwrap();
    let blob = BlobId::of(&vec![0; size as usize]);
    let diff =
        Diff::new([Change { path: path("huge"), before: Some(Entry::File { mode: 0o644, size, blob }), after: None }]);
    let (mut blobs, pack) = (BlobStore::default(), state.at("pack"));
    blobs.refer(blob, Arc::new(Folder::open(scratch.temp.path()).unwrap()), path("huge"));
    let saved = || BlobStore::load(&pack, &Diff::default(), nowhere()).unwrap().copy_to(blob, &mut std::io::sink());
    blobs.save(&diff, &pack).unwrap();
    assert!(matches!(saved(), Err(BlobError::Missing(_))));
    blobs.save_for_undo(&diff, &pack, &scratch.folder).unwrap();
    assert_eq!(saved().unwrap(), size);
}

#[test]
fn corrupt_old_contents_are_saved_again_before_a_commit() {
    let ((diff, blobs), state) = (edit(), Scratch::new(&Tree::new()));
    let pack = state.at("pack");
    blobs.save(&diff, &pack).unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    let offset = memchr::memmem::find(&bytes, b"before").unwrap();
    bytes[offset] = b'B';
    fs::write(&pack, bytes).unwrap();
    let load = || BlobStore::load(&pack, &diff, nowhere()).unwrap();
    load().save_for_undo(&diff, &pack, &in_memory(&tree([("a", file("before\n")), ("b", file(""))]))).unwrap();
    assert_eq!(text(&load(), "before\n").unwrap(), "before\n");
}
