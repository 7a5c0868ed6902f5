//! Keeps a small array in a vector value, even if its indices are variable.
//!
//! Each access to an element becomes one to the whole, with an `extractelement` or an `insertelement`; `sroa` does the
//! rest. Linear; keeps the CFG.

use crate::alias::{is_plain, plain_transfer};
use crate::inline::is_static_alloca;
use crate::pass::{Context, Scratch};
use crate::{dce, sroa};
use alloc::vec::Vec;
use pilaster_ir::analysis::UseLists;
use pilaster_ir::*;

const MAX_LANES: u64 = 16;
const MAX_BYTES: u64 = 64;
/// The variable indices on the way to one element.
const MAX_TERMS: usize = 4;

/// The number of an element: a constant, and indices that each count some elements.
#[derive(Clone, Default)]
struct Lane {
    constant: i64,
    terms: SmallVec<[(Value, i64); MAX_TERMS]>,
}

struct Array {
    slot: Inst,
    vector: Type,
    accesses: Vec<(Inst, Lane)>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    let module = context.module;
    let slots = function.rows(function.entry()).filter(|&inst| is_static_alloca(function, inst));
    let slots = Vec::from_iter(slots.filter_map(|slot| Some((slot, vector_for(&module.types, function, slot)?))));
    if slots.is_empty() {
        return false;
    }
    let uses = UseLists::of(function);
    let arrays =
        Vec::from_iter(slots.into_iter().filter_map(|(slot, vector)| survey(module, function, &uses, slot, vector)));
    if arrays.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    arrays.iter().for_each(|array| rewrite(&mut editor, array));
    editor.commit();
    dce::sweep(module, &mut scratch.dce, function);
    sroa::run(context, scratch, function);
    true
}

fn vector_for(types: &Types, function: &Function, slot: Inst) -> Option<Type> {
    let whole = function.detail::<Allocation>(slot).ty;
    let mut element = whole;
    while let TypeKind::Array { element: inner, .. } = *types.kind(element) {
        element = inner;
    }
    let is_lane = is_data_element(element) && function.as_int(function.operand(slot, 0)) == Some(1);
    let lanes = is_lane.then(|| types.size(whole) / types.size(element))?;
    ((2..=MAX_LANES).contains(&lanes) && types.size(whole) <= MAX_BYTES).then(|| types.vector(element, lanes as u32))
}

/// The accesses to the slot, if it is used in no other way and a variable index keeps `sroa` from it.
fn survey(module: &Module, function: &Function, uses: &UseLists, slot: Inst, vector: Type) -> Option<Array> {
    let (element, whole) = (module.types.scalar(vector), function.dest(slot)?);
    let (mut pending, mut accesses) = (Vec::from([(whole, Lane::default())]), Vec::new());
    while let Some((pointer, lane)) = pending.pop() {
        for user in uses[pointer].iter().map(|user| user.inst) {
            match function.view(user) {
                View::Load { .. } if function.result_type(user) == element && is_plain(function, user) => {
                    accesses.push((user, lane.clone()))
                }
                View::Store { value, .. } if function.ty(value) == element && is_plain(function, user) => {
                    accesses.push((user, lane.clone()))
                }
                View::Gep { element: start, indices, .. } if function.result_type(user) == function.ty(whole) => {
                    let (mut walk, mut lane, size) =
                        (GepWalk::new(start), lane.clone(), module.types.size(element) as i64);
                    let in_lanes = |bytes: i64| (bytes % size == 0).then_some(bytes / size);
                    for &index in indices {
                        let bytes = match (walk.step(&module.types, function.as_int(index))?, function.as_int(index)) {
                            (GepStep::Field(offset), _) => offset as i64,
                            (GepStep::Stride(stride), Some(index)) => index.wrapping_mul(stride as i64),
                            (GepStep::Stride(_), None) if lane.terms.len() == MAX_TERMS => return None,
                            (GepStep::Stride(stride), None) => {
                                lane.terms.push((index, in_lanes(stride as i64)?));
                                0
                            }
                        };
                        lane.constant = lane.constant.wrapping_add(in_lanes(bytes)?);
                    }
                    pending.push((function.dest(user)?, lane));
                }
                View::Call(_) if function.is_lifetime_marker(user) => {}
                View::Call(call)
                    if plain_transfer(function, user).is_some()
                        && lane.terms.is_empty()
                        && function.is_constant(call.operands[2]) => {}
                _ => return None,
            }
        }
    }
    accesses.iter().any(|(_, lane)| !lane.terms.is_empty()).then_some(Array { slot, vector, accesses })
}

fn rewrite(editor: &mut Editor<'_, '_>, Array { slot, vector, accesses }: &Array) {
    let (whole, align) =
        (editor.dest(*slot).expect("an alloca has a result"), editor.detail::<Allocation>(*slot).align);
    for (access, lane) in accesses {
        let mut index = editor.before(*access).int(Type::I64, lane.constant);
        for &(term, scale) in &lane.terms {
            let term = editor.resize(Opcode::SExt, term, Type::I64);
            let term = if scale == 1 { term } else { editor.binary_int(Opcode::Mul, term, scale) };
            index = if editor.as_int(index) == Some(0) { term } else { editor.binary(Opcode::Add, term, index) };
        }
        let (old, operands) =
            (editor.load(*vector, whole, align), SmallVec::<[Value; 2]>::from_slice(editor.operands(*access)));
        if let [value, _] = operands[..] {
            let new = editor.compute(Operation::new(Opcode::InsertElement, *vector), &[old, value, index]);
            editor.store(new, whole, align);
            editor.erase(*access);
        } else {
            editor.rewrite(
                *access,
                Operation::new(Opcode::ExtractElement, editor.result_type(*access)),
                &[old, index],
                &[],
            );
        }
    }
}
