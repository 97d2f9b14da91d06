/** What makes a planned load be refused, and what the user is warned of when it is taken. */

import { scopeOf } from '../../model/defining/scope.ts';
import { type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { deletedName, keyNames } from '../../model/roles.ts';
import { DAY, formatTime, type Instant, instantOf, later, toMicros, tryParseTime } from '../../model/time.ts';
import { counted, grouped } from '../../model/words.ts';
import { isInRepeatedHour } from '../../model/zones.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { fieldsOf, satellitesOf } from '../schema/satellites.ts';
import type { NarrowedCounts } from './counts.ts';
import type { LoadPlan } from './plan.ts';

/** By default, the removal of this many keys never stops a load, however small the table is. */
const FEW_KEYS = 10;

/** Refuses rows that cannot become statements. */
export function refuseUnplaceable({ settings }: Definition, found: NarrowedCounts): void {
  const refuse = (count: number, fault: string, remedy: string) => {
    if (!count) return;
    const have = count === 1 ? 'has' : 'have';
    throw new RirekiError('bad_input', `${counted(count, 'row')} ${have} ${fault}. Nothing was loaded. ${remedy}`);
  };
  refuse(
    found.withoutKey,
    `no key: ${keyNames(settings).join(', ')} is empty`,
    'Fill it in, or name another --key. To set such rows of a file aside, use --rejects FILE; for totals at its end, use --footer.',
  );
  refuse(
    found.withoutTime,
    `no time: ${settings.time} is empty`,
    'A change needs its time. Fill it in, or load the rows with --partial and --as-of.',
  );
  refuse(
    found.withoutPresence,
    `a ${deletedName(settings)} that is neither true, false nor a time`,
    `Say which value means deleted: \`deleted: { column: ${deletedName(settings)}, equals: D }\`.`,
  );
}

function removesTooMany({ settings }: Definition, removed: number, present: number): boolean {
  const limit = settings.max_removed;
  if (limit === undefined) return removed > present / 2 && removed > FEW_KEYS;
  const isPercentage = String(limit).trim().endsWith('%');
  const amount = Number.parseFloat(String(limit)) / (isPercentage ? 100 : 1);
  return removed > (isPercentage || amount < 1 ? present * amount : amount);
}

/** Says why a delivery looks like a mistake, if it does. `--force` overrides it. An `undated` file is taken for today's. */
export function guardMessage(
  { stored: { definition }, delivered, counts, found, effects, lastTime, clock }: LoadPlan,
  { undated = false },
): string | undefined {
  const present = found.werePresent;
  // To say what an empty extract covers is to say that this part really is empty.
  if (counts.rows === 0 && delivered.covers instanceof Map && delivered.covers.size) return undefined;
  if (delivered.kind === 'extract' && counts.rows === 0 && present > 0) {
    const keys = present === 1 ? 'the only key' : `all ${grouped(present)} keys`;
    return `this extract has no rows, and would remove ${keys}. If the table really is empty, load it with --force.`;
  }
  const older = effects.changedEarlier;
  if (undated && delivered.kind !== 'changes' && older > 0 && older > effects.changedLater) {
    return `it has no as-of, and ${counted(older, 'row')} in it would go back to an older ${definition.settings.time}: it is probably an old export. Say when it was taken with --as-of; if the source really went back, use --force.`;
  }
  if (delivered.kind === 'extract' && removesTooMany(definition, counts.removed, present)) {
    return `this extract would remove ${grouped(counts.removed)} of ${counted(present, 'key')}. If it holds only some rows, load it with --partial (or all its parts with --together). If they really are gone, use --force, or raise max_removed.`;
  }
  if (delivered.kind === 'changes' && lastTime && lastTime > later(instantOf(clock), DAY)) {
    return `a change is dated ${formatTime(lastTime, definition.timezone)}, more than a day in the future, and would overrule all others until then. Correct ${definition.settings.time ?? '--as-of'}, or load it with --force.`;
  }
  return undefined;
}

export function refuseTooWide(definition: Definition, { capabilities }: Dialect): void {
  const limit = capabilities.maxTrackedColumns;
  const width = keyOf(definition).length + fieldsOf(satellitesOf(definition)).length;
  if (!limit || width <= limit) return;
  const archived = definition.settings.psa ? ", counting the PSA's" : '';
  throw new RirekiError(
    'limit',
    `${definition.name} would keep ${grouped(width)} columns${archived}, and this database allows ${grouped(limit)}. Name fewer with --track, or keep two tables that share a hub.`,
  );
}

/** A version that started at or after the open end could never be told from a current one. `--force` does not override this. */
export function refusePastOpenEnd({ stored: { definition }, lastTime }: LoadPlan): void {
  const { openEnd, timeType, timezone } = definition;
  const end = openEnd && tryParseTime(openEnd, timeType === 'timestamp' ? timezone : 'UTC');
  if (!end || !lastTime || lastTime < end) return;
  throw new RirekiError(
    'bad_value',
    `${formatTime(lastTime, timezone)} is not before open_end, ${formatTime(end, timezone)}. Correct the time, or set a later open_end.`,
  );
}

function clockWarnings({ stored: { definition }, delivered: { asOf, isAsOfZoneless }, clockEffects }: LoadPlan) {
  const { name, timezone, settings } = definition;
  const { moved = 0, unordered = 0, folded = 0 } = clockEffects ?? {};
  const theHour = `the hour that the clocks of ${timezone} repeated or skipped for daylight saving`;
  return [
    moved > 0 && `${counted(moved, 'change')} in ${theHour} took another time, to agree with ${settings.sequence}.`,
    unordered > 0 &&
      `${counted(unordered, 'change')} in ${theHour} may be out of order: a time that came twice is read as the later. Write ${settings.time} with its offset, or name a column that orders the changes with --sequence.`,
    folded > 0 &&
      `${counted(folded, 'row')} fell in the hour that the clocks of ${timezone} showed twice. ${name}'s times are zone-less, so a version from that hour may be cut short or hidden. The vault has them all: set \`time_type: timestamptz\`, and run \`rireki rebuild ${name}\`.`,
    asOf !== undefined &&
      isAsOfZoneless === true &&
      isInRepeatedHour(toMicros(asOf), timezone) &&
      `the clocks of ${timezone} showed its as-of twice, and it is read as the later, ${formatTime(asOf, timezone, { offset: true })}. If it was the earlier, undo this load and give --as-of with its offset.`,
  ];
}

/** What the user should be told about a delivery that is loaded all the same. */
export function warnings(plan: LoadPlan): string[] {
  const {
    stored: { definition },
    delivered,
    found,
    effects,
    retimed,
    clock,
  } = plan;
  const { time } = definition.settings;
  const { asOf } = delivered;
  const shown = (instant?: Instant) => instant && formatTime(instant, definition.timezone);
  const stalled = effects.changedEarlier + effects.changedSameTime;
  const isChanges = delivered.kind === 'changes';
  return [
    ...clockWarnings(plan),
    plan.covered !== undefined &&
      plan.counts.rows === 0 &&
      !(delivered.covers instanceof Map && delivered.covers.size === scopeOf(definition).length) &&
      'it has no rows, and so covers nothing. To empty a part of the table, name that part with --covers.',
    !isChanges &&
      stalled > 0 &&
      `${counted(stalled, 'row')} changed while ${time} did not advance. Such a change starts at the extract's as-of.`,
    found.erasedKeys > 0 && `the rows of ${counted(found.erasedKeys, 'erased key')} were left out.`,
    retimed > 0 &&
      `${counted(retimed, 'event')} had a time that contradicts the log's order, and took a neighbour's time. If the source's log has started anew, as after a failover, undo this load and re-sync with --extract first.`,
    isChanges &&
      effects.overruled > 0 &&
      `${counted(effects.overruled, 'late change')} will be overruled by a later extract that lacks it, and will hold only until that extract.`,
    !isChanges &&
      found.farAfterAsOf > 0 &&
      `${counted(found.farAfterAsOf, 'row')} with ${time} more than a day after the as-of (up to ${shown(found.lastWritten)}) will be treated as having no time.`,
    !isChanges &&
      found.afterAsOf > found.farAfterAsOf &&
      `${counted(found.afterAsOf - found.farAfterAsOf, 'row')} with ${time} after the as-of, ${shown(asOf)}. Is the timezone really ${definition.timezone}?`,
    !isChanges &&
      asOf !== undefined &&
      asOf > later(instantOf(clock), DAY) &&
      `its as-of, ${shown(asOf)}, is in the future. Until then, no other extract will be the current state.`,
  ].filter((warning) => warning !== false);
}
