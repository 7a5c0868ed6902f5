; pilaster compile --emit llvm-ir
@unused = global i8 0
