/** The SQL that parses a column of text as a given type. A text that does not fit becomes null. */
import { type ColumnType, isDecimal, isTime } from '../../model/types.ts';
import { hasDaylightSaving } from '../../model/zones.ts';
import { converted, nullOf, wallClock, zoned } from '../../sql/expressions.ts';
import { list, nothing, type Sql, sql, text } from '../../sql/fragment.ts';
import type { ColumnRequest } from '../delivery.ts';
import {
  excludedFrom,
  type Notation,
  parsedExact,
  parsedFloat,
  plainInteger,
  usualExact,
  usualFloat,
} from './numbers.ts';
import { replaced, trimmed } from './patterns.ts';
import { columnValue, type SourceColumn } from './relation.ts';
import { parsedTime, type TimeReaders, usualDate, usualTime } from './times.ts';

/** A requested column whose values are text, to be parsed by the embedded engine. */
export interface TextColumn {
  request: ColumnRequest;
  source: SourceColumn;
  /** The column's text, which is null where it is one of `null_values`. */
  value: Sql;
  zone: string;
}

export function withNullValues(value: Sql, { text: { null_values: nulls } }: ColumnRequest): Sql {
  return nulls?.length ? sql`case when ${value} not in (${list(nulls.map(text))}) then ${value} end` : value;
}

export function textOfColumn(request: ColumnRequest, source: SourceColumn, zone: string): TextColumn {
  const written = converted(columnValue(source), source.type ?? 'text', 'text', zone);
  // The number 7.0 is the key 7, however it was printed.
  const isNumberKey = request.role === 'key' && source.isNumber;
  const value = isNumberKey
    ? sql`case when ${isNumberKey} and contains(${written}, '.0') then ${replaced(written, [String.raw`\.0+$`, ''])} else ${written} end`
    : written;
  return { request, source, value: withNullValues(value, request), zone };
}

/** The type that the column is stored or declared as, if it has one. */
export function knownType({ type }: ColumnRequest): ColumnType | undefined {
  return type === 'unknown' ? undefined : type;
}

export function notationOf({ request, source }: TextColumn, type?: ColumnType, isGuess = false): Notation {
  return {
    mark: request.text.decimal,
    isLenient: Boolean(request.declared) || request.role === 'sequence',
    isNumber: source.isNumber,
    excluded: excludedFrom(type, { isNew: !knownType(request), isGuess }),
  };
}

export function expectsTimes({ request }: TextColumn): boolean {
  return request.role === 'time' || isTime(request.type ?? 'unknown');
}

/**
 * The local time in a zone. When the clocks go back an hour is repeated, and a local time in it is read as the later
 * instant. So the result is null for an instant in the earlier of the two hours.
 */
export function exactWallClock(timestamptz: Sql, zone: string): Sql {
  const shown = wallClock(timestamptz, zone);
  const canRepeat = zone !== 'UTC' && hasDaylightSaving(zone);
  return canRepeat ? sql`case when ${zoned(shown, zone)} = ${timestamptz} then ${shown} end` : shown;
}

function timeReaders(type: 'timestamp' | 'timestamptz', zone: string): TimeReaders {
  // Converting by way of microseconds is far faster than a zone conversion, which only infinite times need.
  const moment = (time: Sql) => sql`coalesce(make_timestamptz(epoch_us(${time})), ${zoned(time, 'UTC')})`;
  if (type === 'timestamptz')
    return { local: (time) => (zone === 'UTC' ? moment(time) : zoned(time, zone)), utc: moment };
  return { local: (time) => time, utc: (time) => (zone === 'UTC' ? time : exactWallClock(moment(time), zone)) };
}

function timeIn(column: TextColumn, type: 'timestamp' | 'timestamptz'): Sql {
  return parsedTime(column.value, column.request.text, expectsTimes(column), timeReaders(type, column.zone));
}

function dateOf(timestamp: Sql): Sql {
  return sql`list_transform([${timestamp}],
    lambda moment: case when moment = date_trunc('day', moment) then cast(moment as date) end)[1]`;
}

function parsedBoolean({ value, request }: TextColumn): Sql {
  const [yes, no] =
    request.type === 'boolean' ? [sql`, 't', 'yes', 'y', '1'`, sql`, 'f', 'no', 'n', '0'`] : [nothing, nothing];
  const word = sql`lower(${trimmed(value)})`;
  return sql`case when ${word} in ('true' ${yes}) then true when ${word} in ('false' ${no}) then false end`;
}

function parsedJson({ value, source, zone }: TextColumn): Sql {
  const document = sql`case when ${value} is not null then ${source.asJson ?? value} end`;
  // The engine's own check lets NaN and trailing commas through.
  const outsideStrings = sql`regexp_replace(${document}, ${text(String.raw`"(?:[^"\\]|\\.)*"`)}, '0', 'g')`;
  const isJson = sql`json_valid(${document}) and not regexp_matches(${outsideStrings}, ${text(String.raw`(?i)nan|inf|,\s*[]}]`)})`;
  return sql`case when ${isJson} then ${converted(document, 'text', 'json', zone)} end`;
}

/** A much faster `parsed` that knows only the forms that programs write. Returns undefined if the type has no fast parser. */
export function parsedIfUsual(column: TextColumn, type: ColumnType): Sql | undefined {
  const { value, request, zone } = column;
  if (type === 'integer' || isDecimal(type)) return usualExact(value, type, notationOf(column));
  if (type === 'float') return usualFloat(value, notationOf(column));
  if (type === 'boolean') {
    return sql`case when ${value} in ('true', 'True', 'TRUE') then true when ${value} in ('false', 'False', 'FALSE') then false end`;
  }
  if (!isTime(type) || request.text.date_format || request.text.time_unit) return undefined;
  return type === 'date' ? usualDate(value) : usualTime(value, timeReaders(type, zone));
}

/** The value as `type`, or null where that would lose something. `isGuess` says that the first rows chose the type. */
export function parsed(column: TextColumn, type: ColumnType, isGuess = false): Sql {
  const { value, request } = column;
  if (type === 'integer' && request.role === 'key' && !request.declared) return plainInteger(value);
  if (type === 'integer' || isDecimal(type)) return parsedExact(value, type, notationOf(column, type, isGuess));
  switch (type) {
    case 'text':
      return value;
    case 'unknown':
      return nullOf(type);
    case 'float':
      return parsedFloat(value, notationOf(column), Boolean(request.declared));
    case 'boolean':
      return parsedBoolean(column);
    case 'date':
      return dateOf(timeIn(column, 'timestamp'));
    case 'json':
      return parsedJson(column);
    case 'binary':
      return sql`case when regexp_full_match(${value}, ${text(String.raw`(?:\\x)?(?:[0-9a-fA-F]{2})*`)})
        then unhex(ltrim(${value}, ${text('\\x')})) end`;
    default:
      return timeIn(column, type);
  }
}

/** Whether the text counts as a value. Spaces count only in a column that has no type yet, and so may become text. */
export function isFilled({ value }: TextColumn, type: ColumnType): Sql {
  return type === 'unknown' ? sql`${value} is not null` : sql`${trimmed(value)} <> ''`;
}
