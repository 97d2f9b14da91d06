/** Follows the binlogs of MySQL and MariaDB. The source keeps nothing for us, so all that there is to share is a reading. */
import { RirekiError } from '../../model/errors.ts';
import { lagsOf, openBinlog } from '../../sources/cdc/binlog/index.ts';
import type { Lag, LogPosition } from '../../sources/cdc/log/position.ts';
import type { LogReader } from '../../sources/cdc/log/reader.ts';
import type { BinlogServer } from '../../sql/binlog.ts';
import { engineOptions, type Session } from '../session.ts';
import type { Follower } from './batch.ts';
import { type LogContext, LogFollower, type LogOptions } from './log-follower.ts';
import { savePositions } from './positions.ts';
import { replicatedTables, replicationOf } from './slots.ts';

async function connect(session: Session, url: string): Promise<BinlogServer> {
  return (await import('../../engines/mysql/index.ts')).connectToBinlog(url, engineOptions(session.options));
}

class BinlogFollower extends LogFollower {
  private readonly database: string;

  constructor(session: Session, database: string, tables: string[], options: LogOptions) {
    super(session, tables, options);
    this.database = database;
  }

  protected isOwn(position: LogPosition): boolean {
    return 'binlog' in position;
  }

  protected async connect(context: LogContext): Promise<LogReader> {
    return openBinlog(await connect(this.session, this.database), context);
  }
}

/** Returns one follower for each URL that these tables have. */
export function binlogFollowers(session: Session, names: string[], options: LogOptions): Follower[] {
  const byDatabase = new Map<string, string[]>();
  for (const name of names) {
    const { database, slot, publication } = replicationOf(session, name);
    if (slot ?? publication) {
      const setting = `replication.${slot ? 'slot' : 'publication'}`;
      throw new RirekiError('config', `${name}: ${setting} is for PostgreSQL. Remove it, since a binlog needs none.`);
    }
    byDatabase.set(database, [...(byDatabase.get(database) ?? []), name]);
  }
  return [...byDatabase].map(([database, tables]) => new BinlogFollower(session, database, tables, options));
}

/** Makes the table start from an extract the next time. There is nothing to remove in the source. */
export async function dropFromBinlog(session: Session, name: string): Promise<string[]> {
  const { stored, position } = (await replicatedTables(session)).tables.find((table) => table.name === name) ?? {};
  if (stored && position) {
    const dropped = { ...stored, position: JSON.stringify({ ...position, isDropped: true }) };
    await savePositions(session, new Map([[name, dropped]])).finally(() => session.release());
  }
  return [];
}

export async function binlogLags(
  session: Session,
  database: string,
  positions: Map<string, LogPosition>,
): Promise<Map<string, Lag>> {
  const server = await connect(session, database);
  return lagsOf(server, positions).finally(() => server.close());
}
