import { createReadStream } from 'node:fs';
import { BigQuery } from '@google-cloud/bigquery';
import { PassThroughClient } from 'google-auth-library';
import { retrying } from '../../system/retry.ts';
import { type Address, isLoopback } from './address.ts';
import { DRIVE_SCOPE, isTransient, requestFailure, serviceErrorOf } from './failures.ts';

export const MOST_ATTEMPTS = 8;
const SILENCE_MILLISECONDS = 120_000;

export interface Request {
  /** The project that has the resource, if it is not the URL's. */
  project?: string;
  method?: 'POST' | 'PATCH' | 'DELETE';
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  /** A file to send with the body. */
  upload?: string;
}

/** The milliseconds to wait: up to 250 after a first attempt, and twice as long after each further one. */
export const backOff = (attempt: number) => 125 * 2 ** Math.min(attempt - 1, 7) * (1 + Math.random());

function clientFor({ project, endpoint, drive }: Address): BigQuery {
  const scopes = drive ? [DRIVE_SCOPE] : [];
  const options = { projectId: project, apiEndpoint: endpoint?.origin, scopes, autoRetry: false, userAgent: 'rireki' };
  if (!endpoint || !isLoopback(endpoint)) return new BigQuery(options);
  // An emulator gets no credentials, and is not reached through a proxy, which the client turns off only this way.
  const direct = (process.env.NO_PROXY || process.env.no_proxy || '').split(',').filter(Boolean);
  if (!direct.includes(endpoint.origin)) process.env.NO_PROXY = [...direct, endpoint.origin].join(',');
  return new BigQuery({ ...options, authClient: new PassThroughClient() });
}

/**
 * BigQuery's REST API, through the official client's credentials and transport. The client's own methods round large
 * integers, and do not retry an upload. Every request here is one that may safely be sent twice.
 */
export class Api {
  private readonly client: BigQuery;
  private readonly project: string;
  /** The service's time when this process started, as its last answer implies. This machine's clock may be wrong. */
  private timeOrigin = performance.timeOrigin;

  constructor(address: Address) {
    this.client = clientFor(address);
    this.project = address.project;
  }

  /** The time on the service's clock, by which its tables expire. It may be up to a second ahead. */
  now(): number {
    return Math.round(this.timeOrigin + performance.now());
  }

  private setClock(dateHeader: string | undefined): void {
    // The header is in whole seconds. Rounding it up keeps a lease from being shorter than it should be.
    if (dateHeader) this.timeOrigin = Date.parse(dateHeader) + 1000 - performance.now();
  }

  private once<T>(path: string, { project = this.project, method, query = {}, body, upload }: Request): Promise<T> {
    const uri = `${this.client.apiEndpoint}${upload ? '/upload' : ''}/bigquery/v2/projects/${project}/${path}`;
    const qs = Object.fromEntries(Object.entries(query).filter(([, value]) => value !== undefined));
    const file = upload ? createReadStream(upload) : undefined;
    const parts = [
      { 'Content-Type': 'application/json', body: JSON.stringify(body) },
      { 'Content-Type': 'application/octet-stream', body: file },
    ];
    const content = file ? { qs: { uploadType: 'multipart' }, multipart: parts as never } : { qs, json: body };
    let silence: NodeJS.Timeout | undefined;
    return new Promise<T>((resolve, reject) => {
      if (file) file.on('error', reject);
      else silence = setTimeout(reject, SILENCE_MILLISECONDS, new Error('no answer (ETIMEDOUT)'));
      this.client.request({ uri, method, ...content }, (error, reply, response) => {
        this.setClock(response?.headers.date);
        return error ? reject(error) : resolve(reply);
      });
    }).finally(() => {
      clearTimeout(silence);
      file?.destroy();
    });
  }

  send<T>(path: string, request: Request = {}, attempts = MOST_ATTEMPTS): Promise<T> {
    const once = () =>
      this.once<T>(path, request).catch((error: unknown) => {
        throw requestFailure(error, new URL(this.client.apiEndpoint).host);
      });
    return retrying(once, (error, attempt) =>
      attempt < attempts && isTransient(serviceErrorOf(error)) ? backOff(attempt) : undefined,
    );
  }

  /**
   * Returns `undefined` instead of throwing if the response has this status: 404 for missing, or 409 for already there.
   */
  async sendUnless<T>(status: 404 | 409, path: string, request?: Request): Promise<T | undefined> {
    try {
      return await this.send<T>(path, request);
    } catch (error) {
      if (serviceErrorOf(error).status !== status) throw error;
      return undefined;
    }
  }
}
