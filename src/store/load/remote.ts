/** What the load log says about inputs that are dated by their server or their repository, and not by their names. */
import type { TableSettings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import type { EarlierLoad } from '../../vault/log/earlier-loads.ts';
import type { LoadOptions } from '../options.ts';
import { fingerprintOf } from './covers.ts';
import { type DeliveryTiming, timingOf } from './timing.ts';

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
  const modified = new Set(inputs.filter(({ asOf }) => asOf?.origin === 'modified'));
  if (!modified.size || options.asOf !== undefined) return inputs;
  return Promise.all(
    inputs.map((input) => {
      const timing = timingOf(input, settings, options);
      if (!modified.has(input) || timing.isTimed) return input;
      // Several undated files may be the parts of one extract, written moments apart. They are refused, as on a disk.
      if (modified.size > 1 && timing.kind === 'extract') return { ...input, asOf: undefined };
      return withTrustedAsOf(input, timing, loads);
    }),
  );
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
