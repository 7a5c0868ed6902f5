//! The everyday command lines of `llc`, `opt` and `lli`, translated to our own.

use super::diagnostic::Diagnostic;
use super::process::joined;
use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Llc,
    Opt,
    Lli,
}

/// Flags whose value may be the next argument.
const VALUED: [&str; 19] = [
    "split-dwarf-file",
    "split-dwarf-output",
    "o",
    "filetype",
    "relocation-model",
    "mtriple",
    "march",
    "mcpu",
    "mattr",
    "code-model",
    "x86-asm-syntax",
    "x",
    "passes",
    "p",
    "print-after",
    "load",
    "dlopen",
    "jit-kind",
    "entry-function",
];

/// Flags that ask for what we do anyway, or only tune how LLVM gets there.
const HARMLESS: [&str; 11] = [
    "split-dwarf-file",
    "f",
    "addrsig",
    "asm-verbose",
    "disable-verify",
    "verify-machineinstrs",
    "fast-isel",
    "opaque-pointers",
    "jit-kind",
    "S",
    "x",
];

impl Tool {
    /// The tool with this name, which may end in a version as `llc-22` does.
    pub fn named(name: &str) -> Option<Tool> {
        match name
            .trim_end_matches(|last: char| last.is_ascii_digit())
            .trim_end_matches('-')
            .trim_start_matches("pilaster-")
        {
            "llc" => Some(Tool::Llc),
            "opt" => Some(Tool::Opt),
            "lli" => Some(Tool::Lli),
            _ => None,
        }
    }
}

/// Our own arguments, from the subcommand on, for those of `tool`.
pub fn translate(tool: Tool, arguments: Vec<OsString>) -> Result<Vec<OsString>, Diagnostic> {
    let subcommand = match tool {
        Tool::Llc => "compile",
        Tool::Opt => "opt",
        Tool::Lli => "run",
    };
    let mut translation =
        Translation { tool, flags: vec![subcommand.into()], level: None, output: None, is_object: false };
    let (mut arguments, mut input) = (arguments.into_iter(), None);
    // What follows the input of `lli` is the program's.
    while let Some(argument) = (tool != Tool::Lli || input.is_none()).then(|| arguments.next()).flatten() {
        let text = argument.to_string_lossy();
        let Some(flag) = text.strip_prefix("--").or(text.strip_prefix('-')).filter(|flag| !flag.is_empty()) else {
            if input.replace(argument).is_some() {
                return Err(Diagnostic::new("there can be only one input"));
            }
            continue;
        };
        let (name, value) = match flag.split_once('=') {
            Some((name, value)) => (name, Some(value.into())),
            None if VALUED.contains(&flag) => (flag, arguments.next()),
            None => (flag, None),
        };
        if name == "version" {
            return Ok(vec!["--version".into()]);
        } else if !translation.accepts(name, value) {
            let note = format!("`pilaster {subcommand} --help` lists what there is");
            return Err(Diagnostic::new(format!("pilaster does not support `{text}` or its value")).with_note(note));
        }
    }
    Ok(translation.finish(input.unwrap_or("-".into()), arguments))
}

struct Translation {
    tool: Tool,
    flags: Vec<OsString>,
    level: Option<String>,
    output: Option<OsString>,
    is_object: bool,
}

impl Translation {
    fn accepts(&mut self, name: &str, value: Option<OsString>) -> bool {
        let text = value.as_deref().unwrap_or_default().to_string_lossy();
        let is_on = !matches!(&*text, "0" | "false");
        let mut add = |flag: OsString| self.flags.push(flag);
        match (self.tool, name, &*text) {
            (_, "h" | "help", _) => add("--help".into()),
            (_, "O0" | "O1" | "O2" | "O3" | "Os" | "Oz", "") => self.level = Some(name[1..].into()),
            (_, "O", level) => self.level = Some(level.into()),
            (_, "march", "x86-64" | "x86_64") | (_, "code-model", "small") | (_, "x86-asm-syntax", "att") => {}
            (_, "mtriple", triple) => {
                return triple.starts_with("x86_64") && (triple.contains("linux") || !triple.contains('-'));
            }
            (Tool::Llc | Tool::Opt, "o", _) if value.is_some() => self.output = value,
            (Tool::Llc, "filetype", "null") | (Tool::Opt, "disable-output", _) => {
                (self.output, self.is_object) = (Some("/dev/null".into()), true);
            }
            (Tool::Llc, "filetype", "obj" | "asm") => self.is_object = text == "obj",
            (Tool::Llc, "relocation-model", "static" | "pic") => add(format!("--relocation-model={text}").into()),
            (Tool::Llc, "mcpu", _) => add(format!("--cpu={text}").into()),
            (Tool::Llc, "mattr", _) => self.add_features(&text),
            (Tool::Llc, "function-sections" | "data-sections", _)
            | (Tool::Llc | Tool::Opt, "time-passes" | "verify-each", _) => {
                self.flags.extend(is_on.then(|| joined("--", name)))
            }
            (Tool::Llc | Tool::Opt, "print-after", _) => add(format!("--print-after={text}").into()),
            (Tool::Llc | Tool::Opt, "print-after-all" | "print-changed", _) => add("--print-after=all".into()),
            (Tool::Llc, "split-dwarf-output", _) => add(joined("--split-debug=", value.as_deref().unwrap_or_default())),
            (Tool::Opt, "strip-debug", _) => self.flags.extend(is_on.then(|| "--strip-debug".into())),
            (Tool::Opt, "print-passes", _) => add("--list-passes".into()),
            (Tool::Opt, "passes" | "p", _) => self.add_passes(&text),
            (Tool::Lli, "force-interpreter", _) => self.flags.extend(is_on.then(|| "--interpret".into())),
            (Tool::Lli, "load" | "dlopen", _) => add(joined("--load=", value.as_deref().unwrap_or_default())),
            (Tool::Lli, "entry-function", "main") => {}
            _ => return HARMLESS.contains(&name),
        }
        true
    }

