//! A function's values: a type and a packed definition each.

use super::{Function, Inst, Value};
use crate::{Column, Constant, ConstantKind, Entity, Global, Intrinsic, Module, Run, SmallVec, Type, sign_extend};
use alloc::boxed::Box;
use alloc::vec::Vec;
use hashbrown::HashTable;

/// Where a value comes from. Within a function, equal constants are the same [`Value`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Def {
    Inst(Inst),
    Argument(u32),
    /// A scalar integer whose signed value fits; so `i1 true` is -1.
    Int(i64),
    Global(Global),
    Intrinsic(Intrinsic),
    /// `null`, `none` or `zeroinitializer`. Never a scalar integer or float.
    Zero,
    Undef,
    Poison,
    /// A constant that has none of the forms above.
    Constant(Constant),
    /// No row defines it: not yet, or not any more.
    Unset,
}

impl Def {
    /// The form that `constant` has as a value.
    #[inline]
    pub fn of_constant(module: &Module, constant: Constant) -> Def {
        match module.constants[constant].kind {
            ConstantKind::Int(value) => Def::Int(value),
            ConstantKind::Global(global) => Def::Global(global),
            ConstantKind::Intrinsic(intrinsic) => Def::Intrinsic(intrinsic),
            ConstantKind::Zero => Def::Zero,
            ConstantKind::Undef => Def::Undef,
            ConstantKind::Poison => Def::Poison,
            _ => Def::Constant(constant),
        }
    }

    /// The module-level constant of type `ty` that this stands for, if it is one.
    pub fn as_constant(self, module: &Module, ty: Type) -> Option<Constant> {
        let kind = match self {
            Def::Inst(_) | Def::Argument(_) | Def::Unset => return None,
            Def::Constant(constant) => return Some(constant),
            Def::Int(value) => ConstantKind::Int(value),
            Def::Global(global) => ConstantKind::Global(global),
            Def::Intrinsic(intrinsic) => ConstantKind::Intrinsic(intrinsic),
            Def::Zero => ConstantKind::Zero,
            Def::Undef => ConstantKind::Undef,
            Def::Poison => ConstantKind::Poison,
        };
        Some(module.constant(ty, kind))
    }
}

/// The most rows that a function may have: what a packed definition can name.
pub const MAX_ROWS: usize = 1 << 28;

// A packed definition has one of these tags in its low bits, and its payload above them.
const TAG_BITS: u32 = 3;
const INST: u32 = 0;
const ARGUMENT: u32 = 1;
const UNSET: u32 = 2;
const SMALL_INT: u32 = 3;
const LARGE_INT: u32 = 4;
const GLOBAL: u32 = 5;
const CONSTANT: u32 = 6;
/// The payload counts through zero, undef, poison and then the intrinsics.
const OTHER: u32 = 7;

#[cfg_attr(feature = "speed", inline(always))]
fn tag(packed: u32) -> u32 {
    packed & ((1 << TAG_BITS) - 1)
}

#[derive(Clone, Default)]
pub(super) struct Values {
    ty: Column<Value, Type>,
    def: Column<Value, u32>,
    /// Few functions have any.
    large_ints: Option<Box<LargeInts>>,
    arguments: SmallVec<[Value; 4]>,
    index: Option<Box<ConstantIndex>>,
}

#[derive(Clone, Default)]
struct LargeInts(Vec<i64>);

/// Finds a constant's value. It catches up with the table when it is asked, so readers never pay for it.
#[derive(Clone, Default)]
struct ConstantIndex {
    values: HashTable<Value>,
    seen: usize,
}

/// What tells constants apart: the type, and the packed definition or else the large integer, and which of the two.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ConstantKey(Type, i64, bool);

