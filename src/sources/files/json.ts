import { parse } from 'lossless-json';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';
import type { Reading } from '../delivery.ts';
import type { Relation } from '../typing/relation.ts';
import { MAX_ROW_LENGTH, rowTooLong } from './limits.ts';
import { Records } from './records.ts';
import type { FileSource } from './source.ts';
import { writtenTo } from './temporary-copy.ts';
import { lineEndsIn, textOf } from './text.ts';

const STRUCTURE = /["{}]/g;
const FRAGILE_NUMBER = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE]|\d+\.\d*0\s*[,}\]]|0\.0{6})/;
const BETWEEN_OBJECTS = /[^{]*/y;

function stringEnd(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}

/** Where the object that starts at `start` ends, if it does. */
function objectEnd(text: string, start: number): number | undefined {
  let depth = 0;
  for (STRUCTURE.lastIndex = start; STRUCTURE.test(text); ) {
    const mark = text[STRUCTURE.lastIndex - 1];
    if (mark === '"') STRUCTURE.lastIndex = stringEnd(text, STRUCTURE.lastIndex - 1);
    else depth += mark === '{' ? 1 : -1;
    if (depth === 0) return STRUCTURE.lastIndex;
  }
  return undefined;
}

/** The built-in parser is several times faster, but would change some numbers and pass over a repeated name. */
function quicklyParsed(object: string): object | undefined {
  if (FRAGILE_NUMBER.test(object)) return undefined;
  try {
    const parsed = JSON.parse(object);
    return object.match(/"\s*:/g)?.length === Object.keys(parsed).length ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** Takes the objects out of a JSON array or of JSON Lines, so that neither is ever in memory whole. */
class ObjectSplitter {
  private readonly records: Records;
  private isInArray = false;
  private line = 1;
  rest = '';

  constructor(records: Records) {
    this.records = records;
  }

  private fail(problem: string, remedy = 'Each row must be a JSON object, in one array or one to a line.'): never {
    throw new RirekiError('bad_input', `${this.records.place(this.line)}: ${problem}. ${remedy}`);
  }

  private pass(gap: string): void {
    for (const { 0: token, index } of gap === '\n' ? [] : gap.matchAll(/[^\s,]/g)) {
      if (token !== (this.isInArray ? ']' : '[')) {
        this.line += lineEndsIn(gap.slice(0, index));
        this.fail(`${quoted(gap.slice(index).replace(/[\r\n][\s\S]*/, ''))} is not an object`);
      }
      this.isInArray = !this.isInArray;
    }
    this.line += gap === '\n' ? 1 : lineEndsIn(gap);
  }

  private parsed(object: string): unknown {
    try {
      return quicklyParsed(object) ?? parse(object);
    } catch (error) {
      const [, reason = messageOf(error), at] = /^([\s\S]*) at position (\d+)$/.exec(messageOf(error)) ?? [];
      this.line += lineEndsIn(object.slice(0, Number(at ?? 0)));
      return this.fail(
        `this is not valid JSON: ${reason.slice(0, 200)}`,
        'Correct it, or name another format with --input.',
      );
    }
  }

  /** The lines of `records` for the objects that `piece` completes. */
  take(piece: string, isLast: boolean): string {
    const text = this.rest + piece;
    let lines = '';
    for (let at = 0; ; ) {
      BETWEEN_OBJECTS.lastIndex = at;
      BETWEEN_OBJECTS.test(text);
      const start = BETWEEN_OBJECTS.lastIndex;
      const end = objectEnd(text, start);
      if (end === undefined && !isLast && text.length - at <= MAX_ROW_LENGTH) {
        this.rest = text.slice(at);
        return lines;
      }
      this.pass(text.slice(at, start));
      if (start === text.length && isLast) break;
      if ((end ?? text.length) - at > MAX_ROW_LENGTH) throw rowTooLong(this.records.place(this.line));
      const object = text.slice(start, end);
      lines += this.records.ofObject(this.parsed(object), this.line);
      if (/[\r\n]/.test(object)) this.line += lineEndsIn(object);
      at = start + object.length;
    }
    if (this.isInArray) this.fail('the array is never closed', 'The file may be cut short: fetch it again.');
    return lines;
  }
}

async function* linesFor(records: Records, text: AsyncIterable<string>): AsyncIterable<string> {
  const splitter = new ObjectSplitter(records);
  let gathered = '';
  for await (const piece of text) {
    gathered += piece;
    if (gathered.length < splitter.rest.length) continue;
    yield splitter.take(gathered, false);
    gathered = '';
  }
  yield splitter.take(gathered, true);
}

/** The embedded engine's own reader rounds long numbers, and cannot name a line. */
export async function jsonRelation(source: FileSource, reading: Reading): Promise<Relation> {
  const home = await reading.scratch();
  const records = new Records(source.name, 'line');
  const lines = linesFor(records, textOf(source, reading.settings.encoding));
  return records.relation(home, await writtenTo(await home.temporaryFile('rows.jsonl'), lines), {
    trustsStrings: true,
  });
}
