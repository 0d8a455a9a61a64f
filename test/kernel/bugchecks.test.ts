import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DEVICE_OBJECT, DRIVER_OBJECT, IO_STACK_LOCATION, IO_TYPE_IRP, IRP, UNICODE_STRING } from '../../analysis/kernel/structures';
import * as Trap from '../../analysis/stack/trap-frames';
import { hex } from '../../common/hex';
import { IMAGE_DOS_HEADER, IMAGE_NT_HEADERS, IMAGE_OPTIONAL_HEADER64 } from '../../common/image-layouts';
import { useAgent } from '../support/agent';
import { fixture, onlyWithClang } from '../support/fixtures';
import { assertHas } from '../support/match';
import { exceptionRecord } from '../support/minidump';
import { cli, crowd, temporary } from '../support/product';
import { assertStack } from '../support/stacks';
import { useTriager } from '../support/triager';
import { context, placed, smallDump } from './small-dump';

const ACCESS_VIOLATION = 0xc0000005;
/** Interrupts are enabled. */
const EFlags = 0x10246;

const x64Trap = (fields) => Trap.KTRAP_FRAME_X64.encode({ SegCs: Trap.KGDT64_R0_CODE, SegSs: Trap.KGDT64_R0_DATA, EFlags, ...fields });

/** A machine whose driver faulted at `fault`, called from the kernel. The bug check's frames lie below `faultSp` on the stack. */
function machine(arch) {
  const high = arch === 'x86' ? 0x80000000n : 0xfffff80000000000n;
  const [kernel, driver, other, sp, pool] = [0x1000000n, 0x2000000n, 0x3000000n, 0x4000000n, 0x5000000n].map((offset) => high + offset);
  const fault = driver + 0x1234n;
  const caller = kernel + 0x2344n;
  const step = arch === 'x86' ? 4 : 8;
  const faultSp = 0x1008;
  const registers = { ip: fault, sp: sp + BigInt(faultSp), fp: sp + BigInt(faultSp + 0x20) };
  const trapAt = faultSp - { x86: 0x74, x64: 0x198, arm64: 0x150 }[arch];
  const trap = ({ ip = fault, memory = 0n } = {}) => {
    const { sp, fp } = registers;
    if (arch === 'x86') return Trap.KTRAP_FRAME_X86.encode({ Eax: 0x77n, Ebp: fp, Eip: ip, SegCs: Trap.KGDT_R0_CODE, EFlags });
    if (arch === 'arm64') return Trap.KTRAP_FRAME_ARM64.encode({ X0: 0x77n, Sp: sp, Fp: fp, Pc: ip });
    return x64Trap({ Rax: 0x77n, FaultAddress: memory, Rbp: fp, Rip: ip, Rsp: sp });
  };
  const record = (code, ...parameters) => exceptionRecord({ code, address: fault, parameters }, step);
  const modules = [
    { path: '\\SystemRoot\\system32\\ntoskrnl.exe', base: kernel },
    { path: '\\SystemRoot\\System32\\drivers\\widget.sys', base: driver },
    { path: '\\SystemRoot\\System32\\drivers\\bystander.sys', base: other },
  ];
  const dump = (code, parameters, stack = {}, memory = []) =>
    smallDump(arch, {
      code,
      parameters,
      modules,
      memory,
      registers: { ip: kernel + 0x5000n, sp },
      // Another driver's address is left over among the bug check's own frames.
      stack: { 0x28: other + 0x1234n, [faultSp + 0x20 + (arch === 'x64' ? 0x10 : step)]: caller, ...stack },
    });
  return {
    kernel,
    driver,
    other,
    sp,
    pool,
    fault,
    step,
    registers,
    trapAt,
    trap,
    record,
    modules,
    dump,
    at: (offset) => sp + BigInt(offset),
  };
}

const FAULT_STACK = ['widget.sys+0x1234', 'ntoskrnl.exe+0x2344'];

function assertStartsAtFault(report, expected = {}) {
  assertHas(report, { kind: 'kernel', category: 'bugcheck', blame: { module: 'widget.sys', frame: 0 }, ...expected });
  assertStack(report.frames, FAULT_STACK);
  assert.equal(report.frames[0].trust, 'context');
}

