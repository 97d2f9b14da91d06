/** These functions check that a server and a table can be followed. None of them changes the source. */
import { RirekiError } from '../../../model/errors.ts';
import type { Cascade, LoggedTable, TableName } from '../../../sql/binlog.ts';
import { columnsOf, declaredTables, isTable, qualified, tableNamed } from '../catalog.ts';
import type { Connection } from '../connection.ts';
import { quoteName, quoteText } from '../dialect.ts';
import { errorNumber } from '../failures.ts';
import { statusRow } from './end.ts';

const NEEDS_PRIVILEGE = 1227;
const TABLE_DENIED_OR_MISSING = [1044, 1142, 1146];

/** The value that each setting must have, on the servers that have the setting. */
const SETTINGS = {
  log_bin: 'ON',
  binlog_format: 'ROW',
  binlog_row_image: 'FULL',
  binlog_row_metadata: 'FULL',
  binlog_row_value_options: '',
  binlog_transaction_compression: 'OFF',
  binlog_order_commits: 'ON',
};

/** MariaDB's types that the log gives as plain bytes. */
const LOGGED_AS_BYTES = ['uuid', 'inet4', 'inet6'];

function refusal(message: string): RirekiError {
  return new RirekiError('config', message);
}

export async function variables(connection: Connection, names: string[]): Promise<Record<string, string>> {
  const { rows } = await connection.run(`show global variables where variable_name in (${names.map(quoteText)})`);
  return Object.fromEntries(rows);
}

/** Turns the server's refusal of a statement about the binlog into the grant that allows it. */
export async function explainDenial(connection: Connection, error: unknown): Promise<never> {
  if (![NEEDS_PRIVILEGE, 1045].includes(errorNumber(error) ?? 0)) throw error;
  const user = String((await connection.row('select current_user() as user')).user).replace(/(.*)@(.*)/, "'$1'@'$2'");
  throw refusal(
    `The user ${user} may not read the binlog. Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${user} in the source.`,
  );
}

async function isReplica(connection: Connection): Promise<boolean> {
  if (connection.isMariaDb) return (await connection.row("show global status like 'Slaves_running'")).Value !== '0';
  return (await connection.rows(`show ${connection.version >= 80022 ? 'replica' : 'slave'} status`)).length > 0;
}

export async function checkServer(connection: Connection): Promise<void> {
  const { isMariaDb, version } = connection;
  if (version < (isMariaDb ? 100500 : 80000))
    throw refusal('Following a binlog needs MySQL 8.0 or MariaDB 10.5, or later.');
  const found = await variables(connection, [...Object.keys(SETTINGS), 'log_slave_updates', 'log_replica_updates']);
  const wrong = Object.entries(SETTINGS).filter(([name, value]) => (found[name] ?? value) !== value);
  if (wrong.length) {
    const changes = wrong.map(([name, value]) =>
      name === 'log_bin'
        ? '\n  Start the server with --log-bin.'
        : `\n  SET ${isMariaDb ? 'GLOBAL' : 'PERSIST'} ${name} = '${value}';  -- it is '${found[name]}'`,
    );
    const lasting = isMariaDb ? ", and in the server's option file too" : '';
    throw refusal(
      `The source's binlog does not say all that follow needs. Change this there${lasting}:${changes.join('')}\n` +
        'Sessions that are already open keep some of the old values, so have the application reconnect.',
    );
  }
  await statusRow(connection);
  if ((found.log_replica_updates ?? found.log_slave_updates) === 'OFF' && (await isReplica(connection))) {
    throw refusal(
      'The source is a replica that does not log what it replicates. Start it with --log-slave-updates, or name its primary in replication.database.',
    );
  }
}

async function createStatement(connection: Connection, table: TableName): Promise<string> {
  return String((await connection.run(`show create table ${qualified(table)}`)).rows[0]?.[1]);
}

export async function definitionOf(connection: Connection, table: TableName): Promise<string> {
  const { created } = await connection.row(
    `select create_time as created from information_schema.tables where ${isTable(table)}`,
  );
  return `${created} ${(await createStatement(connection, table)).replace(/ AUTO_INCREMENT=\d+/, '')}`;
}

const NAME = '`(?:[^`]|``)+`';
const FOREIGN_KEY = new RegExp(
  `^ *CONSTRAINT ${NAME} FOREIGN KEY \\(((?:${NAME},? ?)+)\\) REFERENCES ((?:${NAME}\\.?)+) \\(((?:${NAME},? ?)+)\\)(.*)$`,
  'gm',
);
const namesIn = (list = '') =>
  (list.match(new RegExp(NAME, 'g')) ?? []).map((name) => name.slice(1, -1).replaceAll('``', '`'));

