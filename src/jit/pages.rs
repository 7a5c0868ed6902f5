//! Memory for code, which is written once and then only executed.
//!
//! Mapping a page, touching it and unmapping it takes longer than compiling a small function. So single pages come from
//! a pool, and those that return are made writable again many at a time. That leaves one system call for each image.

use super::protect;
use pilaster_ir::{Result, error};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const PAGE_BYTES: usize = 4096;
/// How many pages are mapped, or made writable again, at once.
const BATCH: usize = 32;
/// The most pages that wait to be used again. Further ones go back to the system.
const MAX_RETURNED: usize = 8 * BATCH;

struct Pool {
    writable: Vec<usize>,
    executable: Vec<usize>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { writable: Vec::new(), executable: Vec::new() });

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    fn take(&mut self) -> Result<usize> {
        if self.writable.is_empty() && self.executable.len() < BATCH {
            let start = map(BATCH * PAGE_BYTES)?;
            self.writable.extend((0..BATCH).rev().map(|index| start + index * PAGE_BYTES));
        } else if self.writable.is_empty() {
            self.executable.sort_unstable_by(|first, second| second.cmp(first));
            for run in self.executable.chunk_by(|&above, &below| above == below + PAGE_BYTES) {
                protect(run[run.len() - 1] as u64..(run[0] + PAGE_BYTES) as u64, libc::PROT_READ | libc::PROT_WRITE)?;
            }
            std::mem::swap(&mut self.writable, &mut self.executable);
        }
        Ok(self.writable.pop().expect("it has just been filled"))
    }
}

fn map(bytes: usize) -> Result<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping at an address of the kernel's choice touches nothing that exists.
    match unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) } {
        libc::MAP_FAILED => Err(error!("cannot map memory for the program: {}", std::io::Error::last_os_error())),
        start => Ok(start as usize),
    }
}

/// Pages that can be read and executed, and not written.
pub struct Pages {
    start: usize,
    bytes: usize,
}

impl Pages {
    /// `len` bytes that are zero until `fill`, which also gets their address, has written them.
    pub fn new(len: usize, fill: impl FnOnce(&mut [u8], u64)) -> Result<Pages> {
        let bytes = len.max(1).next_multiple_of(PAGE_BYTES);
        let pages = Pages { start: if bytes == PAGE_BYTES { pool().take()? } else { map(bytes)? }, bytes };
        // SAFETY: the pages are writable, and nothing else has them.
        let memory = unsafe { std::slice::from_raw_parts_mut(pages.start as *mut u8, len) };
        memory.fill(0);
        fill(memory, pages.start());
        protect(pages.start()..pages.start() + bytes as u64, libc::PROT_READ | libc::PROT_EXEC)?;
        Ok(pages)
    }

    pub fn start(&self) -> u64 {
        self.start as u64
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let mut pool = pool();
        if self.bytes == PAGE_BYTES && pool.executable.len() < MAX_RETURNED {
            return pool.executable.push(self.start);
        }
        // SAFETY: the pages are this value's own.
        unsafe { libc::munmap(self.start as *mut libc::c_void, self.bytes) };
    }
}
