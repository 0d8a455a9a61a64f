// The least that a program can do on the same engine. Usage: floor ENGINE dump|step|pause|run|attach ARGUMENTS
#include <windows.h>
#include <cstdio>
#include <cstring>
#include <string>
#ifdef __MINGW32__
#define __in
#define __out
#define _Analysis_noreturn_
#endif
#include <initguid.h>
#include <dbgeng.h>

IDebugClient* client;
IDebugControl* control;
IDebugSymbols3* symbols;

double now() {
  FILETIME time;
  GetSystemTimePreciseAsFileTime(&time);
  return ((ULONGLONG(time.dwHighDateTime) << 32 | time.dwLowDateTime) - 116444736000000000ull) / 1e4;
}

// The same two cures as in engine-worker/wine.ts and wine-start.ts; without them the engine does other work here.
void adapt_to_wine(HMODULE engine) {
  if (!GetProcAddress(GetModuleHandleA("ntdll"), "wine_get_version")) return;
  *reinterpret_cast<LONG_PTR*>(NtCurrentTeb()) = -1;
  auto* base = reinterpret_cast<BYTE*>(engine);
  auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const auto [start, size] = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
  const auto map = +[](HANDLE file, DWORD access, DWORD high, DWORD low, SIZE_T bytes) { return MapViewOfFile(file, access == FILE_MAP_READ ? FILE_MAP_COPY : access, high, low, bytes); };
  DWORD protection;
  VirtualProtect(base + start, size, PAGE_READWRITE, &protection);
  for (auto* slot = reinterpret_cast<FARPROC*>(base + start); slot < reinterpret_cast<FARPROC*>(base + start + size); slot++) {
    if (*slot == GetProcAddress(GetModuleHandleA("kernel32"), "MapViewOfFile") || *slot == GetProcAddress(GetModuleHandleA("kernelbase"), "MapViewOfFile")) *slot = reinterpret_cast<FARPROC>(map);
  }
}

// As mendDispatcher in engine-worker/live/wine.ts, without which a throw crashes under any debugger. Wine maps ntdll at one address.
void mend_dispatcher() {
  const auto* part = reinterpret_cast<const char*>(GetProcAddress(GetModuleHandleA("ntdll"), "KiUserExceptionDispatcher")) + 0x26;
  if (std::memcmp(part, "\x48\x8b\x94\x24\xf8\0\0\0\x48\x89\x51\xf8\x48\x89\x69\xf0", 16)) return;
  char mended[] = "\x54\x5a\xff\xb2\xf8\0\0\0\x8f\x41\xf8\xff\xb2\xa0\0\0\0\x8f\x41\xf0\x48\x89\x79\xe8\x48\x89\x71\xe0\x48\x8d\x69\xe0\x48\x8d\x8a\xf0\x04\0\0";
  IDebugDataSpaces* data;
  client->QueryInterface(IID_IDebugDataSpaces, reinterpret_cast<void**>(&data));
  data->WriteVirtual(reinterpret_cast<ULONG64>(part), mended, sizeof mended - 1, nullptr);
}

void command(const char* text) { control->Execute(DEBUG_OUTCTL_IGNORE, text, 0); }
void run(ULONG how) {
  control->SetExecutionStatus(how);
  control->WaitForEvent(0, INFINITE);
}

void stack(ULONG64 frame, ULONG64 sp, ULONG64 ip, bool print) {
  DEBUG_STACK_FRAME frames[20];
  ULONG count = 0, line;
  control->GetStackTrace(frame, sp, ip, frames, 20, &count);
  for (ULONG index = 0; index < count; index++) {
    char name[512] = "", file[512] = "";
    symbols->GetNameByOffset(frames[index].InstructionOffset, name, sizeof name, nullptr, nullptr);
    symbols->GetLineByOffset(frames[index].InstructionOffset, &line, file, sizeof file, nullptr, nullptr);
    if (print) std::printf("%s %s\n", name, file);
  }
}

void variables() {
  IDebugSymbolGroup2* group;
  ULONG count = 0;
  if (FAILED(symbols->GetScopeSymbolGroup2(DEBUG_SCOPE_GROUP_ALL, nullptr, &group))) return;
  group->GetNumberSymbols(&count);
  for (ULONG index = 0; index < count; index++) {
    char text[512];
    group->GetSymbolName(index, text, sizeof text, nullptr);
    group->GetSymbolTypeName(index, text, sizeof text, nullptr);
    group->GetSymbolValueText(index, text, sizeof text, nullptr);
  }
  group->Release();
}

void dump(char* path) {
  client->OpenDumpFile(path);
  control->WaitForEvent(0, INFINITE);
  command(".ecxr");
  stack(0, 0, 0, true);
}

// Prints the time of each step, with what an editor asks for after it.
void step(char* program, int count) {
  client->CreateProcess(0, program, DEBUG_ONLY_THIS_PROCESS);
  control->WaitForEvent(0, INFINITE);
  command("bp stepping!work");
  run(DEBUG_STATUS_GO);
  control->SetCodeLevel(DEBUG_LEVEL_SOURCE);
  while (count--) {
    const double start = now();
    run(DEBUG_STATUS_STEP_OVER);
    stack(0, 0, 0, false);
    variables();
    std::printf("%f\n", now() - start);
  }
  client->EndSession(DEBUG_END_ACTIVE_TERMINATE);
}

