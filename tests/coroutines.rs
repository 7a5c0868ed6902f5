//! C++20 coroutines.

use crate::sandbox::Sandbox;
use crate::{ALL_FORMS, RAW_FORM, runs_as_with_clang};

#[test]
fn a_coroutine_runs_at_every_level() {
    let sandbox = Sandbox::with(&[("a.ll", include_str!("sources/coroutine.ll"))]);
    for level in ["-O0", "-O1", "-O2", "-O3", "-Os"] {
        assert_eq!(sandbox.script(&format!("pilaster compile {level} a.ll; cc a.o; ./a.out")), "1\n4\n9\n14\n");
    }
}

#[test]
fn an_argument_passed_by_value_outlives_a_suspension() {
    let sandbox = Sandbox::with(&[("a.ll", include_str!("sources/coroutine_by_value.ll"))]);
    for level in ["-O0", "-O2"] {
        assert_eq!(sandbox.script(&format!("pilaster compile {level} a.ll; cc a.o; ./a.out")), "1\n2\n");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn coroutines_run_as_with_clang() {
    runs_as_with_clang("clang++-22 -std=c++20", "coroutines.cpp", ALL_FORMS);
    runs_as_with_clang("clang++-22 -std=c++20 -g", "coroutines.cpp", &[RAW_FORM]);
}

#[test]
#[ignore = "needs LLVM"]
fn the_coroutines_of_older_versions_run_too() {
    for version in [16, 19] {
        runs_as_with_clang(&format!("clang++-{version} -std=c++20"), "coroutines.cpp", &[RAW_FORM]);
    }
}
