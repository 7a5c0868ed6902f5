//! Copies callees into a caller, all in one rebuild. Linear in the result.
//!
//! The caller keeps its values and blocks. A block that is cut keeps its handle for the first piece, so
//! only phis need to learn of the last one. A landing pad that an inlined `invoke` unwinds to gains edges:
//! its phis and its `landingpad` are written last, in blocks of their own, when all of those are known.

use super::legality::{DEOPT, Traits, is_static_alloca};
use crate::edges::first_after_phis;
use crate::hints::Hints;
use crate::signatures::by_value;
use alloc::vec::Vec;
use pilaster_ir::metadata::{Attachments, InlinedCall, Location};
use pilaster_ir::*;

/// A call, and the body that is to replace it.
pub struct Site<'a> {
    pub call: Inst,
    pub global: Global,
    pub body: &'a Function,
    pub traits: &'a Traits,
}

#[derive(Default)]
pub struct Splicer {
    output: Function,
    tables: Tables,
}

#[derive(Default)]
struct Tables {
    caller_blocks: Column<Block, CallerBlock>,
    caller_phis: Vec<Inst>,
    /// The copies of all callees' fixed allocas and `byval` arguments, the next one last.
    slots: Vec<Value>,
    unwinds: Vec<Unwind>,
    results: Forwarding,
    values: Column<Value, Option<Value>>,
    /// The first and the last piece of the copy of each of the callee's blocks.
    blocks: Column<Block, [Block; 2]>,
    callee_phis: Vec<Inst>,
    operands: Vec<Value>,
    targets: Vec<Block>,
}

#[derive(Clone, Copy)]
struct CallerBlock {
    last_piece: Block,
    /// For a pad that gains edges, the block that gets the rows behind its `landingpad`.
    handler: Option<Block>,
    /// Whether it ends in an `invoke` that is inlined.
    inlines_invoke: bool,
}

/// A new edge that stands for the one from `site` to `pad`.
#[derive(Clone, Copy)]
struct Unwind {
    pad: Block,
    site: Block,
    from: Block,
    /// What a `resume` passes on. It enters behind the `landingpad`.
    exception: Option<Value>,
}

impl Splicer {
    /// Inlines `sites`, which are in program order, and returns whether there are any.
    /// `mark_lifetimes` bounds the callees' allocas, so that they can share stack space.
    pub fn splice(
        &mut self,
        module: &Module,
        hints: &mut Hints,
        caller: &mut Function,
        sites: &[Site<'_>],
        mark_lifetimes: bool,
    ) -> bool {
        if sites.is_empty() {
            return false;
        }
        self.output.start_rebuild(caller);
        if let Some(personality) = sites.iter().find_map(|site| site.traits.personality) {
            self.output.adopt_personality(personality);
        }
        let out = Builder::new(module, &mut self.output, caller.entry());
        Splice { module, caller, out, hints, tables: &mut self.tables, mark_lifetimes }.rebuild(sites);
        self.tables.results.apply(&mut self.output);
        core::mem::swap(caller, &mut self.output);
        true
    }

    /// Returns the storage that the last result was built in.
    pub fn take_back(&mut self, storage: Function) {
        self.output = storage;
    }
}

struct Splice<'a, 'm> {
    module: &'m Module,
    caller: &'a Function,
    out: Builder<'m, 'a>,
    hints: &'a mut Hints,
    tables: &'a mut Tables,
    mark_lifetimes: bool,
}

/// The call being replaced.
struct Frame<'a> {
    callee: &'a Function,
    block: Block,
    /// For an `invoke`, the `landingpad` that it unwinds to.
    pad: Option<Inst>,
    /// The operands of its `deopt` bundle.
    state: SmallVec<[Value; 4]>,
    location: Option<Location>,
    scope: Option<InlinedCall>,
}

