import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { raw } from '../../src/sql/fragment.ts';
import { closedAtEnd, engineAt, freshDataset, rowsOf } from './support.ts';

const extractOf = (count, price) => Array.from({ length: count }, (_, id) => ({ id, price: price(id) }));
const on = (day) => ({ asOf: `2024-01-0${day}`, delivery: 'extract' });
const pricesAt = async (url, settings = {}) => closedAtEnd(await open(url)).table('prices', { key: 'id', ...settings });
const billedBy = (jobs) => jobs.reduce((sum, job) => sum + Number(job.statistics.query?.totalBytesBilled ?? 0), 0);

test('a load is a few labelled jobs whatever its size, reports their cost, and leaves no work table', async () => {
  const { url, jobs, tables } = freshDataset();
  const prices = await pricesAt(`${url}&labels=team:ads`);
  await prices.load(
    extractOf(300, () => 1),
    on(1),
  );
  const counts = [];
  for (const [day, changed] of [
    [2, 1],
    [3, 100],
  ]) {
    const before = (await jobs()).length;
    const summary = await prices.load(
      extractOf(300, (id) => (id < changed ? day : 1)),
      on(day),
    );
    const own = (await jobs()).slice(before);
    counts.push(own.length);
    const [logged] = await rowsOf(
      await engineAt(url),
      raw(`select bytes_billed from rireki_loads where load_id = ${day}`),
    );
    assert.deepEqual([summary.bytesBilled, Number(logged.bytes_billed)], [billedBy(own), billedBy(own)]);
    assert.equal(own.filter(({ configuration }) => configuration.labels.rireki === 'commit').length, 1);
    assert.deepEqual(new Set(own.map(({ configuration }) => configuration.labels.team)), new Set(['ads']));
  }
  assert.equal(counts[0], counts[1]);
  assert.ok(counts[0] <= 5, `${counts[0]} jobs`);
  assert.deepEqual(
    [...(await tables()).keys()].filter((name) => /^rireki_(work|lease)/.test(name)),
    [],
  );
});

for (const open_end of [undefined, null]) {
  test(`a daily load reads no closed version, with ${open_end === null ? 'a null' : 'the default'} open end`, async () => {
    const { url, jobs, tables } = freshDataset();
    const prices = await pricesAt(url, { open_end });
    const years = Array.from({ length: 600 }, (_, at) => ({
      id: at % 10,
      price: at,
      at: `${2000 + Math.floor(at / 50)}-0${1 + (Math.floor(at / 10) % 5)}-01`,
    }));
    await prices.load(years, { delivery: 'changes', settings: { time: 'at' } });
    await prices.load(
      extractOf(10, () => 1),
      on(1),
    );
    const before = (await jobs()).length;
    await prices.load(
      extractOf(10, (id) => (id === 3 ? 2 : 1)),
      on(2),
    );
    const read = (await jobs())
      .slice(before)
      .flatMap(({ reads }) => reads)
      .reduce((sum, { prices_history = 0 }) => sum + prices_history, 0);
    const { timePartitioning, clustering, numRows } = (await tables()).get('prices_history');
    assert.deepEqual([timePartitioning.field, clustering.fields, numRows], ['valid_to', ['id'], '611']);
    const openVersions = 10 * 4 * 8;
    assert.ok(read > 0 && read <= 3 * openVersions, `${read} bytes`);
  });
}

test('four loads at once leave what four in a row would', async () => {
  const days = [1, 2, 3, 4];
  const load = (prices, day) =>
    prices.load(
      extractOf(5, (id) => Math.min(id, day)),
      on(day),
    );
  const { url } = freshDataset();
  const rivals = await Promise.all(days.map(() => pricesAt(url)));
  const summaries = await Promise.all(days.map((day, at) => load(rivals[at], day)));
  const alone = await pricesAt(':memory:');
  for (const day of days) await load(alone, day);
  assert.deepEqual(summaries.map(({ loadId }) => loadId).sort(), days);
  assert.deepEqual(await rivals[0].history().toArray(), await alone.history().toArray());
});

