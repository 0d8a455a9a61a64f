import { fixture, lineOf } from '../support/fixtures';

/** The program, with the DLL that it loads beside it. */
export function historyProgram(options = {}) {
  fixture('history-library', { ...options, kind: 'dll' });
  return fixture('history', options);
}

export const at = (tag, name = 'history') => `${name}.cpp:${lineOf(name, tag)}`;
