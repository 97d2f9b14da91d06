/** The parts of the vault, from the stored definitions. */
import { type Definition, type HubDefinition, keyOf } from '../../model/definition.ts';
import { sql, table } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { type Catalog, TABLES } from '../../vault/log/catalog.ts';
import { type Pit, pitSpec } from '../../vault/pit/layout.ts';
import { linkSpec, referenceOf, tiedLinks } from '../../vault/schema/links.ts';
import { physicalName, satellitesOf } from '../../vault/schema/satellites.ts';
import { amendmentsSpec, trackingSpec } from '../../vault/schema/tables.ts';
import type { VaultPart } from '../replies.ts';
import { knownTitle, type ViewPlan } from './view.ts';

const namesOf = (columns: { name: string }[]) => columns.map(({ name }) => name);
const hubName = (hub: string) => physicalName('hub', hub);

function ownParts(definition: Definition): VaultPart[] {
  const hub = hubName(definition.hub);
  const part = (kind: VaultPart['kind'], name: string, columns: { name: string }[], hubs = [hub]): VaultPart => ({
    kind,
    name,
    table: definition.name,
    hubs,
    columns: namesOf(columns),
  });
  const amended = definition.columns.filter(({ amendedAs }) => amendedAs);
  const tied = tiedLinks(definition);
  const tiedHubs = tied.map((link) => hubName(link.hub));
  return [
    ...satellitesOf(definition).map(({ table: name, fields }) =>
      part(name.startsWith('psa_') ? 'psa' : 'satellite', name, fields),
    ),
    part('tracking', trackingSpec(definition).name, [{ name: 'is_present' }]),
    ...(definition.amendedColumns === undefined ? [] : [part('amendments', amendmentsSpec(definition).name, amended)]),
    ...definition.links.map((link) =>
      part('link', linkSpec(definition, link).name, referenceOf(definition, link), [hub, hubName(link.hub)]),
    ),
    ...(tied.length ? [part('many-to-many', physicalName('link', definition.name), keyOf(definition), tiedHubs)] : []),
  ];
}

function partsOf(catalog: Catalog): VaultPart[] {
  const hubs = catalog.entries<HubDefinition>('hub').map(
    ({ body }): VaultPart => ({
      kind: 'hub',
      name: hubName(body.name),
      table: catalog.tables.find(({ hub }) => hubName(hub) === hubName(body.name))?.name,
      hubs: [],
      columns: namesOf(body.key),
    }),
  );
  const pits = catalog.entries<Pit>('pit').map(({ body }): VaultPart => {
    const { name, columns } = pitSpec(body);
    return { kind: 'pit', name, hubs: [hubName(body.hub)], columns: namesOf(columns.slice(1)) };
  });
  return [...hubs, ...catalog.tables.flatMap(ownParts), ...pits];
}

export function model(context: ReadContext): ViewPlan<'model'> {
  const parts = partsOf(context.catalog);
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
    results: [{ query, title: ['model', knownTitle(context.session.timezone)], batches: () => [listing] }],
    content: async () => parts,
  };
}
