import assert from 'node:assert/strict';
import { carryOut, decodeMove } from '../../analysis/code/move';
import { Context, CONTEXTS } from '../../analysis/stack/context';

const IP = 0x1000n;
const BEFORE = { rax: 0x1122334455667788n, rcx: 2n, rsp: 0x8000n, r8: 0x80n };

/** What an instruction changes. Memory reads as f0 f1 f2..., unless it `refuses`. */
function effectOf(digits: string, refuses = false) {
  const code = Buffer.from(digits, 'hex');
  const move = decodeMove(code, IP);
  if (!move) return 'not a move';
  const before = Context.blank('x64').with({ ip: IP });
  for (const [name, value] of Object.entries(BEFORE)) CONTEXTS.x64.registers[name].write(before.bytes, value);
  const accesses = {};
  const after = carryOut(move, before, {
    read(address, size) {
      accesses.read = address;
      return refuses ? undefined : Buffer.from('f0f1f2f3f4f5f6f7', 'hex').subarray(0, size);
    },
    write(address, bytes) {
      accesses.wrote = [address, bytes.toString('hex')];
      return !refuses;
    },
  });
  if (!after) return 'refused';
  assert.equal(after.ip, IP + BigInt(code.length));
  const changed = [...after.general].filter(([name, value]) => name !== 'rip' && value !== before.general.get(name));
  return { ...Object.fromEntries(changed), ...accesses };
}

describe('carrying out a move', () => {
  const CASES = {
    'mov eax, [rsp+4]': ['8b442404', { rax: 0xf3f2f1f0n, read: 0x8004n }],
    'mov rax, [rsp+rcx*8-8]': ['488b44ccf8', { rax: 0xf7f6f5f4f3f2f1f0n, read: 0x8008n }],
    'mov al, [rip+0x10]': ['8a0510000000', { rax: 0x11223344556677f0n, read: 0x1016n }],
    'mov ax, cx': ['6689c8', { rax: 0x1122334455660002n }],
    'mov eax, eax': ['89c0', { rax: 0x55667788n }],
    'mov eax, -1': ['b8ffffffff', { rax: 0xffffffffn }],
    'mov rax, -1': ['48c7c0ffffffff', { rax: 0xffffffffffffffffn }],
    'movzx eax, word [rsp]': ['0fb70424', { rax: 0xf1f0n, read: 0x8000n }],
    'movsx eax, r8b': ['410fbec0', { rax: 0xffffff80n }],
    'movsxd rax, [rsp]': ['48630424', { rax: 0xfffffffff3f2f1f0n, read: 0x8000n }],
    'lea ecx, [rax+rcx]': ['8d0c08', { rcx: 0x5566778an }],
    'mov qword [rsp+8], -2': ['48c7442408feffffff', { wrote: [0x8008n, 'feffffffffffffff'] }],
    'mov [rsp], ax': ['66890424', { wrote: [0x8000n, '8877'] }],
    'mov ah, cl': ['88cc', 'not a move'],
    'mov rax, gs:[0x58]': ['65488b042558000000', 'not a move'],
    'mov eax, [ecx]': ['678b01', 'not a move'],
    'mov ds, eax': ['8ed8', 'not a move'],
    'mov rax, cr0': ['0f20c0', 'not a move'],
    'add eax, ecx': ['01c8', 'not a move'],
  };
  for (const [text, [digits, effect]] of Object.entries(CASES)) it(text, () => assert.deepEqual(effectOf(digits), effect));

  it('gives up where memory refuses', () => {
    assert.deepEqual([effectOf('8b442404', true), effectOf('66890424', true)], ['refused', 'refused']);
  });
});
