//! `record` and `compare`.

use crate::project::{COMPILER, Project, QUICK, SIZE, causes, change, source};
use serde_json::json;

/// No time can pass it, so the exit status does not depend on the machine.
const LAX: &str = "--threshold 1e9";

#[test]
fn growth_is_a_regression_with_its_pass_and_function() {
    let project = Project::new();
    project.record(SIZE);
    project.write("sum.ll", source(10));
    project.record(SIZE);
    let comparison = project.compare(1, "");
    let size = change(&comparison, "code-size");
    assert_eq!(causes(size), ["read", "add"]);
    let growth = size["new"].as_f64().unwrap() - size["old"].as_f64().unwrap();
    assert_eq!([&size["causes"][0]["change"], &size["causes"][1]["change"]], [10.0, growth]);
    project.says(1, "compare", "function  add\n");
    project.says(1, "compare --format markdown", "| +10 instructions | pass | `read` |");
    project.says(0, "compare @2 @1", "0 regressions, 1 improvement");
    project.says(0, "compare --threshold 500%", "0 regressions, 0 improvements");
}

#[test]
#[ignore = "needs git"]
fn records_are_found_by_commit_label_and_number() {
    let project = Project::new();
    let first = project.commit("first");
    project.record(&format!("{SIZE} --label start"));
    project.says(2, "compare HEAD HEAD", "both sides are the record @1 start");
    project.commit("second");
    (0..2).for_each(|_| project.record(SIZE));
    project.write("sum.ll", source(0) + "\n");
    project.record(SIZE);
    let cases = [("", [3, 4]), ("HEAD~ HEAD", [1, 3]), ("HEAD HEAD", [2, 3]), ("HEAD", [3, 4]), ("start @2", [1, 2])];
    for (arguments, numbers) in cases.into_iter().chain([(&first[..7], [1, 4])]) {
        let comparison = project.compare(0, arguments);
        assert_eq!([&comparison["old"]["number"], &comparison["new"]["number"]], numbers, "{arguments}");
    }
    assert_eq!(project.compare(0, "")["new"]["commit"]["modified"], true);
    project.says(2, "compare absent", "no record has the number, label or commit `absent`");
}

