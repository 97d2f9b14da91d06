import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, RirekiError } from '../../model/errors.ts';
import type { Cell } from '../../model/types.ts';
import type { Result } from '../../sql/engine.ts';
import { type Statement, textOf } from '../../sql/trace.ts';
import { retrying } from '../../system/retry.ts';
import { backOff, MOST_ATTEMPTS } from './api.ts';
import type { Dataset } from './dataset.ts';
import { cancelled, isTransient, refused, type ServiceError, serviceErrorOf } from './failures.ts';
import type { Field, Job, Page } from './resources.ts';
import { cellsOf, storedType } from './values.ts';

/** What a job is for. It is the value of its label `rireki`. */
export type Purpose = 'read' | 'upload' | 'schema' | 'commit' | 'sql';

const LONGEST_SQL = 1024 * 1024;
const PAGE_ROWS = 20_000;
const ABORTED = /due to concurrent update/;

interface Run {
  purpose: Purpose;
  configuration: { query: object } | { load: object };
  upload?: string;
  /** Whether running it twice does the same as running it once. */
  isRepeatable: boolean;
}

function mayRepeat(problem: ServiceError, { purpose, isRepeatable }: Run): boolean {
  // A schema change that met the limit on a table's updates was not applied, so even a rewrite may be tried again.
  if (!isRepeatable) return purpose === 'schema' && /rateLimitExceeded$/i.test(problem.reason ?? '');
  return isTransient(problem) || ABORTED.test(problem.message ?? '');
}

/** The jobs of one workspace. We choose each job's id, so a request that is sent twice starts only one job. */
export class Jobs {
  bytesBilled = 0;
  readonly stopping = new AbortController();
  private readonly dataset: Dataset;
  private readonly running = new Set<string>();

  constructor(dataset: Dataset) {
    this.dataset = dataset;
  }

  private resource(jobId: string, purpose: Purpose, configuration: object) {
    const { address, location } = this.dataset;
    return {
      jobReference: { projectId: address.project, jobId, location },
      configuration: { ...configuration, labels: { ...address.labels, rireki: purpose } },
    };
  }

  private async queryOf(query: string) {
    if (query.length > LONGEST_SQL) {
      throw new RirekiError('limit', 'This needs more than the 1 MB of SQL that BigQuery takes. Use fewer columns.');
    }
    const { address, reference } = this.dataset;
    const defaultDataset = (await this.dataset.exists()) ? reference : undefined;
    return { query: { query, useLegacySql: false, defaultDataset, maximumBytesBilled: address.maxBytesBilled } };
  }

  /** Waits up to ten seconds for the job to end. */
  private page(id: string, pageToken?: string, attempts?: number): Promise<Page> {
    const { api, location } = this.dataset;
    const query = { location, pageToken, maxResults: PAGE_ROWS, 'formatOptions.useInt64Timestamp': true };
    return api.send(`queries/${id}`, { query }, attempts);
  }

  private async awaited(id: string, hasRows: boolean): Promise<{ job: Job; first?: Page }> {
    const { api, location } = this.dataset;
    for (let polls = 1; ; polls++) {
      // This call fails both when the job failed and when only the request did. The job's own status tells which.
      const page = hasRows ? await this.page(id, undefined, 1).catch(() => undefined) : undefined;
      const job = await api.send<Job>(`jobs/${id}`, { query: { location } });
      if (job.status.state === 'DONE') return { job, first: page?.jobComplete ? page : undefined };
      if (!page) await sleep(backOff(Math.min(polls / 2 - 2, 4)));
    }
  }

  private async runOnce(id: string, { purpose, configuration, upload }: Run) {
    this.stopping.signal.throwIfAborted();
    this.running.add(id);
    let isStarted = false;
    try {
      const body = this.resource(id, purpose, configuration);
      await this.dataset.api.sendUnless(409, 'jobs', { method: 'POST', body, upload });
      isStarted = true;
      if (this.stopping.signal.aborted) await this.cancel();
      return await this.awaited(id, 'query' in configuration);
    } catch (error) {
      const problem = serviceErrorOf(error);
      const wasRefused = !isStarted && problem.status !== undefined && problem.status < 500;
      if (wasRefused || purpose === 'read' || purpose === 'upload') throw error;
      const doubt = `The job ${id} may still make its changes: look at it, or at the log, before you try again.`;
      throw new RirekiError('connection', `${messageOf(error)} ${doubt}`, { cause: problem });
    } finally {
      this.running.delete(id);
    }
  }

