//! One variable's location: a sweep over its spans, which joins the operands and parts that hold together.

use super::expression::assemble;
use super::tape::{Cut, Tape, Writer};
use super::{Format, Operand, Outline, Span};
use alloc::vec::Vec;
use core::ops::Range;
use gimli::constants::DW_AT_location;
use pilaster_ir::SmallVec;
use pilaster_ir::metadata::{Field, Kind, MetadataTable, Node};

/// How many names and qualifiers are looked through for a type's size.
const MAX_TYPE_ALIASES: usize = 32;

/// How many of a variable's operands may have a place at once. Each change of one rewrites them all.
const MAX_ACTIVE_SPANS: usize = 64;

#[derive(Default)]
pub struct Locations {
    expressions: Tape,
    entries: Vec<(Range<u32>, Range<Cut>)>,
    waiting: Vec<Span>,
    /// The spans that hold at the sweep's place, in the order of the bits that they are for.
    active: Vec<(Option<Range<u64>>, Span)>,
}

/// The size of a variable in bits, or zero if its type does not say.
pub fn size_of_variable(variable: Node<'_>) -> u64 {
    let mut next = variable.get(Field::Type);
    for _ in 0..MAX_TYPE_ALIASES {
        let Some(ty) = next else { break };
        let is_alias = ty.kind == Kind::DerivedType && !super::types::is_pointer(ty);
        match ty.number(Field::Size) {
            0 if is_alias => next = ty.get(Field::BaseType),
            size => return size,
        }
    }
    0
}

/// Whether any of `ranges`, which are in order, has a part of `code`.
fn overlaps(ranges: &[(u32, u32)], code: Range<u32>) -> bool {
    let first = ranges.partition_point(|range| range.1 <= code.start);
    !code.is_empty() && ranges.get(first).is_some_and(|range| range.0 < code.end)
}

impl Locations {
    /// Finds where `variable` is within `scope`, from the spans with these indices.
    pub fn compute(
        &mut self,
        (format, table): (&Format, &MetadataTable),
        outline: &Outline,
        variable: Node<'_>,
        spans: &[u32],
        scope: &[(u32, u32)],
    ) {
        self.expressions.clear();
        self.entries.clear();
        let spans = spans.iter().rev().map(|&index| &outline.spans[index as usize]);
        self.waiting.extend(spans.filter(|span| overlaps(scope, span.code.clone())).cloned());
        self.waiting.sort_by_key(|span| core::cmp::Reverse(span.code.start));
        let size = if self.waiting.is_empty() { 0 } else { size_of_variable(variable) };
        let mut start = 0;
        loop {
            self.active.retain(|(_, span)| span.code.end > start);
            match self.waiting.last() {
                None if self.active.is_empty() => return,
                Some(next) if self.active.is_empty() => start = next.code.start,
                _ => {}
            }
            while let Some(span) = self.waiting.pop_if(|span| span.code.start == start) {
                if self.active.len() < MAX_ACTIVE_SPANS {
                    self.active.push((table.node(outline.formulas[span.formula].expression).fragment(), span));
                }
            }
            self.active.sort_by_key(|(bits, span)| (bits.as_ref().map(|bits| bits.start), span.formula, span.index));
            let ends = self.active.iter().map(|(_, span)| span.code.end);
            let end = ends.chain(self.waiting.last().map(|next| next.code.start)).min().unwrap_or(start);
            if overlaps(scope, start..end) {
                self.add_entry((format, table), outline, size, start..end, scope);
            }
            start = end;
        }
    }

    fn add_entry(
        &mut self,
        (format, table): (&Format, &MetadataTable),
        outline: &Outline,
        size: u64,
        code: Range<u32>,
        scope: &[(u32, u32)],
    ) {
        let start = self.expressions.here();
        let parts = self.active.chunk_by(|one, next| one.1.formula == next.1.formula).map(|spans| {
            let operands: SmallVec<[Operand; 2]> = spans.iter().map(|(_, span)| span.operand).collect();
            (spans[0].0.clone(), (spans[0].1.formula, operands))
        });
        let mut translator = format.translator(&mut self.expressions, &outline.bytes);
        let is_known = assemble(&mut translator, size, parts, |translator, (formula, operands), size| {
            let formula = &outline.formulas[formula];
            (operands.len() == formula.operand_count.into()).then_some(())?;
            translator.location(table.node(formula.expression), &operands, formula.is_address, size)
        });
        match self.entries.last_mut() {
            _ if !is_known => {}
            Some((earlier, expression))
                if self.expressions.strip(expression.clone()) == self.expressions.since(start)
                    && !overlaps(scope, earlier.end..code.start) =>
            {
                earlier.end = code.end;
                self.expressions.rewind(start);
            }
            _ => self.entries.push((code, start..self.expressions.here())),
        }
    }

    /// Writes what [`Locations::compute`] found.
    pub fn write(&self, out: &mut Writer, scope: &[(u32, u32)]) {
        let entries =
            self.entries.iter().map(|(code, expression)| (code.clone(), self.expressions.strip(expression.clone())));
        match &*self.entries {
            [] => {}
            [(code, _)] if !overlaps(scope, 0..code.start) && !overlaps(scope, code.end..u32::MAX) => {
                entries.for_each(|(_, expression)| out.expression(DW_AT_location, expression));
            }
            _ => out.locations(entries),
        }
    }
}
