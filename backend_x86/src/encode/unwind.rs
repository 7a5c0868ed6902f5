//! Call-frame instructions, for a CIE with code alignment 1, data alignment -8 and the frame address at `rsp + 8`.

use super::gaps::{Gaps, Position};
use crate::leb128;
use crate::machine::Reg;
use alloc::vec::Vec;

/// A change in how the caller's frame is found. Depths count down from the canonical frame address.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// The base register is now at this depth.
    Depth(i32),
    Base(Reg),
    BaseAndDepth(Reg, i32),
    Saved(Reg, i32),
    Remember,
    Restore,
}

#[derive(Default)]
pub(super) struct Unwind {
    is_wanted: bool,
    rules: Vec<(Position, Rule)>,
}

impl Unwind {
    pub fn start(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted;
        self.rules.clear();
    }

    #[inline]
    pub fn add(&mut self, position: Position, rule: Rule) {
        self.rules.push((position, rule));
    }

    pub fn finish(&self, gaps: &Gaps) -> Option<Vec<u8>> {
        if !self.is_wanted {
            return None;
        }
        let mut out = Vec::with_capacity(4 * self.rules.len());
        let mut reached = 0;
        for &(position, rule) in &self.rules {
            // The state holds from the last change on, so remembering it needs no advance.
            if !matches!(rule, Rule::Remember) {
                let offset = gaps.offset(position);
                advance(&mut out, offset - reached);
                reached = offset;
            }
            write(&mut out, rule);
        }
        Some(out)
    }
}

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

fn advance(out: &mut Vec<u8>, distance: u32) {
    let [a, b, c, d] = distance.to_le_bytes();
    match distance {
        0 => {}
        1..0x40 => out.push(ADVANCE_LOC | a),
        0x40..0x100 => out.extend([ADVANCE_LOC1, a]),
        0x100..0x1_0000 => out.extend([ADVANCE_LOC2, a, b]),
        _ => out.extend([ADVANCE_LOC4, a, b, c, d]),
    }
}

fn write(out: &mut Vec<u8>, rule: Rule) {
    match rule {
        Rule::Depth(depth) => {
            out.push(DEF_CFA_OFFSET);
            leb128::unsigned(out, depth as u64);
        }
        Rule::Base(base) => out.extend([DEF_CFA_REGISTER, base.dwarf_number()]),
        Rule::BaseAndDepth(base, depth) => {
            out.extend([DEF_CFA, base.dwarf_number()]);
            leb128::unsigned(out, depth as u64);
        }
        Rule::Saved(register, depth) => {
            out.push(OFFSET | register.dwarf_number());
            leb128::unsigned(out, depth as u64 / 8);
        }
        Rule::Remember => out.push(REMEMBER_STATE),
        Rule::Restore => out.push(RESTORE_STATE),
    }
}
