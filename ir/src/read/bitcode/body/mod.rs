//! Decoding one function's block straight into its columns.

mod annotations;
mod arithmetic;
mod calls;
mod control;
mod memory;
mod plain_calls;
mod shortcuts;
mod values;

use super::codes::{block, function as code, name};
use super::constants::ConstantTable;
use super::fields::{Fields, invalid};
use super::stream::{Entry, Record, Span};
use super::{Tables, labels};
use crate::read::{BodyDecoder, upgrade};
use crate::*;
use alloc::vec::Vec;
use shortcuts::Shortcuts;

pub struct Decoder<'a> {
    tables: &'a Tables<'a>,
    module: &'a Module,
    record: Record,
    shortcuts: Shortcuts,
    scratch: Scratch,
}

/// What a decoder keeps from body to body, so that it seldom allocates.
#[derive(Default)]
struct Scratch {
    ids: values::ValueIds,
    constants: ConstantTable,
    operands: Vec<Value>,
    targets: Vec<Block>,
    calls: calls::Calls,
    plain_calls: plain_calls::PlainCalls,
    annotations: annotations::Annotations,
    /// The numbers of the file's instructions that did not become rows, in order.
    dropped: Vec<usize>,
    /// The rows that have not been seen to be plain, unless an upgrade has changed the body since.
    doubtful: Vec<Inst>,
    is_upgraded: bool,
}

/// One body, while it is decoded.
struct Body<'d> {
    tables: &'d Tables<'d>,
    module: &'d Module,
    function: &'d mut Function,
    scratch: &'d mut Scratch,
    /// Where the next row goes. After the last terminator there is no such block.
    block: Block,
    /// The type that the function returns.
    result: Type,
    /// More values or blocks than this cannot fit the body's bits.
    capacity: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(tables: &'a Tables<'a>, module: &'a Module) -> Self {
        let shortcuts = Shortcuts::new(tables.stream.abbreviations(block::FUNCTION));
        Self { tables, module, record: Record::default(), shortcuts, scratch: Scratch::default() }
    }
}

impl BodyDecoder for Decoder<'_> {
    fn decode(&mut self, global: Global, function: &mut Function) -> Result<()> {
        let Self { tables, module, ref mut record, ref shortcuts, ref mut scratch } = *self;
        let Some(&Some(span)) = tables.bodies.get(global) else { bail!("the function has no body") };
        function.clear();
        scratch.ids.restart(tables.constants.end());
        scratch.constants.restart(0);
        scratch.calls.restart();
        scratch.annotations.restart(global);
        scratch.dropped.clear();
        scratch.doubtful.clear();
        let capacity = ((span.end - span.start) / 2).min(MAX_ROWS);
        let mut body = Body { tables, module, function, scratch, block: Block::at(0), result: Type::VOID, capacity };
        body.read(global, span, record, shortcuts).map_err(|error| error.in_global(global))
    }

    fn doubtful_rows(&self) -> Option<&[Inst]> {
        (!self.scratch.is_upgraded).then_some(&self.scratch.doubtful)
    }
}

