/** Random tables and deliveries, in the form that the model takes, and their translation for the library. */
import fc from 'fast-check';
import { DAY, identity, statementOf } from './model.ts';

export { check } from './random.ts';

export const HOUR = DAY / 24;
const START = Date.UTC(2024, 0, 1);
const FAR_FUTURE = Date.UTC(2042, 0, 15);
export const OPEN_END = '2999-12-31 23:59:59';

/** Few times, keys and values, so that ties, repeats and corrections are common. */
export const times = fc.integer({ min: 0, max: 12 }).map((step) => START + step * 12 * HOUR);
const asOfs = fc.integer({ min: 1, max: 6 }).map((day) => START + day * DAY);

function weighted(...choices) {
  const arbitraryOf = (choice) => (choice instanceof fc.Arbitrary ? choice : fc.constant(choice));
  return fc.oneof(...choices.map(([weight, choice]) => ({ weight, arbitrary: arbitraryOf(choice) })));
}

export function keysOf({ composite }) {
  return composite ? fc.constantFrom([1, 'x'], [1, null], [null, 'x'], [1, '']) : fc.constantFrom([1], [2], [3]);
}

const values = fc.tuple(weighted([4, 'a'], [3, 'b'], [1, null]), weighted([5, 1.5], [2, Number.NaN], [1, null]));

/** What a table is like. `acrossClockChange` gives a scenario a zone with daylight saving. */
export const shapes = fc.record({
  composite: fc.boolean(),
  hasTime: weighted([3, true], [1, false]),
  hasSequence: fc.boolean(),
  timezone: weighted([3, 'UTC'], [1, 'Asia/Tokyo']),
  timeType: weighted([3, 'timestamp'], [1, 'timestamptz']),
  openEnd: weighted([3, OPEN_END], [1, null]),
});

/** Rows that disagree at one position are an error: only the first stays, and perhaps a copy of it. */
function withoutConflicts(delivery, hasCopy) {
  const place = (row) => {
    const { key, instant, sequence } = statementOf(delivery, row);
    return identity([key, instant, sequence]);
  };
  const rows = delivery.rows.filter((row, at, all) => all.findIndex((other) => place(other) === place(row)) === at);
  return { ...delivery, rows: hasCopy ? [...rows, ...rows.slice(0, 1)] : rows };
}

function deliveriesOf(shape, minRows) {
  const ofKind = (kind) => {
    // The first two are what an unchanged row looks like: the same time in one extract after another.
    const usual = weighted([3, START], [2, START + 1.5 * DAY], [8, times], [1, FAR_FUTURE]);
    const row = fc.record({
      key: keysOf(shape),
      values,
      time: !shape.hasTime ? fc.constant(null) : kind === 'changes' ? usual : weighted([6, usual], [1, null]),
      sequence: shape.hasSequence ? fc.constantFrom(1, 2, 10, null) : fc.constant(null),
      deleted: weighted([kind === 'changes' ? 3 : 8, false], [1, true]),
    });
    const rows = fc.array(row, { minLength: kind === 'extract' ? minRows : 1, maxLength: 6 });
    return fc
      .tuple(fc.record({ kind: fc.constant(kind), asOf: asOfs, rows }), weighted([5, false], [1, true]))
      .map(([delivery, hasCopy]) => withoutConflicts(delivery, hasCopy));
  };
  return weighted([3, ofKind('extract')], [1, ofKind('partial')], [2, ofKind('changes')]);
}

/** Some extracts get the rows of the one before: the source did not change, or the file was sent again. */
function withRepeats(deliveries, repeats) {
  let lastRows: unknown;
  return deliveries.map((delivery, at) => {
    if (delivery.kind !== 'extract') return delivery;
    if (!repeats[at] || !lastRows) lastRows = delivery.rows;
    return { ...delivery, rows: lastRows };
  });
}

/** `{ shape, deliveries }`. The first delivery has rows, from which the table learns its columns. */
export function scenarios({ maxLoads = 7, minLoads = 2, shape = shapes } = {}) {
  return shape.chain((shape) =>
    fc
      .tuple(
        deliveriesOf(shape, 1),
        fc.array(deliveriesOf(shape, 0), { minLength: minLoads - 1, maxLength: maxLoads - 1, size: 'max' }),
        fc.array(weighted([2, false], [1, true]), { minLength: maxLoads, maxLength: maxLoads }),
      )
      .map(([first, rest, repeats]) => ({ shape, deliveries: withRepeats([first, ...rest], repeats) })),
  );
}

