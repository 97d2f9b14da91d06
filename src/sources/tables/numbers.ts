/** Chooses a type for a source's numbers that have no declared size, such as PostgreSQL's bare `numeric`. */
import { type ColumnType, decimal, MAX_DIGITS } from '../../model/types.ts';
import { cast, countIf } from '../../sql/expressions.ts';
import { identifier, list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { ColumnRequest } from '../delivery.ts';
import { roomyDecimal, unsizedDecimal } from '../typing/choice.ts';
import { SHORT_DIGITS } from '../typing/numbers.ts';
import { knownType } from '../typing/parsing.ts';
import { columnValue } from '../typing/relation.ts';
import type { TableColumn, TableRelation } from './copies.ts';

/** The most digits that any value has before and after the point. `whole` is null if every value is null. */
interface Size {
  whole: number | null;
  scale: number;
  isFinite: boolean;
}

function measures(number: Sql, at: number): Sql {
  const point = sql`strpos(concat(${number}, '.'), '.')`;
  return sql`
    max(length(ltrim(substr(${number}, 1, ${point} - 1), '-0'))) as ${raw(`whole_${at}`)},
    max(length(${number}) - ${point}) as ${raw(`scale_${at}`)},
    ${countIf(sql`${number} in ('NaN', 'Infinity', '-Infinity')`)} as ${raw(`not_finite_${at}`)}`;
}

function unpadded(number: Sql): Sql {
  return sql`case when strpos(${number}, '.') > 0 then rtrim(rtrim(${number}, '0'), '.') else ${number} end`;
}

function holding({ whole, scale }: Size, requests: ColumnRequest[]): ColumnType | undefined {
  // A stored column that has only been empty waits for a value, so that its table is not rewritten for nothing.
  const takesType = (request: ColumnRequest) => (whole === null ? !request.type : !knownType(request));
  if (requests.every((request) => request.role === 'value' && takesType(request)))
    return unsizedDecimal(whole ?? 0, scale);
  const isKey = requests.some(({ role }) => role === 'key');
  if (whole === null) return 'unknown';
  if (scale > 0) return roomyDecimal(whole, scale);
  if (whole <= SHORT_DIGITS) return 'integer';
  return whole <= MAX_DIGITS && !isKey ? decimal(MAX_DIGITS, 0) : undefined;
}

/** Numbers that fit no decimal type stay text, which loses nothing, unless the user has declared the column a float. */
function sized(column: TableColumn, size: Size, requests: ColumnRequest[]): TableColumn {
  if (column.mayBeNaN && size.isFinite) return column;
  const exact = size.isFinite ? holding(size, requests) : undefined;
  const type = exact ?? (requests.some(({ type, declared }) => declared && type === 'float') ? 'float' : 'text');
  return { ...column, type, read: (value) => cast(column.mayBeNaN ? unpadded(value) : column.read(value), type) };
}

/** Gives each wanted column of numbers with no declared size the type that its values need. It costs one scan. */
export async function withSizedNumbers(relation: TableRelation, requests: ColumnRequest[]): Promise<TableRelation> {
  const requestsFor = (at: number) => requests.filter(({ header }) => header === at);
  const isOpen = (column: TableColumn, at: number) =>
    column.mayBeNaN
      ? requestsFor(at).length > 0
      : column.holdsNumbers && requestsFor(at).some(({ type }) => type !== 'text');
  const wanted = relation.columns.flatMap((column, at) =>
    isOpen(column, at) ? [measures(column.mayBeNaN ? identifier(String(column.field)) : columnValue(column), at)] : [],
  );
  if (!wanted.length) return relation;
  const found = await oneRow(relation.home, sql`select ${list(wanted)} from (${relation.rows}) as delivered`);
  const columns = relation.columns.map((column, at) => {
    if (!isOpen(column, at)) return column;
    const whole = found[`whole_${at}`];
    const size = {
      whole: whole ? Number(whole) : null,
      scale: Math.max(Number(found[`scale_${at}`]), 0),
      isFinite: found[`not_finite_${at}`] === '0',
    };
    return sized(column, size, requestsFor(at));
  });
  return { ...relation, columns };
}
