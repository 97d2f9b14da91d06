/**
 * Finds the scope values whose extracts are missing, in a table whose extracts each cover only a part of it. A value is
 * expected from the first extract that covered it. Times are in milliseconds since 1970.
 *
 *   day       1  2  3  4  5
 *   branch=1  x  x  x  .  x
 *   branch=2  x  .  x  .  x     has a gap on day 2
 *   branch=3  .  x  .  .  .     has a gap from day 3 on, which has not ended
 *
 * No extract at all came on day 4. That is one gap of the whole table, and is not repeated for each value.
 */

import { scopeOf } from '../../model/defining/scope.ts';
import type { Definition } from '../../model/definition.ts';
import { isTime } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { labelled, sql, step } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { VaultReader } from '../../vault/rules/reader.ts';
import { millisecondsOf, type Schedule } from './schedule.ts';

/** Some scope values that were covered by the extract as of `before`, and then not until `after`, if at all. */
export interface MissingValues {
  /** Each is written as the coverage table stores it. `scopeInWords` makes it readable. */
  values: string[];
  before: number;
  after?: number;
}

interface Extract {
  loadId: number;
  asOf: number;
}

/** Whether every scope value is expected in every delivery. A scope of dates is a moving window, so by default it is not. */
export function expectsEachValue(definition: Definition, covers: 'each' | 'any' | undefined): boolean {
  const scope = scopeOf(definition);
  return scope.length > 0 && (covers ? covers === 'each' : !scope.some(({ type }) => isTime(type)));
}

/** Turns a stored value such as `east|12` into `region=east/branch=12`. See `keyText` for its escapes. */
export function scopeInWords(definition: Definition, value: string): string {
  const parts = [...`${value}|`.matchAll(/((?:\\.|[^\\|])*)\|/gs)].map(([, part = '']) =>
    part === '\\N' ? '(null)' : part.replace(/\\(.)/gs, '$1'),
  );
  return scopeOf(definition)
    .map(({ name }, at) => `${name}=${parts[at]}`)
    .join('/');
}

/** Returns the index of the first item that passes a test, which every later item must pass too. */
function firstIndex<T>(items: T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Groups the scope values by the loads at which their coverage started and ended. The key `1,4,6` stands for values that
 * loads 1 to 3 covered, and every load from 6 on. Values that always come together are then examined only once.
 */
async function valuesByCoverage(workspace: Workspace, vault: VaultReader): Promise<Map<string, string[]>> {
  const changes = sql`select scope_value, load_id from ${vault.coverage()} as coverage order by load_id`;
  const loadsByValue = new Map<string, string>();
  for await (const batch of (await workspace.query(labelled('read coverage', changes))).batches) {
    for (const [value, loadId] of batch) {
      const earlier = loadsByValue.get(String(value));
      loadsByValue.set(String(value), earlier ? `${earlier},${loadId}` : String(loadId));
    }
  }
  const groups = new Map<string, string[]>();
  for (const [value, loads] of loadsByValue) {
    if (!groups.has(loads)) groups.set(loads, []);
    groups.get(loads)?.push(value);
  }
  return groups;
}

/** Returns the as-ofs of the `parts`, which are in load order, that were loaded while the `changes` had a value covered. */
function coveredAsOfs(parts: Extract[], changes: number[]): number[] {
  const places = changes.map((loadId) => firstIndex(parts, (part) => part.loadId >= loadId));
  return places.flatMap((start, at) => (at % 2 ? [] : parts.slice(start, places[at + 1]).map(({ asOf }) => asOf)));
}

/** Whether a value that had no extract between two as-ofs has a gap other than one of the whole table. */
function hasOwnGap(schedule: Schedule, all: number[], before: number, after: number | undefined): boolean {
  if (after !== undefined && schedule.firstMissing(before, after) === undefined) return false;
  const at = firstIndex(all, (asOf) => schedule.isLaterDelivery(before, asOf));
  const [previous = before, next] = [all[at - 1], all[at]];
  if (next === undefined) return false;
  return (
    after === undefined || schedule.isLaterDelivery(next, after) || schedule.firstMissing(previous, next) === undefined
  );
}

/** This reads the table's coverage, which is in the vault. */
export async function missingValues(
  workspace: Workspace,
  definition: Definition,
  schedule: Schedule,
): Promise<MissingValues[]> {
  const vault = new VaultReader(definition);
  const rows = await allRows(
    workspace,
    sql`select load_id, inscription_time, case when is_part then 'part' else 'all' end as coverage
        from ${step('extracts', vault.extracts())} order by load_id`,
  );
  const extractsOf = (coverage: string): Extract[] =>
    rows
      .filter((row) => row.coverage === coverage)
      .map((row) => ({ loadId: Number(row.load_id), asOf: millisecondsOf(row.inscription_time) }));
  const inOrder = (times: number[]) => times.sort((a, b) => a - b);
  const [parts, wholes] = [extractsOf('part'), extractsOf('all').map(({ asOf }) => asOf)];
  const all = inOrder([...parts.map(({ asOf }) => asOf), ...wholes]);

  const missing: MissingValues[] = [];
  for (const [changes, values] of await valuesByCoverage(workspace, vault)) {
    const own = inOrder(coveredAsOfs(parts, changes.split(',').map(Number)));
    // A whole extract covers every value, but does not show that a value was expected yet.
    const asOfs = inOrder([...own, ...wholes.filter((asOf) => asOf > (own[0] ?? Infinity))]);
    for (const [at, before] of asOfs.entries()) {
      const after = asOfs[at + 1];
      if (hasOwnGap(schedule, all, before, after)) missing.push({ values, before, after });
    }
  }
  return missing;
}
