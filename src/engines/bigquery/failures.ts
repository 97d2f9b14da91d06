import { messageOf, RirekiError } from '../../model/errors.ts';

/** The reasons for which Google's documentation says to retry. */
const TRANSIENT = /^(job)?(backendError|internalError|rateLimitExceeded)$/i;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
const BROKEN_CONNECTION = /ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|socket hang up|Premature close/;

const REMEDIES: Record<string, string> = {
  accessDenied: 'Rireki needs roles/bigquery.jobUser on the project and roles/bigquery.dataEditor on the dataset.',
  bytesBilledLimitExceeded: 'Raise max_bytes_billed in the URL, or read less.',
  quotaExceeded: 'Try again when the quota has been refilled, or load less often.',
};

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
  return new RirekiError(code, `BigQuery: ${said}. ${REMEDIES[reason] ?? ''}`.trim(), { cause });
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
