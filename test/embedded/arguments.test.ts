import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { workplace } from '../support/cli.ts';
import { extract, lines, withStore } from '../support/stores.ts';

test('a wrong argument is a usage error, and nothing is written', () =>
  withStore({}, async (store) => {
    const table = store.table('t', { key: 'id', delivery: 'extract' });
    await extract(table, 1, [{ id: 1, v: 0 }]);
    const rows = [{ id: 1, v: 1 }];
    const mistakes = [
      [() => table.load(rows, { dry_run: true }), /no option dry_run\. Did you mean dryRun\?/],
      [() => table.load(rows, { dyrRun: true }), /Did you mean dryRun\?/],
      [() => table.load(rows, { track: 'v' }), /settings: \{ track/],
      [() => table.load(rows, { force: 'false' }), /force must be true or false/],
      [() => table.load(rows, '2024-01-02'), /options must be an object/],
      [() => table.load(42), /source must be a path/],
      [() => table.load(rows[0]), /source must be a path/],
      [() => table.load(Promise.resolve(rows)), /source must be a path/],
      [() => table.rebuild({ dry_run: true }), /belongs to another call\. Its options are settings, /],
      [() => table.erase(), /key is missing/],
      [() => store.verify({ against: 'a.csv' }), /takes no options/],
      [() => table.history().toFile(), /path is missing/],
      [() => open({ readOnly: true }), /database must be a string/],
      [() => open(':memory:', { readonly: true }), /Did you mean readOnly\?/],
    ];
    for (const [call, message] of mistakes) await assert.rejects(call, { code: 'usage', message });
    assert.throws(() => table.diff(), { code: 'usage', message: /from is missing/ });
    assert.throws(() => table.show({ asOf: '2024-01-01' }), { code: 'usage' });
    assert.throws(() => table.loadEach(rows), { code: 'usage', message: /\[rows\]/ });
    assert.throws(() => store.table(), { code: 'usage' });
    assert.deepEqual(await lines(table.show()), ['1,0']);
  }));

test('any other unknown option gets a notice, and null counts as left out', () =>
  withStore({}, async (store, notices) => {
    const table = store.table('t', { key: 'id' });
    await extract(table, 1, [{ id: 1, v: 0 }], { requestId: 7, note: null, knownAt: undefined });
    assert.deepEqual(notices, ['table.load() has no option requestId, so it was ignored.']);
    assert.deepEqual(await lines(table.show({ at: null })), ['1,0']);
  }));

test('a flag whose earlier value is lost gets a notice, and so does a backward diff', async () => {
  const { sh } = workplace({ 'a.csv': 'id,n,v\n1,1,a\n' });
  const flags = '--key id --key n --db a.db --db b.db --as-of 2024-01-05 --as-of 2024-01-01 --note x --note x';
  const { stderr } = await sh(`rireki load t a.csv ${flags}`);
  assert.deepEqual(stderr.match(/\S+(?= was given more than once)/g), ['--db', '--as-of']);
  const diff = await sh('rireki diff t --db b.db --from 2024-01-02 --to 2023-01-01 --format csv');
  assert.match(diff.stderr, /--from is after --to/);
  assert.match(diff.stdout, /removed/);
});
