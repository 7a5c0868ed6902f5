//! Variables, aliases, ifuncs and the headers of functions.

use super::AtOffset;
use super::attribute::Position;
use super::lexer::Identifier;
use super::outline::Item;
use super::parser::{Parser, Symbols};
use crate::metadata::Attachments;
use crate::read::{ReadOptions, upgrade};
use crate::*;
use alloc::vec::Vec;

/// Where a global is in the text.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start: usize,
    /// A function's `(`.
    pub parameters: usize,
    /// A definition's own attachments, which its `{` follows.
    pub body: usize,
    pub end: usize,
}

/// One entry of a function header's list.
pub struct Parameter<'a> {
    pub ty: Type,
    pub attributes: AttributeSet,
    pub name: Option<Identifier<'a>>,
    pub offset: usize,
}

/// Fills `module.globals`.
pub fn define_all(
    module: &mut Module,
    symbols: &Symbols<'_>,
    options: ReadOptions,
    items: &Column<Global, (Name, Item)>,
) -> Result<Column<Global, Extent>> {
    let mut parser = Parser::new(module, symbols, options, symbols.text);
    let (mut globals, mut extents) = (Column::<Global, GlobalData>::new(), Column::new());
    globals.reserve(items.len());
    for &(name, item) in items.iter() {
        parser.lexer = symbols.text.at(item.start);
        let mut extent = Extent { start: item.start, parameters: item.end, body: item.end, end: item.end };
        let data = if parser.lexer.peek() == b'@' {
            parser.variable_or_alias(name)?
        } else {
            parser.header(name, &mut extent)?
        };
        if !data.has_body() {
            item.expect_end(parser.lexer)?;
        }
        let global = globals.push(data);
        if let Some(labels) = symbols.label_offsets.get(&global) {
            ensure_at!(globals[global].has_body(), labels[Label::at(0)], "the block's function has no body");
        }
        extents.push(extent);
    }
    for &(global, ty, offset) in &parser.early_uses {
        parser.expect_type(globals[global].pointer_type, ty, offset)?;
    }
    let outdated = parser.outdated;
    drop(parser);
    module.globals = globals;
    if outdated {
        upgrade::check_initializers(module)?;
    }
    Ok(extents)
}

impl<'a> Parser<'a> {
    /// What every global starts with. The kind and the type are still to be set.
    fn linkage_and_visibility(&mut self, name: Name) -> GlobalData {
        let kind = GlobalKind::Variable { initializer: None, constant: false, externally_initialized: false };
        let mut data = GlobalData::new(name, Type::VOID, kind);
        data.linkage = self.lexer.keyword(Linkage::from_name).unwrap_or(Linkage::External);
        data.dso_local = !self.lexer.eat_word("dso_preemptable") && self.lexer.eat_word("dso_local");
        data.visibility = self.lexer.keyword(Visibility::from_name).unwrap_or(Visibility::Default);
        data.dll_storage = self.lexer.keyword(DllStorage::from_name).unwrap_or(DllStorage::Default);
        data
    }

    fn variable_or_alias(&mut self, name: Name) -> Result<GlobalData> {
        self.lexer.identifier(b'@')?;
        self.lexer.expect(b'=')?;
        let is_declaration = self.lexer.is_word("external") || self.lexer.is_word("extern_weak");
        let mut data = self.linkage_and_visibility(name);
        if self.lexer.eat_word("thread_local") {
            let model = |parser: &mut Self| parser.lexer.expect_keyword("a thread-local model", TlsModel::from_name);
            data.thread_local =
                Some(if self.lexer.peek() == b'(' { self.parenthesized(model)? } else { TlsModel::GeneralDynamic });
        }
        data.unnamed_addr = self.lexer.keyword(UnnamedAddr::from_name).unwrap_or(UnnamedAddr::No);
        data.pointer_type = self.pointer_type()?;
        let externally_initialized = self.lexer.eat_word("externally_initialized");
        let start = self.lexer;
        match self.lexer.word() {
            keyword @ (b"global" | b"constant") => {
                data.value_type = self.value_type()?;
                let initializer = if is_declaration { None } else { Some(self.constant(data.value_type)?) };
                data.kind =
                    GlobalKind::Variable { initializer, constant: keyword == b"constant", externally_initialized };
            }
            keyword @ (b"alias" | b"ifunc") => {
                data.value_type = self.ty()?;
                self.lexer.expect(b',')?;
                let target = self.aliasee()?;
                data.pointer_type = self.module.constants[target].ty;
                ensure_at!(
                    self.module.types.is_pointer(data.pointer_type),
                    start.offset(),
                    "the target must be a pointer"
                );
                data.kind = if keyword == b"alias" {
                    GlobalKind::Alias { target }
                } else {
                    GlobalKind::IFunc { resolver: target }
                };
            }
            _ => return Err(start.expected("`global`, `constant`, `alias` or `ifunc`")),
        }
        let mut attachments = Vec::new();
        while self.lexer.eat(b',') {
            if self.lexer.peek() == b'!' {
                attachments.extend(self.attachment()?);
            } else if !self.global_property(&mut data)? {
                return Err(self.lexer.expected("a property of a global, such as `align` or `section`"));
            }
        }
        data.attachments = self.module.attachment_list(&attachments);
        let attributes = self.attributes(Position::Function)?;
        if attributes != AttributeSet::EMPTY {
            data.rare.get_or_insert_default().variable_attributes = Some(attributes);
        }
        Ok(data)
    }

