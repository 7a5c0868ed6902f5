//! Replaces calls by the bodies of their callees.

mod legality;
mod splice;

pub use legality::{Traits, direct_callee, is_forced};
pub use splice::{Site, Splicer};
