//! What the standard library would provide, from the C library: files, a heap, and an end.

use alloc::vec::Vec;
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::{CStr, c_int, c_void};
use libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};
use pilaster_ir::{Error, Result, error};

pub fn uses_terminal() -> bool {
    // SAFETY: `isatty` takes any number.
    [STDIN_FILENO, STDOUT_FILENO].into_iter().any(|file| unsafe { libc::isatty(file) } == 1)
}

pub fn read_input() -> Result<Vec<u8>> {
    let (mut input, mut chunk) = (Vec::new(), [0u8; 1 << 16]);
    loop {
        // SAFETY: the chunk has that length. The program handles no signal, so none interrupts the call.
        match usize::try_from(unsafe { libc::read(STDIN_FILENO, chunk.as_mut_ptr().cast(), chunk.len()) }) {
            Ok(0) => return Ok(input),
            Ok(count) => input.extend_from_slice(&chunk[..count]),
            Err(_) => return Err(failure("read standard input")),
        }
    }
}

pub fn write_output(bytes: &[u8]) -> Result<()> {
    write(STDOUT_FILENO, bytes).ok_or_else(|| failure("write standard output"))
}

fn write(file: c_int, mut bytes: &[u8]) -> Option<()> {
    while !bytes.is_empty() {
        // SAFETY: the slice has that length.
        let count = unsafe { libc::write(file, bytes.as_ptr().cast(), bytes.len()) };
        bytes = bytes.get(usize::try_from(count).ok()?..)?;
    }
    Some(())
}

fn failure(action: &str) -> Error {
    // SAFETY: the message is terminated, and there is no other thread to overwrite it.
    let cause = unsafe { CStr::from_ptr(libc::strerror(*libc::__errno_location())) };
    error!("cannot {action}: {}", cause.to_string_lossy())
}

/// Ends the process with a message. It allocates nothing.
#[inline(never)]
pub fn exit(status: c_int, message: &str) -> ! {
    for part in ["tiny: ", message, "\n"] {
        write(STDERR_FILENO, part.as_bytes());
    }
    // SAFETY: nothing is left to flush.
    unsafe { libc::_exit(status) }
}

/// As it looks at neither the message nor the place, the linker can drop both for every check in the program.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    exit(101, "internal error, which is a bug in Pilaster; `pilaster compile` on the same input may say where")
}

struct Malloc;

#[global_allocator]
static HEAP: Malloc = Malloc;

// SAFETY: `malloc` aligns a block for any type of C, and nothing with a larger alignment is handed out.
unsafe impl GlobalAlloc for Malloc {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        assert!(layout.align() <= align_of::<libc::max_align_t>());
        // SAFETY: `malloc` takes any size.
        granted(unsafe { libc::malloc(layout.size()) })
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, _: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block is from `alloc`.
        granted(unsafe { libc::realloc(block.cast(), size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the block is from `alloc`.
        unsafe { libc::free(block.cast()) }
    }
}

fn granted(block: *mut c_void) -> *mut u8 {
    if block.is_null() { exit(1, "out of memory") } else { block.cast() }
}
