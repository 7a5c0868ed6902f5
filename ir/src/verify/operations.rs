//! The type rules of the operations that do not transfer control. Constant expressions share them.

use super::{Rule, require};
use crate::*;

/// Where the operands of an operation live: a function's values or a module's constants.
pub(super) trait Operands {
    type Operand: Copy;

    fn type_of(&self, operand: Self::Operand) -> Type;
    /// The integer that the operand is, or that it has in every lane.
    fn uniform_int(&self, module: &Module, operand: Self::Operand) -> Option<i64>;
}

impl Operands for Function {
    type Operand = Value;

    #[cfg_attr(feature = "speed", inline(always))]
    fn type_of(&self, value: Value) -> Type {
        self.ty(value)
    }

    #[inline]
    fn uniform_int(&self, module: &Module, value: Value) -> Option<i64> {
        match self.as_int(value) {
            None if self.is_constant(value) => module.uniform_int(module, self.as_constant(module, value)?),
            int => int,
        }
    }
}

impl Operands for Module {
    type Operand = Constant;

    fn type_of(&self, constant: Constant) -> Type {
        self.constants[constant].ty
    }

    fn uniform_int(&self, _: &Module, constant: Constant) -> Option<i64> {
        let lane = match &self.constants[constant].kind {
            ConstantKind::Zero => return Some(0),
            ConstantKind::Splat(lane) => *lane,
            ConstantKind::Aggregate(lanes) => *lanes.first().filter(|&first| lanes.iter().all(|lane| lane == first))?,
            _ => constant,
        };
        match self.constants[lane].kind {
            ConstantKind::Int(value) => Some(value),
            _ => None,
        }
    }
}

/// Whether an instruction can yield this type.
#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn is_value(types: &Types, ty: Type) -> bool {
    ty.is_int() || ty == Type::PTR || (types.is_first_class(ty) && ty != Type::LABEL && ty != Type::METADATA)
}

/// Whether [`ConstantKind::Zero`] can have this type.
#[inline]
pub(super) fn has_zero(types: &Types, ty: Type) -> bool {
    is_value(types, ty) && !ty.is_int() && !ty.is_float()
}

/// A vector's lane count and whether that scales; `None` for any other type.
#[inline]
pub(super) fn lanes(types: &Types, ty: Type) -> Option<(u32, bool)> {
    match (!ty.is_simple()).then(|| types.kind(ty))? {
        TypeKind::Vector { lanes, scalable, .. } => Some((*lanes, *scalable)),
        _ => None,
    }
}

