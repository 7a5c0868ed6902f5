//! What a gcc-style command line asks for. Flags that mean nothing to the back end are only passed along.

use crate::cli::process::joined;
use pilaster::{CompileOptions, Emit, Level, RelocationModel};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Flags whose value is the next argument.
const SEPARATE_VALUE: &str = "-A -B -D -F -G -I -L -MF -MQ -MT -T -U -Xanalyzer -Xarch_host -Xassembler -Xclang \
    -Xlinker -Xopenmp-target -Xpreprocessor -arch -cxx-isystem -dependency-dot -dependency-file -dumpdir -e \
    -fdebug-compilation-dir -idirafter -iframework -imacros -imultilib -include -include-pch -iprefix -iquote -isysroot \
    -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -l -mllvm -mthread-model \
    -resource-dir -rpath -serialize-diagnostics -stdlib++-isystem -target -u -working-directory -z --config --include \
    --define-macro --include-directory --param --serialize-diagnostics --std --stdlib --sysroot";

/// With these, clang stops before any code is generated.
const NO_CODE: &str = "-### -E -M -MM -emit-ast -emit-llvm -fsyntax-only --analyze --help --precompile --preprocess";

/// The starts of flags that need LLVM's own passes or code generator.
const NEEDS_LLVM: &str = "-fsanitize= -fsanitize-coverage --coverage -coverage -ftest-coverage -fcoverage-mapping \
    -fprofile-arcs -fprofile-generate -fprofile-instr-generate -fcs-profile-generate -fprofile-use -fprofile-sample-use \
    -fmemory-profile -fxray-instrument -fpass-plugin -finstrument-function -mfentry -femulated-tls -fsplit-stack \
    -fstack-usage -fstack-size-section -fbasic-block- -fembed-bitcode -fwhole-program-vtables -fvirtual-function-elim \
    -fno-zero-initialized-in-bss -fno-use-init-array -mcmodel=kernel -mllvm -save-temps \
    --save-temps -Rpass -fsave-optimization-record -foptimization-record- -m16 -m32 -mx32";

const SOURCE_EXTENSIONS: &str = "c i C cc cp cpp CPP cxx c++ ii m mi mm M mii cppm ccm cxxm c++m pcm ll bc";
const SOURCE_LANGUAGES: &str = "c c++ cpp-output c++-cpp-output objective-c objective-c++ c++-module ir";

fn lists(table: &str, word: impl AsRef<OsStr>) -> bool {
    table.split(' ').any(|entry| entry == word.as_ref())
}

pub struct File {
    pub path: PathBuf,
    /// What the last `-x` before it named.
    pub language: Option<OsString>,
    /// How many of the flags come before it. A linker cares.
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Goal {
    NoCode,
    Assembly,
    Object,
    #[default]
    Executable,
}

#[derive(Default)]
pub struct CommandLine {
    pub goal: Goal,
    pub files: Vec<File>,
    pub output: Option<PathBuf>,
    /// The file that `-MJ` names.
    pub database: Option<PathBuf>,
    /// Everything but the files, `-o`, `-x`, `-MJ`, `-c` and `-S`.
    pub flags: Vec<OsString>,
    pub options: CompileOptions,
    /// The first flag that only LLVM can honour.
    pub needs_llvm: Option<String>,
    /// Flags that were left out because they change where things are kept, not what the program does.
    pub ignored: Vec<String>,
    pub preprocesses: bool,
    splits_debug: bool,
    traces_time: bool,
    writes_dependencies: bool,
    names_dependency_file: bool,
    names_dependency_target: bool,
}

impl File {
    /// Whether code is generated from it, unlike an object, a header or assembly.
    pub fn is_source(&self) -> bool {
        match &self.language {
            Some(language) => lists(SOURCE_LANGUAGES, language),
            None => self.path.extension().is_some_and(|extension| lists(SOURCE_EXTENSIONS, extension)),
        }
    }

