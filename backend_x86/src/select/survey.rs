//! The forward pass before selection: the order of blocks, each value's home and uses, and the moves on each edge.

use super::{Select, own_register, start_of};
use crate::machine::*;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::{
    self as ir, Access, Arrange, Column, Effects, Flags, Inst, Intrinsic, Module, Opcode, Type, TypeKind, Value,
};

/// Where a value is found. One with neither a register nor a slot is a constant.
#[derive(Clone, Copy)]
pub(super) struct Home {
    /// A cast that changes no bits shares its operand's register. A tuple's parts are in consecutive
    /// registers, and a phi's is followed by the one that its predecessors write.
    pub reg: Reg,
    /// The value is this slot's address.
    pub slot: Option<Slot>,
    pub uses: u32,
}

/// One operand of a phi.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EdgeMove {
    from: ir::Block,
    to: ir::Block,
    pub phi: Value,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct Survey {
    /// The blocks that get code. Each comes after those that define its operands.
    pub order: Vec<ir::Block>,
    /// Whether `order` is the function's own order, with every block in it.
    pub as_written: bool,
    pub homes: Column<Value, Home>,
    pub needed: Column<Virtual, bool>,
    /// Two rows have one epoch if they are in one block and nothing between them writes memory.
    pub epochs: Column<Inst, u32>,
    pub moves: Vec<EdgeMove>,
    pub allocas: Vec<Inst>,
    /// Whether each block's address is taken. Empty if none is.
    labelled: Column<ir::Block, bool>,
}

impl Survey {
    /// The part of `moves` for one edge.
    pub fn moves_on(&self, from: ir::Block, to: ir::Block) -> Range<usize> {
        let start = self.moves.partition_point(|entry| (entry.from, entry.to) < (from, to));
        start..start + self.moves[start..].iter().take_while(|entry| (entry.from, entry.to) == (from, to)).count()
    }

    pub fn is_labelled(&self, block: ir::Block) -> bool {
        self.labelled.get(block) == Some(&true)
    }
}

#[inline]
pub(super) fn class_of(module: &Module, ty: Type) -> Class {
    match ty {
        _ if ty.is_int() || ty == Type::PTR => Class::Int,
        Type::X86_FP80 | Type::FP128 => Class::Vector128,
        _ if ty.is_float() => Class::Float,
        _ if module.types.as_vector(ty).is_none() => Class::Int,
        _ if module.types.size(ty) <= 16 => Class::Vector128,
        _ => Class::Vector256,
    }
}

/// The types of a result's parts.
#[inline]
pub(super) fn parts_of<'t>(module: &'t Module, ty: &'t Type) -> &'t [Type] {
    match *ty {
        Type::VOID => &[],
        _ if !ty.is_simple()
            && let TypeKind::Struct { fields, .. } = module.types.kind(*ty) =>
        {
            fields
        }
        _ => core::slice::from_ref(ty),
    }
}

/// Whether the intrinsic yields its first argument.
pub(super) fn is_identity(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Expect
            | ExpectWithProbability
            | SsaCopy
            | ArithmeticFence
            | Annotation
            | PtrAnnotation
            | LaunderInvariantGroup
            | StripInvariantGroup
    )
}

