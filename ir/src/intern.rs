//! Tables that any thread may read and extend through a shared reference.
//!
//! Reading takes no lock. Interning takes a short one, so hot callers keep a cache of their own.
//! Because every function shares these tables, a handle means the same thing in all of them.

use crate::Entity;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::hash::{BuildHasher, BuildHasherDefault, Hash};
use core::ops::Index;
use hashbrown::HashTable;
use spin::{Mutex, Once};

/// A hasher with fixed seeds.
pub type Hasher = BuildHasherDefault<ahash::AHasher>;
/// A map whose iteration order must never reach the output.
pub type HashMap<K, V> = hashbrown::HashMap<K, V, Hasher>;
/// A set whose iteration order must never reach the output.
pub type HashSet<K> = hashbrown::HashSet<K, Hasher>;

const FIRST_CHUNK_LOG: u32 = 5;
const CHUNKS: usize = (33 - FIRST_CHUNK_LOG) as usize;

/// An unbounded array of write-once cells, in chunks that double in size and never move.
pub struct OnceCells<T> {
    chunks: Box<[Once<Chunk<T>>; CHUNKS]>,
}

type Chunk<T> = Box<[Once<T>]>;

impl<T> OnceCells<T> {
    #[inline]
    fn place(index: u32) -> (usize, usize) {
        let shifted = u64::from(index) + (1 << FIRST_CHUNK_LOG);
        let log = shifted.ilog2();
        ((log - FIRST_CHUNK_LOG) as usize, (shifted - (1 << log)) as usize)
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        let (chunk, offset) = Self::place(index);
        self.chunks[chunk].get()?[offset].get()
    }

    pub fn get_or_init(&self, index: u32, make: impl FnOnce() -> T) -> &T {
        self.cell(index).call_once(make)
    }

    fn cell(&self, index: u32) -> &Once<T> {
        let (chunk, offset) = Self::place(index);
        let len = 1usize << (chunk as u32 + FIRST_CHUNK_LOG);
        &self.chunks[chunk].call_once(|| (0..len).map(|_| Once::new()).collect())[offset]
    }

    /// Empties the cells, and appends those that were written to `values`, in order.
    fn move_to(&mut self, values: &mut Vec<T>) {
        for chunk in self.chunks.iter_mut() {
            for cell in core::mem::take(chunk).try_into_inner().unwrap_or_default() {
                if let Some(value) = cell.try_into_inner() {
                    values.push(value);
                }
            }
        }
    }
}

impl<T> Default for OnceCells<T> {
    fn default() -> Self {
        Self { chunks: Box::new([const { Once::new() }; CHUNKS]) }
    }
}

/// Gives equal values equal handles.
pub struct Interner<K, T> {
    /// Rows up to the last [`Interner::settle`], in their compact form.
    settled: Vec<T>,
    fresh: OnceCells<T>,
    index: Mutex<HashTable<K>>,
}

impl<K: Entity, T: Hash + Eq> Interner<K, T> {
    pub fn intern(&self, value: T) -> K {
        let hash = Hasher::default().hash_one(&value);
        let mut index = self.index.lock();
        match index.find(hash, |&key| self[key] == value) {
            Some(&key) => key,
            None => self.append(&mut index, hash, value),
        }
    }

    /// Like [`Interner::intern`], but builds the owned value only if it is new. `make` must not intern.
    pub fn intern_with<Q: Hash + Eq + ?Sized>(&self, value: &Q, make: impl FnOnce() -> T) -> K
    where
        T: Borrow<Q>,
    {
        let hash = Hasher::default().hash_one(value);
        let mut index = self.index.lock();
        match index.find(hash, |&key| self[key].borrow() == value) {
            Some(&key) => key,
            None => self.append(&mut index, hash, make()),
        }
    }

    pub fn contains(&self, value: &T) -> bool {
        self.index.lock().find(Hasher::default().hash_one(value), |&key| self[key] == *value).is_some()
    }

    fn append(&self, index: &mut HashTable<K>, hash: u64, value: T) -> K {
        let key = K::new(index.len());
        if index.is_empty() {
            *index = HashTable::with_capacity(1 << FIRST_CHUNK_LOG);
        }
        self.fresh.get_or_init((key.index() - self.settled.len()) as u32, || value);
        index.insert_unique(hash, key, |&key| Hasher::default().hash_one(&self[key]));
        key
    }

    /// How many distinct values there are.
    pub fn count(&self) -> usize {
        self.index.lock().len()
    }

    /// Moves all rows to the compact form, which is also quicker to read.
    pub fn settle(&mut self) {
        self.settled.reserve_exact(self.index.get_mut().len() - self.settled.len());
        self.fresh.move_to(&mut self.settled);
    }
}

impl<K, T> Default for Interner<K, T> {
    fn default() -> Self {
        Self { settled: Vec::new(), fresh: OnceCells::default(), index: Mutex::new(HashTable::new()) }
    }
}

impl<K: Entity, T> Index<K> for Interner<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        match self.settled.get(key.index()) {
            Some(value) => value,
            None => self.unsettled(key.index()),
        }
    }
}

impl<K, T> Interner<K, T> {
    #[inline(never)]
    fn unsettled(&self, index: usize) -> &T {
        self.fresh.get((index - self.settled.len()) as u32).expect("a handle of another module")
    }
}
