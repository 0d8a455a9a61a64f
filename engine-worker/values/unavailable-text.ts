import type { Unavailable } from './datum';

/** What stands in a line for a value that cannot be had. */
export const unavailableText = ({ kind, why }: Unavailable): string => `<${kind === 'error' ? why : kind.replace('-', ' ')}>`;
