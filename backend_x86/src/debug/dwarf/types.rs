//! The entries of types, with their members and template parameters.

use super::declarations::Describer;
use super::tape::{Hole, Tape, has_entry};
use gimli::constants::{self as dw, *};
use pilaster_ir::metadata::{Field, Integer, Kind, Node};
use pilaster_ir::{ConstantKind, Type};

/// The bits of a node's `flags`.
pub mod flag {
    pub const ACCESS: u64 = 3;
    pub const DECLARATION: u64 = 1 << 2;
    pub const VIRTUAL: u64 = 1 << 5;
    pub const ARTIFICIAL: u64 = 1 << 6;
    pub const EXPLICIT: u64 = 1 << 7;
    pub const PROTOTYPED: u64 = 1 << 8;
    pub const OBJECT_POINTER: u64 = 1 << 10;
    pub const VECTOR: u64 = 1 << 11;
    pub const STATIC_MEMBER: u64 = 1 << 12;
    pub const LVALUE_REFERENCE: u64 = 1 << 13;
    pub const RVALUE_REFERENCE: u64 = 1 << 14;
    pub const EXPORTS_SYMBOLS: u64 = 1 << 15;
    pub const BIT_FIELD: u64 = 1 << 19;
    pub const NO_RETURN: u64 = 1 << 20;
    pub const PASSED_BY_VALUE: u64 = 1 << 22;
    pub const PASSED_BY_REFERENCE: u64 = 1 << 23;
    pub const ENUM_CLASS: u64 = 1 << 24;
    pub const BIG_ENDIAN: u64 = 1 << 27;
}

/// How many names and qualifiers are looked through for a type's encoding.
const MAX_ALIASES: usize = 32;

pub fn tag_of(node: Node<'_>) -> DwTag {
    // Zero would end the list of entries.
    Some(DwTag(node.number(Field::Tag) as u16)).filter(|&tag| tag != DW_TAG_null).unwrap_or(DW_TAG_unspecified_type)
}

pub fn is_pointer(ty: Node<'_>) -> bool {
    [DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type, DW_TAG_ptr_to_member_type]
        .contains(&tag_of(ty))
}

pub fn is_signed(ty: Option<Node<'_>>) -> bool {
    let underlying = core::iter::successors(ty, |ty| ty.get(Field::BaseType).filter(|_| !is_pointer(*ty)));
    let last = underlying.take(MAX_ALIASES).last();
    last.is_some_and(|ty| match ty.kind {
        Kind::CompositeType => tag_of(ty) == DW_TAG_enumeration_type,
        _ => [DW_ATE_signed, DW_ATE_signed_char].contains(&DwAte(ty.number(Field::Encoding) as u8)),
    })
}

