import { type ErrorCode, messageOf, RirekiError } from '../../model/errors.ts';

const CONNECT_REMEDIES: [RegExp, string][] = [
  [/RSA public key/, 'Connect with TLS, or name the file of that key with server-public-key-path.'],
  [/Access denied.*to database|Unknown database/, 'Check the user and the database in the URL.'],
  [/insecure transport/, 'Use ssl-mode=required.'],
  [/Access denied/, 'Give the right user and password in the URL, or the password in MYSQL_PWD.'],
  [/certificate|altnames/i, "Name the server's authority with ssl-ca, or choose another ssl-mode."],
  [/secure connection/, 'Turn TLS on at the server, or use ssl-mode=preferred.'],
];

/** The server's error numbers that mean more to a user than a refused statement does. */
const KNOWN: [numbers: number[], ErrorCode, remedy: string][] = [
  [[1046], 'usage', 'Name a database in the URL, or write the table as database.name.'],
  [[1049, 1146], 'not_found', 'Names are case-sensitive on most servers.'],
  [[1060], 'bad_input', 'Rename one with "as".'],
  [[1142, 1143], 'database', "Check the table's name, and grant the user SELECT on it."],
  [[1205, 1213], 'busy', 'Another session holds the table. End its transaction, or wait longer with --wait.'],
  [[1412], 'busy', 'The table was altered or truncated after the snapshot was taken. Try again.'],
];

/** The server is shutting down, or has ended the session. */
const ENDS_THE_SESSION = [1053, 1152, 1160, 1161, 1927, 4031];

const sentence = (text: string) => text.replace(/\.?$/, '.');

/** The server's number for an error, if the failure came from the server and not from the connection. */
export function errorNumber(error: unknown): number | undefined {
  const cause = (error instanceof RirekiError ? error.cause : error) as { errno?: number; sqlState?: string };
  return cause?.sqlState === undefined ? undefined : cause.errno;
}

export function cannotConnect(error: unknown, place: string): RirekiError {
  // A host with several addresses fails with one error for each, and no message of its own.
  const said = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  const reason = sentence(said.replace(/(?<=RSA public key)\..*/s, ''));
  const remedy =
    CONNECT_REMEDIES.find(([pattern]) => pattern.test(reason))?.[1] ?? 'Check the URL, and that the server is running.';
  return new RirekiError('connection', `Cannot connect to MySQL at ${place}: ${reason} ${remedy}`);
}

export function failure(cause: unknown, place: string): RirekiError {
  if (cause instanceof RirekiError) return cause;
  const [number, said] = [errorNumber(cause), sentence(messageOf(cause))];
  if (number === undefined || ENDS_THE_SESSION.includes(number))
    return new RirekiError('connection', `Lost the connection to MySQL at ${place}: ${said} Try again.`, { cause });
  // The client keeps the statement in its error, and a user's query may hold the values of variables.
  Reflect.deleteProperty(Object(cause), 'sql');
  const [, code = 'database', remedy] = KNOWN.find(([numbers]) => numbers.includes(number)) ?? [];
  return new RirekiError(code, `MySQL: ${said}${remedy ? ` ${remedy}` : ''}`, { cause });
}
