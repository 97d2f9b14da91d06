/** `*_history` has the user's column names, and the rules work with slots. These queries translate between the two. */
import { type Definition, historyNames, keyOf, valuesOf } from '../../model/definition.ts';
import { commaThen, identifier, list, type Sql, sql, step, table } from '../../sql/fragment.ts';
import type { Patch } from '../../sql/patch.ts';
import { openEnd } from '../rules/versions.ts';
import { hashOf, keyParts } from './hash.ts';
import { aliased, slot } from './satellites.ts';
import { historyKey, historySpec } from './tables.ts';

export function isOpen(definition: Definition, validTo: Sql): Sql {
  return definition.openEnd === null ? sql`${validTo} is null` : sql`${validTo} = ${openEnd(definition)}`;
}

/** Selects the key's slots under their names in `*_history`. */
export function asHistoryKey(definition: Definition): Sql {
  return list(keyOf(definition).map((column) => sql`${slot(column)} as ${identifier(column.historyName)}`));
}

/** Replaces the versions of the keys `replaced`, a table or step with their slots, with the query `added`. */
export function historyPatch(definition: Definition, replaced: Sql | undefined, added: Sql): Patch {
  return {
    key: historyKey(definition),
    removed: replaced && sql`select ${asHistoryKey(definition)} from ${replaced}`,
    added,
  };
}

const shown = (definition: Definition) => [...keyOf(definition), ...valuesOf(definition)];

/** Turns a query of versions, with their values in slots, into rows of `*_history`. */
export function historyRows(definition: Definition, versions: Sql): Sql {
  const names = historyNames(definition.settings);
  const versionId = hashOf([...keyParts(definition), { value: sql`valid_from`, type: definition.timeType }]);
  const extras = [
    ...(names.id ? [sql`${versionId} as ${identifier(names.id)}`] : []),
    ...(names.current ? [sql`${isOpen(definition, sql`valid_to`)} as ${identifier(names.current)}`] : []),
  ];
  return sql`
    select ${list(shown(definition).map((column) => sql`${slot(column, 'versions.')} as ${identifier(column.historyName)}`))},
      versions.valid_from as ${identifier(names.valid_from)}, versions.valid_to as ${identifier(names.valid_to)} ${commaThen(extras)}
    from ${step('history_versions', versions)} as versions`;
}

/** The rows of `*_history`, or of a step with its columns, as versions with their values in slots. */
export function storedVersions(definition: Definition, history: Sql = table(historySpec(definition).name)): Sql {
  const names = historyNames(definition.settings);
  const column = (name: string) => sql`history.${identifier(name)}`;
  return sql`
    select ${list(aliased(shown(definition), ({ historyName }) => column(historyName)))},
      ${column(names.valid_from)} as valid_from, ${column(names.valid_to)} as valid_to
    from ${history} as history`;
}

/** What `*_current` shows of `history`, a table or a subquery in parentheses. */
export function currentRows(definition: Definition, history: Sql): Sql {
  const columns = historySpec(definition).columns.map(({ name }) => identifier(name));
  const validTo = identifier(historyNames(definition.settings).valid_to);
  return sql`select ${list(columns)} from ${history} as history where ${isOpen(definition, validTo)}`;
}
