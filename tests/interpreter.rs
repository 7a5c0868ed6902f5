//! `pilaster run --interpret`: calls to and from C, and the faults that stop a program.

use crate::sandbox::Sandbox;

const DECLARATIONS: &str = "
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare void @abort()
declare void @absent()
@constant = constant i32 1
";

#[test]
fn each_fault_stops_the_program() {
    let cases = [
        (
            "%x = add nsw i8 127, 1\n%c = icmp eq i8 %x, 0\nbr i1 %c, label %a, label %a\na:",
            "a branch depends on is poison",
        ),
        ("%x = udiv <2 x i77> splat (i77 1), <i77 1, i77 0>", "division by zero"),
        ("%x = sdiv i8 -128, -1", "overflow"),
        ("%p = alloca i32\n%x = load i64, ptr %p, align 4", "8-byte read at offset 0 of a 4-byte stack slot"),
        ("%p = call ptr @malloc(i64 3)\nstore i32 0, ptr %p", "4-byte write at offset 0 of a 3-byte heap block"),
        ("%p = call ptr @malloc(i64 4)\ncall void @free(ptr %p)\nstore i32 0, ptr %p", "freed heap block"),
        ("%p = call ptr @malloc(i64 4)\ncall void @free(ptr %p)\ncall void @free(ptr %p)", "freed twice"),
        (
            "%p = alloca i32\n%q = getelementptr inbounds i32, ptr %p, i64 2\nstore i8 0, ptr %q",
            "leaves its allocation",
        ),
        ("store i32 0, ptr @constant", "4-byte constant"),
        ("%x = load i32, ptr null", "outside any allocation"),
        ("call void null()", "not a function"),
        (
            "%p = alloca i1\nstore i1 poison, ptr %p\n%c = load i1, ptr %p\nbr i1 %c, label %a, label %a\na:",
            "is poison",
        ),
        ("unreachable\na:", "`unreachable` is reached"),
        ("call void @absent()", "undefined symbol `absent`"),
        ("call i32 @pthread_create(ptr null, ptr null, ptr null, ptr null)", "does not support threads"),
        ("call void @abort(fp128 0xL00000000000000000000000000000000)", "does not support `fp128`"),
        ("%p = alloca i64, align 32\ncall void @abort(ptr byval(i64) align 32 %p)", "aligned to over 16 bytes"),
        ("br label %a\na:\nbr label %a\nb:", "too many steps"),
    ];
    for (body, expected) in cases {
        let module = format!("{DECLARATIONS}define i32 @main() {{\n{body}\nret i32 0\n}}");
        let errors = Sandbox::with(&[("a.ll", &module)]).errors(1, "run --interpret --max-steps 100 a.ll");
        assert!(errors.contains(expected), "{body}\n{errors}");
    }
}

#[test]
fn endless_recursion_is_an_error() {
    let module = "define i32 @main() {\n  %big = alloca [100000 x i8]\n  %x = call i32 @main()\n  ret i32 %x\n}";
    let errors = Sandbox::with(&[("a.ll", module)]).errors(1, "run --interpret a.ll");
    assert!(errors.contains("stack overflow") && errors.contains("more calls") && errors.len() < 2000, "{errors}");
}

#[test]
fn every_class_of_argument_goes_to_c_and_comes_back() {
    let library = "
        typedef struct { double d; long n; } Pair;
        typedef long double Callback(long, long, long, long, long, long, signed char, float, long double);
        Pair relay(Callback *f, long double x) { return (Pair){f(1, 2, 3, 4, 5, 6, -7, 0.5f, x), 42}; }";
    let module = r#"
        @format = constant [8 x i8] c"%g %ld\0A\00"
        declare i32 @printf(ptr, ...)
        declare { double, i64 } @relay(ptr, x86_fp80)
        define x86_fp80 @callback(i64 %a, i64, i64, i64, i64, i64, i8 signext %small, float %f, x86_fp80 %x) {
          %whole = sitofp i8 %small to x86_fp80
          %part = fpext float %f to x86_fp80
          %sum = fadd x86_fp80 %whole, %part
          %product = fmul x86_fp80 %sum, %x
          ret x86_fp80 %product
        }
        define i32 @main() {
          %pair = call { double, i64 } @relay(ptr @callback, x86_fp80 0xK40008000000000000000)
          %d = extractvalue { double, i64 } %pair, 0
          %n = extractvalue { double, i64 } %pair, 1
          call i32 (ptr, ...) @printf(ptr @format, double %d, i64 %n)
          ret i32 0
        }"#;
    let sandbox = Sandbox::with(&[("a.ll", module), ("relay.c", library)]);
    sandbox.script("cc -shared -fPIC relay.c -o relay.so");
    assert_eq!(sandbox.output("run --interpret --load relay.so a.ll"), "-13 42\n");
}
