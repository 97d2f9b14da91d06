/** The views of the whole database. */
import type { Definition, HubDefinition } from '../../model/definition.ts';
import { overview, recentLoads } from '../../queries/overview.ts';
import { sql, table } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { wholeOf } from '../../store/read/pages.ts';
import { type Catalog, TABLES } from '../../vault/log/catalog.ts';
import { type Pit, pitSpec } from '../../vault/pit/layout.ts';
import { linkSpec, referenceOf } from '../../vault/schema/links.ts';
import { physicalName, satellitesOf } from '../../vault/schema/satellites.ts';
import type { Part } from '../replies.ts';
import { asCommand, type Plan, resultOf } from './view.ts';

const RECENT_LOADS = 30;

export function tables(asking: ReadContext): Plan<'tables'> {
  const report = overview(asking.catalog.tables);
  const recent = recentLoads(asking.catalog.tables, RECENT_LOADS);
  return {
    results: [resultOf(asking, report)],
    content: async () => ({ sizes: await wholeOf(asking, report), recent: await wholeOf(asking, recent) }),
  };
}

const namesOf = (columns: { name: string }[]) => columns.map(({ name }) => name);
const hubName = (hub: string) => physicalName('hub', hub);

function ownParts(definition: Definition): Part[] {
  const hub = hubName(definition.hub);
  const satellites = satellitesOf(definition).map(
    ({ table: name, fields }): Part => ({
      kind: name.startsWith('psa_') ? 'psa' : 'satellite',
      name,
      table: definition.name,
      hubs: [hub],
      columns: namesOf(fields),
    }),
  );
  const links = definition.links.map(
    (link): Part => ({
      kind: 'link',
      name: linkSpec(definition, link).name,
      table: definition.name,
      hubs: [hub, hubName(link.hub)],
      columns: namesOf(referenceOf(definition, link)),
    }),
  );
  return [...satellites, ...links];
}

function partsOf(catalog: Catalog): Part[] {
  const hubs = catalog.entries<HubDefinition>('hub').map(
    ({ body }): Part => ({
      kind: 'hub',
      name: hubName(body.name),
      table: catalog.tables.find(({ hub }) => hubName(hub) === hubName(body.name))?.name,
      hubs: [],
      columns: namesOf(body.key),
    }),
  );
  const pits = catalog.entries<Pit>('pit').map(({ body }): Part => {
    const { name, columns } = pitSpec(body);
    return { kind: 'pit', name, hubs: [hubName(body.hub)], columns: namesOf(columns.slice(1)) };
  });
  return [...hubs, ...catalog.tables.flatMap(ownParts), ...pits];
}

export function model(asking: ReadContext): Plan<'model'> {
  const parts = partsOf(asking.catalog);
  const query = sql`select kind, name, definition
from (select *, max(revision) over (partition by kind, name) as newest from ${table(TABLES.name)}) as revisions
where revision = newest and kind in ('table', 'hub', 'pit') and definition is not null
order by kind, name`;
  const listing = {
    columns: ['kind', 'name', 'table_name', 'hubs', 'columns'].map((name) => ({ name, type: 'text' }) as const),
    rows: parts.map((part) => [
      part.kind,
      part.name,
      part.table ?? null,
      part.hubs.join(', ') || null,
      part.columns.join(', '),
    ]),
  };
  return {
    results: [{ query, words: asCommand(asking, query), batches: () => [listing] }],
    content: async () => parts,
  };
}
