import type { Column, Definition } from '../../model/definition.ts';
import type { Instant } from '../../model/time.ts';
import { cast, fromInstant, instant, literal } from '../../sql/expressions.ts';
import { commaThen, identifier, list, type Sql, sql, step, table, text, unionAll } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import { amendedPieces } from '../rules/amendments.ts';
import { statementsFromVault } from '../rules/from-vault.ts';
import { historyTimelines } from '../rules/positions.ts';
import { VaultReader } from '../rules/reader.ts';
import { historyTime, versionsOf } from '../rules/versions.ts';
import { historySatellitesOf, type Satellite, slot } from '../schema/satellites.ts';
import { satelliteSpec } from '../schema/tables.ts';
import { type Pit, pitSpec, rowIdColumn } from './layout.ts';

/** The `row_id` and `load_id` of a satellite's ghost row, which stands for no row at all. */
export const GHOST = 0;
const GHOST_HASH = '00000000-0000-0000-0000-000000000000';
const GHOST_TIME = '1900-01-01 00:00:00.000000' as Instant;
const TO_THE_SECOND = '2024-01-02 09:00:00'.length;

export function ghostInsert(definition: Definition, satellite: Satellite): Write {
  const { name, columns } = satelliteSpec(definition, satellite);
  const ghost: Record<string, Sql> = {
    hash_key: literal(GHOST_HASH, 'hash'),
    inscription_time: instant(GHOST_TIME),
    load_id: sql`${GHOST}`,
    load_time: instant(GHOST_TIME),
    row_id: sql`${GHOST}`,
  };
  const given = columns.filter((column) => Object.hasOwn(ghost, column.name));
  return insertion(
    { name, columns: given },
    sql`select ${list(given.flatMap((column) => ghost[column.name] ?? []))}
        from (select count(*) as ghosts from ${table(name)} where row_id = ${GHOST}) as found where ghosts = 0`,
  );
}

/** The times as rows with a `snapshot` column. They are sent as one text, because a union of thousands is too much for some engines. */
export function snapshotRows(times: Instant[]): Sql {
  if (!times.length) return noRows([{ name: 'snapshot', type: 'timestamp' }]);
  const digits = step('digits', unionAll(Array.from({ length: 10 }, (_, value) => sql`select ${value} as digit`)));
  const places = [...String(times.length - 1)].map((_, place) => place);
  const packed = text(times.map((time) => time.slice(0, TO_THE_SECOND)).join(''));
  const written = sql`nullif(substr(${packed}, ordinal * ${TO_THE_SECOND} + 1, ${TO_THE_SECOND}), '')`;
  return sql`
    select distinct ${cast(written, 'timestamp')} as snapshot from (
      select ${list(
        places.map((place) => sql`place_${place}.digit * ${10 ** place}`),
        ' + ',
      )} as ordinal
      from ${list(
        places.map((place) => sql`${digits} as place_${place}`),
        ' cross join ',
      )}
    ) as ordinals where ordinal < ${times.length}`;
}

export function snapshotTime({ timeType, timezone }: Pit, snapshot: Sql): Sql {
  return fromInstant(snapshot, timeType, timezone);
}

function rowIdOf({ number }: Satellite): Column {
  return {
    name: 'row_id',
    type: 'integer',
    role: 'carried',
    slot: `r${number}`,
    historyName: 'row_id',
    vaultName: 'row_id',
  };
}

/** A table's versions, each carrying the `row_id` of its last row in every satellite. */
function versionsWithRowIds(definition: Definition, keys: Sql | undefined, knownAt: Instant): Sql {
  const plain = historyTimelines(definition);
  const spec = {
    ...plain,
    definition: { ...definition, columns: [...definition.columns, ...plain.satellites.map(rowIdOf)] },
    satellites: plain.satellites.map((satellite) => ({
      ...satellite,
      fields: [...satellite.fields, rowIdOf(satellite)],
    })),
  };
  const vault = new VaultReader(definition);
  const standing = vault.standingFor(keys, knownAt);
  const versions = versionsOf(spec, statementsFromVault(spec, vault, standing));
  // A PIT points at the source's rows, so only removals apply here. Its view of values applies what amendments set.
  const amendments = vault.amendments(standing);
  return amendments ? amendedPieces(spec, versions, amendments, []) : versions;
}

/**
 * A PIT's rows at the times in `snapshots`, for the `keys` or for all, as each table was known at its `through`. A key
 * has a row where at least one of the tables holds it.
 */
export function pitRows(pit: Pit, definitions: Definition[], { snapshots, keys }: { snapshots: Sql; keys?: Sql }): Sql {
  const satellites = pit.tables.flatMap((each) => each.satellites);
  const columns = satellites.map((satellite) => identifier(rowIdColumn(satellite)));
  const inForce = pit.tables.flatMap(({ name, through }) => {
    const definition = definitions.find((each) => each.name === name);
    if (!definition) return [];
    const rowIds = satellites.map((satellite) => {
      const own = historySatellitesOf(definition).find((each) => each.table === satellite);
      return sql`${cast(own ? sql`coalesce(${slot(rowIdOf(own))}, ${GHOST})` : sql`${GHOST}`, 'integer')} as ${identifier(rowIdColumn(satellite))}`;
    });
    const moments = step(
      'moments',
      sql`select ${snapshotTime(pit, sql`snapshot`)} as snapshot_time, ${historyTime(definition, sql`snapshot`)} as moment
      from ${snapshots} as times`,
    );
    return sql`
      select hash_key, snapshot_time ${commaThen(rowIds)}
      from ${versionsWithRowIds(definition, keys, through)} as versions cross join ${moments} as moments
      where valid_from <= moment and moment < coalesce(valid_to, ${literal('9999-01-01', definition.timeType)})`;
  });
  if (inForce.length <= 1) return inForce[0] ?? noRows(pitSpec(pit).columns);
  return sql`
    select hash_key, snapshot_time ${commaThen(columns.map((column) => sql`max(${column}) as ${column}`))}
    from ${step('in_force', unionAll(inForce))} group by hash_key, snapshot_time`;
}
