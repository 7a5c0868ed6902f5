//! Calls and returns: among the program's functions, into C, and back from it.

use super::link::Callee;
use super::memory::Bytes;
use super::{Flow, Frame, Host, Machine, Stop, Words, abi, defined, undefined, unsupported};
use crate::eval::Concrete;
use crate::*;
use alloc::string::String;
use alloc::vec::Vec;

/// About what a native stack of 8 MB holds of small frames.
const MAX_CALL_DEPTH: usize = 1 << 18;
/// A frame's values are counted against the stack at this size, so that deep recursion in a large
/// function overflows it before it exhausts the host's memory.
const VALUE_STACK_BYTES: u64 = 4;
/// Runs nested in calls from C, or in resolvers. Unlike other calls, they use the host's stack.
const MAX_NESTED_RUNS: u32 = 64;

#[derive(Clone)]
pub(super) struct Argument {
    pub ty: Type,
    pub value: Concrete,
    /// Whether C expects it extended with its sign.
    pub signed: bool,
    /// The memory that a `byval` pointer passes.
    pub contents: Option<(Bytes, Align)>,
}

impl Argument {
    pub fn plain(ty: Type, value: Concrete) -> Self {
        Self { ty, value, signed: false, contents: None }
    }
}

/// The size and alignment of what a `byval` parameter passes.
pub(super) fn by_value(module: &Module, attributes: &Attributes) -> Option<(u64, Align)> {
    let ty = attributes.ty(AttributeKind::ByVal)?;
    Some((module.types.size(ty), attributes.align().unwrap_or(module.types.align(ty))))
}

impl<'p, H: Host> Machine<'p, H> {
    /// Runs a function until it returns.
    pub(super) fn call_to_completion(&mut self, global: Global, arguments: Vec<Argument>) -> Flow<Concrete> {
        if self.nested_runs == MAX_NESTED_RUNS {
            return Err(unsupported(format_args!("calls from C that nest more than {MAX_NESTED_RUNS} deep")));
        }
        self.nested_runs += 1;
        let floor = self.frames.len();
        let result = self.enter(global, arguments).and_then(|()| {
            loop {
                if let Some(result) = self.step(floor)? {
                    return Ok(result);
                }
            }
        });
        self.nested_runs -= 1;
        result
    }

