import { formatTime, instantOf, toMicros } from '../../../model/time.ts';
import { type Cell, digitsOf, isDecimal, type NamedType, type StoredType } from '../../../model/types.ts';
import { offsetAt } from '../../../model/zones.ts';

export interface ShownColumn extends NamedType {
  role?: 'key' | 'value' | 'rate';
}

/** Some rows of a result, as text. A result has at least one batch, so that an empty one still has columns. */
export interface Batch {
  columns: ShownColumn[];
  rows: Cell[][];
}

/** A batch with the zone that its zone-less times are in, and in which its zone-aware ones are shown. */
export interface ZonedBatch extends Batch {
  zone: string;
}

const ORDINARY_TIME = /^(?!0000|0001-01-01|9999-12-31)\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?$/;
const REMEMBERED_DAYS = 100_000;

/** Turns a time in UTC into the zone's local time. Looking up an offset is slow, so each day's is remembered. */
function zoneFormatter(zone: string): (cell: string) => string {
  if (zone === 'UTC') return (cell) => (cell.endsWith('infinity') ? cell : `${cell}+00:00`);
  const days = new Map<string, { milliseconds: number; suffix: string } | null>();
  function steadyOffset(day: string) {
    const start = instantOf(day);
    const ahead = offsetAt(toMicros(start), zone);
    if (ahead !== offsetAt(toMicros(instantOf(`${day} 23:59:59`)), zone)) return null;
    return { milliseconds: Number(ahead / 1000n), suffix: formatTime(start, zone, { offset: true }).slice(19) };
  }
  return (cell) => {
    if (!ORDINARY_TIME.test(cell)) return cell.endsWith('infinity') ? cell : `${cell}+00:00`;
    const day = cell.slice(0, 10);
    if (days.size > REMEMBERED_DAYS) days.clear();
    if (!days.has(day)) days.set(day, steadyOffset(day));
    const offset = days.get(day);
    if (!offset) return formatTime(instantOf(cell), zone, { offset: true });
    const shown = new Date(Date.parse(`${day}T${cell.slice(11, 19)}Z`) + offset.milliseconds).toISOString();
    return `${shown.slice(0, 10)} ${shown.slice(11, 19)}${cell.slice(19)}${offset.suffix}`;
  };
}

/** Some engines drop a decimal's trailing zeros, and some keep more than its type has. */
function withScale(cell: string, scale: number): string {
  const [whole = '', fraction = ''] = cell.split('.');
  if (fraction.length === scale || !/^-?\d+$/.test(whole)) return cell;
  const digits = fraction.replace(/0+$/, '').padEnd(scale, '0');
  return digits ? `${whole}.${digits}` : whole;
}

/** What turns an engine's text for a value into the text that users see, where the two differ. */
export function cellFormatter(type: StoredType, zone: string): ((cell: string) => string) | undefined {
  if (!isDecimal(type)) return type === 'timestamptz' ? zoneFormatter(zone) : undefined;
  const { scale } = digitsOf(type);
  return (cell) => withScale(cell, scale);
}

/** The same batches as users see them: zone-aware times in the local time of `zone`, and decimals at their scale. */
export async function* shownIn(zone: string, batches: AsyncIterable<Batch> | Iterable<Batch>): AsyncIterable<Batch> {
  let formatters: ReturnType<typeof cellFormatter>[] | undefined;
  const shown = (row: Cell[]) => row.map((cell, at) => (cell === null ? null : (formatters?.[at]?.(cell) ?? cell)));
  for await (const { columns, rows } of batches) {
    formatters ??= columns.map(({ type }) => cellFormatter(type, zone));
    yield { columns, rows: formatters.some(Boolean) ? rows.map(shown) : rows };
  }
}
