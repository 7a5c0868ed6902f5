//! The instructions for one vector operation, before they have registers.

use crate::Features;
use crate::machine::{Class, Op, Size};
use pilaster_ir::{ConstantKind, Def, Function, Module, Opcode, Operation, SmallVec, Type, Value, zero_extend};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Source {
    /// As a result, any bits will do.
    None,
    Value(Value),
    /// The memory that this value points to.
    Memory(Value),
    Step(u8),
    Constant(u8),
}

impl From<Value> for Source {
    fn from(value: Value) -> Source {
        Source::Value(value)
    }
}

/// A row whose operands are sources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub op: Op,
    pub size: Size,
    pub class: Class,
    /// How many bytes it would read if `rm` were memory.
    pub reads: Size,
    pub a: Source,
    pub b: Source,
    pub rm: Source,
    pub imm: i32,
}

impl Step {
    pub fn new(op: Op, size: Size) -> Step {
        let none = Source::None;
        Step { op, size, class: class_of_size(size), reads: size, a: none, b: none, rm: none, imm: 0 }
    }
}

pub fn class_of_size(size: Size) -> Class {
    if size == Size::B32 { Class::Vector256 } else { Class::Vector128 }
}

/// A legal vector type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub size: Size,
    pub lane: Size,
    pub is_float: bool,
}

impl Shape {
    pub fn lanes(self) -> usize {
        (self.size.bytes() / self.lane.bytes()) as usize
    }

    /// The choice for lanes of one, two, four or eight bytes.
    pub fn by_lane<T: Copy>(self, choices: [T; 4]) -> T {
        choices[self.lane.bytes().ilog2() as usize]
    }

    pub fn by_precision(self, single: Op, double: Op) -> Op {
        if self.lane == Size::B4 { single } else { double }
    }

    pub fn with_lane(self, lane: Size) -> Shape {
        Shape { lane, ..self }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.lane.bits() - 1)
    }
}

/// The lanes of a constant vector, `None` where they are undefined.
pub type Lanes = SmallVec<[Option<u64>; 16]>;

pub struct Recipe<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    features: Features,
    pub steps: SmallVec<[Step; 8]>,
    constants: SmallVec<[SmallVec<[u8; 32]>; 2]>,
}

impl<'a> Recipe<'a> {
    pub fn new(module: &'a Module, function: &'a Function, features: Features) -> Self {
        Recipe { module, function, features, steps: SmallVec::new(), constants: SmallVec::new() }
    }

    /// Adds the steps for an operation, and says where they leave its result.
    pub fn plan(&mut self, operation: Operation, operands: &[Value]) -> Option<Source> {
        use Opcode::*;
        let (opcode, result) = (operation.opcode, self.shape(operation.ty));
        match (opcode, operands) {
            (Call, [arguments @ .., callee]) => match self.function.def(*callee) {
                Def::Intrinsic(intrinsic) => self.intrinsic(intrinsic, operation.flags, arguments),
                _ => None,
            },
            (ExtractElement, &[vector, index]) => self.extract(vector, index),
            (InsertElement, &[vector, element, index]) => self.insert(result?, vector, element, index),
            (ShuffleVector, &[x, y]) => {
                self.shuffle_values(result?, x, y, self.module.indices(operation.detail.into()))
            }
            (ICmp, &[x, y]) => self.compare_integers(self.shape_of(x)?, operation.detail.into(), x, y),
            (FCmp, &[x, y]) => {
                Some(self.compare_floats(self.shape_of(x)?, operation.detail.into(), x.into(), y.into()))
            }
            (Select, &[mask, then, otherwise]) => self.select(result?, mask, then, otherwise),
            (Shl | LShr | AShr, &[x, count]) => self.shift(opcode, result?, x, count),
            (FNeg, &[x]) => Some(self.with_splat(Op::Xorps, result?, x.into(), result?.sign_bit())),
            (_, &[x]) => self.cast(opcode, result?, x),
            (_, &[x, y]) => self.arithmetic(opcode, result?, x, y),
            _ => None,
        }
    }

    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// Whether integer instructions of this size exist.
    pub fn has_integers(&self, size: Size) -> bool {
        size != Size::B32 || self.has(Features::AVX2)
    }

    pub fn shape(&self, ty: Type) -> Option<Shape> {
        let types = &self.module.types;
        let (element, _) = types.as_vector(ty)?;
        let [size, lane] = [ty, element].map(|ty| Size::within(types.size(ty)));
        Some(Shape { size, lane, is_float: element.is_float() })
    }

    pub fn shape_of(&self, value: Value) -> Option<Shape> {
        self.shape(self.function.ty(value))
    }

    /// How many operands of steps are `value`.
    pub fn mentions(&self, value: Value) -> usize {
        self.steps.iter().flat_map(|step| [step.a, step.b, step.rm]).filter(|&source| source == value.into()).count()
    }

    /// Whether `result` depends on each step. A shorter way may have been found after some were added.
    pub fn needed_steps(&self, result: Source) -> SmallVec<[bool; 16]> {
        let mut needed =
            SmallVec::<[bool; 16]>::from_iter((0..self.steps.len()).map(|index| result == Source::Step(index as u8)));
        for (index, step) in self.steps.iter().enumerate().rev() {
            for source in [step.a, step.b, step.rm] {
                if let Source::Step(earlier) = source {
                    needed[usize::from(earlier)] |= needed[index];
                }
            }
        }
        needed
    }

