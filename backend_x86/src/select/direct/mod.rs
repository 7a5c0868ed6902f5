//! Unoptimized code in one forward pass, which chooses instructions and registers together.
//!
//! It knows the twenty or so operations that make up nearly all of a front end's output, on integers, pointers, `float`
//! and `double`. Any other row is an [`island`]: the general selector and allocator make its code, so the long tail is
//! written once. A function that fits neither way is given up, and compiled by the general route from the start.
//!
//! No value is computed before it has to be: its [`Place`] says how to get it. Between blocks, values are in slots.
//! The busiest variables spend the whole function in callee-saved registers.

mod address;
mod arithmetic;
mod call;
mod control;
#[cfg(feature = "dwarf")]
mod homes;
mod island;
mod memory;
mod place;
mod plan;
mod registers;

use super::{Select, start_of};
use crate::abi::Abi;
use crate::allocate::Fast;
use crate::machine::*;
use crate::policy::Policy;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use pilaster_ir::{self as ir, Column, Entity, Function, Inst, Opcode, Value};
use place::{Kind, Place, Sort};

/// A count of operands: so many come before this point in the function.
type Position = u32;

/// Scratch space for one function after another.
#[derive(Default)]
pub(super) struct Tables {
    places: Column<Value, Place>,
    /// The slot that each phi's predecessors write.
    inboxes: Column<Value, Option<Slot>>,
    /// The sorted entries of the phis that are too large to search.
    phi_entries: Vec<((Inst, ir::Block), Value)>,
    /// The values of this block that stand for what a variable holds.
    loans: Vec<Value>,
    /// Slots for evicted values, each with the last use of the one that it holds.
    spares: Vec<(Slot, Position)>,
    candidates: Vec<plan::Candidate>,
    pub calls: call::Calls,
    islands: island::Scratch,
    allocator: Fast,
    /// How many rows receive the parameters, if the pass made the last function.
    pub opening_rows: Option<usize>,
}

struct Direct<'s, 'a> {
    select: &'s mut Select<'a>,
    function: &'a Function,
    tables: Tables,
    /// Where the operands of the current row end, and those of its block.
    end: Position,
    block_end: Position,
    /// No value in `loans` is used after this.
    loans_end: Position,
    /// The value in each register of `held`.
    holders: [Value; Reg::PHYSICAL_COUNT],
    held: RegSet,
    /// The registers that the current row has been given as sources, and must find unchanged.
    locked: RegSet,
    /// The registers that variables live in.
    promoted: RegSet,
    /// The memory operand that one row leaves to the next, and its registers.
    deferred: Rm,
    deferred_registers: RegSet,
    has_islands: bool,
    /// The pass goes on regardless, so that few routines need say whether they succeeded.
    given_up: bool,
}

impl Select<'_> {
    /// Makes finished rows for the whole function. If it returns `false`, what it has written is rubbish.
    pub(super) fn directly(&mut self) -> bool {
        let signature = self.tables.signature.assigner();
        let is_usual = signature.abi.preserved == Abi::C.preserved && !signature.is_variadic();
        let Policy { naked, realign, entry_hook, exit_hook, wiped, .. } = self.policy;
        let is_instrumented =
            self.target.tracks_branches || entry_hook.or(exit_hook).is_some() || wiped != RegSet::NONE;
        if !is_usual || naked || realign.is_some() || is_instrumented {
            return false;
        }
        let mut direct = Direct {
            function: self.function,
            tables: mem::take(&mut self.tables.direct),
            select: self,
            end: 0,
            block_end: 0,
            loans_end: 0,
            holders: [Value::at(0); Reg::PHYSICAL_COUNT],
            held: RegSet::NONE,
            locked: RegSet::NONE,
            promoted: RegSet::NONE,
            deferred: Rm::NONE,
            deferred_registers: RegSet::NONE,
            has_islands: false,
            given_up: false,
        };
        direct.plan();
        direct.blocks();
        let Direct { tables, given_up, .. } = direct;
        self.tables.direct = tables;
        !given_up && self.finish_direct()
    }

    fn finish_direct(&mut self) -> bool {
        self.assemble_statements();
        let is_physical = |row: &Row| row.sources().iter().chain([&row.dst]).all(|reg| reg.as_virtual().is_none());
        let is_whole = self.tables.asides.iter().all(is_physical);
        // After a second return, a variable must hold what was last stored in it.
        let is_plain_frame = !self.out.frame.returns_twice && self.out.frame.realign.is_none();
        self.tables.rows.append(&mut self.tables.asides);
        mem::swap(&mut self.tables.rows, &mut self.out.rows);
        self.note_labels();
        self.finish_frame();
        is_whole && is_plain_frame && self.error.is_none()
    }
}

