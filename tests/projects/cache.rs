//! The cache of objects.

use super::module;
use crate::sandbox::Sandbox;

fn is_hit(sandbox: &Sandbox, arguments: &str) -> bool {
    sandbox.output(&format!("compile {arguments} --cache cache --message-format json")).contains(r#""status":"cached""#)
}

#[test]
fn hits_only_for_the_same_content_options_and_build() {
    let sandbox = Sandbox::with(&[("a.ll", &module(1)), ("copy.ll", &module(1)), ("other.ll", &module(2))]);
    let hits = ["a.ll", "copy.ll -j3", "other.ll", "a.ll -O1 -o b.o", "a.ll --function-sections -o b.o"]
        .map(|line| is_hit(&sandbox, line));
    assert_eq!(hits, [false, true, false, false, false]);
    assert_eq!(sandbox.bytes("a.o"), sandbox.bytes("copy.o"));
    let script = "cp $(command -v pilaster) rebuilt; ./rebuilt compile a.ll --cache cache --message-format json";
    assert!(sandbox.script(script).contains(r#""status":"compiled""#));
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let sandbox = Sandbox::with(&[("a.ll", &module(1))]);
    assert!(!is_hit(&sandbox, "a.ll -o right.o"));
    let entry = sandbox.script("ls cache/*.pilaster");
    let mut flipped = sandbox.bytes(entry.trim());
    flipped[100] ^= 1;
    for damaged in [&flipped[..], &flipped[..50], b""] {
        sandbox.write(entry.trim(), damaged);
        assert_eq!([is_hit(&sandbox, "a.ll"), is_hit(&sandbox, "a.ll")], [false, true]);
        assert_eq!(sandbox.bytes("a.o"), sandbox.bytes("right.o"));
    }
}

#[test]
fn concurrent_builds_share_it_within_its_limit() {
    let sandbox = Sandbox::with(&[("cache/mine.txt", "not an entry")]);
    (0..60).for_each(|number| sandbox.write(&format!("in/{number}.ll"), module(number)));
    sandbox.script(
        "pilaster compile in --out-dir plain
         seq 4 | xargs -P4 -I{} pilaster compile in --out-dir out{} --cache cache --cache-size 80K
         for run in 1 2 3 4; do diff -r plain out$run; done",
    );
    let entries = sandbox.script("ls cache/*.pilaster").lines().count();
    assert!((1..=20).contains(&entries), "{entries} entries of a block each");
    assert_eq!(sandbox.read("cache/mine.txt"), "not an entry");
}
