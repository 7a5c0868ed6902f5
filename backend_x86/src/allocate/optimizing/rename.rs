//! Rewrites the rows to name webs, numbered densely.
//!
//! Afterwards no row copies a value to itself or from a value with a recipe, and each tied row has `dst == a`.

use super::coalesce::{Webs, can_be_lea};
use super::live::Liveness;
use crate::allocate::moves::{commute, commutes, rematerialize, size_read};
use crate::machine::{Class, MachineFunction, Op, Reg, Rm, Row, Virtual};
use alloc::vec::Vec;
use core::mem;
use pilaster_ir::Column;

#[derive(Default)]
pub struct Renamer {
    names: Column<Virtual, Reg>,
    old_classes: Column<Virtual, Class>,
}

impl Renamer {
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        old: &mut Vec<Row>,
        webs: &mut Webs,
        live: &Liveness,
        avx: bool,
    ) {
        function.start_rewriting(old);
        mem::swap(&mut function.classes, &mut self.old_classes);
        function.classes.clear();
        self.names.resize(self.old_classes.len(), Reg::NONE);
        for &value in &live.values {
            let leader = webs.leader(value);
            self.names[value] =
                if leader == value { function.add_register(self.old_classes[value]) } else { self.names[leader] };
        }
        for (index, input) in old.iter().enumerate() {
            let mut row = *input;
            if row.op == Op::Copy {
                let unread = row.dst.as_virtual().is_some_and(|value| live.mentions[value].len() == 1);
                if !unread {
                    function.rows.extend(self.copy(Row { dst: self.name(row.dst), ..row }, live));
                }
                continue;
            }
            let (mut first, other) = (row.a, row.rm.base);
            row.dst = self.name(row.dst);
            row.sources_mut().into_iter().for_each(|source| *source = self.name(*source));
            if !row.is_tied(avx) || row.dst == row.a {
                function.rows.push(row);
                continue;
            }
            let has_recipe = |register: Reg| self.cheap_recipe(register, live).is_some();
            if commutes(&row) && (row.rm.base == row.dst || (has_recipe(other) && row.op != Op::Add)) {
                commute(&mut row);
                first = other;
            }
            if row.dst != row.a && can_be_lea(&old[index..]) {
                let address = match row.op {
                    Op::Add => Rm::at(row.a).indexed(row.rm.base, 0),
                    Op::AddImm => Rm::at(row.a).plus(row.imm),
                    _ => Rm::at(row.a).plus(-row.imm),
                };
                function.rows.push(Row::new(Op::Lea, row.size).dst(row.dst).rm(address).mark(row.mark));
                continue;
            }
            let result = row.dst;
            let class = result.as_virtual().map_or(Class::Int, |value| function.classes[value]);
            if row.a != result && row.sources().contains(&result) {
                row.dst = function.add_register(class);
            }
            let start = Row::copy(size_read(&row, 0, class), row.dst, first);
            function.rows.extend(if first.is_some() { self.copy(start, live) } else { Some(undefined(row.dst)) });
            function.rows.push(Row { a: row.dst, ..row });
            if row.dst != result {
                function.rows.push(Row::copy(class.size(), result, row.dst));
            }
        }
    }

    #[inline]
    fn name(&self, register: Reg) -> Reg {
        register.as_virtual().map_or(register, |value| self.names[value])
    }

    /// The recipe for `register`, if it is as good as a copy. Loads are what most vector loops run out of.
    fn cheap_recipe<'l>(&self, register: Reg, live: &'l Liveness) -> Option<(&'l Row, Class)> {
        let value = register.as_virtual()?;
        let (recipe, class) = (live.recipe(value)?, self.old_classes[value]);
        (recipe.op != Op::Movups || class != Class::Vector128).then_some((recipe, class))
    }

    /// What is left of a copy whose `dst` has its new name and whose source has its old one.
    fn copy(&self, row: Row, live: &Liveness) -> Option<Row> {
        if let Some((recipe, class)) = self.cheap_recipe(row.a, live) {
            return Some(rematerialize(recipe, class, row.dst).mark(row.mark));
        }
        Some(row.a(self.name(row.a))).filter(|row| row.a != row.dst)
    }
}

fn undefined(dst: Reg) -> Row {
    Row::of(Op::Undefined).dst(dst)
}
