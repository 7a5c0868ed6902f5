//! The names and numbers of a function's values and blocks, which share one namespace.

use super::BodyParser;
use crate::read::text::lexer::Identifier;
use crate::read::text::parser::Parser;
use crate::*;
use alloc::vec::Vec;
use core::hash::BuildHasher;
use hashbrown::HashTable;

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(Block),
}

#[derive(Default)]
pub struct Locals<'a> {
    /// The numbers below `dense_limit`. Numbers may have gaps, so a huge one must not size this table.
    numbered: Vec<Option<Local>>,
    dense_limit: usize,
    /// The rest, in order of appearance, so that the recent ones lie together.
    others: Vec<Named<'a>>,
    /// Positions in `others`.
    index: HashTable<u32>,
    /// What the next definition without a name gets.
    next_number: u32,
    /// What was used before its definition, and where.
    forward: Vec<(Local, usize)>,
}

struct Named<'a> {
    name: Identifier<'a>,
    hash: u64,
    local: Option<Local>,
}

/// Front ends number their names in order. Those that differ only in their last digit get neighbouring buckets, so that
/// a huge function misses the cache for one name in ten.
fn neighbourly_hash(name: &Identifier<'_>) -> u64 {
    /// Where the bits start that the table compares before it asks for a name.
    const TAG_SHIFT: u32 = 57;
    let text = name.name();
    let Some(last) = text.iter().rposition(u8::is_ascii_digit) else { return Hasher::default().hash_one(name) };
    let digit = u64::from(text[last] - b'0');
    Hasher::default().hash_one((&text[..last], &text[last + 1..])).wrapping_add(digit << TAG_SHIFT | digit)
}

impl<'a> Locals<'a> {
    /// Prepares for a function of `len` bytes.
    pub fn reset(&mut self, len: usize) {
        self.numbered.clear();
        self.dense_limit = len;
        // Clearing takes time in proportion to the capacity, which one huge function may have left behind.
        if self.index.capacity() > len.max(1 << 12) {
            self.index = HashTable::new();
        }
        self.index.clear();
        self.others.clear();
        self.next_number = 0;
        self.forward.clear();
    }

    #[inline(always)]
    fn slot(&mut self, name: Identifier<'a>) -> &mut Option<Local> {
        match name {
            Identifier::Number(number) if (number as usize) < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(2 * number as usize + 16, None);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.other_slot(name),
        }
    }

    fn other_slot(&mut self, name: Identifier<'a>) -> &mut Option<Local> {
        let Self { others, index, .. } = self;
        let hash = neighbourly_hash(&name);
        if index.len() == index.capacity() {
            // The table would grow by itself, but it would fetch the hashes in no order.
            *index = HashTable::with_capacity(2 * others.len() + 32);
            for (position, named) in (0..).zip(&*others) {
                index.insert_unique(named.hash, position, |&known| others[known as usize].hash);
            }
        }
        let is_same = |&known: &u32| others[known as usize].hash == hash && others[known as usize].name == name;
        let entry = index.entry(hash, is_same, |&known| others[known as usize].hash);
        let position = *entry.or_insert(others.len() as u32).get() as usize;
        if position == others.len() {
            others.push(Named { name, hash, local: None });
        }
        &mut others[position].local
    }

    /// The slot of a definition, which takes the next number if it has no name.
    #[inline(always)]
    fn defining_slot(&mut self, name: Option<Identifier<'a>>, offset: usize) -> Result<&mut Option<Local>> {
        let next = self.next_number;
        let number = match name {
            Some(Identifier::Name(ref text)) if text.is_empty() => next,
            Some(name @ Identifier::Name(_)) => return Ok(self.slot(name)),
            Some(Identifier::Number(number)) => number,
            None => next,
        };
        ensure_at!(number >= next, offset, "numbers must rise: this must be `%{next}` or more");
        ensure_at!(number < u32::MAX, offset, "the number is too large");
        self.next_number = number + 1;
        Ok(self.slot(Identifier::Number(number)))
    }

    pub fn define_argument(&mut self, name: Option<Identifier<'a>>, value: Value, offset: usize) -> Result<()> {
        let earlier = self.defining_slot(name, offset)?.replace(Local::Value(value));
        ensure_at!(earlier.is_none(), offset, "two parameters have this name");
        Ok(())
    }
}

/// The name to store for a definition, if it has one and names are wanted.
#[inline(always)]
pub fn kept_name(parser: &Parser<'_>, name: Option<&Identifier<'_>>) -> Option<Str> {
    match name? {
        Identifier::Name(name) if parser.options.names && !name.is_empty() => Some(parser.module.string(name)),
        _ => None,
    }
}

