/** Each fast way of reading a file must give exactly what the general way gives, or stand aside. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parse } from 'lossless-json';
import { cellOf } from '../../src/sources/files/cells.ts';
import { csvRelation, openCsv } from '../../src/sources/files/csv/index.ts';
import { isRegular } from '../../src/sources/files/csv/regular.ts';
import { csvRows } from '../../src/sources/files/csv/rows.ts';
import { typedByEngine } from '../../src/sources/files/csv/typed.ts';
import { quicklyParsed } from '../../src/sources/files/json/parse.ts';
import { RowSplitter } from '../../src/sources/files/json/splitter.ts';
import { fileSource } from '../../src/sources/files/source.ts';
import { typedDelivery } from '../../src/sources/typing/index.ts';
import { saved, typedBy, withDelivery } from '../support/deliveries.ts';
import { seeded } from '../support/random.ts';

const PLAIN_VALUES = {
  integer: ['0', '7', '-20', '123456789012345678'],
  'decimal(18,4)': ['1.5', '-0.25', '10.50', '3'],
  float: ['0.1', '-12345678.123456789', '5'],
  boolean: ['true', 'FALSE', 'True'],
  date: ['2024-03-01', '1999-12-31'],
  timestamp: ['2024-03-01 09:00:00', '2024-03-01T09:00:00.123456', '2024-03-01 00:00:00'],
  text: ['a', 'é 東京', '"a,b;c"', '"say ""hi"""', '"two\nlines"', '"two\r\nlines"', '""', '#x', '\\N', "it's"],
};
// biome-ignore format: one kind to a line
const ODD_VALUES = [
  '007', '-0', '-0.0', '+5', '1e3', '1.23456789', '99999999999999999999', '0x1F', '1_000', ' 7', '7 ', '"7"', 'NaN', 't',
  '2024-02-30', '2024-03-01 24:00:00', '2024-03-01 09:00:60', '2024-03-01T09:00:00Z', '2024-03-01 09:00:00+09:00', 'infinity',
  ' ', '\u2003', '\ufeff', '"', 'a"b', '"a"b', ' "a"', '"a" ', 'a,b', 'a\rb', '"1\n2,3"', 'N/A', '\0',
];
const ODD_LINES = ['', ' ', ',', ',,', '"",""', '\u2003,\u3000', 'id,v0', 'id,v0,v1', '1', '1,2,3,4,5', 'Total,1'];

const rarely = (odd, usual, weight = 25) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: odd, weight: 1 });

const csvFiles = fc.array(fc.constantFrom(...Object.keys(PLAIN_VALUES)), { maxLength: 3 }).chain((types) => {
  const field = (type) => rarely(fc.constantFrom(...ODD_VALUES), fc.constantFrom('', ...PLAIN_VALUES[type]));
  const fields = fc.tuple(...['integer', ...types].map(field));
  const line = rarely(
    fc.constantFrom(...ODD_LINES).map((odd) => odd.split(',')),
    fields,
  );
  return fc.record({
    types: fc.constant(types),
    lines: fc.array(line, { minLength: 1, maxLength: 5 }),
    // The fast tiers choose by the first 100 rows, so what follows them matters most.
    lead: fc.constantFrom(0, 0, 110),
    delimiter: fc.constantFrom(',', ';', '\t'),
    lineEnd: rarely(fc.constant('\r'), fc.constantFrom('\n', '\r\n')),
    start: fc.constantFrom('', '', '\ufeff'),
    endsLastLine: fc.boolean(),
    quotesAll: rarely(fc.constant(true), fc.constant(false), 8),
    isHeadless: rarely(fc.constant(true), fc.constant(false), 3),
    knowsTypes: fc.boolean(),
    settings: rarely(fc.constantFrom({ quote: 'none' }, { null_values: ['N/A', '7'] }), fc.constant({}), 3),
  });
});

function written({ types, lines, lead, delimiter, lineEnd, start, endsLastLine, quotesAll, isHeadless, settings }) {
  const header = ['id', ...types.map((_, at) => `v${at}`)];
  const leading = Array.from({ length: lead }, (_, id) => [`${id}`, ...types.map((type) => PLAIN_VALUES[type][0])]);
  const quote = (field) => (quotesAll && !field.includes('"') ? `"${field}"` : field);
  const rows = [...(isHeadless ? [] : [header]), ...leading, ...lines].map((row) => row.map(quote).join(delimiter));
  const content = start + rows.join(lineEnd) + (endsLastLine ? lineEnd : '');
  return { content, settings: { ...settings, ...(isHeadless && { header }) } };
}

test('the fast tiers of CSV agree with the row-by-row reader', async () => {
  const taken = { regular: 0, typed: 0 };
  async function compare(file, options) {
    const asText = async (how) => typedBy(typedDelivery(await csvRelation(file, how), file.reading), options);
    const settled = (work) => work.catch(({ code, message }) => ({ code, message }));
    const general = await settled(asText({ rewrites: true }));
    if (await isRegular(file)) {
      taken.regular++;
      assert.deepEqual(await settled(asText()), general);
    }
    const standsAside = new Error();
    const select = async (requests) => (await typedByEngine(file, requests)) ?? Promise.reject(standsAside);
    const delivery = { headers: file.layout.grid.names, home: file.home, select };
    const typed = await typedBy(delivery, options).catch((error) => assert.equal(error, standsAside));
    if (!typed) return;
    taken.typed++;
    assert.deepEqual(typed, general);
  }
  const property = fc.asyncProperty(csvFiles, (generated) => {
    const { content, settings } = written(generated);
    const known = generated.knowsTypes ? generated.types : [];
    const options = { settings, columns: Object.fromEntries(known.map((type, at) => [`v${at}`, { type }])) };
    const open = (reading) =>
      openCsv(fileSource(saved('a.csv', content)), reading, false).catch(({ code }) => assert.equal(code, 'bad_input'));
    return withDelivery({ open }, options, (file) => file && compare(file, options));
  });
  await fc.assert(property, { ...seeded(150), unbiased: true });
  assert.ok(taken.regular > 20 && taken.typed > 20, JSON.stringify(taken));
});

const cutAt = (text, cuts) =>
  [0, ...cuts.map((cut) => cut % (text.length + 1))]
    .sort((a, b) => a - b)
    .map((at, index, all) => text.slice(at, all[index + 1]));

test('CSV is split alike wherever its chunks end', async () => {
  async function rowsOf(pieces) {
    const rows = [];
    for await (const batch of csvRows('a', pieces, { delimiter: ',', usesQuotes: true })) rows.push(...batch);
    return rows;
  }
  const texts = fc.string({
    unit: fc.constantFrom('a', ',', '"', '""', ' ', '\n', '\r', '\r\n'),
    maxLength: 30,
    size: 'max',
  });
  const property = fc.asyncProperty(texts, fc.array(fc.nat()), async (text, cuts) =>
    assert.deepEqual(await rowsOf(cutAt(text, cuts)), await rowsOf([text])),
  );
  await fc.assert(property, seeded(2000));
});

const numbers = fc.stringMatching(/^-?(0|[1-9]\d{0,18})(\.0{0,8}\d{1,12})?([eE][-+]?\d{1,3})?$/);
const strings = fc
  .string({ unit: fc.constantFrom('a', '"', ':', '\\', '{', '}', ']', ',', ' ', '1', 'é') })
  .map((text) => JSON.stringify(text));
const spaces = fc.constantFrom('', '', ' ', '\n');
const names = fc.constantFrom('"a"', '"b"', '"c"', '"\\u0061"', '"1"', '"__proto__"', '"a\\":"');
const { object: objects } = fc.letrec((tie) => ({
  value: fc.oneof(
    { arbitrary: fc.oneof(numbers, strings, fc.constantFrom('0', '-0', '1.5', 'true', 'null')), weight: 8 },
    { arbitrary: fc.array(tie('value'), { maxLength: 2 }).map((items) => `[${items}]`), weight: 1 },
    { arbitrary: tie('object'), weight: 1 },
  ),
  object: fc
    .array(fc.tuple(names, spaces, fc.constant(':'), spaces, tie('value'), spaces), { maxLength: 3 })
    .map((members) => `{${members.map((member) => member.join(''))}}`),
}));

const cellsOf = (object) => Object.entries(object).map(([name, value]) => [name, ...cellOf(value)]);

test('JSON.parse is used only where it agrees with the lossless parser', () => {
  let taken = 0;
  const property = fc.property(objects, (json) => {
    const quick = quicklyParsed(json);
    if (!quick) return;
    taken++;
    assert.deepEqual(cellsOf(quick), cellsOf(parse(json)));
  });
  fc.assert(property, seeded(5000));
  assert.ok(taken > 0);
});

test('the JSON splitter finds the rows that a parser of the whole document finds, wherever its chunks end', () => {
  const valid = objects.filter((json) => {
    try {
      return Boolean(parse(json));
    } catch {
      return false;
    }
  });
  const property = fc.property(fc.array(valid), valid, spaces, fc.array(fc.nat()), (rows, other, space, cuts) => {
    const document = `{"x":${other},"data"${space}:${space}{"items":[${space}${rows.join(`,${space}`)}],"y":[${other}]}}`;
    const found = [];
    const splitter = new RowSplitter('a', 'data.items', (row) => found.push(row));
    for (const piece of cutAt(document, cuts)) splitter.take(piece, false);
    splitter.take('', true);
    assert.deepEqual(found.map(cellsOf), parse(document).data.items.map(cellsOf));
  });
  fc.assert(property, seeded(500));
});
