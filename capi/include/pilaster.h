// Pilaster: a compiler from LLVM IR to x86-64.
//
// A call that can fail returns null if it succeeds, and otherwise an error that the caller frees. Its result goes
// through its last parameter, and is null after a failure.
//
// A pointer argument is either null or valid: a handle that has not been freed, a terminated UTF-8 string, or memory of
// the stated size. Null is an error unless the function says otherwise. No call keeps a string or an input.
//
// Any number of threads may use a handle through `const` pointers at once. A call that changes or frees one must be alone.

#ifndef PILASTER_H
#define PILASTER_H

// Generated from capi/src by `PILASTER_BLESS=1 cargo test --package pilaster-capi`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// No optimization, for the quickest compile. It is the default.
#define PILASTER_LEVEL_O0 0

// Most of the gain for little of the time.
#define PILASTER_LEVEL_O1 1

// Fast code.
#define PILASTER_LEVEL_O2 2

// Fast code, at more cost in size.
#define PILASTER_LEVEL_O3 3

// Small code.
#define PILASTER_LEVEL_OS 4

// A relocatable ELF object. It is the default.
#define PILASTER_EMIT_OBJECT 0

// Assembly text.
#define PILASTER_EMIT_ASSEMBLY 1

// LLVM text, after the level's passes.
#define PILASTER_EMIT_LLVM_IR 2

// What the module's flags ask for. It is the default.
#define PILASTER_RELOCATION_MODULE 0

// For an executable at a fixed address.
#define PILASTER_RELOCATION_STATIC 1

// For an executable at any address.
#define PILASTER_RELOCATION_PIE 2

// For a shared library too.
#define PILASTER_RELOCATION_PIC 3

// The output of a compilation.
typedef struct PilasterBuffer PilasterBuffer;

// A module in memory. It may outlive its JIT.
typedef struct PilasterCode PilasterCode;

// Why a call failed.
typedef struct PilasterError PilasterError;

// Compiles modules into memory. A symbol that a module does not define is looked for among those given to
// pilaster_jit_define, then in the libraries given to pilaster_jit_load_library, then in the process, then in libm,
// libgcc_s, libatomic and libstdc++.
typedef struct PilasterJit PilasterJit;

// How to compile. A setter that fails changes nothing.
typedef struct PilasterOptions PilasterOptions;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *pilaster_version(void);

// Compiles `size` bytes of bitcode or text, on the calling thread. The size of a text does not count a terminator.
// Null `options` stand for the defaults.
struct PilasterError *pilaster_compile(const struct PilasterOptions *options,
                                       const void *input,
                                       size_t size,
                                       struct PilasterBuffer **output);

// The bytes, which last as long as the buffer. A zero follows them, so text is a string. For null, it is null.
const void *pilaster_buffer_data(const struct PilasterBuffer *buffer);

// How many bytes there are, without that zero. For null, it is 0.
size_t pilaster_buffer_size(const struct PilasterBuffer *buffer);

// Frees a buffer, unless it is null.
void pilaster_buffer_free(struct PilasterBuffer *buffer);

// The place and the cause, for a person to read. It lasts as long as the error. For null, it is "no error".
const char *pilaster_error_message(const struct PilasterError *error);

// The name of the function or variable that the error is in, or null. It lasts as long as the error, which may be null.
const char *pilaster_error_global(const struct PilasterError *error);

// The line of the error in a text input, from 1. It is 0 if there is none, or for null.
size_t pilaster_error_line(const struct PilasterError *error);

// The byte within that line, from 1. It is 0 if there is none, or for null.
size_t pilaster_error_column(const struct PilasterError *error);

// Frees an error, unless it is null.
void pilaster_error_free(struct PilasterError *error);

// Makes a JIT with a copy of `options`. Null stands for the defaults.
struct PilasterError *pilaster_jit_new(const struct PilasterOptions *options, struct PilasterJit **jit);

// Frees a JIT, unless it is null. The code that it has loaded stays.
void pilaster_jit_free(struct PilasterJit *jit);

// Gives the modules that are loaded from now on a function or a variable of the host's, or of other code.
struct PilasterError *pilaster_jit_define(struct PilasterJit *jit, const char *name, const void *address);

// Opens a shared library for the rest of the process. A path without a slash is searched for as by dlopen.
struct PilasterError *pilaster_jit_load_library(struct PilasterJit *jit, const char *path);

// Compiles and links `size` bytes of bitcode or text, and runs the module's constructors, all on the calling thread.
struct PilasterError *pilaster_jit_load(const struct PilasterJit *jit,
                                        const void *input,
                                        size_t size,
                                        struct PilasterCode **code);

// Finds a function or a variable that is neither local to the module nor thread-local.
struct PilasterError *pilaster_code_lookup(const struct PilasterCode *code, const char *name, void **address);

// Runs the module's destructors and frees its code and data, unless it is null. None of its functions may be running.
void pilaster_code_free(struct PilasterCode *code);

// The default options. It is never null.
struct PilasterOptions *pilaster_options_new(void);

// Frees options, unless they are null.
void pilaster_options_free(struct PilasterOptions *options);

// Sets how hard to optimize, to one of PILASTER_LEVEL_*.
struct PilasterError *pilaster_options_set_level(struct PilasterOptions *options, uint32_t level);

// Sets the kind of output, to one of PILASTER_EMIT_*. A JIT ignores it.
struct PilasterError *pilaster_options_set_emit(struct PilasterOptions *options, uint32_t emit);

// Sets where the code may be loaded, to one of PILASTER_RELOCATION_*. A JIT ignores it.
struct PilasterError *pilaster_options_set_relocation(struct PilasterOptions *options, uint32_t model);

// Sets the processor for functions that name none, such as "x86-64-v3" or "native". A name that Pilaster does not
// know is an error when such a function is compiled.
struct PilasterError *pilaster_options_set_cpu(struct PilasterOptions *options, const char *cpu);

// Sets features such as "+avx2,-bmi", which override each function's own.
struct PilasterError *pilaster_options_set_features(struct PilasterOptions *options, const char *features);

// Sets whether to leave out the module's debug information. By default it is kept.
struct PilasterError *pilaster_options_set_strip_debug(struct PilasterOptions *options, bool strip);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PILASTER_H */
