/** What the load log says about inputs that are dated by their server or their repository, and not by their names. */
import type { TableSettings } from '../../model/settings.ts';
import { toMicros } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import type { EarlierLoad } from '../../vault/log/earlier-loads.ts';
import type { LoadOptions } from '../options.ts';
import { fingerprintOf } from './covers.ts';
import { type DeliveryTiming, timingOf } from './timing.ts';

/** Undated files that were written within an hour of each other may be the parts of one extract. */
const PARTS_APART_MICROS = 3600e6;

/**
 * A file's content may change while its time of modification does not: that time has whole seconds, and some servers give
 * a constant. Loading it under the same as-of would overwrite the past, so it counts as of now, and its name in the log
 * keeps the time that it still had. While that time stays, the file is skipped if it is as it was last loaded.
 *
 *   content   Last-Modified   source in the log        as-of
 *   A         1 May           t.csv                    1 May
 *   B         1 May           t.csv (still of 1 May)   now
 *   B         1 May           skipped
 *   A         1 May           t.csv (still of 1 May)   now
 */
async function withTrustedAsOf(input: Input, timing: DeliveryTiming, loads: EarlierLoad[]): Promise<Input> {
  const name = `${input.name} (still of ${timing.asOf?.slice(0, 19)})`;
  const last = loads.find(({ source, asOf }) => source === name || (source === input.name && asOf === timing.asOf));
  if (!last?.asOf) return input;
  if (last.fingerprint !== (await fingerprintOf(input, timing.covers))) return { ...input, name, asOf: undefined };
  return { ...input, name: last.source, asOf: { time: `${last.asOf}Z`, isDateOnly: false } };
}

/** The inputs, less any time of modification that would not date one rightly. */
export async function withTrustedAsOfs(
  inputs: Input[],
  settings: TableSettings,
  options: LoadOptions,
  loads: EarlierLoad[],
): Promise<Input[]> {
  if (options.asOf !== undefined) return inputs;
  const modified = inputs
    .filter(({ asOf }) => asOf?.origin === 'modified')
    .map((input) => ({ input, timing: timingOf(input, settings, options) }))
    .flatMap((each) => (each.timing.asOf ? [{ ...each, time: toMicros(each.timing.asOf) }] : []))
    .sort((a, b) => Number(a.time - b.time));
  const trusted = new Map<Input, Input>();
  for (const [at, { input, timing, time }] of modified.entries()) {
    const isNear = (other?: { time: bigint }) => other && Math.abs(Number(other.time - time)) < PARTS_APART_MICROS;
    // With no as-of, they are refused as undated files on a disk are.
    const mayBePart = timing.kind === 'extract' && (isNear(modified[at - 1]) || isNear(modified[at + 1]));
    trusted.set(input, mayBePart ? { ...input, asOf: undefined } : await withTrustedAsOf(input, timing, loads));
  }
  return inputs.map((input) => trusted.get(input) ?? input);
}

/**
 * The versions that an earlier run has gone past, since it loaded a later one. A commit cannot be mended or removed, so
 * one of these that is refused again must not fail every run to come. It is still tried, as a setting may have changed.
 */
export function passedVersions(
  placed: { input: Input; timing: DeliveryTiming }[],
  loads: EarlierLoad[],
  { reload }: LoadOptions,
): Set<Input> {
  const versions = placed.filter(({ input }) => input.asOf?.origin === 'version');
  const [asOfs, sources] = [new Set(loads.map(({ asOf }) => asOf)), new Set(loads.map(({ source }) => source))];
  const isLoaded = ({ input, timing }: (typeof placed)[number]) =>
    timing.asOf ? asOfs.has(timing.asOf) : sources.has(input.name);
  const passed = reload ? [] : versions.slice(0, Math.max(versions.findLastIndex(isLoaded), 0));
  return new Set(passed.map(({ input }) => input));
}

/** One line about the passed versions that were refused again. */
export function passedNotice(table: string, errors: Error[]): string {
  return `${table}: ${counted(errors.length, 'earlier version')} still cannot be loaded; skipped. ${errors.at(-1)?.message}`;
}
