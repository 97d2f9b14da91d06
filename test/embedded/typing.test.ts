import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { chosenType } from '../../src/sources/typing/choice.ts';
import { textOfColumn } from '../../src/sources/typing/parsing.ts';
import { textColumn } from '../../src/sources/typing/relation.ts';
import { usualShapes } from '../../src/sources/typing/sample-types.ts';
import { scanTypes } from '../../src/sources/typing/scan-types.ts';
import { sql, text } from '../../src/sql/fragment.ts';
import { embedded, readFile } from '../support/deliveries.ts';
import { seeded } from '../support/random.ts';

/** The type and the values of one column of a CSV file. */
async function typed(texts, { settings, timezone, ...request } = {}) {
  const field = (text) => (/[",]|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const content = `id,v\n${texts.map((text, at) => `${at},${field(text)}\n`).join('')}`;
  const { types, rows } = await readFile('a.csv', content, { settings, timezone, columns: { v: request } });
  return [types[1], ...rows.map((row) => row[1])];
}

const NINE = '2022-03-01 09:00:00';
const time = { role: 'time' };
const key = { role: 'key' };
const dmy = { settings: { date_format: 'DD/MM/YYYY' } };

const READ = [
  [['1', '-20', ' 3 '], {}, ['integer', '1', '-20', '3']],
  [['10', '10.0', '10.00', '.5'], {}, ['decimal(18,2)', '10', '10', '10', '0.5']],
  [['0.123', '1e-05'], {}, ['decimal(18,6)', '0.123', '0.00001']],
  [['0.30000000000000004', '-12.5'], {}, ['decimal(38,20)', '0.30000000000000004', '-12.5']],
  [['12345678901234567890'], {}, ['decimal(38,0)', '12345678901234567890']],
  [['9223372036854775807', '-9223372036854775808'], {}, ['integer', '9223372036854775807', '-9223372036854775808']],
  [['2022-03-01T09:00:00Z', `${NINE}.5`], {}, ['timestamp', NINE, `${NINE}.5`]],
  [['-1', '5'], { settings: { null_values: ['-1'] } }, ['integer', null, '5']],
  [['TRUE', 'false'], {}, ['boolean', 'true', 'false']],
  [['2022/3/1', '2022年3月1日', '1 Mar 2022', 'March 1, 2022'], {}, ['date', ...Array(4).fill('2022-03-01')]],
  [['2022-03-01', '2022-03-01T09:00:00.1234567'], {}, ['timestamp', '2022-03-01 00:00:00', `${NINE}.123456`]],
  [['10.0', '7'], { type: 'integer' }, ['integer', '10', '7']],
  [['10.5'], { type: 'integer' }, ['decimal(21,2)', '10.5']],
  [['1.23456'], { type: 'decimal(18,2)' }, ['decimal(22,6)', '1.23456']],
  [['1.2300000', '', ' '], { type: 'decimal(18,2)' }, ['decimal(18,2)', '1.23', null, null]],
  [['10.0', ' a ', ''], { type: 'text' }, ['text', '10.0', ' a ', '']],
  [['5'], { type: 'unknown' }, ['integer', '5']],
  [['007', '+5', '1E3'], { type: 'integer', declared: true }, ['integer', '7', '5', '1000']],
  [['0.1', '1E5', 'NaN', '-inf'], { type: 'float' }, ['float', '0.1', '100000', 'NaN', '-Infinity']],
  [['t', 'No', '1'], { type: 'boolean' }, ['boolean', 'true', 'false', 'true']],
  [['2022-03-01 00:00:00'], { type: 'date' }, ['date', '2022-03-01']],
  [['2022-03-01 09:00'], { type: 'date' }, ['timestamp', NINE]],
  [['{"b": 1.50, "a": "NaN,]"}'], { type: 'json' }, ['json', '{"a":"NaN,]","b":1.5}']],
  [['\\x00FF', 'ab'], { type: 'binary' }, ['binary', '00ff', 'ab']],
  [['N/A', '5'], { settings: { null_values: ['N/A'] } }, ['integer', null, '5']],
  [['1.234,5', '1 234,5', '1.234'], { settings: { decimal: ',' } }, ['decimal(18,2)', '1234.5', '1234.5', '1234']],
  [['1,234.5', '1,234', '1.2'], { settings: { decimal: '.' } }, ['decimal(18,2)', '1234.5', '1234', '1.2']],
  [['03/01/2022', '3/1/2022', '2022-01-03'], dmy, ['date', '2022-01-03', '2022-01-03', '2022-01-03']],
  [['01/03/2022 9:00', '01/03/2022 9:00:00 AM'], { ...time, ...dmy }, ['timestamp', NINE, NINE]],
  [['3/1/22 09.00'], { ...time, settings: { date_format: 'm/d/yy hh.mm' } }, ['timestamp', NINE]],
  [['20220301', '2022.3.1'], time, ['date', '2022-03-01', '2022-03-01']],
  [['1646125200', '1646125200.5'], { ...time, settings: { time_unit: 's' } }, ['timestamp', NINE, `${NINE}.5`]],
  [['1646125200000001999'], { ...time, settings: { time_unit: 'ns' } }, ['timestamp', `${NINE}.000001`]],
  [['2022-03-01T00:00:00Z', NINE], { timezone: 'Asia/Tokyo' }, ['timestamp', NINE, NINE]],
  [
    ['2022-11-06T01:30:00-04:00', '2022-11-06T01:30:00-05:00'],
    { ...time, timezone: 'America/New_York' },
    ['timestamptz', '2022-11-06 05:30:00', '2022-11-06 06:30:00'],
  ],
  [
    ['2024-05-01', 'infinity', '-Infinity', '+infinity'],
    {},
    ['date', '2024-05-01', 'infinity', '-infinity', 'infinity'],
  ],
  [['infinity', NINE], {}, ['timestamp', 'infinity', NINE]],
  [['infinity', `${NINE}Z`], { timezone: 'Europe/Paris' }, ['timestamptz', 'infinity', NINE]],
  [['-infinity'], { type: 'timestamptz' }, ['timestamptz', '-infinity']],
  [['infinity', '01/03/2022'], dmy, ['date', 'infinity', '2022-03-01']],
  [['infinity'], { type: 'date' }, ['date', 'infinity']],
  [['infinity', '-infinity'], {}, ['text', 'infinity', '-infinity']],
  [['2024-05-01', 'epoch'], {}, ['text', '2024-05-01', 'epoch']],
  [['0100-01-01', '12024-01-02', '0044-03-15 BC'], {}, ['date', '0100-01-01', '12024-01-02', '0044-03-15 (BC)']],
  [
    ['0044-03-15 10:00:00+01 BC', '10000-01-01 04:00:00+00'],
    {},
    ['timestamp', '0044-03-15 (BC) 09:00:00', '10000-01-01 04:00:00'],
  ],
  [['9223372036825200000'], { type: 'timestamp', settings: { time_unit: 'us' } }, ['timestamp', 'infinity']],
  [['1.21050E+03', '1.0E7', '3.25', '1e+05'], {}, ['decimal(18,2)', '1210.5', '10000000', '3.25', '100000']],
  [['1.0E7', '1.2345678E7', '+5'], { type: 'integer' }, ['integer', '10000000', '12345678', '5']],
  [['5.551115123125783e-17', '1234567.5'], {}, ['float', '5.551115123125783e-17', '1234567.5']],
  [['1.0E7'], { type: 'text' }, ['text', '1.0E7']],
  [['1,21050E+03', '2,5'], { settings: { decimal: ',' } }, ['decimal(18,2)', '1210.5', '2.5']],
  [['+5257,28', '+1.000'], { settings: { decimal: ',' } }, ['decimal(18,2)', '5257.28', '1000']],
  [['\u22123.25', '1'], {}, ['decimal(18,2)', '-3.25', '1']],
  [['+5', '-3'], {}, ['integer', '5', '-3']],
  [['+81', '44'], {}, ['text', '+81', '44']],
  [['+819012345678', '-1'], {}, ['text', '+819012345678', '-1']],
  [['+1.5551234567'], {}, ['text', '+1.5551234567']],
  [['01/03/2022 9:00'], { ...key, ...dmy }, ['timestamp', NINE]],
  [['1.0', '2.0'], { ...key, type: 'integer', declared: true }, ['integer', '1', '2']],
  [['1.0', '1.1', '1.10'], key, ['text', '1.0', '1.1', '1.10']],
  [['1', '2'], key, ['integer', '1', '2']],
  [['Total', 'Shell'], key, ['text', 'Total', 'Shell']],
  [['1955/1/1'], key, ['date', '1955-01-01']],
  [['1', '1.0', 'true'], key, ['text', '1', '1.0', 'true']],
  [['7', '007'], { ...key, type: 'integer' }, ['text', '7', '007']],
  [['12345678901234567890'], { ...key, type: 'integer' }, ['text', '12345678901234567890']],
  [['009', '10'], { role: 'sequence' }, ['integer', '9', '10']],
  [[NINE], { role: 'sequence' }, ['timestamp', NINE]],
];
for (const [texts, request, expected] of READ) {
  test(`${JSON.stringify(texts)} with ${JSON.stringify(request)} is ${expected[0]}`, async () => {
    assert.deepEqual(await typed(texts, request), expected);
  });
}

test('every usual way to write a time gives the same time', async () => {
  const forms = [
    ...[
      '2022/3/1 9:00',
      '2022-03-01T09:00',
      '2022年3月1日 9時00分',
      '2022年3月1日 9:00:00',
      '2022年03月01日9時00分00秒',
    ],
    ...['20220301T090000', '20220301090000', '2022-03-01 9:00 AM', ` ${NINE} `, `${NINE} UTC`, '2022-03-01t09:00:00z'],
    ...['2022-03-01T18:00+09:00', '2022-03-01 18:00:00 +0900', '2022-03-01 04:00:00-05', '2022-03-01T09:00:00.000Z'],
  ];
  assert.deepEqual(await typed(forms, time), ['timestamp', ...forms.map(() => NINE)]);
});

test('text that a type would change stays text', async () => {
  const columns = [
    '007',
    '1E5',
    'NA',
    'NaN',
    '0x1F',
    '1_000',
    '+8190',
    '1'.repeat(40),
    '2022-02-30',
    '2022.3.1',
    '12:30',
    'yes',
  ];
  const content = `id,${[...columns.keys()]}\n1,${columns}\n`;
  assert.deepEqual(await readFile('a.csv', content), {
    headers: ['id', ...columns.map((_, at) => String(at))],
    types: ['integer', ...columns.map(() => 'text')],
    rows: [['1', ...columns]],
  });
});

test('a value far down the file decides the type as one at the top does', async () => {
  const many = (value) => Array(3000).fill(value);
  const last = async (...texts) => (await typed(texts.flat())).filter((_, at, all) => !at || at === all.length - 1);
  assert.deepEqual(await last(many('7'), '007'), ['text', '007']);
  assert.deepEqual(await last(many('7'), '1.7'), ['decimal(18,2)', '1.7']);
  assert.deepEqual(await last(many('1.5'), '1.555'), ['decimal(18,4)', '1.555']);
  assert.deepEqual(await last(many('2022-03-01'), '2022-02-30'), ['text', '2022-02-30']);
  assert.deepEqual(await last(many(NINE), '2022-03-01T18:00:00+09:00'), ['timestamp', NINE]);
  assert.deepEqual(await last(many(''), '7'), ['integer', '7']);
  assert.deepEqual(await last(many('03/01/2022'), 'soon'), ['text', 'soon']);
  assert.deepEqual(await last(many('infinity'), '2022-03-01'), ['date', '2022-03-01']);
  assert.deepEqual(await last(many('7'), '+81'), ['text', '+81']);
  assert.deepEqual(await last(many('+7'), '-1'), ['integer', '-1']);
  assert.deepEqual(await last(many('1.5'), '+819012345678'), ['text', '+819012345678']);
  assert.deepEqual(await last(many('1.5E+300'), '007'), ['text', '007']);
});

const REFUSED = [
  [['03/01/2022'], {}, /"03\/01\/2022" .*date_format.*DD\/MM\/YYYY or MM\/DD\/YYYY.*--column v=text/],
  [['31.01.2022 09:00'], time, /date_format.*DD\.MM\.YYYY/],
  [['03.02.2020', '26.02.2020'], {}, /"26.02.2020" is a date that does not start with its year.* to DD\.MM\.YYYY, or/],
  [['02/26/2020'], {}, / to MM\/DD\/YYYY, or/],
  [['31/02/2020'], { ...time, ...dmy }, /is not a date that exists/],
  ...['epoch', '-epoch', 'inf', 'now', 'today', '2024-01-1x', '0000-01-01', '-024-01-01'].flatMap((word) => [
    [[word], { type: 'date' }, /is not a date that can be read/],
    [[word], { ...time, ...dmy }, /is not a time that can be read/],
  ]),
  [['+5257,28'], {}, /--decimal/],
  [['1,21050E+03'], {}, /--decimal/],
  [['1.0', '2.0'], key, /line 2, column v: "1.0" .*--column v=integer.*--column v=text/],
  [['7.0', 'A7'], { ...key, type: 'integer' }, /"7.0" is not written as the stored keys are/],
  [['5.551115123125783e-17', '1234567.5'], { type: 'decimal(18,2)' }, /--column v=float/],
  [['1e-400'], { type: 'float' }, /"1e-400"/],
  [['01/31/2022'], { ...time, ...dmy }, /does not fit the date_format DD\/MM\/YYYY/],
  [['3/1/22'], { ...time, ...dmy }, /does not fit the date_format/],
  [['5', '1.234,5'], {}, /line 3, column v: "1.234,5" .*--decimal/],
  [['1,234'], { type: 'integer' }, /--decimal/],
  [['1.5'], { type: 'decimal(18,2)', settings: { decimal: ',' } }, /does not fit the decimal mark ","/],
  [['1646125200'], time, /time_unit/],
  [['1646125200000'], { ...time, settings: { time_unit: 's' } }, /out of range in the time_unit s/],
  [[NINE, 'yesterday'], time, /line 3, column v: "yesterday" is not a time/],
  [['2022-02-30'], time, /"2022-02-30" is not a time/],
  [['5', 'N/A'], { type: 'integer' }, /"N\/A" .*null_values.*--column v=text/],
  [['007'], { type: 'integer' }, /"007"/],
  [['1.23457E+11'], { type: 'integer' }, /"1.23457E\+11" .*spreadsheet has rounded/],
  [['1.7'], { type: 'integer', declared: true }, /"1.7" does not fit integer/],
  [['1.005'], { type: 'decimal(5,2)', declared: true }, /does not fit decimal\(5,2\)/],
  [['1000'], { type: 'decimal(5,2)', declared: true }, /does not fit decimal\(5,2\)/],
  [['9007199254740993'], { type: 'float' }, /"9007199254740993"/],
  [[NINE], { type: 'date', declared: true }, /not a date alone/],
  [['{"a":1,}'], { type: 'json' }, /json/],
  [['7.0'], { ...key, type: 'integer' }, /"7.0" .*--column v=integer.*--column v=text/],
  [['1', '2', 'Total'], key, /line 4, column v: "Total" looks like a row of totals/],
  [['45293.5'], time, /spreadsheet/],
  [['1\u00a0234,5'], {}, /--decimal/],
  [['0/16B3748'], { role: 'sequence' }, /not a number or a time.*--column v=text/],
  [['2022-11-06T01:30:00-04:00'], { type: 'timestamp', timezone: 'America/New_York' }, /v=timestamptz/],
  [['1'], { ...time, settings: { date_format: 'soon' } }, /date_format "soon" does not describe a date/],
];
for (const [texts, request, message] of REFUSED) {
  test(`${JSON.stringify(texts)} with ${JSON.stringify(request)} is refused`, () =>
    assert.rejects(typed(texts, request), message));
}

test('numbers keep every digit, whatever type the column had', async () => {
  const digits = (maxLength) => fc.string({ unit: fc.constantFrom(...'0159'), maxLength });
  const number = fc.tuple(fc.boolean(), digits(18), digits(19)).map(([isNegative, whole, fraction]) => {
    const size = `${BigInt(whole)}${fraction && `.${fraction}`}`;
    return isNegative && /[1-9]/.test(size) ? `-${size}` : size;
  });
  const before = fc.constantFrom(undefined, 'integer', 'decimal(18,2)', 'decimal(38,20)');
  const property = fc.asyncProperty(fc.array(number, { minLength: 1, maxLength: 4 }), before, async (texts, type) => {
    const [, ...values] = await typed(texts, { type });
    assert.deepEqual(
      values,
      texts.map((text) => (text.includes('.') ? text.replace(/\.?0*$/, '') : text)),
    );
  });
  await fc.assert(property, seeded(40, 3));
});

test('a number with an exponent keeps every digit', async () => {
  const texts = ['1.23456789012345678E17', '-9.87654321E-9', '12.5e+03', '0.12105E+04', '1.5E+19'];
  assert.deepEqual((await typed(texts)).slice(1), [
    ...['123456789012345678', '-0.00000000987654321', '12500', '1210.5', '15000000000000000000'],
  ]);
});

test('the shapes found in JavaScript give the same type as those found in SQL', async () => {
  const pool = [
    ...['0', '-7', '123456789012345678', '7.0', '-0.50', '0.000001', '-0', '007', '+5', '1.0E7', '1E5', '1,5', ' 3'],
    ...['true', 'FALSE', ' true', 'Total', '合計', 'abc', 'May', 'NaN', 'infinity', 'epoch', '-', ' ', '1 Mar 2022'],
    ...['2022-03-01', '2022/3/1', '2022-03-01 00:00', NINE, `${NINE}.5Z`, `${NINE}+09`, '03/01/2022'],
  ];
  const pairs = pool.flatMap((a, at) => pool.slice(at).map((b) => [a, b]));
  const home = await embedded.workspace();
  for (const [role, settings] of [
    ['value', {}],
    ['key', {}],
    ['value', { decimal: ',', date_format: 'DD/MM/YYYY' }],
  ]) {
    const column = textOfColumn({ header: 0, name: 'v', role, text: settings }, textColumn('v', 'v'), 'Europe/Paris');
    const scanned = new Map();
    for (const value of pool) {
      scanned.set(value, (await scanTypes(home, sql`select ${text(value)} as v`, [column])).get(column));
    }
    const usual = pairs.filter((pair) => usualShapes(pair, column));
    assert.ok(usual.length > 100);
    for (const pair of usual) {
      const [a, b] = pair.map((value) => scanned.get(value));
      const together = {
        shapes: new Set([...a.shapes, ...b.shapes]),
        whole: Math.max(a.whole, b.whole),
        scale: Math.max(a.scale, b.scale),
      };
      assert.equal(chosenType(column, usualShapes(pair, column)), chosenType(column, together), `${role}: ${pair}`);
    }
  }
  await home.close();
});
