//! Failures as the user sees them: the cause, the file, the place and a snippet.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use pilaster::internal::InternalError;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

/// As for the mistakes that clap finds.
const USAGE_STATUS: u8 = 2;

/// As for any Rust program that panics.
const INTERNAL_ERROR_STATUS: u8 = 101;

/// Bytes of a line kept after the fault. One initializer can make a line of many megabytes.
const CONTEXT_BYTES: usize = 100;

pub struct Diagnostic {
    message: String,
    file: Option<String>,
    excerpt: Option<Box<Excerpt>>,
    notes: Vec<String>,
    is_usage: bool,
}

/// A line, up to a little past the fault. The renderer counts the column in it, and shortens a long start.
struct Excerpt {
    line: usize,
    text: String,
    /// The word of `text` that starts at the fault.
    word: Range<usize>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, excerpt: None, notes: Vec::new(), is_usage: false }
    }

    /// Arguments that do not go together, whatever the files hold.
    pub fn usage(message: &str) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    /// What an I/O error means for the attempt to do `action` to `path`.
    pub fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new(format!("cannot {action} {}: {error}", path.display()))
    }

    pub fn in_file(self, name: &str) -> Self {
        Self { file: Some(name.to_owned()), ..self }
    }

    /// Points at a byte of the file's contents, which need not be valid UTF-8.
    pub fn at(self, contents: &[u8], offset: usize) -> Self {
        Self { excerpt: Some(Box::new(Excerpt::new(contents, offset))), ..self }
    }

    pub fn with_note(mut self, note: String) -> Self {
        self.notes.push(note);
        self
    }

    pub fn report(&self) {
        self.print(Level::ERROR);
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.is_usage { ExitCode::from(USAGE_STATUS) } else { ExitCode::FAILURE }
    }

    pub fn warn(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level<'_>) {
        let colored = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let renderer = if colored { Renderer::styled() } else { Renderer::plain() };
        print_to_stderr(format_args!("{}\n", self.render(level, &renderer)));
    }

    fn render(&self, level: Level<'_>, renderer: &Renderer) -> String {
        let origin = self.file.as_ref().filter(|_| self.excerpt.is_none()).map(Origin::path);
        let snippet = self.excerpt.as_ref().map(|excerpt| {
            let word = AnnotationKind::Primary.span(excerpt.word.clone());
            Snippet::source(&excerpt.text).path(self.file.as_deref()).line_start(excerpt.line).annotation(word)
        });
        // Unlike a title, a note reaches the terminal as it is, and names in the input may hold control codes.
        let notes = self.notes.iter().map(|note| Level::NOTE.message(note.replace(char::is_control, "\u{fffd}")));
        let title = level.primary_title(&self.message);
        renderer.render(&[Group::with_title(title).elements(origin).elements(snippet).elements(notes)])
    }
}

impl Display for Diagnostic {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.render(Level::ERROR, &Renderer::plain()))
    }
}

impl Excerpt {
    fn new(contents: &[u8], offset: usize) -> Self {
        // A fault at the end of the file is shown after its last text, not on an empty line below.
        let offset = if offset < contents.len() { offset } else { contents.trim_ascii_end().len() };
        let (before, after) = contents.split_at(offset);
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let after = after.split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();

        let left = String::from_utf8_lossy(before);
        let right = String::from_utf8_lossy(&after[..after.len().min(CONTEXT_BYTES)]);
        let ellipsis = if after.len() > CONTEXT_BYTES { "..." } else { "" };
        let length = right.find(|next: char| next.is_whitespace() || ",()[]{}<>".contains(next)).unwrap_or(right.len());
        Self { line, text: format!("{left}{right}{ellipsis}"), word: left.len()..left.len() + length }
    }
}

/// No input should cause a panic, so the report blames the compiler and not the user's file.
pub fn report_panics_as_internal_errors(work: fn() -> ExitCode) -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("unknown cause");
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        Diagnostic::new(format!("internal error{place}: {cause}")).report();
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            print_to_stderr(backtrace);
        }
    }));
    std::panic::catch_unwind(work).unwrap_or_else(|payload| {
        print_to_stderr(internal_error_notes(payload.downcast_ref(), std::env::args_os()));
        ExitCode::from(INTERNAL_ERROR_STATUS)
    })
}

fn internal_error_notes(place: Option<&InternalError>, command: impl Iterator<Item = OsString>) -> String {
    let place = place.map(|place| format!("  = note: {}\n", place.to_string().replace(char::is_control, "\u{fffd}")));
    let level =
        command.filter_map(|word| word.into_string().ok()).find(|word| word.len() == 3 && word.starts_with("-O"));
    let (version, level) = (env!("CARGO_PKG_VERSION"), level.unwrap_or_else(|| "-O0".into()));
    format!(
        "{}  = note: this is a bug in pilaster {version}; please report it with the command and its input\n  \
         = help: to shrink the input first: pilaster reduce IN --test 'pilaster compile {level} -o /dev/null'\n",
        place.unwrap_or_default()
    )
}

impl From<pilaster_ir::Error> for Diagnostic {
    fn from(error: pilaster_ir::Error) -> Self {
        Self::new(error.message())
    }
}

/// Unlike `eprint!`, does not panic when standard error is closed: there is nowhere left to say so.
pub fn print_to_stderr(text: impl Display) {
    let _ = write!(io::stderr().lock(), "{text}");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(contents: &[u8], offset: usize) -> String {
        let diagnostic = Diagnostic::new("cause").in_file("a.ll").at(contents, offset);
        diagnostic.with_note("in function @f".to_owned()).to_string()
    }

    #[test]
    fn shows_the_line_and_marks_the_word() {
        let expected = "\
error: cause
 --> a.ll:2:11
  |
2 |   ret i64 %x, 1
  |           ^^
  |
  = note: in function @f";
        assert_eq!(render(b"entry:\r\n  ret i64 %x, 1\r\n}\r\n", 18), expected);
    }

    #[test]
    fn shows_little_of_a_huge_line_and_the_true_column() {
        let report = render("λ".repeat(1_000_000).as_bytes(), 1_000_000);
        assert!(report.contains("a.ll:1:500001") && report.len() < 600, "{report}");
    }

    #[test]
    fn any_offset_in_any_bytes_renders_without_control_codes() {
        let junk = Vec::from_iter((0..=255).chain("\n\n\tλ語\u{202e}\r\n".bytes()));
        for contents in [&junk[..], "語\t\u{301}".repeat(60).as_bytes(), &[b' '; 300], b"", b"\n"] {
            for offset in 0..contents.len() + 2 {
                let report = render(contents, offset);
                assert!(report.contains("a.ll:") && !report.contains(['\x1b', '\0', '\r']), "{report}");
            }
        }
    }
}
