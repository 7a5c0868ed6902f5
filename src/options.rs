//! What a caller may choose about a compilation.

use pilaster_ir::Flags;
use std::path::PathBuf;

/// How to compile. Start from [`CompileOptions::default`] or [`CompileOptions::at`], and set the fields that should differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    /// How hard the passes and the back end work.
    pub level: Level,
    /// Whether to generate code at `level` for the IR as it is, as `llc` does, with only the passes that linking needs.
    pub skip_optimizer: bool,
    /// What the output is.
    pub emit: Emit,
    /// Whether to measure each stage and pass into `Timings`.
    #[doc(hidden)]
    pub time_passes: bool,
    /// Whether each function gets a section of its own, which the linker can drop.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// Overrides what the module's flags ask for.
    pub relocation: Option<pilaster_x86::RelocationModel>,
    /// The processor for functions that name none: one of LLVM's names, such as `x86-64-v3`, or `native`.
    pub cpu: Option<String>,
    /// Features such as `+avx2,-bmi`, which override each function's own.
    pub features: Option<String>,
    /// Where `.incbin` and `.include` look for a file after the current directory. `None` refuses both.
    pub include_directories: Option<Vec<PathBuf>>,
    /// Whether to leave out debug information, and not even read it.
    pub strip_debug: bool,
    /// The name that the object gives for a file with the bulk of its debug information. That file's contents then
    /// follow the object in the output, and `split_files` parts them.
    #[doc(hidden)]
    pub split_debug: Option<PathBuf>,
    /// Whether to leave the module's tables allocated, for a process that is about to end.
    #[doc(hidden)]
    pub leak_memory: bool,
    /// What the passes may assume, and what they report.
    pub passes: PassOptions,
}

impl CompileOptions {
    /// The defaults, but for the level.
    pub fn at(level: Level) -> Self {
        Self { level, ..Self::default() }
    }
}

// clap would make a literal comment the description of each subcommand that has these options.
#[doc = concat!("What the passes may do, ", "and how to watch them.")]
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Passes"))]
#[non_exhaustive]
pub struct PassOptions {
    /// Allow these fast-math flags on every instruction: reassoc, nnan, ninf, nsz, arcp, contract, afn, or fast for all
    #[cfg_attr(feature = "cli", arg(long, value_name = "FLAGS", value_parser = fast_math_flags))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, require_equals = true, default_missing_value = "fast"))]
    pub fast_math: Option<Flags>,
    /// The address space that infer-address-spaces takes to contain all others
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = 0))]
    #[cfg_attr(feature = "cli", arg(value_parser = clap::value_parser!(u32).range(..1 << 24)))]
    pub flat_address_space: u32,
    /// The address space that infer-address-spaces takes the flat parameters of functions that are not local to point into
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..1 << 24)))]
    pub argument_address_space: Option<u32>,
    /// The address space that infer-address-spaces takes flat stack slots to be in
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..1 << 24)))]
    pub alloca_address_space: Option<u32>,
    /// Print each function on standard error after these passes; `all` stands for each pass that changes it
    #[cfg_attr(feature = "cli", arg(long, value_name = "PASS", value_delimiter = ','))]
    pub print_after: Vec<String>,
    /// Print each function's machine rows on standard error, as the encoder gets them
    #[cfg_attr(feature = "cli", arg(long))]
    pub print_machine: bool,
    /// Verify the IR after every pass
    #[cfg_attr(feature = "cli", arg(long))]
    pub verify_each: bool,
    /// Leave these passes out
    #[cfg_attr(feature = "cli", arg(long, value_name = "PASS", value_delimiter = ','))]
    pub skip_passes: Vec<String>,
    /// Optimize and print only this function
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub only_function: Option<String>,
    /// Run only the first N steps, each one pass on one function, and name the last on standard error
    #[cfg_attr(feature = "cli", arg(long = "pass-limit", value_name = "N"))]
    pub limit: Option<usize>,
}

#[cfg(feature = "cli")]
fn fast_math_flags(list: &str) -> Result<Flags, String> {
    list.split(',').try_fold(Flags::NONE, |flags, word| {
        let known = Flags::KEYWORDS.iter().find(|&&(flag, name)| name == word && Flags::FAST.contains(flag));
        known.map(|&(flag, _)| flags | flag).ok_or_else(|| format!("`{word}` is not a fast-math flag"))
    })
}

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Level {
    /// Compile as quickly as possible
    #[default]
    #[cfg_attr(feature = "cli", value(name = "0"))]
    O0,
    /// Most of the gain for little of the time
    #[cfg_attr(feature = "cli", value(name = "1"))]
    O1,
    /// Fast code
    #[cfg_attr(feature = "cli", value(name = "2"))]
    O2,
    /// Fast code, at more cost in size
    #[cfg_attr(feature = "cli", value(name = "3"))]
    O3,
    /// Small code
    #[cfg_attr(feature = "cli", value(name = "s"))]
    Os,
}

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// A relocatable ELF object
    #[default]
    #[cfg_attr(feature = "cli", value(name = "obj"))]
    Object,
    /// Assembly text
    #[cfg_attr(feature = "cli", value(name = "asm"))]
    Assembly,
    /// LLVM text, after the level's passes
    LlvmIr,
}

impl Emit {
    /// The usual extension of a file that holds this output.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Object => "o",
            Self::Assembly => "s",
            Self::LlvmIr => "ll",
        }
    }
}
