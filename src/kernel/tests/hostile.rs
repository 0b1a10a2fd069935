//! Arbitrary calls, as a guest that has been taken over could send them.

use draftrun_policy::{Access, AccessSet, Limit, Limits, Policy};
use draftrun_vfs::{ChangeKind, Entry, Kind, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use serde_bytes::ByteBuf;

use super::{finish, kernel_with, path, seeded, tree};
use crate::kernel::call::{At, Call, Fd, Target, Tool};

const SECRET: &str = "SECRET";

fn names() -> impl Strategy<Value = ByteBuf> {
    let known = [
        "a",
        "b",
        "new",
        "docs",
        "docs/guide",
        "app",
        "app/.env",
        ".env",
        ".ENV",
        "to_env",
        "to_secrets",
        "secrets",
        "key",
        "sealed",
        "sealed/note",
        ".git",
        ".git/config",
        ".",
        "..",
        "",
        "/",
        "/tmp",
        "/tmp/t",
        "/workspace",
        "/dev/null",
        ".draftrun-commit",
    ];
    let joined = prop::collection::vec(select(known.to_vec()), 1..4).prop_map(|names| names.join("/").into_bytes());
    let one = select(known.to_vec()).prop_map(|name| name.as_bytes().to_vec());
    prop_oneof![12 => one, 4 => joined, 1 => any::<Vec<u8>>()].prop_map(ByteBuf::from)
}

fn descriptors() -> impl Strategy<Value = Fd> {
    prop_oneof![12 => 0..7, 1 => any::<Fd>()]
}

fn sizes() -> impl Strategy<Value = u64> {
    prop_oneof![40 => 0..20u64, 1 => any::<u64>(), 1 => Just(u64::MAX), 1 => Just(i64::MAX as u64)]
}

fn ats() -> impl Strategy<Value = At> {
    (prop::option::weighted(0.15, descriptors()), names()).prop_map(|(dir, path)| At { dir, path })
}

fn targets() -> impl Strategy<Value = Target> {
    prop_oneof![ats().prop_map(Target::Follow), ats().prop_map(Target::NoFollow), descriptors().prop_map(Target::Fd)]
}

fn tools() -> impl Strategy<Value = Tool> {
    let texts =
        || prop_oneof![select(&["**", "*", "S", "e", ".*", "../**", "/**"][..]).prop_map(String::from), ".{0,8}"];
    ((0..10, names(), names()), (texts(), texts(), sizes()), any::<[bool; 3]>()).prop_map(
        |((choice, path, other), (text, new, count), [a, b, c])| match choice {
            0 => Tool::Read { path },
            1 => Tool::Write { path, data: text.into_bytes().into(), append: a },
            2 => Tool::List { path },
            3 => Tool::Mkdir { path, parents: a, exist_ok: b },
            4 => Tool::Remove { path, recursive: a, missing_ok: b },
            5 => Tool::Move { source: path, destination: other },
            6 => Tool::Copy { source: path, destination: other, recursive: a, overwrite: b },
            7 => Tool::Glob { pattern: text, path, max_results: count, gitignore: a },
            8 => Tool::Search { query: text, path, case_sensitive: a, max_results: count, regex: b, gitignore: c },
            _ => Tool::Patch { path, old: text, new, count },
        },
    )
}

fn calls() -> impl Strategy<Value = Call> {
    let bits = prop_oneof![4 => select(&[0, 1, 2, 0o102, 0o1101, 0o2002, 0o10000000, 0o755][..]), 1 => any::<u32>()];
    let optional = || prop::option::of(sizes());
    let parts =
        ((0..27, ats(), ats(), targets()), (descriptors(), descriptors(), bits), (sizes(), optional(), optional()));
    let plain = parts.prop_map(|((choice, at, to, target), (fd, other, bits), (size, len, offset))| match choice {
        0..4 => Call::Open { at, flags: bits, mode: size as u32 | 0o600, read_ahead: len.is_some() },
        4 => Call::Close { fd },
        5 => Call::Dup { fd, to: len.map(|_| other) },
        6 => Call::Read { fd, len, offset },
        7 => Call::Write { fd, data: b"written".to_vec().into(), offset },
        8 => Call::Seek { fd, offset: size as i64, whence: bits },
        9 => Call::Truncate { target, len: size },
        10 => Call::Stat { target },
        11 => Call::Probe { at },
        12 => Call::Access { target, mode: bits },
        13 => Call::List { target },
        14 => Call::Mkdir { at, mode: bits },
        15 => Call::Mknod { at, mode: bits },
        16 => Call::Rmdir { at },
        17 => Call::Unlink { at },
        18 | 19 => Call::Rename { from: at, to },
        20 => Call::Link { from: target, to },
        21 => Call::Symlink { text: to.path, at },
        22 => Call::Readlink { at },
        23 => Call::Chmod { target, mode: bits },
        24 => Call::Chown { target, uid: len.map(|_| bits), gid: None },
        25 => {
            let time = Timestamp { seconds: size as i64, nanos: bits };
            Call::Utime { target, times: len.map(|_| (time, time)) }
        }
        _ => Call::Chdir { target },
    });
    let rare = prop_oneof![Just(Call::Getcwd), any::<u32>().prop_map(|mask| Call::Umask { mask })];
    prop_oneof![30 => plain, 12 => tools().prop_map(Call::Tool), 1 => rare]
}

fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_sequence_of_calls_panics_or_gains_a_right(calls in prop::collection::vec(calls(), 1..80)) {
        let mut base = tree(&[
            ("a", "one"), ("b", "two"), ("docs/guide", "fixed"), (".git/config", "fixed"), ("app/main", "three"),
            (".env", SECRET), ("app/.env", SECRET), ("secrets/key", SECRET), ("sealed/note", SECRET),
        ]);
        base.insert(path("to_env"), Kind::Symlink, 0o777, b".env".as_slice().into());
        base.insert(path("to_secrets"), Kind::Symlink, 0o777, b"secrets".as_slice().into());
        let policy = Policy::default().deny(AccessSet::WRITES, "/docs").unwrap().deny(Access::Read, "/sealed/*").unwrap();
        let mut kernel = kernel_with(base, policy.clone(), Limits::tight().with(Limit::Time, 600_000));
        for call in calls {
            let reply = kernel.handle(call, None);
            prop_assert!(!holds(&postcard::to_stdvec(&reply).unwrap(), SECRET), "{:?}", reply);
        }
        let (report, changes) = finish(kernel);
        prop_assert!(!holds(&report.stdout, SECRET) && !holds(&report.stderr, SECRET));
        for (path, _) in changes.read_set.iter() {
            prop_assert!(policy.rights(path.as_bytes()).contains(Access::Metadata), "{} was looked up", path);
        }
        for change in changes.diff.changes() {
            let needed = if change.kind() == ChangeKind::Delete { Access::Delete } else { Access::Modify };
            prop_assert!(policy.check(change.path.as_bytes(), needed).is_ok(), "{:?}", change);
            prop_assert!(!change.path.components().any(draftrun_vfs::is_reserved));
            if let Some(blob) = change.after.as_ref().and_then(Entry::blob)
                && holds(&changes.blobs.get(blob).unwrap(), SECRET)
            {
                prop_assert!(policy.check(change.path.as_bytes(), Access::Read).is_err(), "{:?}", change);
            }
        }
    }
}
