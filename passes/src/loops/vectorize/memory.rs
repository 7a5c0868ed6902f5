//! How each access becomes a vector access, and which trips depend on each other through memory.
//!
//! A vector trip runs each access for all its lanes before the next one. That is wrong where a later access, in an
//! earlier lane, touches the same bytes. A known distance limits the lanes; an unknown one is checked at run time.

use super::graph::{Graph, Kind, Node};
use super::records;
use crate::alias::{ANYWHERE, Place};
use crate::loops::evolution::Evolution;
use crate::loops::linear::Linear;
use crate::loops::{Nest, Shape};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Accesses of a loop. Every two are compared.
const MAX_ACCESSES: usize = 64;
/// Comparisons in front of a loop.
const MAX_CHECKS: usize = 16;
/// The most elements in a step that is loaded whole, to pick its fields apart in registers.
const MAX_GROUP: i64 = 4;
/// Steps and distances are below this, so that their products with a number of lanes are exact.
const MAX_DISTANCE: u64 = 1 << 40;
pub const MAX_LANES: u32 = 32;

pub struct Access {
    pub inst: Inst,
    pub node: Node,
    pub is_store: bool,
    /// Whether only some trips make it.
    pub is_conditional: bool,
    pub size: i64,
    pub address: Evolution,
    pub layout: Layout,
    /// The number of the access in whose place it happens.
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// An access to one address. It happens once: a load in front of the vector loops, and a store behind them.
    Uniform,
    Forward,
    Backward,
    /// A forward store under a mask, to memory that every trip stores to. The other lanes get their old values.
    Blended,
    /// A forward store that stands for all those to its address, one of which every trip makes. Its further operands
    /// are the values and masks of the earlier ones.
    Merged,
    /// A forward access that leaves the lanes outside its mask alone. A store may stand for earlier ones too.
    Masked,
    /// Element `field` of the `fields` in a step. The access `leader` has element 0.
    Group {
        leader: usize,
        field: u32,
        fields: u32,
    },
    /// Each lane is accessed by itself.
    Scattered,
    /// A load of each lane by itself from a table of this type, with a subscript that follows no rule.
    Indexed(Type),
}

pub struct Dependences {
    pub most_lanes: u32,
    pub gaps: Vec<Gap>,
    /// Pairs of regions that must not meet.
    pub disjoint: Vec<[Region; 2]>,
}

/// Two streams with one step, `distance` apart. With one lane they clash for no distance, or for those from `least`
/// to `most`; each further lane moves one of these bounds by the step.
pub struct Gap {
    pub distance: Linear,
    least: i64,
    most: i64,
    step: i64,
    is_reordered: bool,
}

/// All that the accesses from `address` to `size` bytes further touch in the whole loop.
#[derive(Clone, PartialEq)]
pub struct Region {
    pub address: Evolution,
    pub size: i64,
}

impl Gap {
    /// The least and the greatest distance at which a vector trip would go wrong.
    pub fn clashing(&self, lanes: u32) -> (i64, i64) {
        let (near, far) = if self.is_reordered {
            (0, -self.step * i64::from(lanes - 1))
        } else {
            (self.step, self.step * i64::from(lanes - 1))
        };
        (self.least + near.min(far), self.most + near.max(far))
    }
}

impl Access {
    /// Whether each trip overwrites what the one before has stored.
    pub fn is_final_store(&self) -> bool {
        self.is_store && self.layout == Layout::Uniform
    }

    fn step(&self) -> Option<i64> {
        self.address.step.as_constant().filter(|step| step.unsigned_abs() < MAX_DISTANCE)
    }
}

/// Also returns whether a vector trip reads past its last element, so that another trip must follow.
pub fn examine(
    nest: &mut Nest<'_, '_>,
    shape: &Shape,
    graph: &mut Graph,
    most_trips: Option<u64>,
) -> Option<(Dependences, bool)> {
    if graph.accesses.len() > MAX_ACCESSES || graph.assumptions.len() > MAX_CHECKS {
        return None;
    }
    for index in 0..graph.accesses.len() {
        graph.accesses[index].layout = layout(nest, shape, graph, &graph.accesses[index], most_trips)?;
    }
    for access in graph
        .accesses
        .iter()
        .filter(|access| access.is_conditional && !matches!(access.layout, Layout::Masked | Layout::Blended))
    {
        graph.nodes[access.node].operands.truncate(access.is_store.into());
    }
    merge_stores(nest, shape, graph);
    graph.mark_live();
    let (overreads, fields) = (form_groups(shape, graph), records::alike_fields(graph));
    if fields.is_some() {
        records::move_to_leaders(graph);
    }
    let dependences = dependences(nest, graph)?;
    fields.into_iter().for_each(|fields| records::keep_first_field(graph, fields));
    let mut live = graph.accesses.iter().filter(|access| graph.nodes[access.node].is_live());
    graph.is_reversed = live.all(|access| matches!(access.layout, Layout::Backward | Layout::Uniform))
        && !graph.nodes.iter().any(|data| matches!(data.kind, Kind::Previous(_)));
    Some((dependences, overreads))
}

