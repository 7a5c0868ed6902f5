//! Runs a verified program one instruction at a time, and stops at the undefined behaviour that it can see.
//!
//! It shares nothing with a back end, so the two check each other. Pointers are the [`Host`]'s own addresses,
//! which lets C code use them. There is one thread, and the program's calls do not use its stack.
//!
//! Poison is tracked by lane in values and by byte in memory. `undef` and fresh memory hold arbitrary bits.

mod abi;
mod call;
mod heap;
mod host;
mod intrinsic;
mod library;
mod link;
mod memory;
mod step;
mod unwind;

pub use host::*;

use crate::eval::{Concrete, Fault, Operand};
use crate::*;
use alloc::rc::Rc;
use alloc::vec::Vec;
use call::Argument;

/// Why a program was stopped, and where.
#[derive(Debug)]
pub struct Failure {
    /// Its place is the instruction that was running.
    pub error: Error,
    /// The instruction that each function was at, innermost first.
    pub stack: Vec<(Global, Inst)>,
}

/// Runs the constructors, `main` and the destructors, and returns the exit status.
///
/// `arguments` begins with the program's name. It fails after `step_limit` instructions.
pub fn run(
    program: &Program,
    host: &impl Host,
    arguments: &[&[u8]],
    step_limit: Option<u64>,
) -> core::result::Result<i32, Failure> {
    let mut machine = Machine {
        module: &program.module,
        bodies: &program.bodies,
        memory: memory::Memory::new(host).map_err(|error| Failure { error, stack: Vec::new() })?,
        symbols: link::Symbols::default(),
        frames: Vec::new(),
        steps_left: step_limit.unwrap_or(u64::MAX),
        nested_runs: 0,
        quarantine: heap::Quarantine::default(),
        exceptions: unwind::Exceptions::default(),
        exit_handlers: Vec::new(),
    };
    machine.run_to_exit(arguments).map_err(|mut error| {
        let stack = Vec::from_iter(machine.frames.iter().rev().map(|frame| (frame.global, frame.inst)));
        if let Some(&(global, inst)) = stack.first() {
            error = error.in_global(global).at_inst(inst);
        }
        Failure { error, stack }
    })
}

struct Machine<'p, H> {
    module: &'p Module,
    bodies: &'p Bodies,
    memory: memory::Memory<'p, H>,
    symbols: link::Symbols,
    frames: Vec<Frame<'p>>,
    steps_left: u64,
    /// How many runs of the instruction loop are under way, one within another.
    nested_runs: u32,
    quarantine: heap::Quarantine,
    exceptions: unwind::Exceptions,
    /// Each function that `exit` calls, with its argument. The last runs first.
    exit_handlers: Vec<(u64, u64)>,
}

/// One call of an interpreted function.
struct Frame<'p> {
    global: Global,
    function: &'p Function,
    /// The instruction that is running.
    inst: Inst,
    registers: Column<Value, Concrete>,
    constants: Rc<Column<Value, Concrete>>,
    /// The top of the stack on entry.
    stack_mark: u64,
    /// What `va_start` gives, in a variadic function.
    argument_list: Option<abi::ArgumentList>,
    /// Tells this call from any other that has had the same depth.
    serial: u64,
}

impl Frame<'_> {
    #[inline]
    fn operand(&self, value: Value) -> Operand<'_> {
        let values = if self.function.is_constant(value) { &*self.constants } else { &self.registers };
        Operand { ty: self.function.ty(value), value: &values[value] }
    }
}

/// What ends the run, from however deep.
enum Stop {
    Exit(i32),
    Error(Error),
}

type Flow<T> = core::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Error(error)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        match fault {
            Fault::Undefined(cause) => undefined(cause),
            Fault::Unsupported => unsupported("this operation on these types"),
        }
    }
}

fn undefined(cause: impl core::fmt::Display) -> Stop {
    error!("undefined behaviour: {cause}").into()
}

fn unsupported(what: impl core::fmt::Display) -> Stop {
    error!("the interpreter does not support {what}").into()
}

