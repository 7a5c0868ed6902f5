//! A *piece* is a connected part of a value's life that is to be spent in one register.

use super::sets::Sets;
use super::spans::Span;
use super::{Interval, append};
use crate::machine::Virtual;
use alloc::vec::Vec;
use pilaster_ir::Arrange;

#[derive(Clone, Copy)]
pub struct Piece {
    pub value: Virtual,
    first: u32,
    end: u32,
    /// Whether it is all of the value's life.
    pub whole: bool,
}

#[derive(Default)]
pub struct Pieces {
    pub list: Vec<Piece>,
    intervals: Vec<Interval>,
    /// Spans by their set.
    order: Vec<(u32, u32)>,
}

impl Pieces {
    pub fn clear(&mut self) {
        self.list.clear();
        self.intervals.clear();
    }

    #[inline]
    pub(super) fn intervals(&self, piece: Piece) -> &[Interval] {
        &self.intervals[piece.first as usize..piece.end as usize]
    }

    #[inline]
    pub(super) fn add(&mut self, value: Virtual, intervals: &[Interval], whole: bool) {
        let first = self.intervals.len() as u32;
        self.intervals.extend_from_slice(intervals);
        self.list.push(Piece { value, first, end: self.intervals.len() as u32, whole });
    }

    /// Adds a piece for each set of spans, leaving out the empty spans.
    pub fn add_sets(&mut self, value: Virtual, spans: &[Span], sets: &mut Sets) {
        self.order.clear();
        let kept = spans.iter().enumerate().filter(|(_, span)| span.start < span.end);
        self.order.extend(kept.map(|(index, _)| (sets.find(index) as u32, index as u32)));
        self.order.arrange();
        for set in self.order.chunk_by(|one, other| one.0 == other.0) {
            let first = self.intervals.len();
            set.iter().for_each(|member| append(&mut self.intervals, first, spans[member.1 as usize].interval()));
            self.list.push(Piece { value, first: first as u32, end: self.intervals.len() as u32, whole: false });
        }
    }
}
