//! A user's project. Its "IR" is C and its compiler a script around `cc`, so that no LLVM is needed.

use serde_json::Value;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

pub const CORPUS: &str = r#"version = 1

[[compiler]]
name = "kept"
command = "./compiler.sh {in} {out}"
stats = "sh stats.sh {in}"

[[program]]
name = "sum"
sources = ["sum.ll"]
expected = """
4950
"""
"#;

pub const COMPILER: &str = "#!/bin/sh\nexec cc -x c -c \"$1\" -o \"$2\"\n";

const STATS: &str = r#"printf '{"version":1,"functions":[],"passes":[
{"name":"read","before":0,"after":%d,"seconds":3},{"name":"<i>fold","before":9,"after":7,"seconds":1}]}' $(wc -l < "$1")
"#;

/// For figures that are exact and take no time to get.
pub const SIZE: &str = "--metrics code-size";

/// For every figure that needs no valgrind, from the fewest samples.
pub const QUICK: &str = "--count off --seconds 0";

pub struct Project(TempDir);

/// A program whose function `add` does `padding` useless things in each turn of its loop.
pub fn source(padding: usize) -> String {
    let padding = "sink = i;\n".repeat(padding);
    format!(
        "int printf(const char *, ...);\nvolatile int sink;
         int add(int n) {{ int sum = 0; for (int i = 0; i < n; i++) {{ sum += i; {padding} }} return sum; }}
         int main(void) {{ for (int i = 0; i < 500; i++) add(100); printf(\"%d\\n\", add(100)); }}\n"
    )
}

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/versions").join(name)).unwrap()
}

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::Builder::new().prefix("a [project] ").tempdir().unwrap());
        fs::create_dir(project.path("tmp")).unwrap();
        for (name, text) in [("pilaster-perf.toml", CORPUS), ("compiler.sh", COMPILER), ("stats.sh", STATS)] {
            project.write(name, text);
        }
        project.write("sum.ll", source(0));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `cp` writes the file. Were we to, another test's child could hold it open just as it is to be run.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let original = tempfile::NamedTempFile::new().unwrap();
        fs::write(&original, contents).unwrap();
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        assert!(Command::new("cp").arg(original.path()).arg(self.path(name)).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces text in a file, which must have it.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{old}");
        self.write(name, self.read(name).replace(old, new));
    }

    /// It finds programs in the project's `bin` first, and keeps its scratch files in the project's `tmp`.
    pub fn command(&self, arguments: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths([self.path("bin")].into_iter().chain(std::env::split_paths(&inherited)));
        let mut command = Command::new(env!("CARGO_BIN_EXE_pilaster-perf"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.0);
        command.env("TMPDIR", self.path("tmp")).env("PATH", path.unwrap());
        command
    }

    fn output(&self, status: i32, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(output.status.code(), Some(status), "{arguments}\n{errors}{out}");
        output
    }

    /// All that a command prints. It must exit with `status`.
    pub fn run(&self, status: i32, arguments: &str) -> String {
        let Output { stdout, stderr, .. } = self.output(status, arguments);
        String::from_utf8([stderr, stdout].concat()).unwrap()
    }

    #[track_caller]
    pub fn says(&self, status: i32, arguments: &str, text: &str) {
        let printed = self.run(status, arguments);
        assert!(printed.contains(text), "{arguments}: no `{text}` in\n{printed}");
    }

    pub fn record(&self, options: &str) {
        self.run(0, &format!("record {options}"));
    }

    pub fn compare(&self, status: i32, arguments: &str) -> Value {
        serde_json::from_slice(&self.output(status, &format!("compare --format json {arguments}")).stdout).unwrap()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("pilaster-perf.sqlite")).unwrap()
    }

    pub fn count(&self, rows: &str) -> u32 {
        self.database().query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(arguments);
        let output = git.current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Commits the program and its compiler, but not the corpus. Returns the hash.
    pub fn commit(&self, summary: &str) -> String {
        self.git(&["init", "-q"]);
        self.git(&["add", "sum.ll", "compiler.sh", "stats.sh"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", summary]);
        self.git(&["rev-parse", "HEAD"])
    }
}

/// A metric's entry in a comparison.
pub fn change<'a>(comparison: &'a Value, metric: &str) -> &'a Value {
    let found = comparison["changes"].as_array().unwrap().iter().find(|change| change["metric"] == metric);
    found.unwrap_or_else(|| panic!("no {metric} in {comparison:#}"))
}

pub fn causes(change: &Value) -> Vec<&str> {
    change["causes"].as_array().unwrap().iter().map(|cause| cause["name"].as_str().unwrap()).collect()
}