/// The low word of a scalar whose value matters, where `role` says why.
#[inline]
fn defined(value: &Concrete, role: &str) -> Flow<u64> {
    match value {
        Concrete::Poison => Err(undefined(format_args!("{role} is poison"))),
        value => Ok(value.low() as u64),
    }
}

impl<'p, H: Host> Machine<'p, H> {
    fn run_to_exit(&mut self, arguments: &[&[u8]]) -> Result<i32> {
        let mut outcome = self.start(arguments);
        loop {
            let status = match outcome {
                Ok(status) | Err(Stop::Exit(status)) => status,
                Err(Stop::Error(error)) => return Err(error),
            };
            let Some((handler, argument)) = self.exit_handlers.pop() else { return Ok(status) };
            outcome = self.call_with_words(handler, &[argument]).map(|_| status);
        }
    }

    fn start(&mut self, arguments: &[&[u8]]) -> Flow<i32> {
        let main = self.module.find_global(b"main").filter(|&main| !self.module.globals[main].is_declaration());
        let main = main.ok_or_else(|| error!("the module does not define `main`"))?;
        self.link()?;
        let mut pointers = Vec::new();
        for argument in arguments {
            pointers.extend(self.memory.push_bytes(&[argument, &b"\0"[..]].concat())?.to_le_bytes());
        }
        pointers.extend([0; 8]);
        let argv = self.memory.push_bytes(&pointers)?;
        let environment = match self.memory.host.symbol(b"environ") {
            Some(variable) => self.memory.load_word(variable)?,
            None => argv + 8 * arguments.len() as u64,
        };
        let words = [arguments.len() as u64, argv, environment];
        self.exit_handlers = Vec::from_iter(self.prioritized(b"llvm.global_dtors")?.into_iter().map(|code| (code, 0)));
        for constructor in self.prioritized(b"llvm.global_ctors")? {
            self.call_with_words(constructor, &words)?;
        }
        let main = self.address_of(main)?;
        Ok(defined(&self.call_with_words(main, &words)?, "the result of `main`")? as i32)
    }

    /// The functions in a list of constructors or destructors, by rising priority.
    fn prioritized(&mut self, name: &[u8]) -> Flow<Vec<u64>> {
        let list = self.module.find_global(name).and_then(|list| self.module.globals[list].constants().next());
        let Some(list) = list else { return Ok(Vec::new()) };
        let Concrete::Elements(mut entries) = self.constant(list)? else { return Ok(Vec::new()) };
        entries.sort_by_key(|entry| entry.element(0).low());
        Ok(entries.iter().map(|entry| entry.element(1).low() as u64).filter(|&code| code != 0).collect())
    }

    /// Calls a function of integers and pointers as C would: it may ignore arguments, and may return nothing.
    fn call_with_words(&mut self, address: u64, words: &[u64]) -> Flow<Concrete> {
        let mut arguments = Vec::from_iter(words.iter().map(|&word| Argument::plain(Type::I64, word.into())));
        let link::Callee::Defined(global) = self.symbols.callee(address) else {
            return self.call_foreign(address, Type::I64, &arguments);
        };
        let (result, parameters, _) = self.signature(global);
        if parameters.len() > words.len()
            || !parameters.iter().all(|&ty| matches!(ty, Type::I32 | Type::I64 | Type::PTR))
        {
            return Err(undefined(format_args!("@{} has the wrong parameters", self.name(global))));
        }
        arguments.truncate(parameters.len());
        arguments.iter_mut().zip(parameters).for_each(|(argument, &ty)| argument.ty = ty);
        let value = self.call_to_completion(global, arguments)?;
        Ok(if result == Type::VOID { Concrete::Word(0) } else { value })
    }

    fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("an instruction is running")
    }

    fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("an instruction is running")
    }

    fn signature(&self, function: Global) -> (Type, &'p [Type], bool) {
        self.module.types.as_function(self.module.globals[function].value_type).expect("a function has a function type")
    }

    fn name(&self, global: Global) -> alloc::borrow::Cow<'p, str> {
        alloc::string::String::from_utf8_lossy(self.module.global_name(global))
    }
}
