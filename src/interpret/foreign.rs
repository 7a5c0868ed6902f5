//! Calls into C and back, through libffi.
//!
//! The interpreter has already put each argument in its register or stack word. So libffi is told of only one kind of
//! function, which takes six integers, eight `double`s, and then the words of the stack.

use libffi::low::ffi_cif;
use libffi::middle::{Arg, Cif, Closure, CodePtr, Ret, Type};
use pilaster_ir::Global;
use pilaster_ir::interpret::{Callback, Returns, Words};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::iter::repeat_n;

const INTEGERS: usize = 6;
const FLOATS: usize = 8;

/// Two words, as [`Returns`] describes them, aligned for a `long double`.
#[repr(C, align(16))]
struct Reply([u64; 2]);

thread_local! {
    /// The `Callback` of the C code that this thread is running, if that is what it is running.
    static CALLBACK: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
}

fn interface(stack_words: usize, returns: Returns) -> Cif {
    let registers = repeat_n(Type::u64(), INTEGERS).chain(repeat_n(Type::f64(), FLOATS));
    let result = match returns {
        Returns::Integers => Type::structure([Type::u64(), Type::u64()]),
        Returns::Floats => Type::structure([Type::f64(), Type::f64()]),
        Returns::Mixed => Type::structure([Type::u64(), Type::f64()]),
        Returns::LongDouble => Type::longdouble(),
    };
    Cif::new(Vec::from_iter(registers.chain(repeat_n(Type::u64(), stack_words))), result)
}

/// # Safety
/// `address` must be a function that takes these arguments and returns in this way.
pub unsafe fn call(address: u64, words: &Words, returns: Returns, mut callback: Callback<'_>) -> [u64; 2] {
    let arguments = Vec::from_iter(words.integers.iter().chain(&words.floats).chain(&words.stack).map(Arg::new));
    let (interface, mut reply) = (interface(words.stack.len(), returns), Reply([0; 2]));
    let outer = CALLBACK.replace((&raw mut callback).cast());
    // SAFETY: the arguments and the reply match the interface, and the rest is the caller's promise.
    unsafe { interface.call_return_into(CodePtr(address as *mut c_void), &arguments, Ret::new(&mut reply)) };
    CALLBACK.set(outer);
    reply.0
}

/// The addresses at which C can call the program's functions.
#[derive(Default)]
pub struct EntryPoints(RefCell<Vec<Closure<'static>>>);

impl EntryPoints {
    pub fn add(&self, function: Global, stack_words: usize, returns: Returns) -> Option<u64> {
        let closure = Closure::try_new(interface(stack_words, returns), receive, Box::leak(Box::new(function))).ok()?;
        Some(*self.0.borrow_mut().push_mut(closure).code_ptr() as usize as u64)
    }
}

/// # Safety
/// `arguments` must point to the address of each word that `interface` has.
unsafe extern "C" fn receive(
    interface: &ffi_cif,
    reply: &mut [u64; 2],
    arguments: *const *const c_void,
    function: &Global,
) {
    let pointer = CALLBACK.replace(std::ptr::null_mut());
    // SAFETY: it is set only while `call` waits, and taking it out has made this the only reference.
    let Some(callback) = (unsafe { pointer.cast::<Callback<'_>>().as_mut() }) else {
        let message = b"error: the interpreter does not support calls from other threads or asynchronous signals\n";
        // SAFETY: unlike a return to C, or Rust's own output, these are allowed in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    };
    // SAFETY: each index is below the number of arguments.
    let word = |index: usize| unsafe { arguments.add(index).read().cast::<u64>().read() };
    let words = Words {
        integers: std::array::from_fn(word),
        floats: std::array::from_fn(|index| word(INTEGERS + index)),
        stack: (INTEGERS + FLOATS..interface.nargs as usize).map(word).collect(),
    };
    *reply = callback(*function, &words);
    CALLBACK.set(pointer);
}
