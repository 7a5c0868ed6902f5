//! Finds how wide the lanes of each node must be. C computes in `int`, but a vector holds four times as many bytes.
//!
//! A node may be narrower than its type for two reasons: nothing depends on its upper bits, or its range shows them to
//! be an extension. It is never narrower than its operands, since packing those would cost what it saves.

use super::graph::{Graph, Kind, Node};
use crate::facts::Facts;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// The constant count of a shift.
fn shift_count(graph: &Graph, node: Node) -> Option<u32> {
    let data = &graph.nodes[node];
    u32::try_from(graph.as_constant(data.operands[1])?).ok().filter(|&count| count < data.bits())
}

/// How many low bits of its operand number `index` the node depends on.
pub fn demand_on(graph: &Graph, node: Node, index: usize) -> u32 {
    let data = &graph.nodes[node];
    let all = graph.nodes[data.operands[index]].bits();
    let demand = match (data.opcode(), index) {
        _ if !data.is_live() => 0,
        _ if !data.ty.is_int() => all,
        (Some(And), _) => {
            data.demand.min(graph.as_constant(data.operands[1]).map_or(all, |mask| 64 - mask.leading_zeros()).max(1))
        }
        (Some(Add | Sub | Mul | Or | Xor | Trunc | ZExt | SExt | Select), _) => data.demand,
        (Some(Shl), 0) if shift_count(graph, node).is_some() => data.demand,
        (Some(LShr | AShr), 0) => shift_count(graph, node).map_or(all, |count| data.demand + count),
        _ => all,
    };
    demand.min(all)
}

fn lane(bits: u32) -> u32 {
    bits.max(8).next_power_of_two()
}

pub fn run(graph: &mut Graph) {
    for node in graph.nodes.keys() {
        if graph.nodes[node].is_live() {
            prefer_signed_shift(graph, node);
            let (width, is_signed) = choose(graph, node);
            (graph.nodes[node].width, graph.nodes[node].is_signed) = (width, is_signed);
        }
    }
}

/// If nothing depends on the bits that are shifted in, they may be signs, and so a signed number stays narrow.
fn prefer_signed_shift(graph: &mut Graph, node: Node) {
    let data = &graph.nodes[node];
    if data.opcode() == Some(LShr)
        && shift_count(graph, node).is_some_and(|count| data.demand + count <= data.bits())
        && let source = &graph.nodes[data.operands[0]]
        && source.signed_bits() < source.unsigned_bits()
    {
        let facts = Facts::binary(AShr, Flags::NONE, source.facts, graph.nodes[data.operands[1]].facts);
        let kind = Kind::Compute(Operation::new(AShr, data.ty));
        (graph.nodes[node].kind, graph.nodes[node].facts) = (kind, facts);
    }
}

/// The node's width, and whether it is signed. A comparison gets those of its operands.
fn choose(graph: &Graph, node: Node) -> (u32, bool) {
    let data = &graph.nodes[node];
    let operands = || data.operands.iter().map(|&operand| &graph.nodes[operand]);
    let widest =
        |skipped| operands().skip(skipped).filter(|operand| !operand.is_free()).map(|operand| operand.width).max();
    // A mask is cheap to pack, so it does not widen what it chooses from.
    let held = widest(usize::from(data.opcode() == Some(Select) && data.ty != Type::I1))
        .or(widest(0).map(|mask| mask.min(lane(data.demand))))
        .unwrap_or(0);
    let (bits, source) = (data.bits(), operands().next());
    let within = |least: u32, most: u32| lane(least.max(held)).min(most);
    let fitted = |most: u32| {
        let unsigned = within(operands().map(|operand| operand.unsigned_bits()).max().unwrap_or(most), most);
        let signed = within(operands().map(|operand| operand.signed_bits()).max().unwrap_or(most), most);
        (unsigned.min(signed), signed <= unsigned)
    };
    let needed = data.demand.min(data.unsigned_bits()).min(data.signed_bits());
    let modular = |least: u32| (within(least, bits), data.unsigned_bits() > within(least, bits));
    match (&data.kind, data.opcode(), source) {
        (_, Some(ICmp), Some(source)) if source.ty.is_int() => fitted(source.bits()),
        (_, Some(ICmp | FCmp), Some(source)) => (source.bits(), true),
        _ if data.ty == Type::I1 => (if held == 0 { 32 } else { held }, true),
        _ if !data.ty.is_int() => (bits, true),
        (_, Some(Add | Sub | Mul | And | Or | Xor | Select | Trunc | ZExt | SExt), _) => modular(needed),
        (_, Some(opcode @ (Shl | LShr | AShr)), Some(source)) if let Some(count) = shift_count(graph, node) => {
            match opcode {
                Shl => modular(needed.max(count + 1)),
                LShr => (within((data.demand + count).min(source.unsigned_bits()).max(count + 1), bits), false),
                _ => (within((data.demand + count).min(source.signed_bits()).max(count + 1), bits), true),
            }
        }
        (Kind::Call(Intrinsic::SMax | Intrinsic::SMin | Intrinsic::UMax | Intrinsic::UMin, _), ..) => fitted(bits),
        (Kind::Call(Intrinsic::Abs, _), _, Some(source)) => (within(source.signed_bits(), bits), false),
        _ => (bits, true),
    }
}

/// Whether the node is a 32-bit product of signed 16-bit lanes, or else of unsigned ones, if it is either.
pub fn short_product(graph: &Graph, node: Node) -> Option<bool> {
    let data = Some(&graph.nodes[node]).filter(|data| data.opcode() == Some(Mul) && data.width == 32)?;
    let pair = [data.operands[0], data.operands[1]];
    let is_narrow = |&factor: &Node| graph.nodes[factor].is_invariant() || graph.nodes[factor].width <= 16;
    graph.as_short(pair).filter(|_| pair.iter().all(is_narrow))
}

/// The width at which the node takes its operand number `index`.
pub fn operand_width(graph: &Graph, node: Node, index: usize) -> u32 {
    let data = &graph.nodes[node];
    let operand = &graph.nodes[data.operands[index]];
    match (&data.kind, data.opcode()) {
        _ if operand.ty == Type::I1 => 1,
        _ if !operand.ty.is_int() => operand.bits(),
        (Kind::SumOfBytes, _) if index > 0 => 8,
        (Kind::SumOfProducts, _) if index > 0 => 16,
        (Kind::Clamp { .. }, _) => operand.bits(),
        (Kind::Load(_), _) => operand.width,
        _ if short_product(graph, node).is_some() => 16,
        (_, Some(SIToFP)) if operand.signed_bits() <= 32 => operand.bits().min(32),
        (_, Some(UIToFP)) if operand.unsigned_bits() <= 32 => operand.bits().min(32),
        (_, Some(SIToFP | UIToFP | IntToPtr)) => operand.bits(),
        _ => data.width.min(operand.bits()),
    }
}
