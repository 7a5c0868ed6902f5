//! Constants. The type always comes first in the text, so each is parsed against the type that it must have.

use super::parser::{Parser, Symbol};
use super::{AtOffset, literal};
use crate::read::upgrade;
use crate::*;
use alloc::boxed::Box;
use alloc::vec::Vec;

type ConstantList = SmallVec<[Constant; 8]>;

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    pub fn constant(&mut self, ty: Type) -> Result<Constant> {
        Ok(self.constant_def(ty)?.as_constant(self.module, ty).expect("no local was parsed"))
    }

    /// A constant in the form that it has as a value. The common ones touch no table of the module.
    #[inline]
    pub fn constant_def(&mut self, ty: Type) -> Result<Def> {
        if let Some(bits) = ty.int_bits() {
            let mut ahead = self.lexer;
            if let Some(value) = ahead.decimal().filter(|&value| bits <= 64 || i64::try_from(value).is_ok()) {
                self.lexer = ahead;
                return Ok(Def::Int(sign_extend(value as i64, bits)));
            }
        }
        self.other_constant(ty)
    }

    fn other_constant(&mut self, ty: Type) -> Result<Def> {
        let (start, types) = (self.lexer, &self.module.types);
        if start.peek() == b'@' {
            return self.symbol_address(ty);
        }
        let (def, fits) = match self.lexer.word() {
            b"null" => (Def::Zero, types.is_pointer(ty)),
            b"true" => (Def::Int(-1), ty == Type::I1),
            b"false" => (Def::Int(0), ty == Type::I1),
            b"undef" => (Def::Undef, ty != Type::METADATA),
            b"poison" => (Def::Poison, ty != Type::METADATA),
            b"none" => (Def::Zero, ty == Type::TOKEN),
            b"zeroinitializer" if !ty.is_int() && !ty.is_float() => (Def::Zero, ty != Type::METADATA),
            b"zeroinitializer" => (Def::of_constant(self.module, self.module.zero(ty)), true),
            _ => {
                self.lexer = start;
                let depth = self.constant_depth;
                ensure_at!(
                    depth < MAX_CONSTANT_DEPTH,
                    start.offset(),
                    "constants nest more than {MAX_CONSTANT_DEPTH} deep"
                );
                self.constant_depth = depth + 1;
                let constant = self.interned_constant(ty);
                self.constant_depth = depth;
                (Def::of_constant(self.module, constant?), true)
            }
        };
        if fits { Ok(def) } else { Err(self.not_of_type(start.offset(), ty)) }
    }

    #[cold]
    fn not_of_type(&self, offset: usize, ty: Type) -> Error {
        self.lexer.at(offset).expected(format_args!("a value of type `{}`", print::ty(self.module, ty)))
    }

    /// What `@name` stands for.
    pub fn symbol(&mut self) -> Result<Symbol> {
        let (start, name) = (self.lexer, self.lexer.identifier(b'@')?);
        let symbol = self.symbols.globals.get(&name).copied().or_else(|| Symbol::built_in(name.name()));
        symbol.ok_or_else(|| start.error(format_args!("`@{name}` is not defined")))
    }

    fn symbol_address(&mut self, ty: Type) -> Result<Def> {
        let start = self.lexer.offset();
        match self.symbol()? {
            Symbol::Global(global) => self.use_global(global, ty, start).map(Def::Global),
            Symbol::Intrinsic(intrinsic) => self.expect_type(Type::PTR, ty, start).map(|()| Def::Intrinsic(intrinsic)),
            Symbol::DebugIntrinsic => Err(error!("a debug intrinsic can only be called").at_offset(start)),
        }
    }

    /// Checks that the address of `global` has the type `ty`, now or once that is known.
    pub fn use_global(&mut self, global: Global, ty: Type, offset: usize) -> Result<Global> {
        match self.module.globals.get(global) {
            Some(data) => self.expect_type(data.pointer_type, ty, offset)?,
            None => self.early_uses.push((global, ty, offset)),
        }
        Ok(global)
    }

    fn global(&mut self, ty: Type) -> Result<Global> {
        let start = self.lexer;
        match self.symbol_address(ty)? {
            Def::Global(global) => Ok(global),
            _ => Err(start.error("an intrinsic has no address")),
        }
    }

    fn interned_constant(&mut self, ty: Type) -> Result<Constant> {
        let (module, start) = (self.module, self.lexer.offset());
        match [0, 1, 2].map(|ahead| self.lexer.peek_at(ahead)) {
            [b'[' | b'{' | b'<', ..] => self.aggregate(ty),
            [b'c', b'"', _] => {
                self.lexer.advance(1);
                let bytes = self.lexer.string()?;
                self.expect_type(module.types.array(Type::I8, bytes.len() as u64), ty, start)?;
                Ok(module.data(ty, bytes.into()))
            }
            [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's', b'0', b'x'] => match ty.int_bits() {
                Some(bits) => Ok(module.wide_int(ty, &literal::integer(self.lexer.literal(), bits).at(start)?)),
                None if ty.is_float() => Ok(module.float(ty, literal::float(self.lexer.literal(), ty).at(start)?)),
                None => Err(self.not_of_type(start, ty)),
            },
            _ => match self.lexer.word() {
                b"splat" => self.splat(ty, start),
                b"blockaddress" => self.parenthesized(|parser| parser.block_address(ty)),
                b"dso_local_equivalent" => Ok(module.constant(ty, ConstantKind::DsoLocalEquivalent(self.global(ty)?))),
                b"no_cfi" => Ok(module.constant(ty, ConstantKind::NoCfi(self.global(ty)?))),
                b"ptrauth" => Err(error!("`ptrauth` constants are not supported").at_offset(start)),
                word => match Opcode::from_name(word) {
                    Some(opcode) => self.expression(opcode, ty, start),
                    None => Err(self.not_of_type(start, ty)),
                },
            },
        }
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let (types, start) = (&self.module.types, self.lexer.offset());
        let (close, packed) = match (types.kind(ty), self.open_struct()) {
            (&TypeKind::Struct { packed, .. }, Some(written)) if packed == written => (b'}', packed),
            (TypeKind::Vector { scalable: false, .. }, None) if self.lexer.eat(b'<') => (b'>', false),
            (&TypeKind::Array { element, len }, None) if self.lexer.eat(b'[') => match self.array_bytes(element, len) {
                Some(bytes) => return Ok(self.module.data(ty, bytes)),
                None => (b']', false),
            },
            _ => return Err(self.not_of_type(start, ty)),
        };
        let count = types.element_count(ty).unwrap_or(0);
        let mut elements = ConstantList::new();
        while self.lexer.has_element(elements.is_empty(), close)? {
            let offset = self.lexer.offset();
            let Some((element, _)) = types.element(ty, elements.len() as u64) else {
                return Err(self.lexer.error(format_args!("too many elements: the type has {count}")));
            };
            let written = self.ty()?;
            self.expect_type(written, element, offset)?;
            elements.push(self.constant(element)?);
        }
        ensure_at!(elements.len() as u64 == count, start, "too few elements: the type has {count}");
        if packed {
            self.lexer.expect(b'>')?;
        }
        Ok(self.module.aggregate(ty, &elements))
    }

    /// The rest of an array that holds only plain numbers, with no constant made for each. Otherwise this
    /// consumes nothing, and leaves any error to the general path.
    fn array_bytes(&mut self, element: Type, len: u64) -> Option<Box<[u8]>> {
        let (mut lexer, size) = (self.lexer, is_data_element(element).then(|| self.module.types.size(element))?);
        let name = Type::PRIMITIVES.iter().find(|primitive| primitive.0 == element).map(|primitive| primitive.1);
        let mut bytes = Vec::new();
        while lexer.has_element(bytes.is_empty(), b']').ok()? {
            let bits = match name {
                Some(name) => lexer.eat_word(name).then(|| literal::float(lexer.literal(), element).ok())?? as u64,
                None => lexer.integer_type().filter(|&bits| bits == size * 8).and_then(|_| lexer.decimal())? as u64,
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size as usize]);
        }
        (bytes.len() as u64 / size == len).then(|| {
            self.lexer = lexer;
            bytes.into()
        })
    }

    /// The element type and the lane count of a vector whose lanes are not written out.
    fn implied_lanes(&self, ty: Type, offset: usize) -> Result<(Type, u32)> {
        let (element, lanes) = self.module.types.as_vector(ty).ok_or_else(|| self.not_of_type(offset, ty))?;
        ensure_at!(lanes <= MAX_IMPLIED_LANES, offset, "the vector has more than {MAX_IMPLIED_LANES} lanes");
        Ok((element, lanes))
    }

    fn splat(&mut self, ty: Type, start: usize) -> Result<Constant> {
        let (expected, _) = self.implied_lanes(ty, start)?;
        let element = self.parenthesized(Self::typed_constant)?;
        self.expect_type(self.module.constants[element].ty, expected, start)?;
        Ok(self.module.splat(ty, element))
    }

    fn block_address(&mut self, ty: Type) -> Result<Constant> {
        let (start, function) = (self.lexer, self.global(ty)?);
        self.lexer.expect(b',')?;
        match self.symbols.labels.get(&(function, self.lexer.identifier(b'%')?)) {
            Some(&label) => Ok(self.module.constant(ty, ConstantKind::BlockAddress(function, label))),
            None => Err(start.error("a `blockaddress` is supported only in functions and initializers")),
        }
    }

    /// An instruction over constants. LLVM 22 has few of these left; the others come from older versions.
    fn expression(&mut self, opcode: Opcode, ty: Type, start: usize) -> Result<Constant> {
        let count = match (opcode, opcode.shape()) {
            (Opcode::Gep | Opcode::FNeg | Opcode::ExtractValue, _) | (_, Shape::Cast) => 1,
            (_, Shape::IntBinary | Shape::FloatBinary) => 2,
            (Opcode::ICmp | Opcode::FCmp | Opcode::ExtractElement | Opcode::ShuffleVector | Opcode::InsertValue, _) => {
                2
            }
            (Opcode::Select | Opcode::InsertElement, _) => 3,
            _ => return Err(self.not_of_type(start, ty)),
        };
        let (flags, mut detail, mut in_range) = (self.flags(opcode), Detail::NONE, None);
        if matches!(opcode, Opcode::ICmp | Opcode::FCmp) {
            detail = self.predicate(opcode)?;
        } else if opcode == Opcode::Gep && self.lexer.eat_word("inrange") {
            in_range = Some(self.offset_range()?);
        }
        self.lexer.expect(b'(')?;
        if opcode == Opcode::Gep {
            detail = self.ty()?.into();
            self.lexer.expect(b',')?;
        }
        let mut operands = ConstantList::new();
        while operands.len() < count || (opcode == Opcode::Gep && self.lexer.peek() == b',') {
            if !operands.is_empty() {
                self.lexer.expect(b',')?;
                // Up to LLVM 18 this marked an index. It is only a hint.
                self.lexer.eat_word("inrange");
            }
            operands.push(self.typed_constant()?);
        }
        match opcode {
            Opcode::ShuffleVector => detail = self.shuffle_mask()?.into(),
            Opcode::ExtractValue | Opcode::InsertValue => detail = self.aggregate_path()?.into(),
            _ if opcode.shape() == Shape::Cast => {
                self.lexer.expect_word("to")?;
                let written = self.ty()?;
                self.expect_type(written, ty, start)?;
            }
            _ => {}
        }
        self.lexer.expect(b')')?;
        self.outdated |= upgrade::is_outdated(opcode);
        let expression = Expression { opcode, flags, detail, operands: operands[..].into(), in_range };
        Ok(upgrade::expression(self.module, ty, expression))
    }

    /// `(start, end)`.
    pub fn offset_range(&mut self) -> Result<(i64, i64)> {
        self.parenthesized(|parser| {
            let start = parser.lexer.integer()?;
            parser.lexer.expect(b',')?;
            Ok((start, parser.lexer.integer()?))
        })
    }

    /// The last operand of a `shufflevector`, with the comma before it.
    pub fn shuffle_mask(&mut self) -> Result<Indices> {
        self.lexer.expect(b',')?;
        let (module, start, mask) = (self.module, self.lexer.offset(), self.typed_constant()?);
        let ty = module.constants[mask].ty;
        ensure_at!(
            ty != Type::I32 && module.types.scalar(ty) == Type::I32,
            start,
            "a shuffle mask is a vector of `i32`"
        );
        let lane = |index: u32| match module.constants[module.element(mask, index.into())?].kind {
            ConstantKind::Int(lane) => u32::try_from(lane).ok(),
            ConstantKind::Undef | ConstantKind::Poison => Some(Indices::POISON_LANE),
            _ => None,
        };
        match (0..self.implied_lanes(ty, start)?.1).map(lane).collect::<Option<SmallVec<[u32; 64]>>>() {
            Some(lanes) => Ok(module.index_list(&lanes)),
            None => Err(error!("a shuffle mask holds only lane numbers and `poison`").at_offset(start)),
        }
    }

    /// The indices of an `extractvalue` or `insertvalue`, with the comma before them.
    pub fn aggregate_path(&mut self) -> Result<Indices> {
        self.lexer.expect(b',')?;
        let mut path = SmallVec::<[u32; 8]>::from_elem(self.lexer.integer()?, 1);
        while self.eat_operand_comma() {
            path.push(self.lexer.integer()?);
        }
        Ok(self.module.index_list(&path))
    }

    /// What follows the word `asm`.
    pub fn inline_assembly(&mut self) -> Result<Constant> {
        let [side_effects, align_stack, intel_dialect, unwinds] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.lexer.eat_word(word));
        let text = self.string()?;
        self.lexer.expect(b',')?;
        let assembly =
            InlineAsm { text, constraints: self.string()?, side_effects, align_stack, intel_dialect, unwinds };
        Ok(self.module.constant(Type::PTR, ConstantKind::InlineAsm(Box::new(assembly))))
    }
}
