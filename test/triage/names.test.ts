import assert from 'node:assert/strict';
import { demangleFunction } from '../../analysis/expression/demangle';

describe("MinGW's public symbols", () => {
  it('become qualified names, and other names stay as they are', () => {
    const names = {
      ZSt9terminatev: 'std::terminate',
      ZN10__cxxabiv111__terminateEPFvvE: '__cxxabiv1::__terminate',
      _ZNKSt9exception4whatEv: 'std::exception::what',
      ZNSt13runtime_errorD2Ev: 'std::runtime_error::~runtime_error',
      ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcy: 'std::__cxx11::basic_string…',
      Z4main5Thing: 'main',
      Znwy: 'operator new',
      ZdaPv: 'operator delete[]',
      ZwClose: 'ZwClose',
      ZSTD_compress: 'ZSTD_compress',
      Z80_step: 'Z80_step',
      Z3_mk_and: 'Z3_mk_and',
      Z3abc: 'Z3abc',
    };
    assert.deepEqual(Object.keys(names).map(demangleFunction), Object.values(names));
  });
});
