/** Files that need a setting: literal quotes, footers, no header, nested JSON. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileInput, partsInput } from '../../src/sources/files/index.ts';
import { objectsInput } from '../../src/sources/objects.ts';
import { read, readFile, saved } from '../support/deliveries.ts';
import { workbookOf } from '../support/workbook.ts';

/** The rows, each joined by `|`, and the notices. */
async function outcome(name, content, settings = {}, options = {}) {
  const notices = [];
  const { headers, rows } = await readFile(name, content, {
    settings,
    notice: (text) => notices.push(text),
    ...options,
  });
  return { headers, rows: rows.map((row) => row.join('|')), notices: notices.join('\n') };
}

const manyRows = (count, rowOf) => Array.from({ length: count }, (_, id) => rowOf(id));

test('with quote none, a quote is an ordinary character', async () => {
  const lines = ['id\tv', '1\t"5 inch', '2\t""', '3\tpipe 7"', '4\t"Big" night', '5\t'];
  const expected = ['1|"5 inch', '2|""', '3|pipe 7"', '4|"Big" night', '5|'];
  assert.deepEqual((await outcome('a.tsv', lines.join('\n'), { quote: 'none' })).rows, expected);
  assert.deepEqual((await outcome('a.tsv', `Title "\n${lines.join('\r')}`, { quote: 'none' })).rows, expected);
  await assert.rejects(outcome('a.tsv', 'id\tv\n1\t"Big" night\n'), /line 2: .*--quote none/);
});

test('a quoted field that swallows whole rows is refused in TSV and reported in CSV, however late it comes', async () => {
  const swallowing = (mark) =>
    ['id,v', ...manyRows(300, (id) => `${id},x`), '300,"5 inch', '301,b', '302,7"', '']
      .join('\n')
      .replaceAll(',', mark);
  await assert.rejects(outcome('a.tsv', swallowing('\t')), /line 302: .* to line 304.*--quote none/);
  assert.match((await outcome('a.csv', swallowing(','))).notices, /line 302: .*--quote none/);
  const meant = await outcome('a.tsv', swallowing('\t'), { quote: 'double' });
  assert.deepEqual([meant.rows.at(-1), meant.notices], ['300|5 inch\n301\tb\n302\t7', '']);
  assert.equal((await outcome('a.tsv', 'id\tv\n1\t"two\nlines"\n')).notices, '');
});

const TABLE = [
  ['id', 'qty', 'price'],
  ['A1', '3', '2.5'],
  ['B2', '4', '1'],
];
const TABLE_ROWS = ['A1|3|2.5', 'B2|4|1'];
const SAVED_AS = {
  'a.csv': (rows) => rows.map((row) => `${[0, 1, 2].map((at) => row[at] ?? '')}\n`).join(''),
  'a.xlsx': (rows) => workbookOf({ A: rows }),
};

