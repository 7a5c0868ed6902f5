//! In unoptimized code, gdb shows what it shows in LLVM's.

use super::with_source;
use crate::sandbox::Sandbox;

/// The number of each line that ends in `// stop: NAME`, with that name.
pub fn stops(source: &str) -> impl Iterator<Item = (usize, &str)> {
    source.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("// stop: ")?.1)))
}

/// What gdb prints for `commands`, without the addresses.
pub fn gdb(sandbox: &Sandbox, program: &str, commands: &str) -> String {
    sandbox.write("commands", commands);
    let quiet = "-iex 'set auto-load off' -iex 'set print inferior-events off' -iex 'set print symbol off'";
    sandbox
        .script(&format!("gdb -batch -nx {quiet} -x commands --args {program} 2>&1 | sed -E 's/0x[0-9a-f]+( in )?//g'"))
}

/// Runs to each named line in turn, and there prints the frames and carries out its commands.
fn visit(sandbox: &Sandbox, file: &str, visits: &[(&str, &str)]) -> String {
    let source = sandbox.read(file);
    String::from_iter(visits.iter().enumerate().map(|(index, (name, commands))| {
        let (line, _) = stops(&source).find(|stop| stop.1 == *name).unwrap();
        let go = if index == 0 { "run" } else { "continue" };
        format!("tbreak {file}:{line}\n{go}\nbacktrace\n{}\n", commands.replace("; ", "\n"))
    }))
}

fn check(transcript: &str, expected: &[&str]) {
    expected.iter().for_each(|text| assert!(transcript.contains(text), "no `{text}` in:\n{transcript}"));
}

const SHAPES: [(&str, &str); 4] = [
    ("main", "print box; print aligned; print precise; print wide; print ready; ptype box; print grid; print ratios"),
    (
        "area",
        "info args; print width; print height; print calls; print clock_ticks; print per_thread; finish; step; step; step; step; step; step; step",
    ),
    ("sum", "print sizes; print total; print *shape; print measure; next; next; next"),
    ("shadow", "info locals"),
];

#[test]
#[ignore = "needs LLVM and gdb"]
fn c_in_every_format() {
    let sandbox = with_source("shapes.c");
    let commands = visit(&sandbox, "shapes.c", &SHAPES);
    sandbox.script("clang-22 -g shapes.c -o llvm");
    let expected = gdb(&sandbox, "./llvm", &commands);
    check(&expected, &["color = GREEN, filled = 1, layer = -3", "= {12, 13, 14}", "total = 120 'x'", "= 9\n"]);
    for flags in ["-gdwarf-5", "-gdwarf-4", "-gdwarf-5 -gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf -ffunction-sections"] {
        sandbox.script(&format!("rm -f *.dwo; pilaster cc {flags} -c shapes.c; cc shapes.o -o ours"));
        assert_eq!(sandbox.path("shapes.dwo").exists(), flags.contains("split"));
        assert_eq!(gdb(&sandbox, "./ours", &commands), expected, "{flags}");
    }
}

#[test]
#[ignore = "needs LLVM and gdb"]
fn c_plus_plus() {
    let sandbox = with_source("classes.cpp");
    let elements = "print *numbers._M_impl._M_start@3";
    let visits = [
        ("main", &*format!("print cat; print ring; print shifted; print field; print numbers; {elements}; ptype Cat")),
        ("speed", "info locals; print *this; print population; print most_legs; ptype zoo::Animal; finish; step"),
        ("weigh", &format!("info locals; {elements}; print label._M_local_buf; step; step; step")),
        ("caught", "print caught; print ring.last(); set print object on; print *animal; whatis ring; next"),
    ];
    let commands = visit(&sandbox, "classes.cpp", &visits);
    sandbox.script("clang++-22 -g classes.cpp -o llvm; pilaster c++ -g classes.cpp -o ours");
    let transcript = gdb(&sandbox, "./ours", &commands);
    check(&transcript, &["{10, 20, 30}", "diet = zoo::Diet::Meat", "bonus = 8", "\"label", "zoo::Ring<short, 3>"]);
    assert_eq!(transcript, gdb(&sandbox, "./llvm", &commands));
}

