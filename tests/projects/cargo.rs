//! `pilaster cargo`.

use crate::sandbox::Sandbox;

const WORKSPACE: [(&str, &str); 9] = [
    (
        "Cargo.toml",
        "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n[dependencies]\nsums.path = 'sums'\nsix.path = 'six'\n",
    ),
    ("build.rs", r#"fn main() { println!("cargo::rustc-env=BUILT={}", 3 + 4); }"#),
    (
        "src/main.rs",
        r#"
        fn main() {
            let caught = std::thread::spawn(|| sums::total(&[])).join().is_err();
            println!("{} {} {caught} {:?}", sums::total(&[six::six!(), 1]), env!("BUILT"), std::env::args().nth(1));
        }
        #[test]
        #[should_panic]
        fn refuses_nothing() { sums::total(&[]); }"#,
    ),
    (
        "sums/Cargo.toml",
        "[package]\nname = 'sums'\nedition = '2024'\n[lib]\ncrate-type = ['rlib', 'staticlib', 'cdylib']\n",
    ),
    (
        "sums/src/lib.rs",
        r#"
        pub fn total(all: &[u128]) -> u128 { all.iter().copied().reduce(|sum, next| sum + next).unwrap() }
        #[unsafe(no_mangle)]
        extern "C" fn five() -> i32 { total(&[2, 3]) as i32 }"#,
    ),
    ("six/Cargo.toml", "[package]\nname = 'six'\nedition = '2024'\n[lib]\nproc-macro = true\n"),
    (
        "six/src/lib.rs",
        r#"
        #[proc_macro]
        pub fn six(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "6".parse().unwrap() }"#,
    ),
    ("main.c", "int five(void); int main(void) { return five() != 5; }"),
    // GNU ld cannot read bitcode, so the build fails if any is left.
    ("bin/own-linker", "#!/bin/sh\ntouch \"${0%/*}/linked\"\nexec cc \"$@\" -fuse-ld=bfd\n"),
];

#[test]
#[ignore = "needs a rustc whose LLVM is at most 22"]
fn builds_runs_and_tests_every_kind_of_crate() {
    let sandbox = Sandbox::with(&WORKSPACE);
    sandbox.script("chmod +x bin/own-linker");
    for (flag, profile) in [("", "debug"), ("--release", "release")] {
        let cargo = "RUSTFLAGS='-C linker=own-linker' pilaster cargo";
        assert_eq!(sandbox.script(&format!("{cargo} run {flag} -- --target-dir")), "7 7 true Some(\"--target-dir\")\n");
        assert!(sandbox.script(&format!("{cargo} test {flag}")).contains("1 passed"));
        let directory = format!("target/pilaster/{profile}");
        sandbox.script(&format!(
            "{cargo} build {flag} -p sums; for kind in a so; do cc main.c {directory}/libsums.$kind -lm; ./a.out; done"
        ));
        assert!(
            ["app", "libsums.so", "deps/libsix-*.so"]
                .iter()
                .all(|file| sandbox.is_ours(&format!("{directory}/{file}")))
        );
        assert!(!sandbox.path(&format!("target/{profile}")).exists());
    }
    sandbox.script("sed -i \"s/'rlib', .*]/'dylib']/\" sums/Cargo.toml");
    let printed = sandbox.script("RUSTFLAGS='-C prefer-dynamic' pilaster cargo run");
    assert_eq!(printed, "7 7 true None\n");
    assert!(sandbox.script("readelf -d target/pilaster/debug/app").contains("libsums.so"));
    assert!(sandbox.is_ours("target/pilaster/debug/libsums.so"));
    assert!(sandbox.path("bin/linked").exists());
    assert!(["target", "target/pilaster"].iter().all(|name| sandbox.path(name).join("CACHEDIR.TAG").exists()));
    assert!(sandbox.script("ls target/pilaster/.cache").contains(".pilaster"));
}

#[test]
#[ignore = "needs a rustc whose LLVM is at most 22"]
fn runs_the_wrapper_that_cargo_would() {
    let sandbox = Sandbox::with(&[
        ("Cargo.toml", "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n"),
        ("src/lib.rs", ""),
        ("src/wrap", "#!/bin/sh\necho \"$@\" >> \"$LOG\"\nexec \"$@\"\n"),
    ]);
    for (variables, count) in [
        ("RUSTC_WRAPPER=./wrap", "1\n"),
        ("CARGO_BUILD_RUSTC_WRAPPER=./wrap", "1\n"),
        ("RUSTC_WRAPPER= CARGO_BUILD_RUSTC_WRAPPER=./wrap", "0\n"),
        ("RUSTC_WRAPPER=./wrap RUSTC_WORKSPACE_WRAPPER=./wrap", "2\n"),
    ] {
        // Cargo runs rustc in the directory above.
        let script = format!(
            "unset RUSTC_WRAPPER; export LOG=$PWD/log; : > log; rm -rf target; cd src; chmod +x wrap
             {variables} pilaster cargo build; grep -c 'crate-name app' ../log || :"
        );
        assert_eq!(sandbox.script(&script), count, "{variables}");
    }
}
