//! Replaces calls by the bodies of their callees.

mod choice;
mod compatibility;
mod cost;
mod freedoms;
mod legality;
mod splice;

pub use choice::{Callee, Caller, Profile, Scratch, run};
pub use freedoms::grant_freedoms;
pub use legality::{Traits, direct_callee, is_forced, is_static_alloca};
pub use splice::{Site, Splicer};
