//! The changes to the frame, collected until the code has its final offsets.

use super::gaps::{Gaps, Position};
use crate::call_frame::{Description, FrameRule};
use alloc::vec::Vec;

#[derive(Default)]
pub(super) struct Unwind {
    is_wanted: bool,
    rules: Vec<(Position, FrameRule)>,
}

impl Unwind {
    pub fn start(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted;
        self.rules.clear();
    }

    #[inline]
    pub fn add(&mut self, position: Position, rule: FrameRule) {
        self.rules.push((position, rule));
    }

    pub fn finish(&self, gaps: &Gaps) -> Option<Vec<u8>> {
        self.is_wanted.then(|| {
            let mut description = Description::new(self.rules.len());
            self.rules.iter().for_each(|&(position, rule)| description.add(gaps.offset(position), rule));
            description.into_bytes()
        })
    }
}
