import type { NamedType } from '../model/types.ts';
import type { Dialect } from './dialect.ts';
import { matches, nullOf } from './expressions.ts';
import { allOf, identifier, list, type Sql, sql, unionAll } from './fragment.ts';
import type { TableSpec } from './schema.ts';
import { assignments, insertion, type Write } from './writes.ts';

/** Changes to a derived table. Each query names its columns as the table does. No key is both removed and amended. */
export interface Patch {
  key: NamedType[];
  /** The keys whose rows are deleted. Each must appear once. */
  removed?: Sql;
  /** New values for some `columns`. `among` is a condition on `stored` that picks the one row of each key to update. */
  amended?: { rows: Sql; columns: string[]; among: Sql };
  added?: Sql;
}

/** Two patches that share no key, as one. Only one of them may amend rows. */
export function united(a: Patch, b: Patch): Patch {
  const both = (x?: Sql, y?: Sql) => (x && y ? unionAll([x, y]) : (x ?? y));
  return {
    key: a.key,
    removed: both(a.removed, b.removed),
    amended: a.amended ?? b.amended,
    added: both(a.added, b.added),
  };
}

/**
 * Whether two rows have the same key. A key of one column is never null, so it can use plain equality, which joins
 * faster.
 */
export function sameKey(key: readonly NamedType[], left: Sql, right: Sql): Sql {
  return allOf(
    key.map(({ name, type }) => {
      const [a, b] = [sql`${left}.${identifier(name)}`, sql`${right}.${identifier(name)}`];
      return key.length === 1 ? sql`${a} = ${b}` : matches(a, b, type);
    }),
  );
}

/** A query that has these columns and no rows. */
export function noRows(columns: readonly NamedType[]): Sql {
  const nulls = columns.map(({ name, type }) => sql`${nullOf(type)} as ${identifier(name)}`);
  return sql`select * from (select ${list(nulls)}) as no_rows where false`;
}

const fromPatch = (columns: string[]) => columns.map((name): [string, Sql] => [name, sql`patch.${identifier(name)}`]);

function asMerge(spec: TableSpec, { key, removed, amended, added }: Patch): Write {
  const names = spec.columns.map(({ name }) => name);
  const keyNames = key.map(({ name }) => name);
  const padded = (step: number, rows: Sql, given: string[]) => {
    const columns = spec.columns.map(({ name, type }) =>
      given.includes(name) ? identifier(name) : sql`${nullOf(type)} as ${identifier(name)}`,
    );
    return sql`select ${step} as rireki_step, ${list(columns)} from (${rows}) as step_rows`;
  };
  const steps = [
    removed && padded(1, removed, keyNames),
    amended && padded(2, amended.rows, [...keyNames, ...amended.columns]),
    added && padded(3, added, names),
  ];
  const isAmended = sql`rireki_step = 2 and ${amended?.among ?? sql`false`}`;
  const values = list(names.map((name) => sql`patch.${identifier(name)}`));
  return {
    verb: 'merge',
    table: spec.name,
    patch: unionAll(steps.filter((step) => step !== undefined)),
    on: sql`${sameKey(key, sql`stored`, sql`patch`)} and ${removed ? sql`(rireki_step = 1 or ${isAmended})` : isAmended}`,
    actions: [
      sql`when matched and rireki_step = 1 then delete`,
      ...(amended ? [sql`when matched then update set ${assignments(fromPatch(amended.columns))}`] : []),
      sql`when not matched and rireki_step = 3 then insert (${list(names.map(identifier))}) values (${values})`,
    ],
  };
}

/** The writes that apply a patch. Where no transaction holds several together, it is one `merge`. */
export function patchStatements(spec: TableSpec, patch: Patch, dialect: Dialect): Write[] {
  const { removed, amended, added } = patch;
  if (dialect.capabilities.patchesByMerge && (removed || amended)) return [asMerge(spec, patch)];
  const isSame = sameKey(patch.key, sql`stored`, sql`patch`);
  const writes: Write[] = [];
  if (removed) writes.push({ verb: 'delete', table: spec.name, patch: removed, where: isSame });
  if (amended) {
    const where = sql`${isSame} and ${amended.among}`;
    writes.push({ verb: 'update', table: spec.name, patch: amended.rows, set: fromPatch(amended.columns), where });
  }
  if (added) writes.push(insertion(spec, added));
  return writes;
}
