//! Constants that are made of others: aggregates, expressions, and the special addresses of globals.

use super::{Resolver, Slot, code};
use crate::read::bitcode::fields::{Fields, invalid, signed};
use crate::read::bitcode::operators;
use crate::read::upgrade;
use crate::*;
use alloc::vec::Vec;

impl Resolver<'_> {
    /// The constant in a record. `whole` has its type, and takes note of its parts.
    pub(super) fn compound(&mut self, code: u32, whole: &mut Slot, mut fields: Fields<'_>) -> Result<Constant> {
        let kind = match code {
            code::AGGREGATE => return self.aggregate(whole, fields.0),
            code::PLAIN_GEP | code::INBOUNDS_GEP | code::INDEX_RANGE_GEP | code::RANGE_GEP | code::GEP => {
                return self.gep(code, whole, fields);
            }
            code::BLOCK_ADDRESS => {
                let function = self.global(&mut fields)?;
                let block = fields.small("block number")?;
                let valid = self.module.globals[function].has_body() && (1..MAX_ROWS as u32).contains(&block);
                ensure!(valid, "a `blockaddress` names no block that can be jumped to");
                self.table.labels.push((function, Label::at(block)));
                ConstantKind::BlockAddress(function, Label::at(block))
            }
            code::DSO_LOCAL_EQUIVALENT => ConstantKind::DsoLocalEquivalent(self.global(&mut fields)?),
            code::NO_CFI => ConstantKind::NoCfi(self.global(&mut fields)?),
            code::POINTER_AUTH | code::POINTER_AUTH_2 => bail!("`ptrauth` constants are not supported"),
            _ => return self.operation(code, whole, fields),
        };
        ensure!(self.module.types.is_pointer(whole.ty), "the address of a global or a block is not a pointer");
        Ok(self.module.constant(whole.ty, kind))
    }

    /// A type, which is of no use, and then a global.
    fn global(&mut self, fields: &mut Fields<'_>) -> Result<Global> {
        let [_, id] = fields.array()?;
        match self.slot(id)?.def {
            Def::Global(global) => Ok(global),
            _ => Err(invalid("global number")),
        }
    }

    fn aggregate(&mut self, whole: &mut Slot, ids: &[u64]) -> Result<Constant> {
        let module = self.module;
        let scalable = matches!(module.types.kind(whole.ty), TypeKind::Vector { scalable: true, .. });
        let fits = module.types.element_count(whole.ty) == Some(ids.len() as u64) && !scalable;
        ensure!(fits, "a constant has the wrong number of elements for its type");
        let mut elements = crate::SmallVec::<[Constant; 8]>::with_capacity(ids.len());
        for (index, &id) in (0..).zip(ids) {
            let element = self.part(whole, id)?;
            let fits = module.types.element(whole.ty, index).is_some_and(|(ty, _)| ty == module.constants[element].ty);
            ensure!(fits, "an element of a constant has the wrong type");
            elements.push(element);
        }
        Ok(module.aggregate(whole.ty, &elements))
    }

    fn operation(&mut self, code: u32, whole: &mut Slot, mut fields: Fields<'_>) -> Result<Constant> {
        let (module, ty) = (self.module, whole.ty);
        let (operation, ids): (Operation, &[u64]) = match (code, fields.0) {
            (code::UNARY, &[operator, value, ..]) => (operators::unary(operator, 0, ty)?, &[value]),
            (code::BINARY, &[operator, left, right, ..]) => {
                fields.slice(3)?;
                (operators::binary(&module.types, operator, fields.or_zero(), ty)?, &[left, right])
            }
            (code::CAST, &[operator, _, value, ..]) => (operators::cast(operator, 0, ty)?, &[value]),
            (code::SELECT, ids @ &[_, _, _]) => (Operation::new(Opcode::Select, ty), ids),
            (code::EXTRACT_ELEMENT, &[_, vector, .., index]) => {
                (Operation::new(Opcode::ExtractElement, ty), &[vector, index])
            }
            (code::INSERT_ELEMENT, &[vector, element, .., index]) => {
                (Operation::new(Opcode::InsertElement, ty), &[vector, element, index])
            }
            (code::SHUFFLE, &[left, right, mask]) | (code::RESIZING_SHUFFLE, &[_, left, right, mask]) => {
                (operators::shuffle(module, self.slot(left)?.ty, self.slot(mask)?.constant(module)?)?, &[left, right])
            }
            (code::COMPARE, &[compared, left, right, predicate]) => {
                (operators::compare(&module.types, predicate, 0, self.types.get(compared)?)?, &[left, right])
            }
            _ => bail!("unknown or malformed constant record {code}"),
        };
        let operands = ids.iter().map(|&id| self.part(whole, id)).collect::<Result<_>>()?;
        Ok(self.expression(operation, operands, None))
    }

    fn gep(&mut self, code: u32, whole: &mut Slot, mut fields: Fields<'_>) -> Result<Constant> {
        let element = self.types.get(fields.take()?)?;
        let (flags, in_range) = match code {
            code::PLAIN_GEP => (0, None),
            code::INBOUNDS_GEP => (1, None),
            // The old `inrange` on an index is only a hint, which LLVM also drops.
            code::INDEX_RANGE_GEP => (fields.take()? & 1, None),
            code::RANGE_GEP => {
                let [flags, ..=64, start, end] = fields.array()? else { return Err(invalid("`inrange`")) };
                (flags, Some((signed(start), signed(end))))
            }
            _ => (fields.take()?, None),
        };
        let (pairs @ [_, ..], []) = fields.0.as_chunks() else { return Err(invalid("constant `getelementptr`")) };
        let operands = pairs.iter().map(|&[_, id]| self.part(whole, id)).collect::<Result<Vec<_>>>()?;
        let ty = |&operand: &Constant| self.module.constants[operand].ty;
        let operation =
            operators::gep(&self.module.types, flags, element, ty(&operands[0]), operands[1..].iter().map(ty));
        Ok(self.expression(operation, operands, in_range))
    }

    fn expression(&mut self, operation: Operation, operands: Vec<Constant>, in_range: Option<(i64, i64)>) -> Constant {
        let Operation { opcode, flags, detail, ty } = operation;
        self.table.outdated |= upgrade::is_outdated(opcode);
        upgrade::expression(self.module, ty, Expression { opcode, flags, detail, operands: operands.into(), in_range })
    }
}
