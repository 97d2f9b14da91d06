import { type Column, type Definition, keyOf } from '../../model/definition.ts';
import type { NamedType } from '../../model/types.ts';
import { differs } from '../../sql/expressions.ts';
import { anyOf, raw, type Sql, sql } from '../../sql/fragment.ts';

/** A column as one satellite keeps it. The PSA's copy of a column has a slot of its own. */
export type SatelliteColumn = Pick<Column, 'name' | 'type' | 'slot' | 'vaultName' | 'members'>;

export interface Satellite {
  table: string;
  /** Its place among the table's satellites, from 1. */
  number: number;
  fields: SatelliteColumn[];
}

export function physicalName(...parts: string[]): string {
  return parts.join('_').toLowerCase();
}

export function archiveSlot({ slot }: Pick<Column, 'slot'>): string {
  return slot.replace('c', 'p');
}

function inArchive(column: Column): Column {
  return { ...column, slot: archiveSlot(column), ...(column.members && { members: column.members.map(inArchive) }) };
}

/** The satellites that feed the history, then the PSA. A satellite exists once it has a column. */
export function satellitesOf(definition: Definition): Satellite[] {
  const groups = new Map<string, SatelliteColumn[]>();
  const add = (table: string, field: SatelliteColumn) => groups.set(table, [...(groups.get(table) ?? []), field]);
  const values = definition.columns.filter(({ role }) => role !== 'key');
  for (const column of values.filter(({ role }) => role !== 'archived')) {
    add(physicalName('sat', definition.name, ...(column.satellite ? [column.satellite] : [])), column);
  }
  for (const column of definition.settings.psa ? values : []) {
    add(physicalName('psa', definition.name), inArchive(column));
  }
  return [...groups].map(([table, fields], index) => ({ table, number: index + 1, fields }));
}

export function historySatellitesOf(definition: Definition): Satellite[] {
  return satellitesOf(definition).filter(({ table }) => table.startsWith('sat_'));
}

export function fieldsOf(satellites: readonly Satellite[]): SatelliteColumn[] {
  return satellites.flatMap(({ fields }) => fields);
}

/** A field's column in a work table. A `prefix` such as `was_` or `stored.` picks another state of it. */
export function slot(field: Pick<SatelliteColumn, 'slot'>, prefix = ''): Sql {
  return raw(prefix + field.slot);
}

export function slots(fields: readonly SatelliteColumn[], prefix = ''): Sql[] {
  return fields.map((field) => slot(field, prefix));
}

/** One expression for each field, named by its slot. */
export function aliased<F extends SatelliteColumn>(fields: readonly F[], value: (field: F) => Sql, prefix = ''): Sql[] {
  return fields.map((field) => sql`${value(field)} as ${slot(field, prefix)}`);
}

export function anyDiffers(fields: readonly SatelliteColumn[], prefix: string, otherPrefix = ''): Sql {
  return anyOf(fields.map((field) => differs(slot(field, otherPrefix), slot(field, prefix))));
}

export function slotColumns(fields: readonly SatelliteColumn[]): NamedType[] {
  return fields.map((field) => ({ name: field.slot, type: field.type }));
}

export function keySlots(definition: Definition, prefix = ''): Sql[] {
  return slots(keyOf(definition), prefix);
}
