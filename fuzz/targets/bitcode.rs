//! Any bytes after bitcode's magic number are read or refused, and never cause a panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"BC\xc0\xde") {
        reader::read_and_print(bytes);
    }
});

mod reader;
