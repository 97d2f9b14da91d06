import { RirekiError } from '../../../model/errors.ts';
import type { SourceTable } from './checks.ts';
import type { Attribute } from './pgoutput.ts';
import type { Server } from './server.ts';

/** Only a publication with this comment is ever altered or dropped. */
const COMMENT = 'Made by Rireki';
/** Without this, PostgreSQL 18 refuses updates and deletes of a table whose replica identity covers a generated column. */
const WITH_GENERATED = 'publish_generated_columns = stored';

type Table = Pick<SourceTable, 'id' | 'name'>;

/**
 * A publication lists the tables whose changes the source sends. Rireki keeps a publication that it made up to date,
 * but never changes one that the user made.
 */
export class Publication {
  readonly name: string;
  private readonly server: Server;
  private readonly quoted: string;

  constructor(server: Server, name: string) {
    this.server = server;
    this.name = name;
    this.quoted = server.name(name);
  }

  private async find(table?: Table) {
    const [found] = await this.server.rows(
      `select obj_description(oid, 'pg_publication') as comment, to_jsonb(publication) ->> 'pubgencols' as generated,
         pubinsert and pubupdate and pubdelete and pubtruncate as is_whole,
         exists (select from pg_publication_rel where prpubid = publication.oid and prrelid = $2) as lists_table
       from pg_publication as publication where pubname = $1`,
      [this.name, table?.id ?? 0],
    );
    return (
      found && {
        isOurs: found.comment === COMMENT,
        isWhole: found.is_whole === 't',
        listsTable: found.lists_table === 't',
        /** This is `undefined` before PostgreSQL 18. */
        sendsGenerated: found.generated ? found.generated === 's' : undefined,
      }
    );
  }

  private async change(statement: string, andThen = ''): Promise<void> {
    await this.server.rows(`${statement}; ${andThen}`).catch((cause: RirekiError) => {
      if (cause.code !== 'database') throw cause;
      const remedy = `Have a role that owns the table and the publication, and may create in their database, run: ${statement}`;
      throw new RirekiError('config', `${cause.message} ${remedy}`, { cause });
    });
  }

  /** Mends a publication of ours that was made before the server was upgraded to PostgreSQL 18. */
  async upgrade(): Promise<void> {
    const found = await this.find();
    if (found?.isOurs && found.sendsGenerated === false)
      await this.change(`ALTER PUBLICATION ${this.quoted} SET (${WITH_GENERATED})`);
  }

  /** Returns the statement that keeps a table's updates from failing after an upgrade to PostgreSQL 18. */
  get upgradeAdvice(): string {
    return `ALTER PUBLICATION ${this.quoted} SET (${WITH_GENERATED})`;
  }

  /** Creates the publication, or adds the table to ours, and says which it had to do. */
  async add(table: Table, version: number): Promise<'created' | 'added' | undefined> {
    const found = await this.find(table);
    if (!found) {
      const options = `publish_via_partition_root${version >= 18 ? `, ${WITH_GENERATED}` : ''}`;
      await this.change(
        `CREATE PUBLICATION ${this.quoted} FOR TABLE ONLY ${table.name} WITH (${options})`,
        `comment on publication ${this.quoted} is '${COMMENT}'`,
      );
      return 'created';
    }
    if (!found.isOurs || found.listsTable) return undefined;
    await this.change(`ALTER PUBLICATION ${this.quoted} ADD TABLE ONLY ${table.name}`);
    return 'added';
  }

  /** Takes a table out of the publication if Rireki made it, and returns whether the table was in it. */
  async remove(tableId: number): Promise<boolean> {
    const { name } = await this.server.row('select cast(cast($1 as oid) as regclass) as name', [tableId]);
    const found = await this.find({ id: tableId, name: String(name) });
    if (!found?.isOurs || !found.listsTable) return false;
    await this.change(`ALTER PUBLICATION ${this.quoted} DROP TABLE ONLY ${name}`);
    return true;
  }

  /**
   * Returns the ids of the tables whose every change is published. From PostgreSQL 15 on, each comes with its published
   * columns.
   */
  async tables(): Promise<Map<number, string[] | undefined>> {
    if (!(await this.find())?.isWhole) return new Map();
    const rows = await this.server.rows(
      `select class.oid as id, to_jsonb(published) -> 'attnames' as columns from pg_publication_tables as published
       join pg_namespace as space on nspname = schemaname
       join pg_class as class on relnamespace = space.oid and relname = tablename
       where pubname = $1 and to_jsonb(published) ->> 'rowfilter' is null`,
      [this.name],
    );
    return new Map(rows.map(({ id, columns }) => [Number(id), JSON.parse(columns ?? 'null') ?? undefined]));
  }

  /**
   * Returns a table's published columns. The table is refused if the publication would leave out any of its changes.
   */
  async columnsOf(table: Table): Promise<Attribute[]> {
    const tables = await this.tables();
    if (!tables.has(table.id)) {
      throw new RirekiError(
        'config',
        `The publication ${this.name} does not send every change of ${table.name}. It must hold the table, with no row filter, ` +
          'and publish inserts, updates, deletes and truncates. Alter it, or name another in replication.publication.',
      );
    }
    const rows = await this.server.rows(
      `select attname, atttypid, atttypmod from pg_attribute
       where attrelid = $1 and attnum > 0 and not attisdropped and (attgenerated = '' or $2) order by attnum`,
      [table.id, (await this.find())?.sendsGenerated ?? false],
    );
    return rows
      .map((row) => ({ name: String(row.attname), typeId: Number(row.atttypid), modifier: Number(row.atttypmod) }))
      .filter(({ name }) => tables.get(table.id)?.includes(name) ?? true);
  }

  /** Drops the publication if Rireki made it, and returns whether it did. */
  async drop(): Promise<boolean> {
    if (!(await this.find())?.isOurs) return false;
    await this.server.rows(`drop publication ${this.quoted}`);
    return true;
  }
}
