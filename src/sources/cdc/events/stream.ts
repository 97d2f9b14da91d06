import type { Scratch } from '../../../sql/engine.ts';
import type { Events } from './events.ts';

/** How far a stream's end is ahead of what has been read. */
export interface Backlog {
  count: number;
  unit: 'byte' | 'message';
}

export interface Batch {
  /** This is missing if no message was waiting. */
  events?: Events;
  /**
   * This says where to resume once these events are stored. It is written to the load log, so it must hold no secret.
   */
  position: string;
  /** Whether to store `position` even if no event is about the table. */
  mustStore: boolean;
  /** Whether it reached the batch size, so that more may be waiting. */
  isFull: boolean;
  /** Whether everything that the stream held when it was opened has now been read. */
  isCaughtUp: boolean;
  backlog: Backlog;
  /** Tells the source that these events have been handled. `isStored` says whether a load has stored `position`. */
  acknowledge(isStored: boolean): Promise<void>;
}

/** An open stream. After a failure it is closed, and opened again from the stored position. */
export interface Stream {
  /** The name appears in messages and in the load log. */
  name: string;
  /** Reads what is waiting, up to about `size` events. The previous batch must have been acknowledged. */
  read(scratch: Scratch, size: number): Promise<Batch>;
  close(): Promise<void>;
}

export interface StreamContext {
  /** Our name for the table, and its key. */
  table: string;
  key: string[];
  /** The position that the table's latest load from a stream stored. */
  position?: string;
  signal: AbortSignal;
  notice(message: string): void;
}

/**
 * Parses a stored position. If it lacks the member named by `mark`, another kind of source wrote it, and it is ignored.
 */
export function positionOf<T extends object>(stored: string | undefined, mark: keyof T): T | undefined {
  const position = JSON.parse(stored ?? '{}');
  return mark in position ? position : undefined;
}
