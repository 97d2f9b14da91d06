/** What little must be known of SQL that a user wrote. */
import { RirekiError } from '../model/errors.ts';
import { raw, type Sql, usersSql } from './fragment.ts';

/** Comments, texts, quoted names, words, and any other character. */
const TOKEN = /--.*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|[\p{L}\p{M}\p{N}_$]+|\S/gu;

export interface Token {
  /** In lower case, and out of its quotes if it is a name. */
  word: string;
  end: number;
}

export function tokensOf(query: string): Token[] {
  return [...query.matchAll(TOKEN)]
    .filter(([token]) => !/^(--|\/\*)/.test(token))
    .map(({ 0: token, index }) => ({
      word: token.toLowerCase().replace(/^["`]|["`]$/g, ''),
      end: index + token.length,
    }));
}

/**
 * The query, fit to stand in parentheses: no semicolon, and no comment open at its end. Only a semicolon is cut at,
 * since what looks like a comment may lie in one engine's own kind of quotes.
 */
export function bare(query: string): Sql {
  const tokens = tokensOf(query);
  const last = tokens.findLast(({ word }) => word !== ';');
  if (!last) throw new RirekiError('usage', 'The query is empty. Give one, such as: select * from bids_history');
  const written = raw(`${last === tokens.at(-1) ? query : query.slice(0, last.end)}\n`);
  return usersSql(written, query.split(/\W+/));
}
