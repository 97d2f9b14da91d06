/** The layout of every table that Rireki keeps for one history. docs/storage.md describes them. */

import { scopeOf } from '../../model/defining/scope.ts';
import {
  type Column,
  type Definition,
  type HubDefinition,
  historyNames,
  keyOf,
  sequenceTypeOf,
  valuesOf,
} from '../../model/definition.ts';
import type { NamedType } from '../../model/types.ts';
import { orAnyValue } from '../../sql/expressions.ts';
import { identifier, raw, type Sql, sql } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { fieldsOf, physicalName, type Satellite, satellitesOf, slotColumns } from './satellites.ts';

const HASH_KEY: NamedType = { name: 'hash_key', type: 'hash' };
const BY_HASH_KEY = { indexes: [[identifier('hash_key')]], clusterBy: ['hash_key'] };

/** The expressions that `sameKey` compares, for an index to cover. */
function keyIndex(key: NamedType[]): Sql[] {
  return key.map(({ name, type }) =>
    key.length === 1 ? identifier(name) : sql`(${orAnyValue(identifier(name), type)})`,
  );
}

export function hubOf(definition: Definition): HubDefinition {
  return { name: definition.hub, key: definition.hubKey };
}

export function hubSpec({ name, key }: HubDefinition): TableSpec {
  return {
    name: physicalName('hub', name),
    columns: [HASH_KEY, ...key, { name: 'load_time', type: 'timestamp' }, { name: 'record_source', type: 'text' }],
    constantPerLoad: ['record_source'],
    ...BY_HASH_KEY,
  };
}

function statementColumns(definition: Definition): NamedType[] {
  return [
    HASH_KEY,
    { name: 'inscription_time', type: 'timestamp' },
    { name: 'source_sequence', type: sequenceTypeOf(definition) },
    { name: 'load_id', type: 'integer' },
    { name: 'load_time', type: 'timestamp' },
  ];
}

export function trackingSpec(definition: Definition): TableSpec {
  return {
    name: physicalName('tracking', definition.name),
    columns: [
      ...statementColumns(definition),
      { name: 'is_present', type: 'boolean' },
      { name: 'source_time', type: 'timestamp' },
      // It is null for a statement of the row's own load, `repair` for another load's, and `void` where there is none.
      ...(definition.marksRepairs ? [{ name: 'row_kind', type: 'text' as const }] : []),
    ],
    ...BY_HASH_KEY,
  };
}

export function satelliteSpec(definition: Definition, satellite: Satellite): TableSpec {
  return {
    name: satellite.table,
    columns: [
      ...statementColumns(definition),
      { name: 'row_id', type: 'integer' },
      ...satellite.fields.map(({ vaultName, type }) => ({ name: vaultName, type })),
    ],
    ...BY_HASH_KEY,
  };
}

/** The column of `amendments_*` that says whether an amendment sets a column, and the one with the value. */
export const isSetBy = ({ amendedAs }: Column) => raw(`sets_${amendedAs}`);
export const amendedValue = ({ amendedAs }: Column) => raw(`value_${amendedAs}`);

/** A table gets this with its first amendment. Each row is one key's period, in UTC. */
export function amendmentsSpec(definition: Definition): TableSpec {
  const values = definition.columns.flatMap(({ amendedAs, type }): NamedType[] =>
    amendedAs
      ? [
          { name: `sets_${amendedAs}`, type: 'boolean' },
          { name: `value_${amendedAs}`, type },
        ]
      : [],
  );
  return {
    name: physicalName('amendments', definition.name),
    columns: [
      HASH_KEY,
      { name: 'load_id', type: 'integer' },
      { name: 'load_time', type: 'timestamp' },
      { name: 'amended_from', type: 'timestamp' },
      { name: 'amended_to', type: 'timestamp' },
      { name: 'is_removal', type: 'boolean' },
      ...values,
    ],
    ...BY_HASH_KEY,
  };
}

/** The tables whose rows belong to a key, and count only while their load stands. */
export function statementSpecs(definition: Definition): TableSpec[] {
  return [
    trackingSpec(definition),
    ...satellitesOf(definition).map((each) => satelliteSpec(definition, each)),
    ...(definition.amendedColumns === undefined ? [] : [amendmentsSpec(definition)]),
  ];
}

/** Only a table with a scope has this. rules/coverage.ts explains its rows. */
export function coverageSpec(definition: Definition): TableSpec {
  return {
    name: physicalName('coverage', definition.name),
    columns: [
      { name: 'scope_value', type: 'text' },
      { name: 'is_covered', type: 'boolean' },
      { name: 'load_id', type: 'integer' },
      { name: 'load_time', type: 'timestamp' },
    ],
    indexes: [[identifier('scope_value')]],
    clusterBy: ['scope_value'],
  };
}

/** The tables to which loads add rows that are marked with their `load_id` and `load_time`. */
export function loadedSpecs(definition: Definition): TableSpec[] {
  return [...statementSpecs(definition), ...(scopeOf(definition).length ? [coverageSpec(definition)] : [])];
}

/** Each key's newest statement, and the times that a newer one must pass in order to be appended. */
export function latestSpec(definition: Definition): TableSpec {
  const key = slotColumns(keyOf(definition));
  return {
    name: physicalName('latest', definition.name),
    columns: [
      ...key,
      { name: 'is_present', type: 'boolean' },
      { name: 'source_time', type: 'timestamp' },
      // No stored row of the key lies after this.
      { name: 'latest_instant', type: 'timestamp' },
      // The latest counted time and the latest start among its statements (rule 4).
      { name: 'latest_time', type: 'timestamp' },
      { name: 'latest_start', type: definition.timeType },
      // The values are the last that the satellites have, even when the key is absent.
      { name: 'has_values', type: 'boolean' },
      ...slotColumns(fieldsOf(satellitesOf(definition))),
    ],
    indexes: [keyIndex(key)],
    rewrittenOften: fieldsOf(satellitesOf(definition)).flatMap(({ slot, type }) => (type === 'text' ? [slot] : [])),
    clusterBy: key.map(({ name }) => name),
  };
}

export function historyKey(definition: Definition): NamedType[] {
  return keyOf(definition).map(({ historyName, type }) => ({ name: historyName, type }));
}

export function historySpec(definition: Definition): TableSpec {
  const names = historyNames(definition.settings);
  const key = historyKey(definition);
  return {
    name: physicalName(definition.name, 'history'),
    columns: [
      ...key,
      ...valuesOf(definition).map(({ historyName, type }) => ({ name: historyName, type })),
      { name: names.valid_from, type: definition.timeType },
      { name: names.valid_to, type: definition.timeType },
      ...(names.id ? [{ name: names.id, type: 'hash' as const }] : []),
      ...(names.current ? [{ name: names.current, type: 'boolean' as const }] : []),
    ],
    indexes: [
      [...key.map(({ name }) => identifier(name)), identifier(names.valid_from)],
      ...(key.length > 1 ? [keyIndex(key)] : []),
    ],
    clusterBy: key.map(({ name }) => name),
    partitionBy: names.valid_to,
  };
}

export function currentName(definition: Definition): string {
  return physicalName(definition.name, 'current');
}
