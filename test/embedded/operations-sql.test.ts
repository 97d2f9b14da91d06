import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { depthOfSelects } from '../../src/sql/layout.ts';
import { folderWith } from '../support/database.ts';
import { CONFIG, fill } from '../support/every-feature.ts';
import { verified } from '../support/stores.ts';

test('depth counts selects within selects, and not steps, unions or text', () => {
  assert.equal(depthOfSelects("with a as (select 1) select '(select' from a union all select (2)"), 1);
  assert.equal(depthOfSelects('select * from (select 1 where 1 in ((select 1))) as a, (select 2) as b'), 3);
});

test('no statement of a load or an operation nests more than five selects deep', async (context) => {
  const tooDeep = new Set();
  const steps = new Set();
  function onSql({ step, sql }) {
    steps.add(step);
    if (depthOfSelects(sql) > 5) tooDeep.add(`${step}: ${depthOfSelects(sql)}`);
  }
  process.chdir(folderWith());
  const store = await open('rireki.duckdb', { config: CONFIG, onSql });
  context.after(() => store.close());
  await fill(store);
  const overlapping = [
    { id: 1, v: 'a', valid_from: '2023-01-01', valid_to: '2023-09-01' },
    { id: 1, v: 'b', valid_from: '2023-03-01', valid_to: '2023-05-01' },
  ];
  await store.table('repaired', { key: 'id' }).import(overlapping, { repair: true, closeGaps: '1s' });
  await store.table('scores').rebuild({ settings: { hub: 'scored' } });
  await verified(store);
  await store.table('customers').verify({ against: 'customers_2024-01-01.csv' });
  assert.ok(steps.has('find faulty keys') && steps.has('stage intervals'));
  assert.deepEqual([...tooDeep], []);
});
