import { checkAgainstStored, checkCoherent } from '../../model/contradictions.ts';
import { zoneOf } from '../../model/define.ts';
import { namesOf } from '../../model/headers.ts';
import { keyNames } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { LoadSummary } from '../../model/summary.ts';
import type { Input } from '../../sources/delivery.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { sql, text } from '../../sql/fragment.ts';
import { sampleOf } from '../../vault/load/sample.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { earlierLoads, isAsOf, readLogHead } from '../../vault/log/head.ts';
import { lastPosition } from '../../vault/log/log.ts';
import { settingsIn, writeTable } from '../locks.ts';
import type { Session } from '../session.ts';
import { type InputOptions, planned } from './check.ts';
import { committed, summaryOf } from './commit.ts';
import { about, skipped } from './outcomes.ts';
import { canBeRecognised, type DeliveryTiming, sameAmong, timingOf } from './timing.ts';

export type { InputOptions };

/** The given settings over the remembered ones, unless they contradict what is stored. */
export function settingsFor(
  catalog: Catalog,
  name: string,
  given: TableSettings,
  { delivery, onSettings }: InputOptions,
): TableSettings {
  const stored = catalog.find(name);
  const settings = settingsIn(
    catalog,
    name,
    stored || !delivery ? given : { ...given, delivery: given.delivery ?? delivery },
  );
  checkCoherent(name, settings);
  if (stored) checkAgainstStored(stored, settings);
  onSettings?.(settings);
  return settings;
}

/** Takes in one delivery, all or nothing. `given` is laid over the table's remembered settings. */
export async function loadInput(
  session: Session,
  name: string,
  given: TableSettings,
  input: Input,
  options: InputOptions,
): Promise<LoadSummary> {
  const started = performance.now();
  const seconds = () => Math.round(performance.now() - started) / 1000;
  let notices: string[] = [];

  async function attempt(workspace: Workspace, catalog: Catalog, turn?: Turn): Promise<LoadSummary> {
    notices = [];
    const settings = settingsFor(catalog, name, given, options);
    const stored = catalog.find(name);
    const goesOn = stored && options.delivery !== 'extract';
    const isPart = input.resumeFrom?.(goesOn ? await lastPosition(workspace, stored) : undefined);
    const timing: DeliveryTiming = options.selectChanges
      ? { kind: 'changes', isTimed: true }
      : timingOf(input, settings, options, isPart);
    const logHead = await readLogHead(workspace, stored);
    const isNewest = timing.asOf !== undefined && timing.asOf > (logHead.lastAsOf ?? '');
    if (stored && !isNewest && canBeRecognised(input, timing, options)) {
      const isSame = timing.isTimed
        ? sql`fingerprint = ${text(String(await input.fingerprint?.()))}`
        : isAsOf(timing.asOf);
      const earlier = await sameAmong(await earlierLoads(workspace, stored, isSame), input, timing);
      if (earlier) return skipped(session, stored, input, timing, earlier);
    }
    const context = { session, catalog, name, settings, input, options, timing, logHead, notices, seconds };
    const expectedHeaders = keyNames(settings).flatMap((key) => namesOf(settings, key));
    const reading = session.reading(workspace, { settings, expectedHeaders, timezone: zoneOf(settings) });
    try {
      options.onStep?.('reading');
      const delivery = await input.open(reading);
      const fingerprint = turn && input.fingerprint?.();
      // It is worked out beside the plan, whose own failure says more.
      fingerprint?.catch(() => undefined);
      const checked = await planned(context, workspace, delivery);
      const { plan } = checked;
      if (!turn) return { ...summaryOf(context, plan), sample: await sampleOf(workspace, plan) };
      const digest = await fingerprint;
      await delivery.confirmUnchanged?.();
      session.signal.throwIfAborted();
      return await committed(context, turn, checked, digest);
    } finally {
      await reading.close();
    }
  }

  try {
    const summary = await (options.dryRun
      ? session.read(attempt)
      : writeTable(session, name, given, (turn, catalog) => attempt(turn, catalog, turn)));
    for (const notice of notices) session.notice(notice);
    return summary;
  } catch (error) {
    throw about(input, error);
  }
}
