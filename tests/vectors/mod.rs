//! Every vector operation, in every shape and at every feature level, against the code that `llc` makes of it.

mod intrinsics;
mod operations;
mod shuffles;
mod wide;

use crate::{pilaster, run_with_input, source_path};
use std::fmt::{self, Write};
use std::process::Command;

const LEVELS: [&str; 5] = ["x86-64", "core2", "x86-64-v2", "sandybridge", "x86-64-v3"];

#[derive(Clone, Copy)]
struct Vector {
    lanes: usize,
    bits: usize,
    is_float: bool,
}

impl Vector {
    /// Each lane type, in vectors of this many bits.
    fn all(size: usize) -> impl Iterator<Item = Vector> {
        let lanes = [(8, false), (16, false), (32, false), (64, false), (32, true), (64, true)];
        lanes.into_iter().map(move |(bits, is_float)| Vector { lanes: size / bits, bits, is_float })
    }

    fn lane(self) -> String {
        match (self.is_float, self.bits) {
            (true, 32) => "float".into(),
            (true, _) => "double".into(),
            (_, bits) => format!("i{bits}"),
        }
    }

    fn integers(self, bits: usize) -> Vector {
        Vector { bits, is_float: false, ..self }
    }

    fn constant(self, mut lane: impl FnMut(usize) -> String) -> String {
        let lanes: Vec<String> = (0..self.lanes).map(|index| format!("{} {}", self.lane(), lane(index))).collect();
        format!("<{}>", lanes.join(", "))
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<{} x {}>", self.lanes, self.lane())
    }
}

/// The bodies of functions that read `%in` and write `%out`, with their names.
#[derive(Default)]
struct Cases(Vec<(String, String)>);

impl Cases {
    /// A case whose rows, separated by `;`, compute `%r` from `%a`, `%b` and `%c`.
    fn add(&mut self, operand: Vector, result: impl fmt::Display, rows: &str) {
        let mut body = String::new();
        for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
            let (offset, align) = (128 * index, [1, 32, 16][index]);
            writeln!(body, "%p{name} = getelementptr i8, ptr %in, i64 {offset}").unwrap();
            writeln!(body, "%{name} = load {operand}, ptr %p{name}, align {align}").unwrap();
        }
        let (before, after) = rows.split_once('|').unwrap_or((rows, ""));
        write!(body, "{before}\nstore {result} %r, ptr %out\n{after}").unwrap();
        self.0.push((format!("{operand}: {rows}"), body.replace(';', "\n")));
    }

    fn module(&self, cpu: &str, features: &str) -> String {
        let mut text = String::from("target triple = \"x86_64-unknown-linux-gnu\"\n");
        let mut table = String::new();
        for (index, (name, body)) in self.0.iter().enumerate() {
            writeln!(text, "define internal void @case{index}(ptr %in, ptr %out) #0 {{\n{body}\nret void\n}}").unwrap();
            writeln!(text, "@name{index} = private constant [{} x i8] c\"{name}\\00\"", name.len() + 1).unwrap();
            write!(table, "ptr @case{index}, ptr @name{index}, ").unwrap();
        }
        writeln!(text, "@cases = constant [{} x ptr] [{table}ptr null]", 2 * self.0.len() + 1).unwrap();
        text + &format!("attributes #0 = {{ nounwind \"target-cpu\"=\"{cpu}\" \"target-features\"=\"{features}\" }}\n")
    }

    /// Compiles the cases both ways, and if asked to runs them.
    fn compare(&self, cpu: &str, features: &str, run: bool) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path();
        let output = |program: &str, arguments: &[&str]| {
            run_with_input(Command::new(program).current_dir(path).args(arguments), &[])
        };
        let results = || {
            output("cc", &["-O2", source_path("vector_driver.c").to_str().unwrap(), "cases.o", "-lm", "-o", "cases"]);
            if run {
                String::from_utf8(output(path.join("cases").to_str().unwrap(), &[])).unwrap()
            } else {
                String::new()
            }
        };
        // This declares the intrinsics.
        run_with_input(
            Command::new("llvm-as-22").current_dir(path).args(["-o", "cases.bc"]),
            self.module(cpu, features).as_bytes(),
        );
        output("llc-22", &["-O0", "-relocation-model=pic", "-filetype=obj", "cases.bc", "-o", "cases.o"]);
        let expected = results();
        assert_eq!(expected.lines().count(), if run { self.0.len() } else { 0 });
        for level in ["-O0", "-O2"] {
            run_with_input(pilaster(path).args(["compile", level, "cases.bc", "-o", "cases.o"]), &[]);
            let found = results();
            let wrong: Vec<&str> =
                expected.lines().zip(found.lines()).filter(|(a, b)| a != b).map(|pair| pair.0).collect();
            assert!(
                found == expected,
                "{} wrong for {cpu} at {level}:\n{}",
                wrong.len(),
                wrong[..wrong.len().min(20)].join("\n")
            );
        }
    }

    fn compare_at_every_level(&self) {
        assert!(is_x86_feature_detected!("avx2"), "this test needs a processor with AVX2");
        LEVELS.iter().for_each(|cpu| self.compare(cpu, "", true));
    }
}
