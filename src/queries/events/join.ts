import { valuesOf } from '../../model/definition.ts';
import { counted } from '../../model/words.ts';
import { allOf, commaThen, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { onePer } from '../../sql/windows.ts';
import { slots } from '../../vault/schema/satellites.ts';
import { latestFirst, periodHolds, periodOf } from '../effective.ts';
import { type Report, type ReportColumn, tableColumn, type Unmatched } from '../report.ts';
import { type EventColumn, joinTo, type Lookup, ofEvent } from './lookup.ts';

export interface JoinedTable extends Lookup {
  /** The rows that `candidates` gives for this table. */
  candidates: Sql;
  /** The events' column that picks among the table's effective dates. */
  effective?: EventColumn;
}

/** The columns that the table at `place` adds to the events. Each comes from the slot `source` of its candidates. */
function addedColumns({ definition, withTimes }: JoinedTable, place: number): (ReportColumn & { source: string })[] {
  const columns = valuesOf(definition).map((column) => tableColumn(definition.name, column));
  const validFrom = {
    name: 'valid_from',
    slot: 'valid_from',
    type: definition.timeType,
    otherName: `${definition.name}_valid_from`,
  };
  return [...columns, ...(withTimes ? [validFrom] : [])].map((column) => ({
    ...column,
    source: column.slot,
    slot: `t${place}_${column.slot}`,
  }));
}

function withValues(events: Sql, table: JoinedTable, place: number): Sql {
  const { join, isMatched } = joinTo(table, step('candidates', table.candidates));
  const values = addedColumns(table, place).map(({ source, slot }) => {
    const value = raw(`versions.${source}`);
    return sql`${table.usesAsOfJoin ? sql`case when ${isMatched} then ${value} end` : value} as ${raw(slot)}`;
  });
  return step(
    'joined_events',
    sql`select events.*, not (${isMatched}) as unmatched_${place}${commaThen(values)}
    from ${events} as events ${join}`,
  );
}

/** Effective periods may overlap, or have no end. Of those that hold an event's date, it gets the one that started last. */
function withEffectiveValues(events: Sql, table: JoinedTable, day: EventColumn, place: number): Sql {
  const { definition } = table;
  const period = periodOf(definition);
  const holds = sql`${ofEvent(day).value} is not null and ${periodHolds(period, 'versions', ofEvent(day), definition.timezone)}`;
  const { join, isMatched } = joinTo(table, step('candidates', table.candidates), holds);
  const values = addedColumns(table, place).map(({ source, slot }) => raw(`versions.${source} as ${slot}`));
  const numbered = step(
    'numbered_events',
    sql`select events.*, row_number() over () as event_${place} from ${events} as events`,
  );
  const periodStart = `period_start_${place}`;
  const withPeriods = step(
    'events_with_periods',
    sql`select events.*, not (${isMatched}) as unmatched_${place}${commaThen(values)},
      ${raw(`versions.${period.from.slot} as ${periodStart}`)}
    from ${numbered} as events ${join}`,
  );
  return onePer(
    `latest_period_${place}`,
    withPeriods,
    sql`partition by event_${place} order by ${latestFirst(raw(periodStart))}`,
  );
}

function unmatchedNotice({ definition, time, extendFirst, basis, maxAge }: JoinedTable, count: number): string {
  const events = counted(count, 'event');
  if (maxAge !== undefined) return `${events} found no version of ${definition.name} within --max-age, and kept nulls.`;
  const hint = extendFirst || basis || !time ? '' : " --extend-first gives earlier events their key's first version.";
  return `${events} found no version of ${definition.name}, and kept nulls.${hint}`;
}

function unmatchedOf(table: JoinedTable, place: number): Unmatched {
  const isAllNull = allOf(slots(valuesOf(table.definition)).map((value) => sql`${value} is null`));
  return {
    flag: `unmatched_${place}`,
    nullSlots: addedColumns(table, place).map(({ slot }) => slot),
    allNullVersions: sql`select 1 as found from ${step('candidates', table.candidates)} as versions where ${isAllNull}`,
    notice: (count) => unmatchedNotice(table, count),
  };
}

/** Each event exactly once, with the values that it finds in each table. */
export function join(events: Sql, eventColumns: ReportColumn[], tables: JoinedTable[], zone: string): Report {
  const joined = tables.reduce(
    (rows, table, place) =>
      table.effective ? withEffectiveValues(rows, table, table.effective, place) : withValues(rows, table, place),
    step('input_events', events),
  );
  return {
    rows: sql`select * from ${joined} as events`,
    columns: [...eventColumns, ...tables.flatMap(addedColumns)],
    order: [],
    zone,
    unmatched: tables.map(unmatchedOf),
  };
}
