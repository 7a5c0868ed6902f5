//! The `!kind !node` pairs on instructions and globals.

use super::{Metadata, Node};
use crate::{Module, SmallVec, Str, entity};

entity! {
    /// An interned list of attachments.
    unordered pub Attachments
}

impl Attachments {
    pub const EMPTY: Attachments = Attachments::at(0);
}

/// One `!kind !node` pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Attachment {
    pub kind: Str,
    pub node: Metadata,
}

impl Module {
    pub fn attachment_list(&self, list: &[Attachment]) -> Attachments {
        match list {
            [] => Attachments::EMPTY,
            _ => self.metadata.attachments.intern_with(list, || list.into()),
        }
    }

    /// The nodes that `list` attaches as `kind`, such as `"tbaa"`. Only a global may have several.
    #[inline]
    pub fn attachments_of_kind(&self, list: Attachments, kind: &str) -> impl Iterator<Item = Node<'_>> {
        let pairs = if list == Attachments::EMPTY { &[] } else { &*self.metadata.attachments[list] };
        let pairs = pairs.iter().filter(move |pair| self.text(pair.kind) == kind.as_bytes());
        pairs.map(|pair| self.metadata.node(pair.node))
    }

    /// The node that `list` attaches as `kind`.
    #[inline]
    pub fn attachment(&self, list: Attachments, kind: &str) -> Option<Node<'_>> {
        self.attachments_of_kind(list, kind).next()
    }

    /// The part of `list` that `keep` accepts, given each kind's name and node.
    pub fn filter_attachments(&self, list: Attachments, mut keep: impl FnMut(&[u8], Metadata) -> bool) -> Attachments {
        let pairs = &self.metadata.attachments[list];
        let kept: SmallVec<[Attachment; 8]> =
            pairs.iter().copied().filter(|pair| keep(self.text(pair.kind), pair.node)).collect();
        if kept.len() == pairs.len() { list } else { self.attachment_list(&kept) }
    }

    /// `list` with `node` as its one attachment of `kind`.
    pub fn with_attachment(&self, list: Attachments, kind: &str, node: Metadata) -> Attachments {
        let kind = self.string(kind.as_bytes());
        let others = self.metadata.attachments[list].iter().copied().filter(|pair| pair.kind != kind);
        self.attachment_list(&SmallVec::<[Attachment; 8]>::from_iter(others.chain([Attachment { kind, node }])))
    }
}
