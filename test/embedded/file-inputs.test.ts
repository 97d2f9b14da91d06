import assert from 'node:assert/strict';
import { appendFileSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { expandPaths, fileInput, partsInput } from '../../src/sources/files/index.ts';
import { folderWith } from '../support/database.ts';
import { parquetOf, read, readFile, saved, typedBy, withDelivery } from '../support/deliveries.ts';

test('the as-of comes from the name or a partition folder', () => {
  const expected = {
    'bids_2024-01-02.csv': '2024-01-02',
    'sp500-20240102.csv.gz': '2024-01-02',
    'bids_2024-01-02T120000.csv': '2024-01-02 12:00:00',
    'bids_20240102_120000.csv': '2024-01-02 12:00:00',
    'bids_20240102120000.csv': '2024-01-02 12:00:00',
    '2024-01-02T12-30-00Z.json': '2024-01-02 12:30:00Z',
    '2024-01-02T12:30+09:00.json': '2024-01-02 12:30:00+09:00',
    'bids_2024-01-02_0001.csv': '2024-01-02',
    'bids_2024-01-01_2024-01-31.csv': '2024-01-31',
    'bids_20240101_20240131.csv': '2024-01-31',
    'dt=2024-01-02/region=eu/part-0.parquet': '2024-01-02',
    'dt=2024-01-02/20240105_101500_00001.parquet': '2024-01-02',
    'dt=2024-01-02/bids_2024-01-02T120000.csv': '2024-01-02 12:00:00',
    'part-20240102-aaaa-4bbb-8ccc-123456789abc.parquet': undefined,
    'order_1202401021.csv': undefined,
    'bids_20241302.csv': undefined,
    'backup-2024-01-02/bids.csv': undefined,
  };
  for (const [path, time] of Object.entries(expected)) {
    assert.deepEqual(fileInput(`/${path}`).asOf, time && { time, isDateOnly: time.length === 10 }, path);
  }
});

test('a time of day is read in its usual spellings, and other digits after a date are not', () => {
  const asOf = (name) => fileInput(`/a_${name}.csv`).asOf?.time;
  const evening = [
    ...['2024-01-13-1800', '2024-01-13_1800', '202401131800', '20240113_1800', '2024_01_13_18_00', '2024-01-13 18.00'],
    ...[
      '2024-01-13_18-00',
      '2024.01.13.1800',
      '2024-01-13T18',
      '2024-01-13_18h00',
      '2024-01-13_1800h',
      '2024-01-13_6pm',
    ],
    ...['2024-01-13 at 6.00.00 PM', '2024-01-13_06-00-00_PM', '20240113180000123', '2024-01-13_1800_part2'],
    ...['2024-01-13 - 1800', '2024-01-13_-_18-00', '2024-01-13, 18:00', '2024-01-13t1800'],
    ...['2024年1月13日18時00分', '2024-01-12_1800_2024-01-13_1800', '2024-01-13_1800JST'],
  ];
  for (const name of evening) assert.equal(asOf(name), '2024-01-13 18:00:00', name);
  for (const rest of ['_0001', '_06', '_2500', '_1200dpi', '_00012', '_v2', '-1']) {
    assert.equal(asOf(`2024-01-13${rest}`), '2024-01-13', rest);
  }
  assert.equal(asOf('2024-01-13_0030'), '2024-01-13 00:30:00');
  assert.equal(asOf('2024-01-13_12.05am'), '2024-01-13 00:05:00');
  assert.equal(asOf('2024-01-13_1800_UTC'), '2024-01-13 18:00:00Z');
  assert.equal(asOf('2024-01-13T180000-0500'), '2024-01-13 18:00:00-0500');
  assert.equal(asOf('2024-01-13T1800+09'), '2024-01-13 18:00:00+09');
  assert.equal(asOf('20240113-180000-0100'), '2024-01-13 18:00:00');
  assert.equal(asOf('202401139999'), undefined);
  assert.equal(partsInput(['/a_2024-01-13_0004.csv', '/a_2024-01-13_0005.csv']).asOf.time, '2024-01-13');
  assert.equal(partsInput(['/a_2024-01-13_0600.csv', '/b_2024-01-13_0601.csv']).asOf.time, '2024-01-13 06:01:00');
});

test('a fingerprint covers all of the content, and nothing else', async () => {
  const content = Buffer.alloc(9_000_000, 'a');
  const original = await fileInput(saved('a.csv', content)).fingerprint();
  assert.equal(await fileInput(saved('b.csv', content)).fingerprint(), original);
  content[6_000_000] = 0;
  assert.notEqual(await fileInput(saved('a.csv', content)).fingerprint(), original);
});

test('a file that changes while it is read is refused', async () => {
  const path = saved('a.csv', 'id,v\n1,a\n');
  const reading = withDelivery(fileInput(path), {}, (delivery) => {
    appendFileSync(path, '2');
    return typedBy(delivery);
  });
  await assert.rejects(reading, /a\.csv changed while it was being read/);
});

test('a missing file and a folder are named', async () => {
  await assert.rejects(read(fileInput('nowhere.csv')), { code: 'not_found', message: /nowhere\.csv/ });
  await assert.rejects(fileInput('nowhere.csv').fingerprint(), { code: 'not_found' });
  await assert.rejects(read(fileInput(folderWith())), /is a folder/);
});

test("patterns expand, but a file's own name is literal, and its folder adds no column", async () => {
  const folder = folderWith({
    'dt=1/a[1].csv': 'id\n1',
    'dt=1/a1.csv': 'id\n2',
    "dt=1/it's*.csv": 'id\n3',
    "dt=1/it's.csv": 'id\n4',
  });
  const inFolder = (name) => join(folder, 'dt=1', name);
  assert.deepEqual(await expandPaths([inFolder('a[1].csv'), '-']), [inFolder('a[1].csv'), '-']);
  assert.deepEqual(await expandPaths([inFolder('a*'), inFolder('a1.csv')]), [inFolder('a1.csv'), inFolder('a[1].csv')]);
  await assert.rejects(expandPaths([inFolder('*.json')]), { code: 'not_found' });
  assert.deepEqual((await read(fileInput(inFolder('a[1].csv')))).rows, [['1']]);
  assert.deepEqual((await read(fileInput(inFolder("it's*.csv")))).rows, [['3']]);
  copyFileSync(await parquetOf('select 5 id'), inFolder('b?.parquet'));
  copyFileSync(await parquetOf('select 6 id'), inFolder('b1.parquet'));
  assert.deepEqual((await read(fileInput(inFolder('b?.parquet')))).rows, [['5']]);
});

test('a remembered format gives way to a file that is plainly another', async () => {
  assert.deepEqual((await readFile('a.csv', 'id\n1', { settings: { input: 'jsonl' } })).rows, [['1']]);
  assert.deepEqual((await readFile('a.csv', '{"id":1}', { settings: { input: 'jsonl' } })).rows, [['1']]);
});

test('parts are one delivery, matched by name and typed together', async () => {
  const paths = [
    saved('a.csv', 'id,price\n1,10\n'),
    saved('b.csv', ''),
    saved('c.csv', 'PRICE;id\n5.5;2\n'),
    saved('d.jsonl', '{"id":3}'),
    await parquetOf('select 0.25::double price, 4 id'),
  ];
  const { types, rows } = await read(partsInput(paths));
  assert.deepEqual(types, ['integer', 'decimal(18,2)']);
  assert.deepEqual(rows.sort(), [
    ['1', '10'],
    ['2', '5.5'],
    ['3', null],
    ['4', '0.25'],
  ]);
  assert.equal(await partsInput(paths).fingerprint(), await partsInput(paths.toReversed()).fingerprint());
  const columns = { price: { type: 'integer', declared: true } };
  await assert.rejects(read(partsInput(paths), { columns }), /c\.csv, line 2, column price: "5.5"/);
  await assert.rejects(read(partsInput([paths[0], saved('e.csv', 'id\n5')])), /e\.csv has no column price/);
  assert.equal(partsInput(['/a_2024-01-02_1.csv', '/a_2024-01-02_2.csv']).asOf.time, '2024-01-02');
  assert.throws(() => partsInput(['/2024-01-02.csv', '/2024-01-03.csv']).asOf, /--together/);
});

test('many parts are read as one', async () => {
  const names = Array.from({ length: 600 }, (_, at) => `${at}.csv`);
  const folder = folderWith(Object.fromEntries(names.map((name, at) => [name, `id,v\n${at},a\n`])));
  const { rows } = await read(partsInput(names.map((name) => join(folder, name))));
  assert.equal(new Set(rows.map(([id]) => id)).size, 600);
});
