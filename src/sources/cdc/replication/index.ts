/**
 * This folder reads PostgreSQL's write-ahead log through a logical replication slot. `openSlot` returns a reader for
 * all the tables of one slot, and `leaveSlot` removes what following a table made in the source.
 */
import { RirekiError } from '../../../model/errors.ts';
import { lsnNumber, lsnText } from '../log/position.ts';
import type { Receiver } from '../log/reader.ts';
import type { TableToFollow } from '../log/table.ts';
import { checkServer } from './checks.ts';
import type { Position } from './position.ts';
import { Publication } from './publication.ts';
import { SlotReader } from './reader.ts';
import { type Driver, Server } from './server.ts';
import { Slot } from './slot.ts';
import { SlotTable, type Source } from './table.ts';
import { catalogEntries } from './table-state.ts';

export interface SlotAddress {
  driver: Driver;
  slot: string;
  publication: string;
}

export interface SlotContext extends Pick<Source, 'signal' | 'notice'> {
  tables: TableToFollow<Position>[];
  /** These are the positions of the slot's tables that are not being followed now. The slot keeps their changes. */
  others: Position[];
  receiver: Receiver;
}

/** Compares the slot with the stored positions. A table whose changes the slot no longer has gets a new extract. */
async function resume({ server, slot }: Source, tables: SlotTable[], others: Position[]): Promise<void> {
  for (const table of tables) {
    if (table.position?.isDropped) table.startAgain('there is no slot for it since follow --drop');
    if (table.position?.slot !== slot.name) table.startAgain(`it has not read the slot ${slot.name} before`);
  }
  const positions = [...tables.flatMap(({ position }) => position ?? []), ...others];
  const pending = await slot.pending.state();
  if (positions.some(({ lsn }) => lsnNumber(lsn) === pending?.position)) await slot.settle();
  else await slot.pending.drop();
  const state = await slot.state();
  const emptied = tables.filter(({ wanted }) => !wanted.position && wanted.hasNewUndo);
  for (const table of emptied) table.announceExtract('every load of its changes was undone');
  if (state && !positions.length && !emptied.length) {
    throw new RirekiError(
      'config',
      `The source already has a slot ${slot.name}, which this history has never read. ` +
        'If another history reads it, set replication.slot to a new name; if none does, remove it with follow --drop.',
    );
  }
  if (state?.isLost) {
    throw new RirekiError(
      'guard',
      `The source has removed log that the slot ${slot.name} had not read (see max_slot_wal_keep_size). ` +
        "Run follow --drop for all of the slot's tables, to start again from new extracts.",
    );
  }
  const end = await server.logEnd();
  for (const table of tables) {
    const { position, lsn } = table;
    if (!position || lsn === undefined) continue;
    if (!state) table.startAgain(`there is no slot ${slot.name}, so changes may have been missed`);
    else if (lsn > end.lsn)
      table.startAgain("the source's log ends before the stored position, as after a restore of the source");
    else if (lsn < state.position) {
      table.position = { ...position, lsn: lsnText(state.position), nextSequence: undefined };
      await table.resync(
        `the slot ${slot.name} is at ${lsnText(state.position)}, but the history holds its changes only up to ${position.lsn}, as after a restore or an undo`,
      );
    } else if (table.wanted.hasNewUndo) await table.resync('a load of its changes was undone');
  }
}

export async function openSlot(address: SlotAddress, context: SlotContext): Promise<SlotReader> {
  const { signal, notice, others, receiver } = context;
  const server = await Server.connect(address.driver);
  try {
    const version = await checkServer(server);
    const slot = await Slot.hold(server, address.slot);
    const publication = new Publication(server, address.publication);
    await publication.upgrade();
    const source = { server, version, slot, publication, signal, notice };
    const tables = context.tables.map((table) => new SlotTable(source, table));
    await resume(source, tables, others);
    const reader = new SlotReader(source, receiver, tables, others);
    await reader.check();
    await reader.acknowledge();
    return reader;
  } catch (error) {
    await server.close();
    throw error;
  }
}

/**
 * Takes a table out of its publication, or removes the slot and the publication if no table is `staying`. Tables are
 * named as the user wrote them. `record` runs while no `follow` can. Returns what was removed.
 */
export async function leaveSlot(
  address: SlotAddress,
  { leaving, staying, record }: { leaving: string; staying: string[]; record(): Promise<void> },
): Promise<string[]> {
  const server = await Server.connect(address.driver);
  try {
    const slot = await Slot.hold(server, address.slot);
    const publication = new Publication(server, address.publication);
    const removed = [];
    if (staying.length) {
      const [own, ...others] = await catalogEntries(server, [leaving, ...staying], publication.name);
      const isNeeded = others.some((other) => other?.state.id === own?.state.id);
      if (own && !isNeeded && (await publication.remove(own.state.id)))
        removed.push(`table ${own.state.name} from the publication ${publication.name}`);
    } else {
      if ([await slot.pending.drop(), await slot.drop()].includes(true)) removed.push(`slot ${slot.name}`);
      if (await publication.drop()) removed.push(`publication ${publication.name}`);
    }
    await record();
    return removed;
  } finally {
    await server.close();
  }
}
