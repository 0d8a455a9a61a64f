import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isOwn } from '../../analysis/diagnosis/ownership';
import { reportOf } from '../../analysis/diagnosis/report';
import { diagnose, RULES } from '../../analysis/diagnosis/rules';
import { hex } from '../../common/hex';

/** `name` is the program's own function, and `module!name` one of the system. */
function frame(label, index = 0) {
  const [module, name] = label.includes('!') ? label.split('!') : ['app.exe', label];
  const place = { address: hex(0x401000 + 0x10 * index), module, function: name };
  return { ...place, inline: false, trust: index ? 'unwind' : 'context', system: module !== 'app.exe' };
}

/** `stack` is innermost first, and `main` is added below it. The facts pass through JSON, as stored ones would. */
function facts(stack, exception?, rest = {}) {
  const frames = [...stack, 'main'].map(frame);
  const counts = { depth: frames.length, threadCount: 1, moduleCount: 2 };
  return JSON.parse(JSON.stringify({ kind: 'user', arch: 'x64', thread: { id: 4 }, ...counts, frames, exception, warnings: [], ...rest }));
}

const raised = (code, ...parameters) => ({ code, address: '0x401000', parameters: parameters.map(hex), pointerSize: 8 });
const reading = (address) => raised(0xc0000005, 0, address);
const thrown = (...types) => ({ ...raised(0xe06d7363), thrown: { types } });
const BREAKPOINT = raised(0x80000003, 0);
const UNKNOWN = raised(0xe0001234);
const NULL_READ = reading(0);

const inWork = (exception, rest = {}) => facts(['work'], exception, rest);
/** The runtime's function `name` has ended the program with a breakpoint. */
const via = (name, exception = BREAKPOINT) => facts([`ucrtbase.dll!${name}`, 'work'], exception);
/** A function of the program's own hits a breakpoint instruction. */
const lookalike = (name) => facts([name], BREAKPOINT);

/** Each pair is a thread, and the owner of the lock that it waits for. */
const waiting = (...pairs) => ({
  threads: pairs.map(([id]) => ({ id, frames: ['ntdll.dll!NtWaitForAlertByThreadId', 'work'].map(frame) })),
  waits: pairs.map(([thread, owner]) => ({ thread, kind: 'critical-section', lock: hex(0x1000 * owner), owner })),
});
const cycle = waiting([4, 8], [8, 4]);
const assertion = { expression: 'size > 0', function: 'strcpy_s', file: 'a.c', line: 3 };