impl Body<'_> {
    fn read(&mut self, global: Global, span: Span, record: &mut Record, shortcuts: &Shortcuts) -> Result<()> {
        let signature = self.module.types.as_function(self.module.globals[global].value_type);
        let (result, parameters, _) = signature.unwrap_or((Type::VOID, &[], false));
        self.result = result;
        self.tables.stream.prefetch(span);
        for &ty in parameters {
            self.scratch.ids.push(self.function.add_argument(ty), ty, ty.is_common());
        }
        let (mut cursor, mut has_foreign_labels) = (self.tables.stream.enter(span), !self.tables.announces_labels());
        loop {
            if cfg!(feature = "speed") {
                self.common_records(&mut cursor, span, shortcuts)?;
            }
            match cursor.next(record)? {
                Entry::Record(code::LABEL_USERS) => has_foreign_labels = true,
                Entry::Record(code) => self.record(code, Fields(record))?,
                Entry::Block(span) => self.inner_block(span, record)?,
                Entry::End => break,
            }
        }
        let is_closed = self.function.opcodes().last().is_some_and(|opcode| opcode.is_terminator());
        let complete = is_closed && self.block.index() == self.function.block_count();
        ensure!(complete, "the body ends before its last block does");
        ensure!(self.function.inst_count() <= MAX_ROWS, "the function has more than {MAX_ROWS} instructions");
        ensure!(self.scratch.ids.is_complete(), "an operand names a value that is never defined");
        self.add_labels(global, has_foreign_labels)?;
        if self.tables.options.keeps_debug_info() {
            self.scratch.annotations.assignments.resolve(self.module, self.function);
        }
        let has_old_asm_goto = !self.tables.announces_labels() && !self.function.labels().is_empty();
        let has_old_constants = self.tables.constants.outdated || self.scratch.constants.outdated;
        self.scratch.is_upgraded = self.tables.has_outdated_calls || has_old_constants || has_old_asm_goto;
        if self.scratch.is_upgraded {
            upgrade::body(self.module, self.function)?;
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn record(&mut self, code: u32, fields: Fields<'_>) -> Result<()> {
        match code {
            code::LOAD | code::ATOMIC_LOAD => self.load(fields, code == code::ATOMIC_LOAD),
            code::STORE | code::ATOMIC_STORE => self.store(fields, code == code::ATOMIC_STORE),
            code::ALLOCA => self.alloca(fields),
            code::GEP => self.gep(fields),
            code::FENCE => self.fence(fields),
            code::CMPXCHG => self.compare_and_swap(fields),
            code::ATOMIC_RMW => self.read_modify_write(fields),
            code::VA_ARG => self.va_arg(fields),
            code::BINARY => self.binary(fields),
            code::UNARY => self.unary(fields),
            code::FREEZE => self.freeze(fields),
            code::CAST => self.cast(fields),
            code::COMPARE => self.compare(fields),
            code::SELECT => self.select(fields),
            code::EXTRACT_ELEMENT => self.extract_element(fields),
            code::INSERT_ELEMENT => self.insert_element(fields),
            code::SHUFFLE => self.shuffle(fields),
            code::EXTRACT_VALUE => self.extract_value(fields),
            code::INSERT_VALUE => self.insert_value(fields),
            code::CALL => self.call(fields),
            code::INVOKE => self.invoke(fields),
            code::CALL_BR => self.call_branch(fields),
            code::BUNDLE => self.bundle(fields),
            code::DECLARE_BLOCKS => self.declare_blocks(fields),
            code::BR => self.branch(fields),
            code::RET => self.leave(Opcode::Ret, fields),
            code::RESUME => self.leave(Opcode::Resume, fields),
            code::UNREACHABLE => self.leave(Opcode::Unreachable, fields),
            code::SWITCH => self.switch(fields),
            code::INDIRECT_BR => self.indirect_branch(fields),
            code::PHI => self.phi(fields),
            code::LANDING_PAD => self.landing_pad(fields),
            code::CATCH_PAD => self.funclet_pad(Opcode::CatchPad, fields),
            code::CLEANUP_PAD => self.funclet_pad(Opcode::CleanupPad, fields),
            code::CATCH_RET => self.funclet_exit(Opcode::CatchRet, fields),
            code::CLEANUP_RET => self.funclet_exit(Opcode::CleanupRet, fields),
            code::CATCH_SWITCH => self.catch_switch(fields),
            code::LOCATION | code::SAME_LOCATION | code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => {
                self.debug_record(code, fields)
            }
            _ => bail!("unknown instruction record {code}"),
        }
    }

    /// Appends a row that has a result and no targets.
    fn compute(&mut self, operation: Operation, operands: &[Value]) -> Result<()> {
        let dest = self.define(operation.ty)?;
        self.append(operation, Some(dest), operands, &[])
    }

    fn append(
        &mut self,
        operation: Operation,
        dest: Option<Value>,
        operands: &[Value],
        targets: &[Block],
    ) -> Result<()> {
        self.doubt_unless(false);
        self.function.push_open_row(operation, dest, operands, targets);
        self.finish_row(operation.opcode, dest)
    }

    /// Appends a row whose operands and targets have been gathered in the scratch lists.
    #[inline(never)]
    fn append_gathered(&mut self, operation: Operation) -> Result<()> {
        let dest = if operation.ty == Type::VOID { None } else { Some(self.define(operation.ty)?) };
        self.doubt_unless(false);
        self.function.push_open_row(operation, dest, &self.scratch.operands, &self.scratch.targets);
        self.finish_row(operation.opcode, dest)
    }

    /// Leaves the next row to the verifier, unless it is plain.
    #[cfg_attr(feature = "speed", inline(always))]
    fn doubt_unless(&mut self, is_plain: bool) {
        if !is_plain {
            self.scratch.doubtful.push(Inst::new(self.function.inst_count()));
        }
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn finish_row(&mut self, opcode: Opcode, dest: Option<Value>) -> Result<()> {
        if opcode.is_terminator() {
            ensure!(self.block.index() < self.function.block_count(), "an instruction lies outside any block");
            self.close_block(dest.is_some());
        }
        Ok(())
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn close_block(&mut self, terminator_has_result: bool) {
        self.function.close_block(self.block);
        self.scratch.ids.end_block(self.block.index() == 0, terminator_has_result);
        self.block = Block::at(self.block.number() + 1);
    }

    #[cfg_attr(feature = "speed", inline(always))]
    fn start_gathering(&mut self) {
        self.scratch.operands.clear();
        self.scratch.targets.clear();
    }

    /// Notes that the instruction that is being read gets no row.
    fn drop_instruction(&mut self) {
        self.scratch.dropped.push(self.function.inst_count() + self.scratch.dropped.len());
    }

    /// The row of the file's instruction number `id`, if it has one.
    fn row_of(&self, id: u64) -> Option<Inst> {
        let row = id as usize - self.scratch.dropped.binary_search(&(id as usize)).err()?;
        (row < self.function.inst_count()).then(|| Inst::new(row))
    }

    fn inner_block(&mut self, span: Span, record: &mut Record) -> Result<()> {
        match span.id {
            block::CONSTANTS => self.constants(span, record),
            block::VALUE_NAMES if self.tables.options.names => self.names(span, record),
            _ => self.metadata_block(span, record),
        }
    }

    fn names(&mut self, span: Span, record: &mut Record) -> Result<()> {
        let (mut cursor, mut text) = (self.tables.stream.enter(span), Vec::new());
        while let Some(code) = cursor.next_record(record)? {
            let id = Fields(record).take()?;
            text.clear();
            text.extend(record.bytes(1));
            let name = Some(self.module.string(&text)).filter(|_| !text.is_empty());
            match code {
                name::VALUE => {
                    let value = self.scratch.ids.get(id as usize).filter(|&value| !self.function.is_constant(value));
                    self.function.set_value_name(value.ok_or_else(|| invalid("number of a named value"))?, name);
                }
                name::BLOCK => self.function.set_block_name(self.target(id)?, name),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_labels(&mut self, global: Global, has_foreign_labels: bool) -> Result<()> {
        let mut found = core::mem::take(&mut self.scratch.constants.labels);
        // The search also makes sure that the owners of this body's foreign labels will know of them.
        if has_foreign_labels || found.iter().any(|label| label.0 != global) {
            found.extend(labels::of(self.tables.foreign_labels()?, global));
        }
        found.extend(labels::of(&self.tables.constants.labels, global));
        labels::sort(&mut found);
        for &(_, label) in labels::of(&found, global) {
            self.function.add_label(label, self.target(label.number().into())?);
        }
        Ok(())
    }
}
