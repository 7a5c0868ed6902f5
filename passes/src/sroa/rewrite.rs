//! Replaces each access by reads and writes of the pieces' variables, and then connects those.

use super::pieces::{Piece, PieceData, Pieces};
use super::survey::{Shape, Survey};
use super::{Kind, Slot, Touch};
use crate::alias::argument_align;
use crate::bytes::{self, int_of_size};
use crate::ssa::{Graph, Ssa};
use alloc::vec::Vec;
use pilaster_ir::analysis::Groups;
use pilaster_ir::metadata::names::operator;
use pilaster_ir::*;

#[derive(Default)]
pub struct Tables {
    /// For each piece, its latest entry in `events`.
    latest: Column<Piece, Option<u32>>,
    events: Vec<(Piece, Event)>,
    /// The new slot of each piece that stays in memory.
    homes: Column<Piece, Option<Value>>,
    by_piece: Groups<Piece, Event>,
    /// The source variables that live in slots, sorted by slot, with the row that each record is in front of.
    declarations: Vec<(Slot, Inst, DebugRecord)>,
}

/// What one block does with a piece.
#[derive(Clone, Copy)]
struct Event {
    block: Block,
    /// What stands for the piece's value on entry, if that is read.
    incoming: Option<Value>,
    assigned: Option<Value>,
}

impl Tables {
    pub fn find_declarations(&mut self, module: &Module, function: &Function, survey: &Survey) {
        self.declarations.clear();
        for (inst, record) in function.debug_records() {
            let is_plain =
                |expression| module.metadata.node(expression).operations().all(|(code, _)| code == operator::FRAGMENT);
            if let (DebugRecordKind::Declare, &[address]) = (record.kind, &record.values[..])
                && let Some(pointer) = survey.pointers[address].filter(|pointer| pointer.offset == 0)
                && survey.slots[pointer.slot].shape != Shape::Rejected
                && record.expression.is_none_or(is_plain)
            {
                self.declarations.push((pointer.slot, *inst, record.clone()));
            }
        }
        self.declarations.arrange_stably_by_key(|declaration| declaration.0);
    }
}

/// One side of a copy.
#[derive(Clone, Copy)]
enum Side {
    Slot(Slot, u32),
    Memory(Value, Align),
}

struct Rewrite<'a, 'm, 'f> {
    editor: &'a mut Editor<'m, 'f>,
    survey: &'a Survey,
    pieces: &'a Pieces,
    tables: &'a mut Tables,
    block: Block,
}

pub fn promote(
    editor: &mut Editor<'_, '_>,
    survey: &Survey,
    pieces: &Pieces,
    tables: &mut Tables,
    ssa: &mut Ssa,
    graph: Graph<'_>,
) {
    tables.latest.reset(pieces.all.len(), None);
    tables.events.clear();
    for (_, inst, declaration) in &tables.declarations {
        editor.retain_debug_records(*inst, |record| record != declaration);
    }
    tables.homes.reset(pieces.all.len(), None);
    for (slot, data) in survey.slots.entries().filter(|(_, data)| data.shape == Shape::Mixed) {
        for piece in pieces.of(slot).filter(|&piece| pieces.all[piece].ty.is_none()) {
            // Copies need no alignment, and without any the slot can merge with whatever it is copied to.
            let ty = editor.module().types.array(Type::I8, (pieces.all[piece].end - pieces.all[piece].start).into());
            tables.homes[piece] = Some(editor.before(data.alloca).alloca(ty, Align::ONE));
        }
    }
    let mut rewrite = Rewrite { block: editor.entry(), editor, survey, pieces, tables };
    for &touch in survey.touches.iter().filter(|touch| survey.slots[touch.slot].shape != Shape::Rejected) {
        rewrite.replace(touch);
    }
    rewrite.tables.by_piece.rebuild(pieces.all.len(), rewrite.tables.events.iter().copied());
    for (slot, data) in survey.slots.entries().filter(|(_, data)| data.shape != Shape::Rejected) {
        pieces.of(slot).for_each(|piece| rewrite.connect(slot, piece, ssa, graph));
        rewrite.editor.erase(data.alloca);
    }
}

