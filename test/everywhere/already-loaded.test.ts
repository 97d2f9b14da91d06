import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith } from '../support/database.ts';
import { withStore } from '../support/stores.ts';

const event = (op, v, lsn) => ({
  op,
  before: null,
  after: v && { id: 1, v },
  source: { connector: 'postgresql', schema: 'public', table: 't', ts_ms: 1704067200000 + lsn * 1000, lsn },
});
const jsonLines = (...events) => events.map((one) => `${JSON.stringify(one)}\n`).join('');

const KINDS = {
  'an extract': { file: 't_2024-01-01.csv', settings: {}, content: (v) => `id,v\n1,${v}\n` },
  'dated copies': { file: 't.csv', settings: { as_of: 'dt' }, content: (v) => `id,v,dt\n1,${v},2024-01-01\n` },
  'timed changes': {
    file: 't.csv',
    settings: { time: 'at', delivery: 'changes' },
    content: (v) => `id,v,at\n1,${v},2024-01-01\n`,
  },
  events: { file: 't.jsonl', settings: { input: 'debezium' }, content: (v) => jsonLines(event('c', v, 2)) },
  'events after a truncate': {
    file: 't.jsonl',
    settings: { input: 'debezium' },
    content: (v) => jsonLines(event('t', null, 1), event('c', v, 2)),
  },
};

for (const [kind, { file, settings, content }] of Object.entries(KINDS)) {
  test(`${kind}: a source may go back to earlier content, and a stale copy may not`, () =>
    withStore({}, async (store, notices) => {
      const table = store.table('t', { key: 'id', ...settings });
      const [sender, corrector, archive] = [folderWith(), folderWith(), folderWith()];
      async function send(folder, value) {
        writeFileSync(join(folder, file), content(value));
        notices.length = 0;
        const { status } = await table.load(join(folder, file));
        const [{ v }] = await store.sql('select v from t_current').toArray();
        return `${status} ${v}${/has since corrected.*--reload/.test(notices.join()) ? ', warned' : ''}`;
      }
      assert.equal(await send(sender, 'A'), 'loaded A');
      assert.equal(await send(sender, 'B'), 'loaded B');
      assert.equal(await send(sender, 'A'), 'loaded A');
      assert.equal(await send(archive, 'A'), 'skipped A');
      assert.equal(await send(archive, 'B'), 'skipped A, warned');
      assert.equal(await send(corrector, 'C'), 'loaded C');
      assert.equal(await send(sender, 'A'), 'skipped C, warned');
    }));
}

test('of two exports that hold the same dated copy, the one that has gone back to it is loaded', () =>
  withStore({}, async (store) => {
    const { content } = KINDS['dated copies'];
    const folder = folderWith({ 'a.csv': content('A'), 'b.csv': content('B') });
    const [first, second] = [join(folder, 'a.csv'), join(folder, 'b.csv')];
    const table = store.table('t', { key: 'id', as_of: 'dt' });
    await table.load(first);
    await table.load(second);
    writeFileSync(second, content('A'));
    for await (const { status } of table.loadEach([first, second])) assert.equal(status, 'loaded');
    assert.deepEqual(await store.sql('select v from t_current').toArray(), [{ v: 'A' }]);
  }));
