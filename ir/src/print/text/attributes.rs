//! Attributes, in place and in groups.

use super::references::Reference;
use super::writer::Writer;
use crate::spelling::*;
use crate::*;

impl Writer<'_> {
    /// The attributes of a result or a parameter, each after a space.
    pub fn attributes(&mut self, set: AttributeSet) {
        self.attribute_set(set, false);
    }

    /// The contents of an `attributes #N`.
    pub fn attribute_group(&mut self, set: AttributeSet) {
        self.attribute_set(set, true);
    }

    /// A space and `#N`, unless the set is empty.
    pub fn group_reference(&mut self, set: AttributeSet) {
        if set != AttributeSet::EMPTY {
            self.text(" ");
            self.refer(Reference::Attributes(set));
        }
    }

    fn attribute_set(&mut self, set: AttributeSet, in_group: bool) {
        if set == AttributeSet::EMPTY {
            return;
        }
        let attributes = &self.module.attributes[set];
        for (kind, value) in attributes.keywords() {
            self.word(kind.name());
            match (kind, value) {
                (_, AttributeValue::None) | (AttributeKind::UwTable, AttributeValue::Int(ASYNCHRONOUS_TABLES)) => {}
                (AttributeKind::Align | AttributeKind::AlignStack, &AttributeValue::Int(bytes))
                    if in_group || kind == AttributeKind::Align =>
                {
                    self.text(if in_group { "=" } else { " " });
                    self.number(bytes);
                }
                _ => {
                    self.text("(");
                    self.payload(kind, value);
                    self.text(")");
                }
            }
        }
        for &(key, value) in attributes.strings() {
            self.string(" ", key);
            if value != Str::EMPTY {
                self.string("=", value);
            }
        }
    }

    fn payload(&mut self, kind: AttributeKind, value: &AttributeValue) {
        match *value {
            AttributeValue::None => {}
            AttributeValue::Int(value) => self.integer_payload(kind, value),
            AttributeValue::Type(ty) => self.ty(ty),
            AttributeValue::Range(low, high) => {
                self.ty(self.module.constants[low].ty);
                for (before, bound) in [(" ", low), (", ", high)] {
                    self.text(before);
                    // Not as a constant: `true` is no bound.
                    match self.module.constants[bound].kind {
                        ConstantKind::Int(value) => self.signed(value),
                        _ => self.constant(bound),
                    }
                }
            }
            AttributeValue::RangeList(ref ranges) => self.separated(", ", ranges, |out, &range| out.offsets(range)),
        }
    }

    pub fn offsets(&mut self, (start, end): (i64, i64)) {
        self.display(format_args!("({start}, {end})"));
    }

    fn integer_payload(&mut self, kind: AttributeKind, value: u64) {
        match kind {
            AttributeKind::UwTable => self.text("sync"),
            AttributeKind::AllocSize if value as u32 == NO_ELEMENT_COUNT => self.number(value >> 32),
            AttributeKind::AllocSize | AttributeKind::VScaleRange => {
                self.display(format_args!("{},{}", value >> 32, value as u32))
            }
            AttributeKind::AllocKind => {
                self.text("\"");
                self.bits(",", ALLOCATION_KINDS, value);
                self.text("\"");
            }
            AttributeKind::NoFpClass => self.bits(" ", FLOAT_CLASSES, value),
            AttributeKind::Memory => self.memory_effects(value),
            AttributeKind::Captures => {
                let (other, returned) = (value >> 4 & 15, value & 15);
                if other != 0 || returned == 0 {
                    self.bits(", ", CAPTURES, other);
                }
                if returned != other {
                    self.text(if other != 0 { ", ret: " } else { "ret: " });
                    self.bits(", ", CAPTURES, returned);
                }
            }
            _ => self.number(value),
        }
    }

    /// The keywords of `table` that make up `value`.
    fn bits(&mut self, separator: &str, table: &[(u64, &str)], value: u64) {
        let mut left = value;
        let present = table.iter().filter(|&&(bits, _)| {
            let found = left & bits == bits && (bits != 0 || value == 0);
            left &= if found { !bits } else { u64::MAX };
            found
        });
        self.separated(separator, present, |out, (_, keyword)| out.text(keyword));
    }

    fn memory_effects(&mut self, effects: u64) {
        let accesses = (0..).zip(MemoryEffects::LOCATIONS).map(|(index, &name)| (name, effects >> (2 * index) & 3));
        let usual = accesses.clone().find(|entry| entry.0.is_empty()).map_or(0, |entry| entry.1);
        let first = Some(("", usual)).filter(|_| usual != 0 || effects & MemoryEffects::ANY.0 == 0);
        self.separated(
            ", ",
            first.into_iter().chain(accesses.filter(|entry| entry.1 != usual)),
            |out, (name, access)| {
                out.text(name);
                out.text_if(!name.is_empty(), ": ");
                out.text(MEMORY_ACCESSES[access as usize].1);
            },
        );
    }
}