impl Rewrite<'_, '_, '_> {
    /// Marks the lifetimes of the pieces that stay in memory.
    #[inline]
    fn mark(&mut self, slot: Slot, marker: Intrinsic) {
        for home in self.pieces.of(slot).filter_map(|piece| self.tables.homes[piece]) {
            self.editor.call_intrinsic(Type::VOID, marker, &[home]);
        }
    }

    #[inline]
    fn replace(&mut self, Touch { inst, slot, start, end, kind }: Touch) {
        if self.editor.is_erased(inst) {
            return;
        }
        self.block = self.editor.block_of(inst);
        self.editor.before(inst);
        let pieces = self.pieces;
        match kind {
            Kind::Load(ty) => {
                let value = self.read(Side::Slot(slot, start), 0, ty);
                self.editor.replace_at_commit(self.editor.dest(inst).expect("a load has a result"), value);
            }
            Kind::Store(_) => {
                let value = self.editor.operand(inst, 0);
                for piece in pieces.within(slot, start, end) {
                    let PieceData { start: first, ty, .. } = pieces.all[piece];
                    let ty = ty.expect("what is stored to has a type");
                    let part = if ty == self.editor.ty(value) {
                        value
                    } else {
                        bytes::extract(self.editor, value, (first - start).into(), ty)
                    };
                    self.assign(slot, piece, part);
                }
            }
            Kind::Fill(byte) => pieces.within(slot, start, end).for_each(|piece| self.fill(inst, slot, piece, byte)),
            Kind::CopyTo | Kind::CopyFrom => self.copy(inst, end - start),
            Kind::LifetimeStart => {
                for piece in pieces.of(slot) {
                    if let Some(ty) = pieces.all[piece].ty {
                        self.event(piece).assigned = Some(self.editor.function_mut().intern(ty, Def::Undef));
                    }
                }
                self.mark(slot, Intrinsic::LifetimeStart);
            }
            Kind::Mention if self.editor.opcode(inst) == Opcode::Call => self.mark(slot, Intrinsic::LifetimeEnd),
            Kind::Mention => {}
        }
        self.editor.erase(inst);
    }

    #[inline]
    fn event(&mut self, piece: Piece) -> &mut Event {
        let Tables { latest, events, .. } = &mut *self.tables;
        let index = latest[piece].filter(|&index| events[index as usize].1.block == self.block).unwrap_or_else(|| {
            events.push((piece, Event { block: self.block, incoming: None, assigned: None }));
            *latest[piece].insert(events.len() as u32 - 1)
        });
        &mut events[index as usize].1
    }

    #[inline]
    fn current(&mut self, piece: Piece, ty: Type) -> Value {
        let event = *self.event(piece);
        event.assigned.or(event.incoming).unwrap_or_else(|| {
            let value = self.editor.function_mut().add_value(ty);
            *self.event(piece).incoming.insert(value)
        })
    }

    #[inline]
    fn assign(&mut self, slot: Slot, piece: Piece, value: Value) {
        self.event(piece).assigned = Some(value);
        if !self.tables.declarations.is_empty() {
            self.describe(slot, piece, value);
        }
    }

    /// The address `offset` bytes into a side, for what is in memory.
    fn address(&mut self, side: Side, offset: u32) -> (Value, Align) {
        let (base, align, offset) = match side {
            Side::Slot(slot, start) => {
                let byte = start + offset;
                let piece = self.pieces.within(slot, byte, byte + 1).next().expect("what is read has a piece");
                let home = self.tables.homes[piece].expect("the piece stays in memory");
                (home, Align::ONE, byte - self.pieces.all[piece].start)
            }
            Side::Memory(address, align) => (address, align, offset),
        };
        (self.editor.offset(base, offset.into()), align.at_offset(offset.into()))
    }

    fn load(&mut self, side: Side, offset: u32, ty: Type) -> Value {
        let (address, align) = self.address(side, offset);
        self.editor.load(ty, address, align)
    }

    #[inline]
    fn read(&mut self, side: Side, offset: u32, ty: Type) -> Value {
        let Side::Slot(slot, start) = side else { return self.load(side, offset, ty) };
        if let Shape::Simple(..) = self.survey.slots[slot].shape {
            return self.current(Piece::new(self.pieces.of(slot).indices().start), ty);
        }
        let start = start + offset;
        let end = start + self.editor.module().types.store_size(ty) as u32;
        let mut parts = SmallVec::<[Value; 8]>::new();
        for piece in self.pieces.within(slot, start, end) {
            let data = self.pieces.all[piece];
            let (first, last) = (data.start.max(start), data.end.min(end));
            let wanted = match data.ty {
                _ if (first, last) == (start, end) => ty,
                Some(own) if (first, last) == (data.start, data.end) => own,
                _ => int_of_size((last - first).into()),
            };
            parts.push(match data.ty.map(|own| self.current(piece, own)) {
                Some(value) => bytes::extract(self.editor, value, (first - data.start).into(), wanted),
                None => self.load(Side::Slot(slot, 0), first, wanted),
            });
        }
        bytes::join(self.editor, &parts, ty)
    }

    fn fill(&mut self, inst: Inst, slot: Slot, piece: Piece, byte: u8) {
        let PieceData { start, end, ty } = self.pieces.all[piece];
        if let Some(ty) = ty {
            let value = bytes::repeat(self.editor, byte, ty);
            return self.assign(slot, piece, value);
        }
        let ((address, _), byte) = (self.address(Side::Slot(slot, 0), start), self.editor.operand(inst, 1));
        bytes::transfer(self.editor, Intrinsic::Memset, address, byte, (end - start).into());
    }

    fn copy(&mut self, inst: Inst, size: u32) {
        let [to, from] = [0, 1].map(|index| {
            let address = self.editor.operand(inst, index);
            match self.survey.pointers[address]
                .filter(|pointer| self.survey.slots[pointer.slot].shape != Shape::Rejected)
            {
                Some(pointer) => Side::Slot(pointer.slot, pointer.offset as u32),
                None => Side::Memory(address, argument_align(self.editor.module(), self.editor.detail(inst), index)),
            }
        });
        let Side::Slot(slot, start) = to else { return self.copy_to_memory(to, from, 0, size) };
        for piece in self.pieces.within(slot, start, start + size) {
            let data = self.pieces.all[piece];
            match data.ty.map(|ty| self.read(from, data.start - start, ty)) {
                Some(value) => self.assign(slot, piece, value),
                None => self.copy_to_memory(to, from, data.start - start, data.end - start),
            }
        }
    }

    /// Copies the bytes `first..last` of a copy, whose destination for them is memory.
    fn copy_to_memory(&mut self, to: Side, from: Side, first: u32, last: u32) {
        let Side::Slot(slot, start) = from else { return self.copy_block(to, from, first, last) };
        for piece in self.pieces.within(slot, start + first, start + last) {
            let data = self.pieces.all[piece];
            let (first, last) = (data.start.max(start + first) - start, data.end.min(start + last) - start);
            let Some(ty) = data.ty else {
                self.copy_block(to, from, first, last);
                continue;
            };
            let ty = if last - first == data.end - data.start { ty } else { int_of_size((last - first).into()) };
            let (value, (address, align)) = (self.read(from, first, ty), self.address(to, first));
            self.editor.store(value, address, align);
        }
    }

    fn copy_block(&mut self, to: Side, from: Side, first: u32, last: u32) {
        let (to, from) = (self.address(to, first).0, self.address(from, first).0);
        bytes::transfer(self.editor, Intrinsic::Memcpy, to, from, (last - first).into());
    }

    /// Finds the value that each block receives for `piece`.
    fn connect(&mut self, slot: Slot, piece: Piece, ssa: &mut Ssa, graph: Graph<'_>) {
        let events = &self.tables.by_piece[piece];
        let Some(ty) = self.pieces.all[piece].ty.filter(|_| events.iter().any(|event| event.incoming.is_some())) else {
            return;
        };
        ssa.begin(ty);
        events
            .iter()
            .filter_map(|event| Some((event.block, event.assigned?)))
            .for_each(|(block, value)| ssa.assign(block, value));
        for (block, incoming) in events.iter().filter_map(|event| Some((event.block, event.incoming?))) {
            let value = ssa.at_start(self.editor.function_mut(), graph, block);
            self.editor.replace_at_commit(incoming, value);
        }
        let phis = ssa.finish(self.editor, graph);
        if self.tables.declarations.is_empty() {
            return;
        }
        for &(block, phi) in phis {
            self.editor.position = self.editor.body_start(block);
            self.describe(slot, piece, phi);
        }
    }

    /// Tells the debugger that `piece` is `value` from the editor's position on.
    fn describe(&mut self, slot: Slot, piece: Piece, value: Value) {
        let (module, declarations) = (self.editor.module(), &self.tables.declarations);
        let declarations = &declarations[declarations.partition_point(|declaration| declaration.0 < slot)..];
        let PieceData { start, end, .. } = self.pieces.all[piece];
        let is_whole = start == 0 && module.types.size(self.editor.ty(value)) >= self.survey.slots[slot].size.into();
        for (_, _, declaration) in declarations.iter().take_while(|declaration| declaration.0 == slot) {
            let mut expression = declaration.expression;
            if !is_whole {
                let outer = expression
                    .and_then(|expression| module.metadata.node(expression).fragment())
                    .unwrap_or(0..u64::MAX);
                let [first, last] = [start, end].map(|byte| outer.start.saturating_add(8 * u64::from(byte)));
                if last > outer.end {
                    continue;
                }
                expression = Some(module.metadata.expression([operator::FRAGMENT, first, last - first]));
            }
            let values = SmallVec::from_slice(&[value]);
            self.editor.add_debug_record(DebugRecord {
                kind: DebugRecordKind::Value,
                expression,
                values,
                ..*declaration
            });
        }
    }
}
