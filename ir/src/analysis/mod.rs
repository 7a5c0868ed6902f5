//! Facts derived from a function. None is kept up to date: `compute` finds it again in the same storage.

mod cfg;
mod dominators;
mod groups;
mod loops;
mod uses;

pub use cfg::*;
pub use dominators::*;
pub use groups::*;
pub use loops::*;
pub use uses::*;
