//! A body's metadata: source locations, debug records and attachments.

use super::Body;
use crate::metadata::{Attachment, Attachments, Kind, Location, Metadata, Node};
use crate::read::bitcode::codes::{block, function as code};
use crate::read::bitcode::fields::{Fields, invalid};
use crate::read::bitcode::metadata::{self, Directory, Fetcher, Lists, NodeDecoder};
use crate::read::bitcode::stream::{Record, Span};
use crate::read::metadata::{Assignment, Assignments, DebugValues, Treatment, location, record_kind};
use crate::*;

/// What is known of the metadata of the body at hand.
#[derive(Default)]
pub struct Annotations {
    /// The body's function, as a key to its block.
    owner: u32,
    block: Option<Span>,
    nodes: Option<Run<Metadata>>,
    directory: Option<Directory>,
    arguments: HashMap<u64, Value>,
    last_location: Option<Location>,
    /// A call of a debug intrinsic that waits for its location, and how many dropped instructions precede it.
    call: Option<(Operands, usize)>,
    pub assignments: Assignments,
    /// The lists of one attachment that this decoder has seen. It saves taking the module's lock.
    seen_lists: HashMap<Attachment, Attachments>,
}

impl Annotations {
    pub fn restart(&mut self, global: Global) {
        self.owner = global.number();
        (self.block, self.nodes, self.directory, self.last_location, self.call) = (None, None, None, None, None);
        if !self.arguments.is_empty() {
            self.arguments = HashMap::default();
        }
        self.assignments.clear();
    }
}

/// A debug record without its location.
struct Operands {
    kind: DebugRecordKind,
    values: DebugValues,
    subject: Metadata,
    expression: Option<Metadata>,
    /// Its index among the records is yet to be set.
    assignment: Option<Assignment>,
}

/// Blocks and arguments.
impl Body<'_> {
    /// An inner block that holds neither constants nor names.
    pub(super) fn metadata_block(&mut self, span: Span, record: &mut Record) -> Result<()> {
        match (span.id, self.tables.metadata.nodes.filter(|_| cfg!(feature = "attachments"))) {
            (block::METADATA, shared) => {
                let earlier = self.scratch.annotations.block.replace(span);
                ensure!(earlier.is_none(), "the function has several metadata blocks");
                shared.map_or(Ok(()), |shared| self.nodes(span, record, shared))
            }
            (block::ATTACHMENTS, Some(_)) => self.attachments(span, record),
            _ => Ok(()),
        }
    }

    fn nodes(&mut self, span: Span, record: &mut Record, shared: Run<Metadata>) -> Result<()> {
        let nodes = self.tables.metadata.bodies.get_or_init(self.scratch.annotations.owner, || {
            let mut nodes = NodeDecoder::new(self.module, shared, self.tables.options.debug_info);
            metadata::decode_local(&self.tables.stream, span, record, &mut nodes, |id| self.constant_with_id(id))?;
            nodes.finish()
        });
        self.scratch.annotations.nodes = Some(nodes.clone()?);
        Ok(())
    }

    fn constant_with_id(&self, id: u64) -> Result<Option<Constant>> {
        let slot = self.scratch.constants.slot(id).or_else(|| self.tables.constants.slot(id));
        slot.map(|slot| slot.constant(self.module)).transpose()
    }

    #[inline]
    fn metadata(&self, id: u64) -> Result<Metadata> {
        metadata::look_up([self.tables.metadata.nodes, self.scratch.annotations.nodes], id)
    }

    fn attachments(&mut self, span: Span, record: &mut Record) -> Result<()> {
        let (mut cursor, shared) = (self.tables.stream.enter(span), &self.tables.metadata);
        while cursor.next_record(record)?.is_some() {
            let mut fields = Fields(record);
            if record.len().is_multiple_of(2) {
                let list = metadata::global_attachments(shared, self.scratch.annotations.nodes, fields)?;
                self.function.set_own_attachments(self.module.attachment_list(&list));
                continue;
            }
            let (row, mut list) = (self.row_of(fields.take()?), SmallVec::<[Attachment; 8]>::new());
            while let Some(kind) = fields.optional() {
                match (shared.kind(kind)?, self.metadata(fields.take()?)?) {
                    ((kind, Treatment::Keep), node) => list.push(Attachment { kind, node }),
                    ((_, Treatment::Assignment), id) => _ = self.scratch.annotations.assignments.performed.insert(id),
                    _ => {}
                }
            }
            let intern = || self.module.attachment_list(&list);
            let list = match list[..] {
                [only] => *self.scratch.annotations.seen_lists.entry(only).or_insert_with(intern),
                _ => intern(),
            };
            if let Some(row) = row {
                self.function.set_attachments(row, list);
            }
        }
        Ok(())
    }

    /// Metadata number `id` as an argument.
    pub(super) fn metadata_argument(&mut self, id: u64) -> Result<Value> {
        if let Some(&known) = self.scratch.annotations.arguments.get(&id) {
            return Ok(known);
        }
        let node = if self.tables.metadata.nodes.is_some() { self.metadata(id)? } else { self.fetch(id)? };
        let is_local = matches!(self.module.metadata.node(node).kind, Kind::Local | Kind::Arguments);
        ensure!(!is_local, "a value of the function as a metadata argument is not supported");
        let constant = self.module.constant(Type::METADATA, ConstantKind::Metadata(node));
        let value = self.function.intern(Type::METADATA, Def::Constant(constant));
        self.scratch.annotations.arguments.insert(id, value);
        Ok(value)
    }

    fn fetch(&mut self, id: u64) -> Result<Metadata> {
        let (module, stream, annotations) = (self.module, &self.tables.stream, &mut self.scratch.annotations);
        if let (Some(span), None) = (annotations.block, &annotations.directory) {
            annotations.directory = Some(Directory::read(stream, span, &mut Lists::default())?);
        }
        let directories = [self.tables.metadata.directory.as_ref(), self.scratch.annotations.directory.as_ref()];
        let fetcher = Fetcher { module, stream, directories, constant: |id| self.constant_with_id(id) };
        Ok(fetcher.flat(id)?.unwrap_or_else(|| module.metadata.intern(Kind::Tuple, &[])))
    }
}

