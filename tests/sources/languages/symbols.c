// Linkage, sections, constructors and thread-local storage.

#include "common.h"
#include <pthread.h>

int tentative;
__attribute__((common)) long pooled[5];
__attribute__((weak)) int soft = 3;
extern int absent __attribute__((weak));
int absent_function(void) __attribute__((weak));
static int by_another_name(void) __attribute__((weakref("also_absent")));
__attribute__((visibility("protected"))) int guarded = 4;
__attribute__((visibility("hidden"))) int unseen = 5;
extern int twin __attribute__((alias("guarded")));
int renamed __asm__("odd.name") = 6;
static char vast[3 << 20];
static const int table[40000] = {[39999] = 8};
static int *const pointers[] = {&tentative, &soft + 1, &absent, &unseen};

int seven(void) { return 7; }
int also_seven(void) __attribute__((weak, alias("seven")));
static int eight(void) { return 8; }
__attribute__((used, no_sanitize("address"))) static void *resolve(void) { return eight; }
int indirect(void) __attribute__((ifunc("resolve")));
__attribute__((target_clones("avx2", "default"))) int cloned(int x) { return x * 3; }

__attribute__((used, section("registry"), no_sanitize("address"))) static const int first = 10, second = 20;
extern const int __start_registry[], __stop_registry[];
__attribute__((section("own_code"), aligned(256))) APART int placed(void) { return 9; }

static int order;
__attribute__((constructor(300))) static void later(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void sooner(void) { order = order * 10 + 1; }
__attribute__((constructor)) static void last(void) { order = order * 10 + 3; }
__attribute__((destructor)) static void finish(void) { SHOW(order); }

#define THREAD(model) __thread __attribute__((tls_model(model)))
THREAD("global-dynamic") int general = 1;
static THREAD("local-dynamic") long module[3] = {0, 0, 2};
THREAD("initial-exec") char initial = 3;
static _Thread_local _Alignas(64) double zeroed;

static void release(int *value) { SHOW(*value); }

APART static void *count(void *step) {
    __attribute__((cleanup(release))) int sum = 0;
    general += (long)step, module[2] *= (long)step, initial++, zeroed += 0.5;
    sum = general + 10 * module[2] + 100 * initial + 2000 * zeroed + ((uintptr_t)HIDE(&zeroed) & 63);
    return 0;
}

int main(void) {
    vast[HIDE(sizeof vast - 1)] = pooled[4] = tentative = 2;
    SHOW(vast[sizeof vast - 1] + table[HIDE(39999)] + soft + twin + renamed + *pointers[HIDE(3)]);
    SHOW(!&absent + !absent_function + !by_another_name + !pointers[HIDE(2)]);
    SHOW(also_seven() + indirect() + HIDE(&indirect)() + cloned(2));
    SHOW(__stop_registry - __start_registry + __start_registry[0] + __start_registry[1]);
    SHOW(placed() + ((uintptr_t)HIDE(&placed) & 255));
    count((void *)2);
    pthread_t thread;
    pthread_create(&thread, 0, count, (void *)5);
    pthread_join(thread, 0);
    count((void *)3);
}
