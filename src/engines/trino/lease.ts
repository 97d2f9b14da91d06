import { randomBytes } from 'node:crypto';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { type Client, errorNameOf, ignoring } from './client.ts';
import { quoteName, quoteText, schemaName } from './dialect.ts';

/** The state of a lease, which is stored as JSON in the comment of its view. */
export interface Terms {
  locks: string[];
  /** By the cluster's clock, in milliseconds from 1970. */
  expires: number;
  committing: boolean;
}

/** The names of everything that belongs to one lease. */
export const namesOf = (id: string) => ({
  lease: `rireki_lease_${id}`,
  /** The name that the lease's view is given once its holder may no longer write. */
  ended: `rireki_ended_${id}`,
  work: `rireki_work_${id}_`,
  /** The `source` that its statements have in Trino's list of queries. */
  source: `rireki ${id}`,
});

export const LEASED_NAME = /^rireki_(lease|ended|work)_([\da-z]{17})(?:_|$)/;

export function inSchema(client: Client, name: string): string {
  return `${schemaName(client.workSchema)}.${quoteName(name)}`;
}

/** The JSON is escaped to ASCII, which every version of Trino shows exactly as it was written. */
export function termsLiteral(terms: Terms): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return quoteText(JSON.stringify(terms).replace(/[^ -~]/g, escaped));
}

/** Renames a lease's view. Every write names that view, so from now on Trino refuses the holder's writes. */
export async function revoke(client: Client, id: string): Promise<void> {
  const { lease, ended } = namesOf(id);
  await client
    .rows(`alter view ${inSchema(client, lease)} rename to ${inSchema(client, ended)}`)
    .catch(ignoring('NOT_FOUND'));
}

/**
 * A process's claim to its work tables and locks, which it renews for as long as it runs. It is stored as a view,
 * because a view is one entry in the metastore: changing it writes no file, and leaves no Iceberg snapshot to expire.
 */
export class Lease {
  /** An older lease has a lower id. */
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
      if (errorNameOf(cause) !== 'NOT_SUPPORTED') throw cause;
      throw new RirekiError(
        'database',
        `The catalog ${address.catalog} must support views, which Rireki uses as locks. ${messageOf(cause)}.\n` +
          "Iceberg's Nessie catalog has none, nor have its REST and JDBC catalogs in Trino 434. Use one that has, such as a Hive metastore.",
        { cause },
      );
    });
    // A failed renewal is ignored. If the lease is then revoked, the next write fails at its fence.
    this.heartbeat = setInterval(() => this.renew().catch(() => {}), address.lease / 4).unref();
  }

  /** Fails if the lease was revoked. */
  async renew(): Promise<void> {
    const renewal = this.renewals.then(async () =>
      this.client.rows(`comment on view ${this.view} is ${await this.terms()}`),
    );
    this.renewals = renewal.catch(() => {});
    await renewal.catch((error) => {
      throw errorNameOf(error)?.endsWith('NOT_FOUND') ? this.lost(error) : error;
    });
  }

  /** Throws a statement's error again, or a clearer one if the statement failed because the lease was revoked. */
  async explain(error: unknown): Promise<never> {
    const isSuspect = errorNameOf(error) === 'ADMINISTRATIVELY_KILLED' || messageOf(error).includes(this.id);
    if (isSuspect && this.begun) await this.renew();
    throw error;
  }

  private lost(cause: unknown): RirekiError {
    return new RirekiError(
      'busy',
      `This command lost its lock: it did not renew its lease for ${this.client.address.lease / 1000}s, so another took ` +
        'over. Run it again. On a slow cluster, set a longer lease in the Trino URL, such as lease=5m.',
      { cause },
    );
  }

  /**
   * Ends the lease. After a commit that was cut short, the renamed view stays so that the next holder knows to recover.
   */
  async end(): Promise<void> {
    if (!this.begun) return;
    await this.begun;
    clearInterval(this.heartbeat);
    await this.renewals;
    if (this.committing) await revoke(this.client, this.id);
    else await this.client.rows(`drop view if exists ${this.view}`);
  }
}
