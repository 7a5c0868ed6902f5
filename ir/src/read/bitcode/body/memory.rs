//! Instructions that reserve, address or touch memory.

use super::Body;
use crate::read::bitcode::fields::{Fields, alignment, invalid, look_up};
use crate::read::bitcode::{operators, types};
use crate::*;

// The bits of an `alloca`'s last field, between the two parts of its alignment.
const INALLOCA: u64 = 1 << 5;
const EXPLICIT_TYPE: u64 = 1 << 6;
const SWIFTERROR: u64 = 1 << 7;

#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn volatile(field: u64) -> Flags {
    Flags::VOLATILE.when(field != 0)
}

/// What an `alloca` reserves, from its last field. `align` decodes the alignment.
#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn allocation(ty: Type, bits: u64, align: impl FnOnce(u64) -> Option<Align>) -> Option<Allocation> {
    let align = align(bits & 31 | bits >> 8 << 5).filter(|_| bits & EXPLICIT_TYPE != 0)?;
    Some(Allocation { ty, align, inalloca: bits & INALLOCA != 0, swifterror: bits & SWIFTERROR != 0 })
}

impl Body<'_> {
    /// The alignment in `field`, or else the natural one of `ty`.
    #[cfg_attr(feature = "speed", inline(always))]
    fn align(&self, field: u64, ty: Type) -> Result<Align> {
        match Align::from_log2(field.wrapping_sub(1)) {
            Some(align) => Ok(align),
            None => self.missing_align(field, ty),
        }
    }

    #[cold]
    fn missing_align(&self, field: u64, ty: Type) -> Result<Align> {
        alignment(field).map(|_| self.module.types.align(ty))
    }

    /// `access` with the ordering and the scope that come next.
    fn atomic(&self, access: Access, fields: &mut Fields<'_>) -> Result<Access> {
        let [ordering, scope] = fields.array()?;
        let ordering = look_up(&Ordering::ALL[1..], ordering.wrapping_sub(1), "ordering")?;
        Ok(access.with_ordering(ordering).with_scope(look_up(&self.tables.sync_scopes, scope, "sync scope")?))
    }

    /// The end of a load's or a store's record, for an access of type `accessed`.
    fn access(&self, operation: Operation, accessed: Type, mut fields: Fields<'_>, atomic: bool) -> Result<Operation> {
        let [align, is_volatile] = fields.array()?;
        let access = Access::plain(self.align(align, accessed)?);
        let access = if atomic { self.atomic(access, &mut fields)? } else { access };
        Ok(operation.with_flags(volatile(is_volatile)).with_detail(access))
    }

    pub(super) fn load(&mut self, mut fields: Fields<'_>, atomic: bool) -> Result<()> {
        let address = self.typed_operand(&mut fields)?;
        let ty = self.tables.types.of_value(fields.take()?)?;
        self.compute(self.access(Operation::new(Opcode::Load, ty), ty, fields, atomic)?, &[address])
    }

    pub(super) fn store(&mut self, mut fields: Fields<'_>, atomic: bool) -> Result<()> {
        let (address, value) = (self.typed_operand(&mut fields)?, self.typed_operand(&mut fields)?);
        let operation =
            self.access(Operation::new(Opcode::Store, Type::VOID), self.function.ty(value), fields, atomic)?;
        self.append(operation, None, &[value, address], &[])
    }

    pub(super) fn alloca(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [ty, count_type, count, bits] = fields.array()?;
        ensure!(bits & EXPLICIT_TYPE != 0, "an `alloca` does not say what it reserves");
        let (ty, count) = (self.tables.types.get(ty)?, self.absolute(count, self.tables.types.of_value(count_type)?)?);
        let allocation =
            allocation(ty, bits, |field| self.align(field, ty).ok()).ok_or_else(|| invalid("alignment"))?;
        let pointer = types::pointer(self.module, fields.or_zero())?;
        self.compute(Operation::new(Opcode::Alloca, pointer).with_detail(allocation), &[count])
    }

    pub(super) fn gep(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [flags, element] = fields.array()?;
        let element = self.tables.types.get(element)?;
        self.start_gathering();
        self.gather_rest(fields)?;
        let Some((&base, indices)) = self.scratch.operands.split_first() else {
            bail!("a `getelementptr` has no base")
        };
        let indices = indices.iter().map(|&index| self.function.ty(index));
        self.append_gathered(operators::gep(&self.module.types, flags, element, self.function.ty(base), indices))
    }

    pub(super) fn fence(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let access = self.atomic(Access::plain(Align::ONE), &mut fields)?;
        self.append(Operation::new(Opcode::Fence, Type::VOID).with_detail(access), None, &[], &[])
    }

    pub(super) fn compare_and_swap(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (address, expected) = (self.typed_operand(&mut fields)?, self.typed_operand(&mut fields)?);
        let ty = self.function.ty(expected);
        let (new, flags) = (self.operand(&mut fields, ty)?, volatile(fields.take()?));
        let access = self
            .atomic(Access::plain(Align::ONE), &mut fields)?
            .with_failure_ordering(look_up(Ordering::ALL, fields.take()?, "ordering")?)
            .with_weak(fields.take()? != 0)
            .with_align(self.align(fields.or_zero(), ty)?);
        let result =
            self.module.types.checked(TypeKind::Struct { name: None, fields: [ty, Type::I1].into(), packed: false })?;
        let operation = Operation::new(Opcode::CmpXchg, result).with_flags(flags).with_detail(access);
        self.compute(operation, &[address, expected, new])
    }

    pub(super) fn read_modify_write(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (address, value) = (self.typed_operand(&mut fields)?, self.typed_operand(&mut fields)?);
        let (ty, [operation, is_volatile]) = (self.function.ty(value), fields.array()?);
        let access = self
            .atomic(Access::plain(Align::ONE), &mut fields)?
            .with_operation(look_up(RmwOperation::ALL, operation, "atomic operation")?)
            .with_align(self.align(fields.or_zero(), ty)?);
        let operation = Operation::new(Opcode::AtomicRmw, ty).with_flags(volatile(is_volatile)).with_detail(access);
        self.compute(operation, &[address, value])
    }

    pub(super) fn va_arg(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let list_type = self.tables.types.of_value(fields.take()?)?;
        let list = self.operand(&mut fields, list_type)?;
        self.compute(Operation::new(Opcode::VaArg, self.tables.types.of_value(fields.take()?)?), &[list])
    }
}
