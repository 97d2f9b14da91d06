import { RirekiError } from '../../model/errors.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Statement } from '../../sql/trace.ts';
import type { Answer, Connection } from './connection.ts';

const NEXT_STEP = ['release step', 'savepoint step'];

/**
 * Tables that this session has read, and that were truncated, rewritten or replaced after its snapshot was taken.
 * PostgreSQL shows such a table as empty, which would pass for an extract with no rows.
 */
export const REPLACED_TABLES = `
  select cast(cast(held.relation as regclass) as text)
  from pg_locks as held left join pg_class as seen on seen.oid = held.relation
  where held.pid = pg_backend_pid() and held.locktype = 'relation' and held.mode = 'AccessShareLock'
    and case when seen.oid is null then pg_get_indexdef(held.relation) is null and pg_relation_filenode(held.relation) > 0
        else seen.relkind in ('r', 'm') and seen.relfilenode <> 0 and seen.relfilenode <> pg_relation_filenode(seen.oid) end`;

export class StaleSnapshot extends RirekiError {
  constructor(table: string) {
    super('busy', `${table} was truncated or replaced while it was being read. Run the command again.`);
  }
}

export function refuseReplaced(answer: Answer | undefined): void {
  const table = answer?.rows[0]?.[0];
  if (table) throw new StaleSnapshot(table);
}

/** One snapshot, begun by its first step. A step that fails is undone alone, so that its caller may ask why. */
export class Transaction {
  readonly connection: Connection;
  private began?: Instant;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  async begin(): Promise<Instant> {
    if (!this.began) {
      const [, clock] = await this.connection.runAll([
        'begin isolation level repeatable read',
        "select timezone('UTC', clock_timestamp())",
        'savepoint step',
      ]);
      this.began = instantOf(String(clock?.rows[0]?.[0]));
    }
    return this.began;
  }

  /** What `work` does is kept by the next `run`. */
  async attempt<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    await this.begin();
    try {
      return await work(this.connection);
    } catch (error) {
      await this.connection.run('rollback to step').catch(() => undefined);
      throw error;
    }
  }

  /** Runs statements as one step. They share a round trip, unless the trace is to time each. */
  run(statements: Statement[]): Promise<Answer[]> {
    return this.attempt(async (connection) => {
      const answers: Answer[] = [];
      const alone = connection.tracer.isOn ? statements.slice(0, -1) : [];
      for (const statement of alone) answers.push(await connection.run(statement));
      const rest = await connection.runAll(statements.slice(alone.length), NEXT_STEP);
      return [...answers, ...rest.slice(0, -NEXT_STEP.length)];
    });
  }

  async rows(query: string): Promise<Answer['rows']> {
    return (await this.run([query]))[0]?.rows ?? [];
  }

  async end(how: 'commit' | 'rollback'): Promise<void> {
    if (!this.began) return;
    this.began = undefined;
    await this.connection.run(how);
  }
}
