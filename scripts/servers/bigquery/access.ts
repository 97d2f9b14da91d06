// What a table's or a project's settings forbid, whatever the SQL is.
import { partitionFilters, type Scan } from './billing.ts';
import { invalid, Refusal } from './errors.ts';
import { type Dataset, nameOf, type Table } from './storage.ts';

/** The project of this name has no billing account. */
export const SANDBOX = 'sandbox';
export const SANDBOX_EXPIRATION = String(60 * 86_400_000);
const MOST_METADATA_UPDATES = 5;
const IN_MILLISECONDS = 10_000;

export function checkScans(scans: Scan[], table: Table): void {
  if (table.externalDataConfiguration?.sourceFormat === 'GOOGLE_SHEETS') {
    // The stand-in takes no credentials, so it never has those with the Drive scope.
    throw new Refusal(
      'accessDenied',
      'Access Denied: BigQuery BigQuery: Permission denied while getting Drive credentials.',
    );
  }
  if (table.requirePartitionFilter && scans.some((scan) => !partitionFilters(scan, table).length)) {
    throw invalid(
      `Cannot query over table '${nameOf(table)}' without a filter over column(s) '${table.timePartitioning?.field}' that can be used for partition elimination`,
    );
  }
}

export function checkDml(project: string): void {
  if (project !== SANDBOX) return;
  throw new Refusal(
    'billingNotEnabled',
    'Billing has not been enabled for this project. DML queries are not allowed in the free tier. Set up a billing account to remove this restriction.',
  );
}

/** The stand-in has one user, who has every right unless the dataset's `access` lists only readers. */
export function checkCreate({ access, datasetReference: { projectId, datasetId } }: Dataset): void {
  if (!access?.every(({ role }) => role === 'READER')) return;
  const name = `${projectId}:${datasetId}`;
  throw new Refusal(
    'accessDenied',
    `Access Denied: Dataset ${name}: Permission bigquery.tables.create denied on dataset ${name} (or it may not exist).`,
  );
}

/** Counts a table's creation, a patch or an ALTER. BigQuery counts DML too, but there a statement takes a second. */
export function countMetadataUpdate(table: Table): void {
  const recent = (table.metadataUpdates ?? []).filter((time) => time > Date.now() - IN_MILLISECONDS);
  if (recent.length >= MOST_METADATA_UPDATES) {
    throw new Refusal('rateLimitExceeded', 'Exceeded rate limits: too many table update operations for this table.');
  }
  table.metadataUpdates = [...recent, Date.now()];
}
