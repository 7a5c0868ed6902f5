//! Users' own data on instructions.

use super::handles::Stamp;
use super::{Editor, Inst, Module, Result};
use pilaster_ir::{self as ir, Entity};
use std::any::Any;
use std::marker::PhantomData;

/// A component of your own on the instructions of a module: a `T` for each that has been given one.
///
/// A cell stays with its instruction through every move and from one edit or [custom pass](crate::Pipeline::custom) to
/// the next, and goes when that is erased. A new instruction, even a duplicate, has none. Built-in passes write bodies
/// anew, so they empty all columns.
pub struct Column<T> {
    index: usize,
    stamp: Stamp,
    cell: PhantomData<fn() -> T>,
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Column<T> {}

/// A column of any type.
pub(super) trait Cells: Any + Send {
    /// Moves the cells of one function to the rows that a commit has given them.
    fn realign(&mut self, global: ir::Global, new_rows: &[Option<ir::Inst>]);
    /// Drops the cells of the rows that a failed edit has added.
    fn truncate(&mut self, global: ir::Global, rows: usize);
    fn clear(&mut self);
}

/// For each function, a list that may be shorter than its rows.
struct Store<T>(ir::HashMap<ir::Global, Vec<Option<T>>>);

impl<T: Send + 'static> Cells for Store<T> {
    fn realign(&mut self, global: ir::Global, new_rows: &[Option<ir::Inst>]) {
        let Some(cells) = self.0.get_mut(&global) else { return };
        for (cell, row) in std::mem::take(cells).into_iter().zip(new_rows) {
            if let Some(row) = row {
                *grown_to(cells, *row) = cell;
            }
        }
    }

    fn truncate(&mut self, global: ir::Global, rows: usize) {
        self.0.get_mut(&global).into_iter().for_each(|cells| cells.truncate(rows));
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

fn grown_to<T>(cells: &mut Vec<Option<T>>, row: ir::Inst) -> &mut Option<T> {
    cells.resize_with(cells.len().max(row.index() + 1), || None);
    &mut cells[row.index()]
}

impl Module {
    /// Adds an empty column, which [`Editor::cell`] reads and [`Editor::cell_mut`] writes.
    pub fn add_column<T: Send + 'static>(&mut self) -> Column<T> {
        let state = self.state_mut();
        state.columns.push(Box::new(Store::<T>(Default::default())));
        Column { index: state.columns.len() - 1, stamp: state.stamp, cell: PhantomData }
    }
}

const OF_ITS_TYPE: &str = "the handle was made with the column";

/// Columns of your own.
impl Editor<'_> {
    /// What `column` holds for `inst`, if anything.
    pub fn cell<T: Send + 'static>(&self, column: Column<T>, inst: Inst) -> Result<Option<&T>> {
        let row = self.cell_row(column.stamp, inst)?;
        let store: &Store<T> = (&*self.columns[column.index] as &dyn Any).downcast_ref().expect(OF_ITS_TYPE);
        Ok(store.0.get(&self.global).and_then(|cells| cells.get(row.index())?.as_ref()))
    }

    /// The place of `inst` in `column`, to fill, change or empty.
    pub fn cell_mut<T: Send + 'static>(&mut self, column: Column<T>, inst: Inst) -> Result<&mut Option<T>> {
        let row = self.cell_row(column.stamp, inst)?;
        let store: &mut Store<T> =
            (&mut *self.columns[column.index] as &mut dyn Any).downcast_mut().expect(OF_ITS_TYPE);
        Ok(grown_to(store.0.entry(self.global).or_default(), row))
    }

    fn cell_row(&self, stamp: Stamp, inst: Inst) -> Result<ir::Inst> {
        self.require(stamp == self.tables.stamp, "the column belongs to another module")?;
        self.row(inst)
    }
}
