import assert from 'node:assert/strict';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { openDuckDb } from '../../src/engines/duckdb/index.ts';
import { raw, sql } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { deletion, update } from '../../src/sql/writes.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { insert, insertInto } from '../support/writes.ts';
import { direct, engineAt, freezingAt, leftovers, reading, withParameters } from './support.ts';

const numbers = (name) => ({ name, columns: [{ name: 'n', type: 'integer' }] });
const stored = async (url, name = 'numbers') => (await direct(url, `select n from ${name} order by n`)).flat();
const ENDLESS =
  'select count(*) as n from unnest(sequence(1, 10000)) a(x), unnest(sequence(1, 10000)) b(y), unnest(sequence(1, 10000)) c(z) where x + y + z > 3';

async function withNumbers(names = ['numbers']) {
  const url = freshDatabase();
  const engine = await engineAt(url);
  await engine.takeTurn(['a'], async (turn) => {
    await turn.alter(names.map((name) => ({ kind: 'create table', table: numbers(name) })));
    await turn.commit({ vault: names.slice(1).map((name) => insert(1, name)), log: insert(1, names[0]) });
  });
  return { url, engine };
}

async function until(condition) {
  while (!(await condition())) await sleep(300);
}

async function running(url, marker) {
  const where = `state = 'RUNNING' and strpos(query, '${marker}') > 0 and strpos(query, 'system.runtime') = 0`;
  return (await direct(url, `select query_id from system.runtime.queries where ${where}`)).length;
}

test('a holder that lives keeps its turn past its lease, and holds up only those that share a lock', async () => {
  const url = freshDatabase();
  const notices = [];
  const holder = await engineAt(withParameters(url, { lease: '5s' }));
  const rival = await engineAt(url, { wait: 7000, notice: (message) => notices.push(message) });
  await holder.takeTurn(['a', "it's 顧客"], async () => {
    await assert.rejects(rival.takeTurn(["it's 顧客", 'b'], assert.fail), {
      code: 'busy',
      message: /writing it's 顧客\. .*--wait/,
    });
    assert.equal(await rival.takeTurn(['b'], async () => 'ran'), 'ran');
  });
  assert.deepEqual(notices, ["Waiting for another command that is writing it's 顧客."]);
  assert.deepEqual(await leftovers(url), []);
});

test('turns with different locks all add their row to one log', async () => {
  const { url, engine } = await withNumbers();
  const added = [2, 3, 4, 5, 6, 7];
  await Promise.all(added.map((n) => engine.takeTurn([`lock ${n}`], (turn) => turn.commit({ log: insert(n) }))));
  assert.deepEqual(await stored(url), [1, ...added]);
});

test('turns with different locks each change their own rows of a shared table', async () => {
  const { url, engine } = await withNumbers();
  await direct(url, 'insert into numbers values 2, 3');
  const change = (n) => update('numbers', { n: sql`n * 10` }, sql`n = ${n}`);
  await Promise.all([1, 2, 3].map((n) => engine.takeTurn([`lock ${n}`], (turn) => turn.commit({ log: change(n) }))));
  assert.deepEqual(await stored(url), [10, 20, 30]);
});

test('a slow holder that lost its turn writes nothing, though its statements were already on their way', async () => {
  const writes = {
    inserted: insert(99, 'inserted'),
    merged: {
      verb: 'merge',
      table: 'merged',
      patch: sql`select 99 as n`,
      on: sql`stored.n = patch.n`,
      actions: [sql`when not matched then insert (n) values (patch.n)`],
    },
    updated: update('updated', { n: sql`99` }, sql`true`),
    deleted: deletion('deleted', sql`n = 1 or n = 99`),
  };
  const { url, engine } = await withNumbers([...Object.keys(writes), 'rewritten']);
  const slow = [
    ...Object.values(writes).map((log) => (turn) => turn.commit({ log })),
    (turn) => turn.alter([{ kind: 'rewrite table', table: numbers('rewritten'), rows: sql`select 99` }]),
  ];
  const lines = [];
  const outcomes = [];
  for (const [at, work] of slow.entries()) {
    const line = await freezingAt(url, /^(insert|merge|update|delete|create or replace table)/, '5s');
    const outcome = (await engineAt(line.url)).takeTurn([`lock ${at}`], work);
    outcomes.push(assert.rejects(outcome, { code: 'busy', message: /lost its lock/ }));
    lines.push(line);
    await line.frozen;
  }
  await engine.takeTurn(
    slow.map((_, at) => `lock ${at}`),
    async (turn) => {
      assert.equal(turn.followsUnfinished, true);
      for (const line of lines) line.thaw();
      await Promise.all(outcomes);
      for (const name of [...Object.keys(writes), 'rewritten']) assert.deepEqual(await stored(url, name), [1], name);
      await turn.commit({ vault: Object.values(writes).slice(1), log: writes.inserted });
    },
  );
  const now = await Promise.all(Object.keys(writes).map((name) => stored(url, name)));
  assert.deepEqual(now, [[1, 99], [1, 99], [99], []]);
  assert.deepEqual(await leftovers(url), []);
});

