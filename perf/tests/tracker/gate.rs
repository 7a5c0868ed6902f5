//! `gate`.

use crate::project::{Project, sample, source};

const BASELINE: &str = "pilaster-perf.baseline.toml";

fn project(skipped: &str) -> Project {
    let project = Project::new();
    let skip = format!("skip = ['compile-instructions', 'allocations', 'allocated-bytes', {skipped}]\nstats =");
    project.edit("pilaster-perf.toml", "stats =", &skip);
    project
}

#[test]
fn fails_on_growth_until_it_is_refreshed() {
    let project = project("'run-instructions'");
    project.says(2, "gate", "there is no baseline");
    project.says(0, "gate --refresh", "wrote pilaster-perf.baseline.toml");
    project.says(0, "gate", "0 regressions");
    project.write("sum.ll", source(3));
    project.says(1, "gate", "1 regression");
    project.run(0, "gate --refresh");
    project.says(0, "gate", "0 regressions");
    project.write("sum.ll", source(0));
    project.says(0, "gate", "with --refresh");
    assert!(!project.path("pilaster-perf.sqlite").exists());
}

#[test]
fn fails_on_what_it_cannot_vouch_for() {
    let project = project("'run-instructions'");
    project.run(0, "gate --refresh");
    let baseline = project.read(BASELINE);
    project.write(BASELINE, format!("{baseline}run-instructions = 5\n"));
    project.says(1, "gate", "1 figure only in the old record");
    project.write(BASELINE, &baseline);
    project.edit("sum.ll", "sum += i", "sum -= i");
    ["gate", "gate --refresh"].into_iter().for_each(|command| project.says(1, command, "wrong output"));
    assert_eq!(project.read(BASELINE), baseline);
}

#[test]
fn reads_every_version_and_names_a_newer_one() {
    let project = project("'run-instructions'");
    project.write(BASELINE, sample("baseline-1.toml"));
    project.says(1, "gate", "kept      10 B");
    project.edit(BASELINE, "version = 1", "version = 2");
    project.says(2, "gate", "this baseline has version 2");
}

#[test]
#[ignore = "needs valgrind"]
fn sees_more_instructions_in_code_of_the_same_size() {
    let project = project("");
    project.run(0, "gate --refresh");
    project.says(0, "gate --threshold 0.01", "0 regressions, 0 improvements and 0 new failures in 2 figures");
    project.edit("sum.ll", "i < 500", "i < 525");
    project.says(1, "gate", "run-instructions  sum");
}
