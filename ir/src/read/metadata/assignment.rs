//! Turns assignment tracking into plain debug records, which passes can copy and move freely.
//!
//! An assignment record ties a variable to the store that assigns it, and optimization may have removed the
//! store since. Memory that still receives every assignment is the variable's home. Memory that misses some may
//! be stale, and so may the recorded values, because a callee can write there: that variable is unavailable.

use crate::metadata::Metadata;
use crate::{DebugRecord, DebugRecordKind, Def, Function, HashMap, HashSet, Module, Value};
use alloc::vec::Vec;

/// What a `#dbg_assign` has beyond a `#dbg_value`.
pub struct Assignment {
    /// Its index among the function's debug records.
    pub record: usize,
    pub id: Metadata,
    pub address: Option<Value>,
    pub address_expression: Metadata,
}

/// What a reader gathers from one body.
#[derive(Default)]
pub struct Assignments {
    pub records: Vec<Assignment>,
    /// The ids that some instruction carries.
    pub performed: HashSet<Metadata>,
}

struct Variable {
    in_memory: bool,
    /// A record that covers the whole variable, if every assignment reaches its memory.
    home: Option<usize>,
    missed: bool,
}

fn variable_of(record: &DebugRecord) -> (Metadata, Option<Metadata>) {
    (record.subject, record.location.inlined_at)
}

impl Assignments {
    pub fn clear(&mut self) {
        if !self.records.is_empty() || !self.performed.is_empty() {
            *self = Self::default();
        }
    }

    /// Rewrites the records of `function`, which is complete.
    pub fn resolve(&self, module: &Module, function: &mut Function) {
        if self.records.is_empty() {
            return;
        }
        let records = function.take_debug_records();
        let mut variables = HashMap::default();
        let mut assignments = self.records.iter().enumerate().peekable();
        for (index, (_, record)) in records.iter().enumerate() {
            let unseen = Variable { in_memory: false, home: None, missed: false };
            let variable = variables.entry(variable_of(record)).or_insert(unseen);
            let assignment = assignments.next_if(|(_, assignment)| assignment.record == index);
            let is_live = |address| !matches!(function.def(address), Def::Poison | Def::Undef);
            match assignment.filter(|(_, assignment)| assignment.address.is_some_and(is_live)) {
                Some((number, assignment)) => {
                    variable.in_memory = true;
                    variable.missed |= !self.performed.contains(&assignment.id);
                    variable.home = variable.home.or((!is_fragment(module, record)).then_some(number));
                }
                None => variable.missed = true,
            }
        }
        for (index, (inst, mut record)) in records.into_iter().enumerate() {
            let variable = &variables[&variable_of(&record)];
            if variable.in_memory {
                let home = variable.home.filter(|_| !variable.missed).map(|number| &self.records[number]);
                let Some(home) = home.filter(|home| home.record == index) else { continue };
                record.kind = DebugRecordKind::Declare;
                record.values = home.address.into_iter().collect();
                (record.expression, record.is_list) = (Some(home.address_expression), false);
            }
            function.push_debug_record(inst, record);
        }
    }
}

fn is_fragment(module: &Module, record: &DebugRecord) -> bool {
    record.expression.is_some_and(|expression| module.metadata.node(expression).fragment().is_some())
}
