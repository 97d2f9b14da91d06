import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { sameColumn } from '../../model/headers.ts';
import { referencesOf } from '../../model/roles.ts';
import { sameName } from '../../model/settings.ts';
import { quoted } from '../../model/words.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import type { Pairing } from '../pairs.ts';
import type { ColumnAt, TimelineTable } from './index.ts';

/** A table's references, each with the place of that table in the timeline. */
function referencesAt({ definition }: TimelineTable, place: number) {
  return referencesOf(definition.settings).map((reference) => ({ ...reference, place }));
}

/** The first column of that name in the earlier tables, or in the one at `only`. */
function findColumn(earlier: TimelineTable[], name: string, only?: number): ColumnAt {
  const columns = earlier.flatMap(({ definition, label }, place) =>
    [...keyOf(definition), ...valuesOf(definition)].map((column) => ({
      place,
      column,
      label,
      settings: definition.settings,
    })),
  );
  const found = columns
    .filter(({ place }) => only === undefined || place === only)
    .find(
      ({ column, label, settings }) =>
        sameColumn(settings, column.name, name) || sameName(`${label}.${column.name}`, name),
    );
  if (found) return found;
  const tables = earlier.map(({ label }) => label).join(' or ');
  throw new RirekiError(
    'not_found',
    `${quoted(name)} is not a key or tracked column of ${tables}. Name one, or track it.`,
  );
}

function byPairs(earlier: TimelineTable[], definition: Definition, pairing: Pairing): ColumnAt[] | undefined {
  const named = keyOf(definition).map((column) => pairing.holderOf(definition, column));
  if (!named.some(Boolean)) return undefined;
  return keyOf(definition).map(({ name }, part) => findColumn(earlier, named[part] ?? name));
}

function byReference(earlier: TimelineTable[], definition: Definition, label: string): ColumnAt[] | undefined {
  const all = earlier.flatMap(referencesAt).filter(({ table }) => table === definition.name);
  const named = all.find(({ name }) => name === label);
  // A table's reference to itself is followed only when named.
  const [reference, rival] = named ? [named] : all.filter(({ place }) => earlier[place]?.definition.name !== label);
  if (!reference) return undefined;
  if (rival?.place === reference.place) {
    const names = all.map(({ name }) => name).join(', ');
    throw new RirekiError('usage', `There are several references to ${label}. In its place, name one of: ${names}.`);
  }
  if (reference.columns.length === keyOf(definition).length) {
    return reference.columns.map((name) => findColumn(earlier, name, reference.place));
  }
  const key = keyOf(definition).map(({ name }) => name);
  throw new RirekiError(
    'usage',
    `The reference ${reference.name} does not name one row of ${definition.name}, whose key is ${key.join(', ')}. Name the columns that hold that key with --on.`,
  );
}

/** Two tables have the same key if they share a hub, or if their key columns have the same names. */
function byKey(earlier: TimelineTable[], definition: Definition): ColumnAt[] | undefined {
  const key = keyOf(definition);
  for (const [place, { definition: other }] of earlier.entries()) {
    const own = keyOf(other);
    const shared = sameName(other.hub, definition.hub)
      ? own
      : key.flatMap(({ name }) => own.filter((column) => sameName(column.name, name)));
    if (shared.length === key.length) return shared.map((column) => ({ place, column }));
  }
  return undefined;
}

/** Finds, for each of the named tables or references, the columns of the tables before it that hold its key. */
export function timelineTables(catalog: Catalog, labels: string[], pairing: Pairing): TimelineTable[] {
  const tables: TimelineTable[] = [];
  for (const label of labels) {
    const reference = tables.flatMap(referencesAt).find(({ name }) => name === label);
    const definition = catalog.table(reference?.table ?? label);
    const via = tables.length
      ? (byPairs(tables, definition, pairing) ?? byReference(tables, definition, label) ?? byKey(tables, definition))
      : [];
    if (!via) {
      const before = tables.map((table) => table.label).join(' or ');
      const key = keyOf(definition).map(({ name }) => name);
      throw new RirekiError(
        'usage',
        `${label} does not have the key of ${before}, and is not among their references. Name the table that refers first, or say which column holds its key with --on COLUMN=${key[0]}.`,
      );
    }
    tables.push({ definition, label, via });
  }
  pairing.refuseUnused(tables.slice(1).flatMap(({ definition }) => keyOf(definition)));
  return tables;
}
