import { required } from '../../model/errors.ts';
import type { Workspace } from '../../sql/engine.ts';
import { nullOf } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { onePer } from '../../sql/windows.ts';
import { isPlaceholder, withPlaceholders } from '../rules/placeholders.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { aliased, fieldsOf, keySlots, type SatelliteColumn, satellitesOf, slot } from '../schema/satellites.ts';

/** The rows that have a placeholder and moved from another key, `old_key`, which is deleted at the same log position. */
function moves(stored: VaultReader, incoming: Sql, fields: SatelliteColumn[]): Sql {
  const arrivals = step(
    'rows_with_placeholders',
    sql`select * from ${incoming} as incoming where ${anyOf(fields.map((field) => isPlaceholder(field)))}`,
  );
  const isAtArrival = sql`source_sequence in (select source_sequence from ${arrivals})`;
  const storedThere = step(
    'stored_at_same_position',
    stored.tracking(sql`${isAtArrival} and ${stored.standingFor(undefined)}`),
  );
  const deletions = step(
    'deletions',
    unionAll(
      [incoming, storedThere].map((rows) => sql`select hash_key, source_sequence from ${rows} where not is_present`),
    ),
  );
  return sql`
    select distinct arrival.hash_key, arrival.inscription_time, arrival.source_sequence, deletion.hash_key as old_key
    from ${arrivals} as arrival
    join ${deletions} as deletion on deletion.source_sequence = arrival.source_sequence
    where deletion.hash_key <> arrival.hash_key`;
}

/** The most times that any one row changes its key in this batch. */
async function longestChain(workspace: Workspace, moved: Sql): Promise<number> {
  const lengths = new Map<unknown, number>();
  const rows = await allRows(workspace, sql`select hash_key, old_key from ${moved} as moved order by source_sequence`);
  return rows.reduce((longest, { hash_key, old_key }) => {
    lengths.set(hash_key, (lengths.get(old_key) ?? 0) + 1);
    return Math.max(longest, required(lengths.get(hash_key), 'a length'));
  }, 0);
}

/**
 * For each move, the last real value that its old key had. A row that moves several times needs a round for each move,
 * and `known` is the result of the previous round.
 */
function inherited(
  stored: VaultReader,
  field: SatelliteColumn,
  { incoming, moved, known }: { incoming: Sql; moved: Sql; known?: Sql },
): Sql {
  const satellite = satellitesOf(stored.definition).find(({ fields }) => fields.some((own) => own.slot === field.slot));
  const oldKeys = sql`(select old_key as hash_key from ${moved} as moved)`;
  const columns = sql`hash_key, inscription_time, source_sequence, ${slot(field)}`;
  const unstored = sql`${columns}, ${nullOf('timestamp')} as load_time`;
  const values = unionAll([
    sql`select ${columns}, load_time from (${stored.satellite(required(satellite, 'a satellite'), stored.standingFor(oldKeys))}) as kept`,
    sql`select ${unstored} from ${incoming} as incoming where is_present`,
    ...(known ? [sql`select ${unstored} from ${known} as known`] : []),
  ]);
  const earlier = step(
    'values_before_move',
    sql`select moved.hash_key, moved.inscription_time, moved.source_sequence, ${slot(field)},
          given.inscription_time as given_time, given.source_sequence as given_sequence, load_time
        from ${moved} as moved join ${step('old_key_values', values)} as given on given.hash_key = moved.old_key
        where not ${isPlaceholder(field)}
          and coalesce(given.source_sequence < moved.source_sequence, given.inscription_time <= moved.inscription_time)`,
  );
  const newestFirst = sql`partition by hash_key, source_sequence
    order by given_time desc, given_sequence desc nulls last, load_time desc nulls first`;
  return sql`select ${columns} from ${onePer('last_value_before_move', earlier, newestFirst)}`;
}

/**
 * An update that changes a key deletes one row and creates another, whose placeholders stand for the old key's values.
 * A key's versions are derived from its own statements alone, so those values are filled in before the load.
 *
 *   position  key  change   body
 *   1         7    insert   long text
 *   2         7    delete
 *   2         8    insert   (unchanged)  →  long text
 */
export async function acrossKeyChanges(workspace: Workspace, stored: VaultReader, rows: Sql): Promise<Sql> {
  const { definition } = stored;
  const all = fieldsOf(satellitesOf(definition));
  const fields = withPlaceholders(definition, all);
  if (!fields.length) return rows;
  const incoming = workspace.stage(
    'incoming',
    sql`select ${hashKey(definition)} as hash_key, staged.* from (${rows}) as staged`,
  );
  const moved = workspace.stage('moved', moves(stored, incoming, fields));
  const length = await longestChain(workspace, moved);
  if (!length) return rows;
  const joins = fields.map((field) => {
    let known: Sql | undefined;
    for (let move = 0; move < length; move++) {
      known = workspace.stage('inherited', inherited(stored, field, { incoming, moved, known }));
    }
    const alias = slot(field, 'old_');
    return sql` left join ${required(known, 'values')} as ${alias}
      on ${alias}.hash_key = incoming.hash_key and ${alias}.source_sequence = incoming.source_sequence`;
  });
  const value = (field: SatelliteColumn) =>
    fields.includes(field)
      ? sql`case when ${isPlaceholder(field, 'incoming.')} and ${slot(field, 'old_')}.hash_key is not null
          then ${slot(field, 'old_')}.${slot(field)} else ${slot(field, 'incoming.')} end`
      : slot(field, 'incoming.');
  return sql`
    select ${list(keySlots(definition))}, incoming.inscription_time, incoming.source_sequence, is_present, source_time,
      written_time ${commaThen(aliased(all, value))}
    from ${incoming} as incoming ${list(joins, '')}`;
}
