//! Leaving several frames at once: `longjmp` and C++ exceptions. Neither can pass through frames of C's.

use super::{Flow, Host, Machine, defined, undefined, unsupported};
use crate::eval::Concrete;
use crate::{Block, Entity, HashMap, Inst, Opcode, View, error};
use alloc::vec::Vec;

/// The offsets of `__is_pointer_p` and `__do_catch` in the virtual table of libstdc++'s `std::type_info`.
const IS_POINTER_SLOT: u64 = 16;
const DO_CATCH_SLOT: u64 = 32;

struct Exception {
    type_info: u64,
    destructor: u64,
    /// What the handler that matched receives.
    caught_as: u64,
    handlers: u32,
    rethrown: bool,
}

#[derive(Default)]
pub(super) struct Exceptions {
    /// By the address of the thrown object, which is also what a landing pad receives.
    live: HashMap<u64, Exception>,
    /// The exception of each handler that is running, innermost last.
    caught: Vec<u64>,
    type_ids: HashMap<u64, u64>,
}

impl Exceptions {
    /// The selector for a handler of this type.
    pub fn type_id(&mut self, type_info: u64) -> u64 {
        let next = self.type_ids.len() as u64 + 1;
        *self.type_ids.entry(type_info).or_insert(next)
    }

    fn get(&mut self, object: u64) -> Flow<&mut Exception> {
        self.live.get_mut(&object).ok_or_else(|| undefined("there is no such exception"))
    }

    pub fn caught_as(&mut self, object: u64) -> Flow<u64> {
        Ok(self.get(object)?.caught_as)
    }

    pub fn begin_catch(&mut self, object: u64) -> Flow<u64> {
        self.caught.push(object);
        let exception = self.get(object)?;
        (exception.handlers, exception.rethrown) = (exception.handlers + 1, false);
        Ok(exception.caught_as)
    }
}

impl<H: Host> Machine<'_, H> {
    pub(super) fn set_jump(&mut self, buffer: u64) -> Flow<()> {
        let frame = self.frame();
        let words = [self.frames.len() as u64, frame.serial, frame.inst.index() as u64, self.memory.stack_mark()];
        (0..).zip(words).try_for_each(|(index, word)| self.memory.store_word(buffer.wrapping_add(8 * index), word))
    }

    pub(super) fn long_jump(&mut self, buffer: u64, value: u32, floor: usize) -> Flow<()> {
        let word = |index: u64| self.memory.load_word(buffer.wrapping_add(8 * index));
        let (depth, serial, inst, stack_mark) = (word(0)? as usize, word(1)?, Inst::new(word(2)? as usize), word(3)?);
        let frame = self.frames.get(depth.wrapping_sub(1)).filter(|frame| frame.serial == serial);
        if !frame.is_some_and(|frame| frame.function.opcodes().get(inst).is_some_and(|opcode| opcode.is_call())) {
            return Err(undefined("`longjmp` goes to a call that has returned"));
        } else if depth <= floor {
            return Err(unsupported("`longjmp` out of a call from C"));
        }
        self.frames.truncate(depth);
        self.memory.pop_to(stack_mark)?;
        self.frame_mut().inst = inst;
        self.complete_with_word(value.max(1).into())
    }

    pub(super) fn throw(&mut self, object: u64, type_info: u64, destructor: u64, floor: usize) -> Flow<()> {
        let exception = Exception { type_info, destructor, caught_as: object, handlers: 0, rethrown: false };
        self.exceptions.live.insert(object, exception);
        self.unwind(object, floor)
    }

    pub(super) fn rethrow(&mut self, floor: usize) -> Flow<()> {
        let &object = self.exceptions.caught.last().ok_or_else(|| error!("there is no exception to rethrow"))?;
        self.exceptions.get(object)?.rethrown = true;
        self.unwind(object, floor)
    }

    pub(super) fn end_catch(&mut self) -> Flow<()> {
        let Some(object) = self.exceptions.caught.pop() else { return Ok(()) };
        let exception = self.exceptions.get(object)?;
        exception.handlers = exception.handlers.saturating_sub(1);
        if let Exception { handlers: 0, rethrown: false, destructor, .. } = *exception {
            self.exceptions.live.remove(&object);
            if destructor != 0 {
                self.call_with_words(destructor, &[object])?;
            }
            self.call_library("__cxa_free_exception", &[object])?;
        }
        Ok(())
    }

    /// Goes to the innermost landing pad that wants the exception.
    pub(super) fn unwind(&mut self, object: u64, floor: usize) -> Flow<()> {
        for depth in (floor..self.frames.len()).rev() {
            let (function, inst) = (self.frames[depth].function, self.frames[depth].inst);
            if function.opcode(inst) == Opcode::Invoke
                && let pad = function.targets(inst)[1]
                && let Some(selector) = self.selector(depth, pad, object)?
            {
                while self.frames.len() > depth + 1 {
                    self.pop_frame()?;
                }
                self.jump(pad);
                self.complete([object, selector].into_iter().map(Concrete::Word).collect());
                return Ok(());
            }
        }
        Err(if floor == 0 { error!("an exception is not caught").into() } else { unsupported("exceptions through C") })
    }

    /// What the landing pad in `pad`, of the frame at `depth`, selects; `None` if the exception passes it by.
    fn selector(&mut self, depth: usize, pad: Block, object: u64) -> Flow<Option<u64>> {
        let (types, function) = (&self.module.types, self.frames[depth].function);
        let first = Inst::new(function.rows(pad).indices().start + function.phis(pad).count());
        let is_usual = function.result_type(first) == types.tuple(&[crate::Type::PTR, crate::Type::I32]);
        let (View::LandingPad { cleanup, clauses }, true) = (function.view(first), is_usual) else {
            return Err(unsupported("this kind of exception pad"));
        };
        for &clause in clauses {
            let value = self.frames[depth].operand(clause).value.clone();
            if let Concrete::Elements(allowed) = value {
                let matches = allowed.iter().map(|type_info| self.catches(type_info.low() as u64, object));
                if !matches.collect::<Flow<Vec<bool>>>()?.contains(&true) {
                    return Ok(Some(u32::MAX.into()));
                }
            } else if self.catches(defined(&value, "a handler's type")?, object)? {
                return Ok(Some(self.exceptions.type_id(value.low() as u64)));
            }
        }
        Ok(cleanup.then_some(0))
    }

    /// Asks the C++ library whether a handler of this type takes the exception, and as what.
    fn catches(&mut self, handler: u64, object: u64) -> Flow<bool> {
        let thrown = self.exceptions.get(object)?.type_info;
        if handler == 0 {
            return Ok(true);
        }
        let is_pointer = self.ask(thrown, IS_POINTER_SLOT, &[thrown])?;
        let value = if is_pointer { self.memory.load_word(object)? } else { object };
        let (mark, slot) = (self.memory.stack_mark(), self.memory.push_bytes(&value.to_le_bytes())?);
        let matches = self.ask(handler, DO_CATCH_SLOT, &[handler, thrown, slot, 1])?;
        if matches {
            self.exceptions.get(object)?.caught_as = self.memory.load_word(slot)?;
        }
        self.memory.pop_to(mark).map(|()| matches)
    }

    /// Calls a virtual function that returns `bool`.
    fn ask(&mut self, object: u64, slot: u64, arguments: &[u64]) -> Flow<bool> {
        let method = self.memory.load_word(self.memory.load_word(object)?.wrapping_add(slot))?;
        Ok(self.call_with_words(method, arguments)?.low() & 1 != 0)
    }
}
