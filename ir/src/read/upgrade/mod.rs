//! What both readers do to turn the IR of older LLVM releases into that of LLVM 22.
//!
//! Types, attributes and declarations are upgraded as they are read. A body is read as it was written, and
//! then [`body`] rebuilds it if it holds anything that is out of date.

mod attributes;
mod calls;
mod expressions;

pub use attributes::{OldAttribute, function_attributes, implicit_sections};
pub use calls::{declaration, has_old_signature, intrinsic};
pub use expressions::{check_initializers, expression, is_outdated};

use crate::{Builder, Error, Function, Module, Result, Type, error};
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use expressions::Expander;

/// The major versions of LLVM whose IR can be read.
pub const VERSIONS: RangeInclusive<u32> = 14..=22;

/// LLVM's major version, if `producer` names one. Refuses a version outside [`VERSIONS`].
pub fn check_producer(producer: &[u8]) -> Result<Option<u32>> {
    let producer = String::from_utf8_lossy(producer);
    let major = producer.strip_prefix("LLVM").and_then(|version| version.trim_start().split('.').next()?.parse().ok());
    if major.is_none_or(|major| VERSIONS.contains(&major)) {
        Ok(major)
    } else {
        Err(unreadable(producer.as_bytes().escape_ascii()))
    }
}

/// The error for IR that `producer` wrote in a form that we do not know.
pub fn unreadable(producer: impl core::fmt::Display) -> Error {
    let (oldest, newest) = (VERSIONS.start(), VERSIONS.end());
    error!("this IR was written by {producer}, and Pilaster reads that of LLVM {oldest} to {newest}")
}

/// The type that has replaced `x86_mmx`.
pub fn mmx(module: &Module) -> Type {
    module.types.vector(Type::I64, 1)
}

/// Adds the alignment of `i128`, which x86 layouts lacked before LLVM 18.
pub fn data_layout(layout: &mut Vec<u8>) {
    // memchr would first ask the processor what it can do, which is slow in a virtual machine.
    let find = |part: &[u8]| layout.windows(part.len()).position(|window| window == part);
    if let (Some(_), None, Some(position)) = (find(b"-p270:"), find(b"-i128:"), find(b"-f80:")) {
        layout.splice(position..position, *b"-i128:128");
    }
}

/// Rewrites outdated calls, and turns the constant expressions that LLVM 22 lacks into instructions.
///
/// The body need not be verified yet. If it is up to date, this costs one sweep and moves no row.
pub fn body(module: &Module, function: &mut Function) -> Result<()> {
    let mut expander = Expander::new(module, function);
    if expander.is_idle() && !function.insts().any(|inst| calls::is_outdated(module, function, inst)) {
        return Ok(());
    }
    let old = core::mem::take(function);
    function.start_rebuild(&old);
    let mut builder = Builder::new(module, function, old.entry());
    expander.expand(&mut builder)?;
    for inst in old.insts() {
        builder.switch_to(old.block_of(inst));
        builder.follow(&old, inst);
        if calls::is_outdated(module, &old, inst) {
            calls::rewrite(&mut builder, &old, inst)?;
        } else {
            builder.copy(&old, inst);
        }
    }
    expander.replace_uses(function);
    Ok(())
}
