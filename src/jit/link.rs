//! Copies an object's sections into memory, finds its symbols and applies its relocations.

use super::layout::{Layout, Segment};
use super::{Object, malformed, thread_local};
use crate::Libraries;
use object::read::elf::ElfSymbol64;
use object::{LittleEndian, Object as _, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget};
use object::{SymbolIndex, SymbolKind, SymbolSection, elf};
use pilaster_ir::{Result, bail, error};

type Symbol<'a> = ElfSymbol64<'a, 'a, LittleEndian>;

/// glibc has these only in its static part, because they pass on the address of their caller's `__dso_handle`.
/// Each row is the name, the function that does the work, and the code in front of that address's distance.
const STATIC_WRAPPERS: [(&[u8], &[u8], &[u8]); 3] = [
    // xor esi, esi; lea rdx, [rip + ...]
    (b"atexit", b"__cxa_atexit", &[0x31, 0xf6, 0x48, 0x8d, 0x15]),
    // lea rsi, [rip + ...]
    (b"at_quick_exit", b"__cxa_at_quick_exit", &[0x48, 0x8d, 0x35]),
    // lea rcx, [rip + ...]
    (b"pthread_atfork", b"__register_atfork", &[0x48, 0x8d, 0x0d]),
];
/// jmp [rip + ...]
pub const JUMP_THROUGH: [u8; 2] = [0xff, 0x25];

pub struct Linked {
    /// By symbol index.
    pub addresses: Vec<u64>,
    /// Each slot that an ifunc's resolver must fill, and that resolver.
    pub resolvers: Vec<(u64, u64)>,
}

struct Linker<'a> {
    object: &'a Object<'a>,
    layout: &'a Layout,
    memory: &'a mut [u8],
    libraries: &'a Libraries,
    thread_locals: &'a mut thread_local::Variables,
    linked: Linked,
}

pub fn link<'a>(
    object: &'a Object<'a>,
    layout: &'a Layout,
    memory: &'a mut [u8],
    libraries: &'a Libraries,
    thread_locals: &'a mut thread_local::Variables,
) -> Result<Linked> {
    let linked = Linked { addresses: vec![0; object.elf_symbol_table().len()], resolvers: Vec::new() };
    let mut linker = Linker { object, layout, memory, libraries, thread_locals, linked };
    for symbol in object.symbols() {
        linker.linked.addresses[symbol.index().0] = linker.address(&symbol)?;
    }
    for section in object.sections() {
        let Some(start) = layout.section(section.index()) else { continue };
        linker.write(start, section.data().map_err(malformed)?)?;
        for (offset, relocation) in section.relocations() {
            linker.relocate(start.wrapping_add(offset), &relocation)?;
        }
    }
    Ok(linker.linked)
}

pub fn is_indirect(symbol: &Symbol<'_>) -> bool {
    symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC
}

fn name(symbol: &Symbol<'_>) -> String {
    String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into_owned()
}