    pub fn constant_bytes(&self, index: u8) -> &[u8] {
        &self.constants[usize::from(index)]
    }
}

/// Adding steps.
impl Recipe<'_> {
    pub fn push(&mut self, step: Step) -> Source {
        let index = self.steps.iter().position(|earlier| *earlier == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        });
        Source::Step(index as u8)
    }

    pub fn unary(&mut self, op: Op, size: Size, rm: Source) -> Source {
        self.unary_imm(op, size, rm, 0)
    }

    pub fn unary_imm(&mut self, op: Op, size: Size, rm: Source, imm: u32) -> Source {
        self.binary_imm(op, size, Source::None, rm, imm)
    }

    pub fn binary(&mut self, op: Op, size: Size, a: Source, rm: Source) -> Source {
        self.binary_imm(op, size, a, rm, 0)
    }

    pub fn binary_imm(&mut self, op: Op, size: Size, a: Source, rm: Source, imm: u32) -> Source {
        self.push(Step { a, rm, imm: imm as i32, ..Step::new(op, size) })
    }

    /// A shift by an immediate.
    pub fn shifted(&mut self, op: Op, size: Size, a: Source, count: u32) -> Source {
        if count == 0 { a } else { self.binary_imm(op, size, a, Source::None, count) }
    }

    /// `a op` a constant with `bits` in every lane.
    pub fn with_splat(&mut self, op: Op, shape: Shape, a: Source, bits: u64) -> Source {
        let constant = self.constant(shape, |_| bits);
        self.binary(op, shape.size, a, constant)
    }

    pub fn zero(&mut self, size: Size) -> Source {
        self.push(Step::new(Op::Zero, size))
    }

    pub fn constant(&mut self, shape: Shape, mut lane: impl FnMut(usize) -> u64) -> Source {
        let bytes = |index| lane(index).to_le_bytes().into_iter().take(shape.lane.bytes() as usize);
        self.constants.push((0..shape.lanes()).flat_map(bytes).collect());
        Source::Constant(self.constants.len() as u8 - 1)
    }

    /// Half `index` of a 256-bit vector. The low half is the register itself.
    pub fn half(&mut self, a: Source, index: usize) -> Source {
        match index {
            0 => a,
            _ => self.push(Step { a, imm: 1, class: Class::Vector128, ..Step::new(Op::Vextractf128, Size::B32) }),
        }
    }

    /// `a` with the low half of `rm` as its half `index`.
    pub fn with_half(&mut self, a: Source, index: usize, rm: Source) -> Source {
        self.push(Step { a, rm, imm: index as i32, reads: Size::B16, ..Step::new(Op::Vinsertf128, Size::B32) })
    }
}

/// Looking at operands.
impl Recipe<'_> {
    /// The operands of the row that defines `value`, if it has this opcode.
    pub fn operands_of<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        let inst = self.function.defining_inst(value).filter(|&inst| self.function.opcode(inst) == opcode)?;
        self.function.operands(inst).try_into().ok()
    }

    /// What `value` is a bit-cast of, if that is a vector, or else `value`.
    pub fn uncast(&self, value: Value) -> Value {
        self.operands_of(value, Opcode::BitCast)
            .map(|[source]| source)
            .filter(|&source| self.shape_of(source).is_some())
            .unwrap_or(value)
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.function.def(value), Def::Undef | Def::Poison)
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.function.def(self.uncast(value)) == Def::Zero
    }

    pub fn is_all_ones(&self, value: Value) -> bool {
        let value = self.uncast(value);
        self.shape_of(value).is_some_and(|shape| self.splat(value) == Some(zero_extend(-1, shape.lane.bits())))
    }

    pub fn lanes(&self, value: Value) -> Option<Lanes> {
        let (module, shape) = (self.module, self.shape_of(value)?);
        match self.function.def(value) {
            Def::Zero => Some(SmallVec::from_elem(Some(0), shape.lanes())),
            Def::Undef | Def::Poison => Some(SmallVec::from_elem(None, shape.lanes())),
            Def::Constant(constant) => {
                let ConstantKind::Aggregate(elements) = &module.constants[constant].kind else { return None };
                let lane = |&element| match module.constants[element].kind {
                    ConstantKind::Undef | ConstantKind::Poison => Some(None),
                    _ => Some(Some(zero_extend(module.word(element, 0)? as i64, shape.lane.bits()))),
                };
                elements.iter().map(lane).collect()
            }
            _ => None,
        }
    }

    /// The constant in every defined lane of `value`.
    pub fn splat(&self, value: Value) -> Option<u64> {
        let lanes = self.lanes(value)?;
        let mut defined = lanes.iter().flatten();
        let first = *defined.next()?;
        defined.all(|&lane| lane == first).then_some(first)
    }

    /// The operands in the order that lets the second be read from memory.
    pub fn commuted(&self, x: Value, y: Value) -> [Source; 2] {
        let in_memory = |value| {
            self.function.is_constant(value) || self.operands_of::<1>(self.uncast(value), Opcode::Load).is_some()
        };
        if in_memory(x) && !in_memory(y) { [y.into(), x.into()] } else { [x.into(), y.into()] }
    }
}
