import { SymFile } from '../../analysis/breakpad/sym-file';
import { indexSym, SymText } from '../../analysis/breakpad/sym-index';
import { reading } from './minidump';

export const SYM_KEY = '0123456789ABCDEF0123456789ABCDEF1';

/** `draw` has `clip` inlined into it, and `clip` has `width`. `paint` keeps its frame in rbp, and `leaf` has none. */
export const X64_SYM = `MODULE windows x86_64 ${SYM_KEY} app.pdb
INFO CODE_ID 0000000110000 app.exe
FILE 0 C:\\src\\größe.cpp
FILE 1 C:\\src\\my widget.h
INLINE_ORIGIN 0 ui::clip(int)
INLINE_ORIGIN 1 ui::Widget::width() const
FUNC 2000 80 0 static void ui::draw(const ui::Widget&, int)
INLINE 0 12 0 0 2010 20
INLINE 1 30 1 1 2018 8 2028 4
2000 10 10 0
2010 8 29 1
2018 8 7 1
2020 60 13 0
FUNC m 2100 80 0 ui::paint()
2100 80 21 0
FUNC 2200 80 0 main
2200 80 40 0
FUNC 2300 10 0 leaf(int)
PUBLIC 2400 0 in_assembly
STACK CFI INIT 2000 80 .cfa: $rsp 8 + .ra: .cfa 8 - ^
STACK CFI 2001 .cfa: $rsp 16 + $rbp: .cfa 16 - ^
STACK CFI 2005 .cfa: $rsp 128 +
STACK CFI INIT 2100 80 .cfa: $rbp 16 + .ra: .cfa 8 - ^ $rbp: .cfa 16 - ^
STACK CFI INIT 2200 80 .cfa: $rsp .ra: .cfa 8 - ^
STACK CFI 2200 .cfa: $rsp 48 +
`;

export function symFile(contents) {
  const text = new SymText(reading(Buffer.from(contents)));
  return new SymFile(
    text,
    indexSym(text, () => undefined),
  );
}
