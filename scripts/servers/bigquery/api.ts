import { setTimeout } from 'node:timers/promises';
import { type Context, Hono } from 'hono';
import { countMetadataUpdate, SANDBOX, SANDBOX_EXPIRATION } from './access.ts';
import { sizeOfRows } from './billing.ts';
import { addTable } from './ddl.ts';
import { asRefusal, Refusal } from './errors.ts';
import { faults, strike } from './faults.ts';
import { Job, jobAt, jobs } from './jobs.ts';
import { checkLabels } from './rules.ts';
import { createDataset, datasetAt, datasets, type Table, tableAt, tablesIn } from './storage.ts';
import { type Field, type Row, restRow } from './values.ts';

/** BigQuery cuts pages by size. Short ones make every test of a long result a test of paging. */
const PAGE_ROWS = 1000;
const PROJECT = '/bigquery/v2/projects/:project';
const DATASET = `${PROJECT}/datasets/:dataset`;
const TABLE = `${DATASET}/tables/:table`;

const datasetOf = ({ req }: Context) => datasetAt(req.param('project'), req.param('dataset'));
const tableOf = (c: Context) => tableAt(datasetOf(c), c.req.param('table'));
const jobOf = ({ req }: Context) => jobAt(req.param('job'), req.query('location'));

function resource(stored: Table) {
  const { rows, mutator, mutations, before, metadataUpdates, hasRowAccessPolicies, ...table } = stored;
  const type = table.view ? 'VIEW' : table.externalDataConfiguration ? 'EXTERNAL' : 'TABLE';
  return { ...table, type, numRows: String(rows.length), numBytes: String(sizeOfRows(stored, rows)) };
}

function page({ req }: Context, fields: Field[], rows: Row[]) {
  const start = Number(req.query('pageToken') ?? 0);
  const end = start + Math.min(Number(req.query('maxResults') ?? PAGE_ROWS), PAGE_ROWS);
  const asMicros = req.query('formatOptions.useInt64Timestamp') === 'true';
  return {
    totalRows: String(rows.length),
    rows:
      start < Math.min(end, rows.length)
        ? rows.slice(start, end).map((row) => restRow(row, fields, asMicros))
        : undefined,
    pageToken: end < rows.length ? String(end) : undefined,
  };
}

/** The job and the file of a multipart/related upload. */
async function uploaded({ req }: Context): Promise<[unknown, Buffer]> {
  const boundary = /boundary=(.+)/.exec(req.header('content-type') ?? '')?.[1];
  const parts = Buffer.from(await req.arrayBuffer())
    .toString('latin1')
    .split(`--${boundary}`);
  const [job, file] = parts
    .slice(1, 3)
    .map((part) => Buffer.from(part.slice(part.indexOf('\r\n\r\n') + 4, -2), 'latin1'));
  return [JSON.parse(String(job)), file];
}

export const api = new Hono();

api.onError((error) => {
  const refusal = asRefusal(error);
  const { status, message } = refusal;
  return Response.json({ error: { code: status, message, errors: [refusal] } }, { status });
});
api.notFound(({ req }) => {
  throw new Refusal('invalid', `The stand-in does not answer ${req.method} ${req.path}.`);
});

api.post('/faults', async (c) => {
  const id = crypto.randomUUID();
  faults.set(id, { ...(await c.req.json()), struck: 0 });
  return c.json({ id });
});
api.get('/faults/:id', (c) => c.json({ ...faults.get(c.req.param('id')) }));
api.delete('/faults/:id', (c) => c.json({ deleted: faults.delete(c.req.param('id')) }));

api.use(async ({ req }, next) => {
  if (req.header('authorization')) throw new Refusal('invalid', 'Credentials must never be sent to the stand-in.');
  if (!faults.size) return next();
  const request = `${req.method} ${req.path} ${Buffer.from(await req.arrayBuffer())}`;
  const job = jobs.get(/\/(?:jobs|queries)\/([^/]+)/.exec(req.path)?.[1] ?? '');
  const context = request + JSON.stringify(job?.configuration);
  strike('request', request, context);
  await next();
  strike('answer', request, context);
});

api.post(`${PROJECT}/datasets`, async (c) => {
  const dataset = await c.req.json();
  if (c.req.param('project') === SANDBOX) dataset.defaultTableExpirationMs = SANDBOX_EXPIRATION;
  createDataset(dataset);
  return c.json(dataset);
});
api.get(DATASET, (c) => c.json({ ...datasetOf(c), tables: undefined }));
api.patch(DATASET, async (c) => c.json({ ...Object.assign(datasetOf(c), await c.req.json()), tables: undefined }));
api.delete(DATASET, (c) => {
  const { projectId, datasetId } = datasetOf(c).datasetReference;
  datasets.delete(`${projectId}:${datasetId}`);
  return c.body(null, 204);
});

api.get(`${DATASET}/tables`, (c) => c.json({ tables: tablesIn(datasetOf(c)).map(resource) }));
api.post(`${DATASET}/tables`, async (c) => {
  const table = { schema: { fields: [] }, ...(await c.req.json()), rows: [] };
  checkLabels(table.labels);
  addTable(datasetOf(c), table);
  return c.json(resource(table));
});
api.get(TABLE, (c) => c.json(resource(tableOf(c))));
api.patch(TABLE, async (c) => {
  const members = await c.req.json();
  countMetadataUpdate(tableOf(c));
  return c.json(resource(Object.assign(tableOf(c), members)));
});
api.delete(TABLE, (c) => {
  datasetOf(c).tables.delete(tableOf(c).tableReference.tableId);
  return c.body(null, 204);
});
api.get(`${TABLE}/data`, (c) => c.json(page(c, tableOf(c).schema.fields, tableOf(c).rows)));

api.post(`${PROJECT}/jobs`, async (c) => {
  const job = new Job(c.req.param('project'), await c.req.json());
  if (!job.configuration.dryRun) return c.json(job);
  await job.finished;
  if (job.failure) throw job.failure;
  return c.json(job);
});
api.post(`/upload${PROJECT}/jobs`, async (c) => c.json(new Job(c.req.param('project'), ...(await uploaded(c)))));
api.get(`${PROJECT}/jobs`, (c) => {
  const dataset = c.req.query('dataset') ?? '';
  return c.json({ jobs: [...jobs.values()].filter((job) => JSON.stringify(job.configuration).includes(dataset)) });
});
api.get(`${PROJECT}/jobs/:job`, (c) => c.json(jobOf(c)));
api.post(`${PROJECT}/jobs/:job/cancel`, (c) => c.json({ job: Object.assign(jobOf(c), { isCancelled: true }) }));

api.get(`${PROJECT}/queries/:job`, async (c) => {
  const job = jobOf(c);
  if (!job.configuration.query) throw new Refusal('invalid', 'The job is not a query.');
  await Promise.race([job.finished, setTimeout(Number(c.req.query('timeoutMs') ?? 10_000))]);
  if (job.failure) throw job.failure;
  const { jobReference, outcome } = job;
  if (!outcome) return c.json({ jobReference, jobComplete: false });
  const { fields, rows = [], affected } = outcome;
  const result = fields && { schema: { fields }, ...page(c, fields, rows) };
  return c.json({ jobReference, jobComplete: true, numDmlAffectedRows: affected?.toString(), ...result });
});
