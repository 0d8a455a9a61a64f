// The raw commands that an agent may run below access level `full`. Anything that is not listed is refused.
import { remedy, type Advice } from '../../common/errors/remedy';

export interface Rule {
  name: RegExp;
  /** It resumes or changes the target, so level `inspect` refuses it. */
  changes?: boolean;
  /** The whole of what may follow the name. By default: anything without quotation marks. */
  operands?: RegExp;
}

const rule = (names: string, rest: Omit<Rule, 'name'> = {}): Rule => ({
  name: new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`, 'i'),
  ...rest,
});
const dotted = (prefix: string, names: string): string =>
  names
    .trim()
    .split(/\s+/)
    .map((name) => `${prefix}${name}`)
    .join(' ');

const NOTHING = /^$/;
const STRING = String.raw`"(?:\\[^"]|[^"\\])*"`;
const MODULES = /^(\s*(\/(f|d|n|s|u|v|user)\b|[\w*?][\w.*?+-]*))*$/;

const EXTENSIONS = `analyze address peb teb gle error handle heap locks cs critsec runaway uniqstack findstack exchain dh lmi dlls vprot vadump threadtoken token sd sid acl ustr str
  stacks process thread running ready irql pcr prcb idt dpcs timer vm memusage pool poolused poolfind poolval pte pfn object drvobj devobj devstack devnode irp irpfind ioctldecode
  fileobj sysinfo cpuinfo cpuid verifier deadlock apc exqueue session job vad positions chksym envvar cppexr tls`;

export const RULES: Rule[] = [
  rule(String.raw`k[bcdpvnfLM]*\d* lm\w* ln u[bf]? x d[abcdfpquw]? d[dpq][asup] dy[bd] ds dv dt dtx dg dl[b]? c bl vertarget version rm`),
  rule(String.raw`\? \?\? ~ \| \|\|`),
  rule('r[FXYZ]?'),
  rule('s', { operands: new RegExp(`^[^"]*(${STRING})?$`) }),
  rule('#', { operands: /^("[^";]*")?[^"]*$/ }),
  rule('dx'),
  rule('ld', { operands: MODULES }),
  rule('n sx', { operands: NOTHING }),
  rule(
    dotted(
      '\\.',
      'ecxr excr exr cxr trap frame f[+-] lastevent bugcheck formats time ttime fnent exptr dumpdebug enumtag chain tss eventlog bpcmds nvlist',
    ),
    { operands: /^(?!.*[/-]w\b)[^"]*$/ },
  ),
  rule(dotted('\\.', 'sympath exepath srcpath effmach symopt expr tlist'), { operands: NOTHING }),
  rule('\\.echo', { operands: /^([^"]*|"[^";]*")$/ }),
  rule('\\.printf', { operands: new RegExp(`^${STRING}[^"]*$`) }),
  rule('\\.reload', { operands: MODULES }),
  rule(dotted('\\.', 'thread process'), { operands: /^(\s*\/[pr]\b)*[^"/-]*$/ }),
  // Some take an option that runs a command, reads or writes a file, or changes the target.
  rule(dotted('!(?:(?:ext|exts|uext|ntsdexts|kdexts|kext)\\.)?', EXTENSIONS), {
    operands: /^(?!.*(?:^|\s)[-/](?:xm\w*|xcs|xsd|c|o|e|d|b|load|save|dump)(?:[\s:]|$))(?!.*\w:)[^"]*$/,
  }),
  rule('g[hnuc]? [pt][acht]? [pt]ct [gpt]- wt', { changes: true }),
  rule(String.raw`b[pum]\d* ba\d* b[cde]`, { changes: true }),
  rule('sx[edni] sxr', { changes: true, operands: /^(-h\s+)?[\w:.*]*$/ }),
  rule('e[bdfpqw]? f m', { changes: true }),
  rule('ez?[au]', { changes: true, operands: /^[^"]*"[^";]*"$/ }),
  rule('!tt', { changes: true }),
];

/** Why well-known commands are refused, and what does the same job. */
export const REFUSALS: [name: RegExp, why: string, instead?: Advice][] = [
  [/^(\.(shell|dbgdbg|remote)|!!.*|lse)$/, 'it runs a program on this computer'],
  [/^(\$.*|\.script\w+|\.nv\w+)$/, 'it reads or runs a file'],
  [/^\.(dump|dumpcab)$/, 'it writes a file', remedy('write-dump')],
  [/^\.(log\w+|writemem|write_cmd_hist|copysym|send_file|kdfiles|settings|createdir)$/, 'it writes files or settings'],
  [/^(\.(readmem|open|dml_start)|ls[afcp]?)$/, 'it reads a file', remedy('read-source')],
  [/^(\.(load|loadby|extpath|setdll|cordll|unload\w*)|!.*[.\\/].*)$/, 'it loads a DLL'],
  [/^(a[sdl]|\.ocommand|\.pcmd|\.idle_cmd|bsc?)$/, 'it defines an alias, or a command that runs later', remedy('set-breakpoint')],
  [
    /^(\.(if|elsif|else|for|foreach|while|do|block|catch|browse)|[jz]|!(for_each_\w+|list))$/,
    'it runs other commands',
    'Use separate calls, or dx with LINQ.',
  ],
  [
    /^\.(sympath\+?|symfix\+?|exepath\+?|srcpath\+?|srcfix\+?|netuse|server)$/,
    'it reaches the network or writes a cache',
    remedy('add-symbols', 'the module'),
  ],
  [
    /^(\.(opendump|attach|create|restart|childdbg)|\.(detach|abandon|kill|reboot|crash|breakin|remote_exit|endp?srv)|q[qd]?)$/,
    'it replaces or ends the target',
    remedy('end-or-open'),
  ],
  [/^\.call$/, 'it runs code in the target', remedy('allow-calls')],
];
