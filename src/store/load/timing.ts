import { zoneOf } from '../../model/define.ts';
import { RirekiError } from '../../model/errors.ts';
import type { DeliveryKind, TableSettings } from '../../model/settings.ts';
import { DAY, type Instant, later, parseTime } from '../../model/time.ts';
import type { Input } from '../../sources/delivery.ts';
import type { EarlierLoad } from '../../vault/log/head.ts';
import type { LoadOptions } from '../options.ts';

/** What kind of delivery an input is, and where in time it belongs, as far as can be told before it is opened. */
export interface DeliveryTiming {
  kind: DeliveryKind;
  /** Its rows have their own positions. */
  isTimed: boolean;
  /** None if it is timed, or is to be taken for now. */
  asOf?: Instant;
  /** The last time that counts as the as-of: one that is only a date covers its day. */
  endOfAsOf?: Instant;
}

export function timingOf(input: Input, settings: TableSettings, options: LoadOptions, isPart = false): DeliveryTiming {
  const given = options.delivery ?? settings.delivery;
  if (!given && input.kind === 'objects') {
    throw new RirekiError(
      'usage',
      "Say what these objects are, with `delivery` in the call or the definition: 'extract' (the whole table), 'partial' or 'changes'.",
    );
  }
  const kind = isPart && given !== 'changes' ? 'partial' : (given ?? 'extract');
  if (kind === 'changes' && settings.time !== undefined) return { kind, isTimed: true };
  const written = options.asOf ?? input.asOf?.time;
  if (written === undefined) return { kind, isTimed: false };
  const asOf = parseTime(written, zoneOf(settings), '--as-of');
  const isDateOnly =
    options.asOf === undefined ? input.asOf?.isDateOnly : typeof written === 'string' && written.trim().length <= 10;
  return { kind, isTimed: false, asOf, endOfAsOf: isDateOnly ? later(asOf, DAY) : asOf };
}

/** An undated extract is never taken for one that was loaded before: the table may have gone back to that state. */
export function canBeRecognised(input: Input, { isTimed, asOf }: DeliveryTiming, { reload }: LoadOptions): boolean {
  return !reload && input.fingerprint !== undefined && (isTimed || asOf !== undefined);
}

/** The load that had the same content and as-of. */
export async function sameAmong(
  loads: EarlierLoad[],
  input: Input,
  { asOf }: DeliveryTiming,
): Promise<EarlierLoad | undefined> {
  const candidates = loads.filter((load) => load.asOf === asOf);
  const fingerprint = candidates.length ? await input.fingerprint?.() : undefined;
  return candidates.find((load) => load.fingerprint === fingerprint);
}
