import assert from 'node:assert/strict';
import { looksOf } from '../../analysis/cause/looks';
import { causeSentence } from '../../reports/cause-text';
import { arrayOf, DATA, int, MadeUpProgram, pointerTo, STACK, struct } from './made-up-program';

const ACCESS_VIOLATION = 0xc0000005;
const DIVIDE_BY_ZERO = 0xc0000094;
const Item = struct('Item', 8, { id: [0, int], count: [4, int] });
const Order = struct('Order', 16, { number: [0, int], item: [8, pointerTo(Item)] });
const item = (home) => ['item', pointerTo(Item), home];

const program = (arch?) => new MadeUpProgram(arch).function('find').function('other').function('abort').function('memcpy');
/** `work` reads from `address`. */
const reading = (target, address, registers = {}, callers = [], present?) =>
  target.fault(ACCESS_VIOLATION, [0n, address], [['work', registers], ...callers], present);
const stepsOf = ({ origin }) => origin.map(({ kind, name, line }) => `${kind} ${name}:${line}`);

describe('The bad value', () => {
  it('is named through a slot, and followed to the call that returned it', () => {
    const code = [
      '4883ec28  sub rsp, 0x28',
      'call find',
      '4889442420  mov [rsp+0x20], rax',
      'call other',
      '488b442420  mov rax, [rsp+0x20]',
    ];
    const target = program().function('work', {
      optimized: false,
      variables: [item('rsp+32')],
      code: [...code, '!8b4004  mov eax, [rax+4]'],
    });
    const { instruction, cause } = reading(target, 4n);
    assert.equal(instruction, 'mov eax, [rax+4]');
    assert.equal(causeSentence(cause), '`item` is null in work (app.cpp:6); find returned it in work (app.cpp:2).');
  });

  it('is named by its member, even when the object has been overwritten with it', () => {
    const code = ['488b4908  mov rcx, [rcx+8]', '!8b01  mov eax, [rcx]'];
    const target = program().function('work', { code, variables: [['*order', pointerTo(Order), 'rcx']] });
    target.routineAt(0x401400n).variables[0].homes[0].ranges = [{ start: 0x401400n, end: 0x401404n }];
    assert.equal(causeSentence(reading(target, 0n).cause), '`order->item` is null in work (app.cpp:2).');
  });

  it('is a constant where the optimiser has kept no variable for it', () => {
    const inRegister = () => program('x86').function('work', { code: ['33c0  xor eax, eax', '!8900  mov [eax], eax', 'c3  ret'] });
    const sentence = 'A pointer is null in work (app.cpp:2); it is a constant there, and the code keeps it in no variable.';
    assert.equal(causeSentence(reading(inRegister(), 0n).cause), sentence);
    assert.equal(causeSentence(reading(inRegister(), 0n, {}, [], (_, line) => line <= 2).cause), sentence);
    const inInstruction = program().function('work', { code: ['!8b042518000000  mov eax, [0x18]'] });
    assert.deepEqual(stepsOf(reading(inInstruction, 0x18n).cause), ['constant null:1']);
  });

  it('has no instruction where the one at the recorded address touches no memory', () => {
    const target = program().function('work', { code: ['call other', '!83f87f  cmp eax, 0x7f'] });
    assert.equal(reading(target, 0x7fn).instruction, undefined);
  });

  it('has no name where two members of a union could be meant', () => {
    const Either = struct('Either', 8, { left: [0, pointerTo(Item)], right: [0, pointerTo(Order)] });
    const code = ['488b01  mov rax, [rcx]', '!8b00  mov eax, [rax]'];
    assert.equal(reading(program().function('work', { code, variables: [['*either', pointerTo(Either), 'rcx']] }), 0n).cause, undefined);
  });

  it('is the index when the table is good, and the table when that is null', () => {
    const variables = [
      ['*table', pointerTo(int), 'rcx'],
      ['*index', int, 'rdx'],
    ];
    const code = ['4863c2  movsxd rax, edx', '!8b0481  mov eax, [rcx+rax*4]'];
    const at = (rcx) =>
      causeSentence(reading(program().function('work', { code, variables }), rcx + 40000n, { rcx, rax: 10000n, rdx: 10000n }).cause);
    assert.equal(at(DATA), '`table[index]` lies in invalid memory in work (app.cpp:2), where `index` is 10000; it came as an argument.');
    assert.equal(at(0n), '`table` is null in work (app.cpp:2); it came as an argument.');
  });

  it('is an element of a global', () => {
    const code = ['488b04cd00804000  mov rax, [rcx*8+0x408000]', '!8b00  mov eax, [rax]'];
    const target = program()
      .function('work', { code, variables: [['*slot', int, 'rcx']] })
      .global('items', DATA, arrayOf(pointerTo(Item), 4));
    assert.deepEqual(stepsOf(reading(target, 0n).cause), ['global items[slot]:1']);
  });

  it('is a divisor', () => {
    const code = ['call find', '89c1  mov ecx, eax', '99  cdq', '!f7f9  idiv ecx'];
    const { cause } = program()
      .function('work', { code, variables: [['count', int, 'rcx']] })
      .fault(DIVIDE_BY_ZERO, [], [['work']]);
    assert.equal(causeSentence(cause), 'Division by zero: `count` is 0 in work (app.cpp:4); find returned it in work (app.cpp:1).');
  });

  it('is a function pointer that was called, but not a smashed return address', () => {
    const target = () =>
      program().function('work', { code: ['call find', '!ffd0  call rax'], variables: [['done', pointerTo(int), 'rax']] });
    const from = (sp) => target().fault(ACCESS_VIOLATION, [8n, 0n], [[0n], ['work', { sp }]]).cause;
    assert.equal(
      causeSentence(from(STACK + 8n)),
      '`done` is null in work (app.cpp:2), which called it; find returned it in work (app.cpp:1).',
    );
    assert.equal(from(STACK + 0x48n), undefined);
  });

  it('is the argument of memcpy that the access went through', () => {
    const code = ['4889d9  mov rcx, rbx', '4889f2  mov rdx, rsi', '!call memcpy'];
    const variables = [
      ['to', pointerTo(int), 'rbx'],
      ['from', pointerTo(int), 'rsi'],
    ];
    const by = (access) =>
      program()
        .function('work', { code, variables })
        .fault(ACCESS_VIOLATION, [access, 0n], [['memcpy'], ['work']]).cause;
    assert.equal(causeSentence(by(0n)), '`from` is null in work (app.cpp:3), which passed it to memcpy.');
    assert.equal(by(1n).expression, 'to');
  });

  it('is not named when the registers are not those of the fault', () => {
    const target = program().function('work', { code: ['!8b01  mov eax, [rcx]'], variables: [item('rcx')] });
    assert.equal(reading(target, 0n, { rcx: DATA }).cause, undefined);
  });
});