impl Select<'_> {
    pub(super) fn survey(&mut self) {
        let function = self.function;
        self.tables.survey.order.clear();
        self.tables.survey.order.extend(function.blocks());
        self.tables.survey.as_written = !self.optimizing() && self.survey_in_order();
        if !self.tables.survey.as_written {
            self.tables.profile.cfg.compute(function);
            self.tables.survey.order.clear();
            self.tables.survey.order.extend(self.tables.profile.cfg.reverse_post_order());
            self.survey_in_order();
        }
        let survey = &mut self.tables.survey;
        survey.moves.arrange();
        survey.moves.dedup();
        survey.needed.reset(self.out.classes.len(), false);
        self.note_labels();
    }

    pub(super) fn note_labels(&mut self) {
        let labelled = &mut self.tables.survey.labelled;
        labelled.clear();
        for &(label, block) in self.function.labels() {
            *labelled.grown_to(block, false) = true;
            self.out.labels.push((label, start_of(block)));
            self.out.blocks[start_of(block)].entered = true;
        }
    }

    /// Fills the tables, and says whether every value was defined before its uses.
    fn survey_in_order(&mut self) -> bool {
        let (module, function) = (self.module, self.function);
        self.out.slots.clear();
        self.out.classes.clear();
        self.out.classes.extend(function.value_types().iter().map(|&ty| class_of(module, ty)));
        let survey = &mut self.tables.survey;
        survey.homes.reset(function.value_count(), Home { reg: Reg::NONE, slot: None, uses: 0 });
        survey.epochs.resize(function.inst_count(), 0);
        survey.moves.clear();
        survey.allocas.clear();
        for &argument in function.arguments() {
            survey.homes[argument].reg = own_register(argument);
        }
        let (mut in_order, mut epoch) = (true, 0);
        for position in 0..self.tables.survey.order.len() {
            epoch += 1;
            for inst in function.rows(self.tables.survey.order[position]) {
                let (opcode, survey) = (function.opcode(inst), &mut self.tables.survey);
                survey.epochs[inst] = epoch;
                if opcode != Opcode::Phi {
                    function.operands(inst).iter().for_each(|&operand| survey.homes[operand].uses += 1);
                }
                if let Some(dest) = function.dest(inst) {
                    in_order &= survey.homes[dest].uses == 0;
                    self.tables.survey.homes[dest].reg = self.find_home(inst, opcode, dest);
                }
                epoch += u32::from(self.ends_epoch(inst, opcode));
            }
        }
        let survey = &mut self.tables.survey;
        for entry in &survey.moves {
            survey.homes[entry.value].uses += 1;
            in_order &= function.defining_inst(entry.value).is_none_or(|inst| inst <= function.terminator(entry.from));
        }
        in_order
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn ends_epoch(&self, inst: Inst, opcode: Opcode) -> bool {
        match opcode {
            Opcode::Load => !self.is_plain_access(inst),
            Opcode::Call => self.function.intrinsic(inst).is_none_or(|it| it.effects().contains(Effects::WRITES)),
            _ => opcode.effects().contains(Effects::WRITES),
        }
    }

    /// Whether a load or store is neither volatile nor atomic.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn is_plain_access(&self, inst: Inst) -> bool {
        !self.function.flags(inst).contains(Flags::VOLATILE) && !self.function.detail::<Access>(inst).is_atomic()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn find_home(&mut self, inst: Inst, opcode: Opcode, dest: Value) -> Reg {
        use Opcode::*;
        let function = self.function;
        let shares = match opcode {
            Trunc | Freeze | PtrToInt | PtrToAddr => function.ty(dest) != Type::I1,
            IntToPtr => function.ty(function.operand(inst, 0)) == Type::I64,
            BitCast | AddrSpaceCast => true,
            Alloca | Phi | Call | Invoke | CallBr | CmpXchg | LandingPad | ExtractValue => {
                return self.find_special_home(inst, opcode, dest);
            }
            _ => false,
        };
        let is_lanewise = opcode == Trunc && !function.ty(dest).is_int();
        if shares && !is_lanewise { self.shared_home(function.operand(inst, 0), dest) } else { own_register(dest) }
    }

    fn shared_home(&self, source: Value, dest: Value) -> Reg {
        let reg = self.tables.survey.homes[source].reg;
        if reg.is_some() && self.class(source) == self.class(dest) { reg } else { own_register(dest) }
    }

    fn find_special_home(&mut self, inst: Inst, opcode: Opcode, dest: Value) -> Reg {
        let (module, function, ty) = (self.module, self.function, self.function.ty(dest));
        match opcode {
            Opcode::Alloca => self.reserve_slot(inst, dest),
            Opcode::Phi => {
                let (to, incoming) = (function.block_of(inst), function.targets(inst).iter());
                let moves = incoming.zip(function.operands(inst));
                self.tables.survey.moves.extend(moves.map(|(&from, &value)| EdgeMove { from, to, phi: dest, value }));
                let reg = self.out.add_register(class_of(module, ty));
                self.out.add_register(class_of(module, ty));
                reg
            }
            Opcode::ExtractValue => {
                let tuple = self.tables.survey.homes[function.operand(inst, 0)].reg;
                let index = module.indices(function.detail(inst))[0];
                if tuple.is_some() { tuple.after(index) } else { own_register(dest) }
            }
            _ if module.types.is_aggregate(ty) => {
                let first = self.out.classes.next_key().into();
                self.out.classes.extend(parts_of(module, &ty).iter().map(|&part| class_of(module, part)));
                first
            }
            _ => match function.intrinsic(inst) {
                Some(Intrinsic::FrameSlot) => self.reserve_slot(inst, dest),
                Some(intrinsic) if is_identity(intrinsic) => self.shared_home(function.operand(inst, 0), dest),
                _ => own_register(dest),
            },
        }
    }
}
