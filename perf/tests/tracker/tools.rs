//! Working with valgrind, perf, clang and rustc.

use crate::project::{Project, causes, change, source};

#[test]
#[ignore = "needs valgrind"]
fn valgrind_counts_instructions_by_function() {
    let project = Project::new();
    for padding in [0, 10] {
        project.write("sum.ll", source(padding));
        project.record("--metrics run-instructions --count valgrind");
    }
    let comparison = project.compare(1, "");
    let instructions = change(&comparison, "run-instructions");
    // Ten loads and ten stores, in 501 calls of 100 turns.
    assert_eq!((causes(instructions), instructions["causes"][0]["change"].as_f64()), (vec!["add"], Some(1_002_000.0)));
}

#[test]
#[ignore = "needs valgrind"]
fn dhat_counts_the_compiler_s_allocations() {
    let project = Project::new();
    let copier = "#include <stdlib.h>\n#include <unistd.h>
        int main(int count, char **words) { for (int i = atoi(words[3]); i--;) free(malloc(100)); return link(words[1], words[2]) && 0; }";
    project.write("copier.c", copier);
    project.write(
        "pilaster-perf.toml",
        "version = 1\nbuild = \"sh -c 'cc -fno-builtin copier.c -o copier && cc -c copier.c -o object.bc'\"
         [[compiler]]\nname = 'copier'\ncommand = './copier {in} {out} 7'
         [[program]]\nname = 'object'\nsources = ['object.bc']",
    );
    project.record("--metrics allocations,allocated-bytes");
    project.edit("pilaster-perf.toml", " 7'", " 12'");
    project.record("--metrics allocations,allocated-bytes");
    let comparison = project.compare(1, "");
    for (metric, values) in [("allocations", [7.0, 12.0]), ("allocated-bytes", [700.0, 1200.0])] {
        assert_eq!([&change(&comparison, metric)["old"], &change(&comparison, metric)["new"]], values);
    }
}

/// Not every machine has counters, so a script stands in for `perf`.
#[test]
fn hardware_counters_are_used_where_they_work() {
    let project = Project::new();
    let perf = r#"#!/bin/sh
        test $1 = report && exec printf ' %s   [.] add\n 7   [.] 0x0000000000004330\n' COUNT
        test $5 = true && exec echo 1,,instructions:u,1,100.00,, >&2
        while test "$1" != --; do test "$1" = -o && echo COUNT,,instructions:u,1,100.00,, > "$2"; shift; done
        shift; exec "$@""#;
    for count in ["1000", "1100"] {
        project.write("bin/perf", perf.replace("COUNT", count));
        project.record("--metrics run-instructions,code-size");
    }
    let comparison = project.compare(1, "");
    let instructions = change(&comparison, "run-instructions");
    assert_eq!((instructions["new"].as_f64(), causes(instructions)), (Some(1100.0), vec!["add"]));
    project
        .database()
        .execute("UPDATE figures SET method = 'valgrind' WHERE method = 'hardware' AND record = 1", [])
        .unwrap();
    project.says(0, "compare", "1 figure counted by hardware in one record and by valgrind in the other");
    project.write("bin/perf", "#!/bin/sh\necho '<not supported>,,instructions:u,0,100.00,,' >&2");
    project.says(2, "record --count hardware", "counts nothing here");
}

#[test]
#[ignore = "needs LLVM, and the pilaster that `cargo test --workspace` builds"]
fn a_newcomer_needs_three_commands() {
    let pilaster = std::path::Path::new(env!("CARGO_BIN_EXE_pilaster-perf")).with_file_name("pilaster");
    for (arguments, expected) in [("main.c 'my part.c' -- -DSTEP=2", "12"), ("main.rs", "[1, 2]")] {
        let project = Project::new();
        project.write("main.c", "#include <stdio.h>\nint part(int);\nint main(void) { printf(\"%d\\n\", part(10)); }");
        project.write("my part.c", "int part(int n) { return n + STEP; }");
        project.write("main.rs", "fn main() { println!(\"{:?}\", vec![1, 2]); }");
        std::fs::create_dir(project.path("bin")).unwrap();
        std::os::unix::fs::symlink(&pilaster, project.path("bin/pilaster")).unwrap();
        project.says(2, "init main.c", "exists already");
        std::fs::remove_file(project.path("pilaster-perf.toml")).unwrap();

        project.run(0, &format!("init {arguments}"));
        assert!(project.read("pilaster-perf.toml").contains(&format!("expected = \"\"\"\n{expected}\n")));
        project.says(0, "record --count off --seconds 0", "10 figures, 0 failed");
        project.run(0, "report");
        assert!(project.read("pilaster-perf.html").contains(">select</td>"));
    }
}
