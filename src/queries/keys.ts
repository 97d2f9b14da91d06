import { type Column, type Definition, keyOf } from '../model/definition.ts';
import { RirekiError } from '../model/errors.ts';
import { sameColumn } from '../model/headers.ts';
import { formatTime, parseTime } from '../model/time.ts';
import { type Cell, isDecimal, isTime, type StoredType } from '../model/types.ts';
import { counted, quoted } from '../model/words.ts';
import { asText, converted, literal, matches } from '../sql/expressions.ts';
import { allOf, raw, type Sql, sql, text } from '../sql/fragment.ts';

export type KeyPart = string | number | bigint | boolean | Date | Uint8Array | null;
export type KeyValue = KeyPart | KeyPart[] | Record<string, KeyPart>;

/** An expression and its type. */
export interface Typed {
  value: Sql;
  type: StoredType;
}

/** The key less its effective date: what the rows of several periods have in common. */
export function subjectOf(definition: Definition): Column[] {
  return definition.settings.effective ? keyOf(definition).slice(0, -1) : keyOf(definition);
}

export function partsOf(definition: Definition, key: KeyValue): [Column, KeyPart][] {
  const columns = keyOf(definition);
  const isNamed = typeof key === 'object' && key !== null && !Array.isArray(key) && !(key instanceof Date);
  const given = isNamed && !(key instanceof Uint8Array) ? Object.entries(key) : undefined;
  const values = given?.map(([, value]) => value) ?? ([key].flat() as KeyPart[]);
  const parts = columns.flatMap((column, place): [Column, KeyPart][] => {
    const value = given
      ? given.find(([name]) => sameColumn(definition.settings, column.name, name))?.[1]
      : values[place];
    return value === undefined ? [] : [[column, value]];
  });
  const isWhole = subjectOf(definition).every((column) => parts.some(([found]) => found === column));
  if (isWhole && parts.length === values.length) return parts;
  const names = columns.map(({ name }) => name).join(', ');
  const got = given?.map(([name]) => quoted(name)).join(', ') || counted(values.length, 'value');
  throw new RirekiError('usage', `The key of ${definition.name} is ${names}, but got ${got}. Give one --key for each.`);
}

const isInfinite = (part: KeyPart) => part === 'infinity' || part === '-infinity';

function isInteger(written: string): boolean {
  return /^(0|-?[1-9]\d*)$/.test(written) && BigInt.asIntN(64, BigInt(written)) === BigInt(written);
}

function writtenAs(type: StoredType, part: KeyPart): string {
  const written = part instanceof Uint8Array ? Buffer.from(part).toString('hex') : String(part);
  return isDecimal(type) && written.includes('.') ? written.replace(/\.?0*$/, '') : written;
}

function hasValue({ slot, type, name }: Column, part: KeyPart, zone: string): Sql {
  const column = raw(slot);
  if (part === null) return sql`${column} is null`;
  if (part === '') return sql`${asText(column, type)} = ${text('')}`;
  if (isTime(type) && !isInfinite(part)) {
    const time = parseTime(part instanceof Date ? part : String(part), zone, `--key ${name}`);
    if (type === 'timestamptz') return sql`${column} = ${literal(time, type)}`;
    return sql`${converted(column, type, 'timestamp', zone)} = ${literal(formatTime(time, zone), 'timestamp')}`;
  }
  const written = writtenAs(type, part);
  if (type === 'integer') return isInteger(written) ? sql`${column} = ${literal(written, type)}` : sql`false`;
  if (type === 'text') return sql`${column} = ${text(written)}`;
  return sql`${asText(column, type)} = ${text(written)}`;
}

/** The given parts of a key, in order, as cells that are hashed as the stored key would be. */
export function keyCells(definition: Definition, key: KeyValue): Cell[] {
  const zone = definition.timezone;
  return partsOf(definition, key).map(([{ type, name }, part]) => {
    if (part === null || (part === '' && Array.isArray(key))) return null;
    if (!isTime(type) || isInfinite(part)) return writtenAs(type, part);
    const time = parseTime(part instanceof Date ? part : String(part), zone, `--key ${name}`);
    const cell = formatTime(time, type === 'timestamptz' ? 'UTC' : zone);
    return type === 'date' ? cell.slice(0, 10) : cell;
  });
}

/** A condition on the key's slots. Keys are exact, so `007` does not find the integer 7. */
export function hasKey(definition: Definition, key: KeyValue | undefined): Sql {
  if (key === undefined) return sql`true`;
  return allOf(
    partsOf(definition, key).map(([column, part]) => {
      const isIt = hasValue(column, part, definition.timezone);
      // In a list, which is what a command line gives, an empty text may stand for null. `exactKey` settles which it is.
      return part === '' && Array.isArray(key) ? sql`(${isIt} or ${raw(column.slot)} is null)` : isIt;
    }),
  );
}

/** Values of unlike types are the same key if they read the same, as the integer 7 and the text `7` do. */
function commonType(a: StoredType, b: StoredType): StoredType {
  if (a === b || b === 'unknown') return a;
  if (a === 'unknown') return b;
  if (isTime(a) && isTime(b)) return [a, b].includes('timestamptz') ? 'timestamptz' : 'timestamp';
  return 'text';
}

/** Whether each pair of values is the same part of a key. Null equals null, but a key of one part is never null. */
export function isSameKey(pairs: [Typed, Typed][], zone: string, isEqual = matches): Sql {
  return allOf(
    pairs.map(([a, b]) => {
      const type = commonType(a.type, b.type);
      const [left, right] = [converted(a.value, a.type, type, zone), converted(b.value, b.type, type, zone)];
      return pairs.length === 1 ? sql`${left} = ${right}` : isEqual(left, right, type);
    }),
  );
}