describe('Its origin', () => {
  const USE = '!8b03  mov eax, [rbx]';
  const KEEP = '4889c3  mov rbx, rax';
  const originOf = (code, present?) => reading(program().function('work', { code, variables: [item('rbx')] }), 0n, {}, [], present).cause;

  it('is not given where paths disagree', () => {
    const cause = originOf(['call find', '85f6  test esi, esi', 'jne done', 'call other', 'done:', KEEP, USE]);
    assert.deepEqual([cause.expression, cause.origin], ['item', []]);
    assert.match(cause.stopped, /depends on the path.*other \(line 4\).*find \(line 1\)/);
  });

  it('leaves out a path that a test of the value rules out', () => {
    assert.deepEqual(stepsOf(originOf(['call find', '4885c0  test rax, rax', 'jne done', 'call other', 'done:', KEEP, USE])), [
      'returned other:4',
    ]);
  });

  it('leaves out a path that gives another constant, or that ends in abort', () => {
    const tested = ['call find', '85f6  test esi, esi', 'jne done'];
    assert.deepEqual(stepsOf(originOf([...tested, 'b800804000  mov eax, 0x408000', 'done:', KEEP, USE])), ['returned find:1']);
    assert.deepEqual(stepsOf(originOf([...tested, 'call abort', 'done:', KEEP, USE])), ['returned find:1']);
  });

  it('is not given when code that may loop back is missing', () => {
    const code = ['call find', KEEP, 'again:', USE, '488b5b08  mov rbx, [rbx+8]', 'jmp again'];
    const cause = originOf(code, (_, line) => line <= 4);
    assert.deepEqual([cause.expression, cause.origin], ['item', []]);
    assert.match(cause.stopped, /rest of work is not in the dump/);
  });

  const inSlot = (between) => {
    const code = ['4883ec28  sub rsp, 0x28', 'call find', '4889442420  mov [rsp+0x20], rax', ...between, '488b442420  mov rax, [rsp+0x20]'];
    return program().function('work', { optimized: false, variables: [item('rsp+32')], code: [...code, '!8b00  mov eax, [rax]'] });
  };

  it('is not given once a callee has had its address', () => {
    const { cause } = reading(inSlot(['488d4c2420  lea rcx, [rsp+0x20]', 'call other']), 0n);
    assert.deepEqual([cause.origin, cause.stopped], [[], 'Its address was taken, so the call of other at line 5 of work may have set it.']);
  });

  it('is not given when a buffer below it may have overflowed into it', () => {
    const text = 0x6161616161616161n;
    const target = inSlot(['488d4c2418  lea rcx, [rsp+0x18]', 'call memcpy']).pointers(STACK + 0x20n, [text]);
    const { cause } = reading(target, 2n ** 64n - 1n, { rax: text });
    assert.equal(causeSentence(cause), '`item` is 0x6161616161616161, the text "aaaaaaaa", in work (app.cpp:7).');
    assert.match(cause.stopped, /overflowed/);
  });

  const callee = () => program().function('work', { code: ['!8b01  mov eax, [rcx]'], variables: [['*item', pointerTo(Item), 'rcx']] });

  it('is followed through a function that left by a tail call', () => {
    const target = callee()
      .function('forward', { code: ['4889d1  mov rcx, rdx', 'jmp work'], variables: [['*second', pointerTo(Item), 'rdx']] })
      .function('main', { code: ['call other', KEEP, 'call find', '4889c2  mov rdx, rax', '4889d9  mov rcx, rbx', '!call forward'] });
    assert.deepEqual(stepsOf(reading(target, 0n, {}, [['main']]).cause), ['argument second:2', 'argument find():6', 'returned find:3']);
  });

  it('is not taken from a call through a pointer that passed something else', () => {
    const target = callee().function('main', {
      code: ['call find', KEEP, '4889c1  mov rcx, rax', '!ffd6  call rsi'],
      variables: [item('rbx')],
    });
    assert.deepEqual(stepsOf(reading(target, 0n, {}, [['main', { rbx: DATA }]]).cause), ['argument item:undefined']);
  });

  it('is followed on x86 through pushes, past a callee that pops its own arguments', () => {
    const code = ['55  push ebp', '89e5  mov ebp, esp', '8b4508  mov eax, [ebp+8]', '!8b00  mov eax, [eax]'];
    const target = program('x86')
      .function('work', { code, optimized: false, variables: [['*item', pointerTo(Item, 4), 'rbp+8']] })
      .function('pops', { code: ['c20400  ret 4'] })
      .function('main', { code: ['call other', '50  push eax', 'call find', '50  push eax', '6a07  push 7', 'call pops', '!call work'] });
    assert.deepEqual(stepsOf(reading(target, 0n, { ebp: STACK }, [['main']]).cause), ['argument find():7', 'returned find:3']);
  });
});

describe('What a value looks like', () => {
  for (const [value, looks] of [
    [0x6f6c6c6568202121n, 'the text "!! hello"'],
    [0x0074007800650074n, 'the text "text"'],
    [0xdddddddddddddde5n, 'the fill pattern of memory freed by the debug runtime'],
    [STACK | (1n << 44n), 'a good pointer with bit 44 flipped'],
    [0x000401d2c4a05f10n, 'a good pointer with bit 50 flipped'],
    [0x000001d2c4a05f10n, undefined],
    [0x123456789abcdef0n, undefined],
  ]) {
    it(`${value.toString(16)}: ${looks ?? 'nothing'}`, () => assert.equal(looksOf(program(), value, false), looks));
  }
});
