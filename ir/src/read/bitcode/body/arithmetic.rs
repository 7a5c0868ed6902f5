//! Instructions that only compute: arithmetic, casts, comparisons, and the parts of vectors and aggregates.

use super::Body;
use crate::read::bitcode::fields::{Fields, invalid};
use crate::read::bitcode::operators;
use crate::*;

impl Body<'_> {
    /// Two operands of one type, and that type.
    fn pair(&mut self, fields: &mut Fields<'_>) -> Result<([Value; 2], Type)> {
        let left = self.typed_operand(fields)?;
        let ty = self.function.ty(left);
        Ok(([left, self.operand(fields, ty)?], ty))
    }

    pub(super) fn binary(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (operands, ty) = self.pair(&mut fields)?;
        self.compute(operators::binary(&self.module.types, fields.take()?, fields.or_zero(), ty)?, &operands)
    }

    pub(super) fn unary(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let value = self.typed_operand(&mut fields)?;
        self.compute(operators::unary(fields.take()?, fields.or_zero(), self.function.ty(value))?, &[value])
    }

    pub(super) fn freeze(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let value = self.typed_operand(&mut fields)?;
        self.compute(Operation::new(Opcode::Freeze, self.function.ty(value)), &[value])
    }

    pub(super) fn cast(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let value = self.typed_operand(&mut fields)?;
        let [ty, operator] = fields.array()?;
        self.compute(operators::cast(operator, fields.or_zero(), self.tables.types.of_value(ty)?)?, &[value])
    }

    pub(super) fn compare(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (operands, ty) = self.pair(&mut fields)?;
        self.compute(operators::compare(&self.module.types, fields.take()?, fields.or_zero(), ty)?, &operands)
    }

    pub(super) fn select(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let ([then, otherwise], ty) = self.pair(&mut fields)?;
        let condition = self.typed_operand(&mut fields)?;
        self.compute(operators::flagged(Opcode::Select, fields.or_zero(), ty), &[condition, then, otherwise])
    }

    pub(super) fn extract_element(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (vector, index) = (self.typed_operand(&mut fields)?, self.typed_operand(&mut fields)?);
        let ty = self.module.types.scalar(self.function.ty(vector));
        self.compute(Operation::new(Opcode::ExtractElement, ty), &[vector, index])
    }

    pub(super) fn insert_element(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let vector = self.typed_operand(&mut fields)?;
        let ty = self.function.ty(vector);
        let element = self.operand(&mut fields, self.module.types.scalar(ty))?;
        let index = self.typed_operand(&mut fields)?;
        self.compute(Operation::new(Opcode::InsertElement, ty), &[vector, element, index])
    }

    pub(super) fn shuffle(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (operands, ty) = self.pair(&mut fields)?;
        let mask = self.id_at(fields.take()?);
        let mask = self.scratch.constants.slot(mask).or_else(|| self.tables.constants.slot(mask));
        let mask = mask.ok_or_else(|| invalid("shuffle mask"))?.constant(self.module)?;
        self.compute(operators::shuffle(self.module, ty, mask)?, &operands)
    }

    /// The path in the rest of a record, and the type that it leads to within `aggregate`.
    fn path(&self, aggregate: Value, fields: Fields<'_>) -> Result<(Indices, Type)> {
        let path = crate::SmallVec::<[u32; 8]>::from_iter(fields.0.iter().map(|&index| index as u32));
        let ty = self.module.types.at_path(self.function.ty(aggregate), &path).filter(|_| !path.is_empty());
        let ty = ty.ok_or_else(|| invalid("index into an aggregate"))?;
        Ok((self.module.index_list(&path), ty))
    }

    pub(super) fn extract_value(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let aggregate = self.typed_operand(&mut fields)?;
        let (path, ty) = self.path(aggregate, fields)?;
        self.compute(Operation::new(Opcode::ExtractValue, ty).with_detail(path), &[aggregate])
    }

    pub(super) fn insert_value(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (aggregate, element) = (self.typed_operand(&mut fields)?, self.typed_operand(&mut fields)?);
        let operation = Operation::new(Opcode::InsertValue, self.function.ty(aggregate));
        self.compute(operation.with_detail(self.path(aggregate, fields)?.0), &[aggregate, element])
    }
}
