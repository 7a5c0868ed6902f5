//! The history outlives releases, interruptions and other writers.

use crate::project::{COMPILER, Project, QUICK, SIZE, causes, change, sample};
use std::process::{Command, Stdio};
use std::time::Duration;

#[test]
fn version_1_is_read_and_carried_on() {
    let project = Project::new();
    project.write("pilaster-perf.sqlite", sample("history-1.sqlite"));
    let comparison = project.compare(1, "first second");
    let size = change(&comparison, "code-size");
    assert_eq!(
        ([&size["old"], &size["new"]].map(|size| size.as_f64().unwrap()), causes(size)),
        ([125.0, 215.0], vec!["read", "add"])
    );
    assert_eq!(comparison["new"]["commit"]["summary"], "Pad the loop");
    project.says(1, "compare second broken", "wrong output");
    project.says(0, "report", "wrote");

    // Once the sample's machine is this one, its references serve the next record.
    project.record(&format!("{SIZE} --machine new"));
    let same = "UPDATE machines SET (processor, cores) = (SELECT processor, cores FROM machines WHERE name = 'new')";
    project.database().execute(same, []).unwrap();
    project.record(&format!("{QUICK} --machine sample"));
    assert_eq!(
        [project.count("reference_jobs"), project.count("figures WHERE record = 5 AND method = 'paced'")],
        [2, 2]
    );
}

#[test]
fn what_is_not_ours_to_read_is_named_and_left_alone() {
    let project = Project::new();
    let refused = |message| {
        let before = std::fs::read(project.path("pilaster-perf.sqlite")).unwrap();
        ["list", "record --count off"].into_iter().for_each(|command| project.says(2, command, message));
        assert!(std::fs::read(project.path("pilaster-perf.sqlite")).unwrap() == before);
    };
    project.says(2, "list", "there is no history");
    project.database().execute("CREATE TABLE addresses (street)", []).unwrap();
    refused("not a history of pilaster-perf");
    project.write("pilaster-perf.sqlite", "some notes\n".repeat(100));
    refused("not a database");
    project.write("pilaster-perf.sqlite", sample("history-1.sqlite"));
    project.database().pragma_update(None, "user_version", 99).unwrap();
    refused("this history has version 99, and this pilaster-perf reads up to version 1");
}

#[test]
fn concurrent_records_all_arrive_and_share_one_reference() {
    let project = Project::new();
    let start = |_| {
        let mut command = project.command("record --metrics run-time,code-size --seconds 0");
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in [(); 4].map(start) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(["records", "figures", "reference_jobs", "machines"].map(|table| project.count(table)), [4, 8, 1, 1]);
}

#[test]
fn an_interrupted_record_leaves_the_history_as_it_was() {
    let project = Project::new();
    project.record(SIZE);
    let gate = project.path("started");
    let wait = format!("touch '{0}'; while test -e '{0}'; do sleep 0.05; done; exit", gate.display());
    project.write("compiler.sh", COMPILER.replace("exec", &wait));
    for (signal, status) in [("TERM", Some(130)), ("KILL", None)] {
        let mut child = project.command(&format!("record {SIZE}")).stderr(Stdio::null()).spawn().unwrap();
        while !gate.exists() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(10));
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        std::fs::remove_file(&gate).unwrap();
        assert!(signal == "KILL" || project.path("tmp").read_dir().unwrap().next().is_none());
    }
    project.write("compiler.sh", COMPILER);
    project.record(SIZE);
    project.says(0, "compare @1 @2", "0 new failures in 1 figure");
}

#[test]
fn a_write_that_fails_halfway_adds_nothing() {
    let project = Project::new();
    project.record(SIZE);
    let trigger = "CREATE TRIGGER stop BEFORE INSERT ON parts BEGIN SELECT raise(FAIL, 'no room'); END";
    project.database().execute(trigger, []).unwrap();
    project.says(2, &format!("record {SIZE}"), "cannot write to the history: no room");
    assert_eq!([project.count("records"), project.count("figures")], [1, 1]);
}
