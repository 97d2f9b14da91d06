import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { correct } from '../support/corrections.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { DAY, identity, Model, same } from '../support/model.ts';
import { check, deliver, freshTable, HOUR, keysOf, shapes, versionRow } from '../support/scenarios.ts';

const steps = [];
const store = await open(freshDatabase(), { onSql: ({ step }) => steps.push(step) });
after(() => store.close());

const START = Date.UTC(2024, 0, 1);

/** Batches as a stream brings them: in order, with several changes of a key, some at one time and some of nothing. */
function batchesOf(shape) {
  const event = fc.record({
    key: keysOf(shape),
    values: fc.tuple(fc.constantFrom('a', 'b', 'c', 'd', null), fc.constantFrom(1.5, 2.5, Number.NaN)),
    deleted: fc.integer({ min: 0, max: 7 }).map((roll) => roll === 0),
    wait: fc.constantFrom(0, HOUR, HOUR),
  });
  const batch = fc.array(event, { minLength: 5, maxLength: 12, size: 'max' });
  const count = onEngine({ trino: 2, other: 3 });
  return fc.array(batch, { minLength: count, maxLength: count }).map((batches) =>
    batches.map((events, at) => {
      let time = START + at * DAY;
      const rows = events.map(({ wait, ...row }, sequence) => {
        time += wait;
        return { ...row, time, sequence };
      });
      return { kind: 'changes', rows };
    }),
  );
}

const streams = shapes
  .map((shape) => ({ ...shape, hasTime: true, hasSequence: true }))
  .chain((shape) => fc.record({ shape: fc.constant(shape), batches: batchesOf(shape) }));

const layouts = fc.constantFrom({}, { satellites: { second: 'x' } }, { carry: 'x' }, { ignore: 'x', psa: true });

const byKey = (rows) =>
  [...new Set(rows.map(({ key }) => identity(key)))].map((id) => rows.filter(({ key }) => identity(key) === id));

/** The one pattern of changes in order that is no chain: a key that ends the batch deleted, and not for the first time. */
const needsReplay = ({ rows }) =>
  byKey(rows).some((own) => own.at(-1).deleted && own.filter(({ deleted }) => deleted).length > 1);

/** How many keys a batch adds, changes and removes at some point, given the open versions before it. */
function countsOf({ rows }, before) {
  const steps = byKey(rows).map((own) => {
    const states = [
      before.find(({ key }) => same(key, own[0].key))?.values,
      ...own.map((row) => !row.deleted && row.values),
    ];
    return states.slice(1).map((now, at) => ({ was: states[at], now }));
  });
  const keys = (isSo) => steps.filter((own) => own.some(isSo)).length;
  return {
    new: keys(({ was, now }) => now && !was),
    changed: keys(({ was, now }) => now && was && !same(was, now)),
    removed: keys(({ was, now }) => was && !now),
  };
}

test('changes in order are appended without reading the vault, and give what the rules give', () =>
  check({ duckdb: 16, postgres: 5, other: 1 }, streams, layouts, async ({ shape, batches }, layout) => {
    const { table } = freshTable(store, shape, layout);
    const tracksAll = !layout.carry && !layout.ignore;
    const model = new Model();
    for (const batch of batches) {
      steps.length = 0;
      const summary = await deliver(table, shape, batch);
      assert.equal(steps.includes('count timeline'), needsReplay(batch), 'whether any key was replayed');
      const expected = countsOf(batch, model.at());
      if (tracksAll)
        assert.deepEqual({ new: summary.new, changed: summary.changed, removed: summary.removed }, expected);
      model.load(batch);
    }
    assert.deepEqual((await table.verify()).problems, []);
    if (!tracksAll) return;
    assert.deepEqual(
      await table.history().toArray(),
      model.versions().map((version) => versionRow(shape, version)),
    );
  }));

/** Periods that start and end on the hours at which the batches have their changes, or between two batches. */
const amendments = fc.array(
  fc.record({
    action: fc.constant('amend'),
    pick: fc.nat(20),
    ends: fc.uniqueArray(
      fc.tuple(fc.nat(3), fc.nat(6)).map(([day, hour]) => START + day * DAY + hour * HOUR),
      { minLength: 2, maxLength: 2 },
    ),
    set: fc.constantFrom({ 0: 'a' }, { 0: 'z' }, { 1: 1.5 }, { 0: 'b', 1: 2.5 }, undefined),
  }),
  { minLength: 3, maxLength: onEngine({ trino: 3, other: 5 }) },
);

/** The last state of each key in a batch, as an extract that is taken at its end. */
function asExtract({ rows }) {
  return { kind: 'extract', asOf: rows.at(-1).time, rows: byKey(rows).map((own) => own.at(-1)) };
}

test('so are changes and extracts within an amended period', () =>
  check(
    { duckdb: 10, postgres: 4, other: 1 },
    streams,
    amendments,
    fc.boolean(),
    async ({ shape, batches: [first, ...later] }, periods, hasExtracts) => {
      const { table } = freshTable(store, shape);
      const model = new Model();
      await deliver(table, shape, first);
      model.load(first);
      for (const period of periods) await correct({ table, shape, model }, period);
      for (const batch of later) {
        const delivery = hasExtracts ? asExtract(batch) : batch;
        steps.length = 0;
        await deliver(table, shape, delivery);
        assert.equal(steps.includes('count timeline'), needsReplay(delivery), 'whether any key was replayed');
        model.load(delivery);
        assert.deepEqual(
          await table.history().toArray(),
          model.versions().map((version) => versionRow(shape, version)),
        );
      }
      assert.deepEqual((await table.verify()).problems, []);
    },
  ));
