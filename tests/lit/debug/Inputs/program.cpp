// One of each thing that a debugger should be able to show.
namespace shapes {
enum class Color : signed char { red = -1, green };
struct Base { int id = 7; virtual int sides() const { return 0; } };
struct Square : virtual Base {
  static constexpr int corners = 4;
  unsigned small : 3; int negative : 5;
  Color color;
  int sides() const override { return corners; }
};
template <class T, int N> struct Row { T cells[N]; };
}
struct Big { long words[5]; };
int total = 100;
thread_local short per_thread = 12;
volatile int sink;

__attribute__((noinline)) int leaf(int depth, Big big) {
  static int calls;
  alignas(64) double aligned = 2.5;
  calls++;
  {
    int depth = 99;
    sink = depth + aligned; // Line 24.
  }
  return depth + big.words[4];
}

__attribute__((always_inline)) inline int middle(int amount) {
  int result = leaf(amount, {{1, 2, 3, 4, 5}}); // Line 30.
  sink = result;
  return result;
}

int main(int count, char **) {
  shapes::Square square;
  square.small = 5, square.negative = -3, square.color = shapes::Color::red;
  shapes::Base *base = &square;
  shapes::Row<char, 3> row = {{'a', 'b', 'c'}};
  total += middle(count + base->sides()) + per_thread + row.cells[0]; // Line 40.
  return total != 219;
}
