//! What a function's attributes ask of its code. Each one that changes behaviour is honoured or refused here.

use crate::Features;
use crate::machine::Goal;
use alloc::string::String;
use pilaster_ir::{Align, AttributeKind, Attributes, Module, Result, bail, ensure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FramePointer {
    Optional,
    UnlessLeaf,
    Always,
}

/// Which functions get a stack protector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protector {
    None,
    /// Those with a character array of at least this many bytes.
    Buffers(u64),
    /// Those with any array, or any variable whose address is taken.
    Strong,
    All,
}

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub goal: Goal,
    pub features: Features,
    pub frame_pointer: FramePointer,
    pub protector: Protector,
    pub probe_interval: Option<u32>,
    /// The caller's alignment of the stack is not to be trusted, and calls get this one.
    pub realign: Option<Align>,
    pub red_zone: bool,
    pub jump_tables: bool,
    pub tail_calls: bool,
    /// Vector registers may be used for what is not floating point in the source.
    pub implicit_vectors: bool,
    pub naked: bool,
    pub unwind_table: bool,
    pub return_thunk: bool,
    pub branch_target: bool,
}

const REFUSED_KEYWORDS: &[AttributeKind] = &[
    AttributeKind::SafeStack,
    AttributeKind::ShadowCallStack,
    AttributeKind::SpeculativeLoadHardening,
    AttributeKind::HybridPatchable,
    AttributeKind::SanitizeMemTag,
];

/// String attributes that are refused, each with the values under which it asks for nothing.
const REFUSED_STRINGS: &[(&str, &[&str])] = &[
    ("split-stack", &[]),
    ("zero-call-used-regs", &["skip"]),
    ("patchable-function", &[]),
    ("patchable-function-entry", &["0"]),
    ("patchable-function-prefix", &["0"]),
    ("instrument-function-entry", &[]),
    ("instrument-function-exit", &[]),
    ("instrument-function-entry-inlined", &[]),
    ("instrument-function-exit-inlined", &[]),
    ("fentry-call", &["false"]),
    ("function-instrument", &["xray-never"]),
    ("xray-instruction-threshold", &[]),
    ("use-soft-float", &["false"]),
    ("no_caller_saved_registers", &[]),
    ("no_callee_saved_registers", &[]),
];

/// Entries of `target-features` that are refused: hardening that is not implemented, and the lack of SSE2.
const REFUSED_FEATURES: &[&str] =
    &["+retpoline", "+lvi-", "+harden-sls", "+seses", "+soft-float", "+reserve-r", "+tagged-globals"];

const PAGE_SIZE: u32 = 4096;

impl Policy {
    pub fn new(module: &Module, attributes: &Attributes, goal: Goal) -> Result<Policy> {
        check_refusals(module, attributes)?;
        let has = |kind| attributes.has(kind);
        let string = |key| attributes.string(module, key);
        let number = |key| str::from_utf8(string(key)?).ok()?.parse::<u32>().ok();
        let is_true = |key| string(key) == Some(b"true");
        let stack_align = Align::at_least(attributes.int(AttributeKind::AlignStack).unwrap_or(0).max(16));
        Ok(Policy {
            goal: match goal {
                _ if has(AttributeKind::OptNone) => Goal::CompileTime,
                Goal::Speed if has(AttributeKind::OptSize) || has(AttributeKind::MinSize) => Goal::Size,
                goal => goal,
            },
            features: Features::of_function(module, attributes),
            frame_pointer: match string("frame-pointer") {
                None | Some(b"none") => FramePointer::Optional,
                Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointer::UnlessLeaf,
                Some(_) => FramePointer::Always,
            },
            protector: match () {
                () if has(AttributeKind::SspReq) => Protector::All,
                () if has(AttributeKind::SspStrong) => Protector::Strong,
                () if has(AttributeKind::Ssp) => {
                    Protector::Buffers(number("stack-protector-buffer-size").unwrap_or(8).into())
                }
                () => Protector::None,
            },
            // A named probe routine does what the inline probes do.
            probe_interval: string("probe-stack")
                .filter(|_| string("no-stack-arg-probe").is_none())
                .map(|_| number("stack-probe-size").unwrap_or(PAGE_SIZE).clamp(16, 1 << 30) & !15),
            realign: (has(AttributeKind::AlignStack) || string("stackrealign").is_some()).then_some(stack_align),
            red_zone: !has(AttributeKind::NoRedZone),
            jump_tables: !is_true("no-jump-tables"),
            tail_calls: !is_true("disable-tail-calls"),
            implicit_vectors: !has(AttributeKind::NoImplicitFloat),
            naked: has(AttributeKind::Naked),
            unwind_table: has(AttributeKind::UwTable) || !has(AttributeKind::NoUnwind),
            return_thunk: has(AttributeKind::FnRetThunkExtern),
            branch_target: !has(AttributeKind::NoCfCheck),
        })
    }
}

fn check_refusals(module: &Module, attributes: &Attributes) -> Result<()> {
    if let Some(kind) = REFUSED_KEYWORDS.iter().find(|&&kind| attributes.has(kind)) {
        bail!("the function attribute `{}` is not supported", kind.name());
    }
    check_sanitizers(module, attributes)?;
    for &(key, harmless) in REFUSED_STRINGS {
        let is_harmless = |value| harmless.iter().any(|harmless| harmless.as_bytes() == value);
        ensure!(
            attributes.string(module, key).is_none_or(is_harmless),
            "the function attribute \"{key}\" is not supported"
        );
    }
    for feature in attributes.string(module, "target-features").unwrap_or_default().split(|&byte| byte == b',') {
        let refused = matches!(feature, b"-sse" | b"-sse2")
            || REFUSED_FEATURES.iter().any(|prefix| feature.starts_with(prefix.as_bytes()));
        ensure!(!refused, "the target feature `{}` is not supported", String::from_utf8_lossy(feature));
    }
    Ok(())
}

/// A sanitizer's attribute asks for one of LLVM's passes. Each of those leaves a mark once it has run.
fn check_sanitizers(module: &Module, attributes: &Attributes) -> Result<()> {
    const MARKS: &[(AttributeKind, &str)] = &[
        (AttributeKind::SanitizeAddress, "__asan_init"),
        (AttributeKind::SanitizeHwAddress, "__hwasan_init"),
        (AttributeKind::SanitizeThread, "__tsan_init"),
        (AttributeKind::SanitizeMemory, "__msan_init"),
        (AttributeKind::SanitizeType, "__tysan_init"),
        (AttributeKind::SanitizeNumericalStability, "__nsan_init"),
        (AttributeKind::SanitizeRealtime, "__rtsan_ensure_initialized"),
    ];
    for (kind, mark) in MARKS.iter().filter(|(kind, _)| attributes.has(*kind)) {
        let name = kind.name();
        ensure!(
            module.find_global(mark.as_bytes()).is_some(),
            "the function attribute `{name}` is not supported unless LLVM has instrumented the module"
        );
    }
    Ok(())
}
