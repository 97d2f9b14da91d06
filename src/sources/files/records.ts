/**
 * Hands rows that JavaScript holds (from JSON, a sheet or the library) to DuckDB. They go through a file, because a
 * column may first appear in the last row. Each line of it is an array of the row's place, its kinds and its values:
 *
 *   {"id": 1, "tags": ["a"]} on line 3  becomes  ["3", "nj", "1", "[\"a\"]"]
 */
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { Scratch } from '../../sql/engine.ts';
import { converted } from '../../sql/expressions.ts';
import { literalPath } from '../../sql/files.ts';
import { commaThen, raw, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { refuseIfTooWide } from '../typing/index.ts';
import { type SourceColumn, textColumn } from '../typing/relation.ts';
import { cellOf, HALF_A_CHARACTER, hasLoneSurrogate, type Kind } from './cells.ts';
import { flattened, type Property, propertiesOf } from './json/nesting.ts';
import { MAX_ROW_LENGTH, MEGABYTE, rowTooLong } from './limits.ts';
import { RowMeter, refuseLongRows } from './long-rows.ts';
import type { FileRelation } from './relation.ts';

interface RecordField {
  name: string;
  at: number;
  kinds: Set<Kind>;
  /** How many objects have had this property, and the last that did. */
  appearances: number;
  lastRow: number;
}

const holdsOnly = ({ kinds }: RecordField, ...allowed: Kind[]) =>
  [...kinds].every((kind) => kind === '-' || allowed.includes(kind));

function columnOf(field: RecordField, trustsStrings: boolean): SourceColumn {
  const { name, at, kinds } = field;
  const column = textColumn(name, `c${at}`);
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
  if (kinds.has('b') && holdsOnly(field, 'b')) {
    return { name, nativeType: 'bytes', field: `c${at}`, type: 'binary', read: () => sql`unhex(${value})` };
  }
  if (!kinds.has('n')) {
    return { ...column, asJson, infers: trustsStrings && holdsOnly(field, 's') ? 'times' : 'anything' };
  }
  return {
    ...column,
    asJson,
    isNumber: holdsOnly(field, 'n') ? sql`true` : sql`${kind} = 'n'`,
    nativeType: holdsOnly(field, 'n') ? 'number' : 'text',
  };
}

function reasonOf(cause: unknown): string {
  return cause instanceof RangeError ? 'it is nested too deeply, or contains itself' : messageOf(cause);
}

export class Records {
  /** How many objects have been taken. */
  count = 0;
  private readonly name: string;
  private readonly unit: string;
  private readonly flattens: boolean;
  private readonly fields: RecordField[] = [];
  private readonly byName = new Map<string, RecordField>();
  private readonly meter = new RowMeter();
  private longestLine = MEGABYTE;

  /** `unit` is what places are counted in, such as `line`. */
  constructor(name: string, unit: string, { flatten = false } = {}) {
    this.name = name;
    this.unit = unit;
    this.flattens = flatten;
  }

  place(number: number | string): string {
    return `${this.name}, ${this.unit} ${number}`;
  }

  private refuse(place: number, problem: string): never {
    throw new RirekiError('bad_input', `${this.place(place)}: ${problem}`);
  }

  addField(name: string): RecordField {
    const field = { name, at: this.fields.length, kinds: new Set<Kind>(), appearances: 0, lastRow: 0 };
    refuseIfTooWide(this.name, this.fields.push(field));
    this.byName.set(name, field);
    return field;
  }

  /** As in CSV, a column without a name is ignored if it is empty and refused if it is not. */
  private newField(name: string, value: unknown, place: number): RecordField | undefined {
    if (hasLoneSurrogate(name)) this.refuse(place, `the name ${quoted(name)} cannot be kept: ${HALF_A_CHARACTER}.`);
    if (name.trim()) return this.addField(name);
    if (value === null || value === undefined || value === '') return undefined;
    this.refuse(place, 'a property has a value but no name. Give it a name, or remove it.');
  }

  private columnsOf(object: unknown, place: number): Property[] {
    const properties = propertiesOf(object);
    if (!properties) this.refuse(place, 'a row must be an object, such as {"id": 1}.');
    try {
      return this.flattens ? flattened(properties) : properties;
    } catch (cause) {
      return this.refuse(place, `the row cannot be flattened: ${reasonOf(cause)}.`);
    }
  }

  /** The line for an object, whose properties name its columns. */
  ofObject(object: unknown, place: number): string {
    const values: unknown[] = [];
    this.count++;
    for (const [name, value] of this.columnsOf(object, place)) {
      const field = this.byName.get(name) ?? this.newField(name, value, place);
      if (!field) continue;
      if (field.lastRow === this.count) {
        this.refuse(place, `two properties both flatten to ${quoted(name)}. Rename one, or use --no-flatten.`);
      }
      field.lastRow = this.count;
      field.appearances++;
      values[field.at] = value;
    }
    return this.ofValues(values, place);
  }

  /** The line for a row that has a value for each field. */
  ofValues(values: unknown[], place: number): string {
    const cells: Cell[] = [String(place), ''];
    for (const field of this.fields) {
      try {
        const [kind, cell] = cellOf(values[field.at]);
        field.kinds.add(kind);
        cells[1] += kind;
        cells.push(cell);
      } catch (cause) {
        throw new RirekiError(
          'bad_value',
          `${this.place(place)}, column ${field.name}: the value cannot be kept: ${reasonOf(cause)}.`,
          { cause, column: field.name },
        );
      }
    }
    const line = JSON.stringify(cells);
    if (line.length > MAX_ROW_LENGTH) throw rowTooLong(this.place(place));
    this.meter.add(line.length);
    // A UTF-16 code unit takes at most three bytes in UTF-8.
    this.longestLine = Math.max(this.longestLine, line.length * 3);
    return `${line}\n`;
  }

  /** Under `flatten`, `"owner": null` may stand for a missing object rather than for a column of its own. */
  private mayBeObject(field: RecordField): boolean {
    return this.flattens && holdsOnly(field);
  }

  /** `path` holds the lines. With `trustsStrings`, a string is never taken for a number or a boolean. */
  async relation(home: Scratch, path: string, { trustsStrings }: { trustsStrings: boolean }): Promise<FileRelation> {
    await refuseLongRows(this.name, home, this.meter.mostAtOnce);
    const hasMembers = ({ name }: RecordField) => this.fields.some((other) => other.name.startsWith(`${name}.`));
    const fields = this.fields.filter((field) => !(this.mayBeObject(field) && hasMembers(field)));
    const values = fields.map(({ at }) => raw(`cells[${at + 3}] as c${at}`));
    const rows = sql`select cells[1] as place, cells[2] as kinds ${commaThen(values)}
      from read_json(${literalPath(path)}, format = 'newline_delimited', records = false, columns = {cells: 'varchar[]'},
        hive_partitioning = false, maximum_object_size = ${this.longestLine})`;
    return {
      name: this.name,
      home,
      rows,
      columns: fields.map((field) => columnOf(field, trustsStrings)),
      isCostly: true,
      omitsEmptyColumns: trustsStrings,
      sparseHeaders: fields
        .filter((field) => field.appearances < this.count || this.mayBeObject(field))
        .map(({ name }) => name),
      locate: async (column, value) => {
        const hasValue = sql`${raw(`c${fields[column]?.at}`)} = ${text(value)}`;
        const [row] = await allRows(home, sql`select place from (${rows}) as delivered where ${hasValue} limit 1`);
        return row && this.place(String(row.place));
      },
    };
  }
}
