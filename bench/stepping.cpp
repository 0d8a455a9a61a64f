// Built for Windows and for Linux alike.
#include "others.h"

struct Point {
  int x, y;
};

int twice(int value) { return value * 2; }

int work(int rounds, const char* label) {
  Point point = {1, 2};
  double scale = 1.5;
  int total = 0;
  for (int index = 0; index < rounds; index++) {
    total += twice(index);
    point.x += total & 3;
    scale *= 1.001;
  }
  return total + point.x + int(scale) + label[0];
}

int main() { return work(100000, "label"); }
