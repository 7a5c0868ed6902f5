//! One trip of a loop as a list of nodes without branches. A block's condition is a mask, and a phi is a `select`.

use super::idioms::Idioms;
use super::memory::{Access, Layout};
use crate::alias::is_plain;
use crate::facts::{Facts, tracked_width};
use crate::loops::evolution::{Assumption, Evolution, Reading};
use crate::loops::linear::Linear;
use crate::loops::{Nest, Shape};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::metadata::Location;
use pilaster_ir::*;

/// Rows outside the loop that are looked through for the range of an invariant.
const MAX_FACT_DEPTH: u32 = 2;
/// Edges of a `switch`. Each becomes a comparison.
const MAX_SWITCH_EDGES: usize = 12;
/// Nodes between a value and the loads that show it to be narrow.
const MAX_SOURCE_DEPTH: u32 = 5;

entity! {
    /// A value, or a store, of one trip. Its operands come before it.
    pub Node
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Invariant(Value),
    Counter(Box<Evolution>),
    /// A phi of the header that is no counter.
    Carried,
    /// What this node, which comes before all users, was one trip earlier.
    Previous(Node),
    /// The number of the access. Its operand is the mask or the subscript, if it needs one.
    Load(usize),
    /// Its operands are the value and the mask. A store to one address has neither.
    Store(usize),
    Compute(Operation),
    Call(Intrinsic, Flags),
    /// A running sum plus an unsigned byte. The sum has fewer lanes, each of which takes eight bytes.
    SumOfBytes,
    /// A running sum plus the product of two 16-bit numbers. Each lane of the sum takes two products.
    SumOfProducts,
    /// The upper half of the product of two numbers of 16 or 32 bits.
    HighProduct {
        is_signed: bool,
    },
    /// A signed number of twice the width, limited to the signed or the unsigned range of this one.
    Clamp {
        is_signed: bool,
    },
    /// A row that has no vector form. That is no obstacle if only addresses and exits depend on it.
    Scalar,
}

#[derive(Clone)]
pub struct NodeData {
    pub kind: Kind,
    pub ty: Type,
    pub operands: SmallVec<[Node; 3]>,
    pub location: Option<Location>,
    pub facts: Facts,
    /// How many of its low bits anything depends on. A node with none is dead.
    pub demand: u32,
    /// The bits in each of its lanes; for a mask, in those that it was made from.
    pub width: u32,
    /// Whether a lane narrower than the type is extended by its sign.
    pub is_signed: bool,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Column<Node, NodeData>,
    pub accesses: Vec<Access>,
    /// The nodes that the next trip needs.
    pub roots: SmallVec<[Node; 4]>,
    pub assumptions: Vec<Assumption>,
    /// The lanes that one trip takes. See [`super::records`].
    pub fields: u32,
    /// Whether the first lane holds the last trip, as suits a loop that walks all its arrays backwards.
    pub is_reversed: bool,
    of_value: HashMap<Value, Node>,
    /// The mask of each block that only some trips run.
    masks: SmallVec<[(Block, Node); 8]>,
    location: Option<Location>,
}

/// The bits of a type that a lane can have.
pub fn lane_bits(ty: Type) -> Option<u32> {
    match ty {
        Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => ty.int_bits(),
        Type::FLOAT => Some(32),
        Type::DOUBLE | Type::PTR => Some(64),
        _ => None,
    }
}

impl NodeData {
    pub fn bits(&self) -> u32 {
        lane_bits(self.ty).unwrap_or(64)
    }

    pub fn is_live(&self) -> bool {
        self.demand > 0
    }

    pub fn is_invariant(&self) -> bool {
        matches!(self.kind, Kind::Invariant(_))
    }

    /// Whether it can be made at any width for nothing.
    pub fn is_free(&self) -> bool {
        matches!(self.kind, Kind::Invariant(_) | Kind::Counter(_))
    }

    pub fn opcode(&self) -> Option<Opcode> {
        if let Kind::Compute(operation) = self.kind { Some(operation.opcode) } else { None }
    }

    /// The bits that hold it as an unsigned number.
    pub fn unsigned_bits(&self) -> u32 {
        64 - self.facts.unsigned().1.leading_zeros()
    }

    pub fn signed_bits(&self) -> u32 {
        let (least, greatest) = self.facts.signed();
        65 - (least ^ least >> 63 | greatest ^ greatest >> 63).leading_zeros()
    }
}

