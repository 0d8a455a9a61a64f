// Does one thing often, and prints how many milliseconds each time took.
// Usage: busy hits|generated|throws|codes|threads COUNT IDLE_THREADS, or busy crowd COUNT 0 SECONDS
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

// `nop; ret`, outside any code section.
alignas(4096) unsigned char generated[4096] = {0x90, 0xc3};

void throw_and_catch() {
  try {
    throw std::runtime_error("routine");
  } catch (const std::exception&) {
  }
}

LONG WINAPI go_on(EXCEPTION_POINTERS*) {
  return EXCEPTION_CONTINUE_EXECUTION;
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
  for (int idle = std::atoi(argv[3]); idle > 0; idle--) start_thread();
  DWORD protection;
  if (what == "generated") VirtualProtect(generated, sizeof generated, PAGE_EXECUTE_READWRITE, &protection);
  if (what == "codes") AddVectoredExceptionHandler(1, go_on);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < count; round++) {
    if (what == "hits") hot(round);
    else if (what == "generated") reinterpret_cast<void (*)()>(&generated)();
    else if (what == "throws") throw_and_catch();
    else if (what == "codes") RaiseException(0xe0000000 + round, 0, 0, nullptr);
    else start_thread();
  }
  std::printf("%f %lu\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / count, GetCurrentProcessId());
  std::fflush(stdout);
  if (what == "crowd") Sleep(1000 * std::atoi(argv[4]));
}
