/* Keeps the code that an unoptimized compile never runs apart from the rest. The kernel maps a program's code in runs of
   sixteen pages, so a start then takes fewer faults. */
SECTIONS {
  .text.rare : {
    *(.text.*pilaster_passes*)
    *(.text.*pilaster_ir*read*text* .text.*pilaster_ir*print* .text.*pilaster_ir*eval* .text.*interpret*)
    *(.text.*pilaster_ir*merge* .text.*pilaster_ir*upgrade* .text.*pilaster_ir*editor* .text.*rustc_apfloat* .text.*libm*)
    *(.text.*pilaster_x86*optimizing* .text.*pilaster_x86*tidy* .text.*pilaster_x86*allocate*check*)
    *(.text.*pilaster_x86*vector* .text.*pilaster_x86*debug* .text.*pilaster_x86*assembl* .text.*pilaster_x86*listing*)
    *(.text.*pilaster_x86*legalize*integer* .text.*pilaster_x86*legalize*float* .text.*iced_x86*)
    *(.text.*pilaster*reduce* .text.*pilaster*jit* .text.*pilaster*stats* .text.*pilaster*bisect*)
    *(.text.*pilaster*cli*cargo* .text.*pilaster*cli*batch* .text.*pilaster*cli2cc* .text.*pilaster*llvm_tools*)
    *(.text.*annotate_snippets* .text.*indicatif* .text.*console* .text.*ar_archive_writer* .text.*serde_json*)
    *(.text.*clap_builder*output* .text.*clap_builder*error* .text.*backtrace* .text.*gimli* .text.*addr2line*)
    *(.text.*rustc_demangle* .text.*miniz_oxide* .text.*alloc*collections*btree* .text.*rayon*)
    *(.text.*core*slice*sort* .text.unlikely.*)
  }
} INSERT AFTER .text;
