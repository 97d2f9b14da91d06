import { type Column, type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { fromInstant, literal, toInstant } from '../../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { isOpen } from '../../vault/rules/from-vault.ts';
import { slot, slots } from '../../vault/schema/satellites.ts';
import { isSameKey, type Typed } from '../keys.ts';
import { type Report, tableColumn, validityColumns } from '../report.ts';
import { AFTER_ALL, BEFORE_ALL, type TableAsKnown, validToOf, versionsStep } from '../table-as-known.ts';

/** A column of one of the timeline's tables. `place` counts the tables from 0. */
export interface ColumnAt {
  place: number;
  column: Column;
}

export interface TimelineTable extends TableAsKnown {
  /** What the user called it: the table's name, or a reference's. */
  label: string;
  /** For each part of its key, the column of an earlier table that holds it. Empty for the first. */
  via: ColumnAt[];
}

const slotOf = ({ place, column }: ColumnAt) => `t${place}_${column.slot}`;

/** A step with a table's versions, whose `starts` and `ends` have the time type and zone of the first table. */
function periodsOf(known: TableAsKnown, first: Definition): Sql {
  const { definition } = known;
  const isSameClock = definition.timeType === first.timeType && definition.timezone === first.timezone;
  const onClock = (time: Sql) =>
    isSameClock
      ? time
      : fromInstant(toInstant(time, definition.timeType, definition.timezone), first.timeType, first.timezone);
  return step(
    'periods',
    sql`select ${list(slots([...keyOf(definition), ...valuesOf(definition)]))}, ${onClock(sql`valid_from`)} as starts,
      case when ${isOpen(definition, sql`valid_to`)} then ${literal(AFTER_ALL, first.timeType)} else ${onClock(sql`valid_to`)} end as ends
    from ${versionsStep(known)} as versions`,
  );
}

/**
 * A step that covers all of each key's time exactly once: with its versions, and with rows of nulls for the gaps. Each
 * version gives up to three rows.
 *
 *   part 0   the version itself
 *   part 1   the gap after it, if there is one
 *   part 2   all the time before it, if it is the key's first
 */
function withGaps(table: TimelineTable, first: Definition): Sql {
  const key = slots(keyOf(table.definition));
  const inTime = sql`partition by ${list(key)} order by starts`;
  const values = slots(valuesOf(table.definition)).map(
    (value) => sql`case when part = 0 then ${value} end as ${value}`,
  );
  const numbered = step(
    'numbered_periods',
    sql`select periods.*, row_number() over (${inTime}) as version_number,
      coalesce(lead(starts) over (${inTime}), ${literal(AFTER_ALL, first.timeType)}) as next_start
    from ${periodsOf(table, first)} as periods`,
  );
  return step(
    'periods_and_gaps',
    sql`select ${list(key)}${commaThen(values)},
      case part when 0 then starts when 1 then ends else ${literal(BEFORE_ALL, first.timeType)} end as starts,
      case part when 0 then ends when 1 then next_start else starts end as ends
    from ${numbered} as periods cross join (select 0 as part union all select 1 union all select 2) as parts
    where part = 0 or (part = 1 and periods.ends < next_start) or (part = 2 and version_number = 1)`,
  );
}

/** The first table's versions, cut wherever a version of another table starts or ends. */
export function timeline(leading: TimelineTable, others: TimelineTable[]): Report {
  const first = leading.definition;
  const placed = ({ definition }: TimelineTable, place: number) =>
    [...keyOf(definition), ...valuesOf(definition)].map((column) => ({ place, column }));
  const taken = (columns: ColumnAt[], alias: string) =>
    columns.map((one) => sql`${slot(one.column, alias)} as ${raw(slotOf(one))}`);
  let columns = placed(leading, 0);
  let rows = sql`select ${list(taken(columns, ''))}, starts, ends from ${periodsOf(leading, first)} as periods`;
  for (const [at, table] of others.entries()) {
    const key = keyOf(table.definition);
    const pairs = table.via.map((source, part): [Typed, Typed] => [
      { value: raw(`so_far.${slotOf(source)}`), type: source.column.type },
      { value: slot(key[part] as Column, 'joined.'), type: (key[part] as Column).type },
    ]);
    rows = sql`
      select ${list(columns.map((one) => raw(`so_far.${slotOf(one)}`)))}${commaThen(taken(placed(table, at + 1), 'joined.'))},
        case when joined.starts > so_far.starts then joined.starts else so_far.starts end as starts,
        case when joined.ends < so_far.ends then joined.ends else so_far.ends end as ends
      from ${step('merged_so_far', rows)} as so_far
      left join ${withGaps(table, first)} as joined
        on ${isSameKey(pairs, first.timezone)} and joined.starts < so_far.ends and so_far.starts < joined.ends`;
    columns = [...columns, ...placed(table, at + 1)];
  }
  const labels = [leading, ...others].map(({ label }) => label);
  const shown = columns.filter(({ place, column }) => place === 0 || column.role !== 'key');
  return {
    rows: sql`select merged.*, starts as valid_from, ${validToOf(first)} as valid_to from ${step('merged', rows)} as merged`,
    columns: [
      ...shown.map((one) => tableColumn(labels[one.place] ?? '', one.column, slotOf(one))),
      ...validityColumns(first),
    ],
    order: [...shown.filter(({ column }) => column.role === 'key').map(slotOf), 'valid_from'],
    zone: first.timezone,
  };
}
