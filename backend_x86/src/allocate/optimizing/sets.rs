//! Disjoint sets of small numbers.

use alloc::vec::Vec;

#[derive(Default)]
pub struct Sets {
    parents: Vec<u32>,
}

impl Sets {
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend(0..count as u32);
    }

    /// The least member of the set that holds `member`.
    #[inline]
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            let further = self.parents[self.parents[member] as usize];
            self.parents[member] = further;
            member = further as usize;
        }
        member
    }

    /// Joins two sets, and returns the least member.
    #[inline]
    pub fn join(&mut self, one: usize, other: usize) -> usize {
        let (one, other) = (self.find(one), self.find(other));
        self.parents[one.max(other)] = one.min(other) as u32;
        one.min(other)
    }
}
