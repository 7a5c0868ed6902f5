//! Joins stores to neighbouring addresses into one vector store, with as much as is alike of what they store.
//!
//! A tree of bundles, one scalar for each lane, grows from the stores towards their operands. A vector row stands
//! behind the last of its scalars. A scalar that something else uses stays as well, and so counts as no saving.
//! Each tree and each search is bounded.

use crate::Vectors;
use crate::alias::{Aliases, Base, Usages, is_plain};
use crate::hints::Hints;
use crate::loops::{call_cost, lane_bits};
use crate::pass::{self, Context};
use crate::scalarize::splat;
use alloc::vec::Vec;
use pilaster_ir::Opcode::*;
use pilaster_ir::*;

const MAX_DEPTH: u32 = 12;
const MAX_BUNDLES: usize = 64;
/// Rows between the first and the last access of a bundle.
const MAX_DISTANCE: usize = 200;
const MAX_LANES: usize = 16;
/// Instructions that a tree of integers must save. A wide load of what was just stored in parts stalls, and integer
/// fields mostly were.
const MIN_INTEGER_GAIN: i32 = 3;

type Scalars = SmallVec<[Value; 4]>;

/// A store: the first row of its block with that base, its type's size and its offset decide the order.
#[derive(Clone, Copy)]
struct Seed {
    group: Inst,
    offset: i64,
    store: Inst,
}

struct Bundle {
    scalars: Scalars,
    form: Form,
}

enum Form {
    /// The scalars are put into lanes.
    Gathered,
    /// One load, and the lane of it that each scalar is.
    Loaded(SmallVec<[u32; 4]>),
    /// One operation on these earlier bundles.
    Computed(SmallVec<[usize; 3]>),
}

struct Packer<'a, 'm> {
    editor: Editor<'m, 'a>,
    global: Global,
    vectors: Vectors,
    usages: &'a Usages,
    hints: &'a mut Hints,
    stores: SmallVec<[Inst; 4]>,
    bundles: Vec<Bundle>,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, global) = (context.module, context.global);
    let runs =
        runs_of_stores(&Aliases { module, global, function, usages: &Usages::default(), hints: &mut scratch.hints });
    let vectors = if runs.is_empty() { Vectors::default() } else { context.vectors() };
    if vectors.register_bits == 0 || module.function_attributes(global).has(AttributeKind::NoImplicitFloat) {
        return false;
    }
    scratch.usages.compute_if_useful(module, global, function);
    let (editor, stores, bundles) = (Editor::new(module, function, &mut scratch.edit), SmallVec::new(), Vec::new());
    let mut packer =
        Packer { editor, global, vectors, usages: &scratch.usages, hints: &mut scratch.hints, stores, bundles };
    let mut changed = false;
    for run in &runs {
        let (bits, mut rest) =
            (module.types.bits(packer.editor.ty(packer.editor.operand(run[0], 0))) as usize, &run[..]);
        while rest.len() > 1 {
            let most = rest.len().min(MAX_LANES).min(vectors.register_bits as usize / bits);
            let mut widths = (1..=most.ilog2()).rev().map(|log| 1 << log).filter(|lanes| lanes * bits >= 64);
            let packed = widths.find(|&lanes| packer.pack(&rest[..lanes]));
            (changed, rest) = (changed || packed.is_some(), &rest[packed.unwrap_or(1)..]);
        }
    }
    packer.editor.commit();
    changed
}

