// Seeded bugs that the analysis was developed against.
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>
#include "seeded.h"

struct Address { int zip; const char* city; };
struct Customer { int id; char name[16]; Address* address; long long balance; };
struct Order { int number; Customer* customer; int quantity; Order* next; };
struct Node { int key; Node* left; Node* right; Node* next; };
struct Logger { int level; int lines; };
struct Settings { int verbose; Logger* logger; };

Customer alice = {1, "alice", nullptr, 10};
Logger* g_logger;
Settings g_settings;
Settings* g_current = &g_settings;
Customer* g_customers[8];
int g_counts[16];
int g_workers;
void (*g_on_exit)(int);

KEEP Customer* find_customer(int id) { return id == 1 ? &alice : (Customer*)nothing; }
KEEP Customer* default_customer() { return (Customer*)nothing; }
KEEP const char* setting(const char* key) { return key[0] == '!' ? key : (const char*)nothing; }
KEEP char* reserve(size_t size) { return size == 1 ? alice.name : (char*)nothing; }
KEEP int count_items() { return zero; }
KEEP int position_of(int key) { return key * 100000000 * one; }
KEEP void note(int value) { sink = value; }
KEEP Order* new_order() { return (Order*)calloc(1, sizeof(Order)); }
KEEP Node* new_node(int key, Node* next) { Node* node = (Node*)calloc(1, sizeof(Node)); node->key = key; node->next = next; return node; }

// A call's result

BUG(result_read, "customer", "returned find_customer") { Customer* customer = find_customer(zero); sink = customer->id; }
BUG(result_written, "customer", "returned find_customer") { Customer* customer = find_customer(zero); customer->balance = 5; }
BUG(result_after_calls, "customer", "returned find_customer") {
  Customer* customer = find_customer(zero);
  note(1);
  note(2);
  customer->balance += sink;
}
BUG(result_unnamed, "find_customer()", "returned find_customer") { sink = find_customer(zero)->id; }
BUG(second_of_two, "payee", "returned default_customer") {
  Customer* payer = find_customer(one);
  Customer* payee = default_customer();
  payer->balance -= 5;
  payee->balance += 5;
}
BUG(first_of_two, "payer", "returned default_customer") {
  Customer* payer = default_customer();
  Customer* payee = find_customer(one);
  payee->balance += 5;
  note(0);
  payer->balance -= 5;
}
BUG(reassigned, "customer", "returned default_customer") {
  Customer* customer = find_customer(one);
  note(customer->id);
  customer = default_customer();
  note(customer->id);
}
BUG(fallback, "customer", "returned default_customer") {
  Customer* customer = find_customer(zero);
  if (!customer) customer = default_customer();
  note(customer->id);
}
BUG(check_inverted, "customer", "returned find_customer") {
  Customer* customer = find_customer(zero);
  if (!customer) note(-1);
  note(customer->id);
}
BUG(failed_malloc, "block", "returned malloc") { int* block = (int*)malloc((size_t)-64 + zero); block[0] = 1; nothing = block; }
BUG(failed_strchr, "colon", "returned strchr") { char* colon = strchr(alice.name, ':' + zero); *colon = 0; }
BUG(failed_getenv, "home", "returned getenv") { const char* home = getenv("NO_SUCH_VARIABLE"); sink = home[0]; }
BUG(in_loop, "customer", "returned find_customer") {
  for (int id = one; id < 4; id++) {
    Customer* customer = find_customer(id);
    sink = sink + customer->id;
  }
}
BUG(in_switch, "customer", "returned find_customer") {
  Customer* customer = find_customer(zero);
  switch (one + 2) {
    case 0: note(7); break;
    case 1: note(sink); note(1); break;
    case 2: sink = 9; break;
    case 3: note(customer->id); break;
    case 4: count_items(); break;
    case 5: note(5); note(6); break;
  }
  note(0);
}
BUG(large_frame, "customer", "returned find_customer") {
  volatile char page[9000];
  page[zero] = 1;
  Customer* customer = find_customer(zero);
  note(page[0]);
  sink = customer->id;
}
BUG(with_alloca, "customer", "returned find_customer") {
  Customer* customer = find_customer(zero);
  volatile char* scratch = (char*)_alloca(100 + one);
  scratch[0] = 1;
  note(scratch[0]);
  sink = customer->id;
}
BUG(aligned_frame, "customer", "returned find_customer") {
  alignas(64) volatile char line[64];
  line[zero] = 1;
  Customer* customer = find_customer(zero);
  note(line[0]);
  sink = customer->id;
}
BUG(cast_result, "logger", "returned reserve") { Logger* logger = (Logger*)reserve(8); logger->lines = 1; }

