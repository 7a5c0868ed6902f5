//! Removes a loop that has no effect and is sure to end, if what it leaves behind can be computed without it.

use super::evolution::{Evolution, Reading};
use super::linear::Linear;
use super::{Nest, Shape};
use pilaster_ir::*;

/// Levels of a nest that go in one run.
const MAX_ROUNDS: usize = 3;

pub fn run(nest: &mut Nest<'_, '_>) {
    for _ in 0..MAX_ROUNDS {
        let shapes = nest.shapes();
        let deleted =
            shapes.iter().filter(|shape| delete(nest, shape).is_some() && nest.loops.parent(shape.id).is_some());
        if deleted.count() == 0 {
            return;
        }
    }
}

fn delete(nest: &mut Nest<'_, '_>, shape: &Shape) -> Option<()> {
    is_idle(nest, shape).then_some(())?;
    let count = shape.exits.iter().find_map(|edge| nest.count(shape, edge.0).filter(|count| count.is_exact));
    let must_end =
        nest.attributes().has(AttributeKind::MustProgress) || nest.property(shape, "llvm.loop.mustprogress").is_some();
    match count {
        Some(count) if shape.exits.len() == 1 => bypass(nest, shape, Some(&|nest| nest.expand_count(&count))),
        None if !must_end => None,
        _ => bypass(nest, shape, None),
    }
}

/// Whether the loop does nothing but compute values on its way to one block.
pub fn is_idle(nest: &Nest<'_, '_>, shape: &Shape) -> bool {
    let acts =
        |inst| nest.opcode(inst) == Opcode::Invoke || (nest.may_write(nest.module(), inst) && !nest.is_hint(inst));
    shape.is_innermost
        && shape.is_copyable
        && shape.stays()
        && shape.sole_exit().is_some()
        && !nest.body(shape).any(acts)
}

/// Computes the number of a loop's last trip in its preheader.
type LastTrip<'t> = &'t dyn Fn(&mut Nest<'_, '_>) -> Value;

/// Leads past an idle loop that is sure to end, if the values that leave it have closed forms.
pub fn bypass(nest: &mut Nest<'_, '_>, shape: &Shape, last_trip: Option<LastTrip<'_>>) -> Option<()> {
    let exit = shape.sole_exit()?;
    let is_known = |value| last_trip.is_some() && ClosedForm::of(nest, shape, value).is_some();
    let leaves = |value| nest.uses(value).any(|user| !nest.contains(shape, nest.block_of(user.inst)));
    let has_choice = |phi| nest.operands(phi).iter().any(|&value| value != nest.operand(phi, 0));
    if nest.phis(exit).any(has_choice)
        || nest.body(shape).filter_map(|inst| nest.dest(inst)).any(|value| leaves(value) && !is_known(value))
    {
        return None;
    }
    crate::records::bypass_loop(&mut nest.editor, &shape.blocks, shape.preheader);
    nest.close(shape, &shape.blocks);
    nest.enter_preheader(shape);
    let last_trip = last_trip.map(|expand| expand(nest));
    for phi in SmallVec::<[Inst; 8]>::from_iter(nest.phis(exit)) {
        let mut value = nest.operand(phi, 0);
        if let Some(last_trip) = last_trip.filter(|_| !nest.is_invariant(shape, value)) {
            let form = ClosedForm::of(nest, shape, value).expect("it was found before");
            value = form.expand(nest, nest.ty(value), last_trip);
        }
        nest.editor.push_entry(phi, value, shape.preheader);
    }
    nest.redirect(shape.preheader, shape.header, exit);
    nest.reshaped();
    Some(())
}

/// What a value is in any trip, without the trips before.
enum ClosedForm {
    Linear(Evolution),
    /// A first value, plus the product of two factors for each trip up to and including this one.
    Sum(Value, [Evolution; 2]),
}

impl ClosedForm {
    fn of(nest: &Nest<'_, '_>, shape: &Shape, value: Value) -> Option<Self> {
        let evolution = |value| nest.evolution(shape, value, Reading::Wrapping);
        let operands = |value, wanted| match nest.view(nest.row_in(shape, value)?) {
            View::Binary { opcode, left, right } if opcode == wanted => Some([left, right]),
            _ => None,
        };
        evolution(value).map(Self::Linear).or_else(|| {
            cfg!(feature = "extra-passes").then_some(())?;
            let ([left, right], latch) = (operands(value, Opcode::Add)?, shape.latch?);
            let phi = nest.phis(shape.header).find(|&phi| nest.incoming(phi, latch) == value)?;
            let (_, term) = [(left, right), (right, left)].into_iter().find(|pair| pair.0 == nest.result(phi))?;
            let factors = match operands(term, Opcode::Mul) {
                Some([left, right]) => [evolution(left)?, evolution(right)?],
                None => [evolution(term)?, Linear::from(1).into()],
            };
            Some(Self::Sum(nest.incoming(phi, shape.preheader), factors))
        })
    }

    fn expand(&self, nest: &mut Nest<'_, '_>, ty: Type, trip: Value) -> Value {
        use Opcode::*;
        /// A product with this divides a multiple of three by three.
        const THIRD: i64 = 0xaaaa_aaaa_aaaa_aaab_u64 as i64;
        let (first, factors) = match self {
            Self::Linear(evolution) => return nest.expand_at(evolution, ty, trip),
            Self::Sum(first, factors) => (*first, factors),
        };
        // Of n trips there are n (n - 1) / 2 pairs, where the even factor is the one that is halved.
        let (half, odd) = (nest.binary_int(LShr, trip, 1), nest.binary_int(Or, trip, 1));
        let halved = nest.binary(Sub, trip, half);
        let (trips, pairs, rest) =
            (nest.binary_int(Add, trip, 1), nest.binary(Mul, halved, odd), nest.binary_int(Sub, trip, 1));
        let rest = nest.binary_int(Mul, rest, THIRD);
        let triples = nest.binary(Mul, pairs, rest);
        // Σ (a + b t) (c + d t)  =  a c trips + (a d + b c + b d) pairs + 2 b d triples
        let [[a, b], [c, d]] =
            factors.each_ref().map(|factor| [&factor.start, &factor.step].map(|sum| nest.expand(sum, ty)));
        let terms = [(a, c, trips), (a, d, pairs), (b, c, pairs), (b, d, pairs), (b, d, triples), (b, d, triples)];
        terms.into_iter().fold(first, |sum, (left, right, count)| {
            let (product, count) = (nest.binary(Mul, left, right), nest.cast(Trunc, count, ty));
            let term = nest.binary(Mul, count, product);
            nest.binary(Add, sum, term)
        })
    }
}
