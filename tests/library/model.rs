//! Random edits, applied both to a function and to plain lists, must leave the two alike.
//!
//! The blocks are unreachable, where any order of definitions and uses is valid. A column tells which instruction is
//! which, so it is checked too.

use crate::*;
use pilaster::{Block, Column, Opcode, Position, Tracker};
use std::collections::BTreeMap;

type Id = usize;

/// An entry of a block's list.
#[derive(Clone, Debug, PartialEq)]
enum Item {
    Inst(Id),
    Record(String, Option<Value>),
}

#[derive(Clone, Debug)]
struct Row {
    inst: Inst,
    result: Option<Value>,
    operands: Vec<Value>,
}

struct Model {
    random: fastrand::Rng,
    column: Column<Id>,
    blocks: Vec<(Block, Vec<Item>)>,
    /// Those that are in no list are detached.
    rows: BTreeMap<Id, Row>,
    next_id: Id,
    trackers: Vec<(Tracker, Option<Value>)>,
}

/// Marks a place in a list while an instruction leaves it.
const CURSOR: Item = Item::Inst(Id::MAX);

fn source() -> String {
    let mut text = String::from("define void @f(i32 %x) !dbg !3 {\n  ret void\n");
    for block in 0..3 {
        text += &format!("b{block}:\n");
        for (index, variable) in (3 * block..3 * block + 3).zip([10 + block, 13 + block, 15 - block]) {
            text += &format!("  %v{index} = add i32 %v{}, %x\n", (index + 4) % 9);
            text += &format!("  #dbg_value(i32 %v{index}, !{variable}, !DIExpression(), !4)\n");
        }
        text += "  unreachable\n";
    }
    text + "}\n" + &debug_information()
}

/// Reading the lists.
impl Model {
    fn find(&self, item: &Item) -> Option<(usize, usize)> {
        self.blocks
            .iter()
            .enumerate()
            .find_map(|(block, (_, items))| Some((block, items.iter().position(|own| own == item)?)))
    }

    /// Where the records in front of `items[index]` start.
    fn records_start(&self, (block, index): (usize, usize)) -> usize {
        self.blocks[block].1[..index].iter().rposition(|item| matches!(item, Item::Inst(_))).map_or(0, |last| last + 1)
    }

    fn ids(&self, block: usize) -> Vec<Id> {
        self.blocks[block]
            .1
            .iter()
            .filter_map(|item| if let Item::Inst(id) = item { Some(*id) } else { None })
            .collect()
    }

    fn terminator(&self, block: usize) -> Option<Id> {
        self.ids(block).pop().filter(|id| self.rows[id].result.is_none())
    }

    fn uses(&self, value: Value) -> Vec<(Id, usize)> {
        let uses = |(&id, row): (&Id, &Row)| {
            Vec::from_iter((0..row.operands.len()).filter(|&at| row.operands[at] == value).map(|at| (id, at)))
        };
        self.rows.iter().flat_map(uses).collect()
    }

    /// An instruction with a result that is in a block, or one that is not.
    fn pick(&mut self, is_placed: bool) -> Option<(Id, Row)> {
        let fits =
            |(id, row): &(&Id, &Row)| row.result.is_some() && self.find(&Item::Inst(**id)).is_some() == is_placed;
        let all = Vec::from_iter(self.rows.iter().filter(fits).map(|(&id, row)| (id, row.clone())));
        self.random.choice(all)
    }

    fn value(&mut self, editor: &Editor<'_>) -> Value {
        let results = Vec::from_iter(self.rows.values().filter_map(|row| row.result).chain(editor.argument(0)));
        self.random.choice(results).unwrap()
    }

    /// Any position that is not behind a terminator. It is marked in the lists.
    fn position(&mut self) -> Position {
        let (block, kind) = (self.random.usize(..self.blocks.len()), self.random.u8(..5));
        let chosen =
            self.random.choice(self.ids(block)).map(|id| (&self.rows[&id], self.find(&Item::Inst(id)).unwrap()));
        let (position, index) = match (kind, chosen) {
            (0, Some((row, at))) => (Position::Before(row.inst), at.1),
            (1, Some((row, at))) => (Position::BeforeRecords(row.inst), self.records_start(at)),
            (2, Some((row, at))) if row.result.is_some() => (Position::After(row.inst), at.1 + 1),
            (3, _) if self.terminator(block).is_none() => {
                (Position::End(self.blocks[block].0), self.blocks[block].1.len())
            }
            _ => (Position::Start(self.blocks[block].0), 0),
        };
        self.blocks[block].1.insert(index, CURSOR);
        position
    }
}

/// Changing the lists.
impl Model {
    fn take(&mut self, id: Id, with_records: bool) -> Vec<Item> {
        let Some(at @ (block, index)) = self.find(&Item::Inst(id)) else { return vec![Item::Inst(id)] };
        let start = if with_records { self.records_start(at) } else { index };
        self.blocks[block].1.drain(start..=index).collect()
    }

