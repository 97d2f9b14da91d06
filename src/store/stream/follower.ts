import type { Definition } from '../../model/definition.ts';
import { listOf, type TableSettings } from '../../model/settings.ts';
import { changesOf } from '../../sources/cdc/events/changes.ts';
import type { Events } from '../../sources/cdc/events/events.ts';
import type { Batch, Stream } from '../../sources/cdc/events/stream.ts';
import type { Workspace } from '../../sql/engine.ts';
import { lastPosition } from '../../vault/log/log.ts';
import { settingsFor } from '../load/one.ts';
import type { Session } from '../session.ts';
import { type FollowedLoad, type Follower, Outdated, type Step, storeBatch } from './batch.ts';
import { targetOf, withScratch } from './load-events.ts';
import { openStream } from './sources.ts';

/** While no message comes, the load log is read this often in case a load has been undone. BigQuery bills each read. */
const QUIET_CHECK_MILLISECONDS = 300_000;

interface State {
  stored?: Definition;
  position?: string;
}

/** Loads a stream that serves one table, such as a Kafka topic, into its history. */
export class TableFollower implements Follower {
  readonly tables: string[];
  hasConnected = false;
  private readonly name: string;
  private readonly session: Session;
  private readonly signal: AbortSignal;
  private readonly passedOver = new Set<string>();
  private readonly given: TableSettings;
  private stream?: Stream;
  /** The stored position from which `stream` goes on. */
  private position?: string;
  private nextCheck = 0;

  constructor(session: Session, name: string, given: TableSettings, signal: AbortSignal) {
    this.session = session;
    this.name = name;
    this.tables = [name];
    this.given = given;
    this.signal = signal;
  }

  private state(): Promise<State> {
    this.nextCheck = performance.now() + QUIET_CHECK_MILLISECONDS;
    return this.session.read(async (workspace, catalog) => {
      const stored = catalog.find(this.name);
      settingsFor(catalog, this.name, this.given, {});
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
    const load = await storeBatch(session, { target, given, changes, mustStore: batch.mustStore }, batch.backlog, {
      position: () => batch.position,
      // A guard runs under the table's lock, so no undo can come between it and the load.
      guard: async (workspace: Workspace) => {
        if (stored && (await lastPosition(workspace, stored)) !== this.position) throw new Outdated();
        return undefined;
      },
    });
    if (load) this.position = batch.position;
    return load;
  }

  step(size: number, loads: FollowedLoad[]): Promise<Step> {
    return withScratch(this.session, async (scratch) => {
      this.stream ??= await this.open();
      const { stream } = this;
      const batch = await stream.read(scratch, size);
      const state = batch.events || performance.now() >= this.nextCheck ? await this.state() : undefined;
      if (state && state.position !== this.position) throw new Outdated();
      const load = batch.events && (await this.store(stream, batch, batch.events, state?.stored));
      if (load) loads.push(load);
      await this.session.release();
      await batch.acknowledge(load !== undefined);
      return { isFull: batch.isFull, isCaughtUp: batch.isCaughtUp };
    })
      .catch(async (error: unknown) => {
        if (!(error instanceof Outdated)) throw error;
        await this.close();
        return { isFull: true, isCaughtUp: false };
      })
      .finally(() => this.session.release());
  }

  async close(): Promise<void> {
    const { stream } = this;
    this.stream = undefined;
    await stream?.close();
  }
}
