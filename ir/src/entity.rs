//! Typed 32-bit handles, and the columns that they index.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut, Index, IndexMut};

/// A dense handle: the number of a row in some table.
pub trait Entity: Copy + Eq {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a handle whose `Option` is also four bytes. Its number has 31 bits and the last is always set, so that going
/// between the two takes one instruction and no check.
///
/// Handles into shared tables are declared `unordered`: their numbers depend on which thread came
/// first, so nothing may sort by them.
#[macro_export]
macro_rules! entity {
    ($(#[$doc:meta])* unordered $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $visibility struct $name(core::num::NonZeroU32);

        impl $name {
            /// The handle of row `index`.
            #[inline(always)]
            pub const fn at(index: u32) -> Self {
                Self(core::num::NonZeroU32::new(index | 1 << 31).expect("a bit is set"))
            }

            /// The row that this handle names.
            #[inline(always)]
            pub const fn number(self) -> u32 {
                self.0.get() & !(1 << 31)
            }
        }

        impl $crate::Entity for $name {
            #[inline(always)]
            fn new(index: usize) -> Self {
                Self::at(index as u32)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.number() as usize
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(out, "{}({})", stringify!($name), self.number())
            }
        }
    };
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $crate::entity!($(#[$doc])* #[derive(PartialOrd, Ord)] unordered $visibility $name);
    };
}

/// A run of consecutive handles.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Run<K> {
    start: u32,
    end: u32,
    key: PhantomData<K>,
}

impl<K: Entity> Run<K> {
    pub const EMPTY: Self = Self::new(0, 0);

    #[inline]
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32, key: PhantomData }
    }

    #[inline]
    pub fn indices(self) -> core::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn contains(self, key: K) -> bool {
        self.indices().contains(&key.index())
    }
}

impl<K: Entity> Iterator for Run<K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        (self.start < self.end).then(|| {
            self.start += 1;
            K::new(self.start as usize - 1)
        })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices().size_hint()
    }
}

impl<K: Entity> DoubleEndedIterator for Run<K> {
    #[inline]
    fn next_back(&mut self) -> Option<K> {
        (self.start < self.end).then(|| {
            self.end -= 1;
            K::new(self.end as usize)
        })
    }
}

impl<K: Entity> ExactSizeIterator for Run<K> {}

/// One value per handle. It dereferences to a slice for sweeps.
#[derive(PartialEq, Eq, Debug)]
pub struct Column<K, V> {
    cells: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Entity, V> Column<K, V> {
    pub const fn new() -> Self {
        Self { cells: Vec::new(), key: PhantomData }
    }

    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        alloc::vec![value; len].into()
    }

    /// Makes this `len` copies of `value`, keeping the allocation.
    #[cfg_attr(feature = "speed", inline)]
    #[cfg_attr(not(feature = "speed"), inline(never))]
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.cells.clear();
        self.cells.resize(len, value);
    }

    #[inline]
    pub fn resize(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.cells.resize(len, value);
    }

    /// The cell of `key`, after adding copies of `fill` if the column ends before it.
    #[cfg_attr(feature = "speed", inline)]
    #[cfg_attr(not(feature = "speed"), inline(never))]
    pub fn grown_to(&mut self, key: K, fill: V) -> &mut V
    where
        V: Clone,
    {
        if self.cells.len() <= key.index() {
            self.cells.resize(key.index() + 1, fill);
        }
        &mut self.cells[key.index()]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    #[cfg_attr(not(feature = "speed"), inline(never))]
    pub fn push(&mut self, value: V) -> K {
        let key = self.next_key();
        self.cells.push(value);
        key
    }

    #[inline(always)]
    pub fn next_key(&self) -> K {
        K::new(self.cells.len())
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.cells.get(key.index())
    }

    #[inline]
    pub fn keys(&self) -> Run<K> {
        Run::new(0, self.cells.len())
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.keys().zip(&self.cells)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.cells.clear();
    }

    pub fn truncate(&mut self, len: usize) {
        self.cells.truncate(len);
    }

    pub fn reserve(&mut self, additional: usize) {
        self.cells.reserve(additional);
    }

    pub fn shrink_to_fit(&mut self) {
        self.cells.shrink_to_fit();
    }

    pub fn into_vec(self) -> Vec<V> {
        self.cells
    }
}

impl<K, V: Clone> Clone for Column<K, V> {
    fn clone(&self) -> Self {
        self.cells.clone().into()
    }

    fn clone_from(&mut self, source: &Self) {
        self.cells.clone_from(&source.cells);
    }
}

impl<K, V> Default for Column<K, V> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<K, V> From<Vec<V>> for Column<K, V> {
    fn from(cells: Vec<V>) -> Self {
        Self { cells, key: PhantomData }
    }
}

impl<K, V> FromIterator<V> for Column<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(cells: I) -> Self {
        Vec::from_iter(cells).into()
    }
}

impl<K, V> Extend<V> for Column<K, V> {
    fn extend<I: IntoIterator<Item = V>>(&mut self, cells: I) {
        self.cells.extend(cells);
    }
}

impl<K, V> Deref for Column<K, V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        &self.cells
    }
}

impl<K, V> DerefMut for Column<K, V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [V] {
        &mut self.cells
    }
}

impl<K: Entity, V> Index<K> for Column<K, V> {
    type Output = V;

    #[cfg_attr(feature = "speed", inline(always))]
    #[cfg_attr(not(feature = "speed"), inline(never))]
    fn index(&self, key: K) -> &V {
        &self.cells[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Column<K, V> {
    #[cfg_attr(feature = "speed", inline(always))]
    #[cfg_attr(not(feature = "speed"), inline(never))]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.cells[key.index()]
    }
}
