//! A side table with a value for each node.

use super::Metadata;
use super::cell::BATCH_HANDLES;
use alloc::vec::Vec;

/// Maps nodes to values, which start as the default. It grows to the highest handle that is written.
#[derive(Default)]
pub struct NodeMap<V> {
    /// For the nodes of batches, and for interned ones.
    columns: [Vec<V>; 2],
}

impl<V: Copy + Default> NodeMap<V> {
    #[inline]
    fn place(node: Metadata) -> (usize, usize) {
        match node.number().checked_sub(BATCH_HANDLES) {
            None => (0, node.number() as usize),
            Some(index) => (1, index as usize),
        }
    }

    #[inline]
    pub fn get(&self, node: Metadata) -> V {
        let (column, index) = Self::place(node);
        self.columns[column].get(index).copied().unwrap_or_default()
    }

    #[inline]
    pub fn entry(&mut self, node: Metadata) -> &mut V {
        let (column, index) = Self::place(node);
        let column = &mut self.columns[column];
        if index >= column.len() {
            column.resize(index + 1, V::default());
        }
        &mut column[index]
    }
}
