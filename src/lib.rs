//! A fast compiler from LLVM IR to x86-64, with no LLVM inside.
