/** Sorts one batch of the log's messages by table, and gives each change its time and sequence. */
import { isDeepStrictEqual } from 'node:util';
import { RirekiError, required } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import { isKey } from './checks.ts';
import { CHANGES_IN_A_TRANSACTION, type EventRow, eventRows, type PlacedChange } from './events.ts';
import { type Attribute, parseMessage, type Relation, type RowChange, type Transaction } from './pgoutput.ts';
import { isInExtract, type Position, timeKeeper } from './position.ts';
import { lsnNumber, lsnText, type Server } from './server.ts';
import type { FollowedTable } from './table.ts';

/**
 * A part is a run of one table's changes during which its columns stayed the same. Each part is stored as a load of its
 * own.
 */
export interface Part {
  id: string;
  attributes: Attribute[];
  /** Whether some of its changes share a sequence, and so count only by their net effect. */
  needsNetEffect: boolean;
  /**
   * This is the table's position once the part is stored. The last part of a batch has none, and takes the batch's
   * position.
   */
  position?: Position;
  /** The changes that have not yet been written to the work table. */
  waiting: PlacedChange[];
}

/** Every transaction that committed before `start` has been read. */
type OpenTransaction = Transaction & { start: bigint };

const ROWS_GAINED = { insert: 1, update: 0, delete: -1 };

/** Collects the changes of one table within a batch. */
export class TableChanges {
  readonly table: FollowedTable;
  readonly parts: Part[] = [];
  /** Set if a change cannot be read. The parts hold what came before it. */
  refusal?: RirekiError;
  private readonly from: Position;
  private readonly timeOf: (transaction: Transaction) => bigint;
  private rows?: number;
  private relation?: Relation;
  private hasPartialOldRows = false;
  private namesRowsByKey = true;
  private transaction?: OpenTransaction;
  private micros = '';
  private sequence = 0n;
  private firstUnstored = 0n;
  /** While changes hold their whole old rows, they share this sequence, so that they count by their net effect. */
  private shared?: string;

  constructor(table: FollowedTable) {
    this.table = table;
    this.from = required(table.position, 'a position');
    this.timeOf = timeKeeper(this.from, table.wanted.resyncs);
    this.rows = this.from.rows;
    this.firstUnstored = BigInt(this.from.nextSequence ?? lsnNumber(this.from.lsn) * CHANGES_IN_A_TRANSACTION);
  }

  /** Returns the id of the table that the position was stored for. Another table may since have taken its name. */
  get relationId(): number {
    return this.from.table?.id ?? this.table.checked.id;
  }

  /** Returns the table's position once every transaction before `lsn` is stored. */
  positionAt(lsn: bigint, micros?: bigint): Position {
    if (lsn < lsnNumber(this.from.lsn)) return this.from;
    const { extractLsn, nextSequence, time } = this.from;
    return {
      ...this.from,
      lsn: lsnText(lsn),
      time: micros === undefined ? time : String(micros),
      extractLsn: extractLsn && lsn < lsnNumber(extractLsn) ? extractLsn : undefined,
      nextSequence: nextSequence && lsn * CHANGES_IN_A_TRANSACTION < BigInt(nextSequence) ? nextSequence : undefined,
      rows: this.rows,
    };
  }

  /** A partition's changes come under its root's name, but their old rows follow the partition's own replica identity. */
  describe({ id, isFull }: Relation): void {
    const partitions = [this.from.table?.partitions, this.table.checked.entry.state.partitions];
    if (!isFull && partitions.some((ids) => ids && id in ids)) this.hasPartialOldRows = true;
  }

  private endPart({ start }: OpenTransaction, sequence: bigint): void {
    const part = this.parts.at(-1);
    if (part) part.position ??= { ...this.positionAt(start), rows: this.rows, nextSequence: String(sequence) };
  }

  private useRelation(transaction: OpenTransaction, relation: Relation, sequence: bigint): void {
    if (!isDeepStrictEqual(relation.attributes, this.relation?.attributes)) {
      this.endPart(transaction, sequence);
      const id = `${this.parts.length} ${this.table.wanted.name}`;
      this.parts.push({ id, attributes: relation.attributes, needsNetEffect: false, waiting: [] });
      this.shared = undefined;
    }
    this.relation = relation;
    this.namesRowsByKey =
      relation.isFull || isKey(this.table.wanted.settings, this.table.checked.key, relation.identity);
  }

