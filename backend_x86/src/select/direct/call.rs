//! Calls by the C convention, whose arguments and result are of the usual types.

use super::Direct;
use super::place::{Kind, Sort};
use crate::Features;
use crate::abi::{self, Abi, Assigner, Passing};
use crate::machine::*;
use crate::object::Symbol;
use crate::select::call::{extension_of, passing_of};
use crate::select::intrinsic::has_no_code;
use crate::select::survey::is_identity;
use alloc::vec::Vec;
use pilaster_ir::{
    AttributeKind, AttributeList, CallSite, Column, ConstantKind, Def, Global, Inst, Intrinsic, Module, Opcode, Tail,
    Type, Value,
};

/// What a call site, or the declaration of a callee, asks of a call.
#[derive(Clone, Copy)]
struct Summary {
    /// It asks for nothing but what is said here.
    is_plain: bool,
    is_variadic: bool,
    /// An `i1` result is a whole byte of 0 or 1.
    has_clean_bit: bool,
    /// How a callee is reached.
    via: Via,
    /// A bit for each argument that is extended if it is narrow, and for each that is extended by its sign.
    extended: u32,
    signed: u32,
}

/// The summaries last as long as the module.
#[derive(Default)]
pub struct Calls {
    fillings: Vec<Filling>,
    sites: Column<CallSite, Option<Summary>>,
    callees: Column<Global, Option<Summary>>,
}

impl Calls {
    pub fn forget_callees(&mut self) {
        self.callees.clear();
    }
}

impl Summary {
    const NOTHING: Summary =
        Summary { is_plain: true, is_variadic: false, has_clean_bit: false, via: Via::Direct, extended: 0, signed: 0 };

    fn of(module: &Module, list: AttributeList) -> Summary {
        let mut summary = Summary {
            is_plain: !module.attributes.of_function(list).has(AttributeKind::ReturnsTwice),
            has_clean_bit: extension_of(Type::I1, module.attributes.of_result(list)) == Some(false),
            ..Summary::NOTHING
        };
        for (index, &set) in module.attributes[list].parameters.iter().enumerate().take(u32::BITS as usize) {
            let attributes = &module.attributes[set];
            summary.is_plain &=
                passing_of(module, Type::I64, attributes).is_ok_and(|passing| passing == Passing::Plain);
            summary.extended |= u32::from(extension_of(Type::I8, attributes).is_some()) << index;
            summary.signed |= u32::from(extension_of(Type::I8, attributes) == Some(true)) << index;
        }
        summary
    }

    #[inline(never)]
    fn of_site(module: &Module, site: CallSite) -> Summary {
        let site = &module.call_sites[site];
        let summary = Summary::of(module, site.attributes);
        let is_c = Abi::of(site.convention).is_ok_and(|abi| abi.preserved == Abi::C.preserved);
        let is_plain = summary.is_plain && is_c && site.bundles.is_empty() && site.tail != Tail::Must;
        Summary { is_plain, is_variadic: site.fixed.is_some(), ..summary }
    }
}

/// A register to fill, and whether its value is to be extended, by its sign or not.
#[derive(Clone, Copy)]
struct Filling {
    dst: Reg,
    value: Value,
    extension: Option<bool>,
}