impl Graph {
    pub fn of(nest: &mut Nest<'_, '_>, shape: &Shape) -> Option<Self> {
        let mut graph = Self { fields: 1, ..Self::default() };
        for &block in &shape.blocks {
            let is_branch = match nest.view(nest.terminator(block)) {
                View::Switch { value, .. } => lane_bits(nest.ty(value)) > Some(1),
                view => matches!(view, View::Br(_) | View::CondBr { .. }),
            };
            if !is_branch || nest.successors(block).len() > MAX_SWITCH_EDGES {
                return None;
            } else if !nest.is_on_every_trip(shape, block) {
                graph.add_mask(nest, shape, block);
            }
            let mut row = nest.first(block);
            while let Some(inst) = row.filter(|&inst| !nest.opcode(inst).is_terminator()) {
                row = nest.next(inst);
                graph.location = nest.location(inst);
                if !nest.is_hint(inst) {
                    let node = graph.add_row(nest, shape, inst)?;
                    graph.of_value.extend(nest.dest(inst).map(|value| (value, node)));
                }
            }
        }
        Some(graph)
    }

    pub fn add(&mut self, kind: Kind, ty: Type, operands: &[Node]) -> Node {
        let (facts, bits) = (self.derive(&kind, ty, operands), lane_bits(ty).unwrap_or(64));
        let (operands, location) = (operands.into(), self.location);
        self.nodes.push(NodeData { kind, ty, operands, location, facts, demand: 0, width: bits, is_signed: true })
    }

    pub fn compute(&mut self, opcode: Opcode, ty: Type, operands: &[Node]) -> Node {
        self.add(Kind::Compute(Operation::new(opcode, ty)), ty, operands)
    }

    fn derive(&self, kind: &Kind, ty: Type, operands: &[Node]) -> Facts {
        let (bits, at) = (tracked_width(ty).unwrap_or(64), |index: usize| self.nodes[operands[index]].facts);
        let is_known = |&operand: &Node| self.nodes[operand].ty.int_bits().is_some_and(|bits| bits <= 64);
        match *kind {
            _ if !ty.is_int() || !operands.iter().all(is_known) => Facts::unknown(bits),
            Kind::Compute(Operation { opcode, flags, .. }) => match opcode {
                Opcode::Trunc | Opcode::ZExt | Opcode::SExt => at(0).cast(opcode, flags, bits),
                Opcode::Select => at(1).or(at(2)),
                _ if opcode.shape() == pilaster_ir::Shape::IntBinary => Facts::binary(opcode, flags, at(0), at(1)),
                _ => Facts::unknown(bits),
            },
            Kind::Call(intrinsic, _) => Facts::intrinsic(intrinsic, bits, at(0), at(operands.len().min(2) - 1)),
            _ => Facts::unknown(bits),
        }
    }

    /// The node of a value that is invariant, or whose row has been added.
    pub fn node(&mut self, function: &Function, value: Value) -> Node {
        if let Some(&node) = self.of_value.get(&value) {
            return node;
        }
        let ty = function.ty(value);
        let node = self.add(if lane_bits(ty).is_some() { Kind::Invariant(value) } else { Kind::Scalar }, ty, &[]);
        if let Some(facts) = invariant_facts(function, value, MAX_FACT_DEPTH) {
            self.nodes[node].facts = facts;
        }
        self.of_value.insert(value, node);
        node
    }

    pub fn constant(&mut self, nest: &mut Nest<'_, '_>, ty: Type, number: i64) -> Node {
        let value = nest.int(ty, number);
        self.node(nest, value)
    }

    pub fn as_constant(&self, node: Node) -> Option<i64> {
        self.nodes[node].facts.as_constant().filter(|_| self.nodes[node].is_invariant())
    }

    /// The width of the widest load that `node` is computed from.
    pub fn widest_source(&self, node: Node) -> u32 {
        self.widest_within(node, MAX_SOURCE_DEPTH)
    }

    fn widest_within(&self, node: Node, depth: u32) -> u32 {
        let data = &self.nodes[node];
        match data.kind {
            Kind::Invariant(_) => 0,
            Kind::Compute(_) | Kind::Call(..) if depth > 0 => {
                data.operands.iter().map(|&operand| self.widest_within(operand, depth - 1)).max().unwrap_or(0)
            }
            _ => data.bits(),
        }
    }

    /// Whether both fit 16 bits as signed numbers, or else as unsigned ones.
    pub fn as_short(&self, pair: [Node; 2]) -> Option<bool> {
        let is_signed = pair.iter().all(|&node| self.nodes[node].signed_bits() <= 16);
        (is_signed || pair.iter().all(|&node| self.nodes[node].unsigned_bits() <= 16)).then_some(is_signed)
    }

