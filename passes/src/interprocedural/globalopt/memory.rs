//! The memory of a constructor that runs at compile time. Addresses have no bits yet, so their bytes stay symbolic.

use crate::address::{constant_contents, global_and_offset};
use crate::interprocedural::is_exact;
use alloc::vec::Vec;
use pilaster_ir::*;

/// The largest object that is modelled.
const MAX_OBJECT_BYTES: u64 = 1 << 17;
/// The bytes of all objects of one constructor.
const MAX_BYTES: u64 = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Global(Global),
    /// The result of the `alloca` that ran as this one in number.
    Slot(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Datum {
    Constant(Constant),
    /// An offset into a stack slot.
    Slot(u32, i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Byte {
    Known(u8),
    /// The byte with this number of something that has no bits yet.
    Part(Datum, u8),
}

pub struct Memory<'m> {
    module: &'m Module,
    /// The bytes of each object, and whether any has been written.
    objects: HashMap<Object, (Vec<Byte>, bool)>,
    slots: u32,
    /// The bytes of all objects so far.
    pub size: u64,
}

impl<'m> Memory<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, objects: HashMap::default(), slots: 0, size: 0 }
    }

    pub fn place(&self, address: Datum) -> Option<(Object, i64)> {
        match address {
            Datum::Slot(slot, offset) => Some((Object::Slot(slot), offset.into())),
            Datum::Constant(constant) => {
                let (global, offset) = global_and_offset(self.module, Def::of_constant(self.module, constant))?;
                (self.module.globals[global].pointer_type == Type::PTR).then_some((Object::Global(global), offset))
            }
        }
    }

    pub fn allocate(&mut self, size: u64) -> Option<Datum> {
        let (bytes, slot) = (self.zeros(size)?, self.slots);
        self.objects.insert(Object::Slot(slot), (bytes, false));
        self.slots += 1;
        Some(Datum::Slot(slot, 0))
    }

    pub fn release(&mut self, slot: Datum) {
        let object = self.place(slot).and_then(|(object, _)| self.objects.remove(&object));
        self.size -= object.map_or(0, |(bytes, _)| bytes.len() as u64);
    }

    fn zeros(&mut self, size: u64) -> Option<Vec<Byte>> {
        self.size = self.size.saturating_add(size);
        (size <= MAX_OBJECT_BYTES && self.size <= MAX_BYTES).then(|| alloc::vec![Byte::Known(0); size as usize])
    }

    /// The `size` bytes at `address`, if it is known what they hold and they may be accessed so.
    pub fn bytes(&mut self, address: Datum, size: u64, writes: bool) -> Option<&mut [Byte]> {
        let (module, (object, offset)) = (self.module, self.place(address)?);
        if let Object::Global(global) = object {
            let data = &module.globals[global];
            let value = match data.kind {
                _ if data.thread_local.is_some() => return None,
                GlobalKind::Variable { initializer, constant: false, externally_initialized: false } => {
                    initializer.filter(|_| is_exact(module, global) && data.section.is_none())?
                }
                _ => constant_contents(module, global).filter(|_| !writes)?,
            };
            if !self.objects.contains_key(&object) {
                let mut bytes = self.zeros(module.types.size(data.value_type))?;
                spread(module, Datum::Constant(value), &mut bytes)?;
                self.objects.insert(object, (bytes, false));
            }
        }
        let (bytes, is_written) = self.objects.get_mut(&object)?;
        *is_written |= writes;
        bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..usize::try_from(size).ok()?)
    }

    /// The value of each global that was written, unless one's type cannot express its bytes.
    pub fn finish(self) -> Option<Vec<(Global, Constant)>> {
        let (module, mut written) = (self.module, Vec::new());
        for (object, (bytes, is_written)) in self.objects {
            let (Object::Global(global), true) = (object, is_written) else { continue };
            let Datum::Constant(value) = gather(module, module.globals[global].value_type, &bytes)? else {
                return None;
            };
            // Padding may have been written, through another member of a union.
            let mut again = alloc::vec![Byte::Known(0); bytes.len()];
            spread(module, Datum::Constant(value), &mut again).filter(|()| again == bytes)?;
            written.push((global, value));
        }
        written.arrange_by_key(|&(global, _)| global);
        Some(written)
    }
}

