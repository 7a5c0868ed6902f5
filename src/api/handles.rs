//! Handles that know where they came from, and the checks that turn them into row numbers.
//!
//! Each module, each body and each edit gets a fresh [`Stamp`], and each handle carries that of its maker.

use super::{Error, Result};
use pilaster_ir as ir;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Stamp(u32);

impl Stamp {
    /// What no module, body or edit has.
    pub const NONE: Stamp = Stamp(0);

    pub fn fresh() -> Stamp {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Stamp(NEXT.fetch_add(1, Ordering::Relaxed).max(1))
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($raw:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name {
            pub(super) raw: $raw,
            pub(super) stamp: Stamp,
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.raw.fmt(out)
            }
        }
    )*};
}

handles! {
    /// A function or a variable of one [`Module`](crate::Module).
    Global(ir::Global);
    /// An argument, a constant or the result of an instruction, in one function. Equal constants are equal handles.
    ///
    /// It lasts through edits, until built-in passes run on the module.
    Value(ir::Value);
    /// A basic block of one function. It lasts through edits, until built-in passes run on the module.
    Block(ir::Block);
    /// An instruction. It lasts until the end of the edit that it came from; a [`Column`](crate::Column) outlives that.
    Inst(ir::Inst);
    /// A metadata node of one module.
    Metadata(ir::metadata::Metadata);
    /// Follows a value through [`Editor::replace_all_uses`](crate::Editor::replace_all_uses), until the edit ends.
    Tracker(ir::Tracker);
    /// A local variable of the source language, from [`Builder::variable`](crate::Builder::variable).
    Variable(usize);
}

impl Value {
    /// What a call of a `void` function yields.
    pub(super) const NOTHING: Value = Value { raw: ir::Value::at(0), stamp: Stamp::NONE };
}

/// A module, as far as handles are checked against it.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub module: &'a ir::Module,
    pub stamp: Stamp,
}

impl Tables<'_> {
    pub fn global(self, global: Global) -> Result<ir::Global> {
        ensure!(global.stamp == self.stamp, "the global belongs to another module");
        ensure!(!self.module.globals[global.raw].is_erased, "the optimizer has removed the global");
        Ok(global.raw)
    }

    pub fn wrap_global(self, raw: ir::Global) -> Global {
        Global { raw, stamp: self.stamp }
    }

    pub fn name(self, global: ir::Global) -> impl fmt::Display {
        String::from_utf8_lossy(self.module.global_name(global))
    }
}

/// A body, as far as handles are checked against it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub tables: Tables<'a>,
    pub global: ir::Global,
    pub function: &'a ir::Function,
    pub stamp: Stamp,
    /// During an edit, the body as it was before.
    pub original: Option<&'a ir::Function>,
    /// Whether `tables` are no longer those of the function's module, so that nothing may be looked up in them.
    pub is_exchanged: bool,
}

const STALE: &str = "belongs to another function, or is from before a built-in pass or a failed edit";

impl Scope<'_> {
    #[cold]
    pub fn error(&self, message: impl fmt::Display) -> Error {
        self.place(Error::new(message))
    }

    #[cold]
    pub fn place(&self, error: Error) -> Error {
        self.check_module().err().unwrap_or_else(|| error.within(self.tables.module, self.global))
    }

    #[inline]
    pub fn check_module(&self) -> Result<()> {
        ensure!(!self.is_exchanged, "the builder's module was exchanged for another");
        Ok(())
    }

    /// A value that exists.
    #[inline]
    pub fn value(&self, value: Value) -> Result<ir::Value> {
        self.check_module()?;
        if value == Value::NOTHING {
            Err(self.error("the value is the result of a call that returns `void`"))
        } else if value.stamp != self.stamp {
            Err(self.error(format_args!("the value {STALE}")))
        } else if self.original.is_some() && self.function.def(value.raw) == ir::Def::Unset {
            Err(self.error("the instruction that defined the value has been erased"))
        } else {
            Ok(value.raw)
        }
    }

    /// A value that an instruction may be given.
    #[inline]
    pub fn operand(&self, value: Value) -> Result<ir::Value> {
        let raw = self.value(value)?;
        match self.function.def(raw) {
            ir::Def::Intrinsic(_) => Err(self.error("an intrinsic can only be called")),
            _ => Ok(raw),
        }
    }

    /// An operand of the type `ty`, which is that of `what`.
    #[inline]
    pub fn operand_of(&self, value: Value, ty: ir::Type, what: impl fmt::Display) -> Result<ir::Value> {
        let raw = self.operand(value)?;
        if self.function.ty(raw) == ty {
            return Ok(raw);
        }
        let [expected, found] = [ty, self.function.ty(raw)].map(|ty| ir::print::ty(self.tables.module, ty));
        Err(self.error(format_args!("{what} has the type `{expected}`, but the value has `{found}`")))
    }

    #[inline]
    pub fn block(&self, Block { raw, stamp }: Block) -> Result<ir::Block> {
        let was_dead = |old: &ir::Function| (raw.number() as usize) < old.block_count() && !old.has_rows(raw);
        if stamp != self.stamp {
            Err(self.error(format_args!("the block {STALE}")))
        } else if self.original.is_some_and(was_dead) {
            Err(self.error("the block was left empty, and so is gone"))
        } else {
            Ok(raw)
        }
    }

    pub fn wrap_value(&self, raw: ir::Value) -> Value {
        Value { raw, stamp: self.stamp }
    }

    pub fn wrap_block(&self, raw: ir::Block) -> Block {
        Block { raw, stamp: self.stamp }
    }

    /// Runs the verifier on the body, which is at rest, and shows the instruction that it objects to.
    pub fn verify(&self, verifier: &mut ir::verify::Verifier) -> Result<()> {
        let module = self.tables.module;
        verifier.function(module, self.global, self.function).map_err(|error| match error.place().inst {
            Some(inst) => {
                self.error(format_args!("{error}, at `{}`", ir::print::instruction(module, self.function, inst)))
            }
            None => self.error(error),
        })
    }
}
