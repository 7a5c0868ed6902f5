// C++20 coroutines. Frames are spoiled when they are freed, so that a late access shows in the output.
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

using std::coroutine_handle;

static int live_frames;

struct Spoiling {
  static void *operator new(std::size_t size) { return ++live_frames, std::memset(std::malloc(size), 0x5a, size); }
  static void operator delete(void *frame, std::size_t size) {
    for (std::size_t index = 0; index < size; index++) static_cast<volatile char *>(frame)[index] = -91;
    --live_frames;
  }
};

struct Noisy {
  const char *name;
  explicit Noisy(const char *name) : name(name) {}
  Noisy(Noisy &&other) : name(std::exchange(other.name, nullptr)) {}
  ~Noisy() {
    if (name) std::printf("~%s\n", name);
  }
};

struct Generator {
  struct promise_type : Spoiling {
    long double value;
    Generator get_return_object() { return Generator(coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long double next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  coroutine_handle<promise_type> handle;
  explicit Generator(coroutine_handle<promise_type> handle) : handle(handle) {}
  Generator(const Generator &) = delete;
  ~Generator() { handle.destroy(); }
  bool next() { return handle.resume(), !handle.done(); }
  long value() { return handle.promise().value; }
};

struct Large {
  long parts[5];
};

Generator counted(Noisy parameter, Large large, int limit) {
  Noisy local("local");
  int history[3] = {}, *cursor = history;
  for (int step = 0; step < limit; step++) {
    Noisy inner("inner");
    *cursor += step;
    cursor = history + step % 3;
    co_yield large.parts[step % 5] + history[0];
    if (step == 5) throw step;
  }
}

struct Task {
  struct promise_type : Spoiling {
    long value;
    coroutine_handle<> waiting = std::noop_coroutine();
    Task get_return_object() { return Task(coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    struct Last : std::suspend_always {
      coroutine_handle<> await_suspend(coroutine_handle<promise_type> own) noexcept { return own.promise().waiting; }
    };
    Last final_suspend() noexcept { return {}; }
    void return_value(long result) { value = result; }
    void unhandled_exception() { value = -1; }
  };
  coroutine_handle<promise_type> handle;
  explicit Task(coroutine_handle<promise_type> handle) : handle(handle) {}
  Task(const Task &) = delete;
  ~Task() { handle.destroy(); }
  bool await_ready() { return false; }
  coroutine_handle<> await_suspend(coroutine_handle<> waiting) { return handle.promise().waiting = waiting, handle; }
  long await_resume() { return handle.promise().value; }
};

struct Declines {
  bool await_ready() { return false; }
  bool await_suspend(coroutine_handle<>) { return false; }
  int await_resume() { return 2; }
};

struct Throws : std::suspend_always {
  void await_suspend(coroutine_handle<>) { throw 3; }
};

Task leaf(long value) { co_return value; }

Task sum(long count) {
  long total = 0;
  for (long index = 0; index < count; index++) total = total * 3 % 1000 + co_await leaf(index) * (index & 1 ? co_await Declines{} : 1);
  try {
    co_await Throws{};
  } catch (int thrown) {
    total += thrown;
  }
  co_return total;
}

// Runs at once, and its frame is gone before the caller has the result.
struct Eager {
  struct promise_type : Spoiling {
    int get_return_object() { return 77; }
    std::suspend_never initial_suspend() { return {}; }
    struct Last : std::suspend_always {
      void await_suspend(coroutine_handle<> own) noexcept { own.destroy(); }
    };
    Last final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  int value;
  Eager(int value) : value(value) {}
};

Eager eager(Noisy parameter) { co_return; }

struct Refusing {
  struct promise_type : Spoiling {
    Refusing get_return_object() { throw 9; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Refusing refusing(Noisy parameter) { co_return; }

int main() {
  for (int limit : {2, 9}) {
    Generator generator = counted(Noisy("parameter"), Large{{10, 20, 30, 40, 50}}, limit);
    try {
      while (generator.next()) std::printf("%ld\n", generator.value());
    } catch (int thrown) {
      std::printf("caught %d, done %d\n", thrown, generator.handle.done());
    }
  }
  counted(Noisy("abandoned"), Large{}, 3).next();
  counted(Noisy("never started"), Large{}, 3);
  {
    // Without tail calls, this many transfers would overflow the stack.
    Task task = sum(300000);
    task.handle.resume();
    std::printf("%ld\n", task.await_resume());
  }
  std::printf("%d\n", eager(Noisy("eager")).value);
  try {
    refusing(Noisy("refused"));
  } catch (int thrown) {
    std::printf("caught %d\n", thrown);
  }
  std::printf("%d frames are left\n", live_frames);
}
