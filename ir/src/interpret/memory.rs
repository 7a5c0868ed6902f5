//! The program's memory: which addresses belong to which allocation, and which bytes are poison.
//!
//! The bytes are the host's. An address that is neither in nor next to anything of ours is taken to
//! belong to C, and only the host checks it.

use super::{Flow, Host, undefined};
use crate::eval::{self, Concrete, Fault, Int, Operand};
use crate::{Align, Module, Result, Type, error};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec, vec::Vec};
use core::ops::Range;

/// Many times a native stack, since the gaps take room too.
const STACK_BYTES: u64 = 1 << 28;
/// Left free after each variable and stack slot, so that a small overrun does not reach the next.
pub(super) const GAP: u64 = 64;
/// Before and after a heap block, this many bytes are certainly nobody else's.
pub(super) const HEAP_GAP: u64 = 8;
/// What fresh memory holds: not zero, so that a program that counts on that fails here too.
const FRESH_BYTE: u8 = 0xaa;
/// What a poison byte holds. If it has changed, C has overwritten the poison.
const POISON_BYTE: u8 = 0xdb;
/// Large fills and copies go through a buffer of this size.
const CHUNK_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Storage {
    Variable,
    Constant,
    Stack,
    Heap,
    Freed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Region {
    pub start: u64,
    pub size: u64,
    pub storage: Storage,
}

impl Region {
    pub fn contains(self, address: u64, size: u64) -> bool {
        address.checked_sub(self.start).is_some_and(|offset| offset <= self.size && size <= self.size - offset)
    }

    /// Says where an access lies in relation to this allocation.
    pub fn describe(self, action: &str, address: u64, size: u64) -> String {
        let what = match self.storage {
            Storage::Variable => "global variable",
            Storage::Constant => "constant",
            Storage::Stack => "stack slot",
            Storage::Heap => "heap block",
            Storage::Freed => "freed heap block",
        };
        let offset = address.wrapping_sub(self.start) as i64;
        format!("a {size}-byte {action} at offset {offset} of a {}-byte {what}", self.size)
    }
}

/// A copy of some memory.
#[derive(Clone, Default)]
pub(super) struct Bytes {
    pub data: Vec<u8>,
    /// The offsets that are poison.
    pub poison: Vec<usize>,
}

pub(super) struct Memory<'h, H> {
    pub host: &'h H,
    regions: BTreeMap<u64, Region>,
    /// The ranges in which every allocation is in `regions`. The first is the stack, which grows upwards.
    owned: Vec<Range<u64>>,
    stack_top: u64,
    poison: BTreeSet<u64>,
}

/// Allocations.
impl<'h, H: Host> Memory<'h, H> {
    pub fn new(host: &'h H) -> Result<Self> {
        let mut memory =
            Self { host, regions: BTreeMap::new(), owned: Vec::new(), stack_top: 0, poison: BTreeSet::new() };
        memory.stack_top = memory.reserve(STACK_BYTES)? + GAP;
        Ok(memory)
    }

    /// Takes zeroed memory from the host. None of it may be used until it is registered.
    pub fn reserve(&mut self, size: u64) -> Result<u64> {
        let start = self.host.reserve(size).ok_or_else(|| error!("cannot reserve {size} bytes of memory"))?;
        self.owned.push(start..start + size);
        Ok(start)
    }

    /// Records an allocation, in place of any that it overlaps.
    pub fn register(&mut self, region: Region) {
        let end = region.start + region.size;
        while let Some((&start, old)) = self.regions.range(..=end).next_back()
            && start + old.size >= region.start
        {
            self.regions.remove(&start);
        }
        self.clear_poison(region.start, region.size);
        self.regions.insert(region.start, region);
    }

    pub fn forget(&mut self, start: u64) {
        if let Some(region) = self.regions.remove(&start) {
            self.clear_poison(start, region.size);
        }
    }

    /// The allocation that `address` points into, or just past.
    pub fn region(&self, address: u64) -> Option<Region> {
        self.regions.range(..=address).next_back().map(|(_, &region)| region).filter(|found| found.contains(address, 0))
    }

