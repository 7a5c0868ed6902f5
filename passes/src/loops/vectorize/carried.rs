//! The phis of the header that are no counters. Each must be a reduction, which every lane can keep by itself until
//! the loop is over, or simply hold what the previous trip computed.

use super::graph::{Graph, Kind, Node};
use crate::facts::Facts;
use crate::fast_math;
use crate::loops::evolution::{Assumption, Evolution};
use crate::loops::{Nest, Shape};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::*;

pub struct Carried {
    pub phi: Value,
    pub first: Value,
    pub next: Value,
    pub node: Node,
    pub next_node: Node,
    /// `None` for a value of the previous trip.
    pub operator: Option<Operator>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    /// One of the `vector.reduce` intrinsics.
    Reduce(Intrinsic),
    /// It becomes this invariant or counter in any trip that meets a condition. Each lane starts at zero and notes that
    /// it has: for an invariant by all ones, and for a counter by the number of trips so far.
    Last(Node),
}

pub fn explain(nest: &mut Nest<'_, '_>, shape: &Shape, graph: &mut Graph) -> Option<Vec<Carried>> {
    let mut all = Vec::new();
    for row in nest.phis(shape.header) {
        let (phi, first, next) =
            (nest.result(row), nest.incoming(row, shape.preheader), nest.incoming(row, shape.latch?));
        let node = graph.node(nest, phi);
        if graph.nodes[node].kind == Kind::Carried {
            all.push(Carried { phi, first, next, node, next_node: graph.node(nest, next), operator: None });
        }
    }
    graph.nodes.keys().for_each(|node| recognize_extremum(nest, graph, node));
    for own in &mut all {
        own.next_node = as_choice(nest, graph, own).unwrap_or(own.next_node);
    }
    graph.roots = all.iter().map(|own| own.next_node).collect();
    graph.mark_live().then_some(())?;
    for index in 0..all.len() {
        let own = &all[index];
        let mut depends = Column::<Node, bool>::filled(graph.nodes.len(), false);
        for (node, data) in graph.nodes.entries().filter(|(_, data)| data.is_live()) {
            depends[node] = node == own.node || data.operands.iter().any(|&operand| depends[operand]);
        }
        if !depends[own.next_node] {
            // It may be what another phi has held, and that what a third has.
            let behind = |&node: &Node| all.iter().find(|other| other.node == node).map(|other| other.next_node);
            let origin = core::iter::successors(Some(own.next_node), behind)
                .take(all.len() + 1)
                .find(|node| behind(node).is_none())?;
            let comes_first = depends.entries().all(|(node, &is_user)| !is_user || node == own.node || node > origin);
            (comes_first && !depends[origin] && graph.nodes[own.node].ty != Type::I1).then_some(())?;
            graph.nodes[own.node].kind = Kind::Previous(own.next_node);
        } else if all.iter().any(|other| other.node != own.node && depends[other.next_node]) {
            return None;
        } else {
            let operator = operator(graph, own.node, &depends)?;
            if let Operator::Last(source) = operator {
                note_trips(nest, graph, source, &depends);
            }
            all[index].operator = Some(operator);
        }
    }
    for own in all.iter_mut().filter(|own| own.operator == Some(Operator::Reduce(Intrinsic::ReduceAdd))) {
        own.next_node = compact_sum(nest, graph, own).unwrap_or(own.next_node);
    }
    graph.roots = all.iter().map(|own| own.next_node).collect();
    graph.mark_live().then_some(all)
}