impl Direct<'_, '_> {
    #[inline(never)]
    pub(super) fn call(&mut self, inst: Inst, callee: Value, arguments: &[Value]) -> Option<()> {
        let (module, function) = (self.select.module, self.function);
        let (global, declared) = match function.def(callee) {
            Def::Global(global) => (Some(global), self.declared(global)),
            Def::Intrinsic(intrinsic) if function.opcode(inst) == Opcode::Call => {
                return self.intrinsic(inst, intrinsic, arguments);
            }
            Def::Intrinsic(_) => return None,
            Def::Constant(constant) if matches!(module.constants[constant].kind, ConstantKind::InlineAsm(_)) => {
                return None;
            }
            _ => (None, Summary::NOTHING),
        };
        let site = function.detail(inst);
        let own = *self.tables.calls.sites.grown_to(site, None).get_or_insert_with(|| Summary::of_site(module, site));
        let (extended, signed) = (own.extended | declared.extended, own.signed | (declared.signed & !own.extended));
        let is_usual = |&value: &Value| self.tables.places[value].sort != Sort::Other;
        let are_usual = arguments.iter().all(is_usual) && function.dest(inst).iter().all(is_usual) && is_usual(&callee);
        (own.is_plain && declared.is_plain && are_usual && arguments.len() <= u32::BITS as usize).then_some(())?;

        let is_invoke = function.opcode(inst) == Opcode::Invoke;
        if is_invoke {
            self.prepare_unwinding(inst);
        }
        self.survivors().iter().for_each(|register| self.spill(register));
        let (mut assigner, mut fillings) =
            (Assigner::new(Abi::C, own.is_variadic), core::mem::take(&mut self.tables.calls.fillings));
        fillings.clear();
        for (index, &value) in arguments.iter().enumerate() {
            let place = self.tables.places[value];
            let is_extended = extended >> index & 1 != 0 && place.size < Size::B4;
            let extension = is_extended.then_some(signed >> index & 1 != 0);
            if place.sort != Sort::Float
                && let Some(dst) = assigner.integer_register()
            {
                fillings.push(Filling { dst, value, extension });
                continue;
            }
            match assigner.assign(module, function.ty(value), Passing::Plain) {
                Ok(abi::Place::Register(dst)) => fillings.push(Filling { dst, value, extension }),
                Ok(abi::Place::Stack(offset)) => self.pass_on_stack(value, extension, offset),
                _ => unreachable!("a few scalars go in registers or on the stack"),
            }
        }
        let target = global.map_or(Reg::R11.into(), |global| Rm::global(global).via(declared.via));
        if global.is_none() {
            fillings.push(Filling { dst: Reg::R11, value: callee, extension: None });
        }
        self.fill_registers(&mut fillings);
        self.tables.calls.fillings = fillings;
        if own.is_variadic {
            self.select.set_number(Reg::RAX, assigner.vectors_used as i64);
        }
        self.emit(Row::of(Op::Call).rm(target).writes(RegSet::ALL.without(Abi::C.trusted)));
        self.select.unwind_edge(inst);
        let frame = &mut self.select.out.frame;
        (frame.calls, frame.outgoing) = (true, frame.outgoing.max(assigner.stack_size));
        (self.held, self.locked) = (RegSet::NONE, RegSet::NONE);
        if let Some(dest) = function.dest(inst) {
            let sort = self.tables.places[dest].sort;
            if sort == Sort::Bit && !own.has_clean_bit && !declared.has_clean_bit {
                self.keep_low_bit(Reg::RAX);
            }
            self.define(dest, if sort == Sort::Float { Reg::xmm(0) } else { Reg::RAX });
        }
        if is_invoke {
            self.leave_to(function.targets(inst)[0]);
        }
        Some(())
    }

    #[inline]
    fn declared(&mut self, callee: Global) -> Summary {
        *self.tables.calls.callees.grown_to(callee, None).get_or_insert_with(|| {
            let module = self.select.module;
            let summary = Summary::of(module, module.globals[callee].attributes());
            let is_plain = summary.is_plain && !module.global_name(callee).starts_with(b"llvm.");
            Summary { is_plain, via: self.select.direct_callee(Symbol::Global(callee), false).via, ..summary }
        })
    }

    pub(super) fn prepare_unwinding(&mut self, invoke: Inst) {
        let pad = self.function.targets(invoke)[1];
        self.edge_moves(pad);
        self.select.out.blocks[crate::select::start_of(pad)].entered = true;
    }

