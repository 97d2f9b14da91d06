import { RirekiError } from '../../../model/errors.ts';
import { sameName } from '../../../model/settings.ts';
import { nameParts } from '../../../sql/names.ts';
import type { Server } from './server.ts';

const OLDEST_VERSION = 130_000;

export interface SourceTable {
  id: number;
  /** Quoted and qualified. */
  name: string;
  isPartitioned: boolean;
  key: string[];
}

function refusal(message: string): RirekiError {
  return new RirekiError('config', message);
}

export async function checkServer(server: Server): Promise<void> {
  const { version, wal_level, is_standby, role, may_replicate } = await server.row(`
    select current_setting('server_version_num') as version, current_setting('wal_level') as wal_level,
      pg_is_in_recovery() as is_standby, quote_ident(current_user) as role,
      exists (select from pg_roles where rolname = current_user and (rolsuper or rolreplication)
        or rolname = 'rds_replication' and pg_has_role(oid, 'member')) as may_replicate`);
  if (Number(version) < OLDEST_VERSION) throw refusal('Following a log needs PostgreSQL 13 or later.');
  if (is_standby === 't') throw refusal('The source is a standby. Name its primary in replication.database.');
  if (wal_level !== 'logical') {
    throw refusal(
      `The source's wal_level is ${wal_level}. Run ALTER SYSTEM SET wal_level = logical there, and restart it.`,
    );
  }
  if (may_replicate !== 't') {
    throw refusal(`The role ${role} may not read the log. Run ALTER ROLE ${role} REPLICATION in the source.`);
  }
}

const KEY_COLUMNS = `
  select coalesce(json_agg(attname order by place), '[]')
  from pg_index, unnest(indkey) with ordinality as parts(number, place), pg_attribute
  where indrelid = class.oid and attrelid = class.oid and attnum = number and place <= indnkeyatts and indimmediate`;

/** What the log says of the old row in an update or a delete, for the table and each of its partitions. */
async function identitiesOf(server: Server, id: number) {
  const rows = await server.rows(
    `select cast(oid as regclass) as name, relreplident as kind,
       (${KEY_COLUMNS} and case relreplident when 'i' then indisreplident else indisprimary end) as columns
     from pg_class as class where oid = $1 or oid in (select relid from pg_partition_tree(cast($1 as regclass)) where isleaf)
     order by oid <> $1`,
    [id],
  );
  return rows.map(({ name, kind, columns }) => ({ name, kind, columns: JSON.parse(String(columns)) as string[] }));
}

/** Publishing a table whose log has no key would make its application's own updates fail, so this comes first. */
export async function checkedTable(server: Server, written: string, givenKey: string[]): Promise<SourceTable> {
  const quoted = nameParts(written).map((part) => server.name(part));
  const { id, name, kind, persistence } = await server.row(
    `select class.oid as id, format('%I.%I', nspname, relname) as name, relkind as kind, relpersistence as persistence
     from pg_class as class join pg_namespace as space on space.oid = relnamespace
     where class.oid = coalesce(to_regclass($1), to_regclass(lower($1)))`,
    [quoted.join('.')],
  );
  if (!name) throw new RirekiError('not_found', `The source has no table ${written}. Write it as schema.name.`);
  if (!['r', 'p'].includes(String(kind)) || persistence !== 'p') {
    throw refusal(`${name} writes no log: it is a view, or is unlogged or foreign. Read it with source.table and run.`);
  }
  const identities = await identitiesOf(server, Number(id));
  const key = givenKey.length ? givenKey : (identities[0]?.columns ?? []);
  for (const identity of identities) {
    if (identity.kind === 'f' && key.length) continue;
    const logged = identity.kind === 'n' ? [] : identity.columns;
    const isLogged = (column: string) => logged.some((other) => sameName(other, column));
    if (key.length && key.length === logged.length && key.every(isLogged)) continue;
    const state = logged.length
      ? `names a changed row by ${logged.join(', ')}, not by ${key.join(', ')}. Use that as the key`
      : 'does not say which row an update or a delete changed. Give the table a primary key';
    throw refusal(
      `The log of ${identity.name} ${state}, or set key and run ALTER TABLE ${identity.name} REPLICA IDENTITY FULL. The source was not changed.`,
    );
  }
  return { id: Number(id), name, isPartitioned: kind === 'p', key };
}
