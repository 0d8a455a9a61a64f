import { underWine } from '../wine';

/** The DLL that starts, stops and reads sessions. */
export const CONTROL_LIBRARY = 'advapi32.dll';
/** The DLL that knows the providers, and decodes their events. */
export const DECODING_LIBRARY = 'tdh.dll';

/** Wine's functions report success and do nothing. */
export const hasEtw = (): boolean => !underWine();