impl ConstantKey {
    #[cfg_attr(feature = "speed", inline(always))]
    fn hash(self) -> u64 {
        let product = u128::from(self.1 as u64 ^ u64::from(self.0.to_bits()) << 40) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
}

impl Values {
    #[cfg_attr(feature = "speed", inline(always))]
    fn large_int(&self, packed: u32) -> i64 {
        self.large_ints.as_ref().expect("one has been packed").0[(packed >> TAG_BITS) as usize]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn key(&self, value: Value) -> ConstantKey {
        self.key_of(self.ty[value], self.def[value])
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn key_of(&self, ty: Type, packed: u32) -> ConstantKey {
        match tag(packed) {
            LARGE_INT => ConstantKey(ty, self.large_int(packed), true),
            _ => ConstantKey(ty, packed.into(), false),
        }
    }

    /// Of equal constants, the index keeps the first.
    #[inline(never)]
    fn add_to_index(&self, index: &mut HashTable<Value>, value: Value) {
        let key = self.key(value);
        index.entry(key.hash(), |&other| self.key(other) == key, |&other| self.key(other).hash()).or_insert(value);
    }

    pub(super) fn clear(&mut self) {
        self.ty.clear();
        self.def.clear();
        self.large_ints = None;
        self.arguments.clear();
        self.reset_index();
    }

    pub(super) fn copy_from(&mut self, other: &Values) {
        self.ty.clone_from(&other.ty);
        self.def.clone_from(&other.def);
        self.large_ints.clone_from(&other.large_ints);
        self.arguments.clone_from(&other.arguments);
        self.reset_index();
    }

    fn reset_index(&mut self) {
        if let Some(index) = &mut self.index {
            index.values.clear();
            index.seen = 0;
        }
    }

    pub(super) fn drop_index(&mut self) {
        self.index = None;
    }

    pub(super) fn forget_rows(&mut self) {
        for packed in self.def.iter_mut() {
            *packed = if tag(*packed) == INST { UNSET } else { *packed };
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn define(&mut self, value: Value, def: Def) {
        self.def[value] = self.pack(def);
    }

    /// Makes the rows from number `first` on, whose results are `dests`, define those.
    pub(super) fn define_by_rows(&mut self, dests: &[Option<Value>], first: usize) {
        let defs = &mut *self.def;
        for (row, dest) in (first as u32..).zip(dests) {
            dest.iter().for_each(|dest| defs[dest.index()] = row << TAG_BITS | INST);
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn pack(&mut self, def: Def) -> u32 {
        let (tag, payload) = match def {
            Def::Inst(inst) => (INST, inst.number()),
            Def::Argument(index) => (ARGUMENT, index),
            Def::Unset => (UNSET, 0),
            Def::Int(value) if sign_extend(value, 32 - TAG_BITS) == value => (SMALL_INT, value as u32),
            Def::Int(value) => {
                let LargeInts(all) = &mut **self.large_ints.get_or_insert_default();
                all.push(value);
                (LARGE_INT, all.len() as u32 - 1)
            }
            Def::Global(global) => (GLOBAL, global.number()),
            Def::Constant(constant) => (CONSTANT, constant.number()),
            Def::Zero => (OTHER, 0),
            Def::Undef => (OTHER, 1),
            Def::Poison => (OTHER, 2),
            Def::Intrinsic(intrinsic) => (OTHER, 3 + intrinsic as u32),
        };
        payload << TAG_BITS | tag
    }
}

impl Function {
    /// The size of a table indexed by [`Value`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.ty.len()
    }

    /// Every value, including those that nothing uses any more.
    #[inline]
    pub fn values(&self) -> Run<Value> {
        self.values.ty.keys()
    }

    #[inline]
    pub fn value_types(&self) -> &Column<Value, Type> {
        &self.values.ty
    }

    #[inline]
    pub fn arguments(&self) -> &[Value] {
        &self.values.arguments
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn ty(&self, value: Value) -> Type {
        self.values.ty[value]
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn def(&self, value: Value) -> Def {
        let packed = self.values.def[value];
        let payload = packed >> TAG_BITS;
        match tag(packed) {
            INST => Def::Inst(Inst::at(payload)),
            ARGUMENT => Def::Argument(payload),
            UNSET => Def::Unset,
            SMALL_INT => Def::Int((packed as i32 >> TAG_BITS).into()),
            LARGE_INT => Def::Int(self.values.large_int(packed)),
            GLOBAL => Def::Global(Global::at(payload)),
            CONSTANT => Def::Constant(Constant::at(payload)),
            _ => match payload {
                0 => Def::Zero,
                1 => Def::Undef,
                2 => Def::Poison,
                _ => Def::Intrinsic(Intrinsic::ALL[payload as usize - 3]),
            },
        }
    }

    /// The row that defines `value`, if one does.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn defining_inst(&self, value: Value) -> Option<Inst> {
        let packed = self.values.def[value];
        (tag(packed) == INST).then(|| Inst::at(packed >> TAG_BITS))
    }

    /// The signed value of an integer constant, if it fits.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        let packed = self.values.def[value];
        match tag(packed) {
            SMALL_INT => Some((packed as i32 >> TAG_BITS).into()),
            LARGE_INT => Some(self.values.large_int(packed)),
            _ => None,
        }
    }

    /// The global that `value` is the address of, if it is one.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn as_global(&self, value: Value) -> Option<Global> {
        let packed = self.values.def[value];
        (tag(packed) == GLOBAL).then(|| Global::at(packed >> TAG_BITS))
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub(super) fn as_intrinsic(&self, value: Value) -> Option<Intrinsic> {
        let packed = self.values.def[value];
        Intrinsic::ALL.get(((packed >> TAG_BITS) as usize).wrapping_sub(3)).copied().filter(|_| tag(packed) == OTHER)
    }

    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_constant(&self, value: Value) -> bool {
        tag(self.values.def[value]) >= SMALL_INT
    }

    /// Whether `value` is a constant other than a small integer or a global's address.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn is_compound_constant(&self, value: Value) -> bool {
        tag(self.values.def[value]) >= CONSTANT
    }

    /// `value` as a module-level constant, if it is one.
    pub fn as_constant(&self, module: &Module, value: Value) -> Option<Constant> {
        self.def(value).as_constant(module, self.ty(value))
    }

    /// A value that a row will define later.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn add_value(&mut self, ty: Type) -> Value {
        self.add_distinct(ty, Def::Unset)
    }

    /// Appends a value without looking for an equal one. For a constant, the caller knows that it is new.
    #[cfg_attr(feature = "speed", inline(always))]
    pub fn add_distinct(&mut self, ty: Type, def: Def) -> Value {
        let packed = self.values.pack(def);
        self.values.def.push(packed);
        self.values.ty.push(ty)
    }

    pub fn add_argument(&mut self, ty: Type) -> Value {
        let value = self.add_distinct(ty, Def::Argument(self.values.arguments.len() as u32));
        self.values.arguments.push(value);
        value
    }

    /// Replaces the argument list by values that no row defines. Arguments left out become unset.
    pub fn set_arguments(&mut self, arguments: &[Value]) {
        for &old in &self.values.arguments {
            self.values.def[old] = UNSET;
        }
        self.values.arguments.clear();
        self.values.arguments.extend_from_slice(arguments);
        for (index, &value) in arguments.iter().enumerate() {
            self.values.define(value, Def::Argument(index as u32));
        }
    }

    /// Changes what the constants stand for. Different constants must stay different.
    pub(crate) fn map_constants(&mut self, mut replace: impl FnMut(Def) -> Def) {
        for value in self.values() {
            if matches!(tag(self.values.def[value]), GLOBAL | CONSTANT) {
                self.values.define(value, replace(self.def(value)));
            }
        }
        self.values.reset_index();
    }

    /// The value of the constant `def`, which must be in its one form.
    pub fn intern(&mut self, ty: Type, def: Def) -> Value {
        debug_assert!(!matches!(def, Def::Inst(_) | Def::Argument(_) | Def::Unset));
        let mut index = self.values.index.take().unwrap_or_default();
        let large_ints = self.values.large_ints.as_ref().map_or(0, |all| all.0.len());
        let packed = self.values.pack(def);
        let values = &mut self.values;
        let unseen = &(*values.def)[index.seen..];
        if unseen.iter().fold(false, |found, &earlier| found | (tag(earlier) >= SMALL_INT)) {
            for (value, _) in (index.seen..).zip(unseen).filter(|&(_, &earlier)| tag(earlier) >= SMALL_INT) {
                values.add_to_index(&mut index.values, Value::new(value));
            }
        }
        let key = values.key_of(ty, packed);
        let value = match index.values.find(key.hash(), |&other| values.key(other) == key) {
            Some(&known) => {
                values.large_ints.iter_mut().for_each(|all| all.0.truncate(large_ints));
                known
            }
            None => {
                values.def.push(packed);
                let new = values.ty.push(ty);
                index.values.insert_unique(key.hash(), new, |&other| values.key(other).hash());
                new
            }
        };
        index.seen = values.def.len();
        values.index = Some(index);
        value
    }

    /// `value`, sign-extended or truncated to the scalar integer type `ty`.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        debug_assert!(ty.is_int());
        self.intern(ty, Def::Int(sign_extend(value, ty.int_bits().unwrap_or(64))))
    }

    pub fn constant(&mut self, module: &Module, constant: Constant) -> Value {
        self.intern(module.constants[constant].ty, Def::of_constant(module, constant))
    }
}
