/**
 * Reads the binlog's events. The parser of `@vlasky/zongji` is not used, because it drops the commit's microseconds, and
 * gives some values otherwise than the server does, such as negative times, the year 0 and text in legacy character sets.
 */
import type { Cell } from '../../../model/types.ts';
import type { BinlogEvent, BinlogPlace, TableName } from '../../../sql/binlog.ts';
import { Bytes } from '../bytes.ts';
import { inflated, type TableFormat } from './format.ts';
import { mariaDbOpening, mysqlOpening, type Opening, taggedOpening } from './transactions.ts';

const Type = {
  ...{ query: 2, rotate: 4, format: 15, loadQuery: 18, tableMap: 19, incident: 26, gtid: 33, anonymousGtid: 34 },
  ...{
    xaPrepare: 38,
    partialUpdate: 39,
    compressedTransaction: 40,
    taggedGtid: 42,
    mariaDbGtid: 162,
    compressedQuery: 165,
  },
};

/** The types of the events for inserts, updates and deletes come in threes, in that order. */
const ROW_EVENTS = [
  { first: 23 },
  { first: 30, hasExtraData: true },
  { first: 166, isCompressed: true },
  { first: 169, isCompressed: true, hasExtraData: true },
];

/** These change no rows: commits, heartbeats, a statement's variables, lists of GTIDs, comments and the like. */
const PASSED_OVER = [3, 5, 9, 11, 13, 14, 16, 17, 27, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164];
const IGNORABLE_FLAG = 0x80;

const HEADER_BYTES = 19;
const CHECKSUM_BYTES = 4;

export interface Parsing {
  isWanted(table: TableName): boolean;
  /** `columns` is the rest of a table map, after the table's name. */
  formatOf(columns: Buffer): TableFormat;
}

export class EventParser {
  /** The place after the last event that was read. */
  readonly place: BinlogPlace;
  private readonly parsing: Parsing;
  private hasChecksums = false;
  private readonly tables = new Map<number, { table: TableName; format: TableFormat }>();

  constructor(from: BinlogPlace, parsing: Parsing) {
    this.place = { file: from.file, offset: from.offset };
    this.parsing = parsing;
  }

  /** An event's header has only 32 bits for its end, but a large transaction can take a file past that. */
  private moveTo(end: number): void {
    if (end) this.place.offset += (end - this.place.offset) >>> 0;
  }

  /** `packet` is one byte of status, and then the event. */
  parse(packet: Buffer): BinlogEvent | undefined {
    const [seconds, type, serverId] = [packet.readUInt32LE(1), packet.readUInt8(5), packet.readUInt32LE(6)];
    const [end, flags] = [packet.readUInt32LE(14), packet.readUInt16LE(18)];
    const body = new Bytes(packet.subarray(1 + HEADER_BYTES, this.hasChecksums ? -CHECKSUM_BYTES : undefined));
    const { place } = this;
    const start = place.offset;
    const begin = ({ gtid, micros, isXa = false }: Opening): BinlogEvent => {
      this.tables.clear();
      const at = { file: place.file, offset: start };
      return { kind: 'begin', place: at, gtid, isXa, micros: micros || BigInt(seconds) * 1_000_000n };
    };
    // The server sends a file's first events wherever the reading starts.
    if (end > start || start + packet.length >= 2 ** 31) this.moveTo(end);
    switch (type) {
      case Type.rotate:
        place.offset = Number(body.long());
        place.file = body.rest().toString();
        return undefined;
      case Type.format:
        this.hasChecksums = packet.at(-1 - CHECKSUM_BYTES) === 1;
        return { kind: 'file', file: place.file, created: seconds };
      case Type.gtid:
      case Type.anonymousGtid:
        return begin(mysqlOpening(body));
      case Type.taggedGtid:
        return begin(taggedOpening(body));
      case Type.mariaDbGtid:
        return begin(mariaDbOpening(body, serverId));
      case Type.query:
      case Type.loadQuery:
      case Type.compressedQuery:
        return statementIn(body, type);
      case Type.xaPrepare:
        return body.integer(1) ? { kind: 'statement', database: '', text: 'XA COMMIT ONE PHASE' } : undefined;
      case Type.tableMap:
        return this.mapTable(body);
      case Type.partialUpdate: {
        const mapped = this.tables.get(body.integer(6));
        return (
          mapped && { kind: 'unreadable', table: mapped.table, reason: 'binlog_row_value_options was PARTIAL_JSON' }
        );
      }
      case Type.compressedTransaction:
        return { kind: 'unreadable', reason: 'binlog_transaction_compression was on' };
      case Type.incident:
        return { kind: 'unreadable', reason: 'the server reported that it failed to log something' };
      default:
        return PASSED_OVER.includes(type) || flags & IGNORABLE_FLAG ? undefined : this.rowsIn(body, type);
    }
  }

  private mapTable(body: Bytes): undefined {
    const id = body.integer(6);
    body.skip(2);
    // Each name is followed by a zero.
    const name = () => body.text(body.integer(1) + 1).slice(0, -1);
    const table = { database: name(), name: name() };
    if (this.parsing.isWanted(table)) this.tables.set(id, { table, format: this.parsing.formatOf(body.rest()) });
    else this.tables.delete(id);
  }

  private rowsIn(body: Bytes, type: number): BinlogEvent | undefined {
    const kind = ROW_EVENTS.find(({ first }) => type >= first && type < first + 3);
    if (!kind) return { kind: 'unreadable', reason: `it has an event of the unknown type ${type}` };
    const mapped = this.tables.get(body.integer(6));
    if (!mapped) return undefined;
    const { table, format } = mapped;
    if (format.problem) return { kind: 'unreadable', table, reason: format.problem };
    const [hasBefore, hasAfter] = [type > kind.first, type < kind.first + 2];
    body.skip(2);
    if (kind.hasExtraData) body.skip(body.integer(2) - 2);
    const width = body.packed();
    // The old rows and the new ones each have a bit for every column that they hold.
    for (let images = Number(hasBefore) + Number(hasAfter); images; images--) {
      const held = body.take(Math.ceil(width / 8));
      if (format.names.some((_, at) => !(Number(held[at >> 3]) & (1 << (at & 7)))))
        return { kind: 'unreadable', table, reason: 'binlog_row_image was not FULL' };
    }
    const rows = kind.isCompressed ? new Bytes(inflated(body.rest())) : body;
    const changes: { before?: Cell[]; after?: Cell[] }[] = [];
    while (rows.hasMore)
      changes.push({
        before: hasBefore ? format.read(rows) : undefined,
        after: hasAfter ? format.read(rows) : undefined,
      });
    return { kind: 'rows', table, format, changes };
  }
}

function statementIn(body: Bytes, type: number): BinlogEvent | undefined {
  // The session's id and the statement's duration come first, and its error code after the length of the database's name.
  body.skip(8);
  const nameLength = body.integer(1);
  body.skip(2);
  const settingsLength = body.integer(2);
  body.skip((type === Type.loadQuery ? 13 : 0) + settingsLength);
  const database = body.text(nameLength + 1).slice(0, -1);
  const text = (type === Type.compressedQuery ? inflated(body.rest()) : body.rest()).toString();
  return text === 'BEGIN' || text === 'COMMIT' ? undefined : { kind: 'statement', database, text };
}
