import type { Scratch } from '../../../sql/engine.ts';
import type { Events } from './events.ts';

/** How far a stream's end is ahead of what has been read. */
export interface Backlog {
  count: number;
  unit: 'byte' | 'message';
}

export interface Batch {
  /** None if the stream only moved on. */
  events?: Events;
  /** Where to go on from once these events are stored. Holds no secret. */
  position: string;
  /** Whether it was cut short for its size. */
  isFull: boolean;
  /** Whether everything that the stream held when it was opened has now been read. */
  isCaughtUp: boolean;
  backlog: Backlog;
  /** Tells the source that it may forget these events. */
  acknowledge(): Promise<void>;
}

/** An open stream. After a failure it is closed, and opened again from the stored position. */
export interface Stream {
  /** For messages and the log. */
  name: string;
  /** What is waiting, up to about `size` events. The batch before must have been acknowledged. */
  read(scratch: Scratch, size: number): Promise<Batch>;
  close(): Promise<void>;
}

export interface StreamContext {
  /** Our name for the table, and its key. */
  table: string;
  key: string[];
  /** From the latest load that stored one. */
  position?: string;
  signal: AbortSignal;
  notice(message: string): void;
}

/** A stored position, unless it is that of another kind of stream. */
export function positionOf<T extends object>(stored: string | undefined, mark: keyof T): T | undefined {
  const position = JSON.parse(stored ?? '{}');
  return mark in position ? position : undefined;
}
