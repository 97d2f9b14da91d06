/** Matches a delivery's headers to the table's columns, and refuses a delivery that lacks one. */

import { declaredType } from '../../model/defining/define.ts';
import type { Column, Definition } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { areDebeziumHeaders, findHeader, settingsOf } from '../../model/headers.ts';
import { deletedName, isAmong, referencesOf } from '../../model/roles.ts';
import { type DeliveryKind, listOf, type TableSettings, type TextSettings } from '../../model/settings.ts';
import type { ColumnType } from '../../model/types.ts';
import { checkRetyping } from '../../model/validation/contradictions.ts';
import { broughtTo, type ColumnRequest, type Delivery } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import { raw } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import type { LoadPlan } from '../../vault/load/plan.ts';
import type { Delivered, Value } from '../../vault/load/stage.ts';
import { checkWidening } from '../../vault/operations/check-widening.ts';

/** The columns that a load needs from a delivery: first the stored ones, then any new ones. */
export interface Wanted {
  table: string;
  settings: TableSettings;
  kind: DeliveryKind;
  previous?: Definition;
  columns: Column[];
}

/** A delivery's rows, typed, with the expression for each column that it has. */
export interface TypedDelivery extends Pick<Delivered, 'rows' | 'time' | 'sequence' | 'deleted' | 'isPresent'> {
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

/** How a column's text is read. Its own settings win over its table's. */
export function textSettingsOf(settings: TableSettings, name: string): TextSettings {
  const own = settingsOf(settings, name);
  return {
    date_format: own.date_format ?? settings.date_format,
    decimal: own.decimal ?? settings.decimal,
    time_unit: own.time_unit ?? settings.time_unit,
    null_values: own.null_values ?? settings.null_values,
  };
}

/** Finds the table's columns among a delivery's, and has them typed. */
export async function selectColumns(target: Workspace, delivery: Delivery, wanted: Wanted): Promise<TypedDelivery> {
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
  refuseUnknownColumns(wanted, delivery, (name) => placeOf(name) !== undefined);

  const requests: ColumnRequest[] = [];
  function request(
    name: string | undefined,
    role: ColumnRequest['role'],
    had: ColumnType = 'unknown',
    forced?: ColumnType,
  ) {
    const header = name === undefined ? undefined : placeOf(name);
    if (name === undefined || header === undefined) return undefined;
    const declared = forced ?? declaredType(settings, name);
    const text = textSettingsOf(settings, name);
    const isStored = previous?.columns.some((column) => column.name === name && column.type === had);
    const type = declared ?? (had === 'unknown' && !isStored ? undefined : had);
    return requests.push({ header, name, role, type, declared: declared !== undefined, text }) - 1;
  }
  const places = columns.map((column) => request(column.name, roleFor(settings, column), column.type));
  const time = request(settings.time, 'time');
  if (time !== undefined) required(requests[time], 'a request').datesRows = true;
  const sequence = kind === 'changes' ? request(settings.sequence, 'sequence', previous?.sequenceType) : undefined;
  const hasMarks = typeof settings.deleted === 'object' && settings.deleted.equals !== undefined;
  const deleted = request(deletedName(settings), 'value', 'unknown', hasMarks ? 'text' : undefined);

  const typed = await delivery.select(requests);
  function valueAt(at?: number): Value | undefined {
    if (at === undefined) return undefined;
    const { type, rowGroups } = required(typed.columns[at], 'a typed column');
    return { value: raw(`delivered.c${at}`), type, rowGroups: delivery.home === target ? rowGroups : undefined };
  }
  const values: TypedDelivery['values'] = new Map();
  const sparse = new Set(delivery.sparseHeaders);
  for (const [at, column] of columns.entries()) {
    const value = valueAt(places[at]);
    if (!value) continue;
    checkRetyping(table, column, value.type);
    column.type = value.type;
    values.set(column.name, value);
    if (column.role !== 'key' && sparse.has(headers[placeOf(column.name) ?? -1] ?? '')) column.isSparse = true;
  }
  await checkWidening(target, previous, columns);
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

const HEADERS_SHOWN = 30;

export function noSuchColumn(headers: string[], name: string, purpose: string, remedy: string): RirekiError {
  const shown = [...headers.slice(0, HEADERS_SHOWN), ...(headers.length > HEADERS_SHOWN ? ['…'] : [])];
  return new RirekiError(
    'not_found',
    `there is no column ${name}, ${purpose}. Its columns are: ${shown.join(', ')}. ${remedy}`,
    { column: name },
  );
}

export const IF_RENAMED = 'If it has another name here, list that under its `aliases`';
export const IF_RENAMED_OR_GONE = `${IF_RENAMED}; if it may be missing, name it with --optional.`;

const IF_NO_HEADER = ' If the file has no header row, name its columns with --header.';

export const IF_DEBEZIUM =
  'These look like Debezium events: load them with --input debezium, and --key for a column of their rows.';

/** Refuses a delivery that lacks a column which the settings name. */
function refuseUnknownColumns(
  { settings, kind, previous, columns }: Wanted,
  { headers, hasHeaderRow }: Delivery,
  isThere: (name: string) => boolean,
): void {
  const refuse = (name: string | undefined, purpose: string, remedy = IF_RENAMED_OR_GONE) => {
    if (name !== undefined && !isThere(name)) throw noSuchColumn(headers, name, purpose, remedy);
  };
  const unlessOptional = (name?: string) =>
    name !== undefined && settingsOf(settings, name).optional ? undefined : name;
  const forKey = areDebeziumHeaders(headers) ? IF_DEBEZIUM : `${IF_RENAMED}.${hasHeaderRow ? IF_NO_HEADER : ''}`;
  for (const { name, role } of columns) if (role === 'key') refuse(name, 'which is the key', forKey);
  // A remembered setting cannot be a misspelling, since a delivery has had its column. An extract may do without it.
  const isNeeded = (name: string | undefined, stored: string | undefined) => kind === 'changes' || name !== stored;
  if (kind === 'changes') refuse(settings.time, 'and a change needs its time', `${IF_RENAMED}.`);
  for (const [setting, name, stored] of [
    ['time', settings.time, previous?.settings.time],
    ['sequence', settings.sequence, previous?.settings.sequence],
    ['deleted', deletedName(settings), previous && deletedName(previous.settings)],
  ] as const) {
    if (isNeeded(name, stored)) refuse(unlessOptional(name), `which \`${setting}\` names`);
  }
  for (const { name, since, role } of columns)
    if (!since && role !== 'archived') refuse(unlessOptional(name), 'which is to be tracked');
  const seen = [...columns.map(({ name }) => name), ...Object.keys(previous?.settings.columns ?? {})];
  for (const name of Object.keys(settings.columns ?? {})) {
    if (!isAmong(settings, name, seen)) refuse(unlessOptional(name), 'which `columns` (--column) names');
  }
  for (const name of listOf(settings.ignore)) {
    if (!isAmong(settings, name, previous?.settings.ignore)) refuse(unlessOptional(name), 'which `ignore` names');
  }
}

/** A JSON property that some rows have lacked is optional, unless its settings say otherwise. */
export function mayBeMissing(settings: TableSettings, { name, isSparse }: Column): boolean {
  return settingsOf(settings, name).optional ?? Boolean(isSparse);
}

/** Any other tracked column may be missing only from deliveries older than its first appearance. */
export function refuseMissingColumns(
  { stored: { definition }, delivered, counts, found, lastTime }: LoadPlan,
  headers: string[],
): void {
  const hasValues = delivered.kind === 'extract' ? counts.rows > 0 : found.presentRows > 0;
  for (const column of hasValues ? definition.columns : []) {
    const { name, role, since } = column;
    if (delivered.columns.has(name) || role === 'archived' || mayBeMissing(definition.settings, column)) continue;
    if (!since || !lastTime || lastTime >= since)
      throw noSuchColumn(headers, name, 'which is tracked', IF_RENAMED_OR_GONE);
  }
}
