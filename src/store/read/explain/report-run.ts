/** One run of the report that `explain` is asked about, held in memory so that two runs can be compared. */
import { RirekiError } from '../../../model/errors.ts';
import { sameName } from '../../../model/settings.ts';
import { type Cell, isNumber, isTime, type StoredType } from '../../../model/types.ts';
import { grouped, quoted } from '../../../model/words.ts';
import { type Batch, cellFormatter, type ShownColumn } from '../output/batch.ts';

const MAX_ROWS = 1_000_000;
/** An engine adds floats up in any order, so two runs of one report may differ in their last digits. */
const FLOAT_TOLERANCE = 1e-12;

export interface ReportRow {
  /** The values of the columns that identify the row. */
  labels: Cell[];
  /** The values of the other columns, as they are shown. */
  measures: Cell[];
}

export interface ReportRun {
  labelColumns: ShownColumn[];
  measureColumns: ShownColumn[];
  /** The rows, by their identity: a text that is equal for equal labels. */
  rows: Map<string, ReportRow>;
}

export interface RunOptions {
  /** The columns that identify a row. By default, those that are not numbers. */
  by?: string[];
  zone: string;
  /** The identities of the rows to keep. By default, all. */
  only?: Set<string>;
  /** Completes "The report has several rows …", for a message. */
  when: string;
}

/** A value's text without the zeros in which equal values may differ: `1.50` and `1.5`. */
function canonical(cell: Cell, type: StoredType): Cell {
  const hasPadding = cell !== null && (isNumber(type) || isTime(type)) && /\.\d*0$/.test(cell);
  return hasPadding ? cell.replace(/\.?0+$/, '') : cell;
}

export function isSameValue(a: Cell, b: Cell, type: StoredType): boolean {
  if (canonical(a, type) === canonical(b, type)) return true;
  if (type !== 'float' || a === null || b === null) return false;
  return Math.abs(Number(a) - Number(b)) <= FLOAT_TOLERANCE * Math.min(Math.abs(Number(a)), Math.abs(Number(b)));
}

function labelPlaces(columns: ShownColumn[], by: string[] | undefined): number[] {
  if (!by) return columns.flatMap(({ type }, at) => (isNumber(type) ? [] : [at]));
  const places = by.map((wanted) => {
    const exact = columns.findIndex(({ name }) => name === wanted);
    const place = exact >= 0 ? exact : columns.findIndex(({ name }) => sameName(name, wanted));
    if (place >= 0) return place;
    const names = columns.map(({ name }) => name).join(', ');
    throw new RirekiError('not_found', `--by: the report has no column ${quoted(wanted)}. Its columns are: ${names}.`);
  });
  return [...new Set(places)];
}

function notUnique({ labelColumns }: ReportRun, labels: Cell[], when: string): RirekiError {
  const shared = labelColumns.map(
    ({ name }, at) => `${name} ${labels[at] === null ? 'null' : quoted(labels[at] ?? '')}`,
  );
  const fault = shared.length
    ? `several rows with ${shared.join(', ')}`
    : 'several rows, and all its columns are numbers';
  return new RirekiError(
    'usage',
    `${when}, the report has ${fault}, so its rows cannot be matched with those of another run. Name the columns that identify a row with --by, or group by them in the query.`,
  );
}

export async function collectRun(
  batches: AsyncIterable<Batch>,
  { by, zone, only, when }: RunOptions,
): Promise<ReportRun> {
  const run: ReportRun = { labelColumns: [], measureColumns: [], rows: new Map() };
  for await (const { columns, rows } of batches) {
    const labelsAt = labelPlaces(columns, by);
    const measuresAt = [...columns.keys()].filter((at) => !labelsAt.includes(at));
    run.labelColumns = labelsAt.map((at) => columns[at] as ShownColumn);
    run.measureColumns = measuresAt.map((at) => columns[at] as ShownColumn);
    const formatters = run.measureColumns.map(({ type }) => cellFormatter(type, zone));
    for (const row of rows) {
      const labels = labelsAt.map((at) => row[at] ?? null);
      const identity = JSON.stringify(run.labelColumns.map(({ type }, at) => canonical(labels[at] ?? null, type)));
      if (only && !only.has(identity)) continue;
      if (run.rows.has(identity)) throw notUnique(run, labels, when);
      const measures = measuresAt.map((place, at) => {
        const cell = row[place] ?? null;
        return cell === null ? null : (formatters[at]?.(cell) ?? cell);
      });
      run.rows.set(identity, { labels, measures });
    }
    if (run.rows.size > MAX_ROWS) {
      throw new RirekiError(
        'limit',
        `The report has more than ${grouped(MAX_ROWS)} rows, which explain would have to hold in memory. Aggregate or filter it, or use restated.`,
      );
    }
  }
  return run;
}
