import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { sql, table } from '../../src/sql/fragment.ts';
import { oneRow } from '../../src/sql/results.ts';
import { insertInto } from '../support/writes.ts';
import { engineAt, insert, numbersIn, withNumbers } from './support.ts';

const next = async (turn) => Number((await oneRow(turn, sql`select max(n) + 1 as n from ${table('numbers')}`)).n);
const addNext = (engine, lock = 'a') =>
  engine.takeTurn([lock], async (turn) => turn.commit({ log: insert(await next(turn)) }));

test('a holder renews its lease, and a rival waits, says so and gives up', async () => {
  const { url } = await withNumbers();
  const holder = await engineAt(url.replace('lease=5s', 'lease=1s'));
  const notices = [];
  const rival = await engineAt(url, { wait: 100, notice: (message) => notices.push(message) });
  await holder.takeTurn(['a'], async () => {
    await setTimeout(6500);
    await assert.rejects(addNext(rival), { code: 'busy', message: /^a is being written by another process.*--wait/ });
  });
  assert.deepEqual(notices, ['a is being written by another process; waiting up to 0.1 s.']);
  await addNext(rival);
  assert.deepEqual(await numbersIn(rival), [1, 2]);
});

for (const seconds of [-40, 40]) {
  test(`a lease lasts as long as it should with a local clock that is ${seconds} s off`, async (t) => {
    const { engine, tables } = await withNumbers();
    const now = Date.now;
    t.mock.method(Date, 'now', () => now() + seconds * 1000);
    await engine.takeTurn(['a'], async (turn) => {
      const { creationTime, expirationTime } = (await tables()).get('rireki_lease_a');
      const lasts = expirationTime - creationTime;
      assert.ok(lasts > 2000 && lasts <= 6000, `${lasts} ms`);
      await turn.alter([{ kind: 'drop table', name: 'numbers' }]);
    });
  });
}

test('a rewrite that meets the limit on updates of a table is tried again', async () => {
  const { engine, inject } = await withNumbers();
  await inject({ at: 'statement', matching: 'create or replace table', reason: 'rateLimitExceeded' });
  const spec = { name: 'numbers', columns: [{ name: 'n', type: 'integer' }] };
  const rows = sql`select n + 1 from ${table('numbers')}`;
  await engine.takeTurn(['a'], (turn) => turn.alter([{ kind: 'rewrite table', table: spec, rows }]));
  assert.deepEqual(await numbersIn(engine), [2]);
});

test('the lease of a holder that died runs out', async () => {
  const { engine, send, project, dataset, tables } = await withNumbers();
  await send(`datasets/${dataset}/tables`, 'POST', {
    tableReference: { projectId: project, datasetId: dataset, tableId: 'rireki_lease_a' },
    labels: { holder: 'gone' },
    expirationTime: String(Date.now() + 300),
  });
  await addNext(engine);
  assert.deepEqual(await numbersIn(engine), [1, 2]);
  assert.deepEqual([...(await tables()).keys()].sort(), ['numbers', 'rireki_lock_a']);
});

for (const [name, finish] of Object.entries({
  'its commit': (turn, n) => turn.commit({ log: insert(n) }),
  'its change of schema': (turn, n) => {
    const spec = { name: 'numbers', columns: [{ name: 'n', type: 'integer' }] };
    return turn.alter([
      { kind: 'rewrite table', table: spec, rows: sql`select * from unnest(generate_array(1, ${n}))` },
    ]);
  },
  'its refusal': (turn, n) => (n === 2 ? Promise.reject(new Error('stale')) : turn.commit({ log: insert(n) })),
})) {
  test(`a holder that stalls past its lease starts again, and ${name} does not count`, async () => {
    const { url, engine, endLease } = await withNumbers();
    const seen = [];
    await engine.takeTurn(['a'], async (turn) => {
      seen.push(await next(turn));
      if (seen.length === 1) await endLease('a').then(async () => addNext(await engineAt(url)));
      await finish(turn, seen.at(-1));
    });
    assert.deepEqual(seen, [2, 3]);
    assert.deepEqual(await numbersIn(engine), [1, 2, 3]);
  });
}

test('while a table is rewritten, the lease would outlast the job even if its holder died', async () => {
  const { engine, inject, tables } = await withNumbers();
  const hoursLeft = async () =>
    Math.round(((await tables()).get('rireki_lease_a').expirationTime - Date.now()) / 3.6e6);
  const hold = await inject({ at: 'statement', matching: 'create or replace table' });
  await engine.takeTurn(['a'], async (turn) => {
    const spec = { name: 'numbers', columns: [{ name: 'n', type: 'integer' }] };
    const rewritten = turn.alter([{ kind: 'rewrite table', table: spec, rows: sql`select 7` }]);
    await hold.struck();
    assert.equal(await hoursLeft(), 6);
    await Promise.all([hold.lift(), rewritten]);
    assert.equal(await hoursLeft(), 0);
  });
  assert.deepEqual(await numbersIn(engine), [7]);
});

test('a turn that has committed is never run again', async () => {
  const { url, engine, endLease } = await withNumbers();
  const twoCommits = engine.takeTurn(['a'], async (turn) => {
    await turn.commit({ log: insert(2) });
    await endLease('a').then(async () => addNext(await engineAt(url)));
    await turn.commit({ log: insert(3) });
  });
  await assert.rejects(twoCommits, { code: 'busy' });
  assert.deepEqual(await numbersIn(engine), [1, 2, 3]);
});

test('of two transactions at once under one lock, one is cancelled and starts again', async () => {
  const { url, engine, inject, endLease, jobs } = await withNumbers();
  const hold = await inject({ at: 'statement', matching: 'commit transaction' });
  const first = addNext(engine);
  await hold.struck();
  await endLease('a');
  const second = addNext(await engineAt(url));
  while (!(await jobs()).some(({ status }) => /concurrent update/.test(status.errorResult?.message)))
    await setTimeout(20);
  await hold.lift();
  await Promise.all([first, second]);
  assert.deepEqual(await numbersIn(engine), [1, 2, 3]);
});

test('turns under different locks neither wait nor conflict', async () => {
  const { url, engine, inject, jobs } = await withNumbers();
  const hold = await inject({ at: 'statement', matching: 'commit transaction' });
  const first = engine.takeTurn(['a'], (turn) => turn.commit({ log: insert(10) }));
  await hold.struck();
  await addNext(await engineAt(url, { wait: 0 }), 'another lock');
  await hold.lift();
  await first;
  assert.deepEqual(await numbersIn(engine), [1, 2, 10]);
  assert.deepEqual(
    (await jobs()).flatMap(({ status }) => status.errorResult ?? []),
    [],
  );
});

test('an interrupt cancels the job, and leaves no rows, lease or work table', async () => {
  const { engine, inject, tables } = await withNumbers();
  const hold = await inject({ at: 'statement', matching: 'commit transaction' });
  const refused = assert.rejects(
    engine.takeTurn(['a'], (turn) =>
      turn.commit({ log: insertInto('numbers', ['n'], sql`select n from ${turn.stage('two', sql`select 2 as n`)}`) }),
    ),
    { code: 'cancelled' },
  );
  await hold.struck();
  await engine.interrupt();
  await refused;
  assert.deepEqual(await numbersIn(engine), [1]);
  assert.deepEqual([...(await tables()).keys()].sort(), ['numbers', 'rireki_lock_a']);
});
