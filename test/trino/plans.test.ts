// Trino plans a step again wherever it is read, and by default refuses a statement of more than 150 stages.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { freshDatabase } from '../support/database.ts';
import { direct, freezingAt } from './support.ts';

const NEVER = /(?!)/;
/** The rest is room for a table with more satellites and links than this one. */
const MOST_STAGES = 100;

test('the largest statements stay well under the limit on stages', async (t) => {
  const line = await freezingAt(freshDatabase(), NEVER, '5m');
  const store = await open(line.url, { wait: '10m' });
  t.after(() => store.close());
  const accounts = store.table('accounts', {
    key: ['branch', 'id'],
    scope: 'branch',
    delivery: 'extract',
    carry: 'seen',
    satellites: { contact: 'email' },
    references: { owners: 'owner' },
  });
  const load = (day, rating) =>
    accounts.load([{ branch: 1, id: 1, rating, email: `${rating}@example.com`, owner: rating, seen: day }], {
      asOf: `2024-01-0${day}`,
    });
  await load(1, 1);
  await load(5, 2);
  await accounts.amend({ key: { branch: 1, id: 1 }, from: '2024-01-02', to: '2024-01-04', set: { rating: 9 } });
  assert.equal((await load(3, 3)).late, 1);
  await accounts.undo({ load: 2 });
  assert.deepEqual((await accounts.verify()).problems, []);
  const believed = await accounts.history({ afterLoad: 3 }).toArray();
  assert.deepEqual(
    believed.map(({ rating }) => rating),
    [1, 9, 1, 2],
  );
  t.diagnostic(`${line.mostStages} stages`);
  assert.ok(line.mostStages > 10 && line.mostStages <= MOST_STAGES, `${line.mostStages} stages`);
});

test('an Iceberg table is read in one snapshot and not copied, unless its columns have changed since', async (t) => {
  const url = freshDatabase();
  const steps = [];
  const store = await open(url, { wait: '10m', onSql: ({ step }) => steps.push(step) });
  t.after(() => store.close());
  await store.execute('create table app as select 1 as id, 10 as price');
  const prices = store.table('prices', { key: 'id' });
  await prices.load('table:app');
  assert.ok(steps.includes('stage incoming') && !steps.includes('stage source'));
  await direct(url, 'alter table app add column note varchar');
  await prices.load('table:app');
  assert.deepEqual(await prices.show().toArray(), [{ id: 1, price: 10, note: null }]);
});
