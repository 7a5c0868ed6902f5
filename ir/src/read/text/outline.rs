//! Finds and names a module's top-level items without parsing them.
//!
//! An item ends where the next begins: at one of a few keywords or at `name =`, outside all brackets. So line
//! breaks mean nothing here, as everywhere else.

use super::lexer::{Identifier, Lexer};
use super::metadata::Definitions;
use super::parser::{Symbol, Symbols, TypeDefinition};
use crate::*;
use alloc::vec::Vec;
use hashbrown::hash_map::Entry;

/// A module's names, and the items that are still to be parsed.
pub struct Outline<'a> {
    pub symbols: Symbols<'a>,
    pub types: Column<TypeDefinition, Item>,
    pub attribute_groups: Vec<Item>,
    pub globals: Column<Global, (Name, Item)>,
}

/// The offsets of an item's first token and of the next item's.
#[derive(Clone, Copy)]
pub struct Item {
    pub start: usize,
    pub end: usize,
}

impl Item {
    /// Checks that a parser has consumed exactly this item.
    pub fn expect_end(self, lexer: Lexer<'_>) -> Result<()> {
        if lexer.offset() == self.end { Ok(()) } else { Err(lexer.expected("the end of the definition")) }
    }
}

/// Outlines the text, and stores in `module` the items that refer to nothing else.
pub fn read<'a>(text: Lexer<'a>, module: &mut Module) -> Result<Outline<'a>> {
    let symbols = Symbols::new(text, Definitions::new(module.metadata.next_batch()));
    let mut outline = Outline { symbols, types: Column::new(), attribute_groups: Vec::new(), globals: Column::new() };
    let mut lexer = text;
    while !lexer.is_at_end() {
        if !starts_item(lexer) {
            return Err(not_an_item(lexer));
        }
        let start = lexer;
        lexer.skip_group()?;
        while !lexer.is_at_end() && !starts_item(lexer) {
            lexer.skip_group()?;
        }
        outline.add(module, start, Item { start: start.offset(), end: lexer.offset() })?;
    }
    outline.find_labels()?;
    Ok(outline)
}

pub fn starts_item(mut lexer: Lexer<'_>) -> bool {
    match lexer.peek() {
        sigil @ (b'@' | b'%' | b'$' | b'^') => lexer.identifier(sigil).is_ok() && lexer.peek() == b'=',
        b'!' => (lexer.metadata_name().is_some() || lexer.skip_token().is_ok()) && lexer.peek() == b'=',
        _ => match lexer.word() {
            b"define" | b"declare" | b"attributes" | b"source_filename" | b"module" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            b"target" => lexer.peek() != b'(',
            _ => false,
        },
    }
}

#[cold]
fn not_an_item(lexer: Lexer<'_>) -> Error {
    let starts_c = ["int", "void", "char", "static", "extern", "typedef", "struct", "const", "unsigned", "namespace"];
    let is_directive = lexer.peek() == b'#' && lexer.peek_at(1).is_ascii_lowercase();
    if is_directive || [lexer.peek(), lexer.peek_at(1)] == *b"//" || starts_c.iter().any(|word| lexer.is_word(word)) {
        return lexer.error("this looks like C or C++ source, not LLVM IR; `clang -c -emit-llvm` turns it into IR");
    }
    lexer.expected("a top-level item of LLVM IR, such as `define` or `@name =`")
}

impl<'a> Outline<'a> {
    fn add(&mut self, module: &mut Module, mut lexer: Lexer<'a>, item: Item) -> Result<()> {
        match lexer.peek() {
            b'@' => self.add_global(module, lexer, item, None),
            b'%' => {
                let (start, name) = (lexer, lexer.identifier(b'%')?);
                match self.symbols.type_names.entry(name) {
                    Entry::Occupied(entry) => {
                        return Err(start.error(format_args!("`%{}` is defined twice", entry.key())));
                    }
                    Entry::Vacant(entry) => entry.insert(self.types.push(item)),
                };
                self.symbols.types.push(None);
                Ok(())
            }
            b'$' => self.add_comdat(module, lexer, item),
            b'!' => self.add_metadata(lexer),
            // A ThinLTO summary says nothing about the code.
            b'^' => Ok(()),
            _ => match lexer.word() {
                keyword @ (b"define" | b"declare") => {
                    while lexer.peek() != b'@' {
                        if lexer.offset() >= item.end {
                            return Err(lexer.at(item.start).error("the function has no `@name`"));
                        }
                        lexer.skip_group()?;
                    }
                    self.add_global(module, lexer, item, Some(keyword == b"define"))
                }
                b"attributes" => {
                    self.attribute_groups.push(item);
                    Ok(())
                }
                // The order of uses has no meaning here.
                b"uselistorder" | b"uselistorder_bb" => Ok(()),
                keyword => add_module_property(module, keyword, lexer, item),
            },
        }
    }

