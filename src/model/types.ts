export type DecimalType = `decimal(${number},${number})`;
export type ExactType = 'integer' | DecimalType;

/** `unknown` is a column that has only been empty: it is stored as text, and takes its type when first filled. */
export type ColumnType =
  | 'text'
  | 'integer'
  | DecimalType
  | 'float'
  | 'boolean'
  | 'date'
  | 'timestamp'
  | 'timestamptz'
  | 'json'
  | 'binary'
  | 'unknown';

/** `hash` is an MD5 digest; it reads as a UUID on every engine. */
export type StoredType = ColumnType | 'hash';

/**
 * A value in its text form, the same on every engine: numbers with every digit (`NaN`, `Infinity`, `-Infinity`),
 * `true` and `false`, `2022-03-01`, `2022-03-01 09:00:00` with a fraction only if there is one (zone-aware times in
 * UTC, with no offset), and bytes as lower-case hex.
 */
export type Cell = string | null;

export interface NamedType {
  name: string;
  type: StoredType;
}

export const MAX_DIGITS = 38;
const INTEGER_DIGITS = 19;
const PLAIN_TYPES = [
  'text',
  'integer',
  'float',
  'boolean',
  'date',
  'timestamp',
  'timestamptz',
  'json',
  'binary',
] as const;
export const TYPE_NAMES = [...PLAIN_TYPES, 'decimal(p,s)'].join(', ');

export function decimal(precision: number, scale: number): DecimalType {
  return `decimal(${precision},${scale})`;
}

export function isDecimal(type: StoredType): type is DecimalType {
  return type.startsWith('decimal');
}

export function isNumber(type: StoredType): boolean {
  return type === 'integer' || type === 'float' || isDecimal(type);
}

export function isExact(type: StoredType): type is ExactType {
  return type === 'integer' || isDecimal(type);
}

/** Whether a range of its values can be written as two literals, and compared alike everywhere. */
export function hasRanges(type: ColumnType): boolean {
  return type === 'text' || isExact(type) || isTime(type);
}

export function isTime(type: StoredType): type is 'date' | 'timestamp' | 'timestamptz' {
  return type === 'date' || type === 'timestamp' || type === 'timestamptz';
}

export function digitsOf(type: ExactType): { precision: number; scale: number } {
  if (type === 'integer') return { precision: INTEGER_DIGITS, scale: 0 };
  const [precision = MAX_DIGITS, scale = 0] = type.slice('decimal('.length, -1).split(',').map(Number);
  return { precision, scale };
}

/** The digits that a type has before the decimal point. */
export function wholeDigitsOf(type: ExactType): number {
  const { precision, scale } = digitsOf(type);
  return precision - scale;
}

/** Whether some number of the type `from` is too large for the type `to`. */
export function losesWholeDigits(from: ColumnType, to: ColumnType): boolean {
  return isExact(from) && isDecimal(to) && wholeDigitsOf(to) < wholeDigitsOf(from);
}

/** Reads a type as users write it. */
export function parseType(text: string): ColumnType | undefined {
  const name = text.toLowerCase().replaceAll(' ', '');
  const digits = /^decimal\((\d+)(?:,(\d+))?\)$/.exec(name);
  if (!digits) return PLAIN_TYPES.find((type) => type === name);
  const [precision, scale] = [Number(digits[1]), Number(digits[2] ?? 0)];
  return precision >= 1 && precision <= MAX_DIGITS && scale <= precision ? decimal(precision, scale) : undefined;
}

/**
 * The type other than text that holds the values of both, if there is one. Two decimals that need more than 38 digits
 * together give up digits before the point, so the caller must check the values: see `losesWholeDigits`.
 */
export function widened(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (a === b || b === 'unknown') return a;
  if (a === 'unknown') return b;
  if (isExact(a) && isExact(b)) {
    const scale = Math.max(digitsOf(a).scale, digitsOf(b).scale);
    const whole = Math.max(wholeDigitsOf(a), wholeDigitsOf(b));
    return decimal(Math.min(whole + scale, MAX_DIGITS), scale);
  }
  if (a === 'date' && isTime(b)) return b;
  if (b === 'date' && isTime(a)) return a;
  return undefined;
}
