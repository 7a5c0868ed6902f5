/* Nothing unwinds, so the tables that describe frames are dead weight. */
SECTIONS {
  /DISCARD/ : { *(.eh_frame .gcc_except_table* .comment) }
} INSERT AFTER .text;

/* Rust's precompiled `alloc` names these for unwinding, which never starts. */
PROVIDE(rust_eh_personality = 0);
PROVIDE(_Unwind_Resume = 0);
