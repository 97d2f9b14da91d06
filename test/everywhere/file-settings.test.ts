/** The settings that describe a file's shape, through the library's commands. */
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { OPEN, opened } from '../support/opened.ts';

function filesOf(files) {
  const folder = folderWith(files);
  return (name) => join(folder, name);
}

test('header, quote, footer and optional are remembered, and serve import and join', async (t) => {
  const path = filesOf({
    'old.tsv': '1\t"5 inch\tx\t2023-01-01\t\n\nExported by the old tool.\n',
    '2024-01-02.tsv': '1\t7"\tx\n2\t"a\ty\n\nTotal\t2\n',
    '2024-01-03.tsv': '1\t7"\n2\t"a\n\nTotal\t2\n',
    '2024-01-04.tsv': '1\t8"\n2\t"a\n',
    'events.tsv': '1\t2024-01-02 12:00:00\t"x\nThe end.\n',
  });
  const { store, history } = await opened(t);
  const table = store.table('t', { key: 'id' });
  const header = ['id', 'size', 'note'];
  await table.import(path('old.tsv'), {
    settings: { header: [...header, 'valid_from', 'valid_to'], quote: 'none', footer: 'blank' },
  });
  await table.load(path('2024-01-02.tsv'), { settings: { header } });
  const settings = { header: ['id', 'size'] };
  await assert.rejects(table.load(path('2024-01-03.tsv'), { settings }), /no column note.*`optional: true`/);
  await table.load(path('2024-01-03.tsv'), { settings: { ...settings, optional: 'note' } });
  await table.load(path('2024-01-04.tsv'), { settings: { optional: ['another'] } });
  assert.deepEqual(await history('t'), [
    [1, '"5 inch', 'x', '2023-01-01', '2024-01-02'],
    [1, '7"', 'x', '2024-01-02', '2024-01-03'],
    [1, '7"', null, '2024-01-03', '2024-01-04'],
    [1, '8"', null, '2024-01-04', OPEN],
    [2, '"a', 'y', '2024-01-02', '2024-01-03'],
    [2, '"a', null, '2024-01-03', OPEN],
  ]);
  const joined = store.join(path('events.tsv'), ['t'], {
    time: 'at',
    settings: { header: ['id', 'at', 'tag'], quote: 'none', footer: 1 },
  });
  assert.deepEqual(
    (await joined.toArray()).map(({ tag, size }) => [tag, size]),
    [['"x', '7"']],
  );
});

test('a JSON property that some rows have lacked may be missing from all, and no other may', async (t) => {
  const { extract, history, store } = await opened(t);
  await extract(
    't',
    1,
    [
      { id: 1, v: 1, note: 'closed' },
      { id: 2, v: 1 },
    ],
    { key: 'id' },
  );
  await extract('t', 2, [
    { id: 1, v: 1, note: 'closed' },
    { id: 2, v: 1, note: null },
  ]);
  const without = [
    { id: 1, v: 1 },
    { id: 2, v: 1 },
  ];
  await assert.rejects(extract('t', 3, without, { columns: { note: { optional: false } } }), /no column note/);
  await extract('t', 3, without);
  await assert.rejects(extract('t', 4, [{ id: 1 }, { id: 2 }]), /no column v/);
  assert.deepEqual(await history('t'), [
    [1, 1, 'closed', '2024-01-01', '2024-01-03'],
    [1, 1, null, '2024-01-03', OPEN],
    [2, 1, null, '2024-01-01', OPEN],
  ]);
  assert.deepEqual((await store.table('t').verify({ against: without })).problems, []);
});

test('rejects takes the rows that have no key, before their values are typed', async (t) => {
  const path = filesOf({
    '2024-01-01.csv': 'id,n\n1,5\n,"sub, total"\nN/A,7\n2,6\n',
    '2024-01-02.jsonl': '{"id":1,"n":5}\n{"n":1.50,"doc":{"a":[1]}}\n{"id":2,"n":6}\n',
    'copies.csv': 'day,id\n2024-01-01,1\n2024-01-01,\n2024-01-02,1\n',
  });
  const { store, notices, history } = await opened(t);
  const table = store.table('t', { key: 'id', track: 'n', null_values: ['N/A'], columns: { n: 'integer' } });
  await table.load(path('2024-01-01.csv'), { dryRun: true, settings: { rejects: path('rejects.csv') } });
  assert.match(notices.join(), /2 rows without a key would be set aside/);
  assert.equal(existsSync(path('rejects.csv')), false);
  await table.load(path('2024-01-01.csv'), { settings: { rejects: path('rejects.csv') } });
  assert.equal(readFileSync(path('rejects.csv'), 'utf8'), 'id,n\n,"sub, total"\nN/A,7\n');
  await assert.rejects(table.load(path('2024-01-02.jsonl')), /line 2|no key/);
  await table.load(path('2024-01-02.jsonl'), { settings: { rejects: path('rejects.jsonl') } });
  assert.deepEqual(JSON.parse(readFileSync(path('rejects.jsonl'), 'utf8')), { id: null, n: 1.5, doc: { a: [1] } });
  assert.deepEqual(await history('t'), [
    [1, 5, '2024-01-01', OPEN],
    [2, 6, '2024-01-01', OPEN],
  ]);
  const dated = store.table('dated', { key: 'id', as_of: 'day', rejects: path('dated.csv') });
  for await (const { status } of dated.loadEach([path('copies.csv')])) assert.equal(status, 'loaded');
  assert.equal(readFileSync(path('dated.csv'), 'utf8'), 'day,id\n2024-01-01,\n');
});

test('init writes the settings into a config that then loads the sample', async (t) => {
  const path = filesOf({
    'a_2024-01-01.json': '{"data":[{"p":{"id":1,"v":"a"}},{"p":{"id":2,"v":"a"}}]}',
    'b_2024-01-01.csv': '1,"a\n2,"a\nThe end.\n',
  });
  const { store } = await opened(t);
  for (const [file, settings, rows] of [
    ['a_2024-01-01.json', { path: 'data', flatten: true }, ['1,a', '2,a']],
    ['b_2024-01-01.csv', { header: ['id', 'v'], quote: 'none', footer: 1, optional: ['v'] }, ['1,"a', '2,"a']],
  ]) {
    writeFileSync(path('rireki.yaml'), await store.init(path(file), { table: 't', settings }));
    const configured = await open(freshDatabase(), { config: path('rireki.yaml') });
    t.after(() => configured.close());
    await configured.table('t').load(path(file));
    assert.deepEqual((await configured.table('t').show().toArray()).map(Object.values).map(String), rows);
  }
});
