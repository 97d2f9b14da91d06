import { type Definition, type HubDefinition, trackedOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { deletedName, keyNames } from '../../model/roles.ts';
import type { LoadCounts } from '../../model/summary.ts';
import { type Instant, instantOf } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { nothing, type Sql, sql } from '../../sql/fragment.ts';
import { type Cells, oneRow } from '../../sql/results.ts';
import { asLogged } from '../cdc/index.ts';
import { withoutErased } from '../operations/erase/digests.ts';
import type { VaultReader } from '../rules/reader.ts';
import { heldAndCompressed } from './compress.ts';
import { checks, timelineTally } from './counts.ts';
import { withoutDuplicates } from './duplicates.ts';
import { narrowed } from './narrow.ts';
import { numberAfter, stagedWithPlaces } from './numbering.ts';
import { expanded } from './replay.ts';
import { DIRECT, type Horizon } from './route.ts';
import { type Delivered, staged } from './stage.ts';
import { stateAt } from './state-at.ts';

/** What a load would do, as work tables and counts. Nothing has been written yet. */
export interface Plan {
  stored: VaultReader;
  delivered: Delivered;
  /** Each key's state before the delivery, with the columns of `latest`. */
  state: Sql;
  /** Every statement that may say something new; see `narrowed`. */
  narrowed: Sql;
  /** Those that are written directly, if any. */
  direct?: Sql;
  /** The other keys' timelines, compressed and held, if any. */
  timeline?: Sql;
  /** Give the rows of those two a number each, up to `count('places')`, if the engine can do so without a window. */
  numbers?: { direct: Sql; timeline: Sql };
  /** How many changes took a neighbour's time, to agree with the source's log. */
  retimed: number;
  counts: LoadCounts;
  /** One of the counts of `tally.ts`, over all keys. */
  count(name: string): number;
  firstTime?: Instant;
  lastTime?: Instant;
  /** The highest value of the time column among the narrowed rows. */
  lastWritten?: Instant;
  /** The server's clock when the plan was ready. */
  clock: string;
}

function refuseUnplaceable({ settings }: Definition, tally: Cells): void {
  const refuse = (count: Cells[string] | undefined, fault: string, remedy: string) => {
    if (!Number(count)) return;
    const have = count === '1' ? 'has' : 'have';
    throw new RirekiError(
      'bad_input',
      `${counted(Number(count), 'row')} ${have} ${fault}. Nothing was loaded. ${remedy}`,
    );
  };
  const key = keyNames(settings).join(', ');
  refuse(
    tally.without_key,
    `no key: ${key} is empty`,
    'Fill it in or remove such rows (a total at the end?), or name another --key.',
  );
  refuse(
    tally.without_time,
    `no time: ${settings.time} is empty`,
    'A change needs its time. Fill it in, or load the rows with --partial and --as-of.',
  );
  refuse(
    tally.without_presence,
    `a ${deletedName(settings)} that is neither true, false nor a time`,
    `Say which value means deleted: \`deleted: { column: ${deletedName(settings)}, equals: D }\`.`,
  );
}

/** With each key once, the extract's unchanged rows are exactly the present keys that were not narrowed. */
function hasDuplicates({ kind, deleted }: Delivered, tally: Cells): boolean {
  const unchanged = Number(tally.rows_read) - Number(tally.narrowed_delivered);
  const expected = Number(tally.were_present) - Number(tally.narrowed_were_present);
  return Number(tally.repeated) > 0 || (kind === 'extract' && !deleted && unchanged !== expected);
}

function countsOf(definition: Definition, { kind }: Delivered, rows: number, count: Plan['count']): LoadCounts {
  const [changed, removed] = [count('keys_changed'), count('keys_removed')];
  const columns = trackedOf(definition).map(({ name, slot }) => [name, count(`changed_${slot}`)] as const);
  return {
    rows,
    new: count('keys_new'),
    changed,
    removed,
    unchanged:
      kind === 'extract' ? count('were_present') - changed - removed : count('narrowed_keys') - count('keys_affected'),
    late: count('late_rows'),
    corrections: count('corrections'),
    columns: Object.fromEntries(columns.filter(([, changes]) => changes > 0)),
  };
}

/** Stages, narrows, expands and compresses a delivery: one round trip, and one more if any key needs its timeline. */
export async function planLoad(
  workspace: Workspace,
  {
    stored,
    delivered,
    horizon,
    endOfAsOf,
    hub,
  }: { stored: VaultReader; delivered: Delivered; horizon: Horizon; endOfAsOf?: Instant; hub?: HubDefinition },
): Promise<Plan> {
  const { definition } = stored;
  const { kind } = delivered;
  const state = kind === 'extract' ? stateAt(workspace, stored, delivered, horizon) : stored.latest();
  const allowed = withoutErased(workspace, stored, hub, staged(definition, delivered));
  const erased = allowed.erased && sql`cross join (select count(*) as erased_keys from ${allowed.erased}) as erased`;
  const hasPlaces = workspace.dialect.capabilities.rowAddress !== undefined;
  async function narrow(rows: Sql) {
    const statements = narrowed(workspace, { stored, delivered, rows, state, horizon });
    const checked = checks(definition, { delivered, rows, state, narrowed: statements, endOfAsOf, hasPlaces });
    return { statements, tally: await oneRow(workspace, sql`${checked} ${erased ?? nothing}`) };
  }
  const { rows, retimed } = await asLogged(workspace, stored, allowed.rows, delivered.log);
  const first = await narrow(rows);
  refuseUnplaceable(definition, first.tally);
  const { statements, tally } = hasDuplicates(delivered, first.tally)
    ? await narrow(await withoutDuplicates(workspace, definition, delivered, rows))
    : first;

  const has = { extending: Number(tally.extending_keys) > 0, landing: Number(tally.landing_keys) > 0 };
  const positions = () => heldAndCompressed(definition, expanded(stored, statements, has), kind);
  const timeline =
    has.extending || has.landing ? sql`(${stagedWithPlaces(workspace, 'timeline', positions())})` : undefined;
  const more: Cells = timeline ? await oneRow(workspace, timelineTally(definition, timeline, kind, hasPlaces)) : {};
  const count = (name: string) => Number(tally[name] ?? 0) + Number(more[name] ?? 0);
  const time = (name: string) => (tally[name] ? instantOf(tally[name]) : undefined);
  return {
    stored,
    delivered,
    state,
    narrowed: statements,
    direct: count('direct_rows') ? sql`(select * from ${statements} as narrowed where path = ${DIRECT})` : undefined,
    timeline,
    numbers: hasPlaces
      ? { direct: numberAfter(0, tally), timeline: numberAfter(Number(tally.places), more) }
      : undefined,
    retimed,
    counts: countsOf(definition, delivered, Number(first.tally.rows_read ?? first.tally.narrowed_delivered), count),
    count,
    firstTime: delivered.asOf ?? time('first_time'),
    lastTime: delivered.asOf ?? time('last_time'),
    lastWritten: time('last_written'),
    clock: String(more.clock_time ?? tally.clock_time),
  };
}
