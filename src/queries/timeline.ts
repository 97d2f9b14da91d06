import { type Column, type Definition, keyOf, valuesOf } from '../model/definition.ts';
import { fromInstant, literal, toInstant } from '../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql } from '../sql/fragment.ts';
import { isOpen } from '../vault/rules/from-vault.ts';
import { slot, slots } from '../vault/schema/satellites.ts';
import { isSameKey, type Typed } from './keys.ts';
import { type Report, tableColumn, validityColumns } from './report.ts';
import { AFTER_ALL, BEFORE_ALL, knownVersions, type TableAsKnown, validToOf } from './table-as-known.ts';

/** A column of the table at some place in the timeline. */
export interface PlacedColumn {
  place: number;
  column: Column;
}

export interface Strand extends TableAsKnown {
  /** What the user called it: the table's name, or a reference's. */
  label: string;
  /** For each part of its key, the column of an earlier table that holds it. Empty for the first. */
  via: PlacedColumn[];
}

const slotOf = ({ place, column }: PlacedColumn) => `t${place}_${column.slot}`;

/** A table's versions as `starts` and `ends`, on the clock of the first table. */
function stretchesOf(known: TableAsKnown, first: Definition): Sql {
  const { definition } = known;
  const isSameClock = definition.timeType === first.timeType && definition.timezone === first.timezone;
  const onClock = (time: Sql) =>
    isSameClock
      ? time
      : fromInstant(toInstant(time, definition.timeType, definition.timezone), first.timeType, first.timezone);
  return sql`
    select ${list(slots([...keyOf(definition), ...valuesOf(definition)]))}, ${onClock(sql`valid_from`)} as starts,
      case when ${isOpen(definition, sql`valid_to`)} then ${literal(AFTER_ALL, first.timeType)} else ${onClock(sql`valid_to`)} end as ends
    from (${knownVersions(known)}) as versions`;
}

/** Each key's versions and, with null values, the gaps before, between and after them: all of time, once. */
function withGaps(strand: Strand, first: Definition): Sql {
  const key = slots(keyOf(strand.definition));
  const inTime = sql`partition by ${list(key)} order by starts`;
  const values = slots(valuesOf(strand.definition)).map(
    (value) => sql`case when part = 0 then ${value} end as ${value}`,
  );
  return sql`
    select ${list(key)}${commaThen(values)},
      case part when 0 then starts when 1 then ends else ${literal(BEFORE_ALL, first.timeType)} end as starts,
      case part when 0 then ends when 1 then next_start else starts end as ends
    from (
      select stretches.*, row_number() over (${inTime}) as version_number,
        coalesce(lead(starts) over (${inTime}), ${literal(AFTER_ALL, first.timeType)}) as next_start
      from (${stretchesOf(strand, first)}) as stretches
    ) as neighbours
    cross join (select 0 as part union all select 1 union all select 2) as parts
    where part = 0 or (part = 1 and neighbours.ends < next_start) or (part = 2 and version_number = 1)`;
}

/** The first table's versions, cut wherever another's start or end. */
export function timeline(leading: Strand, others: Strand[]): Report {
  const first = leading.definition;
  const placed = ({ definition }: Strand, place: number) =>
    [...keyOf(definition), ...valuesOf(definition)].map((column) => ({ place, column }));
  const taken = (columns: PlacedColumn[], alias: string) =>
    columns.map((one) => sql`${slot(one.column, alias)} as ${raw(slotOf(one))}`);
  let columns = placed(leading, 0);
  let rows = sql`select ${list(taken(columns, ''))}, starts, ends from (${stretchesOf(leading, first)}) as stretches`;
  for (const [at, strand] of others.entries()) {
    const key = keyOf(strand.definition);
    const pairs = strand.via.map((holder, part): [Typed, Typed] => [
      { value: raw(`so_far.${slotOf(holder)}`), type: holder.column.type },
      { value: slot(key[part] as Column, 'joined.'), type: (key[part] as Column).type },
    ]);
    rows = sql`
      select ${list(columns.map((one) => raw(`so_far.${slotOf(one)}`)))}${commaThen(taken(placed(strand, at + 1), 'joined.'))},
        case when joined.starts > so_far.starts then joined.starts else so_far.starts end as starts,
        case when joined.ends < so_far.ends then joined.ends else so_far.ends end as ends
      from (${rows}) as so_far
      left join (${withGaps(strand, first)}) as joined
        on ${isSameKey(pairs, first.timezone)} and joined.starts < so_far.ends and so_far.starts < joined.ends`;
    columns = [...columns, ...placed(strand, at + 1)];
  }
  const labels = [leading, ...others].map(({ label }) => label);
  const shown = columns.filter(({ place, column }) => place === 0 || column.role !== 'key');
  return {
    rows: sql`select merged.*, starts as valid_from, ${validToOf(first)} as valid_to from (${rows}) as merged`,
    columns: [
      ...shown.map((one) => tableColumn(labels[one.place] ?? '', one.column, slotOf(one))),
      ...validityColumns(first),
    ],
    order: [...shown.filter(({ column }) => column.role === 'key').map(slotOf), 'valid_from'],
    zone: first.timezone,
  };
}
