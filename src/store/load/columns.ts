import { checkRetyping } from '../../model/contradictions.ts';
import { declaredType } from '../../model/define.ts';
import type { Column, Definition } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import { findHeader, settingsOf } from '../../model/headers.ts';
import { deletedName, isAmong, referencesOf } from '../../model/roles.ts';
import { type DeliveryKind, listOf, type TableSettings } from '../../model/settings.ts';
import type { ColumnType } from '../../model/types.ts';
import { broughtTo, type ColumnRequest, type Delivery } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import { raw } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import type { Delivered, Value } from '../../vault/load/stage.ts';
import { refuseUnknownColumns } from './missing-columns.ts';

export interface Wanted {
  table: string;
  settings: TableSettings;
  kind: DeliveryKind;
  previous?: Definition;
  columns: Column[];
}

export interface Selection extends Pick<Delivered, 'rows' | 'time' | 'sequence' | 'deleted' | 'isPresent'> {
  /** The table's columns, with the types that the delivery needs. */
  columns: Column[];
  values: Delivered['columns'];
  hasZoneAwareTime: boolean;
}

function roleFor(settings: TableSettings, { name, role }: Column): ColumnRequest['role'] {
  if (isAmong(settings, name, [settings.effective?.from, settings.effective?.to].flatMap(listOf))) return 'time';
  const isReference = referencesOf(settings).some(({ columns }) => isAmong(settings, name, columns));
  return role === 'key' || isReference ? 'key' : 'value';
}

/** Finds the table's columns among a delivery's, and has them typed. */
export async function selectColumns(target: Workspace, delivery: Delivery, wanted: Wanted): Promise<Selection> {
  const { table, settings, kind, previous } = wanted;
  const { headers } = delivery;
  const columns = wanted.columns.map((column) => {
    const type = declaredType(settings, column.name) ?? column.type;
    checkRetyping(table, column, type);
    return { ...column, type };
  });
  if (!headers.length) {
    return { columns, values: new Map(), rows: noRows([{ name: 'c0', type: 'text' }]), hasZoneAwareTime: false };
  }
  const known = columns.map(({ name }) => name);
  const placeOf = (name: string) => findHeader(headers, name, { settings, known: known.includes(name) ? known : [] });
  refuseUnknownColumns(wanted, headers, (name) => placeOf(name) !== undefined);

  const requests: ColumnRequest[] = [];
  function request(
    name: string | undefined,
    role: ColumnRequest['role'],
    had: ColumnType = 'unknown',
    forced?: ColumnType,
  ) {
    const header = name === undefined ? undefined : placeOf(name);
    if (name === undefined || header === undefined) return undefined;
    const own = settingsOf(settings, name);
    const declared = forced ?? declaredType(settings, name);
    const text = {
      date_format: own.date_format ?? settings.date_format,
      decimal: own.decimal ?? settings.decimal,
      time_unit: own.time_unit ?? settings.time_unit,
      null_values: own.null_values ?? settings.null_values,
    };
    const type = declared ?? (had === 'unknown' ? undefined : had);
    return requests.push({ header, name, role, type, declared: declared !== undefined, text }) - 1;
  }
  const places = columns.map((column) => request(column.name, roleFor(settings, column), column.type));
  const time = request(settings.time, 'time');
  const sequence = kind === 'changes' ? request(settings.sequence, 'sequence', previous?.sequenceType) : undefined;
  const hasMarks = typeof settings.deleted === 'object' && settings.deleted.equals !== undefined;
  const deleted = request(deletedName(settings), 'value', 'unknown', hasMarks ? 'text' : undefined);

  const typed = await delivery.select(requests);
  const types = typed.columns.map(({ type }) => type);
  const valueAt = (at?: number): Value | undefined =>
    at === undefined ? undefined : { value: raw(`delivered.c${at}`), type: required(types[at], 'a type') };
  const values: Selection['values'] = new Map();
  for (const [at, column] of columns.entries()) {
    const value = valueAt(places[at]);
    if (!value) continue;
    checkRetyping(table, column, value.type);
    column.type = value.type;
    values.set(column.name, value);
  }
  return {
    columns,
    values,
    rows: await broughtTo(target, delivery, typed),
    time: valueAt(time),
    sequence: valueAt(sequence),
    deleted: valueAt(deleted),
    hasZoneAwareTime: time !== undefined && Boolean(typed.columns[time]?.zoneAware),
  };
}
