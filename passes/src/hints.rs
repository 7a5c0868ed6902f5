//! What a row's attachments say, worked out once per distinct list.

use crate::alias::{Tag, TypeTree};
use crate::facts::{Range, tracked_width};
use pilaster_ir::metadata::{Attachments, Cell, Kind, Node};
use pilaster_ir::{Column, Constant, ConstantKind, HashMap, Module, Type};

/// Attachments that name a scope or an identity, which a copy of the row must not share.
const NOT_COPIED: [&[u8]; 5] = [b"alias.scope", b"noalias", b"llvm.access.group", b"DIAssignID", b"callsite"];
/// Attachments that make the result poison when they are wrong.
const POISONING: [&str; 4] = ["range", "nonnull", "align", "nofpclass"];
/// Attachments that are harmless on a row that runs where it did not before.
const SPECULATED: [&[u8]; 3] = [b"tbaa", b"prof", b"unpredictable"];
const BRANCH_WEIGHTS: &[u8] = b"branch_weights";
/// How many times likelier one edge must be for a branch to count as predictable.
const PREDICTABLE_RATIO: u64 = 50;

#[derive(Default)]
pub struct Hints {
    lists: Column<Attachments, Option<Hint>>,
    weighted: HashMap<(Attachments, [u32; 2]), Attachments>,
    pub types: TypeTree,
}

#[derive(Clone, Copy)]
pub struct Hint {
    /// What a copy of the row may keep.
    pub copied: Attachments,
    /// What the row may keep when it runs in more cases, or stands for another.
    pub speculated: Attachments,
    swapped: Attachments,
    pub tag: Option<Tag>,
    /// What the result lies in, or else the behaviour is undefined.
    pub range: Option<Range>,
    pub noundef: bool,
    /// Whether the attachments can make the result poison.
    pub poisons: bool,
    pub invariant: bool,
    /// The weights of a two-way branch.
    pub weights: Option<[u32; 2]>,
}

impl Hints {
    #[inline]
    pub fn of(&mut self, module: &Module, list: Attachments) -> &Hint {
        self.lists.grown_to(list, None).get_or_insert_with(|| Hint::new(module, &mut self.types, list))
    }

    /// `list`, with these weights for a two-way branch.
    pub fn with_weights(&mut self, module: &Module, list: Attachments, weights: [u32; 2]) -> Attachments {
        *self.weighted.entry((list, weights)).or_insert_with(|| with_weights(module, list, &weights))
    }

    /// `list`, for a branch or `select` whose two ways trade places.
    pub fn swapped(&mut self, module: &Module, list: Attachments) -> Attachments {
        self.of(module, list).swapped
    }
}

impl Hint {
    #[cold]
    fn new(module: &Module, types: &mut TypeTree, list: Attachments) -> Self {
        let get = |kind| module.attachment(list, kind);
        let noundef = get("noundef").is_some();
        let nonnull = get("nonnull").map(|_| Range::between(64, 1, u64::MAX));
        let weights =
            weights(module, list).and_then(|mut all| Some([all.next()?, all.next()?]).filter(|_| all.next().is_none()));
        Self {
            copied: module.filter_attachments(list, |kind, _| !NOT_COPIED.contains(&kind)),
            speculated: module.filter_attachments(list, |kind, _| SPECULATED.contains(&kind)),
            swapped: module.with_swapped_weights(list),
            tag: get("tbaa").and_then(|node| types.tag(node)),
            range: get("range").and_then(|node| listed_range(module, node)).or(nonnull).filter(|_| noundef),
            noundef,
            poisons: !noundef && POISONING.iter().any(|kind| get(kind).is_some()),
            invariant: get("invariant.load").is_some(),
            weights,
        }
    }

    /// The edge of a two-way branch that is hardly ever taken.
    pub fn unlikely_edge(&self) -> Option<usize> {
        let weights = self.weights?.map(u64::from);
        (0..2).find(|&edge| weights[edge] * PREDICTABLE_RATIO < weights[1 - edge])
    }
}

/// The weight of each edge of a branch.
pub fn weights(module: &Module, list: Attachments) -> Option<impl Iterator<Item = u32>> {
    let node = module
        .attachment(list, "prof")
        .filter(|node| node.element(0).and_then(Node::string) == Some(BRANCH_WEIGHTS))?;
    Some(node.elements().filter_map(|element| Some(element?.int()? as u32)))
}

pub fn with_weights(module: &Module, list: Attachments, weights: &[u32]) -> Attachments {
    let weights = weights.iter().map(|&weight| module.wrap_constant(module.int(Type::I32, weight.into())));
    let nodes = [module.metadata.intern_string(BRANCH_WEIGHTS)].into_iter().chain(weights);
    let cells = alloc::vec::Vec::from_iter(nodes.map(Cell::from));
    module.with_attachment(list, "prof", module.metadata.intern(Kind::Tuple, &cells))
}

fn listed_range(module: &Module, node: Node<'_>) -> Option<Range> {
    let bound = |index| node.element(index)?.constant();
    let mut ranges =
        (0..node.elements().len() / 2).map(|pair| half_open(module, bound(2 * pair)?, bound(2 * pair + 1)?));
    let first = ranges.next()??;
    ranges.try_fold(first, |all, range| range.filter(|range| range.mask == all.mask).map(|range| all.union(range)))
}

/// The integers from `start` up to `end`, as `!range` and the `range` attribute give them.
pub fn half_open(module: &Module, start: Constant, end: Constant) -> Option<Range> {
    let bits = tracked_width(module.constants[start].ty)?;
    match (&module.constants[start].kind, &module.constants[end].kind) {
        (&ConstantKind::Int(start), &ConstantKind::Int(end)) => {
            Some(Range::between(bits, start as u64, end.wrapping_sub(1) as u64))
        }
        _ => None,
    }
}
