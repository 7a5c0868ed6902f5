//! Types, and the definitions of named ones.

use super::AtOffset;
use super::lexer::Identifier;
use super::outline::Item;
use super::parser::{Parser, Symbols, TypeDefinition};
use crate::read::{ReadOptions, upgrade};
use crate::*;
use alloc::boxed::Box;
use alloc::string::ToString;
use alloc::vec::Vec;

type TypeList = SmallVec<[Type; 16]>;

/// Stands in for a type whose definition is not parsed yet. Any type may have it as a part.
const PLACEHOLDER: Type = Type::I8;
const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

/// Parses each definition after those that it contains. A definition that meets a later one is parsed a second
/// time when all that it needs is there, so a long chain of them takes no deep recursion.
pub fn define_all(
    module: &Module,
    symbols: &mut Symbols<'_>,
    options: ReadOptions,
    items: &Column<TypeDefinition, Item>,
) -> Result<()> {
    let mut waiting = Column::<TypeDefinition, bool>::filled(items.len(), false);
    let mut stack = Vec::from_iter(items.keys().rev());
    while let Some(&definition) = stack.last() {
        if symbols.types[definition].is_some() {
            stack.pop();
            continue;
        }
        let start = symbols.text.at(items[definition].start);
        let (ty, missing) = {
            let mut parser = Parser::new(module, symbols, options, start);
            let ty = parser.type_definition()?;
            items[definition].expect_end(parser.lexer)?;
            (ty, parser.missing_types)
        };
        waiting[definition] = !missing.is_empty();
        if missing.iter().any(|&part| waiting[part]) {
            return Err(start.error("the type contains itself"));
        }
        symbols.types[definition] = missing.is_empty().then_some(ty);
        stack.extend(missing);
    }
    Ok(())
}

