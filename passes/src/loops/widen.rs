//! Makes a narrow counter 64 bits wide if the loop extends it, or a sum of it, as it does for every subscript.
//!
//! An extension moves up through operations whose flags say that they do not wrap. The uses that stay narrow get a
//! truncation, which costs nothing.

use super::evolution::Reading;
use super::{Nest, Shape};
use pilaster_ir::*;

/// Operations between a counter and its extension.
const MAX_DEPTH: u32 = 4;

struct Widener<'w, 'a, 'm> {
    nest: &'w mut Nest<'a, 'm>,
    shape: &'w Shape,
    reading: Reading,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    for shape in nest.shapes().iter().filter(|shape| shape.latch.is_some()) {
        if !nest.phis(shape.header).any(|phi| matches!(nest.result_type(phi).int_bits(), Some(8..64))) {
            continue;
        }
        let rows_of = |nest: &Nest<'_, '_>, opcodes: &[Opcode]| -> SmallVec<[Inst; 16]> {
            nest.body(shape).filter(|&inst| opcodes.contains(&nest.opcode(inst))).collect()
        };
        let extensions = rows_of(nest, &[Opcode::SExt, Opcode::ZExt]);
        if extensions.into_iter().filter(|&inst| remove_extension(nest, shape, inst)).count() > 0 {
            rows_of(nest, &[Opcode::ICmp]).into_iter().for_each(|inst| widen_comparison(nest, shape, inst));
            nest.changed = true;
        }
    }
}

fn remove_extension(nest: &mut Nest<'_, '_>, shape: &Shape, inst: Inst) -> bool {
    let narrow = nest.operand(inst, 0);
    let readings = match nest.opcode(inst) {
        _ if nest.result_type(inst) != Type::I64 || nest.is_invariant(shape, narrow) => return false,
        Opcode::SExt => &[Reading::Signed][..],
        _ if nest.flags(inst).contains(Flags::NNEG) => &[Reading::Signed, Reading::Unsigned],
        _ => &[Reading::Unsigned],
    };
    readings.iter().any(|&reading| {
        let mut widener = Widener { nest, shape, reading };
        let wide = widener.accepts(narrow, MAX_DEPTH, true).then(|| widener.widen(narrow));
        wide.map(|wide| nest.editor.replace(inst, wide)).is_some()
    })
}

fn widen_comparison(nest: &mut Nest<'_, '_>, shape: &Shape, inst: Inst) {
    let View::ICmp { predicate, left, right } = nest.view(inst) else { return };
    let is_narrow = matches!(nest.ty(left).int_bits(), Some(8..64));
    if !is_narrow || (nest.is_invariant(shape, left) && nest.is_invariant(shape, right)) {
        return;
    }
    // Extending the sign keeps both orders, and extending with zeros only the unsigned one.
    for reading in [Reading::Signed, Reading::Unsigned].into_iter().take(if predicate.is_signed() { 1 } else { 2 }) {
        let mut widener = Widener { nest, shape, reading };
        if widener.accepts(left, 1, false) && widener.accepts(right, 1, false) {
            let operands = [widener.widen(left), widener.widen(right)];
            let operation = nest.operation(inst).with_flags(Flags::NONE);
            nest.editor.rewrite(inst, operation, &operands, &[]);
            return;
        }
    }
}

impl Widener<'_, '_, '_> {
    /// Whether `value` has a wide form that needs no extension within the loop.
    fn accepts(&self, value: Value, depth: u32, widens_phis: bool) -> bool {
        let nest = &*self.nest;
        let Some(inst) = nest.row_in(self.shape, value) else { return true };
        let accepts = |index| depth > 0 && self.accepts(nest.operand(inst, index), depth - 1, widens_phis);
        let is_exact = nest.flags(inst).contains(self.reading.flag());
        match nest.opcode(inst) {
            Opcode::Phi => widens_phis && self.increment(inst).is_some(),
            Opcode::Trunc => is_exact && nest.ty(nest.operand(inst, 0)) == Type::I64,
            Opcode::Add | Opcode::Sub | Opcode::Mul => is_exact && accepts(0) && accepts(1),
            Opcode::Shl => is_exact && nest.as_int(nest.operand(inst, 1)).is_some() && accepts(0),
            Opcode::Or => nest.flags(inst).contains(Flags::DISJOINT) && accepts(0) && accepts(1),
            _ => false,
        }
    }

    /// The row that steps `phi` by an invariant amount without wrapping, and that amount.
    fn increment(&self, phi: Inst) -> Option<(Inst, Value)> {
        let (nest, shape) = (&*self.nest, self.shape);
        let latch = shape.latch.filter(|_| nest.block_of(phi) == shape.header)?;
        let step = nest.row_in(shape, nest.incoming(phi, latch))?;
        let amount = match nest.view(step) {
            View::Binary { opcode: Opcode::Add | Opcode::Sub, left, right } if left == nest.result(phi) => right,
            View::Binary { opcode: Opcode::Add, left, right } if right == nest.result(phi) => left,
            _ => return None,
        };
        (nest.flags(step).contains(self.reading.flag()) && nest.is_invariant(shape, amount)).then_some((step, amount))
    }

    fn widen(&mut self, value: Value) -> Value {
        let Some(inst) = self.nest.row_in(self.shape, value) else {
            self.nest.enter_preheader(self.shape);
            return self.nest.cast(
                if self.reading == Reading::Signed { Opcode::SExt } else { Opcode::ZExt },
                value,
                Type::I64,
            );
        };
        match self.nest.view(inst) {
            View::Binary { opcode, left, right } => {
                let operands = [self.widen(left), self.widen(right)];
                // Widening a phi among the operands may have made this row, its increment, a truncation.
                if self.nest.is_erased(inst) {
                    return self.widen(value);
                }
                let flags = self.reading.flag() | Flags::NSW;
                let operation = Operation::new(if opcode == Opcode::Or { Opcode::Add } else { opcode }, Type::I64);
                self.nest.before(inst).compute(operation.with_flags(flags), &operands)
            }
            View::Cast { value: wide, .. } => wide,
            _ => self.widen_phi(inst),
        }
    }

    fn widen_phi(&mut self, phi: Inst) -> Value {
        let (shape, narrow) = (self.shape, self.nest.result(phi));
        let (step, amount) = self.increment(phi).expect("the phi was accepted");
        let first = self.nest.incoming(phi, shape.preheader);
        let is_natural = |value| self.nest.as_int(value).is_some_and(|number| number >= 0);
        let is_both = self.nest.flags(step).contains(Flags::WRAP) && is_natural(first) && is_natural(amount);
        let flags = self.reading.flag() | Flags::WRAP.when(is_both);
        let (first, amount) = (self.widen(first), self.widen(amount));
        let editor = &mut self.nest.editor;
        let wide = editor.before(phi).phi(Type::I64, &[first], &[shape.preheader]);
        let operation = Operation::new(editor.opcode(step), Type::I64).with_flags(flags | Flags::NSW);
        let next = editor.before(step).compute(operation, &[wide, amount]);
        let wide_phi = editor.defining_inst(wide).expect("it was just made");
        editor.push_entry(wide_phi, next, shape.latch.expect("it has an increment"));
        let truncation = Operation::new(Opcode::Trunc, editor.ty(narrow)).with_flags(flags);
        editor.rewrite(step, truncation, &[next], &[]);
        editor.after(phi).insert(Some(narrow), truncation, &[wide], &[]);
        editor.erase(phi);
        wide
    }
}
