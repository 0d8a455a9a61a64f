// Does one thing often, and prints how many milliseconds each time took. Usage: busy hits|throws|threads COUNT, or busy crowd COUNT SECONDS
#include <windows.h>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include "others.h"

volatile int total;

__declspec(noinline) void hot(int round) {
  total = total + round;
}

void throw_and_catch() {
  try {
    throw std::runtime_error("routine");
  } catch (const std::exception&) {
  }
}

DWORD WINAPI idle(void* started) {
  SetEvent(started);
  Sleep(INFINITE);
  return 0;
}

void start_thread() {
  static const HANDLE started = CreateEventA(nullptr, FALSE, FALSE, nullptr);
  CreateThread(nullptr, 0x10000, idle, started, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  WaitForSingleObject(started, INFINITE);
}

int main(int, char** argv) {
  const std::string what = argv[1];
  const int count = std::atoi(argv[2]);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < count; round++) {
    if (what == "hits") hot(round);
    else if (what == "throws") throw_and_catch();
    else start_thread();
  }
  std::printf("%f %lu\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / count, GetCurrentProcessId());
  std::fflush(stdout);
  if (what == "crowd") Sleep(1000 * std::atoi(argv[3]));
}