/// The stores of each block that write one type to consecutive addresses, lowest first.
fn runs_of_stores(aliases: &Aliases<'_>) -> Vec<Vec<Inst>> {
    let (function, types) = (aliases.function, &aliases.module.types);
    let (mut runs, mut seeds, mut groups) = (Vec::new(), Vec::new(), HashMap::<(Base, Type), Inst>::default());
    for block in function.blocks() {
        let stores = function.rows(block).filter(|&inst| function.opcode(inst) == Store);
        if stores.clone().nth(1).is_none() {
            continue;
        }
        let ty = |store| function.ty(function.operand(store, 0));
        for store in stores.filter(|&store| is_plain(function, store) && lane_bits(ty(store)) > Some(1)) {
            let place = aliases.place(function.operand(store, 1), 0);
            seeds.push(Seed {
                group: *groups.entry((place.base, ty(store))).or_insert(store),
                offset: place.offset,
                store,
            });
        }
        seeds.arrange_stably_by_key(|seed| (seed.group, seed.offset));
        let follows = |first: &Seed, second: &Seed| {
            first.group == second.group
                && second.offset.wrapping_sub(first.offset) as u64 == types.size(ty(first.store))
        };
        let long = seeds.chunk_by(follows).filter(|run| run.len() > 1);
        runs.extend(long.map(|run| Vec::from_iter(run.iter().map(|seed| seed.store))));
        seeds.clear();
        groups.clear();
        groups.shrink_to(MAX_BUNDLES);
    }
    runs
}