    fn mask(&self, block: Block) -> Option<Node> {
        self.masks.iter().find(|mask| mask.0 == block).map(|mask| mask.1)
    }

    fn add_mask(&mut self, nest: &mut Nest<'_, '_>, shape: &Shape, block: Block) {
        let mut sources = SmallVec::<[Block; 4]>::from_slice(nest.cfg.predecessors(block));
        sources.dedup();
        let edges =
            SmallVec::<[Node; 4]>::from_iter(sources.iter().map(|&from| self.edge_mask(nest, shape, from, block)));
        let mask = edges.into_iter().reduce(|some, more| self.compute(Opcode::Or, Type::I1, &[some, more]));
        self.masks.extend(mask.map(|mask| (block, mask)));
    }

    fn edge_mask(&mut self, nest: &mut Nest<'_, '_>, shape: &Shape, from: Block, to: Block) -> Node {
        let (outer, yes) = (self.mask(from), self.constant(nest, Type::I1, 1));
        let (condition, is_taken) = match nest.view(nest.terminator(from)) {
            _ if nest.successors(from).iter().all(|&target| target == to || !nest.contains(shape, target)) => {
                return outer.unwrap_or(yes);
            }
            View::CondBr { condition, then, .. } => (self.node(nest, condition), to == then),
            _ => self.case_mask(nest, nest.terminator(from), to),
        };
        let own = if is_taken { condition } else { self.compute(Opcode::Xor, Type::I1, &[condition, yes]) };
        // The condition may be poison in the lanes that do not reach it.
        let no = self.constant(nest, Type::I1, 0);
        outer.map_or(own, |outer| self.compute(Opcode::Select, Type::I1, &[outer, own, no]))
    }

    /// A condition, and whether `switch` goes to `to` if that holds or if it does not.
    fn case_mask(&mut self, function: &Function, switch: Inst, to: Block) -> (Node, bool) {
        let View::Switch { value, default, cases, targets } = function.view(switch) else { unreachable!() };
        let (value, is_equal) = (self.node(function, value), Operation::new(Opcode::ICmp, Type::I1));
        let mut any = None;
        for (&case, _) in cases.iter().zip(targets).filter(|&(_, &target)| (target == to) != (default == to)) {
            let case = self.node(function, case);
            let own = self.add(Kind::Compute(is_equal.with_detail(IntPredicate::Eq)), Type::I1, &[value, case]);
            any = Some(any.map_or(own, |any| self.compute(Opcode::Or, Type::I1, &[any, own])));
        }
        (any.expect("the switch has another target"), default != to)
    }

    /// `None` if the row has an effect that the graph cannot have.
    fn add_row(&mut self, nest: &mut Nest<'_, '_>, shape: &Shape, inst: Inst) -> Option<Node> {
        let (module, operation, block) = (nest.module(), nest.operation(inst), nest.block_of(inst));
        let Operation { opcode, ty, .. } = operation;
        if let Opcode::Load | Opcode::Store = opcode {
            return self.add_access(nest, shape, inst);
        } else if nest.has_side_effects(module, inst) {
            return None;
        }
        let is_carried = opcode == Opcode::Phi && block == shape.header;
        let may_evolve = |&operand: &Value| self.of_value.get(&operand).is_none_or(|&own| self.nodes[own].is_free());
        if (is_carried || (ty.is_int() && nest.operands(inst).iter().all(may_evolve)))
            && let Some(evolution) = nest.evolution(shape, nest.result(inst), Reading::Wrapping)
        {
            let is_lane = ty.is_int() && lane_bits(ty).is_some();
            let node = self.add(if is_lane { Kind::Counter(Box::new(evolution)) } else { Kind::Scalar }, ty, &[]);
            return Some(node);
        } else if is_carried && let Some((step, amount)) = float_step(nest, shape, inst) {
            let number = Evolution { start: 0.into(), step: 1.into() };
            self.assumptions.push(Assumption { number: number.clone(), least: 0, most: i32::MAX.into() });
            let trip = self.add(Kind::Counter(Box::new(number)), Type::I32, &[]);
            let (trip, amount) = (self.compute(Opcode::SIToFP, ty, &[trip]), self.node(nest, amount));
            let (first, distance) = (
                self.node(nest, nest.incoming(inst, shape.preheader)),
                self.compute(Opcode::FMul, ty, &[trip, amount]),
            );
            return Some(self.compute(step, ty, &[first, distance]));
        } else if is_carried {
            return lane_bits(ty).map(|_| self.add(Kind::Carried, ty, &[]));
        } else if opcode == Opcode::Phi {
            return Some(self.add_blend(nest, shape, inst));
        } else if let View::ICmp { predicate, left, right } = nest.view(inst)
            && predicate.is_equality()
            && nest.ty(left) == Type::I1
        {
            let (pair, yes) = ([self.node(nest, left), self.node(nest, right)], self.constant(nest, ty, 1));
            let differ = self.compute(Opcode::Xor, ty, &pair);
            return Some(if predicate == IntPredicate::Ne {
                differ
            } else {
                self.compute(Opcode::Xor, ty, &[differ, yes])
            });
        }
        let arguments = &nest.operands(inst)[..nest.operands(inst).len() - usize::from(opcode == Opcode::Call)];
        let has_lanes = lane_bits(ty).is_some() && arguments.iter().all(|&value| lane_bits(nest.ty(value)).is_some());
        let kind = vector_form(nest, inst).filter(|_| has_lanes && nest.is_speculatable(module, inst));
        let operands = SmallVec::<[Node; 3]>::from_iter(arguments.iter().map(|&value| self.node(nest, value)));
        Some(match kind {
            Some(kind) => Idioms { graph: self, nest, ty }.add(kind, &operands),
            None => self.add(Kind::Scalar, ty, &[]),
        })
    }

