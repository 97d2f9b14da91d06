import { userInfo } from 'node:os';
import type { ClientConfig } from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import { quoted } from '../../../model/words.ts';

const DEFAULT_SCHEMA = 'rireki';
const DEFAULT_CONNECT_SECONDS = 15;
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** Parameters that the driver does not read from the environment as libpq would. */
const VARIABLES = {
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  connect_timeout: 'PGCONNECT_TIMEOUT',
};
const PARAMETERS = [
  ...['schema', 'host', 'port', 'dbname', 'user', 'password', 'options', 'application_name'],
  ...['sslnegotiation', 'channel_binding', ...Object.keys(VARIABLES)],
];

export interface Address {
  /** It holds the password, so it must never be shown. */
  config: ClientConfig;
  /** Whether to fall back to a connection without TLS. */
  allowsPlain: boolean;
  /** `host:port`, for messages. */
  place: string;
  schema: string;
}

function refusal(reason: string): RirekiError {
  return new RirekiError('usage', `The PostgreSQL URL cannot be used: ${reason}`);
}

/** A password with a bare `/`, `?` or `#` would be read as the host or the database, and then shown. */
function malformed(): RirekiError {
  return refusal(
    'write it as postgres://user:password@host:5432/database?schema=name, with any of / ? # @ % in the password ' +
      'percent-encoded, or put the password in PGPASSWORD.',
  );
}

function parametersOf(query: string): URLSearchParams {
  const parameters = new URLSearchParams(query);
  const unknown = [...parameters.keys()].find((name) => !PARAMETERS.includes(name));
  if (unknown !== undefined) {
    if (query.includes('@')) throw malformed();
    throw refusal(`it has no parameter ${quoted(unknown)}. Use ${PARAMETERS.join(', ')}.`);
  }
  for (const [name, variable] of Object.entries(VARIABLES)) {
    const value = process.env[variable];
    if (value && !parameters.has(name)) parameters.set(name, value);
  }
  const mode = parameters.get('sslmode') ?? 'prefer';
  if (!SSL_MODES.includes(mode)) throw refusal(`sslmode must be one of ${SSL_MODES.join(', ')}.`);
  parameters.set('sslmode', mode === 'allow' ? 'prefer' : mode);
  // `system` means the certificate authorities that Node trusts by default.
  if (parameters.get('sslrootcert') === 'system') {
    parameters.delete('sslrootcert');
    parameters.set('sslmode', 'verify-full');
  }
  if (mode === 'verify-ca' && !parameters.has('sslrootcert')) throw refusal('sslmode=verify-ca needs sslrootcert.');
  return parameters;
}

function configOf(url: string): ClientConfig {
  try {
    return toClientConfig(parse(url, { useLibpqCompat: true }));
  } catch (error) {
    const isUnreadFile = error instanceof Error && 'syscall' in error;
    throw isUnreadFile ? refusal(`${messageOf(error)}. Check sslrootcert, sslcert and sslkey.`) : malformed();
  }
}

/** Reads a URL as libpq does, with the standard PG* variables for what it leaves out. */
export function addressOf(url: string): Address {
  const [, base, query = ''] = /^(\w+:\/\/[^/?#]*(?:\/[^?#@]*)?)(?:\?([^#]*))?$/.exec(url.trim()) ?? [];
  if (!base) throw malformed();
  const parameters = parametersOf(query);
  const given = configOf(`${base}?${parameters}`);
  const host = given.host || process.env.PGHOST || 'localhost';
  const port = given.port || Number(process.env.PGPORT || 5432);
  return {
    config: {
      host,
      port,
      user: given.user || process.env.PGUSER || userInfo().username,
      password: given.password || process.env.PGPASSWORD,
      database: parameters.get('dbname') ?? given.database,
      options: given.options,
      application_name: given.application_name,
      fallback_application_name: 'rireki',
      ssl: host.startsWith('/') ? false : given.ssl,
      sslnegotiation: given.sslnegotiation,
      enableChannelBinding: parameters.get('channel_binding') !== 'disable',
      connectionTimeoutMillis: Number(parameters.get('connect_timeout') ?? DEFAULT_CONNECT_SECONDS) * 1000,
      keepAlive: true,
    },
    allowsPlain: parameters.get('sslmode') === 'prefer',
    place: `${host}:${port}`,
    schema: parameters.get('schema') || DEFAULT_SCHEMA,
  };
}
