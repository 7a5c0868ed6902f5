//! Compiles every operation at many widths and shapes with Pilaster and with `llc`, and compares what the two compute.
//!
//! Each operation is a *kernel*: a function that loads up to three operands and stores one result. `operations.c` feeds
//! both builds of each kernel the same edge cases. `PILASTER_KERNEL` selects the kernels whose name contains its text.
//! `PILASTER_TINY` names a build of `examples/tiny` to check in place of `pilaster`.

mod float;
mod integer;
mod moving;

use crate::{pilaster, run_with_input, source_path};
use std::fmt::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// A scalar type, or a vector of it.
#[derive(Clone, Copy, PartialEq)]
struct Ty {
    /// The name of a floating-point type, and the bits of its exponent.
    float: Option<(&'static str, u32)>,
    bits: u32,
    lanes: Option<u32>,
}

const fn int(bits: u32) -> Ty {
    Ty { float: None, bits, lanes: None }
}

const fn float(name: &'static str, bits: u32, exponent: u32) -> Ty {
    Ty { float: Some((name, exponent)), bits, lanes: None }
}

const HALF: Ty = float("half", 16, 5);
const BFLOAT: Ty = float("bfloat", 16, 8);
const FLOAT: Ty = float("float", 32, 8);
const DOUBLE: Ty = float("double", 64, 11);
const FLOATS: [Ty; 6] = [HALF, BFLOAT, FLOAT, DOUBLE, float("x86_fp80", 80, 15), float("fp128", 128, 15)];

impl Ty {
    fn times(self, lanes: u32) -> Ty {
        Ty { lanes: Some(lanes), ..self }
    }

    fn scalar(self) -> Ty {
        Ty { lanes: None, ..self }
    }

    /// `element` in the shape of this type.
    fn of(self, element: Ty) -> Ty {
        Ty { lanes: self.lanes, ..element }
    }

    fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    /// A constant with `text` in every lane.
    fn all(self, text: impl fmt::Display) -> String {
        if self.lanes.is_some() { format!("splat ({} {text})", self.scalar()) } else { text.to_string() }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.float) {
            (Some(lanes), _) => write!(out, "<{lanes} x {}>", self.scalar()),
            (None, Some((name, _))) => out.write_str(name),
            (None, None) => write!(out, "i{}", self.bits),
        }
    }
}

/// The text of a module in the making. `OWN` and `OTHER` in it stand for the two builds.
#[derive(Default)]
struct Kernels {
    functions: String,
    rows: Vec<String>,
}

impl Kernels {
    /// Adds a kernel that computes `%r` from `%a`, `%b` and `%c`. They came from `%pa`, `%pb` and `%pc`, which it may
    /// overwrite. In `body`, `;` ends a line, `$T` is the first operand's type, `$B` is `i1` in its shape, and `$R` is
    /// the result's type. A kernel must not yield poison.
    fn add(&mut self, name: &str, operands: &[Ty], result: Ty, body: &str) {
        let (first, number) = (operands[0], self.rows.len());
        let name = format!("{name} {first} to {result}");
        if !name.contains(&env::var("PILASTER_KERNEL").unwrap_or_default()) {
            return;
        }
        let text = &mut self.functions;
        writeln!(text, "@name{number} = private constant [{} x i8] c\"{name}\\00\"", name.len() + 1).unwrap();
        writeln!(text, "define internal void @kernel{number}(ptr %pa, ptr %pb, ptr %pc, ptr %pr) #0 {{\nentry:")
            .unwrap();
        for (operand, ty) in ["a", "b", "c"].iter().zip(operands) {
            writeln!(text, "%{operand} = load {ty}, ptr %p{operand}").unwrap();
        }
        let types = [("$T", first), ("$B", first.of(int(1))), ("$R", result)];
        let body = types.iter().fold(body.replace(';', "\n"), |body, (key, ty)| body.replace(key, &ty.to_string()));
        writeln!(text, "{body}\nstore {result} %r, ptr %pr\nret void\n}}").unwrap();
        let describe =
            |ty: Ty| format!("i32 {}, i32 {}, i32 {}", ty.bits, ty.count(), ty.float.map_or(0, |float| float.1));
        let shapes = [first, operands[1 % operands.len()], operands[2 % operands.len()], result].map(describe);
        self.rows
            .push(format!("%row {{ ptr @name{number}, ptr @kernel{number}, [12 x i32] [{}] }}", shapes.join(", ")));
    }

