import { zoneOf } from '../../model/defining/define.ts';
import type { Definition } from '../../model/definition.ts';
import type { LoadSummary } from '../../model/results/summary.ts';
import { mergedSettings, type TableSettings } from '../../model/settings.ts';
import { formatTime, type Instant } from '../../model/time.ts';
import { counted } from '../../model/words.ts';
import type { Changes } from '../../sources/cdc/events/changes.ts';
import { refusalOf } from '../../sources/cdc/events/rejects.ts';
import { deliveryOf } from '../../sources/cdc/events/relation.ts';
import type { Target } from '../../sources/cdc/events/target.ts';
import type { Input } from '../../sources/delivery.ts';
import type { Scratch } from '../../sql/engine.ts';
import { nothing } from '../../sql/fragment.ts';
import { placedTruncation, type Truncation } from '../../vault/cdc/truncations.ts';
import { VaultReader } from '../../vault/rules/reader.ts';
import { type InputOptions, loadInput } from '../load/one.ts';
import type { Session } from '../session.ts';

/** This describes decoded events that are about to be loaded into a table. */
export interface EventLoad {
  target: Target;
  /** The settings that were given, without the remembered ones. */
  given: TableSettings;
  changes: Changes;
  /** If the events are an extract of the whole table, this is its as-of. */
  asOf?: Instant;
  fingerprint?: Input['fingerprint'];
}

export function targetOf(name: string, given: TableSettings, stored: Definition | undefined): Target {
  return { name, settings: mergedSettings(stored?.settings ?? {}, given), stored: stored?.columns ?? [] };
}

/** Runs work in an in-memory DuckDB. Events are decoded there, so that the history's database stays free meanwhile. */
export async function withScratch<T>(session: Session, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const scratch = await session.openScratch();
  return work(scratch).finally(() => scratch.close());
}

/** Refuses unreadable events, or sets them aside. That comes before the load, so that a crash loses none. */
export async function settleRejects(
  session: Session,
  { target, changes }: EventLoad,
  { dryRun }: InputOptions,
): Promise<void> {
  const { rejects, relation } = changes;
  const path = target.settings.rejects;
  if (!rejects.count) return;
  if (!path) throw refusalOf(rejects, relation.name);
  if (!dryRun) await rejects.appendTo(path);
  const lines = rejects.examples.map((example) => `\n  ${example}`).join('');
  session.notice(
    `${relation.name}: ${counted(rejects.count, 'unreadable event')} ${dryRun ? 'would be ' : ''}set aside in ${path}${lines}`,
  );
}

/** Returns the truncates that are not yet stored, each at a time that agrees with its place in the log. */
async function newTruncations(session: Session, { target, changes }: EventLoad): Promise<Truncation[]> {
  if (!changes.truncations.length) return [];
  return session.read(async (workspace, catalog) => {
    const definition = catalog.find(target.name);
    const placed: Truncation[] = [];
    for (const { time, sequence } of changes.truncations) {
      const previous = sequence === null ? undefined : placed.at(-1)?.time;
      const own = { time: previous && previous > time ? previous : time, sequence };
      const found = definition ? await placedTruncation(workspace, new VaultReader(definition), own) : own;
      if (found) placed.push(found);
    }
    return placed;
  });
}

function together(a: LoadSummary, b: LoadSummary): LoadSummary {
  const seconds = Math.round((a.seconds + b.seconds) * 1000) / 1000;
  return { ...a, loadId: b.loadId, loadTime: b.loadTime, removed: a.removed + b.removed, seconds };
}

/**
 * Loads the rows, and then each truncate as an empty extract. Only the last of these loads stores the stream's position
 * and the file's fingerprint. After a crash between them, all are therefore loaded again, which changes nothing.
 */
export async function loadEvents(session: Session, load: EventLoad, options: InputOptions): Promise<LoadSummary> {
  const { target, changes, asOf, fingerprint } = load;
  const { relation, followsLog, changesKeys, isInOrder } = changes;
  const settings = mergedSettings(load.given, changes.settings);
  const truncations = await newTruncations(session, load);
  function take(isLast: boolean, rows: typeof relation, own: InputOptions): Promise<LoadSummary> {
    const input: Input = {
      name: relation.name,
      kind: 'stream',
      fingerprint: isLast ? fingerprint : undefined,
      open: async (reading) => deliveryOf(rows, reading),
    };
    const position = isLast ? options.position : undefined;
    return loadInput(session, target.name, settings, input, { ...options, position, reload: true, ...own });
  }
  const extractAt = (time: Instant): InputOptions => ({ delivery: 'extract', asOf: `${time}Z`, force: true });

  const summaries: LoadSummary[] = [];
  if (changes.count || !truncations.length || truncations.some(({ overrunUntil }) => overrunUntil) || options.dryRun) {
    const log = followsLog ? { truncations, changesKeys, isInOrder } : undefined;
    summaries.push(await take(!truncations.length, relation, asOf ? extractAt(asOf) : { delivery: 'changes', log }));
  }
  for (const truncation of truncations) {
    const { time, sequence } = truncation;
    const what = `${relation.name}: the truncate of ${formatTime(time, zoneOf(target.settings))}`;
    if (options.dryRun) {
      session.notice(`${what} would be a load of its own, and is not counted here.`);
      continue;
    }
    const empty = { ...relation, rows: nothing, columns: [] };
    const own = { ...extractAt(time), asOfSequence: sequence ?? undefined };
    const summary = await take(truncation === truncations.at(-1), empty, own);
    session.notice(`${what} is load ${summary.loadId}.`);
    summaries.push(summary);
  }
  return summaries.reduce(together);
}
