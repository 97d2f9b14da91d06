import pg from 'pg';
import pgpass from 'pgpass';
import { messageOf, RirekiError } from '../../../model/errors.ts';
import type { Address } from './address.ts';

const REMEDIES: [RegExp, string][] = [
  [/password/i, 'Give the right password in the URL, in PGPASSWORD or in ~/.pgpass.'],
  [/certificate|altnames/i, "Name the server's authority with sslrootcert, or choose another sslmode."],
  [/support SSL/, 'Turn TLS on at the server, or use sslmode=prefer.'],
  [/does not exist|pg_hba|permission/, 'Check the user and the database in the URL.'],
];

function reasonOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');
}

async function storedPassword(connection: object = {}): Promise<string> {
  const password = await new Promise<string | undefined>((resolve) => pgpass(connection, resolve));
  if (password === undefined) throw new Error('the server asks for a password, and none was given');
  return password;
}

async function attempt(config: pg.ClientConfig): Promise<pg.Client> {
  const client = new pg.Client({
    // The driver's own parsers would drop microseconds, and read times in the machine's zone.
    types: { getTypeParser: () => (text: string) => text },
    ...config,
    password: config.password || storedPassword,
  });
  // Without a listener, losing an idle connection would end the process. Its next statement fails instead.
  client.on('error', () => undefined);
  try {
    await client.connect();
    return client;
  } catch (error) {
    client.connection.stream.destroy();
    throw error;
  }
}

/**
 * Connects a client that returns every value as text. An error names the host and the reason, and never the password.
 */
export async function connect(address: Address, more: pg.ClientConfig = {}): Promise<pg.Client> {
  const config = { ...address.config, ...more };
  try {
    return await attempt(config).catch((error: unknown) => {
      const refusesTls = /does not support SSL|pg_hba.*SSL (on|encryption)/.test(reasonOf(error));
      if (address.allowsPlain && refusesTls) return attempt({ ...config, ssl: false });
      throw error;
    });
  } catch (error) {
    const reason = reasonOf(error);
    const remedy =
      REMEDIES.find(([pattern]) => pattern.test(reason))?.[1] ?? 'Check the URL, and that the server is running.';
    throw new RirekiError('connection', `Cannot connect to PostgreSQL at ${address.place}: ${reason}. ${remedy}`);
  }
}
