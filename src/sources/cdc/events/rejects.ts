import { isUtf8 } from 'node:buffer';
import { appendFile } from 'node:fs/promises';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { counted } from '../../../model/words.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import { allRows, oneRow } from '../../../sql/results.ts';
import type { Events, Original } from './events.ts';

const EXAMPLES = 5;
const PAGE_SIZE = 100_000;

/** Events that cannot be read. */
export interface Rejects {
  count: number;
  /** The first few, each with its position and reason. */
  examples: string[];
  /** Appends them to a file unchanged, one to a line, so that the user can correct and load them. */
  appendTo(path: string): Promise<void>;
}

/** A message that is not JSON is usually in another format or another encoding, and its bytes tell which. */
function explained({ position, content }: Original, problem: string): string {
  const bytes = Buffer.from(content);
  if (bytes[0] === 0) return `${position}: ${problem} (it looks like Avro or Protobuf; use the JSON converter)`;
  if (isUtf8(bytes)) return `${position}: ${problem}`;
  return `${position}: its bytes are not UTF-8 text (name a file's encoding with --encoding, such as windows-1252 or shift_jis)`;
}

function asLine({ content }: Original): Buffer {
  const bytes = Buffer.from(content).toString('latin1');
  return Buffer.from(`${bytes.replace(/\r?\n/g, ' ')}\n`, 'latin1');
}

/** `problems` is a query with the columns `place` and `problem`. */
export async function rejectsOf(events: Events, problems: Sql): Promise<Rejects> {
  const { scratch } = events;
  const table = scratch.stage('problems', sql`select place, min(problem) as problem from (${problems}) group by place`);
  const count = Number((await oneRow(scratch, sql`select count(*) as total from ${table}`)).total);
  async function page(offset: number, limit: number) {
    const rows = await allRows(scratch, sql`select * from ${table} order by place limit ${limit} offset ${offset}`);
    const originals = await events.originals(rows.map(({ place }) => Number(place)));
    return originals.map((original, at) => ({ original, problem: String(rows[at]?.problem) }));
  }
  return {
    count,
    examples: count ? (await page(0, EXAMPLES)).map(({ original, problem }) => explained(original, problem)) : [],
    async appendTo(path) {
      for (let offset = 0; offset < count; offset += PAGE_SIZE) {
        const lines = (await page(offset, PAGE_SIZE)).map(({ original }) => asLine(original));
        await appendFile(path, Buffer.concat(lines), { flush: true }).catch((cause: unknown) => {
          throw new RirekiError('config', `Cannot write the rejects file: ${messageOf(cause)}. Name another.`, {
            cause,
          });
        });
      }
    },
  };
}

export function refusalOf({ count, examples }: Rejects, source: string): RirekiError {
  const others = count > 1 ? ` ${counted(count - 1, 'more event')} cannot be read either.` : '';
  return new RirekiError(
    'bad_input',
    `${source}, ${examples[0]}.${others}\nNothing was loaded. To set such events aside and go on, name a file with \`rejects\` (--rejects).`,
  );
}
