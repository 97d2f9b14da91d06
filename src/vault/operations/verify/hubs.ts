/** The checks of `verify` on what ties tables together: hubs, links and PITs. */
import type { Definition, HubDefinition } from '../../../model/definition.ts';
import { snapshotTimes } from '../../../model/snapshots.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { differs } from '../../../sql/expressions.ts';
import { identifier, type Sql, sql, step, table } from '../../../sql/fragment.ts';
import { isLinked } from '../../load/hub-and-link-rows.ts';
import type { Catalog } from '../../log/catalog.ts';
import { type Pit, pitSpec } from '../../pit/layout.ts';
import { GHOST, pitRows, snapshotRows } from '../../pit/rows.ts';
import { hashOf, keyParts } from '../../schema/hash.ts';
import { storedVersions } from '../../schema/history-table.ts';
import { builtPits, hubRows, storedHub, tablesOfHub } from '../../schema/hubs.ts';
import { linkSpec, referenceParts } from '../../schema/links.ts';
import { hubSpec, statementSpecs } from '../../schema/tables.ts';
import { hubKeyParts, isErased } from '../erase/digests.ts';
import { faultyKeys, type KeyCheck, keyCheck, unmatched } from './derived.ts';

function orphanCheck(definition: Definition, object: string, hub: HubDefinition, column: string, among: Sql): KeyCheck {
  const [known, hash] = [hubSpec(hub).name, sql`kept.${identifier(column)}`];
  const orphans = sql`${table(object)} as kept
    where ${among} and not exists (select 1 from ${table(known)} as hub where hub.hash_key = ${hash})`;
  return {
    object,
    check: 'orphan',
    fault: `has rows that ${known} does not know`,
    names: [column],
    keys: faultyKeys([{ value: hash, type: 'hash' }], definition.hubKey.length, orphans),
  };
}

function linkChecks(catalog: Catalog, definition: Definition): KeyCheck[] {
  return definition.links.flatMap((link) => {
    const [{ name: object }, referred] = [linkSpec(definition, link), storedHub(catalog, link)];
    const hash = hashOf([...keyParts(definition), ...referenceParts(definition, link)]);
    const wanted = step(
      'relationships',
      sql`select *, ${hash} as link_hash from ${step('stored_versions', storedVersions(definition))} as versions
          where ${isLinked(definition, link, [referred])}`,
    );
    return [
      orphanCheck(definition, object, storedHub(catalog, definition), 'from_hash_key', sql`true`),
      orphanCheck(definition, object, referred, 'to_hash_key', sql`true`),
      keyCheck(
        definition,
        { object, check: 'link', fault: 'lacks a relationship that the history has' },
        sql`select * from ${wanted} as wanted
            where not exists (select 1 from ${table(object)} as kept where kept.hash_key = wanted.link_hash)`,
      ),
    ];
  });
}

/** Checks that each row of a table's satellites and links has its key in the hub. */
export function tieChecks(catalog: Catalog, definition: Definition): KeyCheck[] {
  const hub = storedHub(catalog, definition);
  return [
    ...statementSpecs(definition).map(({ name }) =>
      orphanCheck(definition, name, hub, 'hash_key', sql`load_id <> ${GHOST}`),
    ),
    ...linkChecks(catalog, definition),
  ];
}

/** A PIT is compared with what was known when it was last refreshed. */
function pitCheck(workspace: Workspace, catalog: Catalog, hub: HubDefinition, pit: Pit): KeyCheck {
  const { name, settings, timezone: zone, first, last } = pit;
  const times =
    first && last
      ? snapshotTimes(name, settings, { zone, start: first, now: last }).filter((time) => time >= first)
      : [];
  const snapshots = workspace.stage('snapshots', snapshotRows(times));
  const { name: object, columns } = pitSpec(pit);
  const wrong = unmatched(
    columns.map((column) => identifier(column.name)),
    sql`select * from ${table(object)}`,
    pitRows(pit, tablesOfHub(catalog, hub.name), { snapshots }),
  );
  const named = sql`${step('wrong_pit_rows', wrong)} as wrong left join ${table(hubSpec(hub).name)} as hub on hub.hash_key = wrong.hash_key`;
  return {
    object,
    check: 'pit',
    fault: 'differs from what the vault gives',
    names: hub.key.map((column) => column.name),
    keys: faultyKeys(hubKeyParts(hub), hub.key.length, named),
  };
}

export function hubChecks(workspace: Workspace, catalog: Catalog, hub: HubDefinition): KeyCheck[] {
  const [object, parts] = [hubSpec(hub).name, hubKeyParts(hub)];
  const keysWhere = (where: Sql) =>
    faultyKeys(parts, parts.length, sql`${step('wrong_hub_rows', hubRows(hub, where))} as hub`);
  const repeated = sql`select hash_key from ${table(object)} group by hash_key having count(*) > 1`;
  const hashes: KeyCheck = {
    object,
    check: 'hub',
    fault: 'has a wrong or repeated hash key',
    names: hub.key.map(({ name }) => name),
    keys: keysWhere(sql`${differs(sql`hash_key`, hashOf(parts))} or hash_key in (${repeated})`),
  };
  const erased: KeyCheck = {
    object,
    check: 'erased',
    fault: 'has rows despite an erasure',
    keys: keysWhere(isErased(hub, parts)),
  };
  return [
    hashes,
    ...(hub.erasures ? [erased] : []),
    ...builtPits(catalog, hub).map((pit) => pitCheck(workspace, catalog, hub, pit)),
  ];
}
