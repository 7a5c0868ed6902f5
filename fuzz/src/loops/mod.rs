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

// These come after the macros, which they use.
mod expression;
mod nest;
mod statement;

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
}
