//! A list per handle, in two flat arrays.

use crate::Entity;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Index;

/// Items grouped by a dense key.
#[derive(Clone)]
pub struct Groups<K, V> {
    /// Where each group starts, and then where the last one ends.
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Entity, V: Copy> Groups<K, V> {
    /// Groups `pairs`, whose keys are below `keys`, by one stable counting sort.
    #[inline]
    pub fn rebuild(&mut self, keys: usize, pairs: impl Iterator<Item = (K, V)> + Clone) {
        self.starts.clear();
        self.starts.resize(keys + 2, 0);
        self.items.clear();
        // Counting two places up and filling one place up leaves each start in its own place.
        let (starts, mut filler) = (&mut self.starts[..], None);
        pairs.clone().for_each(|(key, item)| {
            starts[key.index() + 2] += 1;
            filler = Some(item);
        });
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        filler.into_iter().for_each(|item| self.items.resize(total as usize, item));
        let items = &mut self.items[..];
        pairs.for_each(|(key, item)| {
            let next = &mut starts[key.index() + 1];
            items[*next as usize] = item;
            *next += 1;
        });
    }

    /// The items of the keys from `first` to `last`, both included.
    #[inline]
    pub fn span(&self, first: K, last: K) -> &[V] {
        &self.items[self.starts[first.index()] as usize..self.starts[last.index() + 1] as usize]
    }
}

impl<K: Entity, V: Copy> Index<K> for Groups<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        self.span(key, key)
    }
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new(), key: PhantomData }
    }
}
