//! Cuts slots into pieces, and chooses a type for each.

use super::survey::{Shape, Survey};
use super::{Kind, Slot, Touch};
use crate::bytes::{int_of_size, is_bits};
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::*;

/// The longest stretch that becomes integers when it is only copied. Longer ones are better copied as blocks.
const MAX_COPIED_BYTES: u32 = 32;
/// The largest load or store that may be made of several pieces.
const MAX_JOINED_BYTES: u32 = 64;
/// Bounds the work for each copy and each lifetime marker.
const MAX_PIECES: usize = 256;
/// How often types travel to and fro along the copies between slots.
const SHARING_ROUNDS: usize = 2;

entity! {
    /// A stretch of a slot. Every write covers whole pieces.
    pub Piece
}

#[derive(Clone, Copy)]
pub struct PieceData {
    pub start: u32,
    pub end: u32,
    /// The type of the variable that it becomes, unless it stays in memory.
    pub ty: Option<Type>,
}

#[derive(Default)]
pub struct Pieces {
    pub all: Column<Piece, PieceData>,
    of_slot: Column<Slot, Run<Piece>>,
    touches: Groups<Slot, Touch>,
    /// The pieces of each mixed slot while they may still be cut further.
    drafts: Column<Slot, Vec<PieceData>>,
    cuts: Vec<u32>,
    /// For each stretch between cuts, whether a copy reads it, and whether a load or store touches it.
    covered: Vec<(bool, bool)>,
}

impl Pieces {
    #[inline]
    pub fn of(&self, slot: Slot) -> Run<Piece> {
        self.of_slot[slot]
    }

    /// The pieces of `slot` that overlap `start..end`.
    #[inline]
    pub fn within(&self, slot: Slot, start: u32, end: u32) -> Run<Piece> {
        let all = self.of_slot[slot].indices();
        let found = overlapping(&(*self.all)[all.clone()], start, end);
        Run::new(all.start + found.start, all.start + found.end)
    }

    /// Rejects the slots that gain nothing, and returns whether any is left.
    pub fn cut(&mut self, module: &Module, survey: &mut Survey) -> bool {
        if survey.slots.iter().any(|slot| slot.shape == Shape::Mixed) {
            let is_mixed = |touch: &&Touch| {
                survey.slots[touch.slot].shape == Shape::Mixed
                    && !matches!(touch.kind, Kind::Mention | Kind::LifetimeStart)
            };
            self.touches
                .rebuild(survey.slots.len(), survey.touches.iter().filter(is_mixed).map(|&touch| (touch.slot, touch)));
            self.drafts.resize(self.drafts.len().max(survey.slots.len()), Vec::new());
            for slot in survey.slots.keys() {
                self.drafts[slot].clear();
                if survey.slots[slot].shape == Shape::Mixed && self.draft(module, slot).is_none() {
                    self.drafts[slot].clear();
                    survey.slots[slot].shape = Shape::Rejected;
                }
            }
            self.share_types(survey);
        }
        self.all.clear();
        self.of_slot.clear();
        for slot in survey.slots.keys() {
            let (first, data) = (self.all.len(), &mut survey.slots[slot]);
            match data.shape {
                Shape::Simple(start, ty) => {
                    self.all.push(PieceData { start, end: start + module.types.store_size(ty) as u32, ty: Some(ty) });
                }
                Shape::Mixed => {
                    for &piece in &self.drafts[slot] {
                        match piece.ty.is_none() && piece.end - piece.start <= MAX_COPIED_BYTES {
                            true => self.all.extend(words(piece)),
                            false => self.all.extend([piece]),
                        }
                    }
                    let blocks = (*self.all)[first..].iter().filter(|piece| piece.ty.is_none());
                    if blocks.map(|piece| piece.end - piece.start).sum::<u32>() == data.size {
                        data.shape = Shape::Rejected;
                    }
                }
                Shape::Untouched | Shape::Rejected => {}
            }
            self.of_slot.push(Run::new(first, self.all.len()));
        }
        survey.slots.iter().any(|slot| slot.shape != Shape::Rejected)
    }

