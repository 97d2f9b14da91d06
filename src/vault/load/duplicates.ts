import { type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { formatTime, instantOf } from '../../model/time.ts';
import { counted, quoted } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { list, type Sql, sql } from '../../sql/fragment.ts';
import { allRows, type Cells } from '../../sql/results.ts';
import { fieldsOf, keySlots, satellitesOf } from '../schema/satellites.ts';
import { type Delivered, distinctRows } from './stage.ts';

const ROWS_SHOWN = 5;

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
  );
}

/** The rows with identical ones counted once. Rows that disagree at one position are refused, and shown. */
export async function withoutDuplicates(
  workspace: Workspace,
  definition: Definition,
  delivered: Delivered,
  rows: Sql,
): Promise<Sql> {
  const distinct = sql`select * from ${workspace.stage('distinct', distinctRows(definition, rows))}`;
  const position = list([...keySlots(definition), sql`inscription_time`, sql`source_sequence`]);
  const found = await allRows(
    workspace,
    sql`select *, count(*) over () as conflicting
        from (select *, count(*) over (partition by ${position}) as rivals from (${distinct}) as staged) as counted
        where rivals > 1 order by ${position} limit ${ROWS_SHOWN}`,
  );
  if (found.length) throw conflict(definition, delivered, found);
  return distinct;
}
