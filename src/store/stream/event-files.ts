import { RirekiError } from '../../model/errors.ts';
import type { LoadSummary } from '../../model/results/summary.ts';
import type { TableSettings } from '../../model/settings.ts';
import { checkCoherent } from '../../model/validation/contradictions.ts';
import { debeziumFile } from '../../sources/cdc/debezium/file.ts';
import { changesOf } from '../../sources/cdc/events/changes.ts';
import type { Input } from '../../sources/delivery.ts';
import { earlierLoads } from '../../vault/log/earlier-loads.ts';
import type { InputOptions } from '../load/one.ts';
import { skipped } from '../load/outcomes.ts';
import { alreadyLoaded, TIMED_CHANGES } from '../load/timing.ts';
import type { Session } from '../session.ts';
import { loadEvents, settleRejects, targetOf, withScratch } from './load-events.ts';

/** Takes in a file of Debezium events. */
export async function loadEventFile(
  session: Session,
  name: string,
  given: TableSettings,
  input: Input,
  options: InputOptions,
): Promise<LoadSummary> {
  const started = performance.now();
  const { file } = input;
  if (!file)
    throw new RirekiError(
      'usage',
      '--together is not for files of events, which are loaded one at a time and in any order. Leave it out.',
    );
  const { stored, loads } = await session.read(async (workspace, catalog) => {
    const stored = catalog.find(name);
    return { stored, loads: stored && !options.reload ? await earlierLoads(workspace, stored) : [] };
  });
  const target = targetOf(name, given, stored);
  checkCoherent(name, target.settings);
  const fingerprint = file.fingerprint();
  // The file is hashed while it is decoded. If both fail, the decoder's error says more.
  fingerprint.catch(() => undefined);
  const timing = { ...TIMED_CHANGES, atAnyAsOf: true };
  const earlier = await alreadyLoaded(input, timing, options, () => loads);
  if (stored && earlier) return skipped(session, stored, input, timing, earlier, options);

  options.onStep?.('reading');
  const summary = await withScratch(session, async (scratch) => {
    const changes = await changesOf(await debeziumFile(file, scratch, target.settings.encoding), target, input.name);
    await fingerprint;
    await file.confirmUnchanged();
    const load = { target, given, changes, fingerprint: () => fingerprint };
    await settleRejects(session, load, options);
    if (changes.others.length) {
      const taken = changes.settings.from_table ?? target.settings.from_table;
      session.notice(
        `${input.name}: ${name} takes the events of ${taken}, and not those of ${changes.others.join(', ')}.`,
      );
    }
    return loadEvents(session, load, options);
  });
  return { ...summary, seconds: Math.round(performance.now() - started) / 1000 };
}
