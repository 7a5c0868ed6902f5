//! Constants and the addresses of symbols, in registers and in the function's read-only data.

use super::{Select, start_of};
use crate::machine::*;
use crate::object::{self, Address, Contents, Symbol};
use alloc::vec::Vec;
use pilaster_ir::{
    self as ir, Align, Column, Def, Function, Global, HashMap, Label, SmallVec, Type, Value, error, zero_extend,
};

/// Something that is worth making once for many uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Invariant {
    Value(Value),
    Number(i64),
    /// A vector of so many bytes, at this offset in the function's data.
    Vector(u32, u8),
}

#[derive(Default)]
pub(super) struct Constants {
    registers: HashMap<(ir::Block, Invariant), Reg>,
    /// What blocks make at their end for the loops that they dominate, as one linked list per block.
    hoisted: Vec<(Invariant, Reg, Option<u32>)>,
    first_hoisted: Column<ir::Block, Option<u32>>,
    /// The thread-local variables whose addresses the code so far expects in registers.
    pub thread_variables: pilaster_ir::HashMap<Global, Reg>,
    pool: HashMap<Value, u32>,
    masks: HashMap<SmallVec<[u8; 32]>, u32>,
    labels: HashMap<Label, ir::Block>,
}

/// The small code model leaves this much room on either side of a symbol.
pub(super) const MAX_SYMBOL_OFFSET: u64 = 1 << 24;

impl Constants {
    pub fn clear(&mut self, function: &Function) {
        self.registers.clear();
        self.hoisted.clear();
        self.first_hoisted.clear();
        self.thread_variables.clear();
        self.pool.clear();
        self.masks.clear();
        self.labels.clear();
        self.labels.extend(function.labels().iter().copied());
    }
}

