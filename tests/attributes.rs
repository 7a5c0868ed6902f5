//! What attributes and module flags ask of the code is done, or else refused by name.

use crate::sandbox::Sandbox;

fn flag(name: &str, value: u32) -> String {
    format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", i32 {value}}}")
}

/// What `main.c` prints when it is linked with `module`, which is the same at each level.
fn run(module: &str, main: &str) -> String {
    let sandbox = Sandbox::with(&[("a.ll", module), ("main.c", &format!("#include <stdio.h>\n{main}"))]);
    let [quick, optimized] = ["-O0", "-O2"]
        .map(|level| sandbox.script(&format!("pilaster compile {level} a.ll; cc -w main.c a.o -lm; ./a.out")));
    assert_eq!(quick, optimized);
    quick
}

#[test]
fn each_refusal_names_its_cause() {
    let function = |attributes: &str| format!("define void @f() {attributes} {{ ret void }}");
    let calling = |call: &str| format!("define void @f(ptr %p) {{ call {call} ret void }}");
    let cases = [
        (function("safestack"), "`safestack`"),
        (function("speculative_load_hardening"), "`speculative_load_hardening`"),
        (function("sanitize_address"), "`sanitize_address`"),
        (function(r#""split-stack""#), "split-stack"),
        (function(r#""patchable-function-entry"="2""#), "patchable-function-entry"),
        (function(r#""instrument-function-entry"="__cyg_profile_func_enter""#), "instrument-function-entry"),
        (function(r#""instrument-function-entry-inlined"="other""#), "instrument-function-entry-inlined"),
        (function(r#""target-features"="+retpoline-indirect-calls""#), "+retpoline-indirect-calls"),
        (function(r#""target-cpu"="hazwell""#), "`hazwell` is not a known x86-64 processor"),
        (function(r#"gc "shadow-stack""#), "`gc`"),
        (function("prefix i32 1"), "`prefix`"),
        (r#"define double @f() "target-features"="-sse2" { ret double 1.0 }"#.into(), "`-sse2`"),
        (
            "define preserve_nonecc void @f(ptr %p, ...) { call void @llvm.va_start.p0(ptr %p)  ret void }".into(),
            "`preserve_nonecc`",
        ),
        (calling("swiftcc void %p()"), "`swiftcc`"),
        (calling("void %p(ptr swiftself %p)"), "`swiftself`"),
        (calling(r#"void %p() ["deopt"()]"#), "deopt"),
        (
            calling("void @llvm.eh.return.i64(i64 0, ptr %p)") + "declare void @llvm.eh.return.i64(i64, ptr)",
            "eh.return",
        ),
        (calling("void %p(<vscale x 2 x i64> poison)"), "vscale"),
        (calling(r#"i8 asm sideeffect "", "={ah}"()"#), "`{ah}`"),
        (calling(r#"void asm sideeffect "", "{CH}"(i8 1)"#), "`{CH}`"),
        (flag("Code Model", 2), "kernel code model"),
        (flag("kcfi", 1), "`kcfi`"),
    ];
    for (module, cause) in cases {
        let message = Sandbox::with(&[("a.ll", &module)]).errors(1, "compile a.ll");
        assert!(message.lines().next().is_some_and(|line| line.contains(cause)), "{module}: {message}");
    }
}

#[test]
fn profilers_hear_of_entries_and_exits() {
    let module = r#"
        declare double @twice(double)
        define double @f(double %x) "instrument-function-entry-inlined"="__cyg_profile_func_enter"
                "instrument-function-exit-inlined"="__cyg_profile_func_exit" {
            %y = tail call double @twice(double %x)
            ret double %y
        }"#;
    let main = r#"
        double f(double);
        void *caller;
        double twice(double x) { printf("body "); return 2 * x; }
        void __cyg_profile_func_enter(void *function, void *from) { caller = from; printf("%g ", 0.5 * (function == f)); }
        void __cyg_profile_func_exit(void *function, void *from) { printf("%g ", 0.5 * (from == caller)); }
        int main() { printf("%g", f(3)); }"#;
    assert_eq!(run(module, main), "0.5 body 0.5 6");
}

/// At -O0 most attachments are not even read.
fn check_refused_attachments(prepare: &str) {
    for (module, cause) in [
        (
            "@a = external hidden global i8, !absolute_symbol !0\n!0 = !{i64 0, i64 256}\n@b = global ptr @a",
            "`!absolute_symbol`",
        ),
        (r#"@a = global i8 0  @b = global i8 0, section "b", !associated !{ptr @a}"#, "`!associated`"),
    ] {
        let sandbox = Sandbox::with(&[("a.ll", module)]);
        sandbox.script(prepare);
        for flags in ["-O0", "-O0 --strip-debug", "-O2"] {
            let message = sandbox.errors(1, &format!("compile {flags} input"));
            assert!(message.contains(cause), "{flags}: {message}");
        }
    }
}

#[test]
fn attachments_for_the_linker_are_refused_in_text() {
    check_refused_attachments("cp a.ll input");
}

#[test]
#[ignore = "needs LLVM"]
fn attachments_for_the_linker_are_refused_in_bitcode() {
    check_refused_attachments("llvm-as-22 a.ll -o input");
}

#[test]
fn an_associated_variable_stays_with_its_comdat() {
    let module = r#"
        $owner = comdat any
        @owner = global i32 1, comdat
        @note = internal global i32 2, section "notes", comdat($owner), !associated !{ptr @owner}"#;
    let main = r#"extern int owner, __start_notes[]; int main() { printf("%d %d", owner, *__start_notes); }"#;
    assert_eq!(run(module, main), "1 2");
}

#[test]
fn an_unknown_personality_hears_of_frames_without_landing_pads() {
    let module = "
        declare i32 @own(...)
        declare i32 @__gxx_personality_v0(...)
        declare void @throw()
        define void @inner() noinline personality ptr @__gxx_personality_v0 { call void @throw()  fence seq_cst  ret void }
        define void @outer() personality ptr @own { call void @inner()  fence seq_cst  ret void }";
    let main = r#"
        #include <unwind.h>
        void outer(void);
        struct _Unwind_Exception exception;
        int own(int version, int actions, long class, void *exception, struct _Unwind_Context *context) {
            printf("asked %d ", _Unwind_GetRegionStart(context) == (_Unwind_Ptr)outer);
            return _URC_CONTINUE_UNWIND;
        }
        void throw(void) { printf("%d", _Unwind_RaiseException(&exception) == _URC_END_OF_STACK); }
        int main() { outer(); }"#;
    assert_eq!(run(module, main), "asked 1 1");
}

#[test]
fn inlining_keeps_the_smaller_interval_between_probes() {
    let module = r#"
        declare void @use(ptr)
        define void @close() "probe-stack"="inline-asm" "stack-probe-size"="1024" {
            %buffer = alloca [3000 x i8]
            call void @use(ptr %buffer)
            ret void
        }
        define void @usual() "probe-stack"="inline-asm" { call void @close()  ret void }"#;
    let optimized = Sandbox::with(&[("a.ll", module)]).output("opt -O2 a.ll");
    assert!(optimized.contains("call void @close()"), "{optimized}");
}

#[test]
fn a_return_wipes_the_registers_that_hold_no_result() {
    let module = r#"define i64 @f(i64 %a, i64 %b) "zero-call-used-regs"="all" { %sum = add i64 %a, %b  ret i64 %sum }"#;
    let main = r#"
        long probe(void);
        __asm__(".text; probe: push %rbx; mov $5, %edi; mov $6, %esi; mov $7, %ebx; mov %rbx, %r11; movq %rbx, %xmm9;"
                "call f; movq %xmm9, %rcx; or %rsi, %rcx; or %rdi, %rcx; or %r11, %rcx; shl $8, %rcx; add %rcx, %rax;"
                "add %rbx, %rax; pop %rbx; ret");
        int main() { printf("%ld", probe()); }"#;
    assert_eq!(run(module, main), "18");
}

#[test]
fn code_without_sse_leaves_the_vector_registers_alone() {
    let module = r#"
        define void @f(ptr %to, ptr %from, ...) "target-features"="-sse,-sse2" {
            call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 32, i1 false)
            call void @llvm.va_start.p0(ptr %from)
            ret void
        }"#;
    let code = Sandbox::with(&[("a.ll", module)]).script("pilaster compile -O2 a.ll; objdump -d a.o");
    assert!(code.contains("mov") && !code.contains("xmm"), "{code}");
}

#[test]
fn calls_keep_the_stack_alignment_that_the_module_asks_for() {
    let module = format!(
        "declare i32 @g()\ndefine i32 @f() {{ %r = call i32 @g()  ret i32 %r }}\n{}",
        flag("override-stack-alignment", 256)
    );
    let main = r#"
        int f(void);
        __asm__(".text; .globl g; g: movzbl %spl, %eax; ret");
        int main() { printf("%d", f()); }"#;
    assert_eq!(run(&module, main), "248");
}

#[test]
fn the_medium_code_model_reaches_past_two_gigabytes() {
    let module = format!(
        "@first = dso_local global [3000000000 x i8] zeroinitializer
        @second = internal global [3000000000 x i8] zeroinitializer
        @small = internal global i8 0
        define i8 @f(i8 %x) {{
            store volatile i8 %x, ptr getelementptr (i8, ptr @first, i64 2999999999)
            store volatile i8 %x, ptr @small
            store volatile i8 %x, ptr @second
            %y = load volatile i8, ptr @second
            ret i8 %y
        }}
        {}",
        flag("Code Model", 3)
    );
    assert_eq!(run(&module, r#"char f(char); int main() { printf("%d", f(9)); }"#), "9");
}

#[test]
fn the_stack_protector_stops_an_overflow() {
    let module = "
        declare void @fill(ptr)
        define void @f() sspstrong { %buffer = alloca [16 x i8]  call void @fill(ptr %buffer)  ret void }";
    let main = r#"
        void f(void), exit(int);
        int length = 16;
        void fill(char *buffer) { for (int index = 0; index < length; index++) buffer[index] = 1; }
        void __stack_chk_fail(void) { printf("stopped at %d", length); exit(0); }
        int main() { f(); length = 32; f(); }"#;
    assert_eq!(run(module, main), "stopped at 32");
}

/// `llc` lists the processors and features, and says which of them pass vectors in 256-bit registers.
#[test]
#[ignore = "needs LLVM"]
fn processors_and_features_pass_vectors_as_with_llvm() {
    let sandbox = Sandbox::with(&[]);
    let help = sandbox.script("llc-22 -mtriple=x86_64 -mcpu=help </dev/null 2>&1");
    let (cpus, features) = help.split_once("Available features").unwrap();
    let names =
        |list: &str| Vec::from_iter(list.lines().filter_map(|line| Some(line.split_once(" - ")?.0.trim().to_owned())));
    let cpus = names(cpus).into_iter().map(|name| format!(r#""target-cpu"="{name}""#));
    let features = names(features).into_iter().map(|name| format!(r#""target-features"="+{name}""#));
    let mut compared = 0;
    for attribute in cpus.chain(features) {
        let body = "{ store <8 x float> %v, ptr %p  ret void }";
        sandbox.write("a.ll", format!("define void @f(<8 x float> %v, ptr %p) {attribute} {body}"));
        let [theirs, ours] = ["llc-22 -filetype=obj", "pilaster compile"].map(|compiler| {
            let output = sandbox.shell(&format!("{compiler} a.ll -o a.o && objdump -d a.o")).output().unwrap();
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).contains("ymm0"))
        });
        if attribute.contains("target-cpu") || theirs == Some(true) {
            assert_eq!(theirs, ours, "{attribute}");
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn strict_floating_point_minds_exceptions_and_the_rounding_mode() {
    let module = r#"
        define double @lesser(double %x, double %y) strictfp {
            %less = call i1 @llvm.experimental.constrained.fcmp.f64(double %x, double %y, metadata !"olt",
                metadata !"fpexcept.strict") strictfp
            %r = select i1 %less, double %x, double %y
            ret double %r
        }
        define double @nearest(double %x) strictfp "target-features"="+sse4.1" {
            %r = call double @llvm.experimental.constrained.round.f64(double %x, metadata !"fpexcept.strict") strictfp
            ret double %r
        }"#;
    let main = r#"
        #include <fenv.h>
        double lesser(double, double), nearest(double);
        int main() {
            double least = lesser(__builtin_nan(""), 2);
            int raised = fetestexcept(FE_INVALID);
            fesetround(FE_DOWNWARD);
            printf("%g %d %g", least, raised, nearest(0.5));
        }"#;
    assert_eq!(run(module, main), "2 0 1");
}

#[test]
fn thread_local_lookups_avoid_the_plt_if_asked_to() {
    let module = format!(
        "@general = thread_local global i32 3
        @local = internal thread_local global i32 4
        define i32 @f() {{
            %a = load volatile i32, ptr @general
            %b = load volatile i32, ptr @local
            %sum = add i32 %a, %b
            ret i32 %sum
        }}
        {}",
        flag("RtLibUseGOT", 1)
    );
    let sandbox = Sandbox::with(&[("a.ll", &module), ("main.c", "int f(void); int main() { return f() != 7; }")]);
    let relocations = sandbox.script("pilaster compile --relocation-model pic a.ll; readelf -rW a.o");
    assert!(["TLSGD", "TLSLD"].iter().all(|kind| relocations.contains(kind)), "{relocations}");
    assert!(!relocations.contains("PLT32"), "{relocations}");
    sandbox.script("cc main.c a.o; ./a.out; cc -shared a.o -o a.so; cc main.c ./a.so; ./a.out");
}

#[test]
fn preserve_none_passes_arguments_in_every_register() {
    let module = r#"
        define preserve_nonecc i64 @f(ptr nest %r12, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64 %r11) noinline
                "probe-stack"="inline-asm" {
            %buffer = alloca [100000 x i8]
            store volatile i8 0, ptr %buffer
            %chain = ptrtoint ptr %r12 to i64
            %sum = add i64 %chain, %r11
            ret i64 %sum
        }"#;
    let main = r#"
        long probe(void);
        __asm__(".text; probe: push %rbx; push %r12; push %r13; push %r14; push %r15; mov $30, %r12; mov $4, %r11;"
                "call f; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; ret");
        int main() { printf("%ld", probe()); }"#;
    assert_eq!(run(module, main), "34");
}

#[test]
fn the_stack_protector_keeps_what_overflows_most_easily_next_to_the_guard() {
    let declarations = ["%large = alloca [4 x i32]", "%small = alloca [2 x i8]", "%exposed = alloca i32"];
    let main = r#"
        void f(void);
        void see(char *large, char *small, char *exposed) { printf("%d %d", large > small, small > exposed); }
        int main() { f(); }"#;
    for (attribute, order) in [("sspstrong", [0, 1, 2]), ("sspstrong", [2, 1, 0]), ("sspreq", [1, 2, 0])] {
        let module = format!(
            "declare void @see(ptr, ptr, ptr)
            define void @f() {attribute} {{ {} call void @see(ptr %large, ptr %small, ptr %exposed)  ret void }}",
            order.map(|index| declarations[index]).join("\n")
        );
        assert_eq!(run(&module, main), "1 1", "{module}");
    }
}
