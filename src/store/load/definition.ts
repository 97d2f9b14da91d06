import { openEndOf, remembered, timeTypeOf, zoneOf } from '../../model/define.ts';
import { RirekiError, required } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import { type ColumnType, isDecimal, widened } from '../../model/types.ts';
import type { Plan } from '../../vault/load/plan.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { SchemaChangePlan } from '../../vault/operations/alter-tables.ts';
import type { Session } from '../session.ts';
import type { Selection } from './columns.ts';
import { checkLinksKept, hubsFor, linksFor } from './hubs.ts';

function sequenceTypeFor(name: string, had: ColumnType, now: ColumnType): ColumnType {
  const type = widened(had, now);
  if (type) return type;
  throw new RirekiError(
    'definition',
    `${name}'s sequence is stored as ${had}, and would not keep its order as ${now}. Keep its type.`,
  );
}

/** The change of definition under which a delivery's typed columns can be stored. */
export function changeFor(
  { session, catalog, name, settings }: { session: Session; catalog: Catalog; name: string; settings: TableSettings },
  selection: Selection,
  asOfSequence?: string,
): SchemaChangePlan {
  const previous = catalog.find(name);
  const { columns } = selection;
  const timeType = previous?.timeType ?? timeTypeOf(settings, { zoneAware: selection.hasZoneAwareTime });
  const had = previous?.sequenceType ?? 'unknown';
  const placed = asOfSequence !== undefined && had === 'unknown' ? 'decimal(38,0)' : 'unknown';
  const links = linksFor(session, catalog, name, settings, columns);
  checkLinksKept(previous, links);
  const own = {
    name,
    generation: previous?.generation ?? catalog.revisionOf('table', name) + 1,
    settings: remembered(settings),
    timezone: zoneOf(settings),
    timeType,
    openEnd: openEndOf(settings, timeType),
    hub: (settings.hub ?? name).toLowerCase(),
    sequenceType: sequenceTypeFor(name, had, selection.sequence?.type ?? placed),
    columns,
    links,
    hasWholeArchive: previous?.hasWholeArchive ?? Boolean(settings.psa),
  };
  const hubs = hubsFor(session, catalog, own);
  return { previous, next: { ...own, hubKey: required(hubs[0], 'a hub').next.key }, hubs };
}

/** Notes how early each column has now been delivered. */
export function withAppearances(change: SchemaChangePlan, { delivered, firstTime }: Plan): SchemaChangePlan {
  const columns = change.next.columns.map((column) => {
    const isEarlier = firstTime && delivered.columns.has(column.name) && (!column.since || firstTime < column.since);
    return isEarlier ? { ...column, since: firstTime } : column;
  });
  return { ...change, next: { ...change.next, columns } };
}

export function changeNotices({ previous, next }: SchemaChangePlan): string[] {
  return next.columns.flatMap(({ name, slot, role, type }) => {
    const old = previous?.columns.find((column) => column.slot === slot);
    if (!previous || role === 'archived') return [];
    if (!old) return [`${name} is a new column, and is ${role} from now on.`];
    if (old.role === 'archived')
      return [`${name} is ${role} from now on. \`rireki rebuild ${next.name}\` brings back its past from the PSA.`];
    if (type !== 'text' || old.type === 'text' || old.type === 'unknown') return [];
    const spelling = isDecimal(old.type)
      ? ' Its stored numbers now read like 10.5, so a row that says 10.50 is a change.'
      : '';
    return [`${name} was ${old.type}, and is now text.${spelling}`];
  });
}
