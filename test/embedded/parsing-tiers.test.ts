/** The fast parsers of a value must give exactly what the general ones give, or stand aside. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { chosenType } from '../../src/sources/typing/choice.ts';
import { parsed, parsedIfUsual, textOfColumn } from '../../src/sources/typing/parsing.ts';
import { textColumn } from '../../src/sources/typing/relation.ts';
import { usualShapes } from '../../src/sources/typing/sample-types.ts';
import { scanTypes } from '../../src/sources/typing/scan-types.ts';
import { asText } from '../../src/sql/expressions.ts';
import { sql } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { embedded } from '../support/deliveries.ts';
import { seeded } from '../support/random.ts';

/** Texts of a form, half of them with one character replaced, added or removed. */
function near(form) {
  const slip = fc.constantFrom('', ...'0139 +-.,:/_eETZx\t\n');
  const slipped = fc
    .tuple(form, fc.nat(), fc.integer({ min: 0, max: 1 }), slip)
    .map(([written, at, removed, added]) => [...written].toSpliced(at % (written.length + 1), removed, added).join(''));
  return fc.oneof(form, slipped);
}

const DAY = '(0000|0001|1969|2023|2024|9999)-(00|02|03|10|12|13)-(00|01|27|29|31)';
const CLOCK = '(00|02|09|23|24):(00|30|59|60):(00|59|60)';
const matching = (pattern) => near(fc.stringMatching(new RegExp(`^(${pattern})$`), { size: 'medium' }));
const TEXTS = {
  numbers: matching(String.raw`-?(0|[1-9]\d{0,3}|[1-9]\d{14,20})([.,]\d{1,10})?`),
  booleans: matching('true|True|TRUE|false|False|FALSE'),
  dates: matching(`${DAY}|-?infinity`),
  times: matching(String.raw`${DAY}[T ]${CLOCK}|${DAY}[T ]${CLOCK}(\.\d{1,9})?(Z|\+09|-03:30)?|-?infinity`),
};
const columnWith = (request, zone) =>
  textOfColumn({ header: 0, name: 'v', role: 'value', text: {}, ...request }, textColumn('v', 'v'), zone);

async function workspaceFor(t) {
  const home = await embedded.workspace();
  t.after(() => home.close());
  return home;
}

for (const [type, texts, settings = {}, zone = 'UTC'] of [
  ['integer', 'numbers'],
  ['integer', 'numbers', { decimal: ',' }],
  ['decimal(18,4)', 'numbers'],
  ['decimal(38,9)', 'numbers'],
  ['decimal(38,9)', 'numbers', { decimal: ',' }],
  ['float', 'numbers'],
  ['float', 'numbers', { decimal: ',' }],
  ['boolean', 'booleans'],
  ['date', 'dates'],
  ['timestamp', 'times'],
  ['timestamp', 'times', {}, 'Europe/Paris'],
  ['timestamptz', 'times', {}, 'Europe/Paris'],
]) {
  test(`the fast parser of ${type} agrees with the general one, with ${JSON.stringify(settings)} in ${zone}`, async (t) => {
    const home = await workspaceFor(t);
    const values = fc.sample(TEXTS[texts], { seed: seeded(1).seed, numRuns: 1500, unbiased: true });
    const column = columnWith({ type, text: settings }, zone);
    const rows = await allRows(
      home,
      sql`select v, ${asText(parsedIfUsual(column, type), type)} as fast, ${asText(parsed(column, type), type)} as general
        from (select c0 as v from ${await home.scratch.append(1, [values.map((value) => [value])])}) as texts`,
    );
    const taken = rows.filter(({ fast }) => fast !== null);
    assert.ok(taken.length > 30, `only ${taken.length} texts were taken`);
    assert.deepEqual(taken.filter(({ fast, general }) => fast !== general).slice(0, 10), []);
  });
}

test('a type that is guessed in JavaScript from generated texts is the one that SQL finds', async (t) => {
  const home = await workspaceFor(t);
  const column = columnWith({}, 'Europe/Paris');
  const samples = fc.oneof(...Object.values(TEXTS).map((texts) => fc.array(texts, { minLength: 1, maxLength: 2 })));
  const property = fc.asyncProperty(samples, async (values) => {
    const shapes = usualShapes(values, column);
    fc.pre(shapes !== undefined);
    const rows = sql`select c0 as v from ${await home.scratch.append(1, [values.map((value) => [value])])}`;
    const guess = chosenType(column, shapes);
    // A guess is only tried. If a text does not parse as it, the load falls back on the scan.
    const misfits = await allRows(
      home,
      sql`select v from (${rows}) as texts where ${parsed(column, guess, true)} is null`,
    );
    if (!misfits.length) assert.equal(guess, chosenType(column, (await scanTypes(home, rows, [column])).get(column)));
  });
  await fc.assert(property, { ...seeded(40), unbiased: true });
});