for (const [name, write] of Object.entries(SAVED_AS)) {
  test(`${name}: notes and totals under the table are reported, and footer leaves them out`, async () => {
    const noted = write([...TABLE, [], ['Indicative'], [], ['Downloaded 2024-01-01 10:28'], []]);
    assert.match((await outcome(name, noted)).notices, /last 2 rows.*"Indicative".*--footer 2/);
    for (const footer of [2, 'blank']) {
      assert.deepEqual(await outcome(name, noted, { footer }), { headers: TABLE[0], rows: TABLE_ROWS, notices: '' });
    }
    const kept = await outcome(name, noted, { footer: 0 });
    assert.deepEqual([kept.rows.length, kept.notices], [4, '']);
    const long = write([TABLE[0], ...manyRows(3000, (id) => [`K${id}`, '1', '2']), ['Total', '3000', '6000']]);
    assert.match((await outcome(name, long)).notices, /"Total".*--footer 1/);
    assert.equal((await outcome(name, long, { footer: 1 })).rows.at(-1), 'K2999|1|2');
    assert.equal((await outcome(name, write([...TABLE, ['C3']]))).notices, '');
  });

  test(`${name}: a footer setting that cuts off data says so`, async () => {
    assert.match((await outcome(name, write(TABLE), { footer: 1 })).notices, /(line|row) 3: "B2,4,1" looks like data/);
    const gapped = write([...TABLE, [], ['C3', '5', '9']]);
    assert.match((await outcome(name, gapped, { footer: 'blank' })).notices, /(line|row) 5: .*--footer 0/);
  });

  test(`${name}: header names the columns of a file that has none`, async () => {
    const [header, ...data] = TABLE;
    const expected = { headers: header, rows: TABLE_ROWS, notices: '' };
    assert.deepEqual(await outcome(name, write(data), { header }), expected);
    assert.deepEqual(await outcome(name, write([[], ...data, [], ['A note']]), { header, footer: 'blank' }), expected);
    assert.deepEqual(await outcome(name, write([['ID', 'Qty', 'Price'], ...data]), { header }), {
      ...expected,
      headers: name === 'a.csv' ? ['ID', 'Qty', 'Price'] : header,
    });
    assert.deepEqual(await outcome(name, write(TABLE), { header: 'auto' }), expected);
    await assert.rejects(outcome(name, write([['id', 'price', 'qty'], ...data]), { header }), /--header auto/);
    await assert.rejects(outcome(name, write(data), { header: ['id', 'qty'] }), /(line|row) 1: .*--header/);
  });
}

test('a footer may be ragged or hold stray quotes', async () => {
  const content = 'id,v,\n1,a,,\n2,b,,\n"Source": the shop, 2024, all rights, reserved\n"Draft\n';
  assert.deepEqual((await outcome('a.csv', content, { footer: 2 })).rows, ['1|a', '2|b']);
});

test('a file with no header: any delimiter, a byte order mark, one column', async () => {
  const header = ['id', 'v'];
  for (const content of ['\ufeff1,a\r\n2,b\r\n', '\ufeff"1";"a"\n"2";"b"', '1\ta\n2\tb\n', '1, a\n2, b\n']) {
    assert.deepEqual((await outcome('a.csv', content, { header })).rows, ['1|a', '2|b']);
  }
  assert.deepEqual((await outcome('a.csv', '1\n2\n', { header: ['id'] })).rows, ['1', '2']);
  await assert.rejects(outcome('a.csv', '1;2,5\n2;3,5\n', { header }), /separated by "," or by ";"/);
  await assert.rejects(outcome('a.csv', '1,a\n2,b\n', { header: ['id'] }), /line 1: the row has 2 fields/);
});

const page = (items) => ({ meta: { items: [{ id: 'not a row' }], note: '"}]' }, data: { items, next: null } });

test('path finds the rows in a document, in pages of documents, and across chunks', async () => {
  const settings = { path: 'data.items' };
  const pages = [page([{ id: 1 }, { id: 2 }]), page([]), page([{ id: 3 }])];
  for (const content of [JSON.stringify(pages, null, 1), pages.map((each) => JSON.stringify(each)).join('\n')]) {
    assert.deepEqual((await outcome('a.json', content, settings)).rows, ['1', '2', '3']);
  }
  const large = {
    before: manyRows(30_000, (id) => ({ text: `\\"${id}`, number: id })),
    ...page(manyRows(30_000, (id) => ({ id }))),
  };
  assert.deepEqual((await outcome('a.json', JSON.stringify(large), settings)).rows, manyRows(30_000, String));
  assert.deepEqual((await outcome('a.jsonl', '{"row":{"id":1}}\n{"row":{"id":2}}', { path: 'row' })).rows, ['1', '2']);
  assert.deepEqual((await outcome('a.json', '[{"id":1}]', { path: '.' })).rows, ['1']);
});

