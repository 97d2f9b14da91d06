import { RirekiError } from '../../../model/errors.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { literalPath } from '../../../sql/files.ts';
import { list, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { jsonLayoutOf } from '../../files/format.ts';
import { MAX_ROW_LENGTH, rowTooLong } from '../../files/limits.ts';
import { blocksOf, type FileSource, fileSource } from '../../files/source.ts';
import { writtenTo } from '../../files/temporary-copy.ts';
import { bytesOf, isGzipped, textOf } from '../../files/text.ts';
import type { Events, Original } from '../events/events.ts';
import { debeziumEvents } from './events.ts';

const HEAD_BYTES = 4096;
const NEWLINE = 10;
const BYTE_ORDER_MARK = /^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/;
const BLANK = /^[ \t\r\v\f]*$/;

async function headOf(path: string): Promise<string> {
  for await (const head of blocksOf(path, HEAD_BYTES)) return head.toString('latin1');
  return '';
}

/**
 * DuckDB reads only plain UTF-8, so any other file is first decoded into a copy. Copying every file would add about
 * half to the time of a load whose events carry their schema.
 */
async function plainPath(source: FileSource, scratch: Scratch, encoding?: string): Promise<string> {
  const path = await source.path();
  const needsDecoding = encoding || (await isGzipped(source)) || BYTE_ORDER_MARK.test(await headOf(path));
  return needsDecoding ? writtenTo(await scratch.temporaryFile('events'), textOf(source, encoding)) : path;
}

/** Finds events' lines by reading the file again: DuckDB skips blank lines, and gives null for one that is not JSON. */
async function linesAt(path: string, places: number[]): Promise<Original[]> {
  const found: Original[] = [];
  let [line, place] = [0, 0];
  function take(content: Buffer): void {
    line++;
    if (BLANK.test(content.toString('latin1', 0, HEAD_BYTES))) return;
    if (place++ === places[found.length]) found.push({ position: `line ${line}`, content });
  }
  let rest: Buffer = Buffer.alloc(0);
  for await (const bytes of bytesOf(fileSource(path))) {
    rest = Buffer.concat([rest, bytes]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      take(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
    }
    if (found.length === places.length) return found;
  }
  take(rest);
  return found;
}

async function documentsAt(scratch: Scratch, messages: Sql, places: number[]): Promise<Original[]> {
  const rows = await allRows(
    scratch,
    sql`select * from (select row_number() over () as number, message from (${messages}))
        where number - 1 in (${list(places.map((place) => sql`${place}`))}) order by number`,
  );
  return rows.map(({ number, message }) => ({ position: `event ${number}`, content: String(message) }));
}

/** Reads a file of events: one to a line, in an array, or indented one after another as `jq` writes them. */
export async function debeziumFile(source: FileSource, scratch: Scratch, encoding?: string): Promise<Events> {
  const path = await plainPath(source, scratch, encoding);
  const format = jsonLayoutOf(await headOf(path));
  const isLines = format === 'newline_delimited';
  const messages = sql`
    select cast(json as varchar) as message, cast(null as varchar) as message_key
    from read_json_objects(${literalPath(path)}, format = ${text(format)}, ignore_errors = ${isLines ? sql`true` : sql`false`},
      compression = 'uncompressed', hive_partitioning = false, maximum_object_size = ${MAX_ROW_LENGTH})`;
  const originals = (places: number[]) => (isLines ? linesAt(path, places) : documentsAt(scratch, messages, places));
  return debeziumEvents(scratch, messages, originals).catch((cause: RirekiError) => {
    if (cause.message.includes('maximum_object_size')) throw rowTooLong(source.name);
    const reason = /Malformed JSON in file ".*", (.*?)\.?\s*(?:Try |Did |$)/s.exec(cause.message)?.[1];
    if (!reason) throw cause;
    const message = /utf-?8/i.test(reason)
      ? `${source.name} is not UTF-8 text. Name its encoding with --encoding, such as windows-1252 or shift_jis.`
      : `${source.name} is not valid JSON, ${reason}. Correct it, or write the events one to a line.`;
    throw new RirekiError('bad_input', message, { cause });
  });
}
