//! Words that are put together from bytes: one wide load, or a byte swap.

use super::{Binary, Simplifier, word_bits};
use crate::alias::{Place, is_plain};
use crate::bytes::int_of_size;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

/// Rows looked through for one word.
const MAX_ROWS: u32 = 48;

/// For each byte of a word, the value that it comes from and its number there; or `None` if it is zero.
type Sources = [Option<(Value, u8)>; 8];

impl Simplifier<'_, '_> {
    #[inline]
    pub(super) fn assemble_bytes(&mut self, Binary { ty, bits, x, y, .. }: Binary) -> Option<Value> {
        if bits < 16 || !bits.is_multiple_of(8) || self.facts(x).possible() & self.facts(y).possible() != 0 {
            return None;
        }
        let mut budget = MAX_ROWS;
        let sources = interleave(self.sources(x, &mut budget), self.sources(y, &mut budget))?;
        let (first, count) = (sources.iter().position(Option::is_some)?, sources.iter().flatten().count());
        if count < 2 || !count.is_power_of_two() || sources[first..first + count].contains(&None) {
            return None;
        }
        let bytes = pilaster_ir::SmallVec::<[(Value, u8); 8]>::from_iter(sources.into_iter().flatten());
        let word =
            if bytes.iter().all(|byte| byte.0 == bytes[0].0) { self.reversed(&bytes)? } else { self.loaded(&bytes)? };
        let wide = self.cast(ZExt, word, ty);
        Some(self.binary_int(Shl, wide, 8 * first as i64))
    }

    /// The low bytes of `value` as a `ty`, if they have all come from another word, in order.
    pub(super) fn regathered_bytes(&mut self, value: Value, ty: Type) -> Option<Value> {
        let size = word_bits(ty).filter(|bits| bits.is_multiple_of(8))? as usize / 8;
        let sources = self.sources(value, &mut { MAX_ROWS });
        let (word, first) = sources[0].filter(|source| source.0 != value)?;
        (first..).zip(&sources[..size]).all(|(index, &source)| source == Some((word, index))).then(|| {
            let shifted = self.binary_int(LShr, word, 8 * i64::from(first));
            self.cast(Trunc, shifted, ty)
        })
    }

    /// `value` is an integer of whole bytes.
    fn sources(&self, value: Value, budget: &mut u32) -> Sources {
        let size = self.module.types.store_size(self.ty(value)) as usize;
        let parts = self.sources_of_row(value, size, budget);
        core::array::from_fn(|index| {
            parts.map_or(Some((value, index as u8)), |parts| parts[index]).filter(|_| index < size)
        })
    }

    fn sources_of_row(&self, value: Value, size: usize, budget: &mut u32) -> Option<Sources> {
        let inst = self.new.defining_inst(value).filter(|_| self.is_single_use(value))?;
        let (opcode, &first) = (self.new.opcode(inst), self.new.operands(inst).first()?);
        *budget =
            budget.checked_sub(1).filter(|_| word_bits(self.ty(first)).is_some_and(|bits| bits.is_multiple_of(8)))?;
        let moved =
            |inner: Sources, place: &dyn Fn(usize) -> usize| core::array::from_fn(|index| *inner.get(place(index))?);
        Some(match opcode {
            Or | Xor | Add => interleave(self.sources(first, budget), self.sources(self.new.operand(inst, 1), budget))?,
            ZExt | Trunc => self.sources(first, budget),
            Shl | LShr => {
                let count = self.as_shift(value, opcode).filter(|shift| shift.1.is_multiple_of(8))?.1 as usize / 8;
                moved(self.sources(first, budget), &|index| {
                    if opcode == Shl { index.wrapping_sub(count) } else { index + count }
                })
            }
            And => {
                let mask = self.with_constant(value, And)?.1.to_le_bytes();
                mask.iter().all(|&byte| byte == 0 || byte == 0xff).then_some(())?;
                moved(self.sources(first, budget), &|index| if mask[index] == 0 { usize::MAX } else { index })
            }
            Call if self.new.intrinsic(inst) == Some(Intrinsic::Bswap) => {
                moved(self.sources(first, budget), &|index| (size - 1).wrapping_sub(index))
            }
            _ => return None,
        })
    }

    /// Bytes of one value, highest first.
    fn reversed(&mut self, bytes: &[(Value, u8)]) -> Option<Value> {
        let (value, lowest) = bytes[bytes.len() - 1];
        // To swap half of a word does not pay, unless it is loaded.
        let pays = bytes.len() > 2 || self.ty(value) == Type::I16;
        (pays && bytes.windows(2).all(|pair| pair[0].1 == pair[1].1 + 1)).then(|| {
            let shifted = self.binary_int(LShr, value, 8 * i64::from(lowest));
            let part = self.cast(Trunc, shifted, int_of_size(bytes.len() as u64));
            self.apply(Intrinsic::Bswap, &[part])
        })
    }

    /// Bytes that lie side by side in memory, in either order, and are still there.
    fn loaded(&mut self, bytes: &[(Value, u8)]) -> Option<Value> {
        let mut places = pilaster_ir::SmallVec::<[(Place, Value, u8); 8]>::new();
        for &(value, index) in bytes {
            let load =
                self.row_of(value, Load).filter(|&load| is_plain(self.new, load) && self.is_single_use(value))?;
            places.push((self.aliases().accessed(load), value, index));
        }
        let offset = |&(place, _, index): &(Place, Value, u8)| place.offset.wrapping_add(index.into());
        let step = offset(&places[1]).wrapping_sub(offset(&places[0]));
        let is_next = |pair: &[(Place, Value, u8)]| {
            pair[0].0.base == pair[1].0.base && offset(&pair[1]).wrapping_sub(offset(&pair[0])) == step
        };
        if !matches!(step, 1 | -1)
            || !places.windows(2).all(is_next)
            || !places.iter().all(|(place, value, _)| self.holds_already(place, *value))
        {
            return None;
        }
        let (_, value, index) = places[if step == 1 { 0 } else { places.len() - 1 }];
        let View::Load { address, access } = self.new.view(self.new.defining_inst(value)?) else { return None };
        let address = self.offset(address, index.into());
        let word = self.load(int_of_size(bytes.len() as u64), address, access.align().at_offset(index.into()));
        Some(if step == 1 { word } else { self.apply(Intrinsic::Bswap, &[word]) })
    }
}

/// The bytes of both, unless one is in both.
fn interleave(first: Sources, second: Sources) -> Option<Sources> {
    let are_apart = first.iter().zip(&second).all(|(first, second)| first.is_none() || second.is_none());
    are_apart.then(|| core::array::from_fn(|index| first[index].or(second[index])))
}
