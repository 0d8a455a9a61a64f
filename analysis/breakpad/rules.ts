// A symbol file's rules for unwinding one frame.

/** Postfix expressions by register: `.cfa`, `.ra`, `$rbx`. */
export interface CfiRules {
  kind: 'cfi';
  rules: Map<string, string[]>;
}

/** An x86 frame. */
export interface WinRules {
  kind: 'win';
  parameterSize: number;
  savedRegisterSize: number;
  localSize: number;
  /** In postfix. Without one, the frame has no frame pointer. */
  program?: string[];
  /** With no program: it saves ebp, and uses it for something else. */
  allocatesBasePointer: boolean;
}

/** `leaf`: the file has rules, and none for this code, so it has no frame. */
export type UnwindRules = CfiRules | WinRules | { kind: 'leaf' };
