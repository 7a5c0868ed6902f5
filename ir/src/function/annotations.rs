//! The components that most functions lack. A column here may be shorter than its table.

use super::{Block, Function, Inst, Value};
use crate::metadata::{Attachments, Location, Metadata};
use crate::{Column, Constant, Entity, Global, GlobalKind, Label, Module, SmallVec, Str};
use alloc::vec::Vec;

#[derive(Clone, Default)]
pub(super) struct Annotations {
    pub(super) locations: Column<Inst, Option<Location>>,
    pub(super) attachments: Column<Inst, Option<Attachments>>,
    /// Sorted by the row that each record stands in front of.
    pub(super) debug_records: Vec<(Inst, DebugRecord)>,
    value_names: Column<Value, Option<Str>>,
    block_names: Column<Block, Option<Str>>,
    labels: Vec<(Label, Block)>,
    own_attachments: Option<Attachments>,
    personality: Option<Constant>,
}

impl Annotations {
    /// Keeps only what `old` says of the function as a whole.
    pub(super) fn start_afresh(&mut self, old: &Self) {
        self.locations.clear();
        self.attachments.clear();
        self.debug_records.clear();
        self.value_names.clear();
        self.block_names.clear();
        self.labels.clear();
        (self.own_attachments, self.personality) = (old.own_attachments, old.personality);
    }

    /// What is keyed by values and blocks, which outlive a rebuild.
    pub(super) fn without_rows(&self) -> Self {
        Self {
            value_names: self.value_names.clone(),
            block_names: self.block_names.clone(),
            labels: self.labels.clone(),
            own_attachments: self.own_attachments,
            personality: self.personality,
            ..Self::default()
        }
    }
}

/// What an instruction carries that does not affect what it computes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Origin {
    pub location: Option<Location>,
    pub attachments: Attachments,
}

impl Origin {
    pub const NONE: Origin = Origin { location: None, attachments: Attachments::EMPTY };
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DebugRecordKind {
    /// The variable has this value from here on. An assignment record is read as one of these.
    Value,
    /// The variable lives at this address.
    Declare,
    /// The variable has this value throughout.
    DeclareValue,
    /// A source label is here.
    Label,
}

/// A note on a source variable or label. Its values follow replacement, but do not count as uses: one
/// that has become [`super::Def::Unset`] means that the variable is unavailable.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DebugRecord {
    pub kind: DebugRecordKind,
    /// The `DILocalVariable` or `DILabel`.
    pub subject: Metadata,
    pub expression: Option<Metadata>,
    pub location: Location,
    pub values: SmallVec<[Value; 4]>,
    /// Whether the values were written as a `DIArgList`.
    pub is_list: bool,
}

impl DebugRecord {
    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }
}

#[inline]
fn cell<K: Entity, V: Copy>(column: &Column<K, Option<V>>, key: K) -> Option<V> {
    column.get(key).copied().flatten()
}

#[inline]
fn set_cell<K: Entity, V: Copy>(column: &mut Column<K, Option<V>>, key: K, value: Option<V>) {
    // The gap is a row or two, for which a call of `memset` would cost more than the loop.
    while column.len() <= key.index() {
        column.push(None);
    }
    column[key] = value;
}

impl Function {
    fn annotations_mut(&mut self) -> &mut Annotations {
        self.annotations.get_or_insert_default()
    }

    /// A build without the `debug-info` feature sees no locations or records, and so has no code that maintains them.
    #[inline]
    fn debug_annotations(&self) -> Option<&Annotations> {
        self.annotations.as_deref().filter(|_| cfg!(feature = "debug-info"))
    }

