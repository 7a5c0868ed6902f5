//! Takes records apart into a vector for each field and puts them together, by shuffles that are one instruction for
//! each register.

use crate::loops::Nest;
use alloc::vec::Vec;
use pilaster_ir::*;

/// Unpacking works within each piece of a register that has this many bits.
const PIECE_BITS: u32 = 128;

pub type Fields = SmallVec<[Value; 4]>;

/// The lanes of `vector`, and the bits of each.
fn measure(nest: &Nest<'_, '_>, vector: Value) -> (u32, u32) {
    let types = &nest.module().types;
    let (element, lanes) = types.as_vector(nest.ty(vector)).expect("it is a vector");
    (lanes, types.bits(element) as u32)
}

fn permute(nest: &mut Nest<'_, '_>, vector: Value, mask: impl Iterator<Item = u32>) -> Value {
    let unused = nest.poison(nest.ty(vector));
    nest.shuffle(vector, unused, &Vec::from_iter(mask))
}

/// One in `stride` lanes of `vector`, from lane `first` on.
fn every(nest: &mut Nest<'_, '_>, vector: Value, stride: u32, first: u32) -> Value {
    permute(nest, vector, (first..measure(nest, vector).0).step_by(stride as usize))
}

/// In three registers of triples, no two lanes of one field have the same place. So blends bring a field into one
/// register. This is the number of lanes in one, if the processor blends and a field of `lanes` fills registers.
fn blended_lanes(nest: &Nest<'_, '_>, lanes: u32, bits: u32) -> Option<u32> {
    (nest.vectors.has_all_lane_widths && lanes * bits >= PIECE_BITS)
        .then(|| lanes.min(nest.vectors.register_bits / bits))
}

/// Where that blend leaves a field of record number `record`.
fn blended_place(record: u32, field: u32, room: u32) -> u32 {
    record / room * room + (3 * record + field) % room
}

pub fn split(nest: &mut Nest<'_, '_>, records: Value, fields: u32) -> Fields {
    let (lanes, bits) = measure(nest, records);
    let lanes = lanes / fields;
    match (fields, blended_lanes(nest, lanes, bits)) {
        (3, Some(room)) => Fields::from_iter((0..3).map(|field| {
            let mut mask = alloc::vec![0; lanes as usize];
            (0..lanes).for_each(|record| mask[blended_place(record, field, room) as usize] = 3 * record + field);
            let blend = permute(nest, records, mask.into_iter());
            permute(nest, blend, (0..lanes).map(|record| blended_place(record, field, room)))
        })),
        // Four fields are two pairs, so that no shuffle has more than two registers to draw on.
        (4, _) => {
            let pairs = [0, 1].map(|first| every(nest, records, 2, first));
            (0..4).map(|field| every(nest, pairs[field as usize % 2], 2, field / 2)).collect()
        }
        _ => (0..fields).map(|field| every(nest, records, fields, field)).collect(),
    }
}

pub fn join(nest: &mut Nest<'_, '_>, fields: &[Value]) -> Value {
    let (lanes, bits) = measure(nest, fields[0]);
    match (fields, blended_lanes(nest, lanes, bits)) {
        ([_, _, _], Some(room)) => {
            let [first, second, third] = [0, 1, 2].map(|field| {
                let mut mask = alloc::vec![0; lanes as usize];
                (0..lanes).for_each(|record| mask[blended_place(record, field, room) as usize] = record);
                permute(nest, fields[field as usize], mask.into_iter())
            });
            let whole = Vec::from_iter(0..2 * lanes);
            let (early, late) = (nest.shuffle(first, second, &whole), nest.shuffle(third, third, &whole));
            nest.shuffle(
                early,
                late,
                &Vec::from_iter((0..3 * lanes).map(|at| at % 3 * lanes + blended_place(at / 3, at % 3, room))),
            )
        }
        (&[first, second, third], None) => {
            let (early, late) = (zip(nest, first, second, 1), zip(nest, third, third, 1));
            let mask =
                Vec::from_iter((0..3 * lanes).map(|at| at / 3 * 2 + if at % 3 == 2 { 2 * lanes } else { at % 3 }));
            nest.shuffle(early, late, &mask)
        }
        (&[first, second, third, fourth], _) => {
            let (early, late) = (zip(nest, first, second, 1), zip(nest, third, fourth, 1));
            zip(nest, early, late, 2)
        }
        _ => zip(nest, fields[0], fields[1], 1),
    }
}

/// Takes `run` lanes from each of two vectors in turn.
pub fn zip(nest: &mut Nest<'_, '_>, left: Value, right: Value, run: u32) -> Value {
    let (lanes, bits) = measure(nest, left);
    let source = |at: u32| at / run % 2 * lanes + at / (2 * run) * run + at % run;
    if nest.vectors.register_bits == PIECE_BITS || lanes * bits <= PIECE_BITS || run * bits >= PIECE_BITS {
        return nest.shuffle(left, right, &Vec::from_iter((0..2 * lanes).map(source)));
    }
    // Unpacking two long registers leaves the middle two of their four pieces exchanged.
    let piece = PIECE_BITS / bits;
    let exchanged = (0..2 * lanes).map(|at| if matches!(at / piece % 4, 1 | 2) { at ^ (3 * piece) } else { at });
    let unpacked = nest.shuffle(left, right, &Vec::from_iter(exchanged.clone().map(source)));
    permute(nest, unpacked, exchanged)
}