impl Splice<'_, '_> {
    fn rebuild(&mut self, sites: &[Site<'_>]) {
        let caller = self.caller;
        self.plan(sites);
        let mut sites = sites.iter().peekable();
        for block in caller.blocks() {
            let mut rows = caller.rows(block).indices();
            let handler = self.tables.caller_blocks[block].handler;
            if handler.is_some() {
                rows.start = first_after_phis(self.caller, block).index() + 1;
            }
            self.out.switch_to(handler.unwrap_or(block));
            for inst in rows.map(Inst::new) {
                self.out.follow(caller, inst);
                if let Some(site) = sites.next_if(|site| site.call == inst) {
                    self.inline(site);
                } else if caller.opcode(inst) == Opcode::Phi {
                    self.tables.caller_phis.push(self.out.copy(caller, inst));
                } else if !is_static_alloca(caller, inst) {
                    self.out.copy(caller, inst);
                }
            }
            self.tables.caller_blocks[block].last_piece = self.out.block();
        }
        for phi in self.tables.caller_phis.drain(..) {
            for source in self.out.function_mut().targets_mut(phi) {
                *source = self.tables.caller_blocks[*source].last_piece;
            }
        }
        self.tables.unwinds.arrange_stably_by_key(|unwind| (unwind.pad, unwind.site));
        for block in caller.blocks() {
            if let Some(handler) = self.tables.caller_blocks[block].handler {
                self.write_pad(block, handler);
            }
        }
        self.tables.unwinds.clear();
    }

    /// Notes the pads that gain edges, and puts all stack slots at the top, ahead of any cut in the entry block.
    fn plan(&mut self, sites: &[Site<'_>]) {
        let (caller, blocks) = (self.caller, &mut self.tables.caller_blocks);
        blocks.reset(
            caller.block_count(),
            CallerBlock { last_piece: caller.entry(), handler: None, inlines_invoke: false },
        );
        for inst in caller.rows(caller.entry()).filter(|&inst| is_static_alloca(caller, inst)) {
            self.out.copy(caller, inst);
        }
        for site in sites {
            if let Some(&pad) = caller.targets(site.call).get(1) {
                blocks[caller.block_of(site.call)].inlines_invoke = true;
                blocks[pad].handler.get_or_insert_with(|| self.out.add_block());
            }
            for index in 0..site.body.arguments().len() {
                if let Some((ty, align)) = by_value(self.module, site.global, index) {
                    self.tables.slots.push(self.out.alloca(ty, align));
                }
            }
            for inst in site.body.rows(site.body.entry()).filter(|&inst| is_static_alloca(site.body, inst)) {
                let count = site.body.operand(inst, 0);
                let count = self.out.function_mut().intern(site.body.ty(count), site.body.def(count));
                self.tables.slots.push(self.out.compute(site.body.operation(inst), &[count]));
            }
        }
        self.tables.slots.reverse();
    }

    fn inline(&mut self, site: &Site<'_>) {
        let (caller, callee, origin) = (self.caller, site.body, self.out.origin);
        let call = caller.call(site.call);
        let mut frame = Frame {
            callee,
            block: caller.block_of(site.call),
            pad: caller.targets(site.call).get(1).map(|&pad| first_after_phis(self.caller, pad)),
            state: call.operands[call.arguments(self.module).len()..].into(),
            location: origin.location,
            scope: None,
        };
        let bounded = self.bind_arguments_and_slots(site);
        let stack = site.traits.grows_stack.then(|| self.out.call_intrinsic(Type::PTR, Intrinsic::StackSave, &[]));
        let result = self.copy_blocks(&mut frame, caller.result_type(site.call));
        self.out.origin = origin;
        for &slot in &bounded {
            self.out.call_intrinsic(Type::VOID, Intrinsic::LifetimeEnd, &[slot]);
        }
        if let Some(Some(stack)) = stack {
            self.out.call_intrinsic(Type::VOID, Intrinsic::StackRestore, &[stack]);
        }
        if let Some(dest) = caller.dest(site.call)
            && !result.is_some_and(|result| self.tables.results.forward(dest, result))
        {
            self.tables.results.forward(dest, self.out.poison(caller.ty(dest)));
        }
        if let Some(&normal) = caller.targets(site.call).first() {
            self.out.br(normal);
        }
    }

    /// Returns the slots whose lifetimes it has started.
    fn bind_arguments_and_slots(&mut self, site: &Site<'_>) -> SmallVec<[Value; 8]> {
        let (callee, tables) = (site.body, &mut *self.tables);
        let mut bounded = SmallVec::<[Value; 8]>::new();
        let mut next_slot = || tables.slots.pop().expect("each slot was planned");
        tables.values.reset(callee.value_count(), None);
        for (index, (&parameter, &argument)) in
            callee.arguments().iter().zip(self.caller.operands(site.call)).enumerate()
        {
            tables.values[parameter] = Some(argument);
            if let Some((ty, _)) = by_value(self.module, site.global, index) {
                let copy = next_slot();
                if self.mark_lifetimes {
                    self.out.call_intrinsic(Type::VOID, Intrinsic::LifetimeStart, &[copy]);
                    bounded.push(copy);
                }
                let size = self.out.int(Type::I64, self.module.types.size(ty) as i64);
                let volatile = self.out.int(Type::I1, 0);
                self.out.call_intrinsic(Type::VOID, Intrinsic::Memcpy, &[copy, argument, size, volatile]);
                tables.values[parameter] = Some(copy);
            }
        }
        let mut marked: Option<HashSet<Value>> = None;
        for inst in callee.rows(callee.entry()).filter(|&inst| is_static_alloca(callee, inst)) {
            let (own, copy) = (callee.dest(inst).expect("an alloca has a result"), next_slot());
            tables.values[own] = Some(copy);
            let starts = callee.insts().filter(|&inst| callee.intrinsic(inst) == Some(Intrinsic::LifetimeStart));
            if self.mark_lifetimes
                && !marked.get_or_insert_with(|| starts.map(|inst| callee.operand(inst, 0)).collect()).contains(&own)
            {
                self.out.call_intrinsic(Type::VOID, Intrinsic::LifetimeStart, &[copy]);
                bounded.push(copy);
            }
        }
        bounded
    }

    /// Copies the callee's rows, leaves the builder where the caller goes on, and returns the result.
    fn copy_blocks(&mut self, frame: &mut Frame<'_>, ty: Type) -> Option<Value> {
        let (callee, entry) = (frame.callee, frame.callee.entry());
        self.tables.blocks.reset(callee.block_count(), [self.out.block(); 2]);
        callee.blocks().skip(1).for_each(|block| self.tables.blocks[block] = [self.out.add_block(); 2]);
        let (mut results, mut sources) = (SmallVec::<[Value; 4]>::new(), SmallVec::<[Block; 4]>::new());
        let (mut join, mut falls_through) = (None, false);
        let mut records = callee.debug_records().iter().peekable();
        for block in callee.blocks() {
            self.out.switch_to(self.tables.blocks[block][0]);
            for inst in callee.rows(block) {
                while let Some((_, record)) = records.next_if(|record| record.0 == inst) {
                    self.copy_record(frame, record);
                }
                self.out.origin = self.origin(frame, inst);
                match callee.opcode(inst) {
                    Opcode::Alloca if block == entry && is_static_alloca(callee, inst) => {}
                    Opcode::Ret => {
                        results.extend(callee.operands(inst).first().map(|&result| self.value(callee, result)));
                        sources.push(self.out.block());
                        falls_through = join.is_none() && inst.index() + 1 == callee.inst_count();
                        if !falls_through {
                            let join = *join.get_or_insert_with(|| self.out.add_block());
                            self.out.origin.attachments = Attachments::EMPTY;
                            self.out.br(join);
                        }
                    }
                    _ => self.copy_row(frame, inst),
                }
            }
            self.tables.blocks[block][1] = self.out.block();
        }
        for phi in self.tables.callee_phis.drain(..) {
            let sources = self.out.function_mut().targets_mut(phi);
            sources.iter_mut().for_each(|source| *source = self.tables.blocks[*source][1]);
        }
        if !falls_through {
            let join = join.unwrap_or_else(|| self.out.add_block());
            self.out.switch_to(join);
        }
        self.out.origin = Origin { location: frame.location, ..Origin::NONE };
        if results.len() > 1 { Some(self.out.phi(ty, &results, &sources)) } else { results.first().copied() }
    }

    #[inline]
    fn value(&mut self, callee: &Function, value: Value) -> Value {
        *self.tables.values[value].get_or_insert_with(|| match callee.def(value) {
            Def::Inst(_) | Def::Unset => self.out.function_mut().add_value(callee.ty(value)),
            def => self.out.function_mut().intern(callee.ty(value), def),
        })
    }

    #[inline]
    fn origin(&mut self, frame: &mut Frame<'_>, inst: Inst) -> Origin {
        let Origin { location, mut attachments } = frame.callee.origin(inst);
        if attachments != Attachments::EMPTY {
            attachments = self.hints.of(self.module, attachments).copied;
            if frame.callee.opcode(inst).is_terminator() {
                attachments = crate::records::without_loop_locations(self.module, attachments);
            }
        }
        let location = location.and_then(|location| frame.relocate(self.module, location)).or(frame.location);
        Origin { location, attachments }
    }

    fn copy_record(&mut self, frame: &mut Frame<'_>, record: &DebugRecord) {
        if let Some(location) = frame.relocate(self.module, record.location) {
            let values = record.values.iter().map(|&value| self.value(frame.callee, value)).collect();
            let next = Inst::new(self.out.function().inst_count());
            self.out.function_mut().push_debug_record(next, DebugRecord { location, values, ..*record });
        }
    }

    fn copy_row(&mut self, frame: &Frame<'_>, inst: Inst) {
        let (module, callee) = (self.module, frame.callee);
        let mut operation = callee.operation(inst);
        self.tables.operands.clear();
        for &operand in callee.operands(inst) {
            let operand = self.value(callee, operand);
            self.tables.operands.push(operand);
        }
        let dest = callee.dest(inst).map(|dest| self.value(callee, dest));
        let Tables { operands, targets, blocks, unwinds, callee_phis, .. } = &mut *self.tables;
        targets.clear();
        targets.extend(callee.targets(inst).iter().map(|&target| blocks[target][0]));
        let pad = frame.pad.map(|pad| (pad, self.caller.block_of(pad)));
        let mut next_piece = None;
        if operation.opcode.is_call() && !frame.state.is_empty() {
            operation.detail = nest_state(module, callee.call(inst), &frame.state, operands).into();
        }
        match (operation.opcode, pad) {
            (Opcode::Phi, _) => {
                targets.copy_from_slice(callee.targets(inst));
                callee_phis.push(Inst::new(self.out.function().inst_count()));
            }
            (Opcode::Call, _) => {
                if callee.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl) {
                    return;
                }
                // Its arguments may now point into the frame that it runs in.
                let site = &module.call_sites[operation.detail.into()];
                if site.tail == Tail::Tail {
                    operation.detail =
                        module.call_sites.intern(CallSiteData { tail: Tail::None, ..site.clone() }).into();
                }
                if let Some((_, pad)) = pad.filter(|_| callee.may_throw(module, inst)) {
                    operation = Operation { opcode: Opcode::Invoke, flags: Flags::NONE, ..operation };
                    targets.extend([*next_piece.insert(self.out.add_block()), pad]);
                    unwinds.push(Unwind { pad, site: frame.block, from: self.out.block(), exception: None });
                }
            }
            (Opcode::LandingPad, Some((outer, _))) => {
                operands.extend_from_slice(self.caller.operands(outer));
                operation.detail = (callee.detail::<bool>(inst) || self.caller.detail(outer)).into();
            }
            (Opcode::Resume, Some((_, pad))) => {
                unwinds.push(Unwind { pad, site: frame.block, from: self.out.block(), exception: Some(operands[0]) });
                let handler = self.tables.caller_blocks[pad].handler.expect("the pad was planned");
                return self.out.br(handler);
            }
            _ => {}
        }
        self.out.emit_as(dest, operation, operands, targets);
        if let Some(block) = next_piece {
            self.out.switch_to(block);
        }
    }

    /// Writes the phis and the `landingpad` of `pad`, and the block where it meets the callees' `resume`s.
    fn write_pad(&mut self, pad: Block, handler: Block) {
        let (caller, landing) = (self.caller, first_after_phis(self.caller, pad));
        let Tables { unwinds, caller_blocks, operands, targets, results, .. } = &mut *self.tables;
        let unwinds = &unwinds[unwinds.partition_point(|unwind| unwind.pad < pad)..];
        let unwinds = &unwinds[..unwinds.partition_point(|unwind| unwind.pad == pad)];
        let of_site = |site| {
            let first = unwinds.partition_point(|unwind| unwind.site < site);
            unwinds[first..].iter().take_while(move |unwind| unwind.site == site)
        };
        let resumes = unwinds.iter().filter_map(|unwind| Some((unwind.exception?, unwind.from)));
        let join = resumes.clone().next().map(|_| self.out.add_block());
        let mut landed = SmallVec::<[Value; 8]>::new();
        self.out.switch_to(pad);
        for inst in caller.phis(pad).chain([landing]) {
            let (operation, own) = (caller.operation(inst), caller.dest(inst).expect("the row has a result"));
            let dest = if join.is_some() { self.out.function_mut().add_value(operation.ty) } else { own };
            landed.push(dest);
            self.out.origin = caller.origin(inst);
            if inst == landing {
                self.out.emit_as(Some(dest), operation, caller.operands(inst), &[]);
                break;
            }
            operands.clear();
            targets.clear();
            for (&value, &site) in caller.operands(inst).iter().zip(caller.targets(inst)) {
                targets.extend(of_site(site).filter(|unwind| unwind.exception.is_none()).map(|unwind| unwind.from));
                targets
                    .extend(Some(caller_blocks[site]).filter(|site| !site.inlines_invoke).map(|site| site.last_piece));
                operands.resize(targets.len(), value);
            }
            if operands.is_empty() {
                results.forward(dest, self.out.poison(operation.ty));
            } else {
                self.out.emit_as(Some(dest), operation, operands, targets);
            }
        }
        self.out.origin.attachments = Attachments::EMPTY;
        self.out.br(join.unwrap_or(handler));
        let Some(join) = join else { return };
        self.out.switch_to(join);
        for (inst, landed) in caller.phis(pad).chain([landing]).zip(landed) {
            let mut entries = Vec::from([(landed, pad)]);
            for (&value, &site) in caller.operands(inst).iter().zip(caller.targets(inst)) {
                entries.extend(
                    of_site(site).filter(|unwind| unwind.exception.is_some()).map(|unwind| (value, unwind.from)),
                );
            }
            if inst == landing {
                entries.extend(resumes.clone());
            }
            let (values, sources): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
            self.out.emit_as(
                caller.dest(inst),
                Operation::new(Opcode::Phi, caller.result_type(inst)),
                &values,
                &sources,
            );
        }
        self.out.br(handler);
        for (_, from) in resumes {
            let output = self.out.function_mut();
            output.targets_mut(output.terminator(from))[0] = join;
        }
    }
}

impl Frame<'_> {
    /// A location in the callee, as it reads in the caller. A call without a location leaves nowhere to put it.
    fn relocate(&mut self, module: &Module, location: Location) -> Option<Location> {
        let call = self.location?;
        Some(
            self.scope
                .get_or_insert_with(|| InlinedCall::new(&module.metadata, call))
                .relocate(&module.metadata, location),
        )
    }
}

/// Puts `outer` ahead of the `deopt` state of `call`, if it has any, in `operands`. Returns the site that goes with them.
fn nest_state(module: &Module, call: Call<'_>, outer: &[Value], operands: &mut Vec<Value>) -> CallSite {
    let (mut site, mut start) = (module.call_sites[call.site].clone(), call.arguments(module).len());
    for bundle in &mut site.bundles {
        if module.text(bundle.tag) == DEOPT {
            operands.splice(start..start, outer.iter().copied());
            bundle.len += outer.len() as u32;
        }
        start += bundle.len as usize;
    }
    module.call_sites.intern(site)
}
