import { RirekiError } from '../../model/errors.ts';
import type { EngineOptions, Turn, Writes } from '../../sql/engine.ts';
import { labelled, type Sql, sql } from '../../sql/fragment.ts';
import { labelOf, type SchemaChange, type TableSpec, targetOf } from '../../sql/schema.ts';
import { statementOf } from '../../sql/writes.ts';
import { serviceErrorOf } from './failures.ts';
import { Lock, OVERTAKEN } from './lock.ts';
import { fits, hasColumnPolicies, replacement, statementFor } from './tables.ts';
import { BigQueryWorkspace } from './workspace.ts';

/** Whether a failure leaves it unknown if the job is still running. */
const isInDoubt = (error: unknown) => error instanceof RirekiError && error.code === 'connection';

export class BigQueryTurn extends BigQueryWorkspace implements Turn {
  readonly followsUnfinished = false;
  private locks: Lock[] = [];
  /** The tables that are known to have no policy which a rewrite would drop. */
  private readonly rewritable = new Set<string>();
  private hasCommitted = false;
  private isLost = false;

  /** Takes the locks. Every writer takes them in the same order, which prevents deadlocks. */
  async begin(names: string[], options: EngineOptions): Promise<void> {
    await this.dataset.create();
    this.dataset.refuseHarmfulDefaults();
    const deadline = Date.now() + options.wait;
    for (const name of [...new Set(names)].sort()) {
      const lock = new Lock(this.dataset, name);
      this.locks.push(lock);
      await lock.take(options, deadline, this.jobs.stopping.signal);
    }
  }

  /**
   * Whether another writer has committed under these locks while this turn has not, so that what it read may be stale.
   */
  async mustStartAgain(): Promise<boolean> {
    if (this.hasCommitted || this.jobs.stopping.signal.aborted) return false;
    return this.isLost || (await Promise.all(this.locks.map((lock) => lock.isOvertaken()))).includes(true);
  }

  private lost(): RirekiError {
    this.isLost = true;
    const names = this.locks.map(({ name }) => name).join(', ');
    return new RirekiError('busy', `Another process wrote to ${names} while this one stalled. Run it again.`);
  }

  /** Runs schema changes. No transaction can hold them, so the locks are checked just before. */
  private async define(statements: Sql[], options?: { isRepeatable: boolean }): Promise<void> {
    if (!statements.length) return;
    const checks = this.locks.map(async (lock) => (await lock.isHeld()) && !(await lock.isOvertaken()));
    if ((await Promise.all(checks)).includes(false)) throw this.lost();
    await this.jobs.script('schema', await this.scriptOf(statements), options);
  }

  private async replace(spec: TableSpec, rows: Sql): Promise<void> {
    const existing = await this.dataset.table(spec.name);
    if (!existing || fits(spec, existing)) {
      return this.define([replacement(spec, rows, existing)], { isRepeatable: false });
    }
    // The layout must change, so the table is dropped and created again. That is not atomic, but only a derived table,
    // whose key has changed, comes here.
    const copy = this.stage('rewritten', rows);
    await this.define([
      statementFor({ kind: 'drop table', name: spec.name }),
      replacement(spec, sql`select * from ${copy}`),
    ]);
  }

  async refuseLossyRewrites(tables: string[]): Promise<void> {
    for (const name of tables.filter((each) => !this.rewritable.has(each))) {
      const existing = await this.dataset.table(name);
      const lost =
        existing?.type === 'TABLE' &&
        (hasColumnPolicies(existing)
          ? 'policy tags'
          : (await this.jobs.census(this.dialect.table(name))).hasRowPolicies && 'row access policies');
      if (lost) {
        throw new RirekiError(
          'definition',
          `This change replaces the table ${name}, and BigQuery would drop its ${lost} with it. Withdraw its readers' access, remove the ${lost}, run this again, and then put them back.`,
        );
      }
      this.rewritable.add(name);
    }
  }

  private async apply(changes: SchemaChange[]): Promise<void> {
    const batch: Sql[] = [];
    for (const change of changes) {
      if (change.kind === 'rewrite table') {
        await this.define(batch.splice(0));
        await this.replace(change.table, change.rows);
      } else batch.push(labelled(labelOf(change), statementFor(change)));
    }
    await this.define(batch);
  }

  /**
   * A rewrite would lose whatever another writer committed while it ran, so the locks are kept until its job is known
   * to have ended.
   */
  async alter(changes: SchemaChange[]): Promise<void> {
    const rewritten = changes.filter(({ kind }) => kind === 'rewrite table').map(targetOf);
    if (!rewritten.length) return this.apply(changes);
    await this.refuseLossyRewrites(rewritten);
    const pin = (isPinned: boolean) => Promise.all(this.locks.map((lock) => lock.pin(isPinned)));
    let hasEnded = true;
    try {
      await pin(true);
      await this.apply(changes);
    } catch (error) {
      hasEnded = !isInDoubt(error);
      throw error;
    } finally {
      if (hasEnded) await pin(false);
    }
  }

  billedWithCommit(): Sql {
    return sql`${this.bytesBilled()} + coalesce(@@script.bytes_billed, 0)`;
  }

  /**
   * The script is safe to run again after any failure: if the first run committed, the second finds a new version and
   * fails.
   */
  async commit({ vault = [], log, derived = [], logsCost }: Writes): Promise<void> {
    const version = crypto.randomUUID();
    const script = await this.scriptOf([
      ...this.locks.flatMap((lock) => lock.preparation()),
      sql`begin transaction`,
      ...this.locks.map((lock) => lock.advance(version)),
      ...(logsCost ? [...vault, ...derived, log] : [...vault, log, ...derived]).map(statementOf),
      sql`commit transaction`,
    ]);
    // The turn must not be started again unless this commit is known to have failed.
    const hadCommitted = this.hasCommitted;
    this.hasCommitted = true;
    try {
      await this.jobs.script('commit', script, { isRepeatable: this.locks.length > 0 });
    } catch (error) {
      if (isInDoubt(error)) throw error;
      if ((await this.locks[0]?.storedVersion()) !== version) {
        this.hasCommitted = hadCommitted;
        throw serviceErrorOf(error).message?.includes(OVERTAKEN) ? this.lost() : error;
      }
    }
    for (const lock of this.locks) lock.advanced(version);
  }

  override async close(): Promise<void> {
    await Promise.allSettled([...this.locks.splice(0).map((lock) => lock.release()), super.close()]);
  }
}