/// `flag || c` and `flag && c`, as a choice between the flag and a constant.
fn as_choice(nest: &mut Nest<'_, '_>, graph: &mut Graph, flag: &Carried) -> Option<Node> {
    // A front end may keep the flag in a byte.
    let (whole, is_bit) = (&graph.nodes[flag.next_node], matches!(nest.as_int(flag.first), Some(0 | 1)));
    let next = if whole.opcode() == Some(Opcode::ZExt) && is_bit { &graph.nodes[whole.operands[0]] } else { whole };
    let is_flag = |&node: &Node| match (&graph.nodes[node].kind, &graph.nodes[node].operands[..]) {
        (Kind::Compute(test @ Operation { opcode: Opcode::ICmp, .. }), &[byte, zero]) => {
            (test.detail.into(), byte, graph.as_constant(zero)) == (IntPredicate::Ne, flag.node, Some(0))
        }
        _ => node == flag.node,
    };
    let ty = (next.ty == Type::I1).then_some(whole.ty)?;
    let (decided, pair) = match (next.opcode()?, &next.operands[..]) {
        (Opcode::Or, &[x, y]) => (true, [x, y]),
        (Opcode::And, &[x, y]) => (false, [x, y]),
        (Opcode::Select, &[x, yes, y]) if graph.as_constant(yes) == Some(-1) => (true, [x, y]),
        (Opcode::Select, &[x, y, no]) if graph.as_constant(no) == Some(0) => (false, [x, y]),
        _ => return None,
    };
    let mut condition = pair[1 - pair.iter().position(is_flag)?];
    if next.opcode() == Some(Opcode::Select) {
        // Once the flag is decided, the condition may be poison.
        condition = graph.compute(Opcode::Freeze, Type::I1, &[condition]);
    }
    let constant = graph.constant(nest, ty, decided.into());
    let operands = if decided { [condition, constant, flag.node] } else { [condition, flag.node, constant] };
    Some(graph.compute(Opcode::Select, ty, &operands))
}

/// Makes a phi and its selects, the nodes of `chain`, hold what [`Operator::Last`] says in place of `source`.
fn note_trips(nest: &mut Nest<'_, '_>, graph: &mut Graph, source: Node, chain: &Column<Node, bool>) {
    let chain = Vec::from_iter(chain.keys().filter(|&node| chain[node]));
    let note = if let Kind::Invariant(_) = graph.nodes[source].kind {
        let conditions = chain.iter().filter_map(|&node| graph.nodes[node].operands.first());
        let bits = conditions.map(|&condition| graph.widest_source(condition)).fold(8, u32::max);
        graph.constant(nest, Type::int(bits), -1)
    } else {
        let number = Evolution { start: 1.into(), step: 1.into() };
        graph.assumptions.push(Assumption { number: number.clone(), least: 0, most: i32::MAX.into() });
        graph.add(Kind::Counter(Box::new(number)), Type::I32, &[])
    };
    let (ty, bits) = (graph.nodes[note].ty, graph.nodes[note].bits());
    for node in chain {
        let data = &mut graph.nodes[node];
        (data.ty, data.width, data.facts) = (ty, bits, Facts::unknown(bits));
        data.operands.iter_mut().skip(1).filter(|arm| **arm == source).for_each(|arm| *arm = note);
    }
}

/// `a < b ? a : b` is a minimum where NaNs and the signs of zeros do not matter.
fn recognize_extremum(nest: &Nest<'_, '_>, graph: &mut Graph, node: Node) {
    use FloatPredicate::*;
    let data = &graph.nodes[node];
    let (&Kind::Compute(select), &[condition, then, otherwise]) = (&data.kind, &data.operands[..]) else { return };
    let (test, lenient) = (&graph.nodes[condition], Flags::NNAN | Flags::NSZ);
    let Kind::Compute(compare @ Operation { opcode: Opcode::FCmp, .. }) = test.kind else { return };
    // The `nsz` of a comparison says nothing of the zero that is chosen, but a `select` that was a phi may have no flags.
    let borrowed = Flags::NNAN | fast_math::permitted(nest.module(), nest.global, nest.settings);
    let predicate = match FloatPredicate::from(compare.detail) {
        _ if !(select.flags | (compare.flags & borrowed)).contains(lenient) => return,
        predicate if test.operands[..] == [then, otherwise] => predicate,
        predicate if test.operands[..] == [otherwise, then] => predicate.swapped(),
        _ => return,
    };
    let intrinsic = match predicate {
        Olt | Ole | Ult | Ule => Intrinsic::MinNum,
        Ogt | Oge | Ugt | Uge => Intrinsic::MaxNum,
        _ => return,
    };
    graph.nodes[node].kind = Kind::Call(intrinsic, lenient);
    graph.nodes[node].operands.remove(0);
}

