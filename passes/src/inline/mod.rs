//! Replaces calls by the bodies of their callees.

mod choice;
mod compatibility;
mod cost;
mod legality;
mod splice;

pub use choice::{Callee, Caller, Profile, Scratch, run};
pub use legality::{Traits, direct_callee, is_forced, is_static_alloca};
pub use splice::{Site, Splicer};
