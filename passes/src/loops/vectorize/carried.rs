//! The phis of the header that are no counters. Each must be a reduction, which every lane can keep by itself until
//! the loop is over, or simply hold what the previous trip computed.

use super::graph::{Graph, Kind, Node};
use crate::loops::{Nest, Shape};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Nodes between a term of a sum and the loads that show it to be narrow.
const MAX_SOURCE_DEPTH: u32 = 5;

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
    /// It becomes this invariant in any trip that meets a condition.
    Flag(Value),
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
    graph.nodes.keys().for_each(|node| recognize_extremum(graph, node));
    graph.roots = all.iter().map(|own| own.next_node).collect();
    graph.mark_live().then_some(())?;
    for index in 0..all.len() {
        let own = &all[index];
        let mut depends = Column::<Node, bool>::filled(graph.nodes.len(), false);
        for (node, data) in graph.nodes.entries().filter(|(_, data)| data.is_live()) {
            depends[node] = node == own.node || data.operands.iter().any(|&operand| depends[operand]);
        }
        if !depends[own.next_node] {
            let comes_first =
                depends.entries().all(|(node, &is_user)| !is_user || node == own.node || node > own.next_node);
            let is_plain = !matches!(graph.nodes[own.next_node].kind, Kind::Carried | Kind::Previous(_));
            let is_root = all.iter().any(|other| other.next_node == own.node);
            (comes_first && is_plain && !is_root && graph.nodes[own.node].ty != Type::I1).then_some(())?;
            graph.nodes[own.node].kind = Kind::Previous(own.next_node);
        } else if all.iter().any(|other| other.node != own.node && depends[other.next_node]) {
            return None;
        } else {
            all[index].operator = Some(operator(graph, own.node, &depends)?);
        }
    }
    for own in all.iter_mut().filter(|own| own.operator == Some(Operator::Reduce(Intrinsic::ReduceAdd))) {
        own.next_node = compact_sum(nest, graph, own).unwrap_or(own.next_node);
    }
    graph.roots = all.iter().map(|own| own.next_node).collect();
    graph.mark_live().then_some(all)
}

/// `a < b ? a : b` is a minimum where NaNs and the signs of zeros do not matter.
fn recognize_extremum(graph: &mut Graph, node: Node) {
    use FloatPredicate::*;
    let data = &graph.nodes[node];
    let (&Kind::Compute(select), &[condition, then, otherwise]) = (&data.kind, &data.operands[..]) else { return };
    let (test, lenient) = (&graph.nodes[condition], Flags::NNAN | Flags::NSZ);
    let Kind::Compute(compare @ Operation { opcode: Opcode::FCmp, .. }) = test.kind else { return };
    let predicate = match FloatPredicate::from(compare.detail) {
        _ if !(select.flags | compare.flags).contains(lenient) => return,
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
                let other = &graph.nodes[data.operands[if then { 2 } else { 1 }]];
                match other.kind {
                    _ if then && otherwise => {}
                    Kind::Invariant(value) if other.ty.is_int() && other.ty != Type::I1 => {
                        (*found.get_or_insert(Operator::Flag(value)) == Operator::Flag(value)).then_some(())?
                    }
                    _ => return None,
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
            (Kind::Call(intrinsic, flags), [left, right, false]) if left != right => match intrinsic {
                SMax => ReduceSMax,
                SMin => ReduceSMin,
                UMax => ReduceUMax,
                UMin => ReduceUMin,
                MaxNum if flags.contains(Flags::NNAN | Flags::NSZ) => ReduceFMax,
                MinNum if flags.contains(Flags::NNAN | Flags::NSZ) => ReduceFMin,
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
    let is_extended = |bits| widest_source(graph, term, MAX_SOURCE_DEPTH) <= bits;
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

/// The width of the widest load that `node` is computed from, looking `depth` nodes down.
fn widest_source(graph: &Graph, node: Node, depth: u32) -> u32 {
    let data = &graph.nodes[node];
    match data.kind {
        Kind::Invariant(_) => 0,
        Kind::Compute(_) | Kind::Call(..) if depth > 0 => {
            data.operands.iter().map(|&operand| widest_source(graph, operand, depth - 1)).max().unwrap_or(0)
        }
        _ => data.bits(),
    }
}
