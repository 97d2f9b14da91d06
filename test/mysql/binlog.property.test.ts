import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { checkFollowing, rounds } from '../support/followed-log.ts';
import { seeded } from '../support/random.ts';
import { application, isMariaDb } from './support.ts';

const KEYS = { 'a primary key': 'primary key', 'a key that no index enforces': '' };

/** MySQL 9.6 has no `md5`. It checks a unique key at each row, so keys that move up must move from the highest down. */
const inMysql = (statement) =>
  statement.replace(/md5\(('\d+')\)/, 'sha2($1, 256)').replace(/set id = id \+ .*/, '$& order by id desc');

async function mysqlSource(constraint) {
  const { url, run } = await application();
  await run(`
    create table items (id int ${constraint}, n int, body text);
    insert into items values ${[1, 2, 3, 4, 5, 6].map((id) => `(${id}, 0, repeat('${id}', 2000))`)}`);
  const columns = async () => (await run('show columns from items')).map(([name]) => name);
  return {
    settings: { key: 'id', source: { replication: { database: url, table: 'items' } } },
    resync: ['table:items', { sourceDb: url }],
    async transaction(statements) {
      // MariaDB logs only the second of a commit, and the test looks at the history between any two.
      if (isMariaDb) await setTimeout(1010 - (Date.now() % 1000));
      await run(`set autocommit = 0; ${statements.map(inMysql).join('; ')}; commit`).catch(() => run('rollback'));
      await run('set autocommit = 1');
    },
    columns,
    async rows() {
      const names = await columns();
      return (await run('select * from items')).map((row) =>
        Object.fromEntries(names.map((name, at) => [name, row[at]])),
      );
    },
    clock: async () => (await run('select utc_timestamp(6)'))[0][0],
    statements: {
      changeType: (column) => `alter table items modify ${column} bigint`,
      replaceTable: `
        drop table if exists old_items; create table new_items like items; insert into new_items select * from items where id <> 3;
        rename table items to old_items, new_items to items; delete from old_items`,
      deleteOldest: (id) => `
        set @copies = (select count(*) from items where id = ${id}); delete from items where id = ${id} and @copies > 1 limit 1`,
    },
  };
}

for (const [at, [name, constraint]] of Object.entries(KEYS).entries()) {
  test(`with ${name}, a followed history equals its source whatever happens to either`, (t) =>
    fc.assert(
      fc.asyncProperty(rounds(8), async (planned) => checkFollowing(t, await mysqlSource(constraint), planned)),
      { ...seeded(1, 20240101 + at), unbiased: true, endOnFailure: true },
    ));
}
