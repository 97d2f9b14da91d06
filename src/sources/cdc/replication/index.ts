import { RirekiError } from '../../../model/errors.ts';
import type { ReplicationSettings } from '../../../model/settings.ts';
import { positionOf, type Stream, type StreamContext } from '../events/stream.ts';
import { checkedTable, checkServer } from './checks.ts';
import { dropPublication, ensurePublication } from './publication.ts';
import { LogReader, type Position } from './reader.ts';
import { type Driver, lsnNumber, Server } from './server.ts';
import { defaultName, Slot } from './slot.ts';

function namesOf(settings: ReplicationSettings, table: string) {
  const slot = settings.slot ?? defaultName(table);
  return { slot, publication: settings.publication ?? slot };
}

/** Brings the slot to the stored position. Gives none if the table must start from an extract. */
async function resume(slot: Slot, { table, position, notice }: StreamContext): Promise<Position | undefined> {
  const found = positionOf<Position>(position, 'lsn');
  const stored = found?.slot === slot.name ? found : undefined;
  if (stored && (await slot.pending.state())?.position === lsnNumber(stored.lsn)) await slot.settle();
  else await slot.pending.drop();
  const state = await slot.state();
  if (!state) {
    if (found)
      notice(`${table}: there is no slot ${slot.name}. A new extract will show the net effect of what was missed.`);
    return undefined;
  }
  if (!stored) {
    throw new RirekiError(
      'config',
      `The source already has a slot ${slot.name}, which this history has never read. ` +
        'If another history reads it, set replication.slot to a new name; if none does, remove it with follow --drop.',
    );
  }
  if (state.isLost) {
    throw new RirekiError(
      'guard',
      `The source has removed log that the slot ${slot.name} had not read (see max_slot_wal_keep_size). ` +
        'Run follow --drop to start again from a new extract.',
    );
  }
  if (state.position < lsnNumber(stored.lsn)) await slot.advance(lsnNumber(stored.lsn));
  return stored;
}

export async function openReplication(
  settings: ReplicationSettings,
  driver: Driver,
  context: StreamContext,
): Promise<Stream> {
  const names = namesOf(settings, context.table);
  const server = await Server.connect(driver);
  try {
    await checkServer(server);
    const table = await checkedTable(server, settings.table, context.key);
    const slot = await Slot.hold(server, names.slot);
    const position = await resume(slot, context);
    // The log is decoded by the catalog of its own time, so the publication must be older than the slot.
    if (!position) await ensurePublication(server, names.publication, table);
    return new LogReader({ server, slot, table, publication: names.publication, context }, position);
  } catch (error) {
    await server.close();
    throw error;
  }
}

/** Removes what following made in the source, and says what that was. */
export async function dropReplication(settings: ReplicationSettings, driver: Driver, table: string): Promise<string[]> {
  const names = namesOf(settings, table);
  const server = await Server.connect(driver);
  try {
    const slot = await Slot.hold(server, names.slot);
    const hadSlot = [await slot.pending.drop(), await slot.drop()].includes(true);
    const hadPublication = await dropPublication(server, names.publication);
    return [
      ...(hadSlot ? [`slot ${names.slot}`] : []),
      ...(hadPublication ? [`publication ${names.publication}`] : []),
    ];
  } finally {
    await server.close();
  }
}
