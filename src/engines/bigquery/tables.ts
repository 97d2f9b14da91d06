import { digitsOf, isDecimal, isTime, type NamedType } from '../../model/types.ts';
import { identifier, list, nothing, raw, type Sql, sql, table, text } from '../../sql/fragment.ts';
import type { SchemaChange, TableSpec } from '../../sql/schema.ts';
import { typeName } from './dialect.ts';
import type { Field, Table } from './resources.ts';
import { DESCRIPTIONS } from './values.ts';

const MOST_CLUSTER_COLUMNS = 4;

type Layout = Pick<Table, 'timePartitioning' | 'clustering'>;

function declared({ name, type }: NamedType): Sql {
  const digits = isDecimal(type) ? sql`(${digitsOf(type).precision}, ${digitsOf(type).scale})` : nothing;
  const description = DESCRIPTIONS[type];
  const options = description ? sql` options (description = ${text(description)})` : nothing;
  return sql`${identifier(name)} ${raw(typeName(type))}${digits}${options}`;
}

const typeOf = ({ columns }: TableSpec, name?: string) => columns.find((column) => column.name === name)?.type;

function canCluster(spec: TableSpec, name: string): boolean {
  return ![undefined, 'float', 'binary'].includes(typeOf(spec, name));
}

const canPartition = (spec: TableSpec, name?: string) => isTime(typeOf(spec, name) ?? 'text');

/**
 * Partitions are monthly, so that all of 1960 to 2159 fits in the 4,000 partitions that one job may write. BigQuery
 * gives nulls a partition of their own, and later times another, so the open versions are kept apart from the rest
 * whatever the open end is.
 */
function layoutOf(spec: TableSpec): Layout {
  const fields = (spec.clusterBy ?? []).filter((name) => canCluster(spec, name)).slice(0, MOST_CLUSTER_COLUMNS);
  return {
    timePartitioning: canPartition(spec, spec.partitionBy) ? { field: spec.partitionBy, type: 'MONTH' } : undefined,
    clustering: fields.length ? { fields } : undefined,
  };
}

/** Whether a table can keep its partitioning and clustering with these columns. */
export function fits(spec: TableSpec, { timePartitioning, clustering }: Layout): boolean {
  const keepsPartitions = !timePartitioning || canPartition(spec, timePartitioning.field);
  return keepsPartitions && (clustering?.fields ?? []).every((name) => canCluster(spec, name));
}

function definition(spec: TableSpec, { timePartitioning, clustering }: Layout = layoutOf(spec)): Sql {
  const clauses = [sql`${table(spec.name)} (${list(spec.columns.map(declared))})`];
  if (timePartitioning?.field) {
    const { field, type: unit } = timePartitioning;
    const kind = typeName(typeOf(spec, field) ?? 'timestamp');
    clauses.push(sql`partition by ${raw(kind)}_trunc(${identifier(field)}, ${raw(unit)})`);
  }
  if (clustering) clauses.push(sql`cluster by ${list(clustering.fields.map(identifier))}`);
  return list(clauses, ' ');
}

const isProtected = ({ policyTags, dataPolicies, fields = [] }: Field): boolean =>
  Boolean(policyTags?.names?.length || dataPolicies?.length) || fields.some(isProtected);

/** Whether any column is restricted or masked for some readers. */
export const hasColumnPolicies = ({ schema }: Table) => (schema?.fields ?? []).some(isProtected);

/** BigQuery replaces a table only with one of the same layout. */
export function replacement(spec: TableSpec, rows: Sql, layout?: Layout): Sql {
  return sql`create or replace table ${definition(spec, layout)} as ${rows}`;
}

/** Each of these statements is safe to run twice. */
export function statementFor(change: Exclude<SchemaChange, { kind: 'rewrite table' }>): Sql {
  switch (change.kind) {
    case 'create table':
      return sql`create table if not exists ${definition(change.table)}`;
    case 'add columns': {
      // All columns are added by one statement, because BigQuery allows a table only five changes in ten seconds.
      const additions = change.columns.map((column) => sql`add column if not exists ${declared(column)}`);
      return sql`alter table ${table(change.table.name)} ${list(additions)}`;
    }
    case 'drop table':
      return sql`drop table if exists ${table(change.name)}`;
    case 'create view':
      return sql`create or replace view ${table(change.name)} as ${change.query}`;
    case 'drop view':
      return sql`drop view if exists ${table(change.name)}`;
  }
}
