//! Call-frame instructions, for a common entry with [`FACTORS`] and [`INITIAL_RULES`].

use crate::leb128;
use alloc::vec::Vec;

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`.
pub const RELATIVE: u8 = 0x1b;
/// The distance to a word that holds the address.
pub const INDIRECT: u8 = 0x80 | RELATIVE;
/// The encoding that says that there is no pointer.
pub const OMITTED: u8 = 0xff;
/// Code alignment 1 and data alignment -8.
pub const FACTORS: [u8; 2] = [1, 0x78];
pub const RETURN_COLUMN: u8 = 16;
/// On entry the frame starts at `rsp + 8`, with the return address just below.
pub const INITIAL_RULES: [u8; 5] = [DEF_CFA, 7, 8, OFFSET | RETURN_COLUMN, 1];

const ADVANCE_LOC: u8 = 0x40;
const OFFSET: u8 = 0x80;
const ADVANCE_LOC1: u8 = 0x02;
const ADVANCE_LOC2: u8 = 0x03;
const ADVANCE_LOC4: u8 = 0x04;
const REMEMBER_STATE: u8 = 0x0a;
const RESTORE_STATE: u8 = 0x0b;
const DEF_CFA: u8 = 0x0c;
const DEF_CFA_REGISTER: u8 = 0x0d;
const DEF_CFA_OFFSET: u8 = 0x0e;
const OFFSET_EXTENDED_SF: u8 = 0x11;

/// A change in how the caller's frame is found. Depths count down from the canonical frame address, and registers
/// have their DWARF numbers, which are below 128.
#[derive(Clone, Copy, Debug)]
pub enum FrameRule {
    /// The base register is now at this depth.
    Depth(i32),
    Deeper(i32),
    Base(u8),
    BaseAndDepth(u8, i32),
    Saved(u8, i32),
    SavedAboveBase(u8, i32),
    Remember,
    Restore,
    /// One byte of any other instruction.
    Byte(u8),
}

/// The instructions for one function.
pub struct Description {
    bytes: Vec<u8>,
    reached: u32,
    depth: i32,
    remembered_depths: pilaster_ir::SmallVec<[i32; 2]>,
}

impl Description {
    pub fn new(rules: usize) -> Self {
        Description {
            bytes: Vec::with_capacity(4 * rules),
            reached: 0,
            depth: 8,
            remembered_depths: Default::default(),
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Adds a rule that holds from `offset` on. Offsets must not decrease.
    #[inline]
    pub fn add(&mut self, offset: u32, rule: FrameRule) {
        // The state holds from the last change on, so remembering it needs no advance.
        if !matches!(rule, FrameRule::Remember) {
            self.advance(offset);
        }
        match rule {
            FrameRule::Depth(depth) => self.set_depth(&[DEF_CFA_OFFSET], depth),
            FrameRule::Deeper(more) => self.set_depth(&[DEF_CFA_OFFSET], self.depth.wrapping_add(more)),
            FrameRule::Base(base) => self.bytes.extend([DEF_CFA_REGISTER, base]),
            FrameRule::BaseAndDepth(base, depth) => self.set_depth(&[DEF_CFA, base], depth),
            FrameRule::Saved(register, depth) => self.save(register, depth),
            FrameRule::SavedAboveBase(register, height) => self.save(register, self.depth.wrapping_sub(height)),
            FrameRule::Remember => {
                self.remembered_depths.push(self.depth);
                self.bytes.push(REMEMBER_STATE);
            }
            FrameRule::Restore => {
                self.depth = self.remembered_depths.pop().unwrap_or(self.depth);
                self.bytes.push(RESTORE_STATE);
            }
            FrameRule::Byte(byte) => self.bytes.push(byte),
        }
    }

    fn advance(&mut self, offset: u32) {
        let distance = offset - core::mem::replace(&mut self.reached, offset);
        let [a, b, c, d] = distance.to_le_bytes();
        match distance {
            0 => {}
            1..0x40 => self.bytes.push(ADVANCE_LOC | a),
            0x40..0x100 => self.bytes.extend([ADVANCE_LOC1, a]),
            0x100..0x1_0000 => self.bytes.extend([ADVANCE_LOC2, a, b]),
            _ => self.bytes.extend([ADVANCE_LOC4, a, b, c, d]),
        }
    }

    #[inline]
    fn set_depth(&mut self, start: &[u8], depth: i32) {
        self.depth = depth;
        self.bytes.extend_from_slice(start);
        leb128::unsigned(&mut self.bytes, depth as u64);
    }

    #[inline]
    fn save(&mut self, register: u8, depth: i32) {
        if register < ADVANCE_LOC && depth >= 0 {
            self.bytes.push(OFFSET | register);
            leb128::unsigned(&mut self.bytes, depth as u64 / 8);
        } else {
            self.bytes.extend([OFFSET_EXTENDED_SF, register]);
            leb128::signed(&mut self.bytes, (depth / 8).into());
        }
    }
}
