//! The state that every part of the grammar shares.

use super::attribute::Position;
use super::lexer::{Identifier, Lexer};
use super::metadata;
use crate::read::{ReadOptions, upgrade};
use crate::*;
use alloc::borrow::Cow;
use alloc::vec::Vec;

/// What `@name` stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Global(Global),
    Intrinsic(Intrinsic),
    /// One of `llvm.dbg.*`, whose calls become debug records.
    DebugIntrinsic,
}

impl Symbol {
    /// The meaning of a name that needs no declaration.
    pub fn built_in(name: &[u8]) -> Option<Symbol> {
        if name.starts_with(b"llvm.dbg.") {
            return Some(Symbol::DebugIntrinsic);
        }
        upgrade::intrinsic(name).map(Symbol::Intrinsic)
    }
}

entity! {
    /// A `%name = type` item.
    pub TypeDefinition
}

/// The names of a module's top-level items. Once the module is open, they no longer change.
pub struct Symbols<'a> {
    /// A cursor at the start of the input.
    pub text: Lexer<'a>,
    pub globals: HashMap<Identifier<'a>, Symbol>,
    pub comdats: HashMap<Cow<'a, [u8]>, Comdat>,
    pub type_names: HashMap<Identifier<'a>, TypeDefinition>,
    /// Each is `None` until its definition is parsed.
    pub types: Column<TypeDefinition, Option<Type>>,
    pub attribute_groups: HashMap<u32, Attributes>,
    /// The blocks that some `blockaddress` names.
    pub labels: HashMap<(Global, Identifier<'a>), Label>,
    /// For each function, where the block of each of its labels is first named.
    pub label_offsets: HashMap<Global, Column<Label, usize>>,
    pub metadata: metadata::Definitions,
}

impl<'a> Symbols<'a> {
    pub fn new(text: Lexer<'a>, metadata: metadata::Definitions) -> Self {
        Self {
            text,
            globals: HashMap::default(),
            comdats: HashMap::default(),
            type_names: HashMap::default(),
            types: Column::new(),
            attribute_groups: HashMap::default(),
            labels: HashMap::default(),
            label_offsets: HashMap::default(),
            metadata,
        }
    }
}

/// Parses what means the same everywhere in a module: types, constants, attributes and metadata.
pub struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub module: &'a Module,
    pub symbols: &'a Symbols<'a>,
    pub options: ReadOptions,
    /// How many types and how many constants enclose the cursor.
    pub type_depth: u32,
    pub constant_depth: u32,
    /// Whether anything that was parsed may need [`upgrade::body`].
    pub outdated: bool,
    /// Types that were named before their definitions were parsed. A placeholder stood in for each.
    pub missing_types: Vec<TypeDefinition>,
    /// Globals that were named before they were parsed, with the type and offset of the use.
    pub early_uses: Vec<(Global, Type, usize)>,
    /// What a piece of text meant when it was last seen. These spare allocations and the module's locks.
    pub seen_types: HashMap<&'a [u8], Type>,
    pub seen_attributes: HashMap<(Position, &'a [u8]), AttributeSet>,
    /// By the offset of the tuple.
    pub seen_flat_metadata: HashMap<usize, Option<crate::metadata::Metadata>>,
}

impl<'a> Parser<'a> {
    pub fn new(module: &'a Module, symbols: &'a Symbols<'a>, options: ReadOptions, lexer: Lexer<'a>) -> Self {
        Self {
            lexer,
            module,
            symbols,
            options,
            type_depth: 0,
            constant_depth: 0,
            outdated: false,
            missing_types: Vec::new(),
            early_uses: Vec::new(),
            seen_types: HashMap::default(),
            seen_attributes: HashMap::default(),
            seen_flat_metadata: HashMap::default(),
        }
    }

    /// A quoted string, interned.
    pub fn string(&mut self) -> Result<Str> {
        Ok(self.module.string(&self.lexer.string()?))
    }

    /// Whatever `inner` parses, in parentheses.
    #[inline]
    pub fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.lexer.expect(b'(')?;
        let value = inner(self)?;
        self.lexer.expect(b')')?;
        Ok(value)
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let start = self.lexer;
        Align::new(self.lexer.integer()?).ok_or_else(|| start.error("an alignment must be a power of two, up to 2^32"))
    }

    /// Any of the flags that `opcode` may have.
    #[inline]
    pub fn flags(&mut self, opcode: Opcode) -> Flags {
        let (allowed, mut flags) = (opcode.allowed_flags(), Flags::NONE);
        let look_up = |word: &[u8]| {
            let found = Flags::KEYWORDS.iter().find(|(_, name)| name.as_bytes() == word);
            found.map(|&(flag, _)| flag).filter(|&flag| allowed.contains(flag))
        };
        while allowed != Flags::NONE
            && let Some(flag) = self.lexer.keyword(look_up)
        {
            flags |= flag;
        }
        flags
    }

    /// The predicate of an `icmp` or an `fcmp`.
    #[inline]
    pub fn predicate(&mut self, opcode: Opcode) -> Result<Detail> {
        match opcode {
            Opcode::ICmp => self.lexer.expect_keyword("an `icmp` predicate", IntPredicate::from_name).map(Detail::from),
            _ => self.lexer.expect_keyword("an `fcmp` predicate", FloatPredicate::from_name).map(Detail::from),
        }
    }

    /// Consumes a comma that is followed by another operand, and not by an attachment.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = self.lexer;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.lexer = ahead;
        }
        found
    }

    /// Checks that what starts at `offset` and has the type `found` is what its place needs.
    #[inline]
    pub fn expect_type(&self, found: Type, expected: Type, offset: usize) -> Result<()> {
        if found == expected { Ok(()) } else { Err(self.type_mismatch("this", found, expected).at_offset(offset)) }
    }

    #[cold]
    pub fn type_mismatch(&self, what: impl core::fmt::Display, found: Type, expected: Type) -> Error {
        let (found, expected) = (print::ty(self.module, found), print::ty(self.module, expected));
        error!("{what} has type `{found}`, but `{expected}` is expected")
    }
}

/// Finds `word` in a table of [`crate::spelling`].
pub fn look_up(table: &[(u64, &str)], word: &[u8]) -> Option<u64> {
    table.iter().find(|(_, name)| name.as_bytes() == word).map(|&(value, _)| value)
}