impl Packer<'_, '_> {
    fn aliases(&mut self) -> Aliases<'_> {
        let (module, global) = (self.editor.module(), self.global);
        Aliases { module, global, function: &self.editor, usages: self.usages, hints: self.hints }
    }

    fn pack(&mut self, stores: &[Inst]) -> bool {
        self.stores = stores.into();
        self.bundles.clear();
        let scalars = Scalars::from_iter(stores.iter().map(|&store| self.editor.operand(store, 0)));
        let least_gain = if self.editor.ty(scalars[0]).is_float() { 1 } else { MIN_INTEGER_GAIN };
        let root = self.add(scalars.clone(), 0);
        if self.gain(root) < least_gain || !self.can_sink(stores) {
            return false;
        }
        let last = stores.iter().copied().max().expect("there are stores");
        let value = self.write(root, last, &mut alloc::vec![None; self.bundles.len()]);
        let (address, align) = (self.editor.operand(stores[0], 1), self.editor.detail::<Access>(stores[0]).align());
        self.editor.after(last).store(value, address, align);
        for &store in stores {
            let address = self.editor.operand(store, 1);
            self.editor.erase(store);
            self.editor.erase_if_dead(address);
        }
        scalars.iter().for_each(|&scalar| self.editor.erase_if_dead(scalar));
        true
    }

    /// Whether each of `accesses` can happen where the last does. The stores of the tree move further than any load.
    fn can_sink(&mut self, accesses: &[Inst]) -> bool {
        let (module, last) = (self.editor.module(), accesses.iter().copied().max());
        accesses.iter().all(|&access| {
            let (place, is_store) = (self.aliases().accessed(access), self.editor.opcode(access) == Store);
            let mut row = Some(access);
            for _ in 0..MAX_DISTANCE {
                let Some(inst) = row.filter(|_| row != last).and_then(|inst| self.editor.next(inst)) else {
                    return row == last;
                };
                row = Some(inst);
                let leaves = self.editor.behaviour(module, inst).intersects(Behaviour::THROWS | Behaviour::STALLS);
                if !self.stores.contains(&inst)
                    && (self.aliases().may_write(inst, &place)
                        || (is_store && (leaves || self.aliases().may_read(inst, &place))))
                {
                    return false;
                }
            }
            false
        })
    }

    fn add(&mut self, scalars: Scalars, depth: u32) -> usize {
        if let Some(known) = self.bundles.iter().position(|bundle| bundle.scalars == scalars) {
            return known;
        }
        let has_room = depth < MAX_DEPTH && self.bundles.len() < MAX_BUNDLES;
        let form = has_room.then(|| self.form(&scalars, depth)).flatten().unwrap_or(Form::Gathered);
        self.bundles.push(Bundle { scalars, form });
        self.bundles.len() - 1
    }

    fn rows(&self, scalars: &[Value]) -> Option<SmallVec<[Inst; 4]>> {
        scalars.iter().map(|&scalar| self.editor.defining_inst(scalar)).collect()
    }

    fn form(&mut self, scalars: &[Value], depth: u32) -> Option<Form> {
        let (rows, editor) = (self.rows(scalars)?, &self.editor);
        let (first, block) = (rows[0], editor.block_of(self.stores[0]));
        let is_alike = |(index, &inst): (usize, &Inst)| {
            let (own, model) = (editor.operation(inst), editor.operation(first));
            let types = |inst| editor.operands(inst).iter().map(|&operand| editor.ty(operand));
            (editor.block_of(inst), own.opcode, editor.intrinsic(inst))
                == (block, model.opcode, editor.intrinsic(first))
                && (own.detail == model.detail || matches!(own.opcode, Load | Call))
                && types(inst).eq(types(first))
                && !rows[..index].contains(&inst)
        };
        if !rows.iter().enumerate().all(is_alike) {
            return None;
        } else if editor.opcode(first) == Load {
            return self.loaded(&rows);
        }
        self.cost(first)?;
        let count = editor.operands(first).len() - usize::from(editor.opcode(first) == Call);
        let effects = editor.intrinsic(first).map_or(editor.opcode(first).effects(), Intrinsic::effects);
        let mut columns = SmallVec::<[Scalars; 3]>::from_elem(Scalars::new(), count);
        for &inst in &rows {
            let mut operands = Scalars::from_slice(&self.editor.operands(inst)[..count]);
            if effects.contains(Effects::COMMUTES) && inst != first {
                let mut score = |x, y| self.likeness(columns[0][0], x) + self.likeness(columns[1][0], y);
                if score(operands[1], operands[0]) > score(operands[0], operands[1]) {
                    operands.swap(0, 1);
                }
            }
            columns.iter_mut().zip(operands).for_each(|(column, operand)| column.push(operand));
        }
        Some(Form::Computed(columns.into_iter().map(|column| self.add(column, depth + 1)).collect()))
    }

    /// How well two values would share a bundle.
    fn likeness(&mut self, first: Value, second: Value) -> u32 {
        match [first, second].map(|value| self.editor.defining_inst(value)) {
            _ if first == second => 3,
            [Some(x), Some(y)] if self.editor.opcode(x) != self.editor.opcode(y) => 0,
            [Some(x), Some(y)] if self.editor.opcode(x) == Load => {
                1 + 2 * u32::from(self.aliases().accessed(x).base == self.aliases().accessed(y).base)
            }
            [x, y] => u32::from(x.is_some() == y.is_some()),
        }
    }

    fn loaded(&mut self, loads: &[Inst]) -> Option<Form> {
        let places = SmallVec::<[_; 4]>::from_iter(loads.iter().map(|&load| self.aliases().accessed(load)));
        let lowest = places.iter().map(|place| place.offset).min()?;
        let mut lanes = SmallVec::new();
        for (place, &load) in places.iter().zip(loads) {
            let distance = place.offset.wrapping_sub(lowest) as u64;
            let lane = u32::try_from(distance / place.size).ok().filter(|&lane| (lane as usize) < loads.len())?;
            let fits = place.base == places[0].base && distance.is_multiple_of(place.size) && !lanes.contains(&lane);
            (fits && is_plain(&self.editor, load) && self.editor.result_type(load) != Type::I1)
                .then(|| lanes.push(lane))?;
        }
        self.can_sink(loads).then_some(Form::Loaded(lanes))
    }

    /// What the row costs as a scalar, and for each register as a vector, if it has a vector form.
    fn cost(&self, inst: Inst) -> Option<(i32, i32)> {
        let (editor, is_rich) = (&self.editor, self.vectors.has_all_lane_widths);
        let (operands, bits) = (editor.operands(inst), lane_bits(editor.result_type(inst))?);
        let source =
            lane_bits(editor.ty(*operands.first()?)).filter(|&source| source > 1 || editor.opcode(inst) == Select)?;
        let has_constant_last = |skipped| editor.is_constant(operands[operands.len() - 1 - skipped]);
        Some(match editor.opcode(inst) {
            _ if editor.result_type(inst) == Type::PTR || editor.ty(operands[0]) == Type::PTR => return None,
            Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FNeg | FCmp => (1, 1),
            FDiv => (4, 4),
            Mul => (1, if bits == 16 || (bits == 32 && is_rich) { 1 } else { 6 }),
            Shl | LShr | AShr if has_constant_last(0) => {
                (1, if self.vectors.shifts_lanes_apart && bits == 32 { 1 } else { 2 })
            }
            ICmp => (1, if source == 64 && !is_rich { 5 } else { 2 }),
            Select if bits > 1 => (1, if is_rich { 1 } else { 3 }),
            ZExt | SExt => (0, if is_rich { 1 } else { 2 }),
            Trunc if bits > 1 => (0, 2),
            FPExt | FPTrunc => (1, 1),
            SIToFP if source == 32 => (1, 1),
            FPToSI if bits == 32 => (1, 1),
            Call => {
                let intrinsic = editor.intrinsic(inst).filter(|&own| own != Intrinsic::Abs)?;
                let each = call_cost(self.vectors, intrinsic, editor.flags(inst), bits, has_constant_last(1))? as i32;
                (if editor.result_type(inst).is_float() { each } else { 1 }, each)
            }
            _ => return None,
        })
    }

    fn gather_cost(&self, scalars: &[Value]) -> i32 {
        let is_number = |&scalar: &Value| {
            self.editor.is_constant(scalar)
                && (self.editor.ty(scalar) != Type::PTR || self.editor.def(scalar) == Def::Zero)
        };
        let is_float = self.editor.ty(scalars[0]).is_float();
        match scalars.iter().filter(|scalar| !is_number(scalar)).count() as i32 {
            0 => i32::from(!is_float),
            _ if scalars.iter().all(|&scalar| scalar == scalars[0]) => 2 - i32::from(is_float),
            count if is_float => count - i32::from(count == scalars.len() as i32),
            count => 2 * count - 1,
        }
    }

    /// The instructions that the tree saves. A bundle whose scalars all have to stay is gathered from them instead.
    fn gain(&mut self, root: usize) -> i32 {
        let mut replaced_uses = HashMap::<Value, usize>::default();
        self.bundles[root].scalars.iter().for_each(|&scalar| *replaced_uses.entry(scalar).or_default() += 1);
        let (mut is_needed, mut gain) = (alloc::vec![false; self.bundles.len()], self.stores.len() as i32 - 1);
        is_needed[root] = true;
        for index in (0..self.bundles.len()).rev() {
            if !is_needed[index] {
                continue;
            }
            let Bundle { scalars, form } = &self.bundles[index];
            let dies = |&scalar: &Value| replaced_uses.get(&scalar) == Some(&self.editor.use_count(scalar));
            let dying = Scalars::from_iter(scalars.iter().copied().filter(dies));
            let bits = lane_bits(self.editor.ty(scalars[0])).unwrap_or(64);
            let registers = (scalars.len() as u32 * bits).div_ceil(self.vectors.register_bits) as i32;
            match form {
                Form::Loaded(lanes) => gain += dying.len() as i32 - registers * (1 + i32::from(!lanes.is_sorted())),
                Form::Computed(operands) if !dying.is_empty() => {
                    let rows = self.rows(&dying).unwrap_or_default();
                    let (scalar, vector) = self.cost(rows[0]).unwrap_or_default();
                    gain += scalar * rows.len() as i32 - vector * registers;
                    if matches!(self.editor.opcode(rows[0]), Shl | LShr | AShr)
                        || self.editor.intrinsic(rows[0]).is_some()
                    {
                        gain -= self.penalty_for_counts(rows[0], operands, bits);
                    }
                    operands.iter().for_each(|&operand| is_needed[operand] = true);
                    let used = rows.iter().flat_map(|&inst| self.editor.operands(inst));
                    used.for_each(|&operand| *replaced_uses.entry(operand).or_default() += 1);
                }
                _ => {
                    gain -= self.gather_cost(scalars);
                    scalars.iter().for_each(|scalar| _ = replaced_uses.remove(scalar));
                    self.bundles[index].form = Form::Gathered;
                }
            }
        }
        gain
    }

    /// A shift whose lanes have different counts may have to go lane by lane.
    fn penalty_for_counts(&self, inst: Inst, operands: &[usize], bits: u32) -> i32 {
        let counts = &self.bundles[operands[operands.len() - 1]].scalars;
        let shifts = matches!(self.editor.intrinsic(inst), None | Some(Intrinsic::Fshl | Intrinsic::Fshr));
        let is_fast = counts.iter().all(|&count| count == counts[0]) || (self.vectors.shifts_lanes_apart && bits == 32);
        if shifts && !is_fast { 4 * counts.len() as i32 } else { 0 }
    }

    /// Places the vector of a bundle, which the row `user` needs, unless it is in `written`.
    fn write(&mut self, index: usize, user: Inst, written: &mut [Option<Value>]) -> Value {
        if let Some(vector) = written[index] {
            return vector;
        }
        let (module, scalars) = (self.editor.module(), self.bundles[index].scalars.clone());
        let ty = module.types.vector(self.editor.ty(scalars[0]), scalars.len() as u32);
        let rows = self.rows(&scalars).unwrap_or_default();
        let last = rows.iter().copied().max().unwrap_or(user);
        let vector = match &self.bundles[index].form {
            // It stands at its user, so another user needs its own.
            Form::Gathered => return self.gather(&scalars, ty, user),
            Form::Loaded(lanes) => {
                let lowest = rows[lanes.iter().position(|&lane| lane == 0).expect("the lanes are a permutation")];
                let (address, align) = (self.editor.operand(lowest, 0), self.editor.detail::<Access>(lowest).align());
                let (vector, unused) = (self.editor.after(last).load(ty, address, align), self.editor.poison(ty));
                if lanes.is_sorted() { vector } else { self.editor.shuffle(vector, unused, lanes) }
            }
            Form::Computed(operands) => {
                let operands = operands.clone();
                let mut operands =
                    Scalars::from_iter(operands.into_iter().map(|operand| self.write(operand, last, written)));
                let flags = rows.iter().fold(self.editor.flags(last), |flags, &inst| flags & self.editor.flags(inst));
                let mut operation = Operation { ty, flags, ..self.editor.operation(last) };
                if operation.opcode == Call {
                    operands.push(self.editor.function().call(last).callee);
                    operation.detail = CallSite::PLAIN.into();
                }
                self.editor.after(last).compute(operation, &operands)
            }
        };
        *written[index].insert(vector)
    }

    fn gather(&mut self, scalars: &[Value], ty: Type, user: Inst) -> Value {
        let (module, editor) = (self.editor.module(), self.editor.before(user));
        if scalars.iter().all(|&scalar| scalar == scalars[0]) {
            return splat(editor, scalars[0], scalars.len() as u32);
        }
        let unused = module.constant(module.types.scalar(ty), ConstantKind::Poison);
        let constants =
            Vec::from_iter(scalars.iter().map(|&scalar| editor.as_constant(module, scalar).unwrap_or(unused)));
        let mut vector = editor.constant(module.aggregate(ty, &constants));
        for (&scalar, lane) in scalars.iter().zip(0..) {
            if !editor.is_constant(scalar) {
                vector = editor.insert_lane(vector, scalar, lane);
            }
        }
        vector
    }
}
