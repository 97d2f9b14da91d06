/** Lets all the tables of a run that come from one database read one state of it, under one as-of. */
import type { Snapshot } from '../../sql/source.ts';
import type { Session } from '../session.ts';

/** Stands for the database that keeps the history. */
const OWN_DATABASE = '';
const NAMES_A_HISTORY = /_(history|current)\b/i;

/** The database whose snapshot a table shares, if it shares one. */
function databaseOf(session: Session, name: string): string | undefined {
  try {
    const { source = {}, as_of = source.as_of } = session.configured(name);
    const read = source.table ?? source.query;
    // Dated copies bring their own as-ofs.
    if (read === undefined || as_of !== undefined) return undefined;
    // A source that is built on a history must see what this run has just loaded into that.
    return source.database ?? (NAMES_A_HISTORY.test(read) ? undefined : OWN_DATABASE);
  } catch {
    // A setting needs a variable that is not set. The table's own load will say so.
    return undefined;
  }
}

/** A snapshot is taken for its database's first table and ended after the last, since it holds back the source's cleanup. */
export class RunSnapshots {
  private readonly session: Session;
  /** The database of each table that is still to be loaded. A table that is alone in its database needs no snapshot. */
  private readonly waiting: Map<string, string>;
  private readonly open = new Map<string, Promise<Snapshot | undefined>>();

  constructor(session: Session, tables: string[]) {
    this.session = session;
    const databases = tables.map((name) => databaseOf(session, name));
    this.waiting = new Map(
      databases.flatMap((database, at): [string, string][] =>
        database !== undefined && databases.indexOf(database) !== databases.lastIndexOf(database)
          ? [[String(tables[at]), database]]
          : [],
      ),
    );
  }

  private async take(database: string): Promise<Snapshot | undefined> {
    const engine = database === OWN_DATABASE ? this.session.engine : await this.session.otherEngine(database);
    return engine.snapshot?.();
  }

  /** If the database cannot be reached, each of its tables fails with the same error, and none waits for it again. */
  async of(table: string): Promise<Snapshot | undefined> {
    const database = this.waiting.get(table);
    if (database === undefined) return undefined;
    if (!this.open.has(database)) this.open.set(database, this.take(database));
    return this.open.get(database);
  }

  async finishedWith(table: string): Promise<void> {
    this.waiting.delete(table);
    const needed = new Set(this.waiting.values());
    for (const [database, snapshot] of this.open) {
      if (needed.has(database)) continue;
      this.open.delete(database);
      await (await snapshot.catch(() => undefined))?.close();
    }
  }

  async close(): Promise<void> {
    for (const table of this.waiting.keys()) await this.finishedWith(table);
  }
}
