import { messageOf, RirekiError } from '../../model/errors.ts';
import { Placement } from '../../sql/placement.ts';
import { type Statement, Tracer, textOf } from '../../sql/trace.ts';
import { retrying } from '../../system/retry.ts';
import { isNotTls } from '../../system/tls.ts';
import type { Address } from './address.ts';

export interface TypeSignature {
  rawType: string;
  /** The element types of an array or a map, or the fields of a row. */
  arguments: { value: TypeSignature & { fieldName?: { name: string }; typeSignature: TypeSignature } }[];
}

export interface NativeColumn {
  name: string;
  type: string;
  typeSignature: TypeSignature;
}

export interface Call {
  /** Labels the statement in Trino's list of queries. */
  source?: string;
  signal?: AbortSignal;
}

interface Failure {
  type?: string;
  cause?: Failure;
}

/** One answer of Trino's client protocol. */
interface Page {
  nextUri?: string;
  columns?: NativeColumn[];
  data?: unknown[][];
  error?: { message: string; errorName: string; failureInfo?: Failure };
}

export interface NativeResult {
  columns: NativeColumn[];
  batches: AsyncIterable<unknown[][]> | unknown[][][];
}

interface WholeResult {
  columns: NativeColumn[];
  rows: unknown[][];
}

const RETRY_DELAYS_MS = [50, 250, 1000];
const RETRIED_STATUSES = [429, 502, 503, 504];
/**
 * A request that gets a `Retry-After` is tried up to this many times, provided that no wait is longer than the limit
 * below.
 */
const INVITED_ATTEMPTS = 10;
const LONGEST_RETRY_AFTER_MS = 60_000;
/** Trino answers every request within seconds, however long its statement runs. */
const ANSWER_LIMIT_MS = 120_000;

/** The `errorName` with which Trino failed a statement, if the error came from Trino. */
export function errorNameOf(error: unknown): string | undefined {
  return error instanceof RirekiError ? (error.cause as Page['error'])?.errorName : undefined;
}

/** Whether Iceberg rejected a write because of a concurrent one, in which case none of it was kept. */
export function isWriteConflict(error: unknown): boolean {
  return error instanceof RirekiError && (error.cause as { isConflict?: boolean })?.isConflict === true;
}

function causesOf(failure?: Failure): string[] {
  return failure ? [String(failure.type), ...causesOf(failure.cause)] : [];
}

/** An error handler that swallows the errors whose `errorName` has this ending. */
export function ignoring(ending: string): (error: unknown) => void {
  return (error) => {
    if (!errorNameOf(error)?.endsWith(ending)) throw error;
  };
}

/** The milliseconds that a `Retry-After` header asks for. It holds a number of seconds or a date. */
export function retryAfter(header: string | null, now = Date.now()): number | undefined {
  if (header === null) return undefined;
  if (/^\d+$/.test(header)) return Number(header) * 1000;
  const date = header.endsWith(' GMT') ? Date.parse(header) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(date - now, 0);
}

/** A failed request that is worth retrying. `wait` is the delay that the server asked for, in milliseconds. */
class TransientFailure extends Error {
  readonly wait?: number;

  constructor(message: string, wait?: number) {
    super(message);
    this.wait = wait;
  }
}

function delayAfter(error: unknown, attempt: number): number | undefined {
  if (!(error instanceof TransientFailure)) return undefined;
  if (error.wait === undefined) return RETRY_DELAYS_MS[attempt - 1];
  return attempt < INVITED_ATTEMPTS && error.wait <= LONGEST_RETRY_AFTER_MS ? error.wait : undefined;
}

