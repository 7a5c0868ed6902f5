//! The table that a personality routine reads: which landing pad each call has, and what the pad catches.

use super::gaps::{Gaps, Position};
use crate::call_frame::{INDIRECT, OMITTED};
use crate::leb128;
use crate::machine::{Block, Clause, Exceptions, MachineFunction};
use crate::object::{Contents, Relocation, Symbol};
use alloc::vec::Vec;
use object::elf;
use pilaster_ir::{Column, Result, bail};

const ULEB128: u8 = 0x01;
/// A length that no function exceeds.
const WHOLE_FUNCTION: u64 = i32::MAX as u64;

#[derive(Clone, Copy)]
struct Site {
    start: Position,
    end: Position,
    pad: Option<Block>,
}

#[derive(Default)]
pub(super) struct CallSites {
    is_wanted: bool,
    sites: Vec<Site>,
    /// One more than the offset of each pad's first action, or zero if it only cleans up.
    first_actions: Column<Block, Option<u32>>,
    site_table: Vec<u8>,
    actions: Actions,
}

impl CallSites {
    pub fn start(&mut self, is_wanted: bool) {
        self.is_wanted = is_wanted;
        self.sites.clear();
    }

    /// Every call is listed, because an exception from one that is not ends the program.
    #[inline]
    pub fn add(&mut self, start: Position, end: Position) {
        if self.is_wanted {
            self.sites.push(Site { start, end, pad: None });
        }
    }

    pub fn unwinds_to(&mut self, pad: Block) {
        if let Some(site) = self.sites.last_mut() {
            site.pad = Some(pad);
        }
    }

    pub fn finish(&mut self, function: &MachineFunction, gaps: &Gaps) -> Result<Option<(Symbol, Contents)>> {
        let exceptions = &function.exceptions;
        let Some(personality) = exceptions.personality else { return Ok(None) };
        self.actions.clear();
        self.first_actions.reset(function.blocks.len(), None);
        for (pad, clauses) in &exceptions.pads {
            let clauses = &exceptions.clauses[clauses.start as usize..clauses.end as usize];
            self.first_actions[*pad] = Some(self.actions.chain(clauses));
        }
        self.write_sites(gaps)?;
        Ok(Some((personality, self.join(exceptions))))
    }

    fn write_sites(&mut self, gaps: &Gaps) -> Result<()> {
        self.site_table.clear();
        if !self.is_wanted {
            // Without landing pads the calls were not collected, and one site stands for them all.
            [0, WHOLE_FUNCTION, 0, 0].into_iter().for_each(|field| leb128::unsigned(&mut self.site_table, field));
        }
        for run in self.sites.chunk_by(|first, second| first.pad == second.pad) {
            let (start, end) = (gaps.offset(run[0].start), gaps.offset(run[run.len() - 1].end));
            let (pad, action) = match run[0].pad.map(|pad| (pad, self.first_actions[pad])) {
                None => (0, 0),
                Some((pad, Some(action))) => (gaps.block_offset(pad), action),
                Some((_, None)) => bail!("a call unwinds to a block that is not a landing pad"),
            };
            for field in [start, end - start, pad, action] {
                leb128::unsigned(&mut self.site_table, field.into());
            }
        }
        Ok(())
    }

    fn join(&self, exceptions: &Exceptions) -> Contents {
        let Actions { records, filters, .. } = &self.actions;
        let mut sites_header = Vec::from([ULEB128]);
        leb128::unsigned(&mut sites_header, self.site_table.len() as u64);
        let tables = [&sites_header, &self.site_table, records];

        let mut table = Contents::default();
        let out = &mut table.bytes;
        // Landing pads are measured from the function's start.
        out.push(OMITTED);
        if exceptions.types.is_empty() && filters.is_empty() {
            out.push(OMITTED);
        } else {
            out.push(INDIRECT);
            let to_end_of_types = tables.iter().map(|table| table.len()).sum::<usize>() + 4 * exceptions.types.len();
            leb128::unsigned(out, to_end_of_types as u64);
        }
        tables.into_iter().for_each(|table| out.extend_from_slice(table));
        for descriptor in exceptions.types.iter().rev() {
            let (offset, kind) = (out.len() as u32, elf::R_X86_64_GOTPCREL.0);
            table.relocations.extend(descriptor.map(|symbol| Relocation { offset, kind, symbol, addend: 0 }));
            out.extend([0; 4]);
        }
        out.extend_from_slice(filters);
        table
    }
}

/// Linked lists of clauses, which share their tails.
#[derive(Default)]
struct Actions {
    records: Vec<u8>,
    /// The lists of types that exception specifications allow.
    filters: Vec<u8>,
    known: pilaster_ir::HashMap<(i64, u32), u32>,
}

impl Actions {
    fn clear(&mut self) {
        self.records.clear();
        self.filters.clear();
        self.known.clear();
    }

    /// One more than the offset of the list's first record, or zero if it needs none.
    fn chain(&mut self, clauses: &[Clause]) -> u32 {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return 0;
        }
        let mut next = if clauses.contains(&Clause::Cleanup) { self.record(0, 0) } else { 0 };
        for clause in clauses.iter().rev() {
            let selector = match clause {
                Clause::Catch(index) => i64::from(*index) + 1,
                Clause::Filter(indices) => self.filter(indices),
                Clause::Cleanup => continue,
            };
            next = self.record(selector, next);
        }
        next
    }

    fn record(&mut self, selector: i64, next: u32) -> u32 {
        *self.known.entry((selector, next)).or_insert_with(|| {
            let start = self.records.len() as u32;
            leb128::signed(&mut self.records, selector);
            let distance = if next == 0 { 0 } else { i64::from(next - 1) - self.records.len() as i64 };
            leb128::signed(&mut self.records, distance);
            start + 1
        })
    }

    fn filter(&mut self, indices: &[u32]) -> i64 {
        let selector = -1 - self.filters.len() as i64;
        indices.iter().for_each(|&index| leb128::unsigned(&mut self.filters, u64::from(index) + 1));
        self.filters.push(0);
        selector
    }
}
