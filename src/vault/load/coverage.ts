/** Works out which scope values an incoming extract covers, and keeps its comparison within them. See rule 7. */

import { scopeOf } from '../../model/defining/scope.ts';
import type { Column, Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Workspace } from '../../sql/engine.ts';
import { instant, literal, matches } from '../../sql/expressions.ts';
import { allOf, anyOf, labelled, list, Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import type { LogHead } from '../log/head.ts';
import { coveredPeriods, isWithinPeriod, scopeValue } from '../rules/coverage.ts';
import { VaultReader } from '../rules/reader.ts';
import { slot, slots } from '../schema/satellites.ts';
import { coverageSpec } from '../schema/tables.ts';
import { shown } from './duplicates.ts';
import type { Delivered, StatedValues } from './stage.ts';

function sameScope(definition: Definition, prefix: string, otherPrefix: string): Sql {
  return allOf(
    scopeOf(definition).map((column) => matches(slot(column, prefix), slot(column, otherPrefix), column.type)),
  );
}

/** Refuses a delivery that has a row outside its stated coverage. */
export async function refuseUncovered(workspace: Workspace, definition: Definition, delivered: Delivered, rows: Sql) {
  const stated = delivered.covers instanceof Map ? delivered.covers : undefined;
  const columns = scopeOf(definition).filter((column) => stated?.has(column.slot));
  if (!columns.length) return;
  const cellsOf = (column: Column) => stated?.get(column.slot) ?? [];
  const isAmongStated = (column: Column) =>
    anyOf(cellsOf(column).map((cell) => sql`${slot(column)} is not distinct from ${literal(cell, column.type)}`));
  const outside = sql`select ${list(slots(columns))} from ${step('staged', rows)} where not ${allOf(columns.map(isAmongStated))} limit 1`;
  const [row] = await allRows(workspace, labelled('find uncovered rows', outside));
  if (!row) return;
  const has = columns.map((column) => `${column.name} ${shown(row[column.slot])}`).join(', ');
  const said = columns.map((column) => `${column.name} ${cellsOf(column).map(shown).join(' and ')}`).join(', ');
  throw new RirekiError(
    'bad_input',
    `it has a row with ${has}, but is said to cover only ${said}. Nothing was loaded. Correct --covers, or the name of its folder.`,
  );
}

/** The stated values of each scope column, combined with those that the rows have in the other scope columns. */
function scopeValues(definition: Definition, stated: StatedValues | undefined, rows: Sql): Sql {
  const scope = scopeOf(definition);
  const others = scope.filter((column) => !stated?.has(column.slot));
  const sources = scope.flatMap((column) => {
    const values = stated
      ?.get(column.slot)
      ?.map((cell) => sql`select ${literal(cell, column.type)} as ${slot(column)}`);
    return values ? [step('stated_values', unionAll(values))] : [];
  });
  if (others.length) sources.push(step('values_in_rows', sql`select distinct ${list(slots(others))} from ${rows}`));
  return sql`select ${list(slots(scope))} from ${list(sources, ' cross join ')}`;
}

/**
 * A work table with the covered values, in the scope's slots, or nothing if the delivery is no extract of a part. An
 * erased key's row still covers its value, unless that value would then be the only trace of the key.
 */
export function stageCovered(
  workspace: Workspace,
  stored: VaultReader,
  { kind, covers }: Delivered,
  rows: { all: Sql; allowed: Sql; erased?: Sql },
): Sql | undefined {
  const { definition } = stored;
  if (kind !== 'extract' || covers === 'all' || !scopeOf(definition).length) return undefined;
  const values = scopeValues(definition, covers, step('staged', rows.all));
  if (!rows.erased) return workspace.stage('covered', values);
  const isIn = (keys: Sql) =>
    sql`exists (select 1 from ${keys} as keyed where ${sameScope(definition, 'keyed.', 'covered.')})`;
  return workspace.stage(
    'covered',
    sql`select * from ${step('scope_values', values)} as covered
    where not ${isIn(rows.erased)} or ${isIn(stored.latest())} or ${isIn(step('allowed', rows.allowed))}`,
  );
}

/** A step with those of some `keys`, a table or step with their slots, that have one of the `covered` values. */
export function withinCoverage(definition: Definition, keys: Sql, covered: Sql | undefined): Sql {
  if (!covered) return keys;
  const scope = scopeOf(definition);
  const joinedOn = (condition: Sql) =>
    sql`select keyed.* from ${keys} as keyed join ${covered} as covered on ${condition}`;
  const isSame = sameScope(definition, 'keyed.', 'covered.');
  // Only a join on `=` skips the blocks of other scope values. So the rare values with a null get a join of their own.
  const isEqual = allOf(scope.map((column) => sql`${slot(column, 'keyed.')} = ${slot(column, 'covered.')}`));
  const hasNull = anyOf(scope.map((column) => sql`${slot(column, 'covered.')} is null`));
  const nullsApart = unionAll([joinedOn(isEqual), sql`${joinedOn(isSame)} where ${hasNull}`]);
  return step(
    'within_coverage',
    new Sql((dialect) => (dialect.capabilities.joinsOnNulls ? nullsApart : joinedOn(isSame)).render(dialect)),
  );
}

const asText = (definition: Definition, covered: Sql) =>
  step('covered_values', sql`select ${scopeValue(definition)} as scope_value from ${covered}`);

export interface OverlappingExtract {
  source: string;
  asOf: Instant;
}

/** The standing extracts that meet a condition on the log and cover any of the `covered` values, newest first. */
export async function overlappingExtracts(
  workspace: Workspace,
  stored: VaultReader,
  covered: Sql | undefined,
  among: Sql,
): Promise<OverlappingExtract[]> {
  if (stored.isNew) return [];
  const extracts = step('extracts', stored.extracts(among));
  const found = sql`select source, inscription_time from ${extracts}`;
  const periods = (values: Sql) =>
    step('periods', sql`select distinct covered_from, covered_until from ${coveredPeriods(stored, values)}`);
  const overlapping = covered
    ? unionAll([
        sql`${found} where not is_part`,
        sql`${found} cross join ${periods(asText(stored.definition, covered))} where ${isWithinPeriod}`,
      ])
    : found;
  const query = sql`select distinct * from ${step('overlapping', overlapping)} order by inscription_time desc`;
  const rows = await allRows(workspace, labelled('find overlapping extracts', query));
  return rows.map((row) => ({ source: String(row.source), asOf: instantOf(String(row.inscription_time)) }));
}

/** Extracts of other parts of the table do not keep this one's keys from being appended. */
export async function logHeadWithin(
  workspace: Workspace,
  stored: VaultReader,
  { asOf }: Delivered,
  logHead: LogHead,
  covered: Sql | undefined,
): Promise<LogHead> {
  if (!covered || !asOf || asOf > (logHead.newestExtract ?? '')) return logHead;
  const [newest] = await overlappingExtracts(workspace, stored, covered, sql`as_of >= ${instant(asOf)}`);
  return { ...logHead, newestExtract: newest?.asOf };
}

/** Records how the `covered` values differ from those of the previous extract of a part. */
export function coverageInsert(definition: Definition, covered: Sql, loadId: number, loadTime: Instant): Write {
  const both = unionAll([
    sql`select scope_value, 1 as weight from ${asText(definition, covered)}`,
    sql`select scope_value, case when is_covered then -1 else 1 end from ${new VaultReader(definition).coverage()} as coverage`,
  ]);
  return insertion(
    coverageSpec(definition),
    sql`select scope_value, sum(weight) > 0, ${loadId}, ${instant(loadTime)}
    from ${step('new_and_old', both)} group by scope_value having sum(weight) <> 0`,
  );
}