test('a load whose commit is reported as failed, though it got through, is not applied again', async () => {
  const { url, inject, tables } = freshDataset();
  const prices = await pricesAt(url);
  await prices.load(
    extractOf(2, () => 1),
    on(1),
  );
  const fault = await inject({ at: 'job', matching: 'commit transaction', reason: 'backendError' });
  assert.equal(
    (
      await prices.load(
        extractOf(2, () => 2),
        on(2),
      )
    ).loadId,
    2,
  );
  const stored = await tables();
  assert.deepEqual(
    [await fault.strikes(), stored.get('rireki_loads').numRows, stored.get('sat_prices').numRows],
    [1, '2', '4'],
  );
});

test('work tables expire, so that a load that dies leaves nothing for long', async () => {
  const { url, inject, tables } = freshDataset();
  const hold = await inject({ at: 'statement', matching: 'insert into .*rireki_loads' });
  const loading = (await pricesAt(url)).load(
    extractOf(2, () => 1),
    on(1),
  );
  await hold.struck();
  const all = [...(await tables())];
  await Promise.all([hold.lift(), loading]);
  assert.ok(all.some(([name]) => name.endsWith('_received')));
  for (const [name, { expirationTime }] of all.filter(([name]) => !name.startsWith('rireki_lease'))) {
    const hours = expirationTime && Math.round((expirationTime - Date.now()) / 3_600_000);
    assert.equal(hours, name.startsWith('rireki_work') ? 24 : undefined, name);
  }
});

test('a load that would be billed past max_bytes_billed is refused, and changes nothing', async () => {
  const { url } = freshDataset();
  const prices = await pricesAt(`${url}&max_bytes_billed=1GB`);
  await prices.load(
    extractOf(2, () => 1),
    on(1),
  );
  const thrifty = await pricesAt(`${url}&max_bytes_billed=25MB`);
  await assert.rejects(
    thrifty.load(
      extractOf(2, () => 2),
      on(2),
    ),
    { code: 'limit', message: /26214400.*Raise max_bytes_billed/ },
  );
  assert.deepEqual(
    await prices.show().toArray(),
    extractOf(2, () => 1),
  );
});

test("a table in Japan's time is loaded in place, and joins a click log of TIMESTAMPs", async () => {
  const { url, jobs } = freshDataset();
  const engine = await engineAt(url);
  await engine.write(
    raw(`create table app_bids as select 1 as user_id, numeric '30.5' as max_cpc, datetime '2024-03-01 09:00:00' as updated_at;
         create table clicks as
         select 1 as user_id, clicked_at from unnest([timestamp '2024-03-02 00:59:59', '2024-03-02 01:00:00']) as clicked_at`),
  );
  const store = closedAtEnd(await open(url));
  const bids = store.table('bids', {
    key: 'user_id',
    time: 'updated_at',
    timezone: 'Asia/Tokyo',
    time_type: 'timestamptz',
  });
  await bids.load('table:app_bids');
  await engine.write(raw(`update app_bids set max_cpc = 60, updated_at = '2024-03-02 10:00:00' where true`));
  await bids.load('table:app_bids');
  const { batches } = await engine.write(
    raw(`select string(clicked_at), max_cpc from clicks join bids_history as bids
         on clicks.user_id = bids.user_id and valid_from <= clicked_at and clicked_at < valid_to order by clicked_at`),
  );
  const joined = [];
  for await (const batch of batches) joined.push(...batch);
  assert.deepEqual(joined, [
    ['2024-03-02 00:59:59+00', '30.5'],
    ['2024-03-02 01:00:00+00', '60'],
  ]);
  assert.deepEqual(
    (await jobs()).filter(({ configuration }) => configuration.load),
    [],
  );
});

test('a table in BigQuery loads into another engine, with every digit', async () => {
  const { url } = freshDataset();
  const values = `9007199254740993 as id, bignumeric '0.12345678901234567891' as price, timestamp '1969-12-31 23:59:59.000001' as seen`;
  await (await engineAt(url)).write(raw(`create table app_prices as select ${values}`));
  const prices = closedAtEnd(await open(':memory:', { integers: 'string' })).table('prices', { key: 'id' });
  await prices.load('table:app_prices', { sourceDb: url });
  assert.deepEqual(await prices.show().toArray(), [
    { id: '9007199254740993', price: '0.12345678901234567891', seen: '1969-12-31 23:59:59.000001+00:00' },
  ]);
});
