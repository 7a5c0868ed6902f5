//! Gives each value and block of a function a name or a number of its own.

use crate::print::names;
use crate::*;
use alloc::vec::Vec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalName {
    Number(u32),
    Name(Str),
    /// It is not part of the function.
    Missing,
}

impl LocalName {
    /// Writes what follows the sigil.
    pub fn write(self, module: &Module, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => names::number(out, number.into()),
            Self::Name(name) => names::name(out, module.text(name)),
            Self::Missing => out.extend(b"<missing>"),
        }
    }
}

#[derive(Default)]
pub struct Locals {
    values: Column<Value, LocalName>,
    blocks: Column<Block, LocalName>,
    next_number: u32,
    /// The names that are taken, each with the last suffix that was tried on it.
    taken: HashMap<Str, u64>,
}

impl Locals {
    pub fn value(&self, value: Value) -> LocalName {
        self.values[value]
    }

    pub fn block(&self, block: Block) -> LocalName {
        self.blocks[block]
    }

    pub fn assign(&mut self, module: &Module, function: &Function) {
        self.values.reset(function.value_count(), LocalName::Missing);
        self.blocks.reset(function.block_count(), LocalName::Missing);
        (self.next_number, self.taken) = (0, HashMap::default());
        // Once LLVM has read a function, it no longer knows its blocks by number.
        for &(_, block) in function.labels() {
            self.blocks[block] = LocalName::Name(module.string(b"label"));
        }
        for &argument in function.arguments() {
            self.values[argument] = self.next(module, function.value_name(argument));
        }
        for block in function.blocks() {
            let label = match self.blocks[block] {
                LocalName::Name(label) => Some(label),
                _ => None,
            };
            self.blocks[block] = self.next(module, function.block_name(block).or(label));
            for value in function.rows(block).filter_map(|inst| function.dest(inst)) {
                self.values[value] = self.next(module, function.value_name(value));
            }
        }
    }

    fn next(&mut self, module: &Module, wanted: Option<Str>) -> LocalName {
        let Some(wanted) = wanted.filter(|&name| name != Str::EMPTY) else {
            self.next_number += 1;
            return LocalName::Number(self.next_number - 1);
        };
        let mut name = wanted;
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted).or_default();
            *suffix += 1;
            let mut text = [module.text(wanted), b"."].concat();
            names::number(&mut text, *suffix);
            name = module.string(&text);
        }
        self.taken.insert(name, 0);
        LocalName::Name(name)
    }
}
