import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { fileInput } from '../../src/sources/files/index.ts';
import { objectsInput } from '../../src/sources/objects.ts';
import { parquetOf, read, readFile, saved, typedBy, withDelivery } from '../support/deliveries.ts';
import { workbookOf } from '../support/workbook.ts';

const HEADERS = ['id', 'name', 'price', 'active', 'born', 'seen'];
const ROWS = [
  ['1', ' 007 ', '1.1', 'true', '2022-03-01', '2022-03-01 09:00:07'],
  ['2', null, '10', 'false', null, '2022-03-02 00:00:00'],
];
const OBJECTS = [
  { id: 1, name: ' 007 ', price: 1.1, active: true, born: '2022-03-01', seen: new Date('2022-03-01T09:00:07Z') },
  { id: 2, price: 10, active: false, seen: new Date('2022-03-02') },
];
const PARQUET =
  await parquetOf(`from (values (1, ' 007 ', 1.1::double, true, date '2022-03-01', timestamp '2022-03-01 09:00:07'),
  (2, null, 10, false, null, '2022-03-02')) t(${HEADERS})`);
const SHEET = [
  HEADERS,
  [1, ' 007 ', { stored: '1.1000000000000001' }, true, { serial: 44621 }, { serial: 44621.375081018516 }],
  [2, null, 10, false, null, { serial: 44622 }],
];
const LINES = OBJECTS.map((row) => JSON.stringify(row)).join('\n');
const INPUTS = [
  () => fileInput(saved('a.csv', [HEADERS, ...ROWS].join('\n'))),
  () => fileInput(saved('a.json', JSON.stringify(OBJECTS, null, 2))),
  () => fileInput(saved('a.jsonl', LINES)),
  () => fileInput(saved('nameless', gzipSync(`\ufeff${LINES.replace('\n', '\r\n\r\n')}`))),
  () => fileInput(PARQUET),
  () => fileInput(saved('nameless', gzipSync(readFileSync(PARQUET)))),
  () => fileInput(saved('a.xlsx', workbookOf({ Notes: [['Read me']], Data: [[], ['Prices'], ...SHEET, ['']] }))),
  () => objectsInput(OBJECTS),
];

test('the same data in any format gives the same values, whichever format came first', async () => {
  const firsts = new Set();
  for (const input of INPUTS) {
    const { headers, types, rows } = await read(input());
    assert.deepEqual({ headers, rows }, { headers: HEADERS, rows: ROWS });
    firsts.add(JSON.stringify(types));
  }
  for (const types of [...firsts].map((first) => JSON.parse(first))) {
    const columns = Object.fromEntries(HEADERS.map((name, at) => [name, { type: types[at] }]));
    for (const input of INPUTS)
      assert.deepEqual(await read(input(), { columns }), { headers: HEADERS, types, rows: ROWS });
  }
});

test('JSON keeps its digits, its strings and its nested values', async () => {
  const content = String.raw`{"id":1,"long":0.12345678901234567890123,"code":"10","doc":{"b":1.50,"a":["}\\"]},"big":1e300}
    {"id":2.0,"long":1E2,"doc":"plain","late":""}`;
  assert.deepEqual(await readFile('a.jsonl', content), {
    headers: ['id', 'long', 'code', 'doc', 'big', 'late'],
    types: ['integer', 'decimal(38,23)', 'text', 'json', 'float', 'text'],
    rows: [
      ['1', '0.12345678901234567890123', '10', String.raw`{"a":["}\\"],"b":1.5}`, '1e+300', null],
      ['2', '100', null, '"plain"', null, ''],
    ],
  });
});

test('a decimal comma applies to text, and never to a number', async () => {
  const settings = { decimal: ',' };
  const expected = [
    ['1', '1.234'],
    ['2', '1234'],
  ];
  assert.deepEqual((await readFile('a.jsonl', '{"id":1,"v":1.234}{"id":2,"v":"1.234"}', { settings })).rows, expected);
  const workbook = workbookOf({
    A: [
      ['id', 'v'],
      [1, 1.234],
      [2, '1.234'],
    ],
  });
  assert.deepEqual((await readFile('a.xlsx', workbook, { settings })).rows, expected);
});

