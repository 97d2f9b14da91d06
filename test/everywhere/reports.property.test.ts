import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { correct, corrections, coverages, withCoverage } from '../support/corrections.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { byKey, DAY, identity, Model } from '../support/model.ts';
import { actionOf, restatedOf } from '../support/model-reads.ts';
import { changesOf, changesSinceOf, valuesFound, versionCounts } from '../support/model-reports.ts';
import { check } from '../support/random.ts';
import {
  deliver,
  freshTable,
  HOUR,
  keyRow,
  keysOf,
  scenarios,
  times,
  valueRow,
  versionRow,
} from '../support/scenarios.ts';

const store = await open(freshDatabase());
after(() => store.close());

const maxLoads = onEngine({ trino: 3, bigquery: 4, other: 6 });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const moments = fc.tuple(times, fc.constantFrom(0, 0, -1000, 5 * HOUR)).map(([time, shift]) => time + shift);

const afterEachLoad = (arbitrary) => fc.array(arbitrary, { minLength: maxLoads, maxLength: maxLoads });
/** The model gives each undone load a moment of its own, so `undo --to` is left to the worked examples. */
const singleCorrections = corrections.filter(({ action }) => action === 'undo' || action === 'amend');

function questionsFor({ shape }) {
  return fc.record({
    isInOrder: fc.boolean(),
    covers: afterEachLoad(coverages),
    steps: afterEachLoad(maybe(singleCorrections)),
    /** These two choose among the log's entries. */
    picks: fc.tuple(fc.nat(20), maybe(fc.nat(20))),
    events: fc.array(fc.record({ key: keysOf(shape), time: moments }), { minLength: 10, maxLength: 30, size: 'max' }),
    maxAge: fc.constantFrom(0, 12 * HOUR, 30 * HOUR),
  });
}

/** Makes an extract that of the given day, since deliveries at random times seldom append several times in a row. */
function onDay(delivery, day) {
  if (delivery.kind === 'changes') return delivery;
  const asOf = Date.UTC(2024, 0, day);
  return { ...delivery, asOf, rows: delivery.rows.map((row) => ({ ...row, time: row.time && asOf - 12 * HOUR })) };
}

/** Loads a scenario, with scopes, undos and amendments. Each entry of the log is then tagged, and has its time in `logTimes`. */
async function loaded({ shape, deliveries }, { isInOrder, covers, steps }) {
  const { name, table } = freshTable(store, shape, shape.composite ? { scope: 'id' } : {});
  const model = new Model();
  const tag = () => store.tag(`${name}-${model.log.length}`);
  for (const [at, drawn] of deliveries.entries()) {
    const delivery = withCoverage(shape, isInOrder ? onDay(drawn, at + 2) : drawn, at ? covers[at] : 'rows');
    await deliver(table, shape, delivery);
    model.load(delivery);
    const entries = model.log.length;
    await tag();
    if (steps[at]) await correct({ table, shape, model }, steps[at]);
    if (model.log.length > entries) await tag();
  }
  const log = await table.log().toArray();
  assert.deepEqual(
    log.map(({ load_id, action }) => [load_id, action]),
    model.log.map((entry) => [entry.id, actionOf(entry)]),
  );
  return { name, table, model, shape, logTimes: log.map(({ load_time }) => load_time) };
}

/** Names the moment `first` as a user may: by its load's number or, after an undo, by its tag. */
function sinceOptions({ name, model }, first) {
  const { id, kind } = model.log[first - 1];
  return kind === 'undo' ? { since: `${name}-${first}` } : { sinceLoad: id };
}

async function checkChanges(subject, { knownAt, first, until }) {
  const { table, model, shape } = subject;
  const rowsOf = (changes) => changes.map(({ row }) => row);
  assert.deepEqual(await table.changes({ knownAt }).toArray(), rowsOf(changesOf(shape, model.versions(until))));
  assert.deepEqual(
    await table.changes({ ...sinceOptions(subject, first), knownAt }).toArray(),
    rowsOf(changesSinceOf(shape, model.versions(first), model.versions(until))),
    'since a load',
  );
}

async function checkBeliefs(subject, { knownAt, first, until }) {
  const { table, model, shape, logTimes } = subject;
  const beliefs = model.beliefs(until).sort((a, b) => byKey(a.key, b.key) || a.knownFrom - b.knownFrom);
  assert.deepEqual(
    await table.history({ beliefs: true, knownAt }).toArray(),
    beliefs.map((belief) => ({
      ...versionRow(shape, belief),
      known_from: logTimes[belief.knownFrom - 1],
      known_to: logTimes[belief.knownTo - 1] ?? null,
      load_id: model.log[belief.knownFrom - 1].id,
    })),
    'beliefs',
  );
  assert.deepEqual(
    await table.restated({ ...sinceOptions(subject, first), knownAt }).toArray(),
    restatedOf(shape, model, first, until).map(({ moment, ...row }) => ({ ...row, load_time: logTimes[moment - 1] })),
    'restated',
  );
}

