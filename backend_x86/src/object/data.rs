//! Constants as they lie in memory.

use super::address::{self, Address};
use super::{Contents, Difference, Piece, Relocation, Symbol};
use crate::Target;
use alloc::vec::Vec;
use object::elf;
use pilaster_ir::*;

/// The most bytes that an object may hold, zero-filled variables aside. Offsets within it fit a signed 32-bit field.
pub(super) const MAX_STORED_BYTES: u64 = i32::MAX as u64;

/// The piece of a variable, an alias or an ifunc. The last two have no bytes, and one relocation to what they stand
/// for, unless that is a mere number.
pub fn data_piece(target: &Target<'_>, global: Global) -> Result<Piece> {
    let (types, data) = (&target.module.types, &target.module.globals[global]);
    let mut piece = Piece::default();
    match data.kind {
        GlobalKind::Variable { initializer: Some(initializer), .. } => {
            piece.size = types.size(data.value_type);
            ensure!(piece.size < 1 << 47, "the variable is larger than the address space");
            piece.contents.align = alignment(types, data);
            let Piece { contents, differences, .. } = &mut piece;
            Writer { target, own: Some(global), contents, differences }.write(initializer, 0)?;
        }
        GlobalKind::Alias { target: constant } | GlobalKind::IFunc { resolver: constant } => {
            let Address { plus, minus, addend, .. } = Address::of(target, constant)?;
            ensure!(minus.is_none(), "an alias cannot stand for a difference of addresses");
            let relocation = |symbol| Relocation { offset: 0, kind: elf::R_X86_64_64.0, symbol, addend };
            piece.contents.relocations.extend(plus.map(relocation));
        }
        _ => bail!("this global has no initial value"),
    }
    Ok(piece)
}

/// Appends `constant`, padded to its allocation size.
pub fn write_constant(target: &Target<'_>, constant: Constant, contents: &mut Contents) -> Result<()> {
    let (start, mut differences) = (contents.bytes.len() as u64, Vec::new());
    let mut writer = Writer { target, own: None, contents, differences: &mut differences };
    writer.field(start, target.module.types.size(target.module.constants[constant].ty))?;
    writer.write(constant, start)?;
    ensure!(differences.is_empty(), "only a variable can hold a difference of addresses in an aggregate");
    Ok(())
}

/// As LLVM chooses it: code from other modules may rely on the same choice.
fn alignment(types: &Types, data: &GlobalData) -> Align {
    let natural = types.align(data.value_type);
    match data.align {
        Some(align) if data.section.is_some() => align,
        Some(align) => align.max(natural),
        None if types.size(data.value_type) > 16 => natural.max(Align::at_least(16)),
        None if matches!(types.kind(data.value_type), TypeKind::Struct { packed: false, .. }) => {
            natural.max(Align::at_least(8))
        }
        None => natural,
    }
}

/// Its recursion is bounded by [`MAX_TYPE_DEPTH`].
struct Writer<'a, 'm> {
    target: &'a Target<'m>,
    /// The variable that starts at offset zero.
    own: Option<Global>,
    contents: &'a mut Contents,
    differences: &'a mut Vec<Difference>,
}

impl Writer<'_, '_> {
    /// The bytes grow only as far as the last field that is not zero.
    fn field(&mut self, offset: u64, size: u64) -> Result<&mut [u8]> {
        let end = offset.saturating_add(size);
        ensure!(end <= MAX_STORED_BYTES, "an initial value cannot be larger than 2 GiB, unless it is all zero");
        if self.contents.bytes.len() < end as usize {
            self.contents.bytes.resize(end as usize, 0);
        }
        Ok(&mut self.contents.bytes[offset as usize..end as usize])
    }

