/** On DuckDB the columns of a wide table travel in packs. A narrow table is made to use them, and must come out the same. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { dialect } from '../../src/engines/duckdb/dialect.ts';
import { open } from '../../src/index.ts';
import { saved } from '../support/deliveries.ts';
import { check } from '../support/random.ts';
import { verified } from '../support/stores.ts';

const CELLS = {
  text: ['a', '""', 'NULL'],
  integer: ['0', '9007199254740993'],
  float: ['0', '-0.0', 'NaN'],
  'decimal(9,2)': ['1.50', '2'],
  boolean: ['true', 'false'],
  timestamptz: ['2020-01-01 00:00:00+09', 'infinity'],
  json: ['"{""a"":null}"', 'null'],
  binary: ['00', 'ff00'],
};
const FIRST = ['a1', 'a2', 'a3', 'b1', 'b2'];
/** These come with a later delivery, in a satellite that has no rows before it. */
const ADDED = ['b3', 'b4'];

const layouts = fc.constantFrom(
  {},
  { carry: ['a1', 'a2'] },
  { satellites: { second: ['a2', 'a3'] } },
  { ignore: ['b1', 'b2'], psa: true },
);
const day = fc.integer({ min: 1, max: 6 }).map((number) => `2024-01-0${number}`);
/** Most cells are null, so that rows of nothing but nulls are common. */
const choices = fc.array(fc.constantFrom(null, null, null, null, null, 0, 1, 2), { minLength: 7, maxLength: 7 });
const row = fc.record({ id: fc.integer({ min: 1, max: 3 }), choices: fc.oneof(choices, fc.constant([])) });
const load = fc.record({
  day,
  rows: fc.uniqueArray(row, { selector: ({ id }) => id, minLength: 1 }),
  partial: fc.boolean(),
});
const action = fc.oneof(
  { weight: 5, arbitrary: load },
  { weight: 1, arbitrary: fc.record({ undo: fc.integer({ min: 1, max: 4 }) }) },
  { weight: 1, arbitrary: fc.record({ amend: fc.constantFrom('a3', 'b1'), day }) },
);
const type = fc.constantFrom(...Object.keys(CELLS));
const scenarios = fc.record({
  layout: layouts,
  types: fc.record({ a: type, b: type }),
  first: load,
  later: fc.array(action, { minLength: 5, maxLength: 6 }),
});

function fileOf({ day, rows }, names, types) {
  const cell = (name, choice) => CELLS[types[name[0]]][choice] ?? '';
  const cells = rows.map(({ id, choices }) => [id, ...names.map((name, at) => cell(name, choices[at]))]);
  return saved(`t_${day}.csv`, `${[['id', ...names], ...cells].join('\n')}\n`);
}

async function perform(table, step, names, types) {
  if (step.undo) return table.undo({ load: step.undo }).then(() => 'undone');
  if (step.amend) {
    return table.amend({ key: 1, from: step.day, to: '2024-01-07', set: { [step.amend]: null } }).then(() => 'amended');
  }
  const options = { delivery: step.partial ? 'partial' : 'extract', force: true };
  const { changed, removed, late, corrections, columns } = await table.load(fileOf(step, names, types), options);
  return { changed, removed, late, corrections, columns };
}

/** Everything that a user can see of a scenario, but for the times at which it ran. */
async function outcomeOf({ layout, types, first, later }, packsFrom) {
  dialect.capabilities.packsFrom = packsFrom;
  let usesPacks = false;
  const store = await open(':memory:', {
    integers: 'string',
    onSql: ({ sql }) => (usesPacks ||= sql.includes('_pack')),
  });
  const declaring = (names) => Object.fromEntries(names.map((name) => [name, types[name[0]]]));
  const satellitesOf = (names) => (names === FIRST ? layout.satellites : { ...layout.satellites, added: ADDED });
  const tableOf = (names) =>
    store.table('t', { key: 'id', columns: declaring(names), ...layout, satellites: satellitesOf(names) });
  const table = store.table('t');
  const seen = [await perform(tableOf(FIRST), first, FIRST, types)];
  for (const [at, step] of later.entries()) {
    const names = at < 1 ? FIRST : [...FIRST, ...ADDED];
    seen.push(await perform(step.rows ? tableOf(names) : table, step, names, types).catch(({ code }) => code));
    seen.push(await table.history().toArray());
  }
  assert.ok(!seen.includes('database'));
  const untimed = async (rows) => (await rows.toArray()).map(({ known_from, known_to, load_time, ...rest }) => rest);
  seen.push(
    await table.history({ afterLoad: 1 }).toArray(),
    await table.history({ statements: true }).toArray(),
    await untimed(table.history({ beliefs: true })),
    await untimed(table.restated({ sinceLoad: 1 })),
    await store.sql('select count(*) from sat_t union all select count(*) from tracking_t').toArray(),
  );
  await verified(store);
  await store.close();
  assert.equal(usesPacks, packsFrom !== undefined);
  return seen;
}

test('loads, undos, amendments and reads give the same results with packs as without', () =>
  check({ other: 12 }, scenarios, async (scenario) => {
    assert.deepEqual(await outcomeOf(scenario, 1), await outcomeOf(scenario, undefined));
  }));
