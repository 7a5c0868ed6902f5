//! Source locations, and what inlining does to them.

use super::{Cell, Field, Kind, Metadata, MetadataTable, Node};
use crate::{HashMap, SmallVec};

/// How far a chain of scopes or of inlined calls is followed. Real ones are far shorter; a malformed one is a cycle.
pub const MAX_SCOPE_DEPTH: usize = 1024;

/// An instruction's `!dbg`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    pub implicit: bool,
    pub scope: Metadata,
    pub inlined_at: Option<Metadata>,
}

impl Location {
    /// A column that does not fit is unknown, as in LLVM.
    #[inline]
    pub fn column_from(column: u64) -> u16 {
        column.try_into().unwrap_or(0)
    }
}

impl<'a> Node<'a> {
    /// The fields of a `DILocation`.
    #[inline]
    pub fn location(self) -> Option<Location> {
        Some(Location {
            scope: self.cell(Field::Scope).reference().filter(|_| self.kind == Kind::Location)?,
            line: self.number(Field::Line) as u32,
            column: Location::column_from(self.number(Field::Column)),
            implicit: self.is(Field::IsImplicitCode),
            inlined_at: self.cell(Field::InlinedAt).reference(),
        })
    }

    /// The `DISubprogram` that this scope, variable or label is or lies in.
    pub fn subprogram(self) -> Option<Node<'a>> {
        let scopes = core::iter::successors(Some(self), |node| node.get(Field::Scope));
        scopes.take(MAX_SCOPE_DEPTH).find(|node| node.kind == Kind::Subprogram)
    }
}

impl MetadataTable {
    /// `location` as a `DILocation`.
    pub fn add_location(&self, location: Location, distinct: bool) -> Metadata {
        let fields = [
            (Field::Line, self.number(location.line.into())),
            (Field::Column, self.number(location.column.into())),
            (Field::Scope, location.scope.into()),
            (Field::InlinedAt, Cell::from(location.inlined_at)),
            (Field::IsImplicitCode, self.number(location.implicit.into())),
        ];
        self.add_fields(Kind::Location, distinct, &fields)
    }
}

/// Moves a callee's locations into one call of it. Make a new one for each call that is inlined.
pub struct InlinedCall {
    call: Metadata,
    /// The callee's own inlined calls, and their copies under this one.
    copies: HashMap<Metadata, Metadata>,
}

impl InlinedCall {
    pub fn new(table: &MetadataTable, call: Location) -> Self {
        Self { call: table.add_location(call, true), copies: HashMap::default() }
    }

    /// `location`, which is in the callee, as it reads in the caller.
    pub fn relocate(&mut self, table: &MetadataTable, location: Location) -> Location {
        let mut chain = SmallVec::<[(Metadata, Location); 8]>::new();
        let (mut next, mut outer) = (location.inlined_at, self.call);
        while let Some(handle) = next.filter(|_| chain.len() < MAX_SCOPE_DEPTH) {
            if let Some(&copy) = self.copies.get(&handle) {
                outer = copy;
                break;
            }
            let Some(call) = table.node(handle).location() else { break };
            chain.push((handle, call));
            next = call.inlined_at;
        }
        for (handle, call) in chain.into_iter().rev() {
            outer = table.add_location(Location { inlined_at: Some(outer), ..call }, true);
            self.copies.insert(handle, outer);
        }
        Location { inlined_at: Some(outer), ..location }
    }
}
