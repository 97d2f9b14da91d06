import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Stream, StreamContext } from '../../sources/cdc/events/stream.ts';
import type { Driver } from '../../sources/cdc/replication/server.ts';

export async function postgresDriver(url: string): Promise<Driver> {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new RirekiError('config', 'replication.database must be a postgres:// URL.');
  return (await import('../../engines/postgres/driver.ts')).driverFor(url);
}

export function hasStream({ source }: TableSettings): boolean {
  return Boolean(source?.kafka ?? source?.replication);
}

export function noStream(table: string): RirekiError {
  return new RirekiError(
    'config',
    `${table} has no stream to follow. In the config, give it a source with replication: { database, table } or kafka: { brokers, topic }.`,
  );
}

/** Each reader is imported only when it is used. */
export async function openStream({ source = {}, input }: TableSettings, context: StreamContext): Promise<Stream> {
  const { kafka, replication } = source;
  if (kafka) return (await import('../../sources/cdc/kafka/index.ts')).openKafka(kafka, input, context);
  if (!replication) throw noStream(context.table);
  const { openReplication } = await import('../../sources/cdc/replication/index.ts');
  return openReplication(replication, await postgresDriver(replication.database), context);
}

/** Removes what following a table made in its source, and names each thing. */
export async function dropStream(table: string, settings: TableSettings): Promise<string[]> {
  if (!hasStream(settings)) throw noStream(table);
  const replication = settings.source?.replication;
  if (!replication) return [];
  const { dropReplication } = await import('../../sources/cdc/replication/index.ts');
  return dropReplication(replication, await postgresDriver(replication.database), table);
}
