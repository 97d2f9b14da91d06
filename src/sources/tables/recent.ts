import { RirekiError } from '../../model/errors.ts';
import { findHeader } from '../../model/headers.ts';
import type { TableSettings } from '../../model/settings.ts';
import { DAY, type Instant, instantOf, later, parseDuration } from '../../model/time.ts';
import { type ColumnType, isNumber, isTime } from '../../model/types.ts';
import { asText, cast, fromInstant, instant, literal } from '../../sql/expressions.ts';
import { identifier, type Sql, sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { SourceWorkspace } from '../../sql/source.ts';
import type { Input, Reading } from '../delivery.ts';
import type { TableSource } from '../table.ts';
import type { TableRelation } from './copies.ts';

export interface Since {
  column: string;
  overlap?: string;
  settings: TableSettings;
}

/** The column that says how recent a row is. */
interface Marker {
  value: Sql;
  type: ColumnType;
}

function markerOf({ name, columns }: TableRelation<SourceWorkspace>, { column, overlap, settings }: Since): Marker {
  const headers = columns.map((each) => each.name);
  const found = columns[findHeader(headers, column, { settings, known: [] }) ?? -1];
  if (!found) {
    const remedy = `Its columns are: ${headers.join(', ')}.`;
    throw new RirekiError('not_found', `${name} has no column ${column}, which \`since\` names. ${remedy}`);
  }
  const type = found.holdsNumbers ? 'decimal(38,9)' : (found.type ?? 'text');
  const refuse = (need: string) =>
    new RirekiError(
      'bad_input',
      `${name}: ${column}, which \`since\` names, has the type ${found.nativeType}, but ${need}`,
    );
  if (!isTime(type) && !isNumber(type)) throw refuse('a time or a number is needed. Cast it in a `query`.');
  if (!isTime(type) && overlap !== undefined) throw refuse('`overlap` needs a time. Remove it, or name a time.');
  // The bare column, so that its index or its partitions can serve.
  return { value: identifier(found.name), type };
}

/** Where the next read starts. Rows at the mark are read again, since more may have come with the same value. */
function startOf(mark: string, type: ColumnType, overlap = '0s'): Sql {
  if (!isTime(type)) return literal(mark, type);
  const micros = BigInt(parseDuration(overlap, 'overlap')) * 1000n;
  if (type !== 'date') return literal(later(instantOf(mark), -micros), type);
  const wholeDays = ((micros + DAY - 1n) / DAY) * DAY;
  return literal(later(instantOf(mark), -wholeDays).slice(0, 10), type);
}

/** A row dated in the future must not carry the mark past changes that are still to come. */
function isMarkable({ value, type }: Marker, now: Instant | undefined, zone: string): Sql {
  if (!isTime(type) || !now) return sql`true`;
  const latest = cast(fromInstant(instant(now), type === 'timestamptz' ? type : 'timestamp', zone), type);
  return sql`${value} between ${literal('0100-01-01', type)} and ${latest}`;
}

/** A position is `{"updated_at":"2024-01-02 09:00:00"}`. Another column's, or a stream's, is no mark. */
function markIn(position: string | undefined, column: string): string | undefined {
  const prefix = `{${JSON.stringify(column)}:"`;
  return position?.startsWith(prefix) ? position.slice(prefix.length, -'"}'.length) : undefined;
}

/** A table or query of which only the rows since the last load's high-water mark are read. */
export function recentRows(since: Since, filtered: (filter: TableSource['filter']) => Input): Input {
  let mark: string | undefined;
  let next: string | undefined;

  // The new mark is read before the rows, so that even without a snapshot it is never ahead of them.
  async function filter(relation: TableRelation<SourceWorkspace>, { timezone }: Reading): Promise<Sql | undefined> {
    const marker = markerOf(relation, since);
    const { value, type } = marker;
    const isRecent = mark === undefined ? undefined : sql`${value} >= ${startOf(mark, type, since.overlap)}`;
    const { highest } = await oneRow(
      relation.home,
      sql`select ${asText(cast(sql`max(${value})`, type), type)} as highest from (${relation.rows}) as whole
          where ${isMarkable(marker, relation.snapshotTime, timezone)} and ${isRecent ?? sql`true`}`,
    );
    next = highest ?? mark;
    // Many tables fill such a column only at a row's first update.
    return isRecent && sql`(${isRecent} or ${value} is null)`;
  }

  return {
    ...filtered(filter),
    resumeFrom(position) {
      mark = markIn(position, since.column);
      return mark !== undefined;
    },
    position: () => (next === undefined ? undefined : JSON.stringify({ [since.column]: next })),
  };
}
