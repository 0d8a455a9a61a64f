// The program behind inventory.dmp. It looks up an item that does not exist, and uses the result unchecked.
#include <cstdio>
#include <cstring>

struct Item {
  char name[24];
  int in_stock;
};

struct Order {
  int id;
  const char* item;
  int quantity;
};

static Item items[] = {{"bolt", 120}, {"nut", 300}};

static Item* find(const char* name) {
  for (Item& item : items) {
    if (std::strcmp(item.name, name) == 0) return &item;
  }
  return nullptr;
}

static inline __attribute__((always_inline)) void take(Item* item, int quantity) {
  item->in_stock -= quantity;
}

static void ship(const Order& order) {
  Item* item = find(order.item);
  take(item, order.quantity);
  std::printf("shipped order %d\n", order.id);
}

int main() {
  const Order orders[] = {{1001, "bolt", 20}, {1002, "washer", 5}};
  for (const Order& order : orders) ship(order);
}
