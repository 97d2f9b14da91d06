import { type Definition, keyOf, valuesOf } from '../model/definition.ts';
import { RirekiError } from '../model/errors.ts';
import { sameColumn } from '../model/headers.ts';
import { listOf, sameName } from '../model/settings.ts';
import { quoted } from '../model/words.ts';
import type { Catalog } from '../vault/log/catalog.ts';
import type { Pairing } from './pairs.ts';
import type { PlacedColumn, Strand } from './timeline.ts';

interface Reference {
  name: string;
  table: string;
  columns: string[];
  /** The place of the table that refers. */
  place: number;
}

function referencesOf({ definition }: Strand, place: number): Reference[] {
  return Object.entries(definition.settings.references ?? {}).map(([name, reference]) => {
    const isShort = typeof reference === 'string' || Array.isArray(reference);
    const { table, columns } = isShort ? { table: name, columns: reference } : reference;
    return { name, table, columns: listOf(columns), place };
  });
}

/** The first column of that name in the earlier tables, or in the one at `only`. */
function holder(earlier: Strand[], name: string, only?: number): PlacedColumn {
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
    `${quoted(name)} is no key or tracked column of ${tables}. Name one, or track it.`,
  );
}

function byPairs(earlier: Strand[], definition: Definition, pairing: Pairing): PlacedColumn[] | undefined {
  const named = keyOf(definition).map((column) => pairing.holderOf(definition, column));
  if (!named.some(Boolean)) return undefined;
  return keyOf(definition).map(({ name }, part) => holder(earlier, named[part] ?? name));
}

function byReference(earlier: Strand[], definition: Definition, label: string): PlacedColumn[] | undefined {
  const all = earlier.flatMap(referencesOf).filter(({ table }) => table === definition.name);
  const named = all.find(({ name }) => name === label);
  // A table's reference to itself is followed only when named.
  const [reference, rival] = named ? [named] : all.filter(({ place }) => earlier[place]?.definition.name !== label);
  if (!reference) return undefined;
  if (rival?.place === reference.place) {
    const names = all.map(({ name }) => name).join(', ');
    throw new RirekiError('usage', `There are several references to ${label}. In its place, name one of: ${names}.`);
  }
  if (reference.columns.length === keyOf(definition).length) {
    return reference.columns.map((name) => holder(earlier, name, reference.place));
  }
  const key = keyOf(definition).map(({ name }) => name);
  throw new RirekiError(
    'usage',
    `The reference ${reference.name} does not name one row of ${definition.name}, whose key is ${key.join(', ')}. Name the columns that hold that key with --on.`,
  );
}

/** Tables have one key if they share a hub, or name their key alike. */
function byKey(earlier: Strand[], definition: Definition): PlacedColumn[] | undefined {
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

/** Finds how each of the named tables, or references, hangs on those before it. */
export function strandsOf(catalog: Catalog, labels: string[], pairing: Pairing): Strand[] {
  const strands: Strand[] = [];
  for (const label of labels) {
    const reference = strands.flatMap(referencesOf).find(({ name }) => name === label);
    const definition = catalog.table(reference?.table ?? label);
    const via = strands.length
      ? (byPairs(strands, definition, pairing) ?? byReference(strands, definition, label) ?? byKey(strands, definition))
      : [];
    if (!via) {
      const before = strands.map((strand) => strand.label).join(' or ');
      const key = keyOf(definition).map(({ name }) => name);
      throw new RirekiError(
        'usage',
        `${label} has not the key of ${before}, and is not among their references. Name the table that refers first, or say which column holds its key with --on COLUMN=${key[0]}.`,
      );
    }
    strands.push({ definition, label, via });
  }
  pairing.refuseUnused(strands.slice(1).flatMap(({ definition }) => keyOf(definition)));
  return strands;
}
