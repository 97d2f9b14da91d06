/** Reads the numbers and times that the binlog packs into bytes. Each comes out as the text that the server would print. */
import type { Bytes } from '../bytes.ts';

const DIGITS_IN_A_GROUP = 9;
/** How many bytes a group of so many digits takes. */
const BYTES_FOR_DIGITS = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

const padded = (number: number, width = 2) => String(number).padStart(width, '0');

/**
 * A decimal is stored as big-endian groups of nine digits, counted from its point. Its first bit is set if it is not
 * negative, and all the other bits of a negative one are inverted.
 */
export function decimalReader(precision: number, scale: number): (bytes: Bytes) => string {
  const groupsOf = (digits: number) =>
    [...Array(Math.floor(digits / DIGITS_IN_A_GROUP)).fill(DIGITS_IN_A_GROUP), digits % DIGITS_IN_A_GROUP].filter(
      Boolean,
    );
  const groups: number[] = [...groupsOf(precision - scale).reverse(), ...groupsOf(scale)];
  return (bytes) => {
    const isNegative = Number(bytes.buffer[bytes.at]) < 0x80;
    let digits = '';
    for (const width of groups) {
      const size = Number(BYTES_FOR_DIGITS[width]);
      const stored = isNegative ? 256 ** size - 1 - bytes.bigEndian(size) : bytes.bigEndian(size);
      digits += padded(digits ? stored : stored - 256 ** size / 2, width);
    }
    const whole = digits.slice(0, precision - scale).replace(/^0+/, '') || '0';
    return `${isNegative ? '-' : ''}${whole}${scale ? `.${digits.slice(-scale)}` : ''}`;
  };
}

/** A fraction of a second takes a byte for every two of its digits. */
const fractionBytes = (digits: number) => Math.ceil(digits / 2);
const fractionText = (stored: number, size: number) => (size ? `.${padded(stored, 2 * size)}` : '');

/** The bits of `clock` are the hours, then six for the minutes, and six for the seconds. */
export function clockText(clock: number): string {
  return `${padded(clock >> 12)}:${padded((clock >> 6) & 63)}:${padded(clock & 63)}`;
}

/** The last 17 bits are the clock. Before them are five for the day, and before those is the year times 13 plus the month. */
export function datetimeText(packed: number): string {
  const date = Math.floor(packed / 2 ** 17);
  const months = date >> 5;
  return `${padded(Math.floor(months / 13), 4)}-${padded(months % 13)}-${padded(date & 31)} ${clockText(packed % 2 ** 17)}`;
}

export function readDate(bytes: Bytes): string {
  const packed = bytes.integer(3);
  return `${padded(packed >> 9, 4)}-${padded((packed >> 5) & 15)}-${padded(packed & 31)}`;
}

export function readDatetime(bytes: Bytes, digits: number): string {
  const size = fractionBytes(digits);
  return datetimeText(bytes.bigEndian(5) - 2 ** 39) + fractionText(bytes.bigEndian(size), size);
}

/** Seconds since 1970, of which zero stands for the zero date. */
export function readTimestamp(bytes: Bytes, digits: number): string {
  const size = fractionBytes(digits);
  const [seconds, fraction] = [bytes.bigEndian(4), bytes.bigEndian(size)];
  if (!seconds && !fraction) return '0000-00-00 00:00:00';
  return new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ') + fractionText(fraction, size);
}

/** The clock and its fraction are one number, to which half its range is added so that it may be negative. */
export function readTime(bytes: Bytes, digits: number): string {
  const size = fractionBytes(digits);
  const unit = 256 ** size;
  const signed = bytes.bigEndian(3 + size) - 2 ** 23 * unit;
  const length = Math.abs(signed);
  return `${signed < 0 ? '-' : ''}${clockText(Math.floor(length / unit))}${fractionText(length % unit, size)}`;
}
