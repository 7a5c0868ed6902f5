//! The function's own side of the calling convention: parameters and `ret`.

use super::Select;
use super::call::{RegisterArguments, Source, extension_of, passing_of, returns_pairs};
use super::state::RETURN_ADDRESS;
use crate::abi::{Abi, Assigner, Place, ResultAssigner, UPPER_HALVES};
use crate::machine::*;
use crate::object::Symbol;
use crate::policy::Hook;
use alloc::vec::Vec;
use pilaster_ir::{AttributeKind, AttributeList, Def, GlobalKind, Inst, Result, Type, Value};

#[derive(Default)]
pub(super) struct Signature {
    /// Each parameter's place, and whether it is an `i1` whose upper bits are rubbish.
    pub places: Vec<(Place, bool)>,
    assigner: Option<Assigner>,
    /// The `sret` parameter, which is also returned.
    pub result_buffer: Option<Value>,
    pub result_extension: Option<bool>,
    pub returns_pairs: bool,
    /// Registers that may hold unnamed arguments, each with the register that takes it over.
    pub unnamed: Vec<(Reg, Reg, Class)>,
}

impl Signature {
    /// What the named parameters have used up.
    pub fn assigner(&self) -> Assigner {
        self.assigner.expect("parameters are assigned first")
    }
}

impl Select<'_> {
    pub(super) fn assign_parameters(&mut self, attributes: AttributeList) -> Result<()> {
        let (module, data, signature) = (self.module, &self.module.globals[self.global], &mut self.tables.signature);
        let (GlobalKind::Function { convention, .. }, Some((result, _, variadic))) =
            (data.kind, module.types.as_function(data.value_type))
        else {
            unreachable!("only functions have bodies")
        };
        let mut assigner = Assigner::new(Abi::of(convention)?, variadic);
        signature.places.clear();
        signature.unnamed.clear();
        signature.result_buffer = None;
        signature.returns_pairs = returns_pairs(module, attributes);
        // An integer of an odd width is returned in the next wider type.
        let returned = if result.int_bits().is_some_and(|bits| bits <= 16) { Type::I8 } else { result };
        signature.result_extension = extension_of(returned, module.attributes.of_result(attributes));
        for (index, &parameter) in self.function.arguments().iter().enumerate() {
            let (ty, attributes) = (self.function.ty(parameter), module.attributes.of_parameter(attributes, index));
            let place = assigner.assign(module, ty, passing_of(module, ty, attributes)?)?;
            signature.places.push((place, ty == Type::I1 && extension_of(ty, attributes) != Some(false)));
            if let Place::Register(physical) = place {
                self.out.frame.upper_halves |= physical.bit() & UPPER_HALVES;
            }
            if attributes.has(AttributeKind::SRet) {
                signature.result_buffer = Some(parameter);
            }
        }
        signature.assigner = Some(assigner);
        self.out.frame.preserved = assigner.abi.preserved;
        Ok(())
    }

    /// The code at the start of the function. By now every use of a parameter has been selected.
    pub(super) fn receive_parameters(&mut self) {
        let mut raw_bits = pilaster_ir::SmallVec::<[(Reg, Reg); 4]>::new();
        for from_registers in [true, false] {
            for (index, &parameter) in self.function.arguments().iter().enumerate() {
                let ((place, is_raw), mut dst) = (self.tables.signature.places[index], super::own_register(parameter));
                if !self.is_needed(dst) || from_registers != matches!(place, Place::Register(_)) {
                    continue;
                }
                if is_raw {
                    raw_bits.push((dst, self.temporary(Class::Int)));
                    dst = raw_bits[raw_bits.len() - 1].1;
                }
                let ty = self.function.ty(parameter);
                match place {
                    Place::Register(physical) => self.emit(Row::copy(self.copy_size(ty), dst, physical)),
                    Place::Stack(offset) => self.load_from(dst, ty, Rm::INCOMING.plus(offset as i32)),
                    Place::Copied { offset, .. } => {
                        self.emit(Row::new(Op::Lea, Size::B8).dst(dst).rm(Rm::INCOMING.plus(offset as i32)));
                    }
                }
            }
            if from_registers {
                self.receive_unnamed();
            }
        }
        for (dst, raw) in raw_bits {
            self.emit(Row::of(Op::AndImm).dst(dst).a(raw).imm(1));
        }
        self.set_guard();
        self.call_hook(self.policy.entry_hook);
    }

    /// Tells a profiler that the function starts or ends.
    #[inline]
    pub(super) fn call_hook(&mut self, hook: Option<Hook>) {
        let Some(Hook { name, takes_addresses }) = hook else { return };
        if takes_addresses {
            let function = self.temporary(Class::Int);
            self.materialize_symbol(function, Symbol::Global(self.global), 0);
            let caller = self.define(Class::Int, Row::new(Op::Mov, Size::B8).rm(Rm::INCOMING.plus(RETURN_ADDRESS)));
            self.copy_word(Reg::RDI, function);
            self.copy_word(Reg::RSI, caller);
        }
        self.call_library(name.as_bytes(), RegSet::of(&[Reg::RDI, Reg::RSI]).when(takes_addresses));
    }

    pub(super) fn ret(&mut self, inst: Inst) {
        self.call_hook(self.policy.exit_hook);
        self.check_guard();
        let (values, mut results) =
            (self.function.operands(inst), ResultAssigner::new(self.tables.signature.returns_pairs));
        let mut registers = RegisterArguments::new();
        for &value in values {
            let ty = self.function.ty(value);
            let Some(physical) = results.assign(self.module, ty) else { continue };
            self.out.frame.preserved = self.out.frame.preserved.without(physical.bit());
            // Callers read no more than a byte of an `i1`, but some compilers' callers read 32 bits of the others.
            let is_extended = |&signed: &bool| matches!(ty, Type::I8 | Type::I16) || (ty == Type::I1 && signed);
            match self.tables.signature.result_extension.filter(is_extended) {
                _ if matches!(self.function.def(value), Def::Undef | Def::Poison) && ty != Type::I1 => {}
                Some(signed) => {
                    registers.push((physical, Source::Register(self.extended(value, Size::B4, signed), Class::Int)))
                }
                None => registers.push((physical, Source::Value(value))),
            }
        }
        for &value in values.iter().rev().filter(|&&value| self.function.ty(value) == Type::X86_FP80) {
            self.push_x87(value);
        }
        if let Some(buffer) = self.tables.signature.result_buffer.filter(|_| values.is_empty()) {
            self.out.frame.preserved = self.out.frame.preserved.without(Reg::RAX.bit());
            registers.push((Reg::RAX, Source::Value(buffer)));
        }
        let row = self.fill_registers(Op::Return, &registers);
        self.emit(row);
    }
}