impl Linker<'_> {
    fn address(&mut self, symbol: &Symbol<'_>) -> Result<u64> {
        let (index, layout) = (symbol.index(), self.layout);
        let address = match symbol.section() {
            SymbolSection::Undefined => return self.external(symbol),
            SymbolSection::Common => layout.common(index).unwrap_or(0),
            SymbolSection::Section(section) => layout.section(section).unwrap_or(0).wrapping_add(symbol.address()),
            _ => symbol.address(),
        };
        if !is_indirect(symbol) {
            return Ok(address);
        }
        self.linked.resolvers.push((layout.slot(index), address));
        self.jump(layout.stub(index), layout.slot(index))?;
        Ok(layout.stub(index))
    }

    /// The address of an undefined symbol. It also gets a stub, since a call cannot reach a library.
    fn external(&mut self, symbol: &Symbol<'_>) -> Result<u64> {
        let (stub, slot) = (self.layout.stub(symbol.index()), self.layout.slot(symbol.index()));
        let (spelling, handle) = (symbol.name_bytes().map_err(malformed)?, self.memory.as_ptr() as u64);
        let wrapper = STATIC_WRAPPERS.iter().find(|(name, ..)| *name == spelling);
        let found = match spelling {
            b"__dso_handle" => Some(handle),
            b"__tls_get_addr" => Some(thread_local::address as *const () as u64),
            b"_GLOBAL_OFFSET_TABLE_" => Some(self.layout.slot(SymbolIndex(0))),
            _ => self.section_bound(spelling).or_else(|| self.libraries.find(wrapper.map_or(spelling, |row| row.1))),
        };
        let address = found.or(symbol.is_weak().then_some(0));
        let address = address.ok_or_else(|| error!("undefined symbol `{}`", name(symbol)))?;
        self.write(slot, &address.to_le_bytes())?;
        let Some((_, _, code)) = wrapper else { return self.jump(stub, slot).map(|()| address) };
        let next = self.rip_relative(stub, code, handle)?;
        // The slot is for those who take the wrapper's address, so the function's own goes beside it.
        self.write(slot, &[stub, address].map(u64::to_le_bytes).concat())?;
        self.jump(next, slot + 8).map(|()| stub)
    }

    /// `__start_NAME` or `__stop_NAME`.
    fn section_bound(&self, symbol: &[u8]) -> Option<u64> {
        let (start, stop) = (symbol.strip_prefix(b"__start_"), symbol.strip_prefix(b"__stop_"));
        let wanted = start.or(stop)?;
        let sections = self.object.sections().filter(|section| section.name_bytes() == Ok(wanted));
        let mut bounds = sections.filter_map(|section| Some((self.layout.section(section.index())?, section.size())));
        if start.is_some() { bounds.next().map(|(at, _)| at) } else { bounds.last().map(|(at, size)| at + size) }
    }

    fn jump(&mut self, at: u64, slot: u64) -> Result<()> {
        self.rip_relative(at, &JUMP_THROUGH, slot).map(drop)
    }

    /// Writes code that ends in the distance to `target`, and returns the address after it.
    fn rip_relative(&mut self, at: u64, code: &[u8], target: u64) -> Result<u64> {
        let end = at + code.len() as u64 + 4;
        let distance = i32::try_from(target.wrapping_sub(end) as i64).map_err(|_| error!("the code is too large"))?;
        self.write(at, &[code, &distance.to_le_bytes()].concat()).map(|()| end)
    }

    fn relocate(&mut self, place: u64, relocation: &Relocation) -> Result<()> {
        let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
            (relocation.flags(), relocation.target())
        else {
            return Err(malformed("a relocation has no symbol"));
        };
        let symbol = self.object.symbol_by_index(index).map_err(malformed)?;
        let (address, table) = (self.linked.addresses[index.0], self.layout.slot(SymbolIndex(0)));
        let in_block = address.wrapping_sub(self.layout.range(Segment::ThreadLocal).start);
        let callee = if symbol.is_undefined() { self.layout.stub(index) } else { address };
        // The size is in bytes, and negative for a field that is sign-extended.
        let (target, origin, size) = match r_type {
            elf::R_X86_64_NONE => return Ok(()),
            elf::R_X86_64_64 => (address, 0, 8),
            elf::R_X86_64_32 => (address, 0, 4),
            elf::R_X86_64_32S => (address, 0, -4),
            elf::R_X86_64_PC64 => (address, place, 8),
            elf::R_X86_64_PC32 => (address, place, -4),
            elf::R_X86_64_PLT32 => (callee, place, -4),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                (self.address_slot(&symbol)?, place, -4)
            }
            elf::R_X86_64_GOT64 => (self.address_slot(&symbol)?, table, 8),
            elf::R_X86_64_GOTOFF64 => (address, table, 8),
            elf::R_X86_64_PLTOFF64 => (callee, table, 8),
            elf::R_X86_64_GOTPC32 => (table, place, -4),
            elf::R_X86_64_GOTPC64 => (table, place, 8),
            elf::R_X86_64_TLSGD if symbol.is_undefined() && symbol.kind() == SymbolKind::Tls => {
                let request = self.thread_locals.external(symbol.name_bytes().map_err(malformed)?);
                (self.request_slot(index, request)?, place, -4)
            }
            elf::R_X86_64_TLSGD => (self.request_slot(index, self.thread_locals.own(in_block))?, place, -4),
            elf::R_X86_64_TLSLD => (self.request_slot(SymbolIndex(0), self.thread_locals.own(0))?, place, -4),
            elf::R_X86_64_DTPOFF32 => (in_block, 0, -4),
            elf::R_X86_64_DTPOFF64 => (in_block, 0, 8),
            elf::R_X86_64_TPOFF32 | elf::R_X86_64_GOTTPOFF => {
                bail!("code in memory cannot reach `{}` at a fixed offset from the thread pointer", name(&symbol))
            }
            _ => bail!("code in memory cannot have relocation {r_type:?}, against `{}`", name(&symbol)),
        };
        let value = target.wrapping_add_signed(relocation.addend()).wrapping_sub(origin);
        if size == 4 && u32::try_from(value).is_err() || size == -4 && i32::try_from(value as i64).is_err() {
            bail!(
                "`{}` is out of the reach of a 32-bit field; code in memory must be position-independent",
                name(&symbol)
            );
        }
        self.write(place, &value.to_le_bytes()[..i8::unsigned_abs(size).into()])
    }

    /// A slot that holds the symbol's address. An ifunc's first word is what its stub jumps through.
    fn address_slot(&mut self, symbol: &Symbol<'_>) -> Result<u64> {
        let slot = self.layout.slot(symbol.index()) + if is_indirect(symbol) { 8 } else { 0 };
        self.write(slot, &self.linked.addresses[symbol.index().0].to_le_bytes()).map(|()| slot)
    }

    fn request_slot(&mut self, symbol: SymbolIndex, request: thread_local::Request) -> Result<u64> {
        let slot = self.layout.slot(symbol);
        self.write(slot, &request.map(u64::to_le_bytes).concat()).map(|()| slot)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let start = address.wrapping_sub(self.memory.as_ptr() as u64) as usize;
        let target = self.memory.get_mut(start..).and_then(|rest| rest.get_mut(..bytes.len()));
        target.ok_or_else(|| malformed("a relocation lies outside the program"))?.copy_from_slice(bytes);
        Ok(())
    }
}
