import type { Definition } from '../../model/definition.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { linkSpec } from './links.ts';
import { historySpec, latestSpec, loadedSpecs } from './tables.ts';
import { viewsOf } from './views.ts';

/** The tables that belong to one history alone. Its hub is not among them, since other histories may share it. */
export function ownTables(definition: Definition): TableSpec[] {
  const links = definition.links.map((link) => linkSpec(definition, link));
  return [...loadedSpecs(definition), ...links, latestSpec(definition), historySpec(definition)];
}

export function ownNames(definition: Definition): string[] {
  return [...ownTables(definition), ...viewsOf(definition)].map(({ name }) => name);
}