/** For each rule: the category that it gives, facts that trigger it, and facts close to those that must not. */
const CASES = {
  bugcheck: [
    'bugcheck',
    inWork(undefined, { kind: 'kernel', bugcheck: { code: 0xd1, parameters: ['0x8', '0x2', '0x0', '0x0'] } }),
    inWork(BREAKPOINT, { kind: 'kernel' }),
  ],
  'breakpad-assertion': [
    'invalid-parameter',
    inWork(undefined, { assertion: { ...assertion, kind: 'invalid-parameter' } }),
    inWork(NULL_READ, { assertion }),
  ],
  'quotient-overflow': ['arithmetic', inWork({ ...raised(0xc0000094), quotientOverflowed: true }), inWork(raised(0xc0000094))],
  panic: ['panic', inWork({ ...raised(0xc0000409, 7), panic: { message: 'gave up' } }), inWork(raised(0xc0000409, 7))],
  'last-words': ['assertion', inWork(BREAKPOINT, { words: { kind: 'assert', text: 'size > 0' } }), inWork(BREAKPOINT)],
  'exception-in-hand': [
    'cpp-exception',
    facts(['msvcrt.dll!abort', 'std::terminate', 'work'], undefined, { inHand: { types: ['std::range_error'] } }),
    facts(['msvcrt.dll!abort', 'std::terminate', 'work']),
  ],
  'rethrow-in-terminate': [
    'cpp-exception',
    facts(['__cxa_rethrow', 'on_terminate', 'std::terminate', '__cxa_throw', 'work'], { ...thrown('Error'), firstChance: true }),
    facts(['__cxa_throw', 'write_log', 'std::terminate', '__cxa_throw', 'work'], { ...thrown('Error'), firstChance: true }),
  ],
  deadlock: ['deadlock', inWork(undefined, cycle), inWork(undefined, waiting([4, 8], [8, 12]))],
  blocked: ['hang', inWork(undefined, waiting([4, 8])), inWork(NULL_READ, waiting([4, 8]))],
  snapshot: ['none', inWork({ ...BREAKPOINT, planted: true }), inWork(BREAKPOINT)],

  'heap-manager-fault': [
    'heap-corruption',
    facts(['ntdll.dll!RtlpFreeHeap', 'ucrtbase.dll!_free_base', 'work'], reading(8)),
    facts(['ucrtbase.dll!strlen', 'work', 'ucrtbase.dll!malloc'], reading(8)),
  ],
  'null-pointer': ['null-dereference', inWork(reading(0xffff)), inWork(reading(0x10000))],
  'smashed-return': [
    'bad-pointer',
    inWork({ ...reading(2n ** 64n - 1n), operand: { address: '0x6161616161616161', access: 'execute', isReturn: true } }),
    inWork({ ...reading(2n ** 64n - 1n), operand: { address: '0x6161616161616161', access: 'execute' } }),
  ],
  'fill-pattern': ['use-after-free', inWork(reading(0xdddddddddddddde5n)), inWork(reading(0xdddddddd))],
  'executed-data': ['bad-pointer', facts(['table', 'work'], raised(0xc0000005, 8, 0x500000)), inWork(raised(0xc0000005, 1, 0x500000))],
  'unreported-address': [
    'bad-pointer',
    inWork(reading(2n ** 64n - 1n)),
    inWork({ ...reading(2n ** 64n - 1n), operand: { address: '0x4141414141414141', access: 'write' } }),
  ],
  'invalid-address': ['bad-pointer', inWork(reading(0x500000)), inWork(raised(0xc0000005))],
  'in-page-error': [
    'in-page-error',
    inWork(raised(0xc0000006, 0, 0x500000, 0xc000009c)),
    inWork(raised(0xc0000005, 0, 0x500000, 0xc000009c)),
  ],
  'stack-overflow': ['stack-overflow', via('abort', raised(0xc00000fd)), inWork(raised(0xc0000409, 2))],
  'divide-by-zero': ['divide-by-zero', inWork(raised(0xc0000094)), inWork(raised(0xc0000095))],
  arithmetic: ['arithmetic', inWork(raised(0xc0000095)), inWork(raised(0xc000008e))],

  'cpp-exception': ['out-of-memory', inWork(thrown('std::bad_array_new_length', 'std::bad_alloc')), inWork(UNKNOWN)],
  'managed-failure': [
    'managed-exception',
    inWork(undefined, { managed: { kind: 'exception', thrown: { type: 'System.Exception', frames: [] }, inner: [], linesInMethods: {} } }),
    inWork(raised(0xe0434352)),
  ],
  'managed-exception': ['managed-exception', inWork(raised(0xe0434352)), inWork(thrown('System::Exception'))],
  'fast-fail': ['fast-fail', via('_purecall', raised(0xc0000409, 3)), inWork(raised(0xc0000409, 7))],
  'verifier-stop': ['verifier-stop', inWork(raised(0xc0000421, 0x13)), inWork(raised(0xc0000420))],
  'fail-fast-exception': ['fast-fail', inWork(raised(0xc0000602)), inWork(raised(0xc0000409, 2))],
  'heap-corruption': ['heap-corruption', inWork(raised(0xc0000374)), inWork(raised(0xc0000017))],
  'invalid-parameter': ['invalid-parameter', inWork(raised(0xc0000417)), inWork(raised(0xc0000409, 5))],
  'out-of-memory': ['out-of-memory', inWork(raised(0xe0000008)), inWork(raised(0xe0000001))],
  assertion: ['assertion', inWork(raised(0xc0000420)), inWork(BREAKPOINT)],
  'missing-dependency': ['missing-dependency', inWork(raised(0xc06d007e)), inWork(raised(0xc06d0057))],
  'lock-timeout': ['deadlock', inWork(raised(0xc0000194)), inWork(undefined, cycle)],

  'in-purecall': ['pure-call', facts(['ucrtbase.dll!abort', '_purecall', 'work'], raised(0xc0000409, 7)), lookalike('ImpureCallback')],
  'in-invalid-parameter': [
    'invalid-parameter',
    facts(['myInvalidParameterHandler', 'work'], raised(0)),
    lookalike('invalid_parameter_count'),
  ],
  'in-new-handler': ['out-of-memory', via('_callnewh'), lookalike('RenewHandler::run')],
  'in-heap-check': ['heap-corruption', via('RtlpBreakPointHeap'), via('RtlpBreakPointHeap', NULL_READ)],
  'in-verifier': ['verifier-stop', via('VerifierStopMessage'), lookalike('Ui::VerifierStopMessageBox')],
  'in-assert': ['assertion', via('_wassert'), lookalike('Checks::assert')],
  'in-stack-check': ['fast-fail', via('__stack_chk_fail'), via('__security_check_cookie')],
  'in-throw-from-new': [
    'out-of-memory',
    facts(['ucrtbase.dll!abort', '__cxa_throw', 'operator new', 'work'], BREAKPOINT),
    facts(['ucrtbase.dll!abort', '__cxa_throw', 'work', 'operator new'], BREAKPOINT),
  ],
  'in-throw': [
    'cpp-exception',
    facts(['ucrtbase.dll!abort', '__cxa_throw', 'work'], undefined, { stoppedByDebugger: true }),
    facts(['Lock::~Lock', '_CxxThrowException', 'work'], undefined, { stoppedByDebugger: true }),
  ],
  'fatal-app-exit': ['fast-fail', via('abort', raised(0xc0000409, 7)), via('_purecall', raised(0xc0000409, 7))],
  'in-terminate': ['abort', facts(['ucrtbase.dll!abort', 'std::terminate', 'work']), lookalike('Worker::terminate')],
  'in-abort': ['abort', facts(['ucrtbase.dll!abort', 'work'], undefined, { stoppedByDebugger: true }), lookalike('Transaction::onAborted')],

  abort: ['abort', inWork(raised(0x40000015)), via('_wassert', raised(0x40000015))],
  'illegal-instruction': ['illegal-instruction', inWork(raised(0xc000001d)), via('_purecall', raised(0xc000001d))],
  breakpoint: ['breakpoint', inWork(BREAKPOINT), facts(['ntdll.dll!DbgBreakPoint', 'ntdll.dll!DbgUiRemoteBreakin'], BREAKPOINT)],
  'bare-access-violation': ['bad-pointer', inWork(raised(0xc0000005)), facts(['PureCallHandler', 'work'], raised(0xc0000005))],
  'no-code': ['exception', inWork(raised(0)), inWork({ ...raised(0), address: '0x0' })],
  'other-exception': ['exception', inWork(UNKNOWN), via('abort', UNKNOWN)],
};

