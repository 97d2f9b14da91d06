import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { stringify } from 'yaml';
import { RirekiError } from '../../model/errors.ts';
import type { FileSettings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import { type ColumnProfile, type Profile, profileOf } from '../../sources/typing/profile.ts';
import { areDebeziumHeaders, IF_DEBEZIUM } from '../load/columns.ts';
import { inputOf } from '../load/inputs.ts';
import type { Source } from '../options.ts';
import type { Session } from '../session.ts';

/** For an editor's completion. A global install has none here. */
const SCHEMA = './node_modules/rireki/rireki.schema.json';

export interface InitOptions {
  /** The name of the history; by default, from the input's. */
  table?: string;
  /** How to read the sample. They go into the proposal. */
  settings?: FileSettings;
  /** Where a `table:` or `query:` sample is. */
  sourceDb?: string;
}

/** On one line. */
function yamlKey(value: unknown): string {
  const options = { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 } as const;
  const isAwkward = /[\p{Cc}\u2028\u2029]/u.test([value].flat().join());
  return isAwkward ? JSON.stringify(value) : stringify(value, options).trimEnd();
}

/** In a value, `${NAME}` would read the environment. */
const yaml = (value: unknown) => yamlKey(value).replace(/\$(?=\{[A-Za-z_]\w*\})/g, '$$$$');
const oneOrList = (names: string[]) => yaml(names.length === 1 ? names[0] : names);

function tableNameFor({ name, kind }: Input): string {
  const written =
    kind === 'file' ? basename(name).replace(/(\.[a-z]\w*)+$/i, '') : (/^table:(?:.*\.)?(.*)/.exec(name)?.[1] ?? '');
  const words = written
    .replace(/(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d(?:T[\d:.-]+Z?)?/g, '_')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const proposed = words
    ?.join('_')
    .replace(/^[\d_]+/, '')
    .slice(0, 30);
  return proposed && proposed !== 'stdin' ? proposed : 'my_table';
}

function keyLines({ rows, key, likeliest }: Profile): string[] {
  const remark = key
    ? `Unique in the sample's ${counted(rows, 'row')}; check that it always will be.`
    : `CHECK THIS: ${rows ? "no few columns tell the sample's rows apart" : 'the sample has no rows'}.`;
  return ['# The columns that identify a row.', `# ${remark}`, `key: ${oneOrList(key ?? [String(likeliest)])}`];
}

function columnLines({ name, type, problem }: ColumnProfile): string[] {
  const why = problem ? [`#   # ${problem.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}`] : [];
  return type === 'unknown'
    ? [`#   ${yamlKey(name)}: text # empty in the sample`]
    : [...why, `#   ${yamlKey(name)}: ${type ?? 'text'}`];
}

function tableLines(profile: Profile, settings: FileSettings): string[] {
  const { columns, key = [profile.likeliest], time } = profile;
  const values = columns.map(({ name }) => name).filter((name) => !key.includes(name) && name !== time);
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const problems = columns.filter(({ problem }) => problem).length;
  return [
    ...keyLines(profile),
    ...(given.length
      ? ['', '# How to read the files.', ...given.map(([name, value]) => `${name}: ${yaml(value)}`)]
      : []),
    '',
    '# Most tables need no time column: a change is then dated by the extract that first shows it.',
    '# With one, it is dated when the source says that it happened.',
    `# time: ${yaml(time ?? 'updated_at')}`,
    '',
    '# Every other column is tracked. To keep the history of only some, list them.',
    `# track: ${yaml(values)}`,
    '',
    '# Types are inferred, and widen when they must. To fix one, such as a code that looks like a number, name it.',
    ...(problems ? [`# CHECK THIS: ${counted(problems, 'column')} cannot be loaded without a setting.`] : []),
    '# columns:',
    ...columns.flatMap(columnLines),
  ];
}

/** The text of a commented `rireki.yaml` for the table that `sample` comes from. */
export async function proposeConfig(session: Session, sample: Source, options: InitOptions = {}): Promise<string> {
  const input = await inputOf(session, sample, options);
  const { table = tableNameFor(input), settings = {} } = options;
  const profile = await session
    .read(async (workspace) => {
      const reading = session.reading(workspace, { settings });
      try {
        const delivery = await input.open(reading);
        if (areDebeziumHeaders(delivery.headers)) session.notice(`${input.name}: ${IF_DEBEZIUM}`);
        if (delivery.headers.length) return await profileOf(delivery, settings);
        throw new RirekiError('bad_input', `${input.name} is empty. Give a sample that has a header and some rows.`);
      } finally {
        await reading.close();
      }
    })
    .finally(() => input.dispose?.());
  const lines = [
    ...(existsSync(SCHEMA) ? [`# yaml-language-server: $schema=${SCHEMA}`, ''] : []),
    '# Where the history is kept: a DuckDB file, or a postgres://, bigquery:// or trino:// URL.',
    '# database: rireki.duckdb',
    '',
    "# The zone of times that name none. A table's first load fixes it.",
    `${session.timezone === 'UTC' ? '# ' : ''}timezone: ${session.timezone}`,
    '',
    'tables:',
    `  ${yamlKey(table)}:`,
    ...tableLines(profile, settings).map((line) => line && `    ${line}`),
  ];
  return `${lines.join('\n')}\n`;
}
