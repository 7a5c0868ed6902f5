//! Checks that attributes suit the types that they are attached to.

use crate::AttributeKind as Kind;
use crate::*;

/// The attributes that each say how a pointer's target is passed.
const PASSING: [Kind; 5] = [Kind::ByVal, Kind::ByRef, Kind::SRet, Kind::InAlloca, Kind::Preallocated];

/// What a set of attributes asks of its value's type.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Nothing,
    Pointer,
    /// A pointer or a vector of them.
    Pointers,
    Integer,
    /// This integer type or a vector of it.
    Lanes(Type),
}

/// The demand of each set that was found to be consistent.
#[derive(Default)]
pub(super) struct Checked(Column<AttributeSet, Option<Demand>>);

impl Checked {
    /// Checks the attributes of a function or a call against its result and parameter types.
    #[inline]
    pub(super) fn check(
        &mut self,
        module: &Module,
        list: AttributeList,
        result: Type,
        mut parameters: impl ExactSizeIterator<Item = Type>,
    ) -> Result<()> {
        let list = &module.attributes[list];
        ensure!(list.parameters.len() <= parameters.len(), "there are attributes after the last parameter");
        self.check_set(module, list.result, result)?;
        for &set in &list.parameters {
            self.check_set(module, set, parameters.next().unwrap_or(Type::VOID))?;
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn check_set(&mut self, module: &Module, set: AttributeSet, ty: Type) -> Result<()> {
        match (self.0.get(set), ty) {
            (Some(Some(Demand::Nothing)), _) | (Some(Some(Demand::Pointer | Demand::Pointers)), Type::PTR) => Ok(()),
            _ => self.check_demand(module, set, ty),
        }
    }

    #[inline(never)]
    fn check_demand(&mut self, module: &Module, set: AttributeSet, ty: Type) -> Result<()> {
        let types = &module.types;
        let demand = match self.0.get(set) {
            Some(&Some(demand)) => demand,
            _ => self.find_demand(module, set)?,
        };
        let (fits, expected) = match demand {
            Demand::Nothing => return Ok(()),
            Demand::Pointer => (types.is_pointer(ty), "a pointer"),
            Demand::Pointers => (types.is_pointer(types.scalar(ty)), "pointers"),
            Demand::Integer => (ty.is_int(), "an integer"),
            Demand::Lanes(lane) => (types.scalar(ty) == lane, "integers as wide as its range"),
        };
        ensure!(fits, "an attribute that needs {expected} is attached to another type");
        Ok(())
    }

    #[cold]
    fn find_demand(&mut self, module: &Module, set: AttributeSet) -> Result<Demand> {
        let attributes = &module.attributes[set];
        let any = |kinds: &[Kind]| kinds.iter().any(|&kind| attributes.has(kind));
        let mut passing = PASSING.into_iter().filter(|&kind| attributes.has(kind));
        if let Some(kind) = passing.next() {
            let sized = attributes.ty(kind).is_some_and(|ty| module.types.is_sized(ty));
            ensure!(sized, "the type in `{}` must be sized", kind.name());
            let fits = kind == Kind::SRet || attributes.ty(kind).is_some_and(|ty| module.types.size(ty) < 1 << 32);
            ensure!(fits, "the type in `{}` must be smaller than 4 GiB", kind.name());
            if let Some(other) = passing.next() {
                bail!("`{}` and `{}` exclude each other", kind.name(), other.name());
            }
        }
        let extends_twice = attributes.has(Kind::ZeroExt) && attributes.has(Kind::SignExt);
        ensure!(!extends_twice, "`zeroext` and `signext` exclude each other");
        ensure!(!attributes.has(Kind::Align) || attributes.align().is_some(), "`align` must be a power of two");
        let for_pointer = any(&PASSING) || any(&[Kind::NonNull, Kind::NoAlias, Kind::Dereferenceable, Kind::Nest]);
        let for_integer = any(&[Kind::ZeroExt, Kind::SignExt, Kind::Range]);
        ensure!(!for_pointer || !for_integer, "attributes for pointers and for integers are on the same value");
        let demand = match attributes.value(Kind::Range) {
            Some(&AttributeValue::Range(low, high)) => {
                let ty = module.constants[low].ty;
                ensure!(ty.is_int() && ty == module.constants[high].ty, "the bounds of `range` must be integers");
                Demand::Lanes(ty)
            }
            _ if any(&PASSING) => Demand::Pointer,
            _ if for_pointer => Demand::Pointers,
            _ if for_integer => Demand::Integer,
            _ => Demand::Nothing,
        };
        *self.0.grown_to(set, None) = Some(demand);
        Ok(demand)
    }
}

/// Checks the attributes of a function itself, and those that give its parameters a register of their own.
pub(super) fn check_function(table: &AttributeTable, list: AttributeList, result: Type) -> Result<()> {
    let count = |kind| table[list].parameters.iter().filter(|&&set| table[set].has(kind)).count();
    let (results, chains) = (count(Kind::SRet), count(Kind::Nest));
    ensure!(results <= 1 && chains <= 1, "only one parameter can be `sret`, and only one `nest`");
    ensure!(results == 0 || result == Type::VOID, "a function with an `sret` parameter must return `void`");
    let attributes = table.of_function(list);
    let conflicts = attributes.has(Kind::AlwaysInline) && attributes.has(Kind::NoInline);
    ensure!(!conflicts, "`alwaysinline` and `noinline` exclude each other");
    let aligned = attributes.int(Kind::AlignStack).is_none_or(|bytes| Align::new(bytes).is_some());
    ensure!(aligned, "`alignstack` must be a power of two");
    Ok(())
}
