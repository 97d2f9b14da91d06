import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { Stream, StreamContext } from '../../sources/cdc/events/stream.ts';
import { isMysql } from '../engines.ts';
import type { Session } from '../session.ts';

export function hasStream({ source }: TableSettings): boolean {
  return Boolean(source?.kafka ?? source?.replication);
}

export function readsBinlog({ source }: TableSettings): boolean {
  return isMysql(source?.replication?.database ?? '');
}

export function noStream(table: string): RirekiError {
  return new RirekiError(
    'config',
    `${table} has no stream to follow. In the config, give it a source with replication: { database, table } or kafka: { brokers, topic }.`,
  );
}

/** Kafka's client is imported only when it is used. */
export async function openStream({ source = {}, input }: TableSettings, context: StreamContext): Promise<Stream> {
  if (!source.kafka) throw noStream(context.table);
  return (await import('../../sources/cdc/kafka/index.ts')).openKafka(source.kafka, input, context);
}

/** Removes what following a table made in its source, and names each thing. */
export async function dropStream(session: Session, table: string): Promise<string[]> {
  const settings = session.configured(table);
  if (!hasStream(settings)) throw noStream(table);
  if (readsBinlog(settings)) return (await import('./binlogs.ts')).dropFromBinlog(session, table);
  return settings.source?.replication ? (await import('./slots.ts')).dropFromSlot(session, table) : [];
}
