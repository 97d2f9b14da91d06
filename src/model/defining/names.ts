import { type Column, historyNames } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import type { TableSettings } from '../settings.ts';
import { quoted } from '../words.ts';

export const VAULT_COLUMNS = [
  'hash_key',
  'inscription_time',
  'source_sequence',
  'load_id',
  'load_time',
  'row_id',
  'record_source',
];

/** Gives the nearest column name that the engine can hold. */
export type Storable = (name: string) => string;

/** Refuses a name that cannot become part of the name of a stored table. */
export function checkName(name: string, what: string): void {
  if (!/^[\p{L}\p{M}\p{N}_]+$/u.test(name)) {
    throw new RirekiError('usage', `${quoted(name)} cannot be the name of a ${what}. Use letters, digits and _.`);
  }
}

/** The first of `name`, `name_2`, `name_3`, … that is not taken. If the engine would cut the number off, `column_2`, … */
export function freeName(name: string, taken: string[], storable: Storable): string {
  const isFree = (candidate: string) => !taken.some((other) => other.toLowerCase() === candidate.toLowerCase());
  for (let number = 1; ; number++) {
    const candidate = storable(number === 1 ? name : `${name}_${number}`);
    if (isFree(candidate) && candidate) return candidate;
    if (number > 1 && !candidate.endsWith(`_${number}`) && isFree(`column_${number}`)) return `column_${number}`;
  }
}

export function storedNames(
  name: string,
  { others, settings, storable }: { others: Column[]; settings: TableSettings; storable: Storable },
): Pick<Column, 'historyName' | 'vaultName'> {
  const inHistory = [...Object.values(historyNames(settings)), ...others.map((column) => column.historyName)];
  const inVault = [...VAULT_COLUMNS, ...others.map((column) => column.vaultName)];
  return { historyName: freeName(name, inHistory, storable), vaultName: freeName(name, inVault, storable) };
}
