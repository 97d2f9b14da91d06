import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { freshDatabase } from '../support/database.ts';

const page = readFileSync(new URL('../../docs/recipes.md', import.meta.url), 'utf8');
const [showing, joining, , rating, timing] = [...page.matchAll(/```sql\n(.*?)```/gs)].map(([, query]) => query);

test('the SQL of the recipes gives what the commands give', async (t) => {
  const store = await open(freshDatabase());
  t.after(() => store.close());
  const bids = store.table('bids', { key: 'user_id', time: 'updated_at', delivery: 'changes' });
  await bids.load([
    { user_id: 1, max_cpc: 30, updated_at: '2022-03-01 09:00:00' },
    { user_id: 1, max_cpc: 60, updated_at: '2022-03-03 12:00:00' },
    { user_id: 2, max_cpc: 10, updated_at: '2022-02-01 00:00:00' },
  ]);
  await store.execute(`create table clicks as
    select 1 as user_id, timestamp '2022-03-01' + to_hours(n * 3) as clicked_at, n as cost from range(70) as hours(n)`);
  const sorted = async (rows, names) =>
    (await rows.toArray()).map((row) => names.map((name) => String(row[name]).slice(0, 12)).join()).sort();
  const agree = async (query, rows, names) =>
    assert.deepEqual(await sorted(store.sql(query), names), await sorted(rows, names));

  await agree(showing, bids.show({ at: '2022-03-03 12:00' }), ['user_id', 'max_cpc']);
  await agree(joining, store.join('table:clicks', 'bids', { time: 'clicked_at' }), ['cost', 'max_cpc']);
  const rates = bids.rate('table:clicks', { time: 'clicked_at', from: '2022-03-01', to: '2022-03-08' });
  await agree(rating, rates, ['user_id', 'max_cpc', 'events', 'per_hour']);
  assert.deepEqual(await sorted(store.sql(timing), ['max_cpc', 'hours']), ['10,168', '30,51', '60,108']);
});
