// 500 functions that nothing calls, other100 to other599, to set breakpoints in. Each lies in a page of its own, as in a large program.
#define OTHER(n) extern "C" __attribute__((aligned(4096))) int other##n(int value) { return value + n; }
#define TEN(n) OTHER(n##0) OTHER(n##1) OTHER(n##2) OTHER(n##3) OTHER(n##4) OTHER(n##5) OTHER(n##6) OTHER(n##7) OTHER(n##8) OTHER(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4) HUNDRED(5)
