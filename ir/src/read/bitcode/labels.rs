//! Finding the blocks whose address is taken. A block's label is its number.
//!
//! A body must know all its labels when it is decoded. Nearly all are in the module's constants or in its
//! own. The rest are in other functions' constants, and finding them takes a search of every body.

use super::Tables;
use super::codes::{block, constant, function};
use super::stream::{Entry, Record};
use crate::{Arrange, Global, HashSet, Label, Result, ensure};
use alloc::vec::Vec;

/// Sorted by [`sort`].
pub type Labels = Vec<(Global, Label)>;

/// Since this version of LLVM, a body says whether another function takes the address of one of its blocks.
const FIRST_TO_ANNOUNCE: u32 = 15;

pub fn sort(labels: &mut Labels) {
    labels.arrange_by_key(|&(function, label)| (function, label.number()));
    labels.dedup();
}

/// The labels of `function`.
pub fn of(labels: &[(Global, Label)], function: Global) -> &[(Global, Label)] {
    let rest = &labels[labels.partition_point(|label| label.0 < function)..];
    &rest[..rest.partition_point(|label| label.0 == function)]
}

impl Tables<'_> {
    pub(super) fn announces_labels(&self) -> bool {
        self.version.is_none_or(|version| version >= FIRST_TO_ANNOUNCE)
    }

    /// The labels that functions other than their own refer to.
    pub(super) fn foreign_labels(&self) -> Result<&Labels> {
        self.foreign_labels.call_once(|| self.search_bodies()).as_ref().map_err(Clone::clone)
    }

    fn search_bodies(&self) -> Result<Labels> {
        let (mut labels, mut announced, record) = (Labels::new(), HashSet::default(), &mut Record::default());
        for (user, span) in self.bodies.entries().filter_map(|(user, span)| Some((user, (*span)?))) {
            let mut cursor = self.stream.enter(span);
            loop {
                match cursor.next(record)? {
                    Entry::Block(span) if span.id == block::CONSTANTS => {
                        let mut constants = self.stream.enter(span);
                        while let Some(code) = constants.next_record(record)? {
                            if let (constant::BLOCK_ADDRESS, &[_, owner, number, ..]) = (code, &**record)
                                && let Some(owner) = self.constants.global(owner).filter(|&owner| owner != user)
                            {
                                labels.push((owner, Label::at(number as u32)));
                            }
                        }
                    }
                    Entry::Record(function::LABEL_USERS) => _ = announced.insert(user),
                    Entry::Record(code) if code != function::DECLARE_BLOCKS && !self.announces_labels() => break,
                    Entry::End => break,
                    _ => {}
                }
            }
        }
        let known = !self.announces_labels() || labels.iter().all(|label| announced.contains(&label.0));
        ensure!(known, "a `blockaddress` names a function that does not list its user");
        sort(&mut labels);
        Ok(labels)
    }
}
