//! Jumps and padding: the parts of the code whose length depends on where everything else ends up.
//!
//! Every gap starts at its largest and only shrinks, so the code is valid after any number of rounds. Padding
//! counts at its largest until the jumps are settled.

use crate::machine::{Block, BlockData, Condition};
use crate::padding::pad;
use alloc::vec::Vec;
use pilaster_ir::{Align, Column};

/// Sweeps over the jumps. Each one shortens only those that the last brought into range, which soon is none.
const MAX_ROUNDS: usize = 4;

const SHORT_JUMP: u32 = 2;

/// Most jumps are fewer bytes apart than this.
const STRIDE: usize = 32;

/// Appends the first `count` bytes. A copy of a fixed size is quicker than a call of `memcpy`.
#[cfg_attr(feature = "speed", inline(always))]
fn append_some<const N: usize>(code: &mut Vec<u8>, bytes: &[u8; N], count: usize) {
    let len = code.len();
    code.extend_from_slice(bytes);
    code.truncate(len + count);
}

/// A place in the code, as the number of bytes and of gaps before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(super) struct Position {
    pub offset: u32,
    gaps: u32,
}

impl Position {
    pub const START: Position = Position { offset: 0, gaps: 0 };

    pub fn plus(self, bytes: u32) -> Position {
        Position { offset: self.offset + bytes, ..self }
    }
}

