//! What both readers do with metadata: which of it they keep, and how they check debug records.

mod assignment;

pub use assignment::{Assignment, Assignments};

use super::ReadOptions;
use crate::metadata::{Kind, Location, Metadata, UNITS};
use crate::{DebugRecord, DebugRecordKind, Module, Result, SmallVec, Value, ensure, error};

/// What becomes of an attachment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Drop,
    Keep,
    /// The back end must know of it even if attachments are not read. An empty tuple then stands for its node.
    Mark,
    /// `!dbg`, which on an instruction is its location.
    Location,
    /// `!DIAssignID`, which only [`Assignments`] needs.
    Assignment,
}

impl ReadOptions {
    /// Whether the module's nodes are decoded. If not, the few that code depends on are fetched singly: tuples of
    /// strings and constants, in named lists or as arguments.
    pub(super) fn keeps_nodes(self) -> bool {
        cfg!(feature = "attachments") && (self.attachments || self.debug_info)
    }

    /// The field, in a form that lets a build without the feature drop the code behind it.
    #[cfg(feature = "bitcode")]
    #[inline]
    pub(super) fn keeps_debug_info(self) -> bool {
        cfg!(feature = "debug-info") && self.debug_info
    }

    /// Whether only debug information asks for the nodes. A module that has no compile unit is then read without it.
    pub(super) fn depends_on_units(self) -> bool {
        self.debug_info && !self.attachments
    }

    pub(super) fn keeps_list(self, name: &[u8]) -> bool {
        self.debug_info || !matches!(name, UNITS | b"llvm.gcov")
    }

    pub(super) fn treatment(self, kind: &[u8]) -> Treatment {
        let (wanted, treatment) = match kind {
            b"dbg" => (self.debug_info, Treatment::Location),
            b"DIAssignID" => (self.debug_info, Treatment::Assignment),
            b"heapallocsite" => (self.debug_info, Treatment::Keep),
            b"absolute_symbol" | b"associated" if !self.attachments => (true, Treatment::Mark),
            _ => (self.attachments, Treatment::Keep),
        };
        if wanted { treatment } else { Treatment::Drop }
    }
}

/// The kind of record that `llvm.dbg.NAME` and `#dbg_NAME` are, and whether it is an assignment.
pub fn record_kind(name: &[u8]) -> Option<(DebugRecordKind, bool)> {
    Some(match name {
        b"value" => (DebugRecordKind::Value, false),
        b"assign" => (DebugRecordKind::Value, true),
        b"declare" => (DebugRecordKind::Declare, false),
        b"declare_value" => (DebugRecordKind::DeclareValue, false),
        b"label" => (DebugRecordKind::Label, false),
        _ => return None,
    })
}

pub fn location(module: &Module, node: Metadata) -> Result<Location> {
    module.metadata.node(node).location().ok_or_else(|| error!("a source location is not a DILocation"))
}

/// The first operand of a debug record. It has no values if the variable is unavailable.
#[derive(Default)]
pub struct DebugValues {
    pub values: SmallVec<[Value; 4]>,
    pub is_list: bool,
}

impl DebugValues {
    /// A longer list reads as unavailable. LLVM makes none; many records that shared one would take quadratic time.
    pub const MAX: usize = 64;

    pub fn of(value: Value) -> Self {
        Self { values: [value].into_iter().collect(), is_list: false }
    }

    /// The address in an assignment record.
    pub fn single(&self) -> Option<Value> {
        self.values.first().copied().filter(|_| !self.is_list)
    }

    /// A record about `subject`. Only a label has no `expression`.
    pub fn into_record(
        self,
        module: &Module,
        kind: DebugRecordKind,
        subject: Metadata,
        expression: Option<Metadata>,
        location: Location,
    ) -> Result<DebugRecord> {
        let expected = if kind == DebugRecordKind::Label { Kind::Label } else { Kind::LocalVariable };
        ensure!(module.metadata.node(subject).kind == expected, "a debug record has no {}", expected.name());
        let is_expression = |node| module.metadata.node(node).kind == Kind::Expression;
        ensure!(expression.is_none_or(is_expression), "a debug record has no DIExpression");
        Ok(DebugRecord { kind, subject, expression, location, values: self.values, is_list: self.is_list })
    }
}