/// The one way in which all nodes that depend on `phi` combine it with something else.
fn operator(graph: &Graph, phi: Node, depends: &Column<Node, bool>) -> Option<Operator> {
    use Intrinsic::*;
    let mut found = None;
    for (_, data) in graph.nodes.entries().filter(|&(node, _)| depends[node] && node != phi) {
        let at = |index: usize| data.operands.get(index).is_some_and(|&operand| depends[operand]);
        let intrinsic = match (&data.kind, [at(0), at(1), at(2)]) {
            (Kind::Compute(Operation { opcode: Opcode::Select, .. }), [false, then, otherwise]) => {
                let other = data.operands[if then { 2 } else { 1 }];
                let is_last = graph.nodes[other].is_free()
                    && *found.get_or_insert(Operator::Last(other)) == Operator::Last(other);
                if !(is_last || (then && otherwise)) {
                    return None;
                }
                continue;
            }
            (Kind::Compute(Operation { opcode, flags, .. }), [left, right, false]) if left != right => match opcode {
                Opcode::Add => ReduceAdd,
                Opcode::Sub if left => ReduceAdd,
                Opcode::Mul => ReduceMul,
                Opcode::And => ReduceAnd,
                Opcode::Or => ReduceOr,
                Opcode::Xor => ReduceXor,
                _ if !flags.contains(Flags::REASSOC) => return None,
                Opcode::FAdd => ReduceFAdd,
                Opcode::FSub if left => ReduceFAdd,
                Opcode::FMul => ReduceFMul,
                _ => return None,
            },
            (Kind::Call(FMulAdd, flags), [false, false, true]) if flags.contains(Flags::REASSOC) => ReduceFAdd,
            (Kind::Call(intrinsic, _), [left, right, false]) if left != right => match intrinsic {
                SMax => ReduceSMax,
                SMin => ReduceSMin,
                UMax => ReduceUMax,
                UMin => ReduceUMin,
                // These two pass over a NaN and may yield either zero, so their order does not matter.
                MaxNum => ReduceFMax,
                MinNum => ReduceFMin,
                _ => return None,
            },
            _ => return None,
        };
        (*found.get_or_insert(Operator::Reduce(intrinsic)) == Operator::Reduce(intrinsic)).then_some(())?;
    }
    found
}

/// A sum of narrow terms, in which neighbouring lanes are added before they are widened.
fn compact_sum(nest: &mut Nest<'_, '_>, graph: &mut Graph, sum: &Carried) -> Option<Node> {
    let next = &graph.nodes[sum.next_node];
    let (ty, term) = match (next.opcode()?, &next.operands[..]) {
        (Opcode::Add, &[own, term] | &[term, own]) if own == sum.node => (next.ty, term),
        _ => return None,
    };
    let (data, is_short) = (&graph.nodes[term], |&node: &Node| graph.nodes[node].signed_bits() <= 16);
    // Unless the term comes from narrow lanes, it would first have to be packed.
    let is_extended = |bits| graph.widest_source(term) <= bits;
    match ty {
        Type::I32 | Type::I64 if data.unsigned_bits() <= 8 && is_extended(8) => {
            Some(graph.add(Kind::SumOfBytes, ty, &[sum.node, term]))
        }
        Type::I32 if data.opcode() == Some(Opcode::Mul) && data.operands.iter().all(is_short) && is_extended(16) => {
            let operands = [sum.node, data.operands[0], data.operands[1]];
            Some(graph.add(Kind::SumOfProducts, ty, &operands))
        }
        Type::I32 if is_short(&term) && is_extended(16) => {
            let one = graph.constant(nest, ty, 1);
            Some(graph.add(Kind::SumOfProducts, ty, &[sum.node, term, one]))
        }
        _ => None,
    }
}
