//! The API as C calls it. `examples/c_host` links it for real.

use crate::boundary::attempt;
use crate::compile::*;
use crate::error::*;
use crate::jit::*;
use crate::options::*;
use std::ffi::{CStr, c_void};
use std::path::Path;
use std::ptr::{dangling_mut, null, null_mut};
use std::{env, fs};

const TWICE: &str = "declare i32 @host(i32)\n\
    define i32 @twice(i32 %x) {\n %y = call i32 @host(i32 %x)\n %z = add i32 %y, %y\n ret i32 %z\n}";

/// Frees the error.
fn message(error: *mut PilasterError) -> String {
    unsafe {
        let text = CStr::from_ptr(pilaster_error_message(error)).to_str().unwrap().to_owned();
        pilaster_error_free(error);
        text
    }
}

#[track_caller]
fn succeeds(error: *mut PilasterError) {
    assert_eq!(message(error), "no error");
}

fn compile(options: *const PilasterOptions, input: &str) -> Result<Vec<u8>, *mut PilasterError> {
    let mut buffer = dangling_mut();
    unsafe {
        let error = pilaster_compile(options, input.as_ptr().cast(), input.len(), &mut buffer);
        assert_eq!(buffer.is_null(), !error.is_null());
        if !error.is_null() {
            return Err(error);
        }
        let (data, size) = (pilaster_buffer_data(buffer).cast::<u8>(), pilaster_buffer_size(buffer));
        assert_eq!(*data.add(size), 0);
        let output = std::slice::from_raw_parts(data, size).to_vec();
        pilaster_buffer_free(buffer);
        Ok(output)
    }
}

