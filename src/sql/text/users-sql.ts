/** Prepares a user's SQL to be part of ours. */
import { RirekiError } from '../../model/errors.ts';
import { Sql, usersSql } from '../fragment.ts';
import { allTokensOf, endOf, withoutSemicolon } from './tokens.ts';

export interface QueryWord {
  /** The token in lower case, without its quotes if it is a name. */
  word: string;
  end: number;
}

/** A query's tokens without its comments, in the form in which names and keywords are compared. */
export function tokensOf(query: string): QueryWord[] {
  return allTokensOf(query)
    .filter(({ kind }) => kind !== 'comment')
    .map((token) => ({
      word: (token.kind === 'name' ? token.text.slice(1, -1) : token.text).toLowerCase(),
      end: endOf(token),
    }));
}

/** The query in a form that can stand in parentheses: it has no semicolon, and no comment is open at its end. */
export function bare(query: string): Sql {
  if (tokensOf(query).every(({ word }) => word === ';'))
    throw new RirekiError('usage', 'The query is empty. Give one, such as: select * from bids_history');
  return usersSql(new Sql((dialect) => `${withoutSemicolon(query, dialect)}\n`), query.split(/\W+/));
}
