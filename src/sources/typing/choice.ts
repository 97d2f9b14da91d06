/** Chooses a column's type from the shapes of its texts. */
import { type ColumnType, decimal, digitsOf, isDecimal, isTime, MAX_DIGITS, widened } from '../../model/types.ts';
import { hasDaylightSaving } from '../../model/zones.ts';
import { SHORT_DIGITS } from './numbers.ts';
import { knownType, type TextColumn } from './parsing.ts';
import { type ColumnShapes, NUMBERS, only, TIMES } from './shapes.ts';

/** A decimal's scale grows in these steps, so that its table is seldom rewritten. The last holds a float's digits. */
const SCALES = [2, 4, 6, 9, 20];
const SPARE_WHOLE_DIGITS = 3;
/** The scale of a new column whose source calls it a decimal of no particular size. BigQuery's NUMERIC has the same. */
const UNSIZED_SCALE = 9;

/** A decimal that holds numbers of these sizes with room to spare, if 38 digits can. */
export function roomyDecimal(whole: number, scale: number): ColumnType | undefined {
  if (whole + scale > MAX_DIGITS) return undefined;
  const roomy = scale === 0 && whole > SHORT_DIGITS ? 0 : (SCALES.find((step) => step >= scale) ?? scale);
  const chosen = Math.min(roomy, MAX_DIGITS - whole);
  return decimal(whole + SPARE_WHOLE_DIGITS + chosen <= SHORT_DIGITS ? SHORT_DIGITS : MAX_DIGITS, chosen);
}

/**
 * The type of a new column that is a decimal of no declared size at its source, such as PostgreSQL's `numeric`. Today's
 * values say little about tomorrow's, and widening rewrites tables on which users may have built views.
 */
export function unsizedDecimal(whole: number, scale: number): ColumnType | undefined {
  if (whole + scale > MAX_DIGITS) return undefined;
  const roomy = SCALES.find((step) => step >= Math.max(scale, UNSIZED_SCALE)) ?? scale;
  return decimal(MAX_DIGITS, Math.min(roomy, MAX_DIGITS - whole));
}

function timeType({ request, zone }: TextColumn, found: ColumnShapes): ColumnType {
  if (!found.shapes.has('moment')) return only(found, 'date', 'far date') ? 'date' : 'timestamp';
  // The table's time is converted to UTC, so it needs its offset in any zone that has ever repeated an hour.
  const needsZone = zone !== 'UTC' && (request.role === 'time' || hasDaylightSaving(zone));
  return needsZone ? 'timestamptz' : 'timestamp';
}

function exactType(found: ColumnShapes): ColumnType | undefined {
  return only(found, 'integer', 'whole', 'plus') ? 'integer' : roomyDecimal(found.whole, found.scale);
}

const areTimes = (found: ColumnShapes) => only(found, ...TIMES) && !only(found, 'far date');

/** `+81` is an amount only beside a negative number or one with a decimal mark. */
function areNumbers(found: ColumnShapes): boolean {
  const { shapes, hasNegative } = found;
  return (
    only(found, ...NUMBERS) && (!shapes.has('plus') || hasNegative || shapes.has('round') || shapes.has('fraction'))
  );
}

function newKeyType(column: TextColumn, found: ColumnShapes): ColumnType {
  const { request, source } = column;
  if (!source.infers) return 'text';
  if (request.text.date_format && areTimes(found)) return timeType(column, found);
  if (found.shapes.has('blank')) return 'text';
  // A row of totals and the key `7.0` both fail as integers, and are then refused with a message of their own.
  const hasIntegers = found.shapes.has('integer') || found.shapes.has('round');
  if (source.infers === 'anything' && hasIntegers && only(found, 'integer', 'round', 'total')) return 'integer';
  return areTimes(found) && only(found, 'date', 'far date') ? 'date' : 'text';
}

function newValueType(column: TextColumn, found: ColumnShapes): ColumnType {
  const { source } = column;
  if (source.infers && areTimes(found)) return timeType(column, found);
  if (source.infers !== 'anything') return 'text';
  if (only(found, 'boolean')) return 'boolean';
  if (areNumbers(found)) {
    const exact = source.isUnsizedDecimal ? unsizedDecimal(found.whole, found.scale) : exactType(found);
    if (exact) return exact;
    if (found.looksLikeFloats) return 'float';
  }
  return source.nativeType === 'number' ? 'float' : 'text';
}

function newType(column: TextColumn, found: ColumnShapes): ColumnType {
  const { role } = column.request;
  if (!found.shapes.size) {
    const isNewDecimal = role === 'value' && column.source.isUnsizedDecimal && !column.request.type;
    return (isNewDecimal && unsizedDecimal(0, 0)) || 'unknown';
  }
  if (role === 'time') return timeType(column, found);
  if (role === 'sequence') return areTimes(found) ? timeType(column, found) : (exactType(found) ?? 'integer');
  if (only(found)) return 'text';
  return role === 'key' ? newKeyType(column, found) : newValueType(column, found);
}

function widenedNumber(type: ColumnType, found: ColumnShapes): ColumnType {
  if (type !== 'integer' && !isDecimal(type)) return type;
  const { precision, scale } = digitsOf(type);
  const isEnough =
    type === 'integer' ? !found.shapes.has('fraction') : found.scale <= scale && found.whole <= precision - scale;
  if (isEnough) return type;
  const needed = roomyDecimal(found.whole, Math.max(found.scale, scale));
  return (needed && widened(type, needed)) ?? type;
}

/** Whether the column's type depends on its texts: it has none yet, or one that may widen. */
export function dependsOnTexts({ request }: TextColumn): boolean {
  const type = knownType(request);
  if (!type) return true;
  if (request.declared) return false;
  return type === 'integer' || isDecimal(type) || (type === 'date' && request.role !== 'key');
}

/** The type that the texts need. If none fits them all, parsing as the returned type fails at a text that the refusal then shows. */
export function chosenType(column: TextColumn, found: ColumnShapes): ColumnType {
  const type = knownType(column.request);
  if (!type) return newType(column, found);
  if (isTime(type)) return found.shapes.has('time') || found.shapes.has('moment') ? timeType(column, found) : type;
  if (column.request.role !== 'key' || type !== 'integer') return widenedNumber(type, found);
  // If the key became text, `7.0` would be a new key and `7` a removed one, and a report's total would be a row.
  return found.shapes.has('round') || only(found, 'integer', 'whole', 'total') ? type : 'text';
}

/** Whether every text would be a date, or every text a number, if a setting said how to read it. */
export function needsSetting({ request, source }: TextColumn, found: ColumnShapes): boolean {
  if (knownType(request) || !source.infers || found.unclear === undefined) return false;
  const mayBeNumber = request.role !== 'key' && source.infers === 'anything';
  return only(found, 'unclear date', ...TIMES) || (mayBeNumber && only(found, 'unclear number', ...NUMBERS));
}

/**
 * Whether the first rows are too little to guess a new column's type from. A wrong guess is found out when a later text
 * fails to parse, so this is true where none would fail: `text` takes anything, and `float` takes `007`.
 */
export function needsAllRows(column: TextColumn, sample: ColumnShapes): boolean {
  if (!sample.shapes.size) return false;
  const isWaiting = only(sample, 'far date') || (sample.shapes.has('plus') && only(sample, 'integer', 'whole', 'plus'));
  const isFloat = column.source.nativeType !== 'number' && chosenType(column, sample) === 'float';
  return isWaiting || isFloat || needsSetting(column, sample);
}
