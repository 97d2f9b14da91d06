import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { readFile } from '../support/deliveries.ts';
import { seeded } from '../support/random.ts';

const CLEAN = 'id,name,price\n1,pen,10\n2,,5.5\n3,café,\n';
const EXPECTED = {
  headers: ['id', 'name', 'price'],
  types: ['integer', 'text', 'decimal(18,2)'],
  rows: [
    ['1', 'pen', '10'],
    ['2', null, '5.5'],
    ['3', 'café', null],
  ],
};
const QUOTED = CLEAN.replace(/^.+$/gm, (line) => `"${line.replaceAll(',', '","')}"`);

const SAVED_AS = {
  'it is': CLEAN,
  semicolons: CLEAN.replaceAll(',', ';'),
  tabs: CLEAN.replaceAll(',', '\t'),
  bars: CLEAN.replaceAll(',', '|'),
  'a space after each comma': CLEAN.replaceAll(',', ', '),
  'a BOM': `\ufeff${CLEAN}`,
  CRLF: CLEAN.replaceAll('\n', '\r\n'),
  CR: CLEAN.replaceAll('\n', '\r'),
  'CR CR LF': CLEAN.replaceAll('\n', '\r\r\n'),
  'mixed line ends': CLEAN.replace('10\n', '10\r\n'),
  'no last line end': CLEAN.trimEnd(),
  'a title': `Prices, January\n\n${CLEAN}`,
  'a padded title': `Prices,,\n,,\n${CLEAN}`,
  'a title with quotes': `"Pens" and more\n${CLEAN}`,
  "Excel's sep line": `sep=;\n${CLEAN.replaceAll(',', ';')}`,
  'blank rows': `\n${CLEAN.replace('10\n', '10\n\n,,\n  \n,,,,,\n')}\n,,\n`,
  'megabytes of empty lines': CLEAN + '\n'.repeat(9 * 2 ** 20),
  'every field quoted': QUOTED,
  'every field quoted, and blank rows': `${QUOTED},,\n"","",""\n`,
  'empty columns': CLEAN.replaceAll('\n', ',,\n'),
  'a delimiter after each row': CLEAN.replace(/(?<!price)\n/g, ',\n'),
  'a delimiter after the header': CLEAN.replace('\n', ',\n'),
  'the header again': CLEAN.replace('10\n', '10\nid,name,price\n'),
  'row numbers': ',id,name,price\n0,1,pen,10\n1,2,,5.5\n2,3,café,\n',
  gzip: gzipSync(CLEAN),
};

for (const [how, content] of Object.entries(SAVED_AS)) {
  test(`a CSV file saved with ${how} reads as the clean one`, async () => {
    assert.deepEqual(await readFile('a.csv', content), EXPECTED);
    assert.deepEqual(await readFile('a.csv', content, { expectedHeaders: [] }), EXPECTED);
  });
}

test('spaces are part of a value unless the whole file puts one after each delimiter', async () => {
  assert.deepEqual((await readFile('a.csv', 'id,v\n1, a \n')).rows, [['1', ' a ']]);
  assert.deepEqual((await readFile('a.csv', 'id, v\n1, a\n2,"b, c"\n')).rows, [
    ['1', 'a'],
    ['2', 'b, c'],
  ]);
  assert.deepEqual((await readFile('a.csv', 'id, v\n1, a\n2,b\n')).rows, [
    ['1', ' a'],
    ['2', 'b'],
  ]);
});

test('a note that names the key is not the header', async () => {
  assert.deepEqual(await readFile('a.csv', `Sorted by,id\n${CLEAN}`), EXPECTED);
});

test('other encodings are read when named, and refused by line when not', async () => {
  const inEncoding = (encoding, bytes) => readFile('a.csv', bytes, { settings: { encoding } });
  assert.deepEqual(await inEncoding('utf-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')), EXPECTED);
  assert.deepEqual((await inEncoding('windows-1252', Buffer.from('id,v\n1,\x80\xe9', 'latin1'))).rows, [['1', '€é']]);
  assert.deepEqual((await inEncoding('shift_jis', Buffer.from('id,v\n1,\x95\x5c', 'latin1'))).rows, [['1', '表']]);
  await assert.rejects(readFile('a.csv', Buffer.from(CLEAN, 'latin1')), /a\.csv, line 4: .*UTF-8.*--encoding/);
  await assert.rejects(readFile('a.csv', Buffer.from(CLEAN, 'utf16le')), /--encoding/);
  await assert.rejects(inEncoding('klingon', CLEAN), { code: 'config' });
  const late = Buffer.from(`id,v\n${'1,a\n'.repeat(200_000)}2,\xe9\n`, 'latin1');
  await assert.rejects(readFile('a.csv', late), /line 200002: .*--encoding/);
});

