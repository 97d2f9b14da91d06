/** A late extract is compared with the table as it stood at its own position, and not with the latest state. */
import type { Workspace } from '../../sql/engine.ts';
import { instant } from '../../sql/expressions.ts';
import { commaThen, list, raw, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { inReverse, onePer } from '../../sql/windows.ts';
import type { LogHead } from '../log/head.ts';
import type { VaultReader } from '../rules/reader.ts';
import { hashKey } from '../schema/hash.ts';
import { fieldsOf, keySlots, satellitesOf, slots } from '../schema/satellites.ts';
import { asOfSequence, type Delivered } from './stage.ts';

/** These describe a key's whole timeline, so they come from `latest_*` at any position. */
const OF_TIMELINE = ['latest_instant', 'latest_time', 'latest_start', 'has_values'].map(raw);

/** For the keys of `latest`, a table or step with their last statements at or before an extract's position. */
export function stateAt(
  workspace: Workspace,
  stored: VaultReader,
  delivered: Delivered,
  logHead: LogHead,
  latest: Sql,
): Sql {
  const { definition } = stored;
  const { asOf } = delivered;
  // With a sequence, a statement at the extract's own instant may still come after it.
  const canTie = definition.sequenceType !== 'unknown';
  const newest = logHead.newestStatement;
  if (!asOf || !newest || newest < asOf || (newest === asOf && !canTie)) return latest;

  const hasMovedOn = sql`latest_instant ${raw(canTie ? '>=' : '>')} ${instant(asOf)}`;
  const shared = list([...keySlots(definition), ...OF_TIMELINE]);
  const movedOn = workspace.stage(
    'moved_on',
    sql`select ${hashKey(definition)} as hash_key, ${shared} from ${latest} as latest where ${hasMovedOn}`,
  );
  const isEarlier = sql`${stored.standingFor(movedOn)} and inscription_time <= ${instant(asOf)} and (
      inscription_time < ${instant(asOf)} or source_sequence is null or source_sequence <= ${asOfSequence(definition, delivered)})`;
  const joinLast = (name: string, rows: Sql) => sql`
    left join ${onePer(`last_${name}`, step(`earlier_${name}`, rows), inReverse([sql`hash_key`], sql`load_time`))} as ${raw(name)}
      on ${raw(name)}.hash_key = moved_on.hash_key`;
  const satellites = satellitesOf(definition);
  const joins = [
    joinLast('tracking', stored.tracking(isEarlier)),
    ...satellites.map((each) => joinLast(`satellite_${each.number}`, stored.satellite(each, isEarlier))),
  ];
  const values = commaThen(slots(fieldsOf(satellites)));
  const then = workspace.stage(
    'state_then',
    sql`select ${shared}, coalesce(is_present, false) as is_present, source_time ${values}
    from ${movedOn} as moved_on ${list(joins, '')}`,
  );
  const columns = sql`${shared}, is_present, source_time ${values}`;
  return step(
    'state_at_as_of',
    unionAll([
      sql`select ${columns} from ${latest} as latest where not (${hasMovedOn})`,
      sql`select ${columns} from ${then}`,
    ]),
  );
}
