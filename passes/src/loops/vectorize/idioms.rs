//! Computations that have a better form in vectors than the one that suits scalars. Each is found as its node is added.

use super::graph::{Graph, Kind, Node, NodeData};
use crate::facts::{Facts, Range};
use crate::loops::Nest;
use crate::loops::evolution::Assumption;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// The lanes that have saturating arithmetic and averages.
const NARROW_WIDTHS: [u32; 2] = [8, 16];

/// The least and the greatest number of a narrow lane.
pub fn narrow_range(bits: u32, is_signed: bool) -> (i64, i64) {
    if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

pub struct Idioms<'i, 'a, 'm> {
    pub graph: &'i mut Graph,
    pub nest: &'i mut Nest<'a, 'm>,
    /// The type of the node that is being added.
    pub ty: Type,
}

impl Idioms<'_, '_, '_> {
    pub fn add(&mut self, kind: Kind, operands: &[Node]) -> Node {
        let bits = self.ty.int_bits().unwrap_or(0);
        let better = match (&kind, operands) {
            (&Kind::Compute(Operation { opcode: opcode @ (SIToFP | UIToFP), .. }), &[counter]) => {
                self.count_in_floats(opcode, counter)
            }
            _ if bits < 8 => None,
            (Kind::Call(Intrinsic::Abs, _), &[operand, ..]) => {
                return self.distance(operand).unwrap_or_else(|| self.graph.add(kind, self.ty, &[operand]));
            }
            (&Kind::Call(intrinsic @ (Intrinsic::SCmp | Intrinsic::UCmp), _), _) => {
                Some(self.order(intrinsic, operands))
            }
            (&Kind::Compute(Operation { opcode, .. }), _) => match (opcode, operands) {
                (UDiv | SDiv | URem | SRem, &[dividend, divisor]) => self.divide(opcode, dividend, divisor),
                (LShr | AShr, &[sum, count]) if self.graph.as_constant(count) == Some(1) => {
                    self.average(sum).or_else(|| self.lower_average(opcode, sum))
                }
                (LShr | AShr, &[product, count]) => self.high_product(opcode, product, count),
                (Add, &[left, right]) => self.mixture(left, right),
                (Select, &[condition, then, otherwise]) => self
                    .conditional_step(condition, then, otherwise)
                    .or_else(|| self.guarded_difference(condition, then, otherwise)),
                _ => None,
            },
            _ => None,
        };
        better.unwrap_or_else(|| {
            let node = self.graph.add(kind, self.ty, operands);
            self.saturate(node).or_else(|| self.clamp(node)).unwrap_or(node)
        })
    }

    fn binary(&mut self, opcode: Opcode, left: Node, right: Node) -> Node {
        self.graph.compute(opcode, self.graph.nodes[left].ty, &[left, right])
    }

    fn with_number(&mut self, opcode: Opcode, left: Node, right: i64) -> Node {
        let right = self.graph.constant(self.nest, self.graph.nodes[left].ty, right);
        self.binary(opcode, left, right)
    }

    fn resize(&mut self, extension: Opcode, node: Node, ty: Type) -> Node {
        match ty.int_bits().cmp(&self.graph.nodes[node].ty.int_bits()) {
            core::cmp::Ordering::Equal => node,
            core::cmp::Ordering::Less => self.graph.compute(Trunc, ty, &[node]),
            core::cmp::Ordering::Greater => self.graph.compute(extension, ty, &[node]),
        }
    }

    fn operands_of<const N: usize>(&self, node: Node, opcode: Opcode) -> Option<[Node; N]> {
        let data = &self.graph.nodes[node];
        data.operands[..].try_into().ok().filter(|_| data.opcode() == Some(opcode))
    }

    /// The narrow lanes that hold both as unsigned numbers, with room in the type for their sum.
    fn narrow_type(&self, pair: [Node; 2]) -> Option<Type> {
        let fits = |bits: &u32| pair.iter().all(|&node| self.graph.nodes[node].unsigned_bits() <= *bits);
        NARROW_WIDTHS.into_iter().find(fits).filter(|&bits| Some(bits) < self.ty.int_bits()).map(Type::int)
    }

    /// `|a - b|  ==>  umax(a, b) - umin(a, b)`, which needs no wider lanes than `a` and `b` do.
    fn distance(&mut self, difference: Node) -> Option<Node> {
        let pair = self.operands_of(difference, Sub)?;
        let bits = self.narrow_type(pair)?.int_bits()?;
        let [most, least] =
            [Intrinsic::UMax, Intrinsic::UMin].map(|end| self.graph.add(Kind::Call(end, Flags::NONE), self.ty, &pair));
        let distance = self.binary(Sub, most, least);
        self.graph.nodes[distance].facts = Facts::with_bits(self.ty.int_bits()?, u64::MAX << bits, 0);
        Some(distance)
    }

    /// `(a + b + 1) >> 1  ==>  (a | b) - ((a ^ b) >> 1)`, which the selector knows as one instruction.
    fn average(&mut self, sum: Node) -> Option<Node> {
        let [left, right] = self.operands_of(sum, Add)?;
        let ([a, b], other) =
            self.operands_of(left, Add).zip(Some(right)).or(self.operands_of(right, Add).zip(Some(left)))?;
        let (pair, _) =
            [([a, b], other), ([a, other], b)].into_iter().find(|way| self.graph.as_constant(way.1) == Some(1))?;
        let narrow = self.narrow_type(pair)?;
        let [a, b] = pair.map(|node| self.resize(ZExt, node, narrow));
        let (either, differing) = (self.binary(Or, a, b), self.binary(Xor, a, b));
        let half = self.with_number(LShr, differing, 1);
        let average = self.binary(Sub, either, half);
        Some(self.resize(ZExt, average, self.ty))
    }

    /// `(a + b) >> 1  ==>  (a & b) + ((a ^ b) >> 1)`, which needs no wider lanes than `a` and `b` do.
    fn lower_average(&mut self, shift: Opcode, sum: Node) -> Option<Node> {
        let (pair, whole) = (self.operands_of::<2>(sum, Add)?, self.ty.int_bits()?);
        let fits = |size: fn(&NodeData) -> u32| {
            let bits = pair.iter().map(|&node| size(&self.graph.nodes[node])).max()?;
            (NARROW_WIDTHS.contains(&bits) && bits < whole && self.graph.widest_source(sum) <= bits)
                .then(|| Type::int(bits))
        };
        let (narrow, halving, extension) = match fits(NodeData::unsigned_bits) {
            Some(narrow) => (narrow, LShr, ZExt),
            None => (fits(NodeData::signed_bits)?, AShr, SExt),
        };
        let [a, b] = pair.map(|node| self.resize(extension, node, narrow));
        let (both, differing) = (self.binary(And, a, b), self.binary(Xor, a, b));
        let half = self.with_number(halving, differing, 1);
        let average = self.binary(Add, both, half);
        let average = self.resize(extension, average, self.ty);
        Some(if (shift, halving) == (LShr, AShr) {
            self.with_number(And, average, i64::MAX >> (64 - whole))
        } else {
            average
        })
    }

    /// `a > b ? a - b : 0` saturates, and `a > b ? a - b : b - a` is a distance, for unsigned narrow numbers.
    fn guarded_difference(&mut self, condition: Node, then: Node, otherwise: Node) -> Option<Node> {
        let operands = |node, opcode| {
            Some(
                self.operands_of::<2>(node, opcode)?
                    .map(|own| self.operands_of(own, ZExt).map_or(own, |[narrow]| narrow)),
            )
        };
        let (&Kind::Compute(test), [x, y]) = (&self.graph.nodes[condition].kind, operands(condition, ICmp)?) else {
            return None;
        };
        let [a, b] = match test.detail.into() {
            IntPredicate::Ugt | IntPredicate::Uge => [x, y],
            IntPredicate::Ult | IntPredicate::Ule => [y, x],
            _ => return None,
        };
        let narrow = self.graph.nodes[a].ty;
        (matches!(narrow, Type::I8 | Type::I16) && self.graph.nodes[b].ty == narrow).then_some(())?;
        let mut parts = SmallVec::<[[Node; 2]; 2]>::new();
        for (arm, pair) in
            [(then, [a, b]), (otherwise, [b, a])].into_iter().filter(|arm| self.graph.as_constant(arm.0) != Some(0))
        {
            parts.push(operands(arm, Sub).filter(|&own| own == pair)?);
        }
        let parts = SmallVec::<[Node; 2]>::from_iter(
            parts.iter().map(|pair| self.graph.add(Kind::Call(Intrinsic::USubSat, Flags::NONE), narrow, pair)),
        );
        let difference = parts.into_iter().reduce(|some, more| self.binary(Or, some, more))?;
        Some(self.resize(ZExt, difference, self.ty))
    }

    /// `cmp(a, b)  ==>  (a > b) - (a < b)`
    fn order(&mut self, intrinsic: Intrinsic, operands: &[Node]) -> Node {
        let [above, below] = [IntPredicate::Sgt, IntPredicate::Slt].map(|predicate| {
            let predicate = if intrinsic == Intrinsic::SCmp { predicate } else { predicate.unsigned() };
            let test = self.graph.add(
                Kind::Compute(Operation::new(ICmp, Type::I1).with_detail(predicate)),
                Type::I1,
                operands,
            );
            self.resize(SExt, test, self.ty)
        });
        self.binary(Sub, below, above)
    }

    /// Only 32-bit lanes convert to floats, so a counter is checked to fit those.
    fn count_in_floats(&mut self, conversion: Opcode, counter: Node) -> Option<Node> {
        let data = Some(&self.graph.nodes[counter]).filter(|data| data.ty == Type::I64)?;
        let Kind::Counter(number) = data.kind.clone() else { return None };
        i32::try_from(number.step.as_constant()?).ok()?;
        let least = if conversion == SIToFP { i32::MIN.into() } else { 0 };
        self.graph.assumptions.push(Assumption { number: (*number).clone(), least, most: i32::MAX.into() });
        let narrow = self.graph.add(Kind::Counter(number), Type::I32, &[]);
        Some(self.graph.compute(SIToFP, self.ty, &[narrow]))
    }

    /// `a * b >> 16` for 16-bit numbers, which needs no wider lanes.
    fn high_product(&mut self, shift: Opcode, product: Node, count: Node) -> Option<Node> {
        let count = self.graph.as_constant(count).filter(|count| (16..32).contains(count) && self.ty == Type::I32)?;
        let pair = self.operands_of(product, Mul).filter(|_| self.graph.widest_source(product) <= 16)?;
        let kind = Kind::HighProduct { is_signed: self.graph.as_short(pair)? };
        let pair = pair.map(|factor| self.resize(SExt, factor, Type::I16));
        let high = self.graph.add(kind, Type::I16, &pair);
        let high = self.with_number(shift, high, count - 16);
        Some(self.resize(if shift == AShr { SExt } else { ZExt }, high, self.ty))
    }

    /// `a * k + b * (C - k)` is at most `C` times the greater of `a` and `b`, which the two terms do not show apart.
    fn mixture(&mut self, left: Node, right: Node) -> Option<Node> {
        let ([a, k], [b, rest]) = (self.operands_of(left, Mul)?, self.operands_of(right, Mul)?);
        let ways = [[a, k, b, rest], [k, a, b, rest], [a, k, rest, b], [k, a, rest, b]];
        let (a, b, whole) = ways
            .into_iter()
            .find_map(|[a, k, b, rest]| Some((a, b, self.complement(k, rest).or_else(|| self.complement(rest, k))?)))?;
        let greatest = |node: Node| self.graph.nodes[node].facts.unsigned().1;
        let most = whole.checked_mul(greatest(a).max(greatest(b))).filter(|most| most >> 16 == 0)?;
        let bits = self.ty.int_bits().filter(|&bits| bits > 16)?;
        let sum = self.binary(Add, left, right);
        self.graph.nodes[sum].facts = Facts::within(Range::between(bits, 0, most));
        Some(sum)
    }

    /// The constant that `part` and `rest` add up to, if neither exceeds it.
    fn complement(&mut self, mut part: Node, mut rest: Node) -> Option<u64> {
        if let (Some([first]), Some([second])) = (self.sources(part, ZExt), self.sources(rest, ZExt)) {
            (part, rest) = (first, second);
        }
        let (whole, subject) = match (self.sources(rest, Sub), self.sources(rest, Xor)) {
            (Some([whole, subject]), _) | (_, Some([subject, whole])) => (whole, subject),
            _ => return None,
        };
        let is_subtracted = self.sources::<2>(rest, Sub).is_some();
        let whole = self.graph.as_constant(whole).map(|_| self.graph.nodes[whole].facts.ones)?;
        let is_within = subject == part && self.graph.nodes[part].facts.unsigned().1 <= whole;
        (is_within && (is_subtracted || whole & whole.wrapping_add(1) == 0)).then_some(whole)
    }

    /// The operands of `node`, if it has this opcode, whether it is computed in the loop or in front of it.
    fn sources<const N: usize>(&mut self, node: Node, opcode: Opcode) -> Option<[Node; N]> {
        let Kind::Invariant(value) = self.graph.nodes[node].kind else { return self.operands_of(node, opcode) };
        let inst = self.nest.defining_inst(value).filter(|&inst| self.nest.opcode(inst) == opcode)?;
        let operands: [Value; N] = self.nest.operands(inst).try_into().ok()?;
        Some(operands.map(|operand| self.graph.node(self.nest, operand)))
    }

    /// `c ? s + x : s  ==>  s + (c ? x : 0)` for a carried `s`. A mask then does for the `select`, and on narrow lanes.
    fn conditional_step(&mut self, condition: Node, then: Node, otherwise: Node) -> Option<Node> {
        let is_carried = |node: Node| self.graph.nodes[node].kind == Kind::Carried;
        let (kept, stepped) = if is_carried(otherwise) { (otherwise, then) } else { (then, otherwise) };
        let opcode = self.graph.nodes[stepped].opcode().filter(|opcode| matches!(opcode, Add | Sub | Or | Xor))?;
        let term = match self.operands_of(stepped, opcode).filter(|_| is_carried(kept))? {
            [own, term] if own == kept => term,
            [term, own] if own == kept && opcode != Sub => term,
            _ => return None,
        };
        let zero = self.graph.constant(self.nest, self.ty, 0);
        let arms = if kept == otherwise { [condition, term, zero] } else { [condition, zero, term] };
        let term = self.graph.compute(Select, self.ty, &arms);
        Some(self.binary(opcode, kept, term))
    }

    /// What `node` limits, and to which signed range. It looks through `depth` limits.
    fn limited(&self, node: Node, depth: u32) -> (Node, i64, i64) {
        let (graph, data) = (&*self.graph, &self.graph.nodes[node]);
        let limit = || {
            let (inner, bound, is_upper) = match (&data.kind, &data.operands[..]) {
                (Kind::Call(Intrinsic::SMin, _), &[inner, bound]) => (inner, bound, true),
                (Kind::Call(Intrinsic::SMax, _), &[inner, bound]) => (inner, bound, false),
                (Kind::Call(Intrinsic::UMin, _), &[inner, bound])
                    if graph.nodes[inner].facts.is_nonnegative() && graph.nodes[bound].facts.is_nonnegative() =>
                {
                    (inner, bound, true)
                }
                // x > C ? C : max(x, D)
                (Kind::Compute(Operation { opcode: Select, .. }), &[condition, bound, inner]) => {
                    let (Kind::Compute(test), [compared, other]) =
                        (&graph.nodes[condition].kind, self.operands_of(condition, ICmp)?)
                    else {
                        return None;
                    };
                    let predicate = IntPredicate::from(test.detail);
                    // x < 0 ? 0 : umin(x, C)
                    if let (Kind::Call(Intrinsic::UMin, _), &[subject, most]) =
                        (&graph.nodes[inner].kind, &graph.nodes[inner].operands[..])
                        && (predicate, subject, other, graph.as_constant(bound))
                            == (IntPredicate::Slt, compared, bound, Some(0))
                    {
                        return Some((subject, 0, graph.as_constant(most).filter(|&most| most >= 0)?));
                    }
                    let is_own = other == bound && compared == self.limited(inner, depth - 1).0;
                    (is_own && predicate.is_signed()).then_some(())?;
                    (inner, bound, matches!(predicate, IntPredicate::Sgt | IntPredicate::Sge))
                }
                _ => return None,
            };
            let (bound, (subject, least, most)) = (graph.as_constant(bound)?, self.limited(inner, depth - 1));
            (least..=most).contains(&bound).then_some(if is_upper {
                (subject, least, bound)
            } else {
                (subject, bound, most)
            })
        };
        (depth > 0).then(limit).flatten().unwrap_or((node, i64::MIN, i64::MAX))
    }

    /// A sum or a difference of narrow numbers that is limited to their range.
    fn saturate(&mut self, node: Node) -> Option<Node> {
        let (subject, least, most) =
            Some(self.ty).filter(|ty| ty.int_bits() > Some(8)).map(|_| self.limited(node, 2))?;
        let opcode =
            self.graph.nodes[subject].opcode().filter(|opcode| subject != node && matches!(opcode, Add | Sub))?;
        let (pair, reach) = (self.operands_of::<2>(subject, opcode)?, self.graph.nodes[subject].facts.signed());
        let (intrinsic, extension, bits) =
            NARROW_WIDTHS.into_iter().filter(|&bits| Some(bits) < self.ty.int_bits()).find_map(|bits| {
                let is_limited_to = |low: i64, high: i64| {
                    let is_within = |&node: &Node| {
                        self.graph.nodes[node].facts.signed().0 >= low
                            && self.graph.nodes[node].facts.signed().1 <= high
                    };
                    pair.iter().all(is_within)
                        && (least.max(reach.0), most.min(reach.1)) == (low.max(reach.0), high.min(reach.1))
                };
                let (unsigned, signed) = match opcode {
                    Add => (Intrinsic::UAddSat, Intrinsic::SAddSat),
                    _ => (Intrinsic::USubSat, Intrinsic::SSubSat),
                };
                let half = 1 << (bits - 1);
                is_limited_to(0, 2 * half - 1)
                    .then_some((unsigned, ZExt, bits))
                    .or(is_limited_to(-half, half - 1).then_some((signed, SExt, bits)))
            })?;
        let pair = pair.map(|node| self.resize(extension, node, Type::int(bits)));
        let saturated = self.graph.add(Kind::Call(intrinsic, Flags::NONE), Type::int(bits), &pair);
        Some(self.resize(extension, saturated, self.ty))
    }

    /// Any other number that is limited to the range of narrow lanes. The instructions that pack lanes do that.
    fn clamp(&mut self, node: Node) -> Option<Node> {
        let (subject, least, most) = matches!(self.ty, Type::I16 | Type::I32).then(|| self.limited(node, 2))?;
        let reach = Some(self.graph.nodes[subject].facts.signed()).filter(|_| subject != node)?;
        let (bits, is_signed) =
            [(8, false), (8, true), (16, true), (16, false)].into_iter().find(|&(bits, is_signed)| {
                let (low, high) = narrow_range(bits, is_signed);
                Some(bits) < self.ty.int_bits()
                    && (is_signed || bits == 8 || self.nest.vectors.has_all_lane_widths)
                    && (least.max(reach.0), most.min(reach.1)) == (low.max(reach.0), high.min(reach.1))
            })?;
        let shifted = self.operands_of(subject, AShr).map_or(subject, |[whole, _]| whole);
        let wide = match bits {
            8 if self.graph.nodes[shifted].signed_bits() > 16 => {
                self.graph.add(Kind::Clamp { is_signed: true }, Type::I16, &[subject])
            }
            _ => self.resize(SExt, subject, Type::int(2 * bits)),
        };
        let clamped = self.graph.add(Kind::Clamp { is_signed }, Type::int(bits), &[wide]);
        Some(self.resize(if is_signed { SExt } else { ZExt }, clamped, self.ty))
    }

    /// No vector instruction divides, so a constant divisor becomes a product and a shift.
    fn divide(&mut self, opcode: Opcode, dividend: Node, divisor: Node) -> Option<Node> {
        let (divisor, facts) =
            (self.graph.as_constant(divisor).filter(|&divisor| divisor > 1)?, self.graph.nodes[dividend].facts);
        let is_short = self.graph.nodes[dividend].signed_bits() <= 16 && self.graph.widest_source(dividend) <= 16;
        if matches!(opcode, SDiv | SRem)
            && !facts.is_nonnegative()
            && is_short
            && divisor >> 15 == 0
            && facts.bits() > 16
        {
            let operands = [self.resize(SExt, dividend, Type::I16), self.graph.constant(self.nest, Type::I16, divisor)];
            let result = Idioms { graph: self.graph, nest: self.nest, ty: Type::I16 }.divide(
                opcode,
                operands[0],
                operands[1],
            )?;
            return Some(self.resize(SExt, result, self.ty));
        }
        let (bits, is_power) = (i64::from(facts.bits()), divisor.count_ones() == 1);
        let quotient = if matches!(opcode, UDiv | URem) || facts.is_nonnegative() {
            self.divide_natural(dividend, facts.unsigned().1, divisor as u64)?
        } else if is_power {
            let sign = self.with_number(AShr, dividend, bits - 1);
            let bias = self.with_number(And, sign, divisor - 1);
            let biased = self.binary(Add, dividend, bias);
            self.with_number(AShr, biased, divisor.ilog2().into())
        } else {
            let sign = self.with_number(AShr, dividend, bits - 1);
            let flipped = self.binary(Xor, dividend, sign);
            let (magnitude, most) =
                (self.binary(Sub, flipped, sign), facts.signed().0.unsigned_abs().max(facts.signed().1.unsigned_abs()));
            let quotient = self.divide_natural(magnitude, most, divisor as u64)?;
            let flipped = self.binary(Xor, quotient, sign);
            self.binary(Sub, flipped, sign)
        };
        if matches!(opcode, UDiv | SDiv) {
            return Some(quotient);
        }
        let multiple = self.with_number(Mul, quotient, divisor);
        Some(self.binary(Sub, dividend, multiple))
    }

    /// The quotient of a number that is at most `most`. The factor's excess must stay below one unit of the result.
    fn divide_natural(&mut self, dividend: Node, most: u64, divisor: u64) -> Option<Node> {
        if divisor.is_power_of_two() {
            return Some(self.with_number(LShr, dividend, divisor.ilog2().into()));
        }
        let (most, divisor) = (u128::from(u32::try_from(most).ok()?), u128::from(divisor));
        let factor = |shift: u32| (1u128 << shift).div_ceil(divisor);
        let first_exact =
            |least: u32| (least..=64).find(|&shift| (factor(shift) * divisor - (1 << shift)) * most < 1 << shift);
        let bits = [16, 32].into_iter().find(|bits| (most | divisor) >> bits == 0)?;
        let plain = first_exact(1).filter(|&shift| bits == 32 && shift < 32 && (factor(shift) * most) >> 32 == 0);
        let (shift, dividend) = (plain.or(first_exact(bits))?, self.resize(ZExt, dividend, Type::int(bits)));
        let constant = self.graph.constant(self.nest, Type::int(bits), factor(shift) as i64);
        let (product, count) = if plain.is_some() {
            (self.binary(Mul, dividend, constant), shift)
        } else {
            let high = self.graph.add(Kind::HighProduct { is_signed: false }, Type::int(bits), &[dividend, constant]);
            if factor(shift) >> bits == 0 {
                (high, shift - bits)
            } else {
                // The factor has one bit more than a lane. So the dividend is added, and halved first to fit.
                let rest = self.binary(Sub, dividend, high);
                let half = self.with_number(LShr, rest, 1);
                (self.binary(Add, half, high), shift - bits - 1)
            }
        };
        let quotient = self.with_number(LShr, product, count.into());
        self.graph.nodes[quotient].facts = Facts::within(Range::between(bits, 0, (most / divisor) as u64));
        Some(self.resize(ZExt, quotient, self.ty))
    }
}
