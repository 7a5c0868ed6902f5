//! The form that loop steps rely on: a preheader that only jumps to the header, one latch that is in no inner loop,
//! and exits that only the loop leads to. Where an edge cannot be split, a loop's [`Shape`] says what it lacks.

use super::Nest;
use alloc::vec::Vec;
use pilaster_ir::analysis::Loop;
use pilaster_ir::*;

/// Levels of loops, from the innermost, that are transformed. So a block is looked at a bounded number of times.
const MAX_HEIGHT: u8 = 6;
/// Back edges that get a common latch. An interpreter's dispatch loop has more, and is better left alone.
const MAX_LATCHES: usize = 8;
/// Predecessors of a block that are sorted by the loop that they leave.
const MAX_SORTED_SOURCES: usize = 64;
/// Edges of a switch whose edges are split. Each split looks at all of them.
const MAX_SWITCH_EDGES: usize = 512;
/// Edges out of a loop that is copied. Each may need a phi for each value that leaves.
const MAX_EXITS: usize = 32;

#[derive(Clone)]
pub struct Shape {
    pub id: Loop,
    pub header: Block,
    pub preheader: Block,
    /// The source of the back edge, if there is only one.
    pub latch: Option<Block>,
    /// In reverse post-order, with those of inner loops.
    pub blocks: SmallVec<[Block; 8]>,
    /// The source and the target of each edge that leaves.
    pub exits: SmallVec<[(Block, Block); 4]>,
    pub has_own_exits: bool,
    /// Whether the back edges close its only cycles.
    pub is_innermost: bool,
    /// Whether its blocks may be copied, and its values passed through phis.
    pub is_copyable: bool,
    /// Whether it calls anything but intrinsics that become instructions.
    pub has_calls: bool,
    pub stores_vectors: bool,
    /// What its rows may do, hints aside.
    pub behaviour: Behaviour,
    /// How many rows it had when it was found.
    pub size: usize,
}

impl Shape {
    /// Whether control leaves only along [`Shape::exits`].
    pub fn stays(&self) -> bool {
        !self.behaviour.intersects(Behaviour::THROWS | Behaviour::STALLS)
    }

    /// The block that all exits lead to, and nothing else does.
    pub fn sole_exit(&self) -> Option<Block> {
        let &(_, exit) = self.exits.first()?;
        (self.has_own_exits && self.exits.iter().all(|edge| edge.1 == exit)).then_some(exit)
    }

    /// Whether the latch is the only way out, so that every trip runs to its end.
    pub fn exits_at_latch(&self) -> bool {
        matches!(self.exits[..], [(source, _)] if Some(source) == self.latch) && self.has_own_exits && self.stays()
    }
}

impl Nest<'_, '_> {
    /// Whether each loop is within [`MAX_HEIGHT`].
    fn low_loops(&self) -> Column<Loop, bool> {
        let mut heights = Column::<Loop, u8>::filled(self.loops.all().len(), 0);
        for id in self.loops.all().rev() {
            if let Some(parent) = self.loops.parent(id) {
                heights[parent] = heights[parent].max(heights[id].saturating_add(1));
            }
        }
        heights.iter().map(|&height| height < MAX_HEIGHT).collect()
    }

    /// Adds the missing blocks, and returns whether there were any.
    pub(super) fn bring_into_form(&mut self) -> bool {
        let (is_low, blocks) = (self.low_loops(), self.block_count());
        for index in 0..self.cfg.reverse_post_order().len() {
            let (target, loops) = (self.cfg.reverse_post_order()[index], &*self.loops);
            let headed = loops.innermost(target).filter(|&id| loops.header(id) == target && is_low[id]);
            let left =
                |&source: &Block| loops.innermost(source).filter(|&id| is_low[id] && !loops.contains(id, target));
            let sources = self.cfg.predecessors(target);
            let is_mixed = sources.len() > 1 && sources.iter().any(|source| left(source) != left(&sources[0]));
            if (headed.is_some() || is_mixed) && self.has_splittable_edges(target) {
                let is_back = |source| headed.is_some_and(|id| loops.contains(id, source));
                let edges = sources.iter().map(|source| (left(source), is_back(*source), *source)).collect();
                self.sort_edges(target, edges, headed.is_some());
            }
        }
        self.block_count() != blocks
    }

    fn has_splittable_edges(&self, target: Block) -> bool {
        let is_plain = |&source: &Block| {
            matches!(
                self.opcode(self.terminator(source)),
                Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Invoke
            ) && self.successors(source).len() <= MAX_SWITCH_EDGES
        };
        !self.is_pad(target) && self.cfg.predecessors(target).iter().all(is_plain)
    }

    fn is_pad(&self, block: Block) -> bool {
        let first = self.rows(block).map(|inst| self.opcode(inst)).find(|&opcode| opcode != Opcode::Phi);
        first.is_some_and(|opcode| opcode.effects().contains(Effects::PAD))
    }

    /// Each of `edges` has the loop that it leaves, whether it is a back edge, and its source.
    fn sort_edges(&mut self, target: Block, mut edges: SmallVec<[(Option<Loop>, bool, Block); 8]>, is_header: bool) {
        let mut sides = [SmallVec::<[Block; 8]>::new(), SmallVec::new()];
        let is_few = edges.len() <= MAX_SORTED_SOURCES;
        edges.arrange();
        for group in edges.chunk_by(|first, second| (first.0, first.1) == (second.0, second.1)) {
            let (sources, side) = (SmallVec::<[Block; 8]>::from_iter(group.iter().map(|edge| edge.2)), group[0].1);
            match group[0].0 {
                Some(_) if is_few => sides[usize::from(side)].push(self.funnel(target, sources, side)),
                _ => sides[usize::from(side)].extend(sources),
            }
        }
        let [entries, latches] = sides;
        if is_header && !matches!(entries[..], [only] if self.opcode(self.terminator(only)) == Opcode::Br) {
            self.funnel(target, entries, false);
        }
        if (2..=MAX_LATCHES).contains(&latches.len()) {
            self.funnel(target, latches, true);
        }
    }

