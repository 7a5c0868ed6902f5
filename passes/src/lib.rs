//! Transformations of Pilaster's IR, and the pipelines that order them.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod address;
mod address_spaces;
mod alias;
mod atomic_combine;
mod bytes;
mod constant_intrinsics;
mod constraints;
mod coroutines;
mod dce;
mod denormals;
mod dse;
mod edges;
mod essentials;
mod facts;
mod fast_math;
mod frequency;
mod funclets;
mod hints;
mod inline;
mod interprocedural;
mod jump_threading;
mod library;
mod load_pre;
mod loops;
mod memcpyopt;
mod merge_stores;
mod pass;
mod pipeline;
mod promote_alloca;
mod records;
mod regroup;
mod scalarize;
mod schedule;
mod signatures;
mod simplify;
mod simplifycfg;
mod sink;
mod slp;
mod square_roots;
mod sroa;
mod statepoints;
mod switch_tables;
mod tail_calls;
mod tail_recursion;
pub mod unreachable;

pub use coroutines::has_coroutines;
pub use essentials::Essentials;
pub use pass::{Goal, Observer, Pass, Settings, Vectors};
use pilaster_ir::ssa;
pub use pipeline::{PASSES, Workers, optimize, run_passes};
