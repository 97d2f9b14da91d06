import type { Role } from './definition.ts';
import { sameColumn } from './headers.ts';
import { listOf, type Names, type TableSettings } from './settings.ts';

/** The names of the key's columns, followed by `effective.from` if the table has one. */
export function keyNames(settings: TableSettings): string[] {
  const key = listOf(settings.key);
  const from = settings.effective?.from;
  return from === undefined || key.some((name) => sameColumn(settings, name, from)) ? key : [...key, from];
}

export function deletedName({ deleted }: TableSettings): string | undefined {
  return typeof deleted === 'string' ? deleted : deleted?.column;
}

export interface Reference {
  name: string;
  table: string;
  columns: string[];
}

export function referencesOf({ references = {} }: TableSettings): Reference[] {
  return Object.entries(references).map(([name, target]) =>
    typeof target === 'string' || Array.isArray(target)
      ? { name, table: name, columns: listOf(target) }
      : { name, table: target.table, columns: listOf(target.columns) },
  );
}

export function isAmong(settings: TableSettings, name: string, names: Names | undefined): boolean {
  return listOf(names).some((other) => sameColumn(settings, other, name));
}

/** The columns that a setting asks to have tracked or carried, in the order in which versions show them. */
export function askedNames(settings: TableSettings): string[] {
  return [
    ...listOf(settings.track),
    ...listOf(settings.effective?.to),
    ...Object.values(settings.satellites ?? {}).flatMap(listOf),
    ...referencesOf(settings).flatMap(({ columns }) => columns),
    ...listOf(settings.carry),
  ];
}

/** Whether a setting says what to do with a column, so that `new_columns` need not. */
export function isReviewed(settings: TableSettings, name: string): boolean {
  const named = [...keyNames(settings), ...askedNames(settings), ...Object.keys(settings.columns ?? {})];
  return isAmong(settings, name, [...named, ...listOf(settings.ignore)]);
}

/** A column that `new_columns: ignore` once left out stays out until it is reviewed, or new columns are tracked again. */
function awaitsReview(settings: TableSettings, name: string): boolean {
  const isWanted = (settings.new_columns ?? 'track') === 'track';
  return !isWanted && isAmong(settings, name, settings.unreviewed) && !isReviewed(settings, name);
}

export function satelliteOf(settings: TableSettings, name: string): string | undefined {
  if (isAmong(settings, name, settings.carry)) return 'carry';
  return Object.entries(settings.satellites ?? {}).find(([, names]) => isAmong(settings, name, names))?.[0];
}

/**
 * The role that the settings give a column, or undefined if it is not kept. `isTracked` says that it is tracked already,
 * so that naming it as the time, sequence or deletion mark does not stop that.
 */
export function roleOf(settings: TableSettings, name: string, { isTracked = false } = {}): Role | undefined {
  if (isAmong(settings, name, keyNames(settings))) return 'key';
  if (isAmong(settings, name, settings.carry)) return 'carried';
  if (isAmong(settings, name, askedNames(settings))) return 'tracked';
  const dating = listOf(settings.as_of ?? settings.source?.as_of);
  const special = [settings.time, settings.sequence, deletedName(settings)].flatMap(listOf);
  const isLeftOut =
    settings.track !== undefined ||
    isAmong(settings, name, settings.ignore) ||
    (!isTracked && (isAmong(settings, name, [...special, ...dating]) || awaitsReview(settings, name)));
  if (!isLeftOut) return 'tracked';
  return settings.psa && !isAmong(settings, name, dating) ? 'archived' : undefined;
}