impl<'a> BodyParser<'a, '_> {
    /// A use of `%value`.
    #[inline]
    pub(super) fn local_value(&mut self, ty: Type) -> Result<Value> {
        let (start, name) = (self.parser.lexer.offset(), self.parser.lexer.identifier(b'%')?);
        let slot = self.scratch.locals.slot(name);
        match *slot {
            Some(Local::Value(value)) if self.function.ty(value) == ty => Ok(value),
            Some(Local::Value(value)) => Err(self.wrong_type(start, self.function.ty(value), ty)),
            Some(Local::Block(_)) => Err(self.wrong_type(start, Type::LABEL, ty)),
            None => {
                let value = self.function.add_value(ty);
                *slot = Some(Local::Value(value));
                self.scratch.locals.forward.push((Local::Value(value), start));
                Ok(value)
            }
        }
    }

    /// A use of `%block`.
    pub(super) fn local_block(&mut self) -> Result<Block> {
        let (start, name) = (self.parser.lexer.offset(), self.parser.lexer.identifier(b'%')?);
        let slot = self.scratch.locals.slot(name);
        match *slot {
            Some(Local::Block(block)) => Ok(block),
            Some(Local::Value(value)) => Err(self.wrong_type(start, self.function.ty(value), Type::LABEL)),
            None => {
                let block = self.function.add_block();
                *slot = Some(Local::Block(block));
                self.scratch.locals.forward.push((Local::Block(block), start));
                Ok(block)
            }
        }
    }

    /// The result of the row that starts at `offset` and is about to be added.
    #[inline]
    pub(super) fn define_value(&mut self, name: Option<Identifier<'a>>, ty: Type, offset: usize) -> Result<Value> {
        let kept = kept_name(self.parser, name.as_ref());
        let slot = self.scratch.locals.defining_slot(name, offset)?;
        let value = match *slot {
            None => self.function.add_value(ty),
            Some(Local::Value(value)) if self.function.def(value) == Def::Unset && self.function.ty(value) == ty => {
                value
            }
            Some(earlier) => return Err(self.conflict(earlier, ty, offset)),
        };
        *slot = Some(Local::Value(value));
        if kept.is_some() {
            self.function.set_value_name(value, kept);
        }
        Ok(value)
    }

    pub(super) fn define_block(&mut self, name: Option<Identifier<'a>>, offset: usize) -> Result<Block> {
        let kept = kept_name(self.parser, name.as_ref());
        let slot = self.scratch.locals.defining_slot(name, offset)?;
        let block = match *slot {
            None => self.function.add_block(),
            Some(Local::Block(block)) if self.function.rows(block).is_empty() => block,
            Some(earlier) => return Err(self.conflict(earlier, Type::LABEL, offset)),
        };
        *slot = Some(Local::Block(block));
        self.function.set_block_name(block, kept);
        Ok(block)
    }

    fn is_defined(&self, local: Local) -> bool {
        match local {
            Local::Value(value) => self.function.def(value) != Def::Unset,
            Local::Block(block) => !self.function.rows(block).is_empty(),
        }
    }

    pub(super) fn check_forward_references(&self) -> Result<()> {
        match self.scratch.locals.forward.iter().find(|&&(local, _)| !self.is_defined(local)) {
            Some(&(_, offset)) => Err(error!("`%{}` is not defined", self.name_at(offset)?).at_offset(offset)),
            None => Ok(()),
        }
    }

    /// Ties the labels that the outline gave out to their blocks.
    pub(super) fn add_labels(&mut self, global: Global) -> Result<()> {
        for (label, &offset) in self.parser.symbols.label_offsets.get(&global).into_iter().flat_map(Column::entries) {
            let name = self.name_at(offset)?;
            let Some(Local::Block(block)) = *self.scratch.locals.slot(name.clone()) else {
                return Err(error!("the function has no block `%{name}`").at_offset(offset));
            };
            self.function.add_label(label, block);
        }
        Ok(())
    }

    fn name_at(&self, offset: usize) -> Result<Identifier<'a>> {
        self.parser.lexer.at(offset).identifier(b'%')
    }

    #[cold]
    fn wrong_type(&self, offset: usize, found: Type, expected: Type) -> Error {
        match self.name_at(offset) {
            Ok(name) => self.parser.type_mismatch(format_args!("`%{name}`"), found, expected).at_offset(offset),
            Err(error) => error,
        }
    }

    /// Says why a definition of type `ty` cannot have a name that stands for `earlier`.
    #[cold]
    fn conflict(&self, earlier: Local, ty: Type, offset: usize) -> Error {
        let used = match earlier {
            Local::Value(value) => self.function.ty(value),
            Local::Block(_) => Type::LABEL,
        };
        if self.is_defined(earlier) || used == ty {
            return error!("this name is defined twice").at_offset(offset);
        }
        let (ty, used) = (print::ty(self.parser.module, ty), print::ty(self.parser.module, used));
        error!("this has type `{ty}`, but is used earlier as `{used}`").at_offset(offset)
    }
}
