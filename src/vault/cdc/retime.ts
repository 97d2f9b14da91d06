/** Moves the times of changes that contradict the order of their log positions, as when a source's clock goes back. */
import { type Definition, sequenceTypeOf } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Cell } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { asText, countIf, instant, literal, nullOf } from '../../sql/expressions.ts';
import { allOf, commaThen, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import { soFar } from '../../sql/windows.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { aliased, fieldsOf, keySlots, satellitesOf, slot } from '../schema/satellites.ts';

/** A position in a database's change log, and the time that goes with it. */
export interface LogPosition {
  time: Instant;
  sequence: Cell;
}

/**
 * The stored positions that incoming ones must be compared with. Positions are compared only within an era. A whole
 * extract that has no log position, such as a re-sync, starts a new era, because the source's positions may have
 * started again after a failover or a restore.
 */
interface Scope {
  /** The condition for a stored position that could contradict an incoming one. */
  isNear: Sql;
  /** The times at which an era starts between the first incoming change and the last. */
  starts: Instant[];
}

const NO_SCOPE: Scope = { isNear: sql`false`, starts: [] };

export function positionOf(definition: Definition, { time, sequence }: LogPosition): Sql {
  return sql`select ${instant(time)} as inscription_time, ${literal(sequence, sequenceTypeOf(definition))} as source_sequence`;
}

/** One query finds both the range of the incoming `positions` (the row with a `last_time`) and the eras' starts. */
export async function scopeOf(workspace: Workspace, stored: VaultReader, positions: Sql): Promise<Scope> {
  const type = sequenceTypeOf(stored.definition);
  const rows = await allRows(
    workspace,
    sql`select min(inscription_time) as first_time, max(inscription_time) as last_time,
          ${asText(sql`min(source_sequence)`, type)} as first_sequence
        from (${positions}) as positions where source_sequence is not null
        union all select inscription_time, ${nullOf('timestamp')}, ${nullOf('text')}
        from (${stored.extracts()}) as extracts where source_sequence is null`,
  );
  const range = rows.find(({ last_time }) => last_time);
  if (!range) return NO_SCOPE;
  const [first, last] = [instantOf(String(range.first_time)), instantOf(String(range.last_time))];
  const starts = rows.flatMap((row) => (row === range ? [] : instantOf(String(row.first_time)))).sort();
  const [from, to] = [starts.findLast((start) => start <= first), starts.find((start) => start > last)];
  const isNear = allOf([
    sql`source_sequence is not null`,
    sql`(inscription_time >= ${instant(first)} or source_sequence >= ${literal(range.first_sequence ?? null, type)})`,
    ...(from ? [sql`inscription_time >= ${instant(from)}`] : []),
    ...(to ? [sql`inscription_time < ${instant(to)}`] : []),
  ]);
  return { isNear, starts: starts.filter((start) => start > first && start <= last) };
}

function extractsNear(stored: VaultReader, isNear: Sql): Sql {
  return sql`select inscription_time, source_sequence from (${stored.extracts()}) as extracts where ${isNear}`;
}

/** A step with the positions of each key's incoming changes, and of those that cannot move: stored ones and truncates. */
function positionsToCompare(
  stored: VaultReader,
  rows: Sql,
  truncations: LogPosition[],
  { isNear, starts }: Scope,
): Sql {
  const { definition, isNew } = stored;
  const incoming = step(
    'incoming_positions',
    sql`
    select ${hashKey(definition)} as hash_key, inscription_time, source_sequence from (${rows}) as staged
    where source_sequence is not null`,
  );
  const truncates = [
    ...(isNew ? [] : [extractsNear(stored, isNear)]),
    ...truncations.filter(({ sequence }) => sequence !== null).map((each) => positionOf(definition, each)),
  ];
  const keys = step('incoming_keys', sql`select distinct hash_key from ${incoming}`);
  const fixed = [
    ...(isNew ? [] : [stored.tracking(sql`${isNear} and ${stored.standingFor(incoming)}`)]),
    ...(truncates.length ? [sql`select * from ${keys} cross join ${step('truncates', unionAll(truncates))}`] : []),
  ];
  const era = list(
    [sql`0`, ...starts.map((start) => sql`case when inscription_time >= ${instant(start)} then 1 else 0 end`)],
    ' + ',
  );
  const columns = sql`hash_key, ${era} as era, inscription_time, source_sequence`;
  return step(
    'log_positions',
    unionAll([
      sql`select ${columns}, false as is_fixed from ${incoming}`,
      ...fixed.map((positions) => sql`select ${columns}, true as is_fixed from (${positions}) as fixed`),
    ]),
  );
}

async function hasStoredNear(workspace: Workspace, stored: VaultReader, { isNear }: Scope): Promise<boolean> {
  if (stored.isNew) return false;
  const near = [stored.tracking(isNear), extractsNear(stored, isNear)];
  const rows = unionAll(near.map((positions) => sql`select 1 as one from (${positions}) as positions`));
  return (await allRows(workspace, sql`select one from (${rows}) as near limit 1`)).length > 0;
}

/**
 * The incoming changes whose time must move. In log order, each is first lowered to the time of the next fixed change,
 * and then raised to the latest time before it.
 *
 *   position  time   is_fixed  capped_time  new_time
 *   1         10:05  false     10:03        10:03     it cannot be later than the stored change that follows it
 *   2         10:03  true      10:03
 *   3         10:01  false     10:01        10:03     it cannot be earlier than the change before it
 */
function movedTimes(positions: Sql): Sql {
  const ofKey = sql`partition by hash_key, era`;
  const bounded = step(
    'with_next_fixed_time',
    sql`select *, min(case when is_fixed then inscription_time end)
          over (${ofKey} order by source_sequence desc, inscription_time desc ${soFar}) as next_fixed_time
        from ${positions}`,
  );
  const capped = step(
    'capped',
    sql`select *, case when not is_fixed and next_fixed_time < inscription_time then next_fixed_time
          else inscription_time end as capped_time
        from ${bounded}`,
  );
  const raised = step(
    'raised',
    sql`select *, max(capped_time) over (${ofKey} order by source_sequence, capped_time ${soFar}) as new_time from ${capped}`,
  );
  return sql`select distinct hash_key, inscription_time, source_sequence, new_time from ${raised}
    where not is_fixed and new_time <> inscription_time`;
}

/**
 * Staged changes whose times agree with their log positions: one that contradicts a neighbour among its key's changes
 * takes that neighbour's time. `truncations` are to be loaded after these rows. `count` says how many moved.
 */
export async function inLogOrder(
  workspace: Workspace,
  stored: VaultReader,
  rows: Sql,
  { truncations, isInOrder }: { truncations: LogPosition[]; isInOrder: boolean },
): Promise<{ rows: Sql; count: number }> {
  const { definition } = stored;
  if (definition.sequenceType === 'unknown') return { rows, count: 0 };
  const scope = stored.isNew ? NO_SCOPE : await scopeOf(workspace, stored, rows);
  if (isInOrder && !truncations.length && !(await hasStoredNear(workspace, stored, scope))) return { rows, count: 0 };
  const positions = positionsToCompare(stored, rows, truncations, scope);
  const neighbours = step(
    'with_previous_time',
    sql`select inscription_time,
          lag(inscription_time) over (partition by hash_key, era order by source_sequence, inscription_time) as previous_time
        from ${positions}`,
  );
  const { contradictions } = await oneRow(
    workspace,
    sql`select ${countIf(sql`inscription_time < previous_time`)} as contradictions from ${neighbours}`,
  );
  if (!Number(contradictions)) return { rows, count: 0 };
  const retimed = workspace.stage('retimed', movedTimes(positions));
  const time = sql`coalesce(new_time, staged.inscription_time)`;
  const keyed = step(
    'keyed_changes',
    sql`select ${hashKey(definition)} as hash_key, delivered.* from (${rows}) as delivered`,
  );
  return {
    count: Number((await oneRow(workspace, sql`select count(*) as total from ${retimed} as retimed`)).total),
    rows: sql`
      select ${list(keySlots(definition))}, ${time} as inscription_time, staged.source_sequence, is_present,
        case when is_present then ${time} end as source_time, ${time} as written_time
        ${commaThen(aliased(fieldsOf(satellitesOf(definition)), (field) => slot(field)))}
      from ${keyed} as staged
      left join ${retimed} as retimed on retimed.hash_key = staged.hash_key
        and retimed.source_sequence = staged.source_sequence and retimed.inscription_time = staged.inscription_time`,
  };
}
