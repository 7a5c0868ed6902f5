//! Gives floating-point rows the fast-math flags that they are allowed, and those that change nothing.
//!
//! A forward sweep adds the function's permissions, and `nnan` and `ninf` where they are proved of all operands and the
//! result. A backward sweep adds `nsz` where no user can see the sign of a zero. Both work on stretches of a fixed
//! length, which threads share; nothing is inferred across their ends, so the thread count cannot matter. Linear.

use crate::pass::{Context, Scratch, Settings};
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use pilaster_ir::*;

const STRETCH_ROWS: usize = 1 << 14;
/// As a fact about a value: it is a finite number, or poison.
const FINITE: Flags = Flags(Flags::NNAN.0 | Flags::NINF.0);
/// The bits of `nofpclass` that exclude each.
const CLASSES: [(Flags, u64); 2] = [(Flags::NNAN, 0x3), (Flags::NINF, 0x204)];
/// The function attributes that stand for flags.
pub const PERMISSIONS: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx-func-fp-math", Flags::AFN),
    ("unsafe-fp-math", Flags::FAST.without(FINITE)),
];

struct Sweep<'a> {
    module: &'a Module,
    global: Global,
    /// Without its flags column.
    function: &'a Function,
    permitted: Flags,
    /// For each row, whether some user can tell the two zeros apart.
    sign_is_seen: Vec<AtomicBool>,
}

pub fn run(context: &mut Context<'_>, _: &mut Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    let attributes = module.function_attributes(global);
    if attributes.has(AttributeKind::StrictFp) || !function.value_types().iter().any(|&ty| is_float(module, ty)) {
        return false;
    }
    let (permitted, mut flags) = (permitted(module, global, context.settings), function.take_flags());
    let sign_is_seen = function.insts().map(|_| AtomicBool::new(false)).collect();
    let sweep = Sweep { module, global, function, permitted, sign_is_seen };
    let mut changed = false;
    for direction in [Sweep::forward, Sweep::backward] {
        let stretches = flags.chunks_mut(STRETCH_ROWS).enumerate().collect();
        let work = |(): &mut (), (index, stretch)| direction(&sweep, index * STRETCH_ROWS, stretch);
        changed |= parallel::map(stretches, || (), work).contains(&true);
    }
    function.put_flags(flags);
    changed
}

/// The flags that every row of the function `global` may have.
pub fn permitted(module: &Module, global: Global, settings: Settings) -> Flags {
    let attributes = module.function_attributes(global);
    let granted = PERMISSIONS.iter().filter(|(key, _)| attributes.string(module, key) == Some(b"true"));
    granted.fold(settings.fast_math, |all, &(_, flags)| all | flags)
}

#[inline]
fn is_float(module: &Module, ty: Type) -> bool {
    ty.is_float() || (!ty.is_simple() && module.types.scalar(ty).is_float())
}

/// What a row does with the sign of a zero in an operand.
#[derive(PartialEq, Eq)]
enum Sign {
    Ignored,
    /// It can affect only the sign of a zero result.
    Carried,
    Seen,
}