/// The type and offset of each element, if each has bytes of its own.
fn elements(types: &Types, ty: Type) -> Option<impl Iterator<Item = (Type, usize)>> {
    let is_packed = types.as_vector(ty).is_some_and(|(element, _)| types.bits(element) != 8 * types.size(element));
    let count = types.element_count(ty).filter(|&count| !is_packed && count <= MAX_OBJECT_BYTES)?;
    Some(
        (0..count)
            .filter_map(move |index| types.element(ty, index))
            .map(|(element, offset)| (element, offset as usize)),
    )
}

/// Writes `datum` to the start of `bytes`. What is undefined becomes zero.
pub fn spread(module: &Module, datum: Datum, bytes: &mut [Byte]) -> Option<()> {
    let opaque = |bytes: &mut [Byte]| {
        (0..8).zip(bytes).for_each(|(index, byte)| *byte = Byte::Part(datum, index));
    };
    let Datum::Constant(constant) = datum else { return bytes.get_mut(..8).map(opaque) };
    let ConstantData { ty, kind } = &module.constants[constant];
    let bytes = bytes.get_mut(..module.types.store_size(*ty) as usize)?;
    match kind {
        ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => bytes.fill(Byte::Known(0)),
        ConstantKind::Data(data) => bytes.iter_mut().zip(data).for_each(|(byte, &known)| *byte = Byte::Known(known)),
        ConstantKind::Int(_) | ConstantKind::WideInt(_) | ConstantKind::Float(_) => {
            let bits = module.types.bits(*ty) as u32;
            for (index, byte) in bytes.iter_mut().enumerate() {
                let word = zero_extend(module.word(constant, index / 8)? as i64, bits - index as u32 / 8 * 64);
                *byte = Byte::Known(word.to_le_bytes()[index % 8]);
            }
        }
        ConstantKind::Aggregate(parts) => {
            for (&part, (_, offset)) in parts.iter().zip(elements(&module.types, *ty)?) {
                spread(module, Datum::Constant(part), &mut bytes[offset..])?;
            }
        }
        _ if ty.is_simple() && bytes.len() <= 8 => opaque(bytes),
        _ => return None,
    }
    Some(())
}

/// The value of type `ty` at the start of `bytes`.
pub fn gather(module: &Module, ty: Type, bytes: &[Byte]) -> Option<Datum> {
    let bytes = bytes.get(..module.types.store_size(ty) as usize)?;
    if bytes.iter().all(|&byte| byte == Byte::Known(0)) {
        return Some(Datum::Constant(module.zero(ty)));
    } else if !ty.is_simple() {
        let parts =
            elements(&module.types, ty)?.map(|(element, offset)| match gather(module, element, &bytes[offset..])? {
                Datum::Constant(constant) => Some(constant),
                Datum::Slot(..) => None,
            });
        return Some(Datum::Constant(module.aggregate(ty, &parts.collect::<Option<Vec<_>>>()?)));
    } else if let Byte::Part(datum, _) = bytes[0] {
        let own = match datum {
            Datum::Constant(constant) => module.constants[constant].ty,
            Datum::Slot(..) => Type::PTR,
        };
        let is_whole = (0..8).zip(bytes).all(|(index, &byte)| byte == Byte::Part(datum, index));
        return (own == ty && is_whole).then_some(datum);
    }
    let mut words = alloc::vec![0; bytes.len().div_ceil(8).max(2)];
    for (index, &byte) in bytes.iter().enumerate() {
        let Byte::Known(byte) = byte else { return None };
        words[index / 8] |= u64::from(byte) << (index % 8 * 8);
    }
    match ty {
        _ if ty.is_int() => Some(Datum::Constant(module.wide_int(ty, &words))),
        _ if ty.is_float() => {
            Some(Datum::Constant(module.float(ty, u128::from(words[1]) << 64 | u128::from(words[0]))))
        }
        _ => None,
    }
}
