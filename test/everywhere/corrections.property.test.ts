/** Rules 7 to 9 together: extracts of a part, undoing any load, and amendments, among late loads and erasures. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { correct, corrections, coverages, withCoverage } from '../support/corrections.ts';
import { onEngine } from '../support/database.ts';
import { identity, Model, same } from '../support/model.ts';
import { assertPitValues, sorted, timeOf, withClock } from '../support/pits.ts';
import { check, deliver, freshTable, keyRow, scenarios, shownTime, versionRow } from '../support/scenarios.ts';

const maxLoads = onEngine({ trino: 3, bigquery: 4, other: 7 });
const NOW = Date.UTC(2024, 0, 9);

const afterEachLoad = (arbitrary) => fc.array(arbitrary, { minLength: maxLoads, maxLength: maxLoads });
const layouts = fc.constantFrom({}, { satellites: { second: 'x' } }, { psa: true });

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
    { duckdb: 6, postgres: 3, other: 1 },
    scenarios({ maxLoads, minLoads: 3 }),
    afterEachLoad(coverages),
    afterEachLoad(fc.array(corrections, { maxLength: 2 })),
    layouts,
    ({ shape, deliveries }, covers, steps, layout) =>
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
          const delivery = withCoverage(shape, { ...drawn, rows }, at ? covers[at] : 'rows');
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
