/** Reports each statement that an engine runs, for `--trace` and `onSql`. */

import { messageOf } from '../model/errors.ts';
import { withoutPasswords, withVariables } from '../model/secrets.ts';
import type { Dialect } from './dialect.ts';
import type { EngineOptions } from './engine.ts';
import type { Sql } from './fragment.ts';
import { laidOut } from './text/layout.ts';
import type { Quoting } from './text/tokens.ts';

export interface TracedStatement {
  /** Such as `duckdb` or `postgres`. Files are read by an embedded DuckDB, whichever engine keeps the history. */
  engine: string;
  /** What the statement is for, such as `stage narrowed` or `insert into sat_bids`. The names may change. */
  step: string;
  /** The statement, laid out for reading, and with any secret replaced. */
  sql: string;
  /** The time until its first rows. Statements that ran as one job report the job's time with the last of them. */
  milliseconds: number;
  failed: boolean;
}

/** SQL text that is ready to send. With no `step`, the trace calls it by its first words. */
export type Statement = string | { step?: string; text: string };

export const textOf = (statement: Statement) => (typeof statement === 'string' ? statement : statement.text);

export function rendered(statement: Sql, dialect: Dialect): { step?: string; text: string } {
  return { step: statement.label, text: statement.render(dialect) };
}

function stepOf(statement: Statement): string {
  if (typeof statement !== 'string' && statement.step) return statement.step;
  const start = /^[\s(]*((?:create|alter|drop)(?: or replace| temporary)? \w+|\w+)/i.exec(textOf(statement));
  const words = start?.[1]?.toLowerCase() ?? 'statement';
  return words === 'with' ? 'select' : words;
}

/** A credential as a user's SQL may give it: `create secret (secret 'KEY')`, or `set s3_session_token = 'KEY'`. */
const QUOTED_SECRET =
  /(\b\w*(?:password|secret|token|access_key)\w*\s+(?:=\s*)?|_(?:key|token)=)'[^']*(?:''[^']*)*'(?!\w)/gi;

/** Rireki puts no credential in SQL, but a user's own query may hold one. */
function shown(statement: string, quoting?: Quoting): string {
  return withoutPasswords(laidOut(withVariables(statement), quoting)).replace(QUOTED_SECRET, "$1'***'");
}

/** Each engine sends its statements through one of these. It costs nothing while nobody listens. */
export class Tracer {
  private readonly engine: string;
  private readonly options: Pick<EngineOptions, 'onSql' | 'notice'>;
  private readonly quoting?: Quoting;

  constructor(engine: string, options: Pick<EngineOptions, 'onSql' | 'notice'>, quoting?: Quoting) {
    this.engine = engine;
    this.options = options;
    this.quoting = quoting;
  }

  get isOn(): boolean {
    return this.options.onSql !== undefined;
  }

  /** Times `send`, which runs these statements in one request, and reports them when it ends. */
  async run<T>(statements: Statement[], send: () => Promise<T>): Promise<T> {
    if (!this.isOn) return send();
    const started = performance.now();
    let failed = true;
    try {
      const answer = await send();
      failed = false;
      return answer;
    } finally {
      const milliseconds = Math.round((performance.now() - started) * 10) / 10;
      for (const [at, each] of statements.entries()) {
        this.report(each, at === statements.length - 1 ? milliseconds : 0, failed);
      }
    }
  }

  /** A listener's failure must not become the statement's, which may have been a commit. */
  private report(statement: Statement, milliseconds: number, failed: boolean): void {
    try {
      const sql = shown(textOf(statement), this.quoting);
      if (sql) this.options.onSql?.({ engine: this.engine, step: stepOf(statement), sql, milliseconds, failed });
    } catch (error) {
      this.options.notice(`onSql failed: ${messageOf(error)}`);
    }
  }
}