/// Makes one store of those in the arms of a branch, if no trip makes another access between them.
fn merge_stores(nest: &Nest<'_, '_>, shape: &Shape, graph: &mut Graph) {
    for (index, last) in graph
        .accesses
        .iter()
        .enumerate()
        .filter(|(_, access)| access.is_store && matches!(access.layout, Layout::Blended | Layout::Masked))
    {
        let is_same = |own: &Access| own.is_store && (&own.address, own.size) == (&last.address, last.size);
        let may_wait = |store: &Access| {
            let later = reached(nest, shape, nest.block_of(store.inst), &[]);
            let is_passed = |other: &Access| is_same(other) || !later.contains(&nest.block_of(other.inst));
            (store.layout, graph.nodes[store.node].ty) == (last.layout, graph.nodes[last.node].ty)
                && graph.accesses[store.position..index].iter().all(is_passed)
        };
        let earlier = graph.accesses[..index].iter().filter(|store| is_same(store));
        if !graph.accesses[index + 1..].iter().any(is_same) && earlier.clone().all(may_wait) {
            for store in earlier {
                let operands = core::mem::take(&mut graph.nodes[store.node].operands);
                graph.nodes[store.node].kind = Kind::Scalar;
                graph.nodes[last.node].operands.extend(operands);
            }
        }
    }
    for access in graph
        .accesses
        .iter_mut()
        .filter(|access| access.layout == Layout::Blended && graph.nodes[access.node].operands.len() > 2)
    {
        access.layout = Layout::Merged;
    }
}

fn layout(
    nest: &mut Nest<'_, '_>,
    shape: &Shape,
    graph: &Graph,
    access: &Access,
    most_trips: Option<u64>,
) -> Option<Layout> {
    let layout = match access.step() {
        _ if access.layout != Layout::Scattered => access.layout,
        Some(step) if step == access.size => Layout::Forward,
        Some(step) if step == -access.size => Layout::Backward,
        Some(0) => Layout::Uniform,
        step if access.is_store && step?.abs() < access.size => return None,
        _ => Layout::Scattered,
    };
    if !access.is_conditional {
        return Some(layout);
    }
    let stands_in = |other: &&Access| {
        // The address of an indexed load is only that of its table, which it need not touch.
        !matches!(other.layout, Layout::Indexed(_))
            && (&other.address, other.size) == (&access.address, access.size)
            && other.is_store >= access.is_store
    };
    let blocks = SmallVec::<[Block; 4]>::from_iter(
        graph.accesses.iter().filter(stands_in).map(|other| nest.block_of(other.inst)),
    );
    let is_harmless = !reached(nest, shape, shape.header, &blocks).contains(&shape.latch?)
        || (!access.is_store
            && swept(nest, access, most_trips).is_some_and(|all| nest.aliases().is_readable(&all, Align::ONE)));
    match layout {
        _ if is_harmless && !access.is_store => Some(layout),
        Layout::Forward if is_harmless => Some(Layout::Blended),
        Layout::Forward if nest.vectors.has_masked_access && access.size >= 4 => Some(Layout::Masked),
        _ => None,
    }
}

/// The blocks that a trip can reach from `start` without entering one of `barred`.
fn reached(nest: &Nest<'_, '_>, shape: &Shape, start: Block, barred: &[Block]) -> SmallVec<[Block; 8]> {
    let mut reached = SmallVec::<[Block; 8]>::new();
    for &block in shape.blocks.iter().filter(|block| !barred.contains(block)) {
        if block == start || nest.cfg.predecessors(block).iter().any(|source| reached.contains(source)) {
            reached.push(block);
        }
    }
    reached
}

/// All that `access` would touch if every trip made it, if that is known now.
fn swept(nest: &mut Nest<'_, '_>, access: &Access, most_trips: Option<u64>) -> Option<Place> {
    let (start, step) = (&access.address.start, access.step()?);
    let distance = if step == 0 { 0 } else { step.checked_mul(i64::try_from(most_trips? - 1).ok()?)? };
    let base = start.base(nest).filter(|_| start.terms.len() == 1 && distance.unsigned_abs() < MAX_DISTANCE)?;
    let place = nest.aliases().place(base, distance.unsigned_abs() + access.size as u64);
    Some(Place { offset: place.offset.checked_add(start.constant)?.checked_add(distance.min(0))?, ..place })
}