    /// Begins the current instruction, which is a call.
    pub(super) fn call(&mut self, call: Call<'p>, floor: usize) -> Flow<()> {
        let (module, frame) = (self.module, self.frame());
        let (ty, site) = (frame.function.result_type(frame.inst), &module.call_sites[call.site]);
        let address = match frame.function.def(call.callee) {
            Def::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, call).map(|result| self.complete(result)),
            Def::Constant(callee) if let ConstantKind::InlineAsm(assembly) = &module.constants[callee].kind => {
                let is_barrier = ty == Type::VOID && module.text(assembly.text).trim_ascii().is_empty();
                return is_barrier
                    .then(|| self.complete(Concrete::Poison))
                    .ok_or_else(|| unsupported("inline assembly"));
            }
            _ => defined(frame.operand(call.callee).value, "the callee")?,
        };
        let arguments = self.arguments(call)?;
        let name = |name| String::from_utf8_lossy(module.text(name));
        match self.symbols.callee(address) {
            Callee::Defined(global) => {
                let (result, parameters, _) = self.signature(global);
                let passed = arguments.iter().map(|argument| argument.ty).take(parameters.len());
                if !passed.eq(parameters.iter().copied()) || ty != result && ty != Type::VOID {
                    return Err(undefined(format_args!("the call does not match the type of @{}", self.name(global))));
                } else if site.tail == Tail::Must && site.fixed.is_some() {
                    return Err(unsupported("`musttail` calls that forward variable arguments"));
                } else if site.tail == Tail::Must {
                    self.pop_frame()?;
                }
                self.enter(global, arguments)
            }
            Callee::Routine(routine, name) => self.routine(routine, name, ty, &arguments, floor),
            Callee::Missing(symbol) if module.text(symbol).starts_with(b"llvm.") => {
                Err(unsupported(format_args!("`{}`", name(symbol))))
            }
            Callee::Missing(symbol) => Err(error!("undefined symbol `{}`", name(symbol)).into()),
            Callee::Label(..) => Err(undefined("the callee is a label")),
            Callee::Foreign if site.convention == Convention::WIN64 => Err(unsupported("`win64cc` calls into C")),
            Callee::Foreign => self.call_foreign(address, ty, &arguments).map(|result| self.complete(result)),
        }
    }

    fn arguments(&self, call: Call<'p>) -> Flow<Vec<Argument>> {
        let (module, frame) = (self.module, self.frame());
        let declared = match frame.function.def(call.callee) {
            Def::Global(callee) => module.globals[callee].attributes(),
            _ => AttributeList::EMPTY,
        };
        let argument = |(index, &value)| {
            let lists = [module.call_sites[call.site].attributes, declared];
            let sets = lists.map(|list| module.attributes.of_parameter(list, index));
            let has = |kind| sets.iter().any(|set| set.has(kind));
            let operand = frame.operand(value);
            if has(AttributeKind::NoUndef) && operand.is_poison() {
                return Err(undefined(format_args!("argument {} is poison, but is `noundef`", index + 1)));
            }
            let contents = sets.iter().find_map(|set| by_value(module, set)).map(|(size, align)| {
                Ok::<_, Stop>((self.memory.read(defined(operand.value, "a `byval` argument")?, size)?, align))
            });
            let (value, signed) = (operand.value.clone(), has(AttributeKind::SignExt));
            Ok(Argument { ty: operand.ty, value, signed, contents: contents.transpose()? })
        };
        call.arguments(module).iter().enumerate().map(argument).collect()
    }

    fn enter(&mut self, global: Global, arguments: Vec<Argument>) -> Flow<()> {
        let function = self.bodies[global].as_deref().expect("a program has the body of each definition");
        if self.frames.len() == MAX_CALL_DEPTH {
            return Err(error!("stack overflow: calls nest more than {MAX_CALL_DEPTH} deep").into());
        }
        let (constants, stack_mark) = (self.constants_of(global, function)?, self.memory.stack_mark());
        self.memory.skip(VALUE_STACK_BYTES * function.value_count() as u64)?;
        let (_, parameters, variadic) = self.signature(global);
        let argument_list = variadic.then(|| self.spill(&arguments, parameters.len())).transpose()?;
        let mut registers = Column::filled(function.value_count(), Concrete::Poison);
        for (&parameter, Argument { value, contents, .. }) in function.arguments().iter().zip(arguments) {
            registers[parameter] = match contents {
                None => value,
                Some((bytes, align)) => {
                    let copy = self.memory.push(bytes.data.len() as u64, align.max(Align::at_least(8)))?;
                    self.memory.write(copy, &bytes).map(|()| copy.into())?
                }
            };
        }
        let (inst, serial) = (Inst::at(0), self.steps_left);
        self.frames.push(Frame { global, function, inst, registers, constants, stack_mark, argument_list, serial });
        Ok(())
    }

    pub(super) fn pop_frame(&mut self) -> Flow<()> {
        self.frames.pop().map_or(Ok(()), |frame| self.memory.pop_to(frame.stack_mark))
    }

    /// Returns from the current function. The result is handed back if the caller is not an instruction.
    pub(super) fn leave(&mut self, result: Concrete, floor: usize) -> Flow<Option<Concrete>> {
        let attributes = self.module.globals[self.frame().global].attributes();
        if result == Concrete::Poison && self.module.attributes.of_result(attributes).has(AttributeKind::NoUndef) {
            return Err(undefined("the result is poison, but is `noundef`"));
        }
        self.pop_frame()?;
        if self.frames.len() == floor {
            return Ok(Some(result));
        }
        self.complete(result);
        Ok(None)
    }

    pub(super) fn call_foreign(&mut self, address: u64, ty: Type, arguments: &[Argument]) -> Flow<Concrete> {
        for (index, argument) in arguments.iter().enumerate() {
            if argument.value == Concrete::Poison {
                return Err(undefined(format_args!("argument {} of a call into C is poison", index + 1)));
            }
            // C may be about to fill the buffer.
            let address = argument.value.low() as u64;
            if let Some(region) = self.memory.region(address).filter(|_| argument.ty == Type::PTR) {
                self.memory.clear_poison(address, region.start + region.size - address);
            }
        }
        let returns = abi::returns(self.module, ty).ok_or_else(|| unsupported("this result type in a call into C"))?;
        let (words, host) = (abi::pass(self.module, arguments)?, self.memory.host);
        // C's frames cannot be unwound, so once the program has stopped, callbacks do nothing until C returns.
        let mut stop = None;
        let result = host.call(address, &words, returns, &mut |global, words| {
            let result = stop.is_none().then(|| self.call_from_foreign(global, words));
            result.and_then(|result| result.map_err(|cause| stop = Some(cause)).ok()).unwrap_or_default()
        });
        stop.map_or(Ok(()), Err)?;
        abi::receive_result(self.module, ty, result.ok_or_else(|| undefined("the callee is not a function"))?)
    }

    fn call_from_foreign(&mut self, global: Global, words: &Words) -> Flow<[u64; 2]> {
        let module = self.module;
        let (ty, _, variadic) = self.signature(global);
        if variadic {
            return Err(unsupported(format_args!("calls from C to the variadic @{}", self.name(global))));
        }
        let value = self.call_to_completion(global, abi::receive(module, global, words)?)?;
        let signed = module.attributes.of_result(module.globals[global].attributes()).has(AttributeKind::SignExt);
        abi::pass_result(module, &Argument { signed, ..Argument::plain(ty, value) })
    }
}
