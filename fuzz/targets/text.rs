//! Any text is read or refused, and never causes a panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| reader::read_and_print(bytes));

mod reader;
