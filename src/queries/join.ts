import { type Column, valuesOf } from '../model/definition.ts';
import { counted } from '../model/words.ts';
import { allOf, commaThen, raw, type Sql, sql } from '../sql/fragment.ts';
import { slots } from '../vault/schema/satellites.ts';
import { latestFirst, periodHolds, periodOf } from './effective.ts';
import { candidates, type EventColumn, joinTo, type Lookup, ofEvent } from './events.ts';
import { type Report, type ReportColumn, tableColumn, type Unmatched } from './report.ts';

export interface JoinedTable extends Lookup {
  /** The events' column that picks among the table's effective dates. */
  effective?: EventColumn;
}

const slotOf = (place: number, { slot }: Column) => `t${place}_${slot}`;

function withValues(events: Sql, lookup: Lookup, place: number): Sql {
  const { join, isMatched } = joinTo(lookup, candidates(lookup));
  const values = valuesOf(lookup.definition).map((column) => {
    const value = raw(`versions.${column.slot}`);
    return sql`${lookup.asOf ? sql`case when ${isMatched} then ${value} end` : value} as ${raw(slotOf(place, column))}`;
  });
  return sql`
    select events.*, not (${isMatched}) as unmatched_${place}${commaThen(values)}
    from (${events}) as events ${join}`;
}

/** Periods may overlap, or have no end: of those that hold an event's date, it takes the one that started last. */
function withEffectiveValues(events: Sql, lookup: Lookup, day: EventColumn, place: number): Sql {
  const { definition } = lookup;
  const period = periodOf(definition);
  const holds = periodHolds(period, 'versions', ofEvent(day), definition.timezone);
  const { join, isMatched } = joinTo(lookup, candidates(lookup), sql`${ofEvent(day).value} is not null and ${holds}`);
  const values = valuesOf(definition).map((column) => raw(`versions.${column.slot} as ${slotOf(place, column)}`));
  return sql`
    select * from (
      select events.*, not (${isMatched}) as unmatched_${place}${commaThen(values)},
        row_number() over (partition by events.event_${place} order by ${latestFirst(period, 'versions')}) as recency_${place}
      from (select numbered.*, row_number() over () as event_${place} from (${events}) as numbered) as events ${join}
    ) as started where recency_${place} = 1`;
}

function gapOf(lookup: JoinedTable, place: number): Unmatched {
  const { name } = lookup.definition;
  const values = valuesOf(lookup.definition);
  const isBlank = allOf(slots(values).map((value) => sql`${value} is null`));
  const hint =
    lookup.extendFirst || !lookup.time ? '' : " --extend-first gives earlier events their key's first version.";
  return {
    flag: `unmatched_${place}`,
    nullSlots: values.map((column) => slotOf(place, column)),
    allNullVersions: sql`select 1 as found from (${candidates(lookup)}) as versions where ${isBlank}`,
    notice: (count) => `${counted(count, 'event')} found no version of ${name}, and kept nulls.${hint}`,
  };
}

/** Each event, once, with the values that each table held at its time. */
export function join(events: Sql, eventColumns: ReportColumn[], tables: JoinedTable[], zone: string): Report {
  const rows = tables.reduce(
    (joined, table, place) =>
      table.effective ? withEffectiveValues(joined, table, table.effective, place) : withValues(joined, table, place),
    events,
  );
  const values = tables.flatMap(({ definition }, place) =>
    valuesOf(definition).map((column) => tableColumn(definition.name, column, slotOf(place, column))),
  );
  return { rows, columns: [...eventColumns, ...values], order: [], zone, unmatched: tables.map(gapOf) };
}
