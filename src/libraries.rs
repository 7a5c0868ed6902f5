//! Where a program that runs in this process finds the symbols that it does not define.

use pilaster_ir::{Result, bail};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// What C and C++ programs are usually linked with. Each is opened only when a symbol is missing without it.
const USUAL_LIBRARIES: [&CStr; 4] = [c"libm.so.6", c"libgcc_s.so.1", c"libatomic.so.1", c"libstdc++.so.6"];

/// The symbols given to [`define`](Self::define), then those of the libraries given to [`load`](Self::load),
/// then the process's own, then those of the usual C and C++ run-time libraries.
#[derive(Default)]
pub struct Libraries {
    defined: HashMap<Vec<u8>, u64>,
    handles: Vec<usize>,
}

impl Libraries {
    /// Gives a program a function or a variable of the caller's.
    pub fn define(&mut self, name: &str, address: *const c_void) {
        self.defined.insert(name.into(), address as u64);
    }

    /// Opens a shared library for the rest of the process. A name without a slash is searched for as `dlopen` does.
    ///
    /// # Safety
    /// The library's constructors run, and can do anything.
    pub unsafe fn load(&mut self, path: &Path) -> Result<()> {
        let Ok(name) = CString::new(path.as_os_str().as_bytes()) else { bail!("a library's name holds a zero byte") };
        // SAFETY: the name is terminated, and the caller answers for the library.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        if handle.is_null() {
            // SAFETY: after a failure, `dlerror` gives a terminated message that lasts until this thread's next call.
            bail!("cannot load {}", unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy());
        }
        self.handles.push(handle as usize);
        Ok(())
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<u64> {
        if let Some(&address) = self.defined.get(name) {
            return Some(address);
        }
        let name = CString::new(name).ok()?;
        // SAFETY: these are the system's own run-time libraries.
        let open = |library: &CStr| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        let usual = USUAL_LIBRARIES.into_iter().map(open).filter(|handle| !handle.is_null());
        let handles = self.handles.iter().map(|&handle| handle as *mut c_void).chain([libc::RTLD_DEFAULT]).chain(usual);
        // SAFETY: no handle is ever closed.
        handles.map(|handle| unsafe { libc::dlsym(handle, name.as_ptr()) } as u64).find(|&address| address != 0)
    }
}