test('"" is empty text, unless every field is quoted', async () => {
  const values = async (content) => (await readFile('a.csv', content)).rows.map((row) => row.slice(1));
  assert.deepEqual(await values('id,v,n\n1,"",""\n2,,5\n'), [
    ['', null],
    [null, '5'],
  ]);
  assert.deepEqual(await values('"id","v"\n"1",""\n"2","a"\n'), [[null], ['a']]);
  const withLateNull = await values(`"id","v"\n"1",""\n${'"2","a"\n'.repeat(500)}"3",\n`);
  assert.deepEqual([withLateNull[0], withLateNull.at(-1)], [[''], [null]]);
});

const REFUSED = [
  ['a short row', 'id,a,b\n1,"x\r\ny",z\n\n2,x\n', /line 5: the row has 2 fields, but the header has 3/],
  ['a short row that starts with #', 'id,a\n1,x\n#2\n', /line 3: the row has 1 field/],
  ['an extra field in the last row', 'id,a\n1,x\n2,x,y', /line 3: the row has 3 fields/],
  ['an unquoted comma before an empty field', 'id,name,note\n1,Ann,x\n2,Smith, John,\n', /line 3: .* 4 fields/],
  ['a row cut inside quotes', 'id,a\n1,x\n2,"cut', /line 3: a quote is never closed/],
  ['text after a quote', 'id,a\n1,"big" shop\n', /line 2: a field goes on after its closing quote/],
  ['a value under no name', 'id,,a\n1,,x\n2,y,x\n', /line 3: "y" is in column 2, which has no name/],
  ['a gzip cut short', gzipSync(CLEAN).subarray(0, -8), /a\.csv is a gzip file that is damaged or cut short/],
  ['a ragged row far down', `id,a\n${'1,x\n'.repeat(300_000)}2,x,\n`, /line 300002: /],
];
for (const [what, content, message] of REFUSED) {
  test(`${what} is refused, with its place`, () =>
    assert.rejects(readFile('a.csv', content), { code: 'bad_input', message }));
}

test('a bad value is placed by the line of the file', async () => {
  const content = 'Title\n\nid;note;price\n1;"two\nlines";5\n\n2;x;ask us\n';
  const reading = readFile('a.csv', content, { columns: { price: { type: 'integer' } } });
  await assert.rejects(reading, { code: 'bad_value', message: /a\.csv, line 7, column price: "ask us"/ });
});

test('files with one column, no rows or nothing at all', async () => {
  assert.deepEqual((await readFile('a.csv', 'id\n1\n\n2\n')).rows, [['1'], ['2']]);
  assert.deepEqual(await readFile('a.csv', 'id,v'), { headers: ['id', 'v'], types: ['unknown', 'unknown'], rows: [] });
  assert.deepEqual((await readFile('a.csv', '')).headers, []);
  assert.deepEqual((await readFile('a.csv', '\ufeff\n\n')).headers, []);
});

test('long rows and many columns are read up to their limits', async () => {
  const long = 'é'.repeat(3_000_000);
  assert.ok((await readFile('a.csv', `id,v\n1,"${long}"\n2,b\n`)).rows[0][1] === long);
  await assert.rejects(readFile('a.csv', `id,v\n1,"${'x'.repeat(34_000_000)}`), { code: 'limit', message: /line 2/ });
  const wide = (width) =>
    `id${Array.from({ length: width - 1 }, (_, at) => `,c${at}`).join('')}\n1${',5'.repeat(width - 1)}\n`;
  assert.equal((await readFile('a.csv', wide(2000))).rows[0].length, 2000);
  await assert.rejects(readFile('a.csv', wide(2001)), { code: 'limit' });
});

test('any text comes back exactly, however the file is laid out', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a ,;"\n\r\t\\#|é\0'), maxLength: 5 });
  const rows = fc.array(fc.tuple(fc.option(text), fc.option(text), fc.constantFrom('\n', '\r\n', '\r')), {
    maxLength: 5,
  });
  const layout = fc.tuple(fc.constantFrom(...',;\t|'), fc.constantFrom('\n', '\r\n', undefined));
  const property = fc.asyncProperty(rows, layout, async (values, [delimiter, end]) => {
    const needsQuotes = new RegExp(`^$|^ *"|[${delimiter}\r\n]`);
    const field = (value) => (value !== null && needsQuotes.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
    const lines = values.map(([a, b, own], at) => [field(a), at, field(b)].join(delimiter) + (end ?? own));
    const content = ['a', 'id', 'b'].join(delimiter) + (end ?? '\n') + lines.join('');
    // Unless told that quotes are meant, Rireki refuses a TSV in which a quoted value looks like whole rows.
    const settings = delimiter === '\t' ? { quote: 'double' } : {};
    const columns = { a: { type: 'text' }, b: { type: 'text' } };
    const found = await readFile('a.csv', content, { columns, settings });
    assert.deepEqual(
      found.rows,
      values.map(([a, b], at) => [a, String(at), b]),
    );
  });
  await fc.assert(property, seeded(150, 5));
});
