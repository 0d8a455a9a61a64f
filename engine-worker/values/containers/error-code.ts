// `std::error_code` and `std::error_condition`: a number, and the category that gives it a meaning.
import { constants } from 'node:os';
import { errorName } from '../../../analysis/codes/names';
import type { Datum } from '../datum';
import { classNameOf } from '../dynamic-type';
import type { View } from './view';

/** Microsoft's own categories are told by a number, which can be read without the image that has their virtual tables. */
const MICROSOFT_CATEGORIES: Record<string, string> = { 1: 'future', 3: 'generic', 5: 'iostream', 7: 'system' };

function categoryName(category: Datum): string | undefined {
  const byNumber = MICROSOFT_CATEGORIES[String(category.find('_Addr._Num', '_Addr')?.integer)];
  const name = byNumber ?? classNameOf(category);
  return name && (/\b(generic|system)_error_category$/.exec(name)?.[1] ?? name);
}

function nameOfCode(code: number, category: string | undefined): string | undefined {
  if (category === 'system') return errorName(code >>> 0, 'win32');
  // The worker is a Windows program, so Node has the numbers of the C runtime that the target uses too.
  return category === 'generic' ? Object.entries(constants.errno).find(([, number]) => number === code)?.[0] : undefined;
}

export function errorCode(datum: Datum): View | undefined {
  const value = datum.find('_Myval', '_M_value');
  const pointer = datum.find('_Mycat', '_M_cat');
  if (!value || !pointer) return undefined;
  const category = datum.target.memory.exact(pointer.integer, pointer.type.inner?.size || 1) && categoryName(pointer.pointee);
  const name = nameOfCode(value.number, category);
  const display = [category ? `${category}:${value.number}` : value.number, name && `(${name})`]
    .filter((part) => part !== undefined)
    .join(' ');
  return { shown: { value: value.number, display, saysMore: true }, methods: { value } };
}
