//! The blocks around the vector loops: the checks that lead into them, and the way on to the scalar loop or its exit.

use super::body::{self, Site, apply_with_flags};
use super::carried::{Carried, Operator};
use super::graph::{Kind, float_step};
use super::memory::{Layout, Region};
use super::{Plan, Stage};
use crate::loops::evolution::{Assumption, Reading};
use crate::loops::{Nest, Shape};

use alloc::vec::Vec;
use pilaster_ir::IntPredicate::*;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// How the way round a vector loop is weighed against the way into it.
const LEAVING: [u32; 2] = [1, 3];

struct Frame<'f, 'a, 'm> {
    nest: &'f mut Nest<'a, 'm>,
    plan: &'f Plan,
    /// The block that is being written.
    block: Block,
    /// How many trips the vector loops may run, and how many they have.
    trips: Value,
    done: Value,
    /// What each carried value is after those.
    carried: Vec<Value>,
    origin: Origin,
}

pub fn build(nest: &mut Nest<'_, '_>, shape: &Shape, plan: &Plan) {
    if plan.may_finish {
        nest.close(shape, &shape.blocks);
    }
    nest.enter_preheader(shape);
    let mut counts = Vec::from_iter(plan.counts.iter().map(|count| nest.expand_count(count)));
    if counts.len() > 1 {
        // An exit that the first trip does not reach may have poison for its bound.
        counts.iter_mut().for_each(|count| *count = frozen(nest, *count));
    }
    let least = counts.into_iter().reduce(|least, count| nest.apply(Intrinsic::UMin, &[least, count]));
    let trips = nest.binary_int(Add, least.expect("the loop has an exit"), plan.may_finish.into());
    let (jump, origin, done) = (nest.terminator(shape.preheader), nest.editor.origin, nest.int(Type::I64, 0));
    let scalar = nest.editor.split_before(jump);
    let jump = nest.terminator(shape.preheader);
    nest.editor.erase(jump);
    nest.editor.position = Position::End(shape.preheader);
    let carried = plan.carried.iter().map(|own| own.first).collect();
    let mut frame = Frame { nest, plan, block: shape.preheader, trips, done, carried, origin };
    let mut sources = Vec::new();
    let is_short = frame.nest.icmp_int(Ult, trips, plan.stages[plan.stages.len() - 1].step());
    sources.extend(frame.leave_if(is_short, scalar));
    let clashes = frame.clashes();
    sources.extend(frame.leave_if(clashes, scalar));
    let starts = frame.starts();
    plan.stages.iter().for_each(|&stage| frame.add_stage(stage, &starts));
    frame.store_finally(shape, &starts);
    frame.resume(shape, scalar, sources);
}

fn frozen(nest: &mut Nest<'_, '_>, value: Value) -> Value {
    if nest.as_int(value).is_some() { value } else { nest.unary(Freeze, value) }
}

impl Stage {
    fn step(self) -> i64 {
        (self.lanes * self.parts).into()
    }
}

