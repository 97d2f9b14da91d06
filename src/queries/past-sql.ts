import type { Definition } from '../model/definition.ts';
import { RirekiError } from '../model/errors.ts';
import { identifier, list, raw, type Sql, sql } from '../sql/fragment.ts';
import { bare, type Token, tokensOf } from '../sql/users-sql.ts';
import { currentRows, historyRows, versions } from '../vault/rules/from-vault.ts';
import { physicalName } from '../vault/schema/satellites.ts';
import type { TableAsKnown } from './stretches.ts';

const namesOf = ({ name }: Definition) => [physicalName(name, 'history'), physicalName(name, 'current')] as const;

/** The tables whose `*_history` or `*_current` a query may name. */
export function tablesNamedIn(query: string, tables: Definition[]): Definition[] {
  const words = new Set(query.toLowerCase().split(/[^\p{L}\p{M}\p{N}_$]+/u));
  return tables.filter((definition) => namesOf(definition).some((name) => words.has(name)));
}

/** A name with its schema would get past ours, and read today's rows among the past's. */
function refuseQualified(tokens: Token[], names: string[]): void {
  const isQualified = (name: string) =>
    tokens.some(({ word }, at) => (word === name && tokens[at - 1]?.word === '.') || word.endsWith(`.${name}`));
  const name = names.find(isQualified);
  if (!name) return;
  throw new RirekiError('usage', `To read ${name} as it was known, write its name alone, with no schema before it.`);
}

/** The user's query, with the `*_history` and `*_current` of `tables` as they were known at a moment. */
export function asKnownAt(query: string, tables: TableAsKnown[]): Sql {
  const tokens = tokensOf(query);
  refuseQualified(
    tokens,
    tables.flatMap(({ definition }) => namesOf(definition)),
  );
  const ours = tables.flatMap(({ definition, knownAt }) => {
    const [history, current] = namesOf(definition);
    return [
      sql`${identifier(history)} as (${historyRows(definition, versions(definition, knownAt))})`,
      sql`${identifier(current)} as (${currentRows(definition, identifier(history))})`,
    ];
  });
  const [first, second] = tokens;
  if (first?.word !== 'with') return sql`with ${list(ours)}\n${bare(query)}`;
  const { end } = second?.word === 'recursive' ? second : first;
  return sql`${raw(query.slice(0, end))} ${list(ours)},\n${bare(query.slice(end))}`;
}
