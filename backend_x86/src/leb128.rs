//! DWARF's integers of variable length: seven bits to a byte, the low ones first.

use alloc::vec::Vec;

const MORE: u8 = 0x80;

#[inline]
pub fn unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | MORE);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn signed(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | MORE);
        value >>= 7;
    }
    out.push(value as u8 & !MORE);
}
