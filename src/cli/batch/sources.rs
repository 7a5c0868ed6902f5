//! From the files, directories, archives and lists on a command line to the modules in them.

use crate::cli::diagnostic::Diagnostic;
use crate::cli::input::{Input, without_byte_order_mark};
use crate::cli::{archive, is_standard_stream};
use pilaster_ir::read::is_bitcode;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// One module. A batch holds very many of these, so it is small.
pub struct Source {
    pub path: Box<Path>,
    member: Option<Box<(String, Range<usize>)>>,
    /// The output's path below the output directory, without its extension.
    pub stem: Box<Path>,
    pub size: u64,
}

impl Source {
    pub fn load(&self) -> Result<Input, Diagnostic> {
        let file = Input::load(&self.path)?;
        Ok(match self.member.as_deref() {
            Some((name, range)) => file.part(name, range.clone()),
            None => file,
        })
    }

    pub fn member(&self) -> Option<&str> {
        self.member.as_ref().map(|member| &*member.0)
    }
}

#[derive(Default)]
pub struct Found {
    pub sources: Vec<Source>,
    /// The directories, archives and lists that could not be read, or hold no module.
    pub failures: Vec<(PathBuf, Diagnostic)>,
}

/// Directories are searched in the order of their names, and never into `output_directory`.
pub fn find(arguments: &[PathBuf], output_directory: Option<&Path>) -> Found {
    let mut search =
        Search { found: Found::default(), excluded: output_directory.and_then(|path| path.canonicalize().ok()) };
    for argument in arguments {
        match argument.as_os_str().as_bytes().strip_prefix(b"@") {
            Some(list) => search.expect_modules(OsStr::from_bytes(list).as_ref(), Search::list),
            None => search.expect_modules(argument, Search::path),
        }
    }
    search.found
}

struct Search {
    found: Found,
    excluded: Option<PathBuf>,
}

type Outcome = Result<(), Diagnostic>;

impl Search {
    fn expect_modules(&mut self, path: &Path, search: fn(&mut Self, &Path) -> Outcome) {
        let count = |found: &Found| found.sources.len() + found.failures.len();
        let before = count(&self.found);
        let failure = search(self, path).err().or_else(|| {
            (count(&self.found) == before).then(|| Diagnostic::new(format!("{} holds no LLVM module", path.display())))
        });
        self.found.failures.extend(failure.map(|failure| (path.to_owned(), failure)));
    }

    /// One path on each line.
    fn list(&mut self, path: &Path) -> Outcome {
        let list = Input::load(path)?;
        let text = without_byte_order_mark(list.bytes());
        if text.contains(&0) {
            return Err(Diagnostic::new("a list must be UTF-8 text with one path on each line").in_file(list.name()));
        }
        for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
            self.expect_modules(OsStr::from_bytes(line).as_ref(), Self::path);
        }
        Ok(())
    }

    fn path(&mut self, path: &Path) -> Outcome {
        // Whatever is wrong with a plain file is reported when its turn comes.
        let file = fs::metadata(path).ok().filter(|_| !is_standard_stream(path));
        match file {
            Some(file) if file.is_dir() => return self.directory(path),
            Some(ref file) if file.is_file() && !is_named_as_module(path) && archive::is_archive(&start_of(path)) => {
                return self.archive(path);
            }
            _ => self.push(path, None, stem(path), file.map_or(0, |file| file.len())),
        }
        Ok(())
    }

    /// Links to directories are not followed, so the search ends.
    fn directory(&mut self, root: &Path) -> Outcome {
        let mut pending = vec![PathBuf::new()];
        while let Some(relative) = pending.pop() {
            let directory = root.join(&relative);
            let entries = directory.read_dir().and_then(|entries| {
                entries
                    .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?.is_dir()))))
                    .collect()
            });
            let mut entries: Vec<_> = entries.unwrap_or_else(|error| {
                self.found.failures.push((directory.clone(), Diagnostic::cannot("read", &directory)(error)));
                Vec::new()
            });
            entries.sort();
            for (name, is_directory) in entries {
                let path = directory.join(&name);
                if is_directory && (self.excluded.is_none() || path.canonicalize().ok() != self.excluded) {
                    pending.push(relative.join(name));
                } else if !is_directory && is_named_as_module(&path) {
                    self.push(&path, None, &relative.join(stem(&path)), path.metadata().map_or(0, |file| file.len()));
                }
            }
        }
        Ok(())
    }

    /// Members that are not bitcode, such as objects and Rust's metadata, are passed over.
    fn archive(&mut self, path: &Path) -> Outcome {
        let file = Input::load(path)?;
        for archive::Member { name, range } in archive::members(&file)? {
            let output = stem(path).join(stem(name.as_ref()));
            let outside = path.with_file_name(&name);
            match range {
                Some(range) if is_bitcode(&file.bytes()[range.clone()]) => {
                    self.push(path, Some((name, range.clone())), &output, range.len() as u64);
                }
                None if !outside.is_file() || is_bitcode(&start_of(&outside)) => {
                    self.push(&outside, None, &output, outside.metadata().map_or(0, |file| file.len()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn push(&mut self, path: &Path, member: Option<(String, Range<usize>)>, stem: &Path, size: u64) {
        self.found.sources.push(Source { path: path.into(), member: member.map(Box::new), stem: stem.into(), size });
    }
}

fn is_named_as_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "bc" || extension == "ll")
}

/// One plain component, so that no name in an archive leads out of the output directory.
fn stem(path: &Path) -> &Path {
    let stem = path.file_stem().filter(|&stem| stem != "." && stem != ".." && !is_standard_stream(path));
    stem.map_or("module".as_ref(), Path::new)
}

/// Enough of a file to tell its kind; nothing if it cannot be read.
fn start_of(path: &Path) -> [u8; 8] {
    let mut start = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).map_or([0; 8], |()| start)
}
