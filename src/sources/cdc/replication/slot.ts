import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { RirekiError } from '../../../model/errors.ts';
import { lsnNumber, lsnText, Server } from './server.ts';

const SLOT_NAME = /^[a-z0-9_]{1,56}$/;
const PENDING = '__first';
const LOCK_ATTEMPTS = 25;
const LOCK_RETRY_MILLISECONDS = 200;

/** For a table's slot and publication. */
export function defaultName(table: string): string {
  const name = `rireki_${table}`;
  if (SLOT_NAME.test(name)) return name;
  const digest = createHash('sha256').update(table).digest('hex').slice(0, 8);
  return `${name
    .toLowerCase()
    .replace(/[^a-z0-9_]/g, '')
    .slice(0, 47)}_${digest}`;
}

/** A replication slot: the source keeps its log from the slot's position on. */
export class Slot {
  readonly name: string;
  private readonly server: Server;

  private constructor(server: Server, name: string) {
    this.server = server;
    this.name = name;
  }

  /** Holds the slot until the connection ends. A reader that was just killed may take a moment to let go. */
  static async hold(server: Server, name: string): Promise<Slot> {
    if (!SLOT_NAME.test(name)) {
      throw new RirekiError('config', `The slot's name ${name} must be at most 56 of a-z, 0-9 and _.`);
    }
    for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
      const { is_held } = await server.row('select pg_try_advisory_lock(hashtextextended($1, 0)) as is_held', [
        `rireki slot ${name}`,
      ]);
      if (is_held === 't') return new Slot(server, name);
      await setTimeout(LOCK_RETRY_MILLISECONDS);
    }
    throw new RirekiError('busy', `Another follow is reading the slot ${name}. Stop it, or name another slot.`);
  }

  /** What the slot is called until its first extract is stored. One of this name is safe to throw away. */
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

  /** Makes the slot, and runs `read` with a snapshot in which the database stands just where the slot starts. */
  async create<T>(signal: AbortSignal, read: (snapshot: string, position: bigint) => Promise<T>): Promise<T> {
    const maker = await Server.connect(this.server.driver, { replication: 'database' });
    try {
      const { pid } = await maker.row('select pg_backend_pid() as pid');
      // Making a slot waits for every open transaction that has written.
      const cancel = () => this.server.rows('select pg_cancel_backend($1)', [pid]).catch(() => undefined);
      signal.throwIfAborted();
      signal.addEventListener('abort', cancel);
      const { snapshot_name, consistent_point } = await maker
        .row(`CREATE_REPLICATION_SLOT "${this.name}" LOGICAL pgoutput EXPORT_SNAPSHOT`)
        .finally(() => signal.removeEventListener('abort', cancel));
      return await read(String(snapshot_name), lsnNumber(String(consistent_point)));
    } finally {
      await maker.close();
    }
  }

  /** Gives the pending slot its own name. */
  async settle(): Promise<void> {
    if (!(await this.state())) {
      await this.server.rows('select pg_copy_logical_replication_slot($1, $2, false)', [this.pending.name, this.name]);
    }
    await this.pending.drop();
  }

  /** A query for whole transactions, until `end` or about `size` messages. It leaves the slot where it is. */
  peek(publication: string, end: bigint, size: number): string {
    const [slot, names] = [this.name, this.server.name(publication)].map((value) => this.server.text(value));
    return `select encode(data, 'hex') as data from pg_logical_slot_peek_binary_changes(
      ${slot}, '${lsnText(end)}', ${size}, 'proto_version', '1', 'publication_names', ${names})`;
  }

  async advance(position: bigint): Promise<void> {
    await this.server.rows('select pg_replication_slot_advance($1, $2)', [this.name, lsnText(position)]);
  }

  /** The session that a killed reader left making this slot would wait for as long as any transaction stays open. */
  private async endMaker(): Promise<void> {
    const ending = 'select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = $1 and active';
    for (let attempt = 0; attempt < LOCK_ATTEMPTS && (await this.server.rows(ending, [this.name])).length; attempt++) {
      await setTimeout(LOCK_RETRY_MILLISECONDS);
    }
  }

  /** Gives whether there was one. */
  async drop(): Promise<boolean> {
    if (!(await this.state())) return false;
    if (this.name.endsWith(PENDING)) await this.endMaker();
    await this.server.rows(
      'select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1',
      [this.name],
    );
    return true;
  }
}
