//! Finds what must outlive a suspension.
//!
//! Little else may be in the frame: once a coroutine is suspended or has freed its frame, the code that is still
//! running must not touch it. So values, and variables that are only loaded and stored, stay on the stack and are
//! *mirrored* in the frame. Only variables whose address matters are *moved* there.

use super::shape::Shape;
use alloc::vec::Vec;
use pilaster_ir::analysis::{Cfg, UseLists};
use pilaster_ir::*;

/// The blocks that all walks over one coroutine may visit. They cost values times blocks at worst.
const MAX_STEPS: u64 = 200_000_000;

pub struct Storage {
    /// Each `alloca` that moves to the frame.
    pub moved: Vec<Value>,
    /// Each value or `alloca` that is mirrored, with the landings that need it.
    pub mirrored: Vec<(Value, Vec<Block>)>,
    /// Whether each block can only run after `llvm.coro.begin`.
    pub has_frame: Column<Block, bool>,
    /// Whether a suspension can follow each block, or ends it.
    pub may_suspend: Column<Block, bool>,
}

/// A search through blocks. A new one forgets the last in constant time.
struct Walk {
    marks: Column<Block, u64>,
    number: u64,
    steps: u64,
    pending: Vec<Block>,
}

impl Walk {
    fn start(&mut self) {
        self.number += 1;
        self.pending.clear();
    }

    /// Marks a block, and says whether that is news.
    fn mark(&mut self, block: Block) -> bool {
        self.steps += 1;
        core::mem::replace(&mut self.marks[block], self.number) != self.number
    }

    fn add(&mut self, blocks: &[Block]) {
        for &block in blocks {
            if self.mark(block) {
                self.pending.push(block);
            }
        }
    }

    /// Whether each block is among `roots` or what `next` leads to from them.
    fn closure<'n>(&mut self, roots: &[Block], next: impl Fn(Block) -> &'n [Block]) -> Column<Block, bool> {
        self.start();
        self.add(roots);
        while let Some(block) = self.pending.pop() {
            self.add(next(block));
        }
        self.marks.iter().map(|&mark| mark == self.number).collect()
    }
}

/// The coroutine, and the same function as it is after a suspension. Both have the same handles.
struct Analysis<'a> {
    module: &'a Module,
    whole: &'a Function,
    resumed: &'a Function,
    whole_uses: UseLists,
    resumed_uses: UseLists,
    resumed_cfg: Cfg,
    /// The blocks that the ramp alone runs, before it has a frame or on its way out of a suspension.
    is_ramp_only: Column<Block, bool>,
    suspends: Column<Block, bool>,
    is_landing: Column<Block, bool>,
    walk: Walk,
}

/// The type and the number of elements of an `alloca` whose size is fixed.
pub fn fixed_allocation(function: &Function, value: Value) -> Option<(Allocation, u64)> {
    let inst = function.defining_inst(value).filter(|&inst| function.opcode(inst) == Opcode::Alloca)?;
    let count = function.as_int(function.operand(inst, 0)).filter(|_| function.block_of(inst) == function.entry())?;
    Some((function.detail(inst), count.try_into().ok()?))
}

pub fn analyse(module: &Module, whole: &Function, resumed: &Function, shape: &Shape) -> Result<Storage> {
    let (cfg, count) = (Cfg::of(whole), whole.block_count().max(resumed.block_count()));
    let mut walk = Walk { marks: Column::filled(count, 0), number: 0, steps: 0, pending: Vec::new() };
    let landings = Vec::from_iter(shape.suspensions.iter().flat_map(|suspension| suspension.landings));
    let ends = Vec::from_iter(shape.suspensions.iter().map(|suspension| suspension.block));
    let before =
        walk.closure(&[whole.entry()], |block| if block == shape.beginning { &[] } else { whole.successors(block) });
    ensure!(ends.iter().all(|&end| !before[end]), "a coroutine can suspend before `llvm.coro.begin`");
    // Cleanups for an exception destroy what is in the frame, so they do not count.
    let leaving = walk.closure(&Vec::from_iter(ends.iter().map(|&end| whole.successors(end)[0])), |block| {
        let successors = whole.successors(block);
        if whole.opcode(whole.terminator(block)) == Opcode::Invoke { &successors[..1] } else { successors }
    });
    let mut storage = Storage {
        moved: Vec::new(),
        mirrored: Vec::new(),
        has_frame: before.iter().map(|&is_before| !is_before).collect(),
        may_suspend: walk.closure(&ends, |block| cfg.predecessors(block)),
    };
    let mut analysis = Analysis {
        module,
        whole,
        resumed,
        whole_uses: UseLists::of(whole),
        resumed_uses: UseLists::of(resumed),
        resumed_cfg: Cfg::of(resumed),
        is_ramp_only: before.iter().zip(leaving.iter()).map(|(before, leaving)| before | leaving).collect(),
        suspends: walk.closure(&ends, |_| &[]),
        is_landing: walk.closure(&landings, |_| &[]),
        walk,
    };
    if let Some(promise) = shape.promise {
        ensure!(
            fixed_allocation(whole, promise).is_some(),
            "the promise of a coroutine must be an `alloca` of fixed size"
        );
    }
    for value in whole.values().filter(|&value| value != shape.frame) {
        let landings = match (whole.def(value), fixed_allocation(whole, value)) {
            (_, Some((allocation, 1))) if shape.promise != Some(value) && analysis.is_plain(value, allocation.ty) => {
                analysis.landings_needing_contents(value)
            }
            (_, Some(_)) => {
                storage.moved.extend(
                    (shape.promise == Some(value) || analysis.must_move(value, &storage.may_suspend)).then_some(value),
                );
                Vec::new()
            }
            (Def::Inst(_) | Def::Argument(_), _) => analysis.landings_needing_value(value)?,
            _ => continue,
        };
        if !landings.is_empty() {
            storage.mirrored.push((value, landings));
        }
        ensure!(
            analysis.walk.steps <= MAX_STEPS,
            "the coroutine is too large: its variables span more than {MAX_STEPS} blocks in all"
        );
    }
    Ok(storage)
}

