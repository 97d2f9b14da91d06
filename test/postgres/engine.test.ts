import assert from 'node:assert/strict';
import { test } from 'node:test';
import { literal } from '../../src/sql/expressions.ts';
import { raw, sql, table } from '../../src/sql/fragment.ts';
import { allRows, oneRow } from '../../src/sql/results.ts';
import { freshDatabase } from '../support/database.ts';
import { application, engineAt, rowsAt, waitingIn } from '../support/postgres.ts';
import { insertInto } from '../support/writes.ts';

const integer = (name) => ({ name, type: 'integer' });
const bids = { name: 'bids', columns: [integer('id'), integer('cpc'), integer('valid_to')], indexes: [[raw('id')]] };
const view = { kind: 'create view', name: 'open_bids', query: sql`select * from ${table('bids')}` };
const insert = (id) => insertInto('bids', ['id'], sql`select ${id}`);
const total = async (workspace) => (await oneRow(workspace, sql`select count(*) as n from ${table('bids')}`)).n;

const alter = (engine, changes) =>
  engine.takeTurn(['bids'], async (turn) => {
    await turn.alter(changes);
    await turn.commit({ log: insertInto('bids', ['id'], sql`select 1 where false`) });
  });

async function withBids() {
  const app = await application();
  const engine = await engineAt(app.url);
  await alter(engine, [{ kind: 'create table', table: bids }, view]);
  await app.run('insert into bids values (1, 30, 9)');
  return { ...app, engine };
}

test('a workspace reads one state, even after a statement of its own has failed', async () => {
  const { engine, run } = await withBids();
  const workspace = await engine.workspace();
  const staged = workspace.stage('copy', sql`select id from ${table('bids')}`);
  assert.equal(await total(workspace), '1');
  await run('insert into bids values (2)');
  await assert.rejects(workspace.query(sql`select 1 / 0`), { code: 'database', message: /division by zero/ });
  await assert.rejects(workspace.query(sql`selec 1`), { code: 'database' });
  assert.equal(await total(workspace), '1');
  assert.deepEqual(await allRows(workspace, sql`select id from ${staged}`), [{ id: '1' }]);
  await workspace.close();
});

test('a table that is truncated and refilled meanwhile is never read as empty', async () => {
  const { engine, run, schema } = await withBids();
  const workspace = await engine.workspace();
  await workspace.columnsOf(['bids']);
  await run('truncate bids; insert into bids values (1), (2)');
  await assert.rejects(total(workspace), { code: 'busy', message: /bids was truncated or replaced/ });
  await workspace.close();

  for (const [refill, rows] of [
    ['truncate bids; insert into bids values (1), (2), (3)', '3'],
    ['drop table bids cascade; create table bids as select generate_series(1, 4) as id', '4'],
  ]) {
    await run(`begin; ${refill}`);
    const counted = engine.takeTurn(['bids'], async (turn) => {
      await turn.columnsOf(['bids']);
      await turn.describe(sql`select * from ${table('bids')}`);
      return total(turn);
    });
    await waitingIn(schema);
    await run('commit');
    assert.equal(await counted, rows);
  }
});

test('a turn waits for its lock up to the limit, and not for other locks', async () => {
  const { engine, url } = await withBids();
  const notices = [];
  const impatient = await engineAt(url, { wait: 50, notice: (message) => notices.push(message) });
  await engine.takeTurn(['bids'], async () => {
    await assert.rejects(impatient.takeTurn(['a', 'bids'], total), {
      code: 'busy',
      message: /bids is being written by another session \(PostgreSQL process \d+\).*--wait/,
    });
    assert.equal(await impatient.takeTurn(['a'], total), '1');
  });
  assert.match(notices.join(), /waiting up to 0.05 s/);
  assert.equal(await impatient.takeTurn(['bids'], total), '1');
});

test('turns with different locks may all create the schema and a shared table', async () => {
  const url = freshDatabase();
  const engines = await Promise.all([1, 2, 3, 4].map(() => engineAt(url)));
  await Promise.all(
    engines.map((engine, at) =>
      engine.takeTurn([`lock ${at}`], async (turn) => {
        await turn.alter([{ kind: 'create table', table: bids }]);
        await turn.commit({ log: insert(at) });
      }),
    ),
  );
  assert.deepEqual(await rowsAt(engines[0], sql`select count(*) as n from ${table('bids')}`), [{ n: '4' }]);
});

