import { type Definition, keyOf, valuesOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import type { Materialize } from '../sql/engine.ts';
import { differs, instant, nullOf } from '../sql/expressions.ts';
import { list, raw, type Sql, sql, step, unionAll } from '../sql/fragment.ts';
import { sameKey } from '../sql/patch.ts';
import { mergeRuns } from '../sql/windows.ts';
import { logOf, standingLoads } from '../vault/log/log.ts';
import { beliefs } from '../vault/rules/from-vault.ts';
import { historyTime } from '../vault/rules/versions.ts';
import { slot, slotColumns, slots } from '../vault/schema/satellites.ts';
import {
  CELL_CHANGE_COLUMNS,
  type CellChangeOptions,
  columnNumbers,
  ofNumberedColumn,
  standsForWholeKey,
} from './cell-changes.ts';
import { happenedBy } from './history.ts';
import { keyColumns, ourColumn, type Report, slotNames, validityColumns } from './report.ts';
import { shownText } from './shown-text.ts';
import { endOf, type TableAsKnown, validToOf, versionsStep } from './table-as-known.ts';

/** Each is 16 times the one before. See `beliefsByPiece`. */
const SIZE_CLASSES = Array.from({ length: 8 }, (_, power) => 16 ** power);

/** The last source time that was covered at a moment: the latest position, or a version's start if that is later. */
function coveredUntil(definition: Definition, moment: Instant, materialize?: Materialize): Sql {
  const latest = unionAll([
    sql`select ${historyTime(definition, sql`max(coalesce(last_time, as_of))`)} as covered_until
    from ${step('loads_then', standingLoads(definition, moment))} as loads`,
    sql`select max(valid_from) from ${versionsStep({ definition, knownAt: moment, keepKeys: materialize })} as versions`,
  ]);
  const covered = sql`select max(covered_until) as covered_until from ${step('latest_times', latest)} as latest`;
  return step('coverage_then', materialize?.(covered) ?? covered, { isComputedOnce: true });
}

/** The beliefs that began or ended after `since`. `ended_at` is null for one that is still held. */
function revisedBeliefs(
  { definition, knownAt }: TableAsKnown,
  since: Instant,
  coverage: Sql,
  materialize?: Materialize,
): Sql {
  // Each day's version is first believed to be open, and would cover every later piece. The loads of days that were not
  // yet covered can restate nothing, so they are taken together.
  const all = beliefs(definition, { since, coverage, until: knownAt, materialize });
  const isBetween = (time: Sql) => sql`(${time} > ${instant(since)} and ${happenedBy(time, knownAt)})`;
  return sql`
    select ${list(slots([...keyOf(definition), ...valuesOf(definition)]))}, valid_from as starts, ${endOf(definition)} as ends,
      known_from, case when ${isBetween(sql`known_to`)} then known_to end as ended_at
    from ${step('beliefs', all)} as beliefs
    where ${isBetween(sql`known_from`)} or ${isBetween(sql`known_to`)}`;
}

/**
 * Cuts each key's time at every start and end of a belief, and repeats each belief for every piece that it covers.
 *
 *   value  starts  ends        value  piece_starts  piece_ends
 *   a      1       9      →    a      1             4
 *   b      4       9           a      4             9
 *                              b      4             9
 *
 * A range join of beliefs to pieces would compare all of a key's beliefs with all of its pieces. So the cuts are
 * numbered, and a belief that covers n pieces is joined to the offsets below n. It finds them by equality, among the
 * offsets of its size class, of which there are fewer than 16 n.
 */
function beliefsByPiece(definition: Definition, revised: Sql, materialize?: Materialize): Sql {
  const key = list(slots(keyOf(definition)));
  const bothEnds = step(
    'starts_and_ends',
    sql`select beliefs.*, is_end, case when is_end then ends else starts end as cut
    from ${step('revised_beliefs', revised)} as beliefs cross join (select false as is_end union all select true) as sides`,
  );
  const numbering = sql`
    select bounds.*, dense_rank() over (partition by ${key} order by cut) as cut_number from ${bothEnds} as bounds`;
  const numbered = step('numbered_cuts', materialize?.(numbering) ?? numbering, { isComputedOnce: true });
  const pieces = step(
    'pieces',
    sql`select ${key}, cut_number, cut as piece_starts, lead(cut) over (partition by ${key} order by cut_number) as piece_ends
    from (select distinct ${key}, cut_number, cut from ${numbered} as bounds) as cuts`,
  );
  const measured = step(
    'beliefs_with_lengths',
    sql`select bounds.*, max(cut_number) over (partition by ${key}, starts, known_from) - cut_number as piece_count
    from ${numbered} as bounds`,
  );
  const sizes = step('size_classes', unionAll(SIZE_CLASSES.map((size) => sql`select ${size} as size_class`)));
  const offsets = step(
    'offsets',
    sql`select size_class, cut_number - 1 as piece_offset
    from (select distinct cut_number from ${numbered} as bounds) as numbers cross join ${sizes} as sizes
    where cut_number <= size_class`,
  );
  const sizeClass = sql`case ${list(
    SIZE_CLASSES.map((size) => sql`when piece_count <= ${size} then ${size}`),
    ' ',
  )} end`;
  const repeated = step(
    'repeated_beliefs',
    sql`select beliefs.*, beliefs.cut_number + piece_offset as piece_number
    from ${measured} as beliefs
    join ${offsets} as offsets on offsets.size_class = ${sizeClass} and piece_offset < piece_count
    where not is_end`,
  );
  return step(
    'beliefs_by_piece',
    sql`select beliefs.*, piece_starts, piece_ends
    from ${repeated} as beliefs join ${pieces} as pieces
      on ${sameKey(slotColumns(keyOf(definition)), sql`pieces`, sql`beliefs`)} and pieces.cut_number = beliefs.piece_number`,
  );
}

/** For each piece of a key's time and each column: what was believed at `since`, what is now, and when that changed. */
function thenAndNow(definition: Definition, byPiece: Sql, since: Instant): Sql {
  const cell = sql`${list(slots(keyOf(definition)))}, piece_starts, piece_ends, column_number, column_name`;
  const shown = ofNumberedColumn(
    definition,
    (column) => shownText(slot(column), column, definition.timezone),
    nullOf('text'),
  );
  const cells = step(
    'believed_cells',
    sql`select ${cell}, known_from, ended_at, ${shown} as believed
    from ${byPiece} as beliefs cross join ${columnNumbers(definition)} as column_numbers`,
  );
  const asLearned = sql`partition by ${cell} order by known_from`;
  const marked = step(
    'cells_with_news',
    sql`select cells.*, ${differs(sql`lag(ended_at) over (${asLearned})`, sql`known_from`)}
      or ${differs(sql`lag(believed) over (${asLearned})`, sql`believed`)} as is_news
    from ${cells} as cells`,
  );
  const [isOld, isNew] = [sql`known_from <= ${instant(since)}`, sql`ended_at is null`];
  return step(
    'then_and_now',
    sql`select ${cell},
      max(case when ${isOld} then 1 else 0 end) as was_there, max(case when ${isOld} then believed end) as old_value,
      max(case when ${isNew} then 1 else 0 end) as is_there, max(case when ${isNew} then believed end) as new_value,
      max(case when is_news then known_from end) as last_news_at, max(ended_at) as last_ended_at
    from ${marked} as cells group by ${cell}`,
  );
}

/** The differences, with neighbouring pieces merged where they say the same and came from the same load. */
function differences(definition: Definition, cells: Sql, options: CellChangeOptions): Sql {
  const found = step(
    'differences',
    sql`select cells.*, piece_starts as starts, piece_ends as ends,
      case when is_there = 1 then last_news_at else last_ended_at end as changed_at,
      case when was_there = is_there then 'changed' when is_there = 1 then 'added' else 'removed' end as change_kind
    from ${cells} as cells
    where (was_there <> is_there and ${standsForWholeKey(definition, options)})
      or (was_there = 1 and is_there = 1 and ${differs(sql`old_value`, sql`new_value`)})`,
  );
  // Pieces are merged within groups of equal differences, so no column is left to compare.
  const difference = ['column_number', 'column_name', 'change_kind', 'old_value', 'new_value', 'changed_at'].map(raw);
  return mergeRuns('merged_differences', found, {
    by: [...slots(keyOf(definition)), ...difference],
    start: sql`starts`,
    end: sql`ends`,
    equal: [],
  });
}

/**
 * How today's belief differs from the one at `since`, about the times that were already covered then. Each row names
 * the log entry that brought the new value.
 */
export function restated(
  known: TableAsKnown,
  since: Instant,
  materialize?: Materialize,
  options: CellChangeOptions = {},
): Report {
  const { definition } = known;
  const coverage = coveredUntil(definition, since, materialize);
  const byPiece = beliefsByPiece(definition, revisedBeliefs(known, since, coverage, materialize), materialize);
  // An undo of several loads has a log row for each, all at one time. The earliest load stands for them all.
  const entries = step(
    'log_entries',
    sql`select load_time, min(load_id) as load_id, min(action) as action from ${step('entries', logOf(definition))} as entries group by load_time`,
  );
  const rows = sql`
    select differences.*, starts as valid_from, ${validToOf(definition)} as valid_to, entries.load_id, entries.action,
      ${historyTime(definition, sql`changed_at`)} as shown_load_time
    from ${differences(definition, thenAndNow(definition, byPiece, since), options)} as differences
    join ${entries} as entries on entries.load_time = differences.changed_at
    cross join ${coverage} as coverage
    where starts <= coverage.covered_until`;
  return {
    rows,
    columns: [
      ...keyColumns(definition),
      ...validityColumns(definition),
      ...CELL_CHANGE_COLUMNS,
      ourColumn('load_id', 'integer'),
      ourColumn('action', 'text'),
      ourColumn('load_time', definition.timeType, 'shown_load_time'),
    ],
    order: [...slotNames(keyOf(definition)), 'valid_from', 'column_number'],
    zone: definition.timezone,
  };
}
