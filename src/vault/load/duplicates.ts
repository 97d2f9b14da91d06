/** Within one load, identical rows count once, and rows that disagree at one position are refused. */
import { type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { formatTime, instantOf } from '../../model/time.ts';
import { counted, quoted } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { list, type Sql, sql, step } from '../../sql/fragment.ts';
import { allRows, type Cells } from '../../sql/results.ts';
import { fieldsOf, keySlots, satellitesOf, slots } from '../schema/satellites.ts';
import type { NarrowedCounts } from './counts.ts';
import type { Delivered } from './stage.ts';

const ROWS_SHOWN = 5;

/** A value as a message shows it: bare if that cannot mislead, and otherwise in quotes. */
export function shown(cell: string | null | undefined): string {
  if (cell === null || cell === undefined) return 'null';
  return /^[\p{L}\p{N}.:_-]([\p{L}\p{N}.:_ -]{0,78}[\p{L}\p{N}])?$/u.test(cell) && cell !== 'null'
    ? cell
    : quoted(cell);
}

export function keyInWords(definition: Definition, row: Cells): string {
  return keyOf(definition)
    .map(({ name, slot }) => `${name} ${shown(row[slot])}`)
    .join(', ');
}

function conflict(definition: Definition, { kind }: Delivered, found: Cells[]): RirekiError {
  const [first = {}] = found;
  const rows = found.slice(0, Number(first.rivals));
  const time = (cell?: string | null) => (cell ? formatTime(instantOf(cell), definition.timezone) : null);
  const timeName = definition.settings.time ?? 'time';
  const columns = new Map<string, (string | null | undefined)[]>([
    ['deleted', rows.map((row) => String(row.is_present === 'false'))],
    [timeName, rows.map((row) => time(row.source_time))],
    ...fieldsOf(satellitesOf(definition)).map(
      ({ name, slot }) => [name, rows.map((row) => row[slot])] as [string, Cells[string][]],
    ),
  ]);
  const differing = [...columns].filter(([, cells]) => new Set(cells).size > 1).slice(0, 6);
  const lines = rows.map((_, at) => differing.map(([name, cells]) => `  ${name}  ${shown(cells[at])}`).join('  '));
  const position = kind === 'changes' ? ` for ${time(first.inscription_time)}` : '';
  const others = Number(first.conflicting) - Number(first.rivals);
  const remedy =
    kind === 'changes'
      ? 'If a column orders such rows, name it with --sequence.'
      : 'If the key needs another column, add it to --key; if these rows are events, load them with --changes and --time.';
  return new RirekiError(
    'conflict',
    [
      `${keyInWords(definition, first)} has ${first.rivals === '2' ? 'two' : first.rivals} different rows${position}`,
      ...lines,
      `${others ? `${counted(others, 'more row')} disagree in the same way. ` : ''}Nothing was loaded. ${remedy}`,
    ].join('\n'),
    { key: Object.fromEntries(keyOf(definition).map(({ name, slot }) => [name, first[slot] ?? null])) },
  );
}

/**
 * Whether any key or position may occur twice. An extract's unchanged rows are not narrowed, but if each key is there
 * once, they are exactly as many as the present keys that were not narrowed.
 */
export function hasDuplicates({ kind, deleted }: Delivered, found: NarrowedCounts): boolean {
  if (found.repeatedKeys || found.sharedPositions) return true;
  const unchangedRows = found.extractRows - found.deliveredRows;
  return kind === 'extract' && !deleted && unchangedRows !== found.werePresent - found.keysThatWerePresent;
}

/** A query of the staged `rows` with identical ones counted once. Rows that disagree are refused, and shown. */
export async function withoutDuplicates(
  workspace: Workspace,
  definition: Definition,
  delivered: Delivered,
  rows: Sql,
): Promise<Sql> {
  const position = list([...keySlots(definition), sql`inscription_time`, sql`source_sequence`]);
  const statement = list([position, sql`is_present, source_time`, ...slots(fieldsOf(satellitesOf(definition)))]);
  const distinct = workspace.stage(
    'distinct',
    sql`select ${statement}, max(written_time) as written_time from ${step('staged', rows)} group by ${statement}`,
  );
  const counted = step(
    'with_rivals',
    sql`select *, count(*) over (partition by ${position}) as rivals from ${distinct}`,
  );
  const found = await allRows(
    workspace,
    sql`select *, count(*) over () as conflicting from ${counted} where rivals > 1 order by ${position} limit ${ROWS_SHOWN}`,
  );
  if (found.length) throw conflict(definition, delivered, found);
  return sql`select * from ${distinct}`;
}