impl Analysis<'_> {
    /// Whether the variable is only ever loaded and stored as a whole.
    fn is_plain(&self, variable: Value, ty: Type) -> bool {
        let function = self.whole;
        !self.module.types.is_aggregate(ty)
            && self.whole_uses[variable].iter().all(|&used| match function.opcode(used.inst) {
                Opcode::Load => function.result_type(used.inst) == ty,
                Opcode::Store => used.index == 1 && function.ty(function.operand(used.inst, 0)) == ty,
                _ => function.is_lifetime_marker(used.inst),
            })
    }

    fn landings_needing_contents(&mut self, variable: Value) -> Vec<Block> {
        let function = self.resumed;
        self.walk.start();
        // The first access in each block decides: after a store or a marker, what was there before is of no use.
        for used in &self.resumed_uses[variable] {
            let block = function.block_of(used.inst);
            if self.walk.mark(block) && function.opcode(used.inst) == Opcode::Load {
                self.walk.pending.push(block);
            }
        }
        let overwrites = |used: &&analysis::Use| function.opcode(used.inst) != Opcode::Load;
        let written = HashSet::from_iter(
            self.resumed_uses[variable].iter().filter(overwrites).map(|used| function.block_of(used.inst)),
        );
        self.reach_landings(|block| written.contains(&block))
    }

    fn landings_needing_value(&mut self, value: Value) -> Result<Vec<Block>> {
        let function = self.resumed;
        self.walk.start();
        if let Some(definition) = function.defining_inst(value) {
            self.walk.mark(function.block_of(definition));
        }
        for used in self.resumed_uses[value].iter().filter(|used| !function.is_lifetime_marker(used.inst)) {
            let is_phi = function.opcode(used.inst) == Opcode::Phi;
            self.walk.add(&[if is_phi {
                function.targets(used.inst)[used.index as usize]
            } else {
                function.block_of(used.inst)
            }]);
        }
        let landings = self.reach_landings(|_| false);
        let is_dynamic = self.whole.defining_inst(value).is_some_and(|inst| self.whole.opcode(inst) == Opcode::Alloca);
        ensure!(landings.is_empty() || !is_dynamic, "an `alloca` of variable size cannot outlive a suspension");
        ensure!(
            landings.is_empty() || self.module.types.is_sized(function.ty(value)),
            "a token cannot outlive a suspension"
        );
        Ok(landings)
    }

    /// Goes backwards from the pending blocks.
    fn reach_landings(&mut self, stops: impl Fn(Block) -> bool) -> Vec<Block> {
        let mut landings = Vec::new();
        while let Some(block) = self.walk.pending.pop() {
            if self.is_landing[block] {
                landings.push(block);
                continue;
            }
            for &before in self.resumed_cfg.predecessors(block).iter().filter(|&&before| !stops(before)) {
                self.walk.add(&[before]);
            }
        }
        landings
    }

    fn must_move(&mut self, variable: Value, may_suspend: &Column<Block, bool>) -> bool {
        let function = self.whole;
        let (mut escapes, mut is_used_later, mut is_for_ramp, mut precedes_suspension) = (false, false, false, false);
        let (mut pointers, mut seen) = (alloc::vec![variable], HashSet::default());
        while let Some(pointer) = pointers.pop() {
            is_used_later |= self.resumed_uses[pointer].iter().any(|used| !self.resumed.is_lifetime_marker(used.inst));
            for used in self.whole_uses[pointer].iter().filter(|used| !function.is_lifetime_marker(used.inst)) {
                let block = function.block_of(used.inst);
                is_for_ramp |= self.is_ramp_only[block];
                precedes_suspension |= may_suspend[block];
                self.walk.steps += 1;
                match (function.opcode(used.inst), function.intrinsic(used.inst)) {
                    (Opcode::Gep | Opcode::Phi | Opcode::Select, _) => {
                        pointers.extend(function.dest(used.inst).filter(|&derived| seen.insert(derived)))
                    }
                    (Opcode::Load, _) | (_, Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)) => {}
                    (opcode, _) => escapes |= opcode != Opcode::Store || used.index == 0,
                }
            }
        }
        let lives_across = self.lifetime_spans_suspension(variable).unwrap_or(precedes_suspension);
        lives_across && (is_used_later || (escapes && !is_for_ramp))
    }

    /// `None` if the variable has no lifetime markers.
    fn lifetime_spans_suspension(&mut self, variable: Value) -> Option<bool> {
        let function = self.whole;
        let markers = Vec::from_iter(
            self.whole_uses[variable].iter().map(|used| used.inst).filter(|&inst| function.is_lifetime_marker(inst)),
        );
        let starts = |inst: Inst| function.intrinsic(inst) == Some(Intrinsic::LifetimeStart);
        markers.iter().find(|&&marker| starts(marker))?;
        self.walk.start();
        for in_block in markers.chunk_by(|&first, &second| function.block_of(first) == function.block_of(second)) {
            let last = in_block[in_block.len() - 1];
            self.walk.mark(function.block_of(last));
            self.walk.pending.extend(starts(last).then(|| function.block_of(last)));
        }
        while let Some(block) = self.walk.pending.pop() {
            if self.suspends[block] {
                return Some(true);
            }
            self.walk.add(function.successors(block));
        }
        Some(false)
    }
}
