//! Changes a function in place: each insertion, move and erasure takes constant time and is visible at once.
//!
//! New rows and growing operand lists go to the tails of the columns, and program order lives in linked
//! lists until [`Editor::commit`] restores it. Until then:
//! - an [`Inst`] keeps naming its row, but comparing two says nothing about their order;
//! - a block's range of rows holds only its first and last row, so `terminator` and `successors` stay
//!   right. The editor has its own `rows`, `phis`, `blocks`, `insts` and `entry`; those of the
//!   [`Function`] must not be used, nor its operand pool or its debug records.

mod blocks;
mod commit;
mod detached;
mod operands;
mod queries;
mod records;
mod tracking;
mod uses;

pub use detached::Spot;
pub use tracking::Tracker;

use super::{Block, Function, Inst, Operation, Origin, Value};
use crate::{Build, Column, Def, Effects, Entity, Forwarding, Module, Opcode, Run, Type};
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ops::Deref;

/// Where a row goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    /// Between the row and the debug records in front of it.
    Before(Inst),
    /// Ahead of the debug records of the row that follows.
    After(Inst),
    /// Ahead of all debug records.
    Start(Block),
    /// Behind the debug records that wait for a terminator.
    End(Block),
}

/// An editor's side tables. Keep one per thread, so that editing allocates nothing.
#[derive(Default)]
pub struct EditStorage {
    links: Column<Inst, Link<Inst>>,
    layout: Column<Block, Link<Block>>,
    /// Where the space that each row's operands may grow into ends. Rows that never grew have no entry.
    limits: Column<Inst, u32>,
    uses: uses::Uses,
    records: records::Records,
    deferred: Forwarding,
    /// Shorter than the table, and empty in most edits.
    detached: Column<Inst, bool>,
    ranks: RefCell<queries::Ranks>,
    trackers: tracking::Trackers,
    worklist: Vec<Value>,
    /// The rows of the edit in program order.
    order: Vec<Inst>,
    new_rows: Column<Inst, Option<Inst>>,
    spare: Function,
}

#[derive(Clone, Copy)]
struct Link<K> {
    previous: Option<K>,
    next: Option<K>,
}

impl<K: Entity> Link<K> {
    fn join(links: &mut Column<K, Self>, previous: Option<K>, next: Option<K>) {
        if let Some(previous) = previous {
            links[previous].next = next;
        }
        if let Some(next) = next {
            links[next].previous = previous;
        }
    }
}

/// An edit of one function, which must end with [`Editor::commit`]. It dereferences to the function for
/// queries, and as a [`Build`] it places rows at its position.
#[must_use = "the function is unusable until `commit`"]
pub struct Editor<'m, 'f> {
    module: &'m Module,
    function: &'f mut Function,
    storage: &'f mut EditStorage,
    entry: Block,
    /// Whether the columns are no longer at rest.
    rearranged: bool,
    /// Where the next row goes. It advances past each new row, and away from an erased one.
    pub position: Position,
    /// What each new row gets.
    pub origin: Origin,
}

impl<'m, 'f> Editor<'m, 'f> {
    /// Starts an edit, at the top of the entry block. Linear in the function.
    pub fn new(module: &'m Module, function: &'f mut Function, storage: &'f mut EditStorage) -> Self {
        let count = function.inst_count() as u32;
        storage.links.clear();
        let link = |row: u32| Link { previous: Some(Inst::at(row.wrapping_sub(1))), next: Some(Inst::at(row + 1)) };
        storage.links.extend((0..count).map(link));
        storage.layout.reset(function.block_count(), Link { previous: None, next: None });
        let mut previous = None;
        for block in function.blocks() {
            storage.links[Inst::new(function.rows(block).indices().start)].previous = None;
            storage.links[function.terminator(block)].next = None;
            storage.layout[block] = Link { previous: previous.replace(block), next: function.next_block(block) };
        }
        storage.limits.clear();
        storage.deferred.clear();
        storage.detached.clear();
        storage.ranks.get_mut().clear();
        storage.trackers.clear();
        storage.uses.count(function);
        storage.records.take_from(function);
        function.ends.extend(function.sources.iter().skip(1).copied());
        function.ends.push(function.operands.len() as u32);
        let entry = function.entry();
        let position = Position::Start(entry);
        Self { module, function, storage, entry, rearranged: false, position, origin: Origin::NONE }
    }

