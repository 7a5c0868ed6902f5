//! Debug information, as binutils, gdb and LLVM's verifier read it.

mod optimized;
mod sessions;

use crate::sandbox::Sandbox;
use crate::{ALL_FORMS, source_path};
use object::{Object, ObjectSection, SectionKind};
use pilaster::{CompileOptions, Level};
use std::fs;

const INLINED: &str = include_str!("../sources/debug/inlined.ll");

/// A sandbox with one of the programs in `tests/sources/debug`.
fn with_source(name: &str) -> Sandbox {
    Sandbox::with(&[(name, &fs::read_to_string(source_path("debug").join(name)).unwrap())])
}

/// The name and the bytes of each section of code.
fn code_of(object: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(object).unwrap();
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text);
    code.map(|section| (section.name().unwrap().to_owned(), section.data().unwrap().to_vec())).collect()
}

/// Checks that `a.bc` gives the same code without its debug information, and leaves `a.o` with it.
fn check_same_code(sandbox: &Sandbox, flags: &str) {
    sandbox.script(&format!("pilaster compile a.bc {flags}; pilaster compile a.bc {flags} --strip-debug -o bare.o"));
    let (full, bare) = (sandbox.bytes("a.o"), sandbox.bytes("bare.o"));
    let has_lines = |object: &[u8]| object::File::parse(object).unwrap().section_by_name(".debug_line").is_some();
    assert!(has_lines(&full) && !has_lines(&bare), "{flags}");
    assert!(code_of(&full) == code_of(&bare), "{flags}: the code differs");
}

#[test]
fn addr2line_finds_an_inlined_call() {
    let main = "int run(int); int observe(int value) { return value; } int main(void) { return run(3) != 6; }";
    let versions =
        [INLINED.to_owned(), INLINED.replace("i32 5}", "i32 4}"), INLINED.replace("FullDebug", "LineTablesOnly")];
    for (module, level) in versions.iter().flat_map(|module| [(module, "-O0"), (module, "-O2")]) {
        let sandbox = Sandbox::with(&[("a.bc", module), ("main.c", main)]);
        check_same_code(&sandbox, level);
        let call = "objdump -d a.out | sed -n 's/:.*call.*<observe>//p' | tr -d ' '";
        let frames = sandbox.script(&format!("cc main.c a.o; ./a.out; {call} | addr2line -f -i -e a.out"));
        assert_eq!(frames, "twice\n/source/inlined.c:3\nrun\n/source/inlined.c:8\n", "{level}");
        let entries = sandbox.script("readelf --debug-dump=info a.o 2>&1");
        let is_full = module.contains("FullDebug");
        assert!(
            [": origin", "pair", "total", "value"].iter().all(|name| entries.contains(name) == is_full),
            "{entries}"
        );
        assert!(!entries.contains("Warning"), "{entries}");
    }
}

/// What `readelf` prints of `part` of the debug information, with single spaces.
fn dump(module: &str, part: &str) -> String {
    let script = format!("pilaster compile a.ll; readelf -W --debug-dump={part} a.o 2>&1 | tr -s ' \\t' ' '");
    Sandbox::with(&[("a.ll", module)]).script(&script)
}

#[test]
fn a_scope_without_a_file_is_in_that_of_its_unit() {
    let lines = dump(&INLINED.replace("scope: !3, file: !3, line: 5,", ""), "rawline");
    let before_rows = lines.split("Special opcode").next().unwrap();
    assert!(before_rows.contains("Set File Name to entry 0"), "{lines}");
}

#[test]
fn the_first_file_is_spelled_as_the_unit_is_named() {
    let module = INLINED.replace(r#""inlined.c", directory: "/source""#, r#""/source/inlined.c", directory: """#);
    for module in [module.replace("i32 5}", "i32 4}"), module] {
        let lines = dump(&module, "rawline");
        assert!(lines.contains(" /source/inlined.c\n"), "{lines}");
    }
}

#[test]
fn a_constant_has_the_sign_of_its_type() {
    let constant = r#"!91 = !DIGlobalVariableExpression(var: !92,
            expr: !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_stack_value))
        !92 = distinct !DIGlobalVariable(name: "all", scope: !2, type: !93)
        !93 = !DIBasicType(name: "wide", size: 128, encoding: ENCODING)"#;
    for (encoding, form) in [("DW_ATE_signed", "DW_FORM_sdata"), ("DW_ATE_unsigned", "DW_FORM_udata")] {
        let module = INLINED.replace("!{!10}", "!{!10, !91}") + &constant.replace("ENCODING", encoding);
        let abbreviations = dump(&module, "abbrev");
        assert!(abbreviations.contains(&format!("DW_AT_const_value {form}")), "{abbreviations}");
    }
}

#[test]
fn packed_arrays_have_strides_in_bits_and_biased_elements() {
    let array = "!90 = !DICompositeType(tag: DW_TAG_array_type, baseType: !91, elements: !{!92}, bitStride: i32 3)
        !91 = !DISubrangeType(baseType: !5, lowerBound: i64 -7, upperBound: i64 0, bias: i64 -7)
        !92 = !DISubrangeType(baseType: !5, lowerBound: i64 1, upperBound: i64 4, stride: i64 5)";
    let entries = dump(&(INLINED.replace("type: !12)", "type: !90)") + array), "info");
    for attribute in ["bit_stride : (udata) 3", "bit_stride : (udata) 5", "GNU_bias : (sdata) -7"] {
        assert!(entries.contains(attribute), "no {attribute} in {entries}");
    }
}

