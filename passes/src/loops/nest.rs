//! One edit of a function, with the analyses that all loop steps share.

use super::copy::Copies;
use super::form::Shape;
use crate::alias::{Aliases, Usage, Usages};
use crate::edges::{heads_cycle, may_loop};
use crate::hints::Hints;
use crate::pass::{self, Context, Goal};
use crate::ssa::Ssa;
use crate::{Observer, Pass, Settings, Vectors, dce, denormals, unreachable};
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};
use pilaster_ir::analysis::{Cfg, Dominators, Loops};
use pilaster_ir::*;

/// Rows that copies of loops may add to a function, besides as many as it had.
const SPARE_GROWTH: usize = 2000;

#[derive(Default)]
pub struct Scratch {
    original: Function,
    loops: Loops,
    copies: Copies,
}

/// It dereferences to its editor. As a [`Build`] it folds constants, so a known trip count stays known.
pub struct Nest<'a, 'm> {
    pub editor: Editor<'m, 'a>,
    pub global: Global,
    pub goal: Goal,
    pub vectors: Vectors,
    pub settings: Settings,
    pub cfg: &'a mut Cfg,
    pub dominators: &'a mut Dominators,
    pub loops: &'a mut Loops,
    pub ssa: &'a mut Ssa,
    pub hints: &'a mut Hints,
    pub copies: &'a mut Copies,
    /// The phis that only pass a value out of its loop.
    pub closing_phis: Vec<Value>,
    /// The objects whose stores have left a loop, so that a debugger would find old values in them.
    pub stale_objects: HashSet<Value>,
    /// Whether a step has done more than bring loops into form.
    pub changed: bool,
    /// How many more rows copies of loops may add.
    pub growth: usize,
    /// How many rows the function had.
    pub original_size: usize,
    /// The headers of the vector loops and of those behind them, which are not worth more copies.
    pub finished: HashSet<Block>,
    observer: &'a dyn Observer,
    usages: &'a mut Usages,
    shapes: Option<Rc<[Shape]>>,
}

/// Runs `steps` on the loops of `function`. If they find nothing to do, it stays exactly as it was.
pub fn edit(
    context: &mut Context<'_>,
    scratch: &mut pass::Scratch,
    function: &mut Function,
    steps: fn(&mut Nest<'_, '_>),
) -> bool {
    if !may_loop(function) {
        return false;
    }
    let (module, global, own) = (context.module, context.global, &mut scratch.loops);
    own.original.copy_from(function);
    scratch.usages.compute_if_useful(module, global, function);
    let mut nest = Nest {
        growth: function.inst_count() + SPARE_GROWTH,
        original_size: function.inst_count(),
        finished: HashSet::default(),
        editor: Editor::new(module, function, &mut scratch.edit),
        global,
        goal: goal_of(context),
        vectors: if cfg!(feature = "vectorize") { context.vectors() } else { Vectors::default() },
        cfg: &mut scratch.cfg,
        dominators: &mut scratch.dominators,
        loops: &mut own.loops,
        ssa: &mut scratch.ssa,
        hints: &mut scratch.hints,
        copies: &mut own.copies,
        closing_phis: Vec::new(),
        stale_objects: HashSet::default(),
        changed: false,
        settings: context.settings,
        observer: context.observer,
        usages: &mut scratch.usages,
        shapes: None,
    };
    steps(&mut nest);
    if !nest.changed {
        drop(nest);
        core::mem::swap(function, &mut own.original);
        return false;
    }
    if nest.shapes.is_none() {
        unreachable::prune(&mut nest.editor, nest.cfg);
    }
    nest.reopen();
    let stale_objects = core::mem::take(&mut nest.stale_objects);
    nest.editor.commit();
    dce::sweep(module, &mut scratch.dce, function);
    if !function.debug_records().is_empty() {
        crate::records::evict(function, |object| stale_objects.contains(&object));
        super::closed::forget_unavailable_values(function, &mut scratch.cfg, &mut scratch.dominators);
    }
    true
}

/// Whether some loop may go round without a call. In any other, the loop's own instructions hardly count.
pub fn may_have_tight_loop(function: &Function, cfg: &mut Cfg) -> bool {
    if !may_loop(function) {
        return false;
    }
    cfg.compute(function);
    // The blocks that a header leads to without a call, their own included.
    let mut is_near = Column::<Block, bool>::filled(function.block_count(), false);
    let is_call = |inst| function.opcode(inst).is_call() && function.intrinsic(inst).is_none();
    cfg.reverse_post_order().iter().any(|&block| {
        let is_reached = heads_cycle(cfg, block) || cfg.predecessors(block).iter().any(|&source| is_near[source]);
        is_near[block] = is_reached && !function.rows(block).any(is_call);
        is_near[block] && function.successors(block).iter().any(|&target| is_near[target])
    })
}

pub fn goal_of(context: &Context<'_>) -> Goal {
    let attributes = context.module.function_attributes(context.global);
    let is_small = attributes.has(AttributeKind::OptSize) || attributes.has(AttributeKind::MinSize);
    if is_small && context.settings.goal != Goal::Cheap { Goal::Size } else { context.settings.goal }
}

