import { isInteger, isSafeNumber, parse } from 'lossless-json';
import { RirekiError } from '../../../model/errors.ts';
import { toMicros, tryParseTime } from '../../../model/time.ts';
import { isDecimal, isTime, type NamedType } from '../../../model/types.ts';
import type { OpenOptions } from '../../options.ts';
import type { Row } from '../../row-types.ts';
import type { ZonedBatch } from './batch.ts';

type ValueOptions = Pick<OpenOptions, 'integers' | 'decimals' | 'times'>;
type Integers = OpenOptions['integers'];

function integerOf(cell: string, column: string, integers: Integers): number | bigint | string {
  if (integers === 'string') return cell;
  if (integers === 'bigint') return BigInt(cell);
  const number = Number(cell);
  if (Number.isSafeInteger(number)) return number;
  throw new RirekiError(
    'bad_value',
    `${column}: ${cell} is too large for a JavaScript number. Open the store with integers: 'bigint' or 'string'.`,
    { column },
  );
}

/** Only a number of 16 digits or more, or with a long exponent, can lose digits in `JSON.parse`. */
const MAY_LOSE_DIGITS = /[\d.]{16}|e[+-]?\d{3}/i;

function documentOf(cell: string, column: string, integers: Integers): unknown {
  if (!MAY_LOSE_DIGITS.test(cell)) return JSON.parse(cell);
  return parse(cell, null, (number) => {
    if (isInteger(number) && !Number.isSafeInteger(Number(number))) return integerOf(number, column, integers);
    return isSafeNumber(number) ? Number(number) : number;
  });
}

/** A `Date` has only milliseconds, so any finer digits are cut off. */
function dateOf(cell: string, column: string, zone: string): Date {
  const time = tryParseTime(cell, zone);
  if (time) return new Date(Number(toMicros(`${time.slice(0, -3)}000` as typeof time) / 1000n));
  throw new RirekiError(
    'bad_value',
    `${column}: ${cell} cannot be given as a Date. Open the store without times: 'date'.`,
    { column },
  );
}

function readerOf(
  { name, type }: NamedType,
  zone: string,
  { integers, decimals, times }: ValueOptions,
): (cell: string) => unknown {
  if (isDecimal(type) && decimals === 'number') return Number;
  if (isTime(type) && times === 'date') return (cell) => dateOf(cell, name, zone);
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

/** A batch's rows as JavaScript objects. */
export function objectsOf({ columns, rows, zone }: ZonedBatch, options: ValueOptions): Row[] {
  const readers = columns.map((column) => ({ name: column.name, read: readerOf(column, zone, options) }));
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
