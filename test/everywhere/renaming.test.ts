import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extract, lines, verified, withStore } from '../support/stores.ts';

const renaming = (columns) => ({
  settings: {
    columns: Object.fromEntries(Object.entries(columns).map(([name, old]) => [name, { renamed_from: old }])),
  },
});
const headerOf = async (rows) => Object.keys((await rows.toArray())[0]).join();

test('a renamed column keeps its past and its settings, makes no version, and is read by any of its names', () =>
  withStore({ pit: { daily: { hub: 't', every: 'day', keep: 1 } } }, async (store, notices) => {
    const table = store.table('t');
    const settings = {
      key: 'id',
      track: ['city', 'boss'],
      references: { boss: { table: 't', columns: 'boss' } },
      columns: { city: { type: 'text', null_values: ['-'] } },
      psa: true,
    };
    await extract(table, 1, [{ id: 1, city: 'Osaka', boss: 1 }], { settings });
    await store.refreshPits();
    const { changed } = await extract(
      table,
      3,
      [{ no: 1, town: 'Osaka', chief: 1 }],
      renaming({ no: 'id', town: 'city', chief: 'boss' }),
    );
    assert.equal(changed, 0);
    assert.match(notices.join(), /city is now named town/);
    for (const rows of [
      store.sql('select * from t_history'),
      store.sql('select * from t_current'),
      table.history({ afterLoad: 1 }),
    ]) {
      assert.equal(await headerOf(rows), 'no,town,chief,valid_from,valid_to');
    }
    assert.deepEqual(await lines(store.sql('select town from pit_daily_values')), ['Osaka']);
    assert.deepEqual(await lines(store.sql('select chief from link_t_boss_history')), ['1']);
    assert.deepEqual(await lines(store.join([{ id: 1, at: '2024-01-02' }], 't', { time: 'at' })), [
      '1,2024-01-02,Osaka,1',
    ]);

    await extract(table, 4, [{ no: 1, place: 'Osaka', chief: 1 }], renaming({ place: 'town' }));
    await extract(table, 2, [{ id: 1, city: '-', boss: 1 }], renaming({ place: 'town' }));
    const places = () => lines(store.sql('select place from t_history order by valid_from'));
    assert.deepEqual(await places(), ['Osaka', '', 'Osaka']);
    await table.undo({ to: 1 });
    assert.deepEqual(await places(), ['Osaka']);
    await assert.rejects(extract(table, 5, [{ no: 1, chief: 1 }]), /no column place/);

    assert.deepEqual((await table.rebuild(renaming({ city: 'place' }))).lostColumns, []);
    assert.deepEqual(await lines(store.sql('select city from t_current')), ['Osaka']);
    await verified(store);
  }));

test('settings that still have the old name of a column keep applying to it', () =>
  withStore({}, async (store) => {
    await extract(store.table('owners', { key: 'id' }), 1, [{ id: 7, name: 'Ann' }]);
    const table = store.table('t', {
      key: 'id',
      effective: { from: 'starts', to: 'ends' },
      references: { owners: 'owner' },
    });
    const rows = [{ id: 1, starts: '2024-01-01', ends: '2024-02-01', owner: 7 }];
    await extract(table, 1, rows);
    await extract(table, 2, rows, renaming({ no: 'id', begins: 'starts', until: 'ends', holder: 'owner' }));
    assert.equal((await table.show({ effectiveOn: '2024-01-15' }).toArray()).length, 1);
    assert.deepEqual(await table.show({ effectiveOn: '2024-03-01' }).toArray(), []);
    assert.equal((await table.history({ key: { id: 1 } }).toArray()).length, 1);
    assert.equal((await store.timeline(['t', 'owners']).toArray())[0].name, 'Ann');
  }));

test('a new table takes the new name, and the old name can be freed for another column', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    await extract(table, 1, [{ id: 1, city: 'Osaka' }], renaming({ no: 'id', town: 'city' }));
    assert.equal(await headerOf(table.show()), 'no,town');
    const both = [{ id: 1, town: 'Osaka', city: 'yes' }];
    await assert.rejects(extract(table, 2, both), /both name the column town/);
    await assert.rejects(extract(table, 2, both, { settings: { columns: { city: 'text' } } }), /renamed_from: \[\]/);
    await extract(table, 2, both, renaming({ town: [] }));
    assert.deepEqual(await table.show().toArray(), [{ no: 1, town: 'Osaka', city: 'yes' }]);
    await verified(store);
  }));

test('a column cannot take the name of another', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id' });
    const rows = [{ id: 1, a: 'x', b: 'y' }];
    await extract(table, 1, rows);
    await assert.rejects(extract(table, 2, rows, renaming({ b: 'a' })), {
      code: 'definition',
      message: /has both columns/,
    });
    await assert.rejects(extract(table, 2, rows, renaming({ b: 'a', a: 'b' })), { code: 'config' });
    assert.deepEqual(await table.show().toArray(), rows);
  }));
