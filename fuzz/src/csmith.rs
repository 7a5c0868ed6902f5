//! C programs from Csmith.

use crate::compare::{prepare, translate_c};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Small programs find as much for each second spent, and are quicker to reduce.
const SETTINGS: &str =
    "--max-funcs 4 --max-block-depth 3 --max-expr-complexity 6 --max-array-dim 2 --max-array-len-per-dim 6 --no-argc";

/// Writes the program of this seed, and returns the path of its IR.
pub fn write(directory: &Path, seed: u64) -> io::Result<PathBuf> {
    let seed = seed.to_string();
    let arguments = Vec::from_iter(SETTINGS.split(' ').chain(["--seed", &seed]));
    fs::write(directory.join("program.c"), prepare(directory, "csmith", &arguments)?)?;
    translate_c(directory, &["-I/usr/include/csmith"])
}
