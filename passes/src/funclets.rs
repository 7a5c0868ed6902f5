//! Prepares a function with Windows exception pads for code generation, where each funclet is a function of its own.
//!
//! Every block is given to one funclet: one that several reach is copied for each, and SSA form is repaired for the
//! values of the copies. What cannot run in its funclet becomes `unreachable`. Then the phis of pads go to the stack,
//! as the unwinder keeps no registers. Linear in the result.

use crate::edges::first_after_phis;
use crate::pass::{Context, Scratch};
use crate::ssa::Graph;
use crate::unreachable;
use alloc::vec::Vec;
use pilaster_ir::analysis::Use;
use pilaster_ir::*;

/// The pad that starts a funclet, or none for the function's own code.
type Funclet = Option<Value>;

/// A block, as one funclet runs it.
#[derive(Clone, Copy)]
struct Version {
    funclet: Funclet,
    block: Block,
    /// The first row that cannot run here.
    cut: Option<Inst>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut Scratch, function: &mut Function) -> bool {
    if !function.opcodes().iter().any(|opcode| matches!(opcode, Opcode::CatchSwitch | Opcode::CleanupPad)) {
        return false;
    }
    let (module, old) = (context.module, function.clone());
    function.start_rebuild(&old);
    let mut copier = Copier {
        module,
        old: &old,
        versions: Column::filled(old.block_count(), Vec::new()),
        blocks: HashMap::default(),
    };
    let edges = copier.colour(function);
    let definitions = copier.copy(function, &edges);
    repair(module, scratch, function, &definitions);
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    demote_pad_phis(&mut editor);
    editor.commit();
    true
}

fn pad_of(function: &Function, block: Block) -> Option<Inst> {
    Some(first_after_phis(function, block)).filter(|&inst| function.opcode(inst).effects().contains(Effects::PAD))
}

struct Copier<'a> {
    module: &'a Module,
    old: &'a Function,
    versions: Column<Block, Vec<Version>>,
    blocks: HashMap<(Block, Funclet), Block>,
}

/// For each new block, the old and the new source of each edge to it.
type Edges = Column<Block, Vec<[Block; 2]>>;

impl Copier<'_> {
    /// The funclet that an edge from `terminator`, in `funclet`, leads into.
    fn entered(&self, terminator: Inst, funclet: Funclet, target: Block) -> Funclet {
        let old = self.old;
        let parent = |pad: Value| {
            old.defining_inst(pad).map(|inst| old.operand(inst, 0)).filter(|&parent| !old.is_constant(parent))
        };
        match pad_of(old, target) {
            Some(pad) => old.dest(pad),
            None if old.opcode(terminator) == Opcode::CatchRet => parent(old.operand(terminator, 0)).and_then(parent),
            None => funclet,
        }
    }

    fn belongs(&self, inst: Inst, funclet: Funclet) -> bool {
        let (module, old) = (self.module, self.old);
        match old.opcode(inst) {
            Opcode::Ret => funclet.is_none(),
            Opcode::CatchRet | Opcode::CleanupRet => funclet == Some(old.operand(inst, 0)),
            Opcode::Call | Opcode::Invoke => {
                let call = old.call(inst);
                let mut bundled = call.operands[call.arguments(module).len()..].iter().copied();
                let mut bundles = module.call_sites[call.site].bundles.iter();
                let named = bundles.find_map(|bundle| {
                    let last = bundled.by_ref().take(bundle.len as usize).last();
                    last.filter(|_| module.text(bundle.tag) == b"funclet")
                });
                let is_inline = match old.def(call.callee) {
                    Def::Intrinsic(_) => !old.may_throw(module, inst),
                    Def::Global(callee) => {
                        module.global_name(callee).starts_with(b"llvm.") && !old.may_throw(module, inst)
                    }
                    Def::Constant(callee) => matches!(module.constants[callee].kind, ConstantKind::InlineAsm(_)),
                    _ => false,
                };
                named == funclet || is_inline
            }
            _ => true,
        }
    }

    /// Finds the versions of each block. The first keeps the block's handle.
    fn colour(&mut self, new: &mut Function) -> Edges {
        let (old, mut edges) = (self.old, Edges::new());
        let mut pending = Vec::from([(old.entry(), None, None)]);
        while let Some((original, funclet, edge)) = pending.pop() {
            if !self.blocks.contains_key(&(original, funclet)) {
                let block = if self.versions[original].is_empty() { original } else { new.add_block() };
                let (terminator, cut) =
                    (old.terminator(original), old.rows(original).find(|&inst| !self.belongs(inst, funclet)));
                self.blocks.insert((original, funclet), block);
                self.versions[original].push(Version { funclet, block, cut });
                let targets = old.targets(terminator).iter().filter(|_| cut.is_none()).rev();
                pending.extend(
                    targets.map(|&target| (target, self.entered(terminator, funclet, target), Some([original, block]))),
                );
            }
            edges.grown_to(self.blocks[&(original, funclet)], Vec::new()).extend(edge);
        }
        edges
    }

    /// Writes all versions. Returns each value that has several definitions, with these; uses in other blocks
    /// still name the value itself.
    fn copy(&self, new: &mut Function, edges: &Edges) -> Vec<(Value, Block, Value)> {
        let (old, mut definitions) = (self.old, Vec::new());
        let mut out = Builder::new(self.module, new, old.entry());
        for original in old.blocks() {
            for &Version { funclet, block, cut } in &self.versions[original] {
                let mut local = HashMap::<Value, Value>::default();
                out.switch_to(block);
                for inst in old.rows(original) {
                    out.follow(old, inst);
                    if Some(inst) == cut {
                        out.unreachable();
                        break;
                    }
                    let (operands, targets): (Vec<_>, Vec<_>) = if old.opcode(inst) == Opcode::Phi {
                        let values = HashMap::<_, _>::from_iter(old.targets(inst).iter().zip(old.operands(inst)));
                        edges[block].iter().map(|[source, copy]| (*values[source], *copy)).unzip()
                    } else {
                        let operands = old.operands(inst).iter().map(|operand| *local.get(operand).unwrap_or(operand));
                        let targets = old
                            .targets(inst)
                            .iter()
                            .map(|&target| self.blocks[&(target, self.entered(inst, funclet, target))]);
                        (operands.collect(), targets.collect())
                    };
                    let mut dest = old.dest(inst);
                    if let Some(value) = dest.filter(|_| self.versions[original].len() > 1) {
                        let copy = *dest.insert(out.function_mut().add_value(old.ty(value)));
                        out.function_mut().set_value_name(copy, old.value_name(value));
                        local.insert(value, copy);
                        definitions.push((value, block, copy));
                    }
                    out.origin = old.origin(inst);
                    out.emit_as(dest, old.operation(inst), &operands, &targets);
                }
            }
        }
        definitions.arrange_stably_by_key(|definition| definition.0);
        definitions
    }
}