#[cfg_attr(feature = "speed", inline(always))]
pub(super) fn check<O: Operands>(
    module: &Module,
    source: &O,
    opcode: Opcode,
    detail: Detail,
    result: Type,
    operands: &[O::Operand],
) -> Rule {
    use Opcode::*;
    let (types, ty) = (&module.types, |operand| source.type_of(operand));
    let pointer = |operand| require(types.is_pointer(ty(operand)), "the address must be a pointer");
    let yields = |expected: Type| require(result == expected, "the result has the wrong type");
    let same = |left, right| require(ty(left) == ty(right), "the operands must have the same type");
    let mask_for = |operand| {
        let matches = types.scalar(result) == Type::I1 && lanes(types, result) == lanes(types, ty(operand));
        require(matches, "the result must have one `i1` for each lane")
    };
    match (opcode, operands) {
        (Load, &[address]) => pointer(address).and(access(types, result, detail.into(), Ordering::Release)),
        (Store, &[value, address]) => {
            pointer(address).and(yields(Type::VOID)).and(access(types, ty(value), detail.into(), Ordering::Acquire))
        }
        (Gep, &[base, ref indices @ ..]) => element_address(module, source, detail.into(), result, ty(base), indices),
        (Alloca, &[count]) => {
            require(types.is_sized(Allocation::from(detail).ty), "the allocated type must be sized")?;
            require(ty(count).is_int(), "the count must be an integer")?;
            require(types.is_pointer(result), "the result must be a pointer")
        }
        (Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor, &[left, right]) => {
            same(left, right).and(yields(ty(left)))?;
            require(result.is_int() || types.scalar(result).is_int(), "the operands must be integers")
        }
        (FAdd | FSub | FMul | FDiv | FRem, &[left, right]) | (FNeg, &[left @ right]) => {
            same(left, right).and(yields(ty(left)))?;
            require(types.scalar(result).is_float(), "the operands must be floating-point numbers")
        }
        (ICmp, &[left, right]) => {
            let scalar = types.scalar(ty(left));
            require(scalar.is_int() || types.is_pointer(scalar), "the operands must be integers or pointers")?;
            same(left, right).and(mask_for(left))
        }
        (FCmp, &[left, right]) => {
            require(types.scalar(ty(left)).is_float(), "the operands must be floating-point numbers")?;
            same(left, right).and(mask_for(left))
        }
        (Select, &[condition, then, otherwise]) => {
            let by_lane =
                || types.scalar(ty(condition)) == Type::I1 && lanes(types, ty(condition)) == lanes(types, result);
            require(ty(condition) == Type::I1 || by_lane(), "the condition must be `i1`, or one `i1` for each lane")?;
            require(is_value(types, result) && result != Type::TOKEN, "it cannot have this type")?;
            same(then, otherwise).and(yields(ty(then)))
        }
        (Freeze, &[value]) => require(is_value(types, result), "it cannot have this type").and(yields(ty(value))),
        (VaArg, &[list]) => pointer(list).and(require(is_value(types, result), "it cannot have this type")),
        (Fence, []) => {
            let orders = Access::from(detail).ordering() >= Ordering::Acquire;
            require(orders, "the ordering must be acquire, release, acq_rel or seq_cst").and(yields(Type::VOID))
        }
        (CmpXchg, &[address, expected, new]) => {
            pointer(address).and(same(expected, new)).and(compare_exchange(types, ty(new), detail.into(), result))
        }
        (AtomicRmw, &[address, value]) => {
            pointer(address).and(yields(ty(value))).and(read_modify_write(types, result, detail.into()))
        }
        (ExtractElement, &[vector, index]) => yields(lane_type(types, ty(vector), ty(index))?),
        (InsertElement, &[vector, element, index]) => {
            require(lane_type(types, ty(vector), ty(index))? == ty(element), "the element has the wrong type")?;
            yields(ty(vector))
        }
        (ShuffleVector, &[left, right]) => {
            same(left, right).and(shuffle(types, ty(left), module.indices(detail.into()), result))
        }
        (ExtractValue, &[aggregate]) => yields(member_type(module, ty(aggregate), detail.into())?),
        (InsertValue, &[aggregate, element]) => {
            require(
                member_type(module, ty(aggregate), detail.into())? == ty(element),
                "the element has the wrong type",
            )?;
            yields(ty(aggregate))
        }
        (_, &[value]) if opcode.shape() == Shape::Cast => {
            require(is_valid_cast(types, opcode, ty(value), result), "it cannot convert between these types")
        }
        _ => Err("it has the wrong number of operands"),
    }
}

/// A load or store, for which `forbidden` and `acq_rel` make no sense.
#[cfg_attr(feature = "speed", inline(always))]
fn access(types: &Types, ty: Type, access: Access, forbidden: Ordering) -> Rule {
    require(types.is_sized(ty), "the accessed type must be sized")?;
    if access.is_atomic() {
        require(![forbidden, Ordering::AcqRel].contains(&access.ordering()), "it cannot have this ordering")?;
        let scalar = types.scalar(ty);
        let is_plain = scalar.is_int() || scalar.is_float() || types.is_pointer(scalar);
        require(is_plain, "an atomic access must be to integers, pointers or floating-point numbers")?;
        atomic_size(types, ty)?;
    }
    Ok(())
}

fn atomic_size(types: &Types, ty: Type) -> Rule {
    let bits = types.bits(ty);
    require(bits >= 8 && bits.is_power_of_two(), "the size of an atomic access must be a power of two, in bytes")
}

fn compare_exchange(types: &Types, ty: Type, access: Access, result: Type) -> Rule {
    require(ty.is_int() || types.is_pointer(ty), "the values must be integers or pointers")?;
    require(access.ordering() >= Ordering::Monotonic, "the ordering must be at least monotonic")?;
    let failure = matches!(access.failure_ordering(), Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst);
    require(failure, "the failure ordering must be monotonic, acquire or seq_cst")?;
    let is_pair = matches!(types.kind(result), TypeKind::Struct { fields, .. } if **fields == [ty, Type::I1]);
    require(is_pair, "the result must be the value and an `i1`").and(atomic_size(types, ty))
}

