import type { Definition } from '../model/definition.ts';
import { RirekiError } from '../model/errors.ts';
import { counted } from '../model/words.ts';
import { identifier, list, raw, Sql, sql } from '../sql/fragment.ts';
import { allTokensOf, wordsIn } from '../sql/text/tokens.ts';
import { bare, type QueryWord, tokensOf } from '../sql/text/users-sql.ts';
import { currentRows, historyRows } from '../vault/rules/from-vault.ts';
import { physicalName } from '../vault/schema/satellites.ts';
import { knownVersions, type TableAsKnown } from './table-as-known.ts';

const namesOf = ({ name }: Definition) => [physicalName(name, 'history'), physicalName(name, 'current')] as const;

/**
 * The tables whose `*_history` or `*_current` a query may name. Quoted text is searched too, as in DuckDB's
 * `query_table('bids_history')`, because a table that was overlooked would silently be read as it is today.
 */
export function tablesNamedIn(query: string, tables: Definition[]): Definition[] {
  const words = new Set(wordsIn(query.toLowerCase()));
  return tables.filter((definition) => namesOf(definition).some((name) => words.has(name)));
}

/** A name with a schema would bypass our `with` clause, and mix today's rows with the past's. */
function refuseQualified(tokens: QueryWord[], names: string[]): void {
  const isQualified = (name: string) =>
    tokens.some(({ word }, at) => (word === name && tokens[at - 1]?.word === '.') || word.endsWith(`.${name}`));
  const name = names.find(isQualified);
  if (!name) return;
  throw new RirekiError('usage', `To read ${name} as it was known, write its name alone, with no schema before it.`);
}

/** Puts a constant in the place of each `?` that is not in quotes or a comment. Without `values`, it changes nothing. */
export function withValuesBound(query: Sql, values: Sql[] | undefined): Sql {
  if (!values) return query;
  return new Sql((dialect) => {
    const written = query.render(dialect);
    const marks = allTokensOf(written, dialect).filter(({ text }) => text === '?');
    if (marks.length !== values.length) {
      const counts = `The query has ${counted(marks.length, '? mark')}, but params has ${counted(values.length, 'value')}`;
      throw new RirekiError('usage', `${counts}. Give one value for each mark.`);
    }
    const pieces = [-1, ...marks.map(({ start }) => start)].map((mark, at) =>
      written.slice(mark + 1, marks[at]?.start),
    );
    // The spaces keep a constant from merging with its neighbours into another token.
    return pieces.map((piece, at) => (at ? ` ${values[at - 1]?.render(dialect)} ${piece}` : piece)).join('');
  });
}

/**
 * The user's query, reading each of `tables` as it was known. A `with` clause in front of the query defines `*_history`
 * and `*_current` anew, which hides the stored ones.
 */
export function asKnownAt(query: string, tables: TableAsKnown[], values?: Sql[]): Sql {
  const tokens = tokensOf(query);
  refuseQualified(
    tokens,
    tables.flatMap(({ definition }) => namesOf(definition)),
  );
  const ours = tables.flatMap((known) => {
    const { definition } = known;
    const [history, current] = namesOf(definition);
    return [
      sql`${identifier(history)} as (${historyRows(definition, knownVersions(known))})`,
      sql`${identifier(current)} as (${currentRows(definition, identifier(history))})`,
    ];
  });
  const [first, second] = tokens;
  if (first?.word !== 'with') return sql`with ${list(ours)}\n${withValuesBound(bare(query), values)}`;
  const { end } = second?.word === 'recursive' ? second : first;
  return sql`${raw(query.slice(0, end))} ${list(ours)},\n${withValuesBound(bare(query.slice(end)), values)}`;
}
