//! What objects look like to a linker. `tests/files/object` has the programs that only need to run.

use crate::sandbox::Sandbox;

/// Compiles `module`, and returns the lines that `readelf` prints with `flags`, with single spaces.
fn describe(module: &str, options: &str, flags: &str) -> Vec<String> {
    let text =
        Sandbox::with(&[("a.ll", module)]).script(&format!("pilaster compile a.ll {options}; readelf -W {flags} a.o"));
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

fn assert_has(lines: &[String], parts: &[&str]) {
    assert!(lines.iter().any(|line| parts.iter().all(|part| line.contains(part))), "no {parts:?} in {lines:#?}");
}

#[test]
fn variables_go_to_the_sections_that_llvm_uses() {
    let module = r#"
        $shared = comdat any
        @zero = global [1099511627776 x i8] zeroinitializer
        @table = constant ptr @zero
        @text = unnamed_addr constant [3 x i8] c"hi\00"
        @number = unnamed_addr constant double 1.5
        @local = thread_local global i32 1
        @shared = weak_odr global i32 1, comdat
        @listed = internal constant i32 1, section "list"
        @kept = internal global i32 1
        @llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
        !llvm.dependent-libraries = !{!0}
        !llvm.module.flags = !{!1}
        !0 = !{!"m"}
        !1 = !{i32 8, !"cf-protection-return", i32 1}"#;
    let lines = describe(module, "", "-S -n -p .comment -p .deplibs");
    for parts in [
        [".bss NOBITS", "10000000000 00 WA "],
        [".data.rel.ro PROGBITS", " WA "],
        [".rodata.str1.1 ", " 01 AMS "],
        [".rodata.cst8 ", " 08 AM "],
        [".tdata ", " WAT "],
        [".data.shared ", " WAG "],
        ["list PROGBITS", " A "],
        [".data.kept ", " WAR "],
        [".note.GNU-stack ", "PROGBITS"],
        ["x86 feature", "SHSTK"],
        ["pilaster ", env!("CARGO_PKG_VERSION")],
        ["[ 0]", " m"],
    ] {
        assert_has(&lines, &parts);
    }
    assert_has(&describe(module, "--data-sections --relocation-model static", "-S"), &[".rodata.table ", " A "]);
}

#[test]
fn symbols_keep_their_binding_and_visibility() {
    let module = r#"
        @"\01plain" = hidden global i16 1
        @soft = weak protected global i32 1
        @pooled = common global i64 0, align 32
        @secret = private global i32 1
        @unused = internal global i32 1
        @absent = extern_weak global i32
        @second = alias i8, getelementptr (i8, ptr @first, i64 1)
        @first = alias i16, ptr @"\01plain"
        @uses = global [2 x ptr] [ptr @secret, ptr @absent]"#;
    let lines = describe(module, "", "-s");
    assert_has(&lines, &[" 2 OBJECT GLOBAL HIDDEN ", " plain"]);
    assert_has(&lines, &[" 4 OBJECT WEAK PROTECTED ", " soft"]);
    assert_has(&lines, &["0020 8 OBJECT GLOBAL DEFAULT COM pooled"]);
    assert_has(&lines, &["WEAK DEFAULT UND absent"]);
    assert_has(&lines, &["0001 1 OBJECT GLOBAL DEFAULT ", " second"]);
    assert!(!lines.iter().any(|line| line.contains("secret") || line.contains("unused")), "{lines:#?}");
}

#[test]
fn more_sections_than_sixteen_bits_can_number() {
    let module = String::from_iter((0..66_000).map(|index| format!("@v{index} = global i32 {}\n", index + 1)));
    let sandbox =
        Sandbox::with(&[("a.ll", &module), ("main.c", "extern int v65999; int main() { return v65999 != 66000; }")]);
    sandbox.script("pilaster compile a.ll --data-sections; cc main.c a.o -Wl,--gc-sections; ./a.out");
}

#[test]
fn local_symbols_link_in_a_shared_library() {
    let module = "
        @counter = dso_local global i32 40
        define dso_local i32 @get() noinline { %value = load i32, ptr @counter  ret i32 %value }
        define ptr @getter() { ret ptr @get }
        define i32 @answer() { %value = call i32 @get()  %sum = add i32 %value, 2  ret i32 %sum }";
    let sandbox = Sandbox::with(&[("a.ll", module), ("main.c", "int answer(); int main() { return answer() != 42; }")]);
    for options in ["", "--function-sections --data-sections"] {
        sandbox.script(&format!(
            "pilaster compile a.ll {options}; cc -shared a.o -o a.so -Wl,-z,text; cc main.c ./a.so; ./a.out"
        ));
    }
}

#[test]
fn output_and_errors_do_not_depend_on_the_thread_count() {
    let function = |index: usize| {
        let adds = String::from_iter(
            (0..40 + index % 7 * 30).map(|row| format!("%v{} = add i32 %v{row}, {index}\n", row + 1)),
        );
        let [left, right] = [1, 2].map(|child| (2 * index + child) % 200);
        format!(
            "define internal i32 @f{index}(i32 %v0) {{\n{adds}call i32 @f{left}(i32 %v9)\ncall i32 @f{right}(i32 %v39)\nret i32 %v0\n}}\n"
        )
    };
    let good = String::from_iter((0..200).map(function)) + "@root = global ptr @f0\n";
    let bad = good.replace("add i32 %v5, 13\n", "add i64 %v5, 13\n").replace("%v5, 14\n", "%v9, 14\n");
    let sandbox = Sandbox::with(&[("good.ll", &good), ("bad.ll", &bad)]);
    let [one, two, eight] = [1, 2, 8].map(|jobs| {
        (
            sandbox.run(&format!("compile good.ll -o - -j{jobs}")).stdout,
            sandbox.errors(1, &format!("compile bad.ll -j{jobs}")),
        )
    });
    assert!(one == two && one == eight && one.0.starts_with(b"\x7fELF"));
    assert!(one.1.contains("@f13"), "{}", one.1);
}

/// Zig uses thread-local variables as plain constants, in the function that sets up the thread pointer.
#[test]
fn a_thread_local_constant_follows_the_thread_pointer() {
    let module = "
        @count = thread_local global i32 40
        @seen = external global i32
        declare void @move_to_new_thread()
        define void @fiber() {
            store volatile i32 1, ptr @count
            call void @move_to_new_thread()
            %after = load volatile i32, ptr @count
            store i32 %after, ptr @seen
            ret void
        }";
    let main = "
        #include <pthread.h>
        #include <ucontext.h>
        void fiber(void);
        ucontext_t inside, outside;
        char stack[1 << 16];
        int seen;
        void move_to_new_thread(void) { swapcontext(&inside, &outside); }
        void *resume(void *unused) { swapcontext(&outside, &inside); return unused; }
        int main(void) {
            getcontext(&inside);
            inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
            inside.uc_link = &outside;
            makecontext(&inside, fiber, 0);
            resume(0);
            pthread_t thread;
            pthread_create(&thread, 0, resume, 0);
            pthread_join(thread, 0);
            return seen != 40;
        }";
    let sandbox = Sandbox::with(&[("a.ll", module), ("main.c", main)]);
    for level in ["-O0", "-O2"] {
        sandbox.script(&format!("pilaster compile {level} a.ll; cc main.c a.o -lpthread; ./a.out"));
    }
}

#[test]
fn sections_get_the_flags_that_their_names_and_models_ask_for() {
    let module = r#"
        module asm ".section .lbss.text; .zero 1; .section far, \22awl\22; .type one, @gnu_unique_object; one: .byte 1"
        @named = dso_local global i32 1, section ".ldata.named"
        @modelled = global i32 1, section "own", code_model "large"
        @bitcode = constant i8 1, section ".llvm.lto"
        define ptr @f() { ret ptr @named }
        !llvm.commandline = !{!0}
        !0 = !{!"clang -c"}"#;
    let lines = describe(module, "", "-h -S -r -p .GCC.command.line");
    for parts in [
        [".lbss.text NOBITS", " WAl "],
        ["far PROGBITS", " WAl "],
        [".ldata.named ", " WAl "],
        ["own PROGBITS", " WAl "],
        [".llvm.lto ", " E "],
        ["GOTPCREL", " named "],
        ["[ 1]", "clang -c"],
        ["OS/ABI", "GNU"],
    ] {
        assert_has(&lines, &parts);
    }
}
