//! Writes an output whole or not at all, so that a failure leaves the previous file as it was.

use super::diagnostic::Diagnostic;
use super::{interrupt, is_standard_stream};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// Linux's own limit, which ends a cycle of links.
const MAX_LINKS_FOLLOWED: usize = 40;

pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let (name, result) = if is_standard_stream(path) {
        (Path::new("<stdout>"), write_stream(io::stdout().lock(), bytes))
    } else {
        (path, write_file(path, bytes))
    };
    result.map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", name.display())))
}

fn write_stream(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Some(target) = replaceable_target(path)? else {
        // Appending keeps what a shell has already sent to a redirected /dev/stdout.
        return write_stream(File::options().append(true).open(path)?, bytes);
    };
    replace(&target, &[bytes])
}

/// Makes `target` a new regular file that holds `parts`, in one step.
pub fn replace(target: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let fill = |mut file: &File| parts.iter().try_for_each(|part| file.write_all(part));
    interrupt::deferred(|| {
        if !target.exists() && create_unnamed(target, fill).is_ok() {
            return Ok(());
        }
        // Opened here, not by `tempfile`, for the usual permissions and for errors that name no temporary file.
        let create = |path: &Path| File::create_new(path);
        let file = tempfile::Builder::new().prefix(".pilaster-").make_in(directory_of(target), create)?;
        fill(file.as_file())?;
        // ext4 makes a rename wait for the file's blocks to be found, but not an exchange. The old file then goes with
        // the temporary name.
        if !target.is_file() || rustix::fs::renameat_with(CWD, file.path(), CWD, target, RenameFlags::EXCHANGE).is_err()
        {
            file.persist(target)?;
        }
        Ok(())
    })
}

/// Fills a file and only then gives it its name. That is a third quicker than renaming one, but cannot replace a file,
/// and some file systems lack it.
fn create_unnamed(target: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(directory_of(target), flags, Mode::from(0o666))?);
    fill(&file)?;
    let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, descriptor, CWD, target, AtFlags::SYMLINK_FOLLOW)?)
}

/// The regular file, present or not, that `path` leads to through any symbolic links. There is none for a
/// device, a pipe or an open descriptor: renaming onto one would replace it instead of writing to it.
fn replaceable_target(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS_FOLLOWED {
        let file = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(path)),
            file => file?,
        };
        if !file.is_symlink() {
            return Ok(file.is_file().then_some(path));
        }
        let directory = directory_of(&path).canonicalize()?;
        if directory.starts_with("/proc") {
            return Ok(None);
        }
        path = directory.join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{FileTypeExt, symlink};

    #[test]
    fn replaces_a_file_with_the_usual_permissions_and_leaves_nothing_else() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("out.o");
        fs::write(&path, "old and longer")?;
        let usual = path.metadata()?.permissions();
        write_file(&path, b"new")?;
        assert_eq!(fs::read(&path)?, b"new");
        assert_eq!(path.metadata()?.permissions(), usual);
        fs::remove_file(&path)?;
        write_file(&path, b"first")?;
        assert_eq!((fs::read(&path)?, path.metadata()?.permissions()), (b"first".into(), usual));
        assert_eq!(directory.path().read_dir()?.count(), 1);
        Ok(())
    }

    #[test]
    fn writes_through_links_and_refuses_a_cycle() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        let [link, target, cycle] = ["link", "target", "cycle"].map(|name| directory.path().join(name));
        symlink("target", &link)?;
        for contents in ["while dangling", "while present"] {
            write_file(&link, contents.as_bytes())?;
            assert_eq!(fs::read_to_string(&target)?, contents);
            assert!(link.is_symlink());
        }
        symlink("cycle", &cycle)?;
        assert!(write_file(&cycle, b"").is_err());
        Ok(())
    }

    #[test]
    fn never_replaces_a_device() -> io::Result<()> {
        assert_eq!(replaceable_target(Path::new("/dev/null"))?, None);
        write_file(Path::new("/dev/null"), b"new")?;
        assert!(fs::metadata("/dev/null")?.file_type().is_char_device());
        Ok(())
    }

    #[test]
    fn appends_to_an_open_descriptor() -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(b"old ")?;
        write_file(Path::new(&format!("/dev/fd/{}", file.as_raw_fd())), b"new")?;
        assert_eq!(fs::read(file.path())?, b"old new");
        Ok(())
    }

    #[test]
    fn a_closed_pipe_is_no_error() -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        drop(reader);
        assert!(write_stream(writer, b"unread").is_ok());
        Ok(())
    }
}
