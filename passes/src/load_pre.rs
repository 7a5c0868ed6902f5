//! Replaces a load by a phi where each way to it has loaded or stored the value already, round loops too. If one way
//! has not, the load moves there.
//!
//! Each load searches backwards with a fixed budget, so this is linear. The search ends where the address is made:
//! beyond that the same name would mean another address.

use crate::alias::{Aliases, Base, Place, is_plain};
use crate::edges::{incoming, retreats};
use crate::pass::{self, Context};
use crate::simplify;
use alloc::vec::Vec;
use core::ops::Range;
use pilaster_ir::analysis::Cfg;
use pilaster_ir::*;

/// Blocks and accesses looked at for one load.
const MAX_STEPS: u32 = 160;
/// Edges into one join.
const MAX_EDGES: usize = 12;

#[derive(Default)]
pub struct Scratch {
    accesses: Vec<Touch>,
    blocks: Column<Block, BlockData>,
    /// Whether more than one access has this address.
    is_repeated: HashMap<(Base, i64), bool>,
    joins: Vec<Join>,
    sources: Vec<Source>,
    /// Each load that goes, and the join that replaces it.
    replaced: Vec<(Inst, usize)>,
}

/// A load, or a row that writes.
struct Touch {
    inst: Inst,
    /// What a plain load or store touches, and the value that is there afterwards.
    content: Option<(Place, Value)>,
    /// Whether it runs whenever its block is entered.
    is_certain: bool,
}

#[derive(Clone, Default)]
struct BlockData {
    accesses: Range<usize>,
    /// The search that last made a join here, and that join.
    join: (u32, usize),
}

/// A phi to be, with its entries from `first` on in `sources`.
struct Join {
    block: Block,
    ty: Type,
    first: usize,
}

#[derive(Clone, Copy)]
enum Source {
    Value(Value),
    Join(usize),
    /// A copy of this load, from this address.
    Reload(Inst, Base, i64),
}

struct Search<'a> {
    aliases: Aliases<'a>,
    cfg: &'a Cfg,
    tables: &'a mut Scratch,
    number: u32,
    steps: u32,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    if function.next_block(function.entry()).is_none() || !function.opcodes().contains(&Opcode::Load) {
        return false;
    }
    scratch.cfg.compute(function);
    scratch.usages.compute_if_useful(module, global, function);
    let aliases = Aliases { module, global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    let mut search = Search { aliases, cfg: &scratch.cfg, tables: &mut scratch.load_pre, number: 0, steps: 0 };
    search.list_accesses();
    for index in 0..search.tables.accesses.len() {
        let (joins, sources) = (search.tables.joins.len(), search.tables.sources.len());
        match search.replace(index) {
            Some(()) => search.tables.replaced.push((search.tables.accesses[index].inst, joins)),
            None => search.tables.truncate(joins, sources),
        }
    }
    if scratch.load_pre.replaced.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    scratch.load_pre.apply(&mut editor, &scratch.cfg);
    editor.commit();
    true
}

/// Also removes what is redundant without a phi.
pub fn with_numbering(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let changed = simplify::run(context, scratch, function);
    if run(context, scratch, function) {
        simplify::run(context, scratch, function);
        return true;
    }
    changed
}