#[test]
fn a_wrong_output_is_a_failure_and_never_a_figure() {
    let project = Project::new();
    project.record(SIZE);
    project.edit("sum.ll", "sum += i", "sum += 2 * i");
    project.says(1, &format!("record {QUICK}"), r#"wrong output: line 1 is "9900\n" and should be "4950\n""#);
    assert_eq!([project.count("figures WHERE record = 2"), project.count("reference_jobs")], [0, 0]);
    assert_eq!(project.compare(1, "")["failures"][0]["new"], true);
    project.says(0, "compare @2 @1", "sum by kept no longer fails");
}

#[test]
fn so_is_a_fault_in_any_later_run() {
    let project = Project::new();
    project.write("run.sh", "echo >> runs; test $(wc -l < runs) = 2 && echo 0 || \"$1\"");
    project.edit("pilaster-perf.toml", "expected", "run = 'sh run.sh {program}'\nexpected");
    project.says(1, &format!("record {QUICK}"), "wrong output");
    for (script, message) in
        [("kill -SEGV $$", "SIGSEGV"), ("sleep 600", "still running after 1 s"), ("true", "wrote nothing")]
    {
        project.write("compiler.sh", format!("#!/bin/sh\n{script}"));
        project.says(
            1,
            &format!("record {QUICK} --timeout {}", if script.starts_with("sleep") { 1 } else { 600 }),
            message,
        );
    }
    assert_eq!(project.count("figures"), 0);
}

#[test]
fn times_take_turns_with_a_copy_of_the_first_build() {
    let project = Project::new();
    let log = project.path("log");
    let logging = |word: &str| {
        let line = format!("echo {word} $(nproc) $OUTER >> '{}'\nexec", log.display());
        project.write("compiler.sh", COMPILER.replace("exec", &line));
        project.write("log", "");
    };
    logging("first");
    project.record(QUICK);
    logging("second");
    assert!(project.command(&format!("record {QUICK}")).env("OUTER", "leaked").output().unwrap().status.success());
    let runs = |line: &str| project.read("log").lines().filter(|found| *found == line).count();
    assert!(runs("first 1") >= 4 && runs("second 1") >= 4, "{}", project.read("log"));
    let comparison = project.compare(0, LAX);
    let time = change(&comparison, "compile-time");
    assert!(time["low"].as_f64() < time["ratio"].as_f64() && time["ratio"].as_f64() < time["high"].as_f64());
    assert_eq!((&comparison["notes"], project.count("reference_jobs")), (&json!([]), 2));
}

#[test]
fn a_compiler_that_joins_later_is_put_on_the_same_scale() {
    let project = Project::new();
    project.record("--metrics run-time --seconds 0");
    project.database().execute("UPDATE reference_jobs SET seconds = 1e9", []).unwrap();
    project.edit("pilaster-perf.toml", "\"kept\"", "\"later\"");
    project.record("--metrics run-time --seconds 0");
    assert_eq!(project.count("reference_jobs WHERE compiler = 'later' AND seconds > 1e4"), 1);
}

#[test]
fn a_reference_that_has_changed_under_us_is_replaced_aloud() {
    let project = Project::new();
    project.write("bin/installed", COMPILER);
    project.edit("pilaster-perf.toml", "./compiler.sh", "installed");
    project.record(QUICK);
    project.edit("bin/installed", "-c", "-c -w");
    project.says(0, &format!("record {QUICK}"), "replacing the reference for compile-time of sum by kept");
    project.says(0, &format!("compare {LAX}"), "1 figure timed without a shared reference, so 30% is allowed");
}

#[test]
fn times_of_different_machines_are_not_compared_silently() {
    let project = Project::new();
    ["here", "there"].into_iter().for_each(|name| project.record(&format!("{QUICK} --machine {name}")));
    let comparison = project.compare(0, "");
    assert_eq!(comparison["changes"], json!([change(&comparison, "code-size")]));
    for format in ["text", "markdown", "json"] {
        project.says(0, &format!("compare --format {format}"), "times and memory are left out");
    }
    let forced = project.compare(0, &format!("--across-machines {LAX}"));
    assert_eq!(change(&forced, "run-time")["unit"], "seconds");
    assert!(forced["notes"][0].as_str().unwrap().starts_with("different machines, here"));
}

#[test]
fn peak_memory_is_the_program_s_own() {
    let project = Project::new();
    project.record("--metrics run-memory");
    project.edit(
        "sum.ll",
        "void) {",
        "void) { static char pages[50000000]; for (int i = 0; i < 50000000; i += 999) pages[i] = 1;",
    );
    project.record("--metrics run-memory");
    let comparison = project.compare(1, "");
    let [old, new] = ["old", "new"].map(|side| change(&comparison, "run-memory")[side].as_f64().unwrap());
    assert!(old < 4e6 && (50e6..56e6).contains(&new), "{old} {new}");
}

#[test]
fn imports_criterion() {
    let project = Project::new();
    project.says(2, "record --import-only --criterion out", "holds no results of criterion");
    project.write("out/group/case/new/benchmark.json", r#"{"group_id":"group","full_id":"group/case"}"#);
    for times in ["[1000.0,2000.0,3000.0]", "[2000.0,4000.0,6000.0]"] {
        project.write("out/group/case/new/sample.json", format!(r#"{{"iters":[1.0,2.0,3.0],"times":{times}}}"#));
        project.record("--import-only --criterion out");
    }
    project.says(1, "compare", "group/case  criterion  1.00 µs  2.00 µs  +100.0%  +53.8% to +160.0%  regression");
}