test('broken JSON is refused by line', async () => {
  const refused = (content, message) => assert.rejects(readFile('a.json', content), { code: 'bad_input', message });
  await refused('{"id":1}\n\n{"id":2,}\n', /a\.json, line 3: this is not valid JSON/);
  await refused('{"id":1}\n{"id":2,"v":"cu', /line 2: this is not valid JSON/);
  await refused('{"id":1}\n{"id":2\n{"id":3}\n', /line 3: this is not valid JSON/);
  await refused('[\n{"id":1},\n{"id":2}', /line 3: the array is never closed/);
  await refused('[{"id":1},\n5]', /line 2: "5]" is not an object/);
  await refused('{"id":1,\n"v": NaN}', /line 2: JSON has no NaN\. .*null/);
  await refused('{"id":1,"v":[-Infinity]}', /line 1: JSON has no -?Infinity/);
  await refused('{"id":1,"id":2}', /Duplicate key/);
  const reading = readFile('a.jsonl', '{"id":1,"v":1}\n\n{"id":2,"v":"x"}', { columns: { v: { type: 'integer' } } });
  await assert.rejects(reading, /line 3, column v: "x"/);
});

test('JSON of any size and of none', async () => {
  const rows = Array.from({ length: 20_000 }, (_, id) => ({ id, v: `"{${'é'.repeat(id % 40)}\\` }));
  const found = await readFile('a.json', JSON.stringify(rows));
  assert.deepEqual(
    found.rows,
    rows.map(({ id, v }) => [String(id), v]),
  );
  assert.deepEqual((await readFile('a.json', '[ ]')).headers, []);
  assert.deepEqual((await readFile('a.jsonl', '')).headers, []);
});

test('a workbook: sheets, places, errors and times of day', async () => {
  const workbook = workbookOf({
    Old: [
      ['id', 'v'],
      [1, { serial: 0.375 }],
    ],
    New: [[], [], ['id', 'v'], [1, 5], [], [2, { error: '#DIV/0!' }]],
  });
  const notices = [];
  assert.deepEqual((await readFile('a.xlsx', workbook, { notice: (text) => notices.push(text) })).rows, [
    ['1', '09:00:00'],
  ]);
  assert.match(notices[0], /"Old".*"New".*--sheet/);
  const columns = { v: { type: 'integer' } };
  await assert.rejects(
    readFile('a.xlsx', workbook, { settings: { sheet: 'new' }, columns }),
    /row 6, column v: "#DIV\/0!"/,
  );
  await assert.rejects(readFile('a.xlsx', workbook, { settings: { sheet: 'x' } }), /no sheet "x".*"Old", "New"/);
  await assert.rejects(readFile('a.xlsx', workbook.subarray(0, 300)), /not a whole \.xlsx workbook/);
  await assert.rejects(readFile('a.xls', Buffer.from('d0cf11e0a1b11ae1', 'hex')), /Save it as \.xlsx or CSV/);
});

test('a workbook that would unpack past the limit is refused unread', async () => {
  const workbook = Buffer.from(workbookOf({ A: [['id'], [randomBytes(1_000_000).toString('hex')]] }));
  workbook.writeUInt32LE(600_000_000, workbook.lastIndexOf('PK\x01\x02') + 24);
  await assert.rejects(readFile('a.xlsx', workbook), { code: 'limit' });
  const withFarCell = (cell) => workbookOf({ A: [['id'], [1], [{ xml: cell }]] });
  await assert.rejects(readFile('a.xlsx', withFarCell('</row><row r="1048576"><c r="XFD1048576"><v>1</v></c>')), {
    code: 'limit',
  });
  assert.deepEqual((await readFile('a.xlsx', withFarCell('<c r="XFD3" s="1"/>'))).rows, [['1']]);
});

