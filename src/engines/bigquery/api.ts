import { createReadStream } from 'node:fs';
import { BigQuery } from '@google-cloud/bigquery';
import { PassThroughClient } from 'google-auth-library';
import { retrying } from '../../system/retry.ts';
import { type Address, isLoopback } from './address.ts';
import { isTransient, requestFailure, serviceErrorOf } from './failures.ts';

export const MOST_ATTEMPTS = 8;
const SILENCE_MILLISECONDS = 120_000;

export interface Request {
  method?: 'POST' | 'PATCH' | 'DELETE';
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  /** A file to send with the body. */
  upload?: string;
}

/** The milliseconds to wait: up to 250 after a first attempt, and twice as long after each further one. */
export const backOff = (attempt: number) => 125 * 2 ** Math.min(attempt - 1, 7) * (1 + Math.random());

function clientFor({ project, endpoint }: Address): BigQuery {
  const options = { projectId: project, apiEndpoint: endpoint?.origin, autoRetry: false, userAgent: 'rireki' };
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

  constructor(address: Address) {
    this.client = clientFor(address);
    this.project = address.project;
  }

  private once<T>(path: string, { method, query = {}, body, upload }: Request): Promise<T> {
    const uri = `${this.client.apiEndpoint}${upload ? '/upload' : ''}/bigquery/v2/projects/${this.project}/${path}`;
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
      this.client.request({ uri, method, ...content }, (error, reply) => (error ? reject(error) : resolve(reply)));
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
