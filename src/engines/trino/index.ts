import { RirekiError } from '../../model/errors.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Engine, EngineOptions, Result, Turn, Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import { withoutSemicolon } from '../../sql/text/tokens.ts';
import { Tracer } from '../../sql/trace.ts';
import { parseAddress } from './address.ts';
import { Client } from './client.ts';
import { dialectOf, quoteText, schemaName } from './dialect.ts';
import { Locks } from './locks.ts';
import { TrinoTurn } from './turn.ts';
import { resultOf } from './values.ts';
import { TrinoWorkspace } from './workspace.ts';

class TrinoEngine implements Engine {
  readonly dialect: Dialect;
  readonly fork: () => Engine;
  private readonly client: Client;
  private readonly locks: Locks;
  private readonly open = new Set<Workspace>();
  private interruption = new AbortController();

  constructor(url: string, options: EngineOptions) {
    this.client = new Client(parseAddress(url), new Tracer('trino', options), options.placement);
    this.dialect = dialectOf(this.client.address, this.client.placement);
    this.locks = new Locks(this.client, options);
    this.fork = () => new TrinoEngine(url, options);
  }

  /** Remembers a workspace until it is closed, so that closing the engine leaves no work table behind. */
  private tracked<T extends TrinoWorkspace>(workspace: T): T {
    this.open.add(workspace);
    workspace.onClose = () => this.open.delete(workspace);
    return workspace;
  }

  async workspace(): Promise<Workspace> {
    return this.tracked(new TrinoWorkspace(this.client, this.locks.lease([]), this.interruption.signal));
  }

  async takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T> {
    const { signal } = this.interruption;
    const { lease, unfinished } = await this.locks.take(locks, signal);
    const turn = this.tracked(new TrinoTurn(this.client, lease, signal));
    turn.followsUnfinished = unfinished.length > 0;
    try {
      const outcome = await work(turn);
      // If this fails, the next holder only repeats a recovery that is safe to repeat.
      await Promise.allSettled(unfinished.map((claim) => this.locks.settle(claim, locks)));
      return outcome;
    } catch (error) {
      if (error instanceof RirekiError && error.code === 'database') await this.refuseOtherConnectors(error, signal);
      throw error;
    } finally {
      await turn.close();
    }
  }

  /** A catalog of another kind rejects our tables, with an error about some type or property of theirs. */
  private async refuseOtherConnectors(cause: RirekiError, signal: AbortSignal): Promise<void> {
    const { catalog } = this.client.address;
    const query = `select connector_name from system.metadata.catalogs where catalog_name = lower(${quoteText(catalog)})`;
    const [[connector] = []] = await this.client.rows(query, { signal }).catch(() => []);
    if (connector === undefined || connector === 'iceberg') return;
    const remedy = 'History is kept in an Iceberg catalog, so name one in the URL. A source may be in any catalog.';
    const message = `${cause.message}\nThe catalog ${catalog} uses the ${connector} connector. ${remedy}`;
    throw new RirekiError('database', message, { cause });
  }

  async write(statement: Sql): Promise<Result> {
    const spelled = withoutSemicolon(statement.render(this.dialect));
    const call = { signal: this.interruption.signal };
    const { columns, rows } = await this.client.createIn(schemaName(this.client.address), spelled, call);
    return resultOf({ columns, batches: [rows] });
  }

  unfinishedLocks(): Promise<string[]> {
    return this.locks.unfinished();
  }

  async interrupt(): Promise<void> {
    this.interruption.abort(new RirekiError('cancelled', 'Cancelled.'));
    this.interruption = new AbortController();
  }

  async close(): Promise<void> {
    await Promise.all([...this.open].map((workspace) => workspace.close()));
  }
}

export async function openTrino(url: string, options: EngineOptions): Promise<Engine> {
  return new TrinoEngine(url, options);
}
