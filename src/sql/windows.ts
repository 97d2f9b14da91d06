/** The window idioms that the rules share, in the SQL that all four engines have. */
import { differs } from './expressions.ts';
import { anyOf, commaThen, list, raw, type Sql, sql, step } from './fragment.ts';

/** A window over each group of the columns `by`, in order of position: the instant, then the sequence, then `ties`. */
export function inOrder(by: readonly Sql[], ...ties: Sql[]): Sql {
  return sql`partition by ${list(by)} order by ${list([raw('inscription_time, source_sequence nulls first'), ...ties])}`;
}

/** The same window with the newest position first. */
export function inReverse(by: readonly Sql[], ...ties: Sql[]): Sql {
  const order = [raw('inscription_time desc, source_sequence desc nulls last'), ...ties.map((tie) => sql`${tie} desc`)];
  return sql`partition by ${list(by)} order by ${list(order)}`;
}

export const soFar = raw('rows between unbounded preceding and current row');
export const beforeThis = raw('rows between unbounded preceding and 1 preceding');
export const throughout = raw('rows between unbounded preceding and unbounded following');

/** A step with the first row of each partition of a `window`. `rows` is a table or a step. */
export function onePer(name: string, rows: Sql, window: Sql): Sql {
  const rank = raw(`${name}_rank`);
  const ranked = step(`${name}_ranked`, sql`select *, row_number() over (${window}) as ${rank} from ${rows}`);
  return step(name, sql`select * from ${ranked} where ${rank} = 1`);
}

export interface Fill {
  /** Picks the rows that start a run. The run lasts until the next such row. */
  from: Sql;
  /** The new columns, each with the expression whose value is spread over the run. */
  columns: Record<string, Sql>;
}

interface Filling {
  by: readonly Sql[];
  /** Orders rows that share a position. */
  ties?: Sql[];
  fills: Fill[];
  /** Spreads the value of each run's last row instead of its first. */
  takesLast?: boolean;
  /** More columns, for windows in the same order, which then need no sort of their own. */
  alongside?: Sql[];
}

/**
 * A step that carries values forward, in order of position, from the rows that have them. It does the work of
 * `last_value(… ignore nulls)`, which PostgreSQL lacks, and it also carries a null that a row really holds.
 *
 *   day  from   value    run  filled
 *   1    false           0    null
 *   2    true   a        1    a
 *   3    false           1    a
 *   4    true   null     2    null
 */
export function fillForward(name: string, rows: Sql, filling: Filling): Sql {
  const { by, ties = [], fills, takesLast, alongside = [] } = filling;
  const run = (at: number) => raw(`${name}_run_${at}`);
  const numbers = fills.map(
    ({ from }, at) => sql`count(case when ${from} then 1 end) over (${inOrder(by, ...ties)} ${soFar}) as ${run(at)}`,
  );
  const runs = step(`${name}_runs`, sql`select * ${commaThen([...numbers, ...alongside])} from ${rows}`);
  const filled = fills.flatMap(({ columns }, at) => {
    const ofRun = (takesLast ? inReverse : inOrder)([...by, run(at)], ...ties);
    return Object.entries(columns).map(
      ([column, value]) =>
        sql`case when ${run(at)} > 0 then first_value(${value}) over (${ofRun}) end as ${raw(column)}`,
    );
  });
  return step(name, sql`select * ${commaThen(filled)} from ${runs}`);
}

/** Each member is a column's name. The result has these columns and no others. */
interface Merging {
  by: readonly Sql[];
  /** Where a period starts and ends. The periods of a group must not be empty or overlap. A null end is open. */
  start: Sql;
  end: Sql;
  /** Two periods merge if one ends where the next starts and these are equal. */
  equal: readonly Sql[];
  /** These come from the first of the merged periods, and must not be null. */
  ofFirst?: readonly Sql[];
  /** These come from the last of the merged periods. */
  ofLast?: readonly Sql[];
}

/**
 * A step that merges neighbouring periods with equal values. It keeps the last period of each run, and starts it where
 * the period after the previous run starts.
 *
 *   start  end  value         start  end  value
 *   1      2    a
 *   2      4    a        →    1      4    a
 *   4      5    b             4      5    b
 *   7      8    b             7      8    b      a gap keeps them apart
 */
export function mergeRuns(name: string, rows: Sql, merging: Merging): Sql {
  const { by, start, end, equal, ofFirst = [], ofLast = [] } = merging;
  const inTime = sql`over (partition by ${list(by)} order by ${start})`;
  const [opening, kept] = [[start, ...ofFirst], list([...by, ...equal, ...ofLast, end])];
  const neighbours = step(
    `${name}_neighbours`,
    sql`select ${kept}, ${start},
      ${list([...opening, ...equal].map((column) => sql`lead(${column}) ${inTime} as next_${column}`))},
      ${list(opening.map((column) => sql`first_value(${column}) ${inTime} as first_${column}`))}
    from ${rows}`,
  );
  const nextDiffers = anyOf(equal.map((column) => differs(column, sql`next_${column}`)));
  return step(
    name,
    sql`select ${kept}, ${list(opening.map((column) => sql`coalesce(lag(next_${column}) ${inTime}, first_${column}) as ${column}`))}
    from ${neighbours}
    where next_${start} is null or next_${start} <> ${end} or ${nextDiffers}`,
  );
}
