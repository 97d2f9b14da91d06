/**
 * Takes the rows out of JSON text as it streams by, so that a file is never in memory whole. Rows are the objects at
 * the `path`, or in an array there. A file may hold several documents, such as JSON Lines or the pages of an API.
 * `stream-json` is not used, because its errors do not say where in the file they are, and it is over twice as slow.
 */
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { quoted } from '../../../model/words.ts';
import { MAX_ROW_LENGTH, rowTooLong } from '../limits.ts';
import { lineEndsIn } from '../text.ts';
import { parsedObject } from './parse.ts';

const QUOTE_OR_BRACE = /["{}]/g;
const SEPARATORS = /[\s,]*/y;
const SCALAR = /[^\s,:"[\]{}]*/y;
/** Python's `json` module writes these by default. */
const NOT_A_JSON_NUMBER = /^(?:NaN|-?Infinity)\b/;
const MAX_DEPTH = 1000;
const PATHS_SHOWN = 5;

/** Returns undefined if the text ends before the string does. */
function stringEnd(text: string, opening: number): number | undefined {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return undefined;
}

/** Returns undefined if the text ends before the object does. */
function objectEnd(text: string, start: number): number | undefined {
  let depth = 0;
  for (QUOTE_OR_BRACE.lastIndex = start; QUOTE_OR_BRACE.test(text); ) {
    const at = QUOTE_OR_BRACE.lastIndex - 1;
    if (text[at] === '"') QUOTE_OR_BRACE.lastIndex = stringEnd(text, at) ?? text.length;
    else depth += text[at] === '{' ? 1 : -1;
    if (depth === 0) return at + 1;
  }
  return undefined;
}

function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  pattern.test(text);
  return pattern.lastIndex;
}

/** An open array or object outside the rows. Array indexes are not part of a path. */
interface Container {
  closer: ']' | '}';
  path: string;
  /** In an object, the name of the property whose value comes next. */
  property?: string;
}

export class RowSplitter {
  private readonly name: string;
  private readonly path: string;
  private readonly onRow: (row: unknown, line: number) => void;
  private readonly open: Container[] = [];
  /** Where the current document has arrays of objects, to suggest them if it lacks `path`. */
  private readonly arrays = new Set<string>();
  private hasFoundPath = false;
  private line = 1;
  private documentLine = 1;
  /** The text of a row or token that is not yet complete. */
  rest = '';

  /** An empty `path` is the document itself. */
  constructor(name: string, path: string, onRow: (row: unknown, line: number) => void) {
    this.name = name;
    this.path = path;
    this.onRow = onRow;
  }

  private fail(problem: string, line = this.line): never {
    throw new RirekiError('bad_input', `${this.name}, line ${line}: ${problem}`);
  }

  private invalid(reason: string, line = this.line): never {
    const start = line > this.line ? `, in the object that starts on line ${this.line}` : '';
    this.fail(`this is not valid JSON: ${reason.slice(0, 200)}${start}. Correct it, or fetch the file again.`, line);
  }

  private parsed(json: string, parse: (json: string) => unknown): unknown {
    try {
      return parse(json);
    } catch (error) {
      if (error instanceof RangeError) this.fail('the row is nested too deeply. Store that value as a string.');
      const [, reason = messageOf(error), at] = /^([\s\S]*) at position (\d+)$/.exec(messageOf(error)) ?? [];
      const offset = Number(at ?? 0);
      const line = this.line + lineEndsIn(json.slice(0, offset));
      const word = NOT_A_JSON_NUMBER.exec(json.slice(offset))?.[0];
      if (word) this.fail(`JSON has no ${word}. Have the file's writer put null there, or the word in quotes.`, line);
      return this.invalid(reason, line);
    }
  }

  /** The path of the value that comes next. Undefined if a property's name comes next. */
  private nextPath(): string | undefined {
    const container = this.open.at(-1);
    if (container?.closer !== '}') return container?.path ?? '';
    if (container.property === undefined) return undefined;
    return container.path ? `${container.path}.${container.property}` : container.property;
  }

  private endValue(): void {
    const container = this.open.at(-1);
    if (container) container.property = undefined;
  }

  /** An error reply or a changed API must not pass for a table with no rows. */
  private endDocument(): void {
    if (!this.hasFoundPath) {
      const others = [...this.arrays].map((path) => `--path ${path}`);
      const remedy = others.length
        ? `Name the rows with ${others.join(' or ')}`
        : 'Check that it is not an error reply';
      this.fail(
        `the document has nothing at the path ${this.path}. ${remedy}, or use --path . if the rows are not nested.`,
        this.documentLine,
      );
    }
    this.hasFoundPath = false;
    this.arrays.clear();
  }

  private close(closer: string): void {
    const container = this.open.pop();
    if (container?.closer !== closer || container.property !== undefined) this.invalid(`${closer} is unexpected`);
    this.endValue();
    const isOutermostObject = closer === '}' && this.open.every((outer) => outer.closer === ']');
    if (isOutermostObject) this.endDocument();
  }

  private enter(opener: string, path: string): void {
    const parent = this.open.at(-1);
    if (opener === '{' && !path) this.documentLine = this.line;
    if (opener === '{' && path && parent?.closer === ']' && this.arrays.size < PATHS_SHOWN) this.arrays.add(path);
    if (this.open.push({ closer: opener === '{' ? '}' : ']', path }) > MAX_DEPTH)
      this.invalid('it is nested too deeply');
  }

  /** Handles a token outside the rows. `context` gives the text from its start on, for messages. */
  private pass(token: string, context: () => string): void {
    const [container, path] = [this.open.at(-1), this.nextPath()];
    if (token === ']' || token === '}') this.close(token);
    else if (container && path === undefined) {
      if (!token.startsWith('"')) this.invalid(`${quoted(context())} is not a property's name`);
      container.property = String(this.parsed(token, JSON.parse));
    } else if (token !== ':' || container?.closer !== '}') this.passValue(token, path ?? '', context);
  }

  /** Handles the first token of a value that is not a row. */
  private passValue(token: string, path: string, context: () => string): void {
    const opensList = token === '[' && this.open.at(-1)?.closer !== ']';
    const mustHoldRows = path === this.path || (path === '' && token !== '{');
    if (mustHoldRows && !opensList) {
      const where = this.path ? `in an array at ${this.path}` : 'in one array or one to a line';
      this.fail(`${quoted(context())} is not an object. Each row must be a JSON object, ${where}.`);
    }
    if (path === this.path) this.hasFoundPath = true;
    if (token === '{' || token === '[') this.enter(token, path);
    else {
      this.parsed(token, JSON.parse);
      this.endValue();
    }
  }

  private takeRow(json: string): void {
    this.onRow(this.parsed(json, parsedObject), this.line);
    if (/[\r\n]/.test(json)) this.line += lineEndsIn(json);
    this.hasFoundPath = true;
    this.endValue();
  }

  /** Calls `onRow` for each row that `piece` completes. */
  take(piece: string, isLast: boolean): void {
    const text = this.rest + piece;
    for (let at = 0; ; ) {
      const start = endOf(SEPARATORS, text, at);
      const isRow = text[start] === '{' && this.nextPath() === this.path;
      const end = isRow
        ? objectEnd(text, start)
        : text[start] === '"'
          ? stringEnd(text, start)
          : Math.max(start + 1, endOf(SCALAR, text, start));
      const isUnfinished = !isLast && (end === undefined || end >= text.length);
      if (isUnfinished && text.length - at <= MAX_ROW_LENGTH) {
        this.rest = text.slice(at);
        return;
      }
      this.line += start === at + 1 && text[at] === '\n' ? 1 : lineEndsIn(text.slice(at, start));
      if (start === text.length && isLast) break;
      if (isUnfinished || (end ?? text.length) - start > MAX_ROW_LENGTH) {
        throw rowTooLong(
          `${this.name}, line ${this.line}`,
          'If the rows are inside this object, name them with --path.',
        );
      }
      at = end ?? text.length;
      if (isRow) this.takeRow(text.slice(start, at));
      else this.pass(text.slice(start, at), () => text.slice(start, start + 200).replace(/[\r\n][\s\S]*/, ''));
    }
    const unclosed = this.open.at(-1)?.closer;
    if (!unclosed) return;
    this.fail(
      `the ${unclosed === ']' ? 'array' : 'object'} is never closed. The file may be cut short: fetch it again.`,
    );
  }
}