    /// How clang is told about it.
    pub fn arguments(&self) -> Vec<OsString> {
        match &self.language {
            Some(language) => vec!["-x".into(), language.clone(), self.path.clone().into()],
            None => vec!["-x".into(), "none".into(), self.path.clone().into()],
        }
    }
}

impl CommandLine {
    pub fn parse(arguments: Vec<OsString>) -> Self {
        let (mut line, mut language, mut arguments) = (Self::default(), None, arguments.into_iter());
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            let mut value_after = |length: usize| match &argument.as_bytes()[length..] {
                [] => arguments.next(),
                joined => Some(OsStr::from_bytes(joined).to_owned()),
            };
            match &*text {
                "-c" | "--compile" => line.stop_at(Goal::Object),
                "-S" | "--assemble" => line.stop_at(Goal::Assembly),
                "--output" => line.output = value_after(text.len()).map(PathBuf::from),
                _ if text.starts_with("--output=") => line.output = value_after("--output=".len()).map(PathBuf::from),
                _ if text.starts_with("-o") && !text.starts_with("-obj") => match value_after(2) {
                    Some(path) => line.output = Some(path.into()),
                    // Clang says what is wrong.
                    None => line.stop_at(Goal::NoCode),
                },
                _ if text.starts_with("-MJ") => match value_after(3) {
                    Some(path) => line.database = Some(path.into()),
                    None => line.stop_at(Goal::NoCode),
                },
                _ if text.starts_with("-x") => language = value_after(2).filter(|language| language != "none"),
                "-gsplit-dwarf" | "-gsplit-dwarf=split" | "-gno-split-dwarf" => {
                    line.splits_debug = !text.starts_with("-gno-")
                }
                "-flto" | "-ffat-lto-objects" | "-gsplit-dwarf=single" => line.ignored.push(text.into_owned()),
                _ if text.starts_with("-flto=") => line.ignored.push(text.into_owned()),
                _ if text.starts_with('-') && text != "-" => {
                    let value = lists(SEPARATE_VALUE, &argument).then(|| arguments.next()).flatten();
                    line.note(&text, value.as_deref());
                    line.flags.extend([argument].into_iter().chain(value));
                }
                _ => line.files.push(File {
                    path: argument.into(),
                    language: language.clone(),
                    position: line.flags.len(),
                }),
            }
        }
        if line.goal == Goal::Assembly {
            line.options.emit = Emit::Assembly;
        }
        line
    }

    /// The earliest stage wins.
    fn stop_at(&mut self, goal: Goal) {
        if (goal as u8) < self.goal as u8 {
            self.goal = goal;
        }
    }

    fn note(&mut self, flag: &str, value: Option<&OsStr>) {
        let options = &mut self.options;
        let target = flag.strip_prefix("--target=").or(value.filter(|_| flag == "-target").and_then(OsStr::to_str));
        let is_foreign =
            |triple: &str| !triple.starts_with("x86_64-") || !triple.contains("linux") || triple.ends_with("x32");
        match flag {
            "-O0" => options.level = Level::O0,
            "-O" | "-O1" | "-Og" => options.level = Level::O1,
            "-O2" => options.level = Level::O2,
            "-Os" | "-Oz" => options.level = Level::Os,
            _ if flag.starts_with("-O") => options.level = Level::O3,
            "-ffunction-sections" | "-fno-function-sections" => options.function_sections = !flag.starts_with("-fno-"),
            "-fdata-sections" | "-fno-data-sections" => options.data_sections = !flag.starts_with("-fno-"),
            "-fno-pic" | "-fno-PIC" | "-fno-pie" | "-fno-PIE" => options.relocation = Some(RelocationModel::Static),
            "-fpic" | "-fPIC" | "-fpie" | "-fPIE" => options.relocation = None,
            _ if let Some(joined) = flag.strip_prefix("-I").or(flag.strip_prefix("-Wa,-I")) => {
                options.include_directories.get_or_insert_default().push(value.unwrap_or(joined.as_ref()).into());
            }
            "-ftime-trace" => self.traces_time = true,
            "-MD" | "-MMD" => self.writes_dependencies = true,
            _ if flag.starts_with("-MF") => self.names_dependency_file = true,
            _ if flag.starts_with("-MT") || flag.starts_with("-MQ") => self.names_dependency_target = true,
            _ if flag.starts_with("-Wp,-MD,") || flag.starts_with("-Wp,-MMD,") => {
                (self.writes_dependencies, self.names_dependency_file) = (true, true);
            }
            _ if lists(NO_CODE, flag)
                || flag.starts_with("-print-")
                || flag.starts_with("--print-")
                || flag.starts_with("-dumpv")
                || flag == "-dumpmachine" =>
            {
                self.preprocesses |= flag == "-E";
                self.stop_at(Goal::NoCode);
            }
            _ if target.is_some_and(is_foreign) => self.needs_llvm = target.map(|triple| format!("--target={triple}")),
            _ if NEEDS_LLVM.split(' ').any(|start| flag.starts_with(start)) => {
                self.needs_llvm.get_or_insert_with(|| flag.to_owned());
            }
            _ => {}
        }
    }

