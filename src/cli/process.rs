//! Running the tools that we stand in front of, and reading their response files.

use super::diagnostic::Diagnostic;
use super::input::without_byte_order_mark;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use tempfile::{NamedTempFile, TempDir};

/// Ends a cycle of response files.
const MAX_RESPONSE_FILES: usize = 1000;

/// This program's file.
pub fn executable() -> Result<PathBuf, Diagnostic> {
    std::env::current_exe().map_err(|error| Diagnostic::new(format!("cannot find this executable: {error}")))
}

/// Becomes `command`, so it returns only an error.
pub fn replace_with(command: &mut Command) -> Diagnostic {
    let error = command.exec();
    cannot_run(command)(error)
}

pub fn status(command: &mut Command) -> Result<ExitStatus, Diagnostic> {
    command.status().map_err(cannot_run(command))
}

pub fn cannot_run(command: &Command) -> impl FnOnce(std::io::Error) -> Diagnostic {
    Diagnostic::cannot("run", command.get_program().as_ref())
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// Replaces each `@FILE` by the words in it, as gcc does. If the file cannot be read, the argument stays.
pub fn expand_response_files(arguments: &[OsString]) -> Result<Vec<OsString>, Diagnostic> {
    let (mut pending, mut expanded, mut files) = (Vec::from_iter(arguments.iter().rev().cloned()), Vec::new(), 0);
    while let Some(argument) = pending.pop() {
        match argument.as_bytes().strip_prefix(b"@").and_then(|path| std::fs::read(OsStr::from_bytes(path)).ok()) {
            Some(_) if files == MAX_RESPONSE_FILES => return Err(Diagnostic::new("response files include each other")),
            Some(text) => {
                files += 1;
                pending.extend(split_words(&text).into_iter().rev());
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}

fn split_words(text: &[u8]) -> Vec<OsString> {
    let mut bytes = without_byte_order_mark(text).iter().copied();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The text of a response file that holds `arguments`.
fn response_file(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
        }
        text.extend(b"\"\n");
    }
    text
}

/// Runs `command` with `arguments`, through a response file if ours came in one: they may be too long otherwise.
pub fn run_like(ours: &[OsString], command: &mut Command, arguments: &[OsString]) -> Result<ExitCode, Diagnostic> {
    let Some(first) = ours.iter().position(|argument| argument.as_bytes().starts_with(b"@")) else {
        return status(command.args(arguments)).map(exit_code);
    };
    // What came ahead of the file stays there, as lld's `-flavor gnu` must.
    let (ahead, listed) = arguments.split_at(if arguments.starts_with(&ours[..first]) { first } else { 0 });
    let file = temporary_file(&response_file(listed))?;
    status(command.args(ahead).arg(joined("@", file.path()))).map(exit_code)
}

pub fn temporary_file(text: &[u8]) -> Result<NamedTempFile, Diagnostic> {
    let file = NamedTempFile::new().and_then(|file| std::fs::write(&file, text).map(|()| file));
    file.map_err(Diagnostic::cannot("write a response file in", &std::env::temp_dir()))
}

pub fn scratch_directory() -> Result<TempDir, Diagnostic> {
    tempfile::tempdir().map_err(Diagnostic::cannot("create a directory in", &std::env::temp_dir()))
}

pub fn joined(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([prefix.as_ref(), rest.as_ref()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_words_as_gcc_does() {
        let words = split_words(b"\xef\xbb\xbfa  'b c'\r\nd\\ e \"f'\\\"\" '' g");
        assert_eq!(words, ["a", "b c", "d e", "f'\"", "", "g"]);
        assert_eq!(split_words(&response_file(&words)), words);
    }

    #[test]
    fn what_is_ahead_of_a_response_file_stays_out_of_it() {
        let script = r#"test "$# $1 $2 $(cat "${3#@}")" = '3 -flavor gnu "a.o"'"#;
        let [ours, arguments] = ["@list", "a.o"].map(|last| ["-flavor", "gnu", last].map(OsString::from));
        let status = run_like(&ours, Command::new("sh").args(["-c", script, "sh"]), &arguments);
        assert_eq!(status.ok(), Some(ExitCode::SUCCESS));
    }
}