impl Search<'_> {
    fn list_accesses(&mut self) {
        let (module, function, tables) = (self.aliases.module, self.aliases.function, &mut *self.tables);
        tables.accesses.clear();
        tables.blocks.reset(function.block_count(), BlockData::default());
        tables.is_repeated.clear();
        tables.is_repeated.shrink_to(function.inst_count());
        tables.replaced.clear();
        tables.truncate(0, 0);
        for &block in self.cfg.reverse_post_order() {
            let (start, mut is_certain) = (tables.accesses.len(), true);
            for inst in function.rows(block) {
                let value = match function.opcode(inst) {
                    Opcode::Load if is_plain(function, inst) => function.dest(inst),
                    Opcode::Store if is_plain(function, inst) => Some(function.operand(inst, 0)),
                    _ => {
                        let behaviour = function.behaviour(module, inst);
                        is_certain &= !behaviour.intersects(Behaviour::THROWS | Behaviour::STALLS);
                        if !behaviour.contains(Behaviour::WRITES) {
                            continue;
                        }
                        None
                    }
                };
                let content = value.map(|value| (self.aliases.accessed(inst), value));
                if let Some((place, _)) = content {
                    tables
                        .is_repeated
                        .entry((place.base, place.offset))
                        .and_modify(|flag| *flag = true)
                        .or_insert(false);
                }
                tables.accesses.push(Touch { inst, content, is_certain });
            }
            tables.blocks[block].accesses = start..tables.accesses.len();
        }
    }

    /// Plans the joins that stand for access number `index`, if it is a load that can go.
    fn replace(&mut self, index: usize) -> Option<()> {
        let (function, cfg) = (self.aliases.function, self.cfg);
        let Touch { inst, content: Some((place, value)), is_certain } = self.tables.accesses[index] else {
            return None;
        };
        let (ty, home) = (function.ty(value), function.block_of(inst));
        let phi = self.maker(&place).filter(|&maker| function.opcode(maker) == Opcode::Phi);
        if function.opcode(inst) != Opcode::Load
            || !(phi.is_some() || self.tables.is_repeated[&(place.base, place.offset)])
        {
            return None;
        }
        self.steps = 0;
        let (mut block, mut end) = (home, index);
        loop {
            // What one way in provides, value numbering has found.
            self.scan(self.tables.blocks[block].accesses.start..end, &place, ty)?.is_none().then_some(())?;
            match *cfg.predecessors(block) {
                [only] if !self.is_made_in(&place, block) => {
                    (block, end) = (only, self.tables.blocks[only].accesses.end)
                }
                [] | [_] => return None,
                _ => break,
            }
        }
        let phi = phi.filter(|&phi| function.block_of(phi) == block);
        if phi.is_none() && self.is_made_in(&place, block) {
            return None;
        }
        let (join, first) = self.open_join(block, ty)?;
        let (mut may_reload, mut is_known) = (is_certain && block == home, false);
        for (edge, &source) in cfg.predecessors(block).iter().enumerate() {
            self.number += 1;
            let mut there = place;
            match phi {
                Some(phi) => {
                    there = self.aliases.place(incoming(function, phi, source)?, place.size);
                    (there.offset, there.tag) = (there.offset.wrapping_add(place.offset), place.tag);
                }
                None => self.tables.blocks[block].join = (self.number, join),
            }
            let (joins, sources) = (self.tables.joins.len(), self.tables.sources.len());
            let found = self.at_end(source, &there, ty);
            is_known |= found.is_some();
            self.tables.sources[first + edge] = found.or_else(|| {
                self.tables.truncate(joins, sources);
                let has_room = match function.view(function.terminator(source)) {
                    View::CondBr { then, otherwise, .. } => then != otherwise,
                    view => matches!(view, View::Br(_)),
                };
                (core::mem::take(&mut may_reload)
                    && has_room
                    && cfg.is_reachable(source)
                    && !retreats(cfg, source, block))
                .then_some(Source::Reload(inst, there.base, there.offset))
            })?;
        }
        is_known.then_some(())
    }

    #[inline]
    fn maker(&self, place: &Place) -> Option<Inst> {
        let Base::Value(base) = place.base else { return None };
        self.aliases.function.defining_inst(base)
    }

    #[inline]
    fn is_made_in(&self, place: &Place, block: Block) -> bool {
        self.maker(place).is_some_and(|maker| self.aliases.function.block_of(maker) == block)
    }

    fn open_join(&mut self, block: Block, ty: Type) -> Option<(usize, usize)> {
        let (edges, Scratch { joins, sources, .. }) = (self.cfg.predecessors(block).len(), &mut *self.tables);
        let (join, first) = (joins.len(), sources.len());
        (edges <= MAX_EDGES).then(|| {
            joins.push(Join { block, ty, first });
            sources.resize(first + edges, Source::Join(join));
            (join, first)
        })
    }

    /// The last of these accesses that leaves a value at `place`, if any does. `None` if something else may be there.
    #[inline]
    fn scan(&mut self, accesses: Range<usize>, place: &Place, ty: Type) -> Option<Option<Value>> {
        let (module, function) = (self.aliases.module, self.aliases.function);
        self.steps += 1;
        for Touch { inst, content, .. } in self.tables.accesses[accesses].iter().rev() {
            self.steps += 1;
            let is_clobbered = match content {
                Some((own, value))
                    if (own.base, own.offset, function.ty(*value)) == (place.base, place.offset, ty)
                        && !self.aliases.hints.of(module, function.attachments(*inst)).poisons =>
                {
                    return Some(Some(*value));
                }
                Some((own, _)) => function.opcode(*inst) == Opcode::Store && self.aliases.may_overlap(own, place),
                None => self.aliases.may_write(*inst, place),
            };
            if is_clobbered || self.steps > MAX_STEPS {
                return None;
            }
        }
        (self.steps <= MAX_STEPS).then_some(None)
    }

    /// What `place` holds at the end of `block`.
    fn at_end(&mut self, block: Block, place: &Place, ty: Type) -> Option<Source> {
        if let Some(value) = self.scan(self.tables.blocks[block].accesses.clone(), place, ty)? {
            return Some(Source::Value(value));
        }
        match (self.cfg.predecessors(block), self.tables.blocks[block].join) {
            _ if self.is_made_in(place, block) || !self.cfg.is_reachable(block) => None,
            ([], _) => None,
            (&[only], _) => self.at_end(only, place, ty),
            (_, (number, join)) if number == self.number => Some(Source::Join(join)),
            (predecessors, _) => {
                let (join, first) = self.open_join(block, ty)?;
                self.tables.blocks[block].join = (self.number, join);
                for (edge, &source) in predecessors.iter().enumerate() {
                    self.tables.sources[first + edge] = self.at_end(source, place, ty)?;
                }
                Some(Source::Join(join))
            }
        }
    }
}

