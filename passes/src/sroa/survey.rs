//! Finds the slots, and everything that is done with their addresses.

use super::{Kind, Pointer, Slot, Touch};
use crate::address::constant_offset;
use crate::alias::{is_plain, plain_transfer};
use alloc::vec::Vec;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

#[derive(Default)]
pub struct Survey {
    pub slots: Column<Slot, SlotData>,
    pub pointers: Column<Value, Option<Pointer>>,
    /// In reverse post-order of their blocks, and in program order within one.
    pub touches: Vec<Touch>,
    phis: Vec<Inst>,
}

#[derive(Clone, Copy)]
pub struct SlotData {
    pub alloca: Inst,
    pub address: Value,
    pub size: u32,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Untouched,
    /// All accesses are loads and stores of this type at this offset.
    Simple(u32, Type),
    Mixed,
    /// It stays as it is.
    Rejected,
}

impl Survey {
    /// Returns whether there are any.
    pub fn find_slots(&mut self, module: &Module, function: &Function) -> bool {
        self.slots.clear();
        for alloca in function.rows(function.entry()).filter(|&inst| function.opcode(inst) == Opcode::Alloca) {
            let Allocation { ty, inalloca, swifterror, .. } = function.detail(alloca);
            let count = function.as_int(function.operand(alloca, 0)).and_then(|count| u64::try_from(count).ok());
            if let Some(Ok(size)) = count.map(|count| module.types.size(ty).saturating_mul(count).try_into())
                && let Some(address) = function.dest(alloca).filter(|&address| function.ty(address) == Type::PTR)
                && !(inalloca || swifterror)
            {
                self.slots.push(SlotData { alloca, address, size, shape: Shape::Untouched });
            }
        }
        !self.slots.is_empty()
    }

    pub fn follow_uses(&mut self, module: &Module, function: &Function, cfg: &Cfg) {
        self.pointers.reset(function.value_count(), None);
        for (slot, data) in self.slots.entries() {
            self.pointers[data.address] = Some(Pointer { slot, offset: 0 });
        }
        self.touches.clear();
        for inst in cfg.reverse_post_order().iter().flat_map(|&block| function.rows(block)) {
            if function.opcode(inst) == Opcode::Phi {
                self.phis.push(inst);
                continue;
            }
            for (index, &operand) in function.operands(inst).iter().enumerate() {
                if let Some(pointer) = self.pointers[operand]
                    && self.follow(module, function, inst, index, pointer).is_none()
                {
                    self.slots[pointer.slot].shape = Shape::Rejected;
                }
            }
        }
        for &operand in self.phis.drain(..).flat_map(|phi| function.operands(phi)) {
            if let Some(pointer) = self.pointers[operand] {
                self.slots[pointer.slot].shape = Shape::Rejected;
            }
        }
    }

    /// Notes that operand `index` of `inst` is `pointer`. `None` if that is a use which keeps the slot in memory.
    #[inline]
    fn follow(
        &mut self,
        module: &Module,
        function: &Function,
        inst: Inst,
        index: usize,
        pointer: Pointer,
    ) -> Option<()> {
        let (slot, at) = (pointer.slot, |index| function.operand(inst, index));
        let (kind, size) = match function.opcode(inst) {
            Opcode::Load if is_plain(function, inst) => {
                let ty = function.result_type(inst);
                (Kind::Load(ty), module.types.store_size(ty))
            }
            Opcode::Store if index == 1 && is_plain(function, inst) => {
                (Kind::Store(function.ty(at(0))), module.types.store_size(function.ty(at(0))))
            }
            Opcode::Gep => {
                let indices = function.operands(inst)[1..].iter().map(|&index| function.as_int(index));
                let offset = pointer.offset.wrapping_add(constant_offset(module, function.detail(inst), indices)?);
                self.pointers[function.dest(inst)?] = Some(Pointer { slot, offset });
                (Kind::Mention, 0)
            }
            Opcode::Call => match function.intrinsic(inst)? {
                Intrinsic::LifetimeStart => (Kind::LifetimeStart, 0),
                Intrinsic::LifetimeEnd => (Kind::Mention, 0),
                _ => {
                    let kind = match (plain_transfer(function, inst)?, index) {
                        (Intrinsic::Memset, 0) => Kind::Fill(function.as_int(at(1))? as u8),
                        (_, 0) if self.pointers[at(1)].is_none_or(|source| source.slot != slot) => Kind::CopyTo,
                        (_, 1) => Kind::CopyFrom,
                        _ => return None,
                    };
                    (kind, function.as_int(at(2)).filter(|&size| size > 0)? as u64)
                }
            },
            _ => return None,
        };
        let data = &mut self.slots[slot];
        if let Kind::Mention | Kind::LifetimeStart = kind {
            self.touches.push(Touch { inst, slot, start: 0, end: data.size, kind });
            return Some(());
        }
        let start = u32::try_from(pointer.offset).ok()?;
        let end = start.checked_add(size.try_into().ok()?).filter(|&end| start < end && end <= data.size)?;
        self.touches.push(Touch { inst, slot, start, end, kind });
        data.shape = match (data.shape, kind) {
            (Shape::Rejected, _) => Shape::Rejected,
            (shape, Kind::Load(ty) | Kind::Store(ty))
                if shape == Shape::Untouched || shape == Shape::Simple(start, ty) =>
            {
                Shape::Simple(start, ty)
            }
            _ => Shape::Mixed,
        };
        Some(())
    }
}
