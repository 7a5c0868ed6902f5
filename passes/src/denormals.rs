//! Denormal constants. A function may run in a mode that takes them for zero, which folding does not know of.

use pilaster_ir::*;

/// Whether the function `global` may run in such a mode.
pub fn may_be_flushed(module: &Module, global: Global) -> bool {
    let modes =
        ["denormal-fp-math", "denormal-fp-math-f32"].map(|key| module.function_attributes(global).string(module, key));
    // The mode for operands comes last.
    modes.into_iter().flatten().any(|mode| !mode.ends_with(b"ieee"))
}

#[inline]
pub fn are_among(module: &Module, function: &Function, operands: &[Value]) -> bool {
    operands.iter().any(|&operand| matches!(function.def(operand), Def::Constant(constant) if is_in(module, constant)))
}

/// Whether `constant`, or a lane of it, is one. The mode applies only to `float` and `double`.
pub fn is_in(module: &Module, constant: Constant) -> bool {
    match module.constants[constant] {
        ConstantData { ty: Type::FLOAT, kind: ConstantKind::Float([bits, _]) } => {
            f32::from_bits(bits as u32).is_subnormal()
        }
        ConstantData { ty: Type::DOUBLE, kind: ConstantKind::Float([bits, _]) } => f64::from_bits(bits).is_subnormal(),
        ConstantData { ty, .. } => module.types.as_vector(ty).is_some_and(|(element, lanes)| {
            let mut lanes = (0..lanes).filter_map(|lane| module.element(constant, lane.into()));
            element.is_float() && lanes.any(|lane| is_in(module, lane))
        }),
    }
}