describe('bug checks, in small dumps that the tests write', () => {
  const triage = useTriager();
  const agent = useAgent();

  for (const arch of ['x64', 'x86', 'arm64']) {
    const { dump, at, fault, registers, trap, trapAt, record } = machine(arch);
    const register = { x64: 'rax', x86: 'eax', arm64: 'x0' }[arch];
    const showsFault = async (path, expected = {}) => {
      await agent.call('open_dump', { path });
      const report = await agent.call('triage');
      assertStartsAtFault(report, { arch, ...expected });
      assert.equal(report.frames[0].address, hex(fault));
      assertHas(await agent.call('registers'), { registers: [{ name: register, value: '0x77' }] });
      assertStack((await agent.call('backtrace')).frames, FAULT_STACK);
    };

    it(`${arch}: start at the context record of a parameter, with its exception`, () => {
      const stack = { 0x200: context(arch, { ...registers, [register]: 0x77n }), 0x800: record(ACCESS_VIOLATION, 1n, 0x10n) };
      return showsFault(dump(0x1000007e, [BigInt(ACCESS_VIOLATION), fault, at(0x800), at(0x200)], stack), {
        bugcheck: { parameter_meanings: [/EXCEPTION_ACCESS_VIOLATION/, 'context record'] },
        exception: { access: 'write', accessed_address: '0x10' },
      });
    });

    it(`${arch}: start at the trap frame of a parameter`, () =>
      showsFault(dump(0x139, [3n, at(trapAt), at(0x800), 0n], { [trapAt]: trap(), 0x800: record(0xc0000409, 3n) }), {
        bugcheck: { name: 'KERNEL_SECURITY_CHECK_FAILURE', parameter_meanings: [/CORRUPT_LIST_ENTRY/] },
        exception: { code: '0xc0000409' },
      }));

    it(`${arch}: find the trap frame of an instruction that a parameter names`, () =>
      showsFault(dump(0xd1, [8n, 2n, 0n, fault], { 0x40: fault, [trapAt]: trap() })));

    it(`${arch}: find the exception of an instruction that a parameter names`, () => {
      const stack = { 0x200: context(arch, { ...registers, [register]: 0x77n }), 0x800: record(ACCESS_VIOLATION, 0n, 0n) };
      return showsFault(dump(0x1e, [BigInt(ACCESS_VIOLATION), fault, 0n, 0n], stack), {
        exception: { access: 'read', accessed_address: '0x0' },
      });
    });
  }

  const { dump, at, kernel, driver, other, pool, fault, trap, trapAt } = machine('x64');

  it('find a trap frame by the memory that faulted, or in a reserved parameter', async () => {
    const stack = { [trapAt]: trap({ memory: pool }) };
    assertStartsAtFault(await triage(dump(0x50, [pool, 0n, 0n, 2n], stack)), { warnings: [{ code: 'trap-frame' }] });
    assertStartsAtFault(await triage(dump(0x7f, [8n, at(trapAt), 0n, 0n], stack)));
  });

  it('list only the processor that the dump holds, and make a page', async () => {
    const { modules, registers } = machine('x64');
    const path = smallDump('x64', { code: 0xe2, parameters: [0n, 0n, 0n, 0n], registers, modules, processorCount: 8 });
    const page = join(temporary(), 'page.html');
    await agent.call('open_dump', { path });
    assert.deepEqual(
      (await agent.call('threads')).threads.map(({ name }) => name),
      ['Processor 0'],
    );
    assert.equal((await cli(['triage', path, '--html', page])).status, 0);
    assert.match(readFileSync(page, 'utf8'), /MANUALLY_INITIATED_CRASH/);
  });

  it('believe no trap frame that nothing points at, and no pointer to rubbish', async () => {
    const own = { module: 'ntoskrnl.exe', offset: '0x5000', trust: 'context' };
    const stack = { 0x28: 0n, [trapAt]: trap({ ip: kernel + 0x10n }), 0x800: Buffer.alloc(0x200, 0x41) };
    for (const [code, ...parameters] of [
      [0x1a, 0x41792n, 0n, 0n, 0n],
      [0x24, 1n, at(0x800), at(0x800), 0n],
      [0x139, 3n, at(0x800), pool, 0n],
    ]) {
      const { frames, blame, exception, next_steps: steps } = await triage(dump(code, parameters, stack));
      assertHas([frames[0], blame, exception, steps[0]], [own, undefined, undefined, /No driver can be blamed/]);
    }
  });

  it("follow an interrupt's stack to the code that it stopped", async () => {
    const thread = placed('x64', 0x400, { 0: x64Trap({ Rip: fault, Rsp: pool + 0x198n }), 0x1c8: kernel + 0x2344n });
    const report = await triage(dump(0x133, [0n, 0x501n, 0x500n, 0n], { 0x28: kernel + 0x3457n, 0xff0: pool }, [[pool, thread]]));
    assertStack(report.frames, ['ntoskrnl.exe+0x5000', 'ntoskrnl.exe+0x3457', ...FAULT_STACK]);
    assertHas(report.blame, { module: 'widget.sys', frame: 2 });
  });

  it('blame the driver that a parameter names, though another is on the stack', async () => {
    const name = placed('x64', 0x40, {
      0: UNICODE_STRING[8].encode({ Length: 2 * 'widget'.length, Buffer: pool + 0x10n }),
      0x10: Buffer.from('widget!', 'utf16le'),
    });
    const irp = placed('x64', 0x600, {
      0: IRP[8].encode({ Type: IO_TYPE_IRP, CurrentStackLocation: pool + 0x100n }),
      0x100: IO_STACK_LOCATION[8].encode({ DeviceObject: pool + 0x200n }),
      0x200: DEVICE_OBJECT[8].encode({ DriverObject: pool + 0x400n }),
      0x400: DRIVER_OBJECT[8].encode({ DriverStart: driver }),
    });
    const named = {
      frames: [{ module: 'ntoskrnl.exe' }, { module: 'bystander.sys' }],
      blame: { module: 'widget.sys', frame: undefined, reason: /parameters point at it/ },
    };
    assertHas(await triage(dump(0x116, [0n, fault, 0n, 0n])), named);
    assertHas(await triage(dump(0xea, [0n, 0n, pool, 1n], {}, [[pool, name]])), named);
    assertHas(await triage(dump(0x9f, [3n, 0n, 0n, pool], {}, [[pool, irp]])), named);
    assertHas(await triage(dump(0x9f, [4n, 0n, 0n, pool], { 0x28: other + 0x1234n }, [[pool, irp]])), {
      blame: { module: 'bystander.sys' },
    });
  });

  onlyWithClang('with the files of the kernel and the driver', () => {
    function loaded(file, base) {
      const bytes = readFileSync(file);
      const header = IMAGE_DOS_HEADER.e_lfanew.read(bytes);
      const symbols = execFileSync('llvm-pdbutil-19', ['dump', '-publics', file.replace(/\w+$/, 'pdb')], { encoding: 'latin1' });
      const address = (name) => base + 0x1000n + BigInt(new RegExp(`\`${name}\`[^]*?0001:0*(\\d+)`).exec(symbols)[1]);
      return {
        file,
        address,
        base,
        path: `\\SystemRoot\\System32\\${basename(file)}`,
        size: IMAGE_OPTIONAL_HEADER64.SizeOfImage.read(bytes, header + IMAGE_NT_HEADERS.size),
        time: IMAGE_NT_HEADERS.FileHeader.read(bytes, header).TimeDateStamp,
      };
    }

    for (const where of ['beside the dump', 'in a large tree']) {
      it(`${where}: name the line, and restore the registers that a trap frame lacks`, async () => {
        const modules = [
          loaded(fixture('traps.c', { kind: 'driver', as: 'ntoskrnl', extension: 'exe' }), kernel),
          loaded(fixture('driver.c', { kind: 'driver' }), driver),
        ];
        const nt = modules[0].address;
        const ip = modules[1].address('Danger');
        const folder = where === 'beside the dump' ? temporary() : crowd(temporary());
        const files = where === 'beside the dump' ? folder : join(folder, 'bin');
        mkdirSync(files, { recursive: true });
        for (const file of modules.flatMap(({ file }) => [file, file.replace(/\w+$/, 'pdb')]))
          copyFileSync(file, join(files, basename(file)));
        const registers = { ip: nt('KeBugCheckEx'), sp: at(trapAt - 8), rbx: 0x99n };
        const stack = { 0: nt('AfterBugCheck'), 8: trap({ ip }), 0x1a0: nt('AfterDriver') };
        await agent.call('open_dump', {
          path: smallDump('x64', { code: 0xd1, parameters: [8n, 2n, 0n, ip], registers, stack, modules }, folder),
        });
        const report = await agent.call('triage');
        assertHas(report, {
          blame: { module: 'driver.sys', function: 'Danger', file: /driver\.c$/, frame: 0 },
        });
        assertStack(report.frames, ['Danger', 'IofCallDriver']);
        assert.equal(report.frames[1].trust, 'unwind');
        assert.deepEqual(report.warnings, []);
        assertHas(await agent.call('registers'), {
          registers: [
            { name: 'rax', value: '0x77' },
            { name: 'rbx', value: '0x99' },
          ],
        });
        const listed = (await agent.call('modules')).modules;
        assert.deepEqual(
          listed.map(({ pdb_path: path }) => dirname(path).toLowerCase()),
          [files.toLowerCase(), files.toLowerCase()],
        );
      });
    }
  });
});
