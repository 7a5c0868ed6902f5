//! Runs compiled code in this process, by loading the same relocatable object that a linker would get.
//!
//! No page is ever writable and executable at once. The unwinder and debuggers are told of the code.

mod debugger;
pub mod direct;
mod layout;
mod link;
mod pages;
mod thread_local;
mod unwinder;

use crate::{CompileOptions, Emit, Libraries, RelocationModel};
use layout::{Layout, Segment};
use memmap2::{MmapMut, MmapOptions};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object as _, ObjectSection, ObjectSymbol, SymbolKind};
use pilaster_ir::{self as ir, Module, Result, TlsModel, Visibility, error};
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::ops::Range;

type Object<'a> = ElfFile64<'a, LittleEndian>;

unsafe extern "C" {
    fn __cxa_atexit(function: *const c_void, argument: *const c_void, owner: *const u8) -> c_int;
    fn __cxa_finalize(owner: *const u8);
}

/// Readies a module and its options for [`Image::load`]. Code in memory cannot count on what the module declares
/// being nearby, nor on its thread-local variables being part of the executable's.
pub fn prepare(module: &mut Module, options: &mut CompileOptions) {
    (options.emit, options.relocation) = (Emit::Object, Some(RelocationModel::Pic));
    for global in module.globals.iter_mut() {
        global.thread_local = global.thread_local.map(|_| TlsModel::GeneralDynamic);
        if global.is_declaration() || global.linkage == ir::Linkage::AvailableExternally {
            (global.dso_local, global.visibility) = (false, Visibility::Default);
        }
    }
}

/// A loaded object. Dropping it runs its destructors and exit handlers, and frees its code and data.
pub struct Image {
    exported: HashMap<Vec<u8>, u64>,
    functions: Vec<(String, Range<u64>)>,
    constructors: Vec<u64>,
    destructors: Vec<u64>,
    _unwind_tables: Vec<unwinder::Registration>,
    _debugger: debugger::Registration,
    _thread_locals: Box<thread_local::Variables>,
    memory: MmapMut,
}

impl Image {
    /// Loads the object of a module that has been through [`prepare`].
    ///
    /// # Safety
    /// The object's code can do anything. Its ifunc resolvers run now, and its destructors when the image is
    /// dropped. By then no other code of it may be running or due to run, on any thread.
    pub unsafe fn load(bytes: &[u8], libraries: &Libraries) -> Result<Image> {
        let object = Object::parse(bytes).map_err(malformed)?;
        let layout = Layout::new(&object)?;
        let memory = MmapOptions::new().len(layout.bytes_to_map()).no_reserve_swap().map_anon();
        let mut memory = memory.map_err(|cause| error!("cannot map memory for the program: {cause}"))?;
        let layout = layout.placed_at(memory.as_ptr() as u64);
        let mut thread_locals = Box::<thread_local::Variables>::default();
        let linked = link::link(&object, &layout, &mut memory, libraries, &mut thread_locals)?;
        if layout.thread_local_alignment() > 0 {
            thread_locals.start(layout.range(Segment::ThreadLocal), layout.thread_local_alignment())?;
        }

        let mut exported = HashMap::new();
        let mut functions = Vec::new();
        for symbol in object.symbols().filter(|symbol| !symbol.is_undefined() && symbol.kind() != SymbolKind::Tls) {
            let (name, address) = (symbol.name_bytes().map_err(malformed)?, linked.addresses[symbol.index().0]);
            if symbol.is_global() {
                exported.insert(name.to_vec(), address);
            }
            if symbol.kind() == SymbolKind::Text && !link::is_indirect(&symbol) {
                functions.push((String::from_utf8_lossy(name).into_owned(), address..address + symbol.size()));
            }
        }
        let [constructors, destructors] =
            [".init_array", ".fini_array"].map(|name| prioritized(&object, &layout, &memory, name));
        let unwind_tables = object.sections().filter(|section| section.name() == Ok(".eh_frame") && section.size() > 0);
        let unwind_tables = Vec::from_iter(unwind_tables.filter_map(|section| layout.section(section.index())));
        let _debugger = debugger::Registration::new(bytes, &object, &layout);

        protect(layout.range(Segment::Code), libc::PROT_READ | libc::PROT_EXEC)?;
        for (slot, resolver) in linked.resolvers {
            // SAFETY: the slot is in the mapping and still writable. The caller answers for the resolver.
            unsafe { *(slot as *mut u64) = std::mem::transmute::<u64, extern "C" fn() -> u64>(resolver)() };
        }
        protect(layout.range(Segment::Constants), libc::PROT_READ)?;
        // SAFETY: each table is relocated and ends with a zero, and the image drops its memory last.
        let _unwind_tables =
            unwind_tables.into_iter().map(|table| unsafe { unwinder::Registration::new(table) }).collect();
        let _thread_locals = thread_locals;
        Ok(Image { exported, functions, constructors, destructors, _unwind_tables, _debugger, _thread_locals, memory })
    }

