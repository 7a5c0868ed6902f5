//! The table of instruction forms. It is constant data, so nothing is built when the program starts.

use super::record::*;
use iced_x86::Code;

static RECORDS: &[Record] = include_bytes!(concat!(env!("OUT_DIR"), "/forms.bin")).as_chunks().0;

#[derive(Clone, Copy)]
pub struct Form(&'static Record);

/// The forms of the instruction that Intel calls `name`.
pub fn named(name: &str) -> impl Iterator<Item = Form> + use<> {
    let mut padded = [0; NAME.end];
    if let Some(start) = padded.get_mut(..name.len()) {
        start.copy_from_slice(name.as_bytes());
    }
    let first = RECORDS.partition_point(|record| record[NAME] < padded[..]);
    RECORDS[first..].iter().take_while(move |record| record[NAME] == padded).map(Form)
}

impl Form {
    pub fn code(self) -> Code {
        let number = u16::from_le_bytes([self.0[CODE.start], self.0[CODE.start + 1]]);
        Code::try_from(usize::from(number)).unwrap_or_default()
    }

    /// Each operand's role and parameter.
    pub fn operands(self) -> &'static [[u8; 2]] {
        let all = self.0[OPERANDS].as_chunks().0;
        &all[..all.iter().position(|&[role, _]| role == 0).unwrap_or(all.len())]
    }

    pub fn memory_size(self) -> u8 {
        self.0[MEMORY_SIZE]
    }

    pub fn broadcast_size(self) -> u8 {
        self.0[BROADCAST_SIZE]
    }

    pub fn suffix_size(self) -> u8 {
        self.0[SUFFIX_SIZE]
    }

    pub fn has(self, flags: u8) -> bool {
        self.0[FLAGS] & flags == flags
    }
}
