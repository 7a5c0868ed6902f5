//! `bisect`, on code size, which is exact.

use crate::project::{Project, SIZE, source};

#[test]
#[ignore = "needs git"]
fn finds_one_commit_of_sixteen_and_skips_those_that_do_not_build() {
    let project = Project::new();
    let commit = |index| {
        project.write("sum.ll", if index == 8 { "broken".into() } else { source(if index < 11 { 0 } else { 10 }) });
        project.commit(&format!("number {index}"))
    };
    let commits = Vec::from_iter((0..=16).map(commit));
    project.write("sum.ll", "work in progress");
    let printed = project.run(0, &format!("bisect HEAD~16 HEAD {SIZE}"));
    assert!(printed.ends_with(&format!("first bad commit: {} number 11\n", commits[11])), "{printed}");
    assert!(printed.contains("skipping this commit") && printed.contains("function  add\n"), "{printed}");
    assert_eq!(
        (project.git(&["rev-parse", "HEAD"]), &*project.read("sum.ll")),
        (commits[16].clone(), "work in progress")
    );
    assert!(!project.path("pilaster-perf.sqlite").exists() && project.path("tmp").read_dir().unwrap().next().is_none());

    project.says(0, &format!("bisect HEAD~6 HEAD~5 {SIZE}"), "number 11\n");
    project.says(1, &format!("bisect HEAD~3 HEAD {SIZE}"), "No figure has regressed");
    project.says(2, &format!("bisect HEAD HEAD~3 {SIZE}"), "`HEAD` must be an ancestor of `HEAD~3`");
}

#[test]
#[ignore = "needs git"]
fn blames_no_commit_for_a_creep() {
    let project = Project::new();
    for padding in [0, 3, 6, 9, 12] {
        project.write("sum.ll", source(padding));
        project.commit("a little more");
    }
    project.says(1, &format!("bisect HEAD~4 HEAD {SIZE} --threshold 40"), "no single commit is a regression");
}