    /// Here alone an expression may come without its type.
    fn aliasee(&mut self) -> Result<Constant> {
        let mut ahead = self.lexer;
        let Some(opcode) = ahead.keyword(Opcode::from_name) else { return self.typed_constant() };
        while ahead.peek() != b'(' || ahead.peek_at(1).is_ascii_digit() || ahead.peek_at(1) == b'-' {
            ahead.skip_group()?;
        }
        ahead.expect(b'(')?;
        while !(if opcode == Opcode::Gep { ahead.eat(b',') } else { ahead.eat_word("to") }) {
            ahead.skip_group()?;
        }
        let start = core::mem::replace(&mut self.lexer, ahead);
        let ty = self.value_type()?;
        self.lexer = start;
        self.constant(ty)
    }

    /// Parses one of the properties that end a global's definition, if one is next.
    fn global_property(&mut self, data: &mut GlobalData) -> Result<bool> {
        let start = self.lexer;
        match (self.lexer.word(), &mut data.kind) {
            (b"align", _) => data.align = Some(self.alignment()?),
            (b"section", _) => data.section = Some(self.string()?).filter(|&name| name != Str::EMPTY),
            (b"comdat", _) => data.comdat = Some(self.comdat(data.name).at(start.offset())?),
            (b"partition", _) => data.rare.get_or_insert_default().partition = Some(self.string()?),
            (b"personality", GlobalKind::Function { personality, .. }) => *personality = Some(self.typed_constant()?),
            (b"gc", GlobalKind::Function { .. }) => data.rare.get_or_insert_default().gc = Some(self.string()?),
            (b"prefix", GlobalKind::Function { .. }) => {
                data.rare.get_or_insert_default().prefix = Some(self.typed_constant()?)
            }
            (b"prologue", GlobalKind::Function { .. }) => {
                data.rare.get_or_insert_default().prologue = Some(self.typed_constant()?);
            }
            (b"code_model", GlobalKind::Variable { .. }) => {
                let model =
                    CodeModel::from_name(&self.lexer.string()?).ok_or_else(|| start.error("unknown code model"))?;
                data.rare.get_or_insert_default().code_model = Some(model);
            }
            (word, GlobalKind::Variable { .. })
                if let Some(bit) =
                    RareProperties::SANITIZER_KEYWORDS.iter().position(|name| name.as_bytes() == word) =>
            {
                data.rare.get_or_insert_default().sanitizer |= 1 << bit;
            }
            _ => {
                self.lexer = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The comdat that is named in parentheses, or else the one with the global's own name.
    fn comdat(&mut self, own_name: Name) -> Result<Comdat> {
        let name = match self.lexer.peek() {
            b'(' => self.parenthesized(|parser| parser.lexer.identifier(b'$'))?,
            _ => Identifier::Name(self.module.name(own_name).into()),
        };
        self.symbols.comdats.get(name.name()).copied().ok_or_else(|| error!("the comdat `${name}` is not defined"))
    }

    /// A `declare`, or a `define` up to its attachments.
    fn header(&mut self, name: Name, extent: &mut Extent) -> Result<GlobalData> {
        let defined = self.lexer.word() == b"define";
        let attachments = if defined { Attachments::EMPTY } else { self.function_attachments()? };
        let mut data = GlobalData { attachments, ..self.linkage_and_visibility(name) };
        let (convention, result_attributes) = (self.convention()?, self.attributes(Position::Value)?);
        let (start, result) = (self.lexer.offset(), self.ty()?);
        self.lexer.identifier(b'@')?;
        extent.parameters = self.lexer.offset();
        let (mut types, mut sets) = (Vec::new(), SmallVec::<[AttributeSet; 8]>::new());
        let variadic = self.parameters(|_, parameter| {
            types.push(parameter.ty);
            sets.push(parameter.attributes);
            Ok(())
        })?;
        let kind = TypeKind::Function { result, parameters: types.into(), variadic };
        data.value_type = self.module.types.checked(kind).at(start)?;
        data.unnamed_addr = self.lexer.keyword(UnnamedAddr::from_name).unwrap_or(UnnamedAddr::No);
        data.pointer_type = self.pointer_type()?;
        let (table, mut set) = (&self.module.attributes, self.attributes(Position::Function)?);
        // A function's alignment may stand among its attributes, but is none of them.
        data.align = table[set].align();
        if data.align.is_some() {
            let mut rest = table[set].clone();
            rest.remove(AttributeKind::Align);
            set = table.set(rest);
        }
        let attributes = table.list(set, result_attributes, &sets);
        data.kind = GlobalKind::Function { defined, convention, attributes, personality: None };
        while self.global_property(&mut data)? {}
        extent.body = self.lexer.offset();
        if defined && (extent.body >= extent.end || !matches!(self.lexer.peek(), b'{' | b'!')) {
            return Err(self.lexer.expected("an attribute or the function's `{`"));
        }
        Ok(data)
    }

    /// Hands each parameter of a function header to `take`, and tells whether more may follow them.
    pub fn parameters(&mut self, mut take: impl FnMut(&Self, Parameter<'a>) -> Result<()>) -> Result<bool> {
        self.lexer.expect(b'(')?;
        let mut first = true;
        while self.lexer.has_element(core::mem::take(&mut first), b')')? {
            if self.lexer.eat_ellipsis() {
                return self.lexer.expect(b')').map(|()| true);
            }
            let (ty, attributes) = (self.value_type()?, self.attributes(Position::Value)?);
            let offset = self.lexer.offset();
            let name = if self.lexer.peek() == b'%' { Some(self.lexer.identifier(b'%')?) } else { None };
            take(self, Parameter { ty, attributes, name, offset })?;
        }
        Ok(false)
    }

    /// Any number of `!kind !node`, with no commas between them.
    pub fn function_attachments(&mut self) -> Result<Attachments> {
        let mut attachments = Vec::new();
        while self.lexer.peek() == b'!' {
            attachments.extend(self.attachment()?);
        }
        Ok(self.module.attachment_list(&attachments))
    }
}