impl Direct<'_, '_> {
    #[inline(never)]
    fn blocks(&mut self) {
        let function = self.function;
        let (opcodes, dests, pool) = (&**function.opcodes(), &**function.all_dests(), function.operand_pool());
        let (dests, starts) = (&dests[..opcodes.len()], &function.operand_starts()[..opcodes.len()]);
        let mut next = Some(function.entry());
        while let Some(block) = next.filter(|_| !self.given_up) {
            next = function.next_block(block);
            let rows = self.open_block(block, next);
            for index in rows.start..rows.end.min(opcodes.len()) {
                let (inst, opcode, start) = (Inst::new(index), opcodes[index], starts[index] as usize);
                // A quarter of all rows end here.
                if let (Opcode::Load, Some(dest)) = (opcode, dests[index])
                    && self.borrow_variable(dest, pool[start])
                {
                    continue;
                }
                self.end = starts.get(index + 1).copied().unwrap_or(pool.len() as Position);
                (self.select.inst, self.locked) = (inst, mem::take(&mut self.deferred_registers));
                if self.row(inst, opcode, &pool[start..self.end as usize]).is_none() {
                    self.unusual_row(inst, opcode);
                }
            }
        }
    }

    /// Returns the rows after the phis and any landing pad.
    #[cfg_attr(feature = "speed", inline(always))]
    fn open_block(&mut self, block: ir::Block, next: Option<ir::Block>) -> Range<usize> {
        let mut rows = self.function.rows(block).indices();
        (self.select.block, self.select.next, self.select.inst) = (block, next, Inst::new(rows.start));
        (self.end, self.block_end) = (self.position(rows.start), self.position(rows.end));
        (self.held, self.locked, self.loans_end) = (RegSet::NONE, RegSet::NONE, 0);
        self.tables.loans.clear();
        self.emit(Row::label(start_of(block)));
        if rows.start == 0 {
            self.receive_parameters();
            self.tables.opening_rows = Some(self.select.tables.rows.len());
        } else if matches!(self.function.opcode(self.select.inst), Opcode::Phi | Opcode::LandingPad) {
            rows.start = self.receive_edges(block).index();
        }
        rows
    }

    /// `None` leaves the row, for which nothing has been done yet, to the general selector.
    #[cfg_attr(feature = "speed", inline(always))]
    fn row(&mut self, inst: Inst, opcode: Opcode, operands: &[Value]) -> Option<()> {
        use Opcode::*;
        match (opcode, operands) {
            (Load, &[pointer]) => self.load(inst, pointer)?,
            (Store, &[value, pointer]) => self.store(inst, value, pointer)?,
            (Br, _) => self.leave_to(self.function.targets(inst)[0]),
            (CondBr, &[condition]) => self.branch(inst, condition),
            (Call | Invoke, &[ref arguments @ .., callee]) => self.call(inst, callee, arguments)?,
            (Gep, &[base, ref indices @ ..]) => self.element_address(inst, base, indices)?,
            (ICmp, &[left, right]) => self.compare(inst, left, right)?,
            (Add | Sub | Mul | And | Or | Xor, &[left, right]) => self.arithmetic(inst, opcode, left, right)?,
            (Shl | LShr | AShr, &[value, count]) => self.shift(inst, opcode, value, count)?,
            (FAdd | FSub | FMul | FDiv, &[left, right]) => self.floating(inst, opcode, left, right)?,
            (ZExt | SExt, &[source]) => self.extension(inst, source, opcode == SExt)?,
            (Trunc | PtrToInt | IntToPtr | BitCast, &[source]) => self.truncation(inst, source)?,
            (ExtractValue, &[tuple]) => self.extract(inst, tuple),
            (Alloca, _)
                if let Kind::Variable | Kind::Promoted | Kind::Frame = self.tables.places[self.dest(inst)].kind => {}
            (Ret, _) => self.ret(operands)?,
            (Unreachable, _) => self.emit(Row::of(Op::Unreachable)),
            _ => return None,
        }
        Some(())
    }

    /// Where the operands of row number `index` start.
    #[cfg_attr(feature = "speed", inline(always))]
    fn position(&self, index: usize) -> Position {
        self.function.operand_starts().get(index).copied().unwrap_or(self.function.operand_pool().len() as Position)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn dest(&self, inst: Inst) -> Value {
        self.function.dest(inst).expect("the row has a result")
    }

    /// The row's result and its place, if it is of a usual type.
    #[cfg_attr(feature = "speed", inline(always))]
    fn usual_dest(&self, inst: Inst) -> Option<(Value, Place)> {
        let dest = self.dest(inst);
        Some((dest, self.tables.places[dest])).filter(|(_, place)| place.sort != Sort::Other)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn emit(&mut self, row: Row) {
        self.select.emit(row);
    }
}
