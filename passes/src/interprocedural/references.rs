//! Which globals each global refers to, and how. One sweep of each body, on all threads.

use super::calls;
use crate::address::global_and_offset;
use crate::alias::{Usage, Usages};
use crate::inline::direct_callee;
use crate::schedule::{self, Scheduler};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::*;

/// A name that starts with this byte is spelled without it, so another global may have the same symbol.
const VERBATIM: u8 = 1;

#[derive(Clone, Copy)]
pub struct Reference {
    pub to: Global,
    /// How many rows call it as its definition expects.
    pub calls: u32,
    /// Whether it is mentioned in any other way.
    pub takes_address: bool,
    /// What is done with its address, as far as that was followed.
    pub usage: Usage,
}

/// All the references to one global.
#[derive(Clone, Copy, Default)]
pub struct Incoming {
    pub calls: u32,
    /// One of the functions that call it.
    pub caller: Option<Global>,
    pub address_is_taken: bool,
    pub usage: Usage,
    /// Whether something finds it by its name: assembly, or a declaration of the same symbol.
    pub is_named: bool,
}

pub struct References {
    pub from: Column<Global, Box<[Reference]>>,
    pub to: Column<Global, Incoming>,
}

/// How closely each reference is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Mentions,
    Calls,
    Usages,
}

/// One worker's tables.
#[derive(Default)]
pub struct Scratch {
    /// For each value, the operands that name it and the calls among those.
    counts: Column<Value, [u32; 2]>,
    found: Vec<Reference>,
    texts: Vec<Str>,
    seen: HashSet<Constant>,
}

impl References {
    pub fn of(scheduler: &mut Scheduler<'_>, program: &Program) -> Result<Self> {
        Self::find(scheduler, program, Depth::Calls)
    }

    /// Does not tell calls from other mentions, so each counts as taking the address.
    pub fn mentions(scheduler: &mut Scheduler<'_>, program: &Program) -> Result<Self> {
        Self::find(scheduler, program, Depth::Mentions)
    }

    /// Also follows each address to what is done with it.
    pub fn with_usages(scheduler: &mut Scheduler<'_>, program: &Program) -> Result<Self> {
        Self::find(scheduler, program, Depth::Usages)
    }

    fn find(scheduler: &mut Scheduler<'_>, program: &Program, depth: Depth) -> Result<Self> {
        let module = &program.module;
        let of_bodies = scheduler.map(program, &schedule::definitions(program), |worker, global, body| {
            let (scratch, usages) = (&mut worker.scratch.references, &mut worker.scratch.usages);
            match depth == Depth::Usages && !writes_to_read(module, body) {
                true => usages.compute(module, body),
                false => usages.clear(),
            }
            scratch.scan(module, body, usages, depth);
            Ok((scratch.finish(module, global), core::mem::take(&mut scratch.texts)))
        })?;
        let (mut scratch, mut of_bodies) = (Scratch::default(), of_bodies.into_iter().peekable());
        let from =
            Column::from_iter(module.globals.keys().map(|global| match of_bodies.next_if(|row| row.0 == global) {
                Some((_, (references, texts))) => {
                    scratch.texts.extend(texts);
                    references
                }
                None => scratch.finish(module, global),
            }));
        let mut to = Column::filled(module.globals.len(), Incoming::default());
        for (global, references) in from.entries() {
            for reference in references {
                let incoming = &mut to[reference.to];
                incoming.calls = incoming.calls.saturating_add(reference.calls);
                incoming.caller = incoming.caller.or(Some(global).filter(|_| reference.calls > 0));
                incoming.usage |= reference.usage;
                incoming.address_is_taken |= reference.takes_address;
            }
        }
        mark_named(module, &scratch.texts, &mut to);
        Ok(Self { from, to })
    }

    /// Whether nothing but the calls in this module can reach `global`.
    pub fn is_only_called(&self, module: &Module, global: Global) -> bool {
        let incoming = self.to[global];
        module.globals[global].linkage.is_local() && !incoming.address_is_taken && !incoming.is_named
    }
}

/// Whether the body has a load that takes a compare-and-exchange, and so needs writable memory.
fn writes_to_read(module: &Module, body: &Function) -> bool {
    let mut loads = body.insts().filter(|&inst| body.opcode(inst) == Opcode::Load);
    loads.any(|load| body.detail::<Access>(load).is_atomic() && module.types.store_size(body.result_type(load)) > 8)
}

fn mark_named(module: &Module, texts: &[Str], to: &mut Column<Global, Incoming>) {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    let texts = texts.iter().map(|&text| module.text(text)).chain([&module.assembly[..]]);
    let words = texts.flat_map(|text| text.split(|byte| !is_in_name(byte))).filter(|word| !word.is_empty());
    let verbatim = module.globals.iter().filter_map(|data| module.name(data.name).strip_prefix(&[VERBATIM]));
    let names = HashSet::from_iter(words.chain(verbatim));
    if names.is_empty() {
        return;
    }
    for (global, data) in module.globals.entries() {
        let name = module.name(data.name);
        to[global].is_named = match name.strip_prefix(&[VERBATIM]) {
            Some(_) => true,
            None => names.contains(name),
        };
    }
}

impl Scratch {
    fn scan(&mut self, module: &Module, body: &Function, usages: &Usages, depth: Depth) {
        self.counts.reset(body.value_count(), [0; 2]);
        body.operand_pool().iter().for_each(|&operand| self.counts[operand][0] += 1);
        if depth != Depth::Mentions {
            for call in calls(body).filter(|&call| direct_callee(module, body, call).is_some()) {
                self.counts[body.call(call).callee][1] += 1;
            }
        }
        for value in body.values().filter(|&value| body.is_constant(value)) {
            let (def, [all, calls]) = (body.def(value), self.counts[value]);
            match (def, global_and_offset(module, def)) {
                _ if all == 0 => {}
                (_, Some((to, _))) => {
                    let usage = if body.ty(value) == Type::PTR { usages.of(value) } else { Usage::ANY };
                    self.found.push(Reference { to, calls, takes_address: all > calls, usage });
                }
                (Def::Constant(constant), _) => self.search(module, constant),
                _ => {}
            }
        }
    }

    /// Adds what `global` itself refers to, and returns all that was found.
    fn finish(&mut self, module: &Module, global: Global) -> Box<[Reference]> {
        module.globals[global].constants().for_each(|constant| self.search(module, constant));
        if !self.seen.is_empty() {
            // Clearing takes the time of the capacity, which one large table would leave to all that follow.
            self.seen = HashSet::default();
        }
        self.found.drain(..).collect()
    }

    fn search(&mut self, module: &Module, constant: Constant) {
        use ConstantKind::*;
        match module.constants[constant].kind {
            Global(to) | BlockAddress(to, _) | DsoLocalEquivalent(to) | NoCfi(to) => {
                self.found.push(Reference { to, calls: 0, takes_address: true, usage: Usage::ANY });
            }
            Symbol(name) => self.texts.push(name),
            InlineAsm(ref assembly) => self.texts.push(assembly.text),
            Aggregate(_) | Splat(_) | Expression(_) if self.seen.insert(constant) => {
                module.parts(constant).iter().for_each(|&part| self.search(module, part));
            }
            _ => {}
        }
    }
}
