import type { Dialect } from '../../sql/dialect.ts';
import type { Engine, EngineOptions, Result, Turn, Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import { retrying } from '../../system/retry.ts';
import { parseAddress } from './address.ts';
import { Dataset } from './dataset.ts';
import { BigQueryTurn } from './turn.ts';
import { BigQueryWorkspace } from './workspace.ts';

const MOST_TURNS = 5;

class Overtaken extends Error {}

class BigQueryEngine implements Engine {
  readonly dialect: Dialect;
  private readonly dataset: Dataset;
  private readonly options: EngineOptions;
  private readonly open = new Set<BigQueryWorkspace>();

  constructor(dataset: Dataset, options: EngineOptions) {
    this.dataset = dataset;
    this.dialect = dataset.dialect;
    this.options = options;
  }

  private opened<T extends BigQueryWorkspace>(Kind: new (dataset: Dataset, onClose: () => void) => T): T {
    const workspace: T = new Kind(this.dataset, () => this.open.delete(workspace));
    this.open.add(workspace);
    return workspace;
  }

  async workspace(): Promise<Workspace> {
    await this.dataset.exists();
    return this.opened(BigQueryWorkspace);
  }

  async expectSource(rows: (workspace: Workspace) => Promise<Sql>): Promise<void> {
    if (this.dataset.location || (await this.dataset.exists())) return;
    const workspace = this.opened(BigQueryWorkspace);
    try {
      // A job that names no location runs where its tables are.
      const { jobReference } = await workspace.jobs.dryRun('locate', (await rows(workspace)).render(this.dialect));
      this.dataset.sourceLocation = jobReference.location;
    } finally {
      await workspace.close();
    }
  }

  /** A turn that another writer overtook starts again, even if its work ended well: what it read may have been stale. */
  takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T> {
    const once = async (attempt: number) => {
      const turn = this.opened(BigQueryTurn);
      const mustStartAgain = async () => attempt < MOST_TURNS && (await turn.mustStartAgain());
      try {
        await turn.begin(locks, this.options);
        const outcome = await work(turn).catch(async (error: unknown) => {
          throw (await mustStartAgain().catch(() => false)) ? new Overtaken() : error;
        });
        if (await mustStartAgain()) throw new Overtaken();
        return outcome;
      } finally {
        await turn.close();
      }
    };
    return retrying(once, (error) => (error instanceof Overtaken ? 0 : undefined));
  }

  async write(statement: Sql): Promise<Result> {
    await this.dataset.create();
    const workspace = this.opened(BigQueryWorkspace);
    const script = [statement.render(this.dialect)];
    return workspace.jobs.script('sql', script, { isRepeatable: false }).finally(() => workspace.close());
  }

  fork(): Engine {
    return new BigQueryEngine(this.dataset, this.options);
  }

  async interrupt(): Promise<void> {
    await Promise.all([...this.open].map(({ jobs }) => jobs.cancel()));
  }

  async close(): Promise<void> {
    await this.interrupt();
    await Promise.all([...this.open].map((workspace) => workspace.close()));
  }
}

export async function openBigQuery(url: string, options: EngineOptions): Promise<Engine> {
  return new BigQueryEngine(new Dataset(parseAddress(url), options), options);
}
