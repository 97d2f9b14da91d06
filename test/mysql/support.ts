import { randomBytes } from 'node:crypto';
import { after } from 'node:test';
import mysql from 'mysql2/promise';
import { followed } from '../support/following.ts';

/** A URL as `scripts/serve mysql` or `mariadb` prints it. Its user may do anything. */
export const server = process.env.RIREKI_TEST_MYSQL;

const opened = [];
after(() => Promise.all(opened.map((client) => client.destroy())));

/** An application's own connection, in UTC. `run` gives the last statement's rows as arrays of text. */
export async function connect(url) {
  const client = await mysql.createConnection({
    uri: url,
    multipleStatements: true,
    rowsAsArray: true,
    typeCast: (field) => field.string('utf8'),
  });
  client.on('error', () => undefined);
  opened.push(client);
  await client.query("set names utf8mb4, time_zone = '+00:00'");
  async function run(text) {
    const [rows, fields] = await client.query(text);
    return !fields?.[0] || Array.isArray(fields[0]) ? (rows.at?.(-1) ?? []) : rows;
  }
  return run;
}

/** A new database, with the application's connection to it. */
export async function application(on = server) {
  const database = `t_${randomBytes(6).toString('hex')}`;
  const run = await connect(on);
  await run(`create database ${database}; use ${database}`);
  return { url: changed(on, { pathname: database }), database, run };
}

/** The URL with another user, password, database or parameters. */
export function changed(url, { parameters = {}, ...parts }) {
  const result = Object.assign(new URL(url), parts);
  for (const [name, value] of Object.entries(parameters)) result.searchParams.set(name, value);
  return result.href;
}

/** A URL of the application's database for a new user, who has only these privileges. */
export async function userOf({ url, database, run }, grants, requirement = '') {
  const username = `u_${randomBytes(4).toString('hex')}`;
  await run(`create user ${username}@'127.0.0.1' identified by 'se:cr/et' ${requirement}`);
  for (const grant of grants) await run(`grant ${grant.replace('DB', database)} to ${username}@'127.0.0.1'`);
  return changed(url, { username, password: encodeURIComponent('se:cr/et') });
}

export const [[version]] = await (await connect(server))('select version()');
export const isMariaDb = /mariadb/i.test(version);

/** A history `items` that follows a table of the application's. */
export function following(context, { url }, settings = {}, table = 'items', history = undefined) {
  const items = followed(context, { ...settings, source: { replication: { database: url, table } } }, history);
  const query = (text) =>
    items.withStore(async (store) => (await store.sql(text).toArray()).map((row) => Object.values(row).join()));
  return {
    ...items,
    query,
    /** The current rows, each with its values joined by commas. */
    current: (columns = 'id, n') => query(`select ${columns} from items_current order by all`),
    /** Catches up, and gives the reasons for which it took new extracts. */
    async resyncs(options) {
      items.notices.length = 0;
      await items.catchUp(options);
      return items.notices.filter((notice) => notice.endsWith('from a new extract.')).join('\n');
    },
  };
}
