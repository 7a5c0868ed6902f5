//! A function body: one row per instruction, one column per component.
//!
//! Invariants of a function at rest:
//! - rows are in program order, the entry block first, and a block is a range of rows that ends in its
//!   one terminator. A block with no rows is dead;
//! - a row's operands end where the next row's begin;
//! - an [`Inst`] is a row number, so it lasts until rows move. A [`Value`] or a [`Block`] outlives that.

mod annotations;
mod append;
mod behaviour;
mod editor;
mod forwarding;
mod promises;
mod properties;
mod retain;
mod sameness;
mod values;
mod view;

pub use annotations::*;
pub use behaviour::*;
pub use editor::*;
pub use forwarding::*;
pub use promises::*;
pub use sameness::*;
pub use values::*;
pub use view::*;

use crate::{Column, Detail, Entity, Flags, Opcode, Run, Type, entity};
use alloc::boxed::Box;
use alloc::vec::Vec;

entity! {
    /// An instruction: a row of a [`Function`].
    pub Inst
}

entity! {
    /// An instruction's result, an argument, or a constant as one function sees it.
    pub Value
}

entity! {
    /// A basic block.
    pub Block
}

const _: () = assert!(size_of::<Opcode>() == 1 && size_of::<Flags>() == 2 && size_of::<Option<Value>>() == 4);

/// An instruction without its operands and targets. It means the same in every function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Operation {
    pub opcode: Opcode,
    pub flags: Flags,
    pub detail: Detail,
    /// The result's type, or `void`.
    pub ty: Type,
}

impl Operation {
    #[inline]
    pub fn new(opcode: Opcode, ty: Type) -> Self {
        Self { opcode, flags: Flags::NONE, detail: Detail::NONE, ty }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    #[inline]
    pub fn with_detail(self, detail: impl Into<Detail>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}

/// The body of one function.
#[derive(Clone, Default)]
pub struct Function {
    opcode: Column<Inst, Opcode>,
    dest: Column<Inst, Option<Value>>,
    /// Where each row's operands start in `operands`.
    sources: Column<Inst, u32>,
    /// Where they end, during an edit. At rest this is empty.
    ends: Column<Inst, u32>,
    flags: Column<Inst, Flags>,
    block: Column<Inst, Block>,
    /// For a row with targets, where they start in `targets`.
    detail: Column<Inst, Detail>,
    operands: Vec<Value>,
    /// Successors and phi predecessors. Unless [`implied_target_count`] knows a list's length, two
    /// words precede it: the length and the row's real detail.
    targets: Vec<Block>,
    rows: Column<Block, Run<Inst>>,
    values: Values,
    annotations: Option<Box<Annotations>>,
}

/// How many targets a row has, for the opcodes whose operand count tells.
#[cfg_attr(feature = "speed", inline(always))]
fn implied_target_count(opcode: Opcode, operands: impl FnOnce() -> usize) -> Option<usize> {
    match opcode {
        Opcode::Ret | Opcode::Resume | Opcode::Unreachable => Some(0),
        Opcode::Br => Some(1),
        Opcode::CondBr => Some(2),
        Opcode::Switch | Opcode::Phi => Some(operands()),
        _ => None,
    }
}

/// Most lists are so short that a call of `memcpy` would cost more than the copy.
#[cfg_attr(feature = "speed", inline(always))]
fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) {
    match *items {
        [] => {}
        [only] => pool.push(only),
        [first, second] => {
            pool.push(first);
            pool.push(second);
        }
        _ => pool.extend_from_slice(items),
    }
}

/// Reading rows and blocks.
impl Function {
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.opcode.len()
    }

    /// Every row, in program order.
    #[inline]
    pub fn insts(&self) -> Run<Inst> {
        self.opcode.keys()
    }

    #[inline]
    pub fn opcodes(&self) -> &Column<Inst, Opcode> {
        &self.opcode
    }

    /// Every row's operands, one after the other.
    #[inline]
    pub fn operand_pool(&self) -> &[Value] {
        &self.operands
    }

    /// Where each row's operands start in the pool. At rest, they end where the next row's start.
    #[inline]
    pub fn operand_starts(&self) -> &[u32] {
        &self.sources
    }

    /// Every row's detail, for sweeps. That of a row with targets means nothing.
    #[inline]
    pub fn raw_details(&self) -> &[Detail] {
        &self.detail
    }

