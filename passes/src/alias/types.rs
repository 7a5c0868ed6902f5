//! Type-based alias analysis, from `!tbaa` tags in the struct-path format.

use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::metadata::{Metadata, Node};
use pilaster_ir::{Column, HashMap, entity};

/// How deep type descriptors may nest. Deeper ones, and so cyclic ones, say nothing.
const MAX_HEIGHT: u32 = 48;

entity! {
    /// A type descriptor. Equal ones have one handle, which metadata does not promise.
    unordered Descriptor
}

/// An access of type `access` at `offset` in an object of type `base`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Tag {
    base: Descriptor,
    access: Descriptor,
    offset: u32,
}

/// Each field's offset and type. A scalar type has one field: the more general type that may stand for it.
type Fields = Box<[(u32, Descriptor)]>;

#[derive(Default)]
pub struct TypeTree {
    descriptors: Column<Descriptor, (Fields, u32)>,
    by_content: HashMap<(Box<[u8]>, Fields), Descriptor>,
    by_handle: HashMap<Metadata, Descriptor>,
}

impl TypeTree {
    pub fn tag(&mut self, node: Node<'_>) -> Option<Tag> {
        let (base, access) = (self.descriptor(node.element(0)?, 0)?, self.descriptor(node.element(1)?, 0)?);
        Some(Tag { base, access, offset: node.element(2)?.int()?.try_into().ok()? })
    }

    fn descriptor(&mut self, node: Node<'_>, depth: u32) -> Option<Descriptor> {
        if let Some(&known) = self.by_handle.get(&node.handle) {
            return Some(known);
        }
        let (name, mut fields) = (node.element(0)?.string().filter(|_| depth <= MAX_HEIGHT)?, Vec::new());
        for index in (1..node.elements().len()).step_by(2) {
            let offset = node.element(index + 1).map_or(Some(0), |offset| offset.int()?.try_into().ok())?;
            fields.push((offset, self.descriptor(node.element(index)?, depth + 1)?));
        }
        let height = fields.iter().map(|&(_, field)| self.descriptors[field].1 + 1).max().unwrap_or(0);
        if height > MAX_HEIGHT {
            return None;
        }
        let entry = self.by_content.entry((name.into(), fields[..].into()));
        let descriptor = *entry.or_insert_with(|| self.descriptors.push((fields.into(), height)));
        self.by_handle.insert(node.handle, descriptor);
        Some(descriptor)
    }

    /// Whether the two accesses may touch the same memory.
    pub fn may_alias(&self, first: Tag, second: Tag) -> bool {
        if first == second {
            return true;
        }
        let Some(common) = self.common_type(first.access, second.access) else { return true };
        self.reaches(first, second, common).or_else(|| self.reaches(second, first, common)).unwrap_or(false)
    }

    fn common_type(&self, mut first: Descriptor, mut second: Descriptor) -> Option<Descriptor> {
        while first != second {
            let higher = if self.descriptors[first].1 >= self.descriptors[second].1 { &mut first } else { &mut second };
            *higher = self.descriptors[*higher].0.first()?.1;
        }
        Some(first)
    }

    /// If the path of `outer` passes the base type of `inner`, whether they meet.
    fn reaches(&self, outer: Tag, inner: Tag, common: Descriptor) -> Option<bool> {
        if outer.base == outer.access && outer.access == common {
            return Some(true);
        }
        let (mut ty, mut offset) = (outer.base, outer.offset);
        while ty != inner.base {
            let fields = &self.descriptors[ty].0;
            let &(start, field) = fields[..fields.partition_point(|field| field.0 <= offset)].last()?;
            (ty, offset) = (field, offset.saturating_sub(start));
        }
        Some(offset == inner.offset || ty == outer.access || inner.base == inner.access)
    }
}
