// Has the library compile a function into a page, and calls it.
//
//     cargo build --release && cc host.c target/release/libbare.a -o target/host && target/host

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

size_t bare_compile(const char *text, const char *name, void *out, size_t capacity);

enum { PAGE = 4096, ROUNDS = 200 };

static const char MODULE[] = "define i64 @gcd(i64 %a, i64 %b) {\n"
                             "  %done = icmp eq i64 %b, 0\n"
                             "  br i1 %done, label %found, label %more\n"
                             "found:\n"
                             "  ret i64 %a\n"
                             "more:\n"
                             "  %rest = urem i64 %a, %b\n"
                             "  %result = call i64 @gcd(i64 %b, i64 %rest)\n"
                             "  ret i64 %result\n"
                             "}\n";

int main(void) {
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    if (!bare_compile(MODULE, "lcm", page, PAGE)) {
        printf("lcm: %s\n", page);
    }
    // Together these need more than the library's heap, so each must give all of its memory back.
    for (int round = 0; round < ROUNDS; round++) {
        if (!bare_compile(MODULE, "gcd", page, PAGE)) {
            printf("gcd: %s\n", page);
            return 1;
        }
    }
    if (mprotect(page, PAGE, PROT_READ | PROT_EXEC)) {
        perror("mprotect");
        return 1;
    }
    uint64_t (*gcd)(uint64_t, uint64_t) = (uint64_t (*)(uint64_t, uint64_t))page;
    printf("gcd(1071, 462) = %llu\n", (unsigned long long)gcd(1071, 462));
    return 0;
}
