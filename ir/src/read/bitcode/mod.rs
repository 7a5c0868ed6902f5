//! The bitcode reader.
//!
//! [`open`] reads the module's tables and notes where each body is. `body` decodes one when it is asked for.

mod attributes;
mod body;
mod codes;
mod constants;
mod container;
mod fields;
mod globals;
mod labels;
mod metadata;
mod module;
mod operators;
mod stream;
mod types;

use super::{BodyDecoder, BodySource, LazyProgram, ReadOptions};
use crate::{AttributeList, Column, Global, Module, Result, Str, SyncScope, verify};
use alloc::boxed::Box;
use alloc::vec::Vec;
use stream::{Span, Stream};

/// What an instruction takes up in typical bitcode, with its share of constants and attachments.
const BITS_PER_INSTRUCTION: usize = 56;

pub(super) fn open(mut module: Module, input: &[u8], options: ReadOptions) -> Result<LazyProgram<'_>> {
    let container = container::Container::open(input)?;
    let mut tables = Tables {
        stream: Stream::new(container.bytes),
        options,
        version: container.version,
        types: types::TypeTable::default(),
        attributes: alloc::vec![AttributeList::EMPTY],
        constants: constants::ConstantTable::default(),
        bundle_tags: (None, spin::Once::new()),
        sync_scopes: alloc::vec![SyncScope::SINGLE_THREAD, SyncScope::SYSTEM],
        metadata_blocks: Vec::new(),
        metadata: metadata::SharedMetadata::default(),
        bodies: Column::new(),
        special_callees: Column::new(),
        has_outdated_calls: false,
        foreign_labels: spin::Once::new(),
    };
    module::read(&mut module, &mut tables, &container).map_err(|error| container.explain(error))?;
    module.settle();
    tables.special_callees.extend(module.globals.keys().map(|global| verify::is_special_callee(&module, global)));
    Ok(LazyProgram { module, source: Box::new(tables) })
}

/// What the numbers in a body's records stand for.
struct Tables<'a> {
    stream: Stream<'a>,
    options: ReadOptions,
    /// The major version of LLVM, if that is what wrote the file.
    version: Option<u32>,
    types: types::TypeTable,
    attributes: Vec<AttributeList>,
    /// The globals, and then the module's constants.
    constants: constants::ConstantTable,
    /// Their block, which is read when a call has a bundle. Few modules have any.
    bundle_tags: (Option<Span>, spin::Once<Result<Vec<Str>>>),
    sync_scopes: Vec<SyncScope>,
    /// The module's blocks of metadata and of metadata kinds.
    metadata_blocks: Vec<Span>,
    metadata: metadata::SharedMetadata,
    bodies: Column<Global, Option<Span>>,
    /// The globals that no plain call has as its callee.
    special_callees: Column<Global, bool>,
    has_outdated_calls: bool,
    foreign_labels: spin::Once<Result<labels::Labels>>,
}

impl BodySource for Tables<'_> {
    fn weight(&self, global: Global) -> usize {
        self.bodies.get(global).copied().flatten().map_or(0, |span| (span.end - span.start) / BITS_PER_INSTRUCTION)
    }

    fn decoder<'a>(&'a self, module: &'a Module) -> Box<dyn BodyDecoder + Send + 'a> {
        Box::new(body::Decoder::new(self, module))
    }
}
