import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { listOf, type TableSettings } from '../../model/settings.ts';
import type { LoadSummary } from '../../model/summary.ts';
import { now, toMicros } from '../../model/time.ts';
import { changesOf } from '../../sources/cdc/events/changes.ts';
import type { Events } from '../../sources/cdc/events/events.ts';
import type { Backlog, Batch, Stream } from '../../sources/cdc/events/stream.ts';
import { lastPosition } from '../../vault/log/log.ts';
import { settingsFor } from '../load/one.ts';
import type { Session } from '../session.ts';
import { loadEvents, settleRejects, targetOf, withScratch } from './load-events.ts';
import { openStream } from './sources.ts';

export interface FollowedLoad extends LoadSummary {
  /** From the newest event's time until it was stored. */
  lagSeconds: number;
  /** What was still waiting in the source. */
  backlog: Backlog;
}

export interface Step extends Pick<Batch, 'isFull' | 'isCaughtUp'> {
  load?: FollowedLoad;
}

interface State {
  stored?: Definition;
  position?: string;
}

/** Takes one table's stream into its history, a batch at a time. */
export class Follower {
  readonly name: string;
  /** Whether its stream has ever been open, so that its settings are known to work. */
  hasConnected = false;
  private readonly session: Session;
  private readonly signal: AbortSignal;
  private readonly passedOver = new Set<string>();
  private given: TableSettings;
  private stream?: Stream;
  /** The stored position from which `stream` goes on. */
  private position?: string;
  private unacknowledged?: Batch;

  constructor(session: Session, name: string, given: TableSettings, signal: AbortSignal) {
    this.session = session;
    this.name = name;
    this.given = given;
    this.signal = signal;
  }

  private state(): Promise<State> {
    return this.session.read(async (workspace, catalog) => {
      const stored = catalog.find(this.name);
      // A replicated table's key may be left to its source.
      if (stored || this.given.key || !this.given.source?.replication) settingsFor(catalog, this.name, this.given, {});
      return { stored, position: stored && (await lastPosition(workspace, stored)) };
    });
  }

  private async open(): Promise<Stream> {
    const { session, name, signal } = this;
    const { stored, position } = await this.state();
    await session.release();
    const { settings } = targetOf(name, this.given, stored);
    const notice = (message: string) => session.notice(message);
    const stream = await openStream(settings, { table: name, key: listOf(settings.key), position, signal, notice });
    this.given = { ...this.given, key: settings.key ?? stream.key };
    this.position = position;
    this.hasConnected = true;
    return stream;
  }

  private async store({ name: source }: Stream, batch: Batch, events: Events, stored?: Definition) {
    const { session, name, given } = this;
    const target = targetOf(name, given, stored);
    const changes = await changesOf(events, target, source);
    for (const table of changes.others.filter((other) => !this.passedOver.has(other))) {
      this.passedOver.add(table);
      session.notice(`${name}: passing over the events of ${table}. To take them instead, set from_table.`);
    }
    const load = { target, given, changes, asOf: batch.asOf };
    await settleRejects(session, load, {});
    if (!changes.count && !changes.truncations.length && !batch.asOf) return undefined;
    const summary = await loadEvents(session, load, { position: () => batch.position });
    this.position = batch.position;
    const newest = batch.asOf ?? changes.latest ?? changes.truncations.at(-1)?.time ?? now();
    const lag = Number((toMicros(now()) - toMicros(newest)) / 1000n) / 1000;
    return { ...summary, lagSeconds: Math.max(lag, 0), backlog: batch.backlog };
  }

  /** Reads a batch and stores it. Call `acknowledge` next; after a failure, `close`. */
  step(size: number): Promise<Step> {
    return withScratch(this.session, async (scratch) => {
      this.stream ??= await this.open();
      const { stream } = this;
      const batch = await stream.read(scratch, size);
      try {
        const state = batch.events && (await this.state());
        if (state && state.position !== this.position) {
          // A load was undone, or the table dropped, or someone else has loaded it.
          await this.close();
          return { isFull: true, isCaughtUp: false };
        }
        const load = batch.events && (await this.store(stream, batch, batch.events, state?.stored));
        this.unacknowledged = batch;
        return { load, isFull: batch.isFull, isCaughtUp: batch.isCaughtUp };
      } catch (error) {
        // A commit whose connection broke may have happened.
        if (error instanceof RirekiError && error.code !== 'connection') await batch.abandon?.();
        throw error;
      }
    }).finally(() => this.session.release());
  }

  async acknowledge(): Promise<void> {
    const batch = this.unacknowledged;
    this.unacknowledged = undefined;
    await batch?.acknowledge();
  }

  async close(): Promise<void> {
    const { stream } = this;
    this.stream = undefined;
    await stream?.close();
  }
}
