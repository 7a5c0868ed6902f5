//! What a trip does: stores, reductions, branches and early exits.

use super::Kernel;

impl Kernel {
    pub(super) fn statement(&mut self, depth: u32, exit: &str) {
        let (ty, (slot, own)) = (self.element_type(), self.variables[self.rng.usize(2..6)].clone());
        match self.rng.u32(..17) {
            11 | 13 if self.is_regular => self.statement(depth, exit),
            14 => {
                // The counter, or a constant, of the last trip that meets a condition.
                let (condition, old) = (self.condition(1), value!(self, "load {own}, ptr {slot}"));
                let (counter, ty) = self.counters[self.counters.len() - 1].clone();
                let source = if self.rng.bool() { self.resize(&counter, ty, own) } else { "7".into() };
                let new = value!(self, "select i1 {condition}, {own} {source}, {own} {old}");
                row!(self, "store {own} {new}, ptr {slot}");
            }
            15 => {
                let (condition, old) = (self.condition(1), value!(self, "load i1, ptr %flag"));
                let new = match self.pick(&["or", "and", "select"]) {
                    "select" => value!(self, "select i1 {old}, i1 {condition}, i1 false"),
                    operator => value!(self, "{operator} i1 {old}, {condition}"),
                };
                row!(self, "store i1 {new}, ptr %flag");
            }
            16 if self.stride > 1 => {
                // The fields of one record, in another order.
                let (ty, [from, to]) = (self.element, [(); 2].map(|()| self.rng.u32(..3)));
                let fields = Vec::from_iter((0..self.stride).map(|_| {
                    let field = self.rng.i32(0..self.stride);
                    let address = self.address(ty, Some((from, field)));
                    if self.rng.u32(..5) == 0 { "-1".into() } else { value!(self, "load {ty}, ptr {address}, align 1") }
                }));
                for (field, value) in (0..).zip(fields) {
                    let address = self.address(ty, Some((to, field)));
                    row!(self, "store {ty} {value}, ptr {address}, align 1");
                }
            }
            0 | 1 => {
                let (value, address) = (self.integer(ty, 3), self.address(ty, None));
                row!(self, "store {ty} {value}, ptr {address}, align 1");
            }
            2 => {
                let (value, address) = (self.float(2), self.address("float", None));
                row!(self, "store float {value}, ptr {address}, align 1");
            }
            3 if self.stride > 1 && self.rng.bool() => {
                // The same statement for each field.
                let (ty, arrays, operator) =
                    (self.element, [(); 3].map(|()| self.rng.u32(..3)), self.pick(&["add", "xor", "umax"]));
                for field in 0..self.stride {
                    let [to, left, right] = arrays.map(|array| self.address(ty, Some((array, field))));
                    let [left, right] = [left, right].map(|address| value!(self, "load {ty}, ptr {address}, align 1"));
                    let value = self.combine(operator, ty, &left, &right);
                    row!(self, "store {ty} {value}, ptr {to}, align 1");
                }
            }
            3 => {
                let array = self.rng.u32(..3);
                for field in 0..self.stride.max(1) {
                    let depth = self.rng.u32(..3);
                    let (value, address) =
                        (self.integer(self.element, depth), self.address(self.element, Some((array, field))));
                    row!(self, "store {} {value}, ptr {address}, align 1", self.element);
                }
            }
            4 | 5 => {
                let depth = self.rng.u32(..3);
                let (old, term) = (value!(self, "load {own}, ptr {slot}"), self.integer(own, depth));
                let operator =
                    self.pick(&["add", "add", "add", "add", "sub", "xor", "or", "and", "mul", "smax", "umin"]);
                let new = self.combine(operator, own, &old, &term);
                row!(self, "store {own} {new}, ptr {slot}");
            }
            6 => {
                let (old, new) = (value!(self, "load {own}, ptr {slot}"), self.integer(own, 1));
                let (other, other_ty) = self.variables[self.rng.usize(2..6)].clone();
                let older = if other_ty == own { value!(self, "load {own}, ptr {other}") } else { old.clone() };
                if other_ty == own {
                    row!(self, "store {own} {old}, ptr {other}");
                }
                let (difference, address) = (value!(self, "sub {own} {new}, {older}"), self.address(own, None));
                let subject = if self.rng.bool() { difference } else { new.clone() };
                row!(self, "store {own} {subject}, ptr {address}, align 1\n  store {own} {new}, ptr {slot}");
            }
            7 => {
                // Sums of small whole numbers are exact in any order.
                let (old, byte) = (value!(self, "load float, ptr %total"), self.integer("i8", 1));
                let term = value!(self, "sitofp i8 {byte} to float");
                let new = value!(self, "{} reassoc float {old}, {term}", self.pick(&["fadd", "fsub"]));
                row!(self, "store float {new}, ptr %total");
            }
            8 | 9 if depth > 0 => self.branch(depth - 1, exit),
            10 | 11 => {
                let (counter, ty) = self.counters[self.counters.len() - 1].clone();
                let limit = self.pick(&["%m", "%n", "40"]);
                let (limit, predicate) = (self.resize(limit, "i64", ty), self.pick(&["ult", "ule", "slt", "ne"]));
                let is_counted = self.is_regular || self.rng.bool();
                let stays = if is_counted {
                    value!(self, "icmp {predicate} {ty} {counter}, {limit}")
                } else {
                    self.condition(1)
                };
                let next = self.name();
                row!(self, "br i1 {stays}, label %{next}, label %{exit}\n{next}:");
            }
            12 => {
                let array = self.rng.u32(..3);
                let (old, term) = (value!(self, "load {ty}, ptr %a{array}, align 1"), self.integer(ty, 1));
                let new = value!(self, "add {ty} {old}, {term}");
                row!(self, "store {ty} {new}, ptr %a{array}, align 1");
            }
            _ => {
                let value = self.integer(own, 0);
                row!(self, "store {own} {value}, ptr {slot}");
            }
        }
    }

    fn branch(&mut self, depth: u32, exit: &str) {
        let [then, otherwise, join] = [(); 3].map(|()| self.name());
        if self.rng.u32(..4) == 0 {
            let subject = if self.rng.bool() { self.integer("i64", 0) } else { "%x".into() };
            let choice = value!(self, "and i64 {subject}, 3");
            row!(
                self,
                "switch i64 {choice}, label %{join} [i64 0, label %{then} i64 1, label %{otherwise} i64 2, label %{then}]"
            );
        } else {
            let condition = self.condition(1);
            row!(self, "br i1 {condition}, label %{then}, label %{otherwise}");
        }
        let (array, shares_store, ty) = (self.rng.u32(..3), self.rng.bool(), self.element);
        for (arm, least) in [(then, 1), (otherwise, 0)] {
            row!(self, "{arm}:");
            if shares_store {
                let (value, address) = (self.integer(ty, 1), self.address(ty, Some((array, 0))));
                row!(self, "store {ty} {value}, ptr {address}, align 1");
            } else {
                (0..self.rng.u32(least..2)).for_each(|_| self.statement(depth, exit));
            }
            row!(self, "br label %{join}");
        }
        row!(self, "{join}:");
    }
}
