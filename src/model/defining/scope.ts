/** A table's `scope` names the key columns by which an extract may cover only a part of it. */
import { type Column, type Definition, keyOf } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { isAmong, keyNames } from '../roles.ts';
import { listOf, type TableSettings } from '../settings.ts';

/** The scope's columns, in the key's order. A table without a scope has none. */
export function scopeOf(definition: Pick<Definition, 'columns' | 'settings'>): Column[] {
  return keyOf(definition).filter(({ name }) => isAmong(definition.settings, name, definition.settings.scope));
}

export function checkScope(name: string, settings: TableSettings, stored?: Definition): void {
  const key = keyNames(settings);
  const outside = listOf(settings.scope).find((column) => !isAmong(settings, column, key));
  if (outside !== undefined) {
    throw new RirekiError(
      'config',
      `${name}: the scope names ${outside}, which is not part of the key. Add it to the key: --key ${[outside, ...key].join(',')}`,
    );
  }
  if (!stored) return;
  const [had, wanted] = [scopeOf(stored), scopeOf({ columns: stored.columns, settings })];
  if (!had.length || (had.length === wanted.length && had.every((column) => wanted.includes(column)))) return;
  throw new RirekiError(
    'definition',
    `${name}'s extracts have been stored with the scope ${had.map((column) => column.name).join(', ')}, which cannot change. Put it back. To load a whole extract, use --covers all.`,
  );
}
