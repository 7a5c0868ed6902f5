//! The x86-64 back end.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod abi;
pub mod allocate;
#[cfg(feature = "assembler")]
mod assemble;
mod call_frame;
mod capabilities;
mod compile;
#[cfg(feature = "dwarf")]
pub mod debug;
pub mod encode;
mod features;
mod flow;
mod leb128;
pub mod legalize;
pub mod machine;
pub mod object;
mod padding;
mod policy;
mod select;
mod sequential;
mod statepoints;
mod target;
pub mod tidy;

pub use capabilities::{implies_feature, vectors};
pub use compile::{FunctionCompiler, StackUse};
pub use features::Features;
pub use sequential::compile_module;
pub use target::{FileReader, RelocationModel, Target};
