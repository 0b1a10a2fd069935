//! The same random calls go to the kernel and to Linux, each with its own copy of a folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use draftrun_vfs::{BlobId, Change, Commit, Diff, Entry, Folder, FolderLock, RelPath};
use proptest::prelude::*;
use proptest::sample::select;
use rustix::fs::{self as linux, AtFlags, Mode, OFlags, ResolveFlags, SeekFrom};
use rustix::io::Errno;

use super::{at, finish, kernel, seeded};
use crate::kernel::Kernel;
use crate::kernel::call::{Answer, At, Call, Fault, Fd, Target};

#[derive(Clone, Debug)]
enum Step {
    Open(String, OFlags),
    /// The number picks one of the open files.
    Close(usize),
    Read(usize, u64),
    Write(usize, &'static str),
    Seek(usize, i64),
    Truncate(usize, u64),
    Fstat(usize),
    Stat(String),
    Lstat(String),
    List(String),
    Mkdir(String),
    Rmdir(String),
    Unlink(String),
    Rename(String, String),
    Link(String, String),
    Symlink(String, String),
    Readlink(String),
    Chmod(String, u32),
}

fn paths() -> impl Strategy<Value = String> {
    let name = prop_oneof![14 => select(&["a", "b", "c", "d"][..]), 1 => select(&[".", ".."][..])];
    let names = prop_oneof![5 => 1..=1usize, 4 => 2..=2usize, 1 => 3..=3usize]
        .prop_flat_map(move |len| prop::collection::vec(name.clone(), len));
    (names, prop::bool::weighted(0.08)).prop_map(|(names, slash)| names.join("/") + if slash { "/" } else { "" })
}

fn flags() -> impl Strategy<Value = OFlags> {
    let extras = [OFlags::CREATE, OFlags::EXCL, OFlags::TRUNC, OFlags::APPEND, OFlags::NOFOLLOW, OFlags::DIRECTORY];
    let chosen = [0.6, 0.15, 0.3, 0.3, 0.1, 0.05].map(prop::bool::weighted);
    (select(&[OFlags::RDONLY, OFlags::WRONLY, OFlags::RDWR][..]), chosen).prop_map(move |(access, chosen)| {
        let flags = extras.into_iter().zip(chosen).filter(|pair| pair.1).fold(access, |flags, pair| flags | pair.0);
        // Linux has answered this pair in three ways over the years.
        if flags.contains(OFlags::CREATE) { flags - OFlags::DIRECTORY } else { flags }
    })
}

fn steps() -> impl Strategy<Value = Step> {
    let file = || 0..8usize;
    prop_oneof![
        6 => (paths(), flags()).prop_map(|(path, flags)| Step::Open(path, flags)),
        1 => file().prop_map(Step::Close),
        2 => (file(), 0..12u64).prop_map(|(file, len)| Step::Read(file, len)),
        4 => (file(), select(&["", "x", "hello"][..])).prop_map(|(file, data)| Step::Write(file, data)),
        1 => (file(), -3..12i64).prop_map(|(file, offset)| Step::Seek(file, offset)),
        1 => (file(), 0..12u64).prop_map(|(file, len)| Step::Truncate(file, len)),
        1 => file().prop_map(Step::Fstat),
        1 => paths().prop_map(Step::Stat),
        1 => paths().prop_map(Step::Lstat),
        1 => paths().prop_map(Step::List),
        3 => paths().prop_map(Step::Mkdir),
        2 => paths().prop_map(Step::Rmdir),
        3 => paths().prop_map(Step::Unlink),
        6 => (paths(), paths()).prop_map(|(from, to)| Step::Rename(from, to)),
        2 => (paths(), paths()).prop_map(|(from, to)| Step::Link(from, to)),
        2 => (paths(), paths()).prop_map(|(text, path)| Step::Symlink(text, path)),
        1 => paths().prop_map(Step::Readlink),
        1 => (paths(), select(&[0o700, 0o755, 0o744][..])).prop_map(|(path, mode)| Step::Chmod(path, mode)),
    ]
}

fn populate(root: &Path) {
    for directory in ["a/a", "a/c"] {
        fs::create_dir_all(root.join(directory)).unwrap();
    }
    for (file, contents) in [("b", "top"), ("a/b", "middle"), ("a/a/b", "bottom"), ("a/a/c", "top")] {
        fs::write(root.join(file), contents).unwrap();
    }
    symlink("a/a", root.join("c")).unwrap();
    symlink("../b", root.join("a/a/d")).unwrap();
}

fn snapshot(root: &Path) -> BTreeMap<RelPath, Entry> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(directory) = pending.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let mode = metadata.mode() & 0o7777;
            let entry = if metadata.is_symlink() {
                Entry::Symlink { target: path.read_link().unwrap().into_os_string().into_vec() }
            } else if metadata.is_dir() {
                pending.push(path.clone());
                Entry::Directory { mode }
            } else {
                Entry::File { mode, size: metadata.len(), blob: BlobId::of(&fs::read(&path).unwrap()) }
            };
            found.insert(RelPath::new(path.strip_prefix(root).unwrap().to_str().unwrap()).unwrap(), entry);
        }
    }
    found
}

