import { isInteger, isSafeNumber, parse } from 'lossless-json';
import { RirekiError } from '../../../model/errors.ts';
import type { NamedType } from '../../../model/types.ts';
import type { OpenOptions } from '../../options.ts';
import type { Batch } from './batch.ts';

type Integers = OpenOptions['integers'];

/**
 * Times and decimals are strings, bytes a `Uint8Array`, and JSON is parsed. Integers follow the `integers` option.
 */
export type Row = Record<string, unknown>;

function integerOf(cell: string, column: string, integers: Integers): number | bigint | string {
  if (integers === 'string') return cell;
  if (integers === 'bigint') return BigInt(cell);
  const number = Number(cell);
  if (Number.isSafeInteger(number)) return number;
  throw new RirekiError(
    'bad_value',
    `${column}: ${cell} is too large for a JavaScript number. Open the store with integers: 'bigint' or 'string'.`,
  );
}

/** Only a number of 16 digits or more, or with a long exponent, can lose any. */
const MAY_LOSE_DIGITS = /[\d.]{16}|e[+-]?\d{3}/i;

function documentOf(cell: string, column: string, integers: Integers): unknown {
  if (!MAY_LOSE_DIGITS.test(cell)) return JSON.parse(cell);
  return parse(cell, null, (number) => {
    if (isInteger(number) && !Number.isSafeInteger(Number(number))) return integerOf(number, column, integers);
    return isSafeNumber(number) ? Number(number) : number;
  });
}

function readerOf({ name, type }: NamedType, integers: Integers): (cell: string) => unknown {
  switch (type) {
    case 'integer':
      return (cell) => integerOf(cell, name, integers);
    case 'float':
      return Number;
    case 'boolean':
      return (cell) => cell === 'true';
    case 'binary':
      return (cell) => Buffer.from(cell, 'hex');
    case 'json':
      return (cell) => documentOf(cell, name, integers);
    default:
      return (cell) => cell;
  }
}

export function objectsOf({ columns, rows }: Batch, integers: Integers): Row[] {
  const readers = columns.map((column) => ({ name: column.name, read: readerOf(column, integers) }));
  // Copying a blank row keeps a column named __proto__ an ordinary property.
  const blank: Row = Object.fromEntries(columns.map(({ name }) => [name, null]));
  return rows.map((cells) => {
    const row = { ...blank };
    readers.forEach(({ name, read }, at) => {
      const cell = cells[at];
      if (typeof cell === 'string') row[name] = read(cell);
    });
    return row;
  });
}
