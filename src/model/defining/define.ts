import type { Column, Definition, HubDefinition } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { findHeader, namesOf, sameColumn, settingsOf } from '../headers.ts';
import { askedNames, keyNames, roleOf, satelliteOf } from '../roles.ts';
import { listOf, type TableSettings, type TimeType } from '../settings.ts';
import { formatTime, parseTime } from '../time.ts';
import { type ColumnType, isNumber, parseType, TYPE_NAMES, widened } from '../types.ts';
import { quoted } from '../words.ts';
import { hasDaylightSaving, zoneNamed } from '../zones.ts';
import { type Storable, storedNames } from './names.ts';
import { currentName, renamedColumns } from './renames.ts';

const DEFAULT_OPEN_END = '2999-12-31 23:59:59';

export function zoneOf({ timezone = 'UTC' }: TableSettings): string {
  const zone = zoneNamed(timezone);
  if (zone) return zone;
  throw new RirekiError('config', `timezone: ${quoted(timezone)} is no time zone. Write it as Asia/Tokyo or UTC.`);
}

export function declaredType(settings: TableSettings, name: string): ColumnType | undefined {
  const { type } = settingsOf(settings, name);
  const parsed = type === undefined ? undefined : parseType(type);
  if (parsed || type === undefined) return parsed;
  throw new RirekiError('config', `column ${name}: ${quoted(type)} is not a type. There are: ${TYPE_NAMES}.`);
}

export function timeTypeOf(settings: TableSettings, { zoneAware = false }): TimeType {
  return settings.time_type ?? (zoneAware || hasDaylightSaving(zoneOf(settings)) ? 'timestamptz' : 'timestamp');
}

/** The `valid_to` of a current version, as a cell of `timeType`. */
export function openEndOf(settings: TableSettings, timeType: TimeType): string | null {
  if (settings.open_end === null) return null;
  const written = settings.open_end ?? DEFAULT_OPEN_END;
  // West of Greenwich, the last day of 9999 ends in a year that engines cannot hold.
  const zone = timeType === 'timestamptz' && !written.startsWith('9999-12-31') ? zoneOf(settings) : 'UTC';
  return formatTime(parseTime(written, zone, 'open_end'), 'UTC');
}

/** The table's stored columns, followed by those that the settings or the headers add. A new one has the type `unknown`. */
export function columnsFor(
  settings: TableSettings,
  { stored, headers, storable }: { stored: Column[]; headers: string[]; storable: Storable },
): Column[] {
  const columns = renamedColumns(settings, stored, storable).map((column) => {
    const role = column.role === 'archived' ? (roleOf(settings, column.name) ?? 'archived') : column.role;
    return role === column.role
      ? column
      : { ...column, role, satellite: satelliteOf(settings, column.name), since: undefined };
  });
  const placeOf = (name: string) => findHeader(headers, name, { settings, known: columns.map((each) => each.name) });
  function add(written: string): void {
    const name = currentName(settings, written);
    const role = roleOf(settings, name);
    if (!role) return;
    const names = storedNames(name, { others: columns, settings, storable });
    const satellite = role === 'key' ? undefined : satelliteOf(settings, name);
    columns.push({ name, type: 'unknown', role, slot: `c${columns.length}`, ...names, satellite });
  }
  const isThere = (name: string) => columns.some((column) => sameColumn(settings, column.name, name));
  for (const name of [...keyNames(settings), ...listOf(settings.track)]) if (!isThere(name)) add(name);
  const placed = new Set(columns.map((column) => placeOf(column.name)));
  for (const [at, header] of headers.entries()) {
    if (placed.has(at)) continue;
    const name = isThere(header) ? header : (namesOf(settings, header)[0] ?? header);
    add(name);
    if (roleOf(settings, name)) placed.add(placeOf(name));
  }
  for (const name of askedNames(settings)) if (!isThere(name)) add(name);
  return columns;
}

/** The hub's key columns, with types that also hold this table's key. */
export function hubKeyFor(hub: HubDefinition | undefined, table: string, key: Pick<Column, 'vaultName' | 'type'>[]) {
  if (!hub) return key.map(({ vaultName, type }) => ({ name: vaultName, type }));
  if (hub.key.length !== key.length) {
    throw new RirekiError(
      'definition',
      `the key of the hub ${hub.name} is ${hub.key.map(({ name }) => name).join(', ')}, but ${table} gives it ${key.length} columns. Tables that share a hub need keys of the same length, in the same order.`,
    );
  }
  return hub.key.map((part, at) => {
    const types = [part.type, key[at]?.type ?? part.type] as const;
    const isExact = types[0] === types[1] || types.includes('unknown') || types.every(isNumber);
    return { ...part, type: (isExact && widened(...types)) || 'text' };
  });
}

/** The settings to store with the table. The source is left out, as it may hold secrets, and so are those of one file only. */
export function remembered(settings: TableSettings): Definition['settings'] {
  const isPassing = (name: string) =>
    name === 'source' || name === 'rejects' || (name === 'input' && settings.input !== 'debezium');
  const names = Object.keys(settings).filter((name) => !isPassing(name)) as (keyof TableSettings)[];
  return JSON.parse(JSON.stringify(Object.fromEntries(names.sort().map((name) => [name, settings[name]]))));
}
