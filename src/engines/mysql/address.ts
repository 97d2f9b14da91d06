import { readFileSync } from 'node:fs';
import type { ConnectionOptions, SslOptions } from 'mysql2';
import { messageOf, RirekiError } from '../../model/errors.ts';
import { quoted } from '../../model/words.ts';

const DEFAULT_PORT = 3306;
const DEFAULT_CONNECT_SECONDS = 15;
const SSL_MODES = ['disabled', 'preferred', 'required', 'verify_ca', 'verify_identity'];

/** All but the last are named after the options of the `mysql` client. */
const PARAMETERS = [
  ...['ssl-mode', 'ssl-ca', 'ssl-cert', 'ssl-key', 'server-public-key-path', 'socket', 'connect-timeout'],
  'zero-dates',
];

export interface Address {
  /** It holds the password, so it must never be shown. */
  config: ConnectionOptions;
  /** Whether to fall back to a connection without TLS. */
  allowsPlain: boolean;
  /** `host:port`, for messages. */
  place: string;
  /** Whether a date that does not exist, such as 0000-00-00, is read as null. Otherwise it is refused. */
  nullsZeroDates: boolean;
}

function refusal(reason: string): RirekiError {
  return new RirekiError('usage', `The MySQL URL cannot be used: ${reason}`);
}

/** A password with a bare `/`, `?` or `#` would be read as the host or the database, and then shown. */
function partsOf(written: string) {
  try {
    const url = new URL(written);
    const [user, password, database] = [url.username, url.password, url.pathname.slice(1)].map(decodeURIComponent);
    if (url.hostname && !url.hash && !(url.pathname + url.search).includes('@'))
      return { url, user, password, database };
  } catch {
    // The message below says what a URL must look like. The parser's own would repeat the password.
  }
  throw refusal(
    'write it as mysql://user:password@host:3306/database, with any of / ? # @ % in the password ' +
      'percent-encoded, or put the password in MYSQL_PWD.',
  );
}

/** `ssl_mode` and `sslMode` are taken for `ssl-mode`, since other tools write it so. */
function parametersOf({ searchParams }: URL): Map<string, string> {
  const letters = (name: string) => name.toLowerCase().replace(/[-_]/g, '');
  return new Map(
    [...searchParams].map(([written, value]) => {
      const name = PARAMETERS.find((known) => letters(known) === letters(written));
      if (!name) throw refusal(`it has no parameter ${quoted(written)}. Use ${PARAMETERS.join(', ')}.`);
      return [name, value];
    }),
  );
}

function choice(parameters: Map<string, string>, name: string, choices: string[]): string | undefined {
  const value = parameters.get(name)?.toLowerCase().replace('-', '_');
  if (value === undefined || choices.includes(value)) return value;
  throw refusal(`${name} must be one of ${choices.join(', ')}.`);
}

function fileIn(parameters: Map<string, string>, name: string): string | undefined {
  const path = parameters.get(name);
  try {
    return path === undefined ? undefined : readFileSync(path, 'utf8');
  } catch (error) {
    throw refusal(`the file that ${name} names cannot be read (${messageOf(error)}).`);
  }
}

export function addressOf(written: string): Address {
  const { url, user, password, database } = partsOf(written);
  const parameters = parametersOf(url);
  const [ca, cert, key] = ['ssl-ca', 'ssl-cert', 'ssl-key'].map((name) => fileIn(parameters, name));
  const mode = choice(parameters, 'ssl-mode', SSL_MODES) ?? (ca ? 'verify_ca' : 'preferred');
  const ssl: SslOptions = {
    ...{ ca, cert, key },
    rejectUnauthorized: mode.startsWith('verify'),
    verifyIdentity: mode === 'verify_identity',
  };
  const seconds = Number(parameters.get('connect-timeout') ?? DEFAULT_CONNECT_SECONDS);
  if (!(seconds > 0)) throw refusal('connect-timeout must be a number of seconds.');
  const [port, socketPath] = [Number(url.port || DEFAULT_PORT), parameters.get('socket')];
  return {
    config: {
      ...{ user, port, socketPath },
      host: url.hostname.replace(/^\[|\]$/g, ''),
      password: password || process.env.MYSQL_PWD,
      database: database || undefined,
      ssl: mode === 'disabled' ? undefined : ssl,
      serverPublicKey: fileIn(parameters, 'server-public-key-path'),
      connectTimeout: seconds * 1000,
    },
    allowsPlain: mode === 'preferred',
    place: socketPath ?? `${url.hostname}:${port}`,
    nullsZeroDates: choice(parameters, 'zero-dates', ['refuse', 'null']) === 'null',
  };
}
