/** Finds the types and the likely key of a sample, for `rireki init`. */
import { RirekiError } from '../../model/errors.ts';
import type { TextSettings } from '../../model/settings.ts';
import type { ColumnType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { asText } from '../../sql/expressions.ts';
import { commaThen, list, raw, sql, unionAll } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { ColumnRequest, Delivery, TypedRows } from '../delivery.ts';

/** Keys of several columns are looked for among this many. */
const COMBINED_COLUMNS = 6;
const KEYS_PER_QUERY = 20;
/** DuckDB sets aside several megabytes for each count of distinct values. */
const DISTINCT_COUNTS_PER_QUERY = 50;
const FIRST_ROWS = 1000;
const KEY_NAME = /(?:^|[\W_])(?:id|key|code|no|number|sku|symbol|uuid)$|(?:ID|Id|コード|番号)$/;
export const CHANGE_TIME = /updat|modif|chang|更新/i;

export interface ColumnProfile {
  name: string;
  /** Undefined if the column cannot be read without a setting. */
  type?: ColumnType;
  /** The message that a load would be refused with. */
  problem?: string;
}

/** What a sample says about a table. */
export interface Profile {
  rows: number;
  columns: ColumnProfile[];
  /** The fewest columns that are unique together. It is missing if no three or fewer were found. */
  key?: string[];
  /** The likeliest column for a key, whether or not it tells the rows apart. */
  likeliest?: string;
  /** A column that seems to tell when a row changed. */
  time?: string;
}

/** Types the columns. A refusal names only one, so the requests are halved until each refused column is alone. */
async function profileColumns(delivery: Delivery, requests: ColumnRequest[]): Promise<ColumnProfile[]> {
  try {
    const { columns } = await delivery.select(requests);
    return requests.map(({ name }, at) => ({ name, type: columns[at]?.type }));
  } catch (error) {
    if (!(error instanceof RirekiError) || !['bad_input', 'bad_value'].includes(error.code)) throw error;
    // An error that names no column is about the whole file.
    if (!requests.some(({ name }) => error.message.includes(`column ${name}`))) throw error;
    if (requests.length === 1) return requests.map(({ name }) => ({ name, problem: error.message }));
    const half = requests.length >> 1;
    return [
      ...(await profileColumns(delivery, requests.slice(0, half))),
      ...(await profileColumns(delivery, requests.slice(half))),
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

/** The counts of a sample's distinct rows, since identical rows count once in a load. */
interface Counts {
  rows: number;
  /** The candidates that have a value in every row. */
  filled: number[];
  /** The candidates that have no value twice. */
  unique: number[];
}

const field = (at: number) => raw(`c${at}`);

async function countsOf(
  home: Workspace,
  typed: TypedRows,
  candidates: number[],
  distinctIn: number[],
): Promise<Counts> {
  const texts = typed.columns.map(({ type }, at) => sql`${asText(field(at), type)} as ${field(at)}`);
  const counts = [
    ...candidates.map((at) => sql`count(${field(at)}) as ${raw(`filled${at}`)}`),
    ...distinctIn.map((at) => sql`count(distinct ${field(at)}) as ${raw(`distinct${at}`)}`),
  ];
  const found = await oneRow(
    home,
    sql`select count(*) as total ${commaThen(counts)} from (select distinct ${list(texts)} from (${typed.rows}) as typed) as sampled`,
  );
  return {
    rows: Number(found.total),
    filled: candidates.filter((at) => found[`filled${at}`] === found.total),
    unique: distinctIn.filter((at) => found[`distinct${at}`] === found.total),
  };
}

/** The first of the keys that takes as many values as there are distinct rows. */
async function firstUnique(home: Workspace, typed: TypedRows, keys: number[][], rows: number) {
  for (let start = 0; start < keys.length; start += KEYS_PER_QUERY) {
    const sizes = keys.slice(start, start + KEYS_PER_QUERY).map(
      (key, at) => sql`select ${start + at} as place, count(*) as total
        from (select distinct ${list(key.map(field))} from (${typed.rows}) as typed) as found`,
    );
    const unique = (await allRows(home, unionAll(sizes))).filter(({ total }) => Number(total) === rows);
    if (unique.length) return keys[Math.min(...unique.map(({ place }) => Number(place)))];
  }
  return undefined;
}

/** The first of the columns that is a key by itself. Most repeat a value in their first rows, which spares them a count of all. */
async function firstUniqueColumn(home: Workspace, typed: TypedRows, columns: number[], rows: number) {
  const firstRows = { ...typed, rows: sql`select * from (${typed.rows}) as typed limit ${FIRST_ROWS}` };
  for (let start = 0; start < columns.length; start += DISTINCT_COUNTS_PER_QUERY) {
    const { unique } = await countsOf(home, firstRows, [], columns.slice(start, start + DISTINCT_COUNTS_PER_QUERY));
    const key = await firstUnique(home, typed, subsets(unique, 1), rows);
    if (key) return key;
  }
  return undefined;
}

/** Any of the `candidates` may be the key by itself. Only the first few are tried in pairs and threes. */
async function findKey(
  delivery: Delivery,
  requests: ColumnRequest[],
  candidates: number[],
  named: number[],
): Promise<{ rows: number; key?: number[] }> {
  const { home } = delivery;
  const typed = await delivery.select(requests);
  const { rows, filled } = await countsOf(home, typed, candidates, []);
  // A name or an amount that happens to be unique is a worse key than two ids.
  for (const pool of [filled.filter((at) => named.includes(at)), filled]) {
    const combined = (size: number) => firstUnique(home, typed, subsets(pool.slice(0, COMBINED_COLUMNS), size), rows);
    const key = (await firstUniqueColumn(home, typed, pool, rows)) ?? (await combined(2)) ?? (await combined(3));
    if (key) return { rows, key };
  }
  return { rows };
}

export async function profileOf(delivery: Delivery, text: TextSettings): Promise<Profile> {
  const requests = delivery.headers.map((name, header): ColumnRequest => ({ header, name, role: 'value', text }));
  const columns = await profileColumns(delivery, requests);
  const readable = requests.filter(({ header }) => columns[header]?.type);
  const possible = [...readable.keys()].filter((at) => canBeKey(columns[readable[at]?.header ?? 0] as ColumnProfile));
  const nameAt = (at: number) => readable[at]?.name ?? '';
  // Tables start with their key more often than not.
  const named = [
    ...new Set([...possible.filter((at) => isNamedAsKey(nameAt(at))), ...possible.filter((at) => at === 0)]),
  ];
  const candidates = [...new Set([...named, ...possible])];
  const found: { rows: number; key?: number[] } = readable.length
    ? await findKey(delivery, readable, candidates, named)
    : { rows: 0 };
  const times = columns.filter(({ type }) => type === 'date' || type?.startsWith('timestamp'));
  const key = found.rows ? found.key?.sort((a, b) => a - b).map(nameAt) : undefined;
  const time = times.find(({ name }) => CHANGE_TIME.test(name))?.name;
  const likeliest = candidates.map(nameAt)[0] ?? delivery.headers.find(isNamedAsKey) ?? delivery.headers[0];
  return { rows: found.rows, columns, key, likeliest, time };
}