#[test]
fn the_committed_header_is_the_generated_one() {
    let home = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(home.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(home.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut generated);
    let path = home.join("include/pilaster.h");
    if env::var_os("PILASTER_BLESS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(&path).unwrap() == generated, "{} is stale; PILASTER_BLESS=1 rewrites it", path.display());
}

#[test]
fn each_option_reaches_the_output() {
    let options = pilaster_options_new();
    let text = |input| String::from_utf8(compile(options, input).unwrap()).unwrap();
    assert!(compile(null(), TWICE).unwrap().starts_with(b"\x7fELF"));
    unsafe {
        succeeds(pilaster_options_set_emit(options, PILASTER_EMIT_LLVM_IR));
        let sum = "define i32 @f() {\n %x = add i32 1, 2\n ret i32 %x\n}";
        assert!(text(sum).contains("ret i32 %x"));
        succeeds(pilaster_options_set_level(options, PILASTER_LEVEL_O2));
        assert!(text(sum).contains("ret i32 3"));

        succeeds(pilaster_options_set_cpu(options, c"x86-64-v2".as_ptr()));
        succeeds(pilaster_options_set_features(options, c"+bmi".as_ptr()));
        assert!(text(sum).contains(r#""target-cpu"="x86-64-v2""#) && text(sum).contains(r#""+bmi""#));

        let described = "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n\
            !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)\n\
            !1 = !DIFile(filename: \"a.c\", directory: \"\")\n!2 = !{i32 2, !\"Debug Info Version\", i32 3}";
        assert!(text(described).contains("a.c"));
        succeeds(pilaster_options_set_strip_debug(options, true));
        assert!(!text(described).contains("a.c"));

        succeeds(pilaster_options_set_emit(options, PILASTER_EMIT_ASSEMBLY));
        let address = "@v = global i32 0\ndefine ptr @f() {\n ret ptr @v\n}";
        assert!(text(address).contains("GOTPCREL"));
        succeeds(pilaster_options_set_relocation(options, PILASTER_RELOCATION_PIE));
        assert!(!text(address).contains("GOTPCREL"));
        pilaster_options_free(options);
    }
}

#[test]
fn code_calls_the_host_and_outlives_its_jit() {
    extern "C" fn next(x: i32) -> i32 {
        x + 1
    }
    let (mut jit, mut code, mut address) = (null_mut(), null_mut(), null_mut());
    unsafe {
        succeeds(pilaster_jit_new(null(), &mut jit));
        assert!(message(pilaster_jit_load(jit, TWICE.as_ptr().cast(), TWICE.len(), &mut code)).contains("host"));
        assert!(message(pilaster_jit_load_library(jit, c"libnone.so".as_ptr())).contains("libnone.so"));
        succeeds(pilaster_jit_load_library(jit, c"libm.so.6".as_ptr()));
        succeeds(pilaster_jit_define(jit, c"host".as_ptr(), next as *const c_void));
        succeeds(pilaster_jit_load(jit, TWICE.as_ptr().cast(), TWICE.len(), &mut code));
        pilaster_jit_free(jit);
        succeeds(pilaster_code_lookup(code, c"twice".as_ptr(), &mut address));
        assert_eq!(std::mem::transmute::<*mut c_void, extern "C" fn(i32) -> i32>(address)(20), 42);
        assert!(message(pilaster_code_lookup(code, c"thrice".as_ptr(), &mut address)).contains("`thrice`"));
        assert!(address.is_null());
        pilaster_code_free(code);
    }
}

#[test]
fn an_error_gives_its_place() {
    let error = compile(null(), "define i32 @wrong() {\n  ret i64 0\n}").unwrap_err();
    unsafe {
        assert_eq!((pilaster_error_line(error), pilaster_error_column(error)), (2, 3));
        assert_eq!(CStr::from_ptr(pilaster_error_global(error)), c"wrong");
    }
    assert!(message(error).starts_with("2:3: in @wrong: "));
    assert_eq!(message(attempt(|| Err(pilaster::Error::new("a\0b")))), "a\\00b");
}

#[test]
fn null_and_bad_arguments_are_named() {
    let (options, name, input) = (pilaster_options_new(), c"f".as_ptr(), TWICE.as_ptr().cast());
    let (mut buffer, mut jit, mut code, mut other, mut address) = Default::default();
    unsafe {
        succeeds(pilaster_jit_new(options, &mut jit));
        succeeds(pilaster_jit_load(jit, input, 0, &mut code));
        for (error, argument) in [
            (pilaster_options_set_level(null_mut(), 0), "options"),
            (pilaster_options_set_emit(null_mut(), 0), "options"),
            (pilaster_options_set_relocation(null_mut(), 0), "options"),
            (pilaster_options_set_strip_debug(null_mut(), true), "options"),
            (pilaster_options_set_cpu(options, null()), "cpu"),
            (pilaster_options_set_features(options, null()), "features"),
            (pilaster_compile(options, null(), 1, &mut buffer), "input"),
            (pilaster_compile(options, input, 0, null_mut()), "output"),
            (pilaster_jit_new(options, null_mut()), "jit"),
            (pilaster_jit_define(null_mut(), name, input), "jit"),
            (pilaster_jit_define(jit, null(), input), "name"),
            (pilaster_jit_define(jit, name, null()), "address"),
            (pilaster_jit_load_library(jit, null()), "path"),
            (pilaster_jit_load(null(), input, 0, &mut other), "jit"),
            (pilaster_jit_load(jit, null(), 0, &mut other), "input"),
            (pilaster_jit_load(jit, input, 0, null_mut()), "code"),
            (pilaster_code_lookup(null(), name, &mut address), "code"),
            (pilaster_code_lookup(code, null(), &mut address), "name"),
            (pilaster_code_lookup(code, name, null_mut()), "address"),
        ] {
            assert_eq!(message(error), format!("the argument `{argument}` is null"));
        }
        for (error, cause) in [
            (pilaster_options_set_level(options, 5), "5 is none of the PILASTER_LEVEL_*"),
            (pilaster_options_set_emit(options, 3), "3 is none of the PILASTER_EMIT_*"),
            (pilaster_options_set_relocation(options, 4), "4 is none of the PILASTER_RELOCATION_*"),
            (pilaster_options_set_cpu(options, c"\xff".as_ptr()), "the argument `cpu` is not UTF-8"),
            (pilaster_compile(options, input, usize::MAX, &mut buffer), "the argument `size` is -1"),
        ] {
            assert!(message(error).starts_with(cause), "{cause}");
        }
        assert!(pilaster_buffer_data(null()).is_null() && pilaster_error_global(null()).is_null());
        assert_eq!([pilaster_buffer_size(null()), pilaster_error_line(null()), pilaster_error_column(null())], [0; 3]);
        pilaster_buffer_free(null_mut());
        pilaster_code_free(code);
        pilaster_jit_free(jit);
        pilaster_options_free(options);
    }
}

#[test]
fn a_panic_becomes_an_error() {
    assert_eq!(message(attempt(|| panic!("a bug"))), "internal error, which is a bug in Pilaster");
}
