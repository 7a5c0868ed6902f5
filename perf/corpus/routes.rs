//! The standard collections at work: shortest paths, grouping and sorting on a generated map.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};

/// Without a random seed, so that every run does the same work.
type Roads = HashMap<Town, Vec<(Town, u32)>, BuildHasherDefault<DefaultHasher>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Town(u16, u16);

const SIDE: u16 = 160;

fn roads() -> Roads {
    let mut state = 1u64;
    let mut length = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % 100
    };
    let mut roads = Roads::default();
    for town in (0..SIDE).flat_map(|x| (0..SIDE).map(move |y| Town(x, y))) {
        for other in [Town((town.0 + 1) % SIDE, town.1), Town(town.0, (town.1 + 1) % SIDE)] {
            let Some(length) = length().checked_sub(15) else { continue };
            roads.entry(town).or_default().push((other, length));
            roads.entry(other).or_default().push((town, length));
        }
    }
    roads
}

fn distances(roads: &Roads, start: Town) -> BTreeMap<Town, u32> {
    let (mut settled, mut frontier) = (BTreeMap::new(), BinaryHeap::from([Reverse((0, start))]));
    while let Some(Reverse((distance, town))) = frontier.pop() {
        if settled.contains_key(&town) {
            continue;
        }
        settled.insert(town, distance);
        let onward = roads.get(&town).into_iter().flatten();
        frontier.extend(onward.map(|&(other, length)| Reverse((distance + length, other))));
    }
    settled
}

fn most_hops(roads: &Roads, start: Town) -> u32 {
    let mut seen = vec![[false; SIDE as usize]; SIDE as usize];
    let (mut queue, mut most) = (VecDeque::from([(start, 0)]), 0);
    while let Some((town, hops)) = queue.pop_front() {
        if !std::mem::replace(&mut seen[usize::from(town.0)][usize::from(town.1)], true) {
            most = hops;
            queue.extend(roads.get(&town).into_iter().flatten().map(|&(other, _)| (other, hops + 1)));
        }
    }
    most
}

fn main() {
    let roads = roads();
    let percent: u16 = std::env::args().nth(1).map_or(100, |text| text.parse().expect("a percentage"));
    let (mut hops, mut sum, mut bands) = (0, 0u64, BTreeMap::<String, usize>::new());
    for start in (0..(24 * percent).div_ceil(100)).map(|index| Town(index * 37 % SIDE, index * 11 % SIDE)) {
        hops += most_hops(&roads, start);
        let mut ranking = Vec::from_iter(distances(&roads, start));
        ranking.sort_by_key(|&(town, distance)| (Reverse(distance), town));
        sum = ranking.iter().step_by(97).fold(sum, |sum, &(town, _)| sum.wrapping_mul(31).wrapping_add(town.0.into()));
        for band in ranking.chunk_by(|a, b| a.1 / 100 == b.1 / 100) {
            *bands.entry(format!("{:05}", band[0].1 / 100 * 100)).or_default() += band.len();
        }
    }
    println!("{hops} {sum:016x} {:?}", bands.iter().max_by_key(|(_, towns)| **towns));
}