async function parsePage(body: string): Promise<Page> {
  // JSON.parse would round a bigint of 16 digits or more.
  if (!/[[,:]-?\d{16}/.test(body)) return JSON.parse(body);
  return (await import('lossless-json')).parse(body) as Page;
}

/** Runs statements over HTTP. It holds no connection and no session state. */
export class Client {
  readonly address: Address;
  readonly placement: Placement;
  private readonly tracer: Tracer;

  constructor(address: Address, tracer = new Tracer('trino', { notice() {} }), placement = new Placement()) {
    this.tracer = tracer;
    this.address = address;
    this.placement = placement;
  }

  /** The schema that holds leases and work tables. */
  get workSchema(): { catalog: string; schema: string } {
    return { catalog: this.address.catalog, schema: this.placement.vault ?? this.address.schema };
  }

  /** It resolves when the first rows arrive, so that most failures are thrown here and not while the rows are read. */
  start(statement: Statement, call: Call = {}): Promise<NativeResult> {
    return this.tracer.run([statement], () => this.firstRows(textOf(statement), call));
  }

  private async firstRows(statement: string, call: Call): Promise<NativeResult> {
    const pages = this.pages(statement, call);
    let columns: NativeColumn[] = [];
    let first: unknown[][] | undefined;
    while (!first) {
      const { done, value } = await pages.next();
      if (done) break;
      columns = value.columns ?? columns;
      first = value.data;
    }
    async function* batches() {
      try {
        if (first) yield first;
        for await (const { data } of pages) if (data) yield data;
      } finally {
        await pages.return();
      }
    }
    return { columns, batches: batches() };
  }

  async finish(statement: Statement, call?: Call): Promise<WholeResult> {
    const { columns, batches } = await this.start(statement, call);
    const all: unknown[][][] = [];
    for await (const batch of batches) all.push(batch);
    return { columns, rows: all.flat() };
  }

  async rows(statement: Statement, call?: Call): Promise<unknown[][]> {
    return (await this.finish(statement, call)).rows;
  }

  /** Runs a statement that may need `schema`, which is made if the statement finds it missing. */
  async createIn(schema: string, statement: string, call?: Call): Promise<WholeResult> {
    return this.finish(statement, call).catch(async (error) => {
      if (errorNameOf(error) !== 'SCHEMA_NOT_FOUND' && errorNameOf(error) !== 'NOT_FOUND') throw error;
      // Another process may create it at the same moment.
      await this.rows(`create schema if not exists ${schema}`, call).catch(ignoring('ALREADY_EXISTS'));
      return this.finish(statement, call);
    });
  }

  private async *pages(statement: string, { source = 'rireki', signal }: Call): AsyncGenerator<Page, void> {
    const headers = this.headers(source);
    let page = await this.request('/v1/statement', { method: 'POST', headers, body: statement }, signal);
    try {
      for (;;) {
        if (page.error) throw this.failure(page.error);
        yield page;
        if (!page.nextUri) return;
        page = await this.request(page.nextUri, { headers }, signal);
      }
    } finally {
      if (page.nextUri) {
        const cancel = { method: 'DELETE', headers, signal: AbortSignal.timeout(5000) };
        await fetch(this.onOurHost(page.nextUri), cancel).catch(() => {});
      }
    }
  }

  /** Any request is safe to retry, because Trino does not start a statement until its first `nextUri` is followed. */
  private request(link: string, init: RequestInit, interruption?: AbortSignal): Promise<Page> {
    return retrying(() => this.requestOnce(link, init, interruption), delayAfter, interruption).catch((error) => {
      if (!(error instanceof TransientFailure)) throw error;
      const remedy =
        error.wait === undefined ? undefined : `It is overloaded: try again in ${Math.ceil(error.wait / 1000)} s.`;
      throw this.unreachable(error.message, remedy);
    });
  }

  private async requestOnce(link: string, init: RequestInit, interruption?: AbortSignal): Promise<Page> {
    try {
      const signal = AbortSignal.any([AbortSignal.timeout(ANSWER_LIMIT_MS), ...(interruption ? [interruption] : [])]);
      const response = await fetch(this.onOurHost(link), { ...init, signal, redirect: 'manual' });
      const body = await response.text();
      if (response.ok) return await parsePage(body);
      const problem = `HTTP ${response.status}`;
      if (!RETRIED_STATUSES.includes(response.status)) throw this.unreachable(problem);
      throw new TransientFailure(problem, retryAfter(response.headers.get('Retry-After')));
    } catch (error) {
      interruption?.throwIfAborted();
      if (error instanceof RirekiError || error instanceof TransientFailure) throw error;
      if (error instanceof SyntaxError) throw new TransientFailure('the answer is not JSON');
      const cause = (error as Error).cause ?? error;
      if (!isNotTls(cause)) throw new TransientFailure(messageOf(cause));
      throw this.unreachable(
        'that port does not use TLS',
        'Check the port and ssl. A password or a token is only sent over TLS.',
      );
    }
  }

  /** Behind a proxy, Trino's links may name a host that we cannot reach, or should not send a password to. */
  private onOurHost(link: string): string {
    const { pathname, search } = new URL(link, this.address.origin);
    return this.address.origin + pathname + search;
  }

  private headers(source: string): Record<string, string> {
    const { user, catalog, schema, session, authorization } = this.address;
    return {
      'X-Trino-User': user,
      'X-Trino-Catalog': catalog,
      'X-Trino-Schema': schema,
      'X-Trino-Source': source,
      'X-Trino-Time-Zone': 'UTC',
      'X-Trino-Language': 'en-US',
      // Without it, times are rounded to milliseconds.
      'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
      ...(session.length && { 'X-Trino-Session': session.join(',') }),
      ...(authorization && { Authorization: authorization }),
    };
  }

  private unreachable(problem: string, remedy?: string): RirekiError {
    remedy ??= /^HTTP 40[13]/.test(problem)
      ? 'Check the user, and the password or token.'
      : "Check the URL's host, port and ssl, and that the cluster is up.";
    return new RirekiError('connection', `Cannot use Trino at ${this.address.origin}: ${problem.trim()}. ${remedy}`);
  }

  private failure({ message, errorName, failureInfo }: NonNullable<Page['error']>): RirekiError {
    const causes = causesOf(failureInfo).join();
    const isConflict = /\.(Validation|CommitFailed)Exception/.test(causes) && !causes.includes('CommitStateUnknown');
    const options = { cause: { message, errorName, isConflict } };
    if (errorName === 'SERVER_STARTING_UP') return this.unreachable('it is still starting');
    return new RirekiError(errorName === 'USER_CANCELED' ? 'cancelled' : 'database', `Trino: ${message}`, options);
  }
}