    fn put(&mut self, items: Vec<Item>) {
        let (block, index) = self.find(&CURSOR).unwrap();
        self.blocks[block].1.splice(index..=index, items);
    }

    fn add(&mut self, editor: &mut Editor<'_>, inst: Inst, operands: Vec<Value>) -> Result<Item> {
        self.next_id += 1;
        assert_eq!(editor.cell_mut(self.column, inst)?.replace(self.next_id), None);
        self.rows.insert(self.next_id, Row { inst, result: editor.get(inst)?.result(), operands });
        Ok(Item::Inst(self.next_id))
    }

    /// In the records and the trackers.
    fn redirect(&mut self, old: Value, new: Option<Value>) {
        let items = self.blocks.iter_mut().flat_map(|(_, items)| items);
        let shown = items.filter_map(|item| if let Item::Record(_, value) = item { Some(value) } else { None });
        let all = shown.chain(self.trackers.iter_mut().map(|(_, value)| value));
        all.filter(|value| **value == Some(old)).for_each(|value| *value = new);
    }

    fn terminate(&mut self, editor: &mut Editor<'_>, block: usize) -> Result<()> {
        let (handle, last) = (self.blocks[block].0, self.ids(block).pop().filter(|_| self.random.bool()));
        editor
            .set_position(last.map_or(Position::End(handle), |id| Position::After(self.rows[&id].inst)))?
            .unreachable()?;
        let item = self.add(editor, *editor.instructions_in(handle)?.last().unwrap(), Vec::new())?;
        self.blocks[block].1.push(item);
        Ok(())
    }

    fn step(&mut self, editor: &mut Editor<'_>) -> Result<()> {
        let (kind, value) = (self.random.u8(..16), self.value(editor));
        let (id, Row { inst, result, operands }) = match self.pick(true).filter(|_| kind > 1) {
            Some(picked) => picked,
            None => {
                let (other, position) = (self.value(editor), self.position());
                let sum = editor.set_position(position)?.binary(Opcode::Sub, value, other)?;
                let item = self.add(editor, editor.definition(sum)?.unwrap(), vec![value, other])?;
                self.put(vec![item]);
                return Ok(());
            }
        };
        let (result, at @ (block, index)) = (result.unwrap(), self.find(&Item::Inst(id)).unwrap());
        let records = self.records_start(at)..index;
        match kind {
            2 => {
                editor.move_to(inst, self.position())?;
                let items = self.take(id, false);
                self.put(items);
            }
            3 => {
                editor.move_with_records(inst, self.position())?;
                let items = self.take(id, true);
                self.put(items);
            }
            4 => {
                editor.detach(inst)?;
                self.take(id, false);
            }
            5 => editor.detach(inst).and_then(|spot| editor.reinsert(inst, spot))?,
            6 => {
                let copy = editor.duplicate(inst)?;
                self.add(editor, copy, operands)?;
            }
            7 => self.place_detached(editor)?,
            8 | 9 => {
                if kind == 9 {
                    editor.replace_all_uses(result, value)?;
                    self.uses(result)
                        .into_iter()
                        .for_each(|(user, at)| self.rows.get_mut(&user).unwrap().operands[at] = value);
                    self.redirect(result, Some(value));
                }
                let is_unused = self.uses(result).iter().all(|&(user, _)| user == id);
                if self.random.bool() {
                    assert_eq!(editor.erase(inst).is_ok(), is_unused);
                    if is_unused {
                        self.take(id, false);
                        self.rows.remove(&id);
                        self.redirect(result, None);
                    }
                }
            }
            10 => {
                editor.swap_operands(inst, 0, 1)?;
                editor.set_operand(inst, 1, value)?;
                self.rows.get_mut(&id).unwrap().operands = vec![operands[1], value];
            }
            11 if self.blocks.len() < 6 => {
                let tail = editor.split_block(inst)?;
                let jump =
                    self.add(editor, *editor.instructions_in(self.blocks[block].0)?.last().unwrap(), Vec::new())?;
                let moved = self.blocks[block].1.splice(records.start.., [jump]).collect();
                self.blocks.insert(block + 1, (tail, moved));
            }
            12 => match self.terminator(block) {
                Some(terminator) => {
                    editor.erase(self.rows.remove(&terminator).unwrap().inst)?;
                    self.take(terminator, false);
                }
                None => self.terminate(editor, block)?,
            },
            13 if !records.is_empty() => {
                let dropped = self.random.usize(records.clone());
                editor.drop_debug_record(inst, dropped - records.start)?;
                self.blocks[block].1.remove(dropped);
            }
            14 if records.len() < 4 => {
                let ((to, row), first, ahead) = (self.pick(true).unwrap(), self.random.usize(..2), self.random.bool());
                editor.copy_debug_records(
                    inst,
                    first,
                    if ahead { Position::BeforeRecords } else { Position::Before }(row.inst),
                )?;
                let (copies, to) = (Vec::from(&self.blocks[block].1[records]), self.find(&Item::Inst(to)).unwrap());
                let index = if ahead { self.records_start(to) } else { to.1 };
                self.blocks[to.0].1.splice(index..index, copies.into_iter().skip(first));
            }
            _ => self.trackers.push((editor.track(value)?, Some(value))),
        }
        Ok(())
    }