test("a rewrite keeps users' grants, policies, indexes and views", async () => {
  const { engine, run, schema: reader } = await withBids();
  await run(`
    create role ${reader}; grant usage on schema ${reader} to ${reader};
    grant select (id, valid_to) on bids to ${reader}; grant select on open_bids to ${reader};
    alter table bids enable row level security; create policy small on bids using (id < 2);
    create index mine on bids (valid_to);
    create view doubled with (security_barrier) as select id, cpc * 2 as cpc from open_bids;
    create view "On Top" as select doubled.cpc, valid_to from doubled, bids where doubled.id = bids.id and bids.id = 1;
    grant select on "On Top" to ${reader}; comment on view doubled is 'it''s twice'`);
  const columns = [integer('id'), { name: 'cpc', type: 'decimal(9,2)' }, integer('added'), integer('valid_to')];
  const rows = sql`select id + n, cpc + 0.5, 7, valid_to from ${table('bids')}, generate_series(0, 1) as n`;
  await alter(engine, [
    { kind: 'drop view', name: 'open_bids' },
    { kind: 'rewrite table', table: { ...bids, columns }, rows },
    view,
  ]);

  assert.deepEqual(await run('select indexname from pg_indexes where schemaname = current_schema order by 1'), [
    ['mine'],
    ['rireki_index_bids_1'],
  ]);
  assert.deepEqual(await run("select obj_description(oid), reloptions from pg_class where oid = 'doubled'::regclass"), [
    ["it's twice", ['security_barrier=true']],
  ]);
  await run(`set role ${reader}`);
  assert.deepEqual(await run('select id, valid_to from bids'), [['1', '9']]);
  assert.deepEqual(await run('select * from open_bids where id = 2'), [['2', '30.50', '7', '9']]);
  assert.deepEqual(await run('select * from "On Top"'), [['61.00', '9']]);
  await assert.rejects(run('select cpc from bids'), /permission denied/);
});

test('a change that would break what a user built names it, and changes nothing', async () => {
  const { engine, run } = await withBids();
  const columns = [integer('id'), { name: 'cpc', type: 'text' }];
  const rewrite = [
    { kind: 'drop view', name: 'open_bids' },
    { kind: 'rewrite table', table: { ...bids, columns }, rows: sql`select id, 'x' from ${table('bids')}` },
    view,
  ];
  await run('create view doubled as select cpc * 2 as cpc from open_bids');
  await assert.rejects(alter(engine, rewrite), { message: /view \S+doubled depends on .*operator does not exist/ });
  await assert.rejects(alter(engine, [rewrite[0]]), { message: /view \S+doubled depends on .*open_bids/ });
  assert.deepEqual(await run('select * from doubled'), [['60']]);
  await run('drop view doubled; create materialized view kept as select cpc from bids');
  await assert.rejects(alter(engine, rewrite), { message: /must change, but cannot: .*materialized view kept/ });
  assert.deepEqual(await run('select * from open_bids'), [['1', '30', '9']]);
});

test('refuses NUL, showing the value', async () => {
  const { engine } = await withBids();
  const { scratch } = await (await engineAt(':memory:')).workspace();
  const workspace = await engine.workspace();
  const refusal = { code: 'bad_value', message: /a\\+u0000b.*holds a NUL character.*ignore/ };
  await assert.rejects(workspace.query(sql`select ${literal('a\0b', 'text')}`), refusal);
  for (const [cell, type] of [
    ['a\0b', 'text'],
    ['["a\\u0000b"]', 'json'],
  ]) {
    await assert.rejects(
      workspace.receive(scratch, sql`select ${literal(cell, type)}`, [{ name: 'c0', type }]),
      refusal,
    );
  }
  await workspace.close();
});

test('keeps long names apart', async () => {
  const { dialect } = await engineAt(freshDatabase());
  const names = ['長'.repeat(21), `${'長'.repeat(21)}a`, `${'長'.repeat(21)}b`].map(dialect.storableName);
  assert.equal(new Set(names).size, 3);
  assert.deepEqual(
    names.map((name) => Buffer.byteLength(name)),
    [63, 63, 63],
  );
  assert.throws(() => dialect.table('t'.repeat(64)), { code: 'limit' });
});

test("a user's query gives arrays as JSON, may be explained, and cannot write through a function", async () => {
  const { engine, run } = await withBids();
  await run(`create function wipe() returns int language sql as 'delete from bids; select 1'`);
  const workspace = await engine.workspace();
  const ask = (query) => allRows({ query: (text) => workspace.query(text, { untrusted: true }) }, raw(query));
  assert.deepEqual(
    await ask("select array[1, null] as a, bids as b, interval '1 day' as c, sum(cpc) over () as d from bids;"),
    [{ a: '[1,null]', b: '{"cpc":30,"id":1,"valid_to":9}', c: '1 day', d: '30' }],
  );
  assert.match((await ask('explain select * from bids'))[0]['QUERY PLAN'], /Scan on bids/);
  const late = 'select case when n = 5000 then wipe() end from generate_series(1, 5000) as n';
  const inWith = 'with gone as (delete from bids returning *) select * from gone';
  for (const query of [
    'select wipe()',
    late,
    inWith,
    'explain analyze delete from bids',
    'select * into copied from bids',
  ]) {
    await assert.rejects(ask(query), { message: /read-only/ }, query);
  }
  assert.equal(await total(workspace), '1');
  await workspace.close();
});
