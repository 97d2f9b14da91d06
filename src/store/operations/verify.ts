import { type Definition, keyOf } from '../../model/definition.ts';
import { namesOf } from '../../model/headers.ts';
import type { Problem, Verification } from '../../model/results/operations.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Input } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import { withLocks } from '../../vault/commit/locks.ts';
import { stageCovered } from '../../vault/load/coverage.ts';
import { staged } from '../../vault/load/stage.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { withoutErased } from '../../vault/operations/erase/digests.ts';
import { extractCheck } from '../../vault/operations/verify/derived.ts';
import { keyProblems, problemsOf } from '../../vault/operations/verify/index.ts';
import { VaultReader } from '../../vault/rules/reader.ts';
import { IF_RENAMED_OR_GONE, mayBeMissing, noSuchColumn, selectColumns } from '../load/columns.ts';
import { statedCoverage, typedCoverage, withStatedColumns } from '../load/covers.ts';
import { inputOf } from '../load/inputs.ts';
import { about } from '../load/outcomes.ts';
import { settingsIn } from '../locks.ts';
import type { VerifyOptions } from '../options.ts';
import type { Session } from '../session.ts';

interface Extract {
  input: Input;
  /** The settings for reading that extract. */
  given: TableSettings;
}

async function differences(
  session: Session,
  workspace: Workspace,
  catalog: Catalog,
  previous: Definition,
  { input, given }: Extract,
): Promise<Problem[]> {
  const settings = settingsIn(catalog, previous.name, given);
  const expectedHeaders = keyOf(previous).flatMap(({ name }) => namesOf(settings, name));
  const reading = session.reading(workspace, { settings, expectedHeaders, timezone: previous.timezone });
  try {
    const covers = statedCoverage(input, settings, {});
    const delivery = withStatedColumns(await input.open(reading), covers, settings, reading);
    const wanted = { table: previous.name, settings, kind: 'extract' as const, previous, columns: previous.columns };
    const selection = await selectColumns(workspace, delivery, wanted);
    for (const column of delivery.headers.length ? previous.columns : []) {
      const { name, role } = column;
      if (role !== 'archived' && !selection.values.has(name) && !mayBeMissing(settings, column))
        throw noSuchColumn(delivery.headers, name, 'which is tracked', IF_RENAMED_OR_GONE);
    }
    const wider = { ...previous, settings, columns: selection.columns };
    const stated = await typedCoverage(covers, wider, reading);
    const delivered = { ...selection, columns: selection.values, kind: 'extract' as const, covers: stated };
    const [vault, all] = [new VaultReader(wider, { previous }), staged(wider, delivered)];
    const { rows } = withoutErased(workspace, vault, catalog.hub(previous.hub), all);
    const covered = stageCovered(workspace, vault, delivered, { all, allowed: rows });
    return await keyProblems(workspace, wider, [extractCheck(previous, wider, rows, input.name, covered)]);
  } catch (error) {
    throw about(input, error);
  } finally {
    await reading.close();
  }
}

async function verifyTable(
  session: Session,
  { name, hub }: Definition,
  withHub: boolean,
  extract?: Extract,
): Promise<Problem[]> {
  async function check(workspace: Workspace, catalog: Catalog): Promise<Problem[]> {
    const definition = catalog.table(name);
    const problems = await problemsOf(workspace, catalog, definition, { withHub });
    if (!extract || problems.some(({ check }) => check === 'missing' || check === 'vault')) return problems;
    return [...problems, ...(await differences(session, workspace, catalog, definition, extract))];
  }
  const problems = await session.read(check);
  if (session.engine.dialect.capabilities.snapshots || problems.every(({ check }) => check === 'against'))
    return problems;
  // The problems may come from a load that was under way, so the check is repeated while loads are locked out.
  return withLocks(session.engine, { locks: [hub], onlyReads: true }, check);
}

/** Checks one table, or with no name, all. */
export async function verify(
  session: Session,
  name: string | undefined,
  given: TableSettings = {},
  options: VerifyOptions = {},
): Promise<Verification> {
  const { against } = options;
  const definitions = await session.read(async (_, catalog) =>
    name === undefined ? catalog.tables : [catalog.table(name)],
  );
  if (!definitions.length) session.notice('This database has no table, so nothing was checked. Is it the right one?');
  const isFirstOfHub = (definition: Definition) => definitions.find(({ hub }) => hub === definition.hub) === definition;
  const input = against === undefined ? undefined : await inputOf(session, against, options, given);
  const problems: Problem[] = [];
  try {
    for (const definition of definitions)
      problems.push(...(await verifyTable(session, definition, isFirstOfHub(definition), input && { input, given })));
  } finally {
    await input?.dispose?.();
  }
  return { ok: problems.length === 0, tables: definitions.map((definition) => definition.name), problems };
}
