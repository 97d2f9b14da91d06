/** Proposes a config for every table of a schema, from what the database's catalog declares. No row is read. */
import { RirekiError } from '../../model/errors.ts';
import { counted, quoted } from '../../model/words.ts';
import { CHANGE_TIME } from '../../sources/typing/profile.ts';
import type { DeclaredTable } from '../../sql/declared.ts';
import type { Session } from '../session.ts';
import { declaredKey, readDeclared, sourceName } from './declared.ts';
import { ExistingConfig } from './existing.ts';
import type { InitOptions } from './init.ts';
import {
  comment,
  databaseLines,
  indented,
  oneOrList,
  openingLines,
  yamlInBraces,
  yamlKey,
  yamlValue,
} from './yaml-text.ts';

/** With a prefix or a suffix such as `_history`, it must fit in PostgreSQL's 63 bytes. */
const LONGEST_NAME_BYTES = 50;

function historyName(table: string, taken: Set<string>): string {
  const letters = [...(table.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['table']).join('_')];
  while (Buffer.byteLength(letters.join('')) > LONGEST_NAME_BYTES) letters.pop();
  const base = letters.join('');
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base}_${number}`;
  taken.add(name);
  return name;
}

function whyLeftOut(table: DeclaredTable): string | undefined {
  if (table.kind === 'unreadable') return 'this role may not select from it';
  if (declaredKey(table)) return undefined;
  if (table.kind === 'view') return 'it is a view, which has no key';
  return table.uniqueKeys.length
    ? 'it has no primary key, and its unique columns may be null'
    : 'the database declares no key for it';
}

/** A link needs the other table's whole key, in that key's order. */
function referenceLines(table: DeclaredTable, all: DeclaredTable[], names: Map<string, string>): string[] {
  const taken = new Set<string>();
  const lines = table.foreignKeys.flatMap((foreign) => {
    const [parent, history] = [all.find(({ name }) => name === foreign.table), names.get(foreign.table)];
    const key = parent && declaredKey(parent);
    const columns = key?.flatMap((part) => foreign.columns[foreign.referenced.indexOf(part)] ?? []) ?? [];
    if (!history || columns.length !== key?.length) return [];
    const isOnlyOne =
      parent !== table && table.foreignKeys.filter((other) => other.table === foreign.table).length === 1;
    if (isOnlyOne) return [`#   ${yamlKey(history)}: ${oneOrList(columns)}`];
    const name = historyName(columns.join('_').replace(/_id$/i, ''), taken);
    return [`#   ${yamlKey(name)}: { table: ${yamlInBraces(history)}, columns: ${yamlValue(columns)} }`];
  });
  return lines.length ? ['# references:', ...lines] : [];
}

function sourceLines(table: DeclaredTable, database: string[]): string[] {
  const named = `table: ${yamlInBraces(sourceName(table))}`;
  return database.length ? ['source:', ...indented([named, ...database], 2)] : [`source: { ${named} }`];
}

function timeLines({ columns }: DeclaredTable): string[] {
  const time = columns.find(({ name, isTime }) => isTime && CHANGE_TIME.test(name));
  return time ? [`# time: ${yamlValue(time.name)}`] : [];
}

const leftOutNote = (table: DeclaredTable) => comment(`${sourceName(table)} is left out:`);

/**
 * Whether the user has commented a table out, or an earlier `init` left it out for a reason that still holds. A table
 * that was left out, and has been given a key since, is new.
 */
function staysInComment(text: string, table: DeclaredTable): boolean {
  if (text.includes(leftOutNote(table))) return whyLeftOut(table) !== undefined;
  const named = `table: ${yamlInBraces(sourceName(table))}`;
  return text
    .split('\n')
    .some((line) => /^\s*#/.test(line) && `${line.replace(/[,}\r]/g, ' ')} `.includes(`${named} `));
}

function firstLines(session: Session, database: string[]): string[] {
  return [
    ...openingLines(session.timezone),
    "# Settings for every table. A table's own setting wins.",
    'defaults:',
    ...(database.length ? ['  source:', ...indented(database, 4)] : []),
    '  # What to do with a column that the application adds later: track, ignore or refuse.',
    '  new_columns: track',
    '  # How often you will run `rireki run`. `rireki status` reports a table that falls behind.',
    '  # expect: { every: 1h, grace: 15m }',
    '',
    '# Every column is tracked. List those that must not be kept, such as password hashes, under `ignore` before the first load.',
    '# The suggestions are optional. `time` dates a change by that column, and not by the run that finds it.',
    '# `references` records a foreign key as a link between the two histories.',
    'tables:',
    '',
  ];
}

export async function configFromSchema(session: Session, schema: string, options: InitOptions): Promise<string> {
  const { sourceDb, folder } = options;
  if (options.table !== undefined)
    throw new RirekiError('usage', '--table names one history, so it does not go with --schema.');
  const all = await readDeclared(session, { schema }, sourceDb);
  if (!all.length) {
    const remedy = sourceDb ? 'Check its name.' : 'If it is in another database, name that with --source-db.';
    throw new RirekiError('not_found', `There is no schema ${quoted(schema)} with a table in it. ${remedy}`);
  }
  const database = sourceDb === undefined ? [] : databaseLines(sourceDb, folder);
  const config = new ExistingConfig(
    options.existing?.trim() ? options.existing : firstLines(session, database).join('\n'),
    folder,
  );
  // An empty setting cancels the default.
  const ownDatabase = config.hasDefaultDatabase(sourceDb) ? [] : database.length ? database : ['database:'];

  const configured = config.tablesFrom(sourceDb);
  const names = new Map<string, string>();
  for (const table of all) {
    const name = configured.get(sourceName(table).toLowerCase()) ?? configured.get(table.name.toLowerCase());
    if (name !== undefined) names.set(table.name, name);
  }
  const fresh = all.filter((table) => !names.has(table.name) && !staysInComment(config.text, table));
  const [added, leftOut] = [fresh.filter((table) => !whyLeftOut(table)), fresh.filter(whyLeftOut)];
  const taken = new Set(config.tableNames.map((name) => name.toLowerCase()));
  for (const table of added) names.set(table.name, historyName(table.name, taken));

  const entry = (table: DeclaredTable, name: string, key: string[], suggestions: string[] = []) => [
    `${yamlKey(name)}:`,
    ...indented([`key: ${oneOrList(key)}`, ...sourceLines(table, ownDatabase), ...suggestions], 2),
  ];
  const lines = [
    ...added.flatMap((table) =>
      entry(table, String(names.get(table.name)), declaredKey(table) ?? [], [
        ...timeLines(table),
        ...referenceLines(table, all, names),
      ]),
    ),
    ...leftOut.flatMap((table) => [
      `${leftOutNote(table)} ${whyLeftOut(table)}.`,
      ...entry(table, historyName(table.name, taken), declaredKey(table) ?? table.uniqueKeys[0] ?? ['COLUMN']).map(
        comment,
      ),
    ]),
  ];
  const others = leftOut.length
    ? ` Left out, with the reason in a comment: ${leftOut.map(({ name }) => name).join(', ')}.`
    : '';
  session.notice(`${schema}: ${counted(added.length, 'new table')}.${others}`);
  return lines.length ? config.withTables(lines) : config.text;
}