#[test]
#[ignore = "needs gdb, and a rustc whose LLVM is at most 22"]
fn rust() {
    let sandbox = with_source("enums.rs");
    let manifest = "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n[[bin]]\nname = 'app'\npath = 'enums.rs'\n";
    sandbox.write("Cargo.toml", [manifest, "[profile.release]\ndebug = 'line-tables-only'\n"].concat());
    sandbox.script("cargo build; pilaster cargo build; pilaster cargo build --release");
    let visits = [
        ("main", "info locals; print *some.0; print app::LIMIT; ptype boxed; step; step; step; step"),
        ("measure", "info locals; print *figure; finish; next"),
    ];
    let commands = visit(&sandbox, "enums.rs", &visits);
    let transcript = gdb(&sandbox, "target/pilaster/debug/app", &commands);
    check(&transcript, &["Figure::Circle(2.5)", "Figure::Empty", "::Err(101 'e')", "text = \"text\"", "y: -2"]);
    assert_eq!(transcript, gdb(&sandbox, "target/debug/app", &commands));

    // LLVM loses a parameter that is passed by pointer after its last use.
    let commands = visit(&sandbox, "enums.rs", &[("measure", "print origin")]);
    check(&gdb(&sandbox, "target/pilaster/debug/app", &commands), &["app::Point {x: 1, y: -2, z: 3}"]);

    let source = sandbox.read("enums.rs");
    for profile in ["debug", "release"] {
        let backtrace = sandbox.script(&format!("RUST_BACKTRACE=1 target/pilaster/{profile}/app 2>&1 || true"));
        for (line, _) in stops(&source).filter(|stop| matches!(stop.1, "fail" | "call")) {
            check(&backtrace, &[&format!("at ./enums.rs:{line}:5")]);
        }
    }
}

#[test]
#[ignore = "needs LLVM and gdb"]
fn code_that_runs_in_memory() {
    let sandbox = with_source("shapes.c");
    sandbox.script("clang-22 -g -c -emit-llvm shapes.c");
    let visits = [("main", "print box; print grid"), ("sum", "info locals")];
    let commands = format!("set breakpoint pending on\n{}", visit(&sandbox, "shapes.c", &visits));
    let transcript = gdb(&sandbox, "pilaster run shapes.bc", &commands);
    check(&transcript, &["layer = -3", "{{1, 2, 3}, {4, 5, 6}}", "sizes = {12, 13, 14}", "main () at shapes.c:48"]);
}

#[test]
#[ignore = "needs LLVM and gdb"]
fn a_call_that_is_inlined_from_another_unit() {
    let callee = "#include <stdlib.h>\nstruct box { int side; };\nvoid leave(int side) {\n  static int calls = 3;\n  \
        struct box box = {side};\n  exit(box.side + calls++ - 4);\n}\n";
    let caller = "void leave(int);\nint main(void) {\n  leave(1);\n}\n";
    let sandbox = Sandbox::with(&[("callee.c", callee), ("caller.c", caller)]);
    sandbox.script(&format!("clang-22 -g {} -c -emit-llvm caller.c callee.c", crate::RAW_FORM));
    sandbox.script("pilaster compile -O2 --merge caller.bc callee.bc -o a.o; llvm-dwarfdump-22 --verify a.o; cc a.o");
    let transcript = gdb(&sandbox, "./a.out", "break exit\nrun\nbacktrace\nup\nprint box\n");
    check(&transcript, &["#1  leave (side=1) at ", "callee.c:6", "#2  main () at caller.c:3", "= {side = 1}"]);
    assert_eq!(sandbox.script("llvm-dwarfdump-22 a.o").matches("DW_TAG_structure_type").count(), 1);
}