/// Debug information.
impl Body<'_> {
    /// The location of the instruction before it, or a debug record in front of that instruction.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn debug_record(&mut self, code: u32, fields: Fields<'_>) -> Result<()> {
        if self.tables.options.keeps_debug_info() { self.annotate(code, fields) } else { Ok(()) }
    }

    #[inline(never)]
    fn annotate(&mut self, code: u32, mut fields: Fields<'_>) -> Result<()> {
        let (rows, dropped) = (self.function.inst_count(), &self.scratch.dropped);
        let is_dropped = dropped.last().is_some_and(|&last| last + 1 == rows + dropped.len());
        ensure!(is_dropped || rows > 0, "debug information comes before any instruction");
        let row = Inst::new(rows - usize::from(!is_dropped));
        if code == code::LOCATION {
            self.scratch.annotations.last_location = self.written_location(fields)?;
        } else if code != code::SAME_LOCATION {
            let place = location(self.module, self.metadata(fields.take()?)?)?;
            return self.record_operands(code, fields).and_then(|operands| self.add_record(row, operands, place));
        }
        let place = self.scratch.annotations.last_location;
        if !is_dropped {
            self.function.set_location(row, place);
        } else if let (Some((operands, number)), Some(place)) = (self.scratch.annotations.call.take(), place)
            && number + 1 == self.scratch.dropped.len()
        {
            self.add_record(row, operands, place)?;
        }
        Ok(())
    }

    #[inline]
    fn written_location(&self, mut fields: Fields<'_>) -> Result<Option<Location>> {
        let [line, column, scope, inlined_at] = fields.array()?;
        let node = |id: u64| id.checked_sub(1).map(|id| self.metadata(id)).transpose();
        let (line, column, implicit) = (line as u32, Location::column_from(column), fields.or_zero() != 0);
        let inlined_at = node(inlined_at)?;
        Ok(node(scope)?.map(|scope| Location { line, column, implicit, scope, inlined_at }))
    }

    /// What follows the location in a record.
    fn record_operands(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Operands> {
        let subject = self.metadata(fields.take()?)?;
        let kind = match code {
            code::DEBUG_LABEL => return Ok(Operands::of_label(subject)),
            code::DEBUG_DECLARE => DebugRecordKind::Declare,
            code::DEBUG_DECLARE_VALUE => DebugRecordKind::DeclareValue,
            _ => DebugRecordKind::Value,
        };
        let expression = Some(self.metadata(fields.take()?)?);
        let values = match code {
            code::DEBUG_SIMPLE_VALUE => DebugValues::of(self.typed_operand(&mut fields)?),
            _ => self.debug_values(fields.take()?)?,
        };
        let assignment = match code {
            code::DEBUG_ASSIGN => {
                let [id, address_expression, address] = fields.array()?;
                Some(self.assignment([id, address, address_expression])?)
            }
            _ => None,
        };
        Ok(Operands { kind, values, subject, expression, assignment })
    }

    /// A call to one of `llvm.dbg.*`, which gets no row.
    pub(super) fn debug_call(&mut self, name: Str, mut arguments: Fields<'_>) -> Result<()> {
        let kind = self.module.text(name).strip_prefix(b"llvm.dbg.").and_then(record_kind);
        let Some((kind, is_assignment)) = kind.filter(|_| self.tables.options.keeps_debug_info()) else {
            return Ok(());
        };
        let operands = if kind == DebugRecordKind::Label {
            Operands::of_label(self.metadata(self.id_at(arguments.take()?))?)
        } else {
            let [values, subject, expression] = arguments.array()?.map(|distance| self.id_at(distance));
            let rest = if is_assignment { Some(arguments.array()?.map(|distance| self.id_at(distance))) } else { None };
            let (subject, expression) = (self.metadata(subject)?, Some(self.metadata(expression)?));
            let assignment = rest.map(|ids| self.assignment(ids)).transpose()?;
            Operands { kind, values: self.debug_values(values)?, subject, expression, assignment }
        };
        self.scratch.annotations.call = Some((operands, self.scratch.dropped.len()));
        Ok(())
    }

    fn assignment(&mut self, [id, address, expression]: [u64; 3]) -> Result<Assignment> {
        let (id, address_expression) = (self.metadata(id)?, self.metadata(expression)?);
        Ok(Assignment { record: 0, id, address: self.debug_values(address)?.single(), address_expression })
    }

    fn add_record(&mut self, row: Inst, operands: Operands, place: Location) -> Result<()> {
        let Operands { kind, values, subject, expression, assignment } = operands;
        let record = self.function.debug_records().len();
        self.scratch.annotations.assignments.records.extend(assignment.map(|rest| Assignment { record, ..rest }));
        self.function.push_debug_record(row, values.into_record(self.module, kind, subject, expression, place)?);
        Ok(())
    }

    fn debug_values(&mut self, id: u64) -> Result<DebugValues> {
        let table = &self.module.metadata;
        let node = table.node(self.metadata(id)?);
        Ok(match node.kind {
            Kind::Local | Kind::Constant => DebugValues::of(self.debug_value(node)?),
            Kind::Arguments if node.cells().len() <= DebugValues::MAX => {
                let arguments = node.cells().filter_map(|cell| cell.reference());
                let values = arguments.map(|argument| self.debug_value(table.node(argument))).collect::<Result<_>>()?;
                DebugValues { values, is_list: true }
            }
            _ => DebugValues::default(),
        })
    }

    fn debug_value(&mut self, node: Node<'_>) -> Result<Value> {
        if let Some(constant) = node.constant() {
            return Ok(self.function.constant(self.module, constant));
        }
        let mut numbers = node.cells().filter_map(|cell| node.integer_in(cell)).map(|number| number.bits() as u64);
        let (Kind::Local, Some(ty), Some(id)) = (node.kind, numbers.next(), numbers.next()) else {
            return Err(invalid("value in a debug record"));
        };
        self.absolute(id, self.tables.types.of_value(ty)?)
    }
}

impl Operands {
    fn of_label(subject: Metadata) -> Self {
        Self {
            kind: DebugRecordKind::Label,
            values: DebugValues::default(),
            subject,
            expression: None,
            assignment: None,
        }
    }
}
