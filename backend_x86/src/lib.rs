//! The x86-64 back end.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod allocate;
pub mod encode;
mod features;
mod flow;
mod leb128;
pub mod legalize;
pub mod machine;
pub mod object;
mod target;

pub use features::Features;
pub use target::{RelocationModel, Target};
