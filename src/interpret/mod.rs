//! This process as the interpreter's host.

mod foreign;

use crate::Libraries;
use memmap2::{MmapMut, MmapOptions};
use pilaster_ir::interpret::{self, Callback, Failure, Host, Returns, Words};
use pilaster_ir::{Global, Program};
use std::cell::{Cell, RefCell};

const PAGE_BYTES: u64 = 4096;
/// How many pages are remembered as accessible. Finding out costs a system call.
const KNOWN_PAGES: usize = 64;

/// Interprets a verified program from its constructors to its destructors, and returns its exit status.
///
/// `arguments` begins with the program's name. The run fails after `step_limit` instructions.
///
/// # Safety
/// The program calls C and shares this process's memory, so only some of its faults are caught.
pub unsafe fn interpret(
    program: &Program,
    libraries: &Libraries,
    arguments: &[&[u8]],
    step_limit: Option<u64>,
) -> Result<i32, Failure> {
    let entry_points = foreign::EntryPoints::default();
    let known = || Cell::new([u64::MAX; KNOWN_PAGES]);
    let host = Process { libraries, entry_points, reserved: RefCell::default(), readable: known(), writable: known() };
    interpret::run(program, &host, arguments, step_limit)
}

struct Process<'a> {
    libraries: &'a Libraries,
    entry_points: foreign::EntryPoints,
    reserved: RefCell<Vec<MmapMut>>,
    readable: Cell<[u64; KNOWN_PAGES]>,
    writable: Cell<[u64; KNOWN_PAGES]>,
}

impl Drop for Process<'_> {
    /// C may still hold the program's memory, as the buffer of a stream that it flushes at exit.
    fn drop(&mut self) {
        // SAFETY: a null stream stands for all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        std::mem::forget(self.reserved.take());
    }
}

impl Process<'_> {
    /// Copies between `address` and `local`, unless that would fault.
    fn transfer(&self, address: u64, local: *mut u8, size: usize, writes: bool) -> bool {
        let Some(end) = address.checked_add(size as u64) else { return false };
        let page = address / PAGE_BYTES;
        let known = if writes { &self.writable } else { &self.readable };
        let known = &known.as_array_of_cells()[page as usize % KNOWN_PAGES];
        let is_reserved = |memory: &MmapMut| {
            let range = memory.as_ptr_range();
            range.start as u64 <= address && end <= range.end as u64
        };
        if known.get() == page && end <= (page + 1) * PAGE_BYTES || self.reserved.borrow().iter().any(is_reserved) {
            let (from, to) = if writes { (local, address as *mut u8) } else { (address as *mut u8, local) };
            // SAFETY: the memory is ours, or the kernel has allowed this access to its page since C last ran.
            unsafe { std::ptr::copy(from, to, size) };
            return true;
        }
        let [local, remote] =
            [local, address as *mut u8].map(|start| libc::iovec { iov_base: start.cast(), iov_len: size });
        let copy = if writes { libc::process_vm_writev } else { libc::process_vm_readv };
        // SAFETY: the local range is a slice, and the kernel checks the other.
        let copied = unsafe { copy(libc::getpid(), &local, 1, &remote, 1, 0) } == size as isize;
        if copied {
            known.set(page);
        }
        copied
    }

    /// C can unmap any page.
    fn forget_pages(&self) {
        self.readable.set([u64::MAX; KNOWN_PAGES]);
        self.writable.set([u64::MAX; KNOWN_PAGES]);
    }
}

impl Host for Process<'_> {
    fn reserve(&self, size: u64) -> Option<u64> {
        let memory = MmapOptions::new().len(size.try_into().ok()?).no_reserve_swap().map_anon().ok()?;
        let start = memory.as_ptr() as u64;
        self.reserved.borrow_mut().push(memory);
        Some(start)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.transfer(address, bytes.as_mut_ptr(), bytes.len(), false)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.transfer(address, bytes.as_ptr().cast_mut(), bytes.len(), true)
    }

    fn symbol(&self, name: &[u8]) -> Option<u64> {
        self.libraries.find(name)
    }

    fn entry_point(&self, function: Global, stack_words: usize, returns: Returns) -> Option<u64> {
        self.entry_points.add(function, stack_words, returns)
    }

    fn call(&self, address: u64, arguments: &Words, returns: Returns, callback: Callback<'_>) -> Option<[u64; 2]> {
        self.read(address, &mut [0]).then(|| {
            let mut callback = |function, words: &Words| {
                self.forget_pages();
                callback(function, words)
            };
            // SAFETY: the caller of `interpret` answers for what the program calls.
            let result = unsafe { foreign::call(address, arguments, returns, &mut callback) };
            self.forget_pages();
            result
        })
    }
}
