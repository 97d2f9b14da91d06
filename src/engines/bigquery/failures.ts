import { messageOf, RirekiError } from '../../model/errors.ts';

/** The reasons for which Google's documentation says to retry. */
const TRANSIENT = /^(job)?(backendError|internalError|rateLimitExceeded)$/i;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
const BROKEN_CONNECTION = /ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|socket hang up|Premature close/;

export const DRIVE_SCOPE = 'https://www.googleapis.com/auth/drive.readonly';
export const SANDBOX_REMEDY =
  "Rireki cannot keep history in BigQuery's sandbox: link a billing account to the project, and then name a new dataset.";

/** The first pattern that matches a failure's reason or message gives its remedy. */
const REMEDIES: [RegExp, string][] = [
  [
    /Drive credentials/,
    `A table in Google Sheets needs the Drive scope. Share the sheet with this account, and add drive=true to the URL. With your own login, also run: gcloud auth application-default login --scopes=https://www.googleapis.com/auth/cloud-platform,${DRIVE_SCOPE}`,
  ],
  [
    /can be used for partition elimination/,
    "The table has require_partition_filter. Read it with a query that has such a filter, such as query:select * from DATASET.TABLE where COLUMN >= '1900-01-01'.",
  ],
  [
    /Dataset \S+ was not found in location/,
    "Check the dataset's name and location: a job reads only datasets in the location of Rireki's own, which cannot be moved. For a source elsewhere, name a new dataset for Rireki with location= set to the source's, or copy the rows across with --source-db.",
  ],
  [
    /^accessDenied.*bigquery\.tables\.create/,
    'Loads, verify and a few large reads make work tables, and so need roles/bigquery.dataEditor on the dataset.',
  ],
  [/^accessDenied/, 'Rireki needs roles/bigquery.jobUser on the project and roles/bigquery.dataEditor on the dataset.'],
  [/^billingNotEnabled/, SANDBOX_REMEDY],
  [/^bytesBilledLimitExceeded/, 'Raise max_bytes_billed in the URL, or read less.'],
  [/^quotaExceeded/, 'Try again when the quota has been refilled, or load less often.'],
];

/** The service's own account of why a request or a job failed. It is the `cause` of our error. */
export interface ServiceError {
  status?: number;
  reason?: string;
  message?: string;
}

export const serviceErrorOf = (error: unknown): ServiceError =>
  (error instanceof Error && (error.cause as ServiceError)) || {};

export function isTransient({ status = 0, reason = '', message = '' }: ServiceError): boolean {
  if (!status && !reason) return BROKEN_CONNECTION.test(message);
  return TRANSIENT.test(reason) || TRANSIENT_STATUSES.includes(status);
}

export const cancelled = () => new RirekiError('cancelled', 'Cancelled.');

export function refused(cause: ServiceError): RirekiError {
  const { reason = '', message = 'no reason was given' } = cause;
  if (reason === 'stopped') return cancelled();
  // The line and column are dropped, because they refer to SQL that the user has not seen.
  const said = message.replace(/ \[?at \[?\d+:\d+\]$/, '').replace(/\.$/, '');
  const code = reason === 'bytesBilledLimitExceeded' || reason === 'quotaExceeded' ? 'limit' : 'database';
  const [, remedy = ''] = REMEDIES.find(([pattern]) => pattern.test(`${reason} ${message}`)) ?? [];
  return new RirekiError(code, `BigQuery: ${said}. ${remedy}`.trim(), { cause });
}

/** The client's error holds the request, and so an access token. Only its status, reason and message are kept. */
export function requestFailure(error: unknown, host: string): RirekiError {
  const { code, errors } = error as { code?: unknown; errors?: ServiceError[] };
  const status = typeof code === 'number' ? code : undefined;
  const cause = { status, reason: errors?.[0]?.reason, message: errors?.[0]?.message ?? messageOf(error) };
  if (status === 401 || /credential|invalid_grant/i.test(cause.reason ? '' : cause.message)) {
    const remedy = 'Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS.';
    const message = `Cannot sign in to BigQuery at ${host}: ${cause.message.replace(/\.$/, '')}. ${remedy}`;
    return new RirekiError('connection', message, { cause });
  }
  if (status) return refused(cause);
  const why = cause.message.replace(/^request to \S+ failed, reason: ?/, '') || String(code);
  return new RirekiError('connection', `Cannot reach BigQuery at ${host}: ${why}. Check the URL and the network.`, {
    cause,
  });
}
