//! Calls: arguments, the callee and results.

use super::Select;
use super::constant::named;
use super::survey::{class_of, parts_of};
use crate::abi::{Abi, Assigner, Passing, Place, ResultAssigner, UPPER_HALVES};
use crate::machine::*;
use crate::object::Symbol;
use crate::statepoints;
use alloc::boxed::Box;
use alloc::string::String;
use pilaster_ir::{
    AttributeKind, AttributeList, Attributes, CallSiteData, ConstantKind, Def, Inst, Module, Opcode, Result, SmallVec,
    Tail, Type, Value, bail, ensure,
};

/// What an argument register is filled from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Value(Value),
    Register(Reg, Class),
}

pub(super) type RegisterArguments = SmallVec<[(Reg, Source); 8]>;

/// How an argument of type `ty` with these attributes is passed.
#[inline]
pub(super) fn passing_of(module: &Module, ty: Type, attributes: &Attributes) -> Result<Passing> {
    use AttributeKind::*;
    if let Some(pointee) = attributes.ty(ByVal) {
        let align = attributes.align().unwrap_or(module.types.align(pointee));
        return Ok(Passing::ByValue { size: module.types.size(pointee), align });
    }
    if let Some(kind) =
        [InAlloca, Preallocated, SwiftSelf, SwiftError, SwiftAsync].iter().find(|&&it| attributes.has(it))
    {
        bail!("the parameter attribute `{}` is not supported", kind.name());
    }
    Ok(match () {
        () if attributes.has(Nest) => Passing::Nest,
        () if attributes.has(AlignStack) && attributes.int(AlignStack) == pair_alignment(module, ty) => {
            Passing::PairStart
        }
        () => Passing::Plain,
    })
}

/// The `alignstack` that makes a `ty` the first of a pair.
fn pair_alignment(module: &Module, ty: Type) -> Option<u64> {
    (ty == Type::I64 || class_of(module, ty) == Class::Vector256).then(|| 2 * module.types.size(ty))
}

/// Whether the result that `attributes` describe comes in halves of 512-bit registers.
#[inline]
pub(super) fn returns_pairs(module: &Module, attributes: AttributeList) -> bool {
    module.attributes.of_result(attributes).has(AttributeKind::AlignStack)
}

/// Whether a `ty` with these attributes is extended to 32 bits, and if so whether by its sign.
#[inline]
pub(super) fn extension_of(ty: Type, attributes: &Attributes) -> Option<bool> {
    let signed = attributes.has(AttributeKind::SignExt);
    (matches!(ty, Type::I1 | Type::I8 | Type::I16) && (signed || attributes.has(AttributeKind::ZeroExt)))
        .then_some(signed)
}

fn check_bundles(module: &Module, site: &CallSiteData) -> Result<()> {
    for bundle in &site.bundles {
        let tag = module.text(bundle.tag);
        ensure!(
            tag == b"cold" || tag == statepoints::BUNDLE,
            "the operand bundle \"{}\" is not supported",
            String::from_utf8_lossy(tag)
        );
    }
    Ok(())
}

