/** The shape of every setting. The descriptions become rireki.schema.json and the reference in docs/config.md. */
import * as z from 'zod/mini';
import { DELIVERY_KINDS, INPUT_FORMATS, TIME_TYPES, TIME_UNITS } from '../choices.ts';
import { isDuration, tryParseTime } from '../time.ts';
import { parseType, TYPE_NAMES } from '../types.ts';
import { zoneNamed } from '../zones.ts';
import { nearest } from './suggest.ts';

type Shape = z.ZodMiniType;

/** Messages never repeat a value, which may be a secret. */
const must = (what: string) => ({ error: `must be ${what}.` });
const described = <T extends Shape>(shape: T, description: string) => shape.check(z.describe(description));
const setting = <T extends Shape>(shape: T, description: string) => described(z.optional(shape), description);
const textThat = (holds: (text: string) => boolean, what: string) =>
  z.string(must(what)).check(z.refine(holds, must(what)));
const named = <T extends Shape>(shape: T, what: string) => z.record(z.string(), shape, must(`a mapping of ${what}`));

function oneOf<const T extends readonly string[]>(values: T) {
  return z.enum(values, must(`one of ${values.map((value) => (/\w/.test(value) ? value : `"${value}"`)).join(', ')}`));
}

function section<T extends Record<string, Shape>>(settings: T) {
  const known = Object.keys(settings);
  const remedy = (name: string) => {
    const guess = nearest(name, known);
    return guess ? `Did you mean ${guess}?` : `The settings here are ${known.join(', ')}.`;
  };
  return z.strictObject(settings, {
    // One line for each unknown name.
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((name) => `is not a setting. ${remedy(name)}`).join('\n')
        : `must be a mapping of settings, such as ${known[0]}.`,
  });
}

