// The frame around the seeded bugs. A program runs the bugs that its arguments name, and survives each fault to run the next.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#ifdef __cplusplus
#define EXPORTED extern "C" __declspec(dllexport)
#else
#define EXPORTED __declspec(dllexport)
#endif

// `value` is the bad value's true name, and `origin` the true steps that lead to where it was made, which is the last.
// " or " separates answers that are equally true, and "?" starts an origin that no stack can show.
#define BUG(name, value, origin) EXPORTED __attribute__((noinline)) void bug_##name(void)
#define KEEP __attribute__((noinline))

// The optimiser cannot know these, so it keeps each bug as it is written.
static volatile int sink;
static volatile int zero = 0, one = 1;
static void* volatile nothing;

static CONTEXT before_bug;
static volatile int has_faulted;

static LONG WINAPI run_next(EXCEPTION_POINTERS* exception) {
  has_faulted = 1;
  *exception->ContextRecord = before_bug;
  return EXCEPTION_CONTINUE_EXECUTION;
}

KEEP static void run(const char* name) {
  void (*volatile bug)(void) = (void (*)(void))GetProcAddress(GetModuleHandleA(NULL), name);
  has_faulted = 0;
  RtlCaptureContext(&before_bug);
  if (has_faulted) return;
  bug();
  printf("%s did not fault\n", name);
  exit(1);
}

int main(int argc, char** argv) {
  AddVectoredExceptionHandler(1, run_next);
  for (int index = 1; index < argc; index++) run(argv[index]);
  return 0;
}
