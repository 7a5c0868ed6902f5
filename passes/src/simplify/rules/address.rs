//! `getelementptr`, and comparisons of pointers.
//!
//! An address is brought to single steps with one 64-bit index each. Its constant part is counted in bytes and
//! comes last, where an instruction can hold it and where two addresses can be told apart by it.

use super::Simplifier;
use crate::address::{address_in, global_and_offset};
use crate::alias::{Base, Place};

use crate::interprocedural::is_final;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Steps that only go up and stay in their object may be taken in any order.
const ASCENDING: Flags = Flags::GEP;

/// `base + index * size`.
#[derive(Clone, Copy)]
struct Step {
    base: Value,
    index: Value,
    element: Type,
    flags: Flags,
}

impl Simplifier<'_, '_> {
    /// Whether the row adds some bytes to an address, and no rule applies. One row in six is such.
    #[inline]
    pub(in crate::simplify) fn is_plain_displacement(&self, operation: Operation, operands: &[Value]) -> bool {
        let &[base, bytes] = operands else { return false };
        (operation.ty, operation.detail.into(), self.ty(bytes)) == (Type::PTR, Type::I8, Type::I64)
            && self.new.as_int(bytes).is_some_and(|bytes| bytes != 0)
            && !self.new.is_constant(base)
            && self.as_displacement(base).is_none()
    }

    #[inline]
    pub(in crate::simplify) fn visit_displacement(&mut self, operation: Operation, operands: &[Value]) -> Value {
        let (address, is_new) = self.number(operation, operands, metadata::Attachments::EMPTY, None);
        let base = &self.tables.info[operands[0]];
        let defined = base.defined && operation.flags == Flags::NONE;
        if is_new && operation.flags.intersects(Flags::INBOUNDS | Flags::NUW) && !base.facts.allows(0) {
            self.describe(address, self.known_address(Type::PTR), false);
        } else if is_new {
            self.tables.info[address].defined = defined;
        }
        address
    }

    #[inline]
    pub(super) fn rewrite_address(&mut self, operation: Operation, operands: &[Value]) -> Option<Value> {
        let (types, element, flags) = (&self.module.types, Type::from(operation.detail), operation.flags);
        if operation.ty != Type::PTR {
            return None;
        } else if let &[base, index] = operands
            && self.ty(index) == Type::I64
        {
            match self.new.as_int(index) {
                Some(bytes) if element == Type::I8 => return self.displace(flags, base, bytes),
                None if element == unit(types, element) => {
                    return self.rewrite_step(Step { base, index, element, flags });
                }
                _ => {}
            }
        }
        let (mut walk, mut address, mut bytes) = (GepWalk::new(element), operands[0], 0i64);
        // The flags also speak of cutting a wider index down, which the steps would no longer do.
        let flags = flags.when(operands[1..].iter().all(|&index| self.ty(index).int_bits() <= Some(64)));
        let mut constant_flags = flags;
        for &index in &operands[1..] {
            let constant = self.new.as_int(index);
            let addend = match (walk.step(types, constant)?, constant) {
                (GepStep::Field(offset), _) => offset as i64,
                (GepStep::Stride(size), Some(index)) => index.wrapping_mul(size as i64),
                (GepStep::Stride(0), None) => 0,
                (GepStep::Stride(size), None) => {
                    // A vector's lanes may lie closer than values of their type do elsewhere.
                    let element = if size == types.size(walk.ty()) { walk.ty() } else { types.array(Type::I8, size) };
                    address = self.step_by_bytes(constant_flags, address, core::mem::take(&mut bytes));
                    let index = self.resize(SExt, index, Type::I64);
                    address = self.step(Step { base: address, index, element: unit(types, element), flags });
                    0
                }
            };
            constant_flags = constant_flags.when(bytes.checked_add(addend).is_some());
            bytes = bytes.wrapping_add(addend);
        }
        Some(self.step_by_bytes(constant_flags, address, bytes))
    }

