//! Reads LLVM bitcode on standard input, and writes an x86-64 ELF object on standard output.
//!
//! It does without the standard library, whose backtraces alone are a third of the size that this may have.

#![no_std]
#![no_main]

extern crate alloc;

mod compile;
mod system;

use core::ffi::c_int;
use pilaster_ir::{Result, ensure};

const USAGE: &str = "usage: tiny < module.bc > module.o";

// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
extern "C" fn main(argument_count: c_int) -> c_int {
    if argument_count > 1 || system::uses_terminal() {
        system::exit(2, USAGE);
    }
    run().map_or_else(|error| system::exit(1, error.message()), |()| 0)
}

fn run() -> Result<()> {
    let input = system::read_input()?;
    ensure!(!input.is_empty(), "standard input is empty; {USAGE}");
    system::write_output(&compile::compile(&input)?)
}
