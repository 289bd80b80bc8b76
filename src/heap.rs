//! Huge pages for the heaps of a tool's threads. A fault on a small page costs as much as compiling ten instructions, and a
//! huge page as much as a hundred such faults. Other allocators that ask for huge pages need half as much memory again.
//!
//! All this is only advice, and only for the tools' own process.

use std::sync::atomic::{AtomicUsize, Ordering};

const HUGE_PAGE: usize = 2 << 20;
/// A heap that is to hold less is better off with small pages.
const LEAST_WORTHWHILE: usize = HUGE_PAGE / 3;

/// What the last thread that has prepared its heap expects.
static EXPECTED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_PREPARED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Prepares for about this many bytes of allocations.
pub fn expect(bytes: usize) {
    EXPECTED.store(bytes, Ordering::Relaxed);
    if bytes >= LEAST_WORTHWHILE && !IS_PREPARED.replace(true) {
        system::keep_freed_memory(bytes.next_multiple_of(HUGE_PAGE));
        system::advise(bytes.next_multiple_of(HUGE_PAGE));
    }
}

/// For a thread that takes over some of that work. Each expects half as much as the one before, since the more there are,
/// the less each gets. So few threads waste the rest of a huge page.
pub fn expect_share() {
    if !IS_PREPARED.replace(true) {
        let halved = EXPECTED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |bytes| Some(bytes / 2));
        if let Ok(bytes) = halved.map(|before| before / 2)
            && bytes >= LEAST_WORTHWHILE
        {
            system::advise(bytes.next_multiple_of(HUGE_PAGE));
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use super::HUGE_PAGE;

    /// The largest block that glibc can be told to take from its heap.
    const MAX_BLOCK: usize = 31 << 20;
    const MAX_BLOCKS: usize = 8;

    /// A freed block then stays in the heap, and its pages keep their advice. The heaps of other threads start with room, and
    /// so do not grow by a system call for each page.
    pub fn keep_freed_memory(bytes: usize) {
        // SAFETY: these only set thresholds.
        unsafe {
            libc::mallopt(libc::M_TOP_PAD, bytes.min(MAX_BLOCK) as libc::c_int);
            libc::mallopt(libc::M_MMAP_THRESHOLD, (MAX_BLOCK + (1 << 20)) as libc::c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
        }
    }

    /// Marks the next bytes of this thread's heap, and some more, which costs nothing unless they are used.
    pub fn advise(bytes: usize) {
        let advised = |_| {
            let mut block = Vec::<u8>::new();
            block.try_reserve_exact((2 * bytes + 2 * HUGE_PAGE).min(MAX_BLOCK)).ok()?;
            let skipped = block.as_ptr().align_offset(HUGE_PAGE);
            let length = block.capacity().checked_sub(skipped)? / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range lies in the block, and this advice changes no contents.
            unsafe { libc::madvise(block.as_mut_ptr().add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
            Some(block)
        };
        let mut blocks: Vec<_> = (0..bytes.div_ceil(MAX_BLOCK).min(MAX_BLOCKS)).map_while(advised).collect();
        blocks.truncate(1);
        // What comes before the first huge page stays allocated and untouched, so that the heap goes on there.
        for mut first in blocks {
            first.shrink_to(first.as_ptr().align_offset(HUGE_PAGE));
            std::mem::forget(first);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    pub fn keep_freed_memory(_bytes: usize) {}

    pub fn advise(_bytes: usize) {}
}
