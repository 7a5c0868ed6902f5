//! Whether a callee's rows keep their meaning under the attributes of a caller.

use crate::Settings;
use crate::fast_math::PERMISSIONS;
use pilaster_ir::AttributeKind::*;
use pilaster_ir::*;

/// What both functions must have, or both lack.
const SHARED: [AttributeKind; 9] = [
    SanitizeAddress,
    SanitizeHwAddress,
    SanitizeMemory,
    SanitizeMemTag,
    SanitizeThread,
    SanitizeType,
    SafeStack,
    ShadowCallStack,
    StrictFp,
];
/// What the caller must have if the callee has.
const DEMANDED: [AttributeKind; 2] = [NoImplicitFloat, SpeculativeLoadHardening];
const SHARED_STRINGS: [&str; 3] = ["denormal-fp-math", "denormal-fp-math-f32", "use-soft-float"];
const DEMANDED_PREFIXES: [&[u8]; 4] = [b"no-builtin", b"probe-stack", b"stack-probe-size", b"no-jump-tables"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Same,
    /// The caller has more features, with which wide vectors are passed in other registers.
    MoreFeatures,
    Never,
}

/// Remembers the answer for each pair of attribute sets.
#[derive(Default)]
pub struct Compatibility(HashMap<[AttributeSet; 2], Fit>);

impl Compatibility {
    pub fn of(&mut self, module: &Module, settings: Settings, caller: Global, callee: Global) -> Fit {
        let pair = [caller, callee].map(|global| &module.globals[global]);
        let [outer, inner] = pair.map(|data| data.rare.as_ref().and_then(|rare| rare.gc));
        if inner.is_some() && inner != outer {
            return Fit::Never;
        }
        let sets = pair.map(|data| module.attributes[data.attributes()].function);
        *self
            .0
            .entry(sets)
            .or_insert_with(|| compare(module, settings, &module.attributes[sets[0]], &module.attributes[sets[1]]))
    }
}

fn compare(module: &Module, settings: Settings, caller: &Attributes, callee: &Attributes) -> Fit {
    let strings = |key| [caller, callee].map(|attributes| attributes.string(module, key));
    let protection = |attributes: &Attributes| [Ssp, SspStrong, SspReq].iter().rposition(|&kind| attributes.has(kind));
    let is_demand = |pair: &&(Str, Str)| DEMANDED_PREFIXES.iter().any(|prefix| module.text(pair.0).starts_with(prefix));
    let [outer_processor, processor] = strings("target-cpu").map(|name| name.unwrap_or(b"x86-64"));
    let [outer, inner] = strings("target-features").map(|list| features(list.unwrap_or_default()));
    let is_implied = |name| settings.implies_feature.is_some_and(|implies| implies(module, caller, name));
    let fits = SHARED.iter().all(|&kind| caller.has(kind) == callee.has(kind))
        && DEMANDED.iter().all(|&kind| caller.has(kind) >= callee.has(kind))
        && protection(caller) >= protection(callee)
        && SHARED_STRINGS.map(strings).iter().all(|[outer, inner]| outer == inner)
        && PERMISSIONS
            .map(|(key, _)| strings(key))
            .iter()
            .all(|[outer, inner]| *outer != Some(b"true") || outer == inner)
        && callee.strings().iter().filter(is_demand).all(|pair| caller.strings().contains(pair))
        && (processor == outer_processor || processor == b"x86-64")
        && inner.iter().all(|(name, &on)| !on || outer.get(name).copied().unwrap_or_else(|| is_implied(name)))
        && outer.iter().all(|(name, &on)| on || inner.get(name) == Some(&false));
    match fits {
        false => Fit::Never,
        true if processor == outer_processor && inner == outer => Fit::Same,
        true => Fit::MoreFeatures,
    }
}

/// Whether each feature that `list` names is on. The last mention counts.
fn features(list: &[u8]) -> HashMap<&[u8], bool> {
    list.split(|&byte| byte == b',').filter_map(<[u8]>::split_first).map(|(&sign, name)| (name, sign == b'+')).collect()
}
