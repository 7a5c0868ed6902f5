//! The addresses, numbers and conditions that statements use.

use super::{INTEGERS, Kernel, bits};

impl Kernel {
    pub(super) fn element_type(&mut self) -> &'static str {
        if self.rng.u32(..4) == 0 { self.pick(&INTEGERS) } else { self.element }
    }

    /// The address of an element that the counters choose: of this array and this field of its records, or of any.
    pub(super) fn address(&mut self, ty: &str, exact: Option<(u32, i32)>) -> String {
        let (array, offset) =
            exact.unwrap_or_else(|| (self.rng.u32(..3), self.pick(&[0, 0, 0, 0, 1, 1, 2, 3, -1, -4, 8])));
        let is_odd = exact.is_none() && self.rng.u32(..if self.is_regular { 12 } else { 3 }) == 0;
        let stride = if is_odd { self.pick(&[0, 1, -1, 2]) } else { self.stride.min(128 / bits(ty) as i32) };
        let (counter, own) = self.counters[self.counters.len() - 1].clone();
        let flags = self.index_flags;
        let scaled = value!(self, "mul {flags} {own} {counter}, {stride}");
        let index = value!(self, "add {flags} {own} {scaled}, {offset}");
        let mut address = format!("%{}{array}", if ty == "float" { "f" } else { "a" });
        if let [(outer, own), _] = &self.counters.clone()[..] {
            address = value!(self, "getelementptr inbounds [{} x {ty}], ptr {address}, {own} {outer}", 1 + array);
        }
        value!(self, "getelementptr inbounds {ty}, ptr {address}, {own} {index}")
    }

    pub(super) fn combine(&mut self, operator: &str, ty: &str, left: &str, right: &str) -> String {
        match operator {
            "smax" | "smin" | "umax" | "umin" | "uadd.sat" | "ssub.sat" => {
                value!(self, "call {ty} @llvm.{operator}.{ty}({ty} {left}, {ty} {right})")
            }
            _ => value!(self, "{operator} {ty} {left}, {right}"),
        }
    }

    pub(super) fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        match if depth == 0 { self.rng.u32(..7) } else { self.rng.u32(4..22) } {
            20 => {
                let subscript = self.integer("i8", depth - 1);
                let subscript = self.resize(&subscript, "i8", "i32");
                let address =
                    value!(self, "getelementptr {ty}, ptr getelementptr (i64, ptr @table, i64 128), i32 {subscript}");
                value!(self, "load {ty}, ptr {address}, align 1")
            }
            21 => {
                let (left, right) = (self.integer(ty, 0), self.integer(ty, 0));
                let [ahead, behind] =
                    [(&left, &right), (&right, &left)].map(|(x, y)| value!(self, "sub {ty} {x}, {y}"));
                let test = value!(self, "icmp {} {ty} {left}, {right}", self.pick(&["ugt", "ugt", "ule", "sgt"]));
                match self.rng.u32(..5) {
                    0 => value!(self, "call {ty} @llvm.ctpop.{ty}({ty} {left})"),
                    1 => value!(
                        self,
                        "call {ty} @llvm.{}.{ty}.{ty}({ty} {left}, {ty} {right})",
                        self.pick(&["scmp", "ucmp"])
                    ),
                    _ => value!(self, "select i1 {test}, {ty} {ahead}, {ty} {}", self.pick(&["0", &behind])),
                }
            }
            0 => self.pick(&[0, 1, -1, 3, 7, 100, -100, 127]).to_string(),
            1 => {
                let narrow = self.pick(&INTEGERS);
                let invariant = self.resize("%x", "i64", narrow);
                self.resize(&invariant, narrow, ty)
            }
            2 => {
                let (counter, own) = self.counters[self.rng.usize(..self.counters.len())].clone();
                self.resize(&counter, own, ty)
            }
            3..=6 => {
                let element = self.element_type();
                let address = self.address(element, None);
                let loaded = value!(self, "load {element}, ptr {address}, align 1");
                self.resize(&loaded, element, ty)
            }
            7..=10 => {
                let operators = [
                    "add", "add", "sub", "sub", "mul", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin",
                    "uadd.sat", "ssub.sat",
                ];
                let (operator, left, right) =
                    (self.pick(&operators), self.integer(ty, depth - 1), self.integer(ty, depth - 1));
                self.combine(operator, ty, &left, &right)
            }
            11 | 12 => {
                let (operand, opcode) = (
                    self.integer(ty, depth - 1),
                    self.pick(&["shl", "lshr", "ashr", "lshr", "ashr", "udiv", "sdiv", "srem"]),
                );
                let divides = opcode.contains(['d', 'm']);
                let most = if divides { 1 << self.rng.u32(3..bits(ty).min(32)) } else { bits(ty).min(20) };
                value!(self, "{opcode} {ty} {operand}, {}", self.rng.u32(1..most))
            }
            13 => {
                let (condition, then, otherwise) =
                    (self.condition(depth - 1), self.integer(ty, depth - 1), self.integer(ty, depth - 1));
                value!(self, "select i1 {condition}, {ty} {then}, {ty} {otherwise}")
            }
            14 => {
                let (left, right) = (self.integer(ty, 0), self.integer(ty, 0));
                let difference = value!(self, "sub {ty} {left}, {right}");
                value!(self, "call {ty} @llvm.abs.{ty}({ty} {difference}, i1 false)")
            }
            16..=18 => {
                let result = self.promoted();
                self.resize(&result, "i32", ty)
            }
            15 => {
                let condition = self.condition(depth - 1);
                self.resize(&condition, "i1", ty)
            }
            _ => {
                let other = self.pick(&["i8", "i16", "i32", "i32", "i32", "i64"]);
                let operand = self.integer(other, depth - 1);
                self.resize(&operand, other, ty)
            }
        }
    }

    /// What C makes of arithmetic on narrow elements: a sum that is limited, averaged or divided as an `i32`.
    fn promoted(&mut self) -> String {
        let (narrow, extension) = (if self.element == "i8" { "i8" } else { "i16" }, self.pick(&["zext", "sext"]));
        let [left, right] = [(); 2].map(|()| {
            let element = self.integer(narrow, 0);
            value!(self, "{extension} {narrow} {element} to i32")
        });
        let (operator, half) = (self.pick(&["add", "add", "sub", "mul"]), 1 << (bits(narrow) - 1));
        let mut sum = self.combine(operator, "i32", &left, &right);
        if self.rng.u32(..6) == 0 {
            // A mixture, whose weights add up to 255 or nearly.
            let weight = self.integer("i8", 0);
            let weight = value!(self, "zext i8 {weight} to i32");
            let rest = value!(self, "sub i32 {}, {weight}", self.pick(&[255, 255, 256, 254]));
            let [left, right] =
                [(left, weight), (right, rest)].map(|(term, share)| self.combine("mul", "i32", &term, &share));
            sum = self.combine("add", "i32", &left, &right);
        }
        let (least, most) = self.pick(&[(0, 2 * half - 1), (-half, half - 1), (1, half), (0, 255), (-128, 127)]);
        if operator == "mul" && self.rng.bool() {
            sum = value!(self, "{} i32 {sum}, {}", self.pick(&["lshr", "ashr"]), self.pick(&[8, 15, 16, 16, 19]));
        }
        let steps = match self.rng.u32(..5) {
            2 => [("add", 0); 2],
            0 => [("add", self.rng.i32(0..2)), (self.pick(&["lshr", "ashr"]), 1)],
            1 => [("add", 0), (self.pick(&["sdiv", "udiv", "srem"]), self.pick(&[3, 7, 10, 255, 1000]))],
            _ => [("smax", least), ("smin", most)],
        };
        steps
            .into_iter()
            .fold(sum, |value, (operator, number)| self.combine(operator, "i32", &value, &number.to_string()))
    }

    pub(super) fn float(&mut self, depth: u32) -> String {
        match self.rng.u32(..if depth == 0 { 3 } else { 7 }) {
            0 => {
                let ty = self.element_type();
                let integer = self.integer(ty, depth);
                value!(self, "{} {ty} {integer} to float", self.pick(&["sitofp", "uitofp"]))
            }
            1 | 2 => {
                let address = self.address("float", None);
                value!(self, "load float, ptr {address}, align 1")
            }
            3 => {
                let (condition, then, otherwise) = (self.condition(0), self.float(depth - 1), self.float(depth - 1));
                value!(self, "select i1 {condition}, float {then}, float {otherwise}")
            }
            _ => {
                let (left, right) = (self.float(depth - 1), self.float(depth - 1));
                value!(self, "{} float {left}, {right}", self.pick(&["fadd", "fsub", "fmul", "fdiv"]))
            }
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        match self.rng.u32(..8) {
            0 => value!(self, "icmp slt i64 %x, 0"),
            2 if depth > 0 => {
                let (left, right) = (self.condition(0), self.condition(0));
                value!(self, "icmp {} i1 {left}, {right}", self.pick(&["eq", "ne"]))
            }
            1 if depth > 0 => {
                let (left, right) = (self.float(0), self.float(0));
                value!(self, "fcmp {} float {left}, {right}", self.pick(&["olt", "oge", "une", "ugt"]))
            }
            _ => {
                let ty = self.pick(&[self.element, "i32"]);
                let (left, right) = (self.integer(ty, depth), self.integer(ty, 0));
                value!(self, "icmp {} {ty} {left}, {right}", self.pick(&["slt", "sge", "ult", "uge", "sgt", "ne"]))
            }
        }
    }
}