    /// Makes new rows go in front of `inst`, with its source location.
    pub fn before(&mut self, inst: Inst) -> &mut Self {
        self.origin = Origin { location: self.location(inst), ..Origin::NONE };
        self.at(Position::Before(inst))
    }

    /// Makes new rows go behind `inst`, and behind all phis and the pad if it is one, with its source location.
    pub fn after(&mut self, inst: Inst) -> &mut Self {
        self.origin = Origin { location: self.location(inst), ..Origin::NONE };
        let is_phi = self.opcode(inst) == Opcode::Phi;
        self.at(if is_phi { self.body_start(self.block_of(inst)) } else { Position::After(inst) })
    }

    pub fn at(&mut self, position: Position) -> &mut Self {
        self.position = position;
        self
    }

    /// The first position in `block` that is behind its phis and its pad.
    pub fn body_start(&self, block: Block) -> Position {
        let opens = |opcode: Opcode| opcode == Opcode::Phi || opcode.effects().contains(Effects::PAD);
        let last = self.rows(block).take_while(|&inst| opens(self.opcode(inst))).last();
        last.map_or(Position::Start(block), Position::After)
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.has_rows(block).then(|| Inst::new(self.function.rows[block].indices().start))
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.has_rows(block).then(|| self.terminator(block))
    }

