//! What stands for `smallvec::SmallVec` without the `speed` feature: a `Vec`, whose code all lists share.
//!
//! It has only those methods of the original that the core crates call.

use alloc::vec::{self, Vec};
use core::fmt::{self, Debug};
use core::hash::{Hash, Hasher};
use core::ops::{Deref, DerefMut, RangeBounds};
use core::slice;
use smallvec::Array;

/// A list that is usually no longer than the array `A`.
pub struct SmallVec<A: Array>(Vec<A::Item>);

macro_rules! as_vec_does {
    ($($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        pub fn $name(&mut self, $($argument: $ty),*) $(-> $result)? {
            self.0.$name($($argument),*)
        }
    )*};
}

impl<A: Array> SmallVec<A> {
    as_vec_does! {
        clear();
        drain(range: impl RangeBounds<usize>) -> vec::Drain<'_, A::Item>;
        insert(index: usize, item: A::Item);
        pop() -> Option<A::Item>;
        push(item: A::Item);
        remove(index: usize) -> A::Item;
        swap_remove(index: usize) -> A::Item;
        truncate(len: usize);
    }

    pub fn inline_size(&self) -> usize {
        A::size()
    }

    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub fn into_vec(self) -> Vec<A::Item> {
        self.0
    }

    pub fn retain(&mut self, keep: impl FnMut(&mut A::Item) -> bool) {
        self.0.retain_mut(keep);
    }
}

impl<A: Array<Item: PartialEq>> SmallVec<A> {
    as_vec_does!(dedup(););
}

impl<A: Array<Item: Clone>> SmallVec<A> {
    as_vec_does! {
        extend_from_slice(items: &[A::Item]);
        resize(len: usize, item: A::Item);
    }

    #[inline(never)]
    pub fn from_slice(items: &[A::Item]) -> Self {
        Self(items.to_vec())
    }

    pub fn from_elem(item: A::Item, count: usize) -> Self {
        Self(alloc::vec![item; count])
    }
}

impl<A: Array> Default for SmallVec<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: Array<Item: Clone>> Clone for SmallVec<A> {
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl<A: Array<Item: Clone>> From<&[A::Item]> for SmallVec<A> {
    fn from(items: &[A::Item]) -> Self {
        Self::from_slice(items)
    }
}

impl<A: Array> From<Vec<A::Item>> for SmallVec<A> {
    fn from(items: Vec<A::Item>) -> Self {
        Self(items)
    }
}

impl<A: Array> Deref for SmallVec<A> {
    type Target = [A::Item];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<A: Array> DerefMut for SmallVec<A> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<A: Array> FromIterator<A::Item> for SmallVec<A> {
    fn from_iter<I: IntoIterator<Item = A::Item>>(items: I) -> Self {
        let mut list = Self::new();
        list.extend(items);
        list
    }
}

/// Less code than that of `Vec`, which first asks how many items will come.
impl<A: Array> Extend<A::Item> for SmallVec<A> {
    fn extend<I: IntoIterator<Item = A::Item>>(&mut self, items: I) {
        for item in items {
            self.0.push(item);
        }
    }
}

impl<A: Array> IntoIterator for SmallVec<A> {
    type Item = A::Item;
    type IntoIter = vec::IntoIter<A::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, A: Array> IntoIterator for &'a SmallVec<A> {
    type Item = &'a A::Item;
    type IntoIter = slice::Iter<'a, A::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, A: Array> IntoIterator for &'a mut SmallVec<A> {
    type Item = &'a mut A::Item;
    type IntoIter = slice::IterMut<'a, A::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<A: Array<Item: PartialEq>> PartialEq for SmallVec<A> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<A: Array<Item: Eq>> Eq for SmallVec<A> {}

impl<A: Array<Item: Hash>> Hash for SmallVec<A> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<A: Array<Item: Debug>> Debug for SmallVec<A> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
