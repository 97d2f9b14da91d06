import { checkRetyping } from '../../model/contradictions.ts';
import { hubKeyFor } from '../../model/define.ts';
import { type Column, type Definition, type HubDefinition, keyOf, type Link } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { sameColumn } from '../../model/headers.ts';
import { freeName, type Storable, VAULT_COLUMNS } from '../../model/names.ts';
import { keyNames, referencesOf } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { SchemaChangePlan } from '../../vault/operations/alter-tables.ts';
import { referenceOf } from '../../vault/schema/links.ts';
import { hubName } from '../locks.ts';
import type { Session } from '../session.ts';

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
      const had = catalog.find(name)?.columns.find((old) => old.name === column.name) ?? column;
      checkRetyping(name, { ...had, role: 'key' }, column.type);
    }
    const hub =
      table === name ? (settings.hub ?? name).toLowerCase() : (stored?.hub ?? hubName(session, catalog, table));
    return { name: reference.name, table, hub, slots: own.map(({ slot }) => slot) };
  });
}

/** Refuses links that are not those whose rows are stored. */
export function checkLinksKept(previous: Definition | undefined, links: Link[]): void {
  const lost = previous?.links.find((old) => !links.some((link) => JSON.stringify(link) === JSON.stringify(old)));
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