impl Scratch {
    fn truncate(&mut self, joins: usize, sources: usize) {
        self.joins.truncate(joins);
        self.sources.truncate(sources);
    }

    fn apply(&self, editor: &mut Editor<'_, '_>, cfg: &Cfg) {
        let phis = Vec::from_iter(self.joins.iter().map(|join| editor.function_mut().add_value(join.ty)));
        let mut reloads = Vec::new();
        for (&Join { block, ty, first }, &phi) in self.joins.iter().zip(&phis) {
            let (predecessors, mut values) = (cfg.predecessors(block), SmallVec::<[Value; MAX_EDGES]>::new());
            for (&from, &source) in predecessors.iter().zip(&self.sources[first..]) {
                let value = match source {
                    Source::Value(value) => value,
                    Source::Join(join) => phis[join],
                    Source::Reload(load, base, offset) => {
                        let value = editor.function_mut().add_value(ty);
                        reloads.push(((from, block), load, base, offset, value));
                        value
                    }
                };
                // Two edges from one block must bring the same value, not just an equal one.
                let twin = predecessors[..values.len()].iter().position(|&earlier| earlier == from);
                values.push(twin.map_or(value, |twin| values[twin]));
            }
            editor.origin = Origin::NONE;
            editor.at(Position::Start(block)).insert(Some(phi), Operation::new(Opcode::Phi, ty), &values, predecessors);
        }
        reloads.arrange_stably_by_key(|reload| reload.0);
        for group in reloads.chunk_by(|first, second| first.0 == second.0) {
            let (from, to) = group[0].0;
            let block = match *editor.successors(from) {
                [then, _] => editor.split_edge(from, usize::from(then != to)),
                _ => from,
            };
            for &(_, load, base, offset, value) in group {
                editor.before(load).position = Position::Before(editor.terminator(block));
                let base = match base {
                    Base::Value(value) => value,
                    Base::Global(global) => editor.global(global),
                };
                let address = editor.offset(base, offset);
                editor.origin = editor.function().origin(load);
                editor.insert(Some(value), editor.operation(load), &[address], &[]);
            }
        }
        for &(load, join) in &self.replaced {
            editor.replace_at_commit(editor.dest(load).expect("a load has a result"), phis[join]);
            editor.erase(load);
        }
    }
}
