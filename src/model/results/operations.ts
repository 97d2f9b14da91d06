import type { LoadSummary } from './summary.ts';

/** What an undo or an amendment did to the history, or in a dry run would do. */
export interface HistoryChanges {
  /** How many keys have other versions. */
  keys: number;
  /** A version that only gets another start or end counts as one removed and one added. */
  versionsAdded: number;
  versionsRemoved: number;
  /** The first 20 of those versions, by key, with their values as text. */
  sample: { change: 'added' | 'removed'; version: Record<string, string | null> }[];
}

export interface UndoSummary {
  table: string;
  /** The loads that were undone, oldest first. */
  loads: { loadId: number; source: string }[];
  /** Only a dry run has this. */
  changes?: HistoryChanges;
}

export interface AmendSummary {
  table: string;
  /** It is null in a dry run. */
  loadId: number | null;
  /** How many periods were amended. */
  periods: number;
  changes: HistoryChanges;
}

/** What a drop or an erasure removed or, in a dry run, would remove. */
export interface RemovalSummary {
  table: string;
  /** The number of rows, by the name of each stored table. */
  rows: Record<string, number>;
}

export interface RebuildSummary {
  table: string;
  versions: number;
  /** The columns whose past is no longer kept. */
  lostColumns: string[];
}

export interface Problem {
  table: string;
  /** The stored table or view at fault. */
  object: string;
  check:
    | 'history'
    | 'overlap'
    | 'empty'
    | 'latest'
    | 'link'
    | 'pit'
    | 'missing'
    | 'vault'
    | 'orphan'
    | 'hub'
    | 'erased'
    | 'counts'
    | 'against';
  message: string;
  /** How many keys are at fault; 0 if the problem is not about keys. */
  count: number;
  /** The first ten of them, as text. */
  keys: Record<string, string | null>[];
}

export interface Verification {
  ok: boolean;
  tables: string[];
  problems: Problem[];
}

export interface ImportSummary extends LoadSummary {
  /** Rows that have the same tracked values as the one that they follow, and so start no version. */
  merged: number;
  /** Rows whose end equals their start, and which are therefore left out. */
  empty: number;
  /** Keys whose intervals `repair` had to resolve. */
  repaired: number;
}
