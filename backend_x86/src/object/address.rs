//! Constant expressions, reduced to what a linker can compute.

use super::Symbol;
use crate::Target;
use pilaster_ir::eval::fold_constants;
use pilaster_ir::*;

/// Operations in one expression. Constants share their parts, so a small file can spell an exponential one.
const MAX_OPERATIONS: u32 = 1 << 12;

/// `plus - minus + addend`, modulo the width of the constant's type.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Address {
    pub plus: Option<Symbol>,
    pub minus: Option<Symbol>,
    pub addend: i64,
    /// Whether a stub that jumps to `plus` will do in its place.
    pub accepts_stub: bool,
}

impl Address {
    /// The value of a scalar constant of at most 64 bits, unless no relocation can express it.
    pub fn of(target: &Target<'_>, constant: Constant) -> Result<Address> {
        Evaluator { target, operations: 0 }.address(constant)
    }

    fn number(addend: i64) -> Address {
        Address { addend, ..Address::default() }
    }

    fn symbol(symbol: Symbol) -> Address {
        Address { plus: Some(symbol), ..Address::default() }
    }

    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }

    fn negated(self) -> Address {
        Address { plus: self.minus, minus: self.plus, addend: self.addend.wrapping_neg(), accepts_stub: false }
    }

    fn sum(mut self, mut other: Address) -> Option<Address> {
        if self.plus == other.minus {
            (self.plus, other.minus, self.accepts_stub) = (None, None, false);
        }
        if self.minus == other.plus {
            (self.minus, other.plus, other.accepts_stub) = (None, None, false);
        }
        (self.plus.and(other.plus).is_none() && self.minus.and(other.minus).is_none()).then_some(Address {
            plus: self.plus.or(other.plus),
            minus: self.minus.or(other.minus),
            addend: self.addend.wrapping_add(other.addend),
            accepts_stub: self.accepts_stub || other.accepts_stub,
        })
    }
}

/// The plain constant that an expression without addresses stands for.
pub(super) fn fold(target: &Target<'_>, constant: Constant) -> Option<Constant> {
    Evaluator { target, operations: 0 }.fold(constant)
}

/// Its recursion is bounded by [`MAX_CONSTANT_DEPTH`].
struct Evaluator<'a, 'm> {
    target: &'a Target<'m>,
    operations: u32,
}

impl Evaluator<'_, '_> {
    fn address(&mut self, constant: Constant) -> Result<Address> {
        let module = self.target.module;
        let ConstantData { ty, kind } = &module.constants[constant];
        Ok(match *kind {
            ConstantKind::Int(value) => Address::number(value),
            ConstantKind::Float([low, 0]) => Address::number(low as i64),
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Address::default(),
            ConstantKind::Global(global) | ConstantKind::NoCfi(global) => Address::symbol(Symbol::Global(global)),
            ConstantKind::DsoLocalEquivalent(global) => {
                Address { accepts_stub: true, ..Address::symbol(Symbol::Global(global)) }
            }
            ConstantKind::Symbol(name) => Address::symbol(self.target.symbol(module.text(name))),
            ConstantKind::BlockAddress(function, label) => Address::symbol(Symbol::Label(function, label)),
            ConstantKind::Expression(ref expression) => {
                self.operations += 1;
                ensure!(self.operations <= MAX_OPERATIONS, "a constant has more than {MAX_OPERATIONS} operations");
                let is_word = module.types.bits(*ty) <= 64 && module.types.as_vector(*ty).is_none();
                if is_word && let Some(address) = self.expression(*ty, expression)? {
                    return Ok(address);
                }
                let word = self.fold(constant).filter(|_| is_word).and_then(|folded| module.word(folded, 0));
                let name = expression.opcode.name();
                let hint = if eval::FOLDS_EVERYTHING { "" } else { ", or it needs a build with the `folding` feature" };
                let refusal = || error!("no relocation can express this constant `{name}`{hint}");
                Address::number(word.ok_or_else(refusal)? as i64)
            }
            _ => bail!("no relocation can express this constant"),
        })
    }

    fn expression(&mut self, ty: Type, expression: &Expression) -> Result<Option<Address>> {
        let module = self.target.module;
        let Expression { opcode, flags, detail, ref operands, .. } = *expression;
        let bits = |constant: Constant| module.types.bits(module.constants[constant].ty);
        let is_word =
            |&part: &Constant| bits(part) <= 64 && module.types.as_vector(module.constants[part].ty).is_none();
        if !operands.iter().all(is_word) {
            return Ok(None);
        }
        let values: SmallVec<[Address; 4]> = operands.iter().map(|&part| self.address(part)).collect::<Result<_>>()?;
        let is_cast = matches!(opcode, Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast);
        Ok(match (opcode, &*values) {
            (Opcode::Add, &[left, right]) => left.sum(right),
            (Opcode::Sub, &[left, right]) => left.sum(right.negated()),
            (Opcode::Trunc | Opcode::BitCast, &[value]) => Some(value),
            (_, &[value]) if is_cast && module.types.bits(ty) <= bits(operands[0]) => Some(value),
            (_, &[value]) if is_cast => {
                value.as_number().map(|number| Address::number(zero_extend(number, bits(operands[0]) as u32) as i64))
            }
            (Opcode::Gep, &[base, ref indices @ ..]) => {
                let mut walk = GepWalk::new(detail.into());
                indices.iter().zip(&operands[1..]).try_fold(base, |sum, (&index, &operand)| {
                    let number = index.as_number().map(|number| sign_extend(number, bits(operand) as u32));
                    sum.sum(match walk.step(&module.types, number)? {
                        GepStep::Field(offset) => Address::number(offset as i64),
                        GepStep::Stride(1) if number.is_none() && bits(operand) == 64 => index,
                        GepStep::Stride(size) => Address::number(number?.wrapping_mul(size as i64)),
                    })
                })
            }
            _ => {
                let number = |(value, &operand): (&Address, &Constant)| {
                    let ty = module.constants[operand].ty;
                    value.as_number().filter(|_| ty.is_int()).map(|number| module.int(ty, number))
                };
                let numbers = values.iter().zip(operands).map(number).collect::<Option<SmallVec<[Constant; 4]>>>();
                numbers
                    .and_then(|numbers| fold_constants(module, Operation { opcode, flags, detail, ty }, &numbers))
                    .map(|folded| self.address(folded))
                    .transpose()?
            }
        })
    }

    fn fold(&mut self, constant: Constant) -> Option<Constant> {
        let module = self.target.module;
        let &ConstantData { ty, kind: ConstantKind::Expression(ref expression) } = &module.constants[constant] else {
            return Some(constant);
        };
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            return None;
        }
        let Expression { opcode, flags, detail, ref operands, .. } = **expression;
        let operands: SmallVec<[Constant; 4]> = operands.iter().map(|&part| self.fold(part)).collect::<Option<_>>()?;
        fold_constants(module, Operation { opcode, flags, detail, ty }, &operands)
    }
}
