import assert from 'node:assert/strict';
import { isRuntime } from '../../analysis/diagnosis/ownership';
import { isFunctionAt, plainPath } from '../../analysis/rust/functions';
import { rustTypeName } from '../../analysis/rust/names';

describe("Rust's names", () => {
  const types = {
    'unsigned char [2][3]': '[[u8; 3]; 2]',
    'unsigned int (__cdecl*)(unsigned int,ref$<str$>)': 'fn(u32, &str) -> u32',
    'tuple$<void (*)(),u8>': '(fn(), u8)',
    'unsigned char (*)[3]': '*[u8; 3]',
    'char * *': '**i8',
    'ref_mut$<slice2$<char> >': '&mut [char]',
    'tuple$<array$<u8,4> >': '([u8; 4],)',
    'enum2$<core::result::Result<tuple$<>,never$> >': 'Result<(), !>',
    'alloc::boxed::Box<dyn$<core::iter::traits::iterator::Iterator<assoc$<Item,u8> >,core::marker::Send>,alloc::alloc::Global>':
      'Box<dyn Iterator<Item = u8> + Send>',
    'shop::Stack<ptr_const$<str$> >': 'shop::Stack<*const str>',
  };
  for (const [inPdb, inRust] of Object.entries(types)) it(inRust, () => assert.equal(rustTypeName(inPdb), inRust));

  it("tell the standard library from a program's code", () => {
    const commit = 'a'.repeat(40);
    const library = [
      { function: 'alloc::vec::Vec<u8>::push<u8>', file: `/rustc/${commit}\\library\\alloc\\src\\vec\\mod.rs` },
      { function: 'hashbrown::map::make_hash', file: '/rust/deps\\hashbrown-0.15.2\\src\\map.rs' },
      {
        function: 'core::mem::swap',
        file: 'C:\\Users\\a\\.rustup\\toolchains\\stable\\lib\\rustlib\\src\\rust\\library\\core\\src\\mem\\mod.rs',
      },
      { function: 'core::panicking::panic_fmt' },
      { function: 'rust_begin_unwind' },
    ];
    const own = [
      { function: 'shop::main', file: 'C:\\rust\\shop\\src\\main.rs' },
      { function: 'core::load', file: 'C:\\library\\core\\src\\load.rs' },
      { function: 'core::Engine::start' },
      { function: 'rust_add' },
    ];
    assert.deepEqual([...library, ...own].filter(isRuntime), library);
  });

  it('find a function by the end of its path', () => {
    const matches = (path, symbol) => isFunctionAt(plainPath(path), symbol, () => undefined);
    assert.ok(matches('Shape::scale', 'enum2$<shop::Shape<u8> >::scale<u8>'));
    assert.ok(matches('crate::billing::pick', 'shop::billing::pick<i32>'));
    assert.ok(matches('Stack::<u8>::push', 'shop::Stack<u8>::push<u8>'));
    assert.ok(!matches('Stack::<u8>::push', 'shop::Stack<u16>::push<u16>'));
    assert.ok(!matches('Stack::push', 'shop::HayStack::push'));
    assert.ok(!matches('Stack::push', 'shop::Stack::push::closure$0'));
  });
});
