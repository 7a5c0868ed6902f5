//! The command line itself: usage, exit statuses, and what happens to files.

use crate::sandbox::Sandbox;

#[test]
fn prints_its_version_and_help() {
    let sandbox = Sandbox::with(&[]);
    assert_eq!(sandbox.output("--version"), format!("pilaster {}\n", env!("CARGO_PKG_VERSION")));
    for (subcommand, flag) in [("compile", "--time-passes"), ("opt", "--passes"), ("verify", "--jobs")] {
        let (overview, help) = (sandbox.output("--help"), sandbox.output(&format!("{subcommand} --help")));
        let summary = overview.lines().find_map(|line| line.trim().strip_prefix(subcommand)).unwrap();
        assert!(help.starts_with(summary.trim()) && help.contains(flag), "{help}");
    }
}

#[test]
fn bad_usage_exits_2() {
    let sandbox = Sandbox::with(&[]);
    for arguments in
        ["", "verify", "compile a.ll -O4", "compile a.ll -j0", "compile a.ll --emit exe", "opt a.ll -O2 --passes dce"]
    {
        assert!(sandbox.errors(2, arguments).contains("--help"));
    }
}

#[test]
fn arguments_that_do_not_go_together_are_bad_usage() {
    let sandbox = Sandbox::with(&[]);
    for (arguments, cause) in [
        ("compile a.ll b.ll", "several inputs need --out-dir"),
        ("compile --merge a.ll b.ll", "needs the output's name"),
        ("compile a.ll -o - --message-format json", "take standard output"),
        ("compile a.ll --emit asm --split-debug a.dwo", "needs an object"),
        ("-j2 cc -c a.c", "must be the first argument"),
    ] {
        assert!(sandbox.errors(2, arguments).contains(cause));
    }
    // What a path leads to is a matter of the input, not of usage.
    assert!(sandbox.errors(1, "compile .").contains("a directory needs --out-dir"));
}

#[test]
fn a_feature_needs_its_sign() {
    let sandbox = Sandbox::with(&[("a.ll", "define void @f() { ret void }")]);
    for level in ["-O0", "-O2"] {
        let errors = sandbox.errors(1, &format!("compile a.ll {level} --features +bmi,avx2"));
        assert!(errors.contains("the feature `avx2` must start with + or -"), "{errors}");
    }
}

#[test]
fn every_spelling_gets_as_far_as_the_input() {
    let sandbox = Sandbox::with(&[]);
    for arguments in [
        "compile absent.ll -O0 -j1 --emit obj",
        "compile absent.ll -O1 -O3 -j 8 --emit asm -o -",
        "compile -Os --emit llvm-ir --time-passes absent.ll",
        "opt absent.ll -O 2 -o out.ll",
        "opt --passes dce,always-inline absent.ll",
        "-j2 verify absent.ll",
    ] {
        assert!(sandbox.errors(1, arguments).starts_with("error: cannot read absent.ll: "));
    }
}

#[test]
fn verify_reports_every_bad_input() {
    let errors = Sandbox::with(&[("a.ll", "junk"), ("c.ll", "junk")]).errors(1, "verify a.ll b.ll . c.ll");
    for place in ["--> a.ll", "cannot read b.ll", "cannot read .:", "--> c.ll"] {
        assert!(errors.contains(place), "{errors}");
    }
}

#[test]
fn a_failure_leaves_the_old_output_and_no_other_file() {
    let sandbox = Sandbox::with(&[("bad.ll", "junk"), ("bad.o", "old")]);
    for arguments in ["compile bad.ll", "compile bad.ll -o new.o", "opt bad.ll -o bad.o"] {
        sandbox.errors(1, arguments);
        assert_eq!(sandbox.read("bad.o"), "old");
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 2);
    }
}

#[test]
fn the_default_output_is_never_the_input() {
    let sandbox = Sandbox::with(&[("a.b.ll", "; text"), ("c.o", "; text")]);
    for arguments in ["compile ./a.b.ll --emit llvm-ir", "compile c.o"] {
        assert!(sandbox.errors(1, arguments).contains("is the input"));
    }
}

#[test]
fn bash_completes_subcommands_and_their_options() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("completions", sandbox.output("completions bash"));
    let complete = |words: &str, index: usize| {
        let call = format!("COMP_WORDS=({words}); COMP_CWORD={index}; _pilaster pilaster ${{COMP_WORDS[-1]}} ''");
        sandbox.write("try", format!(". ./completions; {call}; echo ${{COMPREPLY[@]}}"));
        sandbox.script("bash try")
    };
    assert_eq!(complete("pilaster ver", 1), "verify\n");
    assert_eq!(complete("pilaster compile --out-", 2), "--out-dir\n");
}

#[test]
fn the_manual_has_a_page_for_each_subcommand() {
    let sandbox = Sandbox::with(&[("file", "")]);
    sandbox.output("install-manual man/man1");
    assert!(sandbox.read("man/man1/pilaster.1").contains("pilaster\\-compile(1)"));
    assert!(sandbox.read("man/man1/pilaster-compile.1").contains("\\-\\-out\\-dir"));
    let cc = sandbox.read("man/man1/pilaster-cc.1");
    assert!(cc.contains("PILASTER_CLANG") && !cc.contains("jobs"), "{cc}");
    assert!(sandbox.errors(1, "install-manual file").contains("cannot write to file"));
}
