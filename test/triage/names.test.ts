import assert from 'node:assert/strict';
import { demangleClass, demangleFunction } from '../../analysis/expression/demangle';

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

describe("the names of MinGW's types", () => {
  it('are read with their template arguments, as far as those are plain', () => {
    const names = {
      St12out_of_range: 'std::out_of_range',
      '*N12_GLOBAL__N_14OopsE': "`anonymous namespace'::Oops",
      St17_Nested_exceptionISt11logic_errorE: 'std::_Nested_exception<std::logic_error>',
      N5boost10wrapexceptINS_6system12system_errorEEE: 'boost::wrapexcept<…>',
      N2db5ErrorIi4CodeE5RetryE: 'db::Error<int, Code>::Retry',
      NSt8ios_base7failureB5cxx11E: 'std::ios_base::failure',
      NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE: 'std::string',
      PKc: 'char const *',
      Z4mainE5Local: 'Z4mainE5Local',
      N3app: 'N3app',
      invalid: 'invalid',
    };
    assert.deepEqual(Object.keys(names).map(demangleClass), Object.values(names));
  });
});
