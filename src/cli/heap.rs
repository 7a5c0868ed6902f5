//! Hints to glibc's allocator. Without them, page faults take a sixth of an unoptimized compile.

use std::hint::black_box;

/// How far the heap grows at a time, and the largest block that comes from it. Only the first step has huge pages: a
/// virtual machine that returns free memory to its host takes longer to supply many of them than small ones.
const STEP: usize = 32 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// A smaller input does not fill enough of a huge page to pay for clearing it.
const MIN_INPUT_FOR_HUGE_PAGES: usize = 64 << 10;

/// By default, large blocks go back to the kernel, and each page of the next one then faults afresh.
pub fn keep_freed_memory() {
    for parameter in [libc::M_MMAP_THRESHOLD, libc::M_TOP_PAD] {
        // SAFETY: no other thread has started, and any value is allowed.
        unsafe { libc::mallopt(parameter, STEP as libc::c_int) };
    }
}

/// Has the main thread's next allocations come from huge pages, if the input is large enough.
pub fn expect_input(bytes: usize) {
    /// More than the heap starts with, so that asking for it makes the heap grow.
    const PROBE: usize = 256 << 10;
    /// Room for the allocator's own header, which must not touch the first huge page too early.
    const HEADER: usize = 64;
    if bytes < MIN_INPUT_FOR_HUGE_PAGES {
        return;
    }
    // Neither block is ever touched, so neither is resident.
    let skip = |size| black_box(Vec::<u8>::with_capacity(size).leak().as_ptr()).addr() + size;
    let end = skip(PROBE) + HEADER;
    let first = end.next_multiple_of(HUGE_PAGE);
    // SAFETY: this advice changes no contents, whatever the range holds.
    unsafe { libc::madvise(first as *mut libc::c_void, STEP - HUGE_PAGE, libc::MADV_HUGEPAGE) };
    skip(first - end);
}
