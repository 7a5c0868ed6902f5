//! Random C signatures, called in both directions between Pilaster's code and that of gcc and clang.
//!
//! One file holds a caller and a callee for each signature, and is compiled once for each side. Both ends know
//! every value, and print the signature's seed and the expression of any that arrives wrong.

use crate::compare::{Compiler, Verdict, Way, prepare, translate_c};
use crate::program::{joined, one_of};
use fastrand::Rng;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

/// Optimized clang code relies on its callers to extend small integers.
const OTHER_SIDES: [(&str, &str); 2] = [("gcc", "-O0"), ("clang-22", "-O1")];

const PRELUDE: &str = "\
int printf(const char *, ...);
#define JOIN(a, b) a##b
#define NAME(side, name) JOIN(side, name)
#define CHECK(seed, value, expected) if ((value) != (expected)) printf(\"%d: %s\\n\", seed, #value);
typedef float floats4 __attribute__((vector_size(16)));
typedef int ints4 __attribute__((vector_size(16)));
typedef float floats2 __attribute__((vector_size(8)));
";

#[derive(Clone, Copy)]
enum Scalar {
    Whole,
    Bool,
    Wide,
    Real,
    Complex,
    Vector(u32),
}

/// The first few survive the promotions of a variadic call.
const SCALARS: [(&str, Scalar); 22] = [
    ("int", Scalar::Whole),
    ("long", Scalar::Whole),
    ("double", Scalar::Real),
    ("long double", Scalar::Real),
    ("char *", Scalar::Whole),
    ("floats4", Scalar::Vector(4)),
    ("unsigned", Scalar::Whole),
    ("float", Scalar::Real),
    ("signed char", Scalar::Whole),
    ("unsigned char", Scalar::Whole),
    ("short", Scalar::Whole),
    ("unsigned short", Scalar::Whole),
    ("_Bool", Scalar::Bool),
    ("float", Scalar::Real),
    ("double", Scalar::Real),
    ("_Complex float", Scalar::Complex),
    ("_Complex double", Scalar::Complex),
    ("_Complex long double", Scalar::Complex),
    ("ints4", Scalar::Vector(4)),
    ("floats2", Scalar::Vector(2)),
    ("__int128", Scalar::Wide),
    ("__float128", Scalar::Real),
];
const UNPROMOTED: usize = 7;
/// gcc and clang disagree on how to pass some structs that hold the scalars after these.
const FIELD_SCALARS: usize = 20;

/// A C type, and a value of it as the path to each scalar part and that part's literal.
struct Sample {
    ty: String,
    parts: Vec<(String, String)>,
}

struct Signature {
    rng: Rng,
    seed: u64,
    definitions: Vec<String>,
    /// A few scalars, so that registers of one class run out.
    palette: Vec<usize>,
}

impl Signature {
    fn scalar(&mut self, choices: usize) -> Sample {
        let (ty, kind) = SCALARS[one_of(&mut self.rng, &self.palette) % choices];
        let rng = &mut self.rng;
        let real = |rng: &mut Rng| format!("{}.25", rng.i32(-9999..9999));
        let parts = match kind {
            Scalar::Whole => vec![(String::new(), format!("({ty}){:#x}ul", rng.u64(..)))],
            Scalar::Bool => vec![(String::new(), rng.u32(..2).to_string())],
            Scalar::Wide => {
                vec![(String::new(), format!("((__int128){:#x}ul << 63 | {:#x}ul)", rng.u64(..), rng.u64(..)))]
            }
            Scalar::Real => vec![(String::new(), real(rng))],
            Scalar::Complex => vec![(String::new(), format!("({} + {}i)", real(rng), real(rng)))],
            Scalar::Vector(lanes) => {
                (0..lanes).map(|lane| (format!("[{lane}]"), rng.i32(-99..99).to_string())).collect()
            }
        };
        Sample { ty: ty.into(), parts }
    }

    /// A struct or a union.
    fn record(&mut self, depth: u32) -> Sample {
        let is_union = self.rng.u32(..6) == 0;
        let (mut fields, mut parts) = (String::new(), Vec::new());
        for index in 0..one_of(&mut self.rng, &[1, 1, 2, 2, 2, 3, 4, 6]) {
            let field =
                if depth > 0 && self.rng.u32(..6) == 0 { self.record(depth - 1) } else { self.scalar(FIELD_SCALARS) };
            let (suffix, elements) = match self.rng.u32(..6) {
                0 => ("[2]", &["[0]", "[1]"][..]),
                1 if field.parts.len() == 1 => ("[3]", &["[0]", "[1]", "[2]"][..]),
                _ => ("", &[""][..]),
            };
            fields += &format!(" {} f{index}{suffix};", field.ty);
            for element in elements.iter().filter(|_| !is_union || index == 0) {
                parts.extend(
                    field.parts.iter().map(|(path, value)| (format!(".f{index}{element}{path}"), value.clone())),
                );
            }
        }
        let ty = format!("{} r{}_{}", if is_union { "union" } else { "struct" }, self.seed, self.definitions.len());
        let attribute = if self.rng.u32(..16) == 0 { " __attribute__((aligned(32)))" } else { "" };
        self.definitions.push(format!("{ty} {{{fields} }}{attribute};\n"));
        Sample { ty, parts }
    }

