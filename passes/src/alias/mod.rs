//! Which accesses may touch the same memory: from offsets, distinct objects, escapes, `noalias` and types.

mod types;
mod usage;

pub use types::{Tag, TypeTree};
pub use usage::{CAPTURES_ADDRESS, Usage, Usages, of_argument};

use crate::address::{constant_offset, global_and_offset};
use crate::hints::Hints;
use pilaster_ir::*;

/// Address steps followed on the way to an object.
const MAX_STEPS: usize = 12;
/// The size of an access that may reach anywhere in its object, to either side.
pub const ANYWHERE: u64 = u64::MAX;
const ERRNO_MEMORY: u64 = 0x30;

/// The memory that an access touches.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub base: Base,
    pub offset: i64,
    pub size: u64,
    pub object: Object,
    pub tag: Option<Tag>,
    /// Whether nothing changes it while the function runs.
    pub constant: bool,
}

/// An address that is not a constant distance from a simpler one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Base {
    Value(Value),
    Global(Global),
}

/// What an address points into.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Object {
    /// An `alloca` or an exclusive argument, which only addresses derived from it reach.
    Private(Value),
    /// One whose address has spread, or a fresh allocation.
    Local(Value),
    Global(Global),
    /// Whatever another argument points to.
    Passed,
    /// Anything but a private object.
    Shared,
    Unknown,
}

impl Object {
    pub fn local(self) -> Option<Value> {
        match self {
            Object::Private(value) | Object::Local(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    fn may_be(self, other: Object) -> bool {
        use Object::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) => true,
            (Private(_), _) | (_, Private(_)) => self == other,
            (Shared, _) | (_, Shared) | (Passed, Global(_)) | (Global(_), Passed) => true,
            _ => self == other,
        }
    }
}

impl Place {
    /// How far into this place `inner` starts, if all of it lies within.
    #[inline]
    pub fn holds(&self, inner: &Place) -> Option<u64> {
        let start = inner.offset.wrapping_sub(self.offset) as u64;
        let fits = self.size != ANYWHERE && start <= self.size && inner.size <= self.size - start;
        (self.base == inner.base && fits).then_some(start)
    }
}

/// Answers questions about one function.
pub struct Aliases<'a> {
    pub module: &'a Module,
    pub global: Global,
    pub function: &'a Function,
    pub usages: &'a Usages,
    pub hints: &'a mut Hints,
}

