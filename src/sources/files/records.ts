import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import type { Scratch } from '../../sql/engine.ts';
import { converted } from '../../sql/expressions.ts';
import { commaThen, raw, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { refuseIfTooWide } from '../typing/index.ts';
import { type Relation, type SourceColumn, textColumn } from '../typing/relation.ts';
import { cellOf, type Kind } from './cells.ts';
import { MAX_ROW_LENGTH, MEGABYTE, rowTooLong } from './limits.ts';
import { literalPath } from './source.ts';

interface Field {
  name: string;
  at: number;
  kinds: Set<Kind>;
}

const LONE_SURROGATE = /\p{Surrogate}/u;

function columnOf({ name, at, kinds }: Field, trustsStrings: boolean): SourceColumn {
  const column = textColumn(name, `c${at}`);
  const only = (...allowed: Kind[]) => [...kinds].every((kind) => kind === '-' || allowed.includes(kind));
  const [value, kind] = [raw(`c${at}`), sql`substring(kinds, ${at + 1}, 1)`];
  const isDocument = sql`${kind} in ('j', 'n', 'f') or (regexp_matches(${value}, '^\\s*[[{]') and json_valid(${value}))`;
  const asJson = sql`case when ${isDocument} then ${value} else cast(to_json(${value}) as varchar) end`;
  if (kinds.has('j')) {
    return {
      name,
      nativeType: 'object',
      field: `c${at}`,
      type: 'json',
      read: () => converted(asJson, 'text', 'json', 'UTC'),
    };
  }
  if (kinds.has('b') && only('b')) {
    return { name, nativeType: 'bytes', field: `c${at}`, type: 'binary', read: () => sql`unhex(${value})` };
  }
  if (!kinds.has('n')) return { ...column, asJson, infers: trustsStrings && only('s') ? 'times' : 'anything' };
  return {
    ...column,
    asJson,
    isNumber: only('n') ? sql`true` : sql`${kind} = 'n'`,
    nativeType: only('n') ? 'number' : 'text',
  };
}

/**
 * Rows that JavaScript holds, on their way to the embedded engine. They go through a file, a JSON array of texts for
 * each, because a column may first appear in the last of them.
 */
export class Records {
  private readonly name: string;
  private readonly unit: string;
  private readonly fields: Field[] = [];
  private readonly byName = new Map<string, Field>();
  private longest = MEGABYTE;

  /** `unit` is what places are counted in, such as `line`. */
  constructor(name: string, unit: string) {
    this.name = name;
    this.unit = unit;
  }

  place(number: number | string): string {
    return `${this.name}, ${this.unit} ${number}`;
  }

  addField(name: string): Field {
    const field = { name, at: this.fields.length, kinds: new Set<Kind>() };
    refuseIfTooWide(this.name, this.fields.push(field));
    this.byName.set(name, field);
    return field;
  }

  /** The line for an object, whose properties name its columns. */
  ofObject(object: unknown, place: number): string {
    if (typeof object !== 'object' || object === null || Array.isArray(object) || 'isLosslessNumber' in object) {
      throw new RirekiError('bad_input', `${this.place(place)}: a row must be an object, such as {"id": 1}.`);
    }
    const values: unknown[] = [];
    for (const [name, value] of object instanceof Map ? object : Object.entries(object)) {
      values[(this.byName.get(name) ?? this.addField(name)).at] = value;
    }
    return this.ofValues(values, place);
  }

  /** The line for a value of each field. */
  ofValues(values: unknown[], place: number): string {
    const cells: Cell[] = [String(place), ''];
    for (const field of this.fields) {
      try {
        const [kind, cell] = cellOf(values[field.at]);
        if (kind === 's' && LONE_SURROGATE.test(String(cell))) throw new Error('it holds half of a Unicode character');
        field.kinds.add(kind);
        cells[1] += kind;
        cells.push(cell);
      } catch (cause) {
        const reason = cause instanceof RangeError ? 'it is nested too deeply, or contains itself' : messageOf(cause);
        throw new RirekiError(
          'bad_value',
          `${this.place(place)}, column ${field.name}: the value cannot be kept: ${reason}.`,
          { cause },
        );
      }
    }
    const line = JSON.stringify(cells);
    if (line.length > MAX_ROW_LENGTH) throw rowTooLong(this.place(place));
    this.longest = Math.max(this.longest, line.length * 3);
    return `${line}\n`;
  }

  /** `path` holds the lines. With `trustsStrings`, a string is never taken for a number or a boolean. */
  relation(home: Scratch, path: string, { trustsStrings }: { trustsStrings: boolean }): Relation {
    const values = this.fields.map(({ at }) => raw(`cells[${at + 3}] as c${at}`));
    const rows = sql`select cells[1] as place, cells[2] as kinds ${commaThen(values)}
      from read_json(${literalPath(path)}, format = 'newline_delimited', records = false, columns = {cells: 'varchar[]'},
        hive_partitioning = false, maximum_object_size = ${this.longest})`;
    return {
      name: this.name,
      home,
      rows,
      columns: this.fields.map((field) => columnOf(field, trustsStrings)),
      isCostly: true,
      omitsEmptyColumns: trustsStrings,
      locate: async (at, value) => {
        const [row] = await allRows(
          home,
          sql`select place from (${rows}) as delivered where ${raw(`c${at}`)} = ${text(value)} limit 1`,
        );
        return row && this.place(String(row.place));
      },
    };
  }
}
