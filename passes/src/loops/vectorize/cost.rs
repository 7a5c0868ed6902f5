//! Chooses the number of lanes, by an estimate of the instructions that a trip takes with each.

use super::Stage;
use super::graph::{Graph, Kind, Node, NodeData};
use super::memory::{Dependences, Layout, MAX_LANES};
use super::narrow::{operand_width, short_product};
use crate::Vectors;
use crate::loops::{Nest, Shape};
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// What an operation costs a lane when it is taken apart, done on scalars and put together again.
const BY_LANE: u32 = 5;
/// Stepping a loop's counter, and its test.
const LOOP_COST: u32 = 1;
/// What a branch within a trip costs on average, mispredictions included.
const BRANCH_COST: u32 = 2;
/// The instructions that could run while one floating-point sum waits for the one before.
const SLOW_CHAIN_COST: u32 = 10;
/// Registers that one value may take. With more, the values of a trip would not fit in the machine's.
const MAX_REGISTERS: u32 = 4;
/// The cost up to which a body is repeated, so that the loop's own instructions and a sum's latency count for less.
const MAX_INTERLEAVED_COST: u32 = 32;
/// The most trips of one vector trip. A longer step would leave too much of a short loop to the later stages.
const MAX_STEP: u32 = 64;
/// The step from which the trips left over are worth a shorter vector loop.
const MIN_STEP_WITH_SECOND_STAGE: u32 = 16;

struct Estimate<'e> {
    graph: &'e Graph,
    vectors: Vectors,
    lanes: u32,
}

/// The vector loops to run, if they pay. `trips` bounds how many trips they can cover.
pub fn choose(
    nest: &Nest<'_, '_>,
    shape: &Shape,
    graph: &Graph,
    dependences: &Dependences,
    trips: Option<u64>,
) -> Option<Vec<Stage>> {
    let (vectors, live) = (nest.vectors, || graph.nodes.iter().filter(|data| data.is_live()));
    let widest =
        live().filter(|data| !data.is_free() && !is_compact(graph, data)).map(|data| data.width).max()? * graph.fields;
    let fewest =
        graph.nodes.keys().filter(|&node| graph.nodes[node].is_live()).map(|node| fewest_lanes(graph, node)).max()?;
    let most = (MAX_REGISTERS * vectors.register_bits / widest).min(dependences.most_lanes);
    let most = trips.map_or(most, |trips| trips.min(most.into()) as u32);
    let cost = |lanes| Estimate { graph, vectors, lanes: lanes * graph.fields }.total();
    let candidates = core::iter::successors(Some(fewest), |lanes| Some(2 * lanes)).take_while(|&lanes| lanes <= most);
    let asked = nest
        .property(shape, "llvm.loop.vectorize.width")
        .and_then(|asked| candidates.clone().find(|&lanes| i64::from(lanes) == asked));
    let is_better = |new: (u32, u32), old: (u32, u32)| 16 * new.1 * old.0 < 15 * old.1 * new.0;
    let costs = candidates.filter(|&lanes| asked.is_none_or(|asked| asked == lanes)).map(|lanes| (lanes, cost(lanes)));
    let (lanes, own) = costs.reduce(|best, next| if is_better(next, best) { next } else { best })?;

    let branches = shape.blocks.iter().filter(|&&block| nest.successors(block).len() > 1).count() as u32;
    let exits = shape.exits.len() as u32;
    let scalar = graph.fields * live().map(|data| scalar_cost(vectors, data)).sum::<u32>()
        + LOOP_COST * exits
        + BRANCH_COST * branches.saturating_sub(exits);
    let has_slow_chain = live().any(|data| data.kind == Kind::Carried && data.ty.is_float());
    let scalar = if has_slow_chain { scalar.max(SLOW_CHAIN_COST) } else { scalar };
    let pays = |lanes: u32, cost: u32| 8 * (cost + LOOP_COST) <= 7 * scalar * lanes;
    let checks = 4 * (dependences.gaps.len() + 2 * dependences.disjoint.len()) as u64;
    let repays_checks = trips.is_none_or(|trips| trips * u64::from(scalar) >= 4 * checks);
    if asked.is_none() && !(pays(lanes, own) && repays_checks) {
        return None;
    }
    let registers = if has_slow_chain || vectors.register_bits > 128 { MAX_REGISTERS } else { MAX_REGISTERS / 2 };
    let fits = |&parts: &u32| {
        parts * lanes * widest <= registers * vectors.register_bits
            && parts * own <= MAX_INTERLEAVED_COST
            && parts * lanes <= MAX_STEP
 // With one part, what a vector trip has stored can stay in a register for the next.
 && (lanes < dependences.most_lanes || lanes == MAX_LANES)
            && trips.is_none_or(|trips| u64::from(parts * lanes) <= trips)
    };
    let parts = [4, 2].into_iter().find(fits).unwrap_or(1);
    let mut stages = Vec::from([Stage { lanes, parts }]);
    let shorter = (lanes * parts / 4).min(8).clamp(4.min(lanes), lanes).max(fewest);
    if lanes * parts >= MIN_STEP_WITH_SECOND_STAGE && shorter < lanes * parts && pays(shorter, cost(shorter)) {
        stages.push(Stage { lanes: shorter, parts: 1 });
    }
    Some(stages)
}

