import { RirekiError } from '../../model/errors.ts';
import { parseDuration } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';

/** What a `bigquery://` URL says. */
export interface Address {
  project: string;
  dataset: string;
  location?: string;
  maxBytesBilled?: string;
  labels: Record<string, string>;
  /** How long a lock stays held after its holder has died, in milliseconds. */
  lease: number;
  /** Whether to ask for access to Google Drive too, which a table in Google Sheets needs. */
  drive: boolean;
  endpoint?: URL;
}

const FORM = /^bigquery:\/\/((?:[a-z\d.-]+:)?[a-z\d-]+)\/(\w{1,1024})\/?(?:\?(.*))?$/i;
const PARAMETERS = ['location', 'max_bytes_billed', 'labels', 'lease', 'drive', 'endpoint'];
const LABEL = /^([\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62})[:=]([\p{Ll}\p{Lo}\p{N}_-]{0,63})$/u;

const refusal = (message: string) => new RirekiError('usage', `The BigQuery URL ${message}`);

/** Units are binary, as in BigQuery's prices. */
function bytesIn(size: string): string {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?$/i.exec(size) ?? [];
  const bytes = Math.round(Number(count) * 1024 ** ['', 'K', 'M', 'G', 'T'].indexOf(unit.toUpperCase()));
  if (bytes > 0 && Number.isSafeInteger(bytes)) return String(bytes);
  throw refusal(`has max_bytes_billed=${quoted(size)}, which is not a size. Write it as 500MB, 10GB or 1TB.`);
}

function labelIn(written: string): [string, string] {
  const [, name, value = ''] = LABEL.exec(written) ?? [];
  if (name) return [name, value];
  throw refusal(
    `has the label ${quoted(written)}. Write labels=team:ads,env:prod, in lower-case letters, digits, _ and -.`,
  );
}

export const isLoopback = ({ hostname }: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

function endpointIn(written: string): URL {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url))) return url;
  throw refusal('has an endpoint that is not an https:// address. Credentials are sent to it, so it must be one.');
}

export function parseAddress(url: string): Address {
  const [, project, dataset, query] = FORM.exec(url) ?? [];
  if (!project || !dataset) {
    throw refusal("must read bigquery://project/dataset. A dataset's name has only letters, digits and _.");
  }
  const given = Object.fromEntries(new URLSearchParams(query));
  const unknown = Object.keys(given).find((name) => !PARAMETERS.includes(name));
  if (unknown !== undefined) throw refusal(`has no parameter ${quoted(unknown)}. It takes ${PARAMETERS.join(', ')}.`);
  const lease = parseDuration(given.lease ?? '30s', 'lease');
  if (lease < 1000) throw refusal('has a lease of under a second, which could not be renewed in time. Try lease=30s.');
  const { drive = 'false' } = given;
  if (drive !== 'true' && drive !== 'false')
    throw refusal(`has drive=${quoted(drive)}. Write drive=true, or leave it out.`);
  return {
    project,
    dataset,
    location: given.location || undefined,
    maxBytesBilled: given.max_bytes_billed === undefined ? undefined : bytesIn(given.max_bytes_billed),
    labels: Object.fromEntries(given.labels ? given.labels.split(',').map(labelIn) : []),
    lease,
    drive: drive === 'true',
    endpoint: given.endpoint === undefined ? undefined : endpointIn(given.endpoint),
  };
}