    #[inline(never)]
    fn pass_on_stack(&mut self, value: Value, extension: Option<bool>, offset: u32) {
        // The value may be another argument too, so it must not seem to die here.
        let (address, locked, end) =
            (Rm::at(Reg::RSP).plus(offset as i32), self.locked, core::mem::take(&mut self.end));
        match extension {
            Some(signed) => {
                let register = self.take(super::registers::GENERAL);
                self.extend_to(register, value, signed);
                self.emit(Row::of(Op::Store).a(register).rm(address));
            }
            None => self.store_to(value, address),
        }
        (self.locked, self.end) = (locked, end);
    }

    /// Fills each register once no other filling still has to read it.
    #[cfg_attr(feature = "speed", inline(always))]
    fn fill_registers(&mut self, fillings: &mut [Filling]) {
        for next in 0..fillings.len() {
            // Only a value with a register of its own, or a deferred one, reads a register that is to be filled.
            let is_plain = (self.held | self.locked).without(self.promoted) == RegSet::NONE;
            if !is_plain && next + 1 < fillings.len() {
                self.put_unread_first(&mut fillings[next..]);
            }
            let Filling { dst, value, extension } = fillings[next];
            match extension {
                Some(signed) => self.extend_to(dst, value, signed),
                None => self.move_to(dst, value),
            }
        }
    }

    fn put_unread_first(&mut self, fillings: &mut [Filling]) {
        let reads = |this: &Self, filling: &Filling| match this.tables.places[filling.value] {
            place if place.kind == Kind::Register => place.register().bit(),
            place if matches!(place.kind, Kind::Deferred | Kind::DeferredAddress) => this.deferred.physical_registers(),
            _ => RegSet::NONE,
        };
        loop {
            let (mut once, mut twice) = (RegSet::NONE, RegSet::NONE);
            for read in fillings.iter().map(|filling| reads(self, filling)) {
                (once, twice) = (once | read, twice | once & read);
            }
            let is_unread = |filling: &Filling| !(once.without(reads(self, filling)) | twice).has(filling.dst);
            if let Some(index) = fillings.iter().position(is_unread) {
                return fillings.swap(0, index);
            }
            // They read each other in a cycle, which a slot breaks.
            match fillings.iter().map(|filling| self.tables.places[filling.value]).find(|it| it.kind == Kind::Register)
            {
                Some(place) => self.spill(place.register()),
                None => return self.given_up = true,
            }
        }
    }

    /// Sets `dst` to `value` extended to four bytes, and writes no other register.
    pub(super) fn extend_to(&mut self, dst: Reg, value: Value, signed: bool) {
        let (place, held) = (self.place(value), self.held);
        let source = self.ready(place).unwrap_or_else(|| {
            self.move_to(dst, value);
            dst.into()
        });
        // Another argument may be the same value.
        self.held = held;
        self.emit(place.extension(Size::B4, signed).dst(dst).rm(source));
        if signed && place.sort == Sort::Bit {
            self.emit(Row::of(Op::Neg).dst(dst).a(dst));
        }
    }

    fn intrinsic(&mut self, inst: Inst, intrinsic: Intrinsic, arguments: &[Value]) -> Option<()> {
        match (intrinsic, arguments) {
            _ if has_no_code(intrinsic) => {}
            (Intrinsic::FMulAdd, &[left, right, addend]) if !self.select.has(Features::FMA) => {
                self.multiply_add(inst, [left, right, addend])?;
            }
            (Intrinsic::FrameSlot, _) => {
                let (dest, slot) = (self.dest(inst), self.fixed_slot(inst)?);
                self.given_up |= self.tables.places[dest].kind != Kind::Unset;
                self.set(dest, Kind::Frame, slot.number(), 0);
            }
            (_, &[source, ..]) if is_identity(intrinsic) => self.derive(self.usual_dest(inst)?.0, source, 0),
            _ => return None,
        }
        Some(())
    }
}
