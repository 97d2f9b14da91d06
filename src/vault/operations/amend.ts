/** Stores amendments (rule 9), and lays them over their keys' versions. */
import { type Column, type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { formatTime, instantOf } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { boolean, instant, nullOf, toInstant } from '../../sql/expressions.ts';
import { commaThen, identifier, labelled, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { patchStatements } from '../../sql/patch.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import { insertion } from '../../sql/writes.ts';
import { keyInWords } from '../load/duplicates.ts';
import { arrival, linksFromVersions } from '../load/hub-and-link-rows.ts';
import type { Value } from '../load/stage.ts';
import type { Catalog } from '../log/catalog.ts';
import { type LogRow, logging, nextLogTime } from '../log/log.ts';
import { VaultReader } from '../rules/reader.ts';
import { derivedFrom } from '../rules/rederive.ts';
import { historyTime } from '../rules/versions.ts';
import { hashKey } from '../schema/hash.ts';
import { historyPatch } from '../schema/history-table.ts';
import { hubNamesOf, storedHub } from '../schema/hubs.ts';
import { aliased, keySlots } from '../schema/satellites.ts';
import { amendedValue, amendmentsSpec, historySpec, isSetBy } from '../schema/tables.ts';
import { applyChange } from './apply-definition.ts';

/** Typed rows in our database, one for each period, with the expression that reads each of their columns. */
export interface AmendmentRows {
  rows: Sql;
  /** By the column's name: the key's columns, and those to set. With none to set, the key is removed. */
  values: Map<string, Value>;
  from: Value;
  to: Value;
}

/** What an amendment would write. */
export interface AmendmentPlan {
  previous: Definition;
  next: Definition;
  loadId: number;
  periods: Sql;
  periodCount: number;
  keys: Sql;
  /** A query of the keys' new `*_history` rows. */
  history: Sql;
}

/** Each column gets its number in `amendments_*` when it is first set. A column that had no value yet also gets its type. */
function withAmendedColumns(definition: Definition, values: Map<string, Value>): Definition {
  let count = definition.amendedColumns ?? 0;
  const columns = definition.columns.map((column): Column => {
    const value = column.role === 'key' ? undefined : values.get(column.name);
    return value ? { ...column, type: value.type, amendedAs: column.amendedAs ?? ++count } : column;
  });
  return { ...definition, columns, amendedColumns: count };
}

/** The periods as rows of `amendments_*`, without their `load_time` and with the key's slots. */
function periodRows(definition: Definition, { rows, values, from, to }: AmendmentRows, loadId: number): Sql {
  const given = ({ name, type }: Column) => values.get(name)?.value ?? nullOf(type);
  const amended = definition.columns.filter(({ amendedAs }) => amendedAs);
  const sets = amended.map(
    (column) =>
      sql`${boolean(values.has(column.name))} as ${isSetBy(column)}, ${given(column)} as ${amendedValue(column)}`,
  );
  const typed = step(
    'typed_periods',
    sql`select ${list(aliased(keyOf(definition), given))}, ${loadId} as load_id,
      ${toInstant(from.value, from.type, definition.timezone)} as amended_from,
      ${toInstant(to.value, to.type, definition.timezone)} as amended_to,
      ${boolean(!amended.some(({ name }) => values.has(name)))} as is_removal ${commaThen(sets)}
    from ${step('delivered', rows)} as delivered`,
  );
  return sql`select ${hashKey(definition)} as hash_key, typed.* from ${typed} as typed`;
}

const FAULTS = {
  no_end: ['has no start or no end', 'Give both, so that the source is not overridden for ever by accident.'],
  empty: ['has a period that does not end after it starts', 'It holds from its start until just before its end.'],
  unknown: [
    'has never been in this table',
    'An amendment corrects a key that exists. To add one, load it with --partial.',
  ],
  overlap: ['has two periods that overlap', 'Amend them one after the other, so that their order is clear.'],
} as const;

async function refuseFaultyPeriods(workspace: Workspace, vault: VaultReader, periods: Sql): Promise<void> {
  const { definition } = vault;
  const existed = step('existed', vault.tracking(sql`is_present and ${vault.standingFor(periods)}`));
  const judged = step(
    'judged_periods',
    sql`select *, case when amended_from is null or amended_to is null then 'no_end'
        when ${historyTime(definition, sql`amended_from`)} >= ${historyTime(definition, sql`amended_to`)} then 'empty'
        when hash_key not in (select hash_key from ${existed}) then 'unknown'
        when lead(amended_from) over (partition by hash_key order by amended_from) < amended_to then 'overlap' end as fault
    from ${periods}`,
  );
  const faulty = sql`select *, count(*) over () as faults from ${judged} where fault is not null
    order by ${list(keySlots(definition))}, amended_from limit 1`;
  const [row] = await allRows(workspace, labelled('check periods', faulty));
  if (!row) return;
  const [fault, remedy] = FAULTS[row.fault as keyof typeof FAULTS];
  const time = (cell?: string | null) => (cell ? formatTime(instantOf(cell), definition.timezone) : 'nothing');
  const period = row.fault === 'unknown' ? '' : ` (${time(row.amended_from)} to ${time(row.amended_to)})`;
  const others =
    Number(row.faults) > 1 ? ` ${counted(Number(row.faults) - 1, 'more row is', 'more rows are')} at fault.` : '';
  throw new RirekiError(
    row.fault === 'unknown' ? 'not_found' : 'bad_input',
    `${keyInWords(definition, row)} ${fault}${period}.${others} Nothing was amended. ${remedy}`,
  );
}

export async function planAmendment(
  workspace: Workspace,
  previous: Definition,
  given: AmendmentRows,
  loadId: number,
): Promise<AmendmentPlan> {
  const next = withAmendedColumns(previous, given.values);
  const vault = new VaultReader(next, { previous });
  const periods = workspace.stage('periods', periodRows(next, given, loadId));
  await refuseFaultyPeriods(workspace, vault, periods);
  const periodCount = Number((await oneRow(workspace, sql`select count(*) as found from ${periods}`)).found);
  if (!periodCount) throw new RirekiError('bad_input', 'it has no rows, so there is nothing to amend.');
  const keys = workspace.stage('amended_keys', sql`select distinct hash_key, ${list(keySlots(next))} from ${periods}`);
  const columns = list(
    amendmentsSpec(next).columns.flatMap(({ name }) => (name === 'load_time' ? [] : identifier(name))),
  );
  const sources = [vault.amendments(vault.standingFor(keys)), periods];
  const amendments = unionAll(sources.flatMap((rows) => (rows ? sql`select ${columns} from ${rows}` : [])));
  const { history } = derivedFrom(workspace, vault, keys, vault.standingFor(keys), step('all_amendments', amendments));
  return {
    previous,
    next,
    loadId,
    periods,
    periodCount,
    keys,
    history: sql`select * from ${workspace.stage('versions', history)}`,
  };
}

export async function commitAmendment(
  turn: Turn,
  catalog: Catalog,
  { previous, next, loadId, periods, periodCount, keys, history }: AmendmentPlan,
  entry: Partial<LogRow> & { source: string },
): Promise<Catalog> {
  const loadTime = await nextLogTime(turn, previous);
  const hubs = hubNamesOf(next).map((hub) => storedHub(catalog, { hub }));
  const applied = await applyChange(turn, catalog, {
    previous,
    next,
    hubs: hubs.map((hub) => ({ previous: hub, next: hub })),
  });
  const spec = amendmentsSpec(next);
  const columns = spec.columns.map(({ name }) => (name === 'load_time' ? instant(loadTime) : identifier(name)));
  const rowsWritten = JSON.stringify({ [spec.name]: periodCount });
  await turn.commit({
    vault: [
      ...applied.unwritten,
      insertion(spec, sql`select ${list(columns)} from ${periods}`),
      ...linksFromVersions(next, history, hubs, arrival(loadTime, entry.source)),
    ],
    log: logging(next, {
      ...entry,
      action: 'amend',
      load_id: loadId,
      load_time: loadTime,
      rows_read: periodCount,
      rows_written: rowsWritten,
    }),
    derived: patchStatements(historySpec(next), historyPatch(next, keys, history), turn.dialect),
  });
  return applied.catalog;
}
