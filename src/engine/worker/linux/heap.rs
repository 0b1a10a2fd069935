//! Arranges the parent's memory so that a fork is cheap. None of it is needed for correctness.

use std::ffi::{c_int, c_void};
use std::ops::Range;

/// Takes the allocator's free fragments out of use. A worker's allocations then lie together on a
/// few new pages, where each would otherwise have made the kernel copy another page of the parent's.
pub(in crate::engine::worker) fn plug_gaps() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these calls have no preconditions, and the blocks are never used.
    unsafe {
        // `keepcost` is the free space at the end of the heap, which is used last.
        let end_of_gaps = libc::sbrk(0).addr().saturating_sub(libc::mallinfo().keepcost as usize);
        let gap_bytes = libc::mallinfo().fordblks as usize;
        const SMALLEST_BLOCK: usize = 32;
        for _ in 0..gap_bytes / SMALLEST_BLOCK {
            if std::hint::black_box(libc::malloc(1)).addr() >= end_of_gaps {
                break;
            }
        }
    }
}

/// Moves the heap to huge pages, from Linux 6.1. A fork then copies, and an exit frees,
/// one page table entry where there were 512.
pub(in crate::engine::worker) fn use_huge_pages() {
    const MADV_COLLAPSE: c_int = 25;
    let Ok(maps) = std::fs::read_to_string("/proc/self/maps") else { return };
    for range in maps.lines().filter_map(heap_range) {
        // SAFETY: this advice leaves the contents as they are.
        unsafe { libc::madvise(range.start as *mut c_void, range.len(), MADV_COLLAPSE) };
    }
}

/// The addresses in a line of `/proc/self/maps`, if any allocator could own them.
fn heap_range(line: &str) -> Option<Range<usize>> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let ([range, "rw-p", _, _, "0"] | [range, "rw-p", _, _, "0", "[heap]"]) = fields[..] else { return None };
    let (start, end) = range.split_once('-')?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}
