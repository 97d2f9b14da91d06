/** A link records which keys of one hub have referred to which keys of another. */

import { freeName } from '../../model/defining/names.ts';
import { type Column, type Definition, keyOf, type Link } from '../../model/definition.ts';
import { allOf, identifier, list, Sql, sql, step, table } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { mergeRuns } from '../../sql/windows.ts';
import { hashKey, hashOf, type KeyPart, keyParts } from './hash.ts';
import { storedVersions } from './history-table.ts';
import { keySlots, physicalName, slot, slots } from './satellites.ts';
import type { View } from './views.ts';

export function linkSpec({ name }: Pick<Definition, 'name'>, link: Link): TableSpec {
  return {
    name: physicalName('link', name, link.name),
    columns: [
      { name: 'hash_key', type: 'hash' },
      { name: 'from_hash_key', type: 'hash' },
      { name: 'to_hash_key', type: 'hash' },
      { name: 'load_time', type: 'timestamp' },
      { name: 'record_source', type: 'text' },
    ],
    indexes: ['hash_key', 'from_hash_key', 'to_hash_key'].map((column) => [identifier(column)]),
    clusterBy: ['hash_key'],
  };
}

/** The columns that hold the other table's key, in that key's order. */
export function referenceOf({ columns }: Pick<Definition, 'columns'>, link: Link): Column[] {
  return link.slots.flatMap((own) => columns.filter((column) => column.slot === own));
}

export function referenceParts(definition: Definition, link: Link): KeyPart[] {
  return referenceOf(definition, link).map((column) => ({ value: slot(column), type: column.type }));
}

/** As with a foreign key, a reference with a null in it refers to nothing. */
export function refers(definition: Definition, link: Link): Sql {
  return allOf(referenceParts(definition, link).map(({ value }) => sql`${value} is not null`));
}

/** The three hashes of a link's row, from the key's and the reference's slots. */
export function linkHashes(definition: Definition, link: Link): Sql {
  const reference = referenceParts(definition, link);
  return sql`${hashOf([...keyParts(definition), ...reference])} as hash_key,
    ${hashKey(definition)} as from_hash_key, ${hashOf(reference)} as to_hash_key`;
}

const VIEW_COLUMNS = ['hash_key', 'from_hash_key', 'to_hash_key', 'valid_from', 'valid_to'];

function underOwnNames(columns: Column[]): Sql {
  return new Sql((dialect) => {
    const taken = [...VIEW_COLUMNS];
    const named = columns.map((column) => {
      const name = freeName(column.historyName, taken, dialect.storableName);
      taken.push(name);
      return sql`${slot(column, 'periods.')} as ${identifier(name)}`;
    });
    return list(named).render(dialect);
  });
}

/** The view of each period in which a key referred to the same other key, however its other values changed. */
function linkHistoryView(definition: Definition, link: Link): View {
  const reference = referenceOf(definition, link).filter(({ role }) => role !== 'key');
  const versions = step('versions', storedVersions(definition));
  const periods = mergeRuns(
    'periods',
    step('referring', sql`select * from ${versions} where ${refers(definition, link)}`),
    {
      by: keySlots(definition),
      start: sql`valid_from`,
      end: sql`valid_to`,
      equal: slots(reference),
    },
  );
  return {
    name: `${linkSpec(definition, link).name}_history`,
    query: sql`
      select ${linkHashes(definition, link)}, ${underOwnNames([...keyOf(definition), ...reference])}, valid_from, valid_to
      from ${periods} as periods`,
  };
}

/** The links of a table whose key is made of two or more references. Any other table has none. */
export function tiedLinks(definition: Definition): Link[] {
  const key = keyOf(definition).map((column) => column.slot);
  const links = definition.links.filter((link) => link.slots.every((own) => key.includes(own)));
  return links.length > 1 && key.every((own) => links.some((link) => link.slots.includes(own))) ? links : [];
}

/** For a table with tied links: each of its keys, with the keys that it ties together. */
function manyToManyViews(definition: Definition): View[] {
  const links = tiedLinks(definition);
  if (!links.length) return [];
  const ends = links.map(
    (link, at) => sql`link_${at}.to_hash_key as ${identifier(physicalName(link.name, 'hash_key'))}`,
  );
  const tables = links.map((link, at) => {
    const own = sql`${table(linkSpec(definition, link).name)} as link_${at}`;
    return at ? sql`join ${own} on link_${at}.from_hash_key = link_0.from_hash_key` : own;
  });
  const query = sql`select link_0.from_hash_key as hash_key, ${list(ends)}, link_0.load_time, link_0.record_source from ${list(tables, ' ')}`;
  return [{ name: physicalName('link', definition.name), query }];
}

export function linkViews(definition: Definition): View[] {
  return [...definition.links.map((link) => linkHistoryView(definition, link)), ...manyToManyViews(definition)];
}
