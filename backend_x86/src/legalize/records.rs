//! Debug records of values that have been taken apart. Each legal part becomes a fragment of the variable.
//!
//! This runs once all rows are written and makes no values, so it cannot change the code.

use super::form::Form;
use super::rebuild::Rebuild;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::metadata::names::operator;
use pilaster_ir::*;

/// How many of a value's parts are looked at.
const MAX_PARTS: usize = 32;

impl Rebuild<'_, '_> {
    pub fn split_debug_records(&mut self) {
        let (table, mut parts) = (&self.machine.module.metadata, Vec::new());
        for (inst, record) in self.function_mut().take_debug_records() {
            parts.clear();
            if let ([value], Some(expression)) = (&*record.values, record.expression)
                && record.kind != DebugRecordKind::Declare
                && !self.machine.is_legal(self.ty(*value))
                && let expression = table.node(expression)
                && expression.operations().all(|operation| operation.0 == operator::FRAGMENT)
            {
                self.find_parts(*value, expression.fragment().unwrap_or(0..u64::MAX), &mut parts, &mut { MAX_PARTS });
            }
            // The record itself now only says that what was known no longer holds.
            self.function_mut().push_debug_record(inst, record.clone());
            for &(value, Range { start, end }) in &parts {
                let expression = Some(table.expression([operator::FRAGMENT, start, end - start]));
                let part = DebugRecord { values: [value].into_iter().collect(), expression, ..record };
                self.function_mut().push_debug_record(inst, part);
            }
        }
    }

    /// Adds the legal parts of `value`, which starts the bits `within`, each with its own bits.
    fn find_parts(
        &mut self,
        value: Value,
        within: Range<u64>,
        found: &mut Vec<(Value, Range<u64>)>,
        budget: &mut usize,
    ) {
        let (types, ty) = (self.types, self.ty(value));
        let size = ty.int_bits().filter(|&bits| bits > 1).map_or_else(|| types.size(ty).saturating_mul(8), u64::from);
        let bits = within.start..within.end.min(within.start.saturating_add(size));
        if bits.is_empty() || *budget == 0 {
            return;
        }
        *budget -= 1;
        if self.machine.is_legal(ty) {
            return found.push((value, bits));
        }
        for (index, part) in (0..).zip(self.existing_parts(value).into_iter().take(MAX_PARTS)) {
            let offset = match self.machine.form(ty) {
                Form::Fields(_) => types.element(ty, index).map_or(0, |(_, offset)| offset * 8),
                Form::Mask(_) => return,
                Form::Lanes { element, .. } if types.bits(element) != types.size(element) * 8 => return,
                _ => index * types.size(self.ty(part)) * 8,
            };
            self.find_parts(part, bits.start.saturating_add(offset)..bits.end, found, budget);
        }
    }
}
