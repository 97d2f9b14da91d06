import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../../model/errors.ts';
import { lsnNumber, lsnText } from '../log/position.ts';
import { Server } from './server.ts';

const SLOT_NAME = /^[a-z0-9_]{1,56}$/;
const PENDING = '__first';
const AHEAD = '__ahead';
const LOCK_ATTEMPTS = 25;
const LOCK_RETRY_MILLISECONDS = 200;

/** A slot and its publication are named after the first table that they serve. */
export function defaultName(table: string): string {
  const name = `rireki_${table}`;
  if (SLOT_NAME.test(name)) return name;
  const digest = createHash('sha256').update(table).digest('hex').slice(0, 8);
  return `${name
    .toLowerCase()
    .replace(/[^a-z0-9_]/g, '')
    .slice(0, 47)}_${digest}`;
}

/**
 * An exported snapshot shows the database exactly as it stood at one place in its log. Other sessions can read it until
 * it is closed.
 */
export interface ExportedSnapshot {
  name: string;
  lsn: bigint;
  /** The server's clock just after it was taken. */
  micros: bigint;
  close(): Promise<void>;
}

/** A replication slot makes the source keep its log from the slot's position on. */
export class Slot {
  readonly name: string;
  private readonly server: Server;

  private constructor(server: Server, name: string) {
    this.server = server;
    this.name = name;
  }

  /** Locks the slot until the connection ends. It retries, as a reader that was just killed keeps its lock for a moment. */
  static async hold(server: Server, name: string): Promise<Slot> {
    if (!SLOT_NAME.test(name)) {
      throw new RirekiError(
        'config',
        `The slot's name ${name} may have at most 56 characters, all of them a-z, 0-9 or _.`,
      );
    }
    for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
      const { is_held } = await server.row('select pg_try_advisory_lock(hashtextextended($1, 0)) as is_held', [
        `rireki slot ${name}`,
      ]);
      if (is_held === 't') return new Slot(server, name);
      await setTimeout(LOCK_RETRY_MILLISECONDS);
    }
    throw new RirekiError(
      'busy',
      `Another follow is reading the slot ${name}. Stop it, or set replication.slot to another name.`,
    );
  }

  /**
   * The pending slot is created in order to get a snapshot. It is safe to drop, unless a table's stored position is
   * exactly the pending slot's.
   */
  get pending(): Slot {
    return new Slot(this.server, this.name + PENDING);
  }

  async state(): Promise<{ position: bigint; heldBytes: number; isLost: boolean } | undefined> {
    const [slot] = await this.server.rows(
      `select confirmed_flush_lsn, pg_current_wal_lsn() - restart_lsn as held, wal_status,
         database = current_database() and plugin = 'pgoutput' as fits
       from pg_replication_slots where slot_name = $1`,
      [this.name],
    );
    if (!slot) return undefined;
    if (slot.fits !== 't') {
      throw new RirekiError('config', `The slot ${this.name} serves another database or plugin. Name another slot.`);
    }
    const position = lsnNumber(slot.confirmed_flush_lsn ?? '0/0');
    return { position, heldBytes: Number(slot.held), isLost: slot.wal_status === 'lost' };
  }

  /** Creates the slot. A temporary one goes when its snapshot is closed. */
  async create({ isTemporary }: { isTemporary: boolean }, signal: AbortSignal): Promise<ExportedSnapshot> {
    const creator = await Server.connect(this.server.driver, { replication: 'database' });
    try {
      const { pid } = await creator.row('select pg_backend_pid() as pid');
      // Creating a slot waits for every open transaction that has written.
      const cancel = () => this.server.rows('select pg_cancel_backend($1)', [pid]).catch(() => undefined);
      signal.throwIfAborted();
      signal.addEventListener('abort', cancel);
      const { snapshot_name, consistent_point } = await creator
        .row(
          `CREATE_REPLICATION_SLOT "${this.name}" ${isTemporary ? 'TEMPORARY ' : ''}LOGICAL pgoutput EXPORT_SNAPSHOT`,
        )
        .finally(() => signal.removeEventListener('abort', cancel));
      const { micros } = await this.server.logEnd();
      return {
        name: String(snapshot_name),
        lsn: lsnNumber(String(consistent_point)),
        micros,
        close: () => creator.close(),
      };
    } catch (error) {
      await creator.close();
      throw error;
    }
  }

  /**
   * Makes a temporary copy of the slot and advances it to `position`. Some tables can then read on while the slot
   * itself stays behind for others.
   */
  async copyAt(position: bigint): Promise<Slot> {
    const copy = new Slot(this.server, this.name + AHEAD);
    if (!(await copy.state()))
      await this.server.rows('select pg_copy_logical_replication_slot($1, $2, true)', [this.name, copy.name]);
    await copy.advance(position);
    return copy;
  }

  /** Replaces the pending slot with a permanent one, once an extract from its snapshot is stored. */
  async settle(): Promise<void> {
    if (!(await this.state())) {
      await this.server.rows('select pg_copy_logical_replication_slot($1, $2, false)', [this.pending.name, this.name]);
    }
    await this.pending.drop();
  }

  /**
   * Returns a query that reads whole transactions, up to `end` or to about `size` messages. It does not advance the
   * slot.
   */
  peek(publication: string, end: bigint, size: number): string {
    const [slot, names] = [this.name, this.server.name(publication)].map((value) => this.server.text(value));
    return `select encode(data, 'hex') as data from pg_logical_slot_peek_binary_changes(
      ${slot}, '${lsnText(end)}', ${size}, 'proto_version', '1', 'publication_names', ${names})`;
  }

  /** Lets the source forget its log before `position`. It does nothing if the slot is already past that. */
  async advance(position: bigint): Promise<void> {
    await this.server.rows(
      'select pg_replication_slot_advance(slot_name, $2) from pg_replication_slots where slot_name = $1 and confirmed_flush_lsn < $2',
      [this.name, lsnText(position)],
    );
  }

  /**
   * Ends the session of a reader that was killed while it created this slot. That session would wait for as long as any
   * transaction is open.
   */
  private async endCreator(): Promise<void> {
    const ending = 'select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = $1 and active';
    for (let attempt = 0; attempt < LOCK_ATTEMPTS && (await this.server.rows(ending, [this.name])).length; attempt++) {
      await setTimeout(LOCK_RETRY_MILLISECONDS);
    }
  }

  /** Drops the slot, and returns whether it existed. */
  async drop(): Promise<boolean> {
    if (!(await this.state())) return false;
    if (this.name.endsWith(PENDING)) await this.endCreator();
    await this.server.rows(
      'select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1',
      [this.name],
    );
    return true;
  }
}
