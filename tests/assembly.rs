//! Compares module-level assembly, inline assembly and `--emit asm` with what other compilers make of them.

use crate::sandbox::Sandbox;
use crate::{pilaster, run_with_input, source_path};
use object::read::elf::{ElfFile64, ElfSection64, SectionHeader};
use object::{Endianness, Object, ObjectComdat, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind, elf};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCES: [&str; 2] = ["assembly/directives.s", "assembly/instructions.s"];

/// What a linker sees of an object, one fact a line, in a form that does not depend on the writer.
fn facts(bytes: &[u8]) -> BTreeSet<String> {
    let file = ElfFile64::<Endianness>::parse(bytes).unwrap();
    let name = |index| file.section_by_index(index).unwrap().name().unwrap().to_owned();
    let mut facts = BTreeSet::new();
    let matters = |section: &ElfSection64| {
        section.size() != 0 && section.elf_section_header().sh_flags(file.endian()).contains(elf::SHF_ALLOC)
    };
    for section in file.sections().filter(matters) {
        let own = name(section.index());
        // Assemblers differ in the least alignment that they give these two.
        let align = section.align().max(if matches!(&*own, ".text" | ".eh_frame") { 8 } else { 1 });
        facts.insert(format!("{own}: {:?} of {} bytes, aligned to {align}", section.flags(), section.size()));
        for (row, bytes) in section.data().unwrap().chunks(16).enumerate() {
            facts.insert(format!("{own}+{:#06x}: {bytes:02x?}", row * 16));
        }
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
            let symbol = file.symbol_by_index(symbol).unwrap();
            let (target, addend) = match symbol.section_index().filter(|_| symbol.is_local()) {
                Some(section) => (name(section), relocation.addend() + symbol.address() as i64),
                None => (symbol.name().unwrap().into(), relocation.addend()),
            };
            facts.insert(format!("{own}+{offset:#06x}: {:?} {target}{addend:+}", relocation.flags()));
        }
    }
    for symbol in file.symbols().filter(|symbol| !matches!(symbol.kind(), SymbolKind::File | SymbolKind::Section)) {
        let (own, section) = (symbol.name().unwrap(), symbol.section_index().map(name));
        if !own.starts_with(".L") && own != "_GLOBAL_OFFSET_TABLE_" && section.as_deref() != Some(".group") {
            let (flags, address, size) = (symbol.flags(), symbol.address(), symbol.size());
            facts.insert(format!("{own}: {flags:?} at {section:?}+{address:#x} of {size} bytes"));
        }
    }
    for group in file.comdats() {
        let members: BTreeSet<_> = group.sections().map(name).collect();
        facts.insert(format!("group {}: {members:?}", group.name().unwrap()));
    }
    facts
}

fn assert_alike(ours: &[u8], theirs: &[u8]) {
    let (ours, theirs) = (facts(ours), facts(theirs));
    let differences = ours.symmetric_difference(&theirs);
    let lines: String =
        differences.map(|fact| format!("{} {fact}\n", if ours.contains(fact) { "ours  " } else { "theirs" })).collect();
    assert!(ours.len() > 10 && lines.is_empty(), "the objects differ:\n{lines}");
}

fn as_module(text: &[u8]) -> Vec<u8> {
    let escaped: String = text.iter().map(|byte| format!("\\{byte:02x}")).collect();
    format!("module asm \"{escaped}\"\n").into_bytes()
}

fn compile(module: &[u8], emit: &str) -> Vec<u8> {
    run_with_input(pilaster(Path::new(".")).args(["compile", "--emit", emit, "-", "-o", "-"]), module)
}

fn assemble(compiler: &str, text: &[u8]) -> Vec<u8> {
    let object = tempfile::NamedTempFile::new().unwrap();
    run_with_input(Command::new(compiler).args(["-c", "-x", "assembler", "-", "-o"]).arg(object.path()), text);
    fs::read(object.path()).unwrap()
}

fn check_listings(compiler: &str) {
    for source in SOURCES {
        let module = as_module(&fs::read(source_path(source)).unwrap());
        assert_alike(&compile(&module, "obj"), &assemble(compiler, &compile(&module, "asm")));
    }
}

#[test]
fn the_system_assembler_makes_the_same_object_from_a_listing() {
    check_listings("cc");
}

#[test]
#[ignore = "needs LLVM"]
fn clang_makes_the_same_object_from_a_listing() {
    check_listings("clang-22");
}

#[test]
#[ignore = "needs LLVM"]
fn module_assembly_gives_the_object_that_clang_gives() {
    for source in SOURCES.map(|source| fs::read(source_path(source)).unwrap()) {
        let theirs = assemble("clang-22", &source);
        assert_alike(&compile(&as_module(&source), "obj"), &theirs);
    }
}

