//! Finds the host's own files inside a workspace.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use draftrun_policy::AccessSet;
use draftrun_vfs::RelPath;

use crate::Workspace;
use crate::kernel::Shield;

const MAX_SYMLINKS: usize = 40;

pub(super) fn of(workspace: &Workspace, protected: &[PathBuf]) -> Vec<Shield> {
    let state = workspace.shielded().cloned();
    let state = state.map(|path| Shield { path, rights: AccessSet::NONE, rule: "draftrun's state directory" });
    let protected = protected.iter().filter_map(|path| {
        let folder = workspace.path()?;
        let inside = if folder.starts_with(path) { "".as_ref() } else { path.strip_prefix(folder).ok()? };
        let path = RelPath::new(inside.as_os_str().as_encoded_bytes()).ok()?;
        Some(Shield { path, rights: AccessSet::READS, rule: "protected by the host" })
    });
    state.into_iter().chain(protected).collect()
}

/// Where `path` really is, and every symlink on the way: changing one would change what the path means.
pub(super) fn real_paths(path: &Path) -> Vec<PathBuf> {
    let names = |path: &Path| -> Vec<OsString> {
        path.components().rev().filter(|name| *name != Component::CurDir).map(|name| name.as_os_str().into()).collect()
    };
    let mut pending = names(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let (mut reached, mut found) = (PathBuf::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if name == ".." {
            reached.pop();
            continue;
        }
        reached.push(name);
        if let Ok(target) = reached.read_link()
            && found.len() < MAX_SYMLINKS
        {
            found.push(reached.clone());
            reached.pop();
            pending.extend(names(&target));
        }
    }
    found.push(reached);
    found
}
