/** What each read should give, worked out from the model's versions one time at a time. */
import { byKey, identity, same } from './model.ts';
import { HOUR, keyRow, stretchRow, VALUE_NAMES, valueRow, versionRow } from './scenarios.ts';

const MICROSECOND = 0.001;

const ofKey = (versions, key) => versions.filter((version) => same(version.key, key));
const holding = (versions, key, time) => ofKey(versions, key).find(({ from, to }) => from <= time && time < to);

function keysIn(versions) {
  return [...new Map(versions.map(({ key }) => [identity(key), key])).values()].sort(byKey);
}

/** The stretches between all the starts and ends of some versions. */
function piecesOf(versions) {
  const cuts = [...new Set(versions.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  return cuts.slice(1).map((to, at) => ({ from: cuts[at], to }));
}

function changesBetween(old, current) {
  if (!old && !current) return [];
  if (!old || !current) return [{ change: old ? 'removed' : 'added', column: null, old: null, new: null }];
  const text = (value) => (value === null ? null : String(value));
  return VALUE_NAMES.map((column, at) => ({
    change: 'changed',
    column,
    old: text(old.values[at]),
    new: text(current.values[at]),
  })).filter((change) => change.old !== change.new);
}

export function diffOf(shape, versions, from, to) {
  return keysIn(versions).flatMap((key) =>
    changesBetween(holding(versions, key, from), holding(versions, key, to)).map((change) => ({
      ...keyRow(shape, key),
      ...change,
    })),
  );
}

export const actionOf = ({ kind }) => (kind === 'undo' || kind === 'amend' ? kind : 'load');

export function restatedOf(shape, model, since, until) {
  const beliefs = Array.from({ length: until - since + 1 }, (_, step) => model.versions(since + step));
  const positions = model
    .standing(since)
    .filter(({ kind }) => kind !== 'amend')
    .flatMap(({ kind, asOf, rows }) => (kind === 'changes' ? rows.map(({ time }) => time ?? asOf) : [asOf]));
  const horizon = Math.max(...positions, ...beliefs[0].map(({ from }) => from));
  const found = [];
  for (const key of keysIn(beliefs.flat())) {
    for (const piece of piecesOf(ofKey(beliefs.flat(), key))) {
      const held = beliefs.map((versions) => holding(versions, key, piece.from));
      for (const change of changesBetween(held[0], held.at(-1))) {
        const touches = ({ column }) => column === null || column === change.column;
        const step = held.findLastIndex((now, at) => at > 0 && changesBetween(held[at - 1], now).some(touches));
        const { id, kind } = model.log[since + step - 1];
        const what = {
          ...keyRow(shape, key),
          ...change,
          moment: since + step,
          load_id: id,
          action: actionOf({ kind }),
        };
        const earlier = found.find((one) => one.to === piece.from && same(one.what, what));
        if (earlier) earlier.to = piece.to;
        else found.push({ what, ...piece });
      }
    }
  }
  return found.filter(({ from }) => from <= horizon).map((one) => ({ ...one.what, ...stretchRow(shape, one) }));
}

/** The versions, each with the time from which it takes events. */
function reaching(versions, extendFirst) {
  const isFirst = (version) => ofKey(versions, version.key)[0] === version;
  return versions.map((version) => ({
    ...version,
    version,
    ...(extendFirst && isFirst(version) && { from: -Infinity }),
  }));
}

function inWindow(events, { from, to }) {
  if (from === undefined && to === undefined) return events;
  return events.filter(({ time }) => time !== null && time >= (from ?? -Infinity) && time < (to ?? Infinity));
}

/** Each event of the window, with the version that it finds, if any. */
export function joinOf(versions, events, options) {
  const reach = reaching(versions, options.extendFirst);
  return inWindow(events, options).map((event) => ({
    event,
    version: event.time === null ? undefined : holding(reach, event.key, event.time),
  }));
}

export function rateOf(shape, versions, events, options) {
  const joined = joinOf(versions, events, options);
  const times = joined.map(({ event }) => event.time).filter((time) => time !== null);
  const [opens, last] = [options.from ?? Math.min(...times), options.to ?? Math.max(...times)];
  return reaching(versions, options.extendFirst).flatMap(({ version, from, to }) => {
    // The microsecond is added last: it would be lost beside a time since 1970.
    const span = Math.min(to, last) - Math.max(from, opens) + (options.to === undefined && to > last ? MICROSECOND : 0);
    if (!(span > 0)) return [];
    const own = joined.filter((one) => one.version?.version === version);
    const sum = own.reduce((total, { event }) => total + (event.amount ?? 0), 0);
    const rates = { per_hour: (own.length * HOUR) / span, amount_per_hour: (sum * HOUR) / span };
    return [{ ...versionRow(shape, version), events: own.length, sum_amount: sum, ...rates }];
  });
}

/** `keyFor` gives the key, in the other table, of one of the first's versions. */
export function timelineOf(versions, others, keyFor) {
  return versions.flatMap((version) =>
    piecesOf([version, ...ofKey(others, keyFor(version))])
      .filter(({ from, to }) => from >= version.from && to <= version.to)
      .map((piece) => ({
        ...version,
        ...piece,
        other: valueRow(holding(others, keyFor(version), piece.from)?.values),
      })),
  );
}