    fn step(&mut self, Step { base, index, element, flags }: Step) -> Value {
        self.compute(Operation::new(Gep, Type::PTR).with_flags(flags).with_detail(element), &[base, index])
    }

    #[inline]
    fn step_by_bytes(&mut self, flags: Flags, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let index = self.int(Type::I64, bytes);
        self.step(Step { base, index, element: Type::I8, flags })
    }

    #[inline]
    fn as_step(&self, value: Value) -> Option<Step> {
        let inst = self.row_of(value, Gep)?;
        let &[base, index] = self.new.operands(inst) else { return None };
        (self.ty(index) == Type::I64).then(|| Step {
            base,
            index,
            element: self.new.detail(inst),
            flags: self.new.flags(inst),
        })
    }

    /// `value` as a base, some bytes, and the flags that their sum is known to keep to.
    #[inline]
    fn as_displacement(&self, value: Value) -> Option<(Value, i64, Flags)> {
        let step = self.as_step(value).filter(|step| step.element == Type::I8)?;
        let bytes = self.new.as_int(step.index)?;
        Some((step.base, bytes, step.flags | Flags::NUW.when(bytes >= 0 && step.flags.contains(Flags::NUSW))))
    }

    #[inline]
    fn displace(&mut self, flags: Flags, base: Value, bytes: i64) -> Option<Value> {
        let module = self.module;
        if bytes == 0 {
            return Some(base);
        } else if let Some((inner, first, inner_flags)) = self.as_displacement(base) {
            let flags = flags & inner_flags;
            let kept = flags.without(Flags::NUSW.when(!flags.contains(Flags::INBOUNDS)));
            return Some(self.step_by_bytes(
                kept.when(first.checked_add(bytes).is_some()),
                inner,
                first.wrapping_add(bytes),
            ));
        }
        let (global, offset) = global_and_offset(module, self.new.def(base))?;
        let offset = offset
            .checked_add(bytes)
            .filter(|&offset| i32::try_from(offset).is_ok() && module.globals[global].thread_local.is_none())?;
        Some(self.constant(address_in(module, global, offset)))
    }

    fn rewrite_step(&mut self, step @ Step { base, index, element, flags }: Step) -> Option<Value> {
        let size = self.module.types.size(element) as i64;
        if size == 0 {
            return Some(base);
        }
        // (p + C) + i  ==>  (p + i) + C
        if let Some((inner, bytes, inner_flags)) = self.as_displacement(base) {
            let goes_up = Flags::NUW.when(flags.contains(Flags::NUSW) && self.facts(index).is_nonnegative());
            let flags = ASCENDING.when((flags | goes_up) & inner_flags == ASCENDING);
            let address = self.step(Step { base: inner, flags, ..step });
            return Some(self.step_by_bytes(flags, address, bytes));
        }
        // p + (i + C)  ==>  (p + i) + C, also through an extension that the sum cannot tell from its operand's
        let (extension, sum) = match self.as_extension(index) {
            Some((ZExt, sum)) if self.has(sum, Flags::NUW) => (ZExt, sum),
            Some((opcode, sum)) if self.has(sum, Flags::NSW) && (opcode == SExt || self.has(index, Flags::NNEG)) => {
                (SExt, sum)
            }
            _ => (SExt, index),
        };
        if let Some((i, addend)) = self.with_constant(sum, Add) {
            let addend = if extension == ZExt {
                self.facts(self.new.operand(self.new.defining_inst(sum)?, 1)).ones as i64
            } else {
                addend
            };
            let bytes = addend.checked_mul(size).filter(|&bytes| i32::try_from(bytes).is_ok())?;
            let index = self.cast(extension, i, Type::I64);
            let goes_up =
                bytes >= 0 && self.facts(index).is_nonnegative() && (sum != step.index || self.has(sum, Flags::NSW));
            let flags = ASCENDING.when(goes_up && flags.contains(Flags::INBOUNDS));
            let address = self.step(Step { index, flags, ..step });
            return Some(self.step_by_bytes(flags, address, bytes));
        }
        // p + (n /exact size) * size  ==>  p + n
        let halved = self.as_shift(index, AShr).map(|(n, count)| (n, 1 << count));
        let (bytes, _) = halved
            .or(self.with_constant(index, SDiv))
            .filter(|&(_, by)| by == size && self.has(index, Flags::EXACT))?;
        Some(self.step(Step { index: bytes, element: Type::I8, ..step }))
    }