/// Sizes and link counts of directories differ between file systems.
fn summary(mode: u32, size: u64, links: u64) -> String {
    if mode & libc::S_IFMT == libc::S_IFDIR { format!("{mode:o}") } else { format!("{mode:o} {size} {links}") }
}

struct Pair {
    kernel: Kernel,
    root: OwnedFd,
    files: Vec<(Fd, OwnedFd)>,
}

impl Pair {
    /// Linux must never be given a path that leaves the test's folder.
    fn escapes(&self, path: &str) -> bool {
        loop {
            match linux::openat2(&self.root, path, OFlags::PATH, Mode::empty(), ResolveFlags::BENEATH) {
                Err(Errno::AGAIN) => {}
                Err(Errno::NOSYS | Errno::PERM | Errno::XDEV) => return true,
                _ => return false,
            }
        }
    }

    fn ours(&mut self, call: Call) -> Result<String, Errno> {
        match self.kernel.handle(call, None) {
            Ok(Answer::Done) => Ok(String::new()),
            Ok(Answer::Number(number)) => Ok(number.to_string()),
            Ok(Answer::Bytes(bytes)) => Ok(bytes.escape_ascii().to_string()),
            Ok(Answer::Opened(opened)) => Ok(opened.fd.to_string()),
            Ok(Answer::Stat(stat)) => Ok(summary(stat.kind.mode_bits() | stat.mode, stat.size, stat.links)),
            Ok(Answer::Entries(entries)) => {
                Ok(entries.iter().map(|entry| format!("{} ", entry.name.escape_ascii())).collect())
            }
            Err(Fault::Os(fault)) => Err(Errno::from_raw_os_error(fault.errno)),
            other => panic!("unexpected reply {other:?}"),
        }
    }

    /// Our result and Linux's.
    #[allow(clippy::useless_conversion, reason = "the fields' widths differ between architectures")]
    fn apply(&mut self, step: &Step) -> Option<[Result<String, Errno>; 2]> {
        use Step::*;
        let named = match step {
            Rename(from, to) | Link(from, to) => vec![from, to],
            Open(path, _) | Chmod(path, _) | Symlink(_, path) | Stat(path) | Lstat(path) | List(path) => vec![path],
            Mkdir(path) | Rmdir(path) | Unlink(path) | Readlink(path) => vec![path],
            _ => vec![],
        };
        if named.into_iter().any(|path| self.escapes(path)) {
            return None;
        }
        let root = &self.root;
        let pick = |index: &usize| index.checked_rem(self.files.len());
        let file = |index| pick(index).map(|index| (self.files[index].0, self.files[index].1.as_fd()));
        let done = |result: Result<(), Errno>| result.map(|()| String::new());
        let stat = |stat: linux::Stat| summary(stat.st_mode, stat.st_size as u64, stat.st_nlink.into());
        let follow = |path: &str| Target::Follow(at(path));
        let is_directory = |fd| linux::fstat(fd).unwrap().st_mode & libc::S_IFMT == libc::S_IFDIR;
        let (call, theirs) = match step {
            Open(path, flags) => {
                let theirs = linux::openat(root, path, *flags, Mode::from(0o666));
                let ours = self.ours(Call::Open { at: at(path), flags: flags.bits(), mode: 0o666, read_ahead: false });
                let outcomes =
                    [ours.as_ref().map(drop), theirs.as_ref().map(drop)].map(|outcome| done(outcome.map_err(|e| *e)));
                self.files.extend(ours.ok().map(|fd| fd.parse::<Fd>().unwrap()).zip(theirs.ok()));
                return Some(outcomes);
            }
            Close(index) => (Call::Close { fd: self.files.remove(pick(index)?).0 }, Ok(String::new())),
            Read(index, len) => {
                let ((fd, real), mut bytes) = (file(index)?, vec![0; *len as usize]);
                let theirs = rustix::io::read(real, &mut bytes).map(|len| bytes[..len].escape_ascii().to_string());
                (Call::Read { fd, len: Some(*len), offset: None }, theirs)
            }
            Write(index, data) => {
                let (fd, real) = file(index)?;
                let theirs = rustix::io::write(real, data.as_bytes()).map(drop);
                (Call::Write { fd, data: data.as_bytes().to_vec().into(), offset: None }, done(theirs))
            }
            Seek(index, offset) => {
                let (fd, real) = file(index).filter(|(_, real)| !is_directory(*real))?;
                let theirs = linux::seek(real, SeekFrom::Current(*offset)).map(|position| position.to_string());
                (Call::Seek { fd, offset: *offset, whence: 1 }, theirs)
            }
            Truncate(index, len) => {
                let (fd, real) = file(index)?;
                (Call::Truncate { target: Target::Fd(fd), len: *len }, done(linux::ftruncate(real, *len)))
            }
            Fstat(index) => (Call::Stat { target: Target::Fd(file(index)?.0) }, linux::fstat(file(index)?.1).map(stat)),
            Stat(path) => (Call::Stat { target: follow(path) }, linux::statat(root, path, AtFlags::empty()).map(stat)),
            Lstat(path) => {
                let theirs = linux::statat(root, path, AtFlags::SYMLINK_NOFOLLOW).map(stat);
                (Call::Stat { target: Target::NoFollow(at(path)) }, theirs)
            }
            List(path) => (Call::List { target: follow(path) }, list(root, path)),
            Mkdir(path) => {
                (Call::Mkdir { at: at(path), mode: 0o777 }, done(linux::mkdirat(root, path, Mode::from(0o777))))
            }
            Rmdir(path) => (Call::Rmdir { at: at(path) }, done(linux::unlinkat(root, path, AtFlags::REMOVEDIR))),
            Unlink(path) => (Call::Unlink { at: at(path) }, done(linux::unlinkat(root, path, AtFlags::empty()))),
            Rename(from, to) => {
                let theirs = done(linux::renameat(root, from, root, to));
                let ours = self.ours(Call::Rename { from: at(from), to: at(to) });
                // Linux versions differ in which comes first: a slash after a file, or a target that is an ancestor.
                let has_slash = from.ends_with('/') || to.ends_with('/');
                let is_either = has_slash && (&ours, &theirs) == (&Err(Errno::NOTEMPTY), &Err(Errno::NOTDIR));
                return (!is_either).then_some([ours, theirs]);
            }
            Link(from, to) => {
                let theirs = linux::linkat(root, from, root, to, AtFlags::empty());
                (Call::Link { from: Target::NoFollow(at(from)), to: at(to) }, done(theirs))
            }
            Symlink(text, path) => (
                Call::Symlink { text: At::cwd(text.as_str()).path, at: at(path) },
                done(linux::symlinkat(text, root, path)),
            ),
            Readlink(path) => {
                let theirs = linux::readlinkat(root, path, Vec::new()).map(|text| text.into_string().unwrap());
                (Call::Readlink { at: at(path) }, theirs)
            }
            Chmod(path, mode) => {
                let theirs = linux::chmodat(root, path, Mode::from(*mode), AtFlags::empty());
                (Call::Chmod { target: follow(path), mode: *mode }, done(theirs))
            }
        };
        Some([self.ours(call), theirs])
    }
}