    fn compare(self, name: &str, features: &str) {
        let (rows, count) = (self.rows.iter().map(|row| format!("{row},\n")).collect::<String>(), self.rows.len() + 1);
        let text = format!(
            "target triple = \"x86_64-unknown-linux-gnu\"\n%row = type {{ ptr, ptr, [12 x i32] }}\n{}\n\
             @OWN = constant [{count} x %row] [{rows} %row zeroinitializer]\n\
             attributes #0 = {{ \"target-features\"=\"{features}\" }}\n",
            self.functions
        );
        // The files stay, to be looked at after a failure.
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("operations-{name}"));
        fs::create_dir_all(&directory).unwrap();
        for (own, other) in [("ours", "theirs"), ("theirs", "ours")] {
            fs::write(directory.join(own).with_extension("ll"), text.replace("OWN", own).replace("OTHER", other))
                .unwrap();
        }
        let run = |command: &mut Command| run_with_input(command.current_dir(&directory), b"");
        run(Command::new("llc-22").args([
            "-O0",
            "--disable-symbolication",
            "-filetype=obj",
            "-relocation-model=pic",
            "theirs.ll",
            "-o",
            "theirs.o",
        ]));
        let tiny = env::var_os("PILASTER_TINY");
        for level in if tiny.is_some() { &["tiny's level"][..] } else { &["-O0", "-O2"] } {
            if let Some(tiny) = &tiny {
                let bitcode = run(Command::new("llvm-as-22").args(["ours.ll", "-o", "-"]));
                fs::write(directory.join("ours.o"), run_with_input(&mut Command::new(tiny), &bitcode)).unwrap();
            } else {
                run(pilaster(&directory).args(["compile", level, "ours.ll", "-o", "ours.o"]));
            }
            // LLVM's code for `bfloat` needs its own runtime library.
            let libraries = ["-rtlib=compiler-rt", "-lm", "-latomic"];
            run(Command::new("clang-22")
                .arg(source_path("operations.c"))
                .args(["-O1", "ours.o", "theirs.o"])
                .args(libraries));
            let printed = String::from_utf8(run(&mut Command::new(directory.join("a.out")))).unwrap();
            assert!(printed == format!("{} kernels\n", count - 1), "at {level} with `{features}`:\n{printed}");
        }
    }
}

const BASELINE: &str = "";
const SSE4: &str = "+sse4.2,+popcnt,+cx16";
const AVX: &str = "+avx,+cx16";
const AVX2: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+movbe,+cx16";

fn scalars() -> Kernels {
    let mut kernels = Kernels::default();
    let integers = [1, 3, 8, 13, 16, 24, 32, 33, 56, 64, 65, 96, 128, 130, 256, 600].map(int);
    for ty in integers {
        integer::add_all(&mut kernels, ty, &integers);
    }
    for ty in FLOATS {
        float::add_all(&mut kernels, ty, &FLOATS, &integers);
    }
    for ty in integers.into_iter().chain(FLOATS) {
        moving::add_all(&mut kernels, ty);
        moving::add_atomics(&mut kernels, ty);
    }
    kernels
}

fn vectors() -> Kernels {
    let mut kernels = Kernels::default();
    let integers = [1, 8, 16, 32, 64].map(int);
    let shapes: [(Ty, &[u32]); 11] = [
        (int(1), &[3, 4, 16, 32, 64]),
        (int(5), &[4]),
        (int(8), &[1, 3, 8, 16, 32, 64]),
        (int(16), &[4, 8, 16]),
        (int(32), &[2, 4, 6, 8, 16]),
        (int(64), &[2, 3, 4]),
        (int(128), &[2]),
        (HALF, &[4]),
        (FLOAT, &[2, 3, 4, 8]),
        (DOUBLE, &[1, 2, 4, 8]),
        (BFLOAT, &[2]),
    ];
    for ty in shapes.iter().flat_map(|(element, counts)| counts.iter().map(|&count| element.times(count))) {
        match ty.float {
            Some(_) => float::add_all(&mut kernels, ty, &[HALF, FLOAT, DOUBLE], &integers),
            None => integer::add_all(&mut kernels, ty, &integers),
        }
        moving::add_all(&mut kernels, ty);
        moving::add_lanes(&mut kernels, ty);
    }
    kernels
}

macro_rules! comparisons {
    ($($name:ident $kernels:ident $features:ident;)*) => {$(
        #[test]
        #[ignore = "needs LLVM"]
        fn $name() {
            $kernels().compare(stringify!($name), $features);
        }
    )*};
}

comparisons! {
    scalars_with_sse2 scalars BASELINE;
    scalars_with_avx2 scalars AVX2;
    vectors_with_sse2 vectors BASELINE;
    vectors_with_sse4 vectors SSE4;
    vectors_with_plain_avx vectors AVX;
    vectors_with_avx2 vectors AVX2;
}
