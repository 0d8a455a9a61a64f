// The computer that a kernel ran on, and the process that it was running. None of it needs symbols.
import type { Facts } from '../../analysis/diagnosis/facts';
import { parseSmbios } from '../../analysis/formats/smbios';
import { processNameIn } from '../../analysis/kernel/process-name';
import type { Warning } from '../../reports/schema';
import { attempt, guid } from '../com/call';
import * as C from '../com/constants.generated';
import type { Target } from '../target/target';

/** The tag under which the SMBIOS driver adds its tables to a dump's secondary data. */
const SMBIOS_TAG = 'bc5c008f-1e3a-44d7-988d-86f6884c6758';
/** A choice: a server's tables have some tens of KiB. */
const LARGEST_SMBIOS = 1 << 18;

function smbiosData({ engine, isLive }: Target): Buffer | undefined {
  const bytes = Buffer.alloc(LARGEST_SMBIOS);
  const size = isLive ? undefined : attempt(() => engine.data.ReadTagged(guid(SMBIOS_TAG), 0, bytes, bytes.length));
  return size ? bytes.subarray(0, size) : undefined;
}

function runningProcess({ engine, memory }: Target): string | undefined {
  const address = attempt(() => engine.system.GetCurrentProcessDataOffset());
  const size = Buffer.alloc(2);
  attempt(() => engine.data.ReadDebuggerData(C.DEBUG_DATA_SizeEProcess, size, size.length));
  return address ? processNameIn(memory.read(memory.fromEngine(address), size.readUInt16LE()), memory.pointerSize) : undefined;
}

const DAMAGED: Warning = {
  code: 'damaged-stream',
  message: "The dump's SMBIOS tables are damaged, so the computer's model may be missing.",
};

export function machineFacts(target: Target): Pick<Facts, 'machine' | 'process' | 'warnings'> {
  const { control } = target.engine;
  const data = smbiosData(target);
  const { model, firmware, isDamaged } = data ? parseSmbios(data) : { model: undefined, firmware: undefined, isDamaged: false };
  const name = runningProcess(target);
  return {
    process: name ? { name } : undefined,
    machine: {
      model,
      firmware,
      processors: attempt(() => control.GetNumberProcessors()),
      uptime_seconds: attempt(() => control.GetCurrentSystemUpTime()) || undefined,
    },
    warnings: isDamaged ? [DAMAGED] : [],
  };
}
