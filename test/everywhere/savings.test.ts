// A load leaves out whatever work it can. These are the cases in which it must not.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { open } from '../../src/index.ts';
import { freshDatabase } from '../support/database.ts';

const store = await open(freshDatabase(), { wait: '10m' });
after(() => store.close());

const count = async (table) => (await (await store.sql(`select count(*) as n from ${table}`)).toArray())[0].n;
const write = (statement) => store.execute(statement);
const extractOf = (keys, price) => Array.from({ length: keys }, (_, id) => ({ id, price }));

test('superseded latest states are never compared with, and do not pile up', async () => {
  const prices = store.table('prices', { key: 'id', delivery: 'extract' });
  const changed = [];
  for (const [day, price] of [1, 2, 1, 1, 3].entries()) {
    changed.push((await prices.load(extractOf(20, price), { asOf: `2024-01-0${day + 1}` })).changed);
  }
  assert.deepEqual([changed, await count('latest_prices')], [[0, 20, 20, 0, 20], 20]);

  const twice = [...extractOf(20, 3), { id: 0, price: 4 }];
  await assert.rejects(prices.load(twice, { asOf: '2024-01-06' }), { code: 'conflict' });

  // The hub keeps the key of a load that is undone.
  await prices.load(extractOf(21, 3), { asOf: '2024-01-06' });
  await prices.undo();
  await prices.load(extractOf(22, 3), { asOf: '2024-01-07' });
  assert.equal(await count('hub_prices'), 22);
});

for (const delivery of ['extract', 'changes']) {
  test(`\`since\` stores nothing for ${delivery === 'changes' ? 'changes' : 'rows'} that it reads again`, async () => {
    const [name, source] = [`recent_${delivery}`, `app_${delivery}`];
    const row = (id, price, day) => `select ${id} as id, ${price} as price, date '2024-01-0${day}' as changed_on`;
    await write(`create table ${source} as ${row(1, 10, 1)} union all ${row(2, 20, 2)}`);
    const table = store.table(name, {
      key: 'id',
      time: 'changed_on',
      delivery,
      source: { table: source, since: 'changed_on', overlap: '2d' },
    });
    await table.load();
    const again = await table.load(undefined, { reload: true });
    assert.deepEqual([again.rows, again.unchanged, await count(`tracking_${name}`)], [2, 2, 2]);
    await write(`insert into ${source} ${row(3, 30, 1)}`);
    assert.equal((await table.load()).new, 1);
    assert.deepEqual([await count(`${name}_history`), (await table.verify()).problems], [3, []]);
  });
}
