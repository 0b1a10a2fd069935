//! Pairs a deleted file with a new one that is mostly the same, so that a patch shows only the edit.
//!
//! This is for the reader alone. A verdict and a commit know only [exact renames](Diff::renames).

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::{BlobStore, Change, Diff, Entry, Rename};

const FILE_BYTES: u64 = 1 << 20;
/// Of the deleted files, and again of the new ones, this much is compared.
const TOTAL_BYTES: u64 = 16 << 20;
/// A line or a name that more deleted files have points to none of them. This keeps the work linear.
const MAX_HOLDERS: usize = 4;

struct Text<'a> {
    change: &'a Change,
    bytes: Arc<Vec<u8>>,
}

/// What suggests that two files are one.
#[derive(PartialEq, Eq, Hash)]
enum Clue<'a> {
    Name(&'a [u8]),
    Line(&'a [u8]),
}

impl Text<'_> {
    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split_inclusive(|&byte| byte == b'\n')
    }

    fn clues(&self) -> HashSet<Clue<'_>> {
        self.lines().map(Clue::Line).chain(self.change.path.components().next_back().map(Clue::Name)).collect()
    }

    /// The bytes in lines that both have, if that is at least half of each.
    fn shared_with(&self, other: &Self) -> Option<usize> {
        let needed = self.bytes.len().max(other.bytes.len()).div_ceil(2);
        if self.bytes.len().min(other.bytes.len()) < needed {
            return None;
        }
        let mut unused = HashMap::<_, usize>::new();
        self.lines().for_each(|line| *unused.entry(line).or_default() += 1);
        let take = |line: &&[u8]| unused.get_mut(*line).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
        Some(other.lines().filter(take).map(<[u8]>::len).sum()).filter(|shared| *shared >= needed)
    }
}

/// The moves with an edit, among the changes that `exact` leaves unpaired.
pub(super) fn edited_renames<'a>(diff: &'a Diff, exact: &[Rename<'a>], blobs: &BlobStore) -> Vec<Rename<'a>> {
    let paired: HashSet<_> = exact.iter().flat_map(|rename| [&rename.from.path, &rename.to.path]).collect();
    let unpaired = || diff.changes().iter().filter(|change| !paired.contains(&change.path));
    let deleted: Vec<_> = unpaired().filter(|change| change.after.is_none()).collect();
    let created: Vec<_> = unpaired().filter(|change| change.before.is_none()).collect();
    if deleted.is_empty() || created.is_empty() {
        return Vec::new();
    }
    let (sources, targets) = (load(deleted, blobs), load(created, blobs));
    let mut holders = HashMap::<_, Vec<usize>>::new();
    for (index, source) in sources.iter().enumerate() {
        source.clues().into_iter().for_each(|clue| holders.entry(clue).or_default().push(index));
    }
    let mut matches = Vec::new();
    for (target_index, target) in targets.iter().enumerate() {
        let mut votes = HashMap::<usize, usize>::new();
        for clue in target.clues() {
            let weight = if let Clue::Line(line) = clue { line.len() } else { target.bytes.len() };
            let holders = holders.get(&clue).filter(|holders| holders.len() <= MAX_HOLDERS);
            holders.into_iter().flatten().for_each(|source| *votes.entry(*source).or_default() += weight);
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&(source, weight)| (usize::MAX - weight, source));
        for (source, weight) in votes.into_iter().take(MAX_HOLDERS) {
            matches.extend(sources[source].shared_with(target).map(|shared| (shared, weight, source, target_index)));
        }
    }
    matches.sort_unstable_by_key(|&(shared, weight, source, target)| (usize::MAX - shared - weight, source, target));
    let mut taken = HashSet::new();
    let renames =
        matches.into_iter().map(|(.., from, to)| Rename { from: sources[from].change, to: targets[to].change });
    renames
        .filter(|Rename { from, to }| !taken.contains(&to.path) && taken.insert(&from.path) && taken.insert(&to.path))
        .collect()
}

/// A file that cannot be loaded stays unpaired, and its own section reports why.
fn load<'a>(changes: Vec<&'a Change>, blobs: &BlobStore) -> Vec<Text<'a>> {
    let mut allowance = TOTAL_BYTES;
    let text = |change: &'a Change| match change.before.as_ref().or(change.after.as_ref())? {
        &Entry::File { blob, size: size @ 1..=FILE_BYTES, .. } => {
            allowance = allowance.checked_sub(size)?;
            Some(Text { change, bytes: blobs.get_sized(blob, size).ok()? })
        }
        _ => None,
    };
    changes.into_iter().filter_map(text).collect()
}
