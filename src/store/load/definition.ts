/** Works out the definition under which a delivery can be stored: its columns, its links and its hubs. */
import { isDeepStrictEqual } from 'node:util';
import { hubKeyFor, openEndOf, remembered, timeTypeOf, zoneOf } from '../../model/defining/define.ts';
import { freeName, type Storable, VAULT_COLUMNS } from '../../model/defining/names.ts';
import { type Column, type Definition, type HubDefinition, keyOf, type Link } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { sameColumn } from '../../model/headers.ts';
import { keyNames, referencesOf } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Instant } from '../../model/time.ts';
import { type ColumnType, isDecimal, widened } from '../../model/types.ts';
import { checkRetyping } from '../../model/validation/contradictions.ts';
import type { LoadPlan } from '../../vault/load/plan.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { retypedColumns, type SchemaChangePlan } from '../../vault/operations/alter-tables.ts';
import { referenceOf } from '../../vault/schema/links.ts';
import { hubName } from '../locks.ts';
import type { Session } from '../session.ts';
import type { TypedDelivery } from './columns.ts';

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
  selection: TypedDelivery,
  asOfSequence?: string,
): SchemaChangePlan {
  const previous = catalog.find(name);
  const { columns } = selection;
  const timeType = previous?.timeType ?? timeTypeOf(settings, { zoneAware: selection.hasZoneAwareTime });
  const had = previous?.sequenceType ?? 'unknown';
  const ofAsOf = asOfSequence !== undefined && had === 'unknown' ? 'decimal(38,0)' : 'unknown';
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
    sequenceType: sequenceTypeFor(name, had, selection.sequence?.type ?? ofAsOf),
    columns,
    links,
    hasWholeArchive: previous?.hasWholeArchive ?? Boolean(settings.psa),
    ...(previous?.marksRepairs && { marksRepairs: previous.marksRepairs }),
    ...(previous?.amendedColumns !== undefined && { amendedColumns: previous.amendedColumns }),
    ...(previous?.typesSince && { typesSince: previous.typesSince }),
  };
  const hubs = hubsFor(session, catalog, own);
  return { previous, next: { ...own, hubKey: required(hubs[0], 'a hub').next.key }, hubs };
}

/** Records the earliest position at which each column has been delivered. Older deliveries may lack it. */
export function withAppearances(change: SchemaChangePlan, { delivered, firstTime }: LoadPlan): SchemaChangePlan {
  const columns = change.next.columns.map((column) => {
    const isEarlier = firstTime && delivered.columns.has(column.name) && (!column.since || firstTime < column.since);
    return isEarlier ? { ...column, since: firstTime } : column;
  });
  return { ...change, next: { ...change.next, columns } };
}

/** Records when types change, so that a read of an earlier moment can use the earlier types. */
export function withTimeOfRetyping(change: SchemaChangePlan, time: Instant): SchemaChangePlan {
  return retypedColumns(change).length ? { ...change, next: { ...change.next, typesSince: time } } : change;
}

function columnNotices({ previous, next }: SchemaChangePlan): string[] {
  return next.columns.flatMap(({ name, slot, role }) => {
    const old = previous?.columns.find((column) => column.slot === slot);
    if (!previous || role === 'archived') return [];
    if (!old) return [`${name} is a new column, and is ${role} from now on.`];
    if (old.role === 'archived')
      return [`${name} is ${role} from now on. \`rireki rebuild ${next.name}\` brings back its past from the PSA.`];
    return old.name === name ? [] : [`${old.name} is now named ${name}.`];
  });
}

/** A column that has only been empty takes its first type without a notice. */
function wideningNotices(change: SchemaChangePlan): string[] {
  const { previous, next, hubs } = change;
  const widening = (name: string, was: ColumnType | undefined, type: ColumnType, remark = '') =>
    was && was !== 'unknown' && was !== type ? [`${name} was ${was}, and is now ${type}.${remark}`] : [];
  const spelling = ' Its stored numbers now read like 10.5, so a row that says 10.50 is a change.';
  const columns = retypedColumns(change).flatMap(({ name, was, type }) =>
    widening(name, was, type, type === 'text' && isDecimal(was) ? spelling : ''),
  );
  const keys = hubs.flatMap((hub) =>
    hub.next.key.flatMap(({ name, type }, at) => {
      const was = hub.previous?.key[at]?.type;
      const isToldAsColumn = hub.next.name === next.hub && previous && keyOf(previous)[at]?.type === was;
      return isToldAsColumn ? [] : widening(`In the hub ${hub.next.name}, ${name}`, was, type);
    }),
  );
  return [...columns, ...keys, ...widening('The sequence', previous?.sequenceType, next.sequenceType)];
}

