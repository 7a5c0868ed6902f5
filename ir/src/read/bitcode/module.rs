//! The module block: everything but the insides of functions.

use super::Tables;
use super::attributes::Groups;
use super::codes::{block, module as code};
use super::container::Container;
use super::globals::GlobalReader;
use super::stream::{Cursor, Entry, Record, Span};
use super::types::TypeTable;
use crate::read::upgrade;
use crate::{Column, Entity, Module, Result, Str, bail, ensure};
use alloc::vec::Vec;

/// The version of the format in which operands are relative and names are in the string table.
const FORMAT_VERSION: u64 = 2;
/// Later versions of LLVM are spared a search of each function's attributes.
const LAST_WITH_IMPLICIT_SECTIONS: u32 = 18;

/// The blocks that are read once all records are, because they may come before what they refer to.
#[derive(Default)]
struct Postponed {
    attribute_groups: Option<Span>,
    attribute_lists: Option<Span>,
    bodies: Vec<Span>,
}

pub fn read(module: &mut Module, tables: &mut Tables<'_>, container: &Container<'_>) -> Result<()> {
    // The module block starts with no abbreviations, so its cursor need not borrow the stream that learns them.
    let bare = super::Stream::new(container.bytes);
    let (mut cursor, record) = (bare.enter(container.module), &mut Record::default());
    let (mut globals, mut postponed) = (GlobalReader::new(module, container.strings), Postponed::default());
    loop {
        match cursor.next(record)? {
            Entry::Record(code::VERSION) => {
                ensure!(**record == [FORMAT_VERSION], "the module is in an unknown version of the bitcode format")
            }
            Entry::Record(code::TRIPLE) => module.triple = record.bytes(0).collect(),
            Entry::Record(code::DATA_LAYOUT) => module.data_layout = record.bytes(0).collect(),
            Entry::Record(code::SOURCE_FILENAME) => module.source_filename = record.bytes(0).collect(),
            Entry::Record(code::ASSEMBLY) => module.assembly = record.bytes(0).collect(),
            Entry::Record(code) => globals.record(module, tables, code, record)?,
            Entry::Block(span) => inner_block(module, tables, span, record, &mut postponed)?,
            Entry::End => break,
        }
    }
    if let (Some(groups), Some(lists)) = (postponed.attribute_groups, postponed.attribute_lists) {
        let groups = Groups::read(module, &tables.types, tables.stream.enter(groups), record)?;
        tables.attributes = groups.read_lists(module, tables.stream.enter(lists), record, container.module.end)?;
    }
    globals.finish(module, tables)?;
    assign_bodies(module, tables, postponed.bodies)?;
    super::metadata::read(module, tables)?;
    super::labels::sort(&mut tables.constants.labels);
    if module.assembly.last().is_some_and(|&last| last != b'\n') {
        module.assembly.push(b'\n');
    }
    upgrade::data_layout(&mut module.data_layout);
    if tables.version.is_some_and(|version| version <= LAST_WITH_IMPLICIT_SECTIONS) {
        upgrade::implicit_sections(module);
    }
    if tables.constants.outdated { upgrade::check_initializers(module) } else { Ok(()) }
}

fn inner_block(
    module: &Module,
    tables: &mut Tables<'_>,
    span: Span,
    record: &mut Record,
    postponed: &mut Postponed,
) -> Result<()> {
    let cursor = tables.stream.enter(span);
    match span.id {
        block::FUNCTION => postponed.bodies.push(span),
        block::INFO => tables.stream.read_block_info(span)?,
        block::TYPES => tables.types = TypeTable::read(module, cursor, record)?,
        block::ATTRIBUTE_GROUPS => postponed.attribute_groups = Some(span),
        block::ATTRIBUTE_LISTS => postponed.attribute_lists = Some(span),
        block::CONSTANTS => tables.constants.read(module, &tables.types, None, cursor, record)?,
        block::METADATA | block::METADATA_KINDS => tables.metadata_blocks.push(span),
        block::BUNDLE_TAGS => tables.bundle_tags.0 = Some(span),
        block::SYNC_SCOPES => tables.sync_scopes = names(cursor, record, |name| module.sync_scope(name))?,
        _ => {}
    }
    Ok(())
}

pub fn bundle_tags<'t>(module: &Module, tables: &'t Tables<'_>) -> Result<&'t [Str]> {
    let (Some(span), tags) = &tables.bundle_tags else { return Ok(&[]) };
    let read = || names(tables.stream.enter(*span), &mut Record::default(), |name| Ok(module.string(name)));
    tags.call_once(read).as_deref().map_err(Clone::clone)
}

/// A block in which each record is a name.
fn names<T>(mut cursor: Cursor<'_>, record: &mut Record, intern: impl Fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
    let (mut names, mut text) = (Vec::new(), Vec::new());
    while cursor.next_record(record)?.is_some() {
        text.clear();
        text.extend(record.bytes(0));
        names.push(intern(&text)?);
    }
    Ok(names)
}

/// The bodies come in the order of the functions that have one.
fn assign_bodies(module: &Module, tables: &mut Tables<'_>, spans: Vec<Span>) -> Result<()> {
    let mut spans = spans.into_iter();
    tables.bodies = Column::filled(module.globals.len(), None);
    for (global, _) in module.globals.entries().filter(|(_, data)| data.has_body()) {
        let Some(span) = spans.next() else { bail!("the body of function number {} is missing", global.index()) };
        tables.bodies[global] = Some(span);
    }
    ensure!(spans.next().is_none(), "the module has more bodies than function definitions");
    Ok(())
}