    /// `first - second` in bytes, if they have a base in common.
    pub(super) fn distance(&mut self, first: Value, second: Value) -> Option<Value> {
        let (left, right) = (self.aliases().place(first, 0), self.aliases().place(second, 0));
        let bytes = left.offset.wrapping_sub(right.offset);
        if self.ty(first) != Type::PTR || self.ty(second) != Type::PTR {
            return None;
        } else if left.base == right.base {
            return Some(self.int(Type::I64, bytes));
        }
        let Base::Value(stepped) = left.base else { return None };
        let step = self.as_step(stepped).filter(|step| Base::Value(step.base) == right.base)?;
        let size = self.module.types.size(step.element) as i64;
        let scaled = self.flagged_int(Mul, Flags::NSW.when(step.flags.contains(Flags::NUSW)), step.index, size);
        Some(self.binary_int(Add, scaled, bytes))
    }

    pub(super) fn compare_addresses(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
        if self.new.def(y) == Def::Zero {
            if let Some(word) = self.as_cast(x, IntToPtr).filter(|&word| self.ty(word) == Type::I64) {
                return Some(self.icmp_int(predicate, word, 0));
            }
            // An address within an object is null only if the object's is.
            let step = self.as_step(x).filter(|step| {
                step.flags.contains(Flags::INBOUNDS) && predicate.is_equality() && !self.null_is_valid
            })?;
            return Some(self.icmp(predicate, step.base, y));
        }
        // p + i < p + j  ==>  i < j, within one object
        let steps = [x, y].map(|address| self.as_step(address).filter(|step| step.flags.contains(Flags::INBOUNDS)));
        let signed = *IntPredicate::ALL.iter().rfind(|form| form.unsigned() == predicate)?;
        match steps {
            [Some(left), Some(right)]
                if (left.base, left.element) == (right.base, right.element)
                    && self.is_single_use(x)
                    && self.is_single_use(y) =>
            {
                return Some(self.icmp(signed, left.index, right.index));
            }
            [Some(step), _] if step.base == y => return Some(self.icmp_int(signed, step.index, 0)),
            [_, Some(step)] if step.base == x => return Some(self.icmp_int(signed.swapped(), step.index, 0)),
            _ if !predicate.is_equality() => return None,
            _ => {}
        }
        let (left, right) = (self.aliases().place(x, 1), self.aliases().place(y, 1));
        let is_equal = match left.base == right.base {
            true => left.offset == right.offset,
            false => (self.has_own_address(&left) && self.has_own_address(&right)).then_some(false)?,
        };
        Some(self.truth(is_equal == (predicate == IntPredicate::Eq)))
    }

    /// Whether `place` is inside an object that shares its address with no other.
    fn has_own_address(&mut self, place: &Place) -> bool {
        let is_distinct = match place.base {
            Base::Value(value) => self.row_of(value, Alloca).is_some(),
            Base::Global(global) => {
                let data = &self.module.globals[global];
                is_final(self.module, global) && data.unnamed_addr != UnnamedAddr::Global && !data.is_declaration()
            }
        };
        is_distinct && self.aliases().is_readable(place, Align::ONE)
    }
}

/// The type that stands for all of `element`'s size, where there is one.
#[inline]
fn unit(types: &Types, element: Type) -> Type {
    match types.size(element) {
        size @ (1 | 2 | 4 | 8 | 16) => crate::bytes::int_of_size(size),
        _ => element,
    }
}
