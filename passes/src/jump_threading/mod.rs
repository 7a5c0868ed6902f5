//! Sends an edge straight to the block that it is known to lead on to.
//!
//! From each edge into a join, [`route`] follows the branches that the edge decides. All routes are found on the
//! unchanged function. Then each is copied into one new block, and the values that now have several definitions
//! are joined by phis. No route passes the head of a cycle, so loops keep their one entry.
//! Linear but for the joining: routes are short.

mod route;

use crate::edges::{self, heads_cycle, incoming, is_redirectable};
use crate::pass::{self, Context};
use crate::ssa::{Graph, Ssa};
use crate::unreachable;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::analysis::{Cfg, Use};
use pilaster_ir::*;

/// The rows that may be copied to save a branch. Markers are free, and a call counts as several.
const MAX_COST: u8 = 6;
const CALL_COST: u8 = 3;
/// Rows of any kind in a copied block.
const MAX_ROWS: usize = 48;

#[derive(Default)]
pub struct Scratch {
    /// What it costs to copy each block that may be copied.
    costs: Column<Block, Option<u8>>,
    threads: Vec<Thread>,
    /// The blocks that each thread passes, and then the one that it reaches.
    routes: Vec<Block>,
    /// Each `select` that is to become a branch, with the block whose phi takes it.
    unfolded: Vec<(Inst, Block)>,
    knowledge: route::Knowledge,
    renamed: Column<Value, Option<Value>>,
    copies: Vec<Copied>,
    made: Vec<Value>,
    is_passed: Column<Block, bool>,
    /// For the source of a thread, the block that it has just been led away from.
    left: Column<Block, Option<Block>>,
    uses: Vec<Use>,
}

struct Thread {
    source: Block,
    /// Where the first block's phis are likely to have the edge.
    entry: usize,
    route: Range<usize>,
}

/// A second definition of a value.
struct Copied {
    original: Value,
    home: Block,
    copy: Value,
    block: Block,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let changed = round(context, scratch, function);
    if changed && !scratch.jump_threading.unfolded.is_empty() {
        round(context, scratch, function);
    }
    changed
}

fn round(context: &Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, own) = (context.module, &mut scratch.jump_threading);
    own.unfolded.clear();
    if !function.opcodes().iter().any(|opcode| matches!(opcode, Opcode::CondBr | Opcode::Switch)) {
        return false;
    }
    scratch.cfg.compute(function);
    scratch.dominators.compute(&scratch.cfg);
    own.plan(context, function, Graph { cfg: &scratch.cfg, dominators: &scratch.dominators });
    if own.threads.is_empty() && own.unfolded.is_empty() {
        return false;
    }
    let has_records = !function.debug_records().is_empty();
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    own.apply(&mut editor);
    own.unfolded.iter().for_each(|&(select, join)| unfold(&mut editor, select, join));
    let has_pruned = unreachable::prune(&mut editor, &mut scratch.cfg);
    let copied = HashSet::from_iter(own.copies.iter().filter(|_| has_records).map(|copied| copied.original));
    own.copies.retain(|copied| editor.use_count(copied.original) > 0 && scratch.cfg.is_reachable(copied.block));
    if !own.copies.is_empty() {
        if has_pruned {
            scratch.cfg.compute_from(&editor, editor.entry());
        }
        scratch.dominators.compute(&scratch.cfg);
        own.join_copies(&mut editor, &mut scratch.ssa, Graph { cfg: &scratch.cfg, dominators: &scratch.dominators });
    }
    own.drop_unused_copies(&mut editor);
    editor.commit();
    if !copied.is_empty() {
        crate::records::confine(function, |value| copied.contains(&value));
    }
    true
}

fn copy_cost(module: &Module, function: &Function, cfg: &Cfg, block: Block) -> Option<u8> {
    let (rows, terminator) = (function.rows(block), function.terminator(block));
    if rows.len() > MAX_ROWS || !is_redirectable(function, terminator) || heads_cycle(cfg, block) {
        return None;
    }
    let (condition, mut cost) = (function.operands(terminator).first().copied(), 0);
    for inst in rows.take_while(|&inst| inst != terminator) {
        let is_unique = |kind| function.call(inst).has_attribute(module, function, kind);
        cost += match function.opcode(inst) {
            _ if function.result_type(inst) == Type::TOKEN => return None,
            Opcode::Phi => 0,
            Opcode::Call if function.is_lifetime_marker(inst) => 0,
            Opcode::Call if is_unique(AttributeKind::NoDuplicate) || is_unique(AttributeKind::Convergent) => {
                return None;
            }
            Opcode::Call if function.intrinsic(inst).is_none() => CALL_COST,
            opcode if opcode == Opcode::Alloca || opcode.effects().contains(Effects::PAD) => return None,
            Opcode::ICmp if function.dest(inst) == condition => 0,
            _ => 1,
        };
    }
    Some(cost).filter(|&cost| cost <= MAX_COST)
}

