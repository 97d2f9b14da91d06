/**
 * A belief lasts only while its values and both of its ends stay the same. So the load with which it begins may only have
 * moved one end of values that an earlier load brought. These steps find the load behind each part.
 *
 *   value  valid_from  valid_to  known_from  brought_at  ended_at
 *   a      1 Jan       open      load 1      load 1
 *   a      1 Jan       9 Jan     load 2      load 1      load 2
 *   a      1 Jan       3 Jan     load 3      load 1      load 3      load 3 put x in the middle of a
 *   x      3 Jan       5 Jan     load 3      load 3      load 3
 *   a      5 Jan       9 Jan     load 3      load 1      load 2
 */
import { valuesOf } from '../../model/definition.ts';
import type { Materialize } from '../../sql/engine.ts';
import { differs } from '../../sql/expressions.ts';
import { anyOf, type Sql, sql, step } from '../../sql/fragment.ts';
import { fillForward } from '../../sql/windows.ts';
import { beliefs } from '../../vault/rules/from-vault.ts';
import { slots } from '../../vault/schema/satellites.ts';
import { happenedBy } from '../history.ts';
import { hasKey, type KeyValue } from '../keys.ts';
import { keyAndValues, type Report, validityColumns } from '../report.ts';
import type { TableAsKnown } from '../table-as-known.ts';
import { zonedColumns } from './entries.ts';

/** Compares each belief with the one before it that has the same start, and with the one that has the same end. */
function withNeighbours(held: Sql, values: Sql[]): Sql {
  const before = (column: Sql, end: Sql) => sql`lag(${column}) over (partition by ${end} order by known_from)`;
  const followsNone = (end: Sql) => differs(before(sql`known_to`, end), sql`known_from`);
  const hasNewValues = (end: Sql) =>
    anyOf([followsNone(end), ...values.map((value) => differs(before(value, end), value))]);
  const [start, end] = [sql`valid_from`, sql`valid_to`];
  return step(
    'compared_beliefs',
    sql`select held.*, known_from as inscription_time, valid_from as source_sequence,
      ${hasNewValues(start)} as is_new_at_start, ${followsNone(end)} as has_new_end,
      ${hasNewValues(end)} or ${before(start, end)} > valid_from as is_new_at_end
    from ${held} as held`,
  );
}

/** Values keep their origin when their end moves, then when their start is cut off, and when that rest is ended in turn. */
function withOrigins(compared: Sql): Sql {
  const alongStarts = (name: string, rows: Sql, columns: Record<string, Sql>) =>
    fillForward(name, rows, { by: [sql`valid_from`], fills: [{ from: sql`is_new_at_start`, columns }] });
  const ended = alongStarts('ended_beliefs', compared, { first_at_start: sql`known_from` });
  const cut = fillForward('cut_beliefs', ended, {
    by: [sql`valid_to`],
    fills: [
      { from: sql`is_new_at_end`, columns: { first_at_end: sql`first_at_start` } },
      { from: sql`has_new_end`, columns: { ended_at: sql`known_from` } },
    ],
  });
  return alongStarts('traced_beliefs', cut, { brought_at: sql`first_at_end` });
}

/** One key's beliefs in the order of learning, with `known_from`, `known_to`, `brought_at` and `ended_at`. */
export function beliefOrigins({ definition, knownAt }: TableAsKnown, key: KeyValue, keep?: Materialize): Report {
  const all = beliefs(definition, { where: hasKey(definition, key), materialize: keep });
  const held = step(
    'held_beliefs',
    sql`select * from ${step('all_beliefs', keep?.(all) ?? all)} as beliefs where ${happenedBy(sql`known_from`, knownAt)}`,
  );
  const givenUpAt = sql`case when ${happenedBy(sql`known_to`, knownAt)} then known_to end`;
  const times = zonedColumns(definition.timezone, {
    known_from: sql`known_from`,
    known_to: givenUpAt,
    brought_at: sql`brought_at`,
    ended_at: sql`ended_at`,
  });
  return {
    rows: sql`
      select traced.*, ${givenUpAt} as given_up_at, ${times.values}
      from ${withOrigins(withNeighbours(held, slots(valuesOf(definition))))} as traced`,
    columns: [...keyAndValues(definition), ...validityColumns(definition), ...times.columns],
    order: ['known_from', 'valid_from'],
    zone: definition.timezone,
  };
}
