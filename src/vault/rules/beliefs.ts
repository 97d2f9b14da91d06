/** Rule 6 for all moments at once. A belief is a version together with the period of load time in which it was held. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import type { Materialize } from '../../sql/engine.ts';
import { instant, nullOf } from '../../sql/expressions.ts';
import { commaThen, list, Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { mergeRuns, soFar } from '../../sql/windows.ts';
import { isChangedSince, loadSpans, spanStands } from '../log/log.ts';
import { isOpen, storedVersions } from '../schema/history-table.ts';
import { aliased, slotColumns, slots } from '../schema/satellites.ts';
import { withAmendments } from './amendments.ts';
import { keysEverStated, keysTouched, versionColumns, wantedKeys, withKey } from './key-lookup.ts';
import { momentsOf } from './moments.ts';
import { inPacks, nullFor, packing } from './packs.ts';
import { hasPastTypes, inPastTypes } from './past-types.ts';
import { historyTimelines, statementsIn, vaultRows } from './positions.ts';
import { isOfKeys, VaultReader } from './reader.ts';
import { openEnd, versionsOf, withValidity } from './versions.ts';

export interface BeliefOptions {
  /** Picks keys by their slots. */
  where?: Sql;
  /** Leaves out the keys that have not changed since this moment. Beliefs are then exact only from this moment on. */
  since?: Instant;
  /** Leaves out nothing, but keeps the beliefs at this moment exact in spite of `coverage`. */
  until?: Instant;
  /** A step with one row. Neighbouring loads that only append after its `covered_until` count as the last of them. */
  coverage?: Sql;
  materialize?: Materialize;
}

/** The steps that beliefs are made from. */
interface Learning {
  /** See `momentsOf`. */
  moments: Sql;
  /** Each key's versions at the end of each run, with `hash_key`, `run_number` and the moment at which the run ended. */
  versions: Sql;
}

/** The versions have their values as `packed` has them. */
function learningOf(definition: Definition, packed: Definition, keys: Sql, options: BeliefOptions): Learning {
  const { where = sql`true`, since, materialize } = options;
  const spec = { ...historyTimelines(packed), by: [sql`hash_key`, sql`run_number`, sql`run_ended_at`] };
  const [vault, ofKeys] = [new VaultReader(definition), isOfKeys(keys)];
  const withSpans = (stored: Sql) => sql`select stored.*, spans.undone_at from ${stored} as stored
    join ${step('load_spans', loadSpans(definition))} as spans on spans.load_time = stored.load_time`;
  const logged = withSpans(step('vault_rows', vaultRows(spec, vault, ofKeys)));
  const rows = step('logged_rows', materialize?.(logged) ?? logged);
  // Other keys' amendments drop out at the end. Leaving them in saves stages, where the size of a plan is limited.
  const stored = vault.amendments(
    new Sql((dialect) => (dialect.capabilities.limitsPlans ? sql`true` : ofKeys).render(dialect)),
  );
  const amendments = stored && step('logged_amendments', withSpans(stored));
  const found = momentsOf(definition, rows, amendments);
  const moments = step('moments', materialize?.(found) ?? found, { isComputedOnce: true });

  const pastRuns = step(
    'past_runs',
    sql`select hash_key, run_number, moment, next_moment as run_ended_at from ${moments}
    where ends_run and ${since ? sql`next_moment > ${instant(since)}` : sql`next_moment is not null`}`,
  );
  const standing = (name: string, all: Sql) =>
    step(
      name,
      sql`select logged.*, run_number, run_ended_at from ${all} as logged join ${pastRuns} as runs on runs.hash_key = logged.hash_key
      where ${spanStands(sql`moment`, sql`logged`)}`,
    );
  const delivered = versionsOf(spec, withValidity(spec, statementsIn(spec, standing('standing_rows', rows))));
  const derived = withAmendments(spec, delivered, amendments && standing('standing_amendments', amendments));
  // The last run ends in today's history, which need not be derived.
  const today = step(
    'todays_versions',
    sql`select * from ${step('stored_versions', storedVersions(definition))} where ${where}`,
  );
  const versions = unionAll([
    sql`select ${list([...spec.by, ...versionColumns(packed)])} from ${derived}`,
    sql`select keyed.hash_key, run_number, next_moment ${commaThen(valuesOf(packed).map(packing))}, valid_from, valid_to
    from ${today} as stored join ${keys} as keyed on ${sameKey(slotColumns(keyOf(definition)), sql`keyed`, sql`stored`)}
    join ${moments} as moments on moments.hash_key = keyed.hash_key where next_moment is null`,
  ]);
  return { moments, versions: step('versions_by_run', materialize?.(versions) ?? versions) };
}

/**
 * A step that gives each of a run's versions the moments at which its start and its end were learned. A time was learned
 * at the run's first moment whose horizon reaches it, which one sort of all these times together finds.
 *
 *   moment  horizon        valid_from  valid_to    start_known_at  end_known_at
 *   1       day 1          day 1       day 3       1               2
 *   2       day 3          day 3       open        2               null
 */