impl<'m> Nest<'_, 'm> {
    /// The loops that are in form, inner ones first.
    ///
    /// A step may go on with this list after [`Nest::reshaped`], if what it changed lies within another innermost
    /// loop, its preheader and its exits. New blocks then count as outside every loop.
    pub fn shapes(&mut self) -> Rc<[Shape]> {
        if self.shapes.is_none() {
            if unreachable::prune(&mut self.editor, self.cfg) {
                self.cfg.compute_from(&self.editor, self.editor.entry());
            }
            self.find_loops();
            if self.bring_into_form() {
                self.cfg.compute_from(&self.editor, self.editor.entry());
                self.find_loops();
            }
            self.ssa.prepare(self.cfg);
            self.shapes = Some(self.find_shapes().into());
        }
        self.shapes.clone().unwrap_or_default()
    }

    fn find_loops(&mut self) {
        self.dominators.compute(self.cfg);
        self.loops.compute(self.cfg, self.dominators);
    }

    /// Runs `step` as `pass`. The analyses are found first, since all steps share them.
    pub fn part(&mut self, pass: &'static Pass, step: fn(&mut Nest<'_, '_>)) {
        self.shapes();
        let observer = self.observer;
        observer.part(pass, &mut || step(self));
    }

    /// Says that edges have changed.
    pub fn reshaped(&mut self) {
        (self.changed, self.shapes) = (true, None);
    }

    /// Whether edges have changed since the last call of [`Nest::shapes`].
    pub fn is_reshaped(&self) -> bool {
        self.shapes.is_none()
    }

    #[inline]
    pub fn contains(&self, shape: &Shape, block: Block) -> bool {
        block.index() < self.cfg.block_count() && self.loops.contains(shape.id, block)
    }

    /// The row of the loop that defines `value`, if one does.
    #[inline]
    pub fn row_in(&self, shape: &Shape, value: Value) -> Option<Inst> {
        self.defining_inst(value).filter(|&inst| self.contains(shape, self.block_of(inst)))
    }

    #[inline]
    pub fn is_invariant(&self, shape: &Shape, value: Value) -> bool {
        self.row_in(shape, value).is_none()
    }

    /// The rows of the loop, each after those that it uses, phis aside.
    pub fn body<'s>(&'s self, shape: &'s Shape) -> impl Iterator<Item = Inst> + Clone + 's {
        shape.blocks.iter().flat_map(|&block| self.rows(block))
    }

    /// Whether every trip that reaches the back edge passes `block`.
    pub fn is_on_every_trip(&self, shape: &Shape, block: Block) -> bool {
        shape.latch.map_or(block == shape.header, |latch| self.dominators.dominates(block, latch))
    }

    pub fn result(&self, inst: Inst) -> Value {
        self.dest(inst).expect("the row has a result")
    }

    pub fn incoming(&self, phi: Inst, from: Block) -> Value {
        self.operand(phi, self.incoming_index(phi, from).expect("a phi has an entry for each edge"))
    }

    /// Makes new rows go to the end of the loop's preheader.
    pub fn enter_preheader(&mut self, shape: &Shape) {
        let end = self.terminator(shape.preheader);
        self.editor.before(end);
    }

    /// Makes every edge from `from` to `old` lead to `new`. Phis stay as they are.
    pub fn redirect(&mut self, from: Block, old: Block, new: Block) {
        let end = self.terminator(from);
        self.editor.replace_successor(end, old, new);
    }

    /// Says that `value` flows into a new phi. If it is an address, its object is then no longer private.
    pub fn note_merged(&mut self, mut value: Value) {
        while let Some(step) = self.defining_inst(value).filter(|&inst| self.opcode(inst) == Opcode::Gep) {
            value = self.operand(step, 0);
        }
        self.usages.set(value, self.usages.of(value) | Usage::MERGED);
    }

    pub fn aliases(&mut self) -> Aliases<'_> {
        let (module, global) = (self.editor.module(), self.global);
        Aliases { module, global, function: &self.editor, usages: self.usages, hints: self.hints }
    }

    pub fn attributes(&self) -> &'m Attributes {
        self.editor.module().function_attributes(self.global)
    }

    /// The operand of the loop's property `name`, such as `llvm.loop.unroll.count`; 1 if it has none.
    pub fn property(&self, shape: &Shape, name: &str) -> Option<i64> {
        self.property_at(shape.latch?, name)
    }

    /// The same, as the back edge from `latch` has it.
    pub fn property_at(&self, latch: Block, name: &str) -> Option<i64> {
        let list = self.module().attachment(self.attachments(self.terminator(latch)), "llvm.loop")?;
        let is_named = |node: &metadata::Node<'_>| {
            node.element(0).and_then(metadata::Node::string).is_some_and(|own| own == name.as_bytes())
        };
        let property = list.elements().flatten().find(is_named)?;
        Some(property.element(1).and_then(metadata::Node::int).unwrap_or(1))
    }

    /// Whether the row only tells the optimizer something, so that it may be dropped.
    pub fn is_hint(&self, inst: Inst) -> bool {
        matches!(self.intrinsic(inst), Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl))
    }
}

impl<'a, 'm> Deref for Nest<'a, 'm> {
    type Target = Editor<'m, 'a>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.editor
    }
}

impl DerefMut for Nest<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl<'m> Build<'m> for Nest<'_, 'm> {
    fn module(&self) -> &'m Module {
        self.editor.module()
    }

    fn function(&self) -> &Function {
        &self.editor
    }

    fn function_mut(&mut self) -> &mut Function {
        self.editor.function_mut()
    }

    fn emit(&mut self, operation: Operation, operands: &[Value], targets: &[Block]) -> Option<Value> {
        use Opcode::*;
        let module = self.module();
        if operation.ty.is_int()
            && !operation.opcode.has_targets()
            && !denormals::are_among(module, self, operands)
            && let Some(constant) = eval::fold(module, self.function_mut(), operation, operands)
        {
            return Some(constant);
        }
        match (operation.opcode, operands) {
            (Add | Sub | Or, &[x, y]) if self.as_int(y) == Some(0) => Some(x),
            (Add | Or, &[x, y]) if self.as_int(x) == Some(0) => Some(y),
            (Mul | UDiv, &[x, y]) if self.as_int(y) == Some(1) => Some(x),
            _ => self.editor.emit(operation, operands, targets),
        }
    }
}
