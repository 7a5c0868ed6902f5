// Classes, templates and the standard library. The debugger stops at the lines that have a name.

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace zoo {
enum class Diet : unsigned char { Plants, Meat = 200 };

struct Named {
  int id = 7;
};

class Animal : public virtual Named {
public:
  static int population;
  static constexpr int most_legs = 8;
  explicit Animal(int legs) : legs(legs) { population++; }
  virtual ~Animal() = default;
  virtual int speed() const { return legs; }

protected:
  int legs;
};
int Animal::population = 0;

struct Cat : Animal {
  Diet diet = Diet::Meat;
  Cat() : Animal(4) {}
  int speed() const override {
    int bonus = legs * 2;
    return bonus + id; // stop: speed
  }
};

template <typename T, int Count> struct Ring {
  T items[Count];
  T last() const { return items[Count - 1]; }
};
} // namespace zoo

static int weigh(std::vector<int> numbers, const std::string &label) {
  int total = 0;
  for (int number : numbers)
    total += number;
  return total + (int)label.size(); // stop: weigh
}

int main() {
  using namespace zoo;
  Cat cat;
  Animal *animal = &cat;
  Ring<short, 3> ring = {{1, 2, 3}};
  std::vector<int> numbers = {10, 20, 30};
  std::string label = "label";
  int Named::*field = &Named::id;
  int offset = 5;
  auto shifted = [offset](int value) { return value + offset; };
  int result = animal->speed(); // stop: main
  result += weigh(numbers, label);
  try {
    throw std::runtime_error("trouble");
  } catch (const std::exception &error) {
    int caught = result + 1;
    std::printf("%s %d\n", error.what(), caught); // stop: caught
  }
  std::printf("%d %d %d\n", shifted(result), ring.last(), cat.*field);
}