    fn draft(&mut self, module: &Module, slot: Slot) -> Option<()> {
        let Self { touches, drafts, cuts, covered, .. } = self;
        let (touches, pieces) = (&touches[slot], &mut drafts[slot]);
        cuts.clear();
        cuts.extend(touches.iter().flat_map(|touch| [touch.start, touch.end]));
        cuts.arrange();
        cuts.dedup();
        if cuts.len() > MAX_PIECES {
            return None;
        }
        pieces.extend(cuts.windows(2).map(|pair| PieceData { start: pair[0], end: pair[1], ty: None }));
        covered.clear();
        covered.resize(pieces.len(), (false, false));
        for touch in touches {
            let range = overlapping(pieces, touch.start, touch.end);
            covered[range.clone()].iter_mut().for_each(|covered| covered.0 |= touch.kind == Kind::CopyFrom);
            let (Kind::Load(ty) | Kind::Store(ty)) = touch.kind else { continue };
            if !is_bits(&module.types, ty) || touch.end - touch.start > MAX_JOINED_BYTES {
                return None;
            }
            covered[range.clone()].iter_mut().for_each(|covered| covered.1 = true);
            if let [piece] = &mut pieces[range] {
                // The type must hold every bit, and a pointer should stay one.
                let rank = |ty: Type| (module.types.bits(ty).is_multiple_of(8), ty == Type::PTR);
                let ty = if rank(ty).0 { ty } else { int_of_size((touch.end - touch.start).into()) };
                piece.ty = piece.ty.filter(|&known| rank(known) >= rank(ty)).or(Some(ty));
            }
        }
        for (index, &(is_copied, accessed)) in covered.iter().enumerate().rev() {
            if !is_copied && !accessed {
                pieces.remove(index);
            } else if accessed && pieces[index].ty.is_none() {
                pieces.splice(index..=index, words(pieces[index]));
            }
        }
        Some(())
    }

    /// Lets a stretch that is only copied take the pieces of the slot on the other side of the copy.
    fn share_types(&mut self, survey: &Survey) {
        let copies =
            survey.touches.windows(2).filter(|pair| pair[0].inst == pair[1].inst && pair[0].kind == Kind::CopyTo);
        for _ in 0..SHARING_ROUNDS {
            for pair in copies.clone().chain(copies.clone().rev()) {
                self.adopt(pair[0], pair[1]);
                self.adopt(pair[1], pair[0]);
            }
        }
    }

    fn adopt(&mut self, own: Touch, other: Touch) {
        let (mut pieces, offered) = (core::mem::take(&mut self.drafts[own.slot]), &self.drafts[other.slot]);
        let offered = &offered[overlapping(offered, other.start, other.end)];

        for piece in offered.iter().filter(|piece| piece.ty.is_some()) {
            let (start, end) = (piece.start - other.start + own.start, piece.end - other.start + own.start);
            let range = overlapping(&pieces, start, end);
            if let [gap @ PieceData { ty: None, .. }] = pieces[range.clone()]
                && gap.start <= start
                && end <= gap.end
                && pieces.len() < MAX_PIECES
            {
                let parts = [
                    PieceData { end: start, ..gap },
                    PieceData { start, end, ty: piece.ty },
                    PieceData { start: end, ..gap },
                ];
                pieces.splice(range, parts.into_iter().filter(|part| part.start < part.end));
            }
        }
        self.drafts[own.slot] = pieces;
    }
}

#[inline]
fn overlapping(pieces: &[PieceData], start: u32, end: u32) -> core::ops::Range<usize> {
    pieces.partition_point(|piece| piece.end <= start)..pieces.partition_point(|piece| piece.start < end)
}

/// `stretch` as integers of up to eight bytes, aligned within the slot.
fn words(stretch: PieceData) -> impl Iterator<Item = PieceData> {
    let mut start = stretch.start;
    core::iter::from_fn(move || {
        let size = 1 << (stretch.end - start).checked_ilog2()?.min(start.trailing_zeros()).min(3);
        start += size;
        Some(PieceData { start: start - size, end: start, ty: Some(int_of_size(size.into())) })
    })
}