    fn add_blend(&mut self, nest: &mut Nest<'_, '_>, shape: &Shape, phi: Inst) -> Node {
        let (block, ty) = (nest.block_of(phi), nest.result_type(phi));
        if lane_bits(ty).is_none() {
            return self.add(Kind::Scalar, ty, &[]);
        }
        let mut entries: SmallVec<[(Value, Block); 4]> =
            nest.operands(phi).iter().copied().zip(nest.targets(phi).iter().copied()).collect();
        entries.arrange_stably_by_key(|entry| nest.cfg.position(entry.1));
        entries.dedup();
        let mut blend = self.node(nest, entries[0].0);
        for &(value, source) in &entries[1..] {
            let (mask, value) = (self.edge_mask(nest, shape, source, block), self.node(nest, value));
            if value != blend {
                blend = Idioms { graph: self, nest, ty }
                    .add(Kind::Compute(Operation::new(Opcode::Select, ty)), &[mask, value, blend]);
            }
        }
        blend
    }

    fn add_access(&mut self, nest: &mut Nest<'_, '_>, shape: &Shape, inst: Inst) -> Option<Node> {
        let (&pointer, stored) = nest.operands(inst).split_last().filter(|_| is_plain(nest, inst))?;
        let ty = stored.first().map_or(nest.result_type(inst), |&value| nest.ty(value));
        let size = i64::from(lane_bits(ty).filter(|&bits| bits > 1 && nest.ty(pointer) == Type::PTR)? / 8);
        let (is_store, mask) = (!stored.is_empty(), self.mask(nest.block_of(inst)));
        let (mut operands, mut layout) = (SmallVec::<[Node; 2]>::new(), Layout::Scattered);
        let mut address = match nest.evolution_assuming(shape, pointer, Reading::Wrapping, Some(&mut self.assumptions))
        {
            Some(address) => address,
            None => {
                let (table, subscript, element) = subscripted(nest, pointer).filter(|_| !is_store && mask.is_none())?;
                operands.push(self.node(nest, subscript));
                layout = Layout::Indexed(element);
                nest.evolution(shape, table, Reading::Wrapping).filter(|table| table.step.is_zero())?
            }
        };
        // A stride that is a parameter is mostly 1. In a nest it is mostly the width of a matrix.
        if let (0, &[((stride, None), scale)]) = (address.step.constant, &address.step.terms[..])
            && scale == size
            && nest.loops.parent(shape.id).is_none()
        {
            let assumption = Assumption { number: Linear::from(stride).into(), least: 1, most: 1 };
            self.assumptions.extend((!self.assumptions.contains(&assumption)).then_some(assumption));
            address.step = size.into();
        }
        if !(is_store && address.step.is_zero()) {
            operands.extend(stored.iter().map(|&value| self.node(nest, value)).chain(mask));
        }
        let (index, is_conditional) = (self.accesses.len(), mask.is_some());
        let node = self.add(if is_store { Kind::Store(index) } else { Kind::Load(index) }, ty, &operands);
        self.nodes[node].facts = Facts::unknown(tracked_width(ty).unwrap_or(64));

        self.accesses.push(Access { inst, node, is_store, is_conditional, size, address, layout, position: index });
        Some(node)
    }

