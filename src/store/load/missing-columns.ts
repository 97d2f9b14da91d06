/** Refusals of a delivery that lacks a column. */
import { RirekiError } from '../../model/errors.ts';
import { settingsOf } from '../../model/headers.ts';
import { deletedName, isAmong } from '../../model/roles.ts';
import { listOf } from '../../model/settings.ts';
import type { Plan } from '../../vault/load/plan.ts';
import type { Wanted } from './columns.ts';

const HEADERS_SHOWN = 30;

export function noSuchColumn(headers: string[], name: string, purpose: string, remedy: string): RirekiError {
  const shown = [...headers.slice(0, HEADERS_SHOWN), ...(headers.length > HEADERS_SHOWN ? ['…'] : [])];
  return new RirekiError(
    'not_found',
    `there is no column ${name}, ${purpose}. Its columns are: ${shown.join(', ')}. ${remedy}`,
  );
}

export const IF_RENAMED = 'If it has another name here, list that under its `aliases`';
export const IF_RENAMED_OR_GONE = `${IF_RENAMED}; if it may be missing, set \`optional: true\`.`;

export const IF_DEBEZIUM =
  'These look like Debezium events: load them with --input debezium, and --key for a column of their rows.';

export function areDebeziumHeaders(headers: string[]): boolean {
  const hasAll = (...names: string[]) => names.every((name) => headers.includes(name));
  return hasAll('schema', 'payload') || hasAll('op', 'after', 'source');
}

export function refuseUnknownColumns(
  { settings, kind, previous, columns }: Wanted,
  headers: string[],
  isThere: (name: string) => boolean,
): void {
  const refuse = (name: string | undefined, purpose: string, remedy = IF_RENAMED_OR_GONE) => {
    if (name !== undefined && !isThere(name)) throw noSuchColumn(headers, name, purpose, remedy);
  };
  const unlessOptional = (name?: string) =>
    name !== undefined && settingsOf(settings, name).optional ? undefined : name;
  const forKey = areDebeziumHeaders(headers) ? IF_DEBEZIUM : `${IF_RENAMED}.`;
  for (const { name, role } of columns) if (role === 'key') refuse(name, 'which is the key', forKey);
  // A stored setting has been seen to name a column, which an extract may then lack.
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
    if (!isAmong(settings, name, seen)) refuse(unlessOptional(name), 'which `columns` or --column names');
  }
  for (const name of listOf(settings.ignore)) {
    if (!isAmong(settings, name, previous?.settings.ignore)) refuse(unlessOptional(name), 'which `ignore` names');
  }
}

/** A tracked column may be missing only from deliveries older than its first appearance. */
export function refuseMissingColumns(
  { stored: { definition }, delivered, counts, count, lastTime }: Plan,
  headers: string[],
): void {
  const hasValues = delivered.kind === 'extract' ? counts.rows > 0 : count('narrowed_present') > 0;
  for (const { name, role, since } of hasValues ? definition.columns : []) {
    if (delivered.columns.has(name) || role === 'archived' || settingsOf(definition.settings, name).optional) continue;
    if (!since || !lastTime || lastTime >= since)
      throw noSuchColumn(headers, name, 'which is tracked', IF_RENAMED_OR_GONE);
  }
}
