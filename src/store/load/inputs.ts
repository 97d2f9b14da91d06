import { RirekiError } from '../../model/errors.ts';
import { listOf, type SourceSettings, type TableSettings } from '../../model/settings.ts';
import type { Input } from '../../sources/delivery.ts';
import { byDay, type FoundFile, fileInput, partsInput } from '../../sources/files/index.ts';
import { objectsInput } from '../../sources/objects.ts';
import { findFiles, type Search } from '../../sources/remote/index.ts';
import { rowsOf, type TableSource, tableInput } from '../../sources/table.ts';
import { recentRows } from '../../sources/tables/recent.ts';
import type { Snapshot } from '../../sql/source.ts';
import type { LoadOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';

const IN_DATABASE = /^(table|query):(.*)$/s;
const FOR_FILES = ['together', 'headers', 'timeout', 'retries'] as const;

async function databaseInput(
  session: Session,
  source: SourceSettings & Pick<TableSource, 'systemVersions'>,
  settings: TableSettings = {},
  snapshot?: Snapshot,
): Promise<Input> {
  const { table, query, database, since, overlap, systemVersions } = source;
  const elsewhere = database === undefined ? undefined : await session.otherEngine(database);
  // A load's own transaction cannot read an older snapshot, so even a table of our database is then read from outside it.
  const engine = snapshot?.workspace ? { workspace: snapshot.workspace } : elsewhere;
  const rows = { table, query, systemVersions, snapshotTime: snapshot?.time };
  if (!engine) await session.engine.expectSource?.((workspace) => rowsOf(workspace, rows));
  if (since === undefined) return tableInput(rows, engine);
  return recentRows({ column: since, overlap, settings }, (filter) => tableInput({ ...rows, filter }, engine));
}

function checkSince(
  name: string,
  { source = {}, as_of = source.as_of }: TableSettings,
  { asOfColumn = as_of }: LoadOptions,
): void {
  const wrong = (message: string) => new RirekiError('config', `${name}: ${message}`);
  if (source.since === undefined) {
    if (source.overlap !== undefined) throw wrong('`overlap` needs `since`, the column by which rows are recent.');
  } else if (source.files !== undefined) {
    throw wrong('`since` is for a `table` or a `query`. Remove it: files that were loaded before are skipped anyway.');
  } else if (asOfColumn !== undefined) {
    throw wrong(
      '`since` does not go with an as-of column. To read only recent copies, leave the others out in a `query`.',
    );
  }
}

function filesAt(
  session: Session,
  locations: string[],
  search: Pick<Search, 'source' | 'versions' | 'onlyLatest'>,
): Promise<FoundFile[]> {
  return findFiles(locations, { ...search, signal: session.signal, notice: (message) => session.notice(message) });
}

/**
 * A source as one input. If it is a pattern, the files that it matches are the parts of one delivery. A file in git is
 * taken as it was last committed.
 */
export async function inputOf(
  session: Session,
  source: Source,
  { sourceDb, systemVersions }: Pick<LoadOptions, 'sourceDb'> & Pick<TableSource, 'systemVersions'> = {},
  settings: TableSettings = {},
): Promise<Input> {
  if (typeof source !== 'string') return objectsInput(source);
  const [, kind, what] = IN_DATABASE.exec(source) ?? [];
  if (kind) return databaseInput(session, { [kind]: what, database: sourceDb, systemVersions });
  return partsInput(await filesAt(session, [source], { source: settings.source, onlyLatest: true }));
}

/** Whether `load` with no input, and so `run`, has something to read. */
export function hasBatchSource({ source }: TableSettings): boolean {
  return source !== undefined && ['table', 'query', 'files'].some((kind) => kind in source);
}

/** The deliveries of a table's own source. One in a database is read from `snapshot`, if that is given. */
export async function configuredInputs(
  session: Session,
  name: string,
  settings: TableSettings,
  options: LoadOptions,
  snapshot?: Snapshot,
): Promise<Input[]> {
  const { source } = settings;
  if (!source || !hasBatchSource(settings)) {
    const remedy = source
      ? `Its source is a stream: use \`rireki follow ${name}\`.`
      : 'Name an input, or give it a `source:` in the config.';
    throw new RirekiError('usage', `There is nothing to load into ${name}. ${remedy}`);
  }
  checkSince(name, settings, options);
  const versions = options.versions ?? source.versions;
  const misplaced = source.files === undefined && (versions ? 'versions' : FOR_FILES.find((each) => source[each]));
  if (misplaced) throw new RirekiError('config', `${name}: \`${misplaced}\` is for a source of \`files\`. Remove it.`);
  const { files, together, covers } = source;
  const database = options.sourceDb ?? source.database;
  async function inputs(): Promise<Input[]> {
    if (files === undefined) return [await databaseInput(session, { ...source, database }, settings, snapshot)];
    return together
      ? byDay(await filesAt(session, listOf(files), { source, versions })).map(partsInput)
      : inputsOf(session, name, settings, listOf(files), { ...options, versions });
  }
  return (await inputs()).map((input) => Object.assign(input, { covers }));
}

/** The inputs for some sources. If none is given, the source in the table's settings is used. */
export async function inputsOf(
  session: Session,
  name: string,
  settings: TableSettings,
  sources: Source[],
  options: LoadOptions,
): Promise<Input[]> {
  if (!sources.length) return configuredInputs(session, name, settings, options);
  const isFile = (source: Source): source is string => typeof source === 'string' && !IN_DATABASE.test(source);
  const found = await filesAt(session, sources.filter(isFile), { source: settings.source, versions: options.versions });
  if (options.asOf !== undefined && found.some(({ asOf }) => asOf?.origin === 'version')) {
    throw new RirekiError('usage', '--as-of does not go with git: or --versions, since each version has its own time.');
  }
  const files = options.together && found.length ? [partsInput(found)] : found.map(fileInput);
  const others = sources.filter((source) => !isFile(source));
  if (options.together && others.length && sources.length > 1)
    throw new RirekiError('usage', '--together takes only files. Load a table or a query with a command of its own.');
  return [...files, ...(await Promise.all(others.map((source) => inputOf(session, source, options))))];
}