async function checkPeriodEnds({ table, model, shape }, { knownAt, until }) {
  const days = [1, 2, 3, 4, 5, 6, 7];
  const endOfDay = (day) => Date.UTC(2024, 0, day + 1) - (shape.timezone === 'UTC' ? 0 : 9 * HOUR) - 1;
  assert.deepEqual(
    await table.show({ every: 'day', from: '2024-01-01', to: '2024-01-07', knownAt }).toArray(),
    days.flatMap((day) =>
      model
        .at(endOfDay(day), until)
        .map(({ key, values }) => ({ period_end: `2024-01-0${day}`, ...keyRow(shape, key), ...valueRow(values) })),
    ),
  );
}

/** Bisection may leave out moves that cancel each other, so each cell's moves are checked as a chain of true ones. */
async function checkExplain({ name, model }, { knownAt, first, until }) {
  const query = `select v, count(*) as n from ${name}_history group by v`;
  const moves = await store.explain(query, { since: `${name}-${first}`, knownAt }).toArray();
  const countAt = (moment, v) => versionCounts(model.versions(moment)).get(identity(v))?.toString() ?? null;
  const momentOf = ({ load_id, action }) =>
    model.log.findIndex((entry) => entry.id === load_id && actionOf(entry) === action) + 1;
  assert.deepEqual(
    moves.map(momentOf),
    moves.map(momentOf).sort((a, b) => a - b),
    'in order of load time',
  );
  for (const v of ['a', 'b', null]) {
    const own = moves.filter((move) => move.v === v);
    let value = countAt(first, v);
    assert.equal(own.length > 0, value !== countAt(until, v), 'only the cells that differ');
    for (const move of own) {
      assert.deepEqual([move.old, move.new], [countAt(momentOf(move) - 1, v), countAt(momentOf(move), v)]);
      assert.notEqual(move.old, move.new);
      assert.equal(move.old, value);
      value = move.new;
    }
    assert.equal(value, countAt(until, v));
  }
}

async function joined({ name, shape }, events, options) {
  const rows = events.map(({ key, seen }, n) => ({ n, ...keyRow(shape, key), seen }));
  const found = await store.join(rows, name, { time: 'seen', ...options }).toArray();
  return found.sort((a, b) => a.n - b.n).map(({ v, x }) => ({ v, x }));
}

async function checkStatedJoins(subject, { knownAt, until, events, maxAge }) {
  const dated = events.map((event) => ({ ...event, seen: new Date(event.time) }));
  for (const options of [{ asStated: true }, { asStated: true, maxAge }, { maxAge }]) {
    assert.deepEqual(
      await joined(subject, dated, { ...options, maxAge: 'maxAge' in options ? maxAge / 1000 : undefined, knownAt }),
      events.map((event) => valueRow(valuesFound(subject.model, event, { ...options, moment: until }))),
      identity(options),
    );
  }
}

/** The events lie before the first load, at the very time of each log entry, and far in the future. */
async function checkKnownJoin(subject, { knownAt, until, events }) {
  const { model, shape, logTimes } = subject;
  const offset = shape.timeType === 'timestamptz' ? '' : shape.timezone === 'UTC' ? '+00:00' : '+09:00';
  const seenAt = ['2024-01-05 00:00:00+00:00', ...logTimes.map((time) => time + offset), '2043-01-01 00:00:00+00:00'];
  const keys = [...new Map(events.map(({ key }) => [identity(key), key])).values()];
  const dated = keys.flatMap((key) =>
    seenAt.map((seen, at) => ({ key, seen, time: Date.parse(seen), moment: Math.min(at, until) })),
  );
  // With this age, the statements of the scenario's later days are recent at the time of loading, and the others not.
  const recentDays = Math.round((Date.now() - Date.UTC(2024, 0, 4, 6)) / 1000) * 1000;
  for (const maxAge of [undefined, recentDays]) {
    assert.deepEqual(
      await joined(subject, dated, { asKnown: true, maxAge: maxAge && maxAge / 1000, knownAt }),
      dated.map((event) => valueRow(valuesFound(model, event, { moment: event.moment, maxAge }))),
      `as known, within ${maxAge / DAY} days`,
    );
  }
}

test('changes, restated, period ends, explain and the joins without hindsight agree with the model', () =>
  check(
    { duckdb: 5, postgres: 4, bigquery: 1, other: 1 },
    scenarios({ maxLoads, minLoads: 3 }).chain((scenario) => fc.tuple(fc.constant(scenario), questionsFor(scenario))),
    async ([scenario, asked]) => {
      const subject = await loaded(scenario, asked);
      const entries = subject.model.log.length;
      const [sincePick, untilPick] = asked.picks;
      const until = untilPick === undefined ? entries : entries - (untilPick % Math.min(entries, 3));
      const knownAt = untilPick === undefined ? undefined : `${subject.name}-${until}`;
      const questions = { ...asked, knownAt, until, first: 1 + (sincePick % until) };
      for (const checkOne of [
        checkChanges,
        checkBeliefs,
        checkPeriodEnds,
        checkExplain,
        checkStatedJoins,
        checkKnownJoin,
      ]) {
        await checkOne(subject, questions);
      }
    },
  ));
