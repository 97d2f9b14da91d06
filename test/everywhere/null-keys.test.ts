import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { rireki } from '../support/cli.ts';
import { freshDatabase } from '../support/database.ts';

const ROWS = [
  { shop: null, id: 1, owner: 'null' },
  { shop: '', id: 1, owner: 'empty' },
  { shop: null, id: 2, owner: 'only null' },
];

test('a null and an empty text in a key are told apart, and an empty text still finds a null that has no such twin', async () => {
  const database = freshDatabase();
  const store = await open(database);
  try {
    const table = store.table('t', { key: ['shop', 'id'] });
    await table.load(ROWS, { delivery: 'extract', asOf: '2024-01-01' });
    const owners = async (key) => (await table.history({ key }).toArray()).map(({ owner }) => owner);
    assert.deepEqual(await owners(['', '1']), ['empty']);
    assert.deepEqual(await owners(['', '2']), ['only null']);
    await table.amend({ key: ['', '1'], from: '2024-01-02', to: '2024-01-03', set: { owner: 'amended' } });
    assert.deepEqual(await owners(['', '1']), ['empty', 'amended', 'empty']);
    await table.erase(['', '1']);
  } finally {
    await store.close();
  }
  const words = ['history', 't', '--key-null', '--key', '1', '--format', 'jsonl', '--db', database];
  const { stdout, stderr } = await rireki(words);
  assert.equal(stderr, '');
  assert.equal(JSON.parse(stdout).owner, 'null');
});
