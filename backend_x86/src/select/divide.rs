//! Division and remainder: by multiplication where the divisor is a constant, else by the hardware.

use super::{Select, own_register};
use crate::machine::*;
use pilaster_ir::{Flags, Inst, Opcode, Value, zero_extend};

/// How many rows back a division looks for the remainder of the same operands, or the reverse.
const MAX_PARTNER_DISTANCE: usize = 12;

/// `x / divisor` is `x * factor >> shift`, for any `x` whose magnitude is at most `2^bits`.
#[derive(Clone, Copy)]
struct Reciprocal {
    factor: u64,
    shift: u32,
}

impl Reciprocal {
    /// The one with the least shift that is `width` or more, if its factor has at most `width` bits.
    fn find(divisor: u64, bits: u32, width: u32) -> Option<Reciprocal> {
        let divisor = u128::from(divisor);
        let candidates = (width..128).map(|shift| (shift, (1u128 << shift) / divisor + 1));
        let mut fitting = candidates.take_while(|(_, factor)| factor >> width == 0);
        let (shift, factor) =
            fitting.find(|&(shift, factor)| factor * divisor - (1 << shift) <= 1 << (shift - bits))?;
        Some(Reciprocal { factor: factor as u64, shift })
    }
}

impl Select<'_> {
    pub(super) fn divide(&mut self, inst: Inst, dst: Reg) {
        let (opcode, [left, right]) = (self.function.opcode(inst), self.operands(inst));
        let signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
        let is_remainder = matches!(opcode, Opcode::URem | Opcode::SRem);
        let (exact_size, size) = (self.size(left), self.size(left).widened());
        let divisor = self.number(right).map(|it| if signed { it } else { zero_extend(it, exact_size.bits()) as i64 });
        let magnitude = |divisor: i64| if signed { divisor.unsigned_abs() } else { divisor as u64 };
        let is_cheap = |&divisor: &i64| {
            magnitude(divisor) > 1 && (magnitude(divisor).is_power_of_two() || self.policy.goal != Goal::Size)
        };
        let Some(divisor) = divisor.filter(is_cheap) else {
            return self.divide_by_hardware(inst, dst, signed, is_remainder);
        };
        let x = self.extended(left, size, signed);
        let quotient = if self.function.flags(inst).contains(Flags::EXACT) && signed {
            self.exact_quotient(size, x, divisor)
        } else if signed {
            let quotient = self.signed_quotient(size, x, magnitude(divisor));
            if divisor < 0 { self.define(Class::Int, Row::new(Op::Neg, size).a(quotient)) } else { quotient }
        } else if is_remainder
            && let Ok(mask @ 0..) = i32::try_from(divisor.wrapping_sub(1))
            && divisor.count_ones() == 1
        {
            return self.emit(Row::of(Op::AndImm).dst(dst).a(x).imm(mask));
        } else {
            self.unsigned_quotient(size, x, divisor as u64)
        };
        if !is_remainder {
            return self.copy_word(dst, quotient);
        }
        let product = self.temporary(Class::Int);
        self.multiply_by(product, size, quotient, if size == Size::B4 { i64::from(divisor as i32) } else { divisor });
        self.emit(Row::new(Op::Sub, size).dst(dst).a(x).rm(product));
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse modulo the word.
    fn exact_quotient(&mut self, size: Size, x: Reg, divisor: i64) -> Reg {
        let (zeros, odd) = (divisor.trailing_zeros(), divisor >> divisor.trailing_zeros());
        let x = self.shifted(Op::SarImm, size, x, zeros);
        if odd == 1 {
            return x;
        }
        // Each step of Newton's method doubles the right bits, of which `odd` itself has three.
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(guess))));
        let quotient = self.temporary(Class::Int);
        self.multiply_by(quotient, size, x, if size == Size::B4 { i64::from(inverse as i32) } else { inverse });
        quotient
    }

    fn unsigned_quotient(&mut self, size: Size, x: Reg, divisor: u64) -> Reg {
        if divisor.is_power_of_two() {
            return self.shifted(Op::ShrImm, size, x, divisor.trailing_zeros());
        }
        let reciprocal = Reciprocal::find(divisor, size.bits(), size.bits());
        if size == Size::B4 {
            let x = self.define(Class::Int, Row::of(Op::Mov).rm(x));
            let Some(Reciprocal { factor, shift }) = reciprocal else {
                return self.high_product(Op::MulWide, x, u64::MAX / divisor + 1);
            };
            let product = self.temporary(Class::Int);
            self.multiply_by(product, Size::B8, x, factor as i64);
            return self.shifted(Op::ShrImm, Size::B8, product, shift);
        }
        if let Some(Reciprocal { factor, shift }) = reciprocal {
            let high = self.high_product(Op::MulWide, x, factor);
            return self.shifted(Op::ShrImm, size, high, shift - 64);
        }
        // The factor needs 65 bits. Its top bit is added in by halves, so that nothing overflows.
        let log = divisor.ilog2() + 1;
        let factor = (((1u128 << log) - u128::from(divisor)) << 64) / u128::from(divisor) + 1;
        let high = self.high_product(Op::MulWide, x, factor as u64);
        let rest = self.apply(Op::Sub, size, x, high);
        let half = self.shifted(Op::ShrImm, size, rest, 1);
        let sum = self.apply(Op::Add, size, half, high);
        self.shifted(Op::ShrImm, size, sum, log - 1)
    }

    fn signed_quotient(&mut self, size: Size, x: Reg, divisor: u64) -> Reg {
        let bits = size.bits();
        if divisor.is_power_of_two() {
            // Adding `divisor - 1` to a negative number makes the shift round towards zero.
            let log = divisor.trailing_zeros();
            let sign = if log == 1 { x } else { self.shifted(Op::SarImm, size, x, bits - 1) };
            let bias = self.shifted(Op::ShrImm, size, sign, bits - log);
            let sum = self.apply(Op::Add, size, bias, x);
            return self.shifted(Op::SarImm, size, sum, log);
        }
        let Reciprocal { factor, shift } = Reciprocal::find(divisor, bits - 1, bits).expect("a bit is to spare");
        let floor = if size == Size::B4 {
            let (x, product) =
                (self.define(Class::Int, Row::new(Op::Movsx32, Size::B8).rm(x)), self.temporary(Class::Int));
            self.multiply_by(product, Size::B8, x, factor as i64);
            self.shifted(Op::SarImm, Size::B8, product, shift)
        } else {
            let high = self.high_product(Op::ImulWide, x, factor);
            // The instruction takes a factor with its top bit set as 2^64 less.
            let high = if (factor as i64) < 0 { self.apply(Op::Add, size, high, x) } else { high };
            self.shifted(Op::SarImm, size, high, shift - 64)
        };
        let is_negative = self.shifted(Op::ShrImm, size, x, bits - 1);
        self.apply(Op::Add, size, floor, is_negative)
    }

    fn shifted(&mut self, op: Op, size: Size, x: Reg, count: u32) -> Reg {
        if count == 0 { x } else { self.apply_imm(op, size, x, count as i32) }
    }

    fn high_product(&mut self, op: Op, x: Reg, factor: u64) -> Reg {
        let factor = self.number_register(factor as i64);
        self.copy_word(Reg::RAX, x);
        self.on_accumulator(Row::new(op, Size::B8).rm(factor));
        self.take(Class::Int, Reg::RDX)
    }

    /// Emits a multiplication or division that reads `rax`, and writes it and `rdx`.
    pub(super) fn on_accumulator(&mut self, row: Row) {
        self.emit(row.reads(row.reads | Reg::RAX.bit()).writes(Reg::RAX.bit() | Reg::RDX.bit()));
    }

    fn divide_by_hardware(&mut self, inst: Inst, dst: Reg, signed: bool, is_remainder: bool) {
        let (earlier, later) = (self.partner(inst, false), self.partner(inst, true));
        if let Some(earlier) = earlier.filter(|&earlier| self.partner_of(earlier, true) == Some(inst)) {
            // The earlier row computes both.
            self.reg(self.function.dest(earlier).expect("a division has a result"));
            return;
        }
        let other = later.filter(|&later| self.partner_of(later, false) == Some(inst));
        let other =
            other.and_then(|later| self.function.dest(later)).map(own_register).filter(|&reg| self.is_needed(reg));
        let results = if is_remainder { [other, Some(dst)] } else { [Some(dst), other] };
        let [left, right] = self.operands(inst);
        let size = self.size(left).widened();
        let (x, y) = (self.extended(left, size, signed), self.extended(right, size, signed));
        if size == Size::B4 || self.policy.goal != Goal::Speed {
            return self.divide_registers(size, signed, [x, y], results);
        }
        // Most processors divide 32-bit numbers several times as fast, and most numbers are that small.
        let (wide, done) = (self.inner_block(0.1), self.inner_block(1.0));
        let both = self.apply(Op::Or, size, x, y);
        self.apply_imm(Op::ShrImm, size, both, 32);
        self.jump(Condition::NotEqual, wide);
        self.divide_registers(Size::B4, false, [x, y], results);
        self.label(done);
        self.aside(wide, |this| {
            this.divide_registers(size, signed, [x, y], results);
            this.jump(Condition::Always, done);
        });
    }

    fn divide_registers(&mut self, size: Size, signed: bool, [x, y]: [Reg; 2], results: [Option<Reg>; 2]) {
        self.copy_word(Reg::RAX, x);
        if signed {
            self.emit(Row::new(Op::SignIntoRdx, size).reads(Reg::RAX.bit()).writes(Reg::RDX.bit()));
        } else {
            self.set_number(Reg::RDX, 0);
        }
        self.on_accumulator(Row::new(if signed { Op::Idiv } else { Op::Div }, size).rm(y).reads(Reg::RDX.bit()));
        for (result, physical) in results.into_iter().zip([Reg::RAX, Reg::RDX]) {
            if let Some(result) = result {
                self.copy_word(result, physical);
            }
        }
    }

    fn partner(&self, inst: Inst, later: bool) -> Option<Inst> {
        self.optimizing().then(|| self.partner_of(inst, later))?
    }

    /// The remainder to a division or the division to a remainder, if it is the only one close by.
    fn partner_of(&self, inst: Inst, later: bool) -> Option<Inst> {
        let (function, operands) = (self.function, self.operands::<2>(inst));
        let wanted = match function.opcode(inst) {
            Opcode::UDiv => Opcode::URem,
            Opcode::URem => Opcode::UDiv,
            Opcode::SDiv => Opcode::SRem,
            _ => Opcode::SDiv,
        };
        let rows = function.rows(self.block).indices();
        let position = inst.number() as usize;
        let near = rows.start.max(position.saturating_sub(MAX_PARTNER_DISTANCE))
            ..rows.end.min(position + MAX_PARTNER_DISTANCE + 1);
        let is_partner = |&other: &Inst| function.opcode(other) == wanted && self.operands::<2>(other) == operands;
        let mut partners = near.map(|index| Inst::at(index as u32)).filter(is_partner);
        let is_variable = |[_, divisor]: [Value; 2]| !function.is_constant(divisor);
        partners.next().filter(|&other| (other > inst) == later && is_variable(operands) && partners.next().is_none())
    }
}
