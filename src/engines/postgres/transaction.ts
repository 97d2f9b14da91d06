import { RirekiError } from '../../model/errors.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import type { Statement } from '../../sql/trace.ts';
import type { Answer, Connection } from './connections/connection.ts';
import { quoteText } from './dialect.ts';

const BEGIN = 'begin isolation level repeatable read';
const CLOCK = "timezone('UTC', clock_timestamp())";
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

/**
 * Begins a transaction whose snapshot other sessions can read for as long as it is open. It reads no table itself, so it
 * holds no lock that could keep the application from altering one.
 */
export async function exportSnapshot(connection: Connection): Promise<{ id: string; time: Instant }> {
  const answers = await connection.runAll([
    BEGIN,
    'set local idle_in_transaction_session_timeout = 0',
    `select ${CLOCK}, pg_export_snapshot()`,
  ]);
  const [time, id] = answers.at(-1)?.rows[0] ?? [];
  return { id: String(id), time: instantOf(String(time)) };
}

/**
 * A repeatable-read transaction that begins with its first step. Each step has a savepoint, so one that fails is undone
 * alone, and its caller can run more queries to explain the failure.
 */
export class Transaction {
  readonly connection: Connection;
  /** The id of an exported snapshot to read. */
  private readonly snapshot?: string;
  private began?: Instant;

  constructor(connection: Connection, snapshot?: string) {
    this.connection = connection;
    this.snapshot = snapshot;
  }

  async begin(): Promise<Instant> {
    if (!this.began) {
      const imported = this.snapshot ? [`set transaction snapshot ${quoteText(this.snapshot)}`] : [];
      const answers = await this.connection.runAll([BEGIN, ...imported, `select ${CLOCK}`, 'savepoint step']);
      this.began = instantOf(String(answers.at(-2)?.rows[0]?.[0]));
    }
    return this.began;
  }

  /**
   * Runs `work` in the current step, which is rolled back if it fails. The next `run` ends the step and keeps its
   * effects.
   */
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
