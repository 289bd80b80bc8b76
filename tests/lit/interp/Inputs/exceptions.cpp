// Exceptions and class hierarchies, without the compiled parts of the standard library.
#include <stdio.h>

struct Noisy {
  const char *name;
  ~Noisy() { printf("~%s\n", name); }
};
struct Root { int root = 1; virtual ~Root() { puts("~Root"); } };
struct Left : virtual Root { int left = 2; };
struct Right : virtual Root { int right = 3; };
struct Both : Left, Right {};

static void fail(int kind) {
  static Noisy once{"static"};
  Noisy local{"local"};
  static Both shared;
  if (kind == 0) throw 42;
  if (kind == 1) throw Both();
  if (kind == 2) throw &shared;
  if (kind == 3) throw "text";
  throw 1.5;
}

int main() {
  for (int kind = 0; kind < 5; kind++) {
    try {
      try {
        fail(kind);
      } catch (Right &right) {
        printf("right %d\n", right.right);
        throw;
      }
    } catch (int number) {
      printf("int %d\n", number);
    } catch (Root &root) {
      printf("root %d %d\n", root.root, dynamic_cast<Left *>(&root)->left);
    } catch (Right *right) {
      printf("pointer %d\n", right->right);
    } catch (const char *text) {
      puts(text);
    } catch (...) {
      puts("other");
    }
  }
  Root *root = new Left;
  printf("%d\n", dynamic_cast<Right *>(root) == nullptr);
  delete root;
}