/** They are read from the table's definition, because MariaDB's catalog hides their actions from a user who may only select. */
async function foreignKeysOf(connection: Connection, table: TableName) {
  const statement = await createStatement(connection, table).catch((error: unknown) => {
    if (TABLE_DENIED_OR_MISSING.includes(errorNumber(error) ?? 0)) return '';
    throw error;
  });
  return [...statement.matchAll(FOREIGN_KEY)].map(([, own, parent, referenced, actions = '']) => {
    const [name = '', database = table.database] = namesIn(parent).reverse();
    const on = (event: string) => new RegExp(`ON ${event} (CASCADE|SET NULL)`).exec(actions)?.[1];
    const [onDelete, onUpdate] = [on('DELETE'), on('UPDATE')];
    return { own: namesIn(own), parent: { database, name }, referenced: namesIn(referenced), onDelete, onUpdate };
  });
}

/**
 * InnoDB carries out a foreign key's action without logging the rows that it changes. This finds every change that can
 * set one off and reach `table`, through any number of tables. If `orders` refers to `customers`, and `lines` to `orders`,
 * both ON DELETE CASCADE, then a delete from either of the first two can change `lines`.
 */
async function cascadesTo(connection: Connection, table: TableName): Promise<Cascade[]> {
  // From 9.6 on, MySQL carries the actions out itself, and logs their rows.
  const { innodb_native_foreign_keys } = await variables(connection, ['innodb_native_foreign_keys']);
  if (innodb_native_foreign_keys === 'OFF') return [];
  const found = new Map<string, Cascade>();
  async function visit(child: TableName, matters?: Cascade): Promise<void> {
    for (const { own, parent, referenced, onDelete, onUpdate } of await foreignKeysOf(connection, child)) {
      const updateMatters = !matters || own.some((name) => matters.columns.includes(name));
      const cascade = {
        table: parent,
        onDelete: onDelete === 'CASCADE' ? (matters?.onDelete ?? true) : Boolean(onDelete) && updateMatters,
        columns: onUpdate && updateMatters ? referenced : [],
      };
      const id = JSON.stringify(cascade);
      if (found.has(id) || (!cascade.onDelete && !cascade.columns.length)) continue;
      found.set(id, cascade);
      await visit(parent, cascade);
    }
  }
  await visit(table);
  return [...found.values()];
}

async function checkIsLogged(connection: Connection, { database, name }: TableName): Promise<void> {
  const { Binlog_Do_DB, Binlog_Ignore_DB } = await statusRow(connection);
  const lists = (names?: string | null) => names?.split(',').includes(database);
  if (Binlog_Do_DB ? !lists(Binlog_Do_DB) : lists(Binlog_Ignore_DB)) {
    const option = Binlog_Do_DB ? `with --binlog-do-db=${database} too` : `without --binlog-ignore-db=${database}`;
    throw refusal(`The source leaves ${database}.${name} out of its binlog. Start it ${option}.`);
  }
}

export async function describeTable(connection: Connection, written: string): Promise<LoggedTable> {
  const { database, name, engine } = await connection.row(`
    select table_schema as \`database\`, table_name as name, engine as engine
    from information_schema.tables where ${isTable(tableNamed(connection, written))}`);
  if (!database || !name)
    throw new RirekiError('not_found', `The source has no table ${written}, or the user may not select from it.`);
  const table = { database, name };
  if (engine !== 'InnoDB') {
    const what = engine ? `a ${engine} table, which has no snapshots` : 'a view, which writes no log';
    throw refusal(`${database}.${name} is ${what}. Read it with source.table and run.`);
  }
  await checkIsLogged(connection, table);
  const definition = await definitionOf(connection, table);
  if (/bigint\(20\) unsigned GENERATED ALWAYS AS ROW START/.test(definition)) {
    throw refusal(
      `${database}.${name} is versioned by transaction id, so MariaDB logs its statements and not its rows. Read it with source.table and run.`,
    );
  }
  const { names, period } = await columnsOf(connection, table);
  const fields = await connection.fieldsOf(`select ${names.map(quoteName)} from ${qualified(table)}`);
  const [declared] = await declaredTables(connection, { table: written });
  const isNeverNull = (name: string) => declared?.columns.some((column) => column.name === name && !column.isNullable);
  const { primaryKey, uniqueKeys = [] } = declared ?? {};
  return {
    ...{ ...table, definition, columns: names, primaryKey, period },
    uniqueKeys: [...(primaryKey ? [primaryKey] : []), ...uniqueKeys.filter((key) => key.every(isNeverNull))],
    declared: Object.fromEntries(
      fields.flatMap(({ name, extendedFormat, extendedTypeName = '' }) => {
        if (extendedFormat === 'json') return [[name, 'json']];
        return LOGGED_AS_BYTES.includes(extendedTypeName) ? [[name, extendedTypeName]] : [];
      }),
    ),
    cascades: await cascadesTo(connection, table),
  };
}
