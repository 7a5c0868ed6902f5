//! Calls of `llvm.x86.*`. Each is its instruction, whatever the function's features say.

mod scalar;
mod table;

use crate::Features;
use crate::machine::*;
use crate::select::Select;
use crate::select::survey::{class_of, parts_of};
use alloc::string::String;
use pilaster_ir::{Global, Inst, Value, error};
use table::Pattern;

/// One call, with the immediate taken off its arguments.
struct Builtin<'a> {
    /// The instruction, with its immediate and the size of the widest vector.
    row: Row,
    arguments: &'a [Value],
    /// The first result, if there is any.
    dst: Reg,
}

/// The results, a colon, then the arguments: `v` for a vector and `i` for an integer or a pointer.
fn signature(op: Op, pattern: Pattern) -> &'static str {
    use Pattern::*;
    match pattern {
        Unary | InFirstLane | FromRegister => "v:v",
        Binary | Reversed => "v:vv",
        ToInteger => "i:v",
        Shift(_) => "v:vi",
        Third(_) | Fused => "v:vvv",
        Flag(_) | Ordered(_) => "i:vv",
        Strings(_) => match op {
            Op::Pcmpistrm => "v:vv",
            Op::Pcmpistri => "i:vv",
            Op::Pcmpestrm => "v:vivi",
            _ => "i:vivi",
        },
        Load => "v:i",
        MaskedLoad => "v:iv",
        MaskedStore => ":ivv",
        MaskedBytes => ":vvi",
        Gather => "v:vivv",
        Integers | IntegersReversed => "i:ii",
        Carry => "ii:iii",
        Random => "ii:",
        Bare | Implied => ":",
        Address | WriteRegister => ":i",
        State => ":iii",
        Counter if op == Op::Rdtscp => "ii:",
        Counter if op != Op::Rdtsc => "i:i",
        Counter | ReadRegister => "i:",
    }
}

impl<'a> Select<'a> {
    /// A call of an `llvm.*` function that is not among the target-independent intrinsics.
    pub(in crate::select) fn target_intrinsic(&mut self, inst: Inst, callee: Global) {
        let name = self.module.global_name(callee);
        let text = || String::from_utf8_lossy(name);
        let own_name = name.strip_prefix(b"llvm.x86.");
        if !cfg!(feature = "simd") && own_name.is_some() {
            return self.refuse(error!("the intrinsic `{}` needs a build with the `simd` feature", text()));
        }
        let Some((op, pattern)) = own_name.filter(|_| cfg!(feature = "simd")).and_then(table::find) else {
            let outcome = own_name.and_then(|name| self.assembled_intrinsic(inst, name));
            self.unless_refused(outcome.unwrap_or_else(|| Err(error!("the intrinsic `{}` is not supported", text()))));
            return;
        };
        let Some(mut call) = self.builtin(inst, op, pattern) else {
            return self.refuse(error!("`{}` is called with the wrong types, or lacks a constant", text()));
        };
        let is_comparison = matches!(op, Op::Cmpps | Op::Cmppd | Op::Cmpss | Op::Cmpsd);
        if is_comparison && call.row.imm >= 8 && !self.has(Features::AVX) {
            return self.refuse(error!("`{}` needs AVX for the predicate {}", text(), call.row.imm));
        }
        if matches!(pattern, Pattern::Address | Pattern::State) && name.ends_with(b"64") {
            call.row.size = Size::B8;
        }
        self.vector_builtin(pattern, call);
    }

