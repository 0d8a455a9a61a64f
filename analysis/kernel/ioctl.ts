// I/O control codes, and the names of device types and major functions.
import { hex, type Hex } from '../../common/hex';

export interface Ioctl {
  code: Hex;
  device_type: Hex;
  device_type_name?: string;
  function: Hex;
  method: string;
  access: string;
  warnings: string[];
}

const METHODS = ['METHOD_BUFFERED', 'METHOD_IN_DIRECT', 'METHOD_OUT_DIRECT', 'METHOD_NEITHER'];
const ACCESS = ['FILE_ANY_ACCESS', 'FILE_READ_ACCESS', 'FILE_WRITE_ACCESS', 'FILE_READ_ACCESS | FILE_WRITE_ACCESS'];
/** By value; `-` where a value has no name. */
const DEVICE_TYPES =
  `- BEEP CD_ROM CD_ROM_FILE_SYSTEM CONTROLLER DATALINK DFS DISK DISK_FILE_SYSTEM FILE_SYSTEM INPORT_PORT KEYBOARD MAILSLOT MIDI_IN MIDI_OUT MOUSE
MULTI_UNC_PROVIDER NAMED_PIPE NETWORK NETWORK_BROWSER NETWORK_FILE_SYSTEM NULL PARALLEL_PORT PHYSICAL_NETCARD PRINTER SCANNER SERIAL_MOUSE_PORT SERIAL_PORT SCREEN SOUND STREAMS TAPE
TAPE_FILE_SYSTEM TRANSPORT UNKNOWN VIDEO VIRTUAL_DISK WAVE_IN WAVE_OUT 8042_PORT NETWORK_REDIRECTOR BATTERY BUS_EXTENDER MODEM VDM MASS_STORAGE SMB KS CHANGER SMARTCARD ACPI DVD
FULLSCREEN_VIDEO DFS_FILE_SYSTEM DFS_VOLUME SERENUM TERMSRV KSEC FIPS INFINIBAND - - VMBUS CRYPT_PROVIDER WPD BLUETOOTH`.split(/\s+/);

export const MAJOR_FUNCTIONS =
  `CREATE CREATE_NAMED_PIPE CLOSE READ WRITE QUERY_INFORMATION SET_INFORMATION QUERY_EA SET_EA FLUSH_BUFFERS QUERY_VOLUME_INFORMATION
SET_VOLUME_INFORMATION DIRECTORY_CONTROL FILE_SYSTEM_CONTROL DEVICE_CONTROL INTERNAL_DEVICE_CONTROL SHUTDOWN LOCK_CONTROL CLEANUP CREATE_MAILSLOT QUERY_SECURITY SET_SECURITY POWER
SYSTEM_CONTROL DEVICE_CHANGE QUERY_QUOTA SET_QUOTA PNP`
    .split(/\s+/)
    .map((name) => `IRP_MJ_${name}`);

export function deviceTypeName(type: number): string | undefined {
  const name = DEVICE_TYPES[type];
  return name && name !== '-' ? `FILE_DEVICE_${name}` : undefined;
}

/** The inverse of CTL_CODE: `DeviceType << 16 | Access << 14 | Function << 2 | Method`. */
export function decodeIoctl(code: number): Ioctl {
  const type = code >>> 16;
  const access = ACCESS[(code >>> 14) & 3]!;
  const method = METHODS[code & 3]!;
  const warnings: string[] = [];
  if (method === 'METHOD_NEITHER')
    warnings.push("METHOD_NEITHER: the driver gets the caller's raw pointers, and must probe and capture them itself.");
  if (access === 'FILE_ANY_ACCESS') warnings.push('FILE_ANY_ACCESS: anyone who can open the device, with any rights, can send it.');
  return {
    code: hex(code),
    device_type: hex(type),
    device_type_name: deviceTypeName(type),
    function: hex((code >>> 2) & 0xfff),
    method,
    access,
    warnings,
  };
}
