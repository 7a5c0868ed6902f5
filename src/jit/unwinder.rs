//! Tells unwinders of code in memory.
//!
//! A program that has a copy of the unwinder linked in uses that one, while the code and the C++ library use the shared
//! one. Then both are told.

use crate::Libraries;
use std::mem::transmute;
use std::sync::LazyLock;

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

type Entry = unsafe extern "C" fn(*const u8);

struct Unwinder {
    register: Entry,
    withdraw: Entry,
}

static UNWINDERS: LazyLock<Vec<Unwinder>> = LazyLock::new(|| {
    let own = Unwinder { register: __register_frame, withdraw: __deregister_frame };
    // SAFETY: the shared functions of these names have the same type.
    let find = |name| Libraries::default().find(name).map(|address| unsafe { transmute::<u64, Entry>(address) });
    let shared = find(b"__register_frame").filter(|&shared| !std::ptr::fn_addr_eq(shared, own.register));
    let shared = shared.zip(find(b"__deregister_frame")).map(|(register, withdraw)| Unwinder { register, withdraw });
    [own].into_iter().chain(shared).collect()
});

/// An unwind table that is known until this is dropped.
pub struct Registration(u64);

impl Registration {
    /// # Safety
    /// The table at this address must be relocated, end with a zero, and stay for as long as the result does.
    pub unsafe fn new(table: u64) -> Self {
        // SAFETY: the caller answers for the table.
        UNWINDERS.iter().for_each(|unwinder| unsafe { (unwinder.register)(table as *const u8) });
        Self(table)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the table is still there, and each unwinder has been told of it.
        UNWINDERS.iter().for_each(|unwinder| unsafe { (unwinder.withdraw)(self.0 as *const u8) });
    }
}
