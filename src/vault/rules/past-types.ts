/**
 * Rule 6 for types. A load that widens a column rewrites the stored rows, which would change past answers: the highest
 * of the integers 9 and 10 is 10, but as text it is 9. So a read of the past converts such columns back.
 */
import { type Column, type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { ColumnType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { cast, converted, instant, nullOf, zoned } from '../../sql/expressions.ts';
import { list, Sql, sql, step, table, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { TABLES } from '../log/catalog.ts';
import { logOf } from '../log/log.ts';
import { aliased, keySlots, slot } from '../schema/satellites.ts';

/** A definition whose columns have the types of a past moment. Only `versions`, `statements` and `beliefs` can read it. */
export interface PastDefinition extends Definition {
  past: {
    stored: Definition;
    knownAt: Instant;
    /** By slot, the types that a column has had since, from today's back to that of the moment. */
    types: Map<string, ColumnType[]>;
  };
}

export function hasPastTypes(definition: Definition): definition is PastDefinition {
  return 'past' in definition;
}

interface Revision {
  definition: Definition;
  /** Whether a change of type in this revision came after the moment. */
  isLater: boolean;
}

/** Every saved definition of a table, newest first. */
async function revisionsOf(workspace: Workspace, stored: Definition, knownAt: Instant): Promise<Revision[]> {
  const nextLogged = step(
    'next_logged',
    sql`select min(load_time) as next_time from (${logOf(stored)}) as entries where load_time > ${instant(knownAt)}`,
  );
  const rows = await allRows(
    workspace,
    sql`select definition, saved_at, next_time from ${table(TABLES.name)} as revisions cross join ${nextLogged} as logged
        where kind = 'table' and name = ${text(stored.name)} and revision >= ${stored.generation} and definition is not null
        order by revision desc`,
  );
  return rows.map((row) => {
    const definition: Definition = JSON.parse(String(row.definition));
    if (definition.typesSince) return { definition, isLater: definition.typesSince > knownAt };
    // The first release did not record when types changed. It saved a load's definition just after the load's time.
    const isLater = Boolean(row.next_time) && instantOf(String(row.saved_at)) >= instantOf(String(row.next_time));
    return { definition, isLater };
  });
}

function typesBackTo(column: Column, revisions: Revision[]): ColumnType[] {
  const types = [column.type];
  let isLater = true;
  for (const revision of revisions) {
    const old = revision.definition.columns.find(({ vaultName }) => vaultName === column.vaultName);
    if (!old) break;
    if (old.type !== types.at(-1)) {
      if (!isLater) break;
      types.push(old.type);
    }
    isLater = revision.isLater;
  }
  return types;
}

/** The definition with which to read a table as it was known at a moment: `stored` itself, if no type has changed since. */
export async function definitionKnownAt(
  workspace: Workspace,
  stored: Definition,
  knownAt: Instant,
): Promise<Definition> {
  if (stored.typesSince && stored.typesSince <= knownAt) return stored;
  const revisions = await revisionsOf(workspace, stored, knownAt);
  const types = new Map(stored.columns.map((column) => [column.slot, typesBackTo(column, revisions)]));
  if ([...keyOf(stored), ...valuesOf(stored)].every(({ slot }) => types.get(slot)?.length === 1)) return stored;
  const columns = stored.columns.map((column) => ({ ...column, type: types.get(column.slot)?.at(-1) ?? column.type }));
  const past: PastDefinition = { ...stored, columns, past: { stored, knownAt, types } };
  return past;
}

/** Undoes `converted`, for a value that had the type `to` before. */
function convertedBack(value: Sql, from: ColumnType, to: ColumnType, zone: string): Sql {
  if (to === 'unknown') return nullOf(to);
  if (from === 'text' && to === 'timestamptz') return zoned(cast(value, 'timestamp'), 'UTC');
  if (from === 'text' && to === 'binary') return new Sql((dialect) => dialect.bytes(value.render(dialect)));
  return converted(value, from, to, zone);
}

/** Reads rows in their stored types. It must return nothing that became known after `moment`, which may not fit the past types. */
export type PastRead = (stored: Definition, moment: Instant, where: Sql) => Sql;

/** Gives rows the types of a past definition. They have the key and values in their slots, and the `others` columns. */
export function inPastTypes(
  { past: { stored, knownAt, types }, timezone }: PastDefinition,
  where: Sql,
  others: Sql[],
  read: PastRead,
): Sql {
  const typesOf = (column: Column) => types.get(column.slot) ?? [column.type];
  const isKeyRetyped = keyOf(stored).some((column) => typesOf(column).length > 1);
  const known = step('known_in_stored_types', read(stored, knownAt, isKeyRetyped ? sql`true` : where));
  // An engine may move a cast below the filter that leaves out later rows, and fail on a value such as A7. It cannot
  // move one that depends on a window.
  const counted = step(
    'known_rows',
    sql`select *, count(*) over (partition by ${list(keySlots(stored))}) as key_rows from ${known}`,
  );
  const columns = aliased([...keyOf(stored), ...valuesOf(stored)], (column) => {
    const chain = typesOf(column);
    if (chain.length === 1) return slot(column);
    const value = chain
      .slice(1)
      .reduce((wider, type, at) => convertedBack(wider, chain[at] ?? type, type, timezone), slot(column));
    return sql`case when key_rows > 0 then ${value} end`;
  });
  const retyped = step('known_in_past_types', sql`select ${list([...columns, ...others])} from ${counted}`);
  return sql`select * from ${retyped} where ${isKeyRetyped ? where : sql`true`}`;
}