fn list(root: &OwnedFd, path: &str) -> Result<String, Errno> {
    let directory = linux::Dir::new(linux::openat(root, path, OFlags::DIRECTORY, Mode::empty())?)?;
    let mut names: Vec<_> = directory.map(|entry| entry.unwrap().file_name().to_str().unwrap().to_owned()).collect();
    names.sort();
    Ok(names.iter().filter(|name| !name.starts_with('.')).map(|name| format!("{name} ")).collect())
}

fn process_umask() -> u32 {
    let mut status = String::new();
    File::open("/proc/self/status").unwrap().read_to_string(&mut status).unwrap();
    u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:")).unwrap().trim(), 8).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_overlay_agrees_with_linux_and_its_diff_commits_to_the_same_tree(steps in prop::collection::vec(steps(), 1..60)) {
        let (ours, theirs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for root in [ours.path(), theirs.path()] {
            fs::set_permissions(root, fs::Permissions::from_mode(0o755)).unwrap();
            populate(root);
        }
        let before = snapshot(ours.path());
        let kernel = kernel(Folder::open(ours.path()).unwrap());
        let mut pair = Pair { kernel, root: File::open(theirs.path()).unwrap().into(), files: Vec::new() };
        prop_assert!(!pair.escapes("b"), "this test needs openat2");
        pair.ours(Call::Umask { mask: process_umask() }).unwrap();
        for step in &steps {
            if let Some([ours, theirs]) = pair.apply(step) {
                prop_assert_eq!(ours, theirs, "at {:?}", step);
            }
        }
        let (_, changes) = finish(pair.kernel);
        prop_assert_eq!(&snapshot(ours.path()), &before);

        // The diff is a function of the two trees alone, whatever route led from one to the other.
        let after = snapshot(theirs.path());
        let paths: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let change = |path: &RelPath| Change { path: path.clone(), before: before.get(path).cloned(), after: after.get(path).cloned() };
        prop_assert_eq!(&changes.diff, &Diff::new(paths.into_iter().map(change)));

        let folder = Folder::open(ours.path()).unwrap();
        let commit = Commit::new(&changes.diff, &changes.blobs).reads(&changes.read_set);
        FolderLock::acquire(&folder, &()).unwrap().commit(commit).unwrap();
        prop_assert_eq!(snapshot(ours.path()), after);
    }
}