  /** A new job is started only after the last is known to have failed. */
  private run(run: Run): Promise<{ id: string; job: Job; first?: Page }> {
    /** Why the last job failed. After a request that failed, it is not known whether the job did. */
    let problem: ServiceError | undefined;
    const once = async () => {
      problem = undefined;
      const id = `rireki_${run.purpose}_${crypto.randomUUID()}`;
      const { job, first } = await this.runOnce(id, run);
      this.bytesBilled += Number(job.statistics?.query?.totalBytesBilled ?? 0);
      problem = job.status.errorResult;
      if (problem) throw refused(problem);
      return { id, job, first };
    };
    return retrying(once, (_, attempt) =>
      problem && mayRepeat(problem, run) && attempt < MOST_ATTEMPTS ? backOff(attempt) : undefined,
    );
  }

  private async *batches(id: string, first: Page, fields: Field[]): AsyncIterable<Cell[][]> {
    for (let page = first; ; page = await this.page(id, page.pageToken)) {
      if (page.rows?.length) yield page.rows.map((row) => cellsOf(row, fields));
      if (!page.pageToken) return;
      this.stopping.signal.throwIfAborted();
    }
  }

  /** Runs statements in one job. The result is that of the last. */
  async script(purpose: Purpose, statements: Statement[], { isRepeatable = true } = {}): Promise<Result> {
    // The semicolon has a line to itself, because a statement may end in a comment.
    const configuration = await this.queryOf(statements.map(textOf).join('\n;\n'));
    const { id, first } = await this.dataset.tracer.run(statements, () =>
      this.run({ purpose, configuration, isRepeatable }),
    );
    const page = first ?? (purpose === 'commit' || purpose === 'schema' ? {} : await this.page(id));
    const fields = page.numDmlAffectedRows === undefined ? (page.schema?.fields ?? []) : [];
    const columns = fields.map((field) => ({ name: field.name, type: storedType(field) }));
    return { columns, batches: this.batches(id, page, fields) };
  }

  async load(file: string, tableId: string): Promise<void> {
    const load = {
      destinationTable: this.dataset.referenceTo(tableId),
      sourceFormat: 'PARQUET',
      createDisposition: 'CREATE_NEVER',
      writeDisposition: 'WRITE_APPEND',
      decimalTargetTypes: ['NUMERIC', 'BIGNUMERIC'],
    };
    await this.run({ purpose: 'upload', configuration: { load }, upload: file, isRepeatable: true });
  }

  /**
   * Counts a table's rows, which reads no column and so is free. The job also tells whether the table has row access
   * policies, which only its owners may list.
   */
  async census(table: string): Promise<{ rows: string; hasRowPolicies: boolean }> {
    const text = `select count(*) from ${table}`;
    const configuration = await this.queryOf(text);
    const { id, job, first } = await this.dataset.tracer.run([{ step: 'count rows', text }], () =>
      this.run({ purpose: 'read', configuration, isRepeatable: true }),
    );
    return {
      rows: String((first ?? (await this.page(id))).rows?.[0]?.f[0]?.v),
      hasRowPolicies: job.statistics?.rowLevelSecurityStatistics?.rowLevelSecurityApplied === true,
    };
  }

  /** Has BigQuery check a statement, and say where it would run and what it would read. This is free. */
  async dryRun(step: string, text: string): Promise<Job> {
    this.stopping.signal.throwIfAborted();
    const configuration = { ...(await this.queryOf(text)), dryRun: true };
    const body = this.resource(`rireki_check_${crypto.randomUUID()}`, 'read', configuration);
    return this.dataset.tracer.run([{ step, text }], () =>
      this.dataset.api.send<Job>('jobs', { method: 'POST', body }),
    );
  }

  /** Finds a query's columns by a dry run, and refuses any statement that is not one query. */
  async describe(query: string): Promise<Field[]> {
    const found = (await this.dryRun('describe', query)).statistics?.query;
    if (found?.statementType === 'SELECT') return found.schema?.fields ?? [];
    throw new RirekiError('database', 'This is not one read-only query. To change data, use sql --write.');
  }

  /** Asks BigQuery to cancel the running jobs. A job that ends first still succeeds, and its caller is told so. */
  async cancel(): Promise<void> {
    this.stopping.abort(cancelled());
    const { api, location } = this.dataset;
    const request = { method: 'POST', query: { location } } as const;
    await Promise.allSettled([...this.running].map((id) => api.send(`jobs/${id}/cancel`, request, 2)));
  }
}