impl Parser<'_> {
    fn type_definition(&mut self) -> Result<Type> {
        let start = self.lexer.offset();
        let name = match self.lexer.identifier(b'%')? {
            Identifier::Name(name) => self.module.string(&name),
            Identifier::Number(number) => self.module.string(number.to_string().as_bytes()),
        };
        self.lexer.expect(b'=')?;
        self.lexer.expect_word("type")?;
        if self.lexer.eat_word("opaque") {
            return self.module.types.checked(TypeKind::Opaque { name }).at(start);
        }
        match self.struct_fields()? {
            Some(_) if !self.missing_types.is_empty() => Ok(PLACEHOLDER),
            Some((fields, packed)) => self
                .module
                .types
                .checked(TypeKind::Struct { name: Some(name), fields: fields[..].into(), packed })
                .at(start),
            None => self.ty(),
        }
    }

    /// Any type, `void` included.
    #[inline]
    pub fn ty(&mut self) -> Result<Type> {
        let (start, missing) = (self.lexer.offset(), self.missing_types.len());
        let ty = if self.lexer.eat_word("ptr") {
            if self.lexer.peek() == b'a' { self.pointer_type()? } else { Type::PTR }
        } else if let Some(bits) = self.lexer.integer_type() {
            let valid = (1..=u64::from(MAX_INT_BITS)).contains(&bits);
            ensure_at!(valid, start, "an integer type has 1 to {MAX_INT_BITS} bits");
            Type::int(bits as u32)
        } else {
            self.other_type()?
        };
        if matches!(self.lexer.peek(), b'*' | b'(' | b'a') { self.type_suffixes(ty, start, missing) } else { Ok(ty) }
    }

    /// A type that a value can have.
    #[inline]
    pub fn value_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.lexer.offset(), self.ty()?);
        if ty.is_int() || ty == Type::PTR || (self.module.types.is_first_class(ty) && ty != Type::LABEL) {
            return Ok(ty);
        }
        Err(error!("a value cannot have the type `{}`", print::ty(self.module, ty)).at_offset(start))
    }

    /// The pointer type of an optional `addrspace(N)`.
    pub fn pointer_type(&mut self) -> Result<Type> {
        if self.lexer.eat_word("addrspace") { self.address_space() } else { Ok(Type::PTR) }
    }

    /// The pointer type of the `(N)` after `addrspace`.
    pub fn address_space(&mut self) -> Result<Type> {
        self.parenthesized(|parser| {
            let start = parser.lexer.offset();
            let space = match parser.lexer.peek() {
                b'"' => parser.symbolic_address_space()?,
                _ => parser.lexer.integer()?,
            };
            ensure_at!(space <= MAX_ADDRESS_SPACE, start, "an address space must fit 24 bits");
            parser.module.types.checked(TypeKind::Pointer { space }).at(start)
        })
    }

    /// The data layout's address space for allocas, globals or programs.
    fn symbolic_address_space(&mut self) -> Result<u32> {
        let start = self.lexer;
        match *self.lexer.string()? {
            [letter @ (b'A' | b'G' | b'P')] => {
                let number =
                    self.module.data_layout.split(|&byte| byte == b'-').find_map(|part| part.strip_prefix(&[letter]));
                Ok(number.and_then(|number| str::from_utf8(number).ok()?.parse().ok()).unwrap_or(0))
            }
            _ => Err(start.error("a named address space is \"A\", \"G\" or \"P\"")),
        }
    }

    fn other_type(&mut self) -> Result<Type> {
        let start = self.lexer;
        match self.lexer.peek() {
            b'%' => {
                let name = self.lexer.identifier(b'%')?;
                let Some(&definition) = self.symbols.type_names.get(&name) else {
                    return Err(start.error(format_args!("the type `%{name}` is not defined")));
                };
                Ok(self.symbols.types[definition].unwrap_or_else(|| {
                    self.missing_types.push(definition);
                    PLACEHOLDER
                }))
            }
            b'[' | b'<' | b'{' => self.nested_type(Self::bracketed_type),
            _ => match self.lexer.word() {
                b"target" => self.nested_type(Self::target_type),
                b"x86_mmx" => Ok(upgrade::mmx(self.module)),
                word => match Type::PRIMITIVES.iter().rfind(|(_, name)| name.as_bytes() == word) {
                    Some(&(ty, _)) => Ok(ty),
                    None => Err(start.expected("a type")),
                },
            },
        }
    }

    fn nested_type<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.type_depth >= MAX_TYPE_DEPTH {
            return Err(self.lexer.error(format_args!("types nest more than {MAX_TYPE_DEPTH} deep")));
        }
        self.type_depth += 1;
        let result = parse(self);
        self.type_depth -= 1;
        result
    }

    /// Interns the compound type whose text runs from `start` to the cursor.
    fn compound_type(&mut self, start: usize, kind: impl FnOnce() -> TypeKind) -> Result<Type> {
        if !self.missing_types.is_empty() {
            return Ok(PLACEHOLDER);
        }
        let text = self.lexer.since(start);
        if let Some(&ty) = self.seen_types.get(text) {
            return Ok(ty);
        }
        let ty = self.module.types.checked(kind()).at(start)?;
        self.seen_types.insert(text, ty);
        Ok(ty)
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let start = self.lexer.offset();
        if let Some((fields, packed)) = self.struct_fields()? {
            return self.compound_type(start, || TypeKind::Struct { name: None, fields: fields[..].into(), packed });
        }
        if self.lexer.eat(b'[') {
            let len = self.lexer.integer()?;
            let element = self.element_type(b']')?;
            return self.compound_type(start, || TypeKind::Array { element, len });
        }
        self.lexer.expect(b'<')?;
        let scalable = self.lexer.eat_word("vscale");
        if scalable {
            self.lexer.expect_word("x")?;
        }
        let lanes = self.lexer.integer()?;
        let element = self.element_type(b'>')?;
        self.compound_type(start, || TypeKind::Vector { element, lanes, scalable })
    }

    fn element_type(&mut self, close: u8) -> Result<Type> {
        self.lexer.expect_word("x")?;
        let element = self.ty()?;
        self.lexer.expect(close)?;
        Ok(element)
    }

    /// Consumes `{` or `<{`, and tells whether it was the packed form.
    pub fn open_struct(&mut self) -> Option<bool> {
        let mut ahead = self.lexer;
        let packed = ahead.eat(b'<');
        ahead.eat(b'{').then(|| {
            self.lexer = ahead;
            packed
        })
    }

    /// The fields of a struct, if one is next, and whether it is packed.
    fn struct_fields(&mut self) -> Result<Option<(TypeList, bool)>> {
        let Some(packed) = self.open_struct() else { return Ok(None) };
        let mut fields = TypeList::new();
        while self.lexer.has_element(fields.is_empty(), b'}')? {
            fields.push(self.ty()?);
        }
        if packed {
            self.lexer.expect(b'>')?;
        }
        Ok(Some((fields, packed)))
    }

    fn target_type(&mut self) -> Result<Type> {
        let start = self.lexer.offset();
        self.lexer.expect(b'(')?;
        let (name, mut types, mut integers) = (self.string()?, Vec::new(), Vec::new());
        while self.lexer.has_element(false, b')')? {
            if self.lexer.peek().is_ascii_digit() || !integers.is_empty() {
                integers.push(self.lexer.integer()?);
            } else {
                types.push(self.ty()?);
            }
        }
        let target = TargetType { name, types: types.into(), integers: integers.into() };
        self.compound_type(start, || TypeKind::Target(Box::new(target)))
    }

    /// Parameter lists, and the `*` of the typed pointers that LLVM had up to version 16.
    fn type_suffixes(&mut self, mut ty: Type, start: usize, missing: usize) -> Result<Type> {
        for _ in 0..MAX_TYPE_DEPTH {
            if self.lexer.peek() == b'(' {
                let (parameters, variadic) = self.nested_type(Self::parameter_types)?;
                let kind = || TypeKind::Function { result: ty, parameters: parameters[..].into(), variadic };
                ty = self.compound_type(start, kind)?;
            } else if self.lexer.peek() == b'*' || self.lexer.is_word("addrspace") {
                ty = self.pointer_type()?;
                self.lexer.expect(b'*')?;
                // A pointer does not depend on what it points to, which is how such types can be recursive.
                self.missing_types.truncate(missing);
            } else {
                return Ok(ty);
            }
        }
        Err(error!("types nest more than {MAX_TYPE_DEPTH} deep").at_offset(start))
    }

    fn parameter_types(&mut self) -> Result<(TypeList, bool)> {
        self.lexer.expect(b'(')?;
        let mut parameters = TypeList::new();
        while self.lexer.has_element(parameters.is_empty(), b')')? {
            if self.lexer.eat_ellipsis() {
                self.lexer.expect(b')')?;
                return Ok((parameters, true));
            }
            parameters.push(self.ty()?);
        }
        Ok((parameters, false))
    }
}
