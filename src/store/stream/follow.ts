import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import { parseDuration } from '../../model/time.ts';
import type { Session } from '../session.ts';
import { noteContact } from '../status/contacts.ts';
import { recordFailure } from '../status/record.ts';
import { type FollowedLoad, Follower, type Step } from './follower.ts';
import { hasStream, noStream } from './sources.ts';

export type { FollowedLoad } from './follower.ts';

export interface FollowOptions {
  /** Loads what is waiting, then ends. */
  once?: boolean;
  /** The least time between two loads of a table, unless a batch is full: seconds, or such as `5m`. Default: 1. */
  every?: number | string;
  /** How many messages fill a batch. Default: 100,000. */
  batchSize?: number;
  /** Ends it once the batch in hand is stored. */
  signal?: AbortSignal;
}

const POLL_MILLISECONDS = 200;
/** Long enough for another process that waits for a DuckDB file to take it. */
const PAUSE_MILLISECONDS = 100;
const BACK_OFF = { first: 500, longest: 30_000, attemptsIfOnce: 5 };
const LONGEST_SLEEP_MILLISECONDS = 3_600_000;

interface Turn {
  follower: Follower;
  dueAt: number;
  failures: number;
}

function tablesToFollow(session: Session, names: string[]): string[] {
  const lacking = names.find((name) => !hasStream(session.configured(name)));
  if (lacking !== undefined) throw noStream(lacking);
  const all = Object.keys(session.config.tables ?? {}).filter((name) => hasStream(session.configured(name)));
  if (!all.length) throw noStream('The config');
  return names.length ? [...new Set(names)] : all;
}

/** A source or a database that has worked before is waited for. Any other failure needs the user. */
async function backOff(session: Session, turn: Turn, error: unknown, once: boolean): Promise<void> {
  const isPassing = error instanceof RirekiError && (error.code === 'connection' || error.code === 'busy');
  if (!isPassing || !turn.follower.hasConnected || (once && turn.failures >= BACK_OFF.attemptsIfOnce)) {
    await recordFailure(session, turn.follower.name, error);
    throw error;
  }
  const wait = Math.min(BACK_OFF.first * 2 ** turn.failures++, BACK_OFF.longest);
  const reason = error.message.replace(/ Try again\.$/, '');
  session.notice(`${turn.follower.name}: ${reason} Trying again in ${wait / 1000} s.`);
  turn.dueAt = performance.now() + wait;
}

async function until(time: number, signal: AbortSignal): Promise<void> {
  while (performance.now() < time && !signal.aborted) {
    const wait = Math.min(time - performance.now(), LONGEST_SLEEP_MILLISECONDS);
    await setTimeout(wait, undefined, { signal }).catch(() => undefined);
  }
}

/** The tables take turns, so that only one batch is in memory, and an embedded file is free between any two. */
export async function* follow(session: Session, names: string[], options: FollowOptions): AsyncIterable<FollowedLoad> {
  const { once = false, batchSize = 100_000, signal = session.signal } = options;
  const every = parseDuration(options.every ?? 1, '--every');
  if (!Number.isInteger(batchSize) || batchSize < 1 || batchSize >= 2 ** 31) {
    throw new RirekiError('usage', 'The batch size must be a whole number, from 1 to 2,147,483,647.');
  }
  const followers = tablesToFollow(session, names).map(
    (name) => new Follower(session, name, session.configured(name), signal),
  );
  const turns = new Set<Turn>(followers.map((follower) => ({ follower, dueAt: 0, failures: 0 })));
  let freeUntil = 0;
  try {
    while (turns.size) {
      const turn = [...turns].reduce((a, b) => (b.dueAt < a.dueAt ? b : a));
      await until(Math.max(turn.dueAt, freeUntil), signal);
      if (signal.aborted) return;
      const started = performance.now();
      let step: Step | undefined;
      try {
        step = await turn.follower.step(batchSize);
        if (step.load) freeUntil = performance.now() + PAUSE_MILLISECONDS;
        await turn.follower.acknowledge();
        await noteContact(session, turn.follower.name);
        if (turn.failures) session.notice(`${turn.follower.name}: following again.`);
        turn.failures = 0;
        turn.dueAt = started + (step.isFull ? 0 : step.load && !once ? every : POLL_MILLISECONDS);
        if (once && step.isCaughtUp) turns.delete(turn);
      } catch (error) {
        await turn.follower.close();
        if (!signal.aborted) await backOff(session, turn, error, once);
      }
      if (step?.load) yield step.load;
    }
  } finally {
    await Promise.all(followers.map((follower) => follower.close()));
  }
}
