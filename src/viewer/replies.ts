/** What the server tells the page. Only the two of them read it, so it may change with any release. */
import type { Batch } from '../store/read/output/batch.ts';
import type { Page } from '../store/read/pages.ts';

export type { Cell } from '../model/types.ts';
export type { ShownColumn } from '../store/read/output/batch.ts';
export type { Page };

/** A load or an undo. Its times are as the table shows them. */
export interface Milestone {
  loadId: number;
  isUndo: boolean;
  time: string;
  /** The first and last source time that it spoke of. */
  covers: string[];
  source: string | null;
  isLate: boolean;
  isCorrection: boolean;
}

export interface TableFacts {
  name: string;
  key: string[];
  values: string[];
  timezone: string;
  /** The `valid_to` of an open version. */
  openEnd: string | null;
  hasEffectiveDates: boolean;
  /** The latest ones, oldest first. */
  milestones: Milestone[];
}

/** How to get a result without the page. */
export interface Recipe {
  sql: string;
  command: string;
}

export interface Part {
  kind: 'hub' | 'satellite' | 'psa' | 'link' | 'pit';
  name: string;
  /** The table that fills it. */
  table?: string;
  /** The hubs that it hangs on; a link has two. */
  hubs: string[];
  columns: string[];
}

export interface Contents {
  tables: { sizes: Batch; recent: Batch };
  loads: Page;
  rows: Page;
  changes: { from: string; page: Page };
  /** Null until a key is named. */
  key: { versions: Page; beliefs: Page; milestones: Milestone[] } | null;
  model: Part[];
}

export type ViewName = keyof Contents;

/** A failure keeps what was learned before it, so that the page can still offer its controls. */
export interface Reply<View extends ViewName = ViewName> {
  database: string;
  tables: string[];
  table?: TableFacts;
  content?: Contents[View];
  recipes: Recipe[];
  error?: string;
}
