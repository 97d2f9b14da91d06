import { required } from '../../../model/errors.ts';
import { fromMicros } from '../../../model/time.ts';
import type { Scratch } from '../../../sql/engine.ts';
import type { Batch, Stream, StreamContext } from '../events/stream.ts';
import type { SourceTable } from './checks.ts';
import { EventWriter } from './events.ts';
import { parseMessage } from './pgoutput.ts';
import { publishedColumns } from './publication.ts';
import { lsnNumber, lsnText, type Server } from './server.ts';
import type { Slot } from './slot.ts';

const SURVEY_MILLISECONDS = 10_000;
const GIBIBYTE = 2 ** 30;

export interface Position {
  slot: string;
  /** Every transaction that committed before this is stored. */
  lsn: string;
  /** The first extract's as-of, in microseconds. */
  since: string;
}

interface Source {
  server: Server;
  slot: Slot;
  table: SourceTable;
  publication: string;
  context: StreamContext;
}

/** Gives a first extract, and then the log from exactly there. */
export class LogReader implements Stream {
  readonly name: string;
  readonly key: string[];
  private readonly source: Source;
  private readonly writer: EventWriter;
  private position?: Position;
  private goal?: bigint;
  private nextSurvey = 0;
  private warnAtBytes = GIBIBYTE;

  constructor(source: Source, position?: Position) {
    this.source = source;
    this.position = position;
    this.name = `replication:${source.table.name}`;
    this.key = source.table.key;
    this.writer = new EventWriter(source.server, source.table.id);
  }

  read(scratch: Scratch, size: number): Promise<Batch> {
    return this.position ? this.changes(scratch, size, this.position) : this.extract(scratch);
  }

  private async logEnd(): Promise<bigint> {
    const { lsn } = await this.source.server.row('select pg_current_wal_flush_lsn() as lsn');
    return lsnNumber(String(lsn));
  }

  /** The server's clock, unless the log's first transaction, which the snapshot lacks, committed before that. */
  private async snapshotTime(): Promise<bigint> {
    const { server, slot, publication } = this.source;
    const { micros } = await server.row(
      'select cast(extract(epoch from clock_timestamp()) * 1000000 as bigint) as micros',
    );
    const clock = BigInt(String(micros));
    const { data } = await server.row(`${slot.pending.peek(publication, await this.logEnd(), 1)} limit 1`);
    const first = parseMessage(Buffer.from(data ?? '', 'hex'));
    return first.kind === 'begin' && first.micros <= clock ? first.micros - 1n : clock;
  }

  private async extract(scratch: Scratch): Promise<Batch> {
    const { server, slot, table, publication, context } = this.source;
    const attributes = await publishedColumns(server, publication, table);
    await this.writer.useColumns(attributes);
    const columns = attributes.map(({ name }) => server.name(name));
    const query = `select ${columns.join(', ')} from ${table.isPartitioned ? '' : 'only '}${table.name}`;
    const abandon = async () => void (await slot.pending.drop().catch(() => undefined));
    const reading = slot.pending.create(context.signal, async (snapshot, start): Promise<Batch> => {
      const since = await this.snapshotTime();
      const opening = `begin isolation level repeatable read read only; set transaction snapshot ${server.text(snapshot)}`;
      const rows = this.writer.extract(server.batches(query, opening), context.signal);
      const position = { slot: slot.name, lsn: lsnText(start), since: String(since) };
      return {
        events: await this.writer.land(scratch, rows),
        asOf: fromMicros(since),
        position: JSON.stringify(position),
        isFull: true,
        isCaughtUp: false,
        backlog: { count: Number((await this.logEnd()) - start), unit: 'byte' },
        abandon,
        acknowledge: async () => {
          await slot.settle();
          this.position = position;
          context.notice(
            `${context.table}: the source now keeps its log for the slot ${slot.name} until follow reads it. ` +
              'To stop for good, run follow --drop.',
          );
        },
      };
    });
    return reading.catch((error: unknown) => abandon().then(() => Promise.reject(error)));
  }

  /** A table that has left its publication would otherwise only look quiet. */
  private async survey(): Promise<void> {
    const { server, slot, table, publication, context } = this.source;
    await publishedColumns(server, publication, table);
    const { heldBytes } = required(await slot.state(), `the slot ${slot.name}`);
    if (heldBytes >= this.warnAtBytes) {
      context.notice(
        `${context.table}: the slot ${slot.name} holds back ${(heldBytes / GIBIBYTE).toFixed(1)} GiB of the source's log, ` +
          'which can fill its disk. Keep follow running, end any old transaction there, or run follow --drop.',
      );
      this.warnAtBytes = heldBytes * 2;
    } else if (heldBytes < GIBIBYTE) this.warnAtBytes = GIBIBYTE;
    this.nextSurvey = Date.now() + SURVEY_MILLISECONDS;
  }

  private async changes(scratch: Scratch, size: number, from: Position): Promise<Batch> {
    const { server, slot, publication } = this.source;
    if (Date.now() >= this.nextSurvey) await this.survey();
    const [start, end] = [lsnNumber(from.lsn), await this.logEnd()];
    this.goal ??= end;
    const messages = end > start ? server.batches(slot.peek(publication, end, size)) : [];
    const events = await this.writer.land(scratch, this.writer.log(messages, BigInt(from.since)));
    const { read } = this.writer;
    const isFull = read.messages >= size;
    const reached = isFull || read.end > end ? read.end : end;
    const position = reached > start ? { ...from, lsn: lsnText(reached) } : from;
    return {
      events: read.changes ? events : undefined,
      position: JSON.stringify(position),
      isFull,
      isCaughtUp: reached >= this.goal,
      backlog: { count: Math.max(Number(end - reached), 0), unit: 'byte' },
      acknowledge: async () => {
        if (reached > start) await slot.advance(reached);
        this.position = position;
      },
    };
  }

  close(): Promise<void> {
    return this.source.server.close();
  }
}