/** What the user is told about a change of definition. */
export function changeNotices(change: SchemaChangePlan): string[] {
  return [...columnNotices(change), ...wideningNotices(change)];
}

/** A table's references as links, each to the hub of the table that it names. */
export function linksFor(
  session: Session,
  catalog: Catalog,
  name: string,
  settings: TableSettings,
  columns: Column[],
): Link[] {
  return referencesOf(settings).map((reference) => {
    const stored = catalog
      .find(name)
      ?.links.find((link) => link.name === reference.name && link.table === reference.table);
    const { table } = reference;
    if (
      !stored &&
      table !== name &&
      !catalog.find(table) &&
      !Object.hasOwn(session.config.tables ?? {}, table) &&
      session.config.tables
    ) {
      session.notice(
        `${name} refers to ${table}, which is neither loaded nor in the config. Its keys go to the hub ${table}.`,
      );
    }
    const own = reference.columns.map((part) =>
      required(
        columns.find((column) => sameColumn(settings, column.name, part)),
        'a column',
      ),
    );
    for (const column of own) {
      const had = catalog.find(name)?.columns.find((old) => old.vaultName === column.vaultName) ?? column;
      checkRetyping(name, { ...had, role: 'key' }, column.type);
    }
    const hub =
      table === name ? (settings.hub ?? name).toLowerCase() : (stored?.hub ?? hubName(session, catalog, table));
    return { name: reference.name, table, hub, slots: own.map(({ slot }) => slot) };
  });
}

/** Refuses to change or remove a link whose rows are stored. */
function checkLinksKept(previous: Definition | undefined, links: Link[]): void {
  const lost = previous?.links.find((old) => !links.some((link) => isDeepStrictEqual(link, old)));
  if (!previous || !lost) return;
  throw new RirekiError(
    'definition',
    `${previous.name}'s reference ${lost.name} is stored with other columns or another table, or would be gone. Put it back under \`references\`, or apply the change with \`rireki rebuild ${previous.name}\`.`,
  );
}

/** A hub that is referred to before it is loaded takes its key's names from the config, if they are there. */
function referredKey(
  session: Session,
  link: Link,
  columns: Column[],
  storable: Storable,
): Pick<Column, 'vaultName' | 'type'>[] {
  const names = keyNames(session.configured(link.table));
  if (names.length && names.length !== columns.length) {
    throw new RirekiError(
      'config',
      `The reference ${link.name} has ${columns.length} of the columns that ${link.table}'s key, ${names.join(', ')}, needs. Name one for each, in that order.`,
    );
  }
  const taken = [...VAULT_COLUMNS];
  return columns.map(({ name, type }, at) => {
    taken.push(freeName(names[at] ?? name, taken, storable));
    return { vaultName: required(taken.at(-1), 'a name'), type };
  });
}

/** The table's own hub and those that it refers to, each wide enough for its keys. */
export function hubsFor(
  session: Session,
  catalog: Catalog,
  definition: Omit<Definition, 'hubKey'>,
): SchemaChangePlan['hubs'] {
  const hubs = new Map<string, HubDefinition>();
  function widen(name: string, key: Pick<Column, 'vaultName' | 'type'>[]): void {
    const hub = hubs.get(name) ?? catalog.hub(name);
    hubs.set(name, { ...hub, name, key: hubKeyFor(hub, definition.name, key) });
  }
  widen(definition.hub, keyOf(definition));
  for (const link of definition.links) {
    widen(link.hub, referredKey(session, link, referenceOf(definition, link), session.engine.dialect.storableName));
  }
  return [...hubs.values()].map((next) => ({ previous: catalog.hub(next.name), next }));
}