describe('the rules of diagnosis', () => {
  it('each have a case here', () => {
    assert.deepEqual(Object.keys(CASES).sort(), RULES.map(({ name }) => name).sort());
  });

  it("give only categories that the report's reference lists", () => {
    const reference = readFileSync(join(__dirname, '../../docs/reference/report.md'), 'utf8');
    const unlisted = Object.values(CASES)
      .map(([category]) => category)
      .filter((category) => !reference.includes(`\`${category}\``));
    assert.deepEqual(unlisted, []);
  });

  for (const [name, [category, triggers, doesNot]] of Object.entries(CASES)) {
    it(`${name} applies, and gives its evidence`, () => {
      const diagnosis = diagnose(triggers);
      assert.deepEqual([diagnosis.rule, diagnosis.category], [name, category]);
      assert.match(diagnosis.evidence, /^\S.*\.$/);
      assert.equal(diagnosis.blame?.function, name === 'snapshot' ? undefined : 'work');
    });
    it(`${name} does not apply to a near miss`, () => assert.notEqual(diagnose(doesNot).rule, name));
  }
});

describe('a diagnosis', () => {
  const summaryOf = (...given) => diagnose(facts(...given)).summary;

  for (const name of [
    'RenewHandler::run',
    'Transaction::onAborted',
    'CxxParser::parse',
    'NewHandler::run',
    'AbortHandler',
    'security_level',
  ]) {
    it(`blames a null read on ${name}, where it happened`, () => {
      assert.equal(summaryOf([name], NULL_READ), `Read through a null pointer in ${name} (app.exe).`);
      assert.equal(summaryOf(['ucrtbase.dll!strlen', name], NULL_READ), `Read through a null pointer in ${name} (app.exe).`);
    });
  }

  it('keeps a fault in a handler a fault, and says what the handler was called for', () => {
    const { category, blame, exception } = diagnose(facts(['PureCallHandler', '_purecall', 'work'], NULL_READ));
    assert.deepEqual([category, blame.function], ['null-dereference', 'work']);
    assert.match(exception.detail, /pure virtual/);
  });

  it('calls an exception unhandled only at its second chance', () => {
    const error = thrown('Error');
    assert.equal(summaryOf(['work'], { ...error, firstChance: false }), 'Unhandled C++ exception Error in work (app.exe).');
    assert.equal(
      summaryOf(['work'], { ...error, firstChance: true }),
      'C++ exception Error was thrown in work (app.exe). The program may yet handle it.',
    );
    for (const exception of [error, raised(0xe0434352), UNKNOWN, NULL_READ]) {
      const { crashed, summary } = diagnose(inWork({ ...exception, firstChance: true }));
      assert.equal(crashed, false);
      assert.doesNotMatch(summary, /unhandled/i);
    }
    assert.equal(diagnose(inWork({ ...raised(0xc00000fd), firstChance: true })).crashed, true);
  });

  it('blames a method that raises an exception, though its class is named like a handler', () => {
    assert.equal(
      diagnose(facts(['kernelbase.dll!RaiseException', 'PureCallHandler::on', 'work'], UNKNOWN)).blame.function,
      'PureCallHandler::on',
    );
  });

  it('blames the line that an assertion names, whatever its function is called', () => {
    const given = facts(['ucrtbase.dll!_wassert', 'ExceptionFilter::check'], BREAKPOINT, {
      words: { kind: 'assert', text: 'n', file: 'a.c', line: 3 },
    });
    Object.assign(given.frames[1], { file: 'C:\\app\\a.c', line: 3 });
    assert.equal(diagnose(given).blame.function, 'ExceptionFilter::check');
  });

  it("blames the caller of Chromium's reporter for a check that the program survived", () => {
    const given = facts(['report', 'work'], raised(0x0517a7ed), { words: { kind: 'fatal-log', text: 'Check failed', survived: true } });
    Object.assign(given.frames[0], { module: 'chrome_elf.dll', function: undefined });
    assert.equal(diagnose(given).blame.function, 'work');
  });

  it('looks for no faulty driver behind a crash that was started on purpose', () => {
    const given = facts([], undefined, { kind: 'kernel', bugcheck: { code: 0xe2, parameters: ['0x0', '0x0', '0x0', '0x0'] } });
    assert.match(reportOf(given, diagnose(given)).next_steps.join(), /^Someone crashed the computer/);
  });

  it('takes a stop in a handler for a crash only once the program is ending', () => {
    assert.equal(diagnose(facts(['free_caches', '_callnewh', 'work'], undefined, { stoppedByDebugger: true })).crashed, false);
    assert.equal(diagnose(facts(['say_goodbye', 'ucrtbase.dll!terminate', 'work'], undefined, { stoppedByDebugger: true })).crashed, true);
  });

  it("tells the loader's breakpoint from one in a DLL's start-up code", () => {
    const loader = 'ntdll.dll!LdrInitializeThunk';
    assert.equal(diagnose(facts(['ntdll.dll!DbgBreakPoint', loader], BREAKPOINT)).crashed, false);
    assert.equal(diagnose(facts(['DllMain', loader], BREAKPOINT)).crashed, true);
  });

  it('knows whose a function is by its whole name', () => {
    const own = `CxxParser::parse std_deviation crt_monitor::draw security_check RTC_init freeze reallocate sentry_gun_fire stdx::sort
      app::std::sort RenewHandler::run CarCrashHandler::update rewrite_minidump_index logging::LogMessages::flush`;
    const others = `_CxxThrowException CxxThrowException __cxa_throw _cxa_throw std::vector<a::b<int>>::at _RTC_CheckEsp _free_dbg strcpy_s
      thread_start<unsigned> @__security_check_cookie@4 crashpad::Client::Dump absl::lts_20240116::log_internal::LogMessage::Die
      CCrashHandler::GenerateErrorReport my_terminate_handler`;
    assert.deepEqual(
      own.split(/\s+/).filter((name) => !isOwn(frame(name))),
      [],
    );
    assert.deepEqual(
      others.split(/\s+/).filter((name) => isOwn(frame(name))),
      [],
    );
    assert.equal(isOwn({ ...frame('terminate'), file: 'C:\\app\\pool.c' }), true);
    assert.equal(isOwn({ ...frame('terminate'), file: 'minkernel\\crts\\ucrt\\src\\appcrt\\misc\\terminate.cpp' }), false);
  });

  it('leaves it to the front end to say how symbols are added', () => {
    const given = inWork(NULL_READ, { warnings: [{ code: 'symbols-missing', message: '', modules: ['app.exe'] }] });
    assert.deepEqual(reportOf(given, diagnose(given)).next_steps.at(-1), { remedy: 'add-symbols', subject: 'app.exe' });
  });
});
