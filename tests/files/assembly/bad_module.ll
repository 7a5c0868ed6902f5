; pilaster compile -o /dev/null
module asm ".text"
module asm "f: nop; ret /* a comment */"
module asm "   .frobnicate 3"
