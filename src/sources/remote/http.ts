/** A file at a URL. Node's `http` is used and not `fetch`, which unpacks a cut gzip stream without complaint. */
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import * as http from 'node:http';
import * as https from 'node:https';
import { unescape as decoded } from 'node:querystring';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { beforeExpansion } from '../../model/secrets.ts';
import { listOf, type SourceSettings } from '../../model/settings.ts';
import { parseDuration } from '../../model/time.ts';
import { retrying } from '../../system/retry.ts';
import { isNotTls } from '../../system/tls.ts';
import { asOfIn } from '../files/as-of.ts';
import type { FoundFile } from '../files/index.ts';
import type { TemporaryCopy } from '../files/temporary-copy.ts';
import { downloadSource } from './download.ts';
import type { Search } from './index.ts';
import { asOfAt } from './versions.ts';

const DEFAULT_TIMEOUT = '60s';
const DEFAULT_RETRIES = 3;
const MAX_REDIRECTS = 10;
const FIRST_DELAY_MILLISECONDS = 250;
const LONGEST_DELAY_MILLISECONDS = 60_000;
const REDIRECTS = [301, 302, 303, 307, 308];
const TRANSIENT = [408, 429, 500, 502, 503, 504];
const MARKUP = /^\s*<(?:!doctype\s|!--|\?xml\s|(?:html|head|body|title|meta|script|h1|br|div|p|error)[\s>/])/i;
const SNIFFED_BYTES = 1024;

interface Request {
  /** What messages call it. */
  name: string;
  url: URL;
  headers: Record<string, string>;
  /** How many milliseconds the server may stay silent. */
  timeout: number;
  retries: number;
  signal: AbortSignal;
}

/** A failure that another try may not meet. */
class Transient extends Error {
  readonly error: RirekiError;
  /** The wait that the server asked for, in milliseconds. */
  readonly delay?: number;

  constructor(error: RirekiError, delay?: number) {
    super(error.message);
    this.error = error;
    this.delay = delay;
  }
}

