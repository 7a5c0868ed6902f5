//! The JIT interface of gdb and lldb: a list of objects in memory, and a function that they watch for changes.

use super::Object;
use super::layout::Layout;
use object::elf::SectionHeader64;
use object::read::elf::FileHeader;
use object::{LittleEndian, Object as _, ObjectSection};
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

// Weak, so that a program can link with another JIT that has them too.
std::arch::global_asm!(
    ".pushsection .data; .balign 8; .weak __jit_debug_descriptor; .type __jit_debug_descriptor, @object",
    "__jit_debug_descriptor: .long 1, 0; .quad 0, 0; .popsection",
    ".pushsection .text; .weak __jit_debug_register_code; .type __jit_debug_register_code, @function",
    "__jit_debug_register_code: ret; .popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

static LIST: Mutex<()> = Mutex::new(());

pub struct Registration {
    entry: *mut Entry,
    _object: Vec<u8>,
}

// SAFETY: the entry is only touched under the lock.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    /// The debugger gets a copy of the object whose sections have their addresses, and relocates its DWARF itself.
    pub fn new(bytes: &[u8], object: &Object<'_>, layout: &Layout) -> Self {
        type Header = SectionHeader64<LittleEndian>;
        let mut copy = bytes.to_vec();
        let headers = object.elf_header().e_shoff(LittleEndian) as usize;
        for index in object.sections().map(|section| section.index()) {
            let field = headers + index.0 * size_of::<Header>() + offset_of!(Header, sh_addr);
            copy[field..][..8].copy_from_slice(&layout.section(index).unwrap_or(0).to_le_bytes());
        }
        let entry = Entry { next: null_mut(), previous: null_mut(), object: copy.as_ptr(), size: copy.len() as u64 };
        let entry = Box::into_raw(Box::new(entry));
        // SAFETY: every entry in the list is alive.
        change(REGISTER, entry, |first| unsafe {
            (*entry).next = std::mem::replace(first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
        });
        Self { entry, _object: copy }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: every entry in the list is alive.
        change(UNREGISTER, self.entry, |first| unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: it came from a box, and has left the list.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}

fn change(action: u32, entry: *mut Entry, edit: impl FnOnce(&mut *mut Entry)) {
    let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock makes this the only access, and the function does nothing.
    unsafe {
        edit(&mut (*descriptor).first);
        ((*descriptor).action, (*descriptor).changed) = (action, entry);
        __jit_debug_register_code();
    }
}
