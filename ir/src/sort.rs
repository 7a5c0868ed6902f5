//! Sorting that costs little code when it has to.
//!
//! Each use of the standard library's sorts is 3 to 5 KB of its own. With the `speed` feature these methods are those
//! sorts. Without it, they all share one, which sorts positions through a callback.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// What the core crates call in place of the slice methods `sort*`.
pub trait Arrange<T> {
    /// As `sort_unstable`.
    fn arrange(&mut self)
    where
        T: Ord;

    /// As `sort_unstable_by_key`.
    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);

    /// As `sort_by`.
    fn arrange_stably_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    #[inline]
    fn arrange_stably_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.arrange_stably_by(|left, right| key(left).cmp(&key(right)));
    }
}

impl<T> Arrange<T> for [T] {
    #[inline]
    fn arrange(&mut self)
    where
        T: Ord,
    {
        if cfg!(feature = "speed") { self.sort_unstable() } else { shared_sort(self, T::cmp) }
    }

    #[inline]
    fn arrange_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if cfg!(feature = "speed") { self.sort_unstable_by_key(key) } else { self.arrange_stably_by_key(key) }
    }

    #[inline]
    fn arrange_stably_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        if cfg!(feature = "speed") { self.sort_by(compare) } else { shared_sort(self, compare) }
    }
}

fn shared_sort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let order = sorted_positions(items.len(), &|left, right| compare(&items[left], &items[right]));
    permute(order, &mut |left, right| items.swap(left, right));
}

#[inline(never)]
fn sorted_positions(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if len < 2 {
        return Vec::new();
    }
    let mut order = Vec::from_iter(0..len);
    order.sort_unstable_by(|&left, &right| compare(left, right).then(left.cmp(&right)));
    order
}

/// Brings the item at `order[position]` to each `position`, cycle by cycle.
#[inline(never)]
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut position = start;
        loop {
            let source = core::mem::replace(&mut order[position], position);
            if source == start {
                break;
            }
            swap(position, source);
            position = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_sort_is_the_stable_one() {
        for len in 0..=6 {
            for digits in 0..4usize.pow(len) {
                let mut items = Vec::from_iter((0..len).map(|place| (digits >> (2 * place) & 3, place)));
                let mut expected = items.clone();
                expected.sort_by_key(|item| item.0);
                shared_sort(&mut items, |left, right| left.0.cmp(&right.0));
                assert_eq!(items, expected);
            }
        }
    }
}
