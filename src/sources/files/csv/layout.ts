import { RirekiError } from '../../../model/errors.ts';
import { findHeader, Grid, HEAD_ROWS, isBlank } from '../header.ts';
import { type CsvRow, csvRows, unquoted } from './rows.ts';

const DELIMITERS = [',', '\t', ';', '|'];

export interface CsvLayout {
  delimiter: string;
  header: CsvRow;
  grid: Grid;
  /** The first rows of data. */
  sample: CsvRow[];
  /** The most fields that a row may have: more than the header's, if every row ends in a delimiter. */
  width: number;
  /** Whether it is typed as `a, b, c` throughout, so that the space belongs to the delimiter. */
  isSpaced: boolean;
}

/** A field of a row, with its quotes. */
export function fieldAt({ isSpaced }: CsvLayout, { fields }: CsvRow, at: number): string {
  const field = fields[at] ?? '';
  return isSpaced && at > 0 && field.startsWith(' ') ? field.slice(1) : field;
}

interface Head {
  rows: CsvRow[];
  failure?: RirekiError;
}

async function headOf(name: string, text: AsyncIterable<string>, delimiter: string): Promise<Head> {
  const rows: CsvRow[] = [];
  try {
    for await (const batch of csvRows(name, text, delimiter)) {
      for (const row of batch) {
        if (!row.fields.map(unquoted).every(isBlank)) rows.push(row);
        if (rows.length === HEAD_ROWS) return { rows };
      }
    }
  } catch (failure) {
    if (!(failure instanceof RirekiError)) throw failure;
    return { rows, failure };
  }
  return { rows };
}

function candidate(delimiter: string, { rows }: Head, expectedHeaders: string[]) {
  const cells = rows.map(({ fields }) => fields.map(unquoted));
  const { at, hasLandmark } = findHeader(cells, expectedHeaders);
  const header = rows[at];
  if (!header) return undefined;
  const grid = new Grid(header.fields.map(unquoted));
  const sample = rows.filter((_, index) => index > at && grid.isData(cells[index] ?? []));
  const first = sample[0]?.fields ?? [];
  const allEndEmpty =
    sample.length > 1 && sample.every(({ fields }) => fields.length === first.length && !fields.at(-1));
  const width = Math.max(header.fields.length, allEndEmpty ? first.length : 0);
  const regular = sample.filter(({ fields }) => fields.length >= grid.names.length && fields.length <= width).length;
  const isTable = grid.names.length > 1 && !header.problem;
  const merits = [Number(hasLandmark), Number(isTable), isTable ? regular : 0, grid.names.length];
  const isSpaced = isTable && header.isSpaced === true && rows.slice(at).every((row) => row.isSpaced !== false);
  return { layout: { delimiter, header, grid, sample, width, isSpaced }, merits };
}

/** Finds the header, and with it the delimiter. None if the file is empty. */
export async function csvLayout(
  name: string,
  text: () => AsyncIterable<string>,
  { expectedHeaders, prefersTabs }: { expectedHeaders: string[]; prefersTabs: boolean },
): Promise<CsvLayout | undefined> {
  const candidates = [];
  let failure: RirekiError | undefined;
  for (const delimiter of prefersTabs ? new Set(['\t', ...DELIMITERS]) : DELIMITERS) {
    const head = await headOf(name, text(), delimiter);
    failure ??= head.failure;
    const found = candidate(delimiter, head, expectedHeaders);
    if (found) candidates.push(found);
    if (found?.merits[0] && found.merits[1]) break;
  }
  const [best] = candidates.sort(
    (a, b) => a.merits.map((merit, at) => (b.merits[at] ?? 0) - merit).find((difference) => difference) ?? 0,
  );
  if (failure && !best?.merits[0] && !best?.merits[1]) throw failure;
  return best?.layout;
}
