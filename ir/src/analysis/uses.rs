//! Who uses each value of a function at rest. Debug records are not uses.

use super::Groups;
use crate::{Column, Entity, Function, Inst, Value};
use core::ops::Index;

/// One operand of one row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Use {
    pub inst: Inst,
    pub index: u32,
}

/// How many operands name each value.
#[derive(Clone, Default)]
pub struct UseCounts(Column<Value, u32>);

impl UseCounts {
    pub fn compute(&mut self, function: &Function) {
        self.0.reset(function.value_count(), 0);
        let counts = &mut *self.0;
        function.operand_pool().iter().for_each(|value| counts[value.index()] += 1);
    }
}

impl Index<Value> for UseCounts {
    type Output = u32;

    #[inline]
    fn index(&self, value: Value) -> &u32 {
        &self.0[value]
    }
}

/// The uses of each value, in program order.
#[derive(Clone, Default)]
pub struct UseLists(Groups<Value, Use>);

impl UseLists {
    pub fn of(function: &Function) -> Self {
        let mut lists = Self::default();
        lists.compute(function);
        lists
    }

    pub fn compute(&mut self, function: &Function) {
        let uses =
            |inst| function.operands(inst).iter().zip(0..).map(move |(&value, index)| (value, Use { inst, index }));
        self.0.rebuild(function.value_count(), function.insts().flat_map(uses));
    }
}

impl Index<Value> for UseLists {
    type Output = [Use];

    #[inline]
    fn index(&self, value: Value) -> &[Use] {
        &self.0[value]
    }
}
