import type { Definition, HubDefinition } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import { type Sql, sql, table } from '../../sql/fragment.ts';
import type { Catalog } from '../log/catalog.ts';
import type { Pit } from '../pit/layout.ts';
import { hubSpec } from './tables.ts';

export function storedHub(catalog: Catalog, { hub }: Pick<Definition, 'hub'>): HubDefinition {
  return required(catalog.hub(hub), 'a hub');
}

/** The hub's rows that meet a condition, in which the hub's alias is `hub`. */
export function hubRows(hub: HubDefinition, where: Sql): Sql {
  return sql`select * from ${table(hubSpec(hub).name)} as hub where ${where}`;
}

export function tablesOfHub(catalog: Catalog, hub: string): Definition[] {
  return catalog.tables.filter((definition) => definition.hub === hub.toLowerCase());
}

/** A table's own hub, and those that it refers to. */
export function hubNamesOf({ hub, links }: Definition): string[] {
  return [...new Set([hub, ...links.map((link) => link.hub)])];
}

export function tablesReferringTo(catalog: Catalog, hub: string): Definition[] {
  return catalog.tables.filter(({ links }) => links.some((link) => link.hub === hub));
}

/** The tables for which a hub must stay. */
export function tablesNeeding(catalog: Catalog, hub: string): string[] {
  return catalog.tables.flatMap((definition) => (hubNamesOf(definition).includes(hub) ? [definition.name] : []));
}

export function pitsOfHub(catalog: Catalog, hub: string): Pit[] {
  return catalog.entries<Pit>('pit').flatMap(({ body }) => (body.hub === hub ? [body] : []));
}

/** The PITs of a hub, less any whose build was cut short, and is still to be done again. */
export function builtPits(catalog: Catalog, hub: HubDefinition): Pit[] {
  return pitsOfHub(catalog, hub.name).filter(({ tables }) => tables.length > 0);
}
