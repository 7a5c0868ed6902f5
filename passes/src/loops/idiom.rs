//! Turns a store that fills or copies consecutive memory into one `memset`, `memcpy` or `memmove` in front of its loop,
//! a search for the end of a string into `strlen`, and a count of bits into an instruction.

use super::count::Count;
use super::evolution::{Evolution, Reading};
use super::{Nest, Shape, delete};
use crate::alias::{ANYWHERE, Place, is_plain};
use crate::bytes::is_bits;
use crate::library::{Routine, forgoes_builtins};
use pilaster_ir::*;

/// Rows of a loop that touch memory. Each store is checked against all of them.
const MAX_TOUCHES: usize = 16;

/// An access that moves on by its own size each trip.
struct Sweep {
    address: Evolution,
    step: i64,
    place: Place,
}

pub fn run(nest: &mut Nest<'_, '_>) {
    // The library's own functions would come to call themselves.
    let module = nest.module();
    if matches!(module.global_name(nest.global), b"memset" | b"memcpy" | b"memmove")
        || forgoes_builtins(module, nest.global)
    {
        return;
    }
    let shapes = nest.shapes();
    for shape in shapes.iter().filter(|shape| shape.is_innermost && shape.exits_at_latch()) {
        if cfg!(feature = "extra-passes") && count_to_zero(nest, shape).is_some() {
            continue;
        }
        let touching = |&inst: &Inst| nest.behaviour(module, inst) != Behaviour::NONE && !nest.is_hint(inst);
        let touches: SmallVec<[Inst; MAX_TOUCHES]> = nest.body(shape).filter(touching).take(MAX_TOUCHES).collect();
        let has_stores = touches.len() < MAX_TOUCHES && touches.iter().any(|&inst| nest.opcode(inst) == Opcode::Store);
        let Some(count) = has_stores.then(|| nest.exact_count(shape)).flatten() else { continue };
        for &store in &touches {
            if nest.opcode(store) == Opcode::Store && nest.is_on_every_trip(shape, nest.block_of(store)) {
                nest.changed |= replace(nest, shape, &count, store, &touches).is_some();
            }
        }
    }
}

/// Replaces a loop that goes on until a number is zero.
fn count_to_zero(nest: &mut Nest<'_, '_>, shape: &Shape) -> Option<()> {
    let latch = shape.latch?;
    let (predicate, number, end) = nest.condition_of(latch, usize::from(nest.successors(latch)[0] != shape.header))?;
    let row = nest.row_in(shape, number).filter(|_| (predicate, nest.as_int(end)) == (IntPredicate::Ne, Some(0)))?;
    match nest.opcode(row) {
        Opcode::Load if nest.ty(number) == Type::I8 && delete::is_idle(nest, shape) => measure_string(nest, shape, row),
        Opcode::And | Opcode::LShr if delete::is_idle(nest, shape) => count_bits(nest, shape, row),
        _ => None,
    }
}

/// `x &= x - 1` takes a trip for each bit that is set, and `x >>= 1` one for each up to the highest.
fn count_bits(nest: &mut Nest<'_, '_>, shape: &Shape, step: Inst) -> Option<()> {
    let (next, latch) = (nest.result(step), shape.latch?);
    let bits = nest.ty(next).int_bits().filter(|&bits| bits <= 64)?;
    let phi = nest.phis(shape.header).find(|&phi| nest.incoming(phi, latch) == next)?;
    let (own, first, operands) = (nest.result(phi), nest.incoming(phi, shape.preheader), nest.operands(step));
    let is_less = |&value: &Value| {
        let less = nest.row_in(shape, value).filter(|&less| nest.opcode(less) == Opcode::Add);
        less.is_some_and(|less| nest.operand(less, 0) == own && nest.as_int(nest.operand(less, 1)) == Some(-1))
    };
    let clears = nest.opcode(step) == Opcode::And;
    let is_step = if clears {
        operands.contains(&own) && operands.iter().any(is_less)
    } else {
        operands[0] == own && nest.as_int(operands[1]) == Some(1)
    };
    let last_trip = |nest: &mut Nest<'_, '_>| {
        let last = if clears {
            let less = nest.binary_int(Opcode::Add, first, -1);
            let rest = nest.binary(Opcode::And, first, less);
            nest.apply(Intrinsic::Ctpop, &[rest])
        } else {
            let arguments = [nest.binary_int(Opcode::Or, first, 1), nest.int(Type::I1, 1)];
            let (highest, zeros) =
                (nest.int(nest.ty(first), i64::from(bits) - 1), nest.apply(Intrinsic::Ctlz, &arguments));
            nest.binary(Opcode::Sub, highest, zeros)
        };
        nest.cast(Opcode::ZExt, last, Type::I64)
    };
    is_step.then(|| delete::bypass(nest, shape, Some(&last_trip)))?
}

