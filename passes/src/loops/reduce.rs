//! Gives the addresses in an innermost loop forms that an instruction's operand can hold.
//!
//! An address becomes an invariant base, plus a counter that the loop has anyway times 1, 2, 4 or 8, plus a constant.
//! Failing that it gets a pointer of its own, which each trip advances. Addresses a constant apart share either.
//! A bound that is a maximum only so that the test can be for equality goes as well.

use super::evolution::{Evolution, Reading};
use super::linear::Linear;
use super::{Nest, Shape};
use crate::bytes::int_of_size;
use pilaster_ir::*;

/// Bases and pointers that a loop is given. Each takes a register.
const MAX_STREAMS: usize = 10;
/// Rows of a loop that is taken to have those registers.
const MAX_SIZE: usize = 400;

/// The addresses that are a constant distance from `value`.
struct Stream {
    address: Evolution,
    value: Value,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    for shape in nest.shapes().iter() {
        let Some(latch) = shape.latch else { continue };
        if shape.is_innermost && !shape.has_calls && shape.size <= MAX_SIZE {
            reduce_addresses(nest, shape, latch);
        }
        nest.changed |= cfg!(feature = "extra-passes") && drop_maximum(nest, shape, latch).is_some();
        sink_increments(nest, shape, latch);
    }
}

/// `i != max(n, first)  ==>  i < n`, for a counter that the first trip tests as `first` and that moves up by one.
fn drop_maximum(nest: &mut Nest<'_, '_>, shape: &Shape, latch: Block) -> Option<()> {
    let is_back = nest.successors(latch)[0] == shape.header;
    let (IntPredicate::Ne, x, y) = nest.condition_of(latch, usize::from(!is_back))? else { return None };
    let (counter, bound) = if nest.is_invariant(shape, y) { (x, y) } else { (y, x) };
    let maximum = nest
        .defining_inst(bound)
        .filter(|&inst| nest.is_invariant(shape, bound) && nest.opcode(inst) != Opcode::Phi)?;
    let (reading, arms) = as_maximum(nest, shape, maximum)?;
    let moving = nest.evolution(shape, counter, Reading::Wrapping).filter(|moving| moving.step == 1.into())?;
    let is_first = |arm| nest.evolution(shape, arm, Reading::Wrapping).is_some_and(|own| own.start == moving.start);
    let limit = arms[1 - arms.iter().position(|&arm| is_first(arm))?];
    let less = if reading == Reading::Signed { IntPredicate::Slt } else { IntPredicate::Ult };
    let branch = nest.terminator(latch);
    let (old, test) = (
        nest.operand(branch, 0),
        nest.before(branch).icmp(if is_back { less } else { less.inverse() }, counter, limit),
    );
    nest.editor.set_operand(branch, 0, test);
    nest.editor.erase_if_dead(old);
    Some(())
}

