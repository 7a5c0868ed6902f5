//! Writes the body of one vector loop.

mod accesses;
mod patterns;

use super::carried::{Carried, Operator};
use super::graph::{Kind, Node};
use super::narrow::{operand_width, short_product};
use super::{Plan, Stage, shuffles};
use crate::loops::Nest;
use crate::loops::evolution::Evolution;
use crate::scalarize::splat;
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Where a vector loop is.
pub struct Site<'s> {
    /// Its preheader, which has its terminator.
    pub before: Block,
    pub block: Block,
    /// The number of its first trip, and that of the current one.
    pub first_trip: Value,
    pub trip: Value,
    /// For each live access, its address in trip 0; for a uniform one, its value.
    pub starts: &'s [Option<Value>],
}

pub struct Body<'b, 'a, 'm> {
    nest: &'b mut Nest<'a, 'm>,
    plan: &'b Plan,
    site: Site<'b>,
    lanes: u32,
    part: u32,
    /// What has been made for the current part, by node and width.
    made: HashMap<(Node, u32), Value>,
    invariants: HashMap<(Node, u32), Value>,
    counters: Vec<Counter>,
    /// The wide loads of the current part: the leader, all that was loaded, and its fields.
    groups: Vec<(usize, Value, shuffles::Fields)>,
    /// For each carried value of an earlier trip, the vector of the previous part.
    previous: SmallVec<[(Node, Value); 2]>,
}

struct Counter {
    key: (Node, u32),
    phi: Value,
    current: Value,
    step: Value,
}

/// Fills the loop, given what each carried value is on entry. Returns the vectors that each has at the end of a trip.
pub fn write(nest: &mut Nest<'_, '_>, plan: &Plan, site: Site<'_>, stage: Stage, entries: &[Value]) -> Vec<Vec<Value>> {
    let (made, invariants, counters) = Default::default();
    let (groups, previous, lanes) = (Vec::new(), SmallVec::new(), stage.lanes * plan.graph.fields);
    let mut body = Body { nest, plan, site, lanes, part: 0, made, invariants, counters, groups, previous };
    let mut phis = Vec::new();
    for (own, &entry) in plan.carried.iter().zip(entries) {
        let first = body.outside(|body| body.first_vector(own, entry));
        let count = if own.operator.is_some() { stage.parts } else { 1 };
        phis.push(Vec::from_iter((0..count).map(|_| body.phi(first))));
        body.previous.extend(own.operator.is_none().then(|| (own.node, phis[phis.len() - 1][0])));
    }
    let mut ends = phis.clone();
    for part in 0..stage.parts as usize {
        let sums = plan.carried.iter().zip(&phis).filter(|(own, _)| own.operator.is_some());
        body.made.extend(sums.map(|(own, phis)| ((own.node, body_width(plan, own.node)), phis[part])));
        body.write_part();
        let latest =
            Vec::from_iter(plan.carried.iter().map(|own| body.get(own.next_node, plan.graph.nodes[own.node].bits())));
        for ((own, ends), end) in plan.carried.iter().zip(&mut ends).zip(latest) {
            ends[if own.operator.is_some() { part } else { 0 }] = end;
            body.previous.iter_mut().filter(|pair| pair.0 == own.node).for_each(|pair| pair.1 = end);
        }
        body.next_part();
    }
    let counters = body.counters.iter().map(|counter| (counter.phi, counter.current));
    for (phi, end) in phis.iter().flatten().copied().zip(ends.iter().flatten().copied()).chain(counters) {
        let phi = body.nest.defining_inst(phi).expect("it was just made");
        body.nest.editor.push_entry(phi, end, body.site.block);
    }
    ends
}

/// The width under which a node's own vector is filed.
fn body_width(plan: &Plan, node: Node) -> u32 {
    let data = &plan.graph.nodes[node];
    if data.ty == Type::I1 { 1 } else { data.width }
}

