/** The checks of `verify` that name keys. Each is a query for the keys at fault. */
import { type Definition, keyOf, valuesOf } from '../../../model/definition.ts';
import type { Problem } from '../../../model/results/operations.ts';
import { asText, differs, nullOf } from '../../../sql/expressions.ts';
import { anyOf, identifier, list, type Sql, sql, step, table } from '../../../sql/fragment.ts';
import { sameKey } from '../../../sql/patch.ts';
import { withinCoverage } from '../../load/coverage.ts';
import { asWanted } from '../../rules/reader.ts';
import type { Derived } from '../../rules/rederive.ts';
import { type KeyPart, keyParts } from '../../schema/hash.ts';
import { isOpen, storedVersions } from '../../schema/history-table.ts';
import { uniqueColumns, withoutSuperseded } from '../../schema/latest-table.ts';
import { aliased, anyDiffers, fieldsOf, keySlots, satellitesOf, slotColumns, slots } from '../../schema/satellites.ts';
import { historyKey, historySpec, latestSpec } from '../../schema/tables.ts';

export interface KeyCheck {
  /** The table at fault. */
  object: string;
  check: Problem['check'];
  /** What is wrong, to go before "for 3 keys". */
  fault: string;
  /** From `faultyKeys`. */
  keys: Sql;
  /** None if the keys must not be shown, or are not known. */
  names?: string[];
}

/** Distinct keys as text, `k0`, `k1`, …, padded to `width` so that all checks can share a union. */
export function faultyKeys(parts: KeyPart[], width: number, from: Sql): Sql {
  const texts = Array.from({ length: width }, (_, at) => {
    const part = parts[at];
    return sql`${part ? asText(part.value, part.type) : nullOf('text')} as k${at}`;
  });
  return sql`select distinct ${list(texts)} from ${from}`;
}

/** The rows that two queries do not have equally often. Null equals null, and NaN equals NaN. */
export function unmatched(columns: Sql[], left: Sql, right: Sql): Sql {
  const all = list(columns);
  return sql`
    select ${all} from (
      select ${all}, 1 as rireki_side from (${left}) as left_rows
      union all select ${all}, -1 as rireki_side from (${right}) as right_rows
    ) as sides group by ${all} having sum(rireki_side) <> 0`;
}

export function keyCheck(
  definition: Definition,
  about: Omit<KeyCheck, 'keys'>,
  rows: Sql,
  parts = keyParts(definition),
) {
  const names = keyOf(definition).map(({ name }) => name);
  return { ...about, names, keys: faultyKeys(parts, names.length, sql`(${rows}) as faulty`) };
}

function historyChecks(definition: Definition, derived: Sql): KeyCheck[] {
  const { name: object, columns } = historySpec(definition);
  const stored = sql`select * from ${table(object)}`;
  const neighbours = sql`
    select *, lead(valid_from) over (partition by ${list(keySlots(definition))} order by valid_from) as next_from
    from (${storedVersions(definition)}) as versions`;
  return [
    keyCheck(
      definition,
      { object, check: 'history', fault: 'differs from what the vault gives' },
      unmatched(
        columns.map(({ name }) => identifier(name)),
        stored,
        derived,
      ),
      historyKey(definition).map(({ name, type }) => ({ value: identifier(name), type })),
    ),
    keyCheck(
      definition,
      { object, check: 'overlap', fault: 'has overlapping versions' },
      sql`select * from (${neighbours}) as neighbours where next_from is not null and (valid_to is null or valid_to > next_from)`,
    ),
    keyCheck(
      definition,
      { object, check: 'empty', fault: 'has versions that hold for no time' },
      sql`select * from (${storedVersions(definition)}) as versions where valid_from is null or valid_to <= valid_from`,
    ),
  ];
}

/** A latest state may be more careful than the vault requires, which only sends a load the longer way. */
function latestCheck(definition: Definition, derived: Sql): KeyCheck {
  const { name: object } = latestSpec(definition);
  const key = keySlots(definition);
  const isEarly = (mark: Sql) => sql`(derived.${mark} is not null and coalesce(kept.${mark} < derived.${mark}, true))`;
  const valuesDiffer = anyDiffers(fieldsOf(satellitesOf(definition)), 'kept.', 'derived.');
  const isWrong = anyOf([
    differs(sql`coalesce(kept.is_present, false)`, sql`coalesce(derived.is_present, false)`),
    differs(sql`kept.latest_time`, sql`derived.latest_time`),
    isEarly(sql`latest_instant`),
    isEarly(sql`latest_start`),
    sql`derived.is_present and (${differs(sql`kept.source_time`, sql`derived.source_time`)} or ${valuesDiffer})`,
  ]);
  const either = key.map((column) => sql`coalesce(kept.${column}, derived.${column}) as ${column}`);
  return keyCheck(
    definition,
    { object, check: 'latest', fault: 'differs from what the vault gives' },
    sql`select ${list(either)} from ${withoutSuperseded(definition)} as kept
        full join (${derived}) as derived on ${sameKey(slotColumns(keyOf(definition)), sql`kept`, sql`derived`)}
        where ${isWrong}
        union all select ${list(key)} from ${table(object)} group by ${uniqueColumns(definition)} having count(*) > 1`,
  );
}

/** Whether a table's derived rows are those that the vault gives. */
export function derivedChecks(definition: Definition, derived: Derived): KeyCheck[] {
  return [...historyChecks(definition, derived.history), latestCheck(definition, derived.latest)];
}

/** Compares the open versions with an extract's staged rows, whose types are those of `wider`. */
export function extractCheck(
  definition: Definition,
  wider: Definition,
  staged: Sql,
  source: string,
  covered?: Sql,
): KeyCheck {
  const shown = [...keyOf(wider), ...valuesOf(wider)];
  const had = slotColumns(definition.columns);
  const widened = aliased(shown, ({ slot, type }) => asWanted({ name: slot, type }, had, definition.timezone));
  const columns = slots(shown);
  const versions = step('stored_versions', storedVersions(definition));
  const open = step(
    'open_versions',
    sql`select ${list(widened)} from ${versions} where ${isOpen(definition, sql`valid_to`)}`,
  );
  return keyCheck(
    wider,
    { object: historySpec(definition).name, check: 'against', fault: `has open versions that differ from ${source}` },
    unmatched(
      columns,
      sql`select * from ${withinCoverage(wider, open, covered)}`,
      sql`select distinct ${list(columns)} from (${staged}) as staged where is_present`,
    ),
  );
}
