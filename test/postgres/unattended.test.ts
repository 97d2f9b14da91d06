import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { parse } from 'yaml';
import { open } from '../../src/index.ts';
import { rireki } from '../support/cli.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { followed } from '../support/following.ts';
import { application, changed } from '../support/postgres.ts';
import { extract, lines } from '../support/stores.ts';

async function proposalFor(schema, sourceDb) {
  const store = await open(':memory:');
  return store.init(`schema:${schema}`, { sourceDb }).finally(() => store.close());
}

async function outcomesOf(store, onEach = async (_outcome) => undefined) {
  const outcomes = [];
  for await (const outcome of store.run()) {
    outcomes.push(outcome);
    await onEach(outcome);
  }
  return outcomes;
}

test("init reads PostgreSQL's keys as a role that may only select, and writes no password", async () => {
  const { url, schema, run } = await application();
  await run(`
    create table parted (b int, a int, primary key (a, b)) partition by range (a);
    create table parted_1 partition of parted default;
    create table child (code text not null, x int, y int, note text, foreign key (y, x) references parted (b, a));
    create unique index on child (code) include (note);
    create table partial (id int not null); create unique index on partial (id) where id > 0;
    create table hidden (id int primary key);
    create role ${schema} login password 'hunter2';
    grant usage on schema ${schema} to ${schema}; grant select on parted, child, partial to ${schema}`);
  const text = await proposalFor(schema, changed(url, { username: schema, password: 'hunter2' }));
  assert.doesNotMatch(text, /hunter2|parted_1/);
  const { defaults, tables } = parse(text);
  assert.match(defaults.source.database, /:\$\{SOURCE_DB_PASSWORD\}@/);
  assert.deepEqual(
    Object.entries(tables).map(([name, { key }]) => [name, key]),
    [
      ['child', 'code'],
      ['parted', ['a', 'b']],
    ],
  );
  assert.match(text, /# {3}parted: \[x, y\]\n.*hidden is left out: this role may not.*partial is left out: .*no key/s);
});

const TABLES = Array.from({ length: 25 }, (_, at) => `t${String(at).padStart(2, '0')}`);

for (const [place, isSameDatabase] of [
  ['another database', false],
  ['the same database', true],
]) {
  test(`run keeps 25 related tables in ${place} without an orphan, under a live writer`, async () => {
    const { url, schema, run } = await application();
    // Each table is the child of the one before. The last is never written to.
    for (const [at, name] of TABLES.entries()) {
      await run(
        `create table ${name} (id int primary key, parent int ${at ? `references ${TABLES[at - 1]} on delete cascade` : ''})`,
      );
    }
    const filled = TABLES.slice(0, -1);
    const proposal = await proposalFor(schema, url);
    const config = isSameDatabase ? { tables: parse(proposal).tables } : `${folderWith({ 'r.yaml': proposal })}/r.yaml`;
    const store = await open(isSameDatabase ? freshDatabase() : `${folderWith()}/h.duckdb`, { config });
    let id = 0;
    const write = () => {
      id++;
      return run(
        `${filled.map((name) => `insert into ${name} values (${id}, ${id})`).join(';')}; delete from t00 where id = ${id - 5}`,
      );
    };
    await write();
    let isWriting = true;
    const writer = (async () => {
      while (isWriting) await write().then(() => setTimeout(20));
    })();
    try {
      const rounds = [await outcomesOf(store), await outcomesOf(store)];
      const states = [];
      for (const outcomes of rounds) {
        const [{ asOf }] = outcomes;
        assert.deepEqual(
          outcomes.map((each) => each.error ?? each.asOf),
          TABLES.map(() => asOf),
        );
        const ids = [];
        for (const name of filled) ids.push(String(await lines(store.table(name).show({ at: asOf }))));
        assert.equal(new Set(ids).size, 1, 'every table has the rows of the same transactions');
        states.push(ids[0]);
      }
      assert.notEqual(states[0], states[1]);
      assert.deepEqual([...new Set((await store.status()).map(({ state }) => state))], ['ok']);
    } finally {
      isWriting = false;
      await Promise.all([writer, store.close()]);
    }
  });
}

test('a table that is truncated during a run is refused, and the others still load from the snapshot', async () => {
  const { url, schema, run } = await application();
  for (const name of 'abc') await run(`create table ${name} (id int primary key); insert into ${name} values (1)`);
  const store = await open(':memory:', { config: parse(await proposalFor(schema, url)) });
  const outcomes = await outcomesOf(store, ({ table }) => table === 'a' && run('truncate b; insert into c values (2)'));
  assert.deepEqual(
    outcomes.map(({ rows, error }) => rows ?? error.code),
    [1, 'busy', 1],
  );
  assert.deepEqual(
    (await store.status()).map(({ state }) => state),
    ['ok', 'refused', 'ok'],
  );
  await store.close();
});

test('a role with only the main schema reads the present, and is told what it lacks for the past', async () => {
  const { url, schema, run } = await application();
  const [vault, analyst] = [`${schema}_vault`, `${schema}_analyst`];
  await run(`
    create role ${analyst} login; grant usage on schema ${schema} to ${analyst};
    alter default privileges in schema ${schema} grant select on tables to ${analyst}`);
  const loader = await open(changed(url, { parameters: { vault_schema: vault } }));
  const table = loader.table('bids', { key: 'id', scope: 'id', psa: true, ignore: 'card', expect: { every: '1d' } });
  for (const day of [1, 2]) await extract(table, day, [{ id: 1, bid: day * 10, card: 'secret' }]);
  await assert.rejects(extract(table, 3, [{ bid: 1 }]));
  await table.amend({ key: 1, from: '2024-01-05', to: '2024-01-06', set: { bid: 20 } });
  await loader.close();

  const cwd = folderWith({ 'clicks.csv': 'id,at\n1,2024-01-01 12:00\n' });
  const asAnalyst = (words) =>
    rireki([...words.split(' '), '--format', 'csv', '--db', changed(url, { username: analyst })], { cwd });
  for (const [words, expected] of [
    ['show bids', /^1,20$/m],
    ['show bids --at 2024-01-01', /^1,10$/m],
    ['history bids --key 1', /^1,10,2024-01-01.*\n1,20,2024-01-02/m],
    ['diff bids --from 2024-01-01', /10.*20/],
    ['join clicks.csv bids --time at', /12:00.*,10$/m],
  ]) {
    const { stdout, stderr } = await asAnalyst(words);
    assert.match(stdout, expected, `${words}: ${stderr}`);
  }
  const health = await asAnalyst('status');
  assert.match(health.stdout, /^bids,refused,/m);
  assert.match(health.stderr, /missing scope values were not looked for.*Ask for/s);
  const { status, stderr } = await asAnalyst('show bids --after-load 1');
  assert.equal(status, 1);
  await run(/Ask for: (.*)/.exec(stderr)[1].replaceAll('ROLE', analyst));
  assert.match((await asAnalyst('show bids --after-load 1')).stdout, /^1,10$/m);
});

test('a quiet stream is ok while it is followed, and status gives its lag and the size of its slot', async (context) => {
  const { url, schema, run } = await application();
  await run('create table items (id int primary key); insert into items values (1)');
  const replication = { database: url, table: `${schema}.items`, slot: schema };
  const items = followed(context, { source: { replication }, expect: { every: '1h' } });
  context.after(() => items.withStore((store) => store.unfollow('items')));
  const status = async () => (await items.withStore((store) => store.status()))[0];
  await items.catchUp();
  const first = await status();
  await setTimeout(1000);
  assert.deepEqual(await items.catchUp(), []);
  await run('insert into items values (2)');
  const { state, staleAfter, lastLoad, lagBytes, slotBytes } = await status();
  assert.deepEqual([state, lastLoad], ['ok', first.lastLoad]);
  assert.ok(staleAfter > first.staleAfter && lagBytes > 0 && slotBytes > 0);
  const { stdout } = await rireki(['status', '--format', 'prometheus'], { cwd: items.cwd });
  assert.match(stdout, /^rireki_replication_slot_bytes\{table="items"\} [1-9]\d*$/m);
});
