import type { Definition } from '../../../model/definition.ts';
import type { Problem } from '../../../model/results/operations.ts';
import { counted, grouped } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { labelled, list, raw, sql, step, unionAll } from '../../../sql/fragment.ts';
import { allRows, type Cells } from '../../../sql/results.ts';
import { shown } from '../../load/duplicates.ts';
import type { Catalog } from '../../log/catalog.ts';
import { pitSpec, pitViewName } from '../../pit/layout.ts';
import { derivedAfresh } from '../../rules/rederive.ts';
import { builtPits, hubNamesOf, storedHub } from '../../schema/hubs.ts';
import { ownTables } from '../../schema/owned.ts';
import { hubSpec, statementSpecs } from '../../schema/tables.ts';
import { viewsOf } from '../../schema/views.ts';
import { countFaults } from './counts.ts';
import { derivedChecks, type KeyCheck } from './derived.ts';
import { hubChecks, tieChecks } from './hubs.ts';

const KEYS_SHOWN = 10;

function problem(definition: Definition, object: string, check: Problem['check'], fault: string): Problem {
  return { table: definition.name, object, check, message: `${object} ${fault}.`, count: 0, keys: [] };
}

function keyProblem(definition: Definition, { object, check, fault, names }: KeyCheck, rows: Cells[]): Problem {
  const count = Number(rows[0]?.faulty);
  const keys = names
    ? rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[`k${at}`] ?? null])))
    : [];
  const listed = keys.map((key) =>
    Object.entries(key)
      .map(([name, cell]) => `${name} ${shown(cell)}`)
      .join(', '),
  );
  if (keys.length && count > keys.length) listed.push(`and ${grouped(count - keys.length)} more`);
  const which = `${counted(count, 'key')}${listed.length ? `: ${listed.join('; ')}` : ''}`;
  return { ...problem(definition, object, check, `${fault}, for ${which}`), count, keys };
}

/** Runs the checks in one round trip. */
export async function keyProblems(
  workspace: Workspace,
  definition: Definition,
  checks: KeyCheck[],
): Promise<Problem[]> {
  // Shorter keys come first, so that numbers sort in numeric order.
  const order = list(definition.hubKey.map((_, at) => raw(`length(k${at}), k${at}`)));
  const faults = checks.map(
    ({ check, keys }, at) => sql`select ${at} as place, found.* from ${step(`${check}_faults`, keys)} as found`,
  );
  const ranked = step(
    'ranked_faults',
    sql`select *, count(*) over (partition by place) as faulty, row_number() over (partition by place order by ${order}) as nth
        from ${step('faults', unionAll(faults))}`,
  );
  const firstFew = sql`select * from ${ranked} where nth <= ${KEYS_SHOWN} order by place, nth`;
  const found = await allRows(workspace, labelled('find faulty keys', firstFew));
  return checks.flatMap((check, at) => {
    const rows = found.filter(({ place }) => Number(place) === at);
    return rows.length ? [keyProblem(definition, check, rows)] : [];
  });
}

/** Finds the tables, views and columns that should exist and do not. */
async function missingParts(workspace: Workspace, catalog: Catalog, definition: Definition): Promise<Problem[]> {
  const pits = builtPits(catalog, storedHub(catalog, definition));
  const hubs = hubNamesOf(definition).map((hub) => hubSpec(storedHub(catalog, { hub })));
  const views = [...viewsOf(definition).map(({ name }) => name), ...pits.map(pitViewName)];
  const wanted = [
    ...hubs,
    ...ownTables(definition),
    ...pits.map(pitSpec),
    ...views.map((name) => ({ name, columns: [] })),
  ];
  const isVault = (name: string) => [...hubs, ...statementSpecs(definition)].some((spec) => spec.name === name);
  const actual = await workspace.columnsOf(wanted.map(({ name }) => name));
  return wanted.flatMap(({ name, columns }) => {
    const had = actual.get(name)?.map((column) => column.name.toLowerCase());
    const lacking = columns.map((column) => column.name).filter((column) => !had?.includes(column.toLowerCase()));
    if (had && !lacking.length) return [];
    const fault = had ? `has lost its column ${lacking.join(', ')}` : 'is missing';
    return [problem(definition, name, isVault(name) ? 'vault' : 'missing', fault)];
  });
}

/**
 * Derives everything again from the vault and compares it with what is stored, and checks the vault against the log.
 * `withHub` adds the checks of the hub and its PITs, which the hub's tables share.
 */
export async function problemsOf(
  workspace: Workspace,
  catalog: Catalog,
  definition: Definition,
  { withHub }: { withHub: boolean },
): Promise<Problem[]> {
  const missing = await missingParts(workspace, catalog, definition);
  if (missing.length) return missing;
  const checks = [
    ...derivedChecks(definition, derivedAfresh(workspace, definition)),
    ...tieChecks(catalog, definition),
    ...(withHub ? hubChecks(workspace, catalog, storedHub(catalog, definition)) : []),
  ];
  const ofKeys = await keyProblems(workspace, definition, checks);
  const ofCounts = await countFaults(workspace, definition);
  return [...ofKeys, ...ofCounts.map(([object, fault]) => problem(definition, object, 'counts', fault))];
}