    /// Runs the constructors, which get the arguments of `main`, and makes the destructors due at exit or drop.
    ///
    /// # Safety
    /// As for [`Image::load`]. `arguments` must end with a null pointer, and outlive whatever keeps them.
    pub unsafe fn initialize(&mut self, arguments: &[*const c_char]) {
        for destructor in std::mem::take(&mut self.destructors) {
            // SAFETY: the start of the mapping is the image's `__dso_handle`, which `drop` finalizes.
            unsafe { __cxa_atexit(destructor as *const c_void, std::ptr::null(), self.memory.as_ptr()) };
        }
        for constructor in std::mem::take(&mut self.constructors) {
            // SAFETY: the caller's promise.
            unsafe { call_as_main(constructor as *const c_void, arguments) };
        }
    }

    /// Runs the constructors and `main`, and returns its result.
    ///
    /// # Safety
    /// As for [`Image::initialize`].
    pub unsafe fn run_main(&mut self, arguments: &[*const c_char]) -> Result<i32> {
        let main = self.symbol("main").ok_or_else(|| error!("the module does not define `main`"))?;
        // SAFETY: the caller's promise.
        unsafe {
            self.initialize(arguments);
            Ok(call_as_main(main, arguments))
        }
    }

    /// The address of a function or a variable that is neither local to the module nor thread-local.
    pub fn symbol(&self, name: &str) -> Option<*const c_void> {
        self.exported.get(name.as_bytes()).map(|&address| address as *const c_void)
    }

    /// The name and the addresses of each function, for profilers.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Range<u64>)> {
        self.functions.iter().map(|(name, addresses)| (name.as_str(), addresses.clone()))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the mapping is still there.
        unsafe { __cxa_finalize(self.memory.as_ptr()) };
    }
}

/// # Safety
/// `function` must take no more than the parameters of `main`.
unsafe fn call_as_main(function: *const c_void, arguments: &[*const c_char]) -> c_int {
    type Main = extern "C" fn(c_int, *const *const c_char, *mut *mut c_char) -> c_int;
    unsafe extern "C" {
        static environ: *mut *mut c_char;
    }
    /// Looks like the last frame, so that an exception which nothing catches ends here as it would in `_start`.
    #[unsafe(naked)]
    unsafe extern "C" fn outermost(_: c_int, _: *const *const c_char, _: *mut *mut c_char, _: Main) -> c_int {
        std::arch::naked_asm!(".cfi_startproc; .cfi_undefined rip; push rax; call rcx; pop rcx; ret; .cfi_endproc")
    }
    let count = arguments.len().saturating_sub(1) as c_int;
    // SAFETY: the caller's promise.
    unsafe { outermost(count, arguments.as_ptr(), environ, std::mem::transmute::<*const c_void, Main>(function)) }
}

/// The addresses in the sections called `name` or `name.PRIORITY`, by rising priority.
fn prioritized(object: &Object<'_>, layout: &Layout, memory: &[u8], name: &str) -> Vec<u64> {
    let mut lists = Vec::from_iter(object.sections().filter_map(|section| {
        let priority = section.name().ok()?.strip_prefix(name)?.trim_start_matches('.').parse().unwrap_or(u32::MAX);
        let start = (layout.section(section.index())? - memory.as_ptr() as u64) as usize;
        Some((priority, &memory[start..][..section.size() as usize]))
    }));
    lists.sort_by_key(|&(priority, _)| priority);
    lists.iter().flat_map(|(_, bytes)| bytes.as_chunks().0).map(|&word| u64::from_le_bytes(word)).collect()
}

fn protect(pages: Range<u64>, access: c_int) -> Result<()> {
    // SAFETY: the pages are the JIT's own, and nothing is using them in a way that this forbids.
    match unsafe { libc::mprotect(pages.start as *mut c_void, (pages.end - pages.start) as usize, access) } {
        0 => Ok(()),
        _ => Err(error!("cannot protect the program's memory: {}", std::io::Error::last_os_error())),
    }
}

fn malformed(cause: impl std::fmt::Display) -> ir::Error {
    error!("the object is malformed: {cause}")
}
