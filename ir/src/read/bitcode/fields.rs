//! Taking a record's fields in order, and the encodings that several kinds of record share.

use crate::{Align, Error, Result, error};

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'r>(pub &'r [u64]);

/// The error for a field whose value makes no sense.
#[cold]
#[inline(never)]
pub fn invalid(what: &str) -> Error {
    error!("invalid {what}")
}

#[cold]
#[inline(never)]
fn too_short() -> Error {
    error!("a record has too few fields")
}

/// The row `index` of `table`. `what` names the number in an error.
#[cfg_attr(feature = "speed", inline(always))]
pub fn look_up<T: Copy>(table: &[T], index: u64, what: &str) -> Result<T> {
    usize::try_from(index).ok().and_then(|index| table.get(index)).copied().ok_or_else(|| invalid(what))
}

/// A signed number, whose sign is in the lowest bit.
#[cfg_attr(feature = "speed", inline(always))]
pub fn signed(field: u64) -> i64 {
    match (field & 1, (field >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}

/// An alignment, written as its logarithm plus one, or zero for none.
#[cfg_attr(feature = "speed", inline(always))]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    field.checked_sub(1).map(|log| Align::from_log2(log).ok_or_else(|| invalid("alignment"))).transpose()
}

impl<'r> Fields<'r> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn take(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// A field that writers may leave out at the end of a record.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&first, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(first)
    }

    /// Several fields that writers may leave out at the end of a record.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn padded<const N: usize>(&mut self) -> [u64; N] {
        let (present, rest) = self.0.split_at(N.min(self.0.len()));
        let mut values = [0; N];
        values[..present.len()].copy_from_slice(present);
        self.0 = rest;
        values
    }

    pub fn slice(&mut self, count: u64) -> Result<&'r [u64]> {
        usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)).ok_or_else(too_short)
    }

    /// A count, and then that many fields.
    pub fn counted(&mut self) -> Result<&'r [u64]> {
        let count = self.take()?;
        self.slice(count)
    }

    /// A field that must fit 32 bits.
    #[inline]
    pub fn small(&mut self, what: &str) -> Result<u32> {
        u32::try_from(self.take()?).map_err(|_| invalid(what))
    }
}
