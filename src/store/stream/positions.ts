/**
 * Reads and saves how far each table has read PostgreSQL's log. A load stores its position in the load log. When the
 * source's log holds nothing for a table there is no load, so that progress is saved in `rireki_positions`. The slot is
 * never advanced past these positions. A slot that is further on therefore shows that the history was restored, or that
 * a load was undone.
 */
import type { Definition } from '../../model/definition.ts';
import { SNAPSHOT_PREFIX } from '../../model/resync.ts';
import { instantOf } from '../../model/time.ts';
import type { Resync } from '../../sources/cdc/log/position.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, instant } from '../../sql/expressions.ts';
import { list, sql, step, table, text, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { deletion, insertion } from '../../sql/writes.ts';
import { LOG, withUndoTimes } from '../../vault/log/log.ts';
import type { Session } from '../session.ts';

const POSITIONS: TableSpec = {
  name: 'rireki_positions',
  columns: [
    { name: 'table_name', type: 'text' },
    { name: 'generation', type: 'integer' },
    // The row counts only while this is the table's newest standing load from its stream.
    { name: 'after_load_id', type: 'integer' },
    { name: 'source_position', type: 'text' },
    { name: 'saved_at', type: 'timestamp' },
  ],
};

export interface StoredPosition {
  generation: number;
  /** The newest standing load from the stream. */
  loadId: number;
  position: string;
  /** How many loads from the stream have been undone. */
  undone: number;
  /** How many had been undone before the load `loadId`. Release 0.1 did not store this count in its positions. */
  undoneEarlier: number;
  /** The extracts that were loaded from the live table by other means than the stream. */
  resyncs: Resync[];
}

type Logged = Pick<Definition, 'name' | 'generation'>;

const isAmong = (names: string[]) => sql`table_name in (${list(names.map(text))})`;

async function positionsExist(workspace: Workspace): Promise<boolean> {
  return (await workspace.columnsOf([POSITIONS.name])).size > 0;
}

/**
 * Returns each table's position from the load log alone. A table that has no standing load from a stream is left out.
 */
export async function loggedPositions(workspace: Workspace, tables: Logged[]): Promise<Map<string, StoredPosition>> {
  const positions = new Map<string, StoredPosition>();
  if (!tables.length) return positions;
  const entries = step(
    'loads',
    sql`select table_name, generation, load_id, as_of as extract_time, source_position as stored_position,
          source as source_name, undone_at is not null as is_undone, coalesce(undone_at, load_time) as changed_at
        from ${withUndoTimes(table(LOG.name))} as entries where ${isAmong(tables.map(({ name }) => name))} and action = 'load'`,
  );
  const loads = step(
    'stream_loads',
    sql`select *, case when is_undone then 'undone'
          when stored_position like ${text(`${SNAPSHOT_PREFIX}%`)} then 'resync' else 'stream' end as kind
        from ${entries} where stored_position is not null or is_undone and source_name like 'replication:%'`,
  );
  const ranked = step(
    'ranked_loads',
    sql`select *, row_number() over (partition by table_name, generation, kind order by load_id desc) as recency from ${loads}`,
  );
  const rows = await allRows(
    workspace,
    sql`select * from ${ranked} where recency = 1 or kind <> 'stream' order by load_id`,
  );
  for (const { name, generation } of tables) {
    const own = rows.filter((row) => row.table_name === name && Number(row.generation) === generation);
    const resyncs = own.filter(({ kind, extract_time }) => kind === 'resync' && extract_time);
    const last = own.find(({ kind }) => kind === 'stream');
    if (!last) continue;
    const undos = own.filter(({ kind }) => kind === 'undone').map((row) => instantOf(String(row.changed_at)));
    positions.set(name, {
      generation,
      loadId: Number(last.load_id),
      position: String(last.stored_position),
      undone: undos.length,
      undoneEarlier: undos.filter((time) => time < instantOf(String(last.changed_at))).length,
      resyncs: resyncs.map((row) => ({
        asOf: instantOf(String(row.extract_time)),
        snapshot: String(row.stored_position).slice(SNAPSHOT_PREFIX.length),
      })),
    });
  }
  return positions;
}

/** Returns each table's position, including the progress that was saved after its last load. */
export async function storedPositions(workspace: Workspace, tables: Logged[]): Promise<Map<string, StoredPosition>> {
  const positions = await loggedPositions(workspace, tables);
  if (!positions.size || !(await positionsExist(workspace))) return positions;
  for (const row of await allRows(workspace, sql`select * from ${table(POSITIONS.name)} order by saved_at`)) {
    const stored = positions.get(String(row.table_name));
    if (stored?.generation === Number(row.generation) && stored.loadId === Number(row.after_load_id))
      stored.position = String(row.source_position);
  }
  return positions;
}

/**
 * Returns the last position that each table ever stored, even in a load that was undone or a history that was dropped.
 */
export async function formerPositions(workspace: Workspace, names: string[]): Promise<Map<string, string>> {
  if (!names.length) return new Map();
  const ranked = step(
    'ranked_loads',
    sql`select table_name, source_position, row_number() over (partition by table_name order by load_time desc) as recency
        from ${table(LOG.name)} where ${isAmong(names)} and source like 'replication:%' and source_position is not null`,
  );
  const rows = await allRows(workspace, sql`select * from ${ranked} where recency = 1`);
  return new Map(rows.map((row) => [String(row.table_name), String(row.source_position)]));
}

/** Records, for all these tables at once, progress that made no load. */
export async function savePositions(session: Session, positions: Map<string, StoredPosition>): Promise<void> {
  if (!positions.size) return;
  await session.write({ locks: [POSITIONS.name] }, async (turn) => {
    if (!(await positionsExist(turn))) await turn.alter([{ kind: 'create table', table: POSITIONS }]);
    const { now } = await oneRow(turn, sql`select ${clock} as now`);
    const savedAt = instant(instantOf(String(now)));
    const rows = [...positions].map(
      ([name, { generation, loadId, position }]) =>
        sql`select ${text(name)}, ${generation}, ${loadId}, ${text(position)}, ${savedAt}`,
    );
    await turn.commit({
      log: insertion(POSITIONS, unionAll(rows)),
      derived: [deletion(POSITIONS.name, sql`${isAmong([...positions.keys()])} and saved_at <> ${savedAt}`)],
    });
  });
}