impl Sweep<'_> {
    fn takes_flags(&self, inst: Inst) -> bool {
        let opcode = self.function.opcode(inst);
        opcode.allowed_flags() == Flags::FAST
            && (opcode == Opcode::FCmp || is_float(self.module, self.function.result_type(inst)))
    }

    fn forward(&self, first: usize, flags: &mut [Flags]) -> bool {
        let (function, mut changed) = (self.function, false);
        let (mut facts, rows) = (Vec::with_capacity(flags.len()), Run::<Inst>::new(first, first + flags.len()));
        for (inst, flags) in rows.zip(flags) {
            let (sign, mut common) = (self.sign(inst), FINITE);
            for &operand in
                function.operands(inst).iter().filter(|&&operand| is_float(self.module, function.ty(operand)))
            {
                let source = function.defining_inst(operand);
                let near = source.and_then(|source| facts.get(source.index().checked_sub(first)?));
                common = common & near.copied().unwrap_or_else(|| self.facts_of(operand));
                if let Some(source) = source.filter(|_| sign == Sign::Seen || (sign == Sign::Carried && near.is_none()))
                {
                    self.sign_is_seen[source.index()].store(true, Relaxed);
                }
            }
            let result = self.result(inst, common);
            if self.takes_flags(inst) {
                let added = self.permitted | (common & result);
                changed |= !flags.contains(added);
                *flags |= added;
            }
            facts.push(result | (*flags & FINITE));
        }
        changed
    }

    fn backward(&self, first: usize, flags: &mut [Flags]) -> bool {
        let (function, mut changed) = (self.function, false);
        for (inst, flags) in Run::<Inst>::new(first, first + flags.len()).zip(flags).rev() {
            if self.sign(inst) != Sign::Carried || flags.contains(Flags::NSZ) {
                continue;
            } else if !self.sign_is_seen[inst.index()].load(Relaxed) {
                (*flags, changed) = (*flags | Flags::NSZ, true);
                continue;
            }
            // The forward sweep has marked the operands that are not earlier in this stretch.
            for source in function.operands(inst).iter().filter_map(|&operand| function.defining_inst(operand)) {
                self.sign_is_seen[source.index()].store(true, Relaxed);
            }
        }
        changed
    }

    #[inline]
    fn sign(&self, inst: Inst) -> Sign {
        use Opcode::*;
        match self.function.opcode(inst) {
            FCmp | FPToSI | FPToUI => Sign::Ignored,
            FAdd | FSub | FMul | FNeg | FPExt | FPTrunc => Sign::Carried,
            Select if self.takes_flags(inst) => Sign::Carried,
            Call => match self.function.intrinsic(inst) {
                Some(Intrinsic::Fabs) => Sign::Ignored,
                Some(Intrinsic::Sqrt | Intrinsic::Fma | Intrinsic::FMulAdd) => Sign::Carried,
                _ => Sign::Seen,
            },
            _ => Sign::Seen,
        }
    }

    /// What holds of the result, if `common` holds of each floating-point operand.
    #[inline]
    fn result(&self, inst: Inst, common: Flags) -> Flags {
        use {Intrinsic as I, Opcode::*};
        let (function, types) = (self.function, &self.module.types);
        match function.opcode(inst) {
            FNeg | FPExt | FCmp | Select | Phi => common,
            FPTrunc => common & Flags::NNAN,
            FAdd | FSub | FMul => Flags::NNAN.when(common == FINITE),
            SIToFP | UIToFP => {
                let exponents = if types.scalar(function.result_type(inst)) == Type::HALF { 15 } else { 127 };
                Flags::NNAN
                    | Flags::NINF.when(types.bits(types.scalar(function.ty(function.operand(inst, 0)))) <= exponents)
            }
            Call => match function.intrinsic(inst) {
                Some(I::Fabs | I::CopySign | I::Floor | I::Ceil | I::Trunc | I::Rint | I::Round | I::RoundEven) => {
                    common
                }
                Some(I::MinNum | I::MaxNum | I::Minimum | I::Maximum) => common,
                _ => Flags::NONE,
            },
            _ => Flags::NONE,
        }
    }

    /// What holds of a value, without a look at its row.
    fn facts_of(&self, value: Value) -> Flags {
        let module = self.module;
        match self.function.def(value) {
            Def::Zero => FINITE,
            Def::Constant(constant) => facts_of_constant(module, constant),
            Def::Argument(index) => {
                let attributes =
                    module.attributes.of_parameter(module.globals[self.global].attributes(), index as usize);
                let excluded = attributes.int(AttributeKind::NoFpClass).unwrap_or(0);
                CLASSES.iter().fold(Flags::NONE, |all, &(fact, bits)| all | fact.when(excluded & bits == bits))
            }
            _ => Flags::NONE,
        }
    }
}

fn facts_of_constant(module: &Module, constant: Constant) -> Flags {
    let of = |is_nan: bool, is_infinite: bool| Flags::NNAN.when(!is_nan) | Flags::NINF.when(!is_infinite);
    let number = match module.constants[constant] {
        ConstantData { ty: Type::DOUBLE, kind: ConstantKind::Float([bits, _]) } => f64::from_bits(bits),
        ConstantData { ty: Type::FLOAT, kind: ConstantKind::Float([bits, _]) } => f32::from_bits(bits as u32).into(),
        ConstantData { kind: ConstantKind::Aggregate(ref lanes), .. } => {
            return lanes.iter().fold(FINITE, |all, &lane| all & facts_of_constant(module, lane));
        }
        _ => return Flags::NONE,
    };
    of(number.is_nan(), number.is_infinite())
}
