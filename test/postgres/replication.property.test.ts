import { test } from 'node:test';
import fc from 'fast-check';
import { checkFollowing, rounds } from '../support/followed-log.ts';
import { application } from '../support/postgres.ts';
import { seeded } from '../support/random.ts';

/** How the table is keyed: a constraint on `id`, and its replica identity. */
const KEYS = {
  'a primary key': ['primary key', 'default'],
  'a deferred primary key': ['primary key deferrable initially deferred', 'full'],
  'a key that no index enforces': ['', 'full'],
};

async function postgresSource([constraint, identity]) {
  const { url, schema, run } = await application();
  await run(`
    create table items (id int ${constraint}, n int, body text);
    alter table items alter body set storage external, replica identity ${identity};
    insert into items select id, 0, repeat(md5(id::text), 70) from generate_series(1, 6) as id`);
  return {
    settings: { key: 'id', source: { replication: { database: url, table: `${schema}.items`, slot: schema } } },
    resync: [`table:${schema}.items`, { sourceDb: url }],
    transaction: (statements) => run(`begin; ${statements.join('; ')}; commit`).catch(() => run('rollback')),
    columns: async () => (await run("select attname from pg_attribute where attrelid = 'items'::regclass")).flat(),
    rows: async () => (await run('select to_jsonb(items) from items')).flat(),
    clock: async () => (await run("select to_json(clock_timestamp() at time zone 'UTC')"))[0][0],
    statements: {
      changeType: (column) => `alter table items alter ${column} type bigint using ${column} + 1`,
      replaceTable: `
        drop table if exists old_items; create table new_items (like items including all);
        alter table new_items replica identity ${identity}; insert into new_items select * from items where id <> 3;
        alter table items rename to old_items; alter table new_items rename to items; delete from old_items`,
      deleteOldest: (id) => `
        delete from items where ctid = (select min(ctid) from items where id = ${id} having count(*) > 1)`,
    },
  };
}

for (const [at, [name, key]] of Object.entries(KEYS).entries()) {
  test(`with ${name}, a followed history equals its source whatever happens to either`, (t) =>
    fc.assert(
      fc.asyncProperty(rounds(12), async (planned) => checkFollowing(t, await postgresSource(key), planned)),
      { ...seeded(1, 20240101 + at), unbiased: true, endOnFailure: true },
    ));
}
