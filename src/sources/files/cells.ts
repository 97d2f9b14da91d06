/** Turns one JavaScript or JSON value into text, with nothing lost. */
import { LosslessNumber, stringify } from 'lossless-json';

/** What a value was before it became text: null (`-`), string, number, flag (a boolean), date, bytes or JSON. */
export type Kind = '-' | 's' | 'n' | 'f' | 'd' | 'b' | 'j';

export const HALF_A_CHARACTER =
  'it holds half of a Unicode character (a lone surrogate). Remove that, or stop its writer cutting text inside a character';

export const hasLoneSurrogate = (text: string) => /\p{Surrogate}/u.test(text);

/** The decimal and time classes of other libraries say what they stand for with `toJSON`. */
export function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === 'object' && value !== null && 'toJSON' in value && typeof value.toJSON === 'function';
}

function whole(text: string): string {
  if (hasLoneSurrogate(text)) throw new Error(HALF_A_CHARACTER);
  return text;
}

const hex = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('hex');

function isoTime(date: Date): string {
  if (Number.isNaN(date.getTime())) throw new Error('it is an invalid Date');
  return date.toISOString();
}

function checked(number: number): number {
  if (Number.isSafeInteger(number) || !Number.isInteger(number) || Math.abs(number) >= 1e21) return number;
  throw new Error(`${number} is past 2^53, where a number has already lost digits; pass a bigint or a string`);
}

/** Checks and converts a member of a nested value, as the replacer of `stringify`. */
function nested(name: string, value: unknown): unknown {
  whole(name);
  if (typeof value === 'string') return whole(value);
  if (value instanceof Uint8Array) return hex(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`JSON cannot hold ${value}`);
  return value;
}

/** Throws an error that gives the reason if the value cannot be kept. */
export function cellOf(value: unknown): [Kind, string | null] {
  if (value === null || value === undefined) return ['-', null];
  if (typeof value === 'string') return ['s', whole(value)];
  if (typeof value === 'number') return ['n', String(checked(value))];
  if (typeof value === 'bigint') return ['n', String(value)];
  if (typeof value === 'boolean') return ['f', String(value)];
  if (typeof value !== 'object') throw new Error(`it is a ${typeof value}`);
  if (value instanceof LosslessNumber) return ['n', value.value];
  if (value instanceof Date) return ['d', isoTime(value)];
  if (value instanceof Uint8Array) return ['b', hex(value)];
  if (value instanceof Promise) throw new Error('it is a promise, which must be awaited first');
  if (hasToJson(value)) return cellOf(value.toJSON());
  return ['j', stringify(value, nested) ?? null];
}
