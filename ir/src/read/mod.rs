//! Reading a module: its tables at once, and each body when it is wanted.
//!
//! A reader checks what it needs in order to build well-formed rows: that every handle is in range, that
//! each row has the operands, targets and kind of detail that its opcode calls for, and that each block
//! ends in one terminator. Types and dominance are the verifier's job.

#[cfg(feature = "bitcode")]
mod bitcode;
#[cfg(any(feature = "bitcode", feature = "text"))]
mod metadata;
#[cfg(feature = "text")]
mod text;
#[cfg(any(feature = "bitcode", feature = "text"))]
pub mod upgrade;

use crate::verify::Verifier;
use crate::{Bodies, Function, Global, Inst, Module, Program, Result, bail, ensure_feature, parallel};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Which optional parts of the input to keep. Module flags are always kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    /// The names of values and blocks.
    pub names: bool,
    /// Attachments other than debug information, such as `!tbaa` and `!range`.
    pub attachments: bool,
    /// Source locations, debug records and the nodes that they refer to.
    pub debug_info: bool,
    /// Make sure that a body has one value for each constant, as the optimizer needs. Bitcode may list one twice.
    pub unique_constants: bool,
}

impl ReadOptions {
    pub const EVERYTHING: Self = Self { names: true, attachments: true, debug_info: true, unique_constants: true };
    pub const CODE_ONLY: Self = Self { names: false, attachments: false, debug_info: false, unique_constants: true };
}

/// Where a module's bodies come from. Any thread may decode any of them, any number of times.
pub trait BodySource: Sync {
    /// A measure of the body's length, for scheduling. Roughly its instruction count.
    fn weight(&self, global: Global) -> usize;

    /// A decoder with scratch space for one thread.
    fn decoder<'a>(&'a self, module: &'a Module) -> Box<dyn BodyDecoder + Send + 'a>;

    /// For text input, the offset of a global's definition, or of a row of its body.
    fn offset(&self, _module: &Module, _global: Global, _inst: Option<Inst>) -> Option<usize> {
        None
    }
}

pub trait BodyDecoder {
    /// Replaces `function` by the body of `global`, reusing its allocations. The body is not yet verified.
    fn decode(&mut self, global: Global, function: &mut Function) -> Result<()>;

    /// If the decoder has checked the layout of the last body's blocks and found most rows plain, the others, in order.
    fn doubtful_rows(&self) -> Option<&[Inst]> {
        None
    }
}

/// A module whose bodies are still in the input.
pub struct LazyProgram<'a> {
    pub module: Module,
    pub source: Box<dyn BodySource + Send + 'a>,
}

/// Reads the tables of a module in bitcode or text, whichever `input` holds.
pub fn open(input: &[u8], options: ReadOptions) -> Result<LazyProgram<'_>> {
    open_into(Module::default(), input, options)
}

/// Whether `input` starts as bitcode does.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(b"BC\xc0\xde") || input.starts_with(b"\xde\xc0\x17\x0b")
}

/// Like [`open`], but adds to the interned tables of `module`, which has no globals or comdats.
#[cfg_attr(not(any(feature = "bitcode", feature = "text")), expect(unused_variables))]
pub(crate) fn open_into(module: Module, input: &[u8], options: ReadOptions) -> Result<LazyProgram<'_>> {
    if options.attachments {
        ensure_feature!("attachments", "reading attachments");
    }
    if options.debug_info {
        ensure_feature!("debug-info", "reading debug information");
    }
    if is_bitcode(input) {
        #[cfg(feature = "bitcode")]
        return bitcode::open(module, input, options);
        #[cfg(not(feature = "bitcode"))]
        bail!("reading bitcode needs a build with the `bitcode` feature")
    }

    #[cfg(feature = "text")]
    return text::open(module, input, options);
    #[cfg(not(feature = "text"))]
    bail!("the input is not bitcode, and reading text needs a build with the `text` feature")
}

impl LazyProgram<'_> {
    /// Decodes and verifies every body, in parallel. The first error in module order wins.
    pub fn decode_all(&self) -> Result<Bodies> {
        let state = || (self.source.decoder(&self.module), Verifier::default(), Function::default());
        let bodies =
            parallel::map(Vec::from_iter(self.module.globals.keys()), state, |(decoder, verifier, scratch), global| {
                if !self.module.globals[global].has_body() {
                    return Ok(None);
                }
                decoder
                    .decode(global, scratch)
                    .and_then(|()| verifier.decoded(&self.module, global, scratch, decoder.doubtful_rows()))
                    .map_err(|error| error.in_global(global))?;
                Ok(Some(Box::new(scratch.compact_copy())))
            });
        bodies.into_iter().collect()
    }

    /// Joins the module to its decoded bodies.
    pub fn into_program(mut self, bodies: Bodies) -> Program {
        self.module.settle();
        Program { module: self.module, bodies }
    }
}

impl BodySource for Bodies {
    fn weight(&self, global: Global) -> usize {
        self[global].as_ref().map_or(0, |body| body.inst_count())
    }

    fn decoder<'a>(&'a self, _: &'a Module) -> Box<dyn BodyDecoder + Send + 'a> {
        Box::new(self)
    }
}

impl BodyDecoder for &Bodies {
    fn decode(&mut self, global: Global, function: &mut Function) -> Result<()> {
        let Some(body) = &self[global] else { bail!("the function has no body") };
        function.copy_from(body);
        Ok(())
    }
}
