//! Joins stores that lie side by side: constants into a wider one or a `memset`, and the bytes of a word into the word.
//!
//! Within a block, a short list collects stores to one base address that nothing in between can observe. What replaces
//! some of them stands where the last of those did. Linear.

use crate::alias::{Aliases, Place, is_plain};
use crate::bytes::{self, int_of_size};
use crate::pass::{self, Context};
use alloc::vec::Vec;
use pilaster_ir::*;

/// Stores in the list.
const MAX_STORES: usize = 32;
/// The fewest zero bytes that become a `memset`: one vector.
const MIN_FILL: u64 = 16;

#[derive(Default)]
pub struct Scratch {
    pending: Vec<Piece>,

    replaced: Vec<Inst>,
    merges: Vec<Merge>,
}

#[derive(Clone, Copy)]
struct Piece {
    store: Inst,
    place: Place,
    content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Constant(u64),
    /// A word from this bit on.
    Slice(Value, u64),
    /// The same with its bytes reversed.
    Reversed(Value, u64),
}

struct Merge {
    /// The store with the lowest address, and the one that comes last.
    lowest: Inst,
    last: Inst,
    size: u64,
    content: Content,
}

pub fn run(context: &mut Context<'_>, scratch: &mut pass::Scratch, function: &mut Function) -> bool {
    let (module, own) = (context.module, &mut scratch.merge_stores);
    scratch.usages.clear();
    let mut aliases =
        Aliases { module, global: context.global, function, usages: &scratch.usages, hints: &mut scratch.hints };
    for inst in function.insts() {
        let opcode = function.opcode(inst);
        let content =
            (opcode == Opcode::Store && is_plain(function, inst)).then(|| content_of(function, inst)).flatten();
        if let Some(content) = content {
            let place = aliases.accessed(inst);
            let joins = |piece: &Piece| piece.place.base == place.base && !aliases.may_overlap(&piece.place, &place);
            if own.pending.len() == MAX_STORES || !own.pending.iter().all(joins) {
                own.flush();
            }
            own.pending.push(Piece { store: inst, place, content });
        } else if own.pending.is_empty() {
            continue;
        } else if matches!(opcode, Opcode::Load | Opcode::Store) && is_plain(function, inst) {
            let place = aliases.accessed(inst);
            if own.pending.iter().any(|piece| aliases.may_overlap(&piece.place, &place)) {
                own.flush();
            }
        } else if opcode.is_terminator() || function.behaviour(module, inst) != Behaviour::NONE {
            own.flush();
        }
    }
    if own.merges.is_empty() {
        return false;
    }
    let mut editor = Editor::new(module, function, &mut scratch.edit);
    own.merges.drain(..).for_each(|merge| write(&mut editor, &merge));
    for store in own.replaced.drain(..) {
        let operands = [0, 1].map(|index| editor.operand(store, index));
        editor.erase(store);
        operands.into_iter().for_each(|operand| editor.erase_if_dead(operand));
    }
    editor.commit();
    true
}

fn content_of(function: &Function, store: Inst) -> Option<Content> {
    let value = function.operand(store, 0);
    let row = |value, opcode| function.defining_inst(value).filter(|&inst| function.opcode(inst) == opcode);
    match (function.ty(value), function.def(value)) {
        _ if function.ty(function.operand(store, 1)) != Type::PTR => None,
        (Type::PTR, Def::Zero) => Some(Content::Constant(0)),
        (ty @ (Type::I8 | Type::I16 | Type::I32 | Type::I64), Def::Int(int)) => {
            Some(Content::Constant(zero_extend(int, ty.int_bits()?)))
        }
        (Type::I8 | Type::I16 | Type::I32, _) => {
            let word = function.operand(row(value, Opcode::Trunc)?, 0);
            let bits = function.ty(word).int_bits().filter(|&bits| bits <= 64)?;
            let shift = row(word, Opcode::LShr).and_then(|shift| {
                let count = u64::try_from(function.as_int(function.operand(shift, 1))?).ok()?;
                (count < bits.into()).then(|| Content::Slice(function.operand(shift, 0), count))
            });
            shift.or(Some(Content::Slice(word, 0)))
        }
        _ => None,
    }
}

impl Scratch {
    fn flush(&mut self) {
        self.pending.arrange_by_key(|piece| piece.place.offset);
        let mut rest = &self.pending[..];
        while let [first, _, ..] = rest {
            let follows = |pair: &&[Piece]| {
                pair[0].place.offset.checked_add_unsigned(pair[0].place.size) == Some(pair[1].place.offset)
            };
            let adjacent = 1 + rest.windows(2).take_while(follows).count();
            let found = (2..=adjacent).rev().find_map(|len| Some((len, joined(&rest[..len])?)));
            if let Some((len, (size, content))) = found {
                let stores = rest[..len].iter().map(|piece| piece.store);
                self.replaced.extend(stores.clone());
                self.merges.push(Merge {
                    lowest: first.store,
                    last: stores.max().unwrap_or(first.store),
                    size,
                    content,
                });
            }
            rest = &rest[found.map_or(1, |found| found.0)..];
        }
        self.pending.clear();
    }
}

/// The size and the content of one store that does the work of `pieces`, which lie side by side.
fn joined(pieces: &[Piece]) -> Option<(u64, Content)> {
    let (first, last) = (pieces[0], pieces[pieces.len() - 1]);
    let bit = |piece: &Piece| 8 * piece.place.offset.abs_diff(first.place.offset);
    let size = bit(&last) / 8 + last.place.size;
    if !matches!(size, 2 | 4 | 8) {
        return (size >= MIN_FILL && pieces.iter().all(|piece| piece.content == Content::Constant(0)))
            .then_some((size, first.content));
    }
    let content = match (first.content, last.content) {
        (Content::Slice(word, start), _)
            if pieces.iter().all(|piece| piece.content == Content::Slice(word, start + bit(piece))) =>
        {
            first.content
        }
        (_, Content::Slice(word, start)) => {
            let is_mirrored = |piece: &Piece| {
                piece.place.size == 1 && piece.content == Content::Slice(word, start + bit(&last) - bit(piece))
            };
            pieces.iter().all(is_mirrored).then_some(Content::Reversed(word, start))?
        }
        _ => {
            let part = |piece: &Piece| {
                if let Content::Constant(bits) = piece.content { Some(bits << bit(piece)) } else { None }
            };
            let bits = pieces.iter().try_fold(0, |bits, piece| Some(bits | part(piece)?))?;
            // A long constant takes an instruction of its own.
            (size < 8 || pieces.len() > 2 || i32::try_from(bits as i64).is_ok()).then_some(Content::Constant(bits))?
        }
    };
    Some((size, content))
}

fn write(editor: &mut Editor<'_, '_>, &Merge { lowest, last, size, content }: &Merge) {
    let (address, align) = (editor.operand(lowest, 1), editor.detail::<Access>(lowest).align());
    editor.before(last);
    let value = match content {
        Content::Constant(_) if size >= MIN_FILL => {
            let zero = editor.int(Type::I8, 0);
            return bytes::transfer(editor, Intrinsic::Memset, address, zero, size);
        }
        Content::Constant(bits) => editor.int(int_of_size(size), bits as i64),
        Content::Slice(word, start) | Content::Reversed(word, start) => {
            let shifted = if start == 0 { word } else { editor.binary_int(Opcode::LShr, word, start as i64) };
            let part = editor.resize(Opcode::ZExt, shifted, int_of_size(size));
            if let Content::Reversed(..) = content { editor.apply(Intrinsic::Bswap, &[part]) } else { part }
        }
    };
    editor.store(value, address, align);
}
