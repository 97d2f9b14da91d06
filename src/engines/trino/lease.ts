import { randomBytes } from 'node:crypto';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { type Client, ignoring, refusal } from './client.ts';
import { quoteName, quoteText, schemaName } from './dialect.ts';

/** What a lease's view says in its comment. */
export interface Terms {
  locks: string[];
  /** By the cluster's clock, in milliseconds from 1970. */
  expires: number;
  committing: boolean;
}

/** The names of all that belongs to one lease. */
export const namesOf = (id: string) => ({
  lease: `rireki_lease_${id}`,
  /** The lease's view, once its holder may write no more. */
  ended: `rireki_ended_${id}`,
  work: `rireki_work_${id}_`,
  /** The label of its statements. */
  source: `rireki ${id}`,
});

export const LEASED_NAME = /^rireki_(lease|ended|work)_([\da-z]{17})(?:_|$)/;

export function inSchema(client: Client, name: string): string {
  return `${schemaName(client.workSchema)}.${quoteName(name)}`;
}

/** In ASCII, which every version of Trino shows as it was written. */
export function termsLiteral(terms: Terms): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return quoteText(JSON.stringify(terms).replace(/[^ -~]/g, escaped));
}

/** From now on Trino refuses the holder's writes. */
export async function revoke(client: Client, id: string): Promise<void> {
  const { lease, ended } = namesOf(id);
  await client
    .rows(`alter view ${inSchema(client, lease)} rename to ${inSchema(client, ended)}`)
    .catch(ignoring('NOT_FOUND'));
}

/**
 * A process's claim to its work tables and locks, renewed while it lives. It is a view, because a view is one entry
 * in the metastore: changing it writes no file, and leaves no snapshot to expire.
 */
export class Lease {
  /** Sorts by age. */
  readonly id: string;
  readonly view: string;
  /** Whether a commit has begun and not ended. */
  committing = false;
  private readonly client: Client;
  private readonly locks: string[];
  private readonly clock: () => Promise<number>;
  private begun?: Promise<void>;
  private renewals: Promise<unknown> = Promise.resolve();
  private heartbeat?: NodeJS.Timeout;

  constructor(client: Client, locks: string[], clock: () => Promise<number>) {
    this.id = Date.now().toString(36).padStart(9, '0') + randomBytes(4).toString('hex');
    this.view = inSchema(client, namesOf(this.id).lease);
    this.client = client;
    this.locks = locks;
    this.clock = clock;
  }

  private async terms(): Promise<string> {
    const { locks, committing } = this;
    return termsLiteral({ locks, committing, expires: (await this.clock()) + this.client.address.lease });
  }

  begin(): Promise<void> {
    this.begun ??= this.announce();
    return this.begun;
  }

  private async announce(): Promise<void> {
    const { address } = this.client;
    const creation = `create view ${this.view} comment ${await this.terms()} security invoker as select true as held`;
    await this.client.createIn(schemaName(this.client.workSchema), creation).catch((cause: unknown) => {
      if (refusal(cause) !== 'NOT_SUPPORTED') throw cause;
      throw new RirekiError(
        'database',
        `The catalog ${address.catalog} must support views, which Rireki uses as locks. ${messageOf(cause)}.\n` +
          "Iceberg's Nessie catalog has none, nor have its REST and JDBC catalogs in Trino 434. Use one that has, such as a Hive metastore.",
        { cause },
      );
    });
    // A renewal that fails is no loss in itself: the fence decides.
    this.heartbeat = setInterval(() => this.renew().catch(() => {}), address.lease / 4).unref();
  }

  /** Fails if the lease was revoked. */
  async renew(): Promise<void> {
    const renewal = this.renewals.then(async () =>
      this.client.rows(`comment on view ${this.view} is ${await this.terms()}`),
    );
    this.renewals = renewal.catch(() => {});
    await renewal.catch((error) => {
      throw refusal(error)?.endsWith('NOT_FOUND') ? this.lost(error) : error;
    });
  }

  /** Throws a statement's failure, or that the lease was lost, if that is why it failed. */
  async explain(error: unknown): Promise<never> {
    const isSuspect = refusal(error) === 'ADMINISTRATIVELY_KILLED' || messageOf(error).includes(this.id);
    if (isSuspect && this.begun) await this.renew();
    throw error;
  }

  private lost(cause: unknown): RirekiError {
    return new RirekiError(
      'busy',
      `This command lost its turn: it gave no sign of life for ${this.client.address.lease / 1000}s, so another took ` +
        'over. Run it again. On a slow cluster, set a longer lease in the Trino URL, such as lease=5m.',
      { cause },
    );
  }

  /** After a commit that was cut short, the view stays, to tell the next holder. */
  async end(): Promise<void> {
    if (!this.begun) return;
    await this.begun;
    clearInterval(this.heartbeat);
    await this.renewals;
    if (this.committing) await revoke(this.client, this.id);
    else await this.client.rows(`drop view if exists ${this.view}`);
  }
}
