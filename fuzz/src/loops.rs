//! Generates IR programs whose loops count and walk arrays, as a C front end writes them: what the loop passes change.
//!
//! Each program calls one kernel with several lengths, and with arrays that are apart, equal or overlapping. Every
//! subscript stays within its buffer, arithmetic wraps, and the bits of a NaN are never looked at.

use crate::program::one_of;
use fastrand::Rng;
use std::fmt::Write;
use std::ops::Range;

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
/// A counter is below this, and a subscript adds at most 16 bytes for each of its steps.
const MAX_TRIPS: u32 = 72;
/// Where an array may start in its buffer of 6,144 bytes, so that it has room on both sides.
const STARTS: [i32; 3] = [1536, 3072, 4608];

const SHARED: &str = r#"
@format = private constant [12 x i8] c"%lu %016lx\0A\00"
@integers = global [768 x i64] zeroinitializer, align 16
@floats = global [1536 x float] zeroinitializer, align 16
declare i32 @printf(ptr, ...)

define i64 @digest_and_refill(i64 %seed) noinline optnone {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %hash = phi i64 [%seed, %entry], [%mixed, %loop]
  %word = getelementptr i64, ptr @integers, i64 %i
  %pair = getelementptr i64, ptr @floats, i64 %i
  %old = load i64, ptr %word
  %numbers = load <2 x float>, ptr %pair
  %is_nan = fcmp uno <2 x float> %numbers, zeroinitializer
  %proper = select <2 x i1> %is_nan, <2 x float> zeroinitializer, <2 x float> %numbers
  %bits = bitcast <2 x float> %proper to i64
  %sum = add i64 %hash, %old
  %turned = call i64 @llvm.fshl.i64(i64 %sum, i64 %sum, i64 23)
  %both = xor i64 %turned, %bits
  %mixed = mul i64 %both, 6364136223846793005
  %next = add i64 %i, 1
  %square = mul i64 %next, %next
  %new = mul i64 %square, -7046029254386353131
  store i64 %new, ptr %word
  %halves = bitcast i64 %new to <2 x i32>
  %small = ashr <2 x i32> %halves, <i32 26, i32 26>
  %fresh = sitofp <2 x i32> %small to <2 x float>
  store <2 x float> %fresh, ptr %pair
  %more = icmp ult i64 %next, 768
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}
"#;

/// The text of a module that holds one program for each seed. A program does not depend on the others.
pub fn module(seeds: Range<u64>) -> String {
    let table = Vec::from_iter((1..=384_i64).map(|entry| format!("i64 {}", entry.wrapping_mul(0x1e37_79b9_7f4a_7c15))));
    let table = format!("@table = constant [384 x i64] [{}]", table.join(", "));
    let mut text = format!("target triple = \"x86_64-unknown-linux-gnu\"\n{table}{SHARED}\n");
    let mut main = String::from("define i32 @main() {\n  call i64 @digest_and_refill(i64 0)\n");
    for seed in seeds {
        text += &Kernel::program(seed);
        writeln!(main, "  %hash{seed} = call i64 @p{seed}.run()").unwrap();
        writeln!(main, "  call i32 (ptr, ...) @printf(ptr @format, i64 {seed}, i64 %hash{seed})").unwrap();
    }
    text + &main + "  ret i32 0\n}\n"
}

