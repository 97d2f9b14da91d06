import { RirekiError } from '../model/errors.ts';
import type { Config } from '../model/settings.ts';

const PARAMETER = 'vault_schema=';

/** Takes the `vault_schema` parameter out of a URL or a DuckDB path. The rest stays as written, for the engine to read. */
export function splitVaultSchema(database: string): { database: string; vaultSchema?: string } {
  const start = database.lastIndexOf('?');
  const parameters = start < 0 ? [] : database.slice(start + 1).split('&');
  const found = parameters.findLast((parameter) => parameter.startsWith(PARAMETER));
  if (found === undefined) return { database };
  const others = parameters.filter((parameter) => !parameter.startsWith(PARAMETER)).join('&');
  return { database: database.slice(0, start) + (others && `?${others}`), vaultSchema: found.slice(PARAMETER.length) };
}

/** The URL's `vault_schema` overrides the config's. The name must be one that every engine accepts without quotes. */
export function chosenVaultSchema(inUrl: string | undefined, config: Config): string | undefined {
  const name = inUrl ?? config.vault_schema;
  if (name === undefined || /^[a-z_][a-z\d_]{0,62}$/.test(name)) return name;
  throw new RirekiError(
    'config',
    'vault_schema must be a name of at most 63 lower-case letters, digits and _, such as rireki_vault.',
  );
}