function withTimesLearned(
  definition: Definition,
  { moments, versions }: Learning,
  { coverage, until }: BeliefOptions,
): Sql {
  const [values, noTime] = [valuesOf(definition), nullOf(definition.timeType)];
  const [HORIZON, START, END] = [0, 1, 2];
  const isLast = until
    ? sql`ends_run or moment <= ${instant(until)} and ${instant(until)} < next_moment`
    : sql`ends_run`;
  const counting = coverage
    ? sql`${moments} cross join ${coverage} as coverage where ${isLast} or not is_append or previous_horizon < covered_until`
    : moments;
  const times = step(
    'edges_and_horizons',
    unionAll([
      sql`select hash_key, run_number, edge, case edge when ${START} then valid_from else valid_to end as edge_time,
        ${nullOf('timestamp')} as moment, run_ended_at, valid_to ${commaThen(slots(values))}
      from ${versions} cross join (select ${START} as edge union all select ${END}) as edges
      where edge = ${START} or not (${isOpen(definition, sql`valid_to`)})`,
      sql`select hash_key, run_number, ${HORIZON}, horizon, moment, ${nullOf('timestamp')}, ${noTime}
        ${commaThen(aliased(values, nullFor))}
      from ${counting}`,
    ]),
  );
  const latestFirst = sql`partition by hash_key, run_number order by edge_time desc, edge`;
  const learned = step(
    'times_learned',
    sql`select *, min(moment) over (${latestFirst} ${soFar}) as learned_at from ${times}`,
  );
  // In this order a version's start comes just after its own end, and an open version's comes first.
  const paired = step(
    'edges_learned',
    sql`select *, lag(learned_at) over (${latestFirst}) as end_known_at from ${learned} where edge <> ${HORIZON}`,
  );
  return step(
    'versions_learned',
    sql`select hash_key ${commaThen(slots(values))}, edge_time as valid_from, valid_to,
      learned_at as start_known_at, end_known_at, run_ended_at
    from ${paired} where edge = ${START}`,
  );
}

/**
 * The key, the values, the validity and the `added` columns of the rows that `derive` makes of what was learned. The
 * first added column is the moment from which a row was known.
 */
function readLearned(
  definition: Definition,
  options: BeliefOptions,
  derive: (packed: Definition, learning: Learning, options: BeliefOptions) => Sql,
  added: [Sql, ...Sql[]],
): Sql {
  if (hasPastTypes(definition)) {
    const columns = [sql`valid_from, valid_to`, ...added];
    return inPastTypes(definition, options.where ?? sql`true`, columns, (stored, knownAt, where) => {
      const all = step('beliefs_in_stored_types', readLearned(stored, { ...options, where }, derive, added));
      return sql`select * from ${all} where ${added[0]} <= ${instant(knownAt)}`;
    });
  }
  const { where = sql`true`, since, materialize } = options;
  const touched = since ? keysTouched(definition, isChangedSince(definition, since)) : keysEverStated(definition);
  const keys = wantedKeys(touched, where, materialize, { isComputedOnce: true });
  const rows = inPacks(definition, (packed) => derive(packed, learningOf(definition, packed, keys, options), options));
  return withKey(definition, keys, rows, [...versionColumns(definition), ...added]);
}

/**
 * Beliefs in a shorter form, with the columns of `versions` and three moments in UTC. A version was believed from
 * `start_known_at` until `run_ended_at`, and was believed to be open until `end_known_at`. The last two may be null.
 */
export function versionsAsLearned(definition: Definition, options: BeliefOptions = {}): Sql {
  return readLearned(definition, options, withTimesLearned, [
    sql`start_known_at`,
    sql`end_known_at`,
    sql`run_ended_at`,
  ]);
}

/** A step with each key's beliefs. */
function beliefsIn(definition: Definition, learning: Learning, options: BeliefOptions): Sql {
  const values = slots(valuesOf(definition));
  const believed = step(
    'open_and_closed',
    sql`select hash_key ${commaThen(values)}, valid_from,
      case when is_closed then valid_to else ${openEnd(definition)} end as valid_to,
      case when is_closed then end_known_at else start_known_at end as known_from,
      case when is_closed then run_ended_at else coalesce(end_known_at, run_ended_at) end as known_to
    from ${withTimesLearned(definition, learning, options)}
    cross join (select false as is_closed union all select true) as sides
    where case when is_closed then end_known_at is not null else coalesce(start_known_at < end_known_at, true) end`,
  );
  // A version that is the same in neighbouring runs is one belief.
  const merged = mergeRuns('beliefs', believed, {
    by: [sql`hash_key`, sql`valid_from`],
    start: sql`known_from`,
    end: sql`known_to`,
    equal: [sql`valid_to`, ...values],
  });
  return step(
    'beliefs_with_loads',
    sql`select beliefs.*, moments.load_id from ${merged} as beliefs
    join ${learning.moments} as moments on moments.hash_key = beliefs.hash_key and moments.moment = beliefs.known_from`,
  );
}

/**
 * Every version ever believed: the columns of `versions`, `known_from` and `known_to` in UTC (null while it is still
 * believed), and the `load_id` of the load, or the undone load, that brought the belief.
 */
export function beliefs(definition: Definition, options: BeliefOptions = {}): Sql {
  return readLearned(definition, options, beliefsIn, [sql`known_from`, sql`known_to`, sql`load_id`]);
}