    pub fn owns(&self, address: u64) -> bool {
        self.owned.iter().any(|range| range.contains(&address))
    }

    pub fn stack_mark(&self) -> u64 {
        self.stack_top
    }

    /// Uses up stack without making a slot.
    pub fn skip(&mut self, size: u64) -> Flow<()> {
        let top = self.stack_top.checked_add(size).filter(|&top| top <= self.owned[0].end);
        self.stack_top = top.ok_or_else(|| error!("stack overflow: the frames need more than {STACK_BYTES} bytes"))?;
        Ok(())
    }

    pub fn push(&mut self, size: u64, align: Align) -> Flow<u64> {
        let start = self.stack_top.next_multiple_of(align.bytes());
        self.skip(size.saturating_add(start - self.stack_top + GAP))?;
        self.regions.insert(start, Region { start, size, storage: Storage::Stack });
        self.fill(start, size, Some(FRESH_BYTE))?;
        Ok(start)
    }

    pub fn push_bytes(&mut self, data: &[u8]) -> Flow<u64> {
        let address = self.push(data.len() as u64, Align::at_least(64))?;
        self.write(address, &Bytes { data: data.into(), poison: Vec::new() })?;
        Ok(address)
    }

    /// Frees the stack slots that were made since `mark` was taken.
    pub fn pop_to(&mut self, mark: u64) -> Flow<()> {
        if !(self.owned[0].start..=self.stack_top).contains(&mark) {
            return Err(undefined("the stack is restored to a state that it is not within"));
        }
        while let Some((&start, _)) = self.regions.range(mark..self.stack_top).next_back() {
            self.forget(start);
        }
        self.stack_top = mark;
        Ok(())
    }

    fn check(&self, address: u64, size: u64, writes: bool) -> Flow<()> {
        let action = if writes { "write" } else { "read" };
        let end = address.saturating_add(size);
        let nearest = self.regions.range(..end.saturating_add(HEAP_GAP)).next_back().map(|(_, &region)| region);
        let is_near = |region: &Region| {
            let gap = if matches!(region.storage, Storage::Heap | Storage::Freed) { HEAP_GAP } else { GAP };
            address < region.start + region.size + gap
        };
        let banned = |storage| storage == Storage::Freed || writes && storage == Storage::Constant;
        match nearest.filter(is_near) {
            _ if size == 0 => Ok(()),
            Some(region) if region.contains(address, size) && !banned(region.storage) => Ok(()),
            Some(region) => Err(undefined(region.describe(action, address, size))),
            None if self.owns(address) => Err(outside(action, size)),
            None => Ok(()),
        }
    }
}

fn outside(action: &str, size: u64) -> super::Stop {
    undefined(format_args!("a {size}-byte {action} outside any allocation"))
}

/// Bytes.
impl<H: Host> Memory<'_, H> {
    pub fn read(&self, address: u64, size: u64) -> Flow<Bytes> {
        self.check(address, size, false)?;
        if size > STACK_BYTES {
            return Err(Fault::Unsupported.into());
        }
        let mut data = vec![0; size as usize];
        if size > 0 && !self.host.read(address, &mut data) {
            return Err(outside("read", size));
        }
        let offsets = self.poison.range(address..address + size).map(|byte| (byte - address) as usize);
        Ok(Bytes { poison: offsets.filter(|&offset| data[offset] == POISON_BYTE).collect(), data })
    }

    pub fn write(&mut self, address: u64, bytes: &Bytes) -> Flow<()> {
        let size = bytes.data.len() as u64;
        self.check(address, size, true)?;
        if size > 0 && !self.host.write(address, &bytes.data) {
            return Err(outside("write", size));
        }
        self.clear_poison(address, size);
        self.poison.extend(bytes.poison.iter().map(|&offset| address + offset as u64));
        Ok(())
    }

    pub fn clear_poison(&mut self, address: u64, size: u64) {
        while let Some(&byte) = self.poison.range(address..address + size).next() {
            self.poison.remove(&byte);
        }
    }

    /// `None` is poison.
    pub fn fill(&mut self, address: u64, size: u64, byte: Option<u8>) -> Flow<()> {
        self.check(address, size, true)?;
        (0..size).step_by(CHUNK_BYTES as usize).try_for_each(|offset| {
            let len = CHUNK_BYTES.min(size - offset) as usize;
            let poison = Vec::from_iter(0..if byte.is_none() { len } else { 0 });
            self.write(address.wrapping_add(offset), &Bytes { data: vec![byte.unwrap_or(POISON_BYTE); len], poison })
        })
    }

    /// The ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, size: u64) -> Flow<()> {
        self.check(from, size, false)?;
        self.check(to, size, true)?;
        let chunks = size.div_ceil(CHUNK_BYTES);
        (0..chunks).try_for_each(|chunk| {
            let offset = CHUNK_BYTES * if to < from { chunk } else { chunks - 1 - chunk };
            let bytes = self.read(from.wrapping_add(offset), CHUNK_BYTES.min(size - offset))?;
            self.write(to.wrapping_add(offset), &bytes)
        })
    }

    pub fn load_word(&self, address: u64) -> Flow<u64> {
        Ok(word_at(&self.read(address, 8)?.data, 0))
    }

    pub fn store_word(&mut self, address: u64, word: u64) -> Flow<()> {
        self.write(address, &Bytes { data: word.to_le_bytes().into(), poison: Vec::new() })
    }
}

