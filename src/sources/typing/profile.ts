import { RirekiError } from '../../model/errors.ts';
import type { TextSettings } from '../../model/settings.ts';
import type { ColumnType } from '../../model/types.ts';
import { asText } from '../../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { ColumnRequest, Delivery } from '../delivery.ts';

/** Keys are looked for among this many columns. */
const KEY_CANDIDATES = 6;
const KEY_NAME = /(?:^|[\W_])(?:id|key|code|no|number|sku|symbol|uuid)$|(?:ID|Id|コード|番号)$/;
export const CHANGE_TIME = /updat|modif|chang|更新/i;

export interface ColumnProfile {
  name: string;
  /** None if the column cannot be read as it is. */
  type?: ColumnType;
  /** Why not. */
  problem?: string;
}

/** What a sample says about a table. */
export interface Profile {
  rows: number;
  columns: ColumnProfile[];
  /** The fewest likely columns that tell its rows apart; none if no few do. */
  key?: string[];
  /** The likeliest column for a key, whether or not it tells the rows apart. */
  likeliest?: string;
  /** A column that seems to tell when a row changed. */
  time?: string;
}

/** Halves the requests until each column that is refused stands alone. */
async function profiled(delivery: Delivery, requests: ColumnRequest[]): Promise<ColumnProfile[]> {
  try {
    const { columns } = await delivery.select(requests);
    return requests.map(({ name }, at) => ({ name, type: columns[at]?.type }));
  } catch (error) {
    if (!(error instanceof RirekiError) || !['bad_input', 'bad_value'].includes(error.code)) throw error;
    // A fault of the whole file is no column's.
    if (!requests.some(({ name }) => error.message.includes(`column ${name}`))) throw error;
    if (requests.length === 1) return requests.map(({ name }) => ({ name, problem: error.message }));
    const half = requests.length >> 1;
    return [
      ...(await profiled(delivery, requests.slice(0, half))),
      ...(await profiled(delivery, requests.slice(half))),
    ];
  }
}

function subsets<T>(items: T[], size: number): T[][] {
  if (!size) return [[]];
  return items.flatMap((item, at) => subsets(items.slice(at + 1), size - 1).map((rest) => [item, ...rest]));
}

function canBeKey({ name, type }: ColumnProfile): boolean {
  return ['integer', 'text', 'date', 'binary'].includes(type ?? '')
    ? !CHANGE_TIME.test(name)
    : isNamedAsKey(name) && Boolean(type);
}

const isNamedAsKey = (name: string) => KEY_NAME.test(name) || KEY_NAME.test(name.toLowerCase());

/** Identical rows count once in a load, so a key must only tell the distinct rows apart. */
async function findKey(
  delivery: Delivery,
  requests: ColumnRequest[],
  candidates: number[],
  named: number,
): Promise<{ rows: number; key?: number[] }> {
  const typed = await delivery.select(requests);
  const fields = requests.map((_, at) => raw(`c${at}`));
  const texts = typed.columns.map(({ type }, at) => sql`${asText(fields[at] as Sql, type)} as ${fields[at] as Sql}`);
  const distinct = sql`(select distinct ${list(texts)} from (${typed.rows}) as typed) as sampled`;
  const filled = candidates.map((at) => sql`count(${fields[at] as Sql}) as ${fields[at] as Sql}`);
  const counts = await oneRow(delivery.home, sql`select count(*) as total ${commaThen(filled)} from ${distinct}`);
  const whole = candidates.filter((at) => counts[`c${at}`] === counts.total);
  // A name or an amount that happens to be unique is a worse key than two ids.
  for (const pool of [whole.filter((at) => candidates.indexOf(at) < named), whole]) {
    for (const keys of [1, 2, 3].map((size) => subsets(pool, size)).filter((keys) => keys.length)) {
      const sizes = keys.map(
        (key, at) => sql`select ${at} as place, count(*) as total
          from (select distinct ${list(key.map((column) => fields[column] as Sql))} from (${typed.rows}) as typed) as found`,
      );
      const unique = (await allRows(delivery.home, unionAll(sizes))).filter(({ total }) => total === counts.total);
      if (unique.length)
        return { rows: Number(counts.total), key: keys[Math.min(...unique.map(({ place }) => Number(place)))] };
    }
  }
  return { rows: Number(counts.total) };
}

export async function profileOf(delivery: Delivery, text: TextSettings): Promise<Profile> {
  const requests = delivery.headers.map((name, header): ColumnRequest => ({ header, name, role: 'value', text }));
  const columns = await profiled(delivery, requests);
  const readable = requests.filter(({ header }) => columns[header]?.type);
  const possible = [...readable.keys()].filter((at) => canBeKey(columns[readable[at]?.header ?? 0] as ColumnProfile));
  const nameAt = (at: number) => readable[at]?.name ?? '';
  // Tables start with their key more often than not.
  const named = [
    ...new Set([...possible.filter((at) => isNamedAsKey(nameAt(at))), ...possible.filter((at) => at === 0)]),
  ];
  const candidates = [...new Set([...named, ...possible])].slice(0, KEY_CANDIDATES);
  const found: { rows: number; key?: number[] } = readable.length
    ? await findKey(delivery, readable, candidates, named.length)
    : { rows: 0 };
  const times = columns.filter(({ type }) => type === 'date' || type?.startsWith('timestamp'));
  const key = found.rows ? found.key?.sort((a, b) => a - b).map(nameAt) : undefined;
  const time = times.find(({ name }) => CHANGE_TIME.test(name))?.name;
  const likeliest = candidates.map(nameAt)[0] ?? delivery.headers.find(isNamedAsKey) ?? delivery.headers[0];
  return { rows: found.rows, columns, key, likeliest, time };
}
