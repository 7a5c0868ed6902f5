//! Checks that a constant's contents match its type.

use super::{invalid, operations};
use crate::*;
use alloc::vec::Vec;
use fixedbitset::FixedBitSet;

/// The constants known to be valid. Constants share parts, so a walk without this can be exponential.
#[derive(Default)]
pub(super) struct Checked {
    valid: FixedBitSet,
}

impl Checked {
    /// Checks a constant and its parts. The recursion is bounded by [`MAX_CONSTANT_DEPTH`].
    pub(super) fn check(&mut self, module: &Module, constant: Constant) -> Result<()> {
        if !self.valid.contains(constant.index()) {
            module.parts(constant).iter().try_for_each(|&part| self.check(module, part))?;
            check_own(module, constant)?;
            self.valid.grow_and_insert(constant.index());
        }
        Ok(())
    }
}

fn check_own(module: &Module, constant: Constant) -> Result<()> {
    let (types, &ConstantData { ty, ref kind }) = (&module.types, &module.constants[constant]);
    let fits = match kind {
        ConstantKind::Int(_) => ty.is_int(),
        ConstantKind::WideInt(words) => ty.int_bits().is_some_and(|bits| bits.div_ceil(64) as usize == words.len()),
        ConstantKind::Float(_) => ty.is_float(),
        ConstantKind::Zero => operations::has_zero(types, ty),
        ConstantKind::Undef | ConstantKind::Poison => operations::is_value(types, ty),
        ConstantKind::Global(global) | ConstantKind::DsoLocalEquivalent(global) | ConstantKind::NoCfi(global) => {
            module.globals[*global].pointer_type == ty
        }
        ConstantKind::Intrinsic(intrinsic) => bail!("the intrinsic `llvm.{}` can only be called", intrinsic.name()),
        ConstantKind::InlineAsm(_) => bail!("inline assembly can only be called"),
        ConstantKind::Symbol(_) => types.is_pointer(ty),
        ConstantKind::Metadata(_) => ty == Type::METADATA,
        ConstantKind::BlockAddress(function, _) => {
            ensure!(module.globals[*function].has_body(), "`blockaddress` must name a function definition");
            types.is_pointer(ty)
        }
        ConstantKind::Data(bytes) => {
            matches!(*types.kind(ty), TypeKind::Array { element, .. } if is_data_element(element))
                && types.size(ty) == bytes.len() as u64
        }
        ConstantKind::Aggregate(elements) => {
            let fits = |((expected, _), &element)| expected == module.constants[element].ty;
            types.element_count(ty) == Some(elements.len() as u64) && types.elements(ty).zip(elements).all(fits)
        }
        ConstantKind::Splat(lane) => {
            types.as_vector(ty).is_some_and(|(element, _)| element == module.constants[*lane].ty)
        }
        ConstantKind::Expression(expression) => {
            let Expression { opcode, flags, detail, ref operands, .. } = **expression;
            let is_pure = opcode.effects().without(Effects::COMMUTES | Effects::TRAPS) == Effects::NONE;
            ensure!(is_pure, "`{}` cannot be a constant expression", opcode.name());
            operations::check(module, module, opcode, detail, ty, operands).map_err(|cause| invalid(opcode, cause))?;
            ensure!(opcode.allowed_flags().contains(flags), "a constant `{}` has an invalid flag", opcode.name());
            true
        }
    };
    ensure!(fits, "a constant's contents do not match its type");
    Ok(())
}

/// Checks that no alias depends on itself, and that each one ends at a definition.
pub(super) fn check_aliases(module: &Module) -> Result<()> {
    // Whether the search has left the constant again.
    let mut finished = HashMap::<Constant, bool>::default();
    let mut stack = Vec::new();
    for (global, data) in module.globals.entries() {
        let GlobalKind::Alias { target } = data.kind else { continue };
        stack.push((target, false));
        while let Some((constant, leaving)) = stack.pop() {
            match finished.get(&constant) {
                Some(true) => continue,
                Some(false) if !leaving => return Err(error!("aliases cannot form a cycle").in_global(global)),
                _ => finished.insert(constant, leaving),
            };
            if leaving {
                continue;
            }
            stack.push((constant, true));
            stack.extend(module.parts(constant).iter().map(|&part| (part, false)));
            if let ConstantKind::Global(named) = module.constants[constant].kind {
                match module.globals[named].kind {
                    GlobalKind::Alias { target } => stack.push((target, false)),
                    _ if module.globals[named].is_declaration() => {
                        return Err(error!("an alias must point to a definition").in_global(global));
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}