// Breaks in and resumes, and prints when it began and ended.
void pause(ULONG pid, int count) {
  client->AttachProcess(0, pid, DEBUG_ATTACH_DEFAULT);
  control->WaitForEvent(0, INFINITE);
  const auto break_in = [](void*) -> DWORD { return Sleep(30), control->SetInterrupt(DEBUG_INTERRUPT_ACTIVE); };
  for (int index = 0; index <= count; index++) {
    CloseHandle(CreateThread(nullptr, 0, break_in, nullptr, 0, nullptr));
    run(DEBUG_STATUS_GO);
    if (index == 0 || index == count) std::printf("%f\n", now());
  }
  client->EndSession(DEBUG_END_ACTIVE_DETACH);
}

// A debugger that is told of exceptions, and passes each on. Only then does the engine stop the threads and read their state for one.
void listen_to_exceptions() {
  const auto count = reinterpret_cast<void*>(+[](void*) -> ULONG { return 1; });
  const auto refuse = reinterpret_cast<void*>(+[](void*) -> HRESULT { return E_NOINTERFACE; });
  const auto interest = reinterpret_cast<void*>(+[](void*, ULONG* mask) -> HRESULT { return *mask = DEBUG_EVENT_EXCEPTION, S_OK; });
  const auto pass = reinterpret_cast<void*>(+[](void*) -> HRESULT { return DEBUG_STATUS_GO_NOT_HANDLED; });
  // IUnknown's three, GetInterestMask, Breakpoint and Exception. The mask keeps the engine from calling any other.
  static void* vtable[] = {refuse, count, count, interest, nullptr, pass};
  static void** object = vtable;
  client->SetEventCallbacks(reinterpret_cast<IDebugEventCallbacks*>(&object));
}

bool is_at_breakpoint() {
  ULONG type, process, thread;
  return SUCCEEDED(control->GetLastEventInformation(&type, &process, &thread, nullptr, 0, nullptr, nullptr, 0, nullptr)) && type == DEBUG_EVENT_BREAKPOINT;
}

// Runs a program to its end, after one command, or `listen`, at its initial break. The program prints its own time.
// At a breakpoint it steps and goes on, which is the least that a host can do that judges each hit.
void run_program(const char* program, const char* arguments, const char* first_command) {
  std::string line = '"' + std::string(program) + "\" " + arguments;
  client->CreateProcess(0, line.data(), DEBUG_ONLY_THIS_PROCESS);
  control->WaitForEvent(0, INFINITE);
  mend_dispatcher();
  if (std::strcmp(first_command, "listen")) command(first_command);
  else listen_to_exceptions();
  control->SetCodeLevel(DEBUG_LEVEL_ASSEMBLY);
  for (run(DEBUG_STATUS_GO); is_at_breakpoint(); run(DEBUG_STATUS_GO)) run(DEBUG_STATUS_STEP_INTO);
  client->EndSession(DEBUG_END_ACTIVE_TERMINATE);
}

// Prints the time that it takes to attach, and then to write a dump with the streams of engine-worker/operations/write-dump.ts.
void attach(ULONG pid, const char* path) {
  const double start = now();
  client->AttachProcess(0, pid, DEBUG_ATTACH_DEFAULT);
  control->WaitForEvent(0, INFINITE);
  const double attached = now();
  if (path) command((".dump /muptiFhd " + std::string(path)).c_str());
  std::printf("%f\n%f\n", attached - start, now() - attached);
  client->EndSession(DEBUG_END_ACTIVE_TERMINATE);
}

int main(int, char** argv) {
  HMODULE engine;
  for (const char* name : {"\\dbghelp.dll", "\\dbgmodel.dll", "\\dbgeng.dll"}) engine = LoadLibraryA((argv[1] + std::string(name)).c_str());
  adapt_to_wine(engine);
  reinterpret_cast<decltype(&DebugCreate)>(GetProcAddress(engine, "DebugCreate"))(IID_IDebugClient, reinterpret_cast<void**>(&client));
  client->QueryInterface(IID_IDebugControl, reinterpret_cast<void**>(&control));
  client->QueryInterface(IID_IDebugSymbols3, reinterpret_cast<void**>(&symbols));
  control->AddEngineOptions(DEBUG_ENGOPT_INITIAL_BREAK);
  symbols->AddSymbolOptions(0x10);
  symbols->SetSymbolPath(argv[2][0] == 'd' ? argv[4] : "");
  if (argv[2][0] == 'd') dump(argv[3]);
  else if (argv[2][0] == 's') step(argv[3], std::atoi(argv[4]));
  else if (argv[2][0] == 'r') run_program(argv[3], argv[4], argv[5]);
  else if (argv[2][0] == 'a') attach(std::atoi(argv[3]), argv[4]);
  else pause(std::atoi(argv[3]), std::atoi(argv[4]));
}
