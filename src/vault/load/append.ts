/**
 * The append path, for keys whose statements are newer than all that is stored. Each statement is compared with the one
 * before it, the key's open version is closed, and new versions are added. Nothing is read from the vault.
 *
 *   was_c1  c1  starts_at  next_instant     the vault          the history
 *   a       b   day 5      day 6            gets a row, b      a ends on day 5; b holds from day 5 to day 6
 *   b       c   day 6      null             gets a row, c      c holds from day 6
 */
import { carriedOf, type Definition, historyNames, valuesOf } from '../../model/definition.ts';
import type { Counted } from '../../sql/counts.ts';
import type { Workspace } from '../../sql/engine.ts';
import { countIf } from '../../sql/expressions.ts';
import { commaThen, identifier, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { type Patch, united } from '../../sql/patch.ts';
import type { RowNumbers } from '../../sql/row-numbers.ts';
import { versionColumns } from '../rules/key-lookup.ts';
import { fullTimelines, noSequence, TRACKING } from '../rules/positions.ts';
import type { VaultReader } from '../rules/reader.ts';
import { historyTime, isChange, openEnd, versionsOf } from '../rules/versions.ts';
import { asHistoryKey, historyPatch, historyRows, isOpen } from '../schema/history-table.ts';
import { latestPatch, leavesSuperseded } from '../schema/latest-table.ts';
import { aliased, anyDiffers, fieldsOf, keySlots, satellitesOf, slot, slots } from '../schema/satellites.ts';
import { historyKey } from '../schema/tables.ts';
import { amendedHistory } from './append-amended.ts';
import { needsRow, satelliteDiffers, trackingDiffers } from './needs-row.ts';
import { distinctKeys, effectMeasures, type KeyCounter, type PathResult } from './path.ts';
import { mayChain, reachesAmendment } from './route.ts';
import type { Delivered } from './stage.ts';

/** Selects the `needs_row` columns. The log remembers an extract's position; any other statement needs a tracking row. */
export function rowsNeededToAppend(definition: Definition, { kind }: Delivered): Sql {
  const satellites = satellitesOf(definition).map(
    (satellite) => sql`${satelliteDiffers(satellite, 'was_', sql`not has_values`)} as ${needsRow(satellite.number)}`,
  );
  return sql`${kind === 'extract' ? trackingDiffers('was_') : sql`true`} as ${needsRow(TRACKING)} ${commaThen(satellites)}`;
}

/** Whether a statement of a chain is no version by itself, because it changes no tracked value or holds for no time. */
function isNoOp(definition: Definition): Sql {
  return sql`(key_rows > 1 and (not ${isChange(definition, 'was_')} or next_instant = inscription_time))`;
}

/** The path's aggregates over the narrowed rows. They share a query with the load's checks. */
export function appendMeasures(definition: Definition, delivered: Delivered) {
  const isOwn = sql`is_appended`;
  // Counting distinct keys is slow, so it is done for chains alone.
  const chainKeys: KeyCounter = (condition) =>
    sql`${countIf(sql`key_rows = 1 and ${condition}`)} + ${distinctKeys(sql`key_rows > 1 and ${condition}`)}`;
  const keys = mayChain(delivered) ? chainKeys : countIf;
  return {
    rows: countIf(isOwn),
    noOps: mayChain(delivered) ? countIf(sql`is_appended and ${isNoOp(definition)}`) : sql`0`,
    knownKeys: countIf(sql`is_appended and is_first and is_known`),
    openVersions: countIf(sql`is_appended and is_first and was_present`),
    amendedRows:
      definition.amendedColumns === undefined ? sql`0` : countIf(sql`is_appended and ${reachesAmendment(definition)}`),
    effects: effectMeasures(definition, { isOwn, isIncoming: isOwn, keys, landsAmongStored: false }),
  };
}

type AppendCounts = Counted<ReturnType<typeof appendMeasures>>;

/** Queries of versions. `ended` has the key, the carried values and `valid_to` of each open version that changes. */
export interface VersionChanges {
  ended: Sql;
  added: Sql;
}

/** Where each statement is a change that holds for some time, each is a version as it stands. */
function plainVersions(definition: Definition, statements: Sql): VersionChanges {
  const [key, carried] = [list(keySlots(definition)), carriedOf(definition)];
  const changes = isChange(definition, 'was_');
  const lastValues = aliased(
    carried,
    (column) => sql`case when ${changes} then ${slot(column, 'was_')} else ${slot(column)} end`,
  );
  return {
    ended: sql`
      select ${key} ${commaThen(lastValues)}, case when ${changes} then starts_at else ${openEnd(definition)} end as valid_to
      from ${statements} where is_first and was_present and (${changes} or ${anyDiffers(carried, 'was_')})`,
    added: sql`
      select ${key} ${commaThen(slots(valuesOf(definition)))}, starts_at as valid_from,
        coalesce(${historyTime(definition, sql`next_instant`)}, ${openEnd(definition)}) as valid_to
      from ${statements} where is_present and ${changes}`,
  };
}

/** Chains with a no-op go through rule 5. The key's open version stands before each, with a start that is never stored. */
function derivedVersions(workspace: Workspace, definition: Definition, chains: Sql): VersionChanges {
  const start = (instant: Sql) => historyTime(definition, instant);
  const statements = unionAll([
    sql`select hash_key, inscription_time, source_sequence, is_present ${commaThen(slots(valuesOf(definition)))},
      starts_at, ${start(sql`next_instant`)} as ends_at
    from ${chains}`,
    sql`select hash_key, latest_instant, ${noSequence(definition)}, true ${commaThen(slots(valuesOf(definition), 'was_'))},
      ${start(sql`latest_instant`)}, first_start
    from ${chains} where is_first and was_present`,
  ]);
  const versions = workspace.stage(
    'chain_versions',
    sql`select ${list([...keySlots(definition, 'keyed.'), ...versionColumns(definition).map((column) => sql`found.${column}`)])},
      found.valid_from < keyed.first_start as is_stored
    from ${versionsOf(fullTimelines(definition), step('after_open_version', statements))} as found
    join ${chains} as keyed on keyed.hash_key = found.hash_key and keyed.is_first`,
  );
  const key = list(keySlots(definition));
  return {
    ended: sql`select ${key} ${commaThen(slots(carriedOf(definition)))}, valid_to from ${versions} where is_stored`,
    added: sql`select ${key} ${commaThen(versionColumns(definition))} from ${versions} where not is_stored`,
  };
}

function versionChanges(workspace: Workspace, definition: Definition, rows: Sql, counts: AppendCounts): VersionChanges {
  if (!counts.noOps) return plainVersions(definition, rows);
  const keys = workspace.stage(
    'no_op_keys',
    sql`select distinct hash_key as no_op_key from ${rows} where ${isNoOp(definition)}`,
  );
  const among = (name: string, where: Sql) =>
    step(
      name,
      sql`select statements.* from ${rows} as statements left join ${keys} as no_ops on no_op_key = hash_key where ${where}`,
    );
  const plain = plainVersions(definition, among('plain_statements', sql`no_op_key is null`));
  const derived = derivedVersions(workspace, definition, among('chains_with_no_ops', sql`no_op_key is not null`));
  return { ended: unionAll([plain.ended, derived.ended]), added: unionAll([plain.added, derived.added]) };
}

/** Gives the stored open versions their end, and their newest carried values. */
function closing(definition: Definition, ended: Sql): Patch['amended'] {
  const names = historyNames(definition.settings);
  const values = new Map([
    ...carriedOf(definition).map((column) => [column.historyName, slot(column, 'ended.')] as const),
    [names.valid_to, sql`ended.valid_to`],
    ...(names.current ? [[names.current, isOpen(definition, sql`ended.valid_to`)] as const] : []),
  ]);
  const columns = [...values].map(([name, value]) => sql`${value} as ${identifier(name)}`);
  return {
    rows: sql`select ${asHistoryKey(definition)} ${commaThen(columns)} from ${step('ended', ended)} as ended`,
    columns: [...values.keys()],
    among: isOpen(definition, sql`stored.${identifier(names.valid_to)}`),
  };
}

function unamendedPatch(workspace: Workspace, definition: Definition, rows: Sql, counts: AppendCounts): Patch {
  const key = historyKey(definition);
  if (!counts.effects.keysAffected && !carriedOf(definition).length) return { key };
  const { ended, added } = versionChanges(workspace, definition, rows, counts);
  return {
    key,
    amended: counts.openVersions ? closing(definition, ended) : undefined,
    added: historyRows(definition, added),
  };
}

/** Each key's last statement, as its new row in `latest_*`. A removed key keeps the values that it last had. */
function newestStatements(definition: Definition, rows: Sql): Sql {
  const values = aliased(
    fieldsOf(satellitesOf(definition)),
    (field) => sql`case when is_present then ${slot(field)} else ${slot(field, 'was_')} end`,
  );
  return sql`
    select ${list(keySlots(definition))}, is_present, source_time, inscription_time as latest_instant,
      case when latest_time is null or counted_time > latest_time then counted_time else latest_time end as latest_time,
      coalesce(starts_at, latest_start) as latest_start, has_values or is_present as has_values ${commaThen(values)}
    from ${rows} where next_instant is null`;
}

/** The changes to `*_history`, and the new versions of the keys that reach into an amendment, if there are any. */
function historyChanges(workspace: Workspace, stored: VaultReader, rows: Sql, counts: AppendCounts) {
  const { definition } = stored;
  if (!counts.amendedRows) return { patch: () => unamendedPatch(workspace, definition, rows, counts) };
  const unamended = step('unamended', sql`select * from ${rows} where not ${reachesAmendment(definition)}`);
  const amended = step('in_amendment', sql`select * from ${rows} where ${reachesAmendment(definition)}`);
  const keys = step('amended_keys', sql`select hash_key, ${list(keySlots(definition))} from ${amended} where is_first`);
  let staged: Sql | undefined;
  function amendedVersions(): Sql {
    staged ??= workspace.stage(
      'amended_versions',
      amendedHistory(workspace.dialect, stored, keys, versionChanges(workspace, definition, amended, counts)),
    );
    return sql`select * from ${staged}`;
  }
  const patch = () =>
    united(unamendedPatch(workspace, definition, unamended, counts), historyPatch(definition, keys, amendedVersions()));
  return { patch, amendedVersions };
}

export function append(
  workspace: Workspace,
  stored: VaultReader,
  { narrowed, rowNumbers, counts }: { narrowed: Sql; rowNumbers?: RowNumbers; counts: AppendCounts },
): PathResult {
  const { definition } = stored;
  const rows = step('appended', sql`select * from ${narrowed} where is_appended`);
  const known = step('known_keys', sql`select * from ${rows} where is_first and is_known`);
  const deletesOld = counts.knownKeys > 0 && !leavesSuperseded(workspace.dialect, definition);
  const { patch, amendedVersions } = historyChanges(workspace, stored, rows, counts);
  return {
    rows,
    rowNumbers,
    incoming: rows,
    effects: counts.effects,
    amendedVersions,
    patches: () => ({
      history: patch(),
      latest: latestPatch(definition, deletesOld ? known : undefined, newestStatements(definition, rows)),
    }),
  };
}
