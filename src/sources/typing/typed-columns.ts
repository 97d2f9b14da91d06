/** Columns that have a type at their source, and are converted where they are without being parsed. */
import { required } from '../../model/errors.ts';
import { type ColumnType, isDecimal, isNumber, isTime } from '../../model/types.ts';
import { converted, countIf, nullOf } from '../../sql/expressions.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { allRows, oneRow } from '../../sql/results.ts';
import type { ColumnRequest } from '../delivery.ts';
import { type Conversion, conversionOf } from './conversion.ts';
import { knownType, type TextColumn, textOfColumn, withNullValues } from './parsing.ts';
import { badColumn, badValue } from './refusals.ts';
import { columnValue, type Relation, type SourceColumn } from './relation.ts';

export interface TypedColumn {
  request: ColumnRequest;
  source: SourceColumn;
  conversion: Conversion;
  /** Whether the column is refused as a whole, not for one of its values. */
  isMismatch?: boolean;
}

/** Whether to convert by way of text, which lets a decimal widen to fit a float's digits, and has JSON checked. */
function isBetterParsed(from: ColumnType, request: ColumnRequest): boolean {
  const to = knownType(request) ?? 'unknown';
  return (from === 'float' && (to === 'integer' || isDecimal(to))) || (from === 'text' && to === 'json');
}

/** Decides whether a column is converted as it is typed, or parsed as text. */
export function planColumn(relation: Relation, request: ColumnRequest, zone: string): TypedColumn | TextColumn {
  const source = required(relation.columns[request.header], 'a requested column');
  const from = source.type;
  if (!from) throw badColumn(relation.name, request, source.nativeType);
  const to = knownType(request);
  const value = from === 'text' ? withNullValues(columnValue(source), request) : columnValue(source);
  if (source.infers) return textOfColumn(request, source, zone);
  const conversion = conversionOf(value, from, request, zone);
  if (relation.home.scratch && (!conversion || isBetterParsed(from, request))) {
    return textOfColumn(request, isNumber(from) ? { ...source, isNumber: sql`true` } : source, zone);
  }
  if (conversion) return { request, source, conversion };
  if (request.role === 'key' && to === 'integer' && !request.declared) {
    return { request, source, conversion: { type: 'text', value: converted(value, from, 'text', zone) } };
  }
  const type = to ?? (request.role === 'time' ? 'timestamp' : 'integer');
  const empty = { type, value: nullOf(type), loses: sql`${value} is not null` };
  return { request, source, conversion: empty, isMismatch: true };
}

/** Leaves a new column without a type if it is empty, since the type that the file's writer gave it is only a guess. */
export function unlessEmpty(column: TypedColumn): TypedColumn {
  const { request, source } = column;
  const isAsAsked = request.role === 'time' && isTime(source.type ?? 'unknown');
  if (knownType(request) || source.type === 'unknown' || isAsAsked) return column;
  const loses = sql`${columnValue(column.source)} is not null`;
  return { ...column, conversion: { type: 'unknown', value: nullOf('unknown'), loses, otherwise: column.conversion } };
}

async function refusal(relation: Relation, { request, source, conversion, isMismatch }: TypedColumn, zone: string) {
  if (isMismatch) return badColumn(relation.name, request, source.nativeType, conversion.type);
  const written = converted(columnValue(source), source.type ?? 'text', 'text', zone);
  const [row] = await allRows(
    relation.home,
    sql`select ${written} as written from (${relation.rows}) as delivered where ${conversion.loses ?? sql`true`} limit 1`,
  );
  const value = String(row?.written);
  const place = (await relation.locate?.(request.header, value)) ?? relation.name;
  return badValue(place, request, source.type === 'timestamptz' ? `${value}Z` : value, conversion.type);
}

const FIRST_ROWS = 2048;

async function findLossy(relation: Relation, columns: TypedColumn[], rows: Sql): Promise<TypedColumn[]> {
  const doubtful = columns.filter(({ conversion }) => conversion.loses);
  if (!doubtful.length) return [];
  const counts = doubtful.map(({ conversion }, at) => sql`${countIf(conversion.loses as Sql)} as ${raw(`c${at}`)}`);
  const lost = await oneRow(relation.home, sql`select ${list(counts)} from (${rows}) as delivered`);
  return doubtful.filter((_, at) => Number(lost[`c${at}`]) > 0);
}

/** Finds the columns that have a value in their first rows, so that only the others need a scan to see if they are empty. */
export async function checkFirstRows(relation: Relation, columns: TypedColumn[]): Promise<void> {
  const maybeEmpty = columns.filter(({ conversion }) => conversion.type === 'unknown' && conversion.otherwise);
  const firstRows = sql`select * from (${relation.rows}) as delivered limit ${FIRST_ROWS}`;
  for (const column of await findLossy(relation, maybeEmpty, firstRows)) {
    column.conversion = column.conversion.otherwise ?? column.conversion;
  }
}

/** Gives each column its first conversion that changes no value, or refuses. Only a conversion that might is checked by a scan. */
export async function checkTyped(relation: Relation, columns: TypedColumn[], zone: string, rows = relation.rows) {
  const failed = await findLossy(relation, columns, rows);
  for (const column of failed) {
    if (!column.conversion.otherwise) throw await refusal(relation, column, zone);
    column.conversion = column.conversion.otherwise;
  }
  if (failed.length) await checkTyped(relation, failed, zone, rows);
}
