/** These functions check that a server and a table can be followed. None of them changes the source. */
import { RirekiError } from '../../../model/errors.ts';
import { sameColumn } from '../../../model/headers.ts';
import { keyNames } from '../../../model/roles.ts';
import type { TableSettings } from '../../../model/settings.ts';
import type { CheckedTable } from '../log/table.ts';
import type { Server } from './server.ts';
import { FIND_TABLE, quotedName } from './table-state.ts';

/** Its `name` is quoted. */
export interface SourceTable extends CheckedTable {
  id: number;
  isPartitioned: boolean;
  /** Whether its replica identity covers a stored generated column, which PostgreSQL 18 requires to be published. */
  hasGeneratedIdentity: boolean;
}

/** This error refuses a table whose updates and deletes would fail if it were in a publication. */
export class WouldBlockWrites extends RirekiError {
  readonly sourceTable: Pick<SourceTable, 'id' | 'name'>;

  constructor(table: Pick<SourceTable, 'id' | 'name'>, message: string) {
    super('config', message);
    this.sourceTable = table;
  }
}

function refusal(message: string): RirekiError {
  return new RirekiError('config', message);
}

/** Refuses a server or a role that cannot be used for following, and returns the server's major version. */
export async function checkServer(server: Server): Promise<number> {
  const { version, wal_level, is_standby, role, may_replicate } = await server.row(`
    select cast(current_setting('server_version_num') as int) / 10000 as version, current_setting('wal_level') as wal_level,
      pg_is_in_recovery() as is_standby, quote_ident(current_user) as role,
      exists (select from pg_roles where rolname = current_user and (rolsuper or rolreplication)
        or rolname = 'rds_replication' and pg_has_role(oid, 'member')) as may_replicate`);
  if (Number(version) < 13) throw refusal('Following a log needs PostgreSQL 13 or later.');
  if (is_standby === 't') throw refusal('The source is a standby. Name its primary in replication.database.');
  if (wal_level !== 'logical') {
    throw refusal(
      `The source's wal_level is ${wal_level}. Run ALTER SYSTEM SET wal_level = logical there, and restart it.`,
    );
  }
  if (may_replicate !== 't') {
    throw refusal(`The role ${role} may not read the log. Run ALTER ROLE ${role} REPLICATION in the source.`);
  }
  return Number(version);
}

/** A table's replica identity decides which columns of the old row are logged with an update or a delete. */
interface Identity {
  table: string;
  isFull: boolean;
  /** The columns of the primary key or of the chosen index, even if the identity is FULL. */
  indexed: string[];
  /** The table's generated columns, by kind. */
  stored: string[];
  virtual: string[];
}

const INDEX_COLUMNS = `
  unnest(indkey) with ordinality as parts(number, place)
  left join pg_attribute on attrelid = indrelid and attnum = number where place <= indnkeyatts`;

/** Returns the table's replica identity, followed by those of its partitions. */
async function identitiesOf(server: Server, id: number): Promise<Identity[]> {
  const generated = (kind: string) =>
    `array(select attname from pg_attribute where attrelid = class.oid and attgenerated = '${kind}' and not attisdropped)`;
  const rows = await server.rows(
    `select json_build_object('table', cast(oid as regclass), 'isFull', relreplident = 'f',
       'stored', ${generated('s')}, 'virtual', ${generated('v')},
       'indexed', array(
         select attname from pg_index cross join ${INDEX_COLUMNS} and indrelid = class.oid and indimmediate
           and case relreplident when 'i' then indisreplident when 'n' then false else indisprimary end
         order by place)) as identity
     from pg_class as class where oid = $1 or oid in (select relid from pg_partition_tree(cast($1 as regclass)) where isleaf)
     order by oid <> $1`,
    [id],
  );
  return rows.map(({ identity }) => JSON.parse(String(identity)));
}

/** Returns the columns of each unique index that covers every row. */
async function uniqueIndexesOf(server: Server, id: number): Promise<string[][]> {
  const rows = await server.rows(
    `select json_agg(attname) as columns from pg_index cross join ${INDEX_COLUMNS}
       and indrelid = $1 and indisunique and indisvalid and indpred is null
     group by indexrelid having bool_and(coalesce(attnotnull, false))`,
    [id],
  );
  return rows.map(({ columns }) => JSON.parse(String(columns)));
}

/** Whether the source's `columns` are exactly the key, under any of their aliases. */
export function isKey(settings: TableSettings, key: string[], columns: string[]): boolean {
  const isThere = (name: string) => columns.some((column) => sameColumn(settings, name, column));
  return key.length > 0 && key.length === columns.length && key.every(isThere);
}

/** Finds a table, and refuses it unless the log says which row each of its changes is about. */
export async function checkedTable(
  server: Server,
  version: number,
  written: string,
  settings: TableSettings,
): Promise<SourceTable> {
  const found = await server.row(
    `select class.oid as id, format('%I.%I', nspname, relname) as name, relkind as kind, relpersistence as persistence
     from pg_class as class join pg_namespace as space on space.oid = relnamespace where class.oid = ${FIND_TABLE('$1')}`,
    [quotedName(server, written)],
  );
  if (!found.name) throw new RirekiError('not_found', `The source has no table ${written}. Write it as schema.name.`);
  const table = { id: Number(found.id), name: found.name };
  if (!['r', 'p'].includes(String(found.kind)) || found.persistence !== 'p') {
    throw refusal(
      `${table.name} writes no log: it is a view, or is unlogged or foreign. Read it with source.table and run.`,
    );
  }
  const identities = await identitiesOf(server, table.id);
  const key = keyNames(settings).length ? keyNames(settings) : (identities[0]?.indexed ?? []);
  const isInKey = (column: string) => key.some((name) => sameColumn(settings, name, column));
  for (const { table: name, isFull, indexed, stored, virtual } of identities) {
    const orFull = `or set key and run ALTER TABLE ${name} REPLICA IDENTITY FULL.`;
    if (isFull && virtual.length) {
      throw new WouldBlockWrites(
        table,
        `${name} has REPLICA IDENTITY FULL and the virtual generated column ${virtual.join(', ')}, so PostgreSQL would refuse its updates and deletes if it were published. ` +
          `Make the column STORED, or follow the table by its primary key and run ALTER TABLE ${name} REPLICA IDENTITY DEFAULT.`,
      );
    }
    if (!indexed.length && !(isFull && key.length)) {
      const message = `The log of ${name} does not say which row an update or a delete changed. Give the table a primary key, ${orFull}`;
      throw isFull ? refusal(message) : new WouldBlockWrites(table, message);
    }
    if (!isFull && !isKey(settings, key, indexed)) {
      throw refusal(
        `The log of ${name} names a changed row by ${indexed.join(', ')}, not by ${key.join(', ')}. Use that as the key (or list it under aliases, if it was renamed), ${orFull}`,
      );
    }
    const unlogged = [...virtual, ...(version < 18 ? stored : [])].find(isInKey);
    if (unlogged)
      throw refusal(`The key's column ${unlogged} of ${name} is generated, so the log lacks it. Choose another key.`);
  }
  return {
    ...table,
    isPartitioned: found.kind === 'p',
    key,
    hasUniqueKey: (await uniqueIndexesOf(server, table.id)).some((columns) => columns.every(isInKey)),
    hasGeneratedIdentity: identities.some(({ isFull, stored }) => isFull && stored.length > 0),
  };
}
