//! The values of integer and floating-point literals.

use crate::spelling::FLOAT_PREFIXES;
use crate::{Result, Type, ensure, error};
use alloc::vec::Vec;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

/// Converting decimal digits takes quadratic time. This many hold 300,000 bits; hexadecimal has no limit.
const MAX_DECIMAL_DIGITS: usize = 100_000;
const DECIMAL_DIGITS_PER_WORD: usize = 19;
const HEX_DIGITS_PER_WORD: usize = 16;

/// The little-endian words of an integer of `bits` bits. Like LLVM, this drops the bits that do not fit.
pub fn integer(literal: &[u8], bits: u32) -> Result<Vec<u64>> {
    let count = bits.div_ceil(64) as usize;
    let words = match literal {
        [b'u', b'0', b'x', digits @ ..] => hexadecimal(digits),
        // The highest bit that is set is the sign.
        [b's', b'0', b'x', digits @ ..] => hexadecimal(digits).map(|mut words| {
            if let Some(top) = words.iter().rposition(|&word| word != 0) {
                words.truncate(top + 1);
                words[top] |= u64::MAX << words[top].ilog2();
                words.resize(count, u64::MAX);
            }
            words
        }),
        _ => {
            ensure!(literal.len() <= MAX_DECIMAL_DIGITS, "the integer has more than {MAX_DECIMAL_DIGITS} digits");
            match literal {
                [b'-', digits @ ..] => decimal(digits).map(|words| negate(words, count)),
                digits => decimal(digits),
            }
        }
    };
    words.ok_or_else(|| error!("expected an integer"))
}

/// The value of a few digits, and nothing else.
fn word(digits: &[u8], radix: u32) -> Option<u64> {
    digits.iter().try_fold(0u64, |value, &digit| {
        value.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

fn hexadecimal(digits: &[u8]) -> Option<Vec<u64>> {
    digits.first()?;
    digits.rchunks(HEX_DIGITS_PER_WORD).map(|chunk| word(chunk, 16)).collect()
}

fn decimal(digits: &[u8]) -> Option<Vec<u64>> {
    digits.first()?;
    let mut words = Vec::<u64>::new();
    for chunk in digits.chunks(DECIMAL_DIGITS_PER_WORD) {
        let (scale, mut carry) = (10u64.pow(chunk.len() as u32), word(chunk, 10)?);
        for word in &mut words {
            (*word, carry) = word.carrying_mul(scale, carry);
        }
        words.extend((carry != 0).then_some(carry));
    }
    Some(words)
}

fn negate(mut words: Vec<u64>, count: usize) -> Vec<u64> {
    words.resize(count, 0);
    let mut carry = true;
    for word in &mut words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
    words
}

/// The bits of a float of type `ty`.
pub fn float(literal: &[u8], ty: Type) -> Result<u128> {
    let malformed = || error!("expected a floating-point literal, such as `1.0` or `0x3FF0000000000000`");
    let double = match literal {
        [b'0', b'x', letter @ b'H'..=b'R', digits @ ..] => {
            let prefix = FLOAT_PREFIXES.iter().find(|prefix| prefix.1 == *letter);
            let &(of, _, len) = prefix.filter(|_| !digits.is_empty()).ok_or_else(malformed)?;
            ensure!(of == ty, "the literal is of another floating-point type");
            ensure!(digits.len() <= len, "the literal has more than {len} digits");
            return prefixed_float(digits, ty).ok_or_else(malformed);
        }
        [b'0', b'x', digits @ ..] if !digits.is_empty() => word(digits, 16),
        _ if literal.contains(&b'.') => {
            str::from_utf8(literal).ok().and_then(|text| text.parse().ok()).map(f64::to_bits)
        }
        _ => None,
    };
    let double = Double::from_bits(double.ok_or_else(malformed)?.into());
    let bits = match ty {
        Type::DOUBLE => Some(double.to_bits()),
        Type::HALF => narrow::<Half>(double),
        Type::BFLOAT => narrow::<BFloat>(double),
        Type::FLOAT => narrow::<Single>(double),
        Type::X86_FP80 => convert::<X87DoubleExtended>(double),
        Type::FP128 => convert::<Quad>(double),
        // A pair of doubles, of which the second is zero.
        _ => Some(double.to_bits()),
    };
    bits.ok_or_else(|| error!("the floating-point type cannot hold this value exactly"))
}

fn prefixed_float(digits: &[u8], ty: Type) -> Option<u128> {
    let (low, high) = match ty {
        Type::HALF | Type::BFLOAT => (digits, &[][..]),
        Type::X86_FP80 => digits.split_at_checked(4).map_or((&[][..], digits), |(high, low)| (low, high)),
        _ => digits.split_at_checked(HEX_DIGITS_PER_WORD).unwrap_or((&[], digits)),
    };
    Some(u128::from(word(high, 16)?) << 64 | u128::from(word(low, 16)?))
}

fn convert<F: Float>(double: Double) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let mut inexact = false;
    let converted: F = double.convert(&mut inexact).value;
    (!inexact).then(|| converted.to_bits())
}

/// Like [`convert`], except that a signalling NaN stays one.
fn narrow<F: Float>(double: Double) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let quiet_bit = u128::from(double.is_signaling()) << (F::PRECISION - 2);
    convert::<F>(double).map(|bits| bits & !quiet_bit)
}