    #[inline]
    pub fn location(&self, inst: Inst) -> Option<Location> {
        cell(&self.debug_annotations()?.locations, inst)
    }

    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Option<Location>) {
        if location != self.location(inst) {
            set_cell(&mut self.annotations_mut().locations, inst, location);
        }
    }

    /// The row's attachments, its location aside.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> Attachments {
        self.annotations
            .as_ref()
            .and_then(|annotations| cell(&annotations.attachments, inst))
            .unwrap_or(Attachments::EMPTY)
    }

    #[inline]
    pub fn set_attachments(&mut self, inst: Inst, attachments: Attachments) {
        if attachments != self.attachments(inst) {
            set_cell(&mut self.annotations_mut().attachments, inst, Some(attachments));
        }
    }

    #[inline]
    pub fn origin(&self, inst: Inst) -> Origin {
        Origin { location: self.location(inst), attachments: self.attachments(inst) }
    }

    #[inline]
    pub fn set_origin(&mut self, inst: Inst, origin: Origin) {
        if self.annotations.is_some() || origin != Origin::NONE {
            self.set_location(inst, origin.location);
            self.set_attachments(inst, origin.attachments);
        }
    }

    /// The attachments of the function itself, such as its `DISubprogram`.
    pub fn own_attachments(&self) -> Attachments {
        self.annotations.as_ref().and_then(|annotations| annotations.own_attachments).unwrap_or(Attachments::EMPTY)
    }

    pub fn set_own_attachments(&mut self, attachments: Attachments) {
        if attachments != self.own_attachments() {
            self.annotations_mut().own_attachments = Some(attachments);
        }
    }

    /// The personality of `global`, whose body this is: the declared one, or one that came with an inlined callee.
    pub fn personality(&self, module: &Module, global: Global) -> Option<Constant> {
        match module.globals[global].kind {
            GlobalKind::Function { personality: Some(declared), .. } => Some(declared),
            _ => self.annotations.as_ref()?.personality,
        }
    }

    /// Gives the function a personality while the module's globals are frozen.
    pub fn adopt_personality(&mut self, personality: Constant) {
        self.annotations_mut().personality = Some(personality);
    }

    /// Every debug record with the row that it stands in front of, in program order.
    #[inline]
    pub fn debug_records(&self) -> &[(Inst, DebugRecord)] {
        self.debug_annotations().map_or(&[], |annotations| &annotations.debug_records)
    }

    #[inline]
    pub fn debug_records_before(&self, inst: Inst) -> &[(Inst, DebugRecord)] {
        let records = self.debug_records();
        let records = &records[records.partition_point(|record| record.0 < inst)..];
        &records[..records.iter().take_while(|record| record.0 == inst).count()]
    }

    /// Adds a record in front of `inst`, which may be the row that comes next. Records arrive in order.
    pub fn push_debug_record(&mut self, inst: Inst, record: DebugRecord) {
        debug_assert!(self.debug_records().last().is_none_or(|last| last.0 <= inst));
        self.annotations_mut().debug_records.push((inst, record));
    }

    /// Removes all debug records, for the caller to push again those that it wants.
    pub fn take_debug_records(&mut self) -> Vec<(Inst, DebugRecord)> {
        let annotations = self.annotations.as_mut().filter(|_| cfg!(feature = "debug-info"));
        annotations.map(|annotations| core::mem::take(&mut annotations.debug_records)).unwrap_or_default()
    }

    #[inline]
    pub fn value_name(&self, value: Value) -> Option<Str> {
        cell(&self.annotations.as_ref()?.value_names, value)
    }

    /// Names need not be unique: the printer makes them so.
    pub fn set_value_name(&mut self, value: Value, name: Option<Str>) {
        if name != self.value_name(value) {
            set_cell(&mut self.annotations_mut().value_names, value, name);
        }
    }

    pub fn block_name(&self, block: Block) -> Option<Str> {
        cell(&self.annotations.as_ref()?.block_names, block)
    }

    pub fn set_block_name(&mut self, block: Block, name: Option<Str>) {
        if name != self.block_name(block) {
            set_cell(&mut self.annotations_mut().block_names, block, name);
        }
    }

    /// The blocks whose address is taken, anywhere in the module. They must keep their rows.
    #[inline]
    pub fn labels(&self) -> &[(Label, Block)] {
        self.annotations.as_ref().map_or(&[], |annotations| &annotations.labels)
    }

    /// Records that `label`, which is new to this function, names `block`.
    pub fn add_label(&mut self, label: Label, block: Block) {
        self.annotations_mut().labels.push((label, block));
    }
}
