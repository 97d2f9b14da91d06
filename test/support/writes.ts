import { sql } from '../../src/sql/fragment.ts';

/** A write for `turn.commit` that adds a query's rows to the named columns of a table. */
export const insertInto = (table, columns, rows) => ({ verb: 'insert', table, columns, rows });

/** Adds a number to a table whose column is `n`. */
export const insert = (n, table = 'numbers') => insertInto(table, ['n'], sql`select ${n}`);