impl Select<'_> {
    #[inline]
    pub(super) fn any_call(&mut self, inst: Inst) {
        match self.function.def(self.function.call(inst).callee) {
            Def::Intrinsic(intrinsic) => self.intrinsic(inst, intrinsic),
            _ if self.calls_function(inst) => self.call(inst, false),
            Def::Global(callee) => self.target_intrinsic(inst, callee),
            _ => self.inline_assembly(inst),
        }
    }

    /// Whether the call is of neither an intrinsic nor assembly.
    #[inline]
    pub(super) fn calls_function(&self, inst: Inst) -> bool {
        match self.function.def(self.function.call(inst).callee) {
            Def::Intrinsic(_) => false,
            Def::Global(callee) => !self.module.global_name(callee).starts_with(b"llvm."),
            Def::Constant(callee) => !matches!(self.module.constants[callee].kind, ConstantKind::InlineAsm(_)),
            _ => true,
        }
    }

    pub(super) fn returns_twice(&self, call: Inst) -> bool {
        self.function.call(call).has_attribute(self.module, self.function, AttributeKind::ReturnsTwice)
    }

    pub(super) fn call(&mut self, inst: Inst, is_tail: bool) {
        let result = self.try_call(inst, is_tail);
        self.unless_refused(result);
    }

    fn try_call(&mut self, inst: Inst, is_tail: bool) -> Result<()> {
        let (module, call) = (self.module, self.function.call(inst));
        let site = &module.call_sites[call.site];
        check_bundles(module, site)?;
        ensure!(is_tail || site.tail != Tail::Must, "this `musttail` call cannot be made");
        let (abi, mut registers) = (Abi::of(site.convention)?, RegisterArguments::new());
        let has = |kind| call.has_attribute(module, self.function, kind);
        let returns_twice = self.returns_twice(inst);
        ensure!(
            !(self.target.tracks_branches && has(AttributeKind::NoCfCheck) && !self.function.is_constant(call.callee)),
            "an indirect call with `nocf_check` is not supported"
        );
        if is_tail {
            return self.tail_call(inst, abi);
        }
        let assigner = self.place_arguments(inst, abi, Some(Rm::at(Reg::RSP)), &mut registers)?;
        let frame = &mut self.out.frame;
        frame.calls = true;
        frame.returns_twice |= returns_twice;
        frame.outgoing = frame.outgoing.max(assigner.stack_size);
        if assigner.stack_align.bytes() > 16 {
            frame.realign = frame.realign.max(Some(assigner.stack_align));
        }
        if site.bundles.first().is_some_and(|bundle| module.text(bundle.tag) == statepoints::BUNDLE) {
            self.stack_map(&call.operands[call.arguments(module).len()..])?;
        }
        let callee = self.callee(call.callee);
        let mut row = self.fill_registers(Op::Call, &registers);
        if site.fixed.is_some() && !abi.positional {
            self.set_number(Reg::RAX, assigner.vectors_used as i64);
            row.reads |= Reg::RAX.bit();
        }
        // The unwinder restores only what the usual convention keeps.
        let is_invoke = self.function.opcode(inst) == Opcode::Invoke;
        let kept = if is_invoke { abi.trusted & Abi::C.trusted } else { abi.trusted };
        let ty = self.function.result_type(inst);
        let mut results = ResultAssigner::new(!ty.is_simple() && returns_pairs(module, site.attributes));
        let places: SmallVec<[_; 4]> =
            parts_of(module, &ty).iter().map(|&part| (part, results.assign(module, part))).collect();
        let result_registers = places.iter().filter_map(|place| place.1).fold(RegSet::NONE, |set, reg| set | reg.bit());
        row.imm = (result_registers & UPPER_HALVES).count() as i32;
        self.emit(row.rm(callee).writes(RegSet::ALL.without(kept) | result_registers));
        self.unwind_edge(inst);
        if returns_twice && self.target.tracks_branches {
            self.emit(Row::of(Op::Endbr64));
        }
        self.receive_results(inst, &places);
        Ok(())
    }

    /// Leaves the stack map that `bundle` describes for the next call.
    #[cold]
    fn stack_map(&mut self, bundle: &[Value]) -> Result<()> {
        let function = self.function;
        let locations = bundle.get(1..).unwrap_or_default().chunks_exact(2).map(|pair| {
            let Some(slot) = self.tables.survey.homes[pair[1]].slot else {
                return Some(Whereabouts::Number(function.as_int(pair[1])?.try_into().ok()?));
            };
            self.out.slots[slot].weight += 1;
            Some(match function.as_int(pair[0])? {
                0 => Whereabouts::AddressOf(slot),
                size => Whereabouts::In(slot, size.try_into().ok()?),
            })
        });
        let locations =
            locations.collect::<Option<alloc::vec::Vec<_>>>().filter(|all| u16::try_from(all.len()).is_ok());
        let Some((id, locations)) = bundle.first().and_then(|&id| function.as_int(id)).zip(locations) else {
            bail!("a stack map cannot hold this many or such large values, nor a stack object that is not fixed");
        };
        self.emit(Row::of(Op::Bytes).imm(self.out.blobs.len() as i32));
        self.out
            .blobs
            .push(Blob { stack_map: Some(Box::new(StackMap { id: id as u64, locations })), ..Blob::default() });
        Ok(())
    }

    /// The attributes of the function that a call names, which count as the call's own.
    #[inline]
    pub(super) fn declared_attributes(&self, inst: Inst) -> AttributeList {
        match self.function.def(self.function.call(inst).callee) {
            Def::Global(callee) => self.module.globals[callee].attributes(),
            _ => AttributeList::EMPTY,
        }
    }

    /// Writes the stack arguments to `stack` and lists the others. With no `stack` it only counts, and emits nothing.
    pub(super) fn place_arguments(
        &mut self,
        inst: Inst,
        abi: &'static Abi,
        stack: Option<Rm>,
        registers: &mut RegisterArguments,
    ) -> Result<Assigner> {
        let (module, function, call) = (self.module, self.function, self.function.call(inst));
        let site = &module.call_sites[call.site];
        let (own, declared) = (&module.attributes[site.attributes], &module.attributes[self.declared_attributes(inst)]);
        let mut assigner = Assigner::new(abi, site.fixed.is_some());
        for (index, &argument) in call.arguments(module).iter().enumerate() {
            let (ty, attributes) = (function.ty(argument), &module.attributes[own.parameter(index)]);
            let (mut passing, mut extension) = (passing_of(module, ty, attributes)?, extension_of(ty, attributes));
            if declared.parameter(index) != own.parameter(index) {
                let declared = &module.attributes[declared.parameter(index)];
                extension = extension.or(extension_of(ty, declared));
                if passing == Passing::Plain && declared.has(AttributeKind::ByVal) && self.matches_callee(inst) {
                    passing = passing_of(module, ty, declared)?;
                }
            }
            let place = assigner.assign(module, ty, passing)?;
            let Some(stack) = stack else {
                registers.extend(if let Place::Register(reg) = place {
                    Some((reg, Source::Value(argument)))
                } else {
                    None
                });
                continue;
            };
            let extended = extension.map(|signed| self.extended(argument, Size::B4, signed));
            match (place, extended) {
                (Place::Register(physical), Some(reg)) => registers.push((physical, Source::Register(reg, Class::Int))),
                (Place::Register(physical), None) => {
                    registers.push((physical, Source::Value(argument)));
                    // A variadic callee on Windows looks for every argument in the general registers.
                    if abi.positional && site.fixed.is_some() && physical.is_vector() {
                        let bits = Row::new(Op::MovFromVector, Size::B8).a(self.reg(argument));
                        let bits = Source::Register(self.define(Class::Int, bits), Class::Int);
                        registers.push((abi.integers[usize::from(physical.code())], bits));
                    }
                }
                (Place::Stack(offset), Some(reg)) => self.store_register(reg, Type::I32, stack.plus(offset as i32)),
                (Place::Stack(offset), None) => self.store_to(argument, stack.plus(offset as i32)),
                (Place::Copied { offset, size }, _) => {
                    let source = self.address(argument);
                    self.copy_bytes(stack.plus(offset as i32), source, size.into(), false);
                }
            }
        }
        Ok(assigner)
    }

    fn matches_callee(&self, inst: Inst) -> bool {
        let Def::Global(callee) = self.function.def(self.function.call(inst).callee) else { return false };
        self.function.call_matches(self.module, inst, self.module.globals[callee].value_type)
    }

    /// Fills physical registers, and returns a row that reads them.
    #[inline]
    pub(super) fn fill_registers(&mut self, op: Op, registers: &[(Reg, Source)]) -> Row {
        let mut row = Row::of(op);
        for &(physical, source) in registers {
            let class = match source {
                Source::Value(value) => {
                    self.move_into(physical, value);
                    self.class(value)
                }
                Source::Register(reg, class) => {
                    self.emit(Row::copy(class.size(), physical, reg));
                    class
                }
            };
            row.reads |= physical.bit();
            row.size = if class == Class::Vector256 { Size::B32 } else { row.size };
        }
        row
    }

    /// The operand of a call of `value`.
    pub(super) fn callee(&mut self, value: Value) -> Rm {
        if self.function.is_constant(value)
            && let Some((Some(symbol @ (Symbol::Global(_) | Symbol::Named(_))), 0)) = self.symbolic(value)
        {
            return self.direct_callee(symbol, false);
        }
        let operand = self.rm(value);
        // A symbol as the operand would itself be the callee.
        if operand.kind < RmKind::Global {
            operand
        } else {
            self.define(Class::Int, Row::new(Op::Mov, Size::B8).rm(operand)).into()
        }
    }

    pub(super) fn direct_callee(&self, symbol: Symbol, is_library: bool) -> Rm {
        let through_table = match symbol {
            Symbol::Global(global) if self.target.is_near(global) => false,
            Symbol::Global(global) if !is_library => {
                self.module.function_attributes(global).has(AttributeKind::NonLazyBind)
            }
            _ => self.target.library_calls_use_got,
        };
        named(symbol).via(if through_table { Via::Got } else { Via::Direct })
    }

    /// Calls a routine of the C library, whose arguments are in `reads`.
    pub(super) fn call_library(&mut self, name: &[u8], reads: RegSet) {
        let callee = self.direct_callee(self.target.symbol(name), true);
        self.out.frame.calls = true;
        self.emit(Row::of(Op::Call).rm(callee).reads(reads).writes(RegSet::ALL.without(Abi::C.trusted)));
    }

    fn receive_results(&mut self, inst: Inst, places: &[(Type, Option<Reg>)]) {
        let mut rest = SmallVec::<[_; 2]>::new();
        for (index, &(ty, place)) in (0..).zip(places) {
            let dst = self.result_part(inst, index);
            match place {
                Some(_) if !self.is_needed(dst) => {}
                Some(physical) if ty == Type::I1 && self.result_extension(inst) != Some(false) => {
                    rest.push((dst, Some(self.take(Class::Int, physical))));
                }
                Some(physical) => self.emit(Row::copy(self.copy_size(ty), dst, physical)),
                None => rest.push((dst, None)),
            }
        }
        for (dst, raw_bit) in rest {
            match raw_bit {
                Some(a) => self.emit(Row::of(Op::AndImm).dst(dst).a(a).imm(1)),
                None => self.pop_x87(dst, Type::X86_FP80),
            }
        }
    }

    pub(super) fn result_extension(&self, inst: Inst) -> Option<bool> {
        let own = self.module.call_sites[self.function.call(inst).site].attributes;
        let of = |list| extension_of(self.function.result_type(inst), self.module.attributes.of_result(list));
        of(own).or_else(|| of(self.declared_attributes(inst)))
    }
}
