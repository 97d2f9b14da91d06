/**
 * The rules of history, as plainly as they can be written: everything is worked out again from all the deliveries.
 * It shares no code with the product, which the property tests compare with it.
 *
 * A delivery is `{ kind, asOf, rows }`, and a row `{ key, values, time, sequence, deleted }`. Keys and values are
 * lists. Times are milliseconds since 1970, and an open version ends at `Infinity`.
 */

export const DAY = 86_400_000;

/** Equal for equal values: null equals null, and NaN equals NaN. */
export const identity = (value) => JSON.stringify(value, (_, part) => (Number.isNaN(part) ? { nan: true } : part));
export const same = (a, b) => identity(a) === identity(b);

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

/** No sequence comes before any. */
const byPosition = (a, b) => compare(a.instant, b.instant) || compare(a.sequence ?? -Infinity, b.sequence ?? -Infinity);

/** Part by part, nulls last. */
export function byKey(a, b) {
  const order = (part, at) => compare(part === null, b[at] === null) || compare(part, b[at]);
  return a.map(order).find(Boolean) ?? 0;
}

/** Rules 1 and 2: what one row says, and where. An absent key has null for its values. */
export function statementOf({ kind, asOf }, row) {
  const values = row.deleted ? null : row.values;
  const time = row.time ?? null;
  if (kind === 'changes') return { key: row.key, values, time, instant: time ?? asOf, sequence: row.sequence ?? null };
  return { key: row.key, values, time: time > asOf + DAY ? null : time, instant: asOf, sequence: null };
}

/** Rule 7: an extract that has `covered` says nothing of a key whose first part is not among those values. */
export const statesAbsence = ({ kind, covered }, key) => kind === 'extract' && (!covered || covered.includes(key[0]));

function statementsIn(load, key) {
  const own = load.rows.filter((row) => same(row.key, key)).map((row) => statementOf(load, row));
  const absence = { key, values: null, time: null, instant: load.asOf, sequence: null };
  return (own.length || !statesAbsence(load, key) ? own : [absence]).map((one) => ({ ...one, load: load.id }));
}

/** Rule 3: at each position, the latest load's statement. */
function standingStatements(loads, key) {
  const all = loads.flatMap((load) => statementsIn(load, key));
  return all.filter((one, at) => !all.slice(at + 1).some((later) => byPosition(one, later) === 0)).sort(byPosition);
}

function repeats(statement, before = { values: null }) {
  if (statement.values === null || before.values === null) return statement.values === before.values;
  return same(statement.values, before.values) && statement.time === before.time;
}

/** Rules 4 and 5: the statements that say something new, each with the stretch in which it holds, perhaps empty. */
function timedStatements(loads, key) {
  const kept = standingStatements(loads, key).filter((one, at, all) => !repeats(one, all[at - 1]));
  const timeOf = ({ time, instant }) => time ?? instant;
  const starts = kept.map((one, at) => {
    const isNewest = one.time !== null && kept.slice(0, at).every((before) => one.time > timeOf(before));
    return isNewest ? one.time : one.instant;
  });
  return kept.map((one, at) => ({ ...one, from: starts[at], to: Math.min(...starts.slice(at + 1)) }));
}

/** Rule 9: an amendment `{ key, from, to, set }` cuts stretches, and sets their values by place. With no `set`, it removes. */
function amended(stretches, { from, to, set }) {
  return stretches.flatMap((one) => {
    const [start, end] = [Math.max(one.from, from), Math.min(one.to, to)];
    if (start >= end) return [one];
    const within = set && one.values?.map((value, at) => (at in set ? set[at] : value));
    return [
      { ...one, to: start },
      { from: start, to: end, values: within ?? null },
      { ...one, from: end },
    ];
  });
}

/** Rule 5: the longest stretches with equal values. */
function versionsOfKey(loads, key) {
  const amendments = loads.filter((load) => load.kind === 'amend').flatMap(({ periods }) => periods);
  const stretches = amendments.filter((period) => same(period.key, key)).reduce(amended, timedStatements(loads, key));
  const versions = [];
  for (const { values, from, to } of stretches) {
    if (values === null || from >= to) continue;
    const last = versions.at(-1);
    if (last?.to === from && same(last.values, values)) last.to = to;
    else versions.push({ key, values, from, to });
  }
  return versions;
}

/** One table. Its log holds loads and undos; `moment` is always a count of the log's entries, by default all. */
export class Model {
  log = [];

  /** Gives the load's number. */
  load(delivery) {
    const id = this.log.filter((entry) => entry.kind !== 'undo').length + 1;
    this.log.push({ ...delivery, id });
    return id;
  }

  /** An amendment takes a load's number, which this gives. */
  amend(periods) {
    return this.load({ kind: 'amend', rows: [], periods });
  }

  /** Rule 8: takes back any load; by default, the latest that stands. */
  undo(id = this.standing().at(-1).id) {
    this.log.push({ kind: 'undo', id });
  }

  /** As if no delivery so far had held the key, at every moment. */
  erase(key) {
    for (const entry of this.log) {
      entry.rows &&= entry.rows.filter((row) => !same(row.key, key));
      entry.periods &&= entry.periods.filter((period) => !same(period.key, key));
    }
  }

  /** The moment just after a load. */
  momentOf(loadId) {
    return this.log.findIndex(({ id }) => id === loadId) + 1;
  }

  /** Rule 6: the loads that stood. */
  standing(moment = this.log.length) {
    const entries = this.log.slice(0, moment);
    return entries.filter(({ id }) => !entries.some((entry) => entry.kind === 'undo' && entry.id === id));
  }

  keys(moment) {
    const keys = this.standing(moment).flatMap(({ rows }) => rows.map(({ key }) => key));
    return [...new Map(keys.map((key) => [identity(key), key])).values()].sort(byKey);
  }

  /** `{ key, values, time, instant, sequence, load, from, to }`, by key and position, without repeats. */
  statements(moment) {
    return this.keys(moment).flatMap((key) => timedStatements(this.standing(moment), key));
  }

  /** `{ key, values, from, to }`, by key and time. */
  versions(moment) {
    return this.keys(moment).flatMap((key) => versionsOfKey(this.standing(moment), key));
  }

  /** The versions that hold at a time; by default, the open ones. */
  at(time = Number.MAX_VALUE, moment = undefined) {
    return this.versions(moment).filter(({ from, to }) => from <= time && time < to);
  }

  /** Every version ever believed, with the moments `knownFrom` and `knownTo` (null while it still is). */
  beliefs(moment = this.log.length) {
    const beliefs = [];
    for (let now = 1; now <= moment; now++) {
      const versions = this.versions(now);
      const held = beliefs.filter(({ knownTo }) => knownTo === null);
      for (const belief of held) if (!versions.some((one) => same(one, belief.version))) belief.knownTo = now;
      const fresh = versions.filter((one) => !held.some(({ version }) => same(one, version)));
      beliefs.push(...fresh.map((version) => ({ version, knownFrom: now, knownTo: null })));
    }
    return beliefs.map(({ version, ...known }) => ({ ...version, ...known }));
  }
}