fn fewest_lanes(graph: &Graph, node: Node) -> u32 {
    match graph.nodes[node].kind {
        Kind::SumOfBytes | Kind::SumOfProducts => 8,
        Kind::HighProduct { .. } => 4,
        _ if short_product(graph, node).is_some() => 4,
        _ => 2,
    }
}

/// Whether the node is a sum that has fewer lanes than its terms.
fn is_compact(graph: &Graph, data: &NodeData) -> bool {
    let is_sum = |data: &NodeData| matches!(data.kind, Kind::SumOfBytes | Kind::SumOfProducts);
    let is_own_sum = |root: &NodeData| is_sum(root) && core::ptr::eq(&graph.nodes[root.operands[0]], data);
    is_sum(data) || graph.roots.iter().any(|&root| is_own_sum(&graph.nodes[root]))
}

fn scalar_cost(vectors: Vectors, data: &NodeData) -> u32 {
    match (&data.kind, data.opcode()) {
        (Kind::Invariant(_) | Kind::Carried | Kind::Previous(_), _) | (_, Some(ZExt | SExt | Trunc | Freeze)) => 0,
        (Kind::Call(Intrinsic::Ctpop, _), _) if !vectors.has_all_lane_widths => 14,
        (Kind::Call(Intrinsic::Sqrt | Intrinsic::Round, _), _) | (_, Some(FDiv)) => 6,
        (_, Some(UDiv | SDiv | URem | SRem)) => 4,
        (Kind::Call(Intrinsic::Fshl | Intrinsic::Fshr | Intrinsic::Bswap | Intrinsic::Fabs, _), _) => 1,
        (Kind::Call(..) | Kind::SumOfProducts | Kind::HighProduct { .. }, _) => 2,
        (Kind::Clamp { .. }, _) => 3,
        _ => 1,
    }
}

