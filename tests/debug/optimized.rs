//! In optimized code a variable has its right value or none. Clang's unoptimized build says what is right.

use super::sessions::{gdb, stops};
use super::with_source;
use crate::RAW_FORM;
use crate::sandbox::Sandbox;
use std::collections::HashSet;

const UNKNOWN: &str = "<optimized out>";

/// The front end's flags and ours: with our passes, with LLVM's, and with each allocator and format.
const BUILDS: [(&str, &str); 5] = [
    (RAW_FORM, "-O2"),
    (RAW_FORM, "-Os --split-debug a.dwo"),
    ("-O2", "-O2"),
    ("-O2 -gdwarf-4", "-O0"),
    ("-O1 -gdwarf-4", "-O1 --split-debug a.dwo"),
];

const SETTINGS: &str = "set print pretty on\nset print frame-arguments none\n";

/// The transcript of `commands` for clang's build, and then for each of ours.
fn transcripts(sandbox: &Sandbox, commands: &str) -> (String, impl Iterator<Item = (String, String)>) {
    let commands = [SETTINGS, commands].concat();
    sandbox.script("clang-22 -g optimized.c");
    let expected = gdb(sandbox, "./a.out", &commands);
    let ours = BUILDS.into_iter().map(move |(form, flags)| {
        sandbox.script(&format!(
            "clang-22 -g {form} -c -emit-llvm optimized.c -o a.bc; pilaster compile a.bc {flags}; cc a.o"
        ));
        (format!("{form}, then {flags}"), gdb(sandbox, "./a.out", &commands))
    });
    (expected, ours)
}

/// Each variable or field that gdb printed, with its value.
fn values(transcript: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = transcript.lines().filter_map(|line| line.trim().trim_end_matches(',').split_once(" = "));
    pairs.filter(|(name, value)| name.chars().all(char::is_alphabetic) && *value != "{")
}

#[test]
#[ignore = "needs LLVM and gdb"]
fn the_frames_above_a_call() {
    let sandbox = with_source("optimized.c");
    let at_each_call = "while !finished\necho STOP\\n\nbacktrace\nframe apply all -q info args\nframe apply all -q info locals\ncontinue\nend\n";
    let commands = format!("break observe\nbreak printf\nrun\n{at_each_call}");
    let (expected, ours) = transcripts(&sandbox, &commands);
    let frames =
        |stop: &str| {
            let frames = stop.lines().filter(|line| line.starts_with('#'));
            Vec::from_iter(frames.map(|frame| {
                (frame.split_once(" (").unwrap().0.to_owned(), frame.rsplit(':').next().unwrap().to_owned())
            }))
        };
    let source = sandbox.read("optimized.c");
    let lines = Vec::from_iter(stops(&source).map(|(line, _)| line.to_string()));
    assert!(frames(expected.split("STOP").nth(1).unwrap()).iter().map(|frame| &frame.1).eq(&lines));
    for (build, transcript) in ours {
        assert_eq!(transcript.matches("STOP").count(), expected.matches("STOP").count(), "{build}");
        for (stop, right) in transcript.split("STOP").zip(expected.split("STOP")).skip(1) {
            assert_eq!(frames(stop), frames(right), "{build}");
            // LLVM's passes leave wrong records of the needless assignments.
            let is_ours = |name| build.starts_with(RAW_FORM) || !["state", "table"].contains(&name);
            for pair in values(stop).filter(|pair| pair.1 != UNKNOWN && is_ours(pair.0)) {
                assert!(values(right).any(|right| right == pair), "{build}: {pair:?} in\n{stop}\nand not in\n{right}");
            }
        }
        // These are needed after the calls, so they must be somewhere.
        for name in ["round", "sum", "product", "low", "high", "mixed", "mean"] {
            assert!(values(&transcript).any(|pair| pair.0 == name && pair.1 != UNKNOWN), "{build}: {name}");
        }
    }
}

#[test]
#[ignore = "needs LLVM and gdb"]
fn every_instruction() {
    let sandbox = with_source("optimized.c");
    let commands = "break main\nrun\nwhile !finished\ninfo args\ninfo locals\nstepi\nend\n";
    let (expected, ours) = transcripts(&sandbox, commands);
    let ever_held = HashSet::<(&str, &str)>::from_iter(values(&expected));
    for (build, transcript) in ours {
        let known = Vec::from_iter(values(&transcript).filter(|pair| pair.1 != UNKNOWN));
        // An array holds anything until it is filled.
        let wrong = Vec::from_iter(known.iter().filter(|pair| !ever_held.contains(pair) && pair.0 != "table"));
        assert!(wrong.is_empty(), "{build}: {wrong:?}");
        assert!(known.len() * 3 > values(&transcript).count(), "{build}: only {} values are known", known.len());
    }
}
