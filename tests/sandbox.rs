//! A directory to run commands in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, contents)| sandbox.write(name, contents));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn run(&self, arguments: &str) -> Output {
        crate::pilaster(self.0.path()).args(arguments.split_whitespace()).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    pub fn output(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a command that must exit with `status` and print nothing else.
    pub fn errors(&self, status: i32, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.code() == Some(status) && output.stdout.is_empty(), "{arguments}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// A shell that stops at the first failure, and finds `pilaster` and the sandbox's `bin` on its path.
    pub fn shell(&self, script: &str) -> Command {
        let ours = std::path::Path::new(env!("CARGO_BIN_EXE_pilaster")).parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths([self.path("bin"), ours].into_iter().chain(std::env::split_paths(&inherited)));
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path()).env("PATH", path.unwrap());
        shell.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_MAKEFLAGS").env_remove("MAKEFLAGS");
        shell
    }

    /// The standard output of a script that must succeed.
    pub fn script(&self, script: &str) -> String {
        String::from_utf8(crate::run_with_input(&mut self.shell(script), b"")).unwrap()
    }

    /// Whether we generated the object, or a part of the program, at `name`.
    pub fn is_ours(&self, name: &str) -> bool {
        self.script(&format!("readelf -p .comment {name}")).contains("pilaster ")
    }
}
