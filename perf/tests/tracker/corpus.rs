//! The corpus file.

use crate::project::{CORPUS, Project, SIZE, sample};

#[test]
fn every_version_is_read() {
    let project = Project::new();
    project.write("pilaster-perf.toml", sample("corpus-1.toml"));
    project.write("sum.out", "4950\n");
    project.says(0, "record --programs sum --metrics code-size,compile-time --seconds 0", "4 figures, 0 failed");
    assert!(project.path("built").exists());
}

#[test]
fn may_be_saved_as_windows_does() {
    let project = Project::new();
    project.write("pilaster-perf.toml", format!("\u{feff}{}", CORPUS.replace('\n', "\r\n")));
    project.record(SIZE);
    project.write("pilaster-perf.toml", CORPUS.replace("expected = \"\"\"\n4950\n\"\"\"", "expected-file = 'sum.out'"));
    project.write("sum.out", "\u{feff}4950\r\n");
    project.record(SIZE);
    assert_eq!(project.count("figures"), 2);
}

#[test]
fn a_word_that_happens_to_name_a_file_stays_as_it_is() {
    let project = Project::new();
    project.write("c", "");
    project.edit("pilaster-perf.toml", "./compiler.sh {in} {out}", "cc -x c -c {in} -o {out}");
    project.says(0, &format!("record {SIZE}"), "0 failed");
    project.write("other/c", "different");
    project.edit("pilaster-perf.toml", "-c {in}", "-include other/c -c {in}");
    project.says(1, &format!("record {SIZE}"), "two different files named c");
}

#[test]
fn each_mistake_is_named() {
    let project = Project::new();
    for (old, new, message) in [
        ("version = 1", "version = 2\nnovelty = 1", "has version 2, and this pilaster-perf reads up to version 1"),
        ("version = 1", "", "must start with `version = 1`"),
        ("sources", "source", "line 10"),
        ("{out}", "{output}", "compiler `kept`: `command` cannot use {output}"),
        (" {out}", "", "`command` must use {out}"),
        ("./compiler.sh", "'./compiler.sh", "quotation in this command does not end"),
        ("./compiler.sh", "{pilaster}", "cannot find ./absent"),
        ("stats =", "only = ['other']\nstats =", "there is no such program"),
        ("stats =", "skip = ['speed']\nstats =", "unknown variant `speed`"),
        ("expected = \"\"\"\n4950\n\"\"\"", "run = '{program}'", "needs `expected`"),
        ("[[program]]", "[[program]]\nname = 'sum'\nsources = ['a']\n[[program]]", "two programs are named `sum`"),
    ] {
        let corpus = CORPUS.replace(old, new).replacen("[[compiler]]", "pilaster = './absent'\n[[compiler]]", 1);
        project.write("pilaster-perf.toml", corpus.replacen("\n\n", "\n", 1));
        project.says(2, &format!("record {SIZE}"), message);
    }
    project.write("pilaster-perf.toml", CORPUS.replace("sum.ll", "*.absent"));
    project.says(1, &format!("record {SIZE}"), "no file matches `*.absent`");
    project.says(2, "record --programs other", "no program named `other`");
    project.says(2, "record --corpus absent.toml", "`pilaster-perf init` writes one");
}

#[test]
fn the_built_in_ones_are_sound() {
    for name in ["full", "gate"] {
        let path = shlex::try_quote(env!("CARGO_MANIFEST_DIR")).unwrap();
        let arguments = format!("record --corpus {path}/corpus/{name}.toml --history h --programs none");
        Project::new().says(2, &arguments, "the corpus has no program named `none`");
    }
}
