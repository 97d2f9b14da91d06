import { keyOf, valuesOf } from '../../model/definition.ts';
import { sameColumn } from '../../model/headers.ts';
import { widened } from '../../model/types.ts';
import { counted } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { converted } from '../../sql/expressions.ts';
import { list, nothing, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { allRows } from '../../sql/results.ts';
import { inReverse, onePer } from '../../sql/windows.ts';
import { keySlots, slot, slotColumns, slots } from '../schema/satellites.ts';
import { keyInWords } from './duplicates.ts';
import type { LoadPlan } from './plan.ts';

/** Warns of effective periods that will overlap, among the keys that a plan touches. */
export async function overlapWarnings(
  workspace: Workspace,
  { stored: { definition }, narrowed, state, found }: LoadPlan,
): Promise<string[]> {
  const { effective } = definition.settings;
  const named = (name?: string) =>
    [...keyOf(definition), ...valuesOf(definition)].find(
      (column) => name && sameColumn(definition.settings, column.name, name),
    );
  const [from, to] = [named(effective?.from), named(effective?.to)];
  if (!from || !to || !found.presentRows) return [];
  const owner = keyOf(definition).filter((column) => column !== from);
  const columns = list([...keySlots(definition), slot(to), sql`is_present`]);
  const isSame = (key: typeof owner) => sameKey(slotColumns(key), sql`touched`, sql`kept`);
  const touches = (key: typeof owner) => sql`exists (select 1 from ${narrowed} as touched where ${isSame(key)})`;
  const periods = unionAll([
    sql`select ${columns} from ${onePer('newest', narrowed, inReverse([sql`hash_key`]))}`,
    sql`select ${columns} from ${state} as kept where ${touches(owner)} and not ${touches(keyOf(definition))}`,
  ]);
  const type = widened(from.type, to.type) ?? 'timestamptz';
  const asTime = (value: Sql, column: typeof from) => converted(value, column.type, type, definition.timezone);
  const perOwner = owner.length ? sql`partition by ${list(slots(owner))}` : nothing;
  const neighbours = step(
    'with_next_period',
    sql`select *, lead(${slot(from)}) over (${perOwner} order by ${slot(from)} nulls first) as next_from
    from ${step('effective_periods', periods)} where is_present`,
  );
  const [first] = await allRows(
    workspace,
    sql`select *, count(*) over () as overlapping from ${neighbours}
        where next_from is not null and (${slot(to)} is null or ${asTime(slot(to), to)} > ${asTime(sql`next_from`, from)})
        order by ${list(keySlots(definition))} limit 1`,
  );
  if (!first) return [];
  const end = first[to.slot] ? `until ${first[to.slot]}` : 'with no end';
  return [
    `${counted(Number(first.overlapping), 'effective period')} will overlap the next: ${keyInWords(definition, first)} runs ${end}, past ${first.next_from}.`,
  ];
}