/// Word `index` of `data`, which has zeros past its end.
pub(super) fn word_at(data: &[u8], index: usize) -> u64 {
    data.iter().skip(8 * index).take(8).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Values.
impl<H: Host> Memory<'_, H> {
    pub fn load(&self, module: &Module, ty: Type, address: u64) -> Flow<Concrete> {
        if module.types.is_aggregate(ty) {
            return Concrete::from_elements(module, ty, |index, element| {
                let offset = module.types.element(ty, index as u64).map_or(0, |(_, offset)| offset);
                self.load(module, element, address.wrapping_add(offset))
            });
        }
        self.read(address, module.types.store_size(ty))?.decode(module, ty)
    }

    pub fn store(&mut self, module: &Module, operand: Operand<'_>, address: u64) -> Flow<()> {
        if !module.types.is_aggregate(operand.ty) {
            return self.write(address, &Bytes::encode(module, operand)?);
        }
        let Concrete::Elements(elements) = operand.value else {
            return self.fill(address, module.types.size(operand.ty), None);
        };
        module.types.elements(operand.ty).zip(elements).try_for_each(|((ty, offset), value)| {
            self.store(module, Operand { ty, value }, address.wrapping_add(offset))
        })
    }
}

impl Bytes {
    /// A scalar or a vector as it lies in memory.
    pub fn encode(module: &Module, operand: Operand<'_>) -> Flow<Bytes> {
        let size = module.types.store_size(operand.ty) as usize;
        if let Concrete::Word(word) = operand.value {
            return Ok(Bytes { data: word.to_le_bytes()[..size].into(), poison: Vec::new() });
        }
        let (bits, poison) = operand.pack(module)?;
        let byte = |int: &Int, offset: usize| (int.word(offset / 8) >> (offset % 8 * 8)) as u8;
        let is_poison = |&offset: &usize| byte(&poison, offset) != 0;
        let data = (0..size).map(|offset| if is_poison(&offset) { POISON_BYTE } else { byte(&bits, offset) });
        Ok(Bytes { data: data.collect(), poison: (0..size).filter(is_poison).collect() })
    }

    /// The scalar or vector that these bytes begin with.
    pub fn decode(&self, module: &Module, ty: Type) -> Flow<Concrete> {
        if self.data.len() as u64 > eval::MAX_SCALARS {
            return Err(Fault::Unsupported.into());
        }
        let bits = Int::from_fn(module.types.bits(ty) as u32, |index| word_at(&self.data, index));
        if self.poison.is_empty() && ty.is_simple() {
            return Ok(bits.into());
        }
        let mut poison = Int::zero(8 * self.data.len() as u32);
        self.poison.iter().for_each(|&offset| poison.deposit(8 * offset as u32, &Int::signed(8, -1)));
        Ok(Concrete::unpack(module, ty, &bits, &poison)?)
    }
}