#[test]
fn compiled_code_survives_its_listing() {
    for path in ["examples/hello.ll", "tests/files/assembly/statements.ll", "tests/files/object/start_up.ll"] {
        let module = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
        let sandbox = Sandbox::with(&[]);
        sandbox.write("ours.o", compile(&module, "obj"));
        sandbox.write("listed.s", compile(&module, "asm"));
        let [ours, listed] =
            ["ours.o", "-Wa,--fatal-warnings listed.s"].map(|input| sandbox.script(&format!("cc {input}; ./a.out")));
        assert!(ours == listed && !ours.is_empty(), "{path}: {ours} {listed}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn inline_assembly_runs_as_with_clang() {
    // One statement moves the stack pointer and then reads a variable.
    crate::runs_as_with_clang("clang-22 -fno-omit-frame-pointer", "assembly/inline.c", crate::ALL_FORMS);
    crate::runs_as_with_clang("clang-22 -fno-omit-frame-pointer -g", "assembly/inline.c", &[crate::RAW_FORM]);
}

#[test]
#[ignore = "needs a rustc whose LLVM is at most 22"]
fn the_assembly_of_rust_runs_as_with_rustc() {
    let sandbox = Sandbox::with(&[("Cargo.toml", "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n")]);
    sandbox.write("src/main.rs", fs::read(source_path("assembly/inline.rs")).unwrap());
    let expected = sandbox.script("cargo run");
    for flag in ["", "--release"] {
        assert_eq!(sandbox.script(&format!("pilaster cargo run {flag}")), expected);
    }
}

#[test]
fn module_assembly_reads_files_and_is_then_not_cached() {
    let module = r#"module asm ".include \22name.s\22; .data; label; .incbin \22text\22, 2, 4; .byte 0"
        @text = external global i8
        declare i32 @puts(ptr)
        define i32 @main() {
          call i32 @puts(ptr @text)
          ret i32 0
        }"#;
    let sandbox = Sandbox::with(&[("a.ll", module), ("name.s", "\u{feff}.macro label\r\ntext:\r\n.endm\r\n")]);
    assert!(sandbox.errors(1, "compile a.ll").contains("cannot read text: No such file"));
    for text in ["first", "other"] {
        sandbox.write("text", format!("..{text}"));
        assert_eq!(sandbox.script("pilaster compile a.ll --cache cache; cc a.o; ./a.out"), format!("{}\n", &text[..4]));
    }
    assert_eq!(sandbox.script("mkdir far; mv text far; pilaster cc -I far -c a.ll; cc a.o; ./a.out"), "othe\n");
    let refusal = pilaster::compile(module.as_bytes(), &Default::default()).unwrap_err();
    assert!(refusal.message().contains("may not read files"), "{refusal}");
}

/// LLVM is no guide here: its frame does not survive such a statement.
#[test]
fn the_frame_pointer_can_be_an_operand() {
    let module = r#"define i32 @main() "frame-pointer"="all" {
          %slot = alloca i32
          store volatile i32 30, ptr %slot
          %read = call ptr asm "", "={rbp}"()
          %frame = call ptr @llvm.frameaddress.p0(i32 0)
          %sum = call i32 asm "add $2, $0", "={ebp},0,*m"(i32 12, ptr elementtype(i32) %slot)
          %kept = load volatile i32, ptr %slot
          %total = add i32 %sum, %kept
          %is_frame = icmp eq ptr %read, %frame
          %status = select i1 %is_frame, i32 %total, i32 1
          ret i32 %status
        }"#;
    let sandbox = Sandbox::with(&[("a.ll", module)]);
    for level in ["-O0", "-O2"] {
        assert_eq!(sandbox.script(&format!("pilaster compile {level} a.ll; cc a.o; ./a.out || echo $?")), "72\n");
    }
}

/// Whether the module compiles. A panic shows it.
fn compiles_or_is_refused(module: &[u8], options: &pilaster::CompileOptions) -> bool {
    let outcome = std::panic::catch_unwind(|| pilaster::compile(module, options));
    outcome.unwrap_or_else(|_| panic!("at {:?}:\n{}", options.level, String::from_utf8_lossy(module))).is_ok()
}

#[test]
fn no_damaged_module_causes_a_panic_in_an_object_or_a_listing() {
    const ROUNDS: usize = 300;
    let sources = SOURCES.map(|source| fs::read_to_string(source_path(source)).unwrap());
    let words = Vec::from_iter(sources.iter().flat_map(|source| source.split_whitespace()));
    let mut random = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for round in 0..ROUNDS {
        let mut lines = Vec::from_iter(sources[round % 2].lines().map(String::from));
        for _ in 0..random.usize(1..4) {
            let [here, there] = [(); 2].map(|()| random.usize(..lines.len()));
            let old = random.choice(Vec::from_iter(lines[here].split([' ', '\t', ',']).map(String::from))).unwrap();
            match random.u8(..4) {
                0 => lines.swap(here, there),
                1 => lines[here].clear(),
                2 => lines[here] = lines[there].clone(),
                _ => lines[here] = lines[here].replacen(&old, random.choice(&words).unwrap(), 1),
            }
        }
        let mut options = pilaster::CompileOptions::default();
        options.emit = if random.bool() { pilaster::Emit::Object } else { pilaster::Emit::Assembly };
        compiled += usize::from(compiles_or_is_refused(&as_module(lines.join("\n").as_bytes()), &options));
    }
    assert!((ROUNDS / 10..ROUNDS).contains(&compiled), "{compiled}");
}

#[test]
fn no_statement_or_intrinsic_causes_a_panic() {
    const ROUNDS: usize = 2000;
    const TYPES: &str = "i1,i8,i32,i64,i128,ptr,half,float,x86_fp80,fp128,<1 x i64>,<2 x i32>,<4 x float>,<8 x i32>,\
        <16 x i32>,<16 x i1>,<3 x i8>";
    const PLACES: &str =
        "r q Q a A x v ^Yk y f t u m p i n g X rm r|m &r {ax} {rsp} {rbp} {xmm3} {zmm20} {k2} {st(1)} {@ccz}";
    const TEXTS: [&str; 7] =
        ["", "# $0 $1", "# ${0:h} ${1:a}", "mov $1, $0", "# ${2:x} ${0:P}", ".long ${1:c}", "$(a$|${"];
    const INTRINSICS: &str = "avx512.add.ps.512 avx512.conflict.d.128 avx512.mask.gather.dpi.512 avx512.pslli.d.512 \
        avx512.mask.pmov.db.mem.128 avx512.kadd.w mmx.padd.b xbegin xabort sse4a.extrqi sse2.pavg.b";
    let [types, places, intrinsics] =
        [(TYPES, ','), (PLACES, ' '), (INTRINSICS, ' ')].map(|(list, mark)| Vec::from_iter(list.split(mark)));
    let mut random = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for round in 0..ROUNDS {
        let results = Vec::from_iter((0..random.usize(0..3)).map(|_| *random.choice(&types).unwrap()));
        let parameters = Vec::from_iter((0..random.usize(0..4)).map(|_| *random.choice(&types).unwrap()));
        let mut constraints = Vec::from_iter(results.iter().map(|_| format!("={}", random.choice(&places).unwrap())));
        let (mut loads, mut arguments) = (String::new(), Vec::new());
        for (index, ty) in parameters.iter().enumerate() {
            let is_tied = index < results.len() && random.u8(..4) == 0;
            let place = if is_tied { index.to_string() } else { random.choice(&places).unwrap().replace('&', "") };
            let (mark, argument) = match random.u8(..5) {
                0 if round % 4 != 0 => ("*", format!("ptr elementtype({ty}) %memory")),
                1 => ("", format!("{ty} zeroinitializer")),
                _ => ("", format!("{ty} %v{index}")),
            };
            loads += &format!("%v{index} = load {ty}, ptr %memory\n");
            constraints.push(format!("{mark}{place}"));
            arguments.push(argument);
        }
        let result = match results[..] {
            [] => "void".into(),
            [only] => only.into(),
            _ => format!("{{{}}}", results.join(", ")),
        };
        let (callee, declaration) = if round % 4 == 0 {
            let name = format!("@llvm.x86.{}", random.choice(&intrinsics).unwrap());
            (name.clone(), format!("declare {result} {name}({})", parameters.join(", ")))
        } else {
            (format!("asm sideeffect {:?}, {:?}", random.choice(TEXTS).unwrap(), constraints.join(",")), String::new())
        };
        let mut call = format!("call {result} {callee}({})", arguments.join(", "));
        if !results.is_empty() && random.bool() {
            call = format!("%r = {call}\nstore {result} %r, ptr %memory");
        }
        let module = format!(
            "{declaration}\ndefine void @f(ptr %memory) \"target-cpu\"=\"x86-64-v4\" {{\n{loads}{call}\nret void\n}}"
        );
        let mut options = pilaster::CompileOptions::default();
        options.level = if random.bool() { pilaster::Level::O0 } else { pilaster::Level::O1 };
        compiled += usize::from(compiles_or_is_refused(module.as_bytes(), &options));
    }
    assert!(compiled > ROUNDS / 20, "{compiled}");
}