impl Describer<'_> {
    pub fn ty(&mut self, node: Node<'_>) {
        match node.kind {
            Kind::DerivedType => self.derived(node),
            Kind::CompositeType => self.composite(node),
            Kind::SubroutineType => self.subroutine(node),
            Kind::SubrangeType => self.subrange(node),
            _ => self.basic(node),
        }
    }

    fn basic(&mut self, node: Node<'_>) {
        self.out.open(tag_of(node));
        self.out.name(node);
        self.out.code(DW_AT_encoding, node.number(Field::Encoding) as u8);
        let size = node.number(Field::Size).div_ceil(8);
        if size != 0 || tag_of(node) == DW_TAG_base_type {
            self.out.number(DW_AT_byte_size, size);
        }
        self.out.nonzero(DW_AT_bit_size, node.number(Field::DataSize));
        self.out
            .code(DW_AT_endianity, if node.number(Field::Flags) & flag::BIG_ENDIAN != 0 { DW_END_big.0 } else { 0 });
        let length = if node.is(Field::StringLength) { Field::StringLength } else { Field::StringLengthExpression };
        self.property(DW_AT_string_length, node, length);
        self.property(DW_AT_data_location, node, Field::StringLocationExpression);
        if node.kind == Kind::FixedPointType && node.is(Field::Factor) {
            let scale = if node.is(Field::FixedPointKind) { DW_AT_decimal_scale } else { DW_AT_binary_scale };
            self.out.attribute(scale, DW_FORM_sdata).signed(node.number(Field::Factor) as i64);
        }
        self.out.leaf();
    }

    fn derived(&mut self, node: Node<'_>) {
        let (tag, flags) = (tag_of(node), node.number(Field::Flags));
        self.out.open(tag);
        self.out.name(node);
        self.out.refer(if tag == DW_TAG_friend { DW_AT_friend } else { DW_AT_type }, node.get(Field::BaseType));
        self.out.place(node);
        self.access(flags);
        self.out.nonzero(DW_AT_alignment, if is_pointer(node) { 0 } else { node.number(Field::Align) / 8 });
        match tag {
            _ if flags & flag::STATIC_MEMBER != 0 => {
                self.out.flag(DW_AT_external, true);
                self.out.flag(DW_AT_declaration, true);
                self.constant(DW_AT_const_value, node.get(Field::ExtraData), node.get(Field::BaseType));
            }
            dw::DW_TAG_member | dw::DW_TAG_inheritance => self.member_offset(node, flags),
            dw::DW_TAG_ptr_to_member_type => self.out.refer(DW_AT_containing_type, node.get(Field::ExtraData)),
            _ if !is_pointer(node) => self.out.nonzero(DW_AT_byte_size, node.number(Field::Size) / 8),
            _ => {}
        }
        self.out.flag(DW_AT_artificial, flags & flag::ARTIFICIAL != 0 && !is_pointer(node));
        let parent = self.out.children();
        if tag == DW_TAG_template_alias {
            self.template_parameters(node, Field::ExtraData);
        }
        self.out.close(parent);
    }

    fn member_offset(&mut self, node: Node<'_>, flags: u64) {
        let offset = node.number(Field::Offset);
        if flags & flag::VIRTUAL != 0 {
            // The base's offset is in the object's virtual table, this many bytes before where the object points.
            let mut expression = Tape::default();
            expression.bytes.extend([DW_OP_dup.0, DW_OP_deref.0, DW_OP_constu.0]);
            expression.unsigned(offset);
            expression.bytes.extend([DW_OP_minus.0, DW_OP_deref.0, DW_OP_plus.0]);
            self.out.expression(DW_AT_data_member_location, expression.whole());
            self.out.code(DW_AT_virtuality, DW_VIRTUALITY_virtual.0);
        } else if flags & flag::BIT_FIELD != 0 {
            self.out.number(DW_AT_bit_size, node.number(Field::Size));
            self.out.number(DW_AT_data_bit_offset, offset);
        } else {
            self.out.number(DW_AT_data_member_location, offset / 8);
        }
    }

    fn composite(&mut self, node: Node<'_>) {
        let (tag, flags) = (tag_of(node), node.number(Field::Flags));
        let (has, size) = (|bit: u64| flags & bit != 0, node.number(Field::Size) / 8);
        self.out.open(tag);
        self.out.name(node);
        self.out.refer(DW_AT_type, node.get(Field::BaseType));
        if tag == DW_TAG_array_type {
            self.out.flag(DW_AT_GNU_vector, has(flag::VECTOR));
            self.out.nonzero(DW_AT_byte_size, if has(flag::VECTOR) { size } else { 0 });
            self.property(DW_AT_data_location, node, Field::DataLocation);
            self.property(DW_AT_associated, node, Field::Associated);
            self.property(DW_AT_allocated, node, Field::Allocated);
            self.property(DW_AT_rank, node, Field::Rank);
            self.property(DW_AT_bit_stride, node, Field::BitStride);
        } else {
            if !has(flag::DECLARATION) || (tag == DW_TAG_enumeration_type && size != 0) {
                self.out.number(DW_AT_byte_size, size);
            }
            if has(flag::DECLARATION) {
                self.out.flag(DW_AT_declaration, true)
            } else {
                self.out.place(node)
            }
            let passing =
                [(flag::PASSED_BY_VALUE, DW_CC_pass_by_value), (flag::PASSED_BY_REFERENCE, DW_CC_pass_by_reference)];
            self.out.code(DW_AT_calling_convention, passing.iter().find(|row| has(row.0)).map_or(0, |row| row.1.0));
            self.out.flag(DW_AT_enum_class, has(flag::ENUM_CLASS));
            self.out.flag(DW_AT_export_symbols, has(flag::EXPORTS_SYMBOLS));
            self.out.refer(DW_AT_containing_type, node.get(Field::VtableHolder));
            self.out.nonzero(DW_AT_alignment, node.number(Field::Align) / 8);
            self.access(flags);
        }
        let parent = self.out.children();
        self.template_parameters(node, Field::TemplateParameters);
        node.list(Field::Elements).for_each(|element| self.element(node, element));
        self.out.close(parent);
    }

    fn element(&mut self, owner: Node<'_>, element: Node<'_>) {
        match element.kind {
            Kind::DerivedType if element.number(Field::Flags) & flag::STATIC_MEMBER == 0 => self.derived(element),
            Kind::Subrange | Kind::GenericSubrange | Kind::SubrangeType => self.subrange(element),
            Kind::Enumerator => {
                self.out.open(DW_TAG_enumerator);
                self.out.name(element);
                let value = element.integer(Field::Value).unwrap_or_default();
                self.integer(DW_AT_const_value, value, !element.is(Field::IsUnsigned));
                self.out.leaf();
            }
            Kind::CompositeType if tag_of(element) == DW_TAG_variant_part => self.variants(element),
            _ => self.child(owner, element),
        }
    }

    /// Gives `child` an entry that others can refer to, and puts it here if this is its scope.
    pub fn child(&mut self, owner: Node<'_>, child: Node<'_>) {
        if has_entry(child.kind) {
            let is_here = child.cell(Field::Scope).reference() == Some(owner.handle);
            self.out.tape.hole(if is_here { Hole::Child(child.handle) } else { Hole::Wanted(child.handle) });
        }
    }

    /// The alternatives of a Rust enum.
    fn variants(&mut self, node: Node<'_>) {
        let is_member = |node: &Node<'_>| node.kind == Kind::DerivedType;
        let discriminant = node.get(Field::Discriminator).filter(is_member);
        self.out.open(DW_TAG_variant_part);
        if discriminant.is_some() {
            self.out.attribute(DW_AT_discr, DW_FORM_ref4).hole(Hole::NextEntry);
        }
        let part = self.out.children();
        discriminant.into_iter().for_each(|member| self.derived(member));
        for member in node.list(Field::Elements).filter(is_member) {
            self.out.open(DW_TAG_variant);
            self.constant(DW_AT_discr_value, member.get(Field::ExtraData), discriminant);
            let variant = self.out.children();
            self.derived(member);
            self.out.close(variant);
        }
        self.out.close(part);
    }

    fn subrange(&mut self, node: Node<'_>) {
        self.out.open(if node.kind == Kind::GenericSubrange { DW_TAG_generic_subrange } else { DW_TAG_subrange_type });
        self.out.name(node);
        self.out.refer(DW_AT_type, node.get(Field::BaseType));
        self.out.nonzero(DW_AT_byte_size, node.number(Field::Size) / 8);
        let is_zero = node.integer(Field::LowerBound).is_some_and(|bound| bound.magnitude == 0);
        if !(is_zero && self.style.counts_from_zero && node.is(Field::Count)) {
            self.property(DW_AT_lower_bound, node, Field::LowerBound);
        }
        if !node.integer(Field::Count).is_some_and(|count| count.negative) {
            self.property(DW_AT_count, node, Field::Count);
        }
        self.property(DW_AT_upper_bound, node, Field::UpperBound);
        let stride = if node.kind == Kind::SubrangeType { DW_AT_bit_stride } else { DW_AT_byte_stride };
        self.property(stride, node, Field::Stride);
        self.property(DW_AT_GNU_bias, node, Field::Bias);
        self.out.leaf();
    }

    /// A field that is a number, a variable or an expression.
    fn property(&mut self, name: DwAt, node: Node<'_>, field: Field) {
        if let Some(value) = node.integer(field) {
            return self.integer(name, value, value.negative);
        }
        let Some(value) = node.get(field) else { return };
        let mut expression = Tape::default();
        if value.kind != Kind::Expression {
            self.out.refer(name, Some(value));
        } else if self.out.format.translator(&mut expression, &[]).property(value).is_some() {
            self.out.expression(name, expression.whole());
        }
    }

    fn subroutine(&mut self, node: Node<'_>) {
        let (types, flags) = (node.get(Field::Types), node.number(Field::Flags));
        let lacks_prototype = types.is_some_and(|types| types.elements().len() == 2 && types.element(1).is_none());
        self.out.open(DW_TAG_subroutine_type);
        self.out.refer(DW_AT_type, types.and_then(|types| types.element(0)));
        self.out.flag(DW_AT_prototyped, self.style.is_c && !lacks_prototype);
        self.convention(Some(node));
        self.qualifiers(flags);
        let parent = self.out.children();
        self.parameter_types(Some(node));
        self.out.close(parent);
    }

    pub fn parameter_types(&mut self, subroutine: Option<Node<'_>>) {
        for ty in subroutine.and_then(|node| node.get(Field::Types)).into_iter().flat_map(Node::elements).skip(1) {
            self.out.open(if ty.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters });
            self.out.refer(DW_AT_type, ty);
            self.out.flag(DW_AT_artificial, ty.is_some_and(|ty| ty.number(Field::Flags) & flag::ARTIFICIAL != 0));
            self.out.leaf();
        }
    }

    pub fn convention(&mut self, subroutine: Option<Node<'_>>) {
        let convention = subroutine.map(|node| node.number(Field::Convention) as u8);
        self.out.code(DW_AT_calling_convention, convention.filter(|&code| code != DW_CC_normal.0).unwrap_or(0));
    }

    /// The `&` or `&&` after a method's parameters.
    pub fn qualifiers(&mut self, flags: u64) {
        self.out.flag(DW_AT_reference, flags & flag::LVALUE_REFERENCE != 0);
        self.out.flag(DW_AT_rvalue_reference, flags & flag::RVALUE_REFERENCE != 0);
    }

    pub fn access(&mut self, flags: u64) {
        let codes = [0, DW_ACCESS_private.0, DW_ACCESS_protected.0, DW_ACCESS_public.0];
        self.out.code(DW_AT_accessibility, codes[(flags & flag::ACCESS) as usize]);
    }

    pub fn template_parameters(&mut self, node: Node<'_>, field: Field) {
        for parameter in node.list(field) {
            if tag_of(parameter) != DW_TAG_GNU_template_parameter_pack {
                self.template_parameter(parameter);
                continue;
            }
            self.out.open(DW_TAG_GNU_template_parameter_pack);
            self.out.name(parameter);
            let pack = self.out.children();
            parameter.list(Field::Value).for_each(|member| self.template_parameter(member));
            self.out.close(pack);
        }
    }

    fn template_parameter(&mut self, node: Node<'_>) {
        let is_type = node.kind == Kind::TemplateTypeParameter;
        self.out.open(if is_type { DW_TAG_template_type_parameter } else { tag_of(node) });
        self.out.refer(DW_AT_type, node.get(Field::Type));
        self.out.name(node);
        self.out.flag(DW_AT_default_value, node.is(Field::Defaulted));
        self.out.text(DW_AT_GNU_template_name, node, Field::Value);
        self.constant(DW_AT_const_value, node.get(Field::Value), node.get(Field::Type));
        self.out.leaf();
    }

    /// A wrapped integer or float, as a value of `ty`.
    fn constant(&mut self, name: DwAt, value: Option<Node<'_>>, ty: Option<Node<'_>>) {
        let Some(constant) = value.and_then(Node::constant) else { return };
        let (data, word) = (&self.module.constants[constant], |index| self.module.word(constant, index));
        let (Some(low), width @ 1..=128) = (word(0), self.module.types.bits(data.ty)) else { return };
        let (bits, spare) = (u128::from(low) | u128::from(word(1).unwrap_or(0)) << 64, 128 - width);
        if matches!(data.kind, ConstantKind::Float(_)) {
            self.block(name, &bits.to_le_bytes()[..self.module.types.size(data.ty).min(16) as usize]);
        } else if is_signed(ty) && data.ty != Type::I1 {
            self.integer(name, ((bits << spare) as i128 >> spare).into(), true);
        } else {
            self.integer(name, Integer { negative: false, magnitude: bits << spare >> spare }, false);
        }
    }

    pub fn integer(&mut self, name: DwAt, value: Integer, is_signed: bool) {
        match (i64::try_from(value.bits() as i128), u64::try_from(value.bits())) {
            (Ok(value), _) if is_signed => self.out.attribute(name, DW_FORM_sdata).signed(value),
            (_, Ok(value)) => self.out.number(name, value),
            _ => self.block(name, &value.bits().to_le_bytes()),
        }
    }

    fn block(&mut self, name: DwAt, bytes: &[u8]) {
        let tape = self.out.attribute(name, DW_FORM_block1);
        tape.byte(bytes.len() as u8);
        tape.bytes.extend_from_slice(bytes);
    }
}
