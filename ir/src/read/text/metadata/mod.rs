//! Metadata in text.
//!
//! The outline notes where each `!N` is defined, and the order of the definitions gives their handles: they are
//! the input's only batch. What is written in place, such as a string or a `DIExpression`, is interned.

mod body;
mod node;

use super::lexer::Lexer;
use super::parser::{Parser, Symbols};
use crate::metadata::{Attachment, Batch, Kind, Metadata, NamedMetadata, UNITS};
use crate::read::ReadOptions;
use crate::read::metadata::Treatment;
use crate::{HashMap, Module, Result, ensure, parallel};
use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::vec::Vec;
use node::{Cells, is_numbered};

/// An attachment that is not dropped: what becomes of it, its kind and its node.
type Kept<'a> = (Treatment, Cow<'a, [u8]>, Metadata);

/// Definitions per task: enough to hide the cost of scheduling it.
const NODES_PER_TASK: usize = 1024;

/// Where a module's metadata is defined.
pub struct Definitions {
    /// The handle of the first node. In a merge, the nodes of earlier inputs come before it.
    first: Metadata,
    nodes: Vec<usize>,
    /// How many definitions at the start have their index as their number, as all do in LLVM's output.
    in_sequence: u32,
    others: HashMap<u32, u32>,
    lists: Vec<(Box<[u8]>, usize)>,
}

impl Definitions {
    pub fn new(first: Metadata) -> Self {
        Self { first, nodes: Vec::new(), in_sequence: 0, others: HashMap::default(), lists: Vec::new() }
    }

    pub fn add_node(&mut self, number: u32, offset: usize) -> Result<()> {
        ensure!(self.find(number).is_none(), "`!{number}` is defined twice");
        let index = self.nodes.len() as u32;
        if (number, self.in_sequence) == (index, index) {
            self.in_sequence += 1;
        } else {
            self.others.insert(number, index);
        }
        self.nodes.push(offset);
        Ok(())
    }

    pub fn add_named(&mut self, name: &[u8], offset: usize) {
        self.lists.push((name.into(), offset));
    }

    pub fn has_units(&self) -> bool {
        self.lists.iter().any(|list| *list.0 == *UNITS)
    }

    #[inline]
    fn find(&self, number: u32) -> Option<u32> {
        if number < self.in_sequence { Some(number) } else { self.others.get(&number).copied() }
    }
}

/// Parses the numbered nodes and the named lists.
pub fn read_tables(module: &mut Module, symbols: &Symbols<'_>, options: ReadOptions) -> Result<()> {
    let new_parser = || Parser::new(module, symbols, options, symbols.text);
    if options.keeps_nodes() {
        let tasks = Vec::from_iter(symbols.metadata.nodes.chunks(NODES_PER_TASK));
        let mut batch = Batch::default();
        for part in parallel::map(tasks, new_parser, Parser::definitions) {
            batch.append(&part?);
        }
        module.metadata.add_batch(batch)?;
    }
    let (mut parser, mut lists) = (new_parser(), Vec::new());
    for (name, offset) in symbols.metadata.lists.iter().filter(|list| options.keeps_list(&list.0)) {
        parser.lexer = parser.lexer.at(*offset);
        lists.push(NamedMetadata { name: name.clone(), nodes: parser.named_list()? });
    }
    drop(parser);
    module.metadata.lists = lists;
    Ok(())
}

/// Fails unless the next top-level item starts at the cursor.
fn expect_end(lexer: Lexer<'_>) -> Result<()> {
    if lexer.is_at_end() || super::outline::starts_item(lexer) { Ok(()) } else { Err(lexer.expected("the next item")) }
}

impl<'a> Parser<'a> {
    fn definitions(&mut self, offsets: &[usize]) -> Result<Batch> {
        let (mut batch, mut cells) = (Batch::default(), Cells::new());
        for &offset in offsets {
            self.lexer = self.lexer.at(offset);
            cells.clear();
            let distinct = self.lexer.eat_word("distinct");
            let kind = self.node(&mut cells, 0)?;
            expect_end(self.lexer)?;
            batch.push_row(kind, distinct, &cells);
        }
        Ok(batch)
    }

    fn named_list(&mut self) -> Result<Vec<Metadata>> {
        self.lexer.expect(b'!')?;
        self.lexer.expect(b'{')?;
        let (mut nodes, mut first) = (Vec::new(), true);
        while self.lexer.has_element(core::mem::take(&mut first), b'}')? {
            nodes.extend(if self.options.keeps_nodes() { Some(self.metadata_node()?) } else { self.flat_metadata()? });
        }
        expect_end(self.lexer).map(|()| nodes)
    }

    /// Metadata that is neither a string nor a constant.
    fn metadata_node(&mut self) -> Result<Metadata> {
        if self.lexer.peek() != b'!' || self.lexer.peek_at(1) == b'"' {
            return Err(self.lexer.expected("a metadata node"));
        }
        self.metadata(0)
    }

    /// Metadata, when the module's nodes are not kept. `None` unless it is a leaf or a tuple of leaves.
    fn flat_metadata(&mut self) -> Result<Option<Metadata>> {
        let is_leaf = |lexer: &Lexer<'_>| lexer.peek() != b'!' || lexer.peek_at(1) == b'"';
        if is_leaf(&self.lexer) {
            return self.metadata(0).map(Some);
        }
        let mut start = self.lexer;
        if is_numbered(&start) {
            start = start.at(self.symbols.metadata.nodes[self.definition()? as usize]);
            start.eat_word("distinct");
        } else {
            self.skip_metadata()?;
        }
        if let Some(&known) = self.seen_flat_metadata.get(&start.offset()) {
            return Ok(known);
        }
        let after = core::mem::replace(&mut self.lexer, start);
        let (mut is_flat, mut cells) = (self.lexer.eat(b'!') && self.lexer.eat(b'{'), Cells::new());
        while is_flat && self.lexer.has_element(cells.is_empty(), b'}')? {
            is_flat = is_leaf(&self.lexer);
            if is_flat {
                cells.push(self.metadata_or_null(0)?);
            }
        }
        self.lexer = after;
        let tuple = is_flat.then(|| self.module.metadata.intern(Kind::Tuple, &cells));
        self.seen_flat_metadata.insert(start.offset(), tuple);
        Ok(tuple)
    }

    /// `!kind !node` on a global.
    pub fn attachment(&mut self) -> Result<Option<Attachment>> {
        let found = self.any_attachment()?.filter(|found| found.0 != Treatment::Assignment);
        Ok(found.map(|(_, kind, node)| Attachment { kind: self.module.string(&kind), node }))
    }

    /// `!kind !node`, unless it is dropped.
    #[inline]
    fn any_attachment(&mut self) -> Result<Option<Kept<'a>>> {
        let kind = self.lexer.metadata_name().ok_or_else(|| self.lexer.expected("an attachment, such as `!dbg !0`"))?;
        match self.options.treatment(&kind) {
            Treatment::Drop => self.skip_metadata().map(|()| None),
            Treatment::Mark => {
                self.skip_metadata()?;
                Ok(Some((Treatment::Mark, kind, self.module.metadata.intern(Kind::Tuple, &[]))))
            }
            treatment => Ok(Some((treatment, kind, self.metadata_node()?))),
        }
    }

    fn skip_metadata(&mut self) -> Result<()> {
        if is_numbered(&self.lexer) {
            return self.definition().map(drop);
        } else if self.lexer.peek() != b'!' {
            return Err(self.lexer.expected("a metadata node"));
        }
        self.lexer.skip_token()?;
        self.lexer.skip_group()
    }
}
