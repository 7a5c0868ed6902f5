//! The loops of a kernel.

use super::Kernel;

impl Kernel {
    /// A loop whose trips can be counted without it, and which only sums a polynomial.
    pub(super) fn add_idiom(&mut self) {
        let ([entry, top, done], (slot, ty)) = ([(); 3].map(|()| self.name()), self.variables[2].clone());
        let (first, factor) = (self.resize("%x", "i64", ty), self.resize("%m", "i64", ty));
        let (step, kind) = (self.rng.i32(-3..9), self.rng.u32(..5));
        let start = if kind == 3 { self.rng.u32(..100).to_string() } else { first.clone() };
        let end = value!(self, "getelementptr i8, ptr %a0, i64 %n");
        row!(self, "store i8 0, ptr {end}\n  br label %{entry}\n{entry}:\n  br label %{top}\n{top}:");
        let starts = [("i", "i64", "0"), ("x", ty, &start), ("term", ty, &factor), ("sum", ty, &first)];
        let [trip, number, term, sum] =
            starts.map(|(name, ty, start)| value!(self, "phi {ty} [{start}, %{entry}], [%{top}.{name}, %{top}]"));
        let (less, product) =
            (value!(self, "add {ty} {number}, -1"), value!(self, "mul {ty} {term}, {}", self.pick(&["3", &term])));
        row!(
            self,
            "%{top}.i = add i64 {trip}, 1\n  %{top}.term = add {ty} {term}, {step}\n  %{top}.sum = add {ty} {sum}, {product}"
        );
        row!(
            self,
            "%{top}.x = {} {ty} {number}, {}",
            if kind == 0 { "and" } else { "lshr" },
            if kind == 0 { &less } else { "1" }
        );
        let goes_on = match kind {
            1 => {
                let address = value!(self, "getelementptr i8, ptr %a0, i64 {trip}");
                let byte = value!(self, "load i8, ptr {address}");
                value!(self, "icmp ne i8 {byte}, 0")
            }
            2 => value!(self, "icmp ult i64 %{top}.i, %n"),
            _ => value!(self, "icmp ne {ty} %{top}.x, 0"),
        };
        row!(self, "br i1 {goes_on}, label %{top}, label %{done}\n{done}:\n  store {ty} %{top}.sum, ptr {slot}");
    }

    /// A nest whose inner loop walks down the columns of a matrix, and may depend on other rows and columns.
    pub(super) fn add_columns(&mut self) {
        let ([entry, outer, inner, latch, done], ty) = ([(); 5].map(|()| self.name()), self.element);
        let (width, columns, rows) = (self.pick(&[4, 8, 9]), self.rng.u32(1..11), self.rng.u32(1..9));
        row!(self, "br label %{entry}\n{entry}:\n  br label %{outer}\n{outer}:");
        let column = value!(self, "phi i64 [0, %{entry}], [%{outer}.next, %{latch}]");
        row!(self, "br label %{inner}\n{inner}:");
        let line = value!(self, "phi i64 [0, %{outer}], [%{inner}.next, %{inner}]");
        let to = value!(self, "getelementptr [{width} x {ty}], ptr %a0, i64 {line}, i64 {column}");
        let from =
            value!(self, "getelementptr {ty}, ptr {to}, i64 {}", self.pick(&[0, 0, 1, 1 - width, -width, -width]));
        let (old, term) = (value!(self, "load {ty}, ptr {from}, align 1"), self.resize(&line, "i64", ty));
        let new = value!(self, "mul {ty} {old}, 3");
        let new = value!(self, "add {ty} {new}, {term}");
        row!(self, "store {ty} {new}, ptr {to}, align 1");
        for (top, counter, bound, exit) in [(&inner, line, rows, &latch), (&outer, column, columns, &done)] {
            row!(self, "%{top}.next = add nsw i64 {counter}, 1");
            let goes_on = value!(self, "icmp slt i64 %{top}.next, {bound}");
            row!(self, "br i1 {goes_on}, label %{top}, label %{exit}\n{exit}:");
        }
    }

    pub(super) fn add_loop(&mut self) {
        let (slot, ty) = self.variables[self.counters.len()].clone();
        let is_outer = self.counters.is_empty() && self.rng.u32(..4) == 0;
        let bound = match self.rng.u32(..4) {
            _ if is_outer => self.rng.u32(1..5).to_string(),
            0 => self.pick(&[1, 2, 3, 4, 7, 8, 16, 19, 32, 50]).to_string(),
            _ => self.resize("%n", "i64", ty),
        };
        let (least, step) = (self.pick(&["0", "0", "0", "1", "2"]), self.pick(&[1, 1, 1, 1, 1, 2, 3]));
        let flags = self.pick(&["nsw", "nsw", "nsw", ""]);
        let (first, last, predicate, update) = match self.rng.u32(..5) {
            0 => (&bound[..], least, self.pick(&["sgt", "sge"]), format!("sub {flags}")),
            1 if step == 1 => ("0", &bound[..], "ne", format!("add {flags}")),
            _ => (least, &bound[..], self.pick(&["slt", "slt", "ult", "sle", "ule"]), format!("add {flags}")),
        };
        let [test, body, done] = [(); 3].map(|()| self.name());
        row!(self, "store {ty} {first}, ptr {slot}\n  br label %{test}\n{test}:");
        let counter = value!(self, "load {ty}, ptr {slot}");
        let mut goes_on = value!(self, "icmp {predicate} {ty} {counter}, {last}");
        if self.rng.u32(..8) == 0 {
            let limit = self.resize("%m", "i64", ty);
            let is_within = value!(self, "icmp ult {ty} {counter}, {limit}");
            goes_on = value!(self, "select i1 {goes_on}, i1 {is_within}, i1 false");
        }
        row!(self, "br i1 {goes_on}, label %{body}, label %{done}\n{body}:");
        self.counters.push((counter.clone(), ty));
        if is_outer {
            (0..self.rng.u32(..2)).for_each(|_| self.statement(1, &done));
            self.add_loop();
        }
        (u32::from(is_outer)..self.rng.u32(1..4)).for_each(|_| self.statement(2, &done));
        self.counters.pop();
        let next = value!(self, "{update} {ty} {counter}, {step}");
        row!(self, "store {ty} {next}, ptr {slot}\n  br label %{test}\n{done}:");
    }
}
