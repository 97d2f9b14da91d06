import assert from 'node:assert/strict';
import { test } from 'node:test';
import { strToU8, unzipSync, zipSync } from 'fflate';
import { readFile } from '../support/deliveries.ts';
import { workbookOf } from '../support/workbook.ts';

/** Reads each cell as a column of its own. */
async function valuesOf(cells, options) {
  const workbook = workbookOf(
    {
      A: [
        ['id', ...cells.map((_, at) => `v${at}`)],
        [1, ...cells],
      ],
    },
    options,
  );
  return (await readFile('a.xlsx', workbook)).rows[0].slice(1);
}

async function assertShown(cases, options) {
  const cells = cases.map(([format, serial]) => ({ format, serial }));
  assert.deepEqual(
    await valuesOf(cells, options),
    cases.map(([, , value]) => value),
  );
}

test('a number is a date, a time or a duration by its format', () =>
  assertShown([
    ['[$-411]ggge"年"m"月"d"日";@', 45352, '2024-03-01'],
    ['[$-ja-JP-x-gannen]ggge"年"', 45352, '2024-03-01'],
    ['[$-411]ge.m.d', 45352, '2024-03-01'],
    [57, 45352, '2024-03-01'],
    [31, 45352, '2024-03-01'],
    [14, 45352.5, '2024-03-01 12:00:00'],
    ['yyyy-mm-dd hh:mm:ss.000', 45352.00000142361, '2024-03-01 00:00:00.123'],
    ['[h]:mm', 0.3125, '07:30:00'],
    ['[h]:mm', 1.5104166666666667, '36:15:00'],
    ['[mm]:ss', 400, '9600:00:00'],
    [46, 1, '24:00:00'],
    ['h:mm', 1.25, '30:00:00'],
    ['h:mm', 45352.25, '2024-03-01 06:00:00'],
    [32, 0.375, '09:00:00'],
    ['0 "days"', 45352, '45352'],
    ['[Red]#,##0\\ \\m', 45352, '45352'],
    ['0.00E+00', 45352, '45352'],
    ['G/標準', 45352, '45352'],
    [14, 20240301, '20240301'],
  ]));

test('the first days of 1900 are as Excel shows them', () =>
  assertShown([
    [14, 1, '1900-01-01'],
    [14, 59, '1900-02-28'],
    [14, 60, '1900-02-29'],
    [14, 61, '1900-03-01'],
  ]));

test('the 1904 date system moves dates, but not times or durations', () =>
  assertShown(
    [
      [14, 43890, '2024-03-01'],
      ['[$-411]ggge"年"m"月"d"日"', 0, '1904-01-01'],
      [20, 0.375, '09:00:00'],
      ['[h]:mm', 1.5, '36:00:00'],
      ['[h]:mm', -0.3125, '-07:30:00'],
    ],
    { date1904: true },
  ));

test('cells keep their digits and characters', async () => {
  const inline = (xml) => ({ xml: `<c t="inlineStr"><is>${xml}</is></c>` });
  const cells = [
    { stored: '12345678901234567891' },
    inline('<r><t>東</t></r><r><t>京</t></r><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>'),
    inline('<t>&#128512;&#x1F600;&amp;lt;_x000D_\n_x005F_x0041_</t>'),
    { xml: '<c t="d"><v>2024-03-01T09:00:00</v></c>' },
    { xml: '<c t="str"><f>""</f><v></v></c>' },
    { error: '#SPILL!' },
  ];
  assert.deepEqual(await valuesOf(cells), [
    '12345678901234567891',
    '東京',
    '😀😀&lt;\r\n_x0041_',
    '2024-03-01 09:00:00',
    null,
    '#SPILL!',
  ]);
});

test('shared strings, namespace prefixes and absolute part names are read, and a cut sheet is refused', async () => {
  const parts = unzipSync(workbookOf({ A: [] }));
  const rows = Array.from(
    { length: 9000 },
    (_, id) => `<x:row><x:c><x:v>${id}</x:v></x:c><x:c t="s"><x:v>2</x:v></x:c></x:row>`,
  );
  const sheet = `<x:worksheet xmlns:x="x"><x:sheetData><x:row><x:c t="s"><x:v>0</x:v></x:c><x:c t="s"><x:v>1</x:v></x:c></x:row>${rows.join('')}</x:sheetData></x:worksheet>`;
  const withSheet = (xml) =>
    zipSync({
      ...parts,
      'xl/_rels/workbook.xml.rels': strToU8(
        '<Relationships><Relationship Id="r1" Type="a/worksheet" Target="/xl/s.xml"/><Relationship Id="t" Type="a/sharedStrings" Target="t.xml"/></Relationships>',
      ),
      'xl/t.xml': strToU8(
        '<sst><si><t>id</t></si><si><t>v</t></si><si><t> 大阪 </t><rPh><t>オオサカ</t></rPh></si></sst>',
      ),
      'xl/s.xml': strToU8(xml),
    });
  const found = await readFile('a.xlsx', withSheet(sheet));
  assert.deepEqual([found.headers, found.rows.length, found.rows.at(-1)], [['id', 'v'], 9000, ['8999', ' 大阪 ']]);
  const cut = sheet.slice(0, sheet.lastIndexOf('<x:row>'));
  await assert.rejects(readFile('a.xlsx', withSheet(cut)), /not a whole \.xlsx workbook/);
});
