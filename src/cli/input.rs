//! An input file in memory, and the way from an error in it back to a place that a person can find.

use super::diagnostic::Diagnostic;
use super::is_standard_stream;
use memmap2::Mmap;
use pilaster_ir::read::{self, LazyProgram, ReadOptions};
use pilaster_ir::{self as ir, Global, Inst, Place};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A smaller file is quicker to read than to map.
const MIN_MAPPED_BYTES: u64 = 64 << 10;

type Contents = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub struct Input {
    /// What diagnostics call it.
    name: String,
    contents: Contents,
    range: Range<usize>,
}

impl Input {
    pub fn load(path: &Path) -> Result<Self, Diagnostic> {
        let (name, contents) = if is_standard_stream(path) {
            ("<stdin>".to_owned(), read_stream(io::stdin().lock(), 0))
        } else {
            (path.display().to_string(), map_file(path))
        };
        let contents = contents.map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
        Ok(Self::whole(name, contents))
    }

    pub fn from_bytes(name: String, bytes: Vec<u8>) -> Self {
        Self::whole(name, Arc::new(bytes))
    }

    fn whole(name: String, contents: Contents) -> Self {
        Self { name, range: 0..(*contents).as_ref().len(), contents }
    }

    /// A member of this archive.
    pub fn part(&self, name: &str, range: Range<usize>) -> Self {
        Self { name: format!("{}({name})", self.name), contents: self.contents.clone(), range }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the module's tables and hands them to `work`. An error of either is placed in this input.
    pub fn process<T>(
        &self,
        options: ReadOptions,
        work: impl FnOnce(LazyProgram<'_>) -> ir::Result<T>,
    ) -> Result<T, Diagnostic> {
        read::open(self.bytes(), options).and_then(work).map_err(|error| self.diagnose(&error, options))
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.contents).as_ref().get(self.range.clone()).unwrap_or_default()
    }

    /// Adds a note for each caller in a stack whose first entry is the place of the diagnostic.
    pub fn with_call_stack(&self, mut diagnostic: Diagnostic, stack: &[(Global, Inst)]) -> Diagnostic {
        let Ok(LazyProgram { module, source }) = read::open(self.bytes(), ReadOptions::EVERYTHING) else {
            return diagnostic;
        };
        // Bitcode has no line to show.
        let mut body = ir::Function::default();
        if let Some(&(global, inst)) = stack.first()
            && source.offset(&module, global, Some(inst)).is_none()
            && source.decoder(&module).decode(global, &mut body).is_ok()
        {
            diagnostic = diagnostic.with_note(format!("at `{}`", ir::print::instruction(&module, &body, inst)));
        }
        for &(global, inst) in stack.iter().skip(1) {
            let line = source.offset(&module, global, Some(inst)).map(|offset| {
                format!(", at line {}", 1 + self.bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count())
            });
            let name = String::from_utf8_lossy(module.global_name(global));
            diagnostic = diagnostic.with_note(format!("called from @{name}{}", line.unwrap_or_default()));
        }
        diagnostic
    }

    pub fn diagnose(&self, error: &ir::Error, options: ReadOptions) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(error.message()).in_file(&self.name);
        let Place { mut offset, global, inst } = error.place();
        // The work consumed the tables. Reading them again costs only those runs that fail.
        if let Some(global) = global
            && let Ok(LazyProgram { module, source }) = read::open(self.bytes(), options)
            // A pass may have added the global, and then the input has no place for it.
            && module.globals.keys().any(|known| known == global)
        {
            offset = offset.or_else(|| source.offset(&module, global, inst));
            let kind = if module.globals[global].is_function() { "function" } else { "global" };
            diagnostic = diagnostic.with_note(match module.global_name(global) {
                [] => format!("in an unnamed {kind}"),
                name => format!("in {kind} @{}", String::from_utf8_lossy(name)),
            });
        }
        match offset {
            Some(offset) => diagnostic.at(self.bytes(), offset),
            None => diagnostic,
        }
    }
}

/// Some editors start a text with one.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn map_file(path: &Path) -> io::Result<Contents> {
    let file = File::open(path)?;
    let kind = file.metadata()?;
    if !kind.is_file() || kind.len() < MIN_MAPPED_BYTES {
        return read_stream(file, kind.len().min(MIN_MAPPED_BYTES));
    }
    // SAFETY: the mapping is read-only, and we replace outputs by renaming, so this process never changes the
    // file. Like other compilers and linkers, we rely on nobody else rewriting an input during the run.
    Ok(Arc::new(unsafe { Mmap::map(&file) }?))
}

fn read_stream(stream: impl Read, expected: u64) -> io::Result<Contents> {
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    // A bare `File` would ask for its size and position once more.
    stream.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(Arc::new(bytes))
}
