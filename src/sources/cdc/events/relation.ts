import { sameColumn } from '../../../model/headers.ts';
import type { TableSettings, TimeUnit } from '../../../model/settings.ts';
import { type ColumnType, isTime } from '../../../model/types.ts';
import { cast, converted } from '../../../sql/expressions.ts';
import { raw, type Sql, sql, text } from '../../../sql/fragment.ts';
import { allRows } from '../../../sql/results.ts';
import type { Delivery, Reading } from '../../delivery.ts';
import { typedDelivery } from '../../typing/index.ts';
import type { Relation, SourceColumn } from '../../typing/relation.ts';
import type { EventColumn } from './columns.ts';
import type { Events } from './events.ts';
import { DELETED, expectationsOf, SEQUENCE, type Target, TIME } from './target.ts';

const EVENT_TIME = sql`make_timestamptz(micros)`;
const IN_UNITS: Record<TimeUnit, Sql> = {
  s: sql`micros // 1000000`,
  ms: sql`micros // 1000`,
  us: sql`micros`,
  ns: sql`micros * 1000`,
};

/**
 * Names the columns for time, sequence and deletion. A database's log supplies all three, but plain rows may have
 * columns of their own.
 */
export function impliedSettings({ followsLog, sequenceType }: Events, given: TableSettings): TableSettings {
  const isOurs = (setting: unknown, ours: string) => followsLog || setting === undefined || setting === ours;
  return {
    delivery: 'changes',
    ...(isOurs(given.time, TIME) && { time: TIME }),
    ...(isOurs(given.sequence, SEQUENCE) && { sequence: SEQUENCE }),
    ...(isOurs(given.deleted, DELETED) && { deleted: DELETED }),
    ...(sequenceType === 'text' && { columns: { [SEQUENCE]: 'text' } }),
  };
}

function typed(name: string, type: ColumnType, value: Sql): SourceColumn {
  return { name, field: 'place', nativeType: type, type, read: () => value };
}

interface Parts {
  events: Events;
  /** A work table, or a query in parentheses, with a column `v0`, `v1`, … for each of `columns`. */
  rows: Sql;
  columns: EventColumn[];
  source: string;
  target: Target;
  implied: TableSettings;
}

/** A tombstone has no row, so the table's own time column gets the message's timestamp, in that column's format. */
function tombstoneTime({ name, type, isString }: EventColumn, target: Target): Sql {
  if (type && isTime(type)) return converted(EVENT_TIME, 'timestamptz', type, target.settings.timezone ?? 'UTC');
  const unit = expectationsOf(target, name).timeUnit ?? target.settings.time_unit;
  if (unit && !isString) return cast(IN_UNITS[unit], type ?? 'text');
  return sql`strftime(make_timestamp(micros), '%Y-%m-%dT%H:%M:%S.%fZ')`;
}

function sourceColumn(column: EventColumn, at: number, { target, implied }: Parts): SourceColumn {
  const { name, type, isString, isUnsizedDecimal } = column;
  const { time } = target.settings;
  const isOwnTime = !implied.time && time !== undefined && sameColumn(target.settings, time, name);
  const stored = raw(`v${at}`);
  const value = isOwnTime ? sql`case when is_deleted then ${tombstoneTime(column, target)} else ${stored} end` : stored;
  if (type === 'json') return typed(name, type, converted(cast(value, 'text'), 'text', 'json', 'UTC'));
  if (type) return typed(name, type, value);
  if (isString) return { ...typed(name, 'text', value), infers: 'times' };
  return {
    ...typed(name, 'text', value),
    // With too many digits, a decimal stays text, whereas a JSON number becomes a float.
    nativeType: isUnsizedDecimal ? 'decimal' : 'number',
    infers: 'anything',
    isNumber: sql`true`,
    isUnsizedDecimal,
  };
}

export function relationOf(parts: Parts): Relation {
  const { events, rows, columns, source, implied } = parts;
  const own = [
    ...(implied.time ? [typed(TIME, 'timestamptz', EVENT_TIME)] : []),
    ...(implied.sequence ? [typed(SEQUENCE, events.sequenceType, cast(sql`sequence`, events.sequenceType))] : []),
    ...(implied.deleted ? [typed(DELETED, 'boolean', sql`is_deleted`)] : []),
  ];
  return {
    name: source,
    home: events.scratch,
    rows: sql`select * from ${rows}`,
    columns: [...columns.map((column, at) => sourceColumn(column, at, parts)), ...own],
    async locate(at, value) {
      if (at >= columns.length) return undefined;
      const [row] = await allRows(
        events.scratch,
        sql`select place from ${rows} where ${cast(raw(`v${at}`), 'text')} = ${text(value)} order by place limit 1`,
      );
      const [original] = row ? await events.originals([Number(row.place)]) : [];
      return original && `${source}, ${original.position}`;
    },
  };
}

/**
 * Wraps the rows as a delivery. Commit times are not reported as zone-aware, so that the table's zone decides
 * `time_type`.
 */
export function deliveryOf(relation: Relation, reading: Reading): Delivery {
  const delivery = typedDelivery(relation, reading);
  return {
    ...delivery,
    async select(requests) {
      const { rows, columns } = await delivery.select(requests);
      return {
        rows,
        columns: columns.map((column, at) => (requests[at]?.name === TIME ? { type: column.type } : column)),
      };
    },
  };
}
