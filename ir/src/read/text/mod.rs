//! The reader of LLVM's text.

pub mod lexer;
