//! Constants.

use super::references::{Callee, Reference};
use super::writer::Writer;
use crate::print::types::struct_brackets;
use crate::*;
use alloc::format;

impl Writer<'_> {
    pub fn typed_constant(&mut self, constant: Constant) {
        self.ty(self.module.constants[constant].ty);
        self.text(" ");
        self.constant(constant);
    }

    pub fn constant(&mut self, constant: Constant) {
        let ConstantData { ty, kind } = &self.module.constants[constant];
        self.constant_of(*ty, kind);
    }

    pub fn constant_of(&mut self, ty: Type, kind: &ConstantKind) {
        let types = &self.module.types;
        match *kind {
            ConstantKind::Int(value) if ty == Type::I1 => self.text(if value == 0 { "false" } else { "true" }),
            ConstantKind::Int(value) => self.signed(value),
            ConstantKind::WideInt(ref words) => self.wide_integer(ty, words),
            ConstantKind::Float(words) => self.float(ty, words),
            ConstantKind::Zero if ty == Type::TOKEN => self.text("none"),
            ConstantKind::Zero => self.text(if types.is_pointer(ty) { "null" } else { "zeroinitializer" }),
            ConstantKind::Undef => self.text("undef"),
            ConstantKind::Poison => self.text("poison"),
            ConstantKind::Global(global) if self.module.globals[global].is_erased => self.text("poison"),
            ConstantKind::Global(global) => self.global_name(global),
            ConstantKind::Intrinsic(intrinsic) => self.uncalled(Callee::Intrinsic(intrinsic)),
            ConstantKind::Symbol(name) => self.uncalled(Callee::Symbol(name)),
            ConstantKind::Data(ref bytes) => self.data(ty, bytes),
            ConstantKind::Aggregate(ref elements) => self.aggregate(ty, elements),
            ConstantKind::Splat(lane) => self.splat(lane),
            ConstantKind::Expression(ref expression) => self.expression(ty, expression),
            ConstantKind::BlockAddress(function, label) => {
                self.text("blockaddress(");
                self.global_name(function);
                self.text(", ");
                let block = self.names.blocks.get(&(function, label));
                self.part.text.extend(block.map_or(&b"%label"[..], |name| name));
                self.text(")");
            }
            ConstantKind::DsoLocalEquivalent(global) => {
                self.text("dso_local_equivalent ");
                self.global_name(global);
            }
            ConstantKind::NoCfi(global) => {
                self.text("no_cfi ");
                self.global_name(global);
            }
            ConstantKind::InlineAsm(ref assembly) => self.inline_assembly(assembly),
            ConstantKind::Metadata(node) => self.metadata(node),
        }
    }

    fn uncalled(&mut self, callee: Callee) {
        self.refer(Reference::Callee(callee, self.module.types.function(Type::VOID, &[], false)));
    }

    fn wide_integer(&mut self, ty: Type, words: &[u64]) {
        if let (&[low, high], Some(bits @ 65..=128)) = (words, ty.int_bits()) {
            return self.display(i128::from(sign_extend(high as i64, bits - 64)) << 64 | i128::from(low));
        }
        // Decimal would take quadratic time.
        self.text("u0x");
        words.iter().rev().skip_while(|&&word| word == 0).for_each(|word| self.display(format_args!("{word:016X}")));
    }

    fn float(&mut self, ty: Type, [low, high]: [u64; 2]) {
        if let Some(&(_, letter, digits)) = spelling::FLOAT_PREFIXES.iter().find(|prefix| prefix.0 == ty) {
            let (first, second) = if digits == 32 { (low, high) } else { (high, low) };
            let bits = u128::from(first) << 64 | u128::from(second);
            return self.display(format_args!("0x{}{bits:0digits$X}", char::from(letter)));
        }
        let bits = match f32::from_bits(low as u32) {
            _ if ty == Type::DOUBLE => low,
            // A conversion need not keep the payload.
            single if single.is_nan() => (low >> 31) << 63 | 0x7ff << 52 | (low & 0x7f_ffff) << 29,
            single => f64::from(single).to_bits(),
        };
        let decimal = format!("{:.6e}", f64::from_bits(bits));
        let parts = decimal.split_once('e').filter(|_| decimal.parse().map(f64::to_bits) == Ok(bits));
        match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
            Some((digits, exponent)) => self.display(format_args!("{digits}e{exponent:+03}")),
            None => self.display(format_args!("0x{bits:016X}")),
        }
    }

    fn data(&mut self, ty: Type, bytes: &[u8]) {
        let element = self.module.types.element(ty, 0).map_or(Type::I8, |(element, _)| element);
        if element == Type::I8 {
            self.text("c");
            return self.quoted(bytes);
        }
        self.text("[");
        self.separated(", ", bytes.chunks(self.module.types.size(element) as usize), |out, bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            out.ty(element);
            out.text(" ");
            match element.int_bits() {
                Some(width) => out.signed(sign_extend(bits as i64, width)),
                None => out.float(element, [bits, 0]),
            }
        });
        self.text("]");
    }

    fn aggregate(&mut self, ty: Type, elements: &[Constant]) {
        let is_number = |&lane: &Constant| self.module.word(lane, 0).is_some();
        let (open, close) = match (self.module.types.kind(ty), elements) {
            (TypeKind::Struct { packed, .. }, _) => struct_brackets(elements.is_empty(), *packed),
            (TypeKind::Array { .. }, _) => ("[", "]"),
            (_, [first, rest @ ..]) if is_number(first) && rest.iter().all(|lane| lane == first) => {
                return self.splat(*first);
            }
            _ => ("<", ">"),
        };
        self.text(open);
        self.separated(", ", elements, |out, &element| out.typed_constant(element));
        self.text(close);
    }

    fn splat(&mut self, lane: Constant) {
        self.text("splat (");
        self.typed_constant(lane);
        self.text(")");
    }

    fn expression(&mut self, ty: Type, expression: &Expression) {
        let Expression { opcode, flags, detail, ref operands, in_range } = *expression;
        self.text(opcode.name());
        self.flags(flags);
        self.predicate(opcode, detail);
        if let Some(range) = in_range {
            self.text(" inrange");
            self.offsets(range);
        }
        self.text(" (");
        if opcode == Opcode::Gep {
            self.ty(detail.into());
            self.text(", ");
        }
        self.separated(", ", operands, |out, &operand| out.typed_constant(operand));
        self.after_operands(opcode, detail, ty);
        self.text(")");
    }

    /// A space and the predicate, if `opcode` has one.
    pub fn predicate(&mut self, opcode: Opcode, detail: Detail) {
        match opcode {
            Opcode::ICmp => self.word(IntPredicate::from(detail).name()),
            Opcode::FCmp => self.word(FloatPredicate::from(detail).name()),
            _ => {}
        }
    }

    /// The result type, the path or the mask, for the opcodes that end with one.
    pub fn after_operands(&mut self, opcode: Opcode, detail: Detail, result: Type) {
        match opcode {
            Opcode::ExtractValue | Opcode::InsertValue => {
                self.text(", ");
                self.separated(", ", self.module.indices(detail.into()), |out, &index| out.number(index));
            }
            Opcode::ShuffleVector => self.mask(result, self.module.indices(detail.into())),
            _ if opcode == Opcode::VaArg || opcode.shape() == Shape::Cast => {
                self.text(if opcode == Opcode::VaArg { ", " } else { " to " });
                self.ty(result);
            }
            _ => {}
        }
    }

    fn mask(&mut self, result: Type, lanes: &[u32]) {
        self.text(", ");
        self.ty(self.module.types.shaped_like(result, Type::I32));
        for (uniform, keyword) in [(0, "zeroinitializer"), (Indices::POISON_LANE, "poison")] {
            if lanes.iter().all(|&lane| lane == uniform) {
                return self.word(keyword);
            }
        }
        self.text(" <");
        self.separated(", ", lanes, |out, &lane| {
            out.text("i32 ");
            if lane == Indices::POISON_LANE { out.text("poison") } else { out.number(lane) }
        });
        self.text(">");
    }

    fn inline_assembly(&mut self, assembly: &InlineAsm) {
        self.text("asm");
        self.text_if(assembly.side_effects, " sideeffect");
        self.text_if(assembly.align_stack, " alignstack");
        self.text_if(assembly.intel_dialect, " inteldialect");
        self.text_if(assembly.unwinds, " unwind");
        self.string(" ", assembly.text);
        self.string(", ", assembly.constraints);
    }
}