/// The two numbers that `inst` chooses the greater of. One arm of a `select` may be one more than what is compared.
fn as_maximum(nest: &Nest<'_, '_>, shape: &Shape, inst: Inst) -> Option<(Reading, [Value; 2])> {
    let (condition, then, otherwise) = match (nest.intrinsic(inst), nest.view(inst)) {
        (Some(Intrinsic::SMax), _) => return Some((Reading::Signed, [0, 1].map(|index| nest.operand(inst, index)))),
        (Some(Intrinsic::UMax), _) => return Some((Reading::Unsigned, [0, 1].map(|index| nest.operand(inst, index)))),
        (_, View::Select { condition, then, otherwise }) => (condition, then, otherwise),
        _ => return None,
    };
    let (predicate, x, y) = nest.comparison(condition, true).filter(|test| !test.0.is_equality())?;
    let (more, less) =
        if matches!(predicate.unsigned(), IntPredicate::Ugt | IntPredicate::Uge) { (x, y) } else { (y, x) };
    let (reading, is_strict) =
        (Reading::of(predicate), matches!(predicate.unsigned(), IntPredicate::Ugt | IntPredicate::Ult));
    // An arm that is not chosen must not be poison, so it adds one only to a number below a small constant.
    let has_room = nest.as_int(less).is_some_and(|less| (0..i8::MAX.into()).contains(&less));
    let excess = |arm: Value, compared: Value| match nest.defining_inst(arm) {
        _ if arm == compared => Some(0),
        Some(sum) => {
            let is_next = matches!(nest.view(sum), View::Binary { opcode: Opcode::Add, left, right } if (left, nest.as_int(right)) == (more, Some(1)));
            (is_next && compared == more && has_room && nest.flags(sum).contains(reading.flag())).then_some(1)
        }
        None => {
            let [arm, compared] = [arm, compared].map(|value| nest.evolution(shape, value, reading));
            arm?.start.distance_from(&compared?.start)
        }
    };
    let margin = excess(then, more)?.checked_sub(excess(otherwise, less)?)?.checked_add(is_strict.into())?;
    matches!(margin, 0 | 1).then_some((reading, [then, otherwise]))
}

fn reduce_addresses(nest: &mut Nest<'_, '_>, shape: &Shape, latch: Block) {
    let accesses = SmallVec::<[(Inst, usize); 16]>::from_iter(nest.body(shape).filter_map(|inst| {
        let index = match (nest.opcode(inst), nest.intrinsic(inst)) {
            (Opcode::Load, _) | (_, Some(Intrinsic::MaskedLoad)) => 0,
            (Opcode::Store, _) | (_, Some(Intrinsic::MaskedStore)) => 1,
            _ => return None,
        };
        (!is_operand(nest, shape, nest.operand(inst, index))).then_some((inst, index))
    }));
    if accesses.is_empty() {
        return;
    }
    let (mut streams, mut counters) = (SmallVec::<[Stream; 4]>::new(), SmallVec::<[Stream; 4]>::new());
    for value in nest.phis(shape.header).map(|phi| nest.result(phi)) {
        match (nest.ty(value), nest.evolution(shape, value, Reading::Wrapping)) {
            (Type::PTR, Some(address)) => streams.push(Stream { address, value }),
            (Type::I64, Some(address)) if nest.may_borrow(shape, value) => counters.push(Stream { address, value }),
            _ => {}
        }
    }
    for (inst, index) in accesses {
        let old = nest.operand(inst, index);
        let Some(address) = nest.evolution(shape, old, Reading::Wrapping).filter(|own| !own.step.is_zero()) else {
            continue;
        };
        let near = streams.iter().filter(|stream| stream.address.step == address.step).find_map(|stream| {
            Some((stream.value, i32::try_from(address.start.distance_from(&stream.address.start)?).ok()?))
        });
        let (value, distance) = match near {
            Some(near) => near,
            None if streams.len() >= MAX_STREAMS => continue,
            None => {
                let is_regular = nest.is_on_every_trip(shape, nest.block_of(inst));
                let indexed = counters.iter().find_map(|counter| index_by(nest, shape, &address, counter));
                let Some(value) = indexed.or_else(|| is_regular.then(|| add_pointer(nest, shape, latch, &address)))
                else {
                    continue;
                };
                streams.push(Stream { address, value });
                (value, 0)
            }
        };
        nest.borrow(shape, value);
        let new = nest.before(inst).offset(value, distance.into());
        nest.editor.set_operand(inst, index, new);
        nest.editor.erase_if_dead(old);
        nest.changed = true;
    }
}