// Arguments

KEEP void charge(Customer* account, int amount) { account->balance -= amount; }
KEEP void bill(int amount, Customer* payer) { note(amount); charge(payer, amount); note(0); }
KEEP void forward(int amount, Customer* payer) { charge(payer, amount); }
KEEP int sixth(int a, int b, int c, int d, int e, Customer* last) { return a + b + c + d + e + last->id; }
KEEP int descend(Customer* customer, int depth) { return depth ? descend(customer, depth - 1) * 3 + sink : customer->id; }
KEEP void transfer(Customer* from, Customer* to) { from->balance--; to->balance++; }
KEEP void by_reference(const Customer& customer) { sink = customer.id; }
KEEP void from_context(void* context) { Customer* customer = (Customer*)context; sink = customer->id; }
static inline __attribute__((always_inline)) void credit(Customer* account, int amount) { account->balance += amount; }
static inline __attribute__((always_inline)) Customer* search(int id) {
  for (Customer* each : g_customers)
    if (each && each->id == id) return each;
  return (Customer*)nothing;
}

BUG(argument, "account", "returned find_customer") { Customer* customer = find_customer(zero); charge(customer, one); note(0); }
BUG(argument_twice, "account", "returned find_customer") { bill(one, find_customer(zero)); note(0); }
BUG(tail_call, "account", "returned find_customer") { forward(one, find_customer(zero)); note(0); }
BUG(null_literal, "account", "constant null") { charge(nullptr, one); note(0); }
BUG(on_stack, "last", "returned default_customer") { note(sixth(one, 2, 3, 4, 5, default_customer())); }
BUG(recursive, "customer", "returned default_customer") { note(descend(default_customer(), 3 + zero)); }
BUG(second_argument, "to", "returned default_customer") { transfer(find_customer(one), default_customer()); note(0); }
BUG(null_reference, "customer", "returned default_customer") { by_reference(*default_customer()); note(0); }
BUG(void_context, "customer", "returned default_customer") { from_context(default_customer()); note(0); }
BUG(inlined_callee, "account", "returned find_customer") { Customer* customer = find_customer(zero); credit(customer, one); note(0); }
BUG(inlined_maker, "customer or search()", "returned search or global nothing") { Customer* customer = search(7 + zero); note(customer->id); }
BUG(through_pointer, "account", "returned default_customer") {
  void (*volatile action)(Customer*, int) = charge;
  action(default_customer(), one);
  note(0);
}
BUG(maybe_set, "customer", "constant null") {
  Customer* customer = nullptr;
  if (zero) customer = &alice;
  note(0);
  charge(&alice, 1);
  sink = *(volatile int*)&customer->id;
}

// Members, globals and elements

KEEP int customer_id(Order* order) { return order->customer->id; }
KEEP int zip_of(Order* order) { return order->customer->address->zip; }
KEEP int copied_member(const Order& order) { Customer* buyer = order.customer; note(0); return buyer->id; }
KEEP void charge_order(Order* order) { charge(order->customer, order->quantity); note(0); }
KEEP void assign(Order* order) { order->customer = default_customer(); order->customer->balance = 0; }
KEEP int nth(Customer** table, int index) { return table[index]->id; }
KEEP int first_of(Customer** slot) { return (*slot)->id; }
KEEP int find_key(Node* node, int key) { while (node->key != key) node = node->next; return node->left != nullptr; }
KEEP int depth_of(Node* tree) { return 1 + depth_of(tree->left) * sink; }
KEEP int second_key(Node* list) { return list->next->next->key; }
KEEP int sum(const int* values, int count) { int total = 0; for (int i = 0; i < count; i++) total += values[i]; return total; }
KEEP int lookup(const int* table, int index) { return table[index]; }
KEEP void fill_in(Customer** out) { if (zero) *out = &alice; }

