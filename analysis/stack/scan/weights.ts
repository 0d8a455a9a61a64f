// How much each clue adds to the logarithm of a chain's odds. Only the differences between alternatives mean anything.
//
// They were fitted by maximum likelihood to about 2,000 true frames: the threads of eight Unity and Unreal dumps, and crashes of
// CPython and of the tests' own program. Those marked as judged are seldom seen in those stacks, or not
// fairly. `npm run bench -- stacks` measures the result.
export const WEIGHTS = {
  // An address of which there is neither code nor symbols
  'nothing vouches for it': -0.3,
  'multiple of 16': -1.8, // judged
  'multiple of 4': -0.5,
  'aligned, and seen where no call puts it': -0.7,
  'not early in its module': -0.6,
  'aligned, and not early': -1.6,
  'at the end of its module': -1.5, // judged

  // Other addresses
  'generated code': 0,
  'after a call': 1.5, // judged
  'has unwind data': 0.6,
  'leads nowhere': -0.5,

  // Any address, and what lies around it
  'in the system': -0.7,
  'pushed a pointer to a dead frame': -1.9,
  'another just below': -1.5,
  'just above a cookie': -0.3,
  'first of the program': 1, // judged
  'recurs in pieces': -2.3,
  'fills the stack': 3, // judged

  // Where a caller lies, from its callee
  'calls itself': -2.5, // judged
  'within 4 KiB': 1.8,
  'within 64 KiB': 0.6,
  'within 1 MiB': -0.3,
  'in the same module': -0.4,
  'program calls another module': -0.5,
  'program calls system': -1.8,
  'system calls down': 2.7,
  'system calls across': 0, // judged
  'system calls up': -2.3,
  'thread starts': 2.3,
  'C runtime calls back': 0.2,
  'system calls back': -2.3,
  'system calls program': -0.5,
  'between generated code and a module': -1,
  'between generated code and the system': 0,

  // Where the caller's call leads
  'calls its function': 1.5, // judged
  'calls elsewhere': -0.3,

  // The size that a caller gives to its callee's frame
  'smallest frame': 1.4,
  'small frame': 0.7,
  'medium frame': -0.2,
  'large frame': -1.5,
  'huge frame': -2.4,
  'ends above its cookie': 3.2,
  'misses its cookie': -0.6,

  // The same size, against the other places where the callee's address lies
  'size seen nowhere else': -1.9,
  'size seen elsewhere': -3.6,
  'size seen everywhere': -1.4,
  'same caller elsewhere': 1,
  'best size so far': 1.3,

  // The rbp that a caller implies for generated code
  'rbp was pushed first': 1.9,
  'rbp was not saved': -3.3, // judged

  // The last frame
  'ends in ntdll': 0,
  'ends elsewhere': 0,
};

export type Clue = keyof typeof WEIGHTS;
