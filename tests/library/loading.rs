//! The JIT: symbols, signatures, unwinding, and memory that is used again.

use crate::*;
use pilaster::{Attribute, Opcode, Slot};
use std::sync::atomic::{AtomicI64, Ordering};

fn calling(callee: &str) -> Module {
    let module = define(Module::new(), |body, x| {
        let callee = body.module().declare(callee, Type::I64, &[Type::I64])?;
        let result = body.call(callee, &[x])?;
        body.binary(Opcode::Add, result, x)
    });
    module.unwrap()
}

fn load_with(module: Module, level: Level, symbols: &[(&str, *const std::ffi::c_void)]) -> Code {
    let mut jit = Jit::new(&CompileOptions::at(level));
    symbols.iter().for_each(|&(name, address)| jit.define(name, address));
    // SAFETY: a module that was built has no constructors.
    unsafe { jit.load(module) }.unwrap()
}

#[test]
fn a_module_calls_an_earlier_one() {
    let earlier = load(calling("labs"), Level::O0).unwrap();
    let later = load_with(calling("earlier"), Level::O0, &[("earlier", earlier.address("f").unwrap())]);
    assert_eq!(call(&later, 7), 21);
}

#[test]
fn a_panic_unwinds_through_built_code_and_its_cleanup() {
    static CLEANED: AtomicI64 = AtomicI64::new(0);
    extern "C-unwind" fn throw(number: i64) -> i64 {
        std::panic::resume_unwind(Box::new(number))
    }
    extern "C" fn clean(number: i64) {
        CLEANED.fetch_add(number, Ordering::Relaxed);
    }
    let with_cleanup = |body: &mut Builder<'_>, x| {
        let module = body.module();
        let (throw, clean) =
            (module.declare("throw", Type::I64, &[Type::I64])?, module.declare("clean", Type::VOID, &[Type::I64])?);
        let routine = module.declare_variadic("__gcc_personality_v0", Type::I32, &[])?;
        module.set_personality(module.global("f")?, routine)?;
        let [normal, pad] = [(); 2].map(|()| body.add_block());
        let value = body.invoke(throw, &[x], normal, pad)?;
        body.switch_to(pad)?;
        let exception = body.landing_pad(true, &[])?;
        body.call(clean, &[x])?;
        body.resume(exception)?;
        body.switch_to(normal).map(|()| value)
    };
    for level in LEVELS {
        for module in [calling("throw"), define(Module::new(), with_cleanup).unwrap()] {
            let code = load_with(module, level, &[("throw", throw as _), ("clean", clean as _)]);
            let function: unsafe extern "C-unwind" fn(i64) -> i64 = code.function("f").unwrap();
            // SAFETY: the function only calls those above.
            let payload = std::panic::catch_unwind(|| unsafe { function(5) }).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&5i64));
        }
    }
    assert_eq!(CLEANED.load(Ordering::Relaxed), 10);
}

#[test]
fn signatures_are_checked() {
    let source = "
        @variable = global i64 0
        define internal void @hidden() { ret void }
        define zeroext i1 @all(i8 signext %a, i16 %b, float %c, ptr %d) { ret i1 true }
        define i1 @loose() { ret i1 true }
        define fastcc void @fast() { ret void }
        define void @copied(ptr byval(i64) %p) { ret void }";
    // SAFETY: the module has no constructors.
    let direct = unsafe { Jit::new(&CompileOptions::default()).load_bytes(source.as_bytes()) };
    for code in [direct.unwrap(), load(Module::parse(source).unwrap(), Level::O2).unwrap()] {
        let all: unsafe extern "C" fn(i8, u16, f32, *const u8) -> bool = code.function("all").unwrap();
        // SAFETY: it does nothing.
        assert!(unsafe { all(1, 2, 3.0, std::ptr::null()) });
        let unsigned = code.function::<unsafe extern "C" fn(u8, u16, f32, *const u8) -> bool>("all");
        fails(unsigned, "`all` is `fn(i8, i16, f32, *mut _) -> bool`, not `fn(u8, u16, f32, *mut _) -> bool`");
        fails(code.function::<unsafe extern "C" fn() -> bool>("loose"), "fn() -> <no Rust type>");
        fails(code.function::<unsafe extern "C" fn(*mut u8)>("copied"), "fn(<no Rust type>)");
        for name in ["fast", "variable"] {
            fails(code.function::<unsafe extern "C" fn()>(name), "is not a function with C's calling convention");
        }
        fails(code.address("hidden"), "the module exports no symbol named `hidden`");
        assert!(code.address("variable").is_ok());
    }
    fails(load(calling("labs"), Level::O0).unwrap().address("labs"), "exports no symbol named `labs`");
    fails(load(calling("not_anywhere"), Level::O0), "undefined symbol `not_anywhere`");
}

/// The second module gets the first one's tables and compiler, and its globals have the same numbers.
#[test]
fn nothing_of_a_module_shows_in_the_next() {
    extern "C" fn whole(register: i32) -> i64 {
        register.into()
    }
    for (extension, expected) in [("signext", -1), ("zeroext", 255), ("signext", -1)] {
        let module = define(Module::new(), |body, x| {
            fails(body.module().global("whole"), "the module has no @whole");
            let callee = body.module().declare("whole", Type::I64, &[Type::I8])?;
            let byte = body.cast(Opcode::Trunc, x, Type::I8)?;
            let value = body.call(callee, &[byte])?;
            // Only the declaration says so, and not the call.
            body.module().add_attribute(callee, Slot::Parameter(0), Attribute::Keyword(extension)).map(|()| value)
        });
        assert_eq!(call(&load_with(module.unwrap(), Level::O0, &[("whole", whole as _)]), 0x1ff), expected);
    }
}

#[test]
fn threads_share_the_pages_and_none_is_writable_and_executable() {
    let work = |thread: i64| {
        let (mut random, mut alive) = (fastrand::Rng::with_seed(thread as u64), Vec::new());
        for number in (0..400).map(|round| 4 * round + thread) {
            // Now and then the code takes several pages.
            let count = if number % 97 == 0 { 2000 } else { 1 };
            let module = define(Module::new(), |body, x| {
                let step = body.int(Type::I64, number)?;
                (0..count).try_fold(x, |sum, _| body.binary(Opcode::Add, sum, step))
            });
            alive.push((load(module.unwrap(), Level::O0).unwrap(), count * number));
            if random.u8(..4) > 0 {
                alive.swap_remove(random.usize(..alive.len()));
            }
        }
        alive
    };
    let alive = std::thread::scope(|scope| {
        [0, 1, 2].map(|thread| scope.spawn(move || work(thread))).map(|run| run.join().unwrap())
    });
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
    alive.iter().flatten().for_each(|(code, sum)| assert_eq!(call(code, 1), sum + 1));
}

/// The optimizer knows what `strlen` gives for a constant. It must not take the next module's callee for it.
#[test]
fn the_optimizer_forgets_which_globals_were_library_functions() {
    extern "C" fn other(_: *const u8) -> i64 {
        77
    }
    for (name, expected) in [("strlen", 4), ("other", 77), ("strlen", 4)] {
        let module = define(Module::new(), |body, _| {
            let (callee, text) =
                (body.module().declare(name, Type::I64, &[Type::PTR])?, body.module().c_string("four"));
            let text = body.address_of(text)?;
            body.call(callee, &[text])
        });
        // Only a folded call gives 4.
        let symbols = ["strlen", "other"].map(|name| (name, other as _));
        assert_eq!(call(&load_with(module.unwrap(), Level::O2, &symbols), 0), expected);
    }
}
