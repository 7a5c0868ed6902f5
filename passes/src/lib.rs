//! Transformations of Pilaster's IR, and the pipelines that order them.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod address;
mod alias;
mod bytes;
mod constant_intrinsics;
mod coroutines;
mod dce;
mod dse;
mod edges;
mod essentials;
mod facts;
mod frequency;
mod hints;
mod inline;
mod interprocedural;
mod jump_threading;
mod library;
mod load_pre;
mod memcpyopt;
mod pass;
mod pipeline;
mod schedule;
mod simplify;
mod simplifycfg;
mod sink;
mod sroa;
mod ssa;
mod tail_calls;
pub mod unreachable;

pub use coroutines::has_coroutines;
pub use essentials::Essentials;
pub use pass::{Goal, Observer, Pass, Settings};
pub use pipeline::{PASSES, optimize, run_passes};
