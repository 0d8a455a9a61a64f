// The codes with which .NET raises or ends a process, and those of our warnings about it.

/** Of every managed exception: since .NET Framework 4, and before it. The first parameter is the exception's HRESULT. */
export const CLR_EXCEPTIONS = [0xe0434352, 0xe0434f4d];
export const COR_E_FAILFAST = 0x80131623;

/** The warning says that the process has .NET, and that its side could not be read. */
export const isAboutDac = ({ code }: { code: string }): boolean => code === 'dac-missing' || code === 'dac-unusable';
