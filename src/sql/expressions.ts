import type { Instant } from '../model/time.ts';
import { type Cell, isExact, isTime, type StoredType } from '../model/types.ts';
import { raw, Sql, sql, text } from './fragment.ts';

export function cast(value: Sql, type: StoredType): Sql {
  return new Sql((dialect) => dialect.cast(value.render(dialect), type));
}

export function asText(value: Sql, type: StoredType): Sql {
  return new Sql((dialect) => dialect.asText(value.render(dialect), type));
}

export function containsPattern(value: Sql, pattern: string): Sql {
  return new Sql((dialect) => dialect.containsPattern(value.render(dialect), dialect.text(pattern)));
}

export function md5(value: Sql): Sql {
  return new Sql((dialect) => dialect.md5(value.render(dialect)));
}

export function sha256(value: Sql): Sql {
  return new Sql((dialect) => dialect.sha256(value.render(dialect)));
}

export function micros(timestamp: Sql): Sql {
  return new Sql((dialect) => dialect.micros(timestamp.render(dialect)));
}

export function zoned(timestamp: Sql, zone: string): Sql {
  return new Sql((dialect) => dialect.zoned(timestamp.render(dialect), zone));
}

export function wallClock(timestamptz: Sql, zone: string): Sql {
  return new Sql((dialect) => dialect.wallClock(timestamptz.render(dialect), zone));
}

export const clock = new Sql((dialect) => dialect.clock);

export function nullOf(type: StoredType): Sql {
  return cast(sql`null`, type);
}

export function literal(cell: Cell, type: StoredType): Sql {
  if (cell === null) return nullOf(type);
  if (type === 'text') return text(cell);
  if (type === 'binary') return new Sql((dialect) => dialect.bytes(dialect.text(cell)));
  if (type === 'timestamptz') return zoned(literal(cell, 'timestamp'), 'UTC');
  return converted(text(cell), 'text', type, 'UTC');
}

/** A literal for an instant. The vault stores its times without a zone, in UTC. */
export function instant(value: Instant | undefined): Sql {
  return literal(value ?? null, 'timestamp');
}

/**
 * Converts a value to another type, reading any zone-less time in `zone`. The caller must know that nothing is lost.
 */
export function converted(value: Sql, from: StoredType, to: StoredType, zone: string): Sql {
  if (from === to) return value;
  if (from === 'unknown') return nullOf(to);
  if (to === 'text') return asText(value, from);
  if (to === 'json') return new Sql((dialect) => dialect.json(asText(value, from).render(dialect)));
  // Every engine reads a number's text as the nearest float, but a direct cast from a decimal may miss it by a bit.
  if (to === 'float' && isExact(from)) return cast(asText(value, from), to);
  if (to === 'timestamptz' && isTime(from)) return zoned(converted(value, from, 'timestamp', zone), zone);
  if (from === 'timestamptz') return converted(wallClock(value, zone), 'timestamp', to, zone);
  return cast(value, to);
}

/** Converts a user's date or time to an instant as the vault stores it. */
export function toInstant(value: Sql, type: StoredType, zone: string): Sql {
  if (zone === 'UTC') return converted(value, type, 'timestamp', zone);
  return wallClock(converted(value, type, 'timestamptz', zone), 'UTC');
}

/** Converts an instant from the vault to a user's time type. */
export function fromInstant(value: Sql, type: 'timestamp' | 'timestamptz', zone: string): Sql {
  if (type === 'timestamp' && zone === 'UTC') return value;
  return converted(zoned(value, 'UTC'), 'timestamptz', type, zone);
}

/** Inequality under which null equals null, and NaN equals NaN. */
export function differs(a: Sql, b: Sql): Sql {
  return sql`(${a} is distinct from ${b})`;
}

/**
 * `in`, for a small subquery whose size the planner cannot estimate. It always costs one scan of the rows that it
 * filters.
 */
export function isAmongFew(value: Sql, query: Sql): Sql {
  const condition = sql`${value} in (${query})`;
  return new Sql((dialect) => (dialect.asFilter ?? String)(condition.render(dialect)));
}

export function countIf(condition: Sql): Sql {
  return sql`count(case when ${condition} then 1 end)`;
}

function anyValueOf(type: StoredType): Sql {
  if (isTime(type)) return literal('2000-01-01', type);
  return literal(type === 'boolean' ? 'false' : type === 'binary' ? '00' : '0', type);
}

/** The value with null replaced by a constant. It is what `matchesByEquality` compares, so an index must use it too. */
export function orAnyValue(value: Sql, type: StoredType): Sql {
  return sql`coalesce(${value}, ${anyValueOf(type)})`;
}

/** Equality under which null equals null, written with `=` alone. */
export function matchesByEquality(a: Sql, b: Sql, type: StoredType): Sql {
  return sql`${orAnyValue(a, type)} = ${orAnyValue(b, type)} and (${a} is null) = (${b} is null)`;
}

/** Equality under which null equals null, written so that the engine can use a hash join. */
export function matches(a: Sql, b: Sql, type: StoredType): Sql {
  const direct = sql`(${a} is not distinct from ${b})`;
  const hashable = matchesByEquality(a, b, type);
  return new Sql((dialect) => (dialect.capabilities.joinsOnNulls ? direct : hashable).render(dialect));
}

export function boolean(value: boolean): Sql {
  return raw(String(value));
}
