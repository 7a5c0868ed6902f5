//! Any module-level assembly is assembled or refused, and never causes a panic.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut program = pilaster_ir::Program::default();
    program.module.assembly = [bytes, b"\n"].concat();
    drop(pilaster::internal::compile_program(program, &Default::default(), &mut Default::default()));
});
