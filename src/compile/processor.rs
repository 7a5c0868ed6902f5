//! Writes the processor and the features that the options ask for into each function's attributes.

use crate::CompileOptions;
use pilaster_ir::{AttributeList, GlobalKind, HashMap, Module, Result, ensure};

/// The name of the processor that the compiler runs on.
const NATIVE: &str = "native";

impl CompileOptions {
    /// The features that `cpu` stands for if it is `native`, so that the output depends on this machine.
    #[doc(hidden)]
    pub fn native_features(&self) -> Option<String> {
        (self.cpu.as_deref() == Some(NATIVE)).then(detect_features)
    }
}

/// What this processor has, as a list of LLVM's names.
fn detect_features() -> String {
    macro_rules! detect {
        ($($own:tt => $name:literal,)*) => { [$(is_x86_feature_detected!($own).then_some($name)),*] };
    }
    let found = detect! {
        "sse3" => "+sse3", "ssse3" => "+ssse3", "sse4.1" => "+sse4.1", "sse4.2" => "+sse4.2,+crc32", "avx" => "+avx",
        "avx2" => "+avx2", "fma" => "+fma", "f16c" => "+f16c", "popcnt" => "+popcnt", "lzcnt" => "+lzcnt",
        "bmi1" => "+bmi", "bmi2" => "+bmi2", "cmpxchg16b" => "+cx16", "movbe" => "+movbe", "aes" => "+aes",
        "pclmulqdq" => "+pclmul", "sha" => "+sha", "adx" => "+adx",
    };
    Vec::from_iter(found.into_iter().flatten()).join(",")
}

pub fn apply(module: &mut Module, options: &CompileOptions) -> Result<()> {
    if options.cpu.is_none() && options.features.is_none() {
        return Ok(());
    }
    for feature in options.features.iter().flat_map(|list| list.split(',')).filter(|feature| !feature.is_empty()) {
        ensure!(feature.starts_with(['+', '-']), "the feature `{feature}` must start with + or -");
    }
    let mut changed = HashMap::default();
    for global in module.globals.keys() {
        let old = module.globals[global].attributes();
        let new = *changed.entry(old).or_insert_with(|| change(module, old, options));
        if let GlobalKind::Function { defined: true, attributes, .. } = &mut module.globals[global].kind {
            *attributes = new;
        }
    }
    Ok(())
}

fn change(module: &Module, list: AttributeList, options: &CompileOptions) -> AttributeList {
    let mut attributes = module.attributes.of_function(list).clone();
    let cpu = options.cpu.as_deref().filter(|_| attributes.string(module, "target-cpu").is_none());
    if let Some(cpu) = cpu {
        let name = if cpu == NATIVE { "x86-64" } else { cpu };
        attributes.set_string(module.string(b"target-cpu"), module.string(name.as_bytes()));
    }
    let native = cpu.and(options.native_features()).unwrap_or_default();
    let own = attributes.string(module, "target-features").unwrap_or_default();
    let lists = [native.as_bytes(), own, options.features.as_deref().unwrap_or_default().as_bytes()];
    let all = Vec::from_iter(lists.into_iter().filter(|list| !list.is_empty())).join(&b',');
    if !all.is_empty() {
        attributes.set_string(module.string(b"target-features"), module.string(&all));
    }
    let rest = &module.attributes[list];
    module.attributes.list(module.attributes.set(attributes), rest.result, &rest.parameters)
}