    fn place_detached(&mut self, editor: &mut Editor<'_>) -> Result<()> {
        let Some((id, row)) = self.pick(false) else { return Ok(()) };
        editor.insert(row.inst, self.position())?;
        self.put(vec![Item::Inst(id)]);
        Ok(())
    }
}

/// Comparing.
impl Model {
    fn list(&self, editor: &Editor<'_>, block: Block) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for inst in editor.instructions_in(block)? {
            let records = editor.get(inst)?.debug_records().into_iter();
            items.extend(records.map(|record| Item::Record(record.name, record.values[0])));
            items.push(Item::Inst(*editor.cell(self.column, inst)?.unwrap()));
        }
        Ok(items)
    }

    fn compare(&mut self, editor: &Editor<'_>) -> Result<()> {
        let filled = (0..self.blocks.len()).filter(|&block| !self.ids(block).is_empty());
        assert_eq!(editor.blocks()[1..], Vec::from_iter(filled.map(|block| self.blocks[block].0)));
        for (index, (block, items)) in self.blocks.iter().enumerate() {
            // Records that wait for a terminator cannot be seen.
            assert_eq!(self.list(editor, *block)?, items[..self.records_start((index, items.len()))]);
            let order = Vec::from_iter(self.ids(index).iter().map(|id| self.rows[id].inst));
            for (place, &inst) in order.iter().enumerate() {
                let (view, other) = (editor.get(inst)?, self.random.usize(..order.len()));
                let neighbours = (place.checked_sub(1).map(|place| order[place]), order.get(place + 1).copied());
                assert_eq!((view.block(), (view.previous(), view.next())), (Some(*block), neighbours));
                assert_eq!(editor.comes_before(inst, order[other])?, place < other);
            }
        }
        for row in self.rows.values() {
            assert_eq!(Vec::from_iter(editor.get(row.inst)?.operands()), row.operands);
            let Some(value) = row.result else { continue };
            let id = |(user, at)| (*editor.cell(self.column, user).unwrap().unwrap(), at);
            let mut uses = Vec::from_iter(editor.uses(value)?.into_iter().map(id));
            uses.sort_unstable();
            assert_eq!((editor.use_count(value)?, editor.definition(value)?), (uses.len(), Some(row.inst)));
            assert_eq!(uses, self.uses(value));
        }
        self.trackers.iter().for_each(|&(tracker, value)| assert_eq!(editor.tracked(tracker).unwrap(), value));
        Ok(())
    }

    /// The first edit fills the model. Later ones only find the new handles.
    fn begin(&mut self, editor: &mut Editor<'_>) -> Result<()> {
        self.trackers.clear();
        for inst in editor.instructions().split_off(1) {
            match editor.cell(self.column, inst)? {
                Some(id) => self.rows.get_mut(id).unwrap().inst = inst,
                None => drop(self.add(editor, inst, editor.get(inst)?.operands().collect())?),
            }
        }
        if self.blocks.is_empty() {
            self.blocks =
                editor.blocks()[1..].iter().map(|&block| (block, self.list(editor, block).unwrap())).collect();
        }
        self.compare(editor)
    }
}

#[test]
fn the_tables_agree_with_lists() -> Result<()> {
    for seed in 0..40 {
        let (mut module, random) = (Module::parse(source())?, fastrand::Rng::with_seed(seed));
        let (column, rows) = (module.add_column(), BTreeMap::new());
        let mut model = Model { random, column, blocks: Vec::new(), rows, next_id: 0, trackers: Vec::new() };
        for steps in [40, 1, 60, 0] {
            println!("seed {seed}, in the edit of {steps} steps");
            module.edit(module.global("f")?, |editor| {
                model.begin(editor)?;
                for _ in 0..steps {
                    model.step(editor)?;
                    model.compare(editor)?;
                }
                while model.pick(false).is_some() {
                    model.place_detached(editor)?;
                }
                let open = Vec::from_iter((0..model.blocks.len()).filter(|&block| model.terminator(block).is_none()));
                open.into_iter().try_for_each(|block| model.terminate(editor, block))
            })?;
        }
    }
    Ok(())
}
