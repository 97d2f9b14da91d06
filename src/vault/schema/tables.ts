import {
  type Definition,
  type HubDefinition,
  historyNames,
  keyOf,
  sequenceTypeOf,
  valuesOf,
} from '../../model/definition.ts';
import type { NamedType } from '../../model/types.ts';
import { orAnyValue } from '../../sql/expressions.ts';
import { identifier, type Sql, sql } from '../../sql/fragment.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { fieldsOf, physicalName, type Satellite, satellitesOf, slotColumns } from './satellites.ts';

const HASH_KEY: NamedType = { name: 'hash_key', type: 'hash' };
const BY_HASH_KEY = { indexes: [[identifier('hash_key')]], clusterBy: ['hash_key'] };

/** What `sameKey` compares. */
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

/** The tables whose rows count only while their load stands. */
export function statementSpecs(definition: Definition): TableSpec[] {
  return [trackingSpec(definition), ...satellitesOf(definition).map((each) => satelliteSpec(definition, each))];
}

/** Each key's newest statement, and what a newer one must pass in order to only extend the history. */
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
      // The highest time and start of its statements (rule 4).
      { name: 'latest_time', type: 'timestamp' },
      { name: 'latest_start', type: definition.timeType },
      // The values are what the satellites fill in, even when the key is absent.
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
