//! Metadata in bitcode.
//!
//! Entries are numbered through the module's block and then through the block of the function at hand. Each
//! block becomes one batch, a function's when its body is first decoded.

mod block;
mod directory;
mod node;

pub use block::{Lists, decode_local};
pub use directory::{Directory, Fetcher};
pub use node::NodeDecoder;

use super::Tables;
use super::codes::{block::METADATA_KINDS, metadata as code};
use super::fields::{Fields, invalid};
use super::stream::{Record, Span};
use crate::metadata::{Attachment, Kind, Metadata, NamedMetadata, UNITS};
use crate::read::metadata::Treatment;
use crate::{Entity, HashMap, Module, OnceCells, Result, Run, Str, ensure};
use alloc::vec::Vec;

/// What the bodies need of the module's metadata.
#[derive(Default)]
pub struct SharedMetadata {
    /// The module's entries, if nodes are kept.
    pub nodes: Option<Run<Metadata>>,
    /// Where they are, if not.
    pub directory: Option<Directory>,
    /// Each function's own entries, so that a second decoding of its body refers to the same nodes.
    pub bodies: OnceCells<Result<Run<Metadata>>>,
    kinds: HashMap<u64, (Str, Treatment)>,
}

impl SharedMetadata {
    /// The name of the attachment kind `id`, and what becomes of it.
    #[inline]
    pub fn kind(&self, id: u64) -> Result<(Str, Treatment)> {
        self.kinds.get(&id).copied().ok_or_else(|| invalid("kind of attachment"))
    }
}

/// The entry `id` of `runs`, which follow one another.
#[inline]
pub fn look_up(runs: [Option<Run<Metadata>>; 2], id: u64) -> Result<Metadata> {
    let [first, second] = runs.map(|run| run.map_or(0..0, Run::indices));
    let index = first.chain(second).nth(id as usize);
    index.map(Metadata::new).ok_or_else(|| invalid("metadata number"))
}

/// Reads the module's blocks. The globals and constants are complete.
pub fn read(module: &mut Module, tables: &mut Tables<'_>) -> Result<()> {
    let (kinds, blocks): (Vec<Span>, Vec<Span>) =
        tables.metadata_blocks.iter().partition(|span| span.id == METADATA_KINDS);
    ensure!(blocks.len() <= 1, "the module has several metadata blocks");
    let mut lists = Lists::default();
    if let Some(&span) = blocks.first().filter(|_| !tables.options.attachments) {
        tables.metadata.directory = Some(Directory::read(&tables.stream, span, &mut lists)?);
    }
    if tables.options.depends_on_units() {
        tables.options.debug_info = lists.named.iter().any(|list| *list.0 == *UNITS);
    }
    if tables.options.keeps_nodes() || !lists.attachments.is_empty() {
        kinds.into_iter().try_for_each(|span| read_kinds(module, tables, span))?;
    }
    if tables.options.keeps_nodes() {
        (lists, tables.metadata.directory) = (Lists::default(), None);
        let mut nodes = NodeDecoder::new(module, Run::EMPTY, tables.options.debug_info);
        if let Some(&span) = blocks.first() {
            let constant = |id| tables.constants.constant(module, id).map(Some);
            block::decode_shared(&tables.stream, span, &mut nodes, &mut lists, constant)?;
        }
        tables.metadata.nodes = Some(nodes.finish()?);
    }
    lists.attachments.iter().try_for_each(|record| attach_to_global(module, tables, Fields(record)))?;
    module.metadata.lists = named_lists(module, tables, lists)?;
    Ok(())
}

fn read_kinds(module: &Module, tables: &mut Tables<'_>, span: Span) -> Result<()> {
    let (mut cursor, mut record, mut name) = (tables.stream.enter(span), Record::default(), Vec::new());
    while let Some(code) = cursor.next_record(&mut record)? {
        if code == code::KIND {
            name.clear();
            name.extend(record.bytes(1));
            ensure!(!name.is_empty(), "a kind of attachment has no name");
            tables.metadata.kinds.insert(record[0], (module.string(&name), tables.options.treatment(&name)));
        }
    }
    Ok(())
}

/// The attachments of a global or of a function's definition, from pairs of a kind and a node.
pub fn global_attachments(
    shared: &SharedMetadata,
    local: Option<Run<Metadata>>,
    mut pairs: Fields<'_>,
) -> Result<Vec<Attachment>> {
    let mut list = Vec::new();
    while !pairs.is_empty() {
        let [kind, node] = pairs.array()?;
        if let (kind, Treatment::Keep | Treatment::Location) = shared.kind(kind)? {
            list.push(Attachment { kind, node: look_up([shared.nodes, local], node)? });
        }
    }
    Ok(list)
}

fn attach_to_global(module: &mut Module, tables: &Tables<'_>, mut fields: Fields<'_>) -> Result<()> {
    let global = tables.constants.global(fields.take()?).ok_or_else(|| invalid("global for an attachment"))?;
    let mut list = global_attachments(&tables.metadata, None, Fields(fields.0))?;
    for &kind in fields.0.iter().step_by(2) {
        if let (kind, Treatment::Mark) = tables.metadata.kind(kind)? {
            list.push(Attachment { kind, node: module.metadata.intern(Kind::Tuple, &[]) });
        }
    }
    module.globals[global].attachments = module.attachment_list(&list);
    Ok(())
}

fn named_lists(module: &Module, tables: &Tables<'_>, lists: Lists) -> Result<Vec<NamedMetadata>> {
    let constant = |id| tables.constants.constant(module, id).map(Some);
    let directories = [tables.metadata.directory.as_ref(), None];
    let (fetcher, mut fetched) =
        (Fetcher { module, stream: &tables.stream, directories, constant }, HashMap::default());
    let mut node = |id: u64| match tables.metadata.nodes {
        None => fetched.entry(id).or_insert_with(|| fetcher.flat(id)).clone().transpose(),
        nodes => Some(look_up([nodes, None], id)),
    };
    let kept = lists.named.into_iter().filter(|(name, _)| !name.is_empty() && tables.options.keeps_list(name));
    kept.map(|(name, ids)| {
        Ok(NamedMetadata { name, nodes: ids.into_iter().filter_map(&mut node).collect::<Result<_>>()? })
    })
    .collect()
}
