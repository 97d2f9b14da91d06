import { type Column, type Definition, keyOf, valuesOf } from '../model/definition.ts';
import { RirekiError, required } from '../model/errors.ts';
import { sameColumn } from '../model/headers.ts';
import { isTime } from '../model/types.ts';
import { converted } from '../sql/expressions.ts';
import { allOf, raw, type Sql, sql } from '../sql/fragment.ts';
import type { Typed } from './keys.ts';

/** The columns that hold a table's effective dates. Without `to`, a period lasts until the next one starts. */
export interface Period {
  from: Column;
  to?: Column;
}

export function periodOf(definition: Definition): Period {
  const { name, settings } = definition;
  if (!settings.effective) {
    throw new RirekiError(
      'usage',
      `${name} has no effective dates. Name their columns under effective: in the config.`,
    );
  }
  const endName = settings.effective.to;
  const from = required(keyOf(definition).at(-1), 'a key');
  const to =
    endName === undefined
      ? undefined
      : valuesOf(definition).find((column) => sameColumn(definition.settings, column.name, endName));
  if (endName !== undefined && !to) {
    throw new RirekiError('definition', `${name}: effective.to names ${endName}, which is not tracked. Track it.`);
  }
  const other = [from, to].find((column) => column && column.type !== 'unknown' && !isTime(column.type));
  if (!other) return { from, to };
  throw new RirekiError(
    'definition',
    `${name}: the effective date ${other.name} is ${other.type}, not a date or a time. Declare its type under columns.`,
  );
}

/** Whether the period of the row `alias` includes `day`. A null start or end leaves that side open. */
export function periodHolds({ from, to }: Period, alias: string, day: Typed, zone: string): Sql {
  const bound = ({ slot, type }: Column, comparison: Sql) => {
    const common = [type, day.type].includes('timestamptz') ? 'timestamptz' : 'timestamp';
    const column = raw(`${alias}.${slot}`);
    const [left, right] = [converted(column, type, common, zone), converted(day.value, day.type, common, zone)];
    return sql`(${column} is null or ${left} ${comparison} ${right})`;
  };
  return allOf([bound(from, sql`<=`), ...(to ? [bound(to, sql`>`)] : [])]);
}

/** Orders periods by their start, latest first. A period with no start comes last. */
export function latestFirst(start: Sql): Sql {
  return sql`${start} desc nulls last`;
}