test("a dead holder's running statement is stopped, and each of its locks is unfinished until a turn ends well", async () => {
  const { url, engine } = await withNumbers();
  const line = await freezingAt(url, /freeze now/, '5s');
  const dead = await engineAt(line.url);
  const log = insertInto('numbers', ['n'], raw(ENDLESS));
  const outcome = assert.rejects(dead.takeTurn(['a', 'b'], (turn) => turn.commit({ log })));
  const marker = new URL(url).pathname.split('/').at(-1);
  await until(() => running(url, `${marker}"."numbers`));
  line.cut();
  await assert.rejects(dead.write(raw("select 'freeze now'")));
  await outcome;

  await until(async () => (await engine.unfinishedLocks()).length);
  await assert.rejects(
    engine.takeTurn(['a'], async () => assert.fail('could not finish')),
    /could not finish/,
  );
  assert.equal(await running(url, `${marker}"."numbers`), 0);
  assert.deepEqual(await engine.unfinishedLocks(), ['a', 'b']);
  const follows = (locks) => engine.takeTurn(locks, async (turn) => turn.followsUnfinished);
  assert.deepEqual([await follows(['a']), await follows(['a']), await engine.unfinishedLocks()], [true, false, ['b']]);
  assert.deepEqual([await follows(['b']), await leftovers(url), await stored(url)], [true, [], [1]]);
});

test("the next command clears a dead one's work tables and staged files, and leaves those of the living", async () => {
  const folder = folderWith();
  const url = withParameters(freshDatabase(), { staging_folder: folder });
  const line = await freezingAt(url, /freeze now/, '5s');
  const [dead, living, next] = [await engineAt(line.url), await engineAt(url), await engineAt(url)];
  const embedded = await openDuckDb(':memory:', { wait: 0, notice() {} });
  line.cut();
  await reading(living, async (workspace) => {
    const kept = workspace.stage('kept', sql`select 7 as n`);
    await oneRow(workspace, sql`select 1`);
    const ofTheLiving = await leftovers(url);
    const dying = dead.takeTurn(['a'], async (turn) => {
      const columns = numbers('').columns;
      const rows = await reading(embedded, (scratch) => turn.receive(scratch, sql`select * from range(5000)`, columns));
      await oneRow(turn, sql`select 'freeze now' from ${turn.stage('copy', sql`select * from ${rows}`)}`);
    });
    await assert.rejects(dying, { code: 'connection' });
    const left = (await leftovers(url)).filter((name) => !ofTheLiving.includes(name));
    assert.equal(left.length, 2);
    const staged = () => direct(url, `show tables from hive.staging like '%${left[0].split('_')[2]}%'`);
    const [[name]] = await staged();
    // A process that is killed removes no files.
    mkdirSync(join(folder, name), { recursive: true });

    await until(async () => {
      assert.deepEqual(await next.unfinishedLocks(), []);
      return (await leftovers(url)).length === ofTheLiving.length;
    });
    assert.deepEqual([await staged(), readdirSync(folder)], [[], []]);
    assert.deepEqual(await oneRow(workspace, sql`select n from ${kept}`), { n: '7' });
  });
  await embedded.close();
  assert.deepEqual(await leftovers(url), []);
});

test('an interrupt cancels the statement in the cluster, and gives up the turn', async () => {
  const url = freshDatabase();
  const engine = await engineAt(url);
  const marker = new URL(url).pathname.split('/').at(-1);
  const turn = engine.takeTurn(['a'], (turn) =>
    oneRow(turn, sql`select * from ${turn.stage('endless', raw(ENDLESS))}`),
  );
  const outcome = assert.rejects(turn, { code: 'cancelled' });
  await until(() => running(url, `${marker}"."rireki_work`));
  await engine.interrupt();
  await outcome;
  assert.deepEqual([await running(url, `${marker}"."rireki_work`), await leftovers(url)], [0, []]);
});
