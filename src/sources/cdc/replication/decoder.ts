/** Sorts one batch of the log's messages by table, and gives each change its time and sequence. */
import { isDeepStrictEqual } from 'node:util';
import { RirekiError, required } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import { type OpenTransaction as Open, TableChanges } from '../log/changes.ts';
import type { EventRow } from '../log/events.ts';
import type { RowChange } from '../log/layout.ts';
import { lsnText } from '../log/position.ts';
import { isKey } from './checks.ts';
import { parseMessage, type Relation, type Transaction } from './pgoutput.ts';
import { type Position, visibilityIn } from './position.ts';
import type { SlotTable } from './table.ts';

type OpenTransaction = Open<Transaction>;

function seenBy(snapshot: string) {
  const isVisible = visibilityIn(snapshot);
  return ({ xid }: Transaction) => isVisible(xid);
}

class SlotChanges extends TableChanges<Position, Transaction> {
  declare readonly table: SlotTable;
  private relation?: Relation;
  private hasPartialOldRows = false;
  private namesRowsByKey = true;

  constructor(table: SlotTable) {
    super(table, seenBy);
  }

  /** Returns the id of the table that the position was stored for. Another table may since have taken its name. */
  get relationId(): number {
    return this.from.table?.id ?? this.table.checked.id;
  }

  /** A partition's changes come under its root's name, but their old rows follow the partition's own replica identity. */
  describe({ id, isFull }: Relation): void {
    const partitions = [this.from.table?.partitions, this.table.checked.entry.state.partitions];
    if (!isFull && partitions.some((ids) => ids && id in ids)) this.hasPartialOldRows = true;
  }

  private useRelation(transaction: OpenTransaction, relation: Relation, sequence: bigint): void {
    if (!isDeepStrictEqual(relation.attributes, this.relation?.attributes))
      this.startPart(transaction, sequence, () => this.table.layoutOf(relation.attributes));
    this.relation = relation;
    this.namesRowsByKey =
      relation.isFull || isKey(this.table.wanted.settings, this.table.checked.key, relation.identity);
  }

  add(transaction: OpenTransaction, relation: Relation, change: RowChange): void {
    const sequence = this.nextSequence(transaction);
    // A table that has been replaced may live on under another name, and its later changes are not ours.
    const isReplaced = relation.id !== this.table.checked.id && relation.name !== this.from.table?.name;
    if (sequence === undefined || isReplaced) return;
    if (relation !== this.relation) this.useRelation(transaction, relation, sequence);
    const { action } = change;
    if (!this.namesRowsByKey && (action === 'update' || action === 'delete')) {
      this.endPart(transaction, sequence);
      this.refusal = new RirekiError(
        'bad_input',
        `The commit at ${lsnText(transaction.commit)} names a changed row of ${relation.name} by ${relation.identity.join(', ')}, which is not the key, ` +
          `because the table had another replica identity then. Run follow ${this.table.wanted.name} --drop to start again from a new extract.`,
      );
      return;
    }
    this.push(transaction, sequence, change, relation.isFull && !this.hasPartialOldRows);
  }
}

export class Decoder {
  readonly tables: SlotChanges[];
  messages = 0;
  /** Whether there was a change of any published table, followed or not. */
  hasChanges = false;
  /** The end and the time of the last commit that was read. */
  last?: { lsn: bigint; micros: bigint };
  /** This is true if decoding stopped at a transaction that is in the log but is not yet visible in the source. */
  isHeldBack = false;
  private readonly byRelation = new Map<number, SlotChanges[]>();
  private readonly relations = new Map<number, Relation>();
  private transaction?: OpenTransaction;

  constructor(tables: SlotTable[]) {
    this.tables = tables.map((table) => new SlotChanges(table));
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
      for (const changes of this.tables) yield* changes.waitingRows();
      if (this.isHeldBack) return;
    }
  }
}
