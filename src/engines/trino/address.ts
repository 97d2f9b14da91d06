import { resolve } from 'node:path';
import { RirekiError } from '../../model/errors.ts';
import { parseDuration } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';

/** A folder that both we and the cluster can read, and a schema of a Hive catalog for tables over its files. */
export interface Staging {
  catalog: string;
  schema: string;
  folder: string;
  /** The folder as the cluster sees it. */
  location: string;
}

export interface Address {
  origin: string;
  user: string;
  authorization?: string;
  catalog: string;
  schema: string;
  /** Session properties, as `name=value`. */
  session: string[];
  /** How long a lock stays held after its holder last renewed it, in milliseconds. */
  lease: number;
  staging?: Staging;
}

const FORM = 'trino://user@host:8080/catalog/schema';
const PARAMETERS = ['ssl', 'token', 'lease', 'staging_schema', 'staging_folder', 'staging_location'];
const SESSION = 'session.';

function wrong(problem: string): RirekiError {
  return new RirekiError('usage', `The Trino URL ${problem}.`);
}

function partsOf(text: string) {
  try {
    const url = new URL(text);
    const path = url.pathname.split('/').filter(Boolean);
    const [user = '', password = '', ...names] = [url.username, url.password, ...path].map(decodeURIComponent);
    return { url, user, password, names: names.map((name) => name.toLowerCase()) };
  } catch {
    throw wrong(`cannot be read. Write it as ${FORM}, with any of @ / ? # % in a password percent-encoded`);
  }
}

function stagingOf(parameters: URLSearchParams): Staging | undefined {
  if (![...parameters.keys()].some((name) => name.startsWith('staging_'))) return undefined;
  const [catalog, schema, ...rest] = (parameters.get('staging_schema') ?? '').toLowerCase().split('.');
  const given = parameters.get('staging_folder');
  if (!catalog || !schema || rest.length || !given) {
    throw wrong('needs both staging_schema=CATALOG.SCHEMA and staging_folder=PATH to stage files');
  }
  const folder = resolve(given);
  const location = parameters.get('staging_location')?.replace(/\/$/, '') ?? `file://${folder}`;
  return { catalog, schema, folder, location };
}

function authorizationOf(user: string, password: string, token: string | null): string | undefined {
  const basic = (secret: string) => `Basic ${Buffer.from(`${user}:${secret}`).toString('base64')}`;
  if (password) return basic(password);
  const bearer = (token ?? process.env.TRINO_TOKEN)?.trim();
  if (bearer && !/^[!-~]+$/.test(bearer)) throw wrong('has a token with spaces or other stray characters in it');
  if (bearer) return `Bearer ${bearer}`;
  return process.env.TRINO_PASSWORD ? basic(process.env.TRINO_PASSWORD) : undefined;
}

export function parseAddress(text: string): Address {
  const { url, user, password, names } = partsOf(text);
  const parameters = url.searchParams;
  const [catalog, schema, ...rest] = names;
  if (!url.hostname || !user || !catalog || !schema || rest.length) {
    throw wrong(`needs a user, a host, a catalog and a schema. Write it as ${FORM}`);
  }
  if (/[^ -~]/.test(user + catalog + schema)) throw wrong('needs its user, catalog and schema in ASCII');
  const unknown = [...parameters.keys()].find((name) => !PARAMETERS.includes(name) && !name.startsWith(SESSION));
  if (unknown !== undefined) {
    throw wrong(`has an unknown parameter, ${quoted(unknown)}. It takes ${PARAMETERS.join(', ')} and ${SESSION}NAME`);
  }
  const authorization = authorizationOf(user, password, parameters.get('token'));
  const ssl = parameters.get('ssl') ?? String(Boolean(authorization) || url.port === '443');
  if (ssl !== 'true' && ssl !== 'false') throw wrong('takes ssl=true or ssl=false');
  if (ssl === 'false' && (password || parameters.has('token'))) {
    throw wrong('has ssl=false, but a password or token is only sent over TLS. Remove one or the other');
  }
  const lease = parseDuration(parameters.get('lease') ?? '30s', 'lease in the Trino URL');
  if (lease < 1000) throw wrong('needs a lease of at least 1s');
  return {
    origin: ssl === 'true' ? `https://${url.host}` : `http://${url.hostname}:${url.port || 8080}`,
    user,
    authorization: ssl === 'true' ? authorization : undefined,
    catalog,
    schema,
    session: [...parameters]
      .filter(([name]) => name.startsWith(SESSION))
      .map(([name, value]) => `${encodeURIComponent(name.slice(SESSION.length))}=${encodeURIComponent(value)}`),
    lease,
    staging: stagingOf(parameters),
  };
}
