//! Huge pages for the main thread's heap. With small ones, a fifth of the time for a module with debug information goes
//! into page faults. Other allocators that ask for huge pages need half as much memory again.

/// Prepares for about this many bytes of allocations. It is only advice, and only for the tools' own process.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn expect(bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    /// The largest block that glibc can be told to take from its heap.
    const MAX_BLOCK: usize = 31 << 20;
    const MAX_BLOCKS: usize = 8;
    if bytes < 2 * HUGE_PAGE {
        return;
    }
    // SAFETY: these only set thresholds. A freed block then stays in the heap, and its pages keep their advice. The heaps
    // of other threads start with room, and so do not grow by a system call for each page.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, bytes.min(MAX_BLOCK) as libc::c_int);
        libc::mallopt(libc::M_MMAP_THRESHOLD, (MAX_BLOCK + (1 << 20)) as libc::c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
    }
    let advised = |_| {
        let mut block = Vec::<u8>::new();
        block.try_reserve_exact(bytes.min(MAX_BLOCK)).ok()?;
        let skipped = block.as_ptr().align_offset(HUGE_PAGE);
        let length = block.capacity().checked_sub(skipped)? / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies in the block, and this advice changes no contents.
        unsafe { libc::madvise(block.as_mut_ptr().add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
        Some(block)
    };
    drop((0..bytes.div_ceil(MAX_BLOCK).min(MAX_BLOCKS)).map_while(advised).collect::<Vec<_>>());
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn expect(_bytes: usize) {}