impl Aliases<'_> {
    /// The `size` bytes at `pointer`.
    pub fn place(&self, mut pointer: Value, size: u64) -> Place {
        let (module, function) = (self.module, self.function);
        let mut place =
            Place { base: Base::Value(pointer), offset: 0, size, object: Object::Unknown, tag: None, constant: false };
        let mut is_exact = true;
        for _ in 0..MAX_STEPS {
            match function.def(pointer) {
                // Other address spaces may be views of this one.
                _ if function.ty(pointer) != Type::PTR => {}
                Def::Inst(inst) if function.opcode(inst) == Opcode::Gep => {
                    let (element, operands) = (function.detail(inst), function.operands(inst));
                    pointer = operands[0];
                    let offset = match *operands {
                        _ if !is_exact => None,
                        [_, bytes] if element == Type::I8 => function.as_int(bytes),
                        _ => {
                            constant_offset(module, element, operands[1..].iter().map(|&index| function.as_int(index)))
                        }
                    };
                    match offset {
                        Some(offset) => {
                            (place.base, place.offset) = (Base::Value(pointer), place.offset.wrapping_add(offset))
                        }
                        None => is_exact = false,
                    }
                    continue;
                }
                Def::Inst(inst) => place.object = self.made_by(inst, pointer),
                Def::Argument(index) => {
                    let parameter =
                        module.attributes.of_parameter(module.globals[self.global].attributes(), index as usize);
                    place.object = if usage::is_exclusive(parameter) { self.own(pointer) } else { Object::Passed };
                    place.constant = parameter.has(AttributeKind::NoAlias) && parameter.has(AttributeKind::ReadOnly);
                }
                Def::Unset => {}
                def => {
                    place.object = Object::Shared;
                    if let Some((global, offset)) = global_and_offset(module, def) {
                        if is_exact {
                            (place.base, place.offset) = (Base::Global(global), place.offset.wrapping_add(offset));
                        }
                        if let GlobalKind::Variable { constant, .. } = module.globals[global].kind {
                            (place.object, place.constant) = (Object::Global(global), constant);
                        }
                    }
                }
            }
            break;
        }
        place
    }

    fn own(&self, value: Value) -> Object {
        if self.usages.of(value).is_private() { Object::Private(value) } else { Object::Local(value) }
    }

    #[inline]
    fn made_by(&self, inst: Inst, value: Value) -> Object {
        match self.function.opcode(inst) {
            Opcode::Alloca => self.own(value),
            Opcode::Call | Opcode::Invoke => {
                let (call, attributes) = (self.function.call(inst), &self.module.attributes);
                let is_fresh = |list| attributes.of_result(list).has(AttributeKind::NoAlias);
                let declared = matches!(self.function.def(call.callee), Def::Global(callee) if is_fresh(self.module.globals[callee].attributes()));
                if declared || is_fresh(self.module.call_sites[call.site].attributes) {
                    Object::Local(value)
                } else {
                    Object::Shared
                }
            }
            _ => Object::Shared,
        }
    }

    /// What a load or store of type `ty` with these attachments touches.
    #[inline]
    pub fn typed_place(&mut self, pointer: Value, ty: Type, attachments: metadata::Attachments) -> Place {
        let types = &self.module.types;
        let is_fixed = ty.is_simple() || !matches!(types.kind(ty), TypeKind::Vector { scalable: true, .. });
        let place = self.place(pointer, if is_fixed { types.store_size(ty) } else { ANYWHERE });
        let hint = self.hints.of(self.module, attachments);
        Place { tag: hint.tag, constant: place.constant || hint.invariant, ..place }
    }

    /// What the load or store `inst` touches.
    pub fn accessed(&mut self, inst: Inst) -> Place {
        let (function, attachments) = (self.function, self.function.attachments(inst));
        match *function.operands(inst) {
            [value, address] => self.typed_place(address, function.ty(value), attachments),
            _ => self.typed_place(function.operand(inst, 0), function.result_type(inst), attachments),
        }
    }

    /// What argument `index` of a `memcpy`, `memmove` or `memset` points to.
    pub fn transferred(&self, inst: Inst, index: usize) -> Place {
        let size = self.function.as_int(self.function.operand(inst, 2)).filter(|&size| size >= 0);
        self.place(self.function.operand(inst, index), size.map_or(ANYWHERE, |size| size as u64))
    }

    #[inline]
    pub fn may_overlap(&self, first: &Place, second: &Place) -> bool {
        if first.base == second.base && first.size != ANYWHERE && second.size != ANYWHERE {
            let distance = second.offset.wrapping_sub(first.offset) as u64;
            return distance < first.size || distance.wrapping_neg() < second.size;
        }
        first.object.may_be(second.object)
            && first.tag.zip(second.tag).is_none_or(|(first, second)| self.hints.types.may_alias(first, second))
    }

    pub fn may_write(&mut self, inst: Inst, place: &Place) -> bool {
        !place.constant && self.may_touch(inst, place, Usage::WRITTEN)
    }

    pub fn may_read(&mut self, inst: Inst, place: &Place) -> bool {
        self.may_touch(inst, place, Usage::READ)
    }

    fn may_touch(&mut self, inst: Inst, place: &Place, how: Usage) -> bool {
        let function = self.function;
        let opcode = function.opcode(inst);
        match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call_may_touch(inst, place, how),
            Opcode::Load | Opcode::Store if function.detail::<Access>(inst).ordering() <= Ordering::Unordered => {
                let accessed = self.accessed(inst);
                let does = (opcode == Opcode::Load) == (how == Usage::READ) || function.is_volatile(inst);
                does && self.may_overlap(&accessed, place)
            }
            _ if !opcode.effects().intersects(Effects::READS | Effects::WRITES) => false,
            // Ordering makes the work of other threads visible, but they cannot reach a private object.
            _ => {
                let mut pointers = function.operands(inst).iter().filter(|&&operand| function.ty(operand) == Type::PTR);
                !matches!(place.object, Object::Private(_))
                    || pointers.any(|&pointer| self.place(pointer, ANYWHERE).object.may_be(place.object))
            }
        }
    }

    fn call_may_touch(&self, inst: Inst, place: &Place, how: Usage) -> bool {
        use Intrinsic::*;
        let (module, function) = (self.module, self.function);
        let operands = function.call(inst).operands;
        match function.intrinsic(inst) {
            Some(LifetimeStart | LifetimeEnd) => {
                return how == Usage::WRITTEN && self.place(operands[0], ANYWHERE).object.may_be(place.object);
            }
            Some(Prefetch | InvariantStart) if how == Usage::WRITTEN => return false,
            Some(intrinsic @ (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline))
                if function.as_int(operands[3]) == Some(0) =>
            {
                let reads = how == Usage::READ;
                return !(reads && matches!(intrinsic, Memset | MemsetInline))
                    && self.may_overlap(&self.transferred(inst, reads.into()), place);
            }
            // These move the stack pointer, which ends the lives of private objects too.
            Some(StackRestore | EhSjljSetjmp | EhSjljLongjmp) => return true,
            _ => {}
        }
        let kind = if how == Usage::READ { MemoryEffects::READ } else { MemoryEffects::WRITE };
        let effects = function.call_memory(module, inst).intersect(kind).0;
        let may_be_errno =
            place.object.local().is_none() && (place.size <= 4 || place.size == ANYWHERE || place.tag.is_none());
        let harmless =
            MemoryEffects::ARGUMENTS.0 | MemoryEffects::INACCESSIBLE.0 | if may_be_errno { 0 } else { ERRNO_MEMORY };
        if effects & !harmless != 0 && !matches!(place.object, Object::Private(_)) {
            return true;
        }
        effects & MemoryEffects::ARGUMENTS.0 != 0
            && operands.iter().enumerate().any(|(index, &operand)| {
                module.types.is_pointer(module.types.scalar(function.ty(operand)))
                    && self.place(operand, ANYWHERE).object.may_be(place.object)
                    && of_argument(module, function, inst, index).contains(how)
            })
    }

    /// Whether `place` can be read at any point of the function, as aligned as `align` says.
    pub fn is_readable(&self, place: &Place, align: Align) -> bool {
        let (module, function) = (self.module, self.function);
        let extent = match place.base {
            Base::Global(global) => {
                let data = &module.globals[global];
                let exists = matches!(data.kind, GlobalKind::Variable { .. }) && data.linkage != Linkage::ExternWeak;
                (exists && module.types.is_sized(data.value_type)).then(|| {
                    (module.types.size(data.value_type), data.align.unwrap_or(module.types.align(data.value_type)))
                })
            }
            Base::Value(value) => match function.def(value) {
                Def::Inst(inst)
                    if function.opcode(inst) == Opcode::Alloca
                        && function.as_int(function.operand(inst, 0)) > Some(0) =>
                {
                    let allocation = function.detail::<Allocation>(inst);
                    Some((module.types.size(allocation.ty), allocation.align))
                }
                Def::Argument(index) => {
                    let parameter =
                        module.attributes.of_parameter(module.globals[self.global].attributes(), index as usize);
                    let whole = parameter.ty(AttributeKind::ByVal).or(parameter.ty(AttributeKind::SRet));
                    let size = whole.map(|ty| module.types.size(ty)).or(parameter.int(AttributeKind::Dereferenceable));
                    size.map(|size| (size, parameter.align().unwrap_or(Align::ONE)))
                }
                _ => None,
            },
        };
        extent.is_some_and(|(size, aligned)| {
            let offset = place.offset as u64;
            offset <= size && place.size <= size - offset && aligned.at_offset(offset) >= align
        })
    }
}

/// Whether the load or store `inst` is neither volatile nor atomic.
#[inline]
pub fn is_plain(function: &Function, inst: Inst) -> bool {
    !function.is_volatile(inst) && !function.is_atomic(inst)
}

/// What `inst` is, if it is a `memcpy`, `memmove` or `memset` that is not volatile.
#[inline]
pub fn plain_transfer(function: &Function, inst: Inst) -> Option<Intrinsic> {
    let intrinsic = function.intrinsic(inst)?;
    let transfers = matches!(intrinsic, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset);
    (transfers && function.as_int(function.operand(inst, 3)) == Some(0)).then_some(intrinsic)
}

/// The alignment that a call promises for its argument `index`.
pub fn argument_align(module: &Module, site: CallSite, index: usize) -> Align {
    module.attributes.of_parameter(module.call_sites[site].attributes, index).align().unwrap_or(Align::ONE)
}
