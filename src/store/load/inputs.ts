import { RirekiError } from '../../model/errors.ts';
import { listOf, type SourceSettings, type TableSettings } from '../../model/settings.ts';
import type { Input } from '../../sources/delivery.ts';
import { asOfIn } from '../../sources/files/as-of.ts';
import { expandPaths, fileInput, partsInput } from '../../sources/files/index.ts';
import { objectsInput } from '../../sources/objects.ts';
import { rowsOf, type TableSource, tableInput } from '../../sources/table.ts';
import { recentRows } from '../../sources/tables/recent.ts';
import type { Snapshot } from '../../sql/source.ts';
import type { LoadOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';

const IN_DATABASE = /^(table|query):(.*)$/s;

async function databaseInput(
  session: Session,
  source: SourceSettings & Pick<TableSource, 'versions'>,
  settings: TableSettings = {},
  snapshot?: Snapshot,
): Promise<Input> {
  const { table, query, database, since, overlap, versions } = source;
  const elsewhere = database === undefined ? undefined : await session.otherEngine(database);
  // A load's own transaction cannot read an older snapshot, so even a table of our database is then read from outside it.
  const engine = snapshot?.workspace ? { workspace: snapshot.workspace } : elsewhere;
  const rows = { table, query, versions, snapshotTime: snapshot?.time };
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

/** A source as one input. If it is a pattern, the files that it matches are the parts of one delivery. */
export async function inputOf(
  session: Session,
  source: Source,
  { sourceDb, versions }: Pick<LoadOptions, 'sourceDb'> & Pick<TableSource, 'versions'> = {},
): Promise<Input> {
  if (typeof source !== 'string') return objectsInput(source);
  const [, kind, what] = IN_DATABASE.exec(source) ?? [];
  if (kind) return databaseInput(session, { [kind]: what, database: sourceDb, versions });
  return partsInput(await expandPaths([source]));
}

/** Whether `load` with no input, and so `run`, has something to read. */
export function hasBatchSource({ source }: TableSettings): boolean {
  return source !== undefined && ['table', 'query', 'files'].some((kind) => kind in source);
}

/** Groups files by the day of their as-of. Those that have none are one group. */
function byDay(paths: string[]): string[][] {
  const days = new Map<string | undefined, string[]>();
  for (const path of paths) {
    const day = asOfIn(path)?.time.slice(0, 10);
    days.set(day, [...(days.get(day) ?? []), path]);
  }
  return [...days.values()];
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
  if (source.together && source.files === undefined) {
    throw new RirekiError('config', `${name}: \`together\` is for a source of \`files\`. Remove it.`);
  }
  const { files, together, covers } = source;
  const database = options.sourceDb ?? source.database;
  async function inputs(): Promise<Input[]> {
    if (files === undefined) return [await databaseInput(session, { ...source, database }, settings, snapshot)];
    return together
      ? byDay(await expandPaths(listOf(files))).map(partsInput)
      : inputsOf(session, name, settings, listOf(files), options);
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
  const paths = await expandPaths(sources.filter(isFile));
  const files = options.together && paths.length ? [partsInput(paths)] : paths.map(fileInput);
  const others = sources.filter((source) => !isFile(source));
  if (options.together && others.length && sources.length > 1)
    throw new RirekiError('usage', '--together takes only files.');
  return [...files, ...(await Promise.all(others.map((source) => inputOf(session, source, options))))];
}
