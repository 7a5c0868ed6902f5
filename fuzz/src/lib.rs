//! Looks for miscompiles: generates programs, runs each in several ways, and keeps those whose runs differ.
//!
//! The compiler is driven as a program, so any build of it can be tested and a crash of it is just a finding.

mod abi;
mod compare;
mod csmith;
mod hunt;
mod loops;
mod program;

pub use compare::{Compiler, Verdict, Way};
pub use hunt::{Finding, Generator, Report, hunt};
pub use loops::module as loop_programs;
pub use program::module as ir_programs;
