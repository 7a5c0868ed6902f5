//! The type table.

use super::codes::types as code;
use super::fields::{Fields, invalid, look_up};
use super::stream::{Cursor, Record};
use crate::read::upgrade;
use crate::*;
use alloc::boxed::Box;
use alloc::string::ToString;
use alloc::vec::Vec;

/// The module's types, by the numbers that the file gives them.
#[derive(Default)]
pub struct TypeTable {
    rows: Vec<TypeRow>,
}

/// A type, with what the commonest instructions ask about it.
#[derive(Clone, Copy)]
pub struct TypeRow {
    pub ty: Type,
    /// Whether an instruction or a constant can have it.
    pub has_values: bool,
    pub is_common: bool,
    pub is_sized: bool,
    pub is_array: bool,
    /// Zero for any but a struct.
    pub fields: u32,
}

impl TypeRow {
    fn of(types: &Types, ty: Type) -> Self {
        TypeRow {
            ty,
            has_values: types.is_first_class(ty) && !matches!(ty, Type::LABEL | Type::METADATA),
            is_common: ty.is_common(),
            is_sized: types.is_sized(ty),
            is_array: matches!(types.kind(ty), TypeKind::Array { .. }),
            fields: if let TypeKind::Struct { fields, .. } = types.kind(ty) { fields.len() as u32 } else { 0 },
        }
    }
}

impl TypeTable {
    pub fn read(module: &Module, mut cursor: Cursor<'_>, record: &mut Record) -> Result<Self> {
        let mut reader = TypeReader { module, definitions: Vec::new(), fields: Vec::new() };
        let (mut name, mut text, mut unnamed) = (None, Vec::new(), 0);
        while let Some(code) = cursor.next_record(record)? {
            match code {
                code::COUNT => continue,
                code::NAME => {
                    text.clear();
                    text.extend(record.bytes(0));
                    name = Some(module.string(&text)).filter(|_| !text.is_empty());
                    continue;
                }
                code::NAMED_STRUCT | code::OPAQUE if name.is_none() => {
                    name = Some(module.string(unnamed.to_string().as_bytes()));
                    unnamed += 1;
                }
                _ => {}
            }
            let fields = reader.fields.len()..reader.fields.len() + record.len();
            reader.fields.extend_from_slice(record);
            reader.definitions.push(Definition { code, name: name.take(), fields, ty: None });
        }
        let ids = 0..reader.definitions.len() as u64;
        let rows = ids.map(|id| Ok(TypeRow::of(&module.types, reader.resolve(id, 0)?)));
        Ok(Self { rows: rows.collect::<Result<_>>()? })
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn row(&self, id: u64) -> Option<&TypeRow> {
        self.rows.get(id as usize)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn get(&self, id: u64) -> Result<Type> {
        Ok(look_up(&self.rows, id, "type number")?.ty)
    }

    /// A type that a value can have.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn of_value(&self, id: u64) -> Result<Type> {
        let row = look_up(&self.rows, id, "type number")?;
        if row.has_values { Ok(row.ty) } else { Err(invalid("type for a value")) }
    }
}

struct Definition {
    code: u32,
    name: Option<Str>,
    fields: core::ops::Range<usize>,
    ty: Option<Type>,
}

/// A type may name a later one, so all records are kept until the block ends.
struct TypeReader<'m> {
    module: &'m Module,
    definitions: Vec<Definition>,
    fields: Vec<u64>,
}

impl TypeReader<'_> {
    fn resolve(&mut self, id: u64, depth: u32) -> Result<Type> {
        let Some(definition) = self.definitions.get(id as usize) else { return Err(invalid("type number")) };
        if let Some(ty) = definition.ty {
            return Ok(ty);
        }
        ensure!(depth <= MAX_TYPE_DEPTH, "a type contains itself, or types nest more than {MAX_TYPE_DEPTH} deep");
        let (code, name) = (definition.code, definition.name);
        let fields = crate::SmallVec::<[u64; 8]>::from_slice(&self.fields[definition.fields.clone()]);
        let ty = self.build(code, name, Fields(&fields), depth + 1)?;
        self.definitions[id as usize].ty = Some(ty);
        Ok(ty)
    }

    fn list(&mut self, ids: &[u64], depth: u32) -> Result<Box<[Type]>> {
        let mut types = Vec::with_capacity(ids.len());
        for &id in ids {
            types.push(self.resolve(id, depth)?);
        }
        Ok(types.into())
    }

    fn build(&mut self, code: u32, name: Option<Str>, mut fields: Fields<'_>, depth: u32) -> Result<Type> {
        let kind = match code {
            code::VOID => return Ok(Type::VOID),
            code::HALF => return Ok(Type::HALF),
            code::BFLOAT => return Ok(Type::BFLOAT),
            code::FLOAT => return Ok(Type::FLOAT),
            code::DOUBLE => return Ok(Type::DOUBLE),
            code::X86_FP80 => return Ok(Type::X86_FP80),
            code::FP128 => return Ok(Type::FP128),
            code::PPC_FP128 => return Ok(Type::PPC_FP128),
            code::LABEL => return Ok(Type::LABEL),
            code::METADATA => return Ok(Type::METADATA),
            code::TOKEN => return Ok(Type::TOKEN),
            code::X86_AMX => return Ok(Type::X86_AMX),
            code::X86_MMX => return Ok(upgrade::mmx(self.module)),
            code::INTEGER => {
                let bits = fields.small("integer width")?;
                ensure!((1..=MAX_INT_BITS).contains(&bits), "an integer type has {bits} bits");
                return Ok(Type::int(bits));
            }
            code::POINTER => return pointer(self.module, fields.take()?),
            code::TYPED_POINTER => return pointer(self.module, fields.0.get(1).copied().unwrap_or(0)),
            code::ARRAY => TypeKind::Array { len: fields.take()?, element: self.resolve(fields.take()?, depth)? },
            code::VECTOR => TypeKind::Vector {
                lanes: fields.small("lane count")?,
                element: self.resolve(fields.take()?, depth)?,
                scalable: fields.or_zero() != 0,
            },
            code::LITERAL_STRUCT | code::NAMED_STRUCT => TypeKind::Struct {
                name: name.filter(|_| code == code::NAMED_STRUCT),
                packed: fields.take()? != 0,
                fields: self.list(fields.0, depth)?,
            },
            code::OPAQUE => TypeKind::Opaque { name: name.unwrap_or(Str::EMPTY) },
            code::FUNCTION => TypeKind::Function {
                variadic: fields.take()? != 0,
                result: self.resolve(fields.take()?, depth)?,
                parameters: self.list(fields.0, depth)?,
            },
            code::TARGET => TypeKind::Target(Box::new(TargetType {
                name: name.unwrap_or(Str::EMPTY),
                types: self.list(fields.counted()?, depth)?,
                integers: fields.0.iter().map(|&field| field as u32).collect(),
            })),
            _ => bail!("unknown type record {code}"),
        };
        self.module.types.checked(kind)
    }
}

/// The pointer type of the address space that a field names.
#[inline]
pub fn pointer(module: &Module, space: u64) -> Result<Type> {
    match space {
        0 => Ok(Type::PTR),
        1..0x100_0000 => module.types.checked(TypeKind::Pointer { space: space as u32 }),
        _ => Err(invalid("address space")),
    }
}
