/** The pieces from which `init` writes a config file. */
import { existsSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { stringify } from 'yaml';
import { splitPath } from '../../model/locations.ts';
import { isConnectionString, withoutPasswords } from '../../model/secrets.ts';

/** Points an editor to the JSON schema, for completion. A global install does not have the schema at this path. */
const SCHEMA = './node_modules/rireki/rireki.schema.json';
const LINE_BREAKING = /[\p{Cc}\u2028\u2029]/gu;

export const PASSWORD_VARIABLE = 'SOURCE_DB_PASSWORD';

/** A mapping's key, on one line. */
export function yamlKey(value: unknown): string {
  const options = { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 } as const;
  const isAwkward = [value].flat().join().search(LINE_BREAKING) >= 0;
  return isAwkward ? JSON.stringify(value) : stringify(value, options).trimEnd();
}

/** A value, on one line. `${NAME}` is escaped, because it would read the environment. */
export const yamlValue = (value: unknown) => yamlKey(value).replace(/\$(?=\{[A-Za-z_]\w*(?:\}|:-))/g, '$$$$');

/** A value that can stand between braces, where a comma or a bracket needs quotes. */
export const yamlInBraces = (value: string) => yamlValue([value]).slice(1, -1);

export const oneOrList = (names: string[]) => yamlValue(names.length === 1 ? names[0] : names);

export const comment = (text: string) => `# ${text.replace(LINE_BREAKING, ' ')}`;

export const indented = (lines: string[], spaces: number) => lines.map((line) => line && ' '.repeat(spaces) + line);

/** A `source.database` setting. A password becomes a variable, and a file's path starts at the config's `folder`. */
export function databaseLines(database: string, folder = '.'): string[] {
  const { prefix, path } = splitPath(database);
  if (!isConnectionString(path)) {
    return [`database: ${yamlValue(prefix + (isAbsolute(path) ? path : relative(folder, path)))}`];
  }
  const masked = withoutPasswords(database);
  if (masked === database) return [`database: ${yamlValue(database)}`];
  return [
    comment(`Set ${PASSWORD_VARIABLE} in the environment, percent-encoded as it was in the URL.`),
    `database: ${JSON.stringify(masked.replaceAll('***', `\${${PASSWORD_VARIABLE}}`))}`,
  ];
}

/** What every proposed config starts with. */
export function openingLines(timezone: string): string[] {
  return [
    ...(existsSync(SCHEMA) ? [`# yaml-language-server: $schema=${SCHEMA}`, ''] : []),
    '# Where the history is kept: a DuckDB file, or a postgres://, bigquery:// or trino:// URL.',
    '# database: rireki.duckdb',
    '',
    "# The zone of times that have no offset. A table's first load fixes it.",
    `${timezone === 'UTC' ? '# ' : ''}timezone: ${timezone}`,
    '',
  ];
}