test('a formula gives its stored result, and is refused if it has none', async () => {
  const withFormula = (result) =>
    workbookOf({
      A: [
        ['id', 'v'],
        [1, { xml: `<c r="B2"><f>1+1</f>${result}</c>` }],
      ],
    });
  assert.deepEqual((await readFile('a.xlsx', withFormula('<v>2</v>'))).rows, [['1', '2']]);
  await assert.rejects(readFile('a.xlsx', withFormula('<v></v>')), /row 2: a formula has no stored result/);
});

test('Parquet: empty columns, nested values, clashing names and damage', async () => {
  const path = await parquetOf(
    "select 1.0::double id, null::int empty, {b: 1, a: [2]} doc, '5' code, 0.1::float single",
  );
  const { types, rows } = await read(fileInput(path));
  assert.deepEqual(types, ['integer', 'unknown', 'json', 'text', 'float']);
  assert.deepEqual(rows, [['1', null, '{"a":[2],"b":1}', '5', '0.1']]);
  await assert.rejects(read(fileInput(path), { columns: { code: { type: 'date' } } }), /row 1, column code: "5"/);
  const clashing = readFileSync(await parquetOf('select 1 id, 2 as name, 3 xxxx'), 'latin1').replaceAll('xxxx', 'NAME');
  assert.deepEqual((await readFile('a.parquet', Buffer.from(clashing, 'latin1'))).headers, ['id', 'name', 'NAME']);
  await assert.rejects(readFile('a.parquet', readFileSync(path).subarray(0, 100)), /not a whole Parquet file/);
});

test('Parquet whose types fit is neither scanned nor copied', async () => {
  await withDelivery(fileInput(PARQUET), {}, async (delivery) => {
    for (const call of ['query', 'stage']) delivery.home[call] = () => assert.fail(`${call} was called`);
    const types = ['integer', 'text', 'float', 'boolean', 'timestamp', 'timestamp'];
    const { columns } = await delivery.select(
      types.map((type, header) => ({ header, name: '', role: 'value', type, text: {} })),
    );
    assert.deepEqual(
      columns.map(({ type }) => type),
      types,
    );
  });
});

test('objects: bigints, bytes, nested values and other classes', async () => {
  const row = {
    id: 2n ** 62n,
    bytes: Buffer.from('hi'),
    doc: { n: 2n ** 70n, at: new Date(0) },
    nan: Number.NaN,
    url: new URL('a:b'),
  };
  const { types, rows } = await read(objectsInput([row]));
  assert.deepEqual(types, ['integer', 'binary', 'json', 'float', 'text']);
  assert.deepEqual(rows, [
    ['4611686018427387904', '6869', '{"at":"1970-01-01T00:00:00.000Z","n":1180591620717411303424}', 'NaN', 'a:b'],
  ]);
});

test('objects that cannot be kept are refused by row and column', async () => {
  const circular = {};
  circular.self = circular;
  for (const v of [new Date(Number.NaN), () => 1, Promise.resolve(), 2 ** 53 + 2, '\ud800', circular]) {
    await assert.rejects(read(objectsInput([{ id: 1 }, { id: 2, v }])), {
      code: 'bad_value',
      message: /row 2, column v/,
    });
  }
  await assert.rejects(read(objectsInput([[1]])), /row 1: a row must be an object/);
});

test('an async iterable is read once, and can be opened again', async () => {
  async function* rows() {
    for (let id = 1; id <= 30_000; id++) yield id < 30_000 ? { id } : { id, late: 'x' };
  }
  const input = objectsInput(rows());
  const first = await withDelivery({ open: input.open }, {}, typedBy);
  assert.deepEqual([first.rows.length, first.rows[0], first.rows.at(-1)], [30_000, ['1', null], ['30000', 'x']]);
  assert.deepEqual(await read(input), first);
});