/// Whether the address takes no instruction of its own as it is.
fn is_operand(nest: &Nest<'_, '_>, shape: &Shape, address: Value) -> bool {
    let is_register = |value| nest.row_in(shape, value).is_none_or(|inst| nest.opcode(inst) == Opcode::Phi);
    let step = |value| nest.row_in(shape, value).filter(|&inst| nest.opcode(inst) == Opcode::Gep);
    let displaced = step(address).filter(|&inst| nest.operands(inst)[1..].iter().all(|&index| nest.is_constant(index)));
    let address = displaced.map_or(address, |inst| nest.operand(inst, 0));
    step(address).is_none_or(|inst| match *nest.operands(inst) {
        [base, index] => {
            matches!(nest.module().types.size(nest.detail(inst)), 1 | 2 | 4 | 8)
                && nest.ty(index) == Type::I64
                && is_register(base)
                && is_register(index)
        }
        _ => false,
    })
}

fn index_by(nest: &mut Nest<'_, '_>, shape: &Shape, address: &Evolution, counter: &Stream) -> Option<Value> {
    let is_scale = |&scale: &i64| counter.address.step.times(&Linear::from(scale)).as_ref() == Some(&address.step);
    let scale = [1, 2, 4, 8].into_iter().find(is_scale)?;
    let base = address.start.clone().plus_scaled(&counter.address.start, -scale)?;
    nest.enter_preheader(shape);
    let base = nest.expand(&base, Type::PTR);
    nest.borrow(shape, counter.value);
    let phi = nest.defining_inst(counter.value)?;
    Some(nest.after(phi).element_address(int_of_size(scale as u64), base, counter.value))
}

fn add_pointer(nest: &mut Nest<'_, '_>, shape: &Shape, latch: Block, address: &Evolution) -> Value {
    nest.enter_preheader(shape);
    let (start, step) = (nest.expand(&address.start, Type::PTR), nest.expand(&address.step, Type::I64));
    let pointer = nest.at(Position::Start(shape.header)).phi(Type::PTR, &[start], &[shape.preheader]);
    let end = bottom(nest, latch);
    nest.before(end);
    let (next, phi) = (nest.advance(pointer, step), nest.defining_inst(pointer).expect("it was just made"));
    nest.editor.push_entry(phi, next, latch);
    nest.note_merged(start);
    pointer
}

/// The latch's terminator, or the comparison that stands right before it and should stay there.
fn bottom(nest: &Nest<'_, '_>, latch: Block) -> Inst {
    let end = nest.terminator(latch);
    let is_test = |&inst: &Inst| nest.opcode(inst) == Opcode::ICmp && nest.operands(end) == [nest.result(inst)];
    nest.previous(end).filter(is_test).unwrap_or(end)
}

/// Steps a counter after the last use of its old value, so that one register holds both.
fn sink_increments(nest: &mut Nest<'_, '_>, shape: &Shape, latch: Block) {
    let end = bottom(nest, latch);
    for phi in SmallVec::<[Inst; 8]>::from_iter(nest.phis(shape.header)) {
        let (value, next) = (nest.result(phi), nest.incoming(phi, latch));
        if let Some(step) = nest.row_in(shape, next)
            && matches!(nest.opcode(step), Opcode::Add | Opcode::Gep)
            && matches!(*nest.operands(step), [own, amount] if own == value && nest.is_invariant(shape, amount))
            && nest.uses(next).all(|user| user.inst == phi || user.inst == end)
            && is_used_later(nest, step, value, end)
        {
            nest.editor.move_to(step, Position::Before(end));
            nest.changed = true;
        }
    }
}

/// Whether `value` may be needed between `step` and `end`.
fn is_used_later(nest: &Nest<'_, '_>, step: Inst, value: Value, end: Inst) -> bool {
    let rest = core::iter::successors(nest.next(step), |&inst| nest.next(inst)).take_while(|&inst| inst != end);
    let touches =
        |inst| nest.operands(inst).contains(&value) || matches!(nest.opcode(inst), Opcode::Load | Opcode::Store);
    nest.use_count(value) > 1 && (nest.block_of(step) != nest.block_of(end) || rest.take(MAX_SIZE).any(touches))
}
