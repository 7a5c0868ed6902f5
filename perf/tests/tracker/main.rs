//! Tests of the `pilaster-perf` program. None of them depends on how long anything takes.

mod bisect;
mod compare;
mod corpus;
mod gate;
mod history;
mod project;
mod report;
mod tools;
