import { carriedOf, type Definition, historyNames, keyOf, valuesOf } from '../../model/definition.ts';
import type { Workspace } from '../../sql/engine.ts';
import { commaThen, identifier, list, type Sql, sql, unionAll } from '../../sql/fragment.ts';
import { type Patch, patchStatements } from '../../sql/patch.ts';
import type { Write } from '../../sql/writes.ts';
import { versionColumns } from '../rules/key-lookup.ts';
import { shapeOf } from '../rules/positions.ts';
import { historyTime, isChange, openEnd, versionsOf } from '../rules/versions.ts';
import { historyRows, isOpen } from '../schema/history-table.ts';
import {
  aliased,
  anyDiffers,
  fieldsOf,
  keySlots,
  satellitesOf,
  slot,
  slotColumns,
  slots,
} from '../schema/satellites.ts';
import { historyKey, historySpec, latestSpec } from '../schema/tables.ts';
import { heldInChains, splitByIdleness } from './append.ts';
import type { Plan } from './plan.ts';
import { DIRECT, LANDING } from './route.ts';

const unionOf = (parts: (Sql | false | undefined)[]) => {
  const queries = parts.filter((part) => part !== false && part !== undefined);
  return queries.length ? unionAll(queries) : undefined;
};

/** The key's slots under their names in `*_history`. */
export function asHistoryKey(definition: Definition): Sql {
  return list(keyOf(definition).map((column) => sql`${slot(column)} as ${identifier(column.historyName)}`));
}

function timelineKeys({ narrowed }: Plan): Sql {
  return sql`(select * from ${narrowed} as narrowed where is_first and path <> ${DIRECT})`;
}

/** Gives the open versions among `rows` their end and their carried values. */
function amendments(definition: Definition, rows: Sql): Patch['amended'] {
  const names = historyNames(definition.settings);
  const values = new Map([
    ...carriedOf(definition).map((column) => [column.historyName, slot(column, 'ended.')] as const),
    [names.valid_to, sql`ended.valid_to`],
    ...(names.current ? [[names.current, isOpen(definition, sql`ended.valid_to`)] as const] : []),
  ]);
  return {
    rows: sql`select ${asHistoryKey(definition)} ${commaThen([...values].map(([name, value]) => sql`${value} as ${identifier(name)}`))} from (${rows}) as ended`,
    columns: [...values.keys()],
    among: isOpen(definition, sql`stored.${identifier(names.valid_to)}`),
  };
}

/** Stages the versions of the timelines and of `chains`. One `is_stored` if it is a key's open version, now amended. */
function stagedVersions(workspace: Workspace, plan: Plan, chains?: Sql): Sql | undefined {
  const { stored, timeline, narrowed } = plan;
  const { definition } = stored;
  const statements = unionOf([
    timeline &&
      sql`select hash_key, inscription_time, source_sequence, is_present ${commaThen(slots(valuesOf(definition)))}, held_from, held_to
          from ${timeline} as statements`,
    chains && heldInChains(definition, chains),
  ]);
  if (!statements) return undefined;
  return workspace.stage(
    'versions',
    sql`select ${list(keySlots(definition, 'keyed.'))} ${commaThen(versionColumns(definition).map((column) => sql`found.${column}`))},
          keyed.path <> ${LANDING} and found.valid_from < keyed.first_start as is_stored
        from (${versionsOf(shapeOf(definition), statements)}) as found
        join (select * from ${narrowed} as narrowed where is_first and (path <> ${DIRECT} or key_rows > 1)) as keyed
          on keyed.hash_key = found.hash_key`,
  );
}