/** The URL as the config has it, less its user, password and query. A signature or a key may go by any name there. */
function nameOf(url: string): string {
  return beforeExpansion(url)
    .replace(/(?<=^[^/]*\/\/)[^/?#]*@/, '')
    .replace(/\?.*/s, '?…')
    .replace(/#.*/s, '');
}

function parsed(url: string, base?: URL): URL | undefined {
  return URL.canParse(url, base?.href) ? new URL(url, base) : undefined;
}

/** The source's headers go only to a server that the source itself names. */
function headersFor(name: string, url: URL, source: SourceSettings): Record<string, string> {
  const isOwn = source.headers && listOf(source.files).some((own) => parsed(own)?.origin === url.origin);
  const entries = Object.entries((isOwn && source.headers) || {}).map(([header, written]) => {
    // A token that was read from a file often ends in a line break.
    const value = written.trim();
    try {
      http.validateHeaderName(header);
      http.validateHeaderValue(header, value);
    } catch {
      throw new RirekiError(
        'config',
        `${name}: one of the source's headers holds a character that HTTP does not allow.`,
      );
    }
    return [header, value];
  });
  return Object.fromEntries(entries);
}

async function responseTo({ url, headers, timeout, signal }: Request): Promise<http.IncomingMessage> {
  const request = (url.protocol === 'https:' ? https : http).get(url, {
    headers: { 'user-agent': 'rireki', accept: '*/*', 'accept-encoding': 'gzip', ...headers },
    // A connection of its own, which is not left open afterwards.
    agent: false,
    timeout,
    signal,
  });
  let response: http.IncomingMessage | undefined;
  request.on('timeout', () => (response ?? request).destroy(new Error(`nothing came for ${timeout / 1000} s`)));
  // After the response has begun, it is the response that reports a failure.
  request.on('error', () => undefined);
  [response] = (await once(request, 'response')) as [http.IncomingMessage];
  return response;
}

function redirected(request: Request, location: string): Request {
  const url = parsed(location, request.url);
  if (!url || ![request.url.protocol, 'https:'].includes(url.protocol)) {
    throw new RirekiError('bad_input', `${request.name} redirects to an address that is not HTTPS. Check the URL.`);
  }
  return { ...request, url, headers: url.origin === request.url.origin ? request.headers : {} };
}

async function finalResponse(first: Request): Promise<http.IncomingMessage> {
  let request = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await responseTo(request).catch((cause: NodeJS.ErrnoException) => {
      if (isNotTls(cause))
        throw new RirekiError('connection', `Cannot fetch ${first.name}: that port does not use TLS. Check the URL.`);
      const reason = cause.message || cause.code;
      const isCertificate = /CERT|SIGNATURE/.test(cause.code ?? '');
      const remedy = isCertificate
        ? 'If its certificate is from a private authority, name that in NODE_EXTRA_CA_CERTS.'
        : 'Check the URL and the network.';
      const error = new RirekiError('connection', `Cannot fetch ${first.name}: ${reason}. ${remedy}`);
      throw isCertificate ? error : new Transient(error);
    });
    const { statusCode = 0, headers } = response;
    if (!REDIRECTS.includes(statusCode) || !headers.location) return response;
    response.destroy();
    request = redirected(request, headers.location);
  }
  throw new RirekiError('bad_input', `${first.name} redirects more than ${MAX_REDIRECTS} times. Check the URL.`);
}

/** Neither the body nor the server's own words are shown, since they may repeat a token. */
function statusError(name: string, { statusCode = 0, headers }: http.IncomingMessage): Error {
  const answer = `${name}: the server answered ${`${statusCode} ${http.STATUS_CODES[statusCode] ?? ''}`.trim()}.`;
  if (statusCode === 404 || statusCode === 410) return new RirekiError('not_found', `${answer} Check the URL.`);
  if (statusCode === 401 || statusCode === 403) {
    return new RirekiError('bad_input', `${answer} Check the source's headers, or whether the URL has expired.`);
  }
  if (!TRANSIENT.includes(statusCode)) return new RirekiError('bad_input', `${answer} Check the URL.`);
  const asked = headers['retry-after'] ?? '';
  const delay = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  return new Transient(new RirekiError('bad_input', `${answer} Try again later.`), delay > 0 ? delay : undefined);
}

function cutShort(name: string, reason: string): Transient {
  return new Transient(new RirekiError('bad_input', `${name}: the download was cut short (${reason}). Try again.`));
}

/** Refuses a web page that came in place of the file, and a text that stops in the middle of a line without a length to check. */
async function checkContent(name: string, path: string, { headers }: http.IncomingMessage): Promise<void> {
  const file = await open(path);
  const bytesAt = async (position: number, length: number) => {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, Math.max(position, 0));
    return buffer.subarray(0, bytesRead);
  };
  try {
    const start = new TextDecoder().decode(await bytesAt(0, SNIFFED_BYTES));
    if (MARKUP.test(start) || (/html|xml/i.test(headers['content-type'] ?? '') && /^\s*</.test(start))) {
      throw new RirekiError(
        'bad_input',
        `${name} is a web page, such as an error or a sign-in page, and not data. Give the URL of the raw file, and check the source's headers.`,
      );
    }
    const hasKnownEnd = ['content-length', 'transfer-encoding', 'content-encoding'].some((each) => each in headers);
    // The readers of JSON and of binary formats notice a missing end themselves.
    if (hasKnownEnd || /^\s*[[{]|\0/.test(start)) return;
    const last = (await bytesAt((await file.stat()).size - 1, 1)).toString();
    if (!/[\r\n]/.test(last)) throw cutShort(name, 'the server gave no length, and the last line has no end');
  } finally {
    await file.close();
  }
}

/** Downloads to `copy`, once. `modified` is in milliseconds, and is NaN if the server did not say. */
async function download(request: Request, copy: TemporaryCopy): Promise<{ path: string; modified: number }> {
  const { name } = request;
  const response = await finalResponse(request);
  try {
    if (response.statusCode !== 200) throw statusError(name, response);
    const isPacked = /^(x-)?gzip$/i.test(response.headers['content-encoding'] ?? '');
    const path = await copy
      .write(isPacked ? pipeline(response, createGunzip(), () => undefined) : response)
      .catch((error: unknown) => {
        throw error instanceof RirekiError ? error : cutShort(name, messageOf(error));
      });
    await checkContent(name, path, response);
    return { path, modified: Date.parse(response.headers['last-modified'] ?? '') };
  } finally {
    response.destroy();
  }
}

function downloadWithRetries(request: Request, copy: TemporaryCopy) {
  function delayAfter(error: unknown, attempt: number): number | undefined {
    if (!(error instanceof Transient) || attempt > request.retries) return undefined;
    return Math.min(error.delay ?? FIRST_DELAY_MILLISECONDS * 4 ** (attempt - 1), LONGEST_DELAY_MILLISECONDS);
  }
  return retrying(() => download(request, copy), delayAfter, request.signal).catch((error: unknown) => {
    request.signal.throwIfAborted();
    throw error instanceof Transient ? error.error : error;
  });
}

export async function httpFile(location: string, { source: settings = {}, signal }: Search): Promise<FoundFile> {
  const url = parsed(location);
  if (!url)
    throw new RirekiError('usage', 'An input starts like a URL, but is not a valid one. Check its host and port.');
  const name = nameOf(location);
  const request: Request = {
    name,
    url,
    headers: headersFor(name, url, settings),
    timeout: parseDuration(settings.timeout ?? DEFAULT_TIMEOUT, 'timeout'),
    retries: settings.retries ?? DEFAULT_RETRIES,
    signal,
  };
  const path = decoded(url.pathname);
  let modified: number | undefined;
  const source = downloadSource({
    name,
    fileName: path,
    async fetch(copy) {
      const got = await downloadWithRetries(request, copy);
      modified ??= got.modified;
      if (Object.is(modified, got.modified)) return got.path;
      throw new RirekiError('bad_input', `${name} changed while it was being read. Load it again.`);
    },
  });
  const named = asOfIn(path);
  if (named) return { source, path, asOf: named };
  // Only the download can date it. If that fails, the source fails again in the same way when it is loaded.
  await source.path().catch(() => undefined);
  // Some servers and build tools stamp every file with the start of 1970, and a clock that is ahead dates nothing.
  const isDated = modified !== undefined && modified > 86_400_000 && modified <= Date.now();
  return { source, path, asOf: isDated ? asOfAt(BigInt(Number(modified)) * 1000n, 'modified') : undefined };
}
