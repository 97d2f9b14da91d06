import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { type Sql, sql, table, text } from '../../sql/fragment.ts';
import type { Dataset } from './dataset.ts';

const NO_COMMIT = 'none';
const LONGEST_PAUSE = 2000;
const LONGEST_JOB = 6 * 3_600_000;
/** A table takes five updates of its metadata in ten seconds, so a lease is renewed no more often than this. */
const SHORTEST_RENEWAL = 2500;
const SHORTEST_LEASE = 5000;
export const OVERTAKEN = 'Another writer has committed';

/**
 * BigQuery has no locks, so a lock is made of two small tables.
 *
 * The lease table makes writers queue: only one can create it, and it expires unless it is renewed. The version table
 * keeps that safe if a holder stalls past its lease, or dies while its job runs on: a commit must replace the version
 * that its turn began with, or it fails. Each lock has its own version table, because transactions conflict by table.
 */
export class Lock {
  readonly name: string;
  private readonly dataset: Dataset;
  private readonly leaseTable: string;
  private readonly versionTable: string;
  private readonly holder = crypto.randomUUID();
  private readonly renewing = new AbortController();
  private version = NO_COMMIT;
  private isPinned = false;
  private extending: Promise<unknown> = Promise.resolve();

  constructor(dataset: Dataset, name: string) {
    this.dataset = dataset;
    this.name = name;
    const digest = createHash('md5').update(name).digest('hex').slice(0, 8);
    const stem = /^\w+$/.test(name) ? name : `${name.replace(/\W/g, '_')}_${digest}`;
    this.leaseTable = `rireki_lease_${stem}`;
    this.versionTable = `rireki_lock_${stem}`;
  }

  private expiry() {
    const { api, address } = this.dataset;
    const lasts = this.isPinned ? LONGEST_JOB : Math.max(address.lease, SHORTEST_LEASE);
    return { expirationTime: String(api.now() + lasts) };
  }

  private async currentHolder(): Promise<string | undefined> {
    const lease = await this.dataset.table(this.leaseTable);
    return lease && (lease.labels?.holder ?? '');
  }

  async take({ wait, notice }: EngineOptions, deadline: number, signal: AbortSignal): Promise<void> {
    let holder: string | undefined;
    for (let pause = 50; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE)) {
      const lease = { labels: { holder: this.holder }, ...this.expiry() };
      if (holder === undefined && (await this.dataset.addTable(this.leaseTable, lease))) break;
      holder = await this.currentHolder();
      // If our request was retried, its first attempt may have created the lease.
      if (holder === this.holder) break;
      signal.throwIfAborted();
      const held = `${this.name} is being written by another process`;
      if (pause === 50) notice(`${held}; waiting up to ${wait / 1000} s.`);
      if (holder === undefined) continue;
      if (Date.now() >= deadline) {
        const ifDead = `If it has died and its jobs have ended, drop the table ${this.leaseTable}.`;
        throw new RirekiError('busy', `${held}. Try again, or wait longer with --wait. ${ifDead}`);
      }
      await setTimeout(pause);
    }
    // If renewing fails the lease runs out, and the version still guards the commit.
    this.renew().catch(() => undefined);
    this.version = await this.storedVersion();
  }

  private async renew(): Promise<void> {
    const pause = Math.max(this.dataset.address.lease / 3, SHORTEST_RENEWAL);
    do await setTimeout(pause, undefined, { signal: this.renewing.signal, ref: false });
    while (this.isPinned || (await this.extend()));
  }

  /** Sets the lease's expiry, if it is still held. Calls take turns, so that a slow renewal cannot undo a pin. */
  private extend(): Promise<boolean> {
    const extended = this.extending.then(async () => {
      const isHeld = await this.isHeld();
      if (isHeld) await this.dataset.changeTable(this.leaseTable, this.expiry());
      return isHeld;
    });
    this.extending = extended.catch(() => undefined);
    return extended;
  }

  /** While pinned, the lease lasts as long as a job can, even if this process dies. */
  async pin(isPinned: boolean): Promise<void> {
    this.isPinned = isPinned;
    await this.extend();
  }

  async isHeld(): Promise<boolean> {
    return (await this.currentHolder()) === this.holder;
  }

  async storedVersion(): Promise<string> {
    return String((await this.dataset.firstCell(this.versionTable)) ?? NO_COMMIT);
  }

  async isOvertaken(): Promise<boolean> {
    return (await this.storedVersion()) !== this.version;
  }

  /** The statements that must run before a commit's transaction begins. */
  preparation(): Sql[] {
    if (this.version !== NO_COMMIT) return [];
    return [sql`create table if not exists ${table(this.versionTable)} as select ${text(NO_COMMIT)} as version`];
  }

  /** The statement, inside a commit's transaction, that replaces the version or fails if another writer has done so. */
  advance(to: string): Sql {
    return sql`update ${table(this.versionTable)}
      set version = if(version = ${text(this.version)}, ${text(to)}, error(${text(OVERTAKEN)})) where true`;
  }

  advanced(to: string): void {
    this.version = to;
  }

  async release(): Promise<void> {
    this.renewing.abort();
    if (!this.isPinned && (await this.isHeld())) await this.dataset.removeTable(this.leaseTable);
  }
}
