import { setTimeout as sleep } from 'node:timers/promises';
import { RirekiError } from '../../model/errors.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import { type Client, ignoring } from './client.ts';
import { quoteName, quoteText } from './dialect.ts';
import { inSchema, LEASED_NAME, Lease, namesOf, revoke, type Terms, termsLiteral } from './lease.ts';
import { dropWork, stopStatements } from './leftovers.ts';
import { together } from './schedule.ts';

/** Someone else's lease. */
export interface Claim extends Terms {
  id: string;
  state: 'live' | 'expired' | 'ended';
}

const POLL_MS = 500;

/**
 * Taking turns. A command announces its lease, then looks for rivals: of two that do so at once, at least one sees
 * the other. That needs no compare-and-swap, and takes any number of locks in two statements.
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

  /** One that has not begun. */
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
      `Rireki takes turns by the comments on views, but ${view} has none. Use a catalog that keeps them.`,
    );
  }

  /** Every lease but our own. Work tables with no lease count as one that has ended. */
  private async survey(own?: Lease): Promise<Claim[]> {
    const { now, names } = await this.leasedNames();
    const ids = new Set(names.map((name) => String(LEASED_NAME.exec(name)?.[2])));
    return together(
      [...ids]
        .filter((id) => id !== own?.id)
        .map(async (id): Promise<Claim> => {
          // In this order, a view that is renamed meanwhile is still found.
          const held = await this.termsOf(namesOf(id).lease);
          if (held) return { ...held, id, state: held.expires > now ? 'live' : 'expired' };
          return { ...(await this.endedTerms(id)), id, state: 'ended' };
        }),
    );
  }

  private async endedTerms(id: string): Promise<Terms> {
    return (await this.termsOf(namesOf(id).ended)) ?? { locks: [], expires: 0, committing: false };
  }

  /** Makes sure that a dead or slow holder writes no more, and clears up. Returns its claim if it was committing. */
  private async bury({ id, state }: Claim): Promise<Claim[]> {
    if (state === 'expired') await revoke(this.client, id);
    await stopStatements(this.client, id);
    await dropWork(this.client, id);
    const claim: Claim = { ...(await this.endedTerms(id)), id, state: 'ended' };
    if (claim.committing) return [claim];
    await this.settle(claim, claim.locks);
    return [];
  }

  /** Records that what an unfinished commit left under these locks has been put right. */
  async settle({ id, locks }: Claim, finished: string[]): Promise<void> {
    const view = inSchema(this.client, namesOf(id).ended);
    const rest: Terms = { locks: locks.filter((lock) => !finished.includes(lock)), expires: 0, committing: true };
    const statement = rest.locks.length
      ? `comment on view ${view} is ${termsLiteral(rest)}`
      : `drop view if exists ${view}`;
    await this.client.rows(statement).catch(ignoring('NOT_FOUND'));
  }

  /** Clears up after the dead, as far as this user may. It is nobody's loss if that fails. */
  private async tidy(claims: Claim[]): Promise<void> {
    const dead = claims.filter(({ state, committing }) => state !== 'live' && !committing);
    if (!this.options.readOnly) await Promise.allSettled(dead.map((claim) => this.bury(claim)));
  }

  async unfinished(): Promise<string[]> {
    const claims = await this.survey();
    await this.tidy(claims);
    const held = claims.flatMap(({ state, locks }) => (state === 'live' ? locks : []));
    const left = claims.flatMap(({ state, committing, locks }) => (state !== 'live' && committing ? locks : []));
    return [...new Set(left)].filter((lock) => !held.includes(lock));
  }

  /** Waits for the locks. `unfinished` are their earlier holders that stopped within a commit. */
  async take(locks: string[], signal: AbortSignal): Promise<{ lease: Lease; unfinished: Claim[] }> {
    const deadline = Date.now() + this.options.wait;
    const isRival = (claim: Claim) => claim.locks.some((lock) => locks.includes(lock));
    let lease: Lease | undefined = this.lease(locks);
    try {
      for (let round = 0; ; round++) {
        signal.throwIfAborted();
        await lease?.begin();
        const claims = await this.survey(lease);
        const rivals = claims.filter((claim) => isRival(claim) && claim.state === 'live');
        if (!rivals.length && lease) {
          await this.tidy(claims.filter((claim) => !isRival(claim)));
          return { lease, unfinished: (await together(claims.filter(isRival).map((dead) => this.bury(dead)))).flat() };
        }
        if (!rivals.length) {
          lease = this.lease(locks);
          continue;
        }
        const wanted = locks.filter((lock) => rivals.some((rival) => rival.locks.includes(lock))).join(', ');
        if (Date.now() >= deadline) {
          throw new RirekiError(
            'busy',
            `Another command is writing ${wanted}. Try again, or allow longer with --wait.`,
          );
        }
        if (round === 0) this.options.notice(`Waiting for another command that is writing ${wanted}.`);
        // Of two that see each other, the younger steps back.
        if (lease && rivals.some(({ id }) => id < String(lease?.id))) {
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
