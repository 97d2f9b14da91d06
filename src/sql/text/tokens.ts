/** Splits SQL text into tokens. It is the only place where Rireki looks inside SQL that has been written out. */

export interface Token {
  /** `name` is a quoted identifier, and `literal` a quoted string. A number is a `word`. */
  kind: 'comment' | 'literal' | 'name' | 'word' | 'symbol';
  /** The token exactly as it was written. */
  text: string;
  /** Its offset in the statement. */
  start: number;
}

/** The one way in which the engines' grammars differ that moves the end of a token. */
export interface Quoting {
  /** Whether a backslash escapes the next character inside any quotes, as in BigQuery and MySQL. */
  backslashEscapes?: boolean;
}

/** Matches quotes in which the quote mark is written twice. */
const doubling = (mark: string) => `${mark}[^${mark}]*(?:${mark}${mark}[^${mark}]*)*${mark}`;
/** Matches quotes in which the quote mark may also follow a backslash. */
const escaping = (mark: string) => String.raw`${mark}[^${mark}\\]*(?:(?:\\[^]|${mark}${mark})[^${mark}\\]*)*${mark}`;

const WORD = String.raw`[\p{L}\p{M}\p{N}_$]+`;

function tokenPattern(lineComment: string, literals: string[], names: string[]): RegExp {
  const comment = String.raw`${lineComment}[^\r\n]*|/\*[^]*?\*/`;
  return new RegExp(
    String.raw`(?<comment>${comment})|(?<literal>${literals.join('|')})|(?<name>${names.join('|')})|(?<word>${WORD})|\S`,
    'gu',
  );
}

const DOLLAR_QUOTED = String.raw`(?<tag>\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$)[^]*?\k<tag>`;
const STANDARD = () =>
  tokenPattern('--', [`[Ee]${escaping("'")}`, doubling("'"), DOLLAR_QUOTED], ['"', '`'].map(doubling));
const WITH_BACKSLASHES = () =>
  tokenPattern('(?:--|#)', ["'''[^]*?'''", '"""[^]*?"""', escaping("'"), escaping('"')], [escaping('`')]);

const KINDS = ['comment', 'literal', 'name', 'word'] as const;

/** Every token of a statement, comments included. Only white space lies between them. */
export function allTokensOf(statement: string, { backslashEscapes }: Quoting = {}): Token[] {
  return Array.from(statement.matchAll(backslashEscapes ? WITH_BACKSLASHES() : STANDARD()), (match) => ({
    kind: KINDS.find((kind) => match.groups?.[kind] !== undefined) ?? 'symbol',
    text: match[0],
    start: match.index,
  }));
}

/** Every word of a statement, even those inside quotes and comments. */
export function wordsIn(statement: string): string[] {
  return statement.match(new RegExp(WORD, 'gu')) ?? [];
}

export function endOf({ start, text }: Token): number {
  return start + text.length;
}

/** The statement without any closing semicolons. One that has none is returned whole. */
export function withoutSemicolon(statement: string, quoting?: Quoting): string {
  const tokens = allTokensOf(statement, quoting).filter(({ kind }) => kind !== 'comment');
  const last = tokens.findLast(({ text }) => text !== ';');
  return last === tokens.at(-1) ? statement : statement.slice(0, last ? endOf(last) : 0);
}