    fn builtin(&self, inst: Inst, op: Op, pattern: Pattern) -> Option<Builtin<'a>> {
        let (module, ty) = (self.module, self.function.result_type(inst));
        let (mut arguments, mut row) = (self.function.call(inst).arguments(module), Row::new(op, Size::B16));
        let takes_immediate = op.form().intersects(Form::IMM_BYTE) && !matches!(pattern, Pattern::Shift(_));
        if takes_immediate || matches!(pattern, Pattern::Gather) {
            row.imm = (self.function.as_int(*arguments.split_off_last()?)? as u8).into();
        }
        let results = parts_of(module, &ty).iter().map(|&part| class_of(module, part));
        let classes =
            results.map(Some).chain([None]).chain(arguments.iter().map(|&argument| Some(self.class(argument))));
        if classes.clone().any(|class| class == Some(Class::Vector256)) {
            row.size = Size::B32;
        }
        let letters = classes.map(|class| match class {
            None => ':',
            Some(Class::Int) => 'i',
            Some(Class::Float) => 'f',
            Some(_) => 'v',
        });
        let has_scale = !matches!(pattern, Pattern::Gather) || matches!(row.imm, 1 | 2 | 4 | 8);
        let dst = self.result_or_none(inst);
        (has_scale && letters.eq(signature(op, pattern).chars())).then_some(Builtin { row, arguments, dst })
    }

    fn vector_builtin(&mut self, pattern: Pattern, call: Builtin<'_>) {
        use Pattern::*;
        let Builtin { row, arguments, dst } = call;
        let rm = |this: &mut Self, value: Value| match row.op.form().intersects(Form::REGISTER_RM) {
            true => this.reg(value).into(),
            false => this.vector_rm(value, this.size(value)),
        };
        let row = match (pattern, arguments) {
            (Unary, &[x]) => row.rm(rm(self, x)),
            (Binary, &[x, y]) | (Reversed, &[y, x]) => row.a(self.reg(x)).rm(rm(self, y)),
            (InFirstLane, &[x]) => row.a(self.reg(x)).rm(self.reg(x)),
            (FromRegister, &[x]) => row.a(self.reg(x)),
            (ToInteger, &[x]) => {
                let is_sized = row.op.form().intersects(Form::WIDE);
                let size =
                    if is_sized { self.size_of(self.function.result_type(self.inst)).widened() } else { row.size };
                Row { size, ..row }.rm(rm(self, x))
            }
            (Shift(by_vector), &[x, count]) => match self.imm(count) {
                Some(count) => row.a(self.reg(x)).imm((count as u32).min(255) as i32),
                None => {
                    let count = Row::of(Op::MovToVector).rm(self.reg(count));
                    Row { op: by_vector, ..row }.rm(self.define(Class::Vector128, count)).a(self.reg(x))
                }
            },
            (Third(older), &[x, y, third]) => {
                let op = if self.has(Features::AVX) { row.op } else { older };
                let (row, third) = (Row { op, ..row }.a(self.reg(x)).rm(self.reg(y)), self.reg(third));
                self.with_third(row, third)
            }
            (Fused, &[x, y, addend]) => row.a(self.reg(x)).b(self.reg(y)).rm(rm(self, addend)),
            (Flag(condition), &[x, y]) => {
                let test = row.a(self.reg(x)).rm(rm(self, y));
                self.emit(test);
                return self.flag_into(dst, condition);
            }
            (Ordered(condition), &[x, y]) => return self.ordered_comparison(row, condition, [x, y], dst),
            (Strings(condition), _) => return self.string_comparison(call, condition),
            (Load, &[pointer]) => row.rm(self.memory(pointer)),
            (MaskedLoad, &[pointer, mask]) => row.a(self.reg(mask)).rm(self.memory(pointer)),
            (MaskedStore, &[pointer, mask, x]) => row.a(self.reg(x)).b(self.reg(mask)).rm(self.memory(pointer)),
            (MaskedBytes, &[x, mask, pointer]) => {
                let row = row.a(self.reg(x)).rm(self.reg(mask));
                self.move_into(Reg::RDI, pointer);
                row.reads(Reg::RDI.bit())
            }
            (Gather, &[rest, base, indices, mask]) => return self.gather(row, [rest, mask, indices], base, dst),
            _ => return self.scalar_builtin(pattern, call),
        };
        self.emit(row.dst(dst));
    }

    fn flag(&mut self, condition: Condition) -> Reg {
        self.define(Class::Int, Row::new(Op::Set, Size::B1).condition(condition))
    }

    fn flag_into(&mut self, dst: Reg, condition: Condition) {
        let flag = self.flag(condition);
        self.emit(Row::of(Op::Movzx8).dst(dst).rm(flag));
    }

    /// NaN sets the zero, parity and carry flags.
    fn ordered_comparison(&mut self, row: Row, condition: Condition, [x, y]: [Value; 2], dst: Reg) {
        use Condition::*;
        let (condition, [x, y]) = match condition {
            Below => (Above, [y, x]),
            BelowOrEqual => (AboveOrEqual, [y, x]),
            _ => (condition, [x, y]),
        };
        let comparison = row.a(self.reg(x)).rm(self.reg(y));
        self.emit(comparison);
        let (parity, join) = match condition {
            Equal => (NoParity, Op::And),
            NotEqual => (Parity, Op::Or),
            _ => return self.flag_into(dst, condition),
        };
        let [first, second] = [condition, parity].map(|condition| self.flag(condition));
        let joined = self.apply(join, Size::B4, first, second);
        self.emit(Row::of(Op::Movzx8).dst(dst).rm(joined));
    }

    fn string_comparison(&mut self, Builtin { row, arguments, dst }: Builtin<'_>, condition: Option<Condition>) {
        let mut row = row.a(self.reg(arguments[0])).rm(self.reg(arguments[arguments.len() / 2]));
        if let &[_, first_length, _, second_length] = arguments {
            self.move_into(Reg::RAX, first_length);
            self.move_into(Reg::RDX, second_length);
            row.reads = RegSet::of(&[Reg::RAX, Reg::RDX]);
        }
        let (result, size) = if matches!(row.op, Op::Pcmpistrm | Op::Pcmpestrm) {
            (Reg::xmm(0), Size::B16)
        } else {
            (Reg::RCX, Size::B8)
        };
        self.emit(row.writes(result.bit()));
        match condition {
            Some(condition) => self.flag_into(dst, condition),
            None => self.emit(Row::copy(size, dst, result)),
        }
    }

    /// The result, the mask and the indices must be three registers, and the mask is overwritten, so all are fixed.
    /// A row with no destination is encoded with `xmm0`.
    fn gather(&mut self, row: Row, vectors: [Value; 3], base: Value, dst: Reg) {
        let (base, fixed) = (self.reg(base), [0, 1, 2].map(Reg::xmm));
        fixed.into_iter().zip(vectors).for_each(|(register, value)| self.move_into(register, value));
        let address = Rm::at(base).indexed(fixed[2], row.imm.ilog2() as u8);
        self.emit(row.b(fixed[1]).rm(address).reads(RegSet::of(&fixed)).writes(RegSet::of(&fixed[..2])));
        self.emit(Row::copy(self.size(vectors[0]), dst, fixed[0]));
    }
}