    fn write(&mut self, constant: Constant, offset: u64) -> Result<()> {
        let module = self.target.module;
        let (types, &ConstantData { ty, ref kind }) = (&module.types, &module.constants[constant]);
        match kind {
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {}
            ConstantKind::Int(0) | ConstantKind::Float([0, 0]) => {}
            ConstantKind::Int(_) | ConstantKind::WideInt(_) | ConstantKind::Float(_) => {
                let bits = types.bits(ty);
                for (index, bytes) in self.field(offset, bits.div_ceil(8))?.chunks_mut(8).enumerate() {
                    let word = module.word(constant, index).unwrap_or(0) as i64;
                    let word = zero_extend(word, bits as u32 - 64 * index as u32);
                    bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
                }
            }
            ConstantKind::Data(bytes) => self.field(offset, bytes.len() as u64)?.copy_from_slice(bytes),
            ConstantKind::Aggregate(_) if types.size(ty) == 0 => {}
            ConstantKind::Aggregate(elements) => match types.as_vector(ty) {
                Some((lane, _)) if types.bits(lane) != types.size(lane) * 8 => self.pack(elements, ty, offset)?,
                _ => {
                    for (index, &element) in (0..).zip(elements) {
                        self.write(element, offset + types.element(ty, index).map_or(0, |(_, offset)| offset))?;
                    }
                }
            },
            ConstantKind::Splat(_) => bail!("x86-64 has no scalable vectors"),
            ConstantKind::Expression(_) if types.bits(ty) > 64 || types.as_vector(ty).is_some() => {
                let folded = address::fold(self.target, constant);
                self.write(folded.ok_or_else(|| error!("no relocation can express this wide constant"))?, offset)?;
            }
            _ => self.address(Address::of(self.target, constant)?, types.bits(ty) as u32, offset)?,
        }
        Ok(())
    }

    /// Lanes lie next to each other even if they are not whole bytes.
    fn pack(&mut self, lanes: &[Constant], ty: Type, offset: u64) -> Result<()> {
        let (target, module) = (self.target, self.target.module);
        let width = module.types.bits(module.types.scalar(ty)) as usize;
        let bytes = self.field(offset, module.types.store_size(ty))?;
        for (index, &lane) in lanes.iter().enumerate() {
            let lane = address::fold(target, lane).ok_or_else(|| error!("no relocation can express this lane"))?;
            for bit in 0..width {
                let value = module.word(lane, bit / 64).map_or(0, |word| (word >> (bit % 64)) as u8 & 1);
                let position = index * width + bit;
                bytes[position / 8] |= value << (position % 8);
            }
        }
        Ok(())
    }

    fn address(&mut self, address: Address, bits: u32, offset: u64) -> Result<()> {
        let size = bits.div_ceil(8) as usize;
        let field = self.field(offset, size as u64)?;
        if let Some(number) = address.as_number() {
            field.copy_from_slice(&zero_extend(number, bits).to_le_bytes()[..size]);
            return Ok(());
        }
        let (Some(symbol), Some((absolute, relative))) = (address.plus, relocation_kinds(bits)) else {
            bail!("no relocation can express this {bits}-bit constant")
        };
        let (offset, addend) = (offset as u32, sign_extend(address.addend, bits));
        let (kind, addend) = match address.minus {
            None => (absolute, addend),
            Some(minus) if Some(minus) == self.own.map(Symbol::Global) => {
                let through_stub = bits == 32 && (address.accepts_stub || self.has_no_identity(symbol));
                (if through_stub { elf::R_X86_64_PLT32.0 } else { relative }, addend.wrapping_add(offset.into()))
            }
            Some(minus) => {
                self.differences.push(Difference { offset, size: size as u8, plus: symbol, minus, addend });
                return Ok(());
            }
        };
        self.contents.relocations.push(Relocation { offset, kind, symbol, addend });
        Ok(())
    }

    fn has_no_identity(&self, symbol: Symbol) -> bool {
        let Symbol::Global(global) = symbol else { return false };
        let data = &self.target.module.globals[global];
        data.is_function() && data.unnamed_addr == UnnamedAddr::Global
    }
}

/// The absolute and the PC-relative relocation of a field with this many bits.
pub(super) fn relocation_kinds(bits: u32) -> Option<(u32, u32)> {
    let (absolute, relative) = match bits {
        64 => (elf::R_X86_64_64, elf::R_X86_64_PC64),
        32 => (elf::R_X86_64_32, elf::R_X86_64_PC32),
        16 => (elf::R_X86_64_16, elf::R_X86_64_PC16),
        8 => (elf::R_X86_64_8, elf::R_X86_64_PC8),
        _ => return None,
    };
    Some((absolute.0, relative.0))
}
