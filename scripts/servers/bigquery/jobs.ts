import { setTimeout } from 'node:timers/promises';
import { asRefusal, invalid, Refusal } from './errors.ts';
import { Evaluator, type Meter } from './evaluator.ts';
import { faults, strike } from './faults.ts';
import { locationOf } from './names.ts';
import { parquetRows } from './parquet.ts';
import { checkLabels } from './rules.ts';
import { kindOf, type Outcome, resultFields, runScript } from './script.ts';
import { change, datasetAt, tableAt } from './storage.ts';
import { statementsOf, type Token, textOf } from './tokens.ts';
import type { Message } from './zetasql.ts';

const MOST_CHARACTERS = 1024 * 1024;

export const jobs = new Map<string, Job>();

export class Job {
  readonly jobReference: { projectId: string; jobId: string; location: string };
  readonly configuration: Message;
  readonly finished: Promise<void>;
  outcome?: Outcome;
  failure?: Refusal;
  isCancelled = false;
  private statementType?: string;
  private readonly meter: Meter;

  constructor(projectId: string, { jobReference, configuration }: Message, upload?: Buffer) {
    const { jobId = crypto.randomUUID() } = jobReference ?? {};
    const location =
      jobReference?.location ?? locationOf(statementsOf(configuration.query?.query ?? '').flat(), projectId) ?? 'US';
    if (!/^[\w-]{1,1024}$/.test(jobId)) throw new Refusal('invalid', `Invalid job ID "${jobId}".`);
    if (jobs.has(jobId)) throw new Refusal('duplicate', `Already Exists: Job ${projectId}:${location}.${jobId}`);
    checkLabels(configuration.labels);
    this.jobReference = { projectId, jobId, location };
    this.configuration = configuration;
    const limit = Number(configuration.query?.maximumBytesBilled ?? Number.POSITIVE_INFINITY);
    this.meter = { processed: 0, billed: 0, limit: configuration.dryRun ? Number.POSITIVE_INFINITY : limit, reads: [] };
    if (!configuration.dryRun) jobs.set(jobId, this);
    this.finished = (upload ? this.load(upload) : this.query()).then(
      (outcome) => {
        this.outcome = outcome;
      },
      (error) => {
        this.failure = asRefusal(error);
      },
    );
  }

  private async load(upload: Buffer): Promise<Outcome> {
    const { destinationTable: to, sourceFormat, writeDisposition, decimalTargetTypes } = this.configuration.load;
    if (sourceFormat !== 'PARQUET' || writeDisposition !== 'WRITE_APPEND') {
      throw new Refusal('invalid', 'The stand-in only appends Parquet files.');
    }
    strike('statement', `load ${to.tableId}`, to.datasetId);
    const table = tableAt(datasetAt(to.projectId, to.datasetId, this.jobReference.location), to.tableId);
    const rows = await parquetRows(upload, table, decimalTargetTypes);
    change(table, { rows: [...table.rows, ...rows] });
    return {};
  }

  private async query(): Promise<Outcome> {
    const { query, useLegacySql, defaultDataset: named } = this.configuration.query;
    const { projectId: project, location } = this.jobReference;
    if (useLegacySql !== false) throw invalid('The stand-in does not run legacy SQL.');
    if (query.length > MOST_CHARACTERS) throw invalid('The query is too large. The maximum length is 1024.00K.');
    const defaultDataset = named && datasetAt(named.projectId ?? project, named.datasetId, location);
    const evaluator = new Evaluator({ project, location, defaultDataset }, this.meter);
    const statements = statementsOf(query);
    if (!statements.length) throw invalid('Syntax error: Unexpected end of script');
    this.statementType = statements.length > 1 ? 'SCRIPT' : kindOf(statements[0]);
    if (this.configuration.dryRun) {
      if (!/^(SELECT|INSERT|UPDATE|DELETE)$/.test(this.statementType)) return {};
      const fields = await evaluator.dryRun(statements[0]);
      return this.statementType === 'SELECT' ? { fields: resultFields(fields) } : {};
    }
    const outcome = await runScript(statements, evaluator, (statement) => this.before(statement));
    strike('job', query, JSON.stringify(this.configuration));
    return outcome;
  }

  private async before(statement: Token[]): Promise<void> {
    const hold = faults.size && strike('statement', textOf(statement), JSON.stringify(this.configuration));
    while (hold && faults.has(hold) && !this.isCancelled) await setTimeout(20);
    if (this.isCancelled) throw new Refusal('stopped', 'Job execution was cancelled: User requested cancellation');
  }

  toJSON() {
    const { jobReference, configuration, outcome, failure, meter, statementType } = this;
    const query = {
      statementType,
      schema: outcome?.fields && { fields: outcome.fields },
      totalBytesProcessed: String(meter.processed),
      totalBytesBilled: String(configuration.dryRun ? 0 : meter.billed),
      referencedTables: [...new Set(meter.reads.flatMap(Object.keys))].map((tableId) => ({ tableId })),
    };
    const rowLevelSecurityStatistics = meter.metRowAccessPolicies ? { rowLevelSecurityApplied: true } : undefined;
    return {
      jobReference,
      configuration,
      status: { state: outcome || failure ? 'DONE' : 'RUNNING', errorResult: failure, errors: failure && [failure] },
      statistics: configuration.query ? { query, rowLevelSecurityStatistics } : {},
      // BigQuery has no such member. Tests and the benchmark of costs read it.
      reads: meter.reads,
    };
  }
}

/** Outside the two multi-regions, a job is found only with its location. */
export function jobAt(id: string, location?: string): Job {
  const job = jobs.get(id);
  const own = job?.jobReference.location.toLowerCase() ?? '';
  if (job && (location ? location.toLowerCase() === own : ['us', 'eu'].includes(own))) return job;
  throw new Refusal('notFound', `Not found: Job ${id}`);
}