struct Kernel {
    rng: Rng,
    text: String,
    names: usize,
    /// The slot and the type of each variable.
    variables: Vec<(String, &'static str)>,
    /// Those of the counters of the enclosing loops, the innermost last.
    counters: Vec<(String, &'static str)>,
    /// The type of most arrays, and the factor of most subscripts.
    element: &'static str,
    stride: i32,
    index_flags: &'static str,
    /// Whether to keep to what vectorizes.
    is_regular: bool,
}

fn bits(ty: &str) -> u32 {
    ty[1..].parse().unwrap_or(32)
}

macro_rules! row {
    ($kernel:expr, $($format:tt)*) => {{
        let row = format!($($format)*);
        $kernel.row(&row)
    }};
}

macro_rules! value {
    ($kernel:expr, $($format:tt)*) => {{
        let name = format!("%{}", $kernel.name());
        row!($kernel, "{name} = {}", format!($($format)*));
        name
    }};
}

impl Kernel {
    fn program(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed).fork();
        let (element, stride) = (one_of(&mut rng, &INTEGERS), one_of(&mut rng, &[1, 1, 1, 1, -1, 2, 3, 4]));
        let cpus =
            if is_x86_feature_detected!("avx2") { &["x86-64", "x86-64-v2", "x86-64-v3"][..] } else { &["x86-64"] };
        let (cpu, is_regular) = (one_of(&mut rng, cpus), rng.u32(..3) > 0);
        let index_flags = one_of(&mut rng, &["nsw", "nsw", "nsw", ""]);
        let (text, variables, counters) = Default::default();
        let mut kernel = Self { rng, text, names: 0, variables, counters, element, stride, index_flags, is_regular };
        kernel.body();
        let parameters = "ptr %a0, ptr %a1, ptr %a2, ptr %f0, ptr %f1, ptr %f2, i64 %n, i64 %m, i64 %x";
        let mut text = format!("define i64 @p{seed}.kernel({parameters}) noinline \"target-cpu\"=\"{cpu}\" {{\n");
        write!(text, "{}}}\n\ndefine i64 @p{seed}.run() {{\n", std::mem::take(&mut kernel.text)).unwrap();
        let mut hash = "0".to_owned();
        for call in 0..5 {
            let (rng, is_near) = (&mut kernel.rng, call % 2 == 1);
            let mut address = |buffer: &str, index: usize| {
                let start = if is_near { STARTS[1] + 4 * rng.i32(-9..9) * rng.i32(0..2) } else { STARTS[index] };
                format!("ptr getelementptr (i8, ptr @{buffer}, i64 {start})")
            };
            let arrays = ["integers", "floats"].map(|buffer| [0, 1, 2].map(|index| address(buffer, index)).join(", "));
            let n = one_of(rng, &[0, 1, 3, 16, 32, 33, 47, 64, 67, MAX_TRIPS - 1]);
            let numbers = format!("i64 {n}, i64 {}, i64 {}", rng.u32(..MAX_TRIPS), rng.i64(..));
            let result = value!(kernel, "call i64 @p{seed}.kernel({}, {numbers})", arrays.join(", "));
            let spread = value!(kernel, "mul i64 {hash}, 1000003");
            hash = value!(kernel, "add i64 {spread}, {result}");
        }
        let hash = value!(kernel, "call i64 @digest_and_refill(i64 {hash})");
        format!("{text}{}  ret i64 {hash}\n}}\n\n", kernel.text)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn row(&mut self, row: &str) {
        writeln!(self.text, "{}{row}", if row.ends_with(':') { "" } else { "  " }).unwrap();
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        one_of(&mut self.rng, choices)
    }

    fn body(&mut self) {
        for index in 0..6 {
            let ty =
                if index < 2 { self.pick(&["i32", "i64"]) } else { self.pick(&[self.element, "i32", "i32", "i64"]) };
            let slot = value!(self, "alloca {ty}");
            let first = self.resize("%x", "i64", ty);
            row!(self, "store {ty} {first}, ptr {slot}");
            self.variables.push((slot, ty));
        }
        self.row("%total = alloca float");
        self.row("store float 1.0, ptr %total");
        row!(self, "%flag = alloca i1\n  store i1 {}, ptr %flag", self.rng.bool());
        for _ in 0..self.rng.u32(1..3) {
            match self.rng.u32(..12) {
                0 => self.add_idiom(),
                1 => self.add_columns(),
                _ => self.add_loop(),
            }
        }
        let total = value!(self, "load float, ptr %total");
        let (total, flag) = (value!(self, "fptosi float {total} to i64"), value!(self, "load i1, ptr %flag"));
        let mut hash = value!(self, "select i1 {flag}, i64 {total}, i64 %x");
        for (slot, ty) in self.variables.clone().into_iter().skip(self.rng.usize(..4)) {
            let variable = value!(self, "load {ty}, ptr {slot}");
            let (wide, spread) = (self.resize(&variable, ty, "i64"), value!(self, "mul i64 {hash}, 31"));
            hash = value!(self, "add i64 {spread}, {wide}");
        }
        row!(self, "ret i64 {hash}");
    }

    fn resize(&mut self, value: &str, from: &str, to: &str) -> String {
        let cast = if bits(to) < bits(from) { "trunc" } else { self.pick(&["sext", "zext"]) };
        if from == to { value.into() } else { value!(self, "{cast} {from} {value} to {to}") }
    }

    /// A loop whose trips can be counted without it, and which only sums a polynomial.
    fn add_idiom(&mut self) {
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
    fn add_columns(&mut self) {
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

    fn add_loop(&mut self) {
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

    fn statement(&mut self, depth: u32, exit: &str) {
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

    fn element_type(&mut self) -> &'static str {
        if self.rng.u32(..4) == 0 { self.pick(&INTEGERS) } else { self.element }
    }

    /// The address of an element that the counters choose: of this array and this field of its records, or of any.
    fn address(&mut self, ty: &str, exact: Option<(u32, i32)>) -> String {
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

    fn combine(&mut self, operator: &str, ty: &str, left: &str, right: &str) -> String {
        match operator {
            "smax" | "smin" | "umax" | "umin" | "uadd.sat" | "ssub.sat" => {
                value!(self, "call {ty} @llvm.{operator}.{ty}({ty} {left}, {ty} {right})")
            }
            _ => value!(self, "{operator} {ty} {left}, {right}"),
        }
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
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

    fn float(&mut self, depth: u32) -> String {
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

    fn condition(&mut self, depth: u32) -> String {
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