/// Joins the accesses to the fields of one array of records. Loads move up to the first, and stores down to the last.
fn form_groups(shape: &Shape, graph: &mut Graph) -> bool {
    let (mut order, mut overreads) = (Vec::from_iter(0..graph.accesses.len()), false);
    order.arrange_stably_by_key(|&index| graph.accesses[index].address.start.constant);
    for &leader in &order {
        let first = &graph.accesses[leader];
        let is_free = |access: &Access| {
            access.layout == Layout::Scattered && graph.nodes[access.node].is_live() && !access.is_conditional
        };
        let Some(step) = first.step().filter(|&step| is_free(first) && step % first.size == 0) else { continue };
        let fields @ 2..=MAX_GROUP = step / first.size else { continue };
        let member = |field: i64| {
            let is_member = |other: &Access| {
                is_free(other)
                    && (other.is_store, graph.nodes[other.node].ty) == (first.is_store, graph.nodes[first.node].ty)
                    && other.step() == Some(step)
                    && other.address.start.distance_from(&first.address.start) == Some(field * first.size)
            };
            Some((if field == 0 { leader } else { graph.accesses.iter().position(is_member)? }, field as u32))
        };
        let members = SmallVec::<[(usize, u32); 4]>::from_iter((0..fields).filter_map(member));
        let has_tail = members[members.len() - 1].1 as i64 != fields - 1;
        if (first.is_store && members.len() as i64 != fields) || (has_tail && !shape.exits_at_latch()) {
            continue;
        }
        overreads |= has_tail;
        let indices = members.iter().map(|member| member.0);
        let position = if first.is_store { indices.max() } else { indices.min() }.unwrap_or(leader);
        for (index, field) in members {
            let access = &mut graph.accesses[index];
            (access.layout, access.position) = (Layout::Group { leader, field, fields: fields as u32 }, position);
        }
    }
    overreads
}

fn dependences(nest: &mut Nest<'_, '_>, graph: &Graph) -> Option<Dependences> {
    let live = Vec::from_iter(graph.accesses.iter().filter(|access| graph.nodes[access.node].is_live()));
    let place = |access: &&Access| {
        let (base, tag) = (access.address.start.base(nest)?, nest.aliases().accessed(access.inst).tag);
        Some(Place { tag, ..nest.aliases().place(base, ANYWHERE) })
    };
    let places = live.iter().map(place).collect::<Option<Vec<_>>>()?;
    let mut found = Dependences { most_lanes: MAX_LANES, gaps: Vec::new(), disjoint: Vec::new() };
    for (index, first) in live.iter().enumerate() {
        for (other, second) in live.iter().enumerate().skip(index + 1) {
            let is_constant = places[index].constant || places[other].constant;
            if (first.is_store || second.is_store)
                && !is_constant
                && nest.aliases().may_overlap(&places[index], &places[other])
            {
                match first.step().filter(|_| first.step() == second.step()) {
                    _ if [first, second].iter().any(|own| matches!(own.layout, Layout::Indexed(_))) => return None,
                    Some(step) => found.add_gap(first, second, step)?,
                    None => found.add_regions(
                        [first, second].map(|own| Region { address: own.address.clone(), size: own.size }),
                    )?,
                }
            }
        }
    }
    (found.gaps.len() + found.disjoint.len() <= MAX_CHECKS).then_some(found)
}

impl Dependences {
    fn add_gap(&mut self, first: &Access, second: &Access, step: i64) -> Option<()> {
        let mut distance = second.address.start.clone().minus(&first.address.start)?;
        let offset =
            Some(core::mem::take(&mut distance.constant)).filter(|offset| offset.unsigned_abs() < MAX_DISTANCE)?;
        let (least, most) = (1 - second.size - offset, first.size - 1 - offset);
        let is_reordered = first.position > second.position;
        if distance.is_zero() {
            let shift = |trips: u32| i64::from(trips) * if is_reordered { -step } else { step };
            let clashes = |&trips: &u32| (least + shift(trips)..=most + shift(trips)).contains(&0);
            self.most_lanes = (u32::from(!is_reordered)..self.most_lanes).find(clashes).unwrap_or(self.most_lanes);
            return (self.most_lanes > 1).then_some(());
        }
        match self
            .gaps
            .iter_mut()
            .find(|gap| (&gap.distance, gap.step, gap.is_reordered) == (&distance, step, is_reordered))
        {
            Some(gap) => (gap.least, gap.most) = (gap.least.min(least), gap.most.max(most)),
            None => self.gaps.push(Gap { distance, least, most, step, is_reordered }),
        }
        Some(())
    }

    fn add_regions(&mut self, mut pair: [Region; 2]) -> Option<()> {
        let is_alike = |known: &Region, new: &Region| {
            known.address.step == new.address.step && known.address.start.terms == new.address.start.terms
        };
        for known in &mut self.disjoint {
            for _ in 0..2 {
                if is_alike(&known[0], &pair[0]) && is_alike(&known[1], &pair[1]) {
                    return known.iter_mut().zip(&pair).try_for_each(|(known, new)| known.include(new));
                }
                pair.reverse();
            }
        }
        // Where one lies within the other's reach from the start, the check would always fail.
        let [first, second] = &pair;
        let distance = second.address.start.distance_from(&first.address.start);
        distance
            .is_none_or(|distance| distance >= first.size || distance <= -second.size)
            .then(|| self.disjoint.push(pair))
    }
}

impl Region {
    fn include(&mut self, other: &Region) -> Option<()> {
        let (own, others) = (self.address.start.constant, other.address.start.constant);
        let end = own.checked_add(self.size)?.max(others.checked_add(other.size)?);
        (self.address.start.constant, self.size) = (own.min(others), end.checked_sub(own.min(others))?);
        Some(())
    }
}