    fn add_features(&mut self, list: &str) {
        let signed =
            list.split(',').map(|name| if name.starts_with(['+', '-']) { name.into() } else { format!("+{name}") });
        let list = Vec::from_iter(signed).join(",");
        match self.flags.iter_mut().find(|flag| flag.to_string_lossy().starts_with("--features=")) {
            Some(earlier) => earlier.push(format!(",{list}")),
            None => self.flags.push(format!("--features={list}").into()),
        }
    }

    /// We have no nested pass managers, and verify whatever we read.
    fn add_passes(&mut self, pipeline: &str) {
        for pass in pipeline.split([',', '(', ')']).map(str::trim) {
            match pass.strip_prefix("default<O").and_then(|level| level.strip_suffix('>')) {
                Some(level) => self.level = Some(level.into()),
                None if matches!(pass, "" | "module" | "cgscc" | "function" | "loop" | "loop-mssa" | "verify") => {}
                None => self.flags.push(format!("--passes={}", pass.split('<').next().unwrap_or(pass)).into()),
            }
        }
    }

    fn finish(mut self, input: OsString, program_arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
        let has_default_level = self.tool != Tool::Opt && !self.flags.contains(&"--interpret".into());
        let level = self.level.or_else(|| has_default_level.then(|| "2".into()));
        self.flags.extend(level.map(|level| joined("-O", level.replace('z', "s"))));
        if self.tool == Tool::Llc {
            self.flags.push(if self.is_object { "--emit=obj" } else { "--emit=asm" }.into());
            // Unlike ours, its default output is beside the input.
            let path = Path::new(&input);
            let is_module = path.extension().is_some_and(|extension| extension == "ll" || extension == "bc");
            let stem = if is_module { path.with_extension("") } else { path.to_owned() };
            let beside = stem.with_added_extension(if self.is_object { "o" } else { "s" });
            self.output = self.output.or_else(|| (input != "-").then(|| beside.into()));
        }
        self.flags.extend(self.output.map(|output| joined("--output=", output)));
        if !self.flags.contains(&"--list-passes".into()) {
            self.flags.push(input);
        }
        self.flags.extend((self.tool == Tool::Lli).then(|| "--".into()).into_iter().chain(program_arguments));
        self.flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> Option<OsString> {
        let mut words = line.split(' ');
        let tool = Tool::named(words.next()?)?;
        translate(tool, words.map(OsString::from).collect()).ok().map(|words| words.join(" ".as_ref()))
    }

    #[test]
    fn translates_everyday_lines() {
        for (theirs, ours) in [
            ("llc", "compile -O2 --emit=asm -"),
            ("llc-22 -O0 dir/a.b.bc --filetype obj", "compile -O0 --emit=obj --output=dir/a.b.o dir/a.b.bc"),
            (
                "llc -mattr=avx2 -mattr -bmi -O=1 a.ll -o -",
                "compile --features=+avx2,-bmi -O1 --emit=asm --output=- a.ll",
            ),
            ("opt -S -passes=function(sroa<modify-cfg>,dce),verify a.ll", "opt --passes=sroa --passes=dce a.ll"),
            ("opt -p default<Oz> -disable-output", "opt -Os --output=/dev/null -"),
            ("lli -force-interpreter -load x.so a.ll -O3 b", "run --interpret --load=x.so a.ll -- -O3 b"),
        ] {
            assert_eq!(translated(theirs), Some(ours.into()));
        }
    }

    #[test]
    fn refuses_what_it_would_get_wrong() {
        for line in ["llc -mtriple=aarch64-linux-gnu", "llc -code-model=large", "llc -emulated-tls", "opt a.ll b.ll"] {
            assert_eq!(translated(line), None);
        }
    }
}
