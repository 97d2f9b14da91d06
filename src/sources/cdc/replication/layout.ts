import { isTime } from '../../../model/types.ts';
import { cast } from '../../../sql/expressions.ts';
import { sql } from '../../../sql/fragment.ts';
import type { EventField } from '../events/events.ts';
import { JSON_TEXT, writtenAs } from '../events/values.ts';
import { Layout, type LayoutColumn } from '../log/layout.ts';
import type { Attribute } from './pgoutput.ts';
import type { Server } from './server.ts';

const [MONEY, PADDED_TEXT, NUMERIC] = [790, 1042, 1700];

interface Column {
  name: string;
  field: EventField;
  /** Set if only the server can turn the column's text, `written`, into the value that a table source would give. */
  conversion?: string;
}

async function columnOf(server: Server, { name, typeId, modifier }: Attribute): Promise<Column> {
  const { type_name, category } = await server.row(
    'select format_type(oid, $2) as type_name, typcategory as category from pg_type where oid = $1',
    [typeId, modifier],
  );
  const native = `cast(written as ${type_name})`;
  if (category === 'A' || category === 'C') return { name, field: JSON_TEXT, conversion: `to_jsonb(${native})` };
  // A query's result reports a domain as its base type. A type that has since been dropped is read as text.
  const [base] = type_name ? await server.fields(`select cast(null as ${type_name}) where false`) : [];
  if (base?.dataTypeID === MONEY) return { name, field: {}, conversion: `cast(${native} as numeric)` };
  if (base?.dataTypeID === PADDED_TEXT) {
    return { name, field: { type: 'text', decode: (written) => sql`rtrim(${written}, ' ')` } };
  }
  const type = base && server.driver.plainType(base);
  if (!type) return { name, field: base?.dataTypeID === NUMERIC ? {} : { type: 'text' } };
  if (type === 'binary') return { name, field: { type, decode: (written) => sql`unhex(${written}[3:])` } };
  if (!isTime(type)) return { name, field: writtenAs(type) };
  const withEra: EventField['decode'] = (written) =>
    cast(
      sql`case when suffix(${written}, ' BC') then ${written}[:10] || ' (BC)' || ${written}[11:-4] else ${written} end`,
      type,
    );
  return { name, field: { type, decode: withEra } };
}

export async function layoutOf(server: Server, attributes: Attribute[], leftOut: string[]): Promise<Layout> {
  const columns: (Column & LayoutColumn)[] = [];
  for (const [at, attribute] of attributes.entries()) {
    if (!leftOut.includes(attribute.name)) columns.push({ ...(await columnOf(server, attribute)), at });
  }
  return new Layout(columns, async (tuples) => {
    for (const { at, conversion } of columns) {
      const filled = conversion ? tuples.filter((tuple) => typeof tuple[at] === 'string') : [];
      if (!filled.length) continue;
      const converted = await server.rows(
        `select ${conversion} as value from unnest(cast($1 as text[])) with ordinality as cells(written, place) order by place`,
        [filled.map((tuple) => tuple[at])],
      );
      for (const [row, tuple] of filled.entries()) tuple[at] = converted[row]?.value ?? null;
    }
  });
}
