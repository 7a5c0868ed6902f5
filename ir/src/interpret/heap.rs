//! The program's heap. Its blocks come from the host's allocator, so that C can free them, and the reverse.

use super::memory::{HEAP_GAP, Region, Storage};
use super::{Flow, Host, Machine, undefined};
use alloc::collections::VecDeque;

/// Freed memory that is kept from being reused, so that a late use of it is seen.
const QUARANTINE_BYTES: u64 = 1 << 24;
/// What a block costs besides its contents, which bounds the number of empty ones in quarantine.
const BLOCK_OVERHEAD: u64 = 64;

#[derive(Default)]
pub(super) struct Quarantine {
    blocks: VecDeque<Region>,
    bytes: u64,
}

impl<H: Host> Machine<'_, H> {
    /// A zeroed block, or null.
    pub(super) fn allocate(&mut self, size: u64) -> Flow<u64> {
        let start = self.call_library("calloc", &[1, size.saturating_add(HEAP_GAP)])?;
        if start != 0 {
            self.memory.register(Region { start, size, storage: Storage::Heap });
        }
        Ok(start)
    }

    pub(super) fn reallocate(&mut self, address: u64, size: u64) -> Flow<u64> {
        let old = match self.block(address)? {
            Some(old) => old,
            None if address == 0 => return self.allocate(size),
            None => return self.call_library("realloc", &[address, size]),
        };
        let new = if size == 0 { 0 } else { self.allocate(size)? };
        if new != 0 || size == 0 {
            self.memory.copy(new, address, size.min(old.size))?;
            self.free(address)?;
        }
        Ok(new)
    }

    pub(super) fn free(&mut self, address: u64) -> Flow<()> {
        let Some(block) = self.block(address)? else { return self.call_library("free", &[address]).map(drop) };
        self.memory.register(Region { storage: Storage::Freed, ..block });
        self.quarantine.blocks.push_back(block);
        self.quarantine.bytes += block.size + BLOCK_OVERHEAD;
        while self.quarantine.bytes > QUARANTINE_BYTES
            && let Some(oldest) = self.quarantine.blocks.pop_front()
        {
            self.quarantine.bytes -= oldest.size + BLOCK_OVERHEAD;
            self.memory.forget(oldest.start);
            self.call_library("free", &[oldest.start])?;
        }
        Ok(())
    }

    /// Leaves a block to C from now on.
    pub(super) fn disown(&mut self, address: u64) {
        if let Ok(Some(block)) = self.block(address) {
            self.memory.forget(block.start);
        }
    }

    /// The live block that starts at `address`; `None` if it is null or belongs to C.
    fn block(&self, address: u64) -> Flow<Option<Region>> {
        match self.memory.region(address) {
            Some(region @ Region { storage: Storage::Heap, start, .. }) if start == address => Ok(Some(region)),
            Some(Region { storage: Storage::Freed, .. }) => Err(undefined("a heap block is freed twice")),
            None if !self.memory.owns(address) => Ok(None),
            _ => Err(undefined("what is freed is not a heap block")),
        }
    }
}