    /// `lexer` is on the name. `has_body` is `None` for anything but a function.
    fn add_global(&mut self, module: &mut Module, lexer: Lexer<'a>, item: Item, has_body: Option<bool>) -> Result<()> {
        let name = { lexer }.identifier(b'@')?;
        let symbol = match (has_body, Symbol::built_in(name.name())) {
            (Some(true), _) if name.name().starts_with(b"llvm.") => {
                return Err(lexer.error("an intrinsic cannot have a body"));
            }
            (Some(false), Some(symbol)) => symbol,
            _ => Symbol::Global(self.globals.push((module.add_name(name.name()), item))),
        };
        match self.symbols.globals.entry(name) {
            Entry::Occupied(entry) => Err(lexer.error(format_args!("`@{}` is defined twice", entry.key()))),
            Entry::Vacant(entry) => {
                entry.insert(symbol);
                Ok(())
            }
        }
    }

    fn add_comdat(&mut self, module: &mut Module, mut lexer: Lexer<'a>, item: Item) -> Result<()> {
        let start = lexer;
        let Identifier::Name(name) = lexer.identifier(b'$')? else { return Err(start.error("a comdat needs a name")) };
        lexer.expect(b'=')?;
        lexer.expect_word("comdat")?;
        let selection = lexer.expect_keyword("a comdat's selection kind, such as `any`", Selection::from_name)?;
        let data = ComdatData { name: module.add_name(&name), selection };
        if self.symbols.comdats.insert(name, module.comdats.push(data)).is_some() {
            return Err(start.error("the comdat is defined twice"));
        }
        item.expect_end(lexer)
    }

    fn add_metadata(&mut self, mut lexer: Lexer<'a>) -> Result<()> {
        let start = lexer;
        if let Some(name) = lexer.metadata_name() {
            lexer.expect(b'=')?;
            self.symbols.metadata.add_named(&name, lexer.offset());
            return Ok(());
        }
        let Identifier::Number(number) = lexer.identifier(b'!')? else {
            return Err(start.expected("`!` and a number"));
        };
        lexer.expect(b'=')?;
        self.symbols.metadata.add_node(number, lexer.offset()).map_err(|error| error.at_offset(start.offset()))
    }

    /// Gives a label to each block that a `blockaddress` names. A body must know them whatever else is read.
    fn find_labels(&mut self) -> Result<()> {
        let finder = memchr::memmem::Finder::new("blockaddress");
        for index in 0..self.globals.len() {
            let item = self.globals[Global::new(index)].1;
            let mut lexer = self.symbols.text.at(item.start);
            if finder.find(lexer.at(item.end).since(item.start)).is_none() {
                continue;
            }
            while lexer.offset() < item.end {
                if lexer.eat_word("blockaddress") { self.add_label(&mut lexer)? } else { lexer.skip_token()? }
            }
        }
        Ok(())
    }

    fn add_label(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        lexer.expect(b'(')?;
        let function = lexer.identifier(b'@')?;
        lexer.expect(b',')?;
        let (offset, block) = (lexer.offset(), lexer.identifier(b'%')?);
        let Symbols { globals, labels, label_offsets, .. } = &mut self.symbols;
        if let Some(&Symbol::Global(function)) = globals.get(&function) {
            labels.entry((function, block)).or_insert_with(|| label_offsets.entry(function).or_default().push(offset));
        }
        Ok(())
    }
}

/// `lexer` is past `keyword`, the item's first word.
fn add_module_property(module: &mut Module, keyword: &[u8], mut lexer: Lexer<'_>, item: Item) -> Result<()> {
    let property = match keyword {
        b"module" => {
            lexer.expect_word("asm")?;
            let line = lexer.string()?;
            module.assembly.extend_from_slice(&line);
            module.assembly.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            return item.expect_end(lexer);
        }
        b"source_filename" => &mut module.source_filename,
        _ if lexer.eat_word("triple") => &mut module.triple,
        _ if lexer.eat_word("datalayout") => &mut module.data_layout,
        _ => return Err(lexer.expected("`triple` or `datalayout`")),
    };
    lexer.expect(b'=')?;
    *property = lexer.string()?.into_owned();
    item.expect_end(lexer)
}
