import { createHash } from 'node:crypto';
import { wideString } from '../../analysis/formats/bytes';
import { etwFailed } from '../../common/errors/target';
import { guid } from '../com/call';
import { enumerateProviders, sized } from './api';
import { PROVIDER_ENUMERATION_INFO, TRACE_PROVIDER_INFO } from './structures';

const GUID = /^\{?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\}?$/i;
/** What TraceLogging and .NET's EventSource hash before a provider's name. */
const NAMESPACE = Buffer.from('482c2db2c39047c887f81a15bfc130fb', 'hex');

function hashedId(name: string): Buffer {
  const bigEndianName = Buffer.from(name.toUpperCase(), 'utf16le').swap16();
  const hash = createHash('sha1').update(NAMESPACE).update(bigEndianName).digest();
  // The GUID's version is 5: made from a name.
  hash[7] = (hash[7]! & 0x0f) | 0x50;
  return hash.subarray(0, 16);
}

function registeredId(name: string): Buffer | undefined {
  const list = sized(enumerateProviders);
  if (!list) return undefined;
  const { NumberOfProviders } = PROVIDER_ENUMERATION_INFO.decode(list);
  const providers = TRACE_PROVIDER_INFO.decodeAll(list, NumberOfProviders, PROVIDER_ENUMERATION_INFO.size);
  const LONGEST_NAME = 1024;
  return providers.find(({ ProviderNameOffset }) => wideString(list, ProviderNameOffset, LONGEST_NAME).toLowerCase() === name.toLowerCase())
    ?.ProviderGuid;
}

/** From a GUID, a registered provider's name, or `*Name` for a TraceLogging provider. */
export function providerId(provider: string): Buffer {
  if (GUID.test(provider)) return guid(provider);
  if (provider.startsWith('*')) return hashedId(provider.slice(1));
  const id = registeredId(provider);
  if (id) return id;
  throw etwFailed(
    `no provider named ${provider} is registered`,
    '`logman query providers` lists them. Give a GUID, or *Name for a TraceLogging provider.',
  );
}
