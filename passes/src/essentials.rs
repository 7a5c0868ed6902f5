//! What every level needs, or programs fail to link: `alwaysinline` and the constant intrinsics.
//!
//! A callee is decoded on demand, has its own such calls inlined, and is kept for later callers. What a
//! function becomes never depends on what was kept.

use crate::inline::{Site, Splicer, Traits, direct_callee, grant_freedoms, is_forced};
use crate::schedule::{self, Scheduler};
use crate::{constant_intrinsics, hints::Hints};
use alloc::boxed::Box;
use alloc::vec::Vec;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::read::BodyDecoder;
use pilaster_ir::*;

/// Rows of callees that a worker keeps from one function to the next.
const MAX_KEPT_ROWS: usize = 1 << 17;
/// The size past which a function's remaining calls stay calls. Nested inlining can grow exponentially.
const MAX_GROWN_ROWS: usize = 1 << 22;

/// Replaces a function by the verified body of a global.
type Decode<'a> = dyn FnMut(Global, &mut Function) -> Result<()> + 'a;

/// One worker's state for the functions of one module.
#[derive(Default)]
pub struct Essentials {
    callees: Column<Global, State>,
    kept: Vec<Global>,
    kept_rows: usize,
    /// Whether a callee was met again within itself. What is kept then depends on where the cycle was entered.
    met_cycle: bool,
    splicer: Splicer,
    hints: Hints,
    edit: EditStorage,
    cfg: Cfg,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Absent,
    Open,
    Ready(Box<(Function, Traits)>),
}

impl Essentials {
    /// Lowers `function`, the body of `global`, and says whether that may have changed it. For most functions this is one
    /// look at each call among `rows`, which must have all that are not plain.
    pub fn run(
        &mut self,
        module: &Module,
        global: Global,
        function: &mut Function,
        rows: &[Inst],
        decode: &mut Decode<'_>,
    ) -> Result<bool> {
        let (mut inlines, mut asks) = (false, false);
        for &inst in rows.iter().filter(|&&inst| matches!(function.opcode(inst), Opcode::Call | Opcode::Invoke)) {
            match function.def(function.call(inst).callee) {
                Def::Intrinsic(intrinsic) => asks |= constant_intrinsics::is_question(intrinsic),
                Def::Global(callee) => inlines |= is_forced(module, function, inst, callee),
                _ => {}
            }
        }
        if (inlines && self.inline(module, global, function, decode)?) || asks {
            constant_intrinsics::lower(module, &mut self.edit, &mut self.cfg, function);
        }
        Ok(inlines || asks)
    }

    fn inline(
        &mut self,
        module: &Module,
        global: Global,
        function: &mut Function,
        decode: &mut Decode<'_>,
    ) -> Result<bool> {
        self.callees.resize(module.globals.len(), State::Absent);
        let own = core::mem::replace(&mut self.callees[global], State::Open);
        let changed = self.prepare_callees(module, function, decode).map(|()| self.splice(module, global, function));
        self.callees[global] = own;
        if changed.is_err() || core::mem::take(&mut self.met_cycle) || self.kept_rows > MAX_KEPT_ROWS {
            self.kept.drain(..).for_each(|callee| self.callees[callee] = State::Absent);
            self.kept_rows = 0;
        }
        changed
    }

    /// Makes every callee that `root` must inline ready, depth first.
    fn prepare_callees(&mut self, module: &Module, root: &Function, decode: &mut Decode<'_>) -> Result<()> {
        let (mut stack, mut root_row) = (Vec::<(Global, Function, usize)>::new(), 0);
        loop {
            let (body, row) = stack.last_mut().map_or((root, &mut root_row), |(_, body, row)| (&*body, row));
            let next = forced_calls(module, body, *row).find(|&(_, callee)| {
                self.met_cycle |= matches!(self.callees[callee], State::Open);
                matches!(self.callees[callee], State::Absent)
            });
            if let Some((inst, callee)) = next {
                *row = inst.index() + 1;
                let mut body = Function::default();
                decode(callee, &mut body).map_err(|error| error.in_global(callee))?;
                self.callees[callee] = State::Open;
                self.kept.push(callee);
                stack.push((callee, body, 0));
            } else if let Some((callee, mut body, _)) = stack.pop() {
                if self.splice(module, callee, &mut body) {
                    // The splicer's buffers are as large as the largest function so far.
                    let compact = body.compact_copy();
                    self.splicer.take_back(core::mem::replace(&mut body, compact));
                }
                self.kept_rows += body.inst_count();
                let traits = Traits::of(module, callee, &body);
                self.callees[callee] = State::Ready(Box::new((body, traits)));
            } else {
                return Ok(());
            }
        }
    }

    fn splice(&mut self, module: &Module, global: Global, function: &mut Function) -> bool {
        let (mut sites, mut rows) = (Vec::new(), function.inst_count());
        let mut personality = function.personality(module, global);
        for (call, callee) in forced_calls(module, function, 0) {
            if let State::Ready(ready) = &self.callees[callee]
                && let (body, traits) = &**ready
                && rows + body.inst_count() <= MAX_GROWN_ROWS
                && traits.fits(module, global, personality, function, call)
            {
                rows += body.inst_count();
                personality = personality.or(traits.personality);
                sites.push(Site { call, global: callee, body, traits });
            }
        }
        self.splicer.splice(module, &mut self.hints, function, &sites, false)
    }
}

fn calls(function: &Function, first: usize) -> impl Iterator<Item = Inst> {
    let rows = function.opcodes().iter().enumerate().skip(first);
    rows.filter(|(_, opcode)| matches!(opcode, Opcode::Call | Opcode::Invoke)).map(|(row, _)| Inst::new(row))
}

fn forced_calls(module: &Module, function: &Function, first: usize) -> impl Iterator<Item = (Inst, Global)> {
    calls(function, first).filter_map(move |inst| {
        let callee = direct_callee(module, function, inst)?;
        is_forced(module, function, inst, callee).then_some((inst, callee))
    })
}

/// The pass over a whole program.
pub(crate) fn always_inline(scheduler: &mut Scheduler<'_>, program: &mut Program) -> Result<bool> {
    let module = &program.module;
    let list = |_: &mut _, caller, body: &Function| {
        Ok(Vec::from_iter(forced_calls(module, body, 0).map(|(_, callee)| (callee, caller))))
    };
    let calls = Vec::from_iter(
        scheduler.map(program, &schedule::definitions(program), list)?.into_iter().flat_map(|found| found.1),
    );
    grant_freedoms(program, &calls);
    let (module, mut callers) = (&program.module, Vec::from_iter(calls.iter().map(|call| call.1)));
    callers.dedup();
    let results = parallel::map(callers, Essentials::default, |essentials, global| {
        let (mut bodies, mut function) = (&program.bodies, Function::default());
        bodies.decode(global, &mut function)?;
        essentials.inline(module, global, &mut function, &mut |callee, body| bodies.decode(callee, body))?;
        Ok((global, Box::new(function.compact_copy())))
    });
    let changed = !results.is_empty();
    for (global, body) in results.into_iter().collect::<Result<Vec<_>>>()? {
        schedule::set_body(program, global, body);
    }
    Ok(changed)
}
