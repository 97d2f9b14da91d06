import { isTime } from '../../../model/types.ts';
import { UNCHANGED } from '../../../model/unchanged.ts';
import { cast } from '../../../sql/expressions.ts';
import { sql } from '../../../sql/fragment.ts';
import type { Field, Shape } from '../events/events.ts';
import { JSON_TEXT, writtenAs } from '../events/values.ts';
import type { Attribute, Tuple } from './pgoutput.ts';
import type { Server } from './server.ts';

const [MONEY, PADDED_TEXT, NUMERIC] = [790, 1042, 1700];

interface Column {
  name: string;
  field: Field;
  /** SQL over `written`, where only the server can turn its text into the value that a table source would give. */
  conversion?: string;
}

async function columnOf(server: Server, { name, typeId, modifier }: Attribute): Promise<Column> {
  const { type_name, category } = await server.row(
    'select format_type(oid, $2) as type_name, typcategory as category from pg_type where oid = $1',
    [typeId, modifier],
  );
  const native = `cast(written as ${type_name})`;
  if (category === 'A' || category === 'C') return { name, field: JSON_TEXT, conversion: `to_jsonb(${native})` };
  // A result describes a domain by its base type. A type that has since been dropped is text.
  const [base] = type_name ? await server.fields(`select cast(null as ${type_name}) where false`) : [];
  if (base?.dataTypeID === MONEY) return { name, field: {}, conversion: `cast(${native} as numeric)` };
  if (base?.dataTypeID === PADDED_TEXT) {
    return { name, field: { type: 'text', decode: (written) => sql`rtrim(${written}, ' ')` } };
  }
  const type = base && server.driver.plainType(base);
  if (!type) return { name, field: base?.dataTypeID === NUMERIC ? {} : { type: 'text' } };
  if (type === 'binary') return { name, field: { type, decode: (written) => sql`unhex(${written}[3:])` } };
  if (!isTime(type)) return { name, field: writtenAs(type) };
  const withEra: Field['decode'] = (written) =>
    cast(
      sql`case when suffix(${written}, ' BC') then ${written}[:10] || ' (BC)' || ${written}[11:-4] else ${written} end`,
      type,
    );
  return { name, field: { type, decode: withEra } };
}

/** A table's columns at one time, and how its tuples become JSON objects of text. */
export class Layout {
  readonly shape: Shape;
  private readonly columns: Column[];
  private readonly labels: string[];

  private constructor(columns: Column[]) {
    this.columns = columns;
    this.shape = new Map(columns.map(({ name, field }) => [name, field]));
    this.labels = columns.map(({ name }, at) => `${at ? ',' : ''}${JSON.stringify(name)}:`);
  }

  static async of(server: Server, attributes: Attribute[]): Promise<Layout> {
    const columns: Column[] = [];
    for (const attribute of attributes) columns.push(await columnOf(server, attribute));
    return new Layout(columns);
  }

  /** Changes the tuples in place. */
  async convert(server: Server, tuples: Tuple[]): Promise<void> {
    for (const [at, { conversion }] of this.columns.entries()) {
      const filled = conversion ? tuples.filter((tuple) => typeof tuple[at] === 'string') : [];
      if (!filled.length) continue;
      const converted = await server.rows(
        `select ${conversion} as value from unnest(cast($1 as text[])) with ordinality as cells(written, place) order by place`,
        [filled.map((tuple) => tuple[at])],
      );
      for (const [row, tuple] of filled.entries()) tuple[at] = converted[row]?.value ?? null;
    }
  }

  /** A value that was left out is taken from the old tuple, if that has it. */
  document(tuple: Tuple, old?: Tuple): string {
    let members = '';
    for (const [at, label] of this.labels.entries()) {
      members += label + JSON.stringify(tuple[at] === undefined ? (old?.[at] ?? UNCHANGED) : tuple[at]);
    }
    return `{${members}}`;
  }
}
