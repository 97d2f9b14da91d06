/** Damaged files, a temporary folder that cannot be used, and very long values. */
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { fileInput } from '../../src/sources/files/index.ts';
import { asTerminal, workplace } from '../support/cli.ts';
import { parquetOf, read, saved } from '../support/deliveries.ts';

async function inMemory(t, options) {
  const store = await open(':memory:', options);
  t.after(() => store.close());
  return store;
}

test('a damaged or LZ4 Parquet page is refused in our words, with the name of its file', async (t) => {
  const table = (await inMemory(t)).table('t', { key: 'id' });
  const whole = readFileSync(await parquetOf('select i id, md5(i::text) v from range(500) t(i)'));
  for (const at of [4, 12, 100, 3000]) {
    await assert.rejects(table.load(saved('a.parquet', Buffer.from(whole).fill(255, at, at + 40))), {
      code: 'bad_input',
      message: /a\.parquet: the Parquet file is damaged .*again/,
    });
  }
  // In the footer, a column's name is followed by its codec: field 4, where Snappy is 2 and the deprecated LZ4 is 10.
  const lz4 = whole.toString('latin1').replace('\x18\x01v\x15\x02', '\x18\x01v\x15\x0a');
  await assert.rejects(table.load(saved('a.parquet', Buffer.from(lz4, 'latin1'))), {
    code: 'bad_input',
    message: /a\.parquet: .*compressed with LZ4.*Snappy/,
  });
});

test('flatten turns the structs of a Parquet file into columns', async () => {
  const path = await parquetOf("select 1 id, {name: 'a', home: {zip: 7}} as owner, [{b: 1}] tags");
  assert.deepEqual(await read(fileInput(path), { settings: { flatten: true } }), {
    headers: ['id', 'owner.name', 'owner.home.zip', 'tags'],
    types: ['integer', 'text', 'integer', 'json'],
    rows: [['1', 'a', '7', '[{"b":1}]']],
  });
});

test('a temporary folder that is full or missing is named, with TMPDIR', async () => {
  const { sh } = workplace({ 'a.jsonl': `{"id":1,"v":"${'x'.repeat(900_000)}"}` });
  for (const input of ['a.jsonl', '- < a.jsonl']) {
    const load = `rireki load t ${input} --key id --db :memory:`;
    assert.match((await sh(`ulimit -f 100; ${load}`, { status: 1 })).stderr, /disk is full.*TMPDIR/);
    assert.match((await sh(`TMPDIR=$PWD/gone ${load}`, { status: 1 })).stderr, /temporary folder .*gone.*TMPDIR/);
  }
});

test('rows too long for the memory limit are refused before they are loaded', async (t) => {
  const table = (await inMemory(t, { memoryLimit: '300MB' })).table('t', { key: 'id', delivery: 'extract' });
  const rows = Array.from({ length: 200 }, (_, id) => ({ id, v: String(id).padEnd(200_000, 'x') }));
  const csv = saved('a.csv', `id,v\n${rows.map(({ id, v }) => `${id},${v}\n`).join('')}`);
  const parquet = await parquetOf("select i id, i || repeat('x', 200000) v from range(200) t(i)");
  for (const source of [csv, rows, parquet]) {
    await assert.rejects(table.load(source), { code: 'limit', message: /needs about 4\d\d MB.*`memoryLimit` 1GB/ });
  }
  assert.equal((await table.load(rows.slice(0, 20))).new, 20);
});

test('long values are written out a few at a time', async (t) => {
  const store = await inMemory(t);
  const query = "select i, repeat('x', 1000000) as v from range(30) t(i)";
  let longest = 0;
  for await (const text of store.sql(query).encode('csv')) longest = Math.max(longest, text.length);
  assert.ok(longest < 6_000_000, `a piece of ${longest} characters`);
  const path = join(workplace({}).cwd, 'out.csv');
  await store.sql(query).toFile(path);
  assert.equal(statSync(path).size, 'i,v\n'.length + 30 * 1_000_002 + 10 + 2 * 20);
});

test('a terminal cuts a very long Japanese value to its width', async () => {
  const { sh } = workplace({});
  const { stdout } = await sh(`rireki sql "select repeat('東京', 500000) as v" --db :memory:`, { env: asTerminal(41) });
  assert.equal(stdout.split('\n')[2], `${'東京'.repeat(10)}…`);
});