#[derive(Clone, Copy)]
struct Gap {
    offset: u32,
    size: u32,
    filling: Filling,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filling {
    Jump(Condition, Block),
    Padding(Align),
    /// A jump that turned out to be needless.
    Nothing,
}

#[derive(Default)]
pub(super) struct Gaps {
    gaps: Vec<Gap>,
    /// The total size of the first so many gaps.
    sums: Vec<u32>,
    blocks: Column<Block, Position>,
    /// Where the latest block that a jump may enter starts.
    last_entry: Position,
    /// The latest jump that directly follows a conditional one, with no way in between them.
    second_jump: Option<usize>,
    pub largest_align: Align,
}

impl Gaps {
    pub fn start(&mut self, block_count: usize) {
        self.gaps.clear();
        self.blocks.reset(block_count, Position::START);
        self.last_entry = Position::START;
        self.second_jump = None;
        self.largest_align = Align::ONE;
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn position(&self, offset: u32) -> Position {
        Position { offset, gaps: self.gaps.len() as u32 }
    }

    #[inline]
    pub fn jump(&mut self, offset: u32, condition: Condition, target: Block) {
        if condition == Condition::Always
            && self.gaps.last().is_some_and(|last| last.offset == offset)
            && self.last_entry != self.position(offset)
        {
            self.second_jump = Some(self.gaps.len());
        }
        let size = if condition == Condition::Always { 5 } else { 6 };
        self.gaps.push(Gap { offset, size, filling: Filling::Jump(condition, target) });
    }

    pub fn align(&mut self, offset: u32, align: Align) {
        if align > Align::ONE {
            self.largest_align = self.largest_align.max(align);
            self.gaps.push(Gap { offset, size: (align.bytes() - 1) as u32, filling: Filling::Padding(align) });
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn label(&mut self, offset: u32, block: Block, data: &BlockData) {
        if self.gaps.last().is_some_and(|last| last.offset == offset) {
            self.fall_into(block);
        }
        if data.align > Align::ONE {
            self.align(offset, data.align);
        }
        self.blocks[block] = self.position(offset);
        if data.entered {
            self.last_entry = self.blocks[block];
        }
    }

    /// Drops the jump just before `next` if falling through can do its work.
    fn fall_into(&mut self, next: Block) {
        let is_pair = self.second_jump == Some(self.gaps.len() - 1);
        let Some((last, earlier)) = self.gaps.split_last_mut() else { return };
        let Filling::Jump(_, target) = last.filling else { return };
        if target != next {
            let Some(first) = earlier.last_mut().filter(|_| is_pair) else { return };
            match first.filling {
                Filling::Jump(condition, skip) if skip == next && condition != Condition::Always => {
                    first.filling = Filling::Jump(condition.inverse(), target);
                }
                _ => return,
            }
        }
        (last.size, last.filling) = (0, Filling::Nothing);
    }

    pub fn size_bound(&self) -> u64 {
        self.gaps.iter().map(|gap| u64::from(gap.size)).sum()
    }

    /// Gives every gap its final size.
    pub fn shrink(&mut self) {
        self.sum();
        for _ in 0..MAX_ROUNDS {
            if !self.shorten_jumps() {
                break;
            }
            self.sum();
        }
        if self.largest_align > Align::ONE {
            let mut sum = 0;
            for gap in &mut self.gaps {
                if let Filling::Padding(align) = gap.filling {
                    gap.size = u32::wrapping_neg(gap.offset + sum) & (align.bytes() - 1) as u32;
                }
                sum += gap.size;
            }
            self.sum();
        }
    }

    fn sum(&mut self) {
        self.sums.clear();
        self.sums.push(0);
        let mut sum = 0;
        self.sums.extend(self.gaps.iter().map(|gap| {
            sum += gap.size;
            sum
        }));
    }

    /// Whether any jump became short.
    fn shorten_jumps(&mut self) -> bool {
        let mut changed = false;
        for (index, gap) in self.gaps.iter_mut().enumerate().filter(|(_, gap)| gap.size > SHORT_JUMP) {
            let Filling::Jump(_, target) = gap.filling else { continue };
            let target = self.blocks[target];
            let forward = target.gaps as usize > index;
            let end = gap.offset + self.sums[index] + if forward { gap.size } else { SHORT_JUMP };
            let distance = (target.offset + self.sums[target.gaps as usize]).wrapping_sub(end);
            if i8::try_from(distance as i32).is_ok() {
                gap.size = SHORT_JUMP;
                changed = true;
            }
        }
        changed
    }

    /// The whole code, given the bytes between the gaps, which are the first `len` of `between`.
    pub fn fill(&self, between: &[u8], len: usize) -> Vec<u8> {
        let size = len + self.sums[self.gaps.len()] as usize;
        let (mut code, mut copied) = (Vec::with_capacity(size + STRIDE), 0);
        for gap in self.gaps.iter().filter(|gap| gap.size != 0) {
            let count = gap.offset as usize - copied;
            match between[copied..].first_chunk::<STRIDE>() {
                Some(stride) if count <= STRIDE => append_some(&mut code, stride, count),
                _ => code.extend_from_slice(&between[copied..][..count]),
            }
            copied += count;
            let Filling::Jump(condition, target) = gap.filling else {
                pad(&mut code, gap.size as usize);
                continue;
            };
            let distance = u64::from(self.block_offset(target).wrapping_sub(code.len() as u32 + gap.size));
            let jump = match (condition, gap.size) {
                (Condition::Always, SHORT_JUMP) => 0xeb | distance << 8,
                (Condition::Always, _) => 0xe9 | distance << 8,
                (_, SHORT_JUMP) => (0x70 + condition as u64) | distance << 8,
                _ => 0x0f | (0x80 + condition as u64) << 8 | distance << 16,
            };
            append_some(&mut code, &jump.to_le_bytes(), gap.size as usize);
        }
        code.extend_from_slice(&between[copied..len]);
        code
    }

    #[inline]
    pub fn offset(&self, position: Position) -> u32 {
        position.offset + self.sums[position.gaps as usize]
    }

    #[inline]
    pub fn block_offset(&self, block: Block) -> u32 {
        self.offset(self.blocks[block])
    }

    /// Where a byte from between the gaps ends up.
    pub fn byte_offset(&self, offset: u32) -> u32 {
        offset + self.sums[self.gaps.partition_point(|gap| gap.offset <= offset)]
    }

    /// Applies [`Gaps::byte_offset`] to ascending offsets.
    pub fn move_offsets<'o>(&self, offsets: impl Iterator<Item = &'o mut u32>) {
        let mut passed = 0;
        for offset in offsets {
            while self.gaps.get(passed).is_some_and(|gap| gap.offset <= *offset) {
                passed += 1;
            }
            *offset += self.sums[passed];
        }
    }
}
