import type { LoadSummary } from '../../model/results/summary.ts';
import { type Instant, now, toMicros } from '../../model/time.ts';
import type { Backlog } from '../../sources/cdc/events/stream.ts';
import type { InputOptions } from '../load/one.ts';
import type { Session } from '../session.ts';
import { type EventLoad, loadEvents, settleRejects } from './load-events.ts';

/** Another process has loaded, undone or dropped something since the stored positions were read. */
export class Outdated extends Error {}

export interface FollowedLoad extends LoadSummary {
  /** This many seconds passed between the newest event and its being stored. */
  lagSeconds: number;
  /** What was still waiting in the source. */
  backlog: Backlog;
}

export interface Step {
  /** Whether more is known to be waiting. */
  isFull: boolean;
  /** Whether everything that the stream held when it was opened has been stored. */
  isCaughtUp: boolean;
}

/**
 * A follower reads one stream: a Kafka table's topics, or all the tables of one replication slot. `follow` lets its
 * followers take turns.
 */
export interface Follower {
  /** The tables that it is following. */
  readonly tables: string[];
  /** Whether its stream has ever been open, so that its settings are known to work. */
  readonly hasConnected: boolean;
  /** Stores one batch of about `size` messages, and adds its loads to `loads` even if it then fails. */
  step(size: number, loads: FollowedLoad[]): Promise<Step>;
  /** Call it after a failure. The next step opens the stream again from the stored position. */
  close(): Promise<void>;
}

function secondsSince(time: Instant): number {
  return Math.max(Number((toMicros(now()) - toMicros(time)) / 1000n) / 1000, 0);
}

/** Loads one batch of a stream. A batch that says nothing about the table makes no load, unless `mustStore` is set. */
export async function storeBatch(
  session: Session,
  load: EventLoad & { mustStore?: boolean },
  backlog: Backlog,
  options: InputOptions,
): Promise<FollowedLoad | undefined> {
  const { changes, asOf, mustStore } = load;
  await settleRejects(session, load, {});
  if (!changes.count && !changes.truncations.length && !asOf && !mustStore) return undefined;
  const summary = await loadEvents(session, load, options);
  const newest = asOf ?? changes.latest ?? changes.truncations.at(-1)?.time ?? now();
  return { ...summary, lagSeconds: secondsSince(newest), backlog };
}
