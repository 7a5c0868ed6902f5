//! Writes the body of one vector loop.

use super::carried::{Carried, Operator};
use super::graph::{Kind, Node};
use super::idioms::narrow_range;
use super::memory::{Access, Layout};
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

    /// Takes `value` as lanes twice as wide, and returns their low and high halves, extended by `shift`.
    fn halves(&mut self, value: Value, shift: Opcode) -> [Value; 2] {
        let types = &self.nest.module().types;
        let (element, lanes) = types.as_vector(self.nest.ty(value)).expect("it is a vector");
        let bits = types.bits(element) as i64;
        let pairs = self.nest.cast(BitCast, value, types.vector(Type::int(2 * bits as u32), lanes / 2));
        let low = if shift == LShr {
            self.nest.binary_int(And, pairs, (1 << bits) - 1)
        } else {
            let raised = self.nest.binary_int(Shl, pairs, bits);
            self.nest.binary_int(AShr, raised, bits)
        };
        [low, self.nest.binary_int(shift, pairs, bits)]
    }

    /// For 16-bit lanes, the selector knows the two products and their union as one instruction.
    fn high_product(&mut self, factors: &[Value], is_signed: bool) -> Value {
        let [left, right] = [0, 1].map(|index| self.halves(factors[index], if is_signed { AShr } else { LShr }));
        let [even, odd] = [0, 1].map(|half| self.nest.binary(Mul, left[half], right[half]));
        let types = &self.nest.module().types;
        let bits = types.bits(types.scalar(self.nest.ty(factors[0]))) as i64;
        let (even, odd) = (self.nest.binary_int(LShr, even, bits), self.nest.binary_int(And, odd, -1 << bits));
        let both = self.nest.binary(Or, even, odd);
        self.nest.cast(BitCast, both, self.nest.ty(factors[0]))
    }

    /// The selector knows the limits and the truncation as one instruction.
    fn clamp(&mut self, node: Node, is_signed: bool) -> Value {
        let (data, wide) = (&self.plan.graph.nodes[node], self.operands(node)[0]);
        let (least, most) = narrow_range(data.bits(), is_signed);
        let limited =
            [(Intrinsic::SMax, least), (Intrinsic::SMin, most)].into_iter().fold(wide, |value, (end, limit)| {
                let limit = self.nest.int(self.nest.ty(wide), limit);
                self.nest.apply(end, &[value, limit])
            });
        self.nest.cast(Trunc, limited, self.vector(data.ty))
    }

    /// The selector knows the three steps as one instruction.
    fn sum_of_bytes(&mut self, node: Node) -> Value {
        let mut operands = self.operands(node);
        if self.lanes < 16 {
            let zeros = self.nest.zero(self.nest.ty(operands[1]));
            operands[1] = self.nest.shuffle(operands[1], zeros, &Vec::from_iter(0..16));
        }
        let eights = (0..3).fold(operands[1], |value, _| {
            let [low, high] = self.halves(value, LShr);
            self.nest.binary(Add, low, high)
        });
        let eights = self.nest.cast(BitCast, eights, self.nest.ty(operands[0]));
        self.nest.binary(Add, operands[0], eights)
    }

    /// The selector knows the halves, their products and the sum of those as one instruction.
    fn sum_of_products(&mut self, node: Node) -> Value {
        let operands = self.operands(node);
        let [left, right] = [1, 2].map(|index| self.halves(operands[index], AShr));
        let [even, odd] = [0, 1].map(|half| self.nest.binary(Mul, left[half], right[half]));
        let pairs = self.nest.binary(Add, even, odd);
        self.nest.binary(Add, operands[0], pairs)
    }

    /// The address that access number `index` has in this lane of the current part.
    fn address(&mut self, index: usize, lane: u32) -> Value {
        let graph = &self.plan.graph;
        let (access, trips) = (&graph.accesses[index], i64::from(self.part * self.lanes / graph.fields + lane));
        let start = self.site.starts[index].expect("the access is live");
        let (step, types) = (&access.address.step, &self.nest.module().types);
        if let Some(step @ 1..=0xffff) = step.as_constant() {
            let unit = if matches!(step, 1 | 2 | 4 | 8) {
                Type::int(8 * step as u32)
            } else {
                types.array(Type::I8, step as u64)
            };
            let address = self.nest.element_address(unit, start, self.site.trip);
            return self.nest.offset(address, trips * step);
        }
        let step = self.outside(|body| body.nest.expand(step, Type::I64));
        let trip = self.nest.binary_int(Add, self.site.trip, trips);
        let distance = self.nest.binary(Mul, trip, step);
        self.nest.advance(start, distance)
    }

    /// Makes the next rows stand for `access`, and returns its alignment in any trip.
    fn follow(&mut self, access: &Access) -> Align {
        let (module, attachments) = (self.nest.module(), self.nest.attachments(access.inst));
        // A group is wider than the field that its type's tag names.
        let is_own = !matches!(access.layout, Layout::Group { .. }) && self.plan.graph.fields == 1;
        let kept = self.nest.hints.of(module, attachments).speculated;
        self.nest.editor.origin.attachments = if is_own { kept } else { metadata::Attachments::EMPTY };
        let align = self.nest.detail::<pilaster_ir::Access>(access.inst).align();
        if access.is_conditional { Align::ONE } else { align.min(Align::at_least(access.size as u64)) }
    }

    /// Places one load or store for `access`.
    fn touch<T>(&mut self, access: &Access, write: impl FnOnce(&mut Nest<'_, '_>, Align) -> T) -> T {
        let align = self.follow(access);
        let result = write(self.nest, align);
        self.nest.editor.origin.attachments = metadata::Attachments::EMPTY;
        result
    }

    /// Brings the lanes of a backward access into the order of the loop's other vectors, or out of it.
    fn reverse(&mut self, vector: Value) -> Value {
        if self.plan.graph.is_reversed {
            return vector;
        }
        let unused = self.nest.poison(self.nest.ty(vector));
        self.nest.shuffle(vector, unused, &Vec::from_iter((0..self.lanes).rev()))
    }

    fn load(&mut self, index: usize) -> Value {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let access = &graph.accesses[index];
        let element = graph.nodes[access.node].ty;
        let ty = self.vector(element);
        match access.layout {
            Layout::Uniform => {
                let (key, value) = ((access.node, 0), self.site.starts[index].expect("the access is live"));
                let known = self.invariants.get(&key).copied();
                let vector = known.unwrap_or_else(|| self.outside(|body| body.spread(value, element)));
                *self.invariants.entry(key).or_insert(vector)
            }
            Layout::Forward | Layout::Backward | Layout::Blended | Layout::Merged => {
                let address = self.address(index, if access.layout == Layout::Backward { lanes - 1 } else { 0 });
                let vector = self.touch(access, |nest, align| nest.load(ty, address, align));
                if access.layout == Layout::Backward { self.reverse(vector) } else { vector }
            }
            Layout::Masked => {
                let arguments = [self.address(index, 0), self.operands(access.node)[0], self.nest.zero(ty)];
                apply_with_flags(self.nest, Intrinsic::MaskedLoad, Flags::NONE, ty, &arguments)
            }
            Layout::Group { leader, field, fields } => {
                if self.groups.iter().all(|group| group.0 != leader) {
                    let (address, ty) =
                        (self.address(leader, 0), self.nest.module().types.vector(element, lanes * fields));
                    let whole = self.touch(&graph.accesses[leader], |nest, align| nest.load(ty, address, align));
                    self.groups.push((leader, whole, shuffles::split(self.nest, whole, fields)));
                }
                self.groups.iter().find(|group| group.0 == leader).expect("it has been loaded").2[field as usize]
            }
            Layout::Scattered => (0..lanes).fold(self.nest.poison(ty), |vector, lane| {
                let address = self.address(index, lane);
                let value = self.touch(access, |nest, align| nest.load(element, address, align));
                self.nest.insert_lane(vector, value, lane)
            }),
            Layout::Indexed(entry) => {
                let (subscripts, table) =
                    (self.operands(access.node)[0], self.site.starts[index].expect("the access is live"));
                let data = &graph.nodes[graph.nodes[access.node].operands[0]];
                let extension = if data.is_signed || data.width == data.bits() { SExt } else { ZExt };
                (0..lanes).fold(self.nest.poison(ty), |vector, lane| {
                    let subscript = self.nest.extract_lane(subscripts, lane);
                    let subscript = self.nest.cast(extension, subscript, Type::I64);
                    let address = self.nest.element_address(entry, table, subscript);
                    let value = self.touch(access, |nest, align| nest.load(element, address, align));
                    self.nest.insert_lane(vector, value, lane)
                })
            }
        }
    }

    fn store(&mut self, index: usize) {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let (access, operands) = (&graph.accesses[index], self.operands(graph.accesses[index].node));
        let (place, value) = match access.layout {
            Layout::Uniform | Layout::Indexed(_) => return,
            Layout::Forward => ((index, 0), operands[0]),
            Layout::Backward => ((index, lanes - 1), self.reverse(operands[0])),
            Layout::Merged => ((index, 0), self.latest(&operands)),
            Layout::Blended => {
                let old = self.load(index);
                ((index, 0), self.nest.select(operands[1], operands[0], old))
            }
            Layout::Masked => {
                let mask =
                    operands[2..].chunks(2).fold(operands[1], |mask, store| self.nest.binary(Or, mask, store[1]));
                let arguments = [self.latest(&operands), self.address(index, 0), mask];
                self.nest.call_intrinsic(Type::VOID, Intrinsic::MaskedStore, &arguments);
                return;
            }
            Layout::Group { .. } if access.position != index => return,
            Layout::Group { leader, fields, .. } => ((leader, 0), self.interleave(leader, fields)),
            Layout::Scattered => {
                return (0..lanes).for_each(|lane| {
                    let (value, address) = (self.nest.extract_lane(operands[0], lane), self.address(index, lane));
                    self.touch(access, |nest, align| nest.store(value, address, align));
                });
            }
        };
        let address = self.address(place.0, place.1);
        self.touch(&graph.accesses[place.0], |nest, align| nest.store(value, address, align));
    }

    /// What is left by a store and those that it stands for, in the lanes that any of them writes.
    fn latest(&mut self, operands: &[Value]) -> Value {
        let mut stores = operands[2..].chunks(2).chain([&operands[..2]]);
        let first = stores.next().expect("there is the store itself")[0];
        stores.fold(first, |value, store| self.nest.select(store[1], store[0], value))
    }

    /// The values that a group of stores writes, in the order of their addresses.
    fn interleave(&mut self, leader: usize, fields: u32) -> Value {
        let graph = &self.plan.graph;
        let member = |field| {
            let access = graph.accesses.iter().find(|access| access.layout == Layout::Group { leader, field, fields });
            access.expect("a group of stores is complete").node
        };
        let stores = SmallVec::<[Node; 4]>::from_iter((0..fields).map(member));
        if let Some(moved) = self.rearrange(&stores) {
            return moved;
        }
        let values = SmallVec::<[Value; 4]>::from_iter(stores.iter().map(|&store| self.operands(store)[0]));
        shuffles::join(self.nest, &values)
    }

    /// One shuffle for `stores` that only copy the fields of another record, or fill some with one invariant.
    fn rearrange(&mut self, stores: &[Node]) -> Option<Value> {
        let (graph, lanes) = (&self.plan.graph, self.lanes);
        let (mut record, mut filler, mut picks) = (None, None, SmallVec::<[Option<u32>; 4]>::new());
        for source in stores.iter().map(|&store| graph.nodes[store].operands[0]) {
            picks.push(match graph.nodes[source].kind {
                Kind::Invariant(value) if *filler.get_or_insert(value) == value => None,
                Kind::Load(index)
                    if let Layout::Group { leader, field, fields } = graph.accesses[index].layout
                        && *record.get_or_insert((leader, fields)) == (leader, fields) =>
                {
                    Some(field)
                }
                _ => return None,
            });
        }
        let (leader, fields) = record?;
        let whole = self.groups.iter().find(|group| group.0 == leader)?.1;
        let rest = filler.map_or(whole, |filler| self.outside(|body| splat(body.nest, filler, lanes * fields)));
        let mask = (0..lanes)
            .flat_map(|lane| picks.iter().map(move |pick| pick.map_or(lanes * fields, |field| lane * fields + field)));
        Some(self.nest.shuffle(whole, rest, &Vec::from_iter(mask)))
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
