// What a table that is loaded in place is billed, and that each saving leaves the history right.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { billedAtScale } from '../../scripts/servers/bigquery/minimums.ts';
import { open } from '../../src/index.ts';
import { raw } from '../../src/sql/fragment.ts';
import { closedAtEnd, engineAt, freshDataset } from './support.ts';

const GIBIBYTE = 2 ** 30;

/** A source whose rows have 500 bytes, and a history of it. */
async function withSource(rows: number, settings = {}) {
  const place = freshDataset();
  const engine = await engineAt(place.url);
  const run = (statement) => engine.write(raw(statement));
  await run(`create table app as select id, 1 as price, repeat('.', 474) as note, datetime '2024-01-01' as updated_at
    from unnest(generate_array(1, ${rows})) as id`);
  const store = closedAtEnd(await open(place.url));
  const prices = store.table('prices', { key: 'id', time: 'updated_at', source: { table: 'app' }, ...settings });

  /** A load's summary, its bill as a multiple of the source had that 1 GiB, and the tables that it wrote. */
  async function load(options = {}) {
    const before = (await place.jobs()).length;
    const summary = await prices.load(undefined, options);
    const jobs = (await place.jobs()).slice(before);
    const scripts = jobs.map(({ configuration }) => configuration.query.query).join();
    return {
      ...summary,
      cost: billedAtScale(jobs, GIBIBYTE / (rows * 500)) / GIBIBYTE,
      wrote: [...scripts.matchAll(/(?:insert into|update|delete from) \S+\.`(\w+)`/g)]
        .map(([, name]) => name)
        .filter((name) => !name.startsWith('rireki_lock')),
      hasCompared: jobs.some(({ reads }) => reads.some((read) => read.app > 0)),
    };
  }
  const set = (members) => place.send(`datasets/${place.dataset}/tables/app`, 'PATCH', members);
  return { ...place, run, prices, load, set };
}

test('an extract costs 50 MB if unmodified, 2.2 times its size if equal, and 3.4 times if 1% changed', async () => {
  const { run, load, prices } = await withSource(200);
  await load();
  for (const loadId of [2, 3]) {
    const same = await load();
    assert.deepEqual([same.loadId, same.rows, same.unchanged, same.wrote], [loadId, 200, 200, ['rireki_loads']]);
    assert.ok(same.cost * GIBIBYTE <= 50e6, `${same.cost}`);
  }

  await run('update app set price = 1 where true');
  const equal = await load();
  assert.deepEqual([equal.hasCompared, equal.unchanged, equal.wrote], [true, 200, ['rireki_loads']]);
  assert.ok(equal.cost <= 2.2, `${equal.cost}`);

  await run(`update app set price = 2, updated_at = '2024-01-02' where id = 7; update app set id = 0 where id = 8`);
  const { bytesEstimated } = await load({ dryRun: true });
  const changed = await load();
  assert.deepEqual([changed.new, changed.changed, changed.removed, changed.unchanged], [1, 1, 1, 198]);
  assert.ok(changed.cost <= 3.4, `${changed.cost}`);
  assert.ok(Math.abs(bytesEstimated / changed.bytesBilled - 1) < 0.1, `${bytesEstimated} for ${changed.bytesBilled}`);
  assert.deepEqual((await prices.verify({ against: 'table:app' })).problems, []);
});

test('an unmodified extract counts: a late file holds only until it', async () => {
  const { load, prices } = await withSource(1);
  await load({ asOf: '2024-02-01' });
  assert.equal((await load({ asOf: '2024-02-03' })).hasCompared, false);
  await prices.load([{ id: 1, price: 5, note: '', updated_at: '2024-02-02' }], {
    asOf: '2024-02-02',
    delivery: 'extract',
  });
  assert.deepEqual(
    (await prices.history().toArray()).map(({ price, valid_from }) => [price, valid_from.slice(0, 10)]),
    [
      [1, '2024-01-01'],
      [5, '2024-02-02'],
      [1, '2024-02-03'],
    ],
  );
});

test('an unmodified source is read if anything else could change the outcome', async () => {
  const { load, prices, run, set } = await withSource(2);
  assert.ok((await load({ dryRun: true })).bytesEstimated > 0);
  await load({ asOf: '2024-02-02' });
  assert.equal((await load({ asOf: '2024-02-01' })).hasCompared, true, 'a late as-of');
  assert.equal((await load()).hasCompared, true, 'after a late load');
  assert.equal((await load({ reload: true })).hasCompared, true, 'reload');
  assert.equal((await load({ settings: { max_removed: 5 } })).hasCompared, true, 'other settings');
  await prices.load([{ id: 1, price: 5, note: '', updated_at: '2024-03-01' }], { delivery: 'partial' });
  assert.equal((await load()).changed, 1, 'after another source');
  await prices.undo();
  assert.equal((await load()).changed, 1, 'after an undo');
  assert.equal((await load()).hasCompared, false);
  await set({ streamingBuffer: {} });
  assert.equal((await load()).hasCompared, true, 'streamed rows');
  await set({ streamingBuffer: null });
  await run(`create row access policy mine on app grant to ('allAuthenticatedUsers') filter using (true)`);
  assert.equal((await load()).hasCompared, true, 'a row access policy');
});

test('a row that is dated far ahead gets its time when the as-of has caught up', async () => {
  const { load, prices } = await withSource(1);
  for (const asOf of ['2023-06-01', '2023-06-02', '2024-02-01']) assert.equal((await load({ asOf })).hasCompared, true);
  assert.equal((await load()).hasCompared, false);
  assert.deepEqual((await prices.verify()).problems, []);
});

test('a load sees one state of a source that changes under it', async () => {
  const { load, run, inject } = await withSource(2);
  await load();
  await run('update app set price = 2 where id = 1');
  const hold = await inject({ at: 'statement', matching: 'tallied' });
  const loading = load();
  await hold.struck();
  await run('delete from app where id = 2');
  await hold.lift();
  const { changed, removed } = await loading;
  assert.deepEqual([changed, removed, (await load()).removed], [1, 0, 1]);
});

test('`since` reads nothing of an unmodified source, and a re-sync still reads it all', async () => {
  const { load, run } = await withSource(2, { source: { table: 'app', since: 'updated_at' } });
  await load();
  await run('delete from app where id = 2');
  const equal = await load();
  assert.deepEqual([equal.hasCompared, equal.wrote], [true, ['rireki_loads']]);
  const same = await load();
  assert.deepEqual([same.hasCompared, same.wrote], [false, ['rireki_loads']]);
  assert.ok(same.cost * GIBIBYTE <= 50e6, `${same.cost}`);
  assert.equal((await load({ delivery: 'extract' })).removed, 1);
});

test('`run` of an unmodified table is billed 40 MiB', async () => {
  const { url, jobs } = await withSource(1);
  const store = closedAtEnd(
    await open(url, { config: { tables: { prices: { key: 'id', source: { table: 'app' } } } } }),
  );
  const billed = async () => {
    for await (const { status } of store.run()) assert.equal(status, 'loaded');
    return billedAtScale(await jobs(), 1) / 2 ** 20;
  };
  const first = await billed();
  assert.equal((await billed()) - first, 40);
});
