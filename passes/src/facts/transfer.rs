//! The facts of a result, from those of its operands.

use super::{Facts, Range, low_bits};
use pilaster_ir::{Flags, Intrinsic, Opcode, sign_extend};

type Bounds = (i128, i128);

impl Facts {
    #[inline]
    fn bounds(self, signed: bool) -> Bounds {
        if signed {
            (self.signed().0.into(), self.signed().1.into())
        } else {
            (self.unsigned().0.into(), self.unsigned().1.into())
        }
    }

    /// The bounds of an `add`, `sub`, `mul` or `shl` in unlimited precision, or nearly.
    #[inline]
    fn exact_bounds(opcode: Opcode, left: Self, right: Self, signed: bool) -> Bounds {
        let (left, mut other) = (left.bounds(signed), right.bounds(signed));
        match opcode {
            Opcode::Add => return (left.0 + other.0, left.1 + other.1),
            Opcode::Sub => return (left.0 - other.1, left.1 - other.0),
            Opcode::Shl => other = (1 << right.unsigned().0.min(64), 1 << right.unsigned().1.min(64)),
            _ => {}
        }
        let corners = [(left.0, other.0), (left.0, other.1), (left.1, other.0), (left.1, other.1)];
        let products = corners.map(|(left, right)| left.saturating_mul(right));
        products.into_iter().fold((i128::MAX, i128::MIN), |(least, most), one| (least.min(one), most.max(one)))
    }

    /// The wrap flags that an `add`, `sub`, `mul` or `shl` of such operands can never violate.
    #[inline]
    pub fn proven_flags(opcode: Opcode, left: Self, right: Self) -> Flags {
        let holds = |signed| {
            let (result, limits) =
                (Self::exact_bounds(opcode, left, right, signed), Self::unknown(left.bits()).bounds(signed));
            limits.0 <= result.0 && result.1 <= limits.1
        };
        if left.range.is_full() || right.range.is_full() {
            return Flags::NONE;
        }
        Flags::NUW.when(holds(false)) | Flags::NSW.when(holds(true))
    }

    #[inline]
    fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn with_trailing_zeros(bits: u32, count: u32) -> Self {
        if count == 0 { Self::unknown(bits) } else { Self::with_bits(bits, low_bits(count.min(bits)), 0) }
    }

    #[inline]
    fn at_most(bits: u32, greatest: u64) -> Self {
        Self::within(Range::between(bits, 0, greatest))
    }

    pub fn binary(opcode: Opcode, flags: Flags, left: Self, right: Self) -> Self {
        let bits = left.bits();
        if left.is_unknown() && right.is_unknown() {
            return left;
        }
        let count = (right.range.span == 0 && right.ones < bits.into()).then_some(right.ones as u32);
        let (least, greatest) = left.unsigned();
        match opcode {
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl => {
                Self::arithmetic(opcode, flags, left, right, count)
            }
            Opcode::And => Self::with_bits(bits, left.zeros | right.zeros, left.ones & right.ones)
                .and(Self::at_most(bits, greatest.min(right.unsigned().1))),
            Opcode::Or => Self::with_bits(bits, left.zeros & right.zeros, left.ones | right.ones)
                .and(Self::within(Range::between(bits, least.max(right.unsigned().0), u64::MAX))),
            Opcode::Xor => {
                let (same, different) = (left.zeros & right.zeros, left.zeros & right.ones);
                Self::with_bits(bits, same | left.ones & right.ones, different | left.ones & right.zeros)
            }
            Opcode::LShr => match count {
                Some(count) => Self::within(Range::between(bits, least >> count, greatest >> count))
                    .and(Self::with_bits(bits, left.zeros >> count, left.ones >> count)),
                None => Self::at_most(bits, greatest >> right.unsigned().0.min(63)),
            },
            Opcode::AShr => {
                let (least, greatest) = left.signed();
                let (least, greatest) =
                    count.map_or((least.min(0), greatest.max(0)), |by| (least >> by, greatest >> by));
                Self::within(Range::between(bits, least as u64, greatest as u64))
            }
            Opcode::UDiv => {
                let (smallest, largest) = right.unsigned();
                Self::within(Range::between(bits, least / largest.max(1), greatest / smallest.max(1)))
            }
            Opcode::URem => Self::at_most(bits, greatest.min(right.unsigned().1.saturating_sub(1))),
            Opcode::SDiv if let Some(by @ 1..) = right.as_constant() => {
                Self::within(Range::between(bits, (left.signed().0 / by) as u64, (left.signed().1 / by) as u64))
            }
            Opcode::SRem if let (1.., by) = right.signed() => {
                let (least, greatest) = left.signed();
                Self::within(Range::between(bits, least.clamp(1 - by, 0) as u64, greatest.clamp(0, by - 1) as u64))
            }
            _ => Self::unknown(bits),
        }
    }

