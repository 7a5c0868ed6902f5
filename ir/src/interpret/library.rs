//! The library functions that the interpreter carries out or refuses, because they concern its own state.

use super::call::Argument;
use super::{Flow, Host, Machine, Stop, defined, undefined, unsupported};
use crate::eval::Concrete;
use crate::{Str, Type, error};
use alloc::string::String;
use alloc::vec::Vec;

#[derive(Clone, Copy)]
pub(super) enum Routine {
    Exit,
    AtExit,
    Memcpy,
    Memmove,
    Memset,
    Malloc,
    Calloc,
    Realloc,
    Free,
    /// It may reallocate the block that its first argument is.
    Resizes,
    /// It may reallocate the block whose address its first argument points to.
    ResizesThrough,
    Setjmp,
    Longjmp,
    Throw,
    Rethrow,
    ExceptionObject,
    BeginCatch,
    EndCatch,
    Refused(&'static str),
}

impl Routine {
    pub fn named(name: &[u8]) -> Option<Routine> {
        Some(match name {
            b"exit" => Routine::Exit,
            b"atexit" | b"__cxa_atexit" | b"__cxa_thread_atexit" | b"__cxa_thread_atexit_impl" => Routine::AtExit,
            b"memcpy" => Routine::Memcpy,
            b"memmove" => Routine::Memmove,
            b"memset" => Routine::Memset,
            b"malloc" => Routine::Malloc,
            b"calloc" => Routine::Calloc,
            b"realloc" => Routine::Realloc,
            b"free" => Routine::Free,
            b"reallocarray" => Routine::Resizes,
            b"getline" | b"getdelim" | b"__getdelim" => Routine::ResizesThrough,
            b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" => Routine::Setjmp,
            b"longjmp" | b"_longjmp" | b"siglongjmp" | b"__longjmp_chk" => Routine::Longjmp,
            b"__cxa_throw" => Routine::Throw,
            b"__cxa_rethrow" => Routine::Rethrow,
            b"__cxa_get_exception_ptr" => Routine::ExceptionObject,
            b"__cxa_begin_catch" => Routine::BeginCatch,
            b"__cxa_end_catch" => Routine::EndCatch,
            b"pthread_create" | b"pthread_exit" | b"thrd_create" | b"clone" => Routine::Refused("threads"),
            b"vfork" | b"getcontext" | b"swapcontext" | b"setcontext" => Routine::Refused("switching stacks"),
            b"fesetround" | b"fesetenv" => Routine::Refused("changing the floating-point environment"),
            b"_Unwind_RaiseException" | b"_Unwind_ForcedUnwind" | b"_ZSt17current_exceptionv" => {
                Routine::Refused("the native unwinder")
            }
            _ if name.starts_with(b"_ZNSt6thread15_M_start_thread") => Routine::Refused("threads"),
            _ if name.starts_with(b"_ZSt") && name.get(6..).is_some_and(|name| name.starts_with(b"__throw_")) => {
                Routine::Refused("exceptions thrown by a native library")
            }
            _ => return None,
        })
    }
}

impl<H: Host> Machine<'_, H> {
    /// Carries out the current instruction, which calls `routine` by this name and expects a result of type `ty`.
    pub(super) fn routine(
        &mut self,
        routine: Routine,
        name: Str,
        ty: Type,
        arguments: &[Argument],
        floor: usize,
    ) -> Flow<()> {
        let name = self.module.text(name);
        // A call may pass too few arguments, or ones that are not words.
        let words = arguments.iter().map(|argument| match argument.value {
            Concrete::Word(word) => Concrete::Word(word),
            _ => Concrete::Poison,
        });
        let values = Vec::from_iter(words.chain(core::iter::repeat(Concrete::Poison)).take(3));
        let word = |index: usize| defined(&values[index], "an argument of a library function");
        let result = match routine {
            Routine::Exit => return Err(Stop::Exit(word(0)? as i32)),
            Routine::AtExit => {
                self.exit_handlers.push((word(0)?, values[1].low() as u64));
                0
            }
            Routine::Memcpy => self.copy(&values, false).and_then(|()| word(0))?,
            Routine::Memmove => self.copy(&values, true).and_then(|()| word(0))?,
            Routine::Memset => self.fill(&values).and_then(|()| word(0))?,
            Routine::Malloc => self.allocate(word(0)?)?,
            Routine::Calloc => self.allocate(word(0)?.saturating_mul(word(1)?))?,
            Routine::Realloc => self.reallocate(word(0)?, word(1)?)?,
            Routine::Free => self.free(word(0)?).map(|()| 0)?,
            Routine::Resizes | Routine::ResizesThrough => {
                let block = if let Routine::Resizes = routine { word(0)? } else { self.memory.load_word(word(0)?)? };
                self.disown(block);
                let result = self.call_foreign(self.library_function(name)?, ty, arguments)?;
                result.low() as u64
            }
            Routine::Setjmp => self.set_jump(word(0)?).map(|()| 0)?,
            Routine::Longjmp => return self.long_jump(word(0)?, word(1)? as u32, floor),
            Routine::Throw => return self.throw(word(0)?, word(1)?, word(2)?, floor),
            Routine::Rethrow => return self.rethrow(floor),
            Routine::ExceptionObject => self.exceptions.caught_as(word(0)?)?,
            Routine::BeginCatch => self.exceptions.begin_catch(word(0)?)?,
            Routine::EndCatch => self.end_catch().map(|()| 0)?,
            Routine::Refused(what) => {
                return Err(unsupported(format_args!("{what} (`{}`)", String::from_utf8_lossy(name))));
            }
        };
        self.complete_with_word(result)
    }

    /// Ends the current call of a library function that returns an integer, a pointer or nothing.
    pub(super) fn complete_with_word(&mut self, word: u64) -> Flow<()> {
        let (module, frame) = (self.module, self.frame());
        let result = match frame.function.result_type(frame.inst) {
            Type::VOID => Concrete::Poison,
            ty if ty.is_int() || ty == Type::PTR => Concrete::from_bits(module, ty, word.into()),
            _ => return Err(undefined("the call does not match the type of the library function")),
        };
        self.complete(result);
        Ok(())
    }

    fn library_function(&self, name: &[u8]) -> Flow<u64> {
        Ok(self
            .memory
            .host
            .symbol(name)
            .ok_or_else(|| error!("undefined symbol `{}`", String::from_utf8_lossy(name)))?)
    }

    /// Calls the host's own function of this name.
    pub(super) fn call_library(&mut self, name: &str, words: &[u64]) -> Flow<u64> {
        Ok(self.call_with_words(self.library_function(name.as_bytes())?, words)?.low() as u64)
    }
}
