//! Short records, read from one machine word.

use super::Field;
use super::bits::WINDOW;

/// The bits at a position. No read checks that they last: [`Window::end`] does, once.
#[derive(Clone, Copy)]
pub struct Window {
    word: u64,
    start: usize,
    used: u32,
}

impl Window {
    /// `None` near the end of `bytes`, so what fits a window lies within them.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn at(bytes: &[u8], position: usize) -> Option<Window> {
        let word = u64::from_le_bytes(*bytes.get(position / 8..position / 8 + 8)?.first_chunk()?);
        Some(Window { word: word >> (position % 8), start: position, used: 0 })
    }

    /// The position after what has been read, unless some of that was not in the window.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn end(self) -> Option<usize> {
        (self.used <= WINDOW).then_some(self.start + self.used as usize)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn take(&mut self, width: u32) -> u64 {
        let word = self.word;
        (self.word, self.used) = (word.wrapping_shr(width), self.used + width);
        word
    }

    /// A number of up to 32 bits.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn fixed(&mut self, width: u32) -> u64 {
        self.take(width) & !u64::MAX.wrapping_shl(width)
    }

    /// A number in up to four chunks of six bits.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn vbr6(&mut self) -> u64 {
        if self.word & 1 << 5 == 0 {
            return self.take(6) & 31;
        }
        // How many more there are is hard to predict, so there is no branch on it.
        let last_chunks = !self.word & (1 << 11 | 1 << 17 | 1 << 23);
        let word = self.take(last_chunks.trailing_zeros() + 1) & (last_chunks ^ last_chunks.wrapping_sub(1));
        word & 31 | word >> 1 & 31 << 5 | word >> 2 & 31 << 10 | word >> 3 & 31 << 15
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn packed<const N: usize>(&mut self, layout: &Packed<N>) -> Option<[u64; N]> {
        let word = self.take(layout.width);
        let field = |index: usize| word.wrapping_shr(layout.fields[index].0) & u64::from(layout.fields[index].1);
        (word & layout.continued == 0).then(|| core::array::from_fn(field))
    }
}

/// Where consecutive fields lie if each takes one chunk. Those that a record lacks are zero.
#[derive(Clone, Copy)]
pub struct Packed<const N: usize> {
    /// The bits that say that a field has a second chunk.
    continued: u64,
    width: u32,
    /// A shift and a mask for each.
    fields: [(u32, u32); N],
}

impl<const N: usize> Packed<N> {
    pub fn new(fields: &[Field]) -> Option<Self> {
        let mut packed = Packed { continued: 0, width: 0, fields: [(0, 0); N] };
        for (index, field) in fields.iter().enumerate() {
            let (mask, continued) = field.first_chunk().filter(|_| packed.width + field.width <= WINDOW)?;
            *packed.fields.get_mut(index)? = (packed.width, mask);
            packed.continued |= continued << packed.width;
            packed.width += field.width;
        }
        Some(packed)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Bits;
    use super::*;

    #[test]
    fn reads_what_the_general_reader_does_or_gives_up() {
        let (mut state, mut agreed) = (1u64, 0);
        for round in 0..10_000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let (bytes, position) = ([state.swap_bytes().to_le_bytes(), [0; 8]], round % 8);
            let (mut bits, mut window) =
                (Bits::new(bytes.as_flattened(), position), Window::at(&bytes[0], position).unwrap());
            let (expected, found) =
                ([bits.vbr6(), bits.vbr6(), bits.vbr6()], [window.vbr6(), window.vbr6(), window.vbr6()]);
            if let Some(end) = window.end() {
                assert_eq!((found, end), (expected, bits.position()));
                agreed += 1;
            }
        }
        assert!((7_000..9_000).contains(&agreed), "{agreed}");
    }
}
