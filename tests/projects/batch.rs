//! Many modules in one `pilaster compile`.

use super::module;
use crate::sandbox::Sandbox;
use serde_json::Value;
use std::os::unix::process::ExitStatusExt;

#[test]
fn takes_files_directories_and_lists_and_keeps_names_apart() {
    let modules = Vec::from_iter((0..5).map(module));
    let inputs = ["x/a.ll", "y/a.ll", "with space/a-2.ll", "tree/deep/a.ll", "tree/b.ll"];
    let sandbox = Sandbox::with(&Vec::from_iter(inputs.into_iter().zip(modules.iter().map(String::as_str))));
    sandbox.write("list", "\u{feff}y/a.ll\r\n\r\nwith space/a-2.ll");
    sandbox.write("tree/notes.txt", "not IR");
    sandbox.output("compile x/a.ll @list tree --out-dir out");
    assert_eq!(sandbox.script("find out -type f | wc -l").trim(), "5");
    for (input, output) in inputs.into_iter().zip(["a", "a-3", "a-2", "deep/a", "b"]) {
        sandbox.script(&format!("pilaster compile '{input}' -o - | cmp - out/{output}.o"));
    }
}

#[test]
fn takes_the_bitcode_in_archives() {
    let sandbox = Sandbox::with(&[("notes.txt", "not IR")]);
    sandbox.write("member.o", include_bytes!("../files/syntax/debug.bc"));
    sandbox.script("ar rcS whole.a member.o notes.txt; ar rcST thin.a member.o notes.txt; ar rcS none.a notes.txt");
    sandbox.output("compile whole.a thin.a member.o --emit llvm-ir --out-dir out");
    assert_eq!(sandbox.read("out/whole/member.ll"), sandbox.read("out/member.ll"));
    assert_eq!(sandbox.read("out/thin/member.ll"), sandbox.read("out/member.ll"));
    assert!(sandbox.errors(1, "compile none.a --out-dir out").contains("none.a holds no LLVM module"));
    sandbox.write("cut.a", &sandbox.bytes("whole.a")[..200]);
    assert!(sandbox.errors(1, "compile cut.a --out-dir out").contains("damaged"));
}

#[test]
fn carries_on_past_bad_files_and_gives_a_record_for_each() {
    let sandbox = Sandbox::with(&[("a\"\\.ll", "junk"), ("b.ll", &module(1))]);
    let output = sandbox.run("compile a\"\\.ll absent.ll b.ll --out-dir out --message-format json -j1");
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && errors.ends_with("error: 2 of 3 inputs failed\n"), "{errors}");
    let records: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    let summary = Vec::from_iter(records.iter().map(|record| [&record["input"], &record["status"]]));
    assert_eq!(summary, [["b.ll", "compiled"], ["a\"\\.ll", "failed"], ["absent.ll", "failed"]]);
    assert_eq!(sandbox.script("ls -A out"), "b.o\n");
}

#[test]
fn a_write_that_is_cut_short_leaves_nothing() {
    let sandbox = Sandbox::with(&[("large.ll", "@table = constant [100000 x i8] zeroinitializer")]);
    let signalled =
        sandbox.shell("ulimit -c 0; ulimit -f 8; exec pilaster compile large.ll --out-dir out").output().unwrap();
    assert!(signalled.status.signal().is_some(), "{signalled:?}");
    let refused =
        sandbox.shell("trap '' XFSZ; ulimit -f 8; exec pilaster compile large.ll --out-dir out").output().unwrap();
    assert!(
        refused.status.code() == Some(1) && refused.stderr.starts_with(b"error: cannot write out/large.o"),
        "{refused:?}"
    );
    assert_eq!(sandbox.script("ls -A out"), "");
}

#[test]
fn uses_only_the_free_job_slots_and_returns_them() {
    let sandbox = Sandbox::with(&[("a.ll", &module(1))]);
    sandbox.script("mkfifo input");
    for free in [0, 2] {
        let server = jobserver::Client::new(free).unwrap();
        // Opening the pipe waits until the compiler reads it, and by then its threads exist.
        let mut shell = sandbox.shell(
            "pilaster compile input -j8 & exec 9>input; ls /proc/$!/task | wc -l; cat a.ll >&9; exec 9>&-; wait $!",
        );
        server.configure(&mut shell);
        assert_eq!(crate::run_with_input(&mut shell, b""), format!("{}\n", 1 + free).as_bytes());
        assert_eq!(server.available().unwrap(), free);
    }
}

#[test]
fn takes_one_thread_where_make_withholds_its_job_server() {
    let sandbox = Sandbox::with(&[("a.ll", &module(1))]);
    sandbox.script("mkfifo input");
    for (server, flag, threads) in [("7,8", "", "1\n"), ("-2,-2", "", "1\n"), ("7,8", "-j3", "3\n")] {
        let script = format!(
            "MAKEFLAGS='-j4 --jobserver-auth={server}' pilaster compile input {flag} 7<&- 8<&- &
             exec 9>input; ls /proc/$!/task | wc -l; cat a.ll >&9; exec 9>&-; wait $!"
        );
        assert_eq!(sandbox.script(&script), threads);
    }
}
