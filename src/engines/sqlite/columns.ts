/**
 * The types of a SQLite query's columns. SQLite lets a column hold any kind of value, whatever it is declared as, so the
 * kinds that it does hold decide, and the declared type only refines them.
 */
import type { ColumnType } from '../../model/types.ts';
import { raw, Sql, sql } from '../../sql/fragment.ts';
import type { ForeignColumn } from '../../sql/source.ts';
import { inUtc } from './dialect.ts';

/** Each kind is an SQL condition on a value `v`. An integer counts as a `flag` if it is 0 or 1. */
const KINDS = {
  flag: (v: string) => `typeof(${v}) = 'integer' and ${v} in (0, 1)`,
  integer: (v: string) => `typeof(${v}) = 'integer'`,
  real: (v: string) => `typeof(${v}) = 'real'`,
  text: (v: string) => `typeof(${v}) = 'text'`,
  blob: (v: string) => `typeof(${v}) = 'blob'`,
};
type Kind = keyof typeof KINDS;

/** An aggregate of the kinds of value in a column, such as `integer,text`. */
export function kindsIn(column: string): string {
  const cases = Object.entries(KINDS).map(([kind, holds]) => `when ${holds(column)} then '${kind}'`);
  return `group_concat(distinct case ${cases.join(' ')} end)`;
}

type Typing = Pick<ForeignColumn, 'type' | 'infers' | 'isNumber' | 'isUnsizedDecimal'>;

/** For a column with no values. These are SQLite's own rules of affinity, and its users' custom for booleans. */
function declaredType(declared: string): ColumnType {
  if (/bool/i.test(declared)) return 'boolean';
  if (/int/i.test(declared)) return 'integer';
  if (/char|clob|text/i.test(declared)) return 'text';
  return /real|floa|doub/i.test(declared) ? 'float' : 'unknown';
}

function typingOf(declared: string, kinds: Kind[]): Typing {
  const only = (...allowed: Kind[]) => kinds.every((kind) => allowed.includes(kind));
  const numbers: Typing = { type: 'text', infers: 'anything', isNumber: sql`true` };
  if (!kinds.length) return { type: declaredType(declared) };
  if (kinds.includes('blob')) return only('blob') ? { type: 'binary' } : {};
  if (only('flag') && /bool/i.test(declared)) return { type: 'boolean' };
  if (only('flag', 'integer', 'real') && /dec|num|money/i.test(declared)) return { ...numbers, isUnsizedDecimal: true };
  if (only('flag', 'integer')) return { type: 'integer' };
  if (only('real')) return { type: 'float' };
  if (only('flag', 'integer', 'real')) return numbers;
  if (only('text') && /date|time/i.test(declared)) return { type: 'text', infers: 'times' };
  // Numbers among text, as where an import has left '' for null, are typed as they would be in a CSV file.
  return only('text') && declaredType(declared) !== 'integer' && declaredType(declared) !== 'float'
    ? { type: 'text' }
    : { type: 'text', infers: 'anything' };
}

/** How `since` compares a column that is delivered as text. A value that is no time becomes null, and is always read. */
function orderOf(kinds: Kind[]): ForeignColumn['order'] {
  if (kinds.includes('blob')) return undefined;
  if (kinds.length && !kinds.includes('text')) return { type: 'float', of: (column) => column };
  return {
    type: 'timestamptz',
    of: (column) =>
      sql`case when ${column} glob ${raw("'[0-9][0-9][0-9][0-9]-*'")} then ${new Sql((dialect) => inUtc(column.render(dialect)))} end`,
  };
}

/** `found` is the value of `kindsIn`. */
export function columnOf(name: string, declared: string, found: string | null): ForeignColumn {
  const kinds = (found?.split(',') ?? []) as Kind[];
  const typing = typingOf(declared, kinds);
  return {
    name,
    nativeType: typing.type ? declared.toLowerCase() || typing.type : 'blob mixed with other values',
    ...typing,
    order: typing.type === 'text' || typing.type === 'unknown' ? orderOf(kinds) : undefined,
    read: (column) => column,
  };
}