fn measure_string(nest: &mut Nest<'_, '_>, shape: &Shape, load: Inst) -> Option<()> {
    let module = nest.module();
    let start = sweep(nest, shape, load, Type::I8).filter(|sweep| sweep.step == 1)?.address.start;
    let is_library = module.find_global(b"strlen").is_none_or(|own| Routine::of(module, own) == Some(Routine::Strlen));
    let measure = |nest: &mut Nest<'_, '_>| {
        let string = nest.expand(&start, Type::PTR);
        nest.note_merged(string);
        nest.call_library(Type::I64, "strlen", &[string]).expect("it has a result")
    };
    is_library.then(|| delete::bypass(nest, shape, Some(&measure)))?
}

fn sweep(nest: &mut Nest<'_, '_>, shape: &Shape, access: Inst, ty: Type) -> Option<Sweep> {
    let (types, &pointer) = (&nest.module().types, nest.operands(access).last()?);
    let is_dense = ty == Type::PTR || (is_bits(types, ty) && types.bits(ty) == 8 * types.size(ty));
    let address = nest.evolution(shape, pointer, Reading::Wrapping).filter(|_| is_dense && is_plain(nest, access))?;
    let step = address.step.as_constant().filter(|&step| step != 0 && step.unsigned_abs() == types.size(ty))?;
    let (base, tag) = (address.start.base(nest)?, nest.aliases().accessed(access).tag);
    Some(Sweep { address, step, place: Place { tag, ..nest.aliases().place(base, ANYWHERE) } })
}

fn replace(nest: &mut Nest<'_, '_>, shape: &Shape, count: &Count, store: Inst, touches: &[Inst]) -> Option<()> {
    let (value, ty) = (nest.operand(store, 0), nest.ty(nest.operand(store, 0)));
    let load = nest.row_in(shape, value);
    let (intrinsic, source) = match load {
        None => (Intrinsic::Memset, None),
        Some(load) if nest.opcode(load) == Opcode::Load => (Intrinsic::Memcpy, Some(sweep(nest, shape, load, ty)?)),
        Some(_) => return None,
    };
    let byte = if load.is_none() { Some(repeated_byte(nest, value)?) } else { None };
    let (target, mut intrinsic) = (sweep(nest, shape, store, ty)?, intrinsic);
    if let Some(source) = &source {
        if source.step != target.step {
            return None;
        } else if nest.aliases().may_overlap(&source.place, &target.place) {
            // Each element must be read before it is overwritten, and by nothing else.
            let lead = source.address.start.distance_from(&target.address.start)?;
            (lead.signum() == target.step.signum() && nest.use_count(value) == 1).then_some(())?;
            intrinsic = Intrinsic::Memmove;
        }
    }
    for &other in touches.iter().filter(|&&other| other != store && Some(other) != load) {
        let is_gone = nest.is_erased(other);
        let mut aliases = nest.aliases();
        let disturbs = aliases.may_read(other, &target.place)
            || aliases.may_write(other, &target.place)
            || source.as_ref().is_some_and(|source| aliases.may_write(other, &source.place));
        if disturbs && !is_gone {
            return None;
        }
    }
    nest.enter_preheader(shape);
    nest.editor.origin.location = nest.location(store);
    let last_trip = nest.expand_count(count);
    let trips = nest.binary_int(Opcode::Add, last_trip, 1);
    let size = nest.binary_int(Opcode::Mul, trips, target.step.abs());
    let mut lowest = |sweep: &Sweep| match sweep.step > 0 {
        true => nest.expand(&sweep.address.start, Type::PTR),
        false => nest.expand_at(&sweep.address, Type::PTR, last_trip),
    };
    let (to, from) = (lowest(&target), byte.or(source.as_ref().map(lowest))?);
    let is_volatile = nest.int(Type::I1, 0);
    nest.call_intrinsic(Type::VOID, intrinsic, &[to, from, size, is_volatile]);
    nest.editor.erase(store);
    nest.editor.erase_if_dead(value);
    Some(())
}

/// The `i8` that every byte of `value` is.
fn repeated_byte(nest: &mut Nest<'_, '_>, value: Value) -> Option<Value> {
    let (module, ty) = (nest.module(), nest.ty(value));
    let word = match nest.def(value) {
        _ if ty == Type::I8 => return Some(value),
        Def::Zero => 0,
        _ if module.types.size(ty) > 8 || !(ty.is_int() || ty.is_float()) => return None,
        Def::Int(number) => number as u64,
        Def::Constant(constant) => module.word(constant, 0)?,
        _ => return None,
    };
    let bytes = word.to_le_bytes();
    let is_uniform = bytes.iter().take(module.types.size(ty) as usize).all(|&byte| byte == bytes[0]);
    is_uniform.then(|| nest.int(Type::I8, bytes[0].into()))
}
