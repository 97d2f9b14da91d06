/**
 * A change to the rows of one of our tables, as data. Engines can tell its table and add a condition to it without
 * parsing SQL. `statementOf` writes it out.
 */
import { identifier, labelled, list, Sql, sql, table } from './fragment.ts';
import type { TableSpec } from './schema.ts';

/** In a write that has a `patch`, expressions call the table `stored` and the rows of that query `patch`. */
export type Write = { table: string } & (
  | { verb: 'insert'; columns: string[]; rows: Sql }
  | { verb: 'delete'; patch?: Sql; where: Sql }
  | { verb: 'update'; patch?: Sql; set: [column: string, value: Sql][]; where: Sql }
  /** `actions` are its `when …` clauses. */
  | { verb: 'merge'; patch: Sql; on: Sql; actions: Sql[] }
);

/** `rows` has the table's columns, in the order of `spec`. */
export function insertion(spec: Pick<TableSpec, 'name' | 'columns'>, rows: Sql): Write {
  return { verb: 'insert', table: spec.name, columns: spec.columns.map(({ name }) => name), rows };
}

export function deletion(name: string, where: Sql): Write {
  return { verb: 'delete', table: name, where };
}

export function update(name: string, set: Record<string, Sql>, where: Sql): Write {
  return { verb: 'update', table: name, set: Object.entries(set), where };
}

export function assignments(set: [string, Sql][]): Sql {
  return list(set.map(([column, value]) => sql`${identifier(column)} = ${value}`));
}

function bodyOf(write: Write): Sql {
  const target = table(write.table);
  switch (write.verb) {
    case 'insert':
      return sql`insert into ${target} (${list(write.columns.map(identifier))}) ${write.rows}`;
    case 'delete': {
      const { patch, where } = write;
      if (!patch) return sql`delete from ${target} where ${where}`;
      const byJoin = sql`delete from ${target} as stored using (${patch}) as patch where ${where}`;
      const byExists = sql`delete from ${target} as stored where exists (select 1 from (${patch}) as patch where ${where})`;
      return new Sql((dialect) => (dialect.capabilities.deletesByJoin ? byJoin : byExists).render(dialect));
    }
    case 'update':
      return write.patch
        ? sql`update ${target} as stored set ${assignments(write.set)} from (${write.patch}) as patch where ${write.where}`
        : sql`update ${target} set ${assignments(write.set)} where ${write.where}`;
    case 'merge':
      return sql`merge into ${target} as stored using (${write.patch}) as patch on ${write.on} ${list(write.actions, ' ')}`;
  }
}

const LABELS = { insert: 'insert into', delete: 'delete from', update: 'update', merge: 'merge into' };

export function statementOf(write: Write): Sql {
  return labelled(`${LABELS[write.verb]} ${write.table}`, bodyOf(write));
}