impl Scratch {
    fn plan(&mut self, context: &Context<'_>, function: &Function, graph: Graph<'_>) {
        let (module, cfg) = (context.module, graph.cfg);
        self.costs.reset(function.block_count(), None);
        for &block in cfg.reverse_post_order() {
            self.costs[block] = copy_cost(module, function, cfg, block);
        }
        self.threads.clear();
        self.routes.clear();
        let null_is_valid = module.function_attributes(context.global).has(AttributeKind::NullPointerIsValid);
        let mut explorer = route::Explorer {
            module,
            function,
            graph,
            costs: &self.costs,
            knowledge: &mut self.knowledge,
            null_is_valid,
        };
        for &join in cfg.reverse_post_order() {
            if cfg.predecessors(join).len() < 2 || !explorer.leads_to_branch(join) {
                continue;
            }
            let sources = function.phis(join).next().map_or(cfg.predecessors(join), |phi| function.targets(phi));
            let first = self.threads.len();
            for (entry, &source) in sources.iter().enumerate() {
                if !cfg.is_reachable(source) || !is_redirectable(function, function.terminator(source)) {
                    continue;
                } else if let Some(route) = explorer.follow(source, entry, join) {
                    let start = self.routes.len();
                    self.routes.extend(route);
                    self.threads.push(Thread { source, entry, route: start..self.routes.len() });
                } else {
                    self.unfolded.extend(explorer.deciding_select(source, entry, join).map(|select| (select, join)));
                }
            }
            self.threads[first..].arrange_stably_by_key(|thread| &self.routes[thread.route.clone()]);
        }
    }

    fn apply(&mut self, editor: &mut Editor<'_, '_>) {
        let Self { threads, routes, renamed, copies, left, made, is_passed, .. } = self;
        let route = |thread: &Thread| &routes[thread.route.clone()];
        renamed.reset(editor.value_count(), None);
        copies.clear();
        is_passed.reset(editor.block_count(), false);
        threads.iter().flat_map(|thread| route(thread).iter().rev().skip(1)).for_each(|&block| is_passed[block] = true);
        // Copying reads the phi entries that redirecting removes.
        let mut blocks = Vec::with_capacity(threads.len());
        for group in threads.chunk_by(|first, second| route(first) == route(second)) {
            let block = copy_route(editor, group, route(&group[0]), is_passed, renamed, copies);
            blocks.resize(blocks.len() + group.len(), block);
        }
        made.extend(copies.iter().map(|copied| copied.copy));
        left.reset(editor.block_count(), None);
        let mut blocks = blocks.into_iter();
        for group in threads.chunk_by(|first, second| route(first)[0] == route(second)[0]) {
            let join = route(&group[0])[0];
            for (thread, block) in group.iter().zip(&mut blocks) {
                editor.replace_successor(editor.terminator(thread.source), join, block);
                left[thread.source] = Some(join);
            }
            editor.for_each_phi(join, |editor, phi| editor.retain_entries(phi, |_, from| left[from] != Some(join)));
        }
    }

    /// Most copies only served a branch that is gone.
    fn drop_unused_copies(&mut self, editor: &mut Editor<'_, '_>) {
        self.made.drain(..).rev().for_each(|copy| editor.erase_if_dead(copy));
    }

    /// Gives each use of a copied value the definition that reaches it.
    fn join_copies(&mut self, editor: &mut Editor<'_, '_>, ssa: &mut Ssa, graph: Graph<'_>) {
        ssa.prepare(graph.cfg);
        self.copies.arrange_stably_by_key(|copied| copied.original);
        for group in self.copies.chunk_by(|first, second| first.original == second.original) {
            let Copied { original, home, .. } = group[0];
            let place = |editor: &Editor<'_, '_>, Use { inst, index }| match editor.opcode(inst) {
                Opcode::Phi => editor.targets(inst)[index as usize],
                _ => editor.block_of(inst),
            };
            self.uses.clear();
            self.uses.extend(editor.uses(original).filter(|&user| place(editor, user) != home));
            if self.uses.is_empty() {
                continue;
            }
            ssa.begin(editor.ty(original));
            if graph.cfg.is_reachable(home) {
                ssa.assign(home, original);
            }
            group.iter().for_each(|copied| ssa.assign(copied.block, copied.copy));
            for &user in &self.uses {
                let block = place(editor, user);
                let value = match editor.opcode(user.inst) {
                    Opcode::Phi => ssa.at_end(editor.function_mut(), graph, block),
                    _ => ssa.at_start(editor.function_mut(), graph, block),
                };
                editor.set_operand(user.inst, user.index as usize, value);
            }
            ssa.finish(editor, graph);
        }
    }
}

