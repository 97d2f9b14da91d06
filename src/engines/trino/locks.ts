import { setTimeout as sleep } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { type Client, ignoring } from './client.ts';
import { quoteName, quoteText } from './dialect.ts';
import { inSchema, LEASED_NAME, Lease, namesOf, revoke, type Terms, termsLiteral } from './lease.ts';
import { dropWork, stopStatements } from './leftovers.ts';
import { together } from './schedule.ts';

/** Another process's lease. */
export interface OtherLease extends Terms {
  id: string;
  state: 'live' | 'expired' | 'ended';
}

const POLL_MS = 500;

/**
 * Mutual exclusion without compare-and-swap. A command first announces its lease and then looks for others that name
 * the same locks. Of two commands that do so at once, at least one sees the other. Any number of locks are taken in two
 * statements.
 */
export class Locks {
  private readonly client: Client;
  private readonly options: EngineOptions;
  /** How far the cluster's clock is ahead of ours. */
  private skew?: number;

  constructor(client: Client, options: EngineOptions) {
    this.client = client;
    this.options = options;
  }

  /** A new lease, which has not been announced yet. */
  lease(locks: string[]): Lease {
    return new Lease(this.client, locks, async () => {
      if (this.skew === undefined) await this.leasedNames();
      return Date.now() + (this.skew ?? 0);
    });
  }

  private async leasedNames(): Promise<{ now: number; names: string[] }> {
    const { catalog, schema } = this.client.workSchema;
    const asked = Date.now();
    const [[now, names] = []] = await this.client.rows(
      `select cast(to_unixtime(current_timestamp) * 1000 as bigint), array_agg(table_name)
       from ${quoteName(catalog)}.information_schema.tables where table_schema = ${quoteText(schema)}`,
    );
    this.skew = Number(now) - asked;
    return { now: Number(now), names: ((names ?? []) as string[]).filter((name) => LEASED_NAME.test(name)) };
  }

  private async termsOf(view: string): Promise<Terms | undefined> {
    const rows = await this.client.rows(`show create view ${inSchema(this.client, view)}`).catch(ignoring('NOT_FOUND'));
    if (!rows) return undefined;
    const comment = /\sCOMMENT '((?:[^']|'')*)'/.exec(String(rows[0]?.[0]))?.[1];
    if (comment) return JSON.parse(comment.replaceAll("''", "'"));
    throw new RirekiError(
      'database',
      `Rireki keeps its locks in the comments of views, but ${view} has none. Use a catalog that keeps them.`,
    );
  }

  /** Every lease but our own. Work tables whose lease is gone count as a lease that has ended. */
  private async otherLeases(own?: Lease): Promise<OtherLease[]> {
    const { now, names } = await this.leasedNames();
    const ids = new Set(names.map((name) => String(LEASED_NAME.exec(name)?.[2])));
    return together(
      [...ids]
        .filter((id) => id !== own?.id)
        .map(async (id): Promise<OtherLease> => {
          // The live name is read first, so a view that is renamed between the two reads is still found.
          const held = await this.termsOf(namesOf(id).lease);
          if (held) return { ...held, id, state: held.expires > now ? 'live' : 'expired' };
          return { ...(await this.endedTerms(id)), id, state: 'ended' };
        }),
    );
  }

  private async endedTerms(id: string): Promise<Terms> {
    return (await this.termsOf(namesOf(id).ended)) ?? { locks: [], expires: 0, committing: false };
  }

  /**
   * Makes sure that a dead or stalled holder can no longer write, and drops its work tables. Returns its lease if it
   * stopped during a commit.
   */
  private async fenceOff({ id, state }: OtherLease): Promise<OtherLease[]> {
    if (state === 'expired') await revoke(this.client, id);
    await stopStatements(this.client, id);
    await dropWork(this.client, id);
    const claim: OtherLease = { ...(await this.endedTerms(id)), id, state: 'ended' };
    if (claim.committing) return [claim];
    await this.settle(claim, claim.locks);
    return [];
  }

  /** Records that an unfinished commit has been recovered, as far as the `finished` locks are concerned. */
  async settle({ id, locks }: OtherLease, finished: string[]): Promise<void> {
    const view = inSchema(this.client, namesOf(id).ended);
    const rest: Terms = { locks: locks.filter((lock) => !finished.includes(lock)), expires: 0, committing: true };
    const statement = rest.locks.length
      ? `comment on view ${view} is ${termsLiteral(rest)}`
      : `drop view if exists ${view}`;
    await this.client.rows(statement).catch(ignoring('NOT_FOUND'));
  }

  /** Cleans up after dead holders of other locks. This user may lack the rights to, so failures are ignored. */
  private async cleanUpAfterDead(claims: OtherLease[]): Promise<void> {
    const dead = claims.filter(({ state, committing }) => state !== 'live' && !committing);
    if (!this.options.readOnly) await Promise.allSettled(dead.map((claim) => this.fenceOff(claim)));
  }

  async unfinished(): Promise<string[]> {
    const claims = await this.otherLeases();
    await this.cleanUpAfterDead(claims);
    const held = claims.flatMap(({ state, locks }) => (state === 'live' ? locks : []));
    const left = claims.flatMap(({ state, committing, locks }) => (state !== 'live' && committing ? locks : []));
    return [...new Set(left)].filter((lock) => !held.includes(lock));
  }

  /**
   * Waits for the locks and takes them. `unfinished` are the leases of earlier holders that stopped during a commit.
   */
  async take(locks: string[], signal: AbortSignal): Promise<{ lease: Lease; unfinished: OtherLease[] }> {
    const deadline = Date.now() + this.options.wait;
    const sharesLock = (claim: OtherLease) => claim.locks.some((lock) => locks.includes(lock));
    let lease: Lease | undefined = this.lease(locks);
    try {
      for (let round = 0; ; round++) {
        signal.throwIfAborted();
        await lease?.begin();
        const claims = await this.otherLeases(lease);
        const holders = claims.filter((claim) => sharesLock(claim) && claim.state === 'live');
        if (!holders.length && lease) {
          await this.cleanUpAfterDead(claims.filter((claim) => !sharesLock(claim)));
          return {
            lease,
            unfinished: (await together(claims.filter(sharesLock).map((dead) => this.fenceOff(dead)))).flat(),
          };
        }
        if (!holders.length) {
          lease = this.lease(locks);
          continue;
        }
        const wanted = locks.filter((lock) => holders.some((holder) => holder.locks.includes(lock))).join(', ');
        if (Date.now() >= deadline) {
          throw new RirekiError(
            'busy',
            `Another command is writing ${wanted}. Try again, or allow longer with --wait.`,
          );
        }
        if (round === 0) this.options.notice(`Waiting for another command that is writing ${wanted}.`);
        // When two commands see each other, the one with the newer lease withdraws it and waits.
        if (lease && holders.some(({ id }) => id < String(lease?.id))) {
          await lease.end();
          lease = undefined;
        }
        await sleep(POLL_MS * Math.min(round + 1, 4));
      }
    } catch (error) {
      await lease?.end().catch(() => {});
      throw error;
    }
  }
}
