//! Overlaps steps that mostly wait for the disk.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, scope};

/// These wait rather than compute, so the number of cores does not matter.
const MOST_THREADS: usize = 16;
const ITEMS_PER_THREAD: usize = 32;

/// Does `work` for each item in any order, and begins no more once one has failed.
pub(super) fn try_for_each<T: Sync, E: Send + Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let take_turns = || {
        while failure.get().is_none()
            && let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed))
        {
            if let Err(error) = work(item) {
                failure.get_or_init(|| error);
            }
        }
    };
    scope(|scope| {
        for _ in 1..(items.len() / ITEMS_PER_THREAD).min(MOST_THREADS) {
            // If no thread can be had, this one does it all.
            drop(Builder::new().spawn_scoped(scope, take_turns));
        }
        take_turns();
    });
    failure.into_inner().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_done_once_and_a_failure_is_reported() {
        let counts: Vec<_> = (0..1000).map(|_| AtomicUsize::new(0)).collect();
        let count_once =
            |count: &AtomicUsize| if count.fetch_add(1, Ordering::Relaxed) == 0 { Ok(()) } else { Err("again") };
        assert_eq!(try_for_each(&counts, count_once), Ok(()));
        assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == 1));
        assert_eq!(try_for_each(&counts, count_once), Err("again"));
    }
}
