//! Links functions and constants in memory as the back end leaves them, with no object in between.
//!
//! It knows only what most built modules are made of. For anything else it declines, and the object's loader takes over
//! and gives the errors. The layout is each piece and its data, a slot and a stub for each symbol that needs one, and the
//! unwind table.

use super::pages::{PAGE_BYTES, Pages};
use super::{link::JUMP_THROUGH, unwinder::Registration};
use crate::Libraries;
use object::elf::{self, RelocationType};
use pilaster_ir::{Align, Column, Global, GlobalKind, HashMap, Program, Result};
use pilaster_x86::object::{Contents, Piece, Retention, Symbol, data_piece, frame_table};
use pilaster_x86::{FunctionCompiler, Target};

/// Past this size, an object adds little to the time, and its loader's pages for zeros cost nothing.
const MAX_BYTES: u64 = 1 << 24;
/// An address, and a jump through it.
const SLOT_BYTES: u64 = 16;

pub struct Linked {
    /// Where each global that is needed starts.
    offsets: Column<Global, Option<u64>>,
    _unwind_table: Option<Registration>,
    pages: Pages,
}

/// A piece, and where its bytes and its function's data start.
struct Placed {
    piece: Piece,
    main: u64,
    data: u64,
}

/// Where a symbol is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Address {
    Offset(u64),
    Outside(u64),
}

/// A field, and what it refers to.
struct Field {
    at: u64,
    is_relative: bool,
    target: Address,
    addend: i64,
}

#[derive(Default)]
struct Plan {
    size: u64,
    offsets: Column<Global, Option<u64>>,
    placed: Vec<Placed>,
    slots: HashMap<Address, u64>,
    fields: Vec<Field>,
}

/// Compiles and links `program`, whose module has only what a builder can put there, unless that takes an object.
pub fn load(
    program: &Program,
    target: &Target<'_>,
    compiler: &mut FunctionCompiler,
    libraries: &Libraries,
) -> Result<Option<Linked>> {
    let globals = &program.module.globals;
    if globals
        .iter()
        .any(|data| matches!(data.kind, GlobalKind::Variable { initializer: Some(_), constant: false, .. }))
    {
        return Ok(None);
    }
    let mut plan = Plan { offsets: Column::filled(globals.len(), None), ..Plan::default() };
    let mut due = Retention::roots(target);
    while let Some(global) = due.pop() {
        if plan.offsets[global].is_some() || !Retention::is_defined(&globals[global]) {
            continue;
        }
        let piece = match &program.bodies[global] {
            Some(body) => crate::internal_error::attribute(None, Some((&program.module, global)), || {
                compiler.compile(target, global, body, None, &mut |_, _| ())
            }),
            None => data_piece(target, global),
        };
        let mut piece = piece.map_err(|error| error.in_global(global))?;
        if let Some(function) = piece.function.as_mut().filter(|_| !compiler.machine_function().frame.calls) {
            // No exception passes through a function that calls nothing.
            function.unwind = None;
        }
        due.extend(piece.references());
        if plan.place(global, piece).is_none() {
            return Ok(None);
        }
    }
    plan.bind(target, libraries).map(|()| plan.write()).transpose()
}

impl Plan {
    fn take(&mut self, size: u64, align: Align) -> Option<u64> {
        let start = self.size.next_multiple_of(align.bytes());
        self.size = start.saturating_add(size);
        (self.size <= MAX_BYTES && align.bytes() <= PAGE_BYTES as u64).then_some(start)
    }

    fn place(&mut self, global: Global, piece: Piece) -> Option<()> {
        let function = piece.function.as_deref();
        let has_more = function.is_some_and(|parts| parts.handler.is_some() || parts.assembly.is_some());
        let main =
            self.take(piece.size.max(1), piece.contents.align).filter(|_| !has_more && piece.differences.is_empty())?;
        let data = function.map_or(Some(main), |parts| self.take(parts.data.bytes.len() as u64, parts.data.align))?;
        self.offsets[global] = Some(main);
        self.placed.push(Placed { piece, main, data });
        Some(())
    }

