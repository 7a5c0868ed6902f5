//! Joins the inputs' named metadata. Lists are concatenated, and each module flag says how its values combine.

use super::{Part, PartData};
use crate::metadata::{Cell, Kind, Metadata, NamedMetadata, Node};
use crate::*;
use alloc::string::String;
use alloc::vec::Vec;

const FLAGS: &[u8] = b"llvm.module.flags";

const MUST_AGREE: i64 = 1;
const REQUIRE: i64 = 3;
const OVERRIDE: i64 = 4;
const APPEND: i64 = 5;
const APPEND_UNIQUE: i64 = 6;
const MAXIMUM: i64 = 7;
const MINIMUM: i64 = 8;

pub(super) fn merge_lists(module: &Module, parts: &Column<Part, PartData>) -> Result<Vec<NamedMetadata>> {
    let mut lists: Vec<NamedMetadata> = Vec::new();
    let mut positions = HashMap::default();
    for list in parts.iter().flat_map(|part| &part.lists) {
        let position = *positions.entry(&list.name).or_insert_with(|| {
            lists.push(NamedMetadata { name: list.name.clone(), nodes: Vec::new() });
            lists.len() - 1
        });
        lists[position].nodes.extend(&list.nodes);
    }
    for list in lists.iter_mut().filter(|list| *list.name == *FLAGS) {
        list.nodes = merge_flags(module, &list.nodes, parts.len())?;
    }
    Ok(lists)
}

fn merge_flags(module: &Module, all: &[Metadata], inputs: usize) -> Result<Vec<Metadata>> {
    // The inputs' flags by name. A requirement is a condition on another flag, and its own name means nothing.
    let (mut groups, mut positions) = (Vec::<Vec<Node<'_>>>::new(), HashMap::default());
    for flag in all.iter().map(|&handle| module.metadata.node(handle)) {
        let position = match behaviour(flag) {
            Some(REQUIRE) => groups.len(),
            _ => *positions.entry(name(flag)).or_insert(groups.len()),
        };
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(flag);
    }
    // A promise holds for the whole only if every input makes it.
    let is_promise = |&flag: &Node<'_>| behaviour(flag) == Some(MINIMUM) || name(flag) == b"PIE Level";
    groups.retain(|group| group.len() >= inputs || !group.iter().all(is_promise));
    groups.iter().map(|group| combine(module, group)).collect()
}

/// The one flag that stands for several of the same name.
fn combine(module: &Module, flags: &[Node<'_>]) -> Result<Metadata> {
    let with = |wanted| flags.iter().copied().filter(move |&flag| behaviour(flag) == Some(wanted));
    let agreed = |mut rivals: Vec<Node<'_>>| {
        rivals.dedup_by_key(|&mut flag| value(flag));
        let shown = String::from_utf8_lossy(name(rivals[0]));
        ensure!(rivals.len() == 1, "cannot merge modules that disagree on the flag `{shown}`");
        Ok(rivals[0].handle)
    };
    let decisive = [OVERRIDE, MAXIMUM, MINIMUM].into_iter().find_map(|wanted| with(wanted).next()).unwrap_or(flags[0]);
    let rewritten = |value: Option<Metadata>| {
        let cells = Vec::from_iter(decisive.cells().take(2).chain([Cell::from(value)]));
        Ok(module.metadata.intern(Kind::Tuple, &cells))
    };
    let values = flags.iter().filter_map(|flag| flag.element(2));
    match behaviour(decisive) {
        Some(OVERRIDE) => agreed(with(OVERRIDE).collect()),
        Some(MUST_AGREE) => agreed(flags.into()),
        Some(MAXIMUM) => rewritten(values.max_by_key(|value| value.int()).map(|value| value.handle)),
        Some(MINIMUM) => rewritten(values.min_by_key(|value| value.int()).map(|value| value.handle)),
        Some(behaviour @ (APPEND | APPEND_UNIQUE)) => {
            let (mut cells, mut seen) = (Vec::new(), HashSet::default());
            for element in values.flat_map(Node::elements) {
                let cell = Cell::from(element.map(|element| element.handle));
                // Equal strings of different inputs have different handles.
                let identity = element.and_then(Node::string).ok_or(cell);
                cells.extend((behaviour == APPEND || seen.insert(identity)).then_some(cell));
            }
            rewritten(Some(module.metadata.intern(Kind::Tuple, &cells)))
        }
        _ => Ok(decisive.handle),
    }
}

fn behaviour(flag: Node<'_>) -> Option<i64> {
    flag.element(0)?.int()
}

fn name(flag: Node<'_>) -> &[u8] {
    flag.element(1).and_then(Node::string).unwrap_or_default()
}

/// A flag's integer or string. Tuples are not compared.
fn value(flag: Node<'_>) -> Option<(Option<i64>, Option<&[u8]>)> {
    flag.element(2).map(|value| (value.int(), value.string()))
}