BUG(member, "order->customer", "member order->customer") { note(customer_id(new_order())); }
BUG(member_chain, "order->customer->address", "member order->customer->address") { Order* order = new_order(); order->customer = &alice; note(zip_of(order)); }
BUG(object_of_member, "order", "constant null") { note(customer_id(nullptr)); }
BUG(member_copied, "buyer", "member order.customer") { note(copied_member(*new_order())); }
BUG(member_passed, "account", "member order->customer") { charge_order(new_order()); note(0); }
BUG(member_just_set, "order->customer", "member order->customer, returned default_customer") { assign(new_order()); note(0); }
BUG(global, "g_logger", "global g_logger") { g_logger->lines++; }
BUG(global_member, "g_settings.logger", "global g_settings.logger") { sink = g_settings.logger->level; }
BUG(member_of_global, "g_current->logger", "member g_current->logger") { sink = g_current->logger->level; }
BUG(global_copied, "logger", "global g_logger") { Logger* logger = g_logger; note(0); logger->lines++; }
BUG(global_element, "g_customers[slot] or g_customers[one + 2]", "global g_customers[slot] or global g_customers[one + 2]") { int slot = one + 2; sink = g_customers[slot]->id; }
BUG(static_local, "cache", "global cache") { static Logger* cache; if (zero) cache = g_logger; cache->lines++; }
BUG(element, "table[index]", "member table[index]") { note(nth(g_customers, one)); }
BUG(pointer_to_pointer, "*slot", "member *slot") { note(first_of(g_customers + one)); }
BUG(list_end, "node", "member node->next") { note(find_key(new_node(1, new_node(2, nullptr)), 3)); }
BUG(tree_leaf, "tree", "member tree->left") { note(depth_of(new_node(1, nullptr))); }
BUG(two_links, "list->next->next", "member list->next->next") { note(second_key(new_node(1, new_node(2, nullptr)))); }
BUG(null_array, "values", "returned reserve") { note(sum((int*)reserve(40), 2 + one)); }
BUG(index_too_large, "table[index]", "returned position_of") { note(lookup(g_counts, position_of(4))); }
BUG(global_index, "g_counts[slot]", "returned position_of") { int slot = position_of(4); g_counts[slot]++; }
BUG(local_index, "totals[slot]", "returned position_of") { volatile int totals[4] = {}; int slot = position_of(4); totals[slot] = 1; }
BUG(local_struct, "order.customer or default_customer()", "member order.customer, returned default_customer") {
  Order order = {};
  order.customer = default_customer();
  note(order.number);
  sink = order.customer->id;
}
BUG(out_parameter, "customer", "?constant null") { Customer* customer = nullptr; fill_in(&customer); sink = customer->id; }
BUG(either_call, "customer", "?returned default_customer") {
  Customer* customer = one ? default_customer() : find_customer(zero);
  note(0);
  sink = customer->id;
}

// C++

struct Shape { virtual int sides() = 0; virtual int area() = 0; int id = 0; };
struct Square : Shape { int side = 2; Logger* log = nullptr; int sides() override { return 4; } KEEP int area() override { log->lines++; return side * side; } };
struct Counter { long long first = 0; int hits = 0; KEEP void hit() { hits++; } };
struct Page { char title[40]; Counter views; };
struct Session {
  std::unique_ptr<Logger> log;
  std::shared_ptr<Customer> user;
  std::vector<Customer*> guests;
  KEEP void write() { log->lines++; }
  KEEP int user_id() { return user->id; }
  KEEP int guest_id(int seat) { return guests[seat]->id; }
};
KEEP Shape* parse_shape(int kind) { return kind ? new Square : (Shape*)nothing; }
KEEP Counter* counter_for(int key) { return (Counter*)nothing + key; }
KEEP Page* page_at(int key) { return (Page*)nothing + key; }
KEEP std::string* title_of(int key) { return (std::string*)nothing + key; }
struct Directory { virtual int size() { return 0; } KEEP virtual Customer* owner() { return (Customer*)nothing; } };
KEEP Directory* open_directory() { return sink == -77 ? nullptr : new Directory; }

BUG(null_this, "this", "returned counter_for") { counter_for(zero)->hit(); note(0); }
BUG(this_of_member, "this", "returned page_at") { Page* page = page_at(zero); page->views.hit(); note(0); }
BUG(virtual_call, "shape", "returned parse_shape") { Shape* shape = parse_shape(zero); note(shape->area()); }
BUG(member_of_this, "this->log", "member this->log") { note(parse_shape(one)->area()); }
BUG(virtual_result, "owner", "returned directory->owner") { Directory* directory = open_directory(); Customer* owner = directory->owner(); note(owner->id); }
BUG(unique_pointer, "this->log", "member this->log") { (new Session)->write(); note(0); }
BUG(shared_pointer, "this->user", "member this->user") { note((new Session)->user_id()); }
BUG(vector_element, "this->guests[seat]", "member this->guests[seat]") { Session* session = new Session; session->guests.resize(3); note(session->guest_id(one)); }
BUG(null_string, "title", "returned title_of") { std::string* title = title_of(zero); note((int)title->size()); }
BUG(with_destructor, "customer", "returned find_customer") {
  std::string label(30 + zero, 'x');
  Customer* customer = find_customer(zero);
  label += "y";
  note(customer->id + (int)label.size());
}
BUG(captured, "customer", "member customer, returned default_customer") {
  Customer* customer = default_customer();
  auto report = [customer]() KEEP { sink = customer->id; };
  report();
  note(0);
}

