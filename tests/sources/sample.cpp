// Uses what C++ adds to a module: comdats, virtual tables, exceptions and constructors.

extern "C" int printf(const char *, ...);

namespace shapes {
struct Shape {
    virtual ~Shape() { printf("gone\n"); }
    virtual int area() const = 0;
    static constexpr int LIMIT = 20;
};

template <typename T, int Scale> struct Square : virtual Shape {
    T side;
    explicit Square(T side) : side(side) {}
    int area() const override { return side * side > LIMIT ? throw side : side * side * Scale; }
};
}

using namespace shapes;
Square<short, 2> global(3);

int main() {
    int (Shape::*measure)() const = &Shape::area;
    auto show = [&](const Shape &shape) { printf("%d\n", (shape.*measure)()); };
    try {
        show(global);
        show(Square<int, 1>(5));
    } catch (int side) {
        printf("too large: %d\n", side);
    }
}
