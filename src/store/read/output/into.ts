import { isDeepStrictEqual } from 'node:util';
import { RirekiError } from '../../../model/errors.ts';
import type { NamedType } from '../../../model/types.ts';
import { quoted } from '../../../model/words.ts';
import { queryOf, type Report, shownNames, storableNames } from '../../../queries/report.ts';
import { residentRelation } from '../../../sources/table.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { identifier, table } from '../../../sql/fragment.ts';
import type { Catalog } from '../../../vault/log/catalog.ts';
import { prepareCatalog } from '../../../vault/log/migrations.ts';
import type { Session } from '../../session.ts';
import { countWritten, isReport, openReadContext, type Planner, type UsersQuery } from '../context.ts';
import { selecting, typedColumns } from '../in-database.ts';

/** What the catalog keeps of a table that `into` made, to tell it from a later one of the same name. */
interface Output {
  columns: string[];
}

const MAX_NAME_BYTES = 63;

function tableName(given: string): string {
  const name = given.normalize('NFC').toLowerCase();
  if (/^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  throw new RirekiError(
    'usage',
    `--into ${quoted(given)}: the table goes into Rireki's schema, so give a plain name of letters, digits and underscores, at most ${MAX_NAME_BYTES} bytes long.`,
  );
}

const lowerNames = (columns: NamedType[]) => columns.map(({ name }) => name.toLowerCase());

function refuseOthers(name: string, catalog: Catalog, existing: NamedType[] | undefined): void {
  const owner = catalog.ownerOf(name);
  if (owner) throw new RirekiError('usage', `--into ${name}: that name belongs to ${owner}. Choose another.`);
  const made = catalog.entries<Output>('output').find((entry) => entry.name === name)?.body;
  if (!existing || isDeepStrictEqual(made?.columns, lowerNames(existing))) return;
  throw new RirekiError(
    'usage',
    `--into ${name}: that table exists, and is not as --into made it, so it was left alone. Choose another name, or drop it first.`,
  );
}

async function reportOf(workspace: Workspace, { query, zone }: UsersQuery): Promise<Report> {
  const relation = await residentRelation(workspace, 'The query', query);
  const columns = await typedColumns(relation, [...relation.columns.keys()], 'c');
  return { rows: selecting(relation, columns), columns, order: [], zone };
}

/** Puts a read's rows in a table, all or nothing. Returns the number of rows. */
export async function writeInto(session: Session, given: string, planner: Planner): Promise<number> {
  const name = tableName(given);
  return session.write({ locks: [`into_${name}`] }, async (turn, catalog) => {
    if (!catalog.owns(name)) turn.dialect.placement?.keepInMain(name);
    const existing = (await turn.columnsOf([name])).get(name);
    refuseOthers(name, catalog, existing);
    const context = openReadContext({ session, workspace: turn, catalog, purpose: 'store' });
    try {
      const plan = await planner(context);
      const report = isReport(plan) ? plan : await reportOf(turn, plan);
      const names = storableNames(shownNames(report.columns), turn.dialect);
      const columns = names.map((column, at) => ({ name: column, type: report.columns[at]?.type ?? 'text' }));
      const spec = { name, columns };
      await prepareCatalog(turn, catalog);
      await turn.alter([{ kind: 'rewrite table', table: spec, rows: queryOf({ ...report, order: [] }) }]);
      const body: Output = { columns: lowerNames(columns) };
      await turn.commit({ log: catalog.saving([{ kind: 'output', name, body }]) });
      return await countWritten(context, report, table(name), names.map(identifier));
    } finally {
      await context.end();
    }
  });
}
