// Uses Pilaster from C: compiles a module to an object, runs it in memory, and reads an error.
//
//     cc host.c $(pkg-config --cflags --libs pilaster) -o host && ./host

#include <pilaster.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char MODULE[] = "declare void @report(i64)\n"
                             "define i64 @factorial(i64 %n) {\n"
                             "  %done = icmp ult i64 %n, 2\n"
                             "  br i1 %done, label %one, label %more\n"
                             "one:\n"
                             "  ret i64 1\n"
                             "more:\n"
                             "  %less = sub i64 %n, 1\n"
                             "  %rest = call i64 @factorial(i64 %less)\n"
                             "  %all = mul i64 %rest, %n\n"
                             "  call void @report(i64 %all)\n"
                             "  ret i64 %all\n"
                             "}\n";

static const char MISTAKE[] = "define i32 @wrong() {\n"
                              "  ret i64 0\n"
                              "}\n";

static void check(PilasterError *error) {
    if (error) {
        fprintf(stderr, "host: %s\n", pilaster_error_message(error));
        pilaster_error_free(error);
        exit(1);
    }
}

static void report(int64_t product) { printf("the code reports %lld\n", (long long)product); }

int main(void) {
    PilasterOptions *options = pilaster_options_new();
    check(pilaster_options_set_level(options, PILASTER_LEVEL_O2));

    PilasterBuffer *object;
    check(pilaster_compile(options, MODULE, strlen(MODULE), &object));
    printf("the object is in the format %.3s\n", (const char *)pilaster_buffer_data(object) + 1);
    pilaster_buffer_free(object);

    PilasterJit *jit;
    PilasterCode *code;
    void *address;
    check(pilaster_jit_new(options, &jit));
    check(pilaster_jit_define(jit, "report", (void *)report));
    check(pilaster_jit_load(jit, MODULE, strlen(MODULE), &code));
    check(pilaster_code_lookup(code, "factorial", &address));
    int64_t (*factorial)(int64_t) = (int64_t (*)(int64_t))address;
    printf("4! = %lld\n", (long long)factorial(4));
    pilaster_code_free(code);

    PilasterError *error = pilaster_jit_load(jit, MISTAKE, strlen(MISTAKE), &code);
    printf("there is an error in @%s, on line %zu\n", pilaster_error_global(error), pilaster_error_line(error));
    pilaster_error_free(error);

    pilaster_jit_free(jit);
    pilaster_options_free(options);
    return 0;
}
