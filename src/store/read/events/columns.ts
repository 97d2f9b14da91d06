/** What `join` and `rate` share: finding the events' columns, and choosing the kind of join. */
import type { Column, Definition } from '../../../model/definition.ts';
import { namesOf } from '../../../model/headers.ts';
import { BUSY_KEY_VERSIONS, type Lookup, rangeJoinCost } from '../../../queries/events/lookup.ts';
import { subjectOf } from '../../../queries/keys.ts';
import type { Pairing } from '../../../queries/pairs.ts';
import type { Sql } from '../../../sql/fragment.ts';
import { oneRow } from '../../../sql/results.ts';
import type { ReadContext } from '../context.ts';
import { headerOf, type NeededColumn, type OpenEvents, type TypedEvents } from './input.ts';

type NeededKeyColumn = NeededColumn & { key: Column };

export function timeColumn(events: OpenEvents, name: string, flag: string): NeededColumn {
  return { header: headerOf(events, [name], `Name one of them with ${flag}.`), role: 'time' };
}

/** The events' column for each of a table's key `columns`: the one that `--on` names, or else one of the same name. */
export function keyColumns(
  events: OpenEvents,
  definition: Definition,
  columns: Column[],
  pairing: Pairing,
): NeededKeyColumn[] {
  return columns.map((key) => {
    const named = pairing.holderOf(definition, key);
    const names = named ? [named] : [...new Set([key.name, ...namesOf(definition.settings, key.name)])];
    const remedy = subjectOf(definition).includes(key)
      ? `Say which holds the key of ${definition.name} with --on COLUMN=${key.name}.`
      : `${definition.name} has effective dates: join can pick among them with --effective COLUMN.`;
    return { header: headerOf(events, names, remedy), role: 'key', type: key.type, key };
  });
}

export function keyPairs(events: TypedEvents, needed: NeededKeyColumn[]): Lookup['on'] {
  return needed.map((column) => ({ event: events.columnFor(column), key: column.key }));
}

/** An as-of join sorts every event, which pays only if many events belong to keys that have many versions. */
export async function prefersAsOfJoin(
  { workspace, catalog }: ReadContext,
  events: Sql,
  lookup: Lookup,
): Promise<boolean> {
  if (!workspace.dialect.capabilities.hasAsOfJoin || !lookup.time) return false;
  // Today's versions are cheap to count, and a past moment had about as many.
  const definition = catalog.table(lookup.definition.name);
  const today = (key: Column) => definition.columns.find(({ slot }) => slot === key.slot) ?? key;
  const on = lookup.on.map(({ event, key }) => ({ event, key: today(key) }));
  const cost = await oneRow(workspace, rangeJoinCost(events, { definition, on, zone: lookup.zone }));
  return Number(cost.pairs) > Number(cost.events) * BUSY_KEY_VERSIONS;
}
