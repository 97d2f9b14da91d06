/** Checks that the vault holds the rows that the log says were written, less those that it says were erased. */
import type { Definition } from '../../../model/definition.ts';
import { type Instant, instantOf } from '../../../model/time.ts';
import { counted, grouped } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { sql, table, text, unionAll } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { logOf } from '../../log/log.ts';
import { GHOST } from '../../pit/rows.ts';
import { statementSpecs } from '../../schema/tables.ts';

const LOADS_SHOWN = 5;

interface Logged {
  action: string;
  loadId: number;
  time: Instant;
  written: Record<string, number>;
}

interface Tally {
  label: string;
  logged: number;
  found: number;
}

/** What is wrong with one table, given how many rows it has for each load time. */
function faultOf(name: string, log: Logged[], found: Map<Instant, number>): string | undefined {
  // A rebuild that wrote the table anew counted all its rows.
  const baseline = log.findLast(({ action, written }) => action === 'rebuild' && name in written);
  const since = log.filter(({ time }) => !baseline || time > baseline.time);
  const loads = since.filter(({ action }) => ['load', 'amend', 'undo'].includes(action));
  const isLogged = new Set(loads.map(({ time }) => time));
  const total = (counts: number[]) => counts.reduce((sum, count) => sum + count, 0);
  const foundWhere = (holds: (time: Instant) => boolean) =>
    total([...found].flatMap(([time, count]) => (holds(time) ? [count] : [])));
  const isBefore = (time: Instant) => baseline !== undefined && time <= baseline.time;
  const tallies: Tally[] = [
    { label: 'the rebuild', logged: baseline?.written[name] ?? 0, found: foundWhere(isBefore) },
    ...loads.map(({ action, loadId, time, written }) => ({
      label: `${action === 'undo' ? 'the undo of ' : ''}load ${loadId}`,
      logged: written[name] ?? 0,
      found: found.get(time) ?? 0,
    })),
    { label: 'no logged load', logged: 0, found: foundWhere((time) => !isBefore(time) && !isLogged.has(time)) },
  ];
  // An erasure does not say which loads its rows came from, since that would tell when the key changed.
  const erased = total(since.flatMap(({ action, written }) => (action === 'erase' ? [-(written[name] ?? 0)] : [])));
  const uneven = tallies.filter(({ logged, found }) => logged !== found);
  const lacking = total(uneven.map(({ logged, found }) => logged - found));
  if (lacking === erased && uneven.every(({ logged, found }) => found < logged)) return undefined;
  const details = uneven
    .slice(0, LOADS_SHOWN)
    .map(
      ({ label, logged, found }) =>
        `${counted(found, 'row')} of ${label}${logged ? `, which wrote ${grouped(logged)}` : ''}`,
    );
  if (uneven.length > LOADS_SHOWN) details.push(`and ${uneven.length - LOADS_SHOWN} more`);
  if (erased) details.push(`erasures removed ${grouped(erased)}`);
  return `does not hold what the log says: ${details.join('; ')}`;
}

/** Each table's fault, if it has one. */
export async function countFaults(workspace: Workspace, definition: Definition): Promise<[string, string][]> {
  const names = statementSpecs(definition).map(({ name }) => name);
  const entries = await allRows(
    workspace,
    sql`select action, load_id, load_time, rows_written from (${logOf(definition)}) as entries
        where rows_written is not null order by load_time`,
  );
  const log = entries.map((row) => ({
    action: String(row.action),
    loadId: Number(row.load_id),
    time: instantOf(String(row.load_time)),
    written: JSON.parse(String(row.rows_written)),
  }));
  const byLoad = (name: string) =>
    sql`select ${text(name)} as part, load_time, count(*) as found from ${table(name)} where load_id <> ${GHOST} group by load_time`;
  const counts = await allRows(workspace, unionAll(names.map(byLoad)));
  return names.flatMap((name): [string, string][] => {
    const own = counts.filter(({ part }) => part === name);
    const found = new Map(own.map((row) => [instantOf(row.load_time ?? '9999-12-31'), Number(row.found)]));
    const fault = faultOf(name, log, found);
    return fault ? [[name, fault]] : [];
  });
}