/** A key that is extended has its open version closed and new ones added; any other has its versions replaced. */
function historyPatch(workspace: Workspace, plan: Plan): Patch {
  const { stored, direct, count } = plan;
  const { definition, isNew } = stored;
  const key = list(keySlots(definition));
  const carried = carriedOf(definition);
  const changes = isChange(definition, 'was_');
  const { plain, chains } =
    direct && count('idle_rows') ? splitByIdleness(workspace, definition, direct) : { plain: direct };
  const derived = stagedVersions(workspace, plan, chains);
  const ended = unionOf([
    plain &&
      sql`select ${key} ${commaThen(aliased(carried, (column) => sql`case when ${changes} then ${slot(column, 'was_')} else ${slot(column)} end`))},
            case when ${changes} then held_from else ${openEnd(definition)} end as valid_to
          from ${plain} as statements where is_first and was_present and (${changes} or ${anyDiffers(carried, 'was_')})`,
    derived &&
      count('extending_keys') + count('idle_rows') > 0 &&
      sql`select ${key} ${commaThen(slots(carried))}, valid_to from ${derived} where is_stored`,
  ]);
  const values = commaThen(slots(valuesOf(definition)));
  const added = unionOf([
    plain &&
      sql`select ${key} ${values}, held_from as valid_from,
            coalesce(${historyTime(definition, sql`next_instant`)}, ${openEnd(definition)}) as valid_to
          from ${plain} as statements where is_present and ${changes}`,
    derived && sql`select ${key} ${values}, valid_from, valid_to from ${derived} where not is_stored`,
  ]);
  return {
    key: historyKey(definition),
    removed:
      count('landing_keys') && !isNew
        ? sql`select ${asHistoryKey(definition)} from ${plan.narrowed} as narrowed where is_first and path = ${LANDING}`
        : undefined,
    amended: ended && count('narrowed_were_present') ? amendments(definition, ended) : undefined,
    added: added && historyRows(definition, added),
  };
}

function laterOf(a: Sql, b: Sql): Sql {
  return sql`case when ${a} is null or ${b} > ${a} then ${b} else ${a} end`;
}

function latestPatch(plan: Plan): Patch {
  const { stored, direct, timeline, narrowed, count } = plan;
  const { definition } = stored;
  const fields = fieldsOf(satellitesOf(definition));
  const key = list(keySlots(definition));
  const countedTime = sql`case when held_from is not null then coalesce(source_time, inscription_time) end`;
  // An extended key's timeline starts with a stand-in, whose time and start are not real.
  const mark = (name: Sql) => sql`
    case when keyed.path = ${LANDING} then newest.${name}
      when newest.latest_start >= keyed.first_start then ${laterOf(sql`keyed.${name}`, sql`newest.${name}`)}
      else keyed.${name} end`;
  return {
    key: slotColumns(keyOf(definition)),
    removed: count('known_keys')
      ? sql`select ${key} from ${narrowed} as narrowed where is_first and is_known`
      : undefined,
    added: unionOf([
      direct &&
        sql`select ${key}, is_present, source_time, inscription_time as latest_instant,
              ${laterOf(sql`latest_time`, countedTime)} as latest_time, coalesce(held_from, latest_start) as latest_start,
              has_values or is_present as has_values
              ${commaThen(aliased(fields, (field) => sql`case when is_present then ${slot(field)} else ${slot(field, 'was_')} end`))}
            from ${direct} as statements where next_instant is null`,
      timeline &&
        sql`select ${list(keySlots(definition, 'keyed.'))}, newest.is_present, newest.source_time,
              newest.inscription_time as latest_instant, ${mark(sql`latest_time`)} as latest_time,
              ${mark(sql`latest_start`)} as latest_start, newest.has_values ${commaThen(slots(fields, 'newest.'))}
            from ${timeline} as newest join ${timelineKeys(plan)} as keyed on keyed.hash_key = newest.hash_key
            where newest.is_last`,
    ]),
  };
}

/** Brings `*_history` and the latest states up to date, for the touched keys only. */
export function derivedPatches(workspace: Workspace, plan: Plan): Write[] {
  const { definition } = plan.stored;
  const keepsHistory = !plan.timeline && !plan.count('keys_affected') && !carriedOf(definition).length;
  return [
    ...(keepsHistory ? [] : patchStatements(historySpec(definition), historyPatch(workspace, plan), workspace.dialect)),
    ...patchStatements(latestSpec(definition), latestPatch(plan), workspace.dialect),
  ];
}
