/**
 * Some engines pay for every column at every step of a query, however few the rows. The rules only carry a key's values
 * along and compare them, so on such an engine the columns of a wide table travel in packs. A pack is a list of all the
 * columns that have one type, role and satellite. The rules are given a definition in which it is an ordinary column.
 *
 *   c1    c2    c3        c1_pack       c3
 *   a     null  7    →    [a, null]     7
 *   null  null  8         null          8      as for a missing row, which the rules must not tell from a row of nulls
 */
import { type Column, type Definition, valuesOf } from '../../model/definition.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { nullOf } from '../../sql/expressions.ts';
import { commaThen, list, Sql, sql, step } from '../../sql/fragment.ts';
import { type SatelliteColumn, slot, slots } from '../schema/satellites.ts';
import { withPlaceholders } from './placeholders.ts';

/** The definition with packs in the place of their members, or the same definition if packs would gain nothing. */
export function packedFor(definition: Definition, { capabilities: { packsFrom } }: Dialect): Definition {
  if (packsFrom === undefined || definition.columns.length < packsFrom) return definition;
  // Amendments and placeholders are about single columns.
  const holders = new Set(withPlaceholders(definition, definition.columns));
  const staysApart = (column: Column) => column.role === 'key' || column.amendedAs !== undefined || holders.has(column);
  const groups = new Map<string, [Column, ...Column[]]>();
  for (const column of definition.columns) {
    const alike = JSON.stringify(staysApart(column) ? column.slot : [column.type, column.role, column.satellite]);
    if (!groups.get(alike)?.push(column)) groups.set(alike, [column]);
  }
  const columns = [...groups.values()].map((members) =>
    members.length > 1 ? { ...members[0], slot: `${members[0].slot}_pack`, members } : members[0],
  );
  return { ...definition, columns };
}

/** The select-list item for a field, from rows in which the members of a pack are still apart. */
export function packing(field: SatelliteColumn): Sql {
  if (!field.members) return slot(field);
  const members = list(slots(field.members));
  return sql`case when coalesce(${members}) is not null then [${members}] end as ${slot(field)}`;
}

/** A null in the place of a field, in one branch of a union. A pack takes its type from the other branches. */
export function nullFor({ type, members }: SatelliteColumn): Sql {
  return members ? sql`null` : nullOf(type);
}

/** Some `rows`, a table or step, with the members of the packs among their `fields` added. */
export function unpacked(rows: Sql, fields: readonly SatelliteColumn[], prefix = ''): Sql {
  const members = fields.flatMap((pack) =>
    (pack.members ?? []).map((member, at) => sql`${slot(pack, prefix)}[${at + 1}] as ${slot(member, prefix)}`),
  );
  return members.length ? step('unpacked', sql`select * ${commaThen(members)} from ${rows}`) : rows;
}

/**
 * A step that `derive` builds for the packed definition, with its values unpacked. A read does not know its engine until
 * it is rendered, so `derive` may be called then, and must stage nothing on an engine that packs.
 */
export function inPacks(definition: Definition, derive: (packed: Definition) => Sql): Sql {
  const plain = derive(definition);
  let withPacks: Sql | undefined;
  return new Sql((dialect) => {
    const packed = packedFor(definition, dialect);
    if (packed === definition) return plain.render(dialect);
    withPacks ??= unpacked(derive(packed), valuesOf(packed));
    return withPacks.render(dialect);
  });
}
