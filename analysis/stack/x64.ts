// From the x64 calling convention.

/** A function that calls another keeps this much for that one's arguments. */
export const HOME_SPACE = 0x20n;
/** The home space, and 8 bytes that align the stack. */
export const SMALLEST_X64_FRAME = HOME_SPACE + 8n;
export const X64_STACK_ALIGNMENT = 16n;
/** There are eight registers that a function must preserve. */
export const MOST_PUSHES = 8;
/** The stack is aligned at each call, which then pushes the return address. */
export const isX64ReturnSlot = (slot: bigint): boolean => slot % X64_STACK_ALIGNMENT === 8n;
