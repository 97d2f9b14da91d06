/** Finds the shapes of every text in some columns, with the same SQL that parses them. */
import { isNumber } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import {
  FLOAT_DIGITS,
  MARKED,
  neededScale,
  numberText,
  plainInteger,
  significantDigits,
  wholeDigits,
} from './numbers.ts';
import { expectsTimes, notationOf, type TextColumn } from './parsing.ts';
import { fits, TOTAL, trimmed } from './patterns.ts';
import { type ColumnShapes, TEXT_SHAPES, type TextShape } from './shapes.ts';
import { FAR_DATE, parsedTime, TELLS_ORDER, UNCLEAR_DATE } from './times.ts';

/** Floats reach from about 1e-308 to 1e308. */
const FLOAT_EXPONENT = 308;

const bit = (shape: TextShape) => 1 << TEXT_SHAPES.indexOf(shape);

function numberShape(value: Sql, number: Sql): Sql {
  return sql`case when ${plainInteger(value)} is not null then ${bit('integer')}
    when ${neededScale(number)} > 0 then ${bit('fraction')}
    when try_cast(${number} as bigint) is null and ${number} is not null then ${bit('fraction')}
    when regexp_matches(${number}, '[.eE]') then ${bit('round')}
    when starts_with(${number}, '+') then ${bit('plus')}
    when ${number} is not null then ${bit('whole')} end`;
}

function timeShape(column: TextColumn): Sql {
  const hasClock = sql`regexp_matches(${column.value}, ':|時|\\d{6}$')`;
  const shape = parsedTime(column.value, column.request.text, expectsTimes(column), {
    local: (time) => sql`case when ${time} <> date_trunc('day', ${time}) then ${bit('time')}
      when ${time} is not null then case when ${hasClock} and strlen(${column.value}) > 8 then ${bit('midnight')} else ${bit('date')} end end`,
    utc: (time) => sql`case when ${time} is not null then ${bit('moment')} end`,
  });
  return sql`case when ${fits(trimmed(column.value), FAR_DATE)} then ${bit('far date')} else ${shape} end`;
}

function shapeOf(column: TextColumn, number: Sql): Sql {
  const bare = trimmed(column.value);
  const readings = [
    ...(expectsTimes(column) ? [] : [numberShape(column.value, number)]),
    sql`case when lower(${bare}) in ('true', 'false') then ${bit('boolean')} end`,
    ...(isNumber(column.request.type ?? 'unknown') ? [] : [timeShape(column)]),
    sql`case when ${fits(bare, UNCLEAR_DATE)} then ${bit('unclear date')}
      when ${fits(bare, MARKED)} then ${bit('unclear number')}
      when ${fits(bare, TOTAL)} then ${bit('total')} else ${bit('other')} end`,
  ];
  return sql`case when ${column.value} is null then 0 when ${bare} = '' then ${bit('blank')} else coalesce(${list(readings)}) end`;
}

/** The aggregates for one column. Of its unclear dates, one that shows the order of day and month is preferred. */
function findings(name: (part: string) => Sql): Sql {
  const [value, number, shape] = [name('text'), name('number'), name('shape')];
  return sql`bit_or(${shape}) as ${name('shapes')},
    max(${wholeDigits(number)}) as ${name('whole')}, max(${neededScale(number)}) as ${name('scale')},
    bool_or(starts_with(${number}, '-')) as ${name('negative')},
    bool_or(contains(lower(${number}), 'e')) and max(${significantDigits(number)}) <= ${FLOAT_DIGITS} as ${name('floats')},
    coalesce(
      first(${value}) filter (${shape} = ${bit('unclear date')} and ${fits(value, TELLS_ORDER)}),
      first(${value}) filter (${shape} in (${bit('unclear date')}, ${bit('unclear number')}))) as ${name('unclear')}`;
}

/** Looks at all the columns in one scan of `rows`. */
export async function scanTypes(
  home: Workspace,
  rows: Sql,
  columns: TextColumn[],
): Promise<Map<TextColumn, ColumnShapes>> {
  if (!columns.length) return new Map();
  const perColumn = (select: (column: TextColumn, name: (part: string) => Sql) => Sql) =>
    list(columns.map((column, at) => select(column, (part) => raw(`rireki_${part}_${at}`))));
  const numbers = perColumn((column, name) => {
    const number = expectsTimes(column) ? sql`cast(null as varchar)` : numberText(column.value, notationOf(column));
    return sql`${column.value} as ${name('text')}, ${number} as ${name('number')}`;
  });
  const shapes = perColumn(
    (column, name) => sql`${shapeOf({ ...column, value: name('text') }, name('number'))} as ${name('shape')}`,
  );
  const row = await oneRow(
    home,
    sql`select ${perColumn((_, name) => findings(name))}
      from (select *, ${shapes} from (select ${numbers} from (${rows}) as source) as texts) as shaped`,
  );
  return new Map(
    columns.map((column, at) => {
      const found = (part: string) => row[`rireki_${part}_${at}`];
      const [whole, scale] = [Math.max(0, Number(found('whole'))), Math.max(0, Number(found('scale')))];
      const shapes: ColumnShapes = {
        shapes: new Set(TEXT_SHAPES.filter((shape) => Number(found('shapes')) & bit(shape))),
        whole,
        scale,
        hasNegative: found('negative') === 'true',
        looksLikeFloats: found('floats') === 'true' && whole <= FLOAT_EXPONENT && scale <= FLOAT_EXPONENT,
        unclear: found('unclear') ?? undefined,
      };
      return [column, shapes];
    }),
  );
}