test('a document that lacks the path, or is cut short, never passes for a table with fewer rows', async () => {
  const refused = (content, message) => assert.rejects(outcome('a.json', content, { path: 'data.items' }), message);
  const whole = JSON.stringify(page([{ id: 1 }, { id: 2 }]));
  await refused(`${whole}\n{"error":"rate limit"}`, /line 2: .*nothing at the path data\.items.*error reply/);
  await refused('{"data":{"rows":[{"id":1}]}}', /--path data\.rows/);
  await refused('{"data":{"items":null}}', /"null}}" is not an object/);
  await refused('{"data":{"items":[{"id":1},2]}}', /is not an object/);
  for (let end = 1; end < whole.length; end += 3) await refused(whole.slice(0, end), { code: 'bad_input' });
});

test('flatten makes columns of nested objects, and keeps arrays as JSON', async () => {
  const rows = [
    { id: 1, owner: { name: 'a', home: { zip: '007' } }, tags: [{ b: 1 }], none: {} },
    { id: 2, owner: null, tags: [] },
  ];
  for (const input of [fileInput(saved('a.json', JSON.stringify(rows))), objectsInput(rows)]) {
    assert.deepEqual(await read(input, { settings: { flatten: true } }), {
      headers: ['id', 'owner.name', 'owner.home.zip', 'tags'],
      types: ['integer', 'text', 'text', 'json'],
      rows: [
        ['1', 'a', '007', '[{"b":1}]'],
        ['2', null, null, '[]'],
      ],
    });
  }
  await assert.rejects(outcome('a.jsonl', '{"id":1,"a.b":1,"a":{"b":2}}', { flatten: true }), /line 1: .*"a\.b"/);
});

test('a key that is nested is refused with the flags that reach it', async () => {
  const refused = (document, key, message, settings = {}) =>
    assert.rejects(outcome('a.json', JSON.stringify(document), settings, { expectedHeaders: [key] }), message);
  await refused({ data: { items: [{ id: 1 }] } }, 'id', /use --path data\.items\.$/);
  await refused({ items: [{ p: { id: 1 } }] }, 'p.id', /use --path items --flatten\.$/);
  await refused([{ p: { id: 1 } }], 'id', /use --flatten and the name p\.id\.$/);
  await refused({ a: { b: [{ id: 1 }] } }, 'id', /use --path a\.b\.$/, { path: 'a' });
  const { notices } = await outcome('a.json', '{"items":[{"id":1}]}', {}, { expectedHeaders: [] });
  assert.match(notices, /read as one row.*--path items/);
});

test('JSON names and values that cannot be kept are refused by line', async () => {
  await assert.rejects(outcome('a.jsonl', '{"id":1}\n{"id":2,"":5}'), /line 2: a property has a value but no name/);
  assert.deepEqual((await outcome('a.jsonl', '{"id":1,"":null}')).headers, ['id']);
  for (const member of ['"v":"\\ud800"', '"v":["\\ud800"]', '"v":{"\\udc00":1}', '"\\ud800":1']) {
    await assert.rejects(outcome('a.jsonl', `{"id":1}\n{"id":2,${member}}`), /line 2.*half of a Unicode character/);
  }
});

test('a part may lack an optional column', async () => {
  const parts = () => partsInput([saved('a.csv', 'id,v\n1,a\n'), saved('b.csv', 'id\n2\n')]);
  await assert.rejects(read(parts()), /has no column v.*--optional/);
  assert.deepEqual((await read(parts(), { settings: { optional: ['v'] } })).rows, [
    ['1', 'a'],
    ['2', null],
  ]);
});

test('a refusal names the line that an editor shows', async () => {
  const columns = { n: { type: 'integer' } };
  await assert.rejects(readFile('a.csv', 'id,v,n\n1,"a\r\nb\nc",x\n', { columns }), /line 4, column n/);
  const undecodable = (text) => readFile('a.csv', Buffer.concat([Buffer.from(text), Buffer.of(0xe9, 10)]));
  await assert.rejects(undecodable('id,v\r1,a\r2,'), /line 3: the bytes/);
  await assert.rejects(undecodable('id,v\r\n1,\ufffd\r\n2,'), /line 3: the bytes/);
  await assert.rejects(readFile('a.jsonl', '{"id":1}\n{"id":2\n{"id":3}\n'), /line 3: .*starts on line 2/);
});
