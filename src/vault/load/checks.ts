import { type Definition, keyOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { DAY, formatTime, instantOf, later, tryParseTime } from '../../model/time.ts';
import { counted, grouped } from '../../model/words.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { fieldsOf, satellitesOf } from '../schema/satellites.ts';
import type { Plan } from './plan.ts';

const FEW_KEYS = 10;

function removesTooMany({ settings }: Definition, removed: number, present: number): boolean {
  const limit = settings.max_removed;
  if (limit === undefined) return removed > present / 2 && removed > FEW_KEYS;
  const isPercentage = String(limit).trim().endsWith('%');
  const amount = Number.parseFloat(String(limit)) / (isPercentage ? 100 : 1);
  return removed > (isPercentage || amount < 1 ? present * amount : amount);
}

/** Why a delivery looks like a mistake, if it does. An `undated` one is a file that is taken for today's. */
export function guardMessage(
  { stored: { definition }, delivered, counts, count, lastTime, clock }: Plan,
  { undated = false },
): string | undefined {
  const present = count('were_present');
  if (delivered.kind === 'extract' && counts.rows === 0) {
    const harm = present ? `, and would remove ${present === 1 ? 'the only key' : `all ${grouped(present)} keys`}` : '';
    return `this extract has no rows${harm}. If the table really is empty, load it with --force.`;
  }
  const older = count('changed_earlier');
  if (undated && delivered.kind !== 'changes' && older > 0 && older > count('changed_later')) {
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

/** A late load selects three states of each value, beside columns of our own. */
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

/** A version that started at or after the open end could never be told from a current one. Nothing passes this. */
export function refusePastOpenEnd({ stored: { definition }, lastTime }: Plan): void {
  const { openEnd, timeType, timezone } = definition;
  const end = openEnd && tryParseTime(openEnd, timeType === 'timestamp' ? timezone : 'UTC');
  if (!end || !lastTime || lastTime < end) return;
  throw new RirekiError(
    'bad_value',
    `${formatTime(lastTime, timezone)} is not before open_end, ${formatTime(end, timezone)}. Correct the time, or set a later open_end.`,
  );
}