impl Frame<'_, '_, '_> {
    fn switch_to(&mut self, block: Block) {
        self.block = block;
        self.nest.editor.at(Position::End(block)).origin = self.origin;
    }

    /// Branches to `target` or goes on in a new block. Returns the source of the edge, unless it is never taken.
    fn leave_if(&mut self, condition: Value, target: Block) -> Option<Block> {
        (self.nest.as_int(condition) != Some(0)).then(|| {
            let (source, next) = (self.block, self.nest.editor.add_block_after(self.block));
            let module = self.nest.module();
            self.nest.editor.origin.attachments =
                self.nest.hints.with_weights(module, metadata::Attachments::EMPTY, LEAVING);
            self.nest.cond_br(condition, target, next);
            self.switch_to(next);
            source
        })
    }

    /// Whether a false assumption, or a dependence that was not known before, forbids the vector loops.
    fn clashes(&mut self) -> Value {
        let (Plan { graph, dependences, stages, .. }, mut causes) = (self.plan, Vec::new());
        for Assumption { number, least, most } in &graph.assumptions {
            // With 32-bit steps and counts nothing overflows, so what holds at both ends holds between them.
            causes.push(self.nest.icmp_int(Ugt, self.trips, i32::MAX.into()));
            let last_trip = self.nest.binary_int(Sub, self.trips, 1);
            for end in [self.nest.expand(&number.start, Type::I64), self.nest.expand_at(number, Type::I64, last_trip)] {
                let beyond = self.nest.binary_int(Sub, end, *least);
                causes.push(self.nest.icmp_int(Ugt, beyond, most - least));
            }
        }
        for gap in &dependences.gaps {
            let (least, most) = gap.clashing(stages[0].lanes);
            let distance = self.nest.expand(&gap.distance, Type::I64);
            let beyond = self.nest.binary_int(Sub, distance, least);
            causes.push(self.nest.icmp_int(Ule, beyond, most - least));
        }
        for pair in &dependences.disjoint {
            let [first, second] = pair.each_ref().map(|region| self.bounds(region));
            let (below, above) = (self.nest.icmp(Ult, first.0, second.1), self.nest.icmp(Ult, second.0, first.1));
            causes.push(self.nest.binary(And, below, above));
        }
        // An access that no trip makes may have poison for its address, which must not hide another cause.
        let may_be_poison = graph.accesses.iter().any(|access| access.is_conditional);
        causes.into_iter().fold(self.nest.int(Type::I1, 0), |any, cause| {
            let cause = if may_be_poison { frozen(self.nest, cause) } else { cause };
            self.nest.binary(Or, any, cause)
        })
    }

    /// The first address of the region, and the one behind it.
    fn bounds(&mut self, Region { address, size }: &Region) -> (Value, Value) {
        let last_trip = self.nest.binary_int(Sub, self.trips, 1);
        let (first, step) = (self.nest.expand(&address.start, Type::I64), self.nest.expand(&address.step, Type::I64));
        let distance = self.nest.binary(Mul, last_trip, step);
        let last = self.nest.binary(Add, first, distance);
        let [low, high] = match address.step.as_constant() {
            Some(0..) => [first, last],
            Some(_) => [last, first],
            None => [Intrinsic::UMin, Intrinsic::UMax].map(|end| self.nest.apply(end, &[first, last])),
        };
        (low, self.nest.binary_int(Add, high, *size))
    }

    fn starts(&mut self) -> Vec<Option<Value>> {
        let graph = &self.plan.graph;
        let start = |access: &super::memory::Access| {
            let data = Some(&graph.nodes[access.node]).filter(|data| data.is_live())?;
            let address = self.nest.expand(&access.address.start, Type::PTR);
            let is_loaded = access.layout == Layout::Uniform && !access.is_store;
            Some(if is_loaded { self.nest.load(data.ty, address, Align::ONE) } else { address })
        };
        graph.accesses.iter().map(start).collect()
    }

    /// Makes the stores to one address as the last of the vector loops' trips would have.
    fn store_finally(&mut self, shape: &Shape, starts: &[Option<Value>]) {
        for (store, address) in self.plan.graph.accesses.iter().zip(starts).filter(|pair| pair.0.is_final_store()) {
            let value = self.value_in(shape, self.nest.operand(store.inst, 0), self.done, false);
            self.nest.store(value, address.expect("a store is live"), Align::ONE);
        }
    }

    fn add_stage(&mut self, stage: Stage, starts: &[Option<Value>]) {
        let end = self.nest.binary_int(And, self.trips, -stage.step());
        let is_empty = match self.plan.stages.len() {
            1 => self.nest.int(Type::I1, 0),
            _ => self.nest.icmp(Eq, end, self.done),
        };
        if self.nest.as_int(is_empty) == Some(-1) {
            return;
        }
        let join = self.nest.editor.add_block_after(self.block);
        let skipping = self.leave_if(is_empty, join);
        let (before, block) = (self.block, self.nest.editor.add_block_after(self.block));
        self.nest.br(block);
        self.nest.finished.insert(block);
        self.switch_to(block);
        let trip = self.nest.phi(Type::I64, &[self.done], &[before]);
        let site = Site { before, block, first_trip: self.done, trip, starts };
        let ends = body::write(self.nest, self.plan, site, stage, &self.carried);
        self.switch_to(block);
        let (step, phi) =
            (self.nest.int(Type::I64, stage.step()), self.nest.defining_inst(trip).expect("it was just made"));
        let next = self.nest.compute(Operation::new(Add, Type::I64).with_flags(Flags::NUW), &[trip, step]);
        self.nest.editor.push_entry(phi, next, block);
        let (is_last, after) = (self.nest.icmp(Eq, next, end), self.nest.editor.add_block_after(block));
        self.nest.cond_br(is_last, after, block);
        self.switch_to(after);
        let (plan, entries) = (self.plan, core::mem::take(&mut self.carried));
        let finish = |((own, ends), &entry): ((&Carried, Vec<Value>), &Value)| self.finish(own, &ends, entry, stage);
        self.carried = plan.carried.iter().zip(ends).zip(&entries).map(finish).collect();
        self.nest.br(join);
        self.switch_to(join);
        for (value, entry) in self.carried.iter_mut().zip(entries) {
            if let Some(skipping) = skipping {
                *value = self.nest.phi(self.nest.ty(entry), &[*value, entry], &[after, skipping]);
            }
        }
        self.done = end;
    }

    /// What a carried value is after a vector loop, from what its vectors are.
    fn finish(&mut self, own: &Carried, ends: &[Value], entry: Value, stage: Stage) -> Value {
        use Intrinsic::*;
        let (nest, ty) = (&mut *self.nest, self.plan.graph.nodes[own.node].ty);
        let reduction = match own.operator {
            None => return nest.extract_lane(ends[0], stage.lanes - 1),
            Some(Operator::Last(source)) if self.plan.graph.nodes[source].is_invariant() => ReduceOr,
            Some(Operator::Last(_)) => ReduceSMax,
            Some(Operator::Reduce(reduction)) => reduction,
        };
        let flags = match reduction {
            ReduceFAdd | ReduceFMul => Flags::REASSOC,

            _ => Flags::NONE,
        };
        let combine = |nest: &mut Nest<'_, '_>, x: Value, y: Value| {
            let (ty, binary) = (
                nest.ty(x),
                [
                    (ReduceAdd, Add),
                    (ReduceMul, Mul),
                    (ReduceAnd, And),
                    (ReduceOr, Or),
                    (ReduceXor, Xor),
                    (ReduceFAdd, FAdd),
                    (ReduceFMul, FMul),
                ],
            );
            let extremum = match reduction {
                _ if let Some(&(_, opcode)) = binary.iter().find(|pair| pair.0 == reduction) => {
                    return nest.compute(Operation::new(opcode, ty).with_flags(flags), &[x, y]);
                }
                ReduceSMax => SMax,
                ReduceSMin => SMin,
                ReduceUMax => UMax,
                ReduceUMin => UMin,
                ReduceFMax => MaxNum,
                _ => MinNum,
            };
            apply_with_flags(nest, extremum, flags, ty, &[x, y])
        };
        let lanes = ends[1..].iter().fold(ends[0], |all, &end| combine(nest, all, end));
        if let Some(Operator::Last(source)) = own.operator {
            let note = apply_with_flags(nest, reduction, flags, ty, &[lanes]);
            let last = match &self.plan.graph.nodes[source].kind {
                Kind::Invariant(value) => *value,
                Kind::Counter(evolution) => {
                    let trips = nest.cast(ZExt, note, Type::I64);
                    let trip = nest.binary_int(Sub, trips, 1);
                    nest.expand_at(evolution, nest.ty(entry), trip)
                }
                _ => unreachable!("the source is free"),
            };
            let is_unset = nest.icmp_int(Eq, note, 0);
            return nest.select(is_unset, entry, last);
        }
        match reduction {
            ReduceFAdd | ReduceFMul => apply_with_flags(nest, reduction, flags, ty, &[entry, lanes]),
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor => {
                let total = apply_with_flags(nest, reduction, flags, ty, &[lanes]);
                combine(nest, entry, total)
            }
            _ => apply_with_flags(nest, reduction, flags, ty, &[lanes]),
        }
    }

    /// What `value`, a counter or a carried value, is in trip number `trip`. For `is_phi`, at the top of that trip.
    fn value_in(&mut self, shape: &Shape, value: Value, trip: Value, is_phi: bool) -> Value {
        let is_own =
            |own: &Carried| if is_phi { own.phi == value } else { own.next == value && own.operator.is_some() };
        if let Some(index) = self.plan.carried.iter().position(is_own) {
            return self.carried[index];
        }
        let Some(inst) = self.nest.row_in(shape, value) else { return value };
        if is_phi && let Some((step, amount)) = float_step(self.nest, shape, inst) {
            let trip = self.nest.cast(SIToFP, trip, self.nest.ty(value));
            let distance = self.nest.binary(FMul, trip, amount);
            return self.nest.binary(step, self.nest.incoming(inst, shape.preheader), distance);
        }
        let evolution = self.nest.evolution(shape, value, Reading::Wrapping).expect("the plan has found it");
        self.nest.expand_at(&evolution, self.nest.ty(value), trip)
    }

    /// Goes on to the exit, or to the block `scalar` in front of the loop. `sources` lead there with no trip done.
    fn resume(&mut self, shape: &Shape, scalar: Block, mut sources: Vec<Block>) {
        // The phis of the header name the block in front of it, and their evolutions must find that.
        let shape = &Shape { preheader: scalar, ..shape.clone() };
        if self.plan.may_finish {
            let (exit, last_trip) = (shape.exits[0].1, self.nest.binary_int(Sub, self.trips, 1));
            let phis = Vec::from_iter(self.nest.phis(exit));
            let values = Vec::from_iter(
                phis.iter().map(|&phi| self.value_in(shape, self.nest.operand(phi, 0), last_trip, false)),
            );
            let is_done = self.nest.icmp(Eq, self.done, self.trips);
            if let Some(source) = self.leave_if(is_done, exit) {
                phis.into_iter().zip(values).for_each(|(phi, value)| self.nest.editor.push_entry(phi, value, source));
            }
        }
        let phis = Vec::from_iter(self.nest.phis(shape.header));
        let values =
            Vec::from_iter(phis.iter().map(|&phi| self.value_in(shape, self.nest.result(phi), self.done, true)));
        self.nest.br(scalar);
        sources.push(self.block);
        self.nest.editor.position = Position::Start(scalar);
        for (phi, value) in phis.into_iter().zip(values) {
            let index = self.nest.incoming_index(phi, scalar).expect("it is the preheader");
            let mut entries = alloc::vec![self.nest.operand(phi, index); sources.len() - 1];
            entries.push(value);
            let first =
                if let [only] = entries[..] { only } else { self.nest.phi(self.nest.ty(value), &entries, &sources) };
            self.nest.editor.set_operand(phi, index, first);
        }
    }
}
