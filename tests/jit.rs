//! `pilaster run`, and the loader beneath it.

use crate::sandbox::Sandbox;
use pilaster::CompileOptions;
use pilaster::internal::{Image, Libraries, Timings, prepare};
use pilaster_ir::read;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicI32, Ordering};

#[test]
fn arguments_constructors_and_exit_handlers_come_in_order() {
    let module = r#"
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
          { i32, ptr, ptr } { i32 65535, ptr @second, ptr null }, { i32, ptr, ptr } { i32 200, ptr @first, ptr null }]
        @llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]
        @chosen = ifunc i32 (i32), ptr @resolver
        declare i32 @putchar(i32)
        declare i32 @puts(ptr)
        declare i32 @atexit(ptr)
        declare extern_weak void @optional()
        define internal ptr @resolver() { ret ptr @putchar }
        define internal void @first() { call i32 @putchar(i32 49) ret void }
        define internal void @second() { call i32 @chosen(i32 50) ret void }
        define internal void @handler() { call i32 @putchar(i32 51) ret void }
        define internal void @last() { call i32 @putchar(i32 52) ret void }
        define i32 @main(i32 %count, ptr %words) {
          call i32 @atexit(ptr @handler)
          %at = getelementptr ptr, ptr %words, i64 2
          %word = load ptr, ptr %at
          call i32 @puts(ptr %word)
          %absent = icmp eq ptr @optional, null
          %status = select i1 %absent, i32 %count, i32 99
          ret i32 %status
        }"#;
    for way in ["-O0", "-O2", "--interpret"] {
        let output = Sandbox::with(&[("a.ll", module)]).run(&format!("run {way} a.ll -- one --two"));
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"12--two\n34"[..]), "{way}: {output:?}");
    }
}

#[test]
fn each_thread_has_its_own_variables_and_those_of_a_library() {
    let module = r#"
        @own = dso_local thread_local(localexec) global i32 5, align 64
        @theirs = external thread_local(initialexec) global i32
        @format = constant [4 x i8] c"%d\0A\00"
        declare i32 @printf(ptr, ...)
        declare i32 @pthread_create(ptr, ptr, ptr, ptr)
        declare i32 @pthread_join(i64, ptr)
        define ptr @count(ptr %unused) {
          %own = call ptr @llvm.threadlocal.address.p0(ptr @own)
          %theirs = call ptr @llvm.threadlocal.address.p0(ptr @theirs)
          %a = atomicrmw add ptr %own, i32 1 monotonic
          %b = atomicrmw add ptr %theirs, i32 10 monotonic
          %sum = add i32 %a, %b
          call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
          ret ptr null
        }
        declare ptr @llvm.threadlocal.address.p0(ptr)
        define i32 @main() {
          %slot = alloca i64
          call ptr @count(ptr null)
          call i32 @pthread_create(ptr %slot, ptr null, ptr @count, ptr null)
          %thread = load i64, ptr %slot
          call i32 @pthread_join(i64 %thread, ptr null)
          call ptr @count(ptr null)
          ret i32 0
        }"#;
    let sandbox = Sandbox::with(&[("a.ll", module), ("theirs.c", "__thread int theirs = 70;")]);
    assert!(sandbox.errors(1, "run a.ll").contains("undefined symbol `theirs`"));
    assert!(sandbox.errors(1, "run --load theirs.so a.ll").contains("cannot load theirs.so"));
    sandbox.script("cc -shared -fPIC theirs.c -o theirs.so");
    assert_eq!(sandbox.output("run --load theirs.so a.ll"), "75\n75\n86\n");
}

#[test]
fn the_unwinder_runs_cleanups() {
    let module = "
        declare i32 @__gcc_personality_v0(...)
        declare void @pthread_exit(ptr)
        declare void @exit(i32)
        define void @inner() noinline { call void @pthread_exit(ptr null) ret void }
        define i32 @main() personality ptr @__gcc_personality_v0 {
          invoke void @inner() to label %returned unwind label %cleanup
        returned:
          ret i32 1
        cleanup:
          landingpad { ptr, i32 } cleanup
          call void @exit(i32 7)
          unreachable
        }";
    assert_eq!(Sandbox::with(&[("a.ll", module)]).run("run a.ll").status.code(), Some(7));
}

#[test]
fn no_page_is_writable_and_executable_and_perf_gets_names() {
    let module = r#"
        @command = constant [69 x i8] c"cat /proc/$PPID/maps /tmp/perf-$PPID.map && rm /tmp/perf-$PPID.map\00\00\00"
        declare i32 @system(ptr)
        define i32 @main() { %status = call i32 @system(ptr @command) ret i32 %status }"#;
    let printed = Sandbox::with(&[("a.ll", module)]).output("run --perf-map a.ll");
    assert!(printed.contains(" r-xp ") && !printed.contains(" rwx") && printed.ends_with(" main\n"), "{printed}");
}

#[test]
fn a_program_dies_of_its_own_signal_and_needs_a_main() {
    let crash = "define i32 @main() { store volatile i32 0, ptr @main ret i32 0 }";
    let sandbox = Sandbox::with(&[("crash.ll", crash), ("empty.ll", "@x = global i8 0")]);
    assert_eq!(sandbox.run("run crash.ll").status.signal(), Some(11));
    assert!(sandbox.errors(1, "run empty.ll").contains("does not define `main`"));
}

#[test]
fn an_image_calls_its_host_and_runs_its_destructors_when_dropped() {
    static TOTAL: AtomicI32 = AtomicI32::new(0);
    extern "C" fn add(amount: i32) {
        TOTAL.fetch_add(amount, Ordering::Relaxed);
    }
    let module = b"
        @llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @end, ptr null }]
        declare dso_local void @add(i32)
        define internal void @end() { call void @add(i32 100) ret void }
        define void @relay(i32 %x) { call void @add(i32 %x) ret void }";
    let (mut options, mut libraries) = (CompileOptions::default(), Libraries::default());
    libraries.define("add", add as *const _);
    let mut program = read::open(module, options.read_options()).unwrap();
    prepare(&mut program.module, &mut options);
    let object = pilaster::internal::compile_opened(program, &options, &mut Timings::default()).unwrap();
    // SAFETY: the module only calls `add`, and `relay` has this type.
    unsafe {
        let mut image = Image::load(&object, &libraries).unwrap();
        image.initialize(&[std::ptr::null()]);
        assert!(image.symbol("end").is_none());
        std::mem::transmute::<*const std::ffi::c_void, extern "C" fn(i32)>(image.symbol("relay").unwrap())(7);
        assert_eq!(TOTAL.load(Ordering::Relaxed), 7);
    }
    assert_eq!(TOTAL.load(Ordering::Relaxed), 107);
}
