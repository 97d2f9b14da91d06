/** What a delivery is said to cover: by `covers`, or by a folder such as `branch=12/`. */
import { createHash } from 'node:crypto';
import querystring from 'node:querystring';
import { scopeOf } from '../../model/defining/scope.ts';
import type { Definition } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { findHeader, sameColumn } from '../../model/headers.ts';
import { listOf, type ScopeValue, type TableSettings } from '../../model/settings.ts';
import type { Cell } from '../../model/types.ts';
import { grouped } from '../../model/words.ts';
import type { ColumnRequest, Delivery, Input, Reading } from '../../sources/delivery.ts';
import { typedInput } from '../../sources/objects.ts';
import { literal } from '../../sql/expressions.ts';
import { list, raw, sql } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { Delivered } from '../../vault/load/stage.ts';
import type { LoadOptions } from '../options.ts';
import { textSettingsOf } from './columns.ts';

/** The whole table, or the values of some scope columns, by the names that `scope` gives them. */
export type StatedCoverage = 'all' | Map<string, ScopeValue[]>;

const MAX_STATED_VALUES = 1000;
/** The folder that Hive and Spark make for the rows whose value is null. */
const NULL_FOLDER = '__HIVE_DEFAULT_PARTITION__';

function valueInFolders(path: string, column: string, settings: TableSettings): ScopeValue | undefined {
  const folders = path.split(/[\\/]/).slice(0, -1);
  const pairs = folders.map((folder) => /^([^=]+)=(.*)$/.exec(folder));
  const value = pairs.findLast(
    (pair) => pair && sameColumn(settings, querystring.unescape(pair[1] ?? ''), column),
  )?.[2];
  return value === NULL_FOLDER ? null : value && querystring.unescape(value);
}

export function statedCoverage(input: Input, settings: TableSettings, options: LoadOptions): StatedCoverage {
  const { covers = input.covers ?? {} } = options;
  const scope = listOf(settings.scope);
  // A stream's snapshot or truncate is always of the whole table.
  if (covers === 'all' || input.kind === 'stream') return scope.length ? 'all' : new Map();
  const stated: StatedCoverage = new Map();
  for (const [name, given] of Object.entries(covers)) {
    const column = scope.find((each) => sameColumn(settings, each, name));
    const values = [given].flat();
    const remedy = scope.length ? `Its scope is ${scope.join(', ')}.` : `Give it one with --scope ${name}.`;
    if (!column) throw new RirekiError('usage', `--covers names ${name}, which is not in the table's scope. ${remedy}`);
    if (!values.length || values.length > MAX_STATED_VALUES)
      throw new RirekiError('usage', `--covers takes from 1 to ${grouped(MAX_STATED_VALUES)} values of ${name}.`);
    stated.set(column, [...(stated.get(column) ?? []), ...values]);
  }
  for (const column of scope.filter((each) => !stated.has(each))) {
    const values = (input.paths ?? []).map((path) => valueInFolders(path, column, settings));
    if (values.length && values.every((value) => value !== undefined)) stated.set(column, [...new Set(values)]);
  }
  return stated;
}

/** Equal files that are said to cover different parts are different deliveries. */
export async function fingerprintOf(input: Input, covers?: StatedCoverage): Promise<string | undefined> {
  const content = await input.fingerprint?.();
  if (!content || !covers || (covers !== 'all' && !covers.size)) return content;
  const stated =
    covers === 'all' ? covers : [...covers].map(([name, values]) => [name, values.map(String).sort()]).sort();
  return createHash('sha256')
    .update(JSON.stringify([content, stated]))
    .digest('hex');
}

/** Types values as a file's cells would be. */
async function typedValues(reading: Reading, values: ScopeValue[], request: ColumnRequest) {
  const input = typedInput(
    values.map((value) => ({ [request.name]: value })),
    '--covers',
  );
  try {
    const delivery = await input.open(reading);
    const { rows, columns } = await delivery.select([{ ...request, header: 0 }]);
    const cells = await allRows(delivery.home, sql`select distinct c0 from (${rows}) as typed order by c0`);
    return { ...required(columns[0], 'a column'), cells: cells.map(({ c0 }): Cell => c0 ?? null) };
  } finally {
    await input.dispose?.();
  }
}

/** The delivery with a constant column for each scope column that it lacks, and for which one value is stated. */
export function withStatedColumns(
  delivery: Delivery,
  covers: StatedCoverage | undefined,
  settings: TableSettings,
  reading: Reading,
): Delivery {
  const { headers } = delivery;
  const isLacking = (name: string) => findHeader(headers, name, { settings, known: [] }) === undefined;
  const lacking = covers instanceof Map && headers.length ? [...covers].filter(([name]) => isLacking(name)) : [];
  if (!lacking.length) return delivery;
  for (const [name, values] of lacking.filter(([, values]) => values.length > 1)) {
    throw new RirekiError(
      'bad_input',
      `it has no column ${name}, and is said to cover ${values.length} values of it, so its rows could belong to any. Load the rows of each value by themselves.`,
    );
  }
  return {
    ...delivery,
    headers: [...headers, ...lacking.map(([name]) => name)],
    async select(requests) {
      const own = requests.filter(({ header }) => header < headers.length);
      // Even a delivery whose only wanted columns are constants has its number of rows.
      const asked = own.length
        ? own
        : [{ header: 0, name: headers[0] ?? '', role: 'value', type: 'text', declared: true, text: {} } as const];
      const typed = await delivery.select(asked);
      const columns = [];
      for (const request of requests) {
        const [at, stated] = [own.indexOf(request), lacking[request.header - headers.length]];
        const constant = stated && (await typedValues(reading, stated[1], request));
        columns.push(
          constant
            ? { ...constant, value: literal(constant.cells[0] ?? null, constant.type) }
            : { ...required(typed.columns[at], 'a column'), value: raw(`c${at}`) },
        );
      }
      const selected = columns.map(({ value }, at) => sql`${value} as ${raw(`c${at}`)}`);
      return { columns, rows: sql`select ${list(selected)} from (${typed.rows}) as typed` };
    },
  };
}

/** The stated values as cells of their columns. A column that no row has given a type yet takes it from them. */
export async function typedCoverage(
  covers: StatedCoverage | undefined,
  definition: Pick<Definition, 'columns' | 'settings'>,
  reading: Reading,
): Promise<Delivered['covers']> {
  if (!(covers instanceof Map)) return covers;
  const { settings } = definition;
  const typed = new Map<string, Cell[]>();
  for (const column of scopeOf(definition)) {
    const { name, type } = column;
    const values = [...covers].find(([stated]) => sameColumn(settings, stated, name))?.[1];
    if (!values) continue;
    const known = type === 'unknown' ? {} : { type, declared: true };
    const found = await typedValues(reading, values, {
      header: 0,
      name,
      role: 'key',
      text: textSettingsOf(settings, name),
      ...known,
    });
    column.type = found.type;
    typed.set(column.slot, found.cells);
  }
  return typed;
}
