//! What a caller may choose about a compilation.

/// Start from [`CompileOptions::default`] and set the fields that should differ.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompileOptions {
    pub level: Level,
    pub emit: Emit,
    /// Whether to measure each stage and pass into [`Timings`](crate::Timings).
    pub time_passes: bool,
    /// Whether each function gets a section of its own, which the linker can drop.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// Overrides what the module's flags ask for.
    pub relocation: Option<pilaster_x86::RelocationModel>,
    /// Whether to leave the module's tables allocated, for a process that is about to end.
    pub leak_memory: bool,
}

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Level {
    #[default]
    #[cfg_attr(feature = "cli", value(name = "0"))]
    O0,
    #[cfg_attr(feature = "cli", value(name = "1"))]
    O1,
    #[cfg_attr(feature = "cli", value(name = "2"))]
    O2,
    #[cfg_attr(feature = "cli", value(name = "3"))]
    O3,
    #[cfg_attr(feature = "cli", value(name = "s"))]
    Os,
}

/// The kind of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
