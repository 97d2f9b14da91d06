import type { DeliveryKind, InputFormat, TimeType, TimeUnit } from './settings.ts';

/** The values that a setting and its flag may take. */
export const DELIVERY_KINDS = ['extract', 'partial', 'changes'] as const satisfies DeliveryKind[];
export const TIME_TYPES = ['timestamp', 'timestamptz'] as const satisfies TimeType[];
export const TIME_UNITS = ['s', 'ms', 'us', 'ns'] as const satisfies TimeUnit[];
export const INPUT_FORMATS = [
  'csv',
  'tsv',
  'json',
  'jsonl',
  'parquet',
  'xlsx',
  'debezium',
] as const satisfies InputFormat[];

export const IMPORT_ORIGINS = ['dbt', 'sqlmesh', 'dlt', 'mariadb'] as const;
export type ImportOrigin = (typeof IMPORT_ORIGINS)[number];
