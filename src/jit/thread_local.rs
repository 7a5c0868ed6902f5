//! Thread-local variables of loaded code. The C library does not know of them, so the code's calls of
//! `__tls_get_addr` come here, and each thread gets its copy on first use.

use pilaster_ir::{Result, ensure};
use std::ffi::{CString, c_char, c_void};
use std::ops::Range;

/// How often POSIX lets a key's destructor put its value back. A copy goes only in the last round, so that the
/// program's own key destructors can still use its variables.
const DESTRUCTOR_ROUNDS: u32 = 4;

/// The argument of `__tls_get_addr`: the [`Variables`] and an offset, or zero and the name of a library's variable.
pub type Request = [u64; 2];

/// The code holds this value's address, so it must not move.
#[derive(Default)]
pub struct Variables {
    key: Option<libc::pthread_key_t>,
    template: Range<u64>,
    /// Where the variables start in a copy, after its [`Header`]. It is also their alignment.
    start: usize,
    external_names: Vec<CString>,
}

struct Header {
    key: libc::pthread_key_t,
    rounds_left: u32,
}

impl Variables {
    pub fn own(&self, offset: u64) -> Request {
        [std::ptr::from_ref(self) as u64, offset]
    }

    pub fn external(&mut self, name: &[u8]) -> Request {
        [0, self.external_names.push_mut(CString::new(name).unwrap_or_default()).as_ptr() as u64]
    }

    pub fn start(&mut self, template: Range<u64>, alignment: u64) -> Result<()> {
        let mut key = 0;
        // SAFETY: `release` takes what `address` stores.
        let status = unsafe { libc::pthread_key_create(&mut key, Some(release)) };
        ensure!(status == 0, "too many loaded modules have thread-local variables");
        (self.key, self.template, self.start) = (Some(key), template, size_of::<Header>().max(alignment as usize));
        Ok(())
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            // SAFETY: the value is null or this thread's copy, which no code is left to use.
            unsafe {
                libc::free(libc::pthread_getspecific(key));
                libc::pthread_key_delete(key);
            }
        }
    }
}

/// # Safety
/// `request` must come from [`Variables`] that have been started and not dropped.
pub unsafe extern "C" fn address(&[variables, offset]: &Request) -> *mut c_void {
    // SAFETY: the caller's promise covers the pointers. A copy has room for its header and the template.
    unsafe {
        let Some(&Variables { key: Some(key), ref template, start, .. }) = (variables as *const Variables).as_ref()
        else {
            // For a thread-local variable, this is the calling thread's.
            return libc::dlsym(libc::RTLD_DEFAULT, offset as *const c_char);
        };
        let mut copy = libc::pthread_getspecific(key);
        if copy.is_null() {
            let size = (template.end - template.start) as usize;
            copy = libc::memalign(start, start + size);
            if copy.is_null() || libc::pthread_setspecific(key, copy) != 0 {
                std::process::abort();
            }
            copy.cast::<Header>().write(Header { key, rounds_left: DESTRUCTOR_ROUNDS });
            std::ptr::copy(template.start as *const u8, copy.byte_add(start).cast(), size);
        }
        copy.byte_add(start + offset as usize)
    }
}

unsafe extern "C" fn release(copy: *mut c_void) {
    // SAFETY: it is this thread's copy, which starts with a header.
    unsafe {
        let header = &mut *copy.cast::<Header>();
        header.rounds_left -= 1;
        if header.rounds_left == 0 || libc::pthread_setspecific(header.key, copy) != 0 {
            libc::free(copy);
        }
    }
}
