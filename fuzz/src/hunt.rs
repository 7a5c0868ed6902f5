//! Tries a range of seeds, many to a process, and narrows each failure down to its seed.

use crate::compare::{Compiler, Verdict, Way};
use crate::{abi, csmith, loops, program};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Some Csmith programs never end, and those that do need a small part of this.
const CSMITH_STEPS: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Debug, clap::ValueEnum)]
pub enum Generator {
    /// IR programs with odd widths, vectors, irreducible loops and calls
    Ir,
    /// IR programs with counted loops over arrays that may overlap
    Loops,
    /// C programs from Csmith, through clang-22
    Csmith,
    /// C signatures, called to and from gcc and clang-22
    Abi,
}

pub struct Finding {
    /// Holds `program.ll`, and what that was made from.
    pub directory: PathBuf,
    pub description: String,
}

#[derive(Default, Debug)]
pub struct Report {
    pub agreed: u64,
    /// Programs with no right output: they run for too long, say, or gcc and clang disagree on them.
    pub skipped: u64,
    /// Programs on which LLVM differs from both the interpreter and -O0, which share no evaluation or lowering.
    pub llvm_alone: u64,
    pub findings: u64,
}

enum Excuse {
    NoRightOutput,
    LlvmAlone,
}

impl Generator {
    fn batch_size(self) -> u64 {
        match self {
            Generator::Ir | Generator::Loops | Generator::Abi => 32,
            Generator::Csmith => 1,
        }
    }

    fn check(self, compiler: &Compiler, directory: &Path, seeds: Range<u64>, ways: &[Way]) -> io::Result<Verdict> {
        match self {
            Generator::Ir | Generator::Loops => {
                let module = directory.join("program.ll");
                fs::write(&module, if self == Generator::Ir { program::module(seeds) } else { loops::module(seeds) })?;
                compiler.check(&module, ways, u64::MAX)
            }
            Generator::Csmith => compiler.check(&csmith::write(directory, seeds.start)?, ways, CSMITH_STEPS),
            Generator::Abi => abi::check(compiler, directory, seeds, ways),
        }
    }
}

/// Tries each seed in each way. The files of a finding are kept under `keep`, and `found` says whether to go on.
pub fn hunt(
    compiler: &Compiler,
    generator: Generator,
    seeds: Range<u64>,
    ways: &[Way],
    keep: &Path,
    found: &mut dyn FnMut(Finding) -> ControlFlow<()>,
) -> io::Result<Report> {
    fs::create_dir_all(keep)?;
    let keep = &keep.canonicalize()?;
    let mut hunt = Hunt { compiler, generator, ways, keep, found, report: Report::default(), is_over: false };
    // Each module gets one random pipeline, which a part of it would not get again.
    let batch_size = if ways.contains(&Way::Passes) { 1 } else { generator.batch_size() };
    for start in seeds.clone().step_by(batch_size as usize) {
        hunt.try_seeds(start..seeds.end.min(start.saturating_add(batch_size)), ways)?;
        if hunt.is_over {
            break;
        }
    }
    Ok(hunt.report)
}

struct Hunt<'a> {
    compiler: &'a Compiler,
    generator: Generator,
    ways: &'a [Way],
    keep: &'a Path,
    found: &'a mut dyn FnMut(Finding) -> ControlFlow<()>,
    report: Report,
    is_over: bool,
}

impl Hunt<'_> {
    fn try_seeds(&mut self, seeds: Range<u64>, ways: &[Way]) -> io::Result<()> {
        if self.is_over {
            return Ok(());
        }
        let prefix = format!("{:?}-{}-", self.generator, seeds.start).to_lowercase();
        let scratch = tempfile::Builder::new().prefix(&prefix).tempdir_in(self.keep)?;
        let count = seeds.end - seeds.start;
        let (suspects, description, excuse) =
            match self.generator.check(self.compiler, scratch.path(), seeds.clone(), ways)? {
                Verdict::Agree => {
                    self.report.agreed += count;
                    return Ok(());
                }
                Verdict::Unusable(reason) => {
                    // Only these two excuse a program. Anything else is a fault of the interpreter or the generator.
                    let is_excused = reason.contains("too many steps") || self.generator == Generator::Abi;
                    (ways.to_vec(), format!("the reference {reason}"), is_excused.then_some(Excuse::NoRightOutput))
                }
                Verdict::Differ(differences) => {
                    let lines = Vec::from_iter(differences.iter().map(|(way, how)| format!("{way} {how}")));
                    let suspects = Vec::from_iter(differences.iter().map(|&(way, _)| way));
                    let is_outvoted = suspects == [Way::Llvm] && self.ways.contains(&Way::O0);
                    (suspects, lines.join("\n"), is_outvoted.then_some(Excuse::LlvmAlone))
                }
            };
        if count > 1 {
            let (middle, before) = (seeds.start + count / 2, self.report.findings);
            self.try_seeds(seeds.start..middle, &suspects)?;
            self.try_seeds(middle..seeds.end, &suspects)?;
            // Otherwise the fault shows only when the programs are together.
            if self.report.findings > before || excuse.is_some() {
                return Ok(());
            }
        }
        match excuse {
            Some(Excuse::NoRightOutput) => self.report.skipped += 1,
            Some(Excuse::LlvmAlone) => self.report.llvm_alone += 1,
            None => {
                self.report.findings += 1;
                self.is_over = (self.found)(Finding { directory: scratch.keep(), description }).is_break();
            }
        }
        Ok(())
    }
}
