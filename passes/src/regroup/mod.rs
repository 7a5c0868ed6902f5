//! Passes that change how an expression is grouped, or where it is computed. They are available by name.

pub mod around_phis;
pub mod by_rank;
pub mod for_reuse;