  add(transaction: OpenTransaction, relation: Relation, change: RowChange): void {
    if (transaction !== this.transaction) {
      this.transaction = transaction;
      this.micros = String(this.timeOf(transaction));
      this.sequence = transaction.commit * CHANGES_IN_A_TRANSACTION;
      this.shared = undefined;
    }
    const sequence = this.sequence++;
    // A table that has been replaced may live on under another name, and its later changes are not ours.
    const isReplaced = relation.id !== this.table.checked.id && relation.name !== this.from.table?.name;
    if (sequence < this.firstUnstored || isReplaced || this.refusal) return;
    if (relation !== this.relation) this.useRelation(transaction, relation, sequence);
    const { action, before, after } = change;
    const part = required(this.parts.at(-1), 'a part');
    if (!this.namesRowsByKey && (action === 'update' || action === 'delete')) {
      this.endPart(transaction, sequence);
      this.refusal = new RirekiError(
        'bad_input',
        `The commit at ${lsnText(transaction.commit)} names a changed row of ${relation.name} by ${relation.identity.join(', ')}, which is not the key, ` +
          `because the table had another replica identity then. Run follow ${this.table.wanted.name} --drop to start again from a new extract.`,
      );
      return;
    }
    const canShare = relation.isFull && !this.hasPartialOldRows && action !== 'truncate';
    if (canShare && this.shared) part.needsNetEffect = true;
    this.shared = canShare ? (this.shared ?? String(sequence)) : undefined;
    part.waiting.push({ action, before, after, micros: this.micros, sequence: this.shared ?? String(sequence) });
    if (this.rows !== undefined && !isInExtract(this.from, transaction))
      this.rows = action === 'truncate' ? 0 : this.rows + ROWS_GAINED[action];
  }
}

export class Decoder {
  readonly tables: TableChanges[];
  messages = 0;
  /** Whether there was a change of any published table, followed or not. */
  hasChanges = false;
  /** The end and the time of the last commit that was read. */
  last?: { lsn: bigint; micros: bigint };
  /** This is true if decoding stopped at a transaction that is in the log but is not yet visible in the source. */
  isHeldBack = false;
  private readonly server: Server;
  private readonly byRelation = new Map<number, TableChanges[]>();
  private readonly relations = new Map<number, Relation>();
  private transaction?: OpenTransaction;

  constructor(server: Server, tables: FollowedTable[]) {
    this.server = server;
    this.tables = tables.map((table) => new TableChanges(table));
    for (const each of this.tables)
      this.byRelation.set(each.relationId, [...(this.byRelation.get(each.relationId) ?? []), each]);
  }

  private take(data: Cell | undefined, isVisible: (xid: number) => boolean): void {
    const message = parseMessage(Buffer.from(String(data), 'hex'));
    this.messages++;
    if (message.kind === 'begin') {
      this.isHeldBack = !isVisible(message.transaction.xid);
      this.transaction = { ...message.transaction, start: this.last?.lsn ?? 0n };
    } else if (message.kind === 'commit') {
      this.last = { lsn: message.end, micros: required(this.transaction, 'a transaction').micros };
    } else if (message.kind === 'relation') {
      this.relations.set(message.relation.id, message.relation);
      for (const table of this.tables) table.describe(message.relation);
    } else if (message.kind === 'change') {
      this.hasChanges = true;
      for (const id of message.relationIds) {
        for (const [at, table] of (this.byRelation.get(id) ?? []).entries()) {
          // Tuples are converted in place, so a second history of one table needs its own.
          const change = at ? structuredClone(message.change) : message.change;
          table.add(
            required(this.transaction, 'a transaction'),
            required(this.relations.get(id), 'a relation'),
            change,
          );
        }
      }
    }
  }

  /**
   * Decodes the rows of `Slot.peek`. It stops before a transaction that is not yet visible, such as one that waits for
   * a synchronous standby. If that transaction were stored now, a re-sync could still miss it, and would then overrule
   * it.
   */
  async *rows(batches: AsyncIterable<Cell[][]>, isVisible: (xid: number) => boolean): AsyncIterable<EventRow[]> {
    for await (const rows of batches) {
      for (const [data] of rows) if (!this.isHeldBack) this.take(data, isVisible);
      for (const { table, parts } of this.tables) {
        for (const { id, attributes, waiting } of parts) {
          if (waiting.length)
            yield await eventRows(this.server, await table.layoutOf(attributes), id, waiting.splice(0));
        }
      }
      if (this.isHeldBack) return;
    }
  }
}