    /// Turns every relocation into a field.
    fn bind(&mut self, target: &Target<'_>, libraries: &Libraries) -> Option<()> {
        let (module, all) = (target.module, std::mem::take(&mut self.placed));
        let mut found = HashMap::default();
        for placed in &all {
            for (start, relocation) in
                placed.parts().flat_map(|(start, part)| part.relocations.iter().map(move |entry| (start, entry)))
            {
                let mut outside =
                    |name| *found.entry(name).or_insert_with(|| libraries.find(name).map(Address::Outside));
                let address = match relocation.symbol {
                    Symbol::Global(global) if let Some(offset) = self.offsets[global] => Address::Offset(offset),
                    Symbol::Global(global) => outside(module.global_name(global))?,
                    Symbol::Named(name) => outside(module.text(name))?,
                    Symbol::OwnCode => Address::Offset(placed.main),
                    Symbol::OwnData => Address::Offset(placed.data),
                    Symbol::Label(..) => return None,
                };
                let kind = RelocationType(relocation.kind);
                let target = match (kind, address) {
                    (elf::R_X86_64_64, _) | (elf::R_X86_64_PC32 | elf::R_X86_64_PLT32, Address::Offset(_)) => address,
                    (elf::R_X86_64_PLT32, _) => Address::Offset(self.slot(address)? + 8),
                    (elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX, _) => {
                        Address::Offset(self.slot(address)?)
                    }
                    _ => return None,
                };
                let (at, addend) = (start + u64::from(relocation.offset), relocation.addend);
                // Only the optimizer's folding of an address far outside its variable gives such an addend.
                let is_relative = kind != elf::R_X86_64_64;
                (!is_relative || addend.unsigned_abs() < MAX_BYTES)
                    .then(|| self.fields.push(Field { at, is_relative, target, addend }))?;
            }
        }
        self.placed = all;
        Some(())
    }

    fn slot(&mut self, address: Address) -> Option<u64> {
        if let Some(&known) = self.slots.get(&address) {
            return Some(known);
        }
        let at = self.take(SLOT_BYTES, Align::at_least(8))?;
        self.slots.insert(address, at);
        self.fields.push(Field { at, is_relative: false, target: address, addend: 0 });
        self.fields.push(Field { at: at + 10, is_relative: true, target: Address::Offset(at), addend: -4 });
        Some(at)
    }

    fn write(self) -> Result<Linked> {
        let unwound = self.placed.iter().filter_map(|placed| {
            Some((placed.main as u32, placed.piece.size as u32, &**placed.piece.function.as_ref()?.unwind.as_ref()?))
        });
        let table_start = self.size.next_multiple_of(8);
        let table = frame_table(table_start as u32, unwound);
        let pages = Pages::new(table_start as usize + table.len(), |memory, base| {
            let mut put = |at: u64, bytes: &[u8]| memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
            self.placed.iter().flat_map(Placed::parts).for_each(|(start, part)| put(start, &part.bytes));
            self.slots.values().for_each(|slot| put(slot + 8, &JUMP_THROUGH));
            put(table_start, &table);
            for &Field { at, is_relative, target, addend } in &self.fields {
                let address = match target {
                    Address::Offset(offset) => base + offset,
                    Address::Outside(address) => address,
                };
                match address.wrapping_add_signed(addend) {
                    address if is_relative => put(at, &(address.wrapping_sub(base + at) as u32).to_le_bytes()),
                    address => put(at, &address.to_le_bytes()),
                }
            }
        })?;
        // SAFETY: the table is complete, and the result drops its pages last.
        let _unwind_table = (!table.is_empty()).then(|| unsafe { Registration::new(pages.start() + table_start) });
        Ok(Linked { offsets: self.offsets, _unwind_table, pages })
    }
}

impl Placed {
    fn parts(&self) -> impl Iterator<Item = (u64, &Contents)> {
        [(self.main, &self.piece.contents)]
            .into_iter()
            .chain(self.piece.function.iter().map(|parts| (self.data, &parts.data)))
    }
}

impl Linked {
    pub fn address(&self, global: Global) -> Option<u64> {
        self.offsets[global].map(|offset| self.pages.start() + offset)
    }
}
