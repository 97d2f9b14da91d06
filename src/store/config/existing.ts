/** Adds tables to a config file. The file is edited as text, so that every other line stays exactly as it was. */
import { resolve } from 'node:path';
import { type Document, isMap, isScalar, parseDocument } from 'yaml';
import { withDefaults } from '../../model/defining/defaults.ts';
import { RirekiError } from '../../model/errors.ts';
import { splitPath } from '../../model/locations.ts';
import { isConnectionString } from '../../model/secrets.ts';
import type { Config, SourceSettings } from '../../model/settings.ts';
import { indented } from './yaml-text.ts';

function cannotAdd(reason: string): RirekiError {
  return new RirekiError('config', `The config was left as it is, because ${reason}`);
}

/** What stays the same when the user, the password or the parameters of a URL are edited. */
function placeOf(database: string, folder: string): string {
  const { path } = splitPath(database);
  return isConnectionString(path) ? path.replace(/^.*:\/\/(.*@)?|\?.*$/g, '') : resolve(folder, path);
}

export class ExistingConfig {
  readonly text: string;
  private readonly document: Document;
  private readonly config: Config;
  private readonly folder: string;

  constructor(text: string, folder = '.') {
    this.text = text;
    this.folder = folder;
    this.document = parseDocument(text, { schema: 'failsafe', merge: true, logLevel: 'silent' });
    const line = this.document.errors[0]?.linePos?.[0].line;
    if (line) throw cannotAdd(`line ${line} is not valid YAML. Mend it, and try again.`);
    this.config = this.document.toJS() || {};
  }

  get tableNames(): string[] {
    return Object.keys(this.config.tables ?? {});
  }

  /** Whether a `database` setting names this database. A setting that needs an unset variable is assumed to name it. */
  private isAt(written: string | undefined, database: string | undefined): boolean {
    if (written === undefined || database === undefined) return written === database;
    const place = placeOf(
      written.replace(/\$\{(\w+)\}/g, (variable, name) => process.env[name] || variable),
      this.folder,
    );
    return place.includes('${') || place === placeOf(database, '.');
  }

  /** Whether a table whose source names no database reads from this one. */
  hasDefaultDatabase(database: string | undefined): boolean {
    return this.isAt(this.config.defaults?.source?.database, database);
  }

  /** The names of the histories that read from a database, by the name of their source table in lower case. */
  tablesFrom(database: string | undefined): Map<string, string> {
    const entries = Object.entries(this.config.tables ?? {}).flatMap(([name, table]): [string, string][] => {
      const source: SourceSettings = withDefaults(this.config.defaults ?? {}, table || {}).source ?? {};
      const read = source.replication ?? source;
      return typeof read.table === 'string' && this.isAt(read.database, database)
        ? [[read.table.toLowerCase(), name]]
        : [];
    });
    return new Map(entries);
  }

  /** The file with these lines at the end of `tables`, indented as the tables that are there. */
  withTables(lines: string[]): string {
    const { text, document } = this;
    const newline = text.includes('\r\n') ? '\r\n' : '\n';
    const sections = isMap(document.contents) ? document.contents.items : [];
    const at = sections.findIndex(({ key }) => isScalar(key) && key.value === 'tables');
    const startOf = (key: unknown) => (isScalar(key) ? key.range?.[0] : undefined);
    const tables = sections[at]?.value;
    if ([tables, document.contents].some((node) => isMap(node) && node.flow)) {
      throw cannotAdd('its `tables` are written between braces. Write one table a line, and try again.');
    }
    const first = isMap(tables) ? startOf(tables.items[0]?.key) : undefined;
    const indent = first === undefined ? 2 : first - text.lastIndexOf('\n', first) - 1;
    const next = at < 0 ? undefined : startOf(sections[at + 1]?.key);
    // Blank lines, and comments that start at the margin, belong to the section that follows.
    const before = text.slice(0, next).split(/(?<=\n)/);
    while (next !== undefined && /^(#|\s*$)/.test(before.at(-1) ?? 'x')) before.pop();
    const head = before.join('');
    const added = [
      ...(head && !head.endsWith('\n') ? [''] : []),
      ...(at < 0 ? ['tables:'] : []),
      ...indented(lines, indent),
    ];
    return `${head}${added.join(newline)}${newline}${text.slice(head.length)}`;
  }
}
