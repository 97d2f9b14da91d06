import type { Dialect } from '../../sql/dialect.ts';
import type { Engine, EngineOptions, Result, Turn, Workspace } from '../../sql/engine.ts';
import type { Sql } from '../../sql/fragment.ts';
import { parseAddress } from './address.ts';
import { Dataset } from './dataset.ts';
import { BigQueryTurn } from './turn.ts';
import { BigQueryWorkspace } from './workspace.ts';

const MOST_TURNS = 5;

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

  async takeTurn<T>(locks: string[], work: (turn: Turn) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const turn = this.opened(BigQueryTurn);
      const isSpoilt = async () => attempt < MOST_TURNS && (await turn.mustStartAgain());
      let hasBegun = false;
      try {
        await turn.begin(locks, this.options);
        hasBegun = true;
        const outcome = await work(turn);
        if (!(await isSpoilt())) return outcome;
      } catch (error) {
        if (!hasBegun || !(await isSpoilt().catch(() => false))) throw error;
      } finally {
        await turn.close();
      }
    }
  }

  async write(statement: Sql): Promise<Result> {
    await this.dataset.create();
    const workspace = this.opened(BigQueryWorkspace);
    const script = [statement.render(this.dialect)];
    return workspace.jobs.script('sql', script, { isRepeatable: false }).finally(() => workspace.close());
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