    /// Each row of a function at rest with its opcode and its operands, at less cost than asking for each.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn sweep(&self) -> impl DoubleEndedIterator<Item = (Inst, Opcode, &[Value])> {
        let (starts, pool) = (&(*self.sources)[..self.opcode.len()], &self.operands[..]);
        self.opcode.iter().enumerate().map(move |(row, &opcode)| {
            let end = starts.get(row + 1).map_or(pool.len(), |&end| end as usize);
            (Inst::new(row), opcode, &pool[starts[row] as usize..end])
        })
    }

    #[inline]
    pub fn all_dests(&self) -> &Column<Inst, Option<Value>> {
        &self.dest
    }

    #[inline]
    pub fn all_flags(&self) -> &Column<Inst, Flags> {
        &self.flags
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.opcode[inst]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn dest(&self, inst: Inst) -> Option<Value> {
        self.dest[inst]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.flags[inst]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.block[inst]
    }

    /// The result's type, or `void`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn result_type(&self, inst: Inst) -> Type {
        self.dest[inst].map_or(Type::VOID, |value| self.ty(value))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn operand_range(&self, inst: Inst) -> core::ops::Range<usize> {
        let end = match (self.ends.get(inst), (*self.sources).get(inst.index() + 1)) {
            (Some(&end), _) | (None, Some(&end)) => end as usize,
            (None, None) => {
                core::hint::cold_path();
                self.operands.len()
            }
        };
        self.sources[inst] as usize..end
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands[self.operand_range(inst)]
    }

    /// One operand, which the row must have.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        debug_assert!(index < self.operands(inst).len());
        self.operands[self.sources[inst] as usize + index]
    }

    /// The row's detail, as the type that its opcode keeps there.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn detail<T: From<Detail>>(&self, inst: Inst) -> T {
        let (opcode, detail) = (self.opcode[inst], self.detail[inst]);
        T::from(match opcode.has_targets() {
            false => detail,
            true if implied_target_count(opcode, || 0).is_some() => Detail::NONE,
            true => Detail(self.targets[detail.0 as usize - 1].number()),
        })
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn operation(&self, inst: Inst) -> Operation {
        let ty = self.result_type(inst);
        Operation { opcode: self.opcode[inst], flags: self.flags[inst], detail: self.detail(inst), ty }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn target_range(&self, inst: Inst) -> core::ops::Range<usize> {
        let (opcode, start) = (self.opcode[inst], self.detail[inst].0 as usize);
        if !opcode.has_targets() {
            return 0..0;
        }
        let count = implied_target_count(opcode, || self.operand_range(inst).len());
        start..start + count.unwrap_or_else(|| self.targets[start - 2].index())
    }

    /// A terminator's successors, or a phi's predecessors.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn targets(&self, inst: Inst) -> &[Block] {
        &self.targets[self.target_range(inst)]
    }

    /// The size of a table indexed by [`Block`]. It counts dead blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn entry(&self) -> Block {
        self.block[Inst::at(0)]
    }

    /// The blocks that have rows, in program order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        core::iter::successors(self.block.first().copied(), |&block| self.next_block(block))
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.block.get(Inst::new(self.rows[block].indices().end)).copied()
    }

    #[inline]
    pub fn rows(&self, block: Block) -> Run<Inst> {
        self.rows[block]
    }

    /// Whether the block is part of the function, reachable or not.
    #[inline]
    pub fn has_rows(&self, block: Block) -> bool {
        self.rows[block] != Run::EMPTY
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        Inst::new(self.rows[block].indices().end - 1)
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.targets(self.terminator(block))
    }

    /// The phis at the top of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.rows[block].take_while(|&inst| self.opcode[inst] == Opcode::Phi)
    }
}

/// Changes that move no row.
impl Function {
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        let range = self.operand_range(inst);
        &mut self.operands[range]
    }

    #[inline]
    pub fn targets_mut(&mut self, inst: Inst) -> &mut [Block] {
        let range = self.target_range(inst);
        &mut self.targets[range]
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        self.flags[inst] = flags;
    }

    /// The flags column, for a sweep that reads the other columns meanwhile. The rows' flags must not be asked for
    /// until [`Function::put_flags`] has returned it.
    pub fn take_flags(&mut self) -> Column<Inst, Flags> {
        core::mem::take(&mut self.flags)
    }

    pub fn put_flags(&mut self, flags: Column<Inst, Flags>) {
        assert!(flags.len() == self.inst_count(), "each row needs its flags");
        self.flags = flags;
    }

    /// Changes the detail of a row whose opcode has one.
    pub fn set_detail(&mut self, inst: Inst, detail: impl Into<Detail>) {
        debug_assert!(implied_target_count(self.opcode[inst], || 0).is_none());
        match self.opcode[inst].has_targets() {
            true => self.targets[self.detail[inst].0 as usize - 1] = Block::at(detail.into().0),
            false => self.detail[inst] = detail.into(),
        }
    }

    /// Replaces every operand, and every value in a debug record, by what `replace` gives for it.
    pub fn map_operands(&mut self, mut replace: impl FnMut(Value) -> Value) {
        let records = self.annotations.iter_mut().flat_map(|annotations| &mut annotations.debug_records);
        for operand in self.operands.iter_mut().chain(records.flat_map(|(_, record)| record.values_mut())) {
            *operand = replace(*operand);
        }
    }
}

/// Appending rows. Readers use this directly; everything else goes through [`crate::Builder`].
impl Function {
    /// Empties the function and keeps its allocations.
    pub fn clear(&mut self) {
        self.clear_rows();
        self.rows.clear();
        self.values.clear();
        self.annotations = None;
    }

