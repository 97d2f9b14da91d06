import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { blocksOf } from '../support/markdown.ts';
import { application } from '../support/postgres.ts';

const recipe = blocksOf('docs/recipes.md').find(({ content }) => content.includes('at time zone')).content;

for (const [events, history, offset] of [
  ['timestamptz', 'timestamp', '+09'],
  ['timestamp', 'timestamptz', ''],
]) {
  test(`the join recipe agrees with join in any session, for ${events} events and a ${history} history`, async (t) => {
    const { url, run } = await application();
    const store = await open(url);
    t.after(() => store.close());
    const settings = { key: 'user_id', time: 'at', delivery: 'changes', timezone: 'Asia/Tokyo', time_type: history };
    await store.table('bids', settings).load([
      { user_id: 1, max_cpc: 30, at: '2022-03-01 09:00:00' },
      { user_id: 1, max_cpc: 60, at: '2022-03-01 12:00:00' },
    ]);
    await run(`create table clicks (user_id integer, clicked_at ${events}, cost integer);
      insert into clicks values (1, '2022-03-01 08:59${offset}', 1), (1, '2022-03-01 11:59${offset}', 2), (1, '2022-03-01 12:00${offset}', 3)`);
    const expected = ['1 null', '2 30', '3 60'];
    const joined = await store.join('table:clicks', 'bids', { time: 'clicked_at' }).toArray();
    assert.deepEqual(joined.map((row) => `${row.cost} ${row.max_cpc}`).sort(), expected);
    for (const zone of ['UTC', 'America/New_York']) {
      const rows = await run(`set time zone '${zone}'; ${recipe}`);
      assert.deepEqual(rows.map(([, , cost, bid]) => `${cost} ${bid}`).sort(), expected, zone);
    }
  });
}
