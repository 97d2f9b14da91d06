import type { RirekiError } from '../errors.ts';
import type { DeliveryKind } from '../settings.ts';
import { counted } from '../words.ts';

export interface LoadCounts {
  rows: number;
  /** These four count keys, each compared with its state just before its rows. In a load of changes, a key may count in several. */
  new: number;
  changed: number;
  removed: number;
  unchanged: number;
  /** Rows that are dated earlier than something already stored for their key. */
  late: number;
  /** Rows that replaced a stored row of the same key and time, with other values. */
  corrections: number;
  /** How many rows changed each column. */
  columns: Record<string, number>;
}

export interface SampleChange {
  key: Record<string, string | null>;
  change: 'added' | 'changed' | 'removed';
  columns: Record<string, { old: string | null; new: string | null }>;
}

export interface LoadSummary extends LoadCounts {
  table: string;
  source: string;
  /** A skipped delivery was loaded before; its counts are zero. */
  status: 'loaded' | 'skipped' | 'dry-run';
  loadId: number | null;
  loadTime: string | null;
  delivery: DeliveryKind;
  /** Null for changes that have their own times. */
  asOf: string | null;
  seconds: number;
  bytesBilled?: number;
  /** In a dry run on BigQuery, about how many bytes the load would be billed. */
  bytesEstimated?: number;
  /** In a dry run, some of the changes. */
  sample?: SampleChange[];
}

/** A delivery that was refused, and so changed nothing. The other deliveries of the call are still loaded. */
export interface Refusal {
  table: string;
  source: string;
  status: 'refused';
  error: RirekiError;
}

export type LoadOutcome = LoadSummary | Refusal;

export interface PitSummary {
  pit: string;
  /** `updated` is incremental: new snapshots are added, and only touched keys are derived again. */
  status: 'built' | 'updated' | 'unchanged';
  snapshots: number;
}

export function pitInWords({ pit, status, snapshots }: PitSummary): string {
  return `pit_${pit}: ${status}, ${counted(snapshots, 'snapshot')}.`;
}
