//! What the interpreter needs from outside: memory, symbols and calls to and from C.

use crate::Global;
use alloc::vec::Vec;

/// The process that a program runs in. Methods take `&self` because a call into C may call back.
pub trait Host {
    /// The address of `size` bytes of zeros that last as long as the host. Most are never touched.
    fn reserve(&self, size: u64) -> Option<u64>;

    /// Copies from memory. Returns `false` if the bytes cannot be read.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;

    /// Copies to memory. Returns `false` if the bytes cannot be written.
    fn write(&self, address: u64, bytes: &[u8]) -> bool;

    /// The address of a function or a variable that the program does not define.
    fn symbol(&self, name: &[u8]) -> Option<u64>;

    /// An address at which C can call `function`, if the host has such calls. Its arguments take up
    /// `stack_words` words of the stack.
    fn entry_point(&self, function: Global, stack_words: usize, returns: Returns) -> Option<u64>;

    /// Calls C, and passes to `callback` each call of an entry point that happens meanwhile.
    /// Returns `None` if there is no code at `address`.
    fn call(&self, address: u64, arguments: &Words, returns: Returns, callback: Callback<'_>) -> Option<[u64; 2]>;
}

/// Runs a function of the program, and gives its result as [`Returns`] describes.
pub type Callback<'a> = &'a mut dyn FnMut(Global, &Words) -> [u64; 2];

/// A call's arguments, where the System V convention puts them.
#[derive(Clone, Debug, Default)]
pub struct Words {
    pub integers: [u64; 6],
    /// The low half of each vector register.
    pub floats: [u64; 8],
    pub stack: Vec<u64>,
}

/// The registers that the two words of a result are in.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Returns {
    /// `rax` and `rdx`.
    Integers,
    /// `xmm0` and `xmm1`.
    Floats,
    /// `rax` and `xmm0`.
    Mixed,
    /// `st0`, as it lies in memory.
    LongDouble,
}
