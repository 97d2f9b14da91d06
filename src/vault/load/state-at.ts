import type { Workspace } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { inReverse } from '../../sql/windows.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { fieldsOf, keySlots, satellitesOf, slots } from '../schema/satellites.ts';
import type { Horizon } from './route.ts';
import { asOfSequence, type Delivered } from './stage.ts';

const BESIDE_STATE = ['latest_instant', 'latest_time', 'latest_start', 'has_values'].map(raw);

/** Each key's last statement at or before an extract's position, with the columns of `latest`. */
export function stateAt(workspace: Workspace, stored: VaultReader, delivered: Delivered, horizon: Horizon): Sql {
  const { definition } = stored;
  const { asOf } = delivered;
  const canTie = definition.sequenceType !== 'unknown';
  const newest = horizon.newestStatement;
  if (!asOf || !newest || newest < asOf || (newest === asOf && !canTie)) return stored.latest();
  const hasMovedOn = sql`latest_instant ${raw(canTie ? '>=' : '>')} ${instant(asOf)}`;
  const shared = list([...keySlots(definition), ...BESIDE_STATE]);
  const movedOn = workspace.stage(
    'moved_on',
    sql`select ${hashKey(definition)} as hash_key, ${shared} from ${stored.latest()} as latest where ${hasMovedOn}`,
  );
  const isEarlier = sql`${stored.standingFor(movedOn)} and inscription_time <= ${instant(asOf)} and (
    inscription_time < ${instant(asOf)} or source_sequence is null or source_sequence <= ${asOfSequence(definition, delivered)})`;
  const lastOf = (rows: Sql, alias: Sql) => sql`
    left join (
      select * from (
        select *, row_number() over (${inReverse([sql`hash_key`], sql`load_time`)}) as recency from (${rows}) as earlier
      ) as ranked where recency = 1
    ) as ${alias} on ${alias}.hash_key = moved_on.hash_key`;
  const satellites = satellitesOf(definition);
  const values = commaThen(slots(fieldsOf(satellites)));
  const then = workspace.stage(
    'state_then',
    sql`select ${shared}, coalesce(is_present, false) as is_present, source_time ${values}
        from ${movedOn} as moved_on ${lastOf(stored.tracking(isEarlier), sql`tracking`)}
        ${list(
          satellites.map((each) => lastOf(stored.satellite(each, isEarlier), sql`satellite_${each.number}`)),
          '',
        )}`,
  );
  const columns = sql`${shared}, is_present, source_time ${values}`;
  return sql`(select ${columns} from ${stored.latest()} as latest where not (${hasMovedOn}) union all select ${columns} from ${then})`;
}
