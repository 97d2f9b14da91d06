import { existsSync } from 'node:fs';
import { RirekiError } from '../model/errors.ts';
import { splitPath } from '../model/locations.ts';
import { isConnectionString } from '../model/secrets.ts';
import type { Engine, EngineOptions } from '../sql/engine.ts';
import type { SourceEngine } from '../sql/source.ts';

/** Refuses another tool's connection string, which would become the name of a DuckDB file, password and all. */
function refuseConnectionString(database: string): void {
  if (!isConnectionString(database) || existsSync(database)) return;
  throw new RirekiError(
    'usage',
    'The database is given as a kind of connection string that Rireki does not read. Write it as a URL, such as postgres://user@host:5432/database, or name a DuckDB file.',
  );
}

const isSqlite = (database: string) => /^sqlite:/i.test(database);
export const isMysql = (database: string) => /^(mysql|mariadb):\/\//i.test(database);

/** Each driver is imported only when its engine is used. */
export async function openEngine(database: string, options: EngineOptions): Promise<Engine> {
  if (isSqlite(database) || isMysql(database)) {
    const name = isSqlite(database) ? 'SQLite' : 'MySQL';
    throw new RirekiError('usage', `${name} can be read as a source, with --source-db, but it cannot keep a history.`);
  }
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(database)?.[1]?.toLowerCase();
  switch (scheme) {
    case undefined:
      refuseConnectionString(database);
      return (await import('../engines/duckdb/index.ts')).openDuckDb(database, options);
    case 'postgres':
    case 'postgresql':
      return (await import('../engines/postgres/index.ts')).openPostgres(database, options);
    case 'bigquery':
      return (await import('../engines/bigquery/index.ts')).openBigQuery(database, options);
    case 'trino':
      return (await import('../engines/trino/index.ts')).openTrino(database, options);
    default:
      throw new RirekiError(
        'usage',
        `Rireki has no engine for ${scheme}://. Name a DuckDB file, or a postgres://, bigquery:// or trino:// URL.`,
      );
  }
}

/** Opens a database in order to read tables and queries from it. Any engine can be a source. */
export async function openSource(database: string, options: EngineOptions): Promise<SourceEngine> {
  if (isSqlite(database))
    return (await import('../engines/sqlite/index.ts')).openSqlite(splitPath(database).path, options);
  if (isMysql(database)) return (await import('../engines/mysql/index.ts')).openMysql(database, options);
  return openEngine(database, options);
}
