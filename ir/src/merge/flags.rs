//! Joins the inputs' named metadata. Lists are concatenated, and each module flag says how its values combine.

use super::{Part, PartData};
use crate::metadata::{Metadata, NamedMetadata, Node};
use crate::*;
use alloc::string::String;
use alloc::vec::Vec;

const FLAGS: &[u8] = b"llvm.module.flags";

const MUST_AGREE: i64 = 1;
const OVERRIDE: i64 = 4;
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
    fn field<'a>(flag: Node<'a>, index: usize) -> (Option<i64>, Option<&'a [u8]>) {
        flag.element(index).map_or((None, None), |node| (node.int(), node.string()))
    }
    // Each flag, and how many inputs have it.
    let mut merged: Vec<(Node<'_>, usize)> = Vec::new();
    let mut positions = HashMap::default();
    for flag in all.iter().map(|&handle| module.metadata.node(handle)) {
        let name = field(flag, 1).1.unwrap_or_default();
        let position = *positions.entry(name).or_insert_with(|| {
            merged.push((flag, 0));
            merged.len() - 1
        });
        let (kept, count) = &mut merged[position];
        let (old, new) = (field(*kept, 2), field(flag, 2));
        let replaces = match (field(*kept, 0).0, field(flag, 0).0) {
            (Some(OVERRIDE), _) => false,
            (_, Some(OVERRIDE)) => true,
            (Some(MAXIMUM), _) => new > old,
            (Some(MINIMUM), _) => new < old,
            (Some(MUST_AGREE), _) if new != old => {
                bail!("cannot merge modules that disagree on the flag `{}`", String::from_utf8_lossy(name))
            }
            _ => false,
        };
        (*kept, *count) = (if replaces { flag } else { *kept }, *count + 1);
    }
    // A promise holds for the whole only if every input makes it.
    let is_promise = |flag| field(flag, 0).0 == Some(MINIMUM) || field(flag, 1).1 == Some(b"PIE Level");
    Ok(merged
        .into_iter()
        .filter(|&(flag, count)| count >= inputs || !is_promise(flag))
        .map(|row| row.0.handle)
        .collect())
}
