/** Rule 6 for all moments at once. A belief is a version together with the period of load time in which it was held. */
import { type Definition, valuesOf } from '../../model/definition.ts';
import type { Materialize } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { mergeRuns } from '../../sql/windows.ts';
import { loadSpans, spanStands } from '../log/log.ts';
import { slots } from '../schema/satellites.ts';
import { withAmendments } from './amendments.ts';
import { keysTouched, versionColumns, withKey } from './key-lookup.ts';
import { hasPastTypes, inPastTypes } from './past-types.ts';
import { historyTimelines, statementsIn, vaultRows } from './positions.ts';
import { VaultReader } from './reader.ts';
import { versionsOf, withValidity } from './versions.ts';

/** A step with each moment at which a key's rows were loaded or undone, the load concerned, and the next such moment. */
function momentsOf(sources: Sql[]): Sql {
  const rows = step(
    'loaded',
    unionAll(sources.map((each) => sql`select hash_key, load_id, load_time, undone_at from ${each}`)),
  );
  const events = step(
    'loads_and_undos',
    sql`select hash_key, case side when 0 then load_time else undone_at end as moment, load_id
    from ${rows} cross join (select 0 as side union all select 1) as sides`,
  );
  return step(
    'moments',
    sql`select hash_key, moment, min(load_id) as load_id, lead(moment) over (partition by hash_key order by moment) as next_moment
    from ${events} where moment is not null group by hash_key, moment`,
  );
}

/**
 * Every version ever believed: the columns of `versions`, `known_from` and `known_to` in UTC (null while it is still
 * believed), and the `load_id` of the load, or the undone load, that brought the belief. `where` picks keys by their
 * slots, and `byLoads` picks them by the `load_time` of any of their rows.
 *
 * A key's versions are derived once for each moment at which its rows changed. A version that is the same at
 * neighbouring moments is one belief.
 */
export function beliefs(
  definition: Definition,
  where: Sql = sql`true`,
  byLoads: Sql = sql`true`,
  materialize: Materialize = (rows) => rows,
): Sql {
  if (hasPastTypes(definition)) {
    const others = [sql`valid_from, valid_to, known_from, known_to, load_id`];
    return inPastTypes(definition, where, others, (stored, knownAt, keys) => {
      const all = step('all_beliefs', beliefs(stored, keys, byLoads, materialize));
      return sql`select * from ${all} where known_from <= ${instant(knownAt)}`;
    });
  }
  const spec = { ...historyTimelines(definition), by: [sql`hash_key`, sql`moment`] };
  const touched = step('touched_keys', keysTouched(definition, byLoads));
  const keys = step('wanted_keys', materialize(sql`select * from ${touched} where ${where}`));
  const [vault, ofKeys] = [new VaultReader(definition), sql`hash_key in (select hash_key from ${keys})`];
  const withSpans = (stored: Sql) => sql`select stored.*, spans.undone_at from ${stored} as stored
    join ${step('load_spans', loadSpans(definition))} as spans on spans.load_time = stored.load_time`;
  const rows = step('logged_rows', materialize(withSpans(step('vault_rows', vaultRows(spec, vault, ofKeys)))));
  const stored = vault.amendments(ofKeys);
  const amendments = stored && step('logged_amendments', withSpans(stored));
  const moments = momentsOf([rows, ...(amendments ? [amendments] : [])]);
  const standing = (name: string, logged: Sql) =>
    step(
      name,
      sql`select logged.*, moment from ${logged} as logged join ${moments} as moments on moments.hash_key = logged.hash_key
      where ${spanStands(sql`moment`, sql`logged`)}`,
    );
  const delivered = versionsOf(spec, withValidity(spec, statementsIn(spec, standing('standing_rows', rows))));
  const derived = withAmendments(spec, delivered, amendments && standing('standing_amendments', amendments));
  const believed = step(
    'believed',
    sql`select derived.*, moments.moment as known_from, moments.next_moment as known_to, moments.load_id
    from ${derived} as derived
    join ${moments} as moments on moments.hash_key = derived.hash_key and moments.moment = derived.moment`,
  );
  const merged = mergeRuns('beliefs', believed, {
    by: [sql`hash_key`, sql`valid_from`],
    start: sql`known_from`,
    end: sql`known_to`,
    equal: [sql`valid_to`, ...slots(valuesOf(definition))],
    ofFirst: [sql`load_id`],
  });
  return withKey(definition, keys, merged, [
    ...versionColumns(definition),
    sql`known_from`,
    sql`known_to`,
    sql`load_id`,
  ]);
}
