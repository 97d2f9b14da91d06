import { lostColumns, rebuiltDefinition } from '../../model/defining/rebuilt.ts';
import { renamedColumns } from '../../model/defining/renames.ts';
import type { Definition } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import type { RebuildSummary } from '../../model/results/operations.ts';
import { isAmong, referencesOf } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import { checkCoherent } from '../../model/validation/contradictions.ts';
import { sql, table } from '../../sql/fragment.ts';
import { countRows } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { namesWantedBy } from '../../vault/operations/alter-tables.ts';
import { type Redefinition, rebuildTable } from '../../vault/operations/rebuild/index.ts';
import { checkHubMove, inheritingErasures } from '../../vault/operations/rebuild/move-hub.ts';
import { storedHub } from '../../vault/schema/hubs.ts';
import { refuseTakenNames } from '../../vault/schema/names.ts';
import { historySpec } from '../../vault/schema/tables.ts';
import { hubsFor, linksFor } from '../load/definition.ts';
import { signed } from '../load/outcomes.ts';
import { settingsIn, writeTable } from '../locks.ts';
import type { RebuildOptions } from '../options.ts';
import type { Session } from '../session.ts';

function refuseLosses(previous: Definition, next: Definition): void {
  const columns = lostColumns(previous, next);
  const losses = [
    ...(columns.length ? [`the whole past of ${columns.join(', ')}`] : []),
    ...(previous.settings.psa && !next.settings.psa ? ['its PSA'] : []),
  ];
  if (!losses.length) return;
  throw new RirekiError(
    'guard',
    `Under these settings, ${previous.name} would lose ${losses.join(', and ')}, for good. If that is meant, rebuild with --force.`,
  );
}

function redefinition(session: Session, catalog: Catalog, previous: Definition, settings: TableSettings): Redefinition {
  const columns = renamedColumns(settings, previous.columns, session.engine.dialect.storableName);
  const own = rebuiltDefinition({ ...previous, columns }, settings);
  const lacking = referencesOf(settings)
    .flatMap(({ columns }) => columns)
    .find(
      (name) =>
        !isAmong(
          settings,
          name,
          own.columns.flatMap((column) => (column.role === 'archived' ? [] : [column.name])),
        ),
    );
  if (lacking)
    throw new RirekiError(
      'definition',
      `${own.name} has no history of ${lacking}, which \`references\` names. Load it first.`,
    );
  const links = linksFor(session, catalog, own.name, settings, own.columns);
  const left = storedHub(catalog, previous);
  const hubs = hubsFor(session, catalog, { ...own, links }).map((hub) =>
    hub.next.name === own.hub ? { ...hub, next: inheritingErasures(hub.next, left) } : hub,
  );
  return { previous, next: { ...own, links, hubKey: required(hubs[0], 'a hub').next.key }, hubs };
}

/** Derives a table's history again. `given` overrides its remembered settings, and applies to the past too. */
export function rebuild(
  session: Session,
  name: string,
  given: TableSettings,
  options: RebuildOptions,
): Promise<RebuildSummary> {
  return writeTable(session, name, given, async (turn, catalog) => {
    const previous = catalog.table(name);
    const settings = settingsIn(catalog, name, given);
    checkCoherent(name, settings);
    const change = redefinition(session, catalog, previous, settings);
    const { next } = change;
    if (!options.force) refuseLosses(previous, next);
    await refuseTakenNames(turn, catalog, namesWantedBy(change));
    await checkHubMove(turn, catalog, change);
    await rebuildTable(turn, catalog, change, signed(options));
    const history = sql`select 1 as one from ${table(historySpec(next).name)}`;
    const { versions = 0 } = await countRows(turn, [['versions', history]]);
    return { table: name, versions, lostColumns: lostColumns(previous, next) };
  });
}