const text = z.string(must('text')).check(z.minLength(1, { error: 'needs a value.' }));
const flag = z.boolean(must('true or false'));
const names = z.union([text, z.array(text)], must('a name, or a list such as [a, b]'));
const someNames = z.union(
  [text, z.array(text).check(z.minLength(1, must('one name or more')))],
  must('a name or a list'),
);
const time = textThat((written) => tryParseTime(written, 'UTC') !== undefined, 'a time such as 2024-01-02 09:00:00');
const duration = textThat(isDuration, 'a duration such as 30s, 5m, 1h or 2d');
const type = z.string(must('a type')).check(
  z.refine((written) => parseType(written) !== undefined, {
    error: ({ input }) =>
      /^decimal\(\d+$/i.test(String(input))
        ? 'is cut at its comma. Inside braces, write the type in quotes: "decimal(10,2)".'
        : `must be one of ${TYPE_NAMES}.`,
  }),
);

const timeSettings = {
  timezone: setting(
    textThat((name) => zoneNamed(name) !== undefined, 'UTC, or a zone such as Asia/Tokyo'),
    "The zone in which zone-less times are read and all times are shown. Fixed by a table's first load. Default: UTC.",
  ),
  time_type: setting(
    oneOf(TIME_TYPES),
    'The type of valid_from and valid_to. Default: timestamptz if the time column is zone-aware or the zone has daylight saving.',
  ),
  open_end: setting(z.nullable(time), 'valid_to of a current version; null is allowed. Default: 2999-12-31 23:59:59.'),
};

const textSettings = {
  date_format: setting(text, 'Such as DD/MM/YYYY, for dates that could be read in two ways.'),
  decimal: setting(oneOf(['.', ',']), 'The decimal mark.'),
  time_unit: setting(oneOf(TIME_UNITS), 'What a time written as an epoch number counts.'),
  null_values: setting(z.array(z.string(must('text')), must('a list such as [N/A]')), 'Texts that mean null.'),
};

const column = section({
  type: setting(type, `One of ${TYPE_NAMES}. Default: inferred.`),
  aliases: setting(names, "The column's other names."),
  renamed_from: setting(names, 'Its former name. The history takes the new one, and files may have either.'),
  optional: setting(flag, 'Null where a delivery lacks it.'),
  placeholders: setting(
    z.literal(true, must('true, or left out')),
    'The text __debezium_unavailable_value means that the value did not change. Streams set this themselves.',
  ),
  ...textSettings,
});

const kafka = section({
  brokers: described(someNames, 'Each as host:port.'),
  topic: described(someNames, 'The topics to read.'),
  ssl: setting(
    z.union([flag, named(z.union([z.string(), flag]), 'TLS properties')], must('true, false or a mapping')),
    'Whether to use TLS, or its properties.',
  ),
  sasl: setting(section({ mechanism: text, username: text, password: text }), 'SASL credentials.'),
  options: setting(
    named(z.union([z.string(), z.number(), flag], must('a single value')), 'properties'),
    'librdkafka properties, passed on as they are.',
  ),
});

const replication = section({
  database: described(text, 'A postgres:// or mysql:// URL.'),
  table: described(text, 'The table whose changes are read.'),
  slot: setting(text, 'The name of the replication slot.'),
  publication: setting(text, 'The name of the publication.'),
});

const scopeValue = z.union([z.string(), z.number(), flag, z.null()], must('a single value'));

const RETRIES = 'a whole number, such as 3';
const SOURCE_KINDS = ['table', 'query', 'files', 'kafka', 'replication'] as const;
const source = section({
  table: setting(text, 'A table to read.'),
  query: setting(text, 'A query to read.'),
  files: setting(someNames, 'Paths or globs, relative to the config file; s3:// or https:// URLs; or git:PATH.'),
  together: setting(flag, "Takes each day's files as the parts of one delivery."),
  versions: setting(flag, 'Takes each stored version of an s3:// object as an extract, as of when it was written.'),
  headers: setting(
    named(text, 'HTTP headers'),
    'HTTP headers for the URLs in files. They are never printed or stored.',
  ),
  timeout: setting(duration, "How long a URL's server may stay silent. Default: 60s."),
  retries: setting(
    z.int(must(RETRIES)).check(z.gte(0, must(RETRIES))),
    'How often a URL is tried again after a failure that may pass. Default: 3.',
  ),
  kafka: setting(kafka, 'Kafka topics, for follow.'),
  replication: setting(replication, "PostgreSQL's logical replication, or the binlog of MySQL or MariaDB, for follow."),
  database: setting(text, 'Where table or query is. Default: the database that keeps the history.'),
  covers: setting(
    z.union(
      [z.literal('all'), named(z.union([scopeValue, z.array(scopeValue)], must('a value or a list')), 'columns')],
      must('all, or a mapping such as { branch: 12 }'),
    ),
    'What each extract of this source covers, in a table with a scope: all, or values such as { branch: 12 }.',
  ),
  since: setting(text, "Read only rows where this column is past the last load's highest value, less overlap."),
  overlap: setting(duration, 'How far back since reads again, such as 1h.'),
  as_of: setting(text, 'A column that dates full copies: each distinct value is one extract.'),
}).check(
  z.refine((given) => SOURCE_KINDS.filter((kind) => given[kind] !== undefined).length === 1, {
    error: `needs exactly one of ${SOURCE_KINDS.join(', ')}.`,
  }),
);

const HEADER = 'a list such as [id, name], or auto';
const FOOTER = 'a number of rows, or blank';
const { database, since, overlap, as_of } = source.shape;
const defaultSource = section({
  ...{ database, since, overlap, as_of },
  kafka: z.optional(z.partial(kafka)),
  replication: z.optional(z.partial(replication)),
});

const EVERY = 'a duration such as 1d, a cron expression such as "0 6 * * 1-5", or never';
const expect = section({
  every: described(
    textThat(
      (every) => (isDuration(every) ? Number.parseFloat(every) > 0 : /^(never|@[a-z]+|\S+( +\S+){4,5})$/.test(every)),
      EVERY,
    ),
    `How often a delivery is expected: ${EVERY}. Cron times are in the table's zone.`,
  ),
  grace: setting(duration, 'How late a delivery may be before the table is stale. Default: 0s.'),
  covers: setting(
    oneOf(['each', 'any']),
    'With a scope, whether each of its values is expected every time. Default: each, or any if the scope has a date or a time.',
  ),
});

const REMOVABLE = 'a count, a share below 1, or a percentage such as 80%';
export const tableShape = section({
  key: setting(someNames, 'The columns that identify a row.'),
  scope: setting(
    someNames,
    'Key columns by which an extract covers only a part of the table: the values that its rows have.',
  ),
  time: setting(text, 'The column in which the source records when a row changed.'),
  track: setting(names, 'The columns whose history is kept. Default: all but key, time, sequence and deleted.'),
  ignore: setting(names, 'Columns to leave out, instead of listing those to track.'),
  carry: setting(names, 'Columns that start no version: each version shows their last values.'),
  new_columns: setting(
    oneOf(['track', 'ignore', 'refuse']),
    'What happens to a column that appears after the first load, and that no setting names. Default: track.',
  ),
  sequence: setting(text, 'The column that orders changes of one instant.'),
  deleted: setting(
    z.union(
      [text, section({ column: text, equals: setting(someNames, 'The values that mean deleted.') })],
      must('a column, or { column, equals }'),
    ),
    'The column that marks a row deleted: by true, by any time, or by the values in equals.',
  ),
  delivery: setting(oneOf(DELIVERY_KINDS), 'What a delivery is. Default: extract.'),
  as_of: setting(text, 'A column that dates full copies: each distinct value is one extract.'),
  source: setting(source, 'What run and follow read, and load when it is given no input.'),
  expect: setting(expect, 'How often the table should be loaded. status reports it when it is not.'),
  columns: setting(
    named(z.union([type, column], must('a type, or a mapping of settings')), 'columns'),
    "Each column's type, or its settings.",
  ),
  max_removed: setting(
    z.union(
      [z.number().check(z.gte(0, must(REMOVABLE))), textThat((share) => /^\d+(\.\d+)? ?%?$/.test(share), REMOVABLE)],
      must(REMOVABLE),
    ),
    `How many keys one extract may remove: ${REMOVABLE}. Default: half of them, or ten if that is more.`,
  ),
  history: setting(
    section({
      id: setting(text, 'Adds a version id, under this name.'),
      current: setting(text, 'Adds a flag for the current version, under this name.'),
      valid_from: setting(text, 'Another name for valid_from.'),
      valid_to: setting(text, 'Another name for valid_to.'),
    }),
    'Extra and renamed columns of the history table.',
  ),
  hub: setting(text, "Tables that name one hub share it. Default: the table's name."),
  satellites: setting(named(someNames, 'groups of columns'), 'Groups of columns that are stored apart.'),
  references: setting(
    named(
      z.union([someNames, section({ table: text, columns: someNames })], must('columns, or { table, columns }')),
      'references',
    ),
    "Links to other tables' hubs: TABLE: COLUMNS, or NAME: { table, columns }.",
  ),
  effective: setting(
    section({
      from: described(text, 'The column where a period starts. It extends the key.'),
      to: setting(text, 'The column where it ends, exclusive. Default: the next from.'),
    }),
    'Business validity, where the source has it.',
  ),
  psa: setting(flag, 'Keeps every delivered column, so that rebuild can track more of them later.'),
  input: setting(oneOf(INPUT_FORMATS), "The files' format, where neither name nor content tells it."),
  encoding: setting(text, 'Such as shift_jis, utf-16 or windows-1252. Default: UTF-8.'),
  sheet: setting(text, 'The sheet of an .xlsx file.'),
  quote: setting(oneOf(['double', 'none']), 'With none, a quote in a CSV or TSV file is an ordinary character.'),
  header: setting(
    z.union([z.literal('auto'), z.array(text).check(z.minLength(1, must(HEADER)))], must(HEADER)),
    'The column names of a file that has no header row. Default: auto, which finds the header in the file.',
  ),
  footer: setting(
    z.union([z.int(must(FOOTER)).check(z.gte(0, must(FOOTER))), z.literal('blank')], must(FOOTER)),
    'How many rows under the table to leave out, not counting blank ones. With blank, the first blank row ends the table.',
  ),
  path: setting(text, 'Where the rows are in a JSON document, such as data.items. Default: ".", the document itself.'),
  flatten: setting(flag, 'Turns the properties of nested JSON objects into columns, such as address.city.'),
  optional: setting(names, 'Columns that a delivery may lack. They are then null.'),
  rejects: setting(
    text,
    'A file to which unreadable events and rows without a key are appended, instead of stopping the load.',
  ),
  from_table: setting(
    text,
    "Which of a change stream's tables to take. Default: the one of this name, or the only one.",
  ),
  ...textSettings,
  ...timeSettings,
});

const KEPT = 'a count, or a duration such as 90d';
const pit = section({
  hub: described(text, 'The hub whose keys it lists.'),
  every: described(oneOf(['hour', 'day', 'month']), 'The time between snapshots.'),
  from: setting(time, 'The first snapshot.'),
  keep: setting(
    z.union([z.int(must(KEPT)).check(z.gte(1, must(KEPT))), textThat(isDuration, KEPT)], must(KEPT)),
    `How many snapshots to keep: ${KEPT}.`,
  ),
});

export const configShape = section({
  database: setting(text, 'A DuckDB file, or a postgres://, bigquery:// or trino:// URL. Default: rireki.duckdb.'),
  ...timeSettings,
  vault_schema: setting(
    text,
    'A schema of its own for the vault and the work tables. It takes effect when a database is first used.',
  ),
  defaults: setting(
    section({ ...tableShape.shape, source: setting(defaultSource, "Completes each table's own source.") }),
    "Any table setting, for all tables. A table's own setting wins.",
  ),
  tables: setting(named(tableShape, 'tables'), 'The tables whose history is kept, by name.'),
  pit: setting(named(pit, 'PIT tables'), 'Point-in-time tables, by name.'),
});
