// Exceptions, thunks, run-time types, and objects with static or thread storage.

#include <cstdarg>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <pthread.h>
#include <typeinfo>

struct Noisy {
    const char *name;
    Noisy(const char *name) : name(name) { std::printf("+%s ", name); }
    Noisy(const Noisy &other) : Noisy(other.name) {}
    ~Noisy() { std::printf("-%s:%d\n", name, std::uncaught_exceptions()); }
};

struct Left {
    long pad = 1;
    virtual ~Left() = default;
};

struct Right {
    virtual ~Right() = default;
    virtual double sum(int count, ...) = 0;
    virtual Right *self() = 0;
    virtual Noisy pass(Noisy noisy, long double, long, long, long, long, long) = 0;
};

struct Both : virtual Left, virtual Right {
    double sum(int count, ...) override;
    Both *self() override { return this; }
    Noisy pass(Noisy noisy, long double real, long, long, long, long, long last) override {
        std::printf("%Lg %ld ", real, last + pad);
        return noisy;
    }
};

double Both::sum(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = pad;
    while (count--) total = 2 * total + va_arg(list, double);
    va_end(list);
    return total;
}

template <typename T> inline Noisy shared{typeid(T).name()};
[[gnu::init_priority(150)]] Noisy early{"early"};
thread_local Noisy per_thread{"thread"};

[[gnu::noinline]] static void raise(int kind) {
    alignas(64) Noisy guard{"guard"};
    char varying[kind + 1];
    std::snprintf(varying, sizeof varying, "%s", "abcdefgh");
    switch (kind) {
    case 0: throw 1.5L;
    case 1: throw std::out_of_range(varying);
    case 2: throw Both();
    case 3: throw &early;
    case 4: static Left alone, *volatile left = &alone; (void)dynamic_cast<Both &>(*left); break;
    case 5:
        try { throw 'c'; } catch (...) { std::throw_with_nested(std::logic_error("outer")); }
    case 6: pthread_exit(nullptr);
    }
}

struct Flaky {
    Flaky() try {
        static int tries;
        if (++tries < 2) raise(0);
    } catch (long double) {
        std::puts("constructor");
    }
};

static void *catch_each(void *) {
    std::puts(per_thread.name);
    double kept = 0.5;
    for (int kind = 0;; kind++, kept *= 3) {
        try {
            Noisy outer{"outer"};
            raise(kind);
        } catch (long double real) {
            std::printf("%Lg\n", real + kept);
        } catch (const std::nested_exception &nested) {
            try { nested.rethrow_nested(); } catch (char letter) { std::printf("%c\n", letter); }
        } catch (const std::exception &error) {
            std::printf("%s %g\n", error.what(), kept);
        } catch (Right &right) {
            std::printf("%g\n", right.sum(1, kept));
        } catch (const Noisy *noisy) {
            std::puts(noisy->name);
        } catch (...) {
            std::puts("the thread ends");
            throw;
        }
    }
}

int main() {
    Both both;
    Right *volatile right = &both;
    auto member = &Right::self;
    std::printf("%g %d\n", right->sum(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.), (right->*member)() == right);
    right->pass(shared<Both>, 2.5L, 1, 2, 3, 4, 5);
    for (int turn = 0; turn < 3; turn++) {
        try { static Flaky once; } catch (long double) { std::puts("again"); }
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, catch_each, nullptr);
    pthread_join(thread, nullptr);
}
