/** `rireki follow` loads batches from each table's stream until it is stopped, and retries after transient failures. */
import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import { parseDuration } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Session } from '../session.ts';
import { noteContact } from '../status/contacts.ts';
import { recordFailure } from '../status/record.ts';
import type { FollowedLoad, Follower } from './batch.ts';
import { TableFollower } from './follower.ts';
import type { LogOptions } from './log-follower.ts';
import { hasStream, noStream, readsBinlog } from './sources.ts';

export type { FollowedLoad } from './batch.ts';

export interface FollowOptions {
  /** Loads what is waiting, then ends. */
  once?: boolean;
  /**
   * The least time between two loads of a table, unless a batch is full: seconds, or such as `5m`. Default: 1 second, and
   * 5 minutes on BigQuery and Trino.
   */
  every?: number | string;
  /** How many messages fill a batch. Default: 100,000. */
  batchSize?: number;
  /** Stops following once the current batch is stored. */
  signal?: AbortSignal;
}

const POLL_MILLISECONDS = 200;
/** The pause after a batch. It is long enough for another process that is waiting for a DuckDB file to open it. */
const PAUSE_MILLISECONDS = 100;
const BACK_OFF = { first: 500, longest: 30_000, attemptsIfOnce: 5 };
const LONGEST_SLEEP_MILLISECONDS = 3_600_000;

interface ScheduledFollower {
  follower: Follower;
  dueAt: number;
  failures: number;
}

function nameOf({ tables: [first, ...others] }: Follower): string {
  return others.length ? `${first} and ${counted(others.length, 'other table')}` : String(first);
}

function tablesToFollow(session: Session, names: string[]): string[] {
  const lacking = names.find((name) => !hasStream(session.configured(name)));
  if (lacking !== undefined) throw noStream(lacking);
  const all = Object.keys(session.config.tables ?? {}).filter((name) => hasStream(session.configured(name)));
  if (!all.length) throw noStream('The config');
  return names.length ? [...new Set(names)] : all;
}

/** Schedules a retry if a source or a database that has worked before is unreachable or busy. Any other failure is thrown. */
async function backOff(session: Session, turn: ScheduledFollower, error: unknown, once: boolean): Promise<void> {
  const isTransient = error instanceof RirekiError && (error.code === 'connection' || error.code === 'busy');
  if (!isTransient || !turn.follower.hasConnected || (once && turn.failures >= BACK_OFF.attemptsIfOnce)) {
    for (const table of turn.follower.tables) await recordFailure(session, table, error);
    throw error;
  }
  const wait = Math.min(BACK_OFF.first * 2 ** turn.failures++, BACK_OFF.longest);
  const reason = error.message.replace(/ Try again\.$/, '');
  session.notice(`${nameOf(turn.follower)}: ${reason} Trying again in ${wait / 1000} s.`);
  turn.dueAt = performance.now() + wait;
}

async function until(time: number, signal: AbortSignal): Promise<void> {
  while (performance.now() < time && !signal.aborted) {
    const wait = Math.min(time - performance.now(), LONGEST_SLEEP_MILLISECONDS);
    await setTimeout(wait, undefined, { signal }).catch(() => undefined);
  }
}

async function followersOf(session: Session, names: string[], options: LogOptions): Promise<Follower[]> {
  const replicated = names.filter((name) => session.configured(name).source?.replication);
  const others = names.filter((name) => !replicated.includes(name));
  const onBinlogs = replicated.filter((name) => readsBinlog(session.configured(name)));
  const onSlots = replicated.filter((name) => !onBinlogs.includes(name));
  return [
    ...(onSlots.length ? await (await import('./slot-follower.ts')).slotFollowers(session, onSlots, options) : []),
    ...(onBinlogs.length ? (await import('./binlogs.ts')).binlogFollowers(session, onBinlogs, options) : []),
    ...others.map((name) => new TableFollower(session, name, session.configured(name), options.signal)),
  ];
}

/**
 * The streams take turns, so that only one batch is in memory, and a DuckDB file is free between any two. If one table of
 * a database's log is refused, the other tables first catch up, and then the refusal is thrown.
 */
export async function* follow(session: Session, names: string[], options: FollowOptions): AsyncIterable<FollowedLoad> {
  const { batchSize = 100_000, signal = session.signal } = options;
  let { once = false } = options;
  const { secondsBetweenLoads = 1 } = session.engine.dialect.capabilities;
  const every = parseDuration(options.every ?? secondsBetweenLoads, '--every');
  if (!Number.isInteger(batchSize) || batchSize < 1 || batchSize >= 2 ** 31) {
    throw new RirekiError('usage', 'The batch size must be a whole number, from 1 to 2,147,483,647.');
  }
  const tables = tablesToFollow(session, names);
  let refusal: RirekiError | undefined;
  async function refused(table: string, error: RirekiError): Promise<void> {
    if (tables.length > 1) session.notice(`${table} cannot go on, and keeps its place in the log. ${error.message}`);
    refusal ??= error;
    once = true;
    await recordFailure(session, table, error);
  }
  const followers = await followersOf(session, tables, { once, every, signal, refused });
  const turns = new Set<ScheduledFollower>(followers.map((follower) => ({ follower, dueAt: 0, failures: 0 })));
  let freeUntil = 0;
  try {
    while (turns.size) {
      const turn = [...turns].reduce((a, b) => (b.dueAt < a.dueAt ? b : a));
      const { follower } = turn;
      await until(Math.max(turn.dueAt, freeUntil), signal);
      if (signal.aborted) break;
      const started = performance.now();
      const loads: FollowedLoad[] = [];
      const outcome = await follower.step(batchSize, loads).catch((error: unknown) => ({ error }));
      if (loads.length) freeUntil = performance.now() + PAUSE_MILLISECONDS;
      if ('error' in outcome) {
        await follower.close();
        yield* loads;
        if (!signal.aborted) await backOff(session, turn, outcome.error, once);
        continue;
      }
      for (const table of follower.tables) await noteContact(session, table);
      if (turn.failures) session.notice(`${nameOf(follower)}: following again.`);
      turn.failures = 0;
      turn.dueAt = started + (outcome.isFull ? 0 : loads.length && !once ? every : POLL_MILLISECONDS);
      if (once && outcome.isCaughtUp) turns.delete(turn);
      yield* loads;
    }
    if (refusal) throw refusal;
  } finally {
    await Promise.all(followers.map((follower) => follower.close()));
  }
}
