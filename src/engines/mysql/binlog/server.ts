import { RirekiError } from '../../../model/errors.ts';
import { toMicros } from '../../../model/time.ts';
import type {
  BinlogEnd,
  BinlogEvent,
  BinlogPlace,
  BinlogServer,
  BinlogSnapshot,
  LoggedTable,
  TableName,
} from '../../../sql/binlog.ts';
import { identifier, list } from '../../../sql/fragment.ts';
import { Bytes } from '../bytes.ts';
import { qualified } from '../catalog.ts';
import { Connection, type ConnectionSettings } from '../connection.ts';
import { dialect, quoteName, quoteText } from '../dialect.ts';
import { errorNumber } from '../failures.ts';
import { cellBatches } from '../rows.ts';
import { beginPlacedSnapshot } from '../snapshot.ts';
import { foreignColumn } from '../values.ts';
import { Charsets } from './charsets.ts';
import { checkServer, definitionOf, describeTable, explainDenial, variables } from './checks.ts';
import { loggedGtids, serverId, visibleEnd } from './end.ts';
import { EventParser } from './events.ts';
import { TableFormat, textFormat } from './format.ts';
import { mappedColumns } from './table-map.ts';

const DUMP_COMMAND = 0x12;
const STOP_AT_THE_END = 1;
const CANNOT_READ_LOG = 1236;
/** The table is gone, has lost a column, or was rebuilt after the snapshot was taken. */
const TABLE_CHANGED = [1054, 1146, 1412];

/** Our server id is 0, as `mysqlbinlog`'s is, so the request can never displace a replica's. */
function dumpRequest({ file, offset }: BinlogPlace): Buffer {
  const fixed = Buffer.alloc(11);
  fixed.writeUInt8(DUMP_COMMAND, 0);
  fixed.writeUInt32LE(offset, 1);
  fixed.writeUInt16LE(STOP_AT_THE_END, 5);
  return Buffer.concat([fixed, Buffer.from(file)]);
}

/** Keeps one connection for questions. Each reading of the log, and each snapshot, has one of its own. */
export class Server implements BinlogServer {
  id = '';
  ignoresCase = false;
  readonly isMariaDb: boolean;
  private readonly connection: Connection;
  private readonly charsets: Charsets;
  /** By the bytes that describe the columns. */
  private readonly formats = new Map<string, TableFormat>();

  private constructor(connection: Connection, charsets: Charsets) {
    this.connection = connection;
    this.charsets = charsets;
    this.isMariaDb = connection.isMariaDb;
  }

  /** These settings decide how a table's definition is printed. */
  private static async open(settings: ConnectionSettings): Promise<Connection> {
    const connection = await Connection.open(settings);
    await connection.run("set sql_mode = '', sql_quote_show_create = 1");
    return connection;
  }

  static async connect(settings: ConnectionSettings): Promise<Server> {
    const connection = await Server.open(settings);
    try {
      const server = new Server(connection, await Charsets.of(connection));
      server.id = await serverId(connection);
      server.ignoresCase = (await variables(connection, ['lower_case_table_names'])).lower_case_table_names !== '0';
      return server;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** After a failover, or behind a load balancer, the same address can lead to another server, whose log is another. */
  private async another(): Promise<Connection> {
    const connection = await Server.open(this.connection.settings);
    if ((await serverId(connection)) === this.id) return connection;
    await connection.close();
    throw new RirekiError('connection', `${connection.settings.address.place} now leads to another server. Try again.`);
  }

  async check(): Promise<void> {
    try {
      await checkServer(this.connection);
      const end = await this.end();
      for await (const _ of this.read(end, end, () => false)) break;
    } catch (error) {
      await explainDenial(this.connection, error);
    }
  }

  describe(written: string): Promise<LoggedTable> {
    return describeTable(this.connection, written);
  }

  end(): Promise<BinlogEnd> {
    return visibleEnd(this.connection);
  }

  async files(): Promise<BinlogPlace[]> {
    const { rows } = await this.connection.run('show binary logs');
    return rows.map(([file, size]) => ({ file: String(file), offset: Number(size) }));
  }

  async gtidsBefore(file?: string): Promise<string | undefined> {
    if (file === undefined) return loggedGtids(this.connection);
    const events = await this.connection.rows(`show binlog events in ${quoteText(file)} limit 3`);
    const listed = events.find(({ Event_type }) => /^(previous_gtids|gtid_list)$/i.test(String(Event_type)));
    return listed?.Info?.replace(/[[\]]/g, '');
  }

  private formatOf(columns: Buffer): TableFormat {
    const id = columns.toString('latin1');
    const format =
      this.formats.get(id) ??
      new TableFormat(this.connection, this.charsets, mappedColumns(new Bytes(Buffer.from(columns)), this.isMariaDb));
    this.formats.set(id, format);
    return format;
  }

  async *read(
    from: BinlogPlace,
    to: BinlogPlace,
    isWanted: (table: TableName) => boolean,
  ): AsyncIterable<BinlogEvent[]> {
    const parser = new EventParser(from, { isWanted, formatOf: (columns) => this.formatOf(columns) });
    const connection = await this.another();
    let fileInUse: string | undefined;
    try {
      // These say that we know about checksums, and about MariaDB's GTIDs. Each file says whether it has checksums.
      await connection.run(
        "set @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4",
      );
      for await (const packets of connection.packets(dumpRequest(from))) {
        const events: BinlogEvent[] = [];
        for (const packet of packets) {
          const event = parser.parse(packet);
          if (event) events.push(event);
          if (event?.kind === 'file') fileInUse = event.file;
          if (fileInUse === to.file && parser.place.offset >= to.offset) return yield events;
        }
        yield events;
      }
    } catch (error) {
      if (errorNumber(error) !== CANNOT_READ_LOG) throw error;
      // If the file has been purged meanwhile, the next attempt finds that out.
      throw new RirekiError('connection', `${(error as Error).message} Try again.`, { cause: error });
    } finally {
      await connection.close();
    }
    throw new RirekiError(
      'connection',
      `The source stopped sending its binlog before ${to.file}:${to.offset}. Try again.`,
    );
  }

  async snapshot(): Promise<BinlogSnapshot> {
    const connection = await this.another();
    const { from, to, time } = await beginPlacedSnapshot(connection).catch(async (error: unknown) => {
      await connection.close();
      throw error;
    });
    async function read(table: LoggedTable) {
      // Reading a row locks the table against changes of its definition, and fails if it is newer than the snapshot.
      await connection.run(`select 1 from ${qualified(table)} limit 1`);
      if ((await definitionOf(connection, table)) !== table.definition) return undefined;
      const fields = await connection.fieldsOf(`select ${table.columns.map(quoteName)} from ${qualified(table)}`);
      const columns = fields.map(foreignColumn);
      const values = list(columns.map(({ name, read }) => read(identifier(name)))).render(dialect);
      const batches = cellBatches(connection.rowPackets(`select ${values} from ${qualified(table)}`), columns);
      return { format: textFormat(connection, columns), batches };
    }
    return {
      ...{ from, to, micros: toMicros(time) },
      read: (table) =>
        read(table).catch((error: unknown) =>
          TABLE_CHANGED.includes(errorNumber(error) ?? 0) ? undefined : Promise.reject(error),
        ),
      close: () => connection.close(),
    };
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
