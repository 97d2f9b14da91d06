import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { DAY, Model } from '../support/model.ts';
import { check, deliver, freshTable, HOUR, keysOf, shapes, versionRow } from '../support/scenarios.ts';

const store = await open(freshDatabase());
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
  .map((shape) => ({ ...shape, hasTime: true, hasSequence: true, timezone: 'UTC', timeType: 'timestamp' }))
  .chain((shape) => fc.record({ shape: fc.constant(shape), batches: batchesOf(shape) }));

const layouts = fc.constantFrom({}, { satellites: { second: 'x' } }, { carry: 'x' }, { ignore: 'x', psa: true });

async function outcomeOf(shape, batches, settings) {
  const { name, table } = freshTable(store, shape, settings);
  const counts = [];
  for (const batch of batches) {
    const summary = await deliver(table, shape, batch);
    counts.push(['new', 'changed', 'removed', 'unchanged', 'late', 'columns'].map((name) => summary[name]));
  }
  const log = store.sql(`select rows_written from rireki_loads where table_name = '${name}' order by load_id`);
  const written = (await log.toArray()).map((entry) => Object.values(JSON.parse(entry.rows_written)));
  return { counts, written, history: await table.history().toArray(), problems: (await table.verify()).problems };
}

test('a chain of changes counts, stores and derives what its timeline would', () =>
  check({ duckdb: 12, postgres: 5, other: 1 }, streams, layouts, async ({ shape, batches }, layout) => {
    const chained = await outcomeOf(shape, batches, layout);
    assert.deepEqual(chained.problems, []);
    // This zone keeps UTC's time, but only UTC itself forms chains.
    assert.deepEqual(chained, await outcomeOf(shape, batches, { ...layout, timezone: 'Africa/Abidjan' }));
    if (layout.carry || layout.ignore) return;
    const model = new Model();
    for (const batch of batches) model.load(batch);
    assert.deepEqual(
      chained.history,
      model.versions().map((version) => versionRow(shape, version)),
    );
  }));