/// Makes one block that does for `threads` what `route` does. Nothing leads to it yet.
fn copy_route(
    editor: &mut Editor<'_, '_>,
    threads: &[Thread],
    route: &[Block],
    is_passed: &Column<Block, bool>,
    renamed: &mut Column<Value, Option<Value>>,
    copies: &mut Vec<Copied>,
) -> Block {
    let (module, block, first_copy) = (editor.module(), editor.add_block_after(threads[0].source), copies.len());
    let sources = SmallVec::<[Block; 4]>::from_iter(threads.iter().map(|thread| thread.source));
    let (&target, passed) = route.split_last().expect("a route has an end");
    for (step, &home) in passed.iter().enumerate() {
        let (mut next, terminator) = (editor.first(home), editor.terminator(home));
        while let Some(inst) = next {
            next = editor.next(inst);
            let mut records = SmallVec::<[DebugRecord; 1]>::new();
            editor.retain_debug_records(inst, |record| {
                records.push(record.clone());
                true
            });
            let rename = |value: Value| renamed.get(value).copied().flatten().unwrap_or(value);
            for mut record in records {
                record.values.iter_mut().for_each(|value| *value = rename(*value));
                editor.at(Position::End(block)).add_debug_record(record);
            }
            editor.origin = editor.function().origin(inst);
            let operation = editor.operation(inst);
            let copy = match operation.opcode {
                _ if inst == terminator => None,
                Opcode::Phi => {
                    let entry = |thread: &Thread| match step {
                        0 => route::entry_of(editor, inst, thread.source, thread.entry),
                        _ => incoming(editor, inst, passed[step - 1]).expect("a phi has an entry for each edge"),
                    };
                    let values = SmallVec::<[Value; 4]>::from_iter(threads.iter().map(entry));
                    // A value that has copies on other routes must stay an operand, to be joined like any other.
                    let is_single =
                        editor.defining_inst(values[0]).is_none_or(|inst| !is_passed[editor.block_of(inst)]);
                    match renamed.get(values[0]).copied().flatten() {
                        Some(inside) => Some(inside),
                        None if is_single && values.iter().all(|&value| value == values[0]) => Some(values[0]),
                        None => editor.at(Position::Start(block)).emit(operation, &values, &sources),
                    }
                }
                _ => {
                    let operands = SmallVec::<[Value; 8]>::from_iter(editor.operands(inst).iter().copied().map(rename));
                    editor.at(Position::End(block)).emit(operation, &operands, &[])
                }
            };
            if let Some((original, copy)) = editor.dest(inst).zip(copy) {
                renamed[original] = Some(copy);
                copies.push(Copied { original, home, copy, block });
            }
        }
    }
    editor.origin.attachments = module.filter_attachments(editor.origin.attachments, |kind, _| kind == b"llvm.loop");
    editor.at(Position::End(block)).br(target);
    edges::copy_entry(editor, target, passed[passed.len() - 1], block);
    copies[first_copy..].iter().for_each(|copied| renamed[copied.original] = None);
    block
}

/// Gives each arm of `select` an edge of its own to `join`.
fn unfold(editor: &mut Editor<'_, '_>, select: Inst, join: Block) {
    let (source, chosen) = (editor.block_of(select), editor.dest(select));
    if chosen.is_none_or(|chosen| editor.use_count(chosen) != 1) {
        return;
    }
    let [condition, then, otherwise] = [0, 1, 2].map(|index| editor.operand(select, index));
    let (jump, side) = (editor.terminator(source), editor.add_block_after(source));
    editor.before(jump).at(Position::End(side)).br(join);
    editor.for_each_phi(join, |editor, phi| {
        let entry = editor.incoming_index(phi, source).expect("a phi has an entry for each edge");
        let value = editor.operand(phi, entry);
        editor.push_entry(phi, if Some(value) == chosen { then } else { value }, side);
        if Some(value) == chosen {
            editor.set_operand(phi, entry, otherwise);
        }
    });
    let branch = editor.rewrite(jump, Operation::new(Opcode::CondBr, Type::VOID), &[condition], &[side, join]);
    let attachments = editor.attachments(select);
    editor.function_mut().set_attachments(branch, attachments);
}
