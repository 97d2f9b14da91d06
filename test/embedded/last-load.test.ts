import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { readCatalog } from '../../src/vault/log/catalog.ts';
import { readLogHead } from '../../src/vault/log/head.ts';
import { afterLastLoad } from '../../src/vault/log/last-load.ts';
import { freshDatabase } from '../support/database.ts';
import { extract, lines } from '../support/stores.ts';

const config = { tables: { t: { key: 'id', time: 'at', scope: 'id' } } };
const row = (id, v, day = 1) => ({ id, v, at: `2024-01-${String(day).padStart(2, '0')}` });

test('what a load remembers for the next one is what the database says', async (t) => {
  const session = await openSession(freshDatabase(), { config });
  const store = storeOf(session);
  t.after(() => store.close());
  const table = store.table('t');
  const whole = (day, ...rows) => extract(table, day, rows, { covers: 'all' });
  await whole(2, row(1, 'a'), row(2, 'a'));
  const loads = {
    'a daily extract': () => whole(4, row(1, 'b', 3), row(3, 'a')),
    'a late one': () => whole(3, row(1, 'x')),
    'a correction': () => whole(4, row(1, 'c', 3), row(3, 'a')),
    'an extract of a part': () => extract(table, 5, [row(3, 'b', 5)]),
    'a partial one': () => extract(table, 6, [row(4, 'a', 6)], { delivery: 'partial' }),
    'timed changes': () => table.load([row(1, 'd', 9), row(1, 'e', 10)], { delivery: 'changes' }),
    'an extract from before them': () => whole(8, row(1, 'c', 3), row(3, 'b', 5)),
    'a load after an undo': () => table.undo({ load: 7 }).then(() => whole(9, row(1, 'f', 9), row(3, 'b', 5))),
    'an undated extract': () => table.load([row(1, 'g', 11)], { delivery: 'extract', covers: 'all' }),
  };
  for (const [name, load] of Object.entries(loads)) {
    await load();
    await session.engine.takeTurn(['t'], async (turn) => {
      const catalog = await readCatalog(turn);
      const { now, ...logHead } = await readLogHead(turn, catalog.table('t'));
      assert.deepEqual(afterLastLoad(turn)?.logHead, logHead, name);
      assert.deepEqual(afterLastLoad(turn).catalog, catalog, name);
    });
  }
});

test('a load sees what another store in the process has committed since the last one', async (t) => {
  const database = freshDatabase();
  const [one, other] = [await open(database, { config }), await open(database, { config })];
  t.after(() => Promise.all([one.close(), other.close()]));
  for (const day of [1, 2]) await extract(one.table('t'), day, [row(1, `v${day}`, day)]);
  await extract(other.table('t'), 4, [{ ...row(1, 'v4', 4), w: 1 }]);
  assert.equal((await extract(one.table('t'), 3, [row(1, 'v3', 3)])).loadId, 4);
  assert.deepEqual(await lines(one.sql('select v, w from t_history order by valid_from')), [
    'v1,',
    'v2,',
    'v3,',
    'v4,1',
  ]);
});
