/** Decides which replication slot serves which tables. */
import { RirekiError, required } from '../../model/errors.ts';
import type { ReplicationSettings } from '../../model/settings.ts';
import { leaveSlot } from '../../sources/cdc/replication/index.ts';
import { type Position, parsePosition } from '../../sources/cdc/replication/position.ts';
import type { Driver } from '../../sources/cdc/replication/server.ts';
import { defaultName } from '../../sources/cdc/replication/slot.ts';
import type { Session } from '../session.ts';
import { formerPositions, savePositions, storedPositions } from './positions.ts';

export interface SlotGroup {
  database: string;
  slot: string;
  publication: string;
  /** The tables that are to be followed. */
  tables: string[];
}

export async function postgresDriver(url: string): Promise<Driver> {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new RirekiError('config', 'replication.database must be a postgres:// or a mysql:// URL.');
  return (await import('../../engines/postgres/driver.ts')).driverFor(url);
}

export function replicationOf(session: Session, name: string): ReplicationSettings {
  return required(session.configured(name).source?.replication, 'a replicated table');
}

/** Returns the config's replicated tables, with their definitions and positions if they have been loaded. */
export async function replicatedTables(session: Session) {
  const names = Object.keys(session.config.tables ?? {}).filter((name) => session.configured(name).source?.replication);
  const reading = session.read(async (workspace, catalog) => {
    const positions = await storedPositions(
      workspace,
      names.flatMap((name) => catalog.find(name) ?? []),
    );
    const former = await formerPositions(workspace, catalog.exists ? names.filter((name) => !positions.has(name)) : []);
    const tables = names.map((name) => {
      const definition = catalog.find(name);
      const stored = definition && positions.get(definition.name);
      return {
        name,
        ...replicationOf(session, name),
        definition,
        stored,
        position: parsePosition(stored?.position),
        former: parsePosition(former.get(name)),
      };
    });
    return { catalog, tables };
  });
  return reading.finally(() => session.release());
}

export type ReplicatedTable = Awaited<ReturnType<typeof replicatedTables>>['tables'][number];

/** Returns the tables outside the group whose unread changes the group's slot must keep. */
export function othersOn(group: SlotGroup, all: ReplicatedTable[]): (ReplicatedTable & { position: Position })[] {
  return all.flatMap(({ position, ...table }) => {
    const isOnSlot = table.database === group.database && position?.slot === group.slot && !position.isDropped;
    return isOnSlot && (table.slot ?? group.slot) === group.slot && !group.tables.includes(table.name)
      ? { ...table, position }
      : [];
  });
}

/**
 * Chooses a table's slot. A table keeps the slot that it has. A new table joins the slot of other tables with the same
 * database and publication. If there is none, all such new tables get one slot, named after the first of them. A slot
 * that release 0.1 made for one table is never shared, because that table may have a `follow` of its own.
 */
function slotOf(table: ReplicatedTable, wanted: ReplicatedTable[], all: ReplicatedTable[]): string {
  const current = ({ position }: ReplicatedTable) => (position?.isDropped ? undefined : position?.slot);
  const canShare = (other: ReplicatedTable) =>
    other.database === table.database && other.publication === table.publication && !other.slot;
  const host = [...wanted, ...all].find((other) => canShare(other) && current(other) && other.position?.isShared);
  const first = wanted.find((other) => canShare(other) && !current(other)) ?? table;
  // A dropped history may have left a slot that is named after another table, and that slot must not be forgotten.
  const leftBehind = first.former?.isShared ? first.former.slot : undefined;
  return table.slot ?? current(table) ?? host?.position?.slot ?? leftBehind ?? defaultName(first.name);
}

export function slotGroups(names: string[], all: ReplicatedTable[]): SlotGroup[] {
  const wanted = all.filter(({ name }) => names.includes(name));
  const groups: SlotGroup[] = [];
  for (const table of wanted) {
    const slot = slotOf(table, wanted, all);
    const { name, database, publication = slot } = table;
    const group = groups.find((each) => each.database === database && each.slot === slot);
    if (group && group.publication !== publication) {
      throw new RirekiError(
        'config',
        `${group.tables[0]} and ${name} share the slot ${slot}, and so need the same replication.publication. Change that, or set replication.slot for one of them.`,
      );
    }
    if (group) group.tables.push(name);
    else groups.push({ database, slot, publication, tables: [name] });
  }
  return groups;
}

/** Stops keeping a table's changes in its source. The slot and the publication go with their last table. */
export async function dropFromSlot(session: Session, name: string): Promise<string[]> {
  const { tables } = await replicatedTables(session);
  const group = required(slotGroups([name], tables)[0], 'a slot');
  const { table, stored, position } = required(
    tables.find((each) => each.name === name),
    'a table',
  );
  const staying = othersOn(group, tables).map((other) => other.table);
  async function record() {
    if (!stored || !position) return;
    const dropped = { ...stored, position: JSON.stringify({ ...position, isDropped: true }) };
    await savePositions(session, new Map([[name, dropped]])).finally(() => session.release());
  }
  return leaveSlot({ ...group, driver: await postgresDriver(group.database) }, { leaving: table, staying, record });
}
