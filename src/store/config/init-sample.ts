/** Proposes a config for one table, from a sample of its rows and from its declared key if it has one. */

import { basename } from 'node:path';
import { RirekiError } from '../../model/errors.ts';
import { areDebeziumHeaders } from '../../model/headers.ts';
import type { FileSettings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import { type ColumnProfile, type Profile, profileOf } from '../../sources/typing/profile.ts';
import { IF_DEBEZIUM } from '../load/columns.ts';
import { inputOf } from '../load/inputs.ts';
import type { Source } from '../options.ts';
import type { Session } from '../session.ts';
import { declaredKey, readDeclared } from './declared.ts';
import type { InitOptions } from './init.ts';
import { comment, databaseLines, indented, oneOrList, openingLines, yamlKey, yamlValue } from './yaml-text.ts';

function tableNameFor({ name, kind, file }: Input): string {
  const written =
    kind === 'file'
      ? basename(file?.fileName ?? name).replace(/(\.[a-z]\w*)+$/i, '')
      : (/^table:(?:.*\.)?(.*)/.exec(name)?.[1] ?? '');
  const words = written
    .replace(/(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d(?:(?:T|[-_ ]?(?=\d{4}|\d\d[-_:.]\d\d))\d[\d:._-]*Z?)?/g, '_')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const proposed = words
    ?.join('_')
    .replace(/^[\d_]+/, '')
    .slice(0, 30);
  return proposed && proposed !== 'stdin' ? proposed : 'my_table';
}

function keyLines({ rows, key, likeliest }: Profile, declared?: string[]): string[] {
  if (declared)
    return ['# The columns that identify a row, as the database declares them.', `key: ${oneOrList(declared)}`];
  const remark = key
    ? `Unique in the sample's ${counted(rows, 'row')}; check that it always will be.`
    : `CHECK THIS: ${rows ? "no columns were found that tell the sample's rows apart" : 'the sample has no rows'}.`;
  return ['# The columns that identify a row.', `# ${remark}`, `key: ${oneOrList(key ?? [String(likeliest)])}`];
}

function columnLines({ name, type, problem }: ColumnProfile): string[] {
  const why = problem ? [`#   ${comment(problem)}`] : [];
  return type === 'unknown'
    ? [`#   ${yamlKey(name)}: text # empty in the sample`]
    : [...why, `#   ${yamlKey(name)}: ${type ?? 'text'}`];
}

function suggestionLines(profile: Profile, settings: FileSettings): string[] {
  const { columns, key = [profile.likeliest], time } = profile;
  const values = columns.map(({ name }) => name).filter((name) => !key.includes(name));
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const problems = columns.filter(({ problem }) => problem).length;
  return [
    ...(given.length
      ? ['', '# How to read the files.', ...given.map(([name, value]) => `${name}: ${yamlValue(value)}`)]
      : []),
    '',
    '# Most tables need no time column: a change is then dated by the extract that first shows it.',
    '# With one, it is dated when the source says that it happened.',
    ...(time ? ['# It is then no longer tracked, unless `track` lists it.'] : []),
    `# time: ${yamlValue(time ?? 'updated_at')}`,
    '',
    '# Every other column is tracked. To keep the history of only some, list them.',
    `# track: ${yamlValue(values)}`,
    '',
    '# Types are inferred, and widen when they must. To fix one, such as a code that looks like a number, name it.',
    ...(problems ? [`# CHECK THIS: ${counted(problems, 'column')} cannot be loaded without a setting.`] : []),
    '# columns:',
    ...columns.flatMap(columnLines),
  ];
}

export async function configFromSample(session: Session, sample: Source, options: InitOptions): Promise<string> {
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
  const [, kind, what = ''] = (typeof sample === 'string' && /^(table|query):(.*)$/s.exec(sample)) || [];
  const [declared] = kind === 'table' ? await readDeclared(session, { table: what }, options.sourceDb) : [];
  const key = declared && declaredKey(declared);
  const database = options.sourceDb === undefined ? [] : databaseLines(options.sourceDb, options.folder);
  const source = kind
    ? ['', '# What `rireki run` reads.', 'source:', ...indented([`${kind}: ${yamlValue(what)}`, ...database], 2)]
    : [];
  const lines = [
    ...openingLines(session.timezone),
    'tables:',
    `  ${yamlKey(table)}:`,
    ...indented(
      [...keyLines(profile, key), ...source, ...suggestionLines({ ...profile, key: key ?? profile.key }, settings)],
      4,
    ),
  ];
  return `${lines.join('\n')}\n`;
}
