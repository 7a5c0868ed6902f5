//! Whole builds: many modules at once, and other tools' command lines.

mod batch;
mod cache;
mod cargo;
mod cc;
mod distributed;
mod merge;

/// A module that is quick to compile and differs for each `number`.
fn module(number: usize) -> String {
    format!("define i32 @number{number}() {{\n  ret i32 {number}\n}}\n")
}
