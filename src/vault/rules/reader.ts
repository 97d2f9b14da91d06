import { isDeepStrictEqual } from 'node:util';
import { type Definition, keyOf, sequenceTypeOf, trackedOf } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import type { NamedType } from '../../model/types.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { converted, nullOf } from '../../sql/expressions.ts';
import { commaThen, identifier, list, raw, type Sql, sql, step, table } from '../../sql/fragment.ts';
import { noRows, sameKey } from '../../sql/patch.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { isLogged, isStanding, standingLoads } from '../log/log.ts';
import { asHistoryKey } from '../schema/history-table.ts';
import { withoutSuperseded } from '../schema/latest-table.ts';
import { aliased, type Satellite, slotColumns } from '../schema/satellites.ts';
import {
  amendmentsSpec,
  coverageSpec,
  historyKey,
  historySpec,
  latestSpec,
  loadedSpecs,
  satelliteSpec,
  trackingSpec,
} from '../schema/tables.ts';

/** Reads a column as it will be after a change of definition, from a table that still has the columns `had`. */
export function asWanted({ name, type }: NamedType, had: readonly NamedType[], zone: string): Sql {
  const old = had.find((column) => column.name === name);
  return old ? converted(identifier(name), old.type, type, zone) : nullOf(type);
}

/**
 * Reads a table's stored rows as `definition` lays them out. While the `previous` definition is still the stored one,
 * the rows are converted as they are read, so that a load can be checked before its definition is applied.
 */
export class VaultReader {
  readonly definition: Definition;
  private readonly previous?: Definition;

  constructor(definition: Definition, { previous }: { previous?: Definition } = { previous: definition }) {
    this.definition = definition;
    this.previous = previous;
  }

  get isNew(): boolean {
    return !this.previous;
  }

  /** Whether the stored `*_history` can be read by the new definition as it is. */
  get hasSameHistoryLayout(): boolean {
    const layout = (definition: Definition) => [
      historySpec(definition).columns,
      trackedOf(definition).map(({ slot }) => slot),
      definition.openEnd,
    ];
    return this.previous !== undefined && isDeepStrictEqual(layout(this.previous), layout(this.definition));
  }

  /** A table or step with the table's rows. `hidden` selects columns that the engine itself provides. */
  private rowsOf(spec: TableSpec, hidden: Sql[] = []): Sql {
    if (this.previous === this.definition && !hidden.length) return table(spec.name);
    const specs = this.previous
      ? [...loadedSpecs(this.previous), latestSpec(this.previous), historySpec(this.previous)]
      : [];
    const had = specs.find(({ name }) => name === spec.name)?.columns;
    if (!had) return step('no_rows', noRows(spec.columns));
    const known =
      this.previous?.sequenceType === 'unknown' ? had.filter(({ name }) => name !== 'source_sequence') : had;
    if (!hidden.length && isDeepStrictEqual(known, spec.columns)) return table(spec.name);
    const columns = spec.columns.map(
      (column) => sql`${asWanted(column, known, this.definition.timezone)} as ${identifier(column.name)}`,
    );
    return step('converted', sql`select ${list([...columns, ...hidden])} from ${table(spec.name)}`);
  }

  latest(): Sql {
    const rows = this.rowsOf(latestSpec(this.definition));
    return this.isNew ? rows : withoutSuperseded(this.definition, rows);
  }

  /** A table's rows that have a `key` of some `wanted` rows, and perhaps more. Finding their addresses first spares reading the rest. */
  private rowsOfKeys(spec: TableSpec, key: NamedType[], wanted: Sql, rowAddress: string): Sql {
    const rows = this.rowsOf(spec, [raw(`${rowAddress} as rireki_address`)]);
    const addresses = step(
      'addresses',
      sql`select rireki_address from ${rows} as kept join ${wanted} as wanted on ${sameKey(key, sql`wanted`, sql`kept`)}`,
    );
    return step('addressed', sql`select * from ${rows} where rireki_address in (select * from ${addresses})`);
  }

  /** The latest states of the keys of some `rows`, and perhaps more. */
  latestOf(rows: Sql, { capabilities: { rowAddress, paysForScans } }: Dialect): Sql {
    if (this.isNew || !rowAddress || paysForScans) return this.latest();
    return this.rowsOfKeys(latestSpec(this.definition), slotColumns(keyOf(this.definition)), rows, rowAddress);
  }

  /** The same for the rows of `*_history`. Check `hasSameHistoryLayout` first. */
  historyOf(rows: Sql, { capabilities: { rowAddress } }: Dialect): Sql {
    const spec = historySpec(this.definition);
    const keys = step('history_keys', sql`select ${asHistoryKey(this.definition)} from ${rows}`);
    return rowAddress ? this.rowsOfKeys(spec, historyKey(this.definition), keys, rowAddress) : table(spec.name);
  }

  tracking(where: Sql): Sql {
    return sql`select * from ${this.rowsOf(trackingSpec(this.definition))} as tracking where ${where}`;
  }

  /** A satellite's rows, with its values in their slots. */
  satellite(satellite: Satellite, where: Sql): Sql {
    return sql`
      select hash_key, inscription_time, source_sequence, load_id, load_time, row_id
        ${commaThen(aliased(satellite.fields, ({ vaultName }) => identifier(vaultName)))}
      from ${this.rowsOf(satelliteSpec(this.definition, satellite))} as satellite where ${where}`;
  }

  /** A condition that picks the rows of standing loads. `keys`, a table or step with a `hash_key`, limits it to those. */
  standingFor(keys: Sql | undefined, knownAt?: Instant): Sql {
    const standing = isStanding(this.definition, knownAt);
    return keys ? sql`${isOfKeys(keys)} and ${standing}` : standing;
  }

  /** A step with the amendments that meet a condition, unless the table has never had any. */
  amendments(where: Sql): Sql | undefined {
    if (this.definition.amendedColumns === undefined) return undefined;
    return step(
      'amendments',
      sql`select * from ${this.rowsOf(amendmentsSpec(this.definition))} as amendments where ${where}`,
    );
  }

  /** A step with the rows of `coverage_*`. Those of undone loads count too. */
  coverage(): Sql {
    const rows = this.rowsOf(coverageSpec(this.definition));
    return step('logged_coverage', sql`select * from ${rows} as coverage where ${isLogged(this.definition)}`);
  }

  /** The standing extracts that meet a condition on the log, each with its position and whether it `is_part` of the table. */
  extracts(where: Sql = sql`true`): Sql {
    const sequence = converted(sql`as_of_sequence`, 'text', sequenceTypeOf(this.definition), 'UTC');
    return sql`
      select as_of as inscription_time, ${sequence} as source_sequence, load_id, load_time, source,
        coalesce(coverage = 'part', false) as is_part
      from ${step('standing_loads', standingLoads(this.definition))} where delivery = 'extract' and ${where}`;
  }
}

/** Whether a vault row belongs to one of `keys`, a table or step with their `hash_key`. */
export function isOfKeys(keys: Sql): Sql {
  return sql`hash_key in (select hash_key from ${keys} as wanted)`;
}
