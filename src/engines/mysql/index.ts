/** MySQL and MariaDB as a source. They cannot keep a history. */
import type { BinlogServer } from '../../sql/binlog.ts';
import type { EngineOptions } from '../../sql/engine.ts';
import type { Snapshot, SourceEngine, SourceWorkspace } from '../../sql/source.ts';
import { Tracer } from '../../sql/trace.ts';
import { addressOf } from './address.ts';
import { Server } from './binlog/server.ts';
import { Connection, type ConnectionSettings } from './connection.ts';
import { dialect } from './dialect.ts';
import { beginResync, beginSnapshot } from './snapshot.ts';
import { type Lease, MysqlWorkspace } from './workspace.ts';

class MysqlSource implements SourceEngine {
  private readonly settings: ConnectionSettings;
  private readonly connections = new Set<Connection>();

  constructor(settings: ConnectionSettings) {
    this.settings = settings;
  }

  private async lease({ isResync = false } = {}): Promise<Lease> {
    const connection = await Connection.open(this.settings);
    this.connections.add(connection);
    const giveBack = async () => {
      if (this.connections.delete(connection)) await connection.close();
    };
    try {
      const begun = isResync ? await beginResync(connection) : { time: await beginSnapshot(connection) };
      return { connection, ...begun, giveBack };
    } catch (error) {
      await giveBack();
      throw error;
    }
  }

  async workspace(purpose?: { isResync: boolean }): Promise<SourceWorkspace> {
    return new MysqlWorkspace(await this.lease(purpose));
  }

  /** MySQL cannot hand a snapshot to another connection, so all its workspaces use one. */
  async snapshot(): Promise<Snapshot> {
    const lease = await this.lease();
    const workspace = async () => new MysqlWorkspace({ ...lease, giveBack: async () => undefined });
    return { time: lease.time, workspace, close: lease.giveBack };
  }

  async interrupt(): Promise<void> {
    await Promise.all([...this.connections].map((connection) => connection.interrupt()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections].map((connection) => connection.close()));
    this.connections.clear();
  }
}

function settingsFor(url: string, options: EngineOptions): ConnectionSettings {
  return { address: addressOf(url), tracer: new Tracer('mysql', options, dialect), wait: options.wait };
}

/** It does not connect until it is first used. */
export function openMysql(url: string, options: EngineOptions): SourceEngine {
  return new MysqlSource(settingsFor(url, options));
}

export function connectToBinlog(url: string, options: EngineOptions): Promise<BinlogServer> {
  return Server.connect(settingsFor(url, options));
}
