/** A hub has a row for each key ever seen, and a link one for each relationship. No undo takes these rows back. */
import { type Definition, type HubDefinition, keyOf, type Link } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import type { Instant } from '../../model/time.ts';
import { converted, instant } from '../../sql/expressions.ts';
import { identifier, list, type Sql, sql, step, table, text, unionAll } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { onePer } from '../../sql/windows.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import { isErased } from '../operations/erase/digests.ts';
import { hashKey, hashOf, type KeyPart, keyParts } from '../schema/hash.ts';
import { storedVersions } from '../schema/history-table.ts';
import { linkHashes, linkSpec, referenceOf, referenceParts, refers } from '../schema/links.ts';
import { anyDiffers, slots } from '../schema/satellites.ts';
import { hubOf, hubSpec } from '../schema/tables.ts';
import type { LoadPlan } from './plan.ts';

/** Rows with a table's slots, a `load_time` and a `record_source`, that bring keys to a hub. */
interface KeySource {
  hub: string;
  hash: Sql;
  parts: KeyPart[];
  rows: Sql;
  /** Whether the hub is known to lack all these keys, and so need not be read. */
  isUnseen?: boolean;
}

/** Inserts those of `rows` that the table lacks. Of several rows with one hash key, the earliest is kept. */
function adding(spec: TableSpec, rows: Sql, { isEachOnce = false, isUnseen = false } = {}): Write {
  const seen = step('seen', rows);
  const once = isEachOnce ? seen : onePer('rireki_first_seen', seen, sql`partition by hash_key order by load_time`);
  const all = sql`select ${list(spec.columns.map(({ name }) => sql`seen.${identifier(name)}`))} from ${once} as seen`;
  const lacking = sql`${all}
        left join ${table(spec.name)} as known on known.hash_key = seen.hash_key where known.hash_key is null`;
  return insertion(spec, isUnseen ? all : lacking);
}

function hubRows({ key }: HubDefinition, { hash, parts, rows }: KeySource): Sql {
  const columns = key.map(({ name, type }, at) => {
    const part = required(parts[at], "a part of the hub's key");
    return sql`${converted(part.value, part.type, type, 'UTC')} as ${identifier(name)}`;
  });
  return sql`select ${hash} as hash_key, ${list(columns)}, load_time, record_source from ${step('source_rows', rows)}`;
}

function inserts(definition: Definition, hubs: HubDefinition[], own: KeySource[], links: { link: Link; rows: Sql }[]) {
  const referred = links.map(({ link, rows }): KeySource => {
    const parts = referenceParts(definition, link);
    return { hub: link.hub, hash: hashOf(parts), parts, rows };
  });
  const intoHubs = hubs.flatMap((hub) => {
    const sources = [...own, ...referred].filter((source) => source.hub === hub.name);
    const isEachOnce = sources.every((source) => own.includes(source));
    const isUnseen = sources.every((source) => source.isUnseen);
    return sources.length
      ? [adding(hubSpec(hub), unionAll(sources.map((each) => hubRows(hub, each))), { isEachOnce, isUnseen })]
      : [];
  });
  const intoLinks = links.map(({ link, rows }) =>
    adding(
      linkSpec(definition, link),
      sql`select ${linkHashes(definition, link)}, load_time, record_source from ${step('source_rows', rows)}`,
    ),
  );
  return [...intoHubs, ...intoLinks];
}

/** Whether a row's reference makes a relationship. A reference to an erased key does not. */
export function isLinked(definition: Definition, link: Link, hubs: HubDefinition[]): Sql {
  const hub = hubs.find(({ name }) => name === link.hub);
  if (!hub?.erasures) return refers(definition, link);
  return sql`${refers(definition, link)} and not ${isErased(hub, referenceParts(definition, link))}`;
}

function newVersions(definition: Definition, history: Sql): Sql {
  return step('new_versions', storedVersions(definition, step('new_history', history)));
}

/** Inserts the keys and relationships that a plan brings. `stamp` selects their `load_time` and `record_source`. */
export function hubAndLinkInserts(
  { stored: { definition }, narrowed, found, paths }: LoadPlan,
  hubs: HubDefinition[],
  stamp: Sql,
): Write[] {
  const own = {
    hub: definition.hub,
    hash: sql`hash_key`,
    parts: keyParts(definition),
    rows: sql`select *, ${stamp} from ${narrowed} as narrowed where is_first and not is_known`,
    isUnseen: found.otherHubKeys === 0,
  };
  const links = definition.links.flatMap((link) => {
    const values = referenceOf(definition, link).filter(({ role }) => role !== 'key');
    const isNew = sql`is_present and (not was_present or ${anyDiffers(values, 'was_')})`;
    const linked = (rows: Sql, where: Sql) => sql`select ${list(slots([...keyOf(definition), ...values]))}, ${stamp}
      from ${rows} as referring where ${where} and ${isLinked(definition, link, hubs)}`;
    // A load can make a key exist in an amended period, and so bring a relationship that no delivery has.
    const amended = values.some(({ amendedAs }) => amendedAs)
      ? paths.flatMap((path) => path.amendedVersions?.() ?? [])
      : [];
    const sources = [
      ...(found.presentRows ? [linked(narrowed, isNew)] : []),
      ...amended.map((history) => linked(newVersions(definition, history), sql`true`)),
    ];
    return sources.length ? [{ link, rows: unionAll(sources) }] : [];
  });
  return inserts(definition, hubs, found.keys > found.knownKeys ? [own] : [], links);
}

/** Fills links from the stored history. Each row gets the load time and source of its key's row in the hub. */
export function linksFromHistory(definition: Definition, links: Link[], hubs: HubDefinition[]): Write[] {
  const sources = links.map((link) => ({
    link,
    rows: sql`select versions.*, hub.load_time, hub.record_source from ${step('versions', storedVersions(definition))} as versions
      join (select hash_key, load_time, record_source from ${table(hubSpec(hubOf(definition)).name)}) as hub
        on hub.hash_key = ${hashKey(definition)}
      where ${isLinked(definition, link, hubs)}`,
  }));
  return inserts(definition, hubs, [], sources);
}

/** Inserts the relationships that a query of new `*_history` rows has and the links lack. */
export function linksFromVersions(definition: Definition, history: Sql, hubs: HubDefinition[], stamp: Sql): Write[] {
  const versions = newVersions(definition, history);
  const sources = definition.links.map((link) => ({
    link,
    rows: sql`select *, ${stamp} from ${versions} where ${isLinked(definition, link, hubs)}`,
  }));
  return inserts(definition, hubs, [], sources);
}

/** Selects the `load_time` and `record_source` of new hub and link rows. */
export function arrival(loadTime: Instant, source: string): Sql {
  return sql`${instant(loadTime)} as load_time, ${text(source)} as record_source`;
}