impl Select<'_> {
    /// The value of an integer or pointer constant, sign-extended; but `true` is 1.
    #[inline]
    pub(super) fn number(&self, value: Value) -> Option<i64> {
        let ty = self.function.ty(value);
        match self.function.def(value) {
            Def::Int(number) => Some(if ty == Type::I1 { number & 1 } else { number }),
            Def::Zero | Def::Undef | Def::Poison if self.class(value) == Class::Int => Some(0),
            Def::Constant(constant) if ty == Type::PTR => Address::of(self.target, constant).ok()?.as_number(),
            _ => None,
        }
    }

    /// A register with a constant or a slot's address in it.
    pub(super) fn constant_register(&mut self, value: Value) -> Reg {
        let class = self.class(value);
        if self.optimizing()
            && self.function.is_constant(value)
            && self.imm(value).is_none()
            && let Some(reg) = self.hoist(Invariant::Value(value), class)
        {
            return reg;
        }
        let dst = self.temporary(class);
        self.materialize(dst, value);
        dst
    }

    /// A register with `number` in it.
    pub(super) fn number_register(&mut self, number: i64) -> Reg {
        if self.optimizing()
            && let Some(reg) = self.hoist(Invariant::Number(number), Class::Int)
        {
            return reg;
        }
        let dst = self.temporary(Class::Int);
        self.set_number(dst, number);
        dst
    }

    /// In a loop, a register with the vector that is at `data`. Loads are what most vector loops run out of.
    pub(super) fn vector_before_loop(&mut self, data: Rm, size: Size, class: Class) -> Option<Reg> {
        self.optimizing().then(|| self.hoist(Invariant::Vector(data.offset as u32, size.bytes() as u8), class))?
    }

    /// A register that is set before the loop that the current row is in, if that is worth it.
    fn hoist(&mut self, invariant: Invariant, class: Class) -> Option<Reg> {
        let block = self.tables.profile.colder_block_before_loop(self.block)?;
        let constants = &mut self.tables.constants;
        Some(*constants.registers.entry((block, invariant)).or_insert_with(|| {
            let reg = self.out.add_register(class);
            let next = constants.first_hoisted.grown_to(block, None).replace(constants.hoisted.len() as u32);
            constants.hoisted.push((invariant, reg, next));
            reg
        }))
    }

    /// Sets the registers that loops below the current block rely on.
    #[inline]
    pub(super) fn hoisted_constants(&mut self) {
        // The terminator may branch on the flags of the row before it.
        self.flags_live = true;
        let mut next = self.tables.constants.first_hoisted.get(self.block).copied().flatten();
        while let Some(index) = next {
            let (invariant, reg, following) = self.tables.constants.hoisted[index as usize];
            match invariant {
                Invariant::Value(value) => self.materialize(reg, value),
                Invariant::Number(number) => self.set_number(reg, number),
                Invariant::Vector(offset, bytes) => {
                    self.emit(Row::new(Op::Movups, Size::within(bytes.into())).dst(reg).rm(Rm::data(offset)));
                }
            }
            next = following;
        }
    }

    #[inline]
    pub(super) fn set_number(&mut self, dst: Reg, number: i64) {
        let may_clear = number == 0 && !self.flags_live;
        self.emit(if may_clear { Row::of(Op::Zero).dst(dst) } else { Row::constant(dst, number) });
    }

    /// Sets `dst` to a value that has no register. Only the last row writes `dst`, so it may be physical.
    pub(super) fn materialize(&mut self, dst: Reg, value: Value) {
        let (ty, class) = (self.function.ty(value), self.class(value));
        if let Some(slot) = self.tables.survey.homes[value].slot {
            self.emit(Row::new(Op::Lea, Size::B8).dst(dst).rm(slot));
        } else if class != Class::Int {
            self.materialize_bits(dst, value, class);
        } else if let Some(number) = self.number(value) {
            self.set_number(dst, zero_extend(number, ty.int_bits().unwrap_or(64)) as i64);
        } else if let Some((symbol, offset)) = self.symbolic(value) {
            match symbol {
                Some(symbol) => self.materialize_symbol(dst, symbol, offset),
                None => self.set_number(dst, offset),
            }
        }
    }

    fn materialize_bits(&mut self, dst: Reg, value: Value, class: Class) {
        let is_zero = match self.function.def(value) {
            Def::Constant(constant) => self.module.constants[constant].kind == ir::ConstantKind::Float([0; 2]),
            _ => true,
        };
        if is_zero {
            return self.emit(Row::new(Op::Zero, class.size()).dst(dst));
        }
        let (op, size) = match self.size(value) {
            Size::B2 | Size::B4 => (Op::Movss, Size::B4),
            Size::B8 => (Op::Movsd, Size::B8),
            size => (Op::Movups, size),
        };
        let data = self.pooled(value);
        self.emit(Row::new(op, size).dst(dst).rm(data));
    }

    /// A float or vector constant in the function's data, aligned and at least four bytes long.
    pub(super) fn pooled(&mut self, value: Value) -> Rm {
        if let Some(&offset) = self.tables.constants.pool.get(&value) {
            return Rm::data(offset);
        }
        let mut contents = Contents::default();
        let constant = self.function.as_constant(self.module, value).expect("only constants are pooled");
        self.unless_refused(object::write_constant(self.target, constant, &mut contents));
        debug_assert!(contents.relocations.is_empty(), "a legal vector holds plain numbers");
        let size = self.size(value).widened().bytes();
        contents.bytes.resize(size as usize, 0);
        let offset = self.out.add_data(&contents.bytes, Align::at_least(size.into()));
        self.tables.constants.pool.insert(value, offset);
        Rm::data(offset)
    }

    /// A vector register's worth of bytes, aligned in the function's data.
    pub(super) fn pooled_vector(&mut self, bytes: &[u8]) -> Rm {
        let offset = self.tables.constants.masks.entry(bytes.into());
        Rm::data(*offset.or_insert_with(|| self.out.add_data(bytes, Align::at_least(bytes.len() as u64))))
    }

    /// A constant as a symbol's address, if any, plus a number.
    pub(super) fn symbolic(&mut self, value: Value) -> Option<(Option<Symbol>, i64)> {
        let address = match self.function.def(value) {
            Def::Global(global) => return Some((Some(Symbol::Global(global)), 0)),
            Def::Constant(constant) => Address::of(self.target, constant),
            Def::Intrinsic(intrinsic) => Err(error!("`llvm.{}` has no address", intrinsic.name())),
            _ => return None,
        };
        let address = self.unless_refused(address)?;
        debug_assert!(address.minus.is_none(), "the legalizer expands differences");
        Some((address.plus, address.addend))
    }

    /// The memory at a symbol, if an instruction can name it directly.
    #[inline]
    pub(super) fn near(&self, symbol: Symbol, offset: i64) -> Option<Rm> {
        let Symbol::Global(global) = symbol else { return None };
        let is_near = self.target.is_near(global) && self.module.globals[global].thread_local.is_none();
        (is_near && offset.unsigned_abs() < MAX_SYMBOL_OFFSET).then(|| Rm::global(global).plus(offset as i32))
    }

    pub(super) fn materialize_symbol(&mut self, dst: Reg, symbol: Symbol, offset: i64) {
        let lea = |address| Row::new(Op::Lea, Size::B8).rm(address);
        if let Some(address) = self.near(symbol, offset) {
            return self.emit(lea(address).dst(dst));
        }
        let row = match symbol {
            Symbol::Global(global) if self.module.globals[global].thread_local.is_some() => {
                Row::new(Op::Copy, Size::B8).a(self.thread_variable(global))
            }
            Symbol::Label(owner, label) => match self.tables.constants.labels.get(&label) {
                Some(&block) if owner == self.global => lea(start_of(block).into()),
                _ => {
                    return self
                        .refuse(error!("code that takes the address of another function's block is not supported"));
                }
            },
            _ => self.near(symbol, 0).map_or(Row::new(Op::Mov, Size::B8).rm(named(symbol).via(Via::Got)), lea),
        };
        if offset == 0 {
            return self.emit(row.dst(dst));
        }
        let base = self.define(Class::Int, row);
        let address = self.displaced(Rm::at(base), offset);
        self.emit(lea(address).dst(dst));
    }
}

/// The operand that names a global or an external symbol.
pub(super) fn named(symbol: Symbol) -> Rm {
    match symbol {
        Symbol::Global(global) => Rm::global(global),
        Symbol::Named(name) => Rm::named(name),
        _ => unreachable!("only globals and names are reached by symbol"),
    }
}
