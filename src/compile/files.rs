//! The files that module-level assembly names.

use pilaster_ir::{Result, ensure, error};
use std::path::PathBuf;
use std::{fs, io};

/// The first file of that name in the current directory or in `directories`.
pub fn read(directories: &[PathBuf], name: &[u8]) -> Result<Vec<u8>> {
    let name = PathBuf::from(str::from_utf8(name).map_err(|_| error!("the file's name is not UTF-8"))?);
    let others = directories.iter().map(|directory| directory.join(&name));
    let path = [name.clone()].into_iter().chain(others).find(|path| path.exists()).unwrap_or_else(|| name.clone());
    let failed = |cause: io::Error| error!("cannot read {}: {cause}", path.display());
    // A device or a pipe may never end.
    ensure!(fs::metadata(&path).map_err(failed)?.is_file(), "{} is not a regular file", path.display());
    fs::read(&path).map_err(failed)
}
