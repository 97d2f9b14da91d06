/** Writes MySQL's binary JSON as the text that the server would print, apart from its spacing. */
import { Bytes } from '../bytes.ts';
import { Code } from '../values.ts';
import { clockText, datetimeText, decimalReader } from './packed.ts';

const Type = {
  ...{ smallObject: 0, largeObject: 1, smallArray: 2, largeArray: 3, literal: 4, int16: 5, uint16: 6 },
  ...{ int32: 7, uint32: 8, int64: 9, uint64: 10, double: 11, string: 12, opaque: 15 },
};
const LITERALS = ['null', 'true', 'false'];
const BASE64_LINE = /.{76}(?=.)/g;

/** A length has seven bits in each byte, the lowest first. The top bit says that another byte follows. */
function lengthOf(bytes: Bytes): number {
  const byte = bytes.integer(1);
  return byte < 0x80 ? byte : byte - 0x80 + 0x80 * lengthOf(bytes);
}

/** JSON's numbers are kept as they are written, so this must choose between 1e15 and its sixteen digits as MySQL does. */
function doubleText(value: number): string {
  const [mantissa = '', power] = Math.abs(value).toExponential().split('e');
  const [digits, whole] = [mantissa.replace('.', ''), Number(power) + 1];
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  if (whole < -14 || (whole > 15 && digits.length <= whole)) return `${sign}${mantissa}e${Number(power)}`;
  if (whole <= 0) return `${sign}0.${'0'.repeat(-whole)}${digits}`;
  return `${sign}${digits.slice(0, whole).padEnd(whole, '0')}.${digits.slice(whole) || '0'}`;
}

/** A value of one of SQL's own types, such as a decimal or a date, that was put in a document. */
function opaqueText(code: number, content: Buffer): string {
  const bytes = new Bytes(content);
  if (code === Code.decimal) return decimalReader(bytes.integer(1), bytes.integer(1))(bytes);
  if (![Code.date, Code.time, Code.datetime, Code.timestamp].includes(code))
    return JSON.stringify(`base64:type${code}:${content.toString('base64').replace(BASE64_LINE, '$&\n')}`);
  // The last 24 bits are the microseconds.
  const signed = content.readBigInt64LE();
  const packed = signed < 0n ? -signed : signed;
  const [seconds, fraction] = [Number(packed >> 24n), String(packed & 0xffffffn).padStart(6, '0')];
  if (code === Code.time) return `"${signed < 0n ? '-' : ''}${clockText(seconds)}.${fraction}"`;
  return code === Code.date ? `"${datetimeText(seconds).slice(0, 10)}"` : `"${datetimeText(seconds)}.${fraction}"`;
}

/**
 * An object or an array starts with its count and its size. An object then has the offset and length of each key. Each
 * value has its type, and then its offset, or the value itself if it fits in an offset's bytes.
 */
function containerText(type: number, buffer: Buffer, start: number): string {
  const isObject = type <= Type.largeObject;
  const width = type === Type.largeObject || type === Type.largeArray ? 4 : 2;
  const bytes = new Bytes(buffer, start);
  const count = bytes.integer(width);
  bytes.skip(width);
  const labels = Array.from({ length: count }, () =>
    isObject ? `${JSON.stringify(new Bytes(buffer, start + bytes.integer(width)).text(bytes.integer(2)))}:` : '',
  );
  const members = labels.map((label) => {
    const own = bytes.integer(1);
    const isInline = own >= Type.literal && own <= (width === 4 ? Type.uint32 : Type.uint16);
    return label + valueText(own, buffer, isInline ? bytes.skip(width) : start + bytes.integer(width));
  });
  return isObject ? `{${members}}` : `[${members}]`;
}

function valueText(type: number, buffer: Buffer, at: number): string {
  if (type <= Type.largeArray) return containerText(type, buffer, at);
  const bytes = new Bytes(buffer, at);
  switch (type) {
    case Type.literal:
      return String(LITERALS[bytes.integer(1)]);
    case Type.int16:
    case Type.int32:
      return String(buffer.readIntLE(at, type === Type.int16 ? 2 : 4));
    case Type.uint16:
    case Type.uint32:
      return String(bytes.integer(type === Type.uint16 ? 2 : 4));
    case Type.int64:
      return String(buffer.readBigInt64LE(at));
    case Type.uint64:
      return String(bytes.long());
    case Type.double:
      return doubleText(buffer.readDoubleLE(at));
    case Type.string:
      return JSON.stringify(bytes.text(lengthOf(bytes)));
    case Type.opaque:
      return opaqueText(bytes.integer(1), bytes.take(lengthOf(bytes)));
    default:
      throw new Error(`The binlog has JSON with a value of the unknown type ${type}. Please report this.`);
  }
}

/** A column that is NOT NULL, and was given no value, holds no bytes. The server reads that as JSON's null. */
export function jsonText(stored: Buffer): string {
  return stored.length ? valueText(stored.readUInt8(0), stored, 1) : 'null';
}