    fn sample(&mut self, scalars: usize) -> Sample {
        if self.rng.u32(..3) == 0 { self.record(1) } else { self.scalar(scalars) }
    }

    fn source(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed).fork();
        let palette = Vec::from_iter((0..rng.usize(1..8)).map(|_| rng.usize(..SCALARS.len())));
        let mut this = Signature { rng, seed, definitions: Vec::new(), palette };
        let most = one_of(&mut this.rng, &[4, 10, 16]);
        let count = this.rng.usize(1..=most);
        let fixed = if this.rng.u32(..4) == 0 { this.rng.usize(1..=count) } else { count };
        let is_passed_as_is = |index| fixed == count || index + 1 < fixed;
        let scalars = |index| if is_passed_as_is(index) { SCALARS.len() } else { UNPROMOTED };
        let arguments = Vec::from_iter((0..count).map(|index| (format!("a{index}"), this.sample(scalars(index)))));
        let result = ("result".to_owned(), this.sample(SCALARS.len()));

        let make = |(name, sample): &(String, Sample)| {
            let parts = String::from_iter(sample.parts.iter().map(|(path, value)| format!(" {name}{path} = {value};")));
            format!("  {} {name} = {{0}};{parts}\n", sample.ty)
        };
        let check = |(name, sample): &(String, Sample)| {
            String::from_iter(
                sample.parts.iter().map(|(path, value)| format!("  CHECK({seed}, {name}{path}, {value})\n")),
            )
        };
        let mut parameters = joined(arguments[..fixed].iter().map(|(name, sample)| format!("{} {name}", sample.ty)));
        let mut fetch = String::new();
        if fixed < count {
            parameters += ", ...";
            fetch = format!("  __builtin_va_list list; __builtin_va_start(list, a{});\n", fixed - 1);
            let fetched = |(name, Sample { ty, .. }): &_| format!("  {ty} {name} = __builtin_va_arg(list, {ty});\n");
            fetch.extend(arguments[fixed..].iter().map(fetched));
        }
        let (ty, names) = (&result.1.ty, joined(arguments.iter().map(|(name, _)| name)));
        let (made, checked) =
            (String::from_iter(arguments.iter().map(make)), String::from_iter(arguments.iter().map(check)));
        format!(
            "{}{ty} NAME(SIDE, callee{seed})({parameters}) {{\n{fetch}{checked}{}  return result;\n}}\n\
             void NAME(SIDE, caller{seed})(void *code) {{\n{made}\
             \x20 {ty} result = ((__typeof__(NAME(SIDE, callee{seed})) *)code)({names});\n{}}}\n\n",
            this.definitions.concat(),
            make(&result),
            check(&result),
        )
    }
}

fn source(seeds: Range<u64>) -> String {
    let mut text = String::from_iter([PRELUDE.to_owned()].into_iter().chain(seeds.clone().map(Signature::source)));
    text += "#ifdef MAIN\nint main(void) {\n";
    for (seed, side) in seeds.flat_map(|seed| (0..OTHER_SIDES.len()).map(move |side| (seed, side))) {
        text += &format!("  void side{side}callee{seed}(void), side{side}caller{seed}(void *);\n");
        text += &format!("  ourcaller{seed}(side{side}callee{seed}); side{side}caller{seed}(ourcallee{seed});\n");
    }
    text + "  printf(\"done\\n\");\n}\n#endif\n"
}

pub fn check(compiler: &Compiler, directory: &Path, seeds: Range<u64>, ways: &[Way]) -> io::Result<Verdict> {
    fs::write(directory.join("program.c"), source(seeds))?;
    let mut objects = Vec::new();
    for (side, (program, level)) in OTHER_SIDES.into_iter().enumerate() {
        let (name, object) = (format!("-DSIDE=side{side}"), format!("side{side}.o"));
        prepare(directory, program, &["-w", "-Wno-psabi", level, &name, "-c", "program.c", "-o", &object])?;
        objects.push(directory.join(object));
    }
    let module = translate_c(directory, &["-DSIDE=our", "-DMAIN"])?;
    let run = |way| compiler.link_and_run(way, &module, &objects);
    let verdict = Verdict::of("done\n", &Vec::from_iter(ways.iter().copied().filter(|&way| way != Way::Llvm)), run)?;
    // The IR has already decided how each argument is passed, so LLVM's code is as right as ours can be.
    if let Verdict::Differ(_) = verdict
        && let Verdict::Differ(differences) = Verdict::of("done\n", &[Way::Llvm], run)?
    {
        return Ok(Verdict::Unusable(format!("gcc and clang disagree: {}", differences[0].1)));
    }
    Ok(verdict)
}
