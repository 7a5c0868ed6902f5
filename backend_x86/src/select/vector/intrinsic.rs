//! The target-independent intrinsics that have vector instructions.

use super::recipe::{Recipe, Shape, Source, Step};
use super::shuffle::{Byte, Mask};
use crate::Features;
use crate::machine::{Op, Size};
use crate::select::float::rounding_mode;
use pilaster_ir::{Flags, FloatPredicate, Intrinsic, Opcode, Type, Value};

impl Recipe<'_> {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, flags: Flags, arguments: &[Value]) -> Option<Source> {
        use Intrinsic::*;
        if let (MaskedLoad, &[pointer, mask, rest]) = (intrinsic, arguments) {
            return self.masked_load(pointer, mask, rest);
        }
        let shape = self.shape_of(*arguments.first()?)?;
        let (size, first) = (shape.size, arguments[0].into());
        Some(match (intrinsic, arguments) {
            (VectorSigns, _) => self.signs(shape, first)?,
            (MaskedStore, &[_, pointer, mask]) => {
                let op = self.masked_access(shape, pointer, mask, [Op::VmaskmovpsTo, Op::VmaskmovpdTo])?;
                self.push(Step { a: first, b: mask.into(), rm: Source::Memory(pointer), ..Step::new(op, size) })
            }
            (Sqrt, _) => self.unary(shape.by_precision(Op::Sqrtps, Op::Sqrtpd), size, first),
            (Fabs, _) => self.with_splat(Op::Andps, shape, first, !shape.sign_bit()),
            (CopySign, &[_, sign]) => {
                let magnitude = self.with_splat(Op::Andps, shape, first, !shape.sign_bit());
                let sign = self.with_splat(Op::Andps, shape, sign.into(), shape.sign_bit());
                self.binary(Op::Orps, size, magnitude, sign)
            }
            (Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven, _) if self.has(Features::SSE41) => self.unary_imm(
                shape.by_precision(Op::Roundps, Op::Roundpd),
                size,
                first,
                rounding_mode(intrinsic) as u32,
            ),
            (Fma | FMulAdd, &[x, y, addend]) if self.has(Features::FMA) => self.fused(shape, x, y, addend),
            (FMulAdd, &[x, y, addend]) if let Some([x, y]) = self.without_negation(x, y) => {
                let product = self.arithmetic(Opcode::FMul, shape, x, y)?;
                self.binary(shape.by_precision(Op::Subps, Op::Subpd), size, addend.into(), product)
            }
            (FMulAdd, &[x, y, addend]) => {
                let product = self.arithmetic(Opcode::FMul, shape, x, y)?;
                self.binary(shape.by_precision(Op::Addps, Op::Addpd), size, product, addend.into())
            }
            (MinNum | MaxNum, &[_, y]) if self.has_no_nan(shape, y) => {
                self.number_extremum(intrinsic == MinNum, shape, Flags::NNAN, y.into(), first)
            }
            (MinNum | MaxNum, &[_, y]) => self.number_extremum(intrinsic == MinNum, shape, flags, first, y.into()),
            (Ctpop, _) if self.has(Features::SSSE3) && self.has_integers(size) => self.count_ones(shape, first),
            (Bswap, _) => self.permute_within_lanes(shape, first, |byte| shape.lane as usize - 1 - byte),
            _ => self.integer_intrinsic(intrinsic, shape, arguments)?,
        })
    }

    fn integer_intrinsic(&mut self, intrinsic: Intrinsic, shape: Shape, arguments: &[Value]) -> Option<Source> {
        use {Intrinsic::*, Op::*};
        let (&[x, y, ..], true) = (arguments, self.has_integers(shape.size)) else { return None };
        let narrow = |byte, word| shape.by_lane([Some(byte), Some(word), None, None]);
        let (op, [a, rm]) = match intrinsic {
            // As one row, so that a pack can take its place.
            SMin | SMax if shape.lane == Size::B4 && !self.has(Features::SSE41) => {
                let [then, otherwise] = if intrinsic == SMax { [x, y] } else { [y, x] };
                let is_greater = self.binary(Pcmpgtd, shape.size, x.into(), y.into());
                return Some(self.blend(shape, is_greater, then.into(), otherwise.into()));
            }
            SMin | SMax | UMin | UMax => (self.extremum(intrinsic, shape)?, self.commuted(x, y)),
            SAddSat => (narrow(Paddsb, Paddsw)?, self.commuted(x, y)),
            UAddSat => (narrow(Paddusb, Paddusw)?, self.commuted(x, y)),
            SSubSat => (narrow(Psubsb, Psubsw)?, [x.into(), y.into()]),
            USubSat => (narrow(Psubusb, Psubusw)?, [x.into(), y.into()]),
            Abs if self.has(Features::SSSE3) => {
                (shape.by_lane([Some(Pabsb), Some(Pabsw), Some(Pabsd), None])?, [Source::None, x.into()])
            }
            Fshl | Fshr if x == y && self.has(Features::SSSE3) => {
                let bytes = shape.lane as usize;
                let count = self.splat(arguments[2]).filter(|count| count % 8 == 0)? as usize / 8 % bytes;
                let right = if intrinsic == Fshr { count } else { bytes - count };
                return Some(self.permute_within_lanes(shape, x.into(), |byte| (byte + right) % bytes));
            }
            _ => return None,
        };
        Some(self.binary(op, shape.size, a, rm))
    }

    /// Looks up each half of each byte in a table, and adds those of a lane.
    fn count_ones(&mut self, shape: Shape, x: Source) -> Source {
        let (size, bytes) = (shape.size, shape.with_lane(Size::B1));
        let table = self.constant(bytes, |byte| (byte % 16).count_ones().into());
        let [low, high] = [0, 4].map(|shift| {
            let shifted = self.shifted(Op::PsrlwImm, size, x, shift);
            let half = self.with_splat(Op::Pand, bytes, shifted, 15);
            self.binary(Op::Pshufb, size, table, half)
        });
        let counts = self.binary(Op::Paddb, size, low, high);
        if shape.lane == Size::B1 {
            return counts;
        } else if shape.lane == Size::B8 {
            let zero = self.zero(size);
            return self.binary(Op::Psadbw, size, counts, zero);
        }
        let pairs = self.with_splat(Op::Pmaddubsw, bytes, counts, 1);
        if shape.lane == Size::B2 { pairs } else { self.with_splat(Op::Pmaddwd, shape.with_lane(Size::B2), pairs, 1) }
    }

    /// The instruction for an integer minimum or maximum.
    pub fn extremum(&self, intrinsic: Intrinsic, shape: Shape) -> Option<Op> {
        use Op::*;
        let ops = match intrinsic {
            Intrinsic::SMin => [Pminsb, Pminsw, Pminsd],
            Intrinsic::SMax => [Pmaxsb, Pmaxsw, Pmaxsd],
            Intrinsic::UMin => [Pminub, Pminuw, Pminud],
            _ => [Pmaxub, Pmaxuw, Pmaxud],
        };
        let op = *ops.get(shape.lane.bytes().ilog2() as usize)?;
        (matches!(op, Pminsw | Pmaxsw | Pminub | Pmaxub) || self.has(Features::SSE41)).then_some(op)
    }

    fn permute_within_lanes(&mut self, shape: Shape, x: Source, source: impl Fn(usize) -> usize) -> Source {
        let bytes = shape.lane as usize;
        let mask = Mask::from_fn(shape.size, |byte| Byte::Of(0, (byte - byte % bytes + source(byte % bytes)) as u8));
        self.shuffle(mask, [x, x], false)
    }

    /// The factors of `-(x * y)`, if one of `x` and `y` is a negation.
    fn without_negation(&self, x: Value, y: Value) -> Option<[Value; 2]> {
        [(x, y), (y, x)].into_iter().find_map(|(x, y)| self.operands_of(x, Opcode::FNeg).map(|[x]| [x, y]))
    }

    /// The instruction overwrites one operand. That should be the addend, unless it can come from memory.
    fn fused(&mut self, shape: Shape, x: Value, y: Value, addend: Value) -> Source {
        if let Some([x, y]) = self.without_negation(x, y) {
            let ([b, rm], op) = (self.commuted(x, y), shape.by_precision(Op::Vfnmadd231ps, Op::Vfnmadd231pd));
            return self.push(Step { a: addend.into(), b, rm, ..Step::new(op, shape.size) });
        }
        let [x, y] = self.commuted(x, y);
        let step = if self.function.is_constant(addend) {
            Step {
                a: x,
                b: y,
                rm: addend.into(),
                ..Step::new(shape.by_precision(Op::Vfmadd213ps, Op::Vfmadd213pd), shape.size)
            }
        } else {
            Step {
                a: addend.into(),
                b: x,
                rm: y,
                ..Step::new(shape.by_precision(Op::Vfmadd231ps, Op::Vfmadd231pd), shape.size)
            }
        };
        self.push(step)
    }

    fn has_no_nan(&self, shape: Shape, value: Value) -> bool {
        let is_nan = |&bits: &u64| {
            if shape.lane == Size::B4 { f32::from_bits(bits as u32).is_nan() } else { f64::from_bits(bits).is_nan() }
        };
        self.lanes(value).is_some_and(|lanes| !lanes.iter().flatten().any(is_nan))
    }

    /// The instruction yields its second operand if either is NaN, which is wrong only if that one is.
    fn number_extremum(&mut self, is_minimum: bool, shape: Shape, flags: Flags, x: Source, y: Source) -> Source {
        let op = if is_minimum {
            shape.by_precision(Op::Minps, Op::Minpd)
        } else {
            shape.by_precision(Op::Maxps, Op::Maxpd)
        };
        let extremum = self.binary(op, shape.size, y, x);
        if flags.contains(Flags::NNAN) {
            return extremum;
        }
        let is_nan = self.compare_floats(shape, FloatPredicate::Uno, x, x);
        self.blend(shape, is_nan, y, extremum)
    }

    fn masked_access(&self, shape: Shape, pointer: Value, mask: Value, [single, double]: [Op; 2]) -> Option<Op> {
        let fits = self.shape_of(mask).is_some_and(|mask| (mask.size, mask.lane) == (shape.size, shape.lane));
        (fits && shape.lane >= Size::B4 && self.has(Features::AVX) && self.function.ty(pointer) == Type::PTR)
            .then(|| shape.by_precision(single, double))
    }

    fn masked_load(&mut self, pointer: Value, mask: Value, rest: Value) -> Option<Source> {
        let shape = self.shape_of(rest)?;
        let op = self.masked_access(shape, pointer, mask, [Op::Vmaskmovps, Op::Vmaskmovpd])?;
        let loaded = self.binary(op, shape.size, mask.into(), Source::Memory(pointer));
        let zeros_will_do = self.is_undefined(rest) || self.is_zero(rest);
        Some(if zeros_will_do { loaded } else { self.blend(shape, mask.into(), loaded, rest.into()) })
    }
}
