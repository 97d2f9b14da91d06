import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sql } from '../../src/sql/fragment.ts';
import { update } from '../../src/sql/writes.ts';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { freshDatabase } from '../support/database.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

test('every read of the past uses the types of its time, and every widening gets a notice', () =>
  withStore({}, async (store, notices) => {
    const table = store.table('t', { key: 'id' });
    const other = store.table('u', { key: 'id' });
    await extract(other, 1, [{ id: 9, colour: 'red' }]);
    await extract(table, 1, [{ id: 9, balance: 100, day: '2024-01-01', later: null }]);
    await extract(table, 2, [
      { id: 9, balance: 200, day: '2024-01-01', later: null },
      { id: 10, balance: 100, day: '2024-01-02', later: null },
    ]);
    const { load_time: knownAt } = (await table.log().toArray()).at(-1);
    const events = [{ id: 9, at: '2024-01-05' }];
    const answers = async () => [
      await store
        .sql('select max(id) as id, sum(balance / 3) as third, max(day) as day from t_current', { knownAt })
        .toArray(),
      await store.sql('select id, balance from t_history where id = 9 order by 2', { knownAt }).toArray(),
      await table.show({ afterLoad: 1 }).toArray(),
      await table.history({ knownAt, key: 10 }).toArray(),
      await table.history({ knownAt, beliefs: true }).toArray(),
      await table.history({ knownAt, statements: true }).toArray(),
      await table.diff({ knownAt, from: '2024-01-01' }).toArray(),
      await table.restated({ knownAt, sinceLoad: 1 }).toArray(),
      await store.join(events, 't', { knownAt, time: 'at' }).toArray(),
      await table.changes({ knownAt, sinceLoad: 1 }).toArray(),
      await store.join(events, 't', { knownAt, time: 'at', asStated: true }).toArray(),
      await store.timeline(['t', 'u'], { knownAt }).toArray(),
    ];
    const before = await answers();
    assert.equal(before[0][0].id, 10);

    notices.length = 0;
    await extract(table, 3, [{ id: 'A7', balance: 0.5, day: '2024-01-01 09:00', later: 1 }]);
    assert.deepEqual(
      notices.map((notice) => /\w+ was \w+, and is now [a-z]+/.exec(notice)?.[0]),
      [
        'id was integer, and is now text',
        'balance was integer, and is now decimal',
        'day was date, and is now timestamp',
      ],
    );
    assert.deepEqual(await answers(), before);
    const settings = { columns: { balance: 'text', day: 'text' } };
    await extract(table, 4, [{ id: 'A7', balance: 'lots', day: 'never', later: 1 }], { settings });
    await table.undo();
    await table.rebuild();
    assert.deepEqual(await answers(), before);
    await verified(store);
  }));

test('a value of any type that has become text is read back as it was', () =>
  withStore({ timezone: 'Asia/Tokyo' }, async (store) => {
    const types = { f: 'float', b: 'boolean', z: 'timestamptz', j: 'json', y: 'binary', d: 'decimal(6,2)' };
    const table = store.table('t', { key: 'id' });
    const row = {
      id: 1,
      f: 0.1,
      b: true,
      z: '2024-01-01 09:00:00.5',
      j: { a: [1] },
      y: Buffer.from([0, 255]),
      d: 10.5,
    };
    await extract(table, 1, [row, { ...row, id: 2, f: Number.NaN }], { settings: { columns: types } });
    const before = await table.history().toArray();
    const asText = Object.fromEntries(Object.keys(types).map((name) => [name, 'text']));
    await extract(table, 2, [{ id: 1, ...asText }], { settings: { columns: asText } });
    assert.deepEqual(await table.history({ afterLoad: 1 }).toArray(), before);
  }));

test('a widening by the first release, which did not record its time, is found from the log', async (t) => {
  const session = await openSession(freshDatabase(), {});
  t.after(() => session.close());
  const store = storeOf(session);
  const table = store.table('t', { key: 'id' });
  await extract(table, 1, [{ id: 9 }]);
  await extract(table, 2, [{ id: 'A7' }]);
  const definition = sql`replace(definition, 'typesSince', 'unread')`;
  await session.write({ locks: ['t'] }, (turn) =>
    turn.commit({ log: update('rireki_tables', { definition }, sql`kind = 'table'`) }),
  );
  assert.equal((await table.show({ afterLoad: 1 }).toArray())[0].id, 9);
  assert.deepEqual(await lines(table.show({ afterLoad: 2 })), ['A7']);
});

test('a key that widens a shared hub gets a notice', () =>
  withStore({}, async (store, notices) => {
    await extract(store.table('t', { key: 'id' }), 1, [{ id: 1 }]);
    await extract(store.table('u', { key: 'id', hub: 't' }), 1, [{ id: 'A7' }]);
    assert.match(notices.join(), /In the hub t, id was integer, and is now text/);
  }));

test('a change of type that makes neighbours equal merges their versions', () =>
  withStore({ timezone: 'America/New_York' }, async (store) => {
    const table = store.table('t', { key: 'id' });
    // The clocks skipped from 02:00 to 03:00 that night, so both of these become 03:30.
    const [skipped, real] = ['2024-03-10 02:30:00', '2024-03-10 03:30:00'];
    const rows = (...values) => values.map((v, id) => ({ id, v }));
    await extract(table, 1, rows(skipped, skipped, skipped));
    await extract(table, 2, rows(real, real, real));
    const { changed, removed } = await extract(table, 3, rows(real, '2024-04-01 00:00:00'), {
      settings: { columns: { v: 'timestamptz' } },
    });
    assert.deepEqual({ changed, removed }, { changed: 1, removed: 1 });
    const days = (await table.history().toArray()).map(
      (row) => `${row.id} ${row.valid_from.slice(8, 10)}-${row.valid_to.slice(8, 10)}`,
    );
    assert.deepEqual(days, ['0 01-31', '1 01-03', '1 03-31', '2 01-03']);
    await verified(store);
  }));
