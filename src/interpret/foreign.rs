//! Calls into C and back. The interpreter has already put each argument in its register or stack word,
//! so all that is left is to load and store the registers.

use crate::ir::interpret::{Callback, Returns, Words};
use crate::ir::{Entity, Global, Result, error};
use memmap2::{Mmap, MmapMut};
use std::arch::naked_asm;
use std::cell::Cell;
use std::mem::offset_of;

const ENTRY_BYTES: usize = 16;

/// One call, in either direction.
#[repr(C, align(16))]
#[derive(Default)]
struct Registers {
    integers: [u64; 6],
    floats: [u64; 8],
    /// `rax`, `rdx`, `xmm0`, `xmm1`, then `st0` in two words.
    results: [u64; 6],
    returns_long_double: u64,
}

fn result_slots(returns: Returns) -> [usize; 2] {
    match returns {
        Returns::Integers => [0, 1],
        Returns::Floats => [2, 3],
        Returns::Mixed => [0, 2],
        Returns::LongDouble => [4, 5],
    }
}

/// An address for each global, at which C can call it.
pub struct EntryPoints {
    code: Mmap,
    /// The words of stack that each function's arguments take up, and how it returns.
    shapes: Vec<Cell<(usize, Returns)>>,
}

struct Caller<'a> {
    entry_points: &'a EntryPoints,
    callback: Callback<'a>,
}

thread_local! {
    /// The `Caller` of the C code that this thread is running, if that is what it is running.
    static CALLER: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
}

impl EntryPoints {
    pub fn new(count: usize) -> Result<Self> {
        let refused = |cause| error!("cannot map memory for code: {cause}");
        let mut code = MmapMut::map_anon(count * ENTRY_BYTES + 8).map_err(refused)?;
        let (entries, target) = code.split_at_mut(count * ENTRY_BYTES);
        target.copy_from_slice(&(receive as *const () as u64).to_le_bytes());
        for (index, entry) in entries.chunks_exact_mut(ENTRY_BYTES).enumerate() {
            let distance = ((count - index) * ENTRY_BYTES - 12) as u32;
            // mov r11d, index; jmp [rip + distance]
            let parts = [&[0x41, 0xbb][..], &(index as u32).to_le_bytes(), &[0xff, 0x25], &distance.to_le_bytes()];
            entry[..12].copy_from_slice(&parts.concat());
        }
        Ok(Self { code: code.make_exec().map_err(refused)?, shapes: vec![Cell::new((0, Returns::Integers)); count] })
    }

    pub fn address(&self, function: Global, stack_words: usize, returns: Returns) -> u64 {
        self.shapes[function.index()].set((stack_words, returns));
        self.code[function.index() * ENTRY_BYTES..].as_ptr() as u64
    }

    /// # Safety
    /// `address` must be a function that takes these arguments and returns in this way.
    pub unsafe fn call<'a>(
        &'a self,
        address: u64,
        words: &Words,
        returns: Returns,
        callback: Callback<'a>,
    ) -> [u64; 2] {
        let Words { integers, floats, ref stack } = *words;
        let returns_long_double = (returns == Returns::LongDouble).into();
        let mut registers = Registers { integers, floats, returns_long_double, ..Registers::default() };
        let mut caller = Caller { entry_points: self, callback };
        let outer = CALLER.replace((&raw mut caller).cast());
        // SAFETY: the stack words are a slice, and the rest is the caller's promise.
        unsafe { send(&mut registers, address, stack.as_ptr(), stack.len()) };
        CALLER.set(outer);
        result_slots(returns).map(|slot| registers.results[slot])
    }
}

#[unsafe(naked)]
unsafe extern "C" fn send(registers: &mut Registers, address: u64, stack: *const u64, stack_words: usize) {
    naked_asm!(
        "push rbp; mov rbp, rsp; push rbx",
        "mov rbx, rdi; mov r11, rsi",
        // The most that any argument on the stack is aligned to.
        "lea rax, [8 * rcx]; sub rsp, rax; and rsp, -64",
        "mov rsi, rdx; mov rdi, rsp; rep movsq",
        "mov rdi, [rbx]; mov rsi, [rbx + 8]; mov rdx, [rbx + 16]",
        "mov rcx, [rbx + 24]; mov r8, [rbx + 32]; mov r9, [rbx + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq xmm\\n, [rbx + {floats} + 8 * \\n]; .endr",
        // A variadic callee saves this many vector registers.
        "mov eax, 8; call r11",
        "mov [rbx + {results}], rax; mov [rbx + {results} + 8], rdx",
        "movq [rbx + {results} + 16], xmm0; movq [rbx + {results} + 24], xmm1",
        "cmp qword ptr [rbx + {long_double}], 0; je 2f",
        "fstp tbyte ptr [rbx + {results} + 32]",
        "2: mov rbx, [rbp - 8]; leave; ret",
        floats = const offset_of!(Registers, floats),
        results = const offset_of!(Registers, results),
        long_double = const offset_of!(Registers, returns_long_double),
    )
}

/// Where every entry point goes, with its function's number in `r11d`.
#[unsafe(naked)]
unsafe extern "C" fn receive() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, {size}",
        "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7; movq [rsp + {floats} + 8 * \\n], xmm\\n; .endr",
        "mov rdi, rsp; mov esi, r11d; lea rdx, [rbp + 16]; call {dispatch}",
        "mov rax, [rsp + {results}]; mov rdx, [rsp + {results} + 8]",
        "movq xmm0, [rsp + {results} + 16]; movq xmm1, [rsp + {results} + 24]",
        "cmp qword ptr [rsp + {long_double}], 0; je 2f",
        "fld tbyte ptr [rsp + {results} + 32]",
        "2: leave; ret",
        size = const size_of::<Registers>(),
        floats = const offset_of!(Registers, floats),
        results = const offset_of!(Registers, results),
        long_double = const offset_of!(Registers, returns_long_double),
        dispatch = sym dispatch,
    )
}

/// # Safety
/// Only the arguments in `registers` are initialized. `stack` is where the caller left the others.
unsafe extern "C" fn dispatch(registers: *mut Registers, function: u32, stack: *const u64) {
    let pointer = CALLER.replace(std::ptr::null_mut());
    // SAFETY: it is set only while `call` waits, and taking it out has made this the only reference.
    let Some(caller) = (unsafe { pointer.cast::<Caller<'_>>().as_mut() }) else {
        let message = b"error: the interpreter does not support calls from other threads or asynchronous signals\n";
        // SAFETY: unlike a return to C, or Rust's own output, these are allowed in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    };
    let (stack_words, returns) = caller.entry_points.shapes[function as usize].get();
    // SAFETY: `receive` has stored the registers, and the function's type says how much of the stack is its own.
    let (integers, floats, stack) = unsafe {
        ((*registers).integers, (*registers).floats, std::slice::from_raw_parts(stack, stack_words).to_vec())
    };
    let result = (caller.callback)(Global::new(function as usize), &Words { integers, floats, stack });
    let mut reply = Registers { returns_long_double: (returns == Returns::LongDouble).into(), ..Registers::default() };
    result_slots(returns).into_iter().zip(result).for_each(|(slot, word)| reply.results[slot] = word);
    // SAFETY: `receive` has made room for it.
    unsafe { registers.write(reply) };
    CALLER.set(pointer);
}