export const keyNames = ({ composite }) => (composite ? ['id', 'part'] : ['id']);
export const VALUE_NAMES = ['v', 'x'];

export function settingsOf(shape) {
  return {
    key: keyNames(shape),
    deleted: 'gone',
    ...(shape.hasTime && { time: 'at' }),
    ...(shape.hasSequence && { sequence: 'seq' }),
    timezone: shape.timezone,
    time_type: shape.timeType,
    open_end: shape.openEnd,
    columns: { id: 'integer', ...(shape.composite && { part: 'text' }), v: 'text', x: 'float' },
  };
}

const named = (names, parts) => Object.fromEntries(names.map((name, at) => [name, parts?.[at] ?? null]));
export const keyRow = (shape, key) => named(keyNames(shape), key);
export const valueRow = (parts) => named(VALUE_NAMES, parts);

/** The moments at which New York's clocks went forward and back in 2024. */
const [CLOCKS_FORWARD, CLOCKS_BACK] = [Date.UTC(2024, 2, 10, 7), Date.UTC(2024, 10, 3, 6)];

function hoursFromUtc(timezone, time) {
  if (timezone === 'America/New_York') return time >= CLOCKS_FORWARD && time < CLOCKS_BACK ? -4 : -5;
  return timezone === 'UTC' ? 0 : 9;
}

function offsetOf({ timezone }, time) {
  const hours = hoursFromUtc(timezone, time);
  return `${hours < 0 ? '-' : '+'}0${Math.abs(hours)}:00`;
}

/**
 * Moves a scenario to New York, with its six days squeezed into the six hours around a change of the clocks. A zone-aware
 * history gets the repeated hour, and times with offsets. A zone-less one cannot hold that hour, and gets the skipped one.
 */
export function acrossClockChange({ shape, deliveries }) {
  const hasOffsets = shape.timeType === 'timestamptz';
  const first = (hasOffsets ? CLOCKS_BACK : CLOCKS_FORWARD) - 3 * HOUR;
  const moved = (time) => (time === null || time === FAR_FUTURE ? time : first + (time - START) / 24);
  return {
    shape: { ...shape, timezone: 'America/New_York', hasOffsets },
    deliveries: deliveries.map(({ asOf, rows, ...delivery }) => ({
      ...delivery,
      asOf: moved(asOf),
      rows: rows.map((row) => ({ ...row, time: moved(row.time) })),
    })),
  };
}

/** A time on the table's clock, with no offset. */
export function wallClock({ timezone }, time) {
  return new Date(time + hoursFromUtc(timezone, time) * HOUR).toISOString().slice(0, 19).replace('T', ' ');
}

/** A time as the library shows it. */
export function shownTime(shape, time) {
  const offset = shape.timeType === 'timestamp' ? '' : offsetOf(shape, time);
  if (time === Infinity) return shape.openEnd && shape.openEnd + offset;
  return time === null ? null : wallClock(shape, time) + offset;
}

export function stretchRow(shape, { from, to }) {
  return { valid_from: shownTime(shape, from), valid_to: shownTime(shape, to) };
}

/** One of the model's versions as `history` gives it. */
export function versionRow(shape, version) {
  return { ...keyRow(shape, version.key), ...valueRow(version.values), ...stretchRow(shape, version) };
}

/** Loads one of the model's deliveries through the library. `valuesOf` gives a row's columns other than its key. */
export function deliver(table, shape, { kind, asOf, rows, covers }, valuesOf = (row) => valueRow(row.values)) {
  const written = (time) =>
    time === null ? null : wallClock(shape, time) + (shape.hasOffsets ? offsetOf(shape, time) : '');
  const objects = rows.map((row) => ({
    ...keyRow(shape, row.key),
    ...valuesOf(row),
    gone: row.deleted,
    ...(shape.hasTime && { at: written(row.time) }),
    ...(shape.hasSequence && { seq: row.sequence }),
  }));
  const isTimed = kind === 'changes' && shape.hasTime;
  return table.load(objects, { delivery: kind, force: true, covers, ...(!isTimed && { asOf: new Date(asOf) }) });
}

let tables = 0;

/** A table that no other run has used. */
export function freshTable(store, shape, settings = {}) {
  const name = `t${++tables}`;
  return { name, table: store.table(name, { ...settingsOf(shape), ...settings }) };
}
