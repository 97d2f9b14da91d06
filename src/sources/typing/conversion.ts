/** Converts a column that already has a type, and says which rows the conversion would change. */
import {
  type ColumnType,
  digitsOf,
  type ExactType,
  isDecimal,
  isExact,
  isNumber,
  isTime,
  MAX_DIGITS,
  wholeDigitsOf,
  widened,
} from '../../model/types.ts';
import { hasDaylightSaving } from '../../model/zones.ts';
import { asText, cast, converted, literal } from '../../sql/expressions.ts';
import { type Sql, sql } from '../../sql/fragment.ts';
import type { ColumnRequest } from '../delivery.ts';
import { exactWallClock, knownType } from './parsing.ts';

/** How a typed column becomes the requested one, in SQL that every engine runs. */
export interface Conversion {
  type: ColumnType;
  value: Sql;
  /** True of a row whose value the conversion would change. Undefined if that cannot happen. */
  loses?: Sql;
  /** The conversion to try next if a value would be changed. */
  otherwise?: Conversion;
}

function holds(to: ExactType, from: ExactType): boolean {
  const room = to === 'integer' ? wholeDigitsOf(to) - 1 : wholeDigitsOf(to);
  return wholeDigitsOf(from) <= room && digitsOf(from).scale <= digitsOf(to).scale;
}

function exactToExact(value: Sql, from: ExactType, to: ExactType): Conversion {
  const conversion = { type: to, value: cast(value, to) };
  if (holds(to, from)) return conversion;
  const highest = to === 'integer' ? '9223372036854775807' : `${'9'.repeat(wholeDigitsOf(to)) || 0}`;
  const { scale } = digitsOf(to);
  const losses = [
    ...(highest.length > wholeDigitsOf(from) || (to !== 'integer' && wholeDigitsOf(to) >= wholeDigitsOf(from))
      ? []
      : [sql`floor(abs(${value})) > ${literal(highest, from)}`]),
    ...(digitsOf(from).scale > scale ? [sql`round(${value}, ${scale}) <> ${value}`] : []),
  ];
  return { ...conversion, loses: losses.reduce((a, b) => sql`${a} or ${b}`, sql`false`) };
}

function toFloat(value: Sql, from: ExactType, isDeclared: boolean): Conversion {
  const written = asText(value, from);
  const float = converted(value, from, 'float', 'UTC');
  const isSafe = isDeclared || digitsOf(from).precision <= 15;
  const digits = sql`length(replace(replace(${written}, '.', ''), '-', ''))`;
  const loses = sql`${digits} > 15 and ${asText(float, 'float')} <> ${written}`;
  return { type: 'float', value: float, loses: isSafe ? undefined : loses };
}

function floatToExact(value: Sql, to: ExactType): Conversion {
  const limit = literal(`1e${to === 'integer' ? 18 : wholeDigitsOf(to)}`, 'float');
  const exact = cast(asText(value, 'float'), to === 'integer' ? `decimal(${MAX_DIGITS},0)` : to);
  const isKept = sql`case when abs(${value}) < ${limit} then ${cast(cast(exact, 'text'), 'float')} = ${value} else false end`;
  return { type: to, value: cast(exact, to), loses: sql`${value} is not null and not ${isKept}` };
}

function timeToTime(value: Sql, from: ColumnType, to: ColumnType, zone: string): Conversion {
  const conversion = { type: to, value: converted(value, from, to, zone) };
  if (to === 'date') return { ...conversion, loses: sql`${converted(conversion.value, to, from, zone)} <> ${value}` };
  const mayRepeat = from === 'timestamptz' && zone !== 'UTC' && hasDaylightSaving(zone);
  if (!mayRepeat) return conversion;
  return { ...conversion, loses: sql`${value} is not null and ${exactWallClock(value, zone)} is null` };
}

function exactly(value: Sql, from: ColumnType, to: ColumnType, request: ColumnRequest, zone: string) {
  if (from === to || from === 'unknown' || to === 'text') return { type: to, value: converted(value, from, to, zone) };
  if (isExact(from) && isExact(to)) return exactToExact(value, from, to);
  if (isExact(from) && to === 'float') return toFloat(value, from, Boolean(request.declared));
  if (from === 'float' && isExact(to)) return floatToExact(value, to);
  if (isTime(from) && isTime(to)) return timeToTime(value, from, to, zone);
  if (to === 'json' && (from === 'text' || from === 'boolean' || isExact(from))) {
    return { type: to, value: converted(value, from, to, zone) };
  }
  if (from === 'integer' && to === 'boolean') {
    return { type: to, value: sql`(${value} = 1)`, loses: sql`${value} not in (0, 1)` };
  }
  if (from === 'boolean' && isExact(to)) {
    return { type: to, value: cast(sql`case when ${value} then 1 when not ${value} then 0 end`, to) };
  }
  return undefined;
}

/** The type that a new column takes in its role. Undefined if its values must be parsed to tell. */
function newType(from: ColumnType, { role }: ColumnRequest): ColumnType | undefined {
  if (role === 'value' || from === 'unknown') return from;
  if (role === 'time') return isTime(from) ? from : undefined;
  if (role === 'sequence') return isNumber(from) || isTime(from) ? from : undefined;
  if (from === 'float' || (isDecimal(from) && digitsOf(from).scale === 0)) return 'integer';
  return from === 'json' ? 'text' : from;
}

/** Converts a typed column to the requested type or a wider one. Returns undefined if its text must be parsed instead. */
export function conversionOf(
  value: Sql,
  from: ColumnType,
  request: ColumnRequest,
  zone: string,
): Conversion | undefined {
  const type = knownType(request) ?? newType(from, request);
  if (!type) return undefined;
  const to = (target: ColumnType): Conversion | undefined => exactly(value, from, target, request, zone);
  const kept = to(type);
  if (request.declared || (kept && !kept.loses)) return kept;
  if (request.role === 'key') return type === 'integer' && kept ? { ...kept, otherwise: to('text') } : kept;
  const wider = widened(type, from);
  if (!kept || !wider || wider === type) return kept;
  // Widening once is cheaper than checking every delivery, but dates stay dates for as long as they can.
  return isExact(wider) ? to(wider) : { ...kept, otherwise: to(wider) };
}
