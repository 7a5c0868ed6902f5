//! Reading numbers from a string of bits.

/// How many bits a window holds at least, when it is loaded.
pub const WINDOW: u32 = 57;

/// A position in the input, with the bits that follow it in a register.
///
/// Past the end of the input there are only zeros, so no read fails: callers check the position afterwards.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    /// Where the window was loaded from.
    base: usize,
    /// How many bits have been shifted out of the window since.
    used: u32,
    window: u64,
}

#[cold]
fn last_bytes(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl<'a> Bits<'a> {
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        let start = position / 8;
        let word = match bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_bytes(bytes, start),
        };
        Self { bytes, base: position, used: 0, window: word >> (position % 8) }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn position(&self) -> usize {
        self.base.wrapping_add(self.used as usize)
    }

    /// The window, in which the next `WINDOW - slack` bits are valid.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn peek(&mut self, slack: u32) -> u64 {
        if self.used > slack {
            *self = Self::new(self.bytes, self.position());
        }
        self.window
    }

    /// Consumes up to 32 bits that [`Bits::peek`] has shown.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn consume(&mut self, width: u32) {
        self.window = self.window.wrapping_shr(width);
        self.used += width;
    }

    /// A number of up to 32 bits.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek(WINDOW - 32) & !u64::MAX.wrapping_shl(width);
        self.consume(width);
        value
    }

    /// A number in chunks of 2 to 32 bits, where the top bit of each says that another follows.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1u64.wrapping_shl(width - 1);
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.peek(WINDOW - 32);
            self.consume(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
            if chunk & more == 0 || shift >= u64::BITS {
                return value;
            }
        }
    }

    /// [`Bits::vbr`] for the width that unabbreviated records use throughout.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn vbr6(&mut self) -> u64 {
        let word = self.peek(WINDOW - 24);
        if word & 1 << 5 == 0 {
            self.consume(6);
            word & 31
        } else if word & 1 << 11 == 0 {
            self.consume(12);
            word & 31 | word >> 1 & 31 << 5
        } else if word & 1 << 17 == 0 {
            self.consume(18);
            word & 31 | word >> 1 & 31 << 5 | word >> 2 & 31 << 10
        } else if word & 1 << 23 == 0 {
            self.consume(24);
            word & 31 | word >> 1 & 31 << 5 | word >> 2 & 31 << 10 | word >> 3 & 31 << 15
        } else {
            self.long_number(6)
        }
    }

    /// [`Bits::vbr`] out of line. It hands over no reference, so the caller's bits stay in registers.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn long_number(&mut self, width: u32) -> u64 {
        #[inline(never)]
        fn read(bytes: &[u8], position: usize, width: u32) -> (u64, usize) {
            let mut bits = Bits::new(bytes, position);
            (bits.vbr(width), bits.position())
        }
        let (value, end) = read(self.bytes, self.position(), width);
        // The window counts as used up, so the next read loads it.
        (self.base, self.used) = (end.wrapping_sub(64), 64);
        value
    }
}
