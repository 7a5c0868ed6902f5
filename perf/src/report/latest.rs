//! Tables of one record: the compilers side by side, and each one's passes.

use crate::estimate::Estimate;
use crate::record::{Figure, Key, Metric, Part, PartKind, Record};
use crate::table::{Cell, Table};
use std::collections::{BTreeMap, BTreeSet};

/// One metric's figures, by compiler and then by program.
type Grid<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Figure>>;

fn grids(record: &Record) -> BTreeMap<Metric, Grid<'_>> {
    let mut grids = BTreeMap::<_, Grid<'_>>::new();
    for (Key { metric, subject }, figure) in &record.figures {
        grids.entry(*metric).or_default().entry(&subject.compiler).or_default().insert(&subject.program, figure);
    }
    grids
}

/// A table for each metric, in which each compiler is held against the first.
pub fn peers(record: &Record) -> Vec<Table> {
    let table = |(metric, grid): (Metric, Grid<'_>)| {
        let mut table = Table::new(&[&super::heading(metric)]);
        table.headings.extend(grid.keys().copied().map(Cell::name));
        let columns = Vec::from_iter(grid.values());
        let programs = BTreeSet::from_iter(columns.iter().flat_map(|column| column.keys().copied()));
        let factor = |column: usize, program: &str| {
            let [first, own] = [0, column].map(|column| columns[column].get(program).map(|figure| figure.value()));
            Some(own? / first?).filter(|factor| column > 0 && factor.is_normal())
        };
        for &program in &programs {
            let cell = |(index, column): (usize, &&BTreeMap<&str, &Figure>)| {
                let value = column.get(program).map(|figure| metric.unit().show(figure.value())).unwrap_or_default();
                Cell::Number(
                    value + &factor(index, program).map(|factor| format!(" ({})", times(factor))).unwrap_or_default(),
                )
            };
            table.rows.push([Cell::name(program)].into_iter().chain(columns.iter().enumerate().map(cell)).collect());
        }
        if columns.len() > 1 && programs.len() > 1 {
            let mean = |column| {
                let logarithms =
                    Vec::from_iter(programs.iter().filter_map(|program| factor(column, program)).map(f64::ln));
                let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
                Cell::Number(if logarithms.is_empty() { String::new() } else { times(mean) })
            };
            table.rows.push([Cell::words("geometric mean")].into_iter().chain((0..columns.len()).map(mean)).collect());
        }
        table
    };
    grids(record).into_iter().map(table).collect()
}

fn times(factor: f64) -> String {
    format!("{factor:.decimals$}×", decimals = if factor < 0.1 { 3 } else { 2 })
}

/// For each compiler that tells, the share of each pass in each program, the largest first.
pub fn passes(record: &Record) -> Vec<(&str, Table)> {
    let mut tables = Vec::new();
    for (compiler, programs) in grids(record).remove(&Metric::CompileTime).unwrap_or_default() {
        let parts = programs.values().flat_map(|figure| figure.parts.keys());
        let shares = |part: &Part| {
            let samples = programs.values().map(|figure| figure.parts.get(part).map_or(&[][..], Vec::as_slice));
            Vec::from_iter(samples.map(|samples| Estimate::of(samples).mean.abs()))
        };
        let passes = BTreeSet::from_iter(parts.filter(|part| part.kind == PartKind::Pass));
        let mut rows = Vec::from_iter(passes.into_iter().map(|pass| (&pass.name, shares(pass))));
        rows.sort_by(|(_, a), (_, b)| b.iter().sum::<f64>().total_cmp(&a.iter().sum()));
        let row = |(name, shares): (&String, Vec<f64>)| {
            [Cell::name(name)].into_iter().chain(shares.into_iter().map(Cell::Share)).collect()
        };
        let headings = [compiler].into_iter().chain(programs.keys().copied()).map(Cell::name).collect();
        if !rows.is_empty() {
            tables.push((compiler, Table { headings, rows: rows.into_iter().map(row).collect() }));
        }
    }
    tables
}

pub fn failures(record: &Record) -> Table {
    let mut table = Table::new(&["program that fails", "compiler", "cause"]);
    for (subject, message) in &record.failures {
        table.rows.push([&subject.program, &subject.compiler, message].map(Cell::name).into());
    }
    table
}