impl Body<'_, '_, '_> {
    fn vector(&self, element: Type) -> Type {
        self.nest.module().types.vector(element, self.lanes)
    }

    fn lane_type(&self, node: Node, width: u32) -> Type {
        let ty = self.plan.graph.nodes[node].ty;
        if ty.is_int() { Type::int(width) } else { ty }
    }

    fn outside<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (position, end) = (self.nest.editor.position, self.nest.terminator(self.site.before));
        self.nest.editor.position = Position::Before(end);
        let result = write(self);
        self.nest.editor.position = position;
        result
    }

    fn phi(&mut self, first: Value) -> Value {
        let (ty, editor) = (self.nest.ty(first), &mut self.nest.editor);
        let position = core::mem::replace(&mut editor.position, Position::Start(self.site.block));
        let phi = editor.phi(ty, &[first], &[self.site.before]);
        editor.position = position;
        phi
    }

    /// A sum starts at nothing in each lane, and its entry is added at the end.
    fn first_vector(&mut self, own: &Carried, entry: Value) -> Value {
        use Intrinsic::*;
        let (module, ty) = (self.nest.module(), self.plan.graph.nodes[own.node].ty);
        let lanes = match self.plan.graph.nodes[own.next_node].kind {
            Kind::SumOfBytes => self.lanes.max(16) * 8 / self.plan.graph.nodes[own.node].bits(),
            Kind::SumOfProducts => self.lanes / 2,
            _ => self.lanes,
        };
        let float =
            |number: f32| if ty == Type::FLOAT { number.to_bits().into() } else { f64::from(number).to_bits().into() };
        let vector = module.types.vector(ty, lanes);
        match own.operator {
            Some(Operator::Reduce(ReduceAdd | ReduceOr | ReduceXor) | Operator::Last(_)) => self.nest.zero(vector),
            Some(Operator::Reduce(ReduceMul)) => self.nest.int(vector, 1),
            Some(Operator::Reduce(ReduceAnd)) => self.nest.int(vector, -1),
            Some(Operator::Reduce(ReduceFAdd)) => self.nest.float(vector, float(-0.0)),
            Some(Operator::Reduce(ReduceFMul)) => self.nest.float(vector, float(1.0)),
            _ => splat(self.nest, entry, lanes),
        }
    }

    fn write_part(&mut self) {
        let plan = self.plan;
        for (node, data) in plan.graph.nodes.entries().filter(|(_, data)| data.is_live()) {
            self.nest.editor.origin = Origin { location: data.location, ..Origin::NONE };
            let value = match data.kind {
                Kind::Load(index) => self.load(index),
                Kind::Store(index) => {
                    self.store(index);
                    continue;
                }
                Kind::Compute(operation) => self.compute(node, operation),
                Kind::Call(intrinsic, flags) => self.call(node, intrinsic, flags),
                Kind::SumOfBytes => self.sum_of_bytes(node),
                Kind::HighProduct { is_signed } => {
                    let factors = self.operands(node);
                    self.high_product(&factors, is_signed)
                }
                Kind::Clamp { is_signed } => self.clamp(node, is_signed),
                Kind::SumOfProducts => self.sum_of_products(node),
                _ => continue,
            };
            self.made.insert((node, body_width(plan, node)), value);
        }
    }

    fn next_part(&mut self) {
        self.made.clear();
        self.groups.clear();
        self.part += 1;
        for counter in &mut self.counters {
            counter.current = self.nest.binary(Add, counter.current, counter.step);
        }
    }

    /// The node's vector, with lanes of `width` bits.
    fn get(&mut self, node: Node, width: u32) -> Value {
        let (plan, key) = (self.plan, (node, width));
        if let Some(&value) = self.made.get(&key).or(self.invariants.get(&key)) {
            return value;
        }
        let (data, ty) = (&plan.graph.nodes[node], self.lane_type(node, width));
        let value = match data.kind {
            Kind::Invariant(value) => {
                let vector = self.outside(|body| match data.signed_bits().min(data.unsigned_bits()) {
                    // Extended as a vector, it shows the selector that a product needs only its low halves.
                    ..=32 if ty == Type::I64 && !body.nest.is_constant(value) => {
                        let (halves, ty) = (body.spread(value, Type::I32), body.vector(ty));
                        body.nest.cast(if data.unsigned_bits() <= 32 { ZExt } else { SExt }, halves, ty)
                    }
                    _ => body.spread(value, ty),
                });
                self.invariants.insert(key, vector);
                vector
            }
            Kind::Counter(ref evolution) => self.counter(key, evolution),
            Kind::Previous(source) if width == data.width => {
                let earlier = self.previous.iter().find(|pair| pair.0 == node).expect("it is carried").1;
                let (current, mask) = (self.get(source, width), Vec::from_iter(self.lanes - 1..2 * self.lanes - 1));
                self.nest.shuffle(earlier, current, &mask)
            }
            _ => {
                assert!(width != body_width(plan, node), "a node comes before its users");
                let (own, ty) = (self.get(node, data.width), self.vector(ty));
                self.nest.resize(if data.is_signed { SExt } else { ZExt }, own, ty)
            }
        };
        self.made.insert(key, value);
        value
    }

    fn spread(&mut self, value: Value, ty: Type) -> Value {
        let value = self.nest.cast(Trunc, value, ty);
        splat(self.nest, value, self.lanes)
    }

    fn counter(&mut self, key: (Node, u32), evolution: &Evolution) -> Value {
        if let Some(counter) = self.counters.iter().find(|counter| counter.key == key) {
            return counter.current;
        }
        let (module, ty) = (self.nest.module(), Type::int(key.1));
        let (first, step) = self.outside(|body| {
            let first = body.nest.expand_at(evolution, ty, body.site.first_trip);
            let step = body.nest.expand(&evolution.step, ty);
            let whole = body.nest.binary_int(Mul, step, body.lanes.into());
            let [first, step, whole] = [first, step, whole].map(|value| splat(body.nest, value, body.lanes));
            let flip = if body.plan.graph.is_reversed { body.lanes - 1 } else { 0 };
            let numbers = Vec::from_iter((0..body.lanes).map(|lane| module.int(ty, (lane ^ flip).into())));
            let numbers = body.nest.constant(module.aggregate(body.vector(ty), &numbers));
            let offsets = body.nest.binary(Mul, step, numbers);
            (body.nest.binary(Add, first, offsets), whole)
        });
        let phi = self.phi(first);
        self.counters.push(Counter { key, phi, current: phi, step });
        phi
    }

    fn operands(&mut self, node: Node) -> SmallVec<[Value; 4]> {
        let graph = &self.plan.graph;
        let operands = graph.nodes[node].operands.iter().enumerate();
        operands.map(|(index, &operand)| self.get(operand, operand_width(graph, node, index))).collect()
    }

    fn compute(&mut self, node: Node, operation: Operation) -> Value {
        let (data, operands) = (&self.plan.graph.nodes[node], self.operands(node));
        let ty = self.vector(self.lane_type(node, body_width(self.plan, node)));
        // Bits that nothing depends on may be anything, and a sum's terms come in another order.
        let mut operation = Operation { ty, flags: operation.flags & Flags::FAST, ..operation };
        match operation.opcode {
            Trunc | ZExt | SExt => return self.nest.cast(operation.opcode, operands[0], ty),
            Mul if let Some(is_signed) = short_product(&self.plan.graph, node) => {
                let (low, high) =
                    (self.nest.binary(Mul, operands[0], operands[1]), self.high_product(&operands, is_signed));
                let halves = shuffles::zip(self.nest, low, high, 1);
                return self.nest.cast(BitCast, halves, ty);
            }
            ICmp => {
                let predicate = IntPredicate::from(operation.detail);
                let is_natural = |&operand: &Node| self.plan.graph.nodes[operand].unsigned_bits() < data.width;
                // The machine compares signed lanes.
                let signed = IntPredicate::ALL.iter().rfind(|form| form.unsigned() == predicate.unsigned());
                operation.detail = match signed {
                    Some(&signed) if data.operands.iter().all(is_natural) => signed,
                    _ if data.is_signed => predicate,
                    _ => predicate.unsigned(),
                }
                .into();
            }
            _ => {}
        }
        self.nest.compute(operation, &operands)
    }

    fn call(&mut self, node: Node, intrinsic: Intrinsic, flags: Flags) -> Value {
        let mut operands = self.operands(node);
        let intrinsic = match intrinsic {
            Intrinsic::SMax if !self.plan.graph.nodes[node].is_signed => Intrinsic::UMax,
            Intrinsic::SMin if !self.plan.graph.nodes[node].is_signed => Intrinsic::UMin,
            _ => intrinsic,
        };
        operands.extend((intrinsic == Intrinsic::Abs).then(|| self.nest.int(Type::I1, 0)));
        apply_with_flags(self.nest, intrinsic, flags, self.nest.ty(operands[0]), &operands)
    }
}

pub fn apply_with_flags(
    nest: &mut Nest<'_, '_>,
    intrinsic: Intrinsic,
    flags: Flags,
    ty: Type,
    arguments: &[Value],
) -> Value {
    let mut operands = SmallVec::<[Value; 4]>::from_slice(arguments);
    operands.push(nest.function_mut().intern(Type::PTR, Def::Intrinsic(intrinsic)));
    nest.compute(Operation::new(Call, ty).with_flags(flags).with_detail(CallSite::PLAIN), &operands)
}
