import { DAY, formatTime, type Instant, instantOf, later } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Plan } from './plan.ts';

/** What the user should hear of a delivery that is taken all the same. */
export function warnings({ stored: { definition }, delivered, count, retimed, lastWritten, clock }: Plan): string[] {
  const { time } = definition.settings;
  const shown = (instant?: Instant) => instant && formatTime(instant, definition.timezone);
  const rows = (name: string) => counted(count(name), 'row');
  const stalled = count('changed_earlier') + count('changed_same_time');
  const isChanges = delivered.kind === 'changes';
  return [
    !isChanges &&
      stalled > 0 &&
      `${counted(stalled, 'row')} changed while ${time} did not advance. Such a change starts at the extract's as-of.`,
    count('erased_keys') > 0 && `the rows of ${counted(count('erased_keys'), 'erased key')} were left out.`,
    retimed > 0 &&
      `${counted(retimed, 'event')} had a time that contradicts the log's order, and took a neighbour's time. If the source's log has started anew, as after a failover, undo this load and re-sync with --extract first.`,
    isChanges &&
      count('overruled') > 0 &&
      `${counted(count('overruled'), 'late change')} will be overruled by a later extract that lacks it, and will hold only until that extract.`,
    !isChanges &&
      count('far_after_as_of') > 0 &&
      `${rows('far_after_as_of')} with ${time} more than a day after the as-of (up to ${shown(lastWritten)}) will be treated as having no time.`,
    !isChanges &&
      count('after_as_of') > count('far_after_as_of') &&
      `${counted(count('after_as_of') - count('far_after_as_of'), 'row')} with ${time} after the as-of, ${shown(delivered.asOf)}. Is the timezone really ${definition.timezone}?`,
    !isChanges &&
      delivered.asOf !== undefined &&
      delivered.asOf > later(instantOf(clock), DAY) &&
      `its as-of, ${shown(delivered.asOf)}, is in the future. Until then, no other extract will be the current state.`,
  ].filter((warning) => warning !== false);
}
