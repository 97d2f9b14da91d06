/** What `changes`, `explain` and the joins without hindsight should give, worked out naively from the model. */
import { byKey, identity, same, statementOf, statesAbsence } from './model.ts';
import { keyRow, shownTime, VALUE_NAMES, valueRow } from './scenarios.ts';

/** JSON has no NaN, so it is written as text. */
const asJson = (value) => (Number.isNaN(value) ? 'NaN' : value);

/** The changes that some versions show, by time and then key. `time` and `key` are for sorting, and `row` is shown. */
export function changesOf(shape, versions) {
  const changes = versions.flatMap((version) => {
    const own = versions.filter(({ key }) => same(key, version.key));
    const before = own.find(({ to }) => to === version.from);
    const differing = VALUE_NAMES.flatMap((name, at) =>
      before && !same(before.values[at], version.values[at]) ? [[name, asJson(before.values[at])]] : [],
    );
    const change = (kind, time, old) => ({
      time,
      key: version.key,
      row: {
        ...keyRow(shape, version.key),
        ...valueRow(version.values),
        change: kind,
        changed_at: shownTime(shape, time),
        old,
      },
    });
    const start = before
      ? change('changed', version.from, Object.fromEntries(differing))
      : change('added', version.from, null);
    const isRemoved = version.to !== Infinity && !own.some(({ from }) => from === version.to);
    return isRemoved ? [start, change('removed', version.to, null)] : [start];
  });
  return changes.sort(byTimeAndKey);
}

const byTimeAndKey = (a, b) => a.time - b.time || byKey(a.key, b.key);

export function changesSinceOf(shape, then, now) {
  const [old, current] = [changesOf(shape, then), changesOf(shape, now)];
  const onlyIn = (list, other, retracted) =>
    list
      .filter((one) => !other.some((each) => same(each, one)))
      .map((one) => ({ ...one, row: { ...one.row, retracted } }));
  // The sort is stable, so a retracted row stays before the one that replaces it.
  return [...onlyIn(old, current, true), ...onlyIn(current, old, false)].sort(byTimeAndKey);
}

/** Everything that the standing loads said about a key at or before a time, repeats included. The last one counts. */
function statementsUntil(loads, key, time) {
  const all = loads.flatMap((load) => {
    const own = load.rows.filter((row) => same(row.key, key)).map((row) => statementOf(load, row));
    return own.length || !statesAbsence(load, key) ? own : [{ values: null, instant: load.asOf, sequence: null }];
  });
  const sequenceOf = ({ sequence }) => sequence ?? -1;
  return all
    .filter(({ instant }) => instant <= time)
    .sort((a, b) => a.instant - b.instant || sequenceOf(a) - sequenceOf(b));
}

/** The values that an event finds, or null. `moment` is how many of the log's entries are known. */
export function valuesFound(model, { key, time }, { moment, asStated, maxAge = Infinity }) {
  const last = statementsUntil(model.standing(moment), key, time).at(-1);
  if (maxAge !== Infinity && !(last && time - last.instant <= maxAge)) return null;
  if (asStated) return last?.values ?? null;
  return model.at(time, moment).find((version) => same(version.key, key))?.values ?? null;
}

/** How many versions have each value of `v`, as a map from that value's identity. */
export function versionCounts(versions) {
  const counts = new Map();
  for (const { values } of versions) counts.set(identity(values[0]), (counts.get(identity(values[0])) ?? 0) + 1);
  return counts;
}