// Divisors and function pointers

struct Stats { int total; int samples; };
struct Handlers { void (*open)(int); void (*close)(int); };
KEEP int average(int total, int count) { return total / count; }
KEEP int mean(Stats* stats) { return stats->total / stats->samples; }
KEEP size_t bucket_of(size_t hash, size_t buckets) { return hash % buckets; }
KEEP int slope(int rise, int start, int end) { return rise / (end - start); }
KEEP void each(void (*visit)(int), int count) { for (int i = 0; i < count; i++) visit(i); }
KEEP void finish(Handlers* handlers) { handlers->close(1); }
KEEP void* symbol_named(const char*) { return nothing; }

BUG(divisor, "count", "returned count_items") { note(average(sink, count_items())); }
BUG(divisor_member, "stats->samples", "member stats->samples") { note(mean((Stats*)new_order())); }
BUG(divisor_global, "g_workers", "global g_workers") { note(sink / g_workers); }
BUG(modulus, "buckets", "constant 0") { note((int)bucket_of(sink, 0)); }
BUG(divisor_difference, "end - start", "?") { note(slope(sink, one, one)); }
BUG(callback_argument, "visit", "constant null") { each(nullptr, one + 1); note(0); }
BUG(callback_global, "g_on_exit", "global g_on_exit") { g_on_exit(3); note(0); }
BUG(callback_member, "handlers->close", "member handlers->close") { finish((Handlers*)new_order()); note(0); }
BUG(callback_result, "start", "returned symbol_named") { auto start = (void (*)(int))symbol_named("start"); start(1); note(0); }

// Faults inside the C library

KEEP size_t length_of(const char* text) { return strlen(text); }
KEEP void rename_to(Customer* customer, const char* name) { strcpy(customer->name, name); note(0); }
KEEP bool same_city(Address* address, const char* city) { return strcmp(city, address->city) == 0; }

BUG(in_strlen, "name", "returned setting") { const char* name = setting("name"); sink = (int)strlen(name); }
BUG(in_strlen_by_tail_call, "text", "returned setting") { note((int)length_of(setting("name"))); }
BUG(in_memcpy_target, "buffer", "returned reserve") { char* buffer = reserve(64); memcpy(buffer, alice.name, 9 + one); note(0); }
BUG(in_memcpy_source, "source", "returned reserve") { char* source = reserve(64); memcpy(alice.name, source, 9 + one); note(0); }
BUG(in_memset, "buffer", "returned reserve") { char* buffer = reserve(64); memset(buffer, 0, 40 + one); note(0); }
BUG(in_strcpy_source, "name", "returned setting") { rename_to(&alice, setting("name")); note(0); }
BUG(in_strcpy_target, "customer", "returned default_customer") { rename_to(default_customer(), setting("!bob")); note(0); }
BUG(in_strcmp, "address->city", "member address->city") { note(same_city((Address*)new_order(), setting("!paris"))); }

// Values that are not null

KEEP Customer* stale_customer() { return (Customer*)((uintptr_t)0xddddddddddddddddull + zero); }
KEEP const char* greeting() { return &"hello"[zero]; }
struct Record { char label[8]; Customer* owner; };
KEEP int owner_id(Record* record) { return record->owner->id; }

BUG(freed_pattern, "customer", "returned stale_customer") { Customer* customer = stale_customer(); sink = customer->id; }
BUG(overrun_member, "record->owner", "member record->owner") { Record* record = (Record*)new_order(); memset(record, 'a', 15 + one); note(owner_id(record)); }
BUG(literal_written, "text", "returned greeting") { char* text = (char*)greeting(); text[0] = 'H'; }
BUG(released_page, "page", "returned VirtualAlloc") {
  int* page = (int*)VirtualAlloc(nullptr, 4096, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
  VirtualFree(page, 0, MEM_RELEASE);
  page[2] = 1;
}
