import { type Definition, sequenceTypeOf } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Cell } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { asText, countIf, instant, literal, nullOf } from '../../sql/expressions.ts';
import { allOf, commaThen, list, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import { soFar } from '../../sql/windows.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { aliased, fieldsOf, keySlots, satellitesOf, slot } from '../schema/satellites.ts';

/** A place in a database's change log, and the time that goes with it. */
export interface LogPosition {
  time: Instant;
  sequence: Cell;
}

/**
 * Log positions are compared only within an era. A whole extract with no place in the log, such as a re-sync, starts
 * a new one: after a failover or a restore, the source's positions may start again.
 */
interface Scope {
  /** Whether a stored position could contradict an incoming one. */
  isNear: Sql;
  /** The eras that start among the incoming positions. */
  starts: Instant[];
}

const NO_SCOPE: Scope = { isNear: sql`false`, starts: [] };

export function positionOf(definition: Definition, { time, sequence }: LogPosition): Sql {
  return sql`select ${instant(time)} as inscription_time, ${literal(sequence, sequenceTypeOf(definition))} as source_sequence`;
}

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

/** The positions of each key's incoming changes, and the settled ones beside them: stored changes, and truncates. */
function neighbourhood(stored: VaultReader, rows: Sql, truncations: LogPosition[], { isNear, starts }: Scope): Sql {
  const { definition, isNew } = stored;
  const incoming = sql`(
    select ${hashKey(definition)} as hash_key, inscription_time, source_sequence from (${rows}) as staged
    where source_sequence is not null)`;
  const truncates = [
    ...(isNew ? [] : [extractsNear(stored, isNear)]),
    ...truncations.filter(({ sequence }) => sequence !== null).map((each) => positionOf(definition, each)),
  ];
  const settled = [
    ...(isNew ? [] : [stored.tracking(sql`${isNear} and ${stored.standingFor(incoming)}`)]),
    ...(truncates.length
      ? [
          sql`select * from (select distinct hash_key from ${incoming} as incoming) as touched cross join (${unionAll(truncates)}) as truncates`,
        ]
      : []),
  ];
  const era = list(
    [sql`0`, ...starts.map((start) => sql`case when inscription_time >= ${instant(start)} then 1 else 0 end`)],
    ' + ',
  );
  const columns = sql`hash_key, ${era} as era, inscription_time, source_sequence`;
  return unionAll([
    sql`select ${columns}, false as is_settled from ${incoming} as incoming`,
    ...settled.map((positions) => sql`select ${columns}, true as is_settled from (${positions}) as settled`),
  ]);
}

async function hasSettledNear(workspace: Workspace, stored: VaultReader, { isNear }: Scope): Promise<boolean> {
  if (stored.isNew) return false;
  const near = [stored.tracking(isNear), extractsNear(stored, isNear)];
  const rows = unionAll(near.map((positions) => sql`select 1 as one from (${positions}) as positions`));
  return (await allRows(workspace, sql`select one from (${rows}) as near limit 1`)).length > 0;
}

/** The positions that must move: back to the next settled change if they are after it, then up to the one before. */
function moved(positions: Sql): Sql {
  const ofKey = sql`partition by hash_key, era`;
  return sql`
    select distinct hash_key, inscription_time, source_sequence, mended_time from (
      select *, max(capped) over (${ofKey} order by source_sequence, capped ${soFar}) as mended_time
      from (
        select *, case when not is_settled and next_settled < inscription_time then next_settled else inscription_time end as capped
        from (
          select *, min(case when is_settled then inscription_time end)
            over (${ofKey} order by source_sequence desc, inscription_time desc ${soFar}) as next_settled
          from (${positions}) as positions
        ) as bounded
      ) as capping
    ) as raised where not is_settled and mended_time <> inscription_time`;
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
  if (isInOrder && !truncations.length && !(await hasSettledNear(workspace, stored, scope))) return { rows, count: 0 };
  const positions = neighbourhood(stored, rows, truncations, scope);
  const { contradictions } = await oneRow(
    workspace,
    sql`select ${countIf(sql`inscription_time < previous_time`)} as contradictions from (
          select inscription_time,
            lag(inscription_time) over (partition by hash_key, era order by source_sequence, inscription_time) as previous_time
          from (${positions}) as positions
        ) as neighbours`,
  );
  if (!Number(contradictions)) return { rows, count: 0 };
  const mended = workspace.stage('mended', moved(positions));
  const time = sql`coalesce(mended_time, staged.inscription_time)`;
  return {
    count: Number((await oneRow(workspace, sql`select count(*) as total from ${mended} as mended`)).total),
    rows: sql`
      select ${list(keySlots(definition))}, ${time} as inscription_time, staged.source_sequence, is_present,
        case when is_present then ${time} end as source_time, ${time} as written_time
        ${commaThen(aliased(fieldsOf(satellitesOf(definition)), (field) => slot(field)))}
      from (select ${hashKey(definition)} as hash_key, delivered.* from (${rows}) as delivered) as staged
      left join ${mended} as mended on mended.hash_key = staged.hash_key
        and mended.source_sequence = staged.source_sequence and mended.inscription_time = staged.inscription_time`,
  };
}
