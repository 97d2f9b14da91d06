/** Rules 7 to 9 together: extracts of a part, undoing any load, and amendments, among late loads and erasures. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { onEngine } from '../support/database.ts';
import { identity, Model, same } from '../support/model.ts';
import { assertPitValues, sorted, timeOf, withClock } from '../support/pits.ts';
import {
  check,
  deliver,
  freshTable,
  keyRow,
  scenarios,
  shownTime,
  times,
  VALUE_NAMES,
  versionRow,
} from '../support/scenarios.ts';

const maxLoads = onEngine({ trino: 3, bigquery: 4, other: 7 });
const NOW = Date.UTC(2024, 0, 9);

/** What may follow a load. A `pick` chooses among the loads or keys that there are by then. */
const corrections = fc.oneof(
  { weight: 5, arbitrary: fc.record({ action: fc.constant('undo'), pick: fc.nat(20) }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constant('undo to'), pick: fc.nat(20) }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constant('erase') }) },
  {
    weight: 4,
    arbitrary: fc.record({
      action: fc.constant('amend'),
      pick: fc.nat(20),
      ends: fc.uniqueArray(times, { minLength: 2, maxLength: 2 }),
      set: fc.constantFrom({ 0: 'a' }, { 0: 'z' }, { 0: null }, { 1: 1.5 }, { 0: 'b', 1: 7 }, undefined),
    }),
  },
);

const afterEachLoad = (arbitrary) => fc.array(arbitrary, { minLength: maxLoads, maxLength: maxLoads });
const layouts = fc.constantFrom({}, { satellites: { second: 'x' } }, { psa: true });

/** A table with a composite key gets the scope `id`. Its extracts then cover their rows' values, stated ones, or all. */
function withCoverage(shape, delivery, how) {
  if (!shape.composite || delivery.kind !== 'extract') return delivery;
  if (how === 'all') return { ...delivery, covers: 'all' };
  if (how === 'rows') return { ...delivery, covered: delivery.rows.map(({ key }) => key[0]) };
  const rows = delivery.rows.filter(({ key }) => how.includes(key[0]));
  return { ...delivery, rows, covers: { id: how }, covered: how };
}

async function correct({ table, shape, model, erased }, { action, pick, ends, set }) {
  const standing = model.standing();
  const { id } = standing[pick % standing.length] ?? {};
  if (action === 'undo' && id) {
    const before = model.versions();
    const { changes } = pick % 3 ? {} : await table.undo({ load: id, dryRun: true });
    await table.undo({ load: id });
    model.undo(id);
    const lacking = (versions, others) => versions.filter((one) => !others.some((other) => same(one, other))).length;
    const expected = [lacking(model.versions(), before), lacking(before, model.versions())];
    if (changes) assert.deepEqual([changes.versionsAdded, changes.versionsRemoved], expected, 'the dry run');
  }
  if (action === 'undo to' && id) {
    await table.undo({ to: id });
    for (const later of standing.filter((load) => load.id > id)) model.undo(later.id);
  }
  // Another key keeps the erased one's scope value, and with it the record of which extracts covered that.
  const [key, other] = shape.composite
    ? [
        [1, null],
        [1, 'x'],
      ]
    : [[2], [1]];
  const exists = (wanted) => model.versions().some((version) => same(version.key, wanted));
  if (action === 'erase' && exists(key) && exists(other)) {
    await table.erase(keyRow(shape, key));
    model.erase(key);
    erased.add(identity(key));
  }
  const versions = model.versions();
  if (action === 'amend' && versions.length) {
    const period = { key: versions[pick % versions.length].key, from: Math.min(...ends), to: Math.max(...ends), set };
    const values = set && Object.fromEntries(Object.entries(set).map(([at, value]) => [VALUE_NAMES[at], value]));
    const { loadId } = await table.amend({
      key: keyRow(shape, period.key),
      from: new Date(period.from),
      to: new Date(period.to),
      ...(values ? { set: values } : { remove: true }),
    });
    assert.equal(loadId, model.amend([period]));
  }
}

/** The periods in which each key referred to one value of `v`. */
function referencesOf(shape, model) {
  const periods = [];
  for (const { key, values, from, to } of model.versions().filter(({ values }) => values[0] !== null)) {
    const last = periods.at(-1);
    if (last?.to === from && same(last.key, key) && last.v === values[0]) last.to = to;
    else periods.push({ key, v: values[0], from, to });
  }
  return periods.map(({ key, v, from }) => ({ ...keyRow(shape, key), v, valid_from: shownTime(shape, from) }));
}

test('scopes, undos and amendments give what the rules give, at every step and for every known-at', () =>
  check(
    { duckdb: 10, postgres: 6, other: 1 },
    scenarios({ maxLoads, minLoads: 3 }),
    afterEachLoad(fc.constantFrom('rows', 'rows', 'all', [1], [1, null])),
    afterEachLoad(fc.array(corrections, { maxLength: 2 })),
    layouts,
    ({ shape, deliveries }, coverages, steps, layout) =>
      withClock(async ({ store, config, setClock }) => {
        setClock(NOW);
        const settings = { ...layout, references: { kinds: 'v' }, ...(shape.composite && { scope: 'id' }) };
        const { name, table } = freshTable(store, shape, settings);
        config.pit = { daily: { hub: name, every: 'day', from: '2023-12-31' } };
        const run = { table, shape, model: new Model(), erased: new Set() };
        const { model, erased } = run;
        const expected = (moment) => model.versions(moment).map((version) => versionRow(shape, version));
        const moments = [];
        async function compare(what) {
          assert.deepEqual(await table.history().toArray(), expected(), what);
          const [{ load_time: knownAt }] = (await table.log().toArray()).slice(-1);
          moments.push({ knownAt, moment: model.log.length });
        }
        for (const [at, drawn] of deliveries.entries()) {
          const rows = drawn.rows.filter(({ key }) => !erased.has(identity(key)));
          const delivery = withCoverage(shape, { ...drawn, rows }, at ? coverages[at] : 'rows');
          if (!rows.length && delivery.kind !== 'extract') continue;
          assert.equal((await deliver(table, shape, delivery)).loadId, model.load(delivery));
          if (!at) await store.refreshPits();
          await compare(`after delivery ${at + 1}`);
          for (const correction of steps[at]) {
            await correct(run, correction);
            await compare(`after ${identity(correction)}, which followed delivery ${at + 1}`);
          }
        }

        await store.refreshPits();
        await assertPitValues(store, shape, model, NOW);
        assert.deepEqual((await store.verify()).problems, []);
        const columns = [...Object.keys(keyRow(shape)), 'v', 'valid_from'];
        const links = await store.sql(`select ${columns} from link_${name}_kinds_history`).toArray();
        const shown = links.map((row) => ({ ...row, valid_from: shownTime(shape, timeOf(shape, row.valid_from)) }));
        assert.deepEqual(sorted(shown), sorted(referencesOf(shape, model)), "the link's history");
        if (layout.psa) await table.rebuild();
        for (const { knownAt, moment } of new Map(moments.map((each) => [each.moment, each])).values()) {
          assert.deepEqual(
            await table.history({ knownAt }).toArray(),
            expected(moment),
            `as known after entry ${moment}`,
          );
        }
        const believed = (await table.history({ beliefs: true }).toArray()).filter(({ known_to }) => known_to === null);
        const versions = believed.map(({ known_from, known_to, load_id, ...version }) => version);
        assert.deepEqual(sorted(versions), sorted(expected()), 'the beliefs that are still held');
      }),
  ));
