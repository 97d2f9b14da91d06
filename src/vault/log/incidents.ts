/**
 * `rireki_incidents` records what the load log cannot: deliveries that were refused, runs that failed, and a person's
 * acceptance of them. It is created when its first row is written. Error messages quote row values, so only the error's
 * code is stored.
 */
import type { ColumnType } from '../../model/types.ts';
import type { TableSpec } from '../../sql/schema.ts';

/** Its times are zone-less, in UTC. */
const COLUMNS = {
  table_name: 'text',
  recorded_at: 'timestamp',
  action: 'text',
  source: 'text',
  as_of: 'timestamp',
  fingerprint: 'text',
  code: 'text',
  resolved_by: 'text',
  user_name: 'text',
  note: 'text',
} as const satisfies Record<string, ColumnType>;

export const INCIDENTS: TableSpec = {
  name: 'rireki_incidents',
  columns: Object.entries(COLUMNS).map(([name, type]) => ({ name, type })),
  clusterBy: ['table_name'],
};
