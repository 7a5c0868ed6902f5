//! The reader of LLVM's text.
//!
//! Opening a module takes two passes. The outline finds and names every top-level item while it skips over
//! brackets, so that anything may refer to what comes later. Then types, attribute groups and globals are
//! parsed, in that order. A body is parsed when it is asked for, straight into columns.

/// Returns a formatted error at a byte offset unless the condition holds.
macro_rules! ensure_at {
    ($condition:expr, $offset:expr, $($format:tt)*) => {
        if !$condition {
            return Err($crate::error!($($format)*).at_offset($offset));
        }
    };
}

mod attribute;
mod body;
mod constant;
mod global;
mod lexer;
mod literal;
mod metadata;
mod outline;
mod parser;
mod types;

use super::{BodyDecoder, BodySource, LazyProgram, ReadOptions, upgrade};
use crate::{Column, Entity, Error, Function, Global, Inst, Module, Result, bail};
use alloc::boxed::Box;
use alloc::vec::Vec;
use body::BodyScratch;
use global::Extent;
use lexer::Lexer;
use outline::Outline;
use parser::{Parser, Symbols};

/// A typical instruction's length in text.
const BYTES_PER_INSTRUCTION: usize = 50;

/// Reads everything but the bodies.
pub(super) fn open(module: Module, input: &[u8], options: ReadOptions) -> Result<LazyProgram<'_>> {
    refuse_other_formats(input)?;
    read_tables(module, input, options).map_err(|error| explain(input, error))
}

fn read_tables(mut module: Module, input: &[u8], mut options: ReadOptions) -> Result<LazyProgram<'_>> {
    let start = input.len() - input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input).len();
    let lexer = Lexer::new(input, start);
    let Outline { mut symbols, types, attribute_groups, globals } = outline::read(lexer, &mut module)?;
    if options.depends_on_units() {
        options.debug_info = symbols.metadata.has_units();
    }
    types::define_all(&module, &mut symbols, options, &types)?;
    attribute::define_groups(&module, &mut symbols, options, &attribute_groups)?;
    let extents = global::define_all(&mut module, &symbols, options, &globals)?;
    metadata::read_tables(&mut module, &symbols, options)?;
    upgrade::data_layout(&mut module.data_layout);
    upgrade::implicit_sections(&mut module);
    module.settle();
    Ok(LazyProgram { module, source: Box::new(Text { input, symbols, extents, options }) })
}

/// Text has no version, but clang signs its own. One that we do not read is the likely cause of any error.
#[cold]
fn explain(input: &[u8], error: Error) -> Error {
    const SIGNATURE: &[u8] = b"clang version ";
    let version = memchr::memmem::rfind(input, SIGNATURE).and_then(|start| {
        let digits = input[start + SIGNATURE.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    });
    match version.filter(|version| !upgrade::VERSIONS.contains(version)) {
        Some(version) => error.because(upgrade::unreadable(format_args!("clang {version}"))),
        None => match error.place().offset.and_then(|offset| stray_character(input, offset)) {
            Some(name) => error.because(crate::error!("this line has {name}, which LLVM IR allows only in strings")),
            None => error,
        },
    }
}

/// What a web page, a word processor or a terminal has left in the code of the line around `offset`.
fn stray_character(input: &[u8], offset: usize) -> Option<&'static str> {
    const STRAYS: [(&str, &str); 4] = [
        ("\u{a0}", "a no-break space"),
        ("\u{200b}", "a zero-width space"),
        ("\u{201c}", "a curly quotation mark"),
        ("\x1b[", "a terminal's colour code"),
    ];
    let start = memchr::memrchr(b'\n', input.get(..offset)?).map_or(0, |end| end + 1);
    let line = input[start..].split(|&byte| byte == b'\n').next()?;
    for between_strings in line.split(|&byte| byte == b'"').step_by(2) {
        let code = between_strings.split(|&byte| byte == b';').next()?;
        let stray = STRAYS.iter().find(|(text, _)| memchr::memmem::find(code, text.as_bytes()).is_some());
        if stray.is_some() || code.len() < between_strings.len() {
            return stray.map(|&(_, name)| name);
        }
    }
    None
}

/// Names the files that are often given by mistake.
fn refuse_other_formats(input: &[u8]) -> Result<()> {
    match input {
        [0x7f, b'E', b'L', b'F', ..] => bail!("this is an ELF file, not LLVM IR"),
        [b'!', b'<', b'a', b'r', b'c', b'h', b'>', ..] => bail!("this is an archive, not LLVM IR"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => {
            bail!("this is UTF-16 text; save the file as UTF-8")
        }
        _ => Ok(()),
    }
}

/// The bodies of a module, still in text.
struct Text<'a> {
    input: &'a [u8],
    symbols: Symbols<'a>,
    extents: Column<Global, Extent>,
    options: ReadOptions,
}

impl Text<'_> {
    fn new_decoder<'a>(&'a self, module: &'a Module) -> Decoder<'a> {
        let parser = Parser::new(module, &self.symbols, self.options, self.symbols.text);
        Decoder { text: self, parser, scratch: BodyScratch::default() }
    }
}

impl BodySource for Text<'_> {
    fn weight(&self, global: Global) -> usize {
        self.extents.get(global).map_or(0, |extent| (extent.end - extent.start) / BYTES_PER_INSTRUCTION)
    }

    fn decoder<'a>(&'a self, module: &'a Module) -> Box<dyn BodyDecoder + Send + 'a> {
        Box::new(self.new_decoder(module))
    }

    fn offset(&self, module: &Module, global: Global, inst: Option<Inst>) -> Option<usize> {
        let of_row = |inst: Inst| {
            let mut decoder = self.new_decoder(module);
            decoder.scratch.row_offsets = Some(Vec::new());
            decoder.decode(global, &mut Function::default()).ok()?;
            decoder.scratch.row_offsets?.get(inst.index()).copied()
        };
        inst.and_then(of_row).or_else(|| Some(self.extents.get(global)?.start))
    }
}

struct Decoder<'a> {
    text: &'a Text<'a>,
    parser: Parser<'a>,
    scratch: BodyScratch<'a>,
}

impl BodyDecoder for Decoder<'_> {
    fn decode(&mut self, global: Global, function: &mut Function) -> Result<()> {
        let Some(extent) = self.text.extents.get(global).filter(|_| self.parser.module.globals[global].has_body())
        else {
            bail!("the function has no body")
        };
        body::read(&mut self.parser, &mut self.scratch, global, extent, function)
            .map_err(|error| explain(self.text.input, error))
    }
}

/// Gives an error the offset of the text that caused it.
trait AtOffset {
    fn at(self, offset: usize) -> Self;
}

impl<T> AtOffset for Result<T> {
    #[inline]
    fn at(self, offset: usize) -> Self {
        self.map_err(|error: Error| error.at_offset(offset))
    }
}
