//! A whole module on the calling thread, for embedders that have no threads or no standard library.

use crate::object::{self, Options, Pieces, Retention};
use crate::{FunctionCompiler, Target};
use alloc::vec::Vec;
use pilaster_ir::{Column, Function, Global, Result};

/// The ELF object that defines what the roots of the target's module lead to.
///
/// `body` replaces its second argument by the verified body of a global. It is asked once for each function that is
/// needed, so only one body is in memory at a time.
pub fn compile_module(
    target: &Target<'_>,
    options: Options,
    body: &mut dyn FnMut(Global, &mut Function) -> Result<()>,
) -> Result<Vec<u8>> {
    let globals = &target.module.globals;
    let retention = Retention::new(target)?;
    let (mut compiler, mut function) = (FunctionCompiler::default(), Function::default());
    let mut pieces: Pieces = globals.iter().map(|_| None).collect();
    let mut seen = Column::filled(globals.len(), false);
    let mut due = Retention::roots(target);
    due.reverse();
    while let Some(global) = due.pop() {
        if core::mem::replace(&mut seen[global], true) {
            continue;
        }
        due.extend(retention.companion(global));
        if !Retention::is_defined(&globals[global]) {
            continue;
        }
        let piece = match globals[global].has_body() {
            true => body(global, &mut function)
                .and_then(|()| compiler.compile(target, global, &function, None, &mut |_, _| {})),
            false => object::data_piece(target, global),
        };
        let piece = piece.map_err(|error| error.in_global(global))?;
        piece.references().for_each(|referent| due.push(referent));
        pieces[global] = Some(piece);
    }
    object::write(target, &retention, &pieces, options)
}
