//! `ar` archives that hold bitcode, such as Rust's `.rlib` files.

use super::compiler::Compiler;
use super::diagnostic::Diagnostic;
use super::input::Input;
use super::output;
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::ArchiveFile;
use pilaster_ir::{parallel, read};
use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;
use std::path::Path;

pub struct Member {
    pub name: String,
    /// Where the archive holds it. A thin archive holds only the name, which is a path from the archive's directory.
    pub range: Option<Range<usize>>,
}

pub fn is_archive(start: &[u8]) -> bool {
    start.starts_with(&object::archive::MAGIC) || start.starts_with(&object::archive::THIN_MAGIC)
}

pub fn members(archive: &Input) -> Result<Vec<Member>, Diagnostic> {
    let describe = |member: object::read::archive::ArchiveMember<'_>| {
        let (start, size) = (member.file_range().0 as usize, member.data(archive.bytes())?.len());
        let range = (!member.is_thin()).then_some(start..start + size);
        Ok(Member { name: String::from_utf8_lossy(member.name()).into_owned(), range })
    };
    ArchiveFile::parse(archive.bytes())
        .and_then(|file| file.members().map(|member| describe(member?)).collect())
        .map_err(|error| Diagnostic::new(format!("the archive is damaged: {error}")).in_file(archive.name()))
}

/// Replaces each bitcode member by its object, and renews the index.
pub fn compile_in_place(path: &Path, compiler: &Compiler) -> Result<(), Diagnostic> {
    let archive = Input::load(path)?;
    let convert = |(): &mut (), Member { name, range }| {
        let range = range.ok_or_else(|| Diagnostic::new("cannot rewrite a thin archive").in_file(archive.name()))?;
        let contents = match &archive.bytes()[range.clone()] {
            bytes if read::is_bitcode(bytes) => Cow::Owned(compiler.compile(&[archive.part(&name, range)])?.bytes),
            bytes => Cow::Borrowed(bytes),
        };
        Ok((name, contents))
    };
    let converted =
        parallel::map(members(&archive)?, || (), convert).into_iter().collect::<Result<Vec<_>, Diagnostic>>()?;
    let new_member = |(name, contents)| NewArchiveMember::new(contents, &DEFAULT_OBJECT_READER, name);
    let (members, mut bytes) = (Vec::from_iter(converted.into_iter().map(new_member)), Cursor::new(Vec::new()));
    write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None)
        .map_err(Diagnostic::cannot("rewrite", path))?;
    output::write(path, bytes.get_ref())
}