    fn clear_rows(&mut self) {
        self.opcode.clear();
        self.dest.clear();
        self.sources.clear();
        self.ends.clear();
        self.flags.clear();
        self.block.clear();
        self.detail.clear();
        self.operands.clear();
        self.targets.clear();
    }

    /// Makes this a function with no rows, in which `old`'s values and blocks have the same handles.
    /// A row copied from `old` can thus keep its result and its operands.
    pub fn start_rebuild(&mut self, old: &Function) {
        self.clear_rows();
        self.rows.reset(old.rows.len(), Run::EMPTY);
        self.values.copy_from(&old.values);
        self.values.forget_rows();
        self.annotations = old.annotations.as_ref().map(|annotations| Box::new(annotations.without_rows()));
    }

    /// Empties this function, to become a new form of `old` with values and blocks of its own.
    pub fn start_afresh(&mut self, old: &Function) {
        let annotations = self.annotations.take().filter(|_| old.annotations.is_some());
        self.clear();
        self.annotations = annotations;
        if let Some(old) = &old.annotations {
            self.annotations.get_or_insert_default().start_afresh(old);
        }
    }

    /// Makes this a copy of `other`, and keeps its allocations.
    pub fn copy_from(&mut self, other: &Function) {
        self.opcode.clone_from(&other.opcode);
        self.dest.clone_from(&other.dest);
        self.sources.clone_from(&other.sources);
        self.ends.clone_from(&other.ends);
        self.flags.clone_from(&other.flags);
        self.block.clone_from(&other.block);
        self.detail.clone_from(&other.detail);
        self.operands.clone_from(&other.operands);
        self.targets.clone_from(&other.targets);
        self.rows.clone_from(&other.rows);
        self.values.copy_from(&other.values);
        self.annotations.clone_from(&other.annotations);
    }

    /// A copy with no spare capacity and no side index.
    pub fn compact_copy(&self) -> Function {
        let mut copy = self.clone();
        copy.values.drop_index();
        copy
    }

    /// A new block, which is dead until it gets rows.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.rows.push(Run::EMPTY)
    }

    /// Appends a row to `block`, which must be new or the last block. `dest` becomes defined by the row.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn push_row(
        &mut self,
        block: Block,
        operation: Operation,
        dest: Option<Value>,
        operands: &[Value],
        targets: &[Block],
    ) -> Inst {
        let inst = self.push_detached_row(block, operation, dest, operands, targets);
        let rows = self.rows[block].indices();
        debug_assert!(rows.end == 0 || rows.end == inst.index(), "a block's rows must be consecutive");
        self.rows[block] = Run::new(if rows.end == 0 { inst.index() } else { rows.start }, inst.index() + 1);
        inst
    }

    /// Appends a row without adding it to its block's range.
    #[cfg_attr(feature = "speed", inline(always))]
    fn push_detached_row(
        &mut self,
        block: Block,
        operation: Operation,
        dest: Option<Value>,
        operands: &[Value],
        targets: &[Block],
    ) -> Inst {
        if let Some(dest) = dest {
            self.define_by_next_row(dest);
        }
        self.push_open_row(operation, dest, operands, targets);
        self.block.push(block)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(crate) fn define_by_next_row(&mut self, value: Value) {
        self.values.define(value, Def::Inst(self.opcode.next_key()));
    }

    /// Appends a row whose block [`Function::close_block`] will name. It already defines `dest`.
    #[cfg_attr(feature = "speed", inline(always))]
    pub(crate) fn push_open_row(
        &mut self,
        operation: Operation,
        dest: Option<Value>,
        operands: &[Value],
        targets: &[Block],
    ) {
        let Operation { opcode, flags, detail, .. } = operation;
        let detail =
            if opcode.has_targets() { self.push_targets(opcode, detail, operands.len(), targets) } else { detail };
        self.opcode.push(opcode);
        self.dest.push(dest);
        self.sources.push(self.operands.len() as u32);
        self.flags.push(flags);
        self.detail.push(detail);
        append(&mut self.operands, operands);
    }

    /// Makes the rows that have no block yet those of `block`.
    #[cfg(feature = "bitcode")]
    #[cfg_attr(feature = "speed", inline(always))]
    pub(crate) fn close_block(&mut self, block: Block) {
        self.rows[block] = Run::new(self.block.len(), self.opcode.len());
        self.block.resize(self.opcode.len(), block);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn push_targets(&mut self, opcode: Opcode, detail: Detail, operands: usize, targets: &[Block]) -> Detail {
        match implied_target_count(opcode, || operands) {
            Some(count) => assert!(count == targets.len(), "wrong number of targets"),
            None => self.targets.extend([Block::new(targets.len()), Block::at(detail.0)]),
        }
        let start = Detail(self.targets.len() as u32);
        append(&mut self.targets, targets);
        start
    }
}