    /// What `-c` or `-S` makes of `file`.
    pub fn output_of(&self, file: &File) -> PathBuf {
        self.output.clone().unwrap_or_else(|| self.default_output_of(file))
    }

    pub fn default_output_of(&self, file: &File) -> PathBuf {
        Path::new(file.path.file_stem().unwrap_or_default()).with_added_extension(self.options.emit.extension())
    }

    /// A file that compiling `file` leaves besides its code, named as clang names it.
    fn by_product_of(&self, file: &File, extension: &str) -> PathBuf {
        if self.goal != Goal::Executable {
            return self.output_of(file).with_extension(extension);
        }
        let mut name = self.output.clone().map_or("a".into(), PathBuf::into_os_string);
        name.extend(["-".as_ref(), file.path.file_stem().unwrap_or_default()]);
        Path::new(&name).with_added_extension(extension)
    }

    pub fn split_debug_of(&self, file: &File) -> Option<PathBuf> {
        self.splits_debug.then(|| self.by_product_of(file, "dwo"))
    }

    /// The front end writes to a pipe, so it must be told the names that it would have taken from the output.
    pub fn naming_flags(&self, file: &File) -> Vec<OsString> {
        let output = self.output_of(file);
        let target = if self.output.is_some() { output.clone() } else { output.with_extension("o") };
        let flags = [
            (self.names_dependency_file, "-MF", output.with_extension("d")),
            (self.names_dependency_target, "-MQ", target),
        ];
        let missing = flags.into_iter().filter(|&(is_named, ..)| self.writes_dependencies && !is_named);
        let trace = self.traces_time.then(|| joined("-ftime-trace=", self.by_product_of(file, "json")));
        missing.flat_map(|(_, flag, path)| [flag.into(), path.into()]).chain(trace).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn a_value_is_neither_a_file_nor_a_flag() {
        let line = parse("-include a.c -Xlinker -E -MT b.c -Xclang -O3 -Os -x c++ c.h -xnone d.o -c -oe.o");
        assert_eq!(
            Vec::from_iter(line.files.iter().map(|file| (file.path.to_str(), file.is_source()))),
            [(Some("c.h"), true), (Some("d.o"), false)]
        );
        assert!(line.goal == Goal::Object && line.options.level == Level::Os);
        assert_eq!(line.output, Some("e.o".into()));
    }

    #[test]
    fn names_other_files_after_the_real_output() {
        for (line, expected) in [
            ("-c src/a.c -MMD", "-MF a.d -MQ a.o"),
            ("-c a.c -MD -o out/b.obj", "-MF out/b.d -MQ out/b.obj"),
            ("-c a.c -MD -MF x.d -MTy", ""),
            ("-c a.c -Wp,-MD,x.d", "-MQ a.o"),
            ("-c a.c -ftime-trace -o out/b.o", "-ftime-trace=out/b.json"),
            ("src/a.c b.c -ftime-trace -o out/app", "-ftime-trace=out/app-a.json"),
            ("-c a.c", ""),
        ] {
            let line = parse(line);
            assert_eq!(line.naming_flags(&line.files[0]).join(" ".as_ref()), expected);
        }
    }

    #[test]
    fn knows_what_needs_llvm() {
        assert_eq!(parse("-O2 -fsanitize=address a.c").needs_llvm.as_deref(), Some("-fsanitize=address"));
        assert_eq!(parse("-target aarch64-linux-gnu a.c").needs_llvm.as_deref(), Some("--target=aarch64-linux-gnu"));
        assert_eq!(parse("--target=x86_64-linux-gnu -m64 -pthread -fprofile-update=atomic a.c").needs_llvm, None);
    }
}