#[test]
fn a_lower_bound_of_zero_is_stated_unless_the_language_implies_it() {
    let array = "!90 = !DICompositeType(tag: DW_TAG_array_type, baseType: !5, size: 128, elements: !{!91})
        !91 = !DISubrange(count: 4, lowerBound: 0)";
    for (language, is_stated) in [("DW_LANG_C11", false), ("DW_LANG_Fortran95", true), ("DW_LANG_Pascal83", true)] {
        let module = INLINED.replace("DW_LANG_C11", language).replace("type: !12)", "type: !90)") + array;
        let entries = dump(&module, "info");
        assert!(entries.contains("DW_AT_count"), "{entries}");
        assert_eq!(entries.contains("DW_AT_lower_bound"), is_stated, "{language}");
    }
}

#[test]
fn split_information_leaves_the_object() {
    let sandbox = Sandbox::with(&[("a.ll", INLINED)]);
    for _ in 0..2 {
        sandbox.script("rm -f a.o a.dwo; pilaster compile a.ll --split-debug a.dwo --cache cache");
        let has = |file: &str, text: &str| sandbox.bytes(file).windows(text.len()).any(|part| part == text.as_bytes());
        assert!(has("a.o", "a.dwo") && has("a.o", "inlined.c") && !has("a.o", "total"));
        assert!(has("a.dwo", ".debug_info.dwo") && has("a.dwo", "total"));
    }
    assert!(sandbox.errors(2, "compile a.ll --split-debug a.o").contains("a file other than that"));
}

#[test]
fn assembly_text_has_the_same_information() {
    let sandbox = Sandbox::with(&[("a.ll", INLINED)]);
    sandbox.script("pilaster compile -O2 a.ll; pilaster compile -O2 a.ll --emit asm; cc -c a.s -o b.o");
    let dump = |name| sandbox.script(&format!("readelf --debug-dump=info,rawline,loc,Ranges {name}"));
    assert!(dump("a.o").contains("twice"));
    assert_eq!(dump("a.o"), dump("b.o"));
}

#[test]
fn nodes_that_refer_to_anything_cause_no_panic() {
    let (code, nodes) = INLINED.split_at(INLINED.find("!2 = ").unwrap());
    let parts = Vec::from_iter(nodes.split_inclusive('!'));
    let number = |part: &str| part.len() - part.trim_start_matches(|digit: char| digit.is_ascii_digit()).len();
    let named = Vec::from_iter((0..parts.len()).filter(|&index| number(parts[index]) > 0));
    let (definitions, uses): (Vec<usize>, Vec<usize>) = named.iter().partition(|&&index| parts[index].contains(" = "));
    let (mut random, mut compiled) = (fastrand::Rng::with_seed(7), 0);
    for round in 0..600 {
        let mut mutant = Vec::from_iter(parts.iter().map(|&part| part.to_owned()));
        for _ in 0..3 {
            let (target, source) = (*random.choice(&uses).unwrap(), parts[*random.choice(&definitions).unwrap()]);
            mutant[target] = [&source[..number(source)], &parts[target][number(parts[target])..]].concat();
        }
        let mut options = CompileOptions::default();
        options.level = if round % 2 == 0 { Level::O0 } else { Level::O2 };
        options.split_debug = (round % 3 == 0).then(|| "a.dwo".into());
        compiled += usize::from(pilaster::compile([code, &mutant.concat()].concat().as_bytes(), &options).is_ok());
    }
    assert!(compiled > 300, "only {compiled} mutants were compiled");
}

#[test]
#[ignore = "needs LLVM"]
fn objects_verify_and_have_the_code_that_they_have_without_it() {
    let clang =
        |name, flags| ALL_FORMS.iter().map(move |form| (name, format!("clang-22 -c -emit-llvm {flags} {form}")));
    let rustc = ["0", "2"].map(|level| ("enums.rs", format!("rustc -g --emit llvm-bc -C opt-level={level}")));
    let builds = [("shapes.c", "-gdwarf-4"), ("optimized.c", "-g"), ("classes.cpp", "-g"), ("optimized.c", "-gmlt")];
    for (name, front_end) in builds.into_iter().flat_map(|(name, flags)| clang(name, flags)).chain(rustc) {
        let sandbox = with_source(name);
        sandbox.script(&format!("{front_end} {name} -o a.bc"));
        for level in ["-O0", "-O2"] {
            check_same_code(&sandbox, level);
            let report = sandbox.script("llvm-dwarfdump-22 --verify a.o 2>&1 || true");
            assert!(report.ends_with("No errors.\n") && !report.contains("warning"), "{front_end}, {level}: {report}");
        }
        let complaints = sandbox.script("pilaster opt -O2 a.bc | opt-22 -passes=verify -disable-output 2>&1");
        assert_eq!(complaints, "", "{front_end}");
        sandbox.script("for count in 1 4; do pilaster compile a.bc -j$count -o $count.o; done; cmp 1.o 4.o");
    }
}