    /// Leads the edges from `sources` to `target` through one new block.
    fn funnel(&mut self, target: Block, mut sources: SmallVec<[Block; 8]>, is_latch: bool) -> Block {
        sources.arrange();
        sources.dedup();
        let last = sources[sources.len() - 1];
        let middle = self.editor.add_block_after(last);
        sources.iter().for_each(|&source| self.redirect(source, target, middle));
        self.editor.at(Position::End(middle)).origin = Origin::NONE;
        self.editor.for_each_phi(target, |editor, phi| {
            let (mut values, mut blocks) = (SmallVec::<[Value; 8]>::new(), SmallVec::<[Block; 8]>::new());
            editor.retain_entries(phi, |value, source| {
                let moves = sources.binary_search(&source).is_ok();
                values.extend(moves.then_some(value));
                blocks.extend(moves.then_some(source));
                !moves
            });
            let is_same = values.iter().all(|&value| value == values[0]);
            let value = if is_same { values[0] } else { editor.phi(editor.result_type(phi), &values, &blocks) };
            editor.push_entry(phi, value, middle);
        });
        let Origin { location, attachments } = self.editor.function().origin(self.terminator(last));
        // Back edges may stem from two loops, of which only one has promised to end.
        let must_end = |source| self.property_at(source, "llvm.loop.mustprogress").is_some();
        let is_shared = is_latch && (!must_end(last) || sources.iter().all(|&source| must_end(source)));
        let attachments = self.module().filter_attachments(attachments, |kind, _| is_shared && kind == b"llvm.loop");
        self.editor.origin = Origin { location, attachments };
        self.br(target);
        middle
    }

    pub(super) fn find_shapes(&self) -> Vec<Shape> {
        let mut labelled = Vec::from_iter(self.labels().iter().map(|label| label.1));
        labelled.arrange();
        let is_low = self.low_loops();
        self.loops.all().rev().filter(|&id| is_low[id]).filter_map(|id| self.find_shape(id, &labelled)).collect()
    }

    fn find_shape(&self, id: Loop, labelled: &[Block]) -> Option<Shape> {
        let (header, loops) = (self.loops.header(id), &*self.loops);
        let sources = self.cfg.predecessors(header);
        let mut entries = sources.iter().copied().filter(|&source| !loops.contains(id, source));
        let preheader = entries.next().filter(|&entry| self.opcode(self.terminator(entry)) == Opcode::Br)?;
        let latch = loops.latches(self.cfg, id).next().filter(|_| sources.len() == 2);
        let mut blocks = SmallVec::from_slice(loops.blocks(id));
        blocks.arrange_by_key(|&block| self.cfg.position(block));
        let mut shape = Shape {
            id,
            header,
            preheader: entries.next().is_none().then_some(preheader)?,
            latch: latch.filter(|&latch| loops.innermost(latch) == Some(id)),
            blocks: SmallVec::new(),
            exits: SmallVec::new(),
            has_own_exits: true,
            is_innermost: true,
            is_copyable: true,
            has_calls: false,
            stores_vectors: false,
            behaviour: Behaviour::NONE,
            size: 0,
        };
        for &block in &blocks {
            shape.is_copyable &= labelled.binary_search(&block).is_err();
            self.rows(block).for_each(|inst| self.survey_row(&mut shape, inst));
            for &target in self.successors(block) {
                if loops.contains(id, target) {
                    shape.is_innermost &= target == header || self.cfg.position(target) > self.cfg.position(block);
                } else {
                    shape.exits.push((block, target));
                }
            }
        }
        let is_own =
            |sources: &[Block]| sources.len() <= MAX_EXITS && sources.iter().all(|&source| loops.contains(id, source));
        shape.has_own_exits = shape.exits.iter().all(|&(_, exit)| is_own(self.cfg.predecessors(exit)));
        shape.is_copyable &= shape.exits.len() <= MAX_EXITS
            && shape.exits.iter().all(|&(_, exit)| {
                self.cfg.predecessors(exit).len() <= MAX_SORTED_SOURCES
                    && self.opcode(self.terminator(exit)) != Opcode::CatchSwitch
            });
        Some(Shape { blocks, ..shape })
    }

    #[inline]
    fn survey_row(&self, shape: &mut Shape, inst: Inst) {
        use Opcode::*;
        shape.size += 1;
        match self.opcode(inst) {
            Call | Invoke if self.is_hint(inst) => return,
            Call | Invoke => {
                let (module, call) = (self.module(), self.function().call(inst));
                let has = |kind| call.has_attribute(module, self, kind);
                shape.has_calls |= self.intrinsic(inst).is_none_or(|intrinsic| {
                    matches!(intrinsic, Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)
                        && self.as_int(call.operands[2]).is_none()
                });
                shape.is_copyable &= !has(AttributeKind::NoDuplicate)
                    && !has(AttributeKind::Convergent)
                    && !has(AttributeKind::ReturnsTwice)
                    && self.result_type(inst) != Type::TOKEN;
            }
            IndirectBr | CallBr | Alloca | CatchSwitch | CatchRet | CleanupRet | CatchPad | CleanupPad => {
                shape.is_copyable = false
            }
            Store => shape.stores_vectors |= self.module().types.as_vector(self.ty(self.operand(inst, 0))).is_some(),
            LandingPad => shape.is_copyable &= self.result_type(inst) != Type::TOKEN,
            _ => {}
        }
        shape.behaviour |= self.behaviour(self.module(), inst);
    }
}