    /// The row behind `inst` in its block. An erased row remembers the one that it had.
    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.storage.links[inst].next
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.storage.links[inst].previous.filter(|&previous| previous != inst)
    }

    #[inline]
    pub fn is_erased(&self, inst: Inst) -> bool {
        self.storage.links[inst].previous == Some(inst)
    }

    pub fn rows(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        core::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.rows(block).take_while(|&inst| self.opcode(inst) == Opcode::Phi)
    }

    /// Every row that is not erased, in program order.
    pub fn insts(&self) -> impl Iterator<Item = Inst> + Clone {
        self.blocks().flat_map(|block| self.rows(block))
    }

    /// Places a row that defines `dest`, a value that no row defines at the moment.
    pub fn insert(&mut self, dest: Option<Value>, operation: Operation, operands: &[Value], targets: &[Block]) -> Inst {
        let inst = self.add_row(dest, operation, operands, targets);
        self.link(inst, self.position);
        if let Position::After(_) | Position::Start(_) = self.position {
            self.position = Position::After(inst);
        }
        inst
    }

    #[inline]
    fn add_row(&mut self, dest: Option<Value>, operation: Operation, operands: &[Value], targets: &[Block]) -> Inst {
        let start = self.function.operands.len();
        let inst = self.function.push_detached_row(self.entry, operation, dest, operands, targets);
        self.function.ends.push(self.function.operands.len() as u32);
        self.function.set_origin(inst, self.origin);
        self.storage.links.push(Link { previous: None, next: None });
        operands.iter().zip(start..).for_each(|(&value, slot)| self.storage.uses.add(value, slot, inst));
        inst
    }

    /// Moves a row, or places a detached one. The debug records in front of it stay where they are.
    pub fn move_to(&mut self, inst: Inst, position: Position) {
        if position != Position::Before(inst) && position != Position::After(inst) {
            self.release(inst);
            self.link(inst, position);
        }
    }

    /// Removes a row. Whatever still uses its result must be gone or changed by the commit.
    pub fn erase(&mut self, inst: Inst) {
        debug_assert!(!self.is_erased(inst));
        self.release(inst);
        self.storage.links[inst].previous = Some(inst);
        for slot in self.function.operand_range(inst) {
            self.storage.uses.remove(self.function.operands[slot], slot);
        }
        if let Some(dest) = self.dest(inst).filter(|&dest| self.defining_inst(dest) == Some(inst)) {
            self.function.values.define(dest, Def::Unset);
        }
    }

    /// Replaces all uses of the row's result by `value`, and erases the row.
    pub fn replace(&mut self, inst: Inst, value: Value) {
        if let Some(dest) = self.dest(inst) {
            self.replace_all_uses(dest, value);
        }
        self.erase(inst);
    }

    /// Puts another instruction in the place of `inst`, with the same result value and source location.
    pub fn rewrite(&mut self, inst: Inst, operation: Operation, operands: &[Value], targets: &[Block]) -> Inst {
        debug_assert_eq!(operation.ty, self.result_type(inst));
        let (position, origin, dest) = (self.position, self.origin, self.dest(inst));
        let new = self.before(inst).insert(dest, operation, operands, targets);
        self.erase(inst);
        self.origin = origin;
        self.position = match position {
            Position::Before(row) if row == inst => Position::Before(new),
            Position::After(row) if row == inst => Position::After(new),
            other => other,
        };
        new
    }

    /// Erases the row that defines `value` if it is unused and has no effect, and then likewise its operands.
    pub fn erase_if_dead(&mut self, value: Value) {
        self.storage.worklist.push(value);
        while let Some(value) = self.storage.worklist.pop() {
            if let Some(inst) = self.defining_inst(value)
                && self.use_count(value) == 0
                && self.is_removable(self.module, inst)
            {
                self.storage.worklist.extend(self.function.operands(inst));
                self.erase(inst);
            }
        }
    }

    fn link(&mut self, inst: Inst, position: Position) {
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.previous(next), Some(next)),
            Position::After(previous) => (self.block_of(previous), Some(previous), self.next(previous)),
            Position::Start(block) => (block, None, self.first(block)),
            Position::End(block) => (block, self.last(block), None),
        };
        self.function.block[inst] = block;
        self.place_if_new(block);
        let (first, last) = (previous.and(self.first(block)), next.and(self.last(block)));
        self.join(previous, Some(inst));
        self.join(Some(inst), next);
        self.set_ends(block, first.or(Some(inst)), last.or(Some(inst)));
        self.storage.ranks.get_mut().forget(block);
        let takes_records = match position {
            Position::Before(_) | Position::End(_) => self.opcode(inst) != Opcode::Phi,
            Position::After(_) | Position::Start(_) => next.is_none() && self.opcode(inst).is_terminator(),
        };
        if takes_records {
            self.storage.records.pass(block, next, Some(inst));
        }
    }

    fn unlink(&mut self, inst: Inst) {
        let (block, previous, next) = (self.block_of(inst), self.previous(inst), self.next(inst));
        self.join(previous, next);
        self.set_ends(block, previous.and(self.first(block)).or(next), next.and(self.last(block)).or(previous));
        // The records of a terminator whose replacement stands in front of it go there, as no other will come.
        let heir = previous.filter(|&previous| next.is_none() && self.opcode(previous).is_terminator());
        if heir.is_some() {
            self.storage.records.pass(block, heir, Some(inst));
        }
        self.storage.records.pass(block, Some(inst), next.or(heir));
        if self.position == Position::Before(inst) || self.position == Position::After(inst) {
            self.position = next.map_or(Position::End(block), Position::Before);
        }
    }

    fn join(&mut self, previous: Option<Inst>, next: Option<Inst>) {
        Link::join(&mut self.storage.links, previous, next);
    }

    fn set_ends(&mut self, block: Block, first: Option<Inst>, last: Option<Inst>) {
        let rows = first.zip(last).map(|(first, last)| Run::new(first.index(), last.index() + 1));
        self.function.rows[block] = rows.unwrap_or(Run::EMPTY);
        self.rearranged = true;
    }
}

impl Deref for Editor<'_, '_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'m> Build<'m> for Editor<'m, '_> {
    fn module(&self) -> &'m Module {
        self.module
    }

    fn function(&self) -> &Function {
        self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    fn emit(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        let dest = (operation.ty != Type::VOID).then(|| self.function.add_value(operation.ty));
        self.insert(dest, operation, operands, targets);
        dest
    }
}
