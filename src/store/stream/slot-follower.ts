import { RirekiError, required } from '../../model/errors.ts';
import type { LogReader } from '../../sources/cdc/log/reader.ts';
import { openSlot } from '../../sources/cdc/replication/index.ts';
import type { Position } from '../../sources/cdc/replication/position.ts';
import { defaultName } from '../../sources/cdc/replication/slot.ts';
import type { Session } from '../session.ts';
import type { Follower } from './batch.ts';
import { type LogContext, LogFollower, type LogOptions } from './log-follower.ts';
import {
  othersOn,
  postgresDriver,
  type ReplicatedTable,
  replicatedTables,
  replicationOf,
  type SlotGroup,
  slotGroups,
} from './slots.ts';

/** Follows all the tables of one replication slot. */
class SlotFollower extends LogFollower {
  private group: SlotGroup;

  constructor(session: Session, group: SlotGroup, options: LogOptions) {
    super(session, group.tables, options);
    this.group = group;
  }

  protected isOwn({ slot }: Position): boolean {
    return slot === this.group.slot;
  }

  protected async connect(context: LogContext, all: ReplicatedTable[]): Promise<LogReader> {
    const own = all.filter(({ name }) => this.tables.includes(name));
    const others = othersOn({ ...this.group, tables: this.tables }, all).map(({ position }) => position);
    const address = { ...this.group, driver: await postgresDriver(this.group.database) };
    try {
      return await openSlot(address, { ...context, others });
    } catch (error) {
      const areJoining = others.length && own.every(({ slot, position }) => !slot && position?.slot !== address.slot);
      if (!areJoining || !(error instanceof RirekiError) || error.code !== 'busy') throw error;
      return this.openOwnSlot();
    }
  }

  /** New tables that are followed by a process of their own cannot join a slot that another process is reading. */
  private openOwnSlot(): Promise<LogReader> {
    const first = required(this.tables[0], 'a table');
    const [busy, slot] = [this.group.slot, defaultName(first)];
    if (slot === busy) throw new RirekiError('busy', `Another follow is reading the slot ${busy}. Stop it first.`);
    this.session.notice(
      `${first}: another follow is reading the slot ${busy}, so this one will make the slot ${slot}.`,
    );
    this.group = { ...this.group, slot, publication: replicationOf(this.session, first).publication ?? slot };
    return this.open();
  }
}

/** Returns one follower for each slot that these replicated tables use. */
export async function slotFollowers(session: Session, names: string[], options: LogOptions): Promise<Follower[]> {
  const { tables } = await replicatedTables(session);
  return slotGroups(names, tables).map((group) => new SlotFollower(session, group, options));
}
