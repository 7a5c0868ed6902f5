//! The heap: a fixed array that is handed out from left to right, and starts over whenever all of it has come back.
//!
//! The core crates keep nothing between compilations, so each has the whole array. One that needs more aborts.

use core::alloc::{GlobalAlloc, Layout};
use spin::Mutex;

const SIZE: usize = 4 << 20;

static mut BYTES: [u8; SIZE] = [0; SIZE];

#[global_allocator]
static ARENA: Arena = Arena(Mutex::new(Usage { bytes: 0, live_blocks: 0 }));

struct Arena(Mutex<Usage>);

struct Usage {
    bytes: usize,
    live_blocks: usize,
}

// SAFETY: each block is aligned, lies within the array, and starts after the end of every block that is live.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (base, mut usage) = ((&raw mut BYTES).cast::<u8>(), self.0.lock());
        let start = (base.addr() + usage.bytes).next_multiple_of(layout.align()) - base.addr();
        if start.saturating_add(layout.size()) > SIZE {
            return core::ptr::null_mut();
        }
        *usage = Usage { bytes: start + layout.size(), live_blocks: usage.live_blocks + 1 };
        base.wrapping_add(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {
        let mut usage = self.0.lock();
        usage.live_blocks -= 1;
        if usage.live_blocks == 0 {
            usage.bytes = 0;
        }
    }
}
