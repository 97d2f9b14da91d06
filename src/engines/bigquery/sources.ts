/** A user's own tables in BigQuery: how they are named, and how one is read without being copied. */
import { RirekiError } from '../../model/errors.ts';
import { type Instant, toMicros } from '../../model/time.ts';
import type { PinnedTable } from '../../sql/engine.ts';
import { identifier, list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { nameParts } from '../../sql/text/names.ts';
import type { Address } from './address.ts';
import type { Dataset } from './dataset.ts';
import type { Jobs } from './jobs.ts';
import type { Table } from './resources.ts';
import { hasColumnPolicies } from './tables.ts';

/** The project, dataset and name of a table. */
function pathOf({ project, dataset }: Address, name: string): string[] {
  // The console copies a name in backticks, and bq writes a colon after the project.
  const parts = nameParts(name.replaceAll('`', '').replace(/^([\w-]+):(?=\w+\.[^.]+$)/, '$1.'));
  return [...[project, dataset].slice(0, Math.max(3 - parts.length, 0)), ...parts];
}

export function qualified(address: Address, name: string): Sql {
  return list(pathOf(address, name).map(identifier), '.');
}

/** For a look-up that only saves work. If BigQuery refuses it, the plain way follows, and reports any real fault. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof RirekiError && error.code === 'database') return undefined;
  throw error;
}

/** Whether all of a table's rows are in BigQuery's own storage, and so can be read as they stood at a time. */
function isSettled({ type, streamingBuffer, maxStaleness, biglakeConfiguration }: Table): boolean {
  return type === 'TABLE' && !streamingBuffer && !maxStaleness && !biglakeConfiguration;
}

/** Whether what we read can change only by a modification, and none has come since `time`. */
function isDatedByMetadata(table: Table, time: Instant): boolean {
  const isOlder = Number(table.lastModifiedTime) < Number(toMicros(time) / 1000n);
  return isOlder && !table.timePartitioning?.expirationMs && !hasColumnPolicies(table);
}

export async function pinnedTable(
  { address, api, dialect }: Dataset,
  jobs: Jobs,
  name: string,
  time: Instant,
): Promise<PinnedTable | undefined> {
  const [project, dataset, id] = pathOf(address, name).map(encodeURIComponent);
  const table = await api.send<Table>(`datasets/${dataset}/tables/${id}`, { project }).catch(unlessRefused);
  if (!table || !isSettled(table)) return undefined;
  const then = sql`${qualified(address, name)} for system_time as of timestamp ${text(`${time}+00`)}`.render(dialect);
  // BigQuery refuses time travel on a table that has ever had row access policies, except to administrators.
  const census = await jobs.census(then).catch(unlessRefused);
  if (!census || census.hasRowPolicies) return undefined;
  // The count reveals streamed rows that the metadata does not show yet.
  const version = [project, dataset, id, table.creationTime, table.lastModifiedTime, census.rows].join(' ');
  return { rows: sql`select * from ${raw(then)}`, version: isDatedByMetadata(table, time) ? version : undefined };
}