    /// Marks what the stores and the roots need, and returns whether all of that has a vector form.
    pub fn mark_live(&mut self) -> bool {
        self.nodes
            .iter_mut()
            .for_each(|data| data.demand = if matches!(data.kind, Kind::Store(_)) { data.bits() } else { 0 });
        self.roots.iter().for_each(|&root| self.nodes[root].demand = self.nodes[root].bits());
        for node in self.nodes.keys().rev() {
            for index in 0..self.nodes[node].operands.len() {
                let (operand, demand) = (self.nodes[node].operands[index], super::narrow::demand_on(self, node, index));
                self.nodes[operand].demand = self.nodes[operand].demand.max(demand);
            }
        }
        !self.nodes.iter().any(|data| data.is_live() && data.kind == Kind::Scalar)
    }
}

/// How a floating-point phi moves, if by an invariant amount and with leave to round otherwise.
pub fn float_step(nest: &Nest<'_, '_>, shape: &Shape, phi: Inst) -> Option<(Opcode, Value)> {
    let (own, step) = (nest.result(phi), nest.row_in(shape, nest.incoming(phi, shape.latch?))?);
    let (opcode, amount) = match nest.view(step) {
        View::Binary { opcode: opcode @ (Opcode::FAdd | Opcode::FSub), left, right } if left == own => (opcode, right),
        View::Binary { opcode: Opcode::FAdd, left, right } if right == own => (Opcode::FAdd, left),
        _ => return None,
    };
    // No trips of an amount that is infinite or a NaN would be a NaN.
    let is_lenient = nest.flags(step).contains(Flags::REASSOC | Flags::NINF | Flags::NNAN | Flags::NSZ);
    (is_lenient && lane_bits(nest.ty(own)).is_some() && nest.is_invariant(shape, amount)).then_some((opcode, amount))
}

/// The table, the subscript and the type of element that `pointer` is made of.
fn subscripted(function: &Function, pointer: Value) -> Option<(Value, Value, Type)> {
    let step = function.defining_inst(pointer).filter(|&inst| function.opcode(inst) == Opcode::Gep)?;
    let [table, subscript] = function.operands(step).try_into().ok()?;
    (lane_bits(function.ty(subscript)) > Some(1)).then(|| (table, subscript, function.detail(step)))
}

fn vector_form(function: &Function, inst: Inst) -> Option<Kind> {
    use {Intrinsic::*, Opcode::*};
    let operation = function.operation(inst);
    let is_mask = |&value: &Value| function.ty(value) == Type::I1;
    let takes_masks = matches!(operation.opcode, And | Or | Xor | Select | ZExt | SExt | Freeze);
    match (operation.opcode, function.intrinsic(inst)) {
        (_, Some(Abs)) => (operation.ty != Type::I1).then_some(Kind::Call(Abs, Flags::NONE)),
        _ if !takes_masks && function.operands(inst).iter().any(is_mask) => None,
        (Opcode::Trunc | FPToSI | FPToUI, _) if operation.ty == Type::I1 => None,
        (Gep | FRem | PtrToAddr | AddrSpaceCast | ExtractElement | ExtractValue, _) => None,
        (
            _,
            Some(
                intrinsic @ (SMax
                | SMin
                | UMax
                | UMin
                | SAddSat
                | UAddSat
                | SSubSat
                | USubSat
                | Bswap
                | Ctpop
                | Fshl
                | Fshr
                | Fabs
                | CopySign
                | Sqrt
                | Fma
                | FMulAdd
                | MinNum
                | MaxNum
                | Floor
                | Ceil
                | Intrinsic::Trunc
                | Rint
                | NearbyInt
                | Round
                | RoundEven
                | SCmp
                | UCmp),
            ),
        ) => Some(Kind::Call(intrinsic, operation.flags)),
        (Call, _) => None,
        _ => Some(Kind::Compute(operation)),
    }
}

fn invariant_facts(function: &Function, value: Value, depth: u32) -> Option<Facts> {
    let bits = function.ty(value).int_bits().filter(|&bits| bits <= 64)?;
    let below = |operand| invariant_facts(function, operand, depth - 1);
    let derived = match function.def(value) {
        Def::Int(number) => Some(Facts::constant(bits, number)),
        Def::Inst(inst) if depth > 0 => match function.view(inst) {
            View::Cast { opcode: opcode @ (Opcode::ZExt | Opcode::SExt), value } => {
                below(value).map(|facts| facts.cast(opcode, Flags::NONE, bits))
            }
            View::Binary { opcode, left, right } => {
                below(left).zip(below(right)).map(|(left, right)| Facts::binary(opcode, Flags::NONE, left, right))
            }
            _ => None,
        },
        _ => None,
    };
    derived.or(Some(Facts::unknown(bits)))
}
