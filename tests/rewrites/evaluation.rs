//! Runs a function that touches no memory, with poison as a value like any other.

use pilaster_ir::eval::{self, Concrete, Fault, Operand};
use pilaster_ir::*;

/// Each also comes negated. The last is a NaN.
pub const SPECIAL_FLOATS: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN];

fn values_of(ty: Type) -> Vec<Concrete> {
    let floats = SPECIAL_FLOATS.into_iter().flat_map(|float| [float, -float]);
    let words = match ty.int_bits() {
        Some(bits) => Vec::from_iter(0..1 << bits),
        None => floats.map(|float| float.to_bits().into()).collect(),
    };
    words.into_iter().map(Concrete::Word).chain([Concrete::Poison]).collect()
}

/// Every list of arguments.
pub fn inputs(function: &Function) -> Vec<Vec<Concrete>> {
    function.arguments().iter().fold(vec![Vec::new()], |lists, &argument| {
        let values = values_of(function.ty(argument));
        let extended = |list: &Vec<Concrete>, value: &Concrete| [&list[..], std::slice::from_ref(value)].concat();
        lists.iter().flat_map(|list| values.iter().map(|value| extended(list, value))).collect()
    })
}

/// The result, unless the behaviour is undefined.
pub fn run(module: &Module, function: &Function, arguments: &[Concrete]) -> Option<Concrete> {
    let initial = |value| match function.def(value) {
        Def::Argument(index) => arguments[index as usize].clone(),
        Def::Int(int) => Concrete::Word(zero_extend(int, function.ty(value).int_bits().unwrap())),
        Def::Inst(_) | Def::Unset | Def::Intrinsic(_) => Concrete::Poison,
        _ => Concrete::of_constant(module, function.as_constant(module, value).unwrap()).unwrap(),
    };
    let mut values: Column<Value, Concrete> = function.values().map(initial).collect();
    let (mut block, mut previous) = (function.entry(), None);
    loop {
        for inst in function.rows(block) {
            let (operation, operands) = (function.operation(inst), function.operands(inst));
            let typed =
                Vec::from_iter(operands.iter().map(|&value| Operand { ty: function.ty(value), value: &values[value] }));
            let outcome = match (operation.opcode, function.intrinsic(inst)) {
                (Opcode::Ret, _) => return Some(values[operands[0]].clone()),
                (Opcode::Unreachable, _) => return None,
                (Opcode::Br | Opcode::CondBr | Opcode::Switch, _) => {
                    let edge = match typed.split_first() {
                        None => 0,
                        Some((condition, _)) if condition.is_poison() => return None,
                        Some((condition, _)) if operation.opcode == Opcode::CondBr => {
                            1 - condition.value.low() as usize
                        }
                        Some((value, cases)) => {
                            cases.iter().position(|case| case.value == value.value).map_or(0, |at| at + 1)
                        }
                    };
                    (previous, block) = (Some(block), function.targets(inst)[edge]);
                    break;
                }
                (Opcode::Phi, _) => {
                    let entry = function.targets(inst).iter().position(|&source| Some(source) == previous).unwrap();
                    Ok(values[operands[entry]].clone())
                }
                (_, Some(intrinsic)) => {
                    eval::call(module, intrinsic, operation.flags, operation.ty, &typed[..typed.len() - 1])
                }
                _ => eval::evaluate(module, operation, &typed),
            };
            values[function.dest(inst).unwrap()] = match outcome {
                Err(Fault::Undefined(_)) => return None,
                outcome => outcome.unwrap(),
            };
        }
    }
}

/// Whether `found` may take the place of `expected` as the result of `original`.
pub fn is_refinement(original: &Function, expected: &Concrete, found: &Concrete) -> bool {
    let ret = original.insts().next_back().unwrap();
    match (expected, found) {
        (Concrete::Poison, _) => true,
        (&Concrete::Word(expected), &Concrete::Word(found)) if original.ty(original.operand(ret, 0)) == Type::FLOAT => {
            let [left, right] = [expected, found].map(|bits| f32::from_bits(bits as u32));
            let ignores_sign = original.insts().any(|inst| original.flags(inst).contains(Flags::NSZ));
            expected == found || (left.is_nan() && right.is_nan()) || (ignores_sign && left == right)
        }
        _ => expected == found,
    }
}
