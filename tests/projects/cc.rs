//! `pilaster cc`, and the links that stand in for LLVM's tools.

use super::module;
use crate::sandbox::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("answer.h", "int answer(void);\n"),
        ("answer.c", "#include \"answer.h\"\nint answer(void) { return 42; }\n"),
        (
            "main.c",
            "#include <math.h>\n#include \"answer.h\"\nint main(int count, char **_) { return answer() * cbrt(count) != 42; }\n",
        ),
        (
            "throw.cpp",
            "#include <string>\nextern \"C\" int answer();\nint main() { try { throw std::to_string(answer()); } catch (std::string &text) { return text != \"42\"; } }\n",
        ),
        ("marker.s", ".section .note.GNU-stack,\"\",@progbits\n"),
    ]);
    sandbox.output("install-links bin --llvm-tools");
    sandbox
}

#[test]
fn compiles_plain_ir_without_clang() {
    let sandbox = project();
    sandbox.write("a.i", module(1));
    sandbox.script(
        "export PILASTER_CLANG=/absent
         pilaster compile a.i -o right.o
         pilaster-cc -c a.i; cmp a.o right.o
         pilaster cc -E a.i | cmp - a.i
         llc -O0 -filetype=obj < a.i | cmp - right.o",
    );
    assert_eq!(sandbox.script("opt -S -passes='function(dce)' a.i"), sandbox.output("opt a.i"));
    let failure = sandbox.shell("PILASTER_CLANG=/absent pilaster cc -c main.c").output().unwrap();
    assert!(failure.stderr.starts_with(b"error: cannot run /absent"), "{failure:?}");
    assert!(sandbox.errors(1, "llc -emulated-tls a.i").contains("does not support `-emulated-tls`"));
}

#[test]
fn lli_passes_the_rest_to_the_program() {
    let sandbox = project();
    sandbox.write("count.ll", "define i32 @main(i32 %count, ptr %words) { ret i32 %count }");
    for flags in ["", "-O0", "-force-interpreter"] {
        assert_eq!(sandbox.shell(&format!("lli {flags} count.ll -O9 x")).status().unwrap().code(), Some(3));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn generates_the_code_however_it_is_called() {
    let sandbox = project();
    sandbox.write("flags", "-O2 'answer.c'\r\n");
    for build in [
        "pilaster-cc -Werror -O2 -g main.c answer.c marker.s -lm",
        "pilaster cc -c main.c marker.s @flags; cc main.o answer.o marker.o -lm",
        "pilaster cc -fno-pic -no-pie -x c - -x none answer.c -lm < main.c",
        "pilaster cc -fPIC -shared answer.c -o answer.so; pilaster-c++ -O1 throw.cpp ./answer.so",
    ] {
        sandbox.script(&format!("rm -f a.out; {build}; ./a.out"));
        assert!(sandbox.is_ours("a.out"), "{build}");
    }
    sandbox.script("mkdir out; pilaster cc -MMD -c answer.c -o out/b.o");
    assert_eq!(sandbox.read("out/b.d"), "out/b.o: answer.c answer.h\n");
    sandbox.write("bad.c", "int x = ;");
    assert!(sandbox.errors(1, "cc -c bad.c").contains("bad.c:1:9: error") && !sandbox.path("bad.o").exists());
}

#[test]
#[ignore = "needs LLVM"]
fn the_compilation_database_has_a_command_for_each_source() {
    let sandbox = project();
    for (build, outputs) in [
        ("-MJ entries main.c answer.c -lm -o app", &["main.o", "answer.o"][..]),
        ("-MJentries -c main.c answer.c", &["main.o", "answer.o"]),
        ("-MJ entries -S answer.c -o other.s", &["other.s"]),
    ] {
        sandbox.script(&format!("rm -f entries; pilaster cc '-DTEXT=\"a b\"' {build}; rm -f *.o other.s"));
        let list = format!("[{}]", sandbox.read("entries").strip_suffix(",\n").unwrap());
        let entries: Vec<serde_json::Value> = serde_json::from_str(&list).unwrap();
        assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry["output"])), outputs);
        for entry in entries {
            let words: Vec<String> = serde_json::from_value(entry["arguments"].clone()).unwrap();
            assert!(words.contains(&"-DTEXT=\"a b\"".into()) && words.iter().any(|word| entry["file"] == *word));
            let mut command = std::process::Command::new(&words[0]);
            crate::run_with_input(command.args(&words[1..]).current_dir(entry["directory"].as_str().unwrap()), b"");
            assert!(sandbox.path(entry["output"].as_str().unwrap()).exists());
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn says_when_clang_takes_over() {
    let sandbox = project();
    assert!(
        sandbox.errors(0, "cc -fsanitize=address -c answer.c").starts_with("warning: `-fsanitize=address` needs LLVM")
    );
    assert!(!sandbox.is_ours("answer.o") && sandbox.script("nm answer.o").contains("__asan_init"));
}

#[test]
#[ignore = "needs LLVM, CMake and Meson"]
fn build_systems_need_only_cc_and_cxx() {
    let sandbox = project();
    sandbox.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX)\nadd_library(answer SHARED answer.c)\nadd_executable(throw throw.cpp)\ntarget_link_libraries(throw answer)\n");
    sandbox.write("meson.build", "project('p', 'c', 'cpp')\nexecutable('throw', 'throw.cpp', 'answer.c')\n");
    sandbox.write("Makefile", "made/throw: throw.o answer.o\n\tmkdir made; $(CXX) $^ -o $@\n");
    for (directory, build) in
        [("made", "make -j2"), ("c", "cmake -B c; cmake --build c"), ("m", "meson setup m; ninja -C m")]
    {
        sandbox.script(&format!("export CC=pilaster-cc CXX=pilaster-c++; {build}; {directory}/throw"));
        assert!(sandbox.is_ours(&format!("{directory}/throw")), "{build}");
    }
}
