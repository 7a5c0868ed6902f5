//! Outputs, keyed by the inputs' contents, the options and this build of the compiler.
//!
//! An entry is the output followed by a checksum, and is renamed into place, so readers need no lock and a damaged one
//! is only a miss. Writers add up the directory's size in a locked ledger. When that passes the limit, one of them
//! measures the directory and removes the entries that were used longest ago.

use super::diagnostic::Diagnostic;
use super::output;
use pilaster::CompileOptions;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::SystemTime;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

pub const DEFAULT_LIMIT: &str = "2G";

/// Nothing else in the directory is ever removed.
const ENTRY_EXTENSION: &str = "pilaster";
const LEDGER: &str = "pilaster-cache-size";

/// What a file takes on disk is a multiple of this.
const BLOCK_BYTES: u64 = 4096;

/// Trimming goes this far below the limit, so that the directory is seldom listed.
const PERCENT_KEPT: u64 = 80;

#[derive(Clone, Copy)]
pub struct Key(u128);

pub struct Cache {
    directory: PathBuf,
    limit: u64,
    build: String,
    warning: Once,
}

/// Tells this executable from any other build.
pub fn build_identity() -> Result<String, Diagnostic> {
    let file = fs::metadata("/proc/self/exe");
    let file = file.map_err(|error| Diagnostic::new(format!("cannot examine this executable: {error}")))?;
    Ok(format!("{} ({:x}-{:x}-{:x})", env!("CARGO_PKG_VERSION"), file.len(), file.mtime(), file.mtime_nsec()))
}

/// A number of bytes, with `K`, `M` or `G` for powers of 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let units = [('K', 10), ('M', 20), ('G', 30)];
    let scaled = units
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix([unit, unit.to_ascii_lowercase()])?, shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    let size = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(1 << shift));
    size.ok_or_else(|| format!("`{text}` is not a size such as 500M or 2G"))
}

impl Cache {
    pub fn open(directory: &Path, limit: u64) -> Result<Self, Diagnostic> {
        fs::create_dir_all(directory).map_err(Diagnostic::cannot("create the cache", directory))?;
        Ok(Self { directory: directory.to_owned(), limit, build: build_identity()?, warning: Once::new() })
    }

    /// The cache that `PILASTER_CACHE` names, for commands whose flags are another tool's.
    pub fn from_environment() -> Result<Option<Self>, Diagnostic> {
        let Some(directory) = super::variable("PILASTER_CACHE") else { return Ok(None) };
        let limit = super::variable("PILASTER_CACHE_SIZE").unwrap_or(DEFAULT_LIMIT.into());
        let limit = parse_size(&limit.to_string_lossy());
        let limit = limit.map_err(|error| Diagnostic::new(format!("PILASTER_CACHE_SIZE: {error}")))?;
        Self::open(directory.as_ref(), limit).map(Some)
    }

    pub fn key<'a>(&self, options: &CompileOptions, inputs: impl IntoIterator<Item = &'a [u8]>) -> Key {
        let mut options = options.clone();
        (options.time_passes, options.leak_memory) = (false, false);
        let mut hasher = Xxh3::new();
        hasher.update(format!("{} {options:?} {:?}\0", self.build, options.native_features()).as_bytes());
        inputs.into_iter().for_each(|input| hasher.update(&xxh3_128(input).to_le_bytes()));
        Key(hasher.digest128())
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let (output, stored) = bytes.split_last_chunk()?;
        if *stored != checksum(key, output) {
            return None;
        }
        bytes.truncate(output.len());
        // In a cache that this user cannot write to, the entry merely seems older.
        let _ = file.set_modified(SystemTime::now());
        Some(bytes)
    }

    /// A cache that cannot be written to slows the build, but does not fail it.
    pub fn put(&self, key: Key, output: &[u8]) {
        if let Err(error) = self.store(key, output) {
            let warn = || Diagnostic::cannot("write to the cache", &self.directory)(error).warn();
            self.warning.call_once(warn);
        }
    }

    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(format!("{:032x}.{ENTRY_EXTENSION}", key.0))
    }

    fn store(&self, key: Key, output: &[u8]) -> io::Result<()> {
        let checksum = checksum(key, output);
        let size = ((output.len() + checksum.len()) as u64).next_multiple_of(BLOCK_BYTES);
        if size > self.limit {
            return Ok(());
        }
        output::replace(&self.path(key), &[output, &checksum])?;

        let ledger =
            File::options().read(true).write(true).create(true).truncate(false).open(self.directory.join(LEDGER))?;
        ledger.lock()?;
        let mut field = [0; 8];
        let recorded = ledger.read_exact_at(&mut field, 0).ok().map(|()| u64::from_le_bytes(field));
        let total = recorded.map(|total| total.saturating_add(size)).filter(|&total| total <= self.limit);
        ledger.write_all_at(&total.map_or_else(|| self.trim(), Ok)?.to_le_bytes(), 0)
    }

    /// Returns the size of what is left.
    fn trim(&self) -> io::Result<u64> {
        let describe = |entry: fs::DirEntry| {
            let path = Some(entry.path()).filter(|path| is_entry(path))?;
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len().next_multiple_of(BLOCK_BYTES), path))
        };
        let mut entries = Vec::from_iter(self.directory.read_dir()?.flatten().filter_map(describe));
        let mut total: u64 = entries.iter().map(|entry| entry.1).sum();
        let wanted = if total <= self.limit { total } else { self.limit / 100 * PERCENT_KEPT };
        entries.sort();
        for (_, size, path) in entries {
            if total > wanted && fs::remove_file(path).is_ok() {
                total -= size;
            }
        }
        Ok(total)
    }
}

fn is_entry(path: &Path) -> bool {
    let is_key = |stem: &str| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
    path.extension().is_some_and(|extension| extension == ENTRY_EXTENSION)
        && path.file_stem().and_then(|stem| stem.to_str()).is_some_and(is_key)
}

fn checksum(key: Key, output: &[u8]) -> [u8; 16] {
    (xxh3_128(output) ^ key.0).to_le_bytes()
}
