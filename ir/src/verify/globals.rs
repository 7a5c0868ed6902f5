//! The rules of everything outside function bodies.

use super::{attributes, constants, operations};
use crate::*;

/// Verifies a module's globals and the constants that they refer to.
pub fn module(module: &Module) -> Result<()> {
    let (mut constants, mut attributes) = (constants::Checked::default(), attributes::Checked::default());
    let mut names = HashSet::with_capacity_and_hasher(module.globals.len(), Hasher::default());
    for (global, data) in module.globals.entries() {
        let mut check = || {
            let name = module.name(data.name);
            ensure!(name.is_empty() || names.insert(name), "another global has the same name");
            ensure!(module.types.is_pointer(data.pointer_type), "a global's address must be a pointer");
            data.constants().try_for_each(|constant| constants.check(module, constant))?;
            check_linkage(data)?;
            match data.kind {
                GlobalKind::Function { .. } => check_function(module, global, &mut attributes),
                GlobalKind::Variable { initializer, constant, .. } => {
                    check_variable(module, data, initializer, constant)
                }
                GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } => {
                    check_target(module, data, target)
                }
            }
        };
        check().map_err(|error| error.in_global(global))?;
    }
    constants::check_aliases(module)
}

/// Whether the name is reserved: that of an intrinsic outside our table, or of a special variable.
#[inline]
pub(super) fn is_llvm_name(module: &Module, global: Global) -> bool {
    module.global_name(global).starts_with(b"llvm.")
}

fn check_linkage(data: &GlobalData) -> Result<()> {
    let linkage = data.linkage.name();
    if data.is_declaration() {
        let is_external = matches!(data.linkage, Linkage::External | Linkage::ExternWeak);
        ensure!(is_external, "a declaration cannot have `{linkage}` linkage");
        ensure!(data.comdat.is_none(), "a declaration cannot be in a comdat");
    } else {
        ensure!(data.linkage != Linkage::ExternWeak, "a definition cannot have `{linkage}` linkage");
    }
    let for_variables = matches!(data.linkage, Linkage::Common | Linkage::Appending);
    let is_variable = matches!(data.kind, GlobalKind::Variable { .. });
    ensure!(is_variable || !for_variables, "only a variable can have `{linkage}` linkage");
    let is_visible = data.visibility == Visibility::Default;
    ensure!(is_visible || !data.linkage.is_local(), "`{linkage}` linkage needs default visibility");
    Ok(())
}

fn check_function(module: &Module, global: Global, attributes: &mut attributes::Checked) -> Result<()> {
    let (types, data) = (&module.types, &module.globals[global]);
    let Some((result, parameters, _)) = types.as_function(data.value_type) else {
        bail!("a function must have a function type")
    };
    if is_llvm_name(module, global) {
        ensure!(!data.has_body(), "an intrinsic cannot be defined");
    } else {
        let passable = |&ty: &Type| ty != Type::TOKEN && operations::is_value(types, ty);
        let is_plain = result != Type::TOKEN && parameters.iter().all(passable);
        ensure!(is_plain, "only an intrinsic takes metadata, labels or tokens");
    }
    attributes::check_function(&module.attributes, data.attributes(), result)?;
    attributes.check(module, data.attributes(), result, parameters.iter().copied())
}

fn check_variable(module: &Module, data: &GlobalData, initializer: Option<Constant>, constant: bool) -> Result<()> {
    let (types, ty) = (&module.types, data.value_type);
    ensure!(operations::is_value(types, ty) && ty != Type::TOKEN, "a variable cannot have this type");
    let Some(initializer) = initializer else { return Ok(()) };
    ensure!(module.constants[initializer].ty == ty, "the initializer does not have the variable's type");
    ensure!(types.is_sized(ty), "a variable that is defined must have a sized type");
    if data.linkage == Linkage::Common {
        ensure!(initializer == module.zero(ty), "a `common` variable must be initialized to zero");
        ensure!(!constant && data.comdat.is_none(), "a `common` variable cannot be constant or in a comdat");
    }
    let element = match *types.kind(ty) {
        TypeKind::Array { element, .. } => Some(element),
        _ => None,
    };
    ensure!(data.linkage != Linkage::Appending || element.is_some(), "only an array can have `appending` linkage");
    let (fits, shape) = match module.name(data.name) {
        b"llvm.global_ctors" | b"llvm.global_dtors" => {
            let is_entry = |element| match types.kind(element) {
                TypeKind::Struct { fields, .. } => {
                    matches!(**fields, [Type::I32, function, key] if types.is_pointer(function) && types.is_pointer(key))
                }
                _ => false,
            };
            (element.is_some_and(is_entry), "`{ i32, ptr, ptr }`")
        }
        b"llvm.used" | b"llvm.compiler.used" => (element.is_some_and(|element| types.is_pointer(element)), "pointers"),
        _ => return Ok(()),
    };
    ensure!(fits && data.linkage == Linkage::Appending, "this variable must be an `appending` array of {shape}");
    Ok(())
}

/// Checks what an alias or an ifunc stands for.
fn check_target(module: &Module, data: &GlobalData, target: Constant) -> Result<()> {
    let ConstantData { ty, kind } = &module.constants[target];
    ensure!(*ty == data.pointer_type, "the target of an alias or ifunc must be a pointer of the same type");
    let is_address = matches!(kind, ConstantKind::Global(_) | ConstantKind::Expression(_));
    ensure!(is_address, "the target of an alias or ifunc must be a global or an expression");
    if let (GlobalKind::IFunc { .. }, &ConstantKind::Global(resolver)) = (data.kind, kind) {
        let resolver = &module.globals[resolver];
        let is_defined = resolver.has_body() || matches!(resolver.kind, GlobalKind::Alias { .. });
        ensure!(is_defined, "the resolver of an ifunc must be a function definition");
        let signature = module.types.as_function(resolver.value_type).filter(|_| resolver.has_body());
        let fits = signature.is_none_or(|(result, ..)| module.types.is_pointer(result));
        ensure!(fits, "the resolver of an ifunc must return a pointer");
    }
    Ok(())
}