impl Estimate<'_> {
    fn registers(&self, width: u32) -> u32 {
        (self.lanes * width).div_ceil(self.vectors.register_bits)
    }

    fn total(&self) -> u32 {
        let (mut converted, mut total) = (Vec::new(), 0);
        for (node, data) in self.graph.nodes.entries().filter(|(_, data)| data.is_live()) {
            total += self.own(node, data);
            for (index, &operand) in data.operands.iter().enumerate() {
                let source = &self.graph.nodes[operand];
                let width = if source.ty == Type::I1 { data.width } else { operand_width(self.graph, node, index) };
                if !source.is_free() && source.width != width && !converted.contains(&(operand, width)) {
                    converted.push((operand, width));
                    total += match source.ty {
                        Type::I1 => self.registers(source.width.max(width)),
                        _ => self.resize(source.width, width, source.is_signed),
                    };
                }
            }
        }
        total
    }

    fn resize(&self, from: u32, to: u32, is_signed: bool) -> u32 {
        match from.cmp(&to) {
            core::cmp::Ordering::Equal => 0,
            core::cmp::Ordering::Greater if to == 32 => self.registers(to),
            core::cmp::Ordering::Greater => 2 * self.registers(from),
            _ if self.vectors.has_all_lane_widths => 3 * self.registers(to) / 2,
            _ => self.registers(to) * (1 + u32::from(is_signed)) + (to / from).ilog2() - 1,
        }
    }

    fn own(&self, node: Node, data: &NodeData) -> u32 {
        match data.kind {
            Kind::Invariant(_) | Kind::Carried | Kind::Scalar => 0,
            Kind::Counter(_) => self.registers(data.demand.max(8).next_power_of_two()),
            Kind::Previous(_) => 2 * self.registers(data.width),
            Kind::Load(index) | Kind::Store(index) => self.access(index, data.width),
            Kind::SumOfBytes => 2 * self.registers(8),
            Kind::HighProduct { .. } if data.width == 32 => 5 * self.registers(32),
            Kind::HighProduct { .. } | Kind::Clamp { .. } => self.registers(data.width),
            Kind::SumOfProducts => 2 * self.registers(16),
            Kind::Compute(operation) => self.compute(node, operation),
            Kind::Call(intrinsic, flags) => {
                let has_uniform_count =
                    data.operands.last().is_some_and(|&count| self.graph.as_constant(count).is_some());
                let each = call_cost(self.vectors, intrinsic, flags, data.width, has_uniform_count);
                each.map_or(self.lanes * 2 * BY_LANE, |each| each * self.registers(data.width))
            }
        }
    }

    fn access(&self, index: usize, width: u32) -> u32 {
        let (access, registers, vectors) = (&self.graph.accesses[index], self.registers(width), self.vectors);
        let shuffle = match width {
            32.. => 1,
            _ if vectors.shuffles_bytes => 2,
            _ => 3,
        } + u32::from(self.lanes * width > 128 && vectors.register_bits > 128);
        match access.layout {
            Layout::Uniform => 0,
            // Part of a register takes a further instruction to load or to store.
            Layout::Forward => registers + u32::from(!(self.lanes * width).is_multiple_of(128)),
            Layout::Merged => registers * 3,
            Layout::Backward => registers * (1 + shuffle * u32::from(!self.graph.is_reversed)),
            Layout::Indexed(_) => self.lanes * if vectors.has_all_lane_widths { 5 } else { 6 },
            Layout::Blended => registers * 4,
            Layout::Masked => registers * if access.is_store { 6 } else { 2 },
            Layout::Group { fields: 3, .. } if width < 32 && !vectors.shuffles_bytes => self.lanes * 3,
            Layout::Group { fields, field, .. } => {
                registers * (shuffle * fields.div_ceil(2) + if field == 0 { fields } else { 0 })
            }
            Layout::Scattered => self.lanes * if width == 8 && !vectors.has_all_lane_widths { 4 } else { 2 },
        }
    }

    fn compute(&self, node: Node, operation: Operation) -> u32 {
        let (data, vectors) = (&self.graph.nodes[node], self.vectors);
        let (source, width) = (operand_width(self.graph, node, 0), data.width);
        let (last, is_rich) = (&self.graph.nodes[data.operands[data.operands.len() - 1]], vectors.has_all_lane_widths);
        let is_short = || data.operands.iter().all(|&operand| self.graph.nodes[operand].signed_bits() <= width / 2 + 1);
        let is_unsigned_short = || data.operands.iter().all(|&operand| self.graph.nodes[operand].unsigned_bits() <= 32);
        let each = match operation.opcode {
            ZExt | SExt if source == 1 => u32::from(operation.opcode == ZExt),
            ZExt | SExt => return self.resize(source, width, operation.opcode == SExt),
            Trunc | Freeze | BitCast | PtrToInt | IntToPtr => 0,
            Mul if short_product(self.graph, node).is_some() => 2,
            Mul => match width {
                8 => 5,
                32 if !is_rich && is_short() => 2,
                32 if !is_rich => 6,
                64 if (is_short() && is_rich) || is_unsigned_short() => 1,
                64 => 7,
                _ => 1,
            },
            Shl | LShr | AShr => match (last.is_invariant(), width, operation.opcode) {
                (true, 8 | 64, AShr) => 4,
                (true, 8, _) => 2,
                (true, ..) => 1,
                (false, 32, _) | (false, 64, Shl | LShr) if vectors.shifts_lanes_apart => 1,
                _ => return self.lanes * BY_LANE,
            },
            UDiv | SDiv | URem | SRem => return self.lanes * (4 + BY_LANE),
            ICmp if width == 64 && !is_rich => 5,
            ICmp => 1 + u32::from(!IntPredicate::from(operation.detail).is_signed()),
            Select if data.ty == Type::I1 || is_rich => 1,
            Select => 3,
            FDiv => 6,
            SIToFP | UIToFP if source == 64 => return self.lanes * BY_LANE,
            FPToSI | FPToUI if width == 64 || (operation.opcode, source) == (FPToUI, 64) => {
                return self.lanes * BY_LANE;
            }
            UIToFP | FPToUI if source >= 32 && width >= 32 => 5,
            SIToFP | UIToFP | FPToSI | FPToUI | FPExt | FPTrunc if source != width => {
                return 2 * self.registers(source.max(width).max(32));
            }
            _ => 1,
        };
        each * self.registers(width)
    }
}

/// What an intrinsic costs for each register, unless it has to go lane by lane.
pub fn call_cost(
    vectors: Vectors,
    intrinsic: Intrinsic,
    flags: Flags,
    width: u32,
    has_constant_count: bool,
) -> Option<u32> {
    use Intrinsic::*;
    let is_rich = vectors.has_all_lane_widths;
    Some(match intrinsic {
        SMax | SMin | UMax | UMin if width == 64 => {
            if is_rich {
                4
            } else {
                10
            }
        }
        SMax | SMin if width == 16 => 1,
        UMax | UMin if width == 8 => 1,
        SMax | SMin | UMax | UMin => {
            if is_rich {
                1
            } else {
                4
            }
        }
        Abs => {
            if vectors.shuffles_bytes && width < 64 {
                1
            } else {
                3
            }
        }
        SAddSat | UAddSat | SSubSat | USubSat => {
            if width <= 16 {
                1
            } else {
                6
            }
        }
        Bswap => {
            if vectors.shuffles_bytes {
                1
            } else {
                6
            }
        }
        Ctpop => {
            if vectors.shuffles_bytes {
                7
            } else {
                14
            }
        }
        Round if is_rich => 4,
        Fshl | Fshr if has_constant_count => 3,
        Fabs => 1,
        CopySign => 3,
        Sqrt => 6,
        Fma | FMulAdd if vectors.fuses => 1,
        FMulAdd => 2,
        MinNum | MaxNum => {
            if flags.contains(Flags::NNAN) {
                1
            } else {
                4
            }
        }
        Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven if is_rich => 1,
        _ => return None,
    })
}
