//! What a function's attributes ask of its code. Each one that changes behaviour is honoured or refused here.

use crate::Features;
use crate::machine::{Goal, RegSet};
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
    /// Those with a character array of at least the buffer size.
    Buffers,
    /// Those with any array, or any variable whose address is taken.
    Strong,
    All,
}

/// A profiler's routine, to be called at a function's start or end.
#[derive(Clone, Copy)]
pub(crate) struct Hook {
    pub name: &'static str,
    /// It takes the function's address and its return address.
    pub takes_addresses: bool,
}

const HOOKS: [Hook; 4] = [
    Hook { name: "mcount", takes_addresses: false },
    Hook { name: "__cyg_profile_func_enter_bare", takes_addresses: false },
    Hook { name: "__cyg_profile_func_enter", takes_addresses: true },
    Hook { name: "__cyg_profile_func_exit", takes_addresses: true },
];

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub goal: Goal,
    pub features: Features,
    pub frame_pointer: FramePointer,
    pub protector: Protector,
    /// From this many bytes on, the protector takes an array for a buffer.
    pub buffer_size: u32,
    pub probe_interval: Option<i32>,
    /// The caller's alignment of the stack is not to be trusted, and calls get this one.
    pub realign: Option<Align>,
    pub red_zone: bool,
    pub jump_tables: bool,
    pub tail_calls: bool,
    /// Vector registers may be used for what is not floating point in the source.
    pub implicit_vectors: bool,
    /// The program may look at the exceptions that floating point raises.
    pub strict_floats: bool,
    pub naked: bool,
    pub unwind_table: bool,
    pub return_thunk: bool,
    pub branch_target: bool,
    pub without_vectors: Option<&'static str>,
    /// The registers to zero on return, whether or not they were used.
    pub wiped: RegSet,
    pub wipes_x87: bool,
    pub entry_hook: Option<Hook>,
    pub exit_hook: Option<Hook>,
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
    ("patchable-function", &[]),
    ("patchable-function-entry", &["0"]),
    ("patchable-function-prefix", &["0"]),
    ("instrument-function-entry", &[]),
    ("instrument-function-exit", &[]),
    ("fentry-call", &["false"]),
    ("function-instrument", &["xray-never"]),
    ("xray-instruction-threshold", &[]),
    ("no_caller_saved_registers", &[]),
    ("no_callee_saved_registers", &[]),
];

/// Entries of `target-features` that are refused: hardening that is not implemented.
const REFUSED_FEATURES: &[&str] = &["+retpoline", "+lvi-", "+harden-sls", "+seses", "+reserve-r", "+tagged-globals"];

/// Entries of `target-features` under which only functions without floating point and vectors are compiled.
const WITHOUT_VECTORS: &[&str] = &["-sse", "-sse2", "+soft-float"];

const PAGE_SIZE: u32 = 4096;
const MAX_STACK_ALIGN: u64 = 1 << 16;

impl Policy {
    pub fn new(module: &Module, attributes: &Attributes, goal: Goal) -> Result<Policy> {
        check_refusals(module, attributes)?;
        let has = |kind| attributes.has(kind);
        let string = |key| attributes.string(module, key);
        let number = |key| str::from_utf8(string(key)?).ok()?.parse::<u32>().ok();
        let is_true = |key| string(key) == Some(b"true");
        let module_align = module.flag("override-stack-alignment").filter(|&bytes| !matches!(bytes, 0 | 16));
        let stack_align = attributes.int(AttributeKind::AlignStack).max(module_align.map(|bytes| bytes as u64));
        ensure!(stack_align <= Some(MAX_STACK_ALIGN), "a stack alignment over {MAX_STACK_ALIGN} is not supported");
        let realigns = stack_align.is_some() || string("stackrealign").is_some();
        let without_vectors = without_vectors(module, attributes);
        let wiping = string("zero-call-used-regs").filter(|&mode| mode != b"skip");
        let hook = |key| {
            let Some(name) = string(key).filter(|_| !has(AttributeKind::Naked)) else { return Ok(None) };
            match HOOKS.into_iter().find(|hook| hook.name.as_bytes() == name) {
                None => bail!("the function attribute \"{key}\" is not supported with this routine"),
                hook => Ok(hook),
            }
        };
        let exit_hook = hook("instrument-function-exit-inlined")?;
        Ok(Policy {
            goal: match goal {
                _ if has(AttributeKind::OptNone) => Goal::CompileTime,
                Goal::Speed if has(AttributeKind::OptSize) || has(AttributeKind::MinSize) => Goal::Size,
                goal => goal,
            },
            features: Features::of_function(module, attributes)?,
            frame_pointer: match string("frame-pointer") {
                None | Some(b"none") => FramePointer::Optional,
                Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointer::UnlessLeaf,
                Some(_) => FramePointer::Always,
            },
            protector: match () {
                () if has(AttributeKind::SspReq) => Protector::All,
                () if has(AttributeKind::SspStrong) => Protector::Strong,
                () if has(AttributeKind::Ssp) => Protector::Buffers,
                () => Protector::None,
            },
            buffer_size: number("stack-protector-buffer-size").unwrap_or(8),
            // A named probe routine does what the inline probes do.
            probe_interval: string("probe-stack")
                .filter(|_| string("no-stack-arg-probe").is_none())
                .map(|_| number("stack-probe-size").unwrap_or(PAGE_SIZE).clamp(16, 1 << 30) as i32 & !15),
            realign: realigns.then(|| Align::at_least(stack_align.unwrap_or(0).max(16))),
            red_zone: !has(AttributeKind::NoRedZone),
            jump_tables: !is_true("no-jump-tables"),
            tail_calls: !is_true("disable-tail-calls") && wiping.is_none() && exit_hook.is_none(),
            implicit_vectors: !has(AttributeKind::NoImplicitFloat) && without_vectors.is_none(),
            strict_floats: has(AttributeKind::StrictFp),
            naked: has(AttributeKind::Naked),
            unwind_table: has(AttributeKind::UwTable) || !has(AttributeKind::NoUnwind),
            return_thunk: has(AttributeKind::FnRetThunkExtern),
            branch_target: !has(AttributeKind::NoCfCheck),
            without_vectors,
            wiped: match wiping {
                None => RegSet::NONE,
                Some(b"used-gpr-arg" | b"used-gpr" | b"all-gpr-arg" | b"all-gpr") => RegSet::GENERAL,
                Some(_) if without_vectors.is_some() => RegSet::GENERAL,
                Some(_) => RegSet::ALL,
            },
            wipes_x87: wiping == Some(b"all") && without_vectors.is_none(),
            entry_hook: hook("instrument-function-entry-inlined")?,
            exit_hook,
        })
    }
}

/// The feature or attribute that forbids vector registers altogether, as in a kernel that does not save them.
pub(crate) fn without_vectors(module: &Module, attributes: &Attributes) -> Option<&'static str> {
    let feature = WITHOUT_VECTORS.iter().copied().find(|entry| is_in_force(module, attributes, entry));
    feature.or((attributes.string(module, "use-soft-float") == Some(b"true")).then_some("use-soft-float"))
}

/// Whether `entry` is the last that `target-features` says about its feature.
fn is_in_force(module: &Module, attributes: &Attributes, entry: &str) -> bool {
    let mut listed = attributes.string(module, "target-features").unwrap_or_default().rsplit(|&byte| byte == b',');
    listed.find(|listed| listed.get(1..) == entry.as_bytes().get(1..)) == Some(entry.as_bytes())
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
        let refused = REFUSED_FEATURES.iter().any(|prefix| feature.starts_with(prefix.as_bytes()));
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