fn read_modify_write(types: &Types, ty: Type, access: Access) -> Rule {
    use RmwOperation::*;
    require(access.ordering() >= Ordering::Monotonic, "the ordering must be at least monotonic")?;
    let fits = match access.operation() {
        Xchg => ty.is_int() || ty.is_float() || types.is_pointer(ty),
        FAdd | FSub | FMax | FMin | FMaximum | FMinimum => types.scalar(ty).is_float(),
        _ => ty.is_int(),
    };
    require(fits, "the operation does not apply to this type").and(atomic_size(types, ty))
}

#[inline]
fn element_address<O: Operands>(
    module: &Module,
    source: &O,
    mut element: Type,
    result: Type,
    base: Type,
    indices: &[O::Operand],
) -> Rule {
    let types = &module.types;
    require(types.is_sized(element), "the element type must be sized")?;
    let mut width = lanes(types, base);
    for (position, &index) in indices.iter().enumerate() {
        let mut ty = source.type_of(index);
        if !ty.is_int() {
            require(types.scalar(ty).is_int(), "each index must be an integer")?;
            require(width.is_none() || width == lanes(types, ty), "all vectors must have the same number of lanes")?;
            (width, ty) = (lanes(types, ty), types.scalar(ty));
        }
        if position > 0 {
            element = match types.kind(element) {
                TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => *element,
                TypeKind::Struct { fields, .. } => {
                    let field = source.uniform_int(module, index).filter(|_| ty == Type::I32);
                    let field = field.ok_or("a struct's index must be a constant `i32`")?;
                    *fields.get(field as usize).ok_or("the struct has no field with this index")?
                }
                _ => return Err("there are more indices than nested types"),
            };
        }
    }
    let pointer = types.scalar(base);
    require(types.is_pointer(pointer), "the base must be a pointer")?;
    require(types.scalar(result) == pointer && lanes(types, result) == width, "the result has the wrong type")
}

fn lane_type(types: &Types, vector: Type, index: Type) -> core::result::Result<Type, &'static str> {
    require(index.is_int(), "the index must be an integer")?;
    Ok(types.as_vector(vector).ok_or("the first operand must be a vector")?.0)
}

fn member_type(module: &Module, aggregate: Type, path: Indices) -> core::result::Result<Type, &'static str> {
    let path = module.indices(path);
    module.types.at_path(aggregate, path).filter(|_| !path.is_empty()).ok_or("the aggregate has no such element")
}

fn shuffle(types: &Types, source: Type, mask: &[u32], result: Type) -> Rule {
    let (count, scalable) = lanes(types, source).ok_or("the operands must be vectors")?;
    let in_range = |&lane: &u32| lane == Indices::POISON_LANE || u64::from(lane) < 2 * u64::from(count);
    require(mask.iter().all(in_range), "the mask names a lane that does not exist")?;
    let shaped = lanes(types, result) == Some((mask.len() as u32, scalable));
    require(shaped && types.scalar(result) == types.scalar(source), "the result has the wrong type")
}

fn is_valid_cast(types: &Types, opcode: Opcode, from: Type, to: Type) -> bool {
    use Opcode::*;
    let (source, target) = (types.scalar(from), types.scalar(to));
    let shapes = (lanes(types, from), lanes(types, to));
    let spaces = (types.address_space(source), types.address_space(target));
    let is_number = |ty: Type| ty.is_int() || ty.is_float() || ty == Type::X86_AMX;
    let by_lane = match opcode {
        Trunc => target.is_int() && source.int_bits() > target.int_bits(),
        ZExt | SExt => source.is_int() && source.int_bits() < target.int_bits(),
        FPToUI | FPToSI => source.is_float() && target.is_int(),
        UIToFP | SIToFP => source.is_int() && target.is_float(),
        FPTrunc => source.is_float() && target.is_float() && types.bits(source) > types.bits(target),
        FPExt => source.is_float() && target.is_float() && types.bits(source) < types.bits(target),
        PtrToInt => spaces.0.is_some() && target.is_int(),
        PtrToAddr => spaces.0.is_some() && target.is_int() && types.bits(target) == types.bits(source),
        IntToPtr => source.is_int() && spaces.1.is_some(),
        AddrSpaceCast => spaces.0.is_some() && spaces.1.is_some() && spaces.0 != spaces.1,
        _ => {
            let (first, second) = (shapes.0.unwrap_or((1, false)), shapes.1.unwrap_or((1, false)));
            return if spaces.0.is_some() {
                spaces.0 == spaces.1 && first == second
            } else {
                is_number(source) && is_number(target) && first.1 == second.1 && types.bits(from) == types.bits(to)
            };
        }
    };
    by_lane && shapes.0 == shapes.1
}
