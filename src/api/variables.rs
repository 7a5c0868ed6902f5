//! A builder's variables and stack slots, which become rows once the whole graph is known.
//!
//! A read in a block that has not set the variable yields a stand-in. At the end each stand-in is replaced by what
//! reaches its block. A function whose variables never cross an edge pays for no analysis.

use super::Result;
use pilaster_ir::analysis::{Cfg, Dominators};
use pilaster_ir::ssa::{Graph, Ssa};
use pilaster_ir::{Allocation, Block, Build, EditStorage, Editor, Function, Module, Opcode, Operation, Type, Value};
use std::ops::Range;

#[derive(Default)]
pub struct Variables {
    declared: Vec<Declared>,
    names: String,
    /// In the order of the code.
    events: Vec<Event>,
    slots: Vec<(Value, Allocation)>,
    cfg: Cfg,
    dominators: Dominators,
    ssa: Ssa,
}

struct Declared {
    name: Range<usize>,
    ty: Type,
    /// What it holds in the last block that touched it.
    latest: Option<(Block, Value)>,
}

#[derive(Clone, Copy)]
struct Event {
    variable: usize,
    block: Block,
    value: Value,
    is_read: bool,
}

impl Variables {
    pub fn clear(&mut self) {
        self.declared.clear();
        self.names.clear();
        self.events.clear();
        self.slots.clear();
    }

    pub fn declare(&mut self, name: &str, ty: Type) -> usize {
        self.names.push_str(name);
        self.declared.push(Declared { name: self.names.len() - name.len()..self.names.len(), ty, latest: None });
        self.declared.len() - 1
    }

    pub fn name(&self, variable: usize) -> &str {
        &self.names[self.declared[variable].name.clone()]
    }

    pub fn ty(&self, variable: usize) -> Type {
        self.declared[variable].ty
    }

    pub fn set(&mut self, variable: usize, block: Block, value: Value) {
        self.record(Event { variable, block, value, is_read: false });
    }

    pub fn get(&mut self, variable: usize, block: Block, function: &mut Function) -> Value {
        match self.declared[variable].latest {
            Some((latest, value)) if latest == block => value,
            _ => self.record(Event { variable, block, value: function.add_value(self.ty(variable)), is_read: true }),
        }
    }

    fn record(&mut self, event: Event) -> Value {
        self.declared[event.variable].latest = Some((event.block, event.value));
        self.events.push_mut(event).value
    }

    pub fn slot(&mut self, allocation: Allocation, function: &mut Function) -> Value {
        self.slots.push_mut((function.add_value(Type::PTR), allocation)).0
    }

    /// Defines the slots and replaces the stand-ins, in a function whose blocks all have their terminators.
    pub fn place(&mut self, module: &Module, function: &mut Function, storage: &mut EditStorage) -> Result<()> {
        let has_reads = self.events.iter().any(|event| event.is_read);
        if !has_reads && self.slots.is_empty() {
            return Ok(());
        }
        let mut editor = Editor::new(module, function, storage);
        for &(slot, allocation) in &self.slots {
            let one = editor.int(Type::I32, 1);
            editor.insert(Some(slot), Operation::new(Opcode::Alloca, Type::PTR).with_detail(allocation), &[one], &[]);
        }
        let undefined = has_reads.then(|| self.join(&mut editor)).flatten();
        editor.commit();
        match undefined {
            Some(variable) => bail!("the variable `{}` may be read before it is set", self.name(variable)),
            None => Ok(()),
        }
    }

    /// Places the phis. Stops at, and returns, a variable that some way leaves unset.
    fn join(&mut self, editor: &mut Editor<'_, '_>) -> Option<usize> {
        let Self { declared, events, cfg, dominators, ssa, .. } = self;
        cfg.compute_from(editor, editor.entry());
        dominators.compute(cfg);
        ssa.prepare(cfg);
        let graph = Graph { cfg, dominators };
        events.sort_by_key(|event| event.variable);
        let by_variable = events.chunk_by(|first, second| first.variable == second.variable);
        for events in by_variable.filter(|events| events.iter().any(|event| event.is_read)) {
            let (variable, entry) = (events[0].variable, editor.entry());
            let ty = declared[variable].ty;
            let unset = editor.function_mut().add_value(ty);
            ssa.begin(ty);
            ssa.assign(entry, unset);
            for event in events.iter().filter(|event| !event.is_read && cfg.is_reachable(event.block)) {
                ssa.assign(event.block, event.value);
            }
            for read in events.iter().filter(|event| event.is_read) {
                let value = match cfg.is_reachable(read.block) {
                    _ if read.block == entry => unset,
                    true => ssa.at_start(editor.function_mut(), graph, read.block),
                    false => editor.poison(ty),
                };
                if value == unset {
                    return Some(variable);
                }
                editor.replace_at_commit(read.value, value);
            }
            ssa.finish(editor, graph);
            if editor.use_count(unset) > 0 {
                return Some(variable);
            }
        }
        None
    }
}
