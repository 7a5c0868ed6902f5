//! The function through Pilaster's public API, with a module of its own in each round and all of its checks.

use crate::{Checksum, Round};
use pilaster::{Build, CompileOptions, IntPredicate, Jit, Level, Module, Opcode, Result, Type};

pub struct Compiler(Jit);

impl Compiler {
    pub fn new(level: Level) -> Self {
        Self(Jit::new(&CompileOptions::at(level)))
    }
}

impl Round for Compiler {
    fn round(&mut self, number: usize, run: &dyn Fn(Checksum)) {
        // SAFETY: a module that was built has no constructors.
        let code = unsafe { self.0.load(build(number).unwrap()) }.unwrap();
        run(code.function("checksum").unwrap());
    }
}

pub fn build(number: usize) -> Result<Module> {
    let mut module = Module::new();
    let function = module.declare("checksum", Type::I64, &[Type::PTR, Type::I64])?;
    let mut b = module.define(function)?;
    let mut blocks = [(); 3].map(|()| b.add_block());
    blocks.rotate_left(number % 3);
    let [test, body, exit] = blocks;
    let (index, sum) = (b.variable("index", Type::I64)?, b.variable("sum", Type::I64)?);
    let (words, count, zero) = (b.argument(0)?, b.argument(1)?, b.int(Type::I64, 0)?);
    b.set(index, zero)?;
    b.set(sum, count)?;
    b.jump(test)?;

    b.switch_to(test)?;
    let at = b.get(index)?;
    let goes_on = b.icmp(IntPredicate::Slt, at, count)?;
    b.branch(goes_on, body, exit)?;

    b.switch_to(body)?;
    let (at, old) = (b.get(index)?, b.get(sum)?);
    let (one, seven, factor) = (b.int(Type::I64, 1)?, b.int(Type::I64, 7)?, b.int(Type::I64, 31)?);
    let address = b.element_address(Type::I64, words, &[at])?;
    let word = b.load(Type::I64, address)?;
    let scaled = b.binary(Opcode::Mul, old, factor)?;
    let added = b.binary(Opcode::Add, scaled, word)?;
    let high = b.binary(Opcode::LShr, added, seven)?;
    let mixed = b.binary(Opcode::Xor, added, high)?;
    let is_less = b.icmp(IntPredicate::Ult, mixed, word)?;
    let chosen = b.select(is_less, added, mixed)?;
    let next = b.binary(Opcode::Add, at, one)?;
    b.set(sum, chosen)?;
    b.set(index, next)?;
    b.jump(test)?;

    b.switch_to(exit)?;
    let total = b.get(sum)?;
    let less = b.binary(Opcode::Sub, total, count)?;
    let joined = b.binary(Opcode::Or, less, total)?;
    let flipped = b.binary(Opcode::Xor, joined, count)?;
    let result = b.binary(Opcode::Add, flipped, total)?;
    b.ret(result)?;
    b.finish()?;
    Ok(module)
}