fn repair(module: &Module, scratch: &mut Scratch, function: &mut Function, definitions: &[(Value, Block, Value)]) {
    let Scratch { cfg, dominators, ssa, edit, .. } = scratch;
    cfg.compute(function);
    dominators.compute(cfg);
    ssa.prepare(cfg);
    let mut editor = Editor::new(module, function, edit);
    let graph = Graph { cfg, dominators };
    for versions in definitions.chunk_by(|first, second| first.0 == second.0) {
        let value = versions[0].0;
        ssa.begin(editor.ty(value));
        versions.iter().for_each(|&(_, block, copy)| ssa.assign(block, copy));
        for Use { inst, index } in Vec::from_iter(editor.uses(value)) {
            let (block, source) = (
                editor.block_of(inst),
                (editor.opcode(inst) == Opcode::Phi).then(|| editor.targets(inst)[index as usize]),
            );
            let reaching = match source {
                Some(source) => ssa.at_end(editor.function_mut(), graph, source),
                None => ssa.at_start(editor.function_mut(), graph, block),
            };
            editor.set_operand(inst, index as usize, reaching);
        }
        ssa.finish(&mut editor, graph);
    }
    unreachable::prune(&mut editor, cfg);
    editor.commit();
}

fn demote_pad_phis(editor: &mut Editor<'_, '_>) {
    let module = editor.module();
    let is_pad = |editor: &Editor<'_, '_>, block| {
        editor
            .rows(block)
            .find(|&inst| editor.opcode(inst) != Opcode::Phi)
            .is_some_and(|inst| editor.opcode(inst).effects().contains(Effects::PAD))
    };
    let is_switch = |editor: &Editor<'_, '_>, block| editor.opcode(editor.terminator(block)) == Opcode::CatchSwitch;
    let blocks = Vec::from_iter(editor.blocks());
    let mut predecessors = Column::<Block, Vec<Block>>::filled(editor.block_count(), Vec::new());
    blocks
        .iter()
        .for_each(|&block| editor.successors(block).iter().for_each(|&target| predecessors[target].push(block)));
    let phis =
        Vec::from_iter(blocks.iter().filter(|&&block| is_pad(editor, block)).flat_map(|&block| editor.phis(block)));
    let mut slots = Vec::new();
    for &phi in &phis {
        let (ty, entry) = (editor.result_type(phi), editor.entry());
        editor.at(Position::Start(entry)).origin = Origin::NONE;
        let (slot, align) = (editor.alloca(ty, module.types.align(ty)), module.types.align(ty));
        let entries = |editor: &Editor<'_, '_>, phi| {
            Vec::from_iter(editor.operands(phi).iter().copied().zip(editor.targets(phi).iter().copied()))
        };
        let (mut pending, mut seen) = (entries(editor, phi), HashSet::default());
        while let Some((value, source)) = pending.pop() {
            match editor.defining_inst(value) {
                _ if matches!(editor.def(value), Def::Undef | Def::Poison) || !seen.insert((value, source)) => {}
                // A block that ends in a `catchswitch` has no room for a store.
                _ if !is_switch(editor, source) => editor.before(editor.terminator(source)).store(value, slot, align),
                Some(inner) if editor.block_of(inner) == source => pending.extend(entries(editor, inner)),
                _ => pending.extend(predecessors[source].iter().map(|&earlier| (value, earlier))),
            }
        }
        slots.push((editor.dest(phi).expect("a phi has a result"), editor.block_of(phi), slot));
    }
    phis.into_iter().for_each(|phi| editor.erase(phi));
    for (value, block, slot) in slots {
        let (ty, align) = (editor.ty(value), module.types.align(editor.ty(value)));
        if !is_switch(editor, block) {
            let loaded = editor.at(editor.body_start(block)).load(ty, slot, align);
            editor.replace_all_uses(value, loaded);
            continue;
        }
        let mut at_ends = HashMap::default();
        for Use { inst, index } in Vec::from_iter(editor.uses(value)) {
            let loaded = match editor.targets(inst).get(index as usize).filter(|_| editor.opcode(inst) == Opcode::Phi) {
                Some(&source) => *at_ends.entry(source).or_insert_with(|| {
                    // A value that is loaded in a funclet is lost when that returns.
                    let leaves = editor.opcode(editor.terminator(source)) == Opcode::CatchRet;
                    let source = if leaves { editor.split_edge(source, 0) } else { source };
                    editor.before(editor.terminator(source)).load(ty, slot, align)
                }),
                None => editor.before(inst).load(ty, slot, align),
            };
            editor.set_operand(inst, index as usize, loaded);
        }
    }
}
