//! C programs from Csmith.

use crate::compare::{prepare, translate_c};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Small programs find as much for each second spent, and are quicker to reduce.
const SETTINGS: &str =
    "--max-funcs 4 --max-block-depth 3 --max-expr-complexity 6 --max-array-dim 2 --max-array-len-per-dim 6 --no-argc";

/// Writes the program of this seed, and returns the path of its IR.
pub fn write(directory: &Path, seed: u64) -> io::Result<PathBuf> {
    let number = seed.to_string();
    let arguments = Vec::from_iter(SETTINGS.split(' ').chain(["--seed", &number]));
    fs::write(directory.join("program.c"), prepare(directory, "csmith", &arguments)?)?;
    // Csmith takes the address of fields of packed structs, so a pointer must promise no alignment.
    let arguments = ["-I/usr/include/csmith", "-fmax-type-align=1", "-Xclang", "-disable-lifetime-markers"];
    // Only variables without lifetime markers get registers at -O0.
    translate_c(directory, if seed.is_multiple_of(2) { &arguments } else { &arguments[..2] })
}
