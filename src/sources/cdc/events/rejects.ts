import { appendFile } from 'node:fs/promises';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { counted } from '../../../model/words.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import { allRows, oneRow } from '../../../sql/results.ts';
import type { Events, Original } from './events.ts';

const NAMED = 5;
const AT_ONCE = 100_000;

/** Events that cannot be read. */
export interface Rejects {
  count: number;
  /** The first few, each with its position and reason. */
  examples: string[];
  /** Adds them to a file as they came, one to a line, so that they can be mended and loaded. */
  appendTo(path: string): Promise<void>;
}

function explained({ position, content }: Original, problem: string): string {
  const isFramed = Buffer.isBuffer(content) && content[0] === 0;
  return `${position}: ${problem}${isFramed ? ' (it looks like Avro or Protobuf; use the JSON converter)' : ''}`;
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
    examples: count ? (await page(0, NAMED)).map(({ original, problem }) => explained(original, problem)) : [],
    async appendTo(path) {
      for (let offset = 0; offset < count; offset += AT_ONCE) {
        const lines = (await page(offset, AT_ONCE)).map(({ original }) => asLine(original));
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
    `${source}, ${examples[0]}.${others}\nNothing was loaded. To set such events aside and go on, name a file with --rejects, or rejects in the config.`,
  );
}
