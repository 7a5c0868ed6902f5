//! Bytes as data directives.

use super::names::{Names, spelling};
use super::{Image, write_line};
use crate::object::builder::Fixup;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use object::elf::*;

const BYTES_PER_LINE: usize = 16;
const LETTERS_PER_LINE: usize = 80;
/// The least run of equal bytes, or of letters, that gets a directive of its own.
const MIN_RUN: usize = 4;

macro_rules! named {
    ($($kind:ident)*) => { &[$(($kind, stringify!($kind))),*] };
}

const KIND_NAMES: &[(RelocationType, &str)] = named!(
    R_X86_64_64 R_X86_64_32 R_X86_64_32S R_X86_64_16 R_X86_64_8 R_X86_64_PC64 R_X86_64_PC32 R_X86_64_PC16 R_X86_64_PC8
    R_X86_64_PLT32 R_X86_64_PLTOFF64 R_X86_64_GOT32 R_X86_64_GOT64 R_X86_64_GOTOFF64 R_X86_64_GOTPC32 R_X86_64_GOTPC64
    R_X86_64_GOTPCREL R_X86_64_GOTPCREL64 R_X86_64_GOTPCRELX R_X86_64_REX_GOTPCRELX R_X86_64_SIZE32 R_X86_64_SIZE64
    R_X86_64_TPOFF32 R_X86_64_TPOFF64 R_X86_64_DTPOFF32 R_X86_64_DTPOFF64 R_X86_64_GOTTPOFF R_X86_64_TLSGD
    R_X86_64_TLSLD R_X86_64_GOTPC32_TLSDESC R_X86_64_TLSDESC_CALL
);

fn is_letter(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\n' | b'\t')
}

pub fn string(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => format!("{}", byte.escape_ascii()),
        _ if is_letter(byte) => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Writes the range, which has no label inside, and returns its end.
pub fn write(out: &mut String, image: &Image<'_>, range: Range<u64>, names: &Names<'_>) -> u64 {
    if image.bytes.is_empty() {
        write_line!(out, "\t.zero\t{}", range.end - range.start);
        return range.end;
    }
    let mut offset = range.start;
    for fixup in image.fixups_in(range.clone()) {
        write_bytes(out, &image.bytes[offset.min(fixup.spot.offset) as usize..fixup.spot.offset as usize]);
        offset = offset.max(fixup.spot.offset);
        let directive = match fixup.kind {
            R_X86_64_64 | R_X86_64_PC64 | R_X86_64_DTPOFF64 => "quad",
            R_X86_64_32 | R_X86_64_PC32 | R_X86_64_DTPOFF32 => "long",
            _ => "",
        };
        match spelling(fixup.kind) {
            Some((specifier, size, is_relative))
                if !directive.is_empty() && offset == fixup.spot.offset && offset + u64::from(size) <= range.end =>
            {
                write_line!(
                    out,
                    "\t.{directive}\t{}{}",
                    names.target(fixup, &specifier, 0),
                    if is_relative { "-." } else { "" }
                );
                offset += u64::from(size);
            }
            _ => write_relocation(out, fixup, offset, names),
        }
    }
    write_bytes(out, &image.bytes[offset as usize..range.end as usize]);
    range.end
}

/// Writes a relocation by itself. The text has reached `offset`.
pub fn write_relocation(out: &mut String, fixup: &Fixup, offset: u64, names: &Names<'_>) {
    let kind =
        KIND_NAMES.iter().find(|named| named.0 == fixup.kind).expect("every relocation that we make is listed").1;
    write_line!(
        out,
        "\t.reloc\t.{:+}, {kind}, {}",
        fixup.spot.offset.wrapping_sub(offset) as i64,
        names.target(fixup, "", 0)
    );
}

pub fn byte_list(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",")
}

fn write_bytes(out: &mut String, mut bytes: &[u8]) {
    let equal_run = |bytes: &[u8], limit: usize| bytes.iter().take(limit).take_while(|&&byte| byte == bytes[0]).count();
    while let Some(&first) = bytes.first() {
        let equal = equal_run(bytes, usize::MAX);
        let letters = bytes.iter().take(LETTERS_PER_LINE).take_while(|&&byte| is_letter(byte)).count();
        let length = if equal >= MIN_RUN && equal >= letters {
            if first == 0 {
                write_line!(out, "\t.zero\t{equal}")
            } else {
                write_line!(out, "\t.fill\t{equal}, 1, {first:#04x}")
            }
            equal
        } else if letters >= MIN_RUN {
            let is_ended = bytes.get(letters) == Some(&0);
            write_line!(out, "\t.{}\t{}", if is_ended { "asciz" } else { "ascii" }, string(&bytes[..letters]));
            letters + usize::from(is_ended)
        } else {
            let length = bytes.len().min(BYTES_PER_LINE);
            write_line!(out, "\t.byte\t{}", byte_list(&bytes[..length]));
            length
        };
        bytes = &bytes[length..];
    }
}
