/** Removes an erased key from text that people wrote, such as a file's name, a query or a note. */

import type { HubDefinition } from '../../../model/definition.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { allOf, identifier, list, sql, table, text, unionAll } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import { update, type Write } from '../../../sql/writes.ts';
import type { Catalog } from '../../log/catalog.ts';
import { INCIDENTS } from '../../log/incidents.ts';
import { LOG } from '../../log/log.ts';
import { hubNamesOf, storedHub } from '../../schema/hubs.ts';
import { linkSpec } from '../../schema/links.ts';
import { hubSpec } from '../../schema/tables.ts';

const STRUCK_OUT = '[erased]';
/** A shorter key would match unrelated counts and part numbers, and striking those out would reveal it. */
const SHORTEST = 3;

/** Matches one part of a key as a whole word, and not within a date, a time or a longer number. */
function wordPattern(part: string): RegExp {
  const exactly = part.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const [before, after] = [/^\d/.test(part) ? '|\\d[-.:]' : '', /\d$/.test(part) ? '|[-.:]\\d' : ''];
  return new RegExp(`(?<![A-Za-z\\d]${before})${exactly}(?![A-Za-z\\d]${after})`, 'g');
}

/** Whether a text has every part of a key. */
export function mentions(written: string, parts: string[]): boolean {
  return parts.join('').length >= SHORTEST && parts.every((part) => wordPattern(part).test(written));
}

export function struckOut(written: string, parts: string[]): string {
  if (!mentions(written, parts)) return written;
  return parts.reduce((rest, part) => rest.replace(wordPattern(part), STRUCK_OUT), written);
}

function placesOf(catalog: Catalog, hub: HubDefinition, logs: string[]) {
  const related = catalog.tables.filter((definition) => hubNamesOf(definition).includes(hub.name));
  const isRelated = sql`table_name in (${list(related.map(({ name }) => text(name)))})`;
  const identities = [
    ...[...new Set(related.flatMap(hubNamesOf))].map((each) => hubSpec(storedHub(catalog, { hub: each }))),
    ...related.flatMap((definition) => definition.links.map((link) => linkSpec(definition, link))),
  ];
  return [
    ...logs.flatMap((name) => ['source', 'note'].map((column) => ({ name, column, among: isRelated }))),
    ...identities.map(({ name }) => ({ name, column: 'record_source', among: sql`true` })),
  ];
}

/** A write for each distinct source or note that mentions the key, which replaces the key with `[erased]`. */
export async function strikingOut(
  workspace: Workspace,
  catalog: Catalog,
  hub: HubDefinition,
  parts: string[],
): Promise<Write[]> {
  if (parts.join('').length < SHORTEST) return [];
  const places = placesOf(catalog, hub, [LOG.name, ...(await workspace.columnsOf([INCIDENTS.name])).keys()]);
  const candidates = places.map(({ name, column, among }, at) => {
    const hasParts = allOf(parts.map((part) => sql`strpos(${identifier(column)}, ${text(part)}) > 0`));
    return sql`select distinct ${at} as place, ${identifier(column)} as written from ${table(name)} where ${among} and ${hasParts}`;
  });
  const found = await allRows(workspace, unionAll(candidates));
  return places.flatMap(({ name, column, among }, at) =>
    found
      .filter(({ place, written }) => Number(place) === at && mentions(String(written), parts))
      .map(({ written }) => {
        const [old, now] = [text(String(written)), text(struckOut(String(written), parts))];
        return update(name, { [column]: now }, sql`${among} and ${identifier(column)} = ${old}`);
      }),
  );
}