    fn arithmetic(opcode: Opcode, flags: Flags, left: Self, right: Self, count: Option<u32>) -> Self {
        let bits = left.bits();
        let mut facts = match opcode {
            Opcode::Add | Opcode::Sub => {
                let first = if opcode == Opcode::Add { right.range.start } else { right.range.last().wrapping_neg() };
                let span = left.range.span.saturating_add(right.range.span).min(left.range.mask);
                let zeros = left.trailing_zeros().min(right.trailing_zeros());
                Self::within(Range { span, ..left.range }.shifted(first)).and(Self::with_trailing_zeros(bits, zeros))
            }
            Opcode::Mul => Self::with_trailing_zeros(bits, left.trailing_zeros() + right.trailing_zeros()),
            _ => count.map_or(Self::with_trailing_zeros(bits, left.trailing_zeros()), |count| {
                Self::with_bits(bits, !(!left.zeros << count), left.ones << count)
            }),
        };
        let scales = matches!(opcode, Opcode::Mul | Opcode::Shl) && !left.range.is_full();
        for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
            if scales || flags.contains(flag) {
                let (mut result, limits) =
                    (Self::exact_bounds(opcode, left, right, signed), Self::unknown(bits).bounds(signed));
                if flags.contains(flag) {
                    result = (result.0.clamp(limits.0, limits.1), result.1.clamp(limits.0, limits.1));
                }
                if result.1 < i128::MAX {
                    facts = facts.and(Self::within(Range::wrapping(bits, result.0, result.1)));
                }
            }
        }
        facts
    }

    /// A `trunc`, `zext` or `sext` to `bits` bits.
    pub fn cast(self, opcode: Opcode, flags: Flags, bits: u32) -> Self {
        let widen = |word: u64| sign_extend(word as i64, self.bits()) as u64;
        let (zeros, ones, (least, greatest)) = match opcode {
            Opcode::Trunc => {
                let start = i128::from(self.range.start);
                (self.zeros, self.ones, (start, start + i128::from(self.range.span)))
            }
            Opcode::ZExt if flags.contains(Flags::NNEG) => {
                let (least, greatest) = self.bounds(true);
                (self.zeros, self.ones, (least.max(0), greatest.max(0)))
            }
            Opcode::ZExt => (self.zeros, self.ones, self.bounds(false)),
            _ => (widen(self.zeros), widen(self.ones), self.bounds(true)),
        };
        Self::within(Range::wrapping(bits, least, greatest)).and(Self::with_bits(bits, zeros, ones))
    }

    /// An intrinsic with a result of `bits` bits, from its first two arguments.
    pub fn intrinsic(intrinsic: Intrinsic, bits: u32, first: Self, second: Self) -> Self {
        let span = |(least, greatest): Bounds| Self::within(Range::wrapping(bits, least, greatest));
        let pick = |signed, choose: fn(i128, i128) -> i128| {
            let (first, second) = (first.bounds(signed), second.bounds(signed));
            span((choose(first.0, second.0), choose(first.1, second.1)))
        };
        match intrinsic {
            Intrinsic::SMax => pick(true, i128::max),
            Intrinsic::SMin => pick(true, i128::min),
            Intrinsic::UMax => pick(false, i128::max),
            Intrinsic::UMin => pick(false, i128::min),
            Intrinsic::SCmp | Intrinsic::UCmp => span((-1, 1)),
            Intrinsic::USubSat => Self::at_most(bits, first.unsigned().1),
            Intrinsic::Ctpop => Self::at_most(bits, first.possible().count_ones().into()),
            Intrinsic::Ctlz | Intrinsic::Cttz => {
                let sees_zero = first.allows(0) && second.allows(0);
                Self::at_most(bits, u64::from(bits) - u64::from(!sees_zero))
            }
            Intrinsic::Abs => {
                let (least, greatest) = first.bounds(true);
                let limit = i128::from(low_bits(bits) >> 1) + i128::from(second.allows(0));
                span((0, greatest.max(-least).min(limit)))
            }
            _ => Self::unknown(bits),
        }
    }
}
