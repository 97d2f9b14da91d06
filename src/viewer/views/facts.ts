import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { milestones } from '../../queries/overview.ts';
import { filtered, sliced } from '../../queries/paging.ts';
import { sql } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { shownIn } from '../../store/read/output/batch.ts';
import { wholeOf } from '../../store/read/pages.ts';
import type { Cell, Milestone, TableFacts } from '../replies.ts';

/** As many as a slider has room for. */
const STOPS = 1000;

/** The latest `size` loads and undos that meet a condition, oldest first. */
export async function milestonesOf(
  asking: ReadContext,
  definition: Definition,
  size: number,
  where = sql`true`,
): Promise<Milestone[]> {
  const latest = sliced(filtered(milestones(definition), where), { offset: 0, size, isReversed: true });
  const { rows } = await wholeOf(asking, latest);
  return rows.reverse().map(([loadId, action, time, first, last, source = null, late, corrections]) => ({
    loadId: Number(loadId),
    isUndo: action === 'undo',
    time: String(time),
    covers: [...new Set([first, last])].flatMap((covered) => covered ?? []),
    source,
    isLate: Number(late) > 0,
    isCorrection: Number(corrections) > 0,
  }));
}

async function shownOpenEnd({ openEnd, timeType, timezone }: Definition): Promise<Cell> {
  async function* stored() {
    yield {
      columns: [{ name: 'valid_to', type: timeType }],
      rows: [[openEnd]],
    };
  }
  for await (const { rows } of shownIn(timezone, stored())) return rows[0]?.[0] ?? null;
  return null;
}

export async function factsOf(asking: ReadContext, definition: Definition): Promise<TableFacts> {
  return {
    name: definition.name,
    key: keyOf(definition).map(({ name }) => name),
    values: valuesOf(definition).map(({ name }) => name),
    timezone: definition.timezone,
    openEnd: await shownOpenEnd(definition),
    hasEffectiveDates: Boolean(definition.settings.effective),
    milestones: await milestonesOf(asking, definition, STOPS),
  };
}
