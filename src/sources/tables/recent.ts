/** The `since` setting: reads only the rows of a source table that are at or past the last load's high-water mark. */
import { RirekiError } from '../../model/errors.ts';
import { findHeader } from '../../model/headers.ts';
import type { TableSettings } from '../../model/settings.ts';
import { DAY, formatTime, type Instant, instantOf, later, parseDuration } from '../../model/time.ts';
import { type ColumnType, isNumber, isTime } from '../../model/types.ts';
import { asText, cast, literal } from '../../sql/expressions.ts';
import { identifier, type Sql, sql } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { SourceWorkspace } from '../../sql/source.ts';
import type { Input, Reading } from '../delivery.ts';
import type { TableSource } from '../table.ts';
import type { TableRelation } from './copies.ts';

const PLAIN_NUMBER = /^\d{1,15}(\.\d+)?$/;

export interface Since {
  column: string;
  /** How far before the high-water mark to start: a duration for a time, or a number for a number. */
  overlap?: string | number;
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
  const type = found.order?.type ?? (found.holdsNumbers ? 'decimal(38,9)' : (found.type ?? 'text'));
  const refuse = (need: string) =>
    new RirekiError(
      'bad_input',
      `${name}: ${column}, which \`since\` names, has the type ${found.nativeType}, but ${need}`,
    );
  if (!isTime(type) && !isNumber(type)) throw refuse('a time or a number is needed. Cast it in a `query`.');
  if (!isTime(type) && overlap !== undefined && !PLAIN_NUMBER.test(String(overlap).trim())) {
    throw refuse('`overlap` is a duration. For a number, give it as a number, such as 1000.');
  }
  // The column is used without a cast, so that the source can use its index or prune its partitions.
  const value = identifier(found.name);
  return { value: found.order?.of(value) ?? value, type };
}

/** This is a warning and not an error, because a config written for release 0.1 could not set one. */
function missingOverlap(source: string, { column }: Since): string {
  return (
    `${source}: \`since: ${column}\` has no \`overlap\`, so a row that commits after one with a higher ${column} will be missed. ` +
    `Set \`overlap\` to more than ${column} can grow during one transaction, such as 1000, or to 0 if rows always commit in order.`
  );
}

/** Where the next read starts. Rows at the mark are read again, since more may have come with the same value. */
function startOf(mark: string, type: ColumnType, overlap: string | number = 0): Sql {
  if (!isTime(type)) return sql`${literal(mark, type)} - ${Math.ceil(Number(overlap))}`;
  const micros = BigInt(parseDuration(overlap, 'overlap')) * 1000n;
  if (type !== 'date') return literal(later(instantOf(mark), -micros), type);
  const wholeDays = ((micros + DAY - 1n) / DAY) * DAY;
  return literal(later(instantOf(mark), -wholeDays).slice(0, 10), type);
}

/** Which rows may set the mark. One dated in the future would move it past changes that are still to come. */
function isMarkable({ value, type }: Marker, now: Instant | undefined, zone: string): Sql {
  if (!isTime(type) || !now) return sql`true`;
  // The local time is worked out here, because not every source knows the zones.
  const local = formatTime(now, type === 'timestamptz' ? 'UTC' : zone);
  const latest = literal(type === 'date' ? local.slice(0, 10) : local, type);
  return sql`${value} between ${literal('0100-01-01', type)} and ${latest}`;
}

/** The mark in a stored position such as `{"updated_at":"2024-01-02 09:00:00"}`, unless that is for another column. */
function markIn(position: string | undefined, column: string): string | undefined {
  const prefix = `{${JSON.stringify(column)}:"`;
  return position?.startsWith(prefix) ? position.slice(prefix.length, -'"}'.length) : undefined;
}

/** A table or query of which only the rows since the last load's high-water mark are read. */
export function recentRows(since: Since, filtered: (filter: TableSource['filter']) => Input): Input {
  let mark: string | undefined;
  let next: string | undefined;

  // The new mark is read before the rows, so that even without a snapshot it is never ahead of them.
  async function filter(
    relation: TableRelation<SourceWorkspace>,
    { timezone, notice }: Reading,
  ): Promise<Sql | undefined> {
    const marker = markerOf(relation, since);
    const { value, type } = marker;
    if (!isTime(type) && since.overlap === undefined) notice(missingOverlap(relation.name, since));
    const isRecent = mark === undefined ? undefined : sql`${value} >= ${startOf(mark, type, since.overlap)}`;
    const { highest } = await oneRow(
      relation.home,
      sql`select ${asText(cast(sql`max(${value})`, type), type)} as highest from (${relation.rows}) as whole
          where ${isMarkable(marker, relation.snapshotTime, timezone)} and ${isRecent ?? sql`true`}`,
    );
    next = highest ?? mark;
    // Rows with no value are always read, because many tables leave the column null until a row's first update.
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
