import { required } from '../../../model/errors.ts';
import type { Cell } from '../../../model/types.ts';
import type { Scratch } from '../../../sql/engine.ts';
import { list, sql } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Events, Shape } from '../events/events.ts';
import { Layout } from './layout.ts';
import { type Attribute, parseMessage, type Tuple } from './pgoutput.ts';
import { lsnText, type Server } from './server.ts';

type EventRow = [op: string, micros: Cell, sequence: Cell, after: Cell, before: Cell, shape: Cell];

/**
 * A sequence is the commit's position, then the change's number. A change's own position would not do: a row can be
 * logged before another transaction deletes its key, and still commit after it.
 */
const CHANGES_IN_A_TRANSACTION = 10n ** 19n;

interface Change {
  op: string;
  micros: string;
  sequence: Cell;
  before?: Tuple;
  after?: Tuple;
}

/** Turns one table's rows and log messages into events. */
export class EventWriter {
  /** Of the last `log`: how many messages it read, how many were our changes, and where its last commit ended. */
  read = { messages: 0, changes: 0, end: 0n };
  private readonly server: Server;
  private readonly tableId: number;
  private readonly layouts = new Map<string, Layout>();
  private readonly shapes = new Map<string, Shape>();
  private current?: { id: string; layout: Layout };

  constructor(server: Server, tableId: number) {
    this.server = server;
    this.tableId = tableId;
  }

  async useColumns(attributes: Attribute[]): Promise<void> {
    const id = JSON.stringify(attributes);
    const layout = this.layouts.get(id) ?? (await Layout.of(this.server, attributes));
    this.layouts.set(id, layout);
    this.current = { id: String([...this.layouts.keys()].indexOf(id)), layout };
    this.shapes.set(this.current.id, layout.shape);
  }

  private async rowsOf(changes: Change[]): Promise<EventRow[]> {
    if (!changes.length) return [];
    const { id, layout } = required(this.current, "a table's columns before its changes");
    await layout.convert(
      this.server,
      changes.flatMap(({ before, after }) => [before, after].filter((tuple) => !!tuple)),
    );
    return changes.map(({ op, micros, sequence, before, after }) => {
      const documents = [
        after ? layout.document(after, before) : null,
        before ? layout.document(before) : null,
      ] as const;
      return [op, micros || null, sequence, ...documents, id];
    });
  }

  async *extract(batches: AsyncIterable<Cell[][]>, signal: AbortSignal): AsyncIterable<EventRow[]> {
    for await (const rows of batches) {
      signal.throwIfAborted();
      yield await this.rowsOf(rows.map((after) => ({ op: 'put', micros: '', sequence: null, after })));
    }
  }

  /** `batches` are those of `Slot.peek`. No change is dated before `notBefore`. */
  async *log(batches: AsyncIterable<Cell[][]> | Cell[][][], notBefore: bigint): AsyncIterable<EventRow[]> {
    const read = { messages: 0, changes: 0, end: 0n };
    this.read = read;
    let micros = '';
    let position = 0n;
    for await (const rows of batches) {
      const changes: Change[] = [];
      for (const [data] of rows) {
        const message = parseMessage(Buffer.from(String(data), 'hex'));
        read.messages++;
        if (message.kind === 'begin') {
          micros = String(message.micros > notBefore ? message.micros : notBefore);
          position = message.commit * CHANGES_IN_A_TRANSACTION;
        } else if (message.kind === 'commit') read.end = message.end;
        else if (message.kind === 'relation' && message.relation === this.tableId) {
          yield await this.rowsOf(changes.splice(0));
          await this.useColumns(message.attributes);
        } else if (message.kind === 'change' && message.relation === this.tableId) {
          const { before, after } = message;
          changes.push({ op: after ? 'put' : 'delete', micros, sequence: String(position++), before, after });
          read.changes++;
        } else if (message.kind === 'truncate' && message.relations.includes(this.tableId)) {
          changes.push({ op: 'truncate', micros, sequence: String(position++) });
          read.changes++;
        }
      }
      yield await this.rowsOf(changes);
    }
  }

  async land(scratch: Scratch, rows: AsyncIterable<EventRow[]>): Promise<Events> {
    const table = await scratch.append(6, rows);
    const none = sql`cast(null as varchar)`;
    const events = scratch.stage(
      'events',
      sql`select c0 as op, false as is_create, cast(c1 as bigint) as micros, cast(c2 as hugeint) as sequence,
            c3 as after, c4 as before, c5 as shape, ${none} as message_key, ${none} as source_table, ${none} as problem from ${table}`,
    );
    async function originals(places: number[]) {
      const found = await allRows(
        scratch,
        sql`select rowid + 1 as row, c2 as sequence, coalesce(c3, c4) as content from ${table}
            where rowid in (${list(places.map((place) => sql`${place}`))}) order by rowid`,
      );
      return found.map(({ row, sequence, content }) => ({
        position: sequence ? `the commit at ${lsnText(BigInt(sequence) / CHANGES_IN_A_TRANSACTION)}` : `row ${row}`,
        content: String(content),
      }));
    }
    return { scratch, table: events, shapes: this.shapes, sequenceType: 'decimal(38,0)', followsLog: true, originals };
  }
}
