/** Lays a statement out for people to read. Only the white space between tokens changes, so literals stay exact. */
import { allTokensOf, endOf, type Quoting, type Token } from './tokens.ts';

const WIDTH = 110;
const INDENT = '  ';
const CLAUSES = new Set(
  'select from where group order having qualify window limit union except intersect set using values when'.split(' '),
);
const JOIN_WORDS = new Set('asof cross full inner join left outer right'.split(' '));

/** The statement itself, or one pair of parentheses, or a `case … end`. */
interface Level {
  /** Whether its clauses start new lines. Those of a window or of `extract(… from …)` do not. */
  isQuery: boolean;
  /** The indentation of its clauses. */
  depth: number;
}

const wordOf = (token?: Token) => (token?.kind === 'word' ? token.text.toLowerCase() : (token?.text ?? ''));

function startsClause(tokens: Token[], at: number): boolean {
  const [before, word, after] = [wordOf(tokens[at - 1]), wordOf(tokens[at]), wordOf(tokens[at + 1])];
  if (before === '.' || before === 'as') return false;
  if (JOIN_WORDS.has(word)) return !JOIN_WORDS.has(before) && (word === 'join' || JOIN_WORDS.has(after));
  if (word === 'with') return at > 0 && after !== 'time' && after !== '(';
  if (word === 'from') return before !== 'distinct' && before !== 'delete';
  return CLAUSES.has(word);
}

/** Puts each clause on a line of its own, indents subqueries, and wraps long lists and conditions. */
export function laidOut(statement: string, quoting?: Quoting): string {
  const tokens = allTokensOf(statement, quoting);
  const outer: Level[] = [];
  let level: Level = { isQuery: true, depth: 0 };
  const lines: string[] = [];
  let line = '';
  /** Where the line may best be wrapped: after its last comma, or before its last `and`, `or` or `on`. */
  let wrapAt = 0;
  function newLine(depth: number, carried = ''): void {
    if (line.trim()) lines.push(line);
    [line, wrapAt] = [INDENT.repeat(depth) + carried, 0];
  }

  for (const [at, token] of tokens.entries()) {
    const [previous, word] = [tokens[at - 1], wordOf(token)];
    const isSpaced = previous !== undefined && endOf(previous) < token.start;
    if (word === ')' || (word === 'end' && !level.isQuery && wordOf(previous) !== '.')) {
      if (level.isQuery && outer.length) newLine(level.depth - 1);
      level = outer.pop() ?? level;
    } else if (level.isQuery && startsClause(tokens, at)) newLine(level.depth);
    if (isSpaced && line.trim()) {
      if (wordOf(previous) === ',' || ['and', 'or', 'on'].includes(word)) wrapAt = line.length;
      line += ' ';
    }
    line += token.text;
    if (line.length > WIDTH && wrapAt) {
      const carried = line.slice(wrapAt + 1);
      line = line.slice(0, wrapAt);
      newLine(level.depth + 1, carried);
    }
    if (word === '(' || word === 'case') {
      const isQuery = word === '(' && ['select', 'with'].includes(wordOf(tokens[at + 1]));
      outer.push(level);
      level = { isQuery, depth: level.depth + Number(isQuery) };
    }
    if (token.kind === 'comment' || word === ';') newLine(level.depth);
  }
  newLine(0);
  return lines.join('\n');
}

/** How many selects deep a statement nests. The steps of a `with` clause count from 1, as the main query does. */
export function depthOfSelects(statement: string, quoting?: Quoting): number {
  const hasSelect = [false];
  let deepest = 0;
  for (const word of allTokensOf(statement, quoting).map(wordOf)) {
    if (word === '(') hasSelect.push(false);
    if (word === ')') hasSelect.pop();
    if (word !== 'select') continue;
    hasSelect[hasSelect.length - 1] = true;
    deepest = Math.max(deepest, hasSelect.filter(Boolean).length);
  }
  return deepest;
}
