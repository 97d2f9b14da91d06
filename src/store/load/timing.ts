/** Where a delivery belongs in time, and whether it has been loaded there already. */
import { basename, normalize } from 'node:path';
import { zoneOf } from '../../model/defining/define.ts';
import { RirekiError } from '../../model/errors.ts';
import type { DeliveryKind, TableSettings } from '../../model/settings.ts';
import { DAY, hasOffset, type Instant, later, parseTime } from '../../model/time.ts';
import type { Input } from '../../sources/delivery.ts';
import { asOfIn } from '../../sources/files/as-of.ts';
import type { EarlierLoad } from '../../vault/log/earlier-loads.ts';
import type { LoadOptions } from '../options.ts';
import { fingerprintOf, type StatedCoverage, statedCoverage } from './covers.ts';

/** What kind of delivery an input is, and its as-of, as far as can be told before it is opened. */
export interface DeliveryTiming {
  kind: DeliveryKind;
  /** Whether each row has its own time, so that the delivery needs no as-of. */
  isTimed: boolean;
  /** It is missing if the delivery is timed, or if it is undated and so counts as taken now. */
  asOf?: Instant;
  /** The last time that the as-of covers. An as-of that is only a date covers its whole day. */
  endOfAsOf?: Instant;
  /** Whether the as-of was written without an offset. */
  isAsOfZoneless?: boolean;
  covers?: StatedCoverage;
  /** Whether it has only the rows since the last load's high-water mark, and so some that were loaded then. */
  overlapsLast?: boolean;
  /** Set for a file of events, which is logged with an as-of if it holds a truncate. */
  atAnyAsOf?: boolean;
  /** Set for a file whose name version 0.1 read as another as-of, or as none. It may have been loaded under that. */
  former?: { asOf?: Instant };
}

export const TIMED_CHANGES: DeliveryTiming = { kind: 'changes', isTimed: true };

/** `isPart` says that the source will leave rows out, as one with `since` does, so that it is not a whole extract. */
export function timingOf(input: Input, settings: TableSettings, options: LoadOptions, isPart = false): DeliveryTiming {
  const given = options.delivery ?? settings.delivery;
  if (!given && input.kind === 'objects') {
    throw new RirekiError(
      'usage',
      "Say what these objects are, with `delivery` in the call or the definition: 'extract' (the whole table), 'partial' or 'changes'.",
    );
  }
  const kind = isPart && given !== 'changes' ? 'partial' : (given ?? 'extract');
  const covers = statedCoverage(input, settings, options);
  if (kind === 'changes' && settings.time !== undefined) return { ...TIMED_CHANGES, covers };
  const written = options.asOf ?? input.asOf?.time;
  if (written === undefined) return { kind, isTimed: false, covers };
  const asOf = parseTime(written, zoneOf(settings), '--as-of');
  const isDateOnly =
    options.asOf === undefined ? input.asOf?.isDateOnly : typeof written === 'string' && written.trim().length <= 10;
  const isAsOfZoneless = typeof written === 'string' && !hasOffset(written);
  const timing = {
    kind,
    isTimed: false,
    covers,
    isAsOfZoneless,
    asOf,
    endOfAsOf: isDateOnly ? later(asOf, DAY) : asOf,
  };
  const former = options.asOf === undefined ? input.asOf?.former : undefined;
  if (!former) return timing;
  return { ...timing, former: { asOf: former.time ? parseTime(former.time, zoneOf(settings), '--as-of') : undefined } };
}

/** Whether a load took a file of this name when the name was read otherwise. An undated load has the time when it ran. */
function isUnderFormerAsOf(load: EarlierLoad, input: Input, { former }: DeliveryTiming): boolean {
  if (!former || (former.asOf && load.asOf !== former.asOf)) return false;
  return basename(load.source) === basename(input.name) && asOfIn(load.source)?.time === asOfIn(input.name)?.time;
}

/** Why a delivery is skipped. */
export interface AlreadyLoaded {
  /** The newest load that had the same content. */
  load: EarlierLoad;
  /** A later load that has corrected rows of the same time, so that the history may no longer show this content. */
  correctedBy?: EarlierLoad;
}

/** `./a.csv` is the same source as `a.csv`, and a delivery in parts is the same source however many parts it has. */
function sourceOf(name: string): string {
  return normalize(name.replace(/ and [\d,]+ more files?$/, ''));
}

function overlapInTime(a: EarlierLoad, b: EarlierLoad): boolean {
  if (!a.firstTime || !a.lastTime || !b.firstTime || !b.lastTime) return false;
  return a.firstTime <= b.lastTime && b.firstTime <= a.lastTime;
}

/**
 * Decides whether a delivery is to be skipped. Among the loads with its as-of, its own source's last one decides: the
 * same content is skipped, and any other is loaded. A source that has no load there is skipped if any load had its content.
 *
 *   source      content
 *   a.csv       A         loaded
 *   a.csv       B         loaded
 *   a.csv       A         loaded: the sender has taken B back
 *   fix/a.csv   C         loaded
 *   a.csv       A         skipped, or a.csv and fix/a.csv would take turns in every run
 *   old/a.csv   B         skipped, with a warning that B has been corrected
 *
 * An undated extract is never skipped, since the table may really have gone back to an earlier state. `readLog` is
 * called only when the answer depends on it.
 */
export async function alreadyLoaded(
  input: Input,
  timing: DeliveryTiming,
  { reload }: LoadOptions,
  readLog: () => EarlierLoad[] | Promise<EarlierLoad[]>,
): Promise<AlreadyLoaded | undefined> {
  const { isTimed, asOf, atAnyAsOf } = timing;
  if (reload || !input.fingerprint || !(isTimed || asOf)) return undefined;
  const loads = await readLog();
  const candidates = loads.filter(
    (load) => load.fingerprint && (load.asOf === asOf || atAnyAsOf || isUnderFormerAsOf(load, input, timing)),
  );
  if (!candidates.length) return undefined;
  const fingerprint = await fingerprintOf(input, timing.covers);
  const load = candidates.find((candidate) => candidate.fingerprint === fingerprint);
  if (!load) return undefined;
  const source = sourceOf(input.name);
  const lastFromSource = candidates.find((candidate) => sourceOf(candidate.source) === source);
  if (lastFromSource && lastFromSource.fingerprint !== fingerprint) return undefined;
  const correctedBy = loads.find(
    (other) => other.loadId > load.loadId && other.hasCorrections && !other.isUndone && overlapInTime(load, other),
  );
  return { load, correctedBy };
}
