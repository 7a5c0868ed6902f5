//! The layout of one form of an instruction in the table that `build.rs` writes.

use core::ops::Range;

pub type Record = [u8; 36];

/// The mnemonic in Intel syntax, padded with zeros.
pub const NAME: Range<usize> = 0..20;
/// iced's `Code`.
pub const CODE: Range<usize> = 20..22;
/// Up to five pairs of a role and its parameter.
pub const OPERANDS: Range<usize> = 22..32;
/// The bytes that a memory operand covers, or zero if any size will do.
pub const MEMORY_SIZE: usize = 32;
pub const BROADCAST_SIZE: usize = 33;
/// The size that an AT&T suffix must state.
pub const SUFFIX_SIZE: usize = 34;
pub const FLAGS: usize = 35;

pub const VEX: u8 = 1;
pub const EVEX: u8 = 2;
/// Chosen only if no other form fits.
pub const RELUCTANT: u8 = 4;
/// Chosen if nothing states the size of the memory operand.
pub const DEFAULT_SIZE: u8 = 8;

/// Any register of the class that starts with the parameter.
pub const CLASS: u8 = 1;
pub const CLASS_OR_MEMORY: u8 = 2;
/// The register in the parameter.
pub const FIXED: u8 = 3;
pub const MEMORY: u8 = 4;
/// Memory indexed by a vector register of the parameter's class.
pub const GATHERED: u8 = 5;
/// Memory at a 64-bit address.
pub const ABSOLUTE: u8 = 6;
/// The parameter is iced's `OpKind`.
pub const IMMEDIATE: u8 = 7;
/// The count of a shift by one.
pub const ONE: u8 = 8;
/// The parameter is the size of the displacement.
pub const BRANCH: u8 = 9;
/// Memory at `rsi` or `rdi`. The parameter is iced's `OpKind`.
pub const STRING: u8 = 10;
/// The table of `xlat`.
pub const TRANSLATION: u8 = 11;
/// Added to a role: the operands that have it may be left out, all together.
pub const OPTIONAL: u8 = 0x80;
