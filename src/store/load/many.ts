/** Several deliveries in one call: their order, and what happens when one is refused. */
import { RirekiError } from '../../model/errors.ts';
import type { LoadOutcome } from '../../model/results/summary.ts';
import type { TableSettings } from '../../model/settings.ts';
import { grouped } from '../../model/words.ts';
import type { Input } from '../../sources/delivery.ts';
import { instant } from '../../sql/expressions.ts';
import { sql } from '../../sql/fragment.ts';
import { overlappingExtracts } from '../../vault/load/coverage.ts';
import { earlierLoads } from '../../vault/log/earlier-loads.ts';
import { readLogHead } from '../../vault/log/head.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { recordRefusal } from '../status/record.ts';
import { asOfColumn, splitIntoCopies } from './dated-copies.ts';
import { type InputOptions, loadInput, settingsFor } from './one.ts';
import { about, isRefusal, type Skip, skipNotice, skipped, skippedSummary } from './outcomes.ts';
import { passedNotice, passedVersions, withTrustedAsOfs } from './remote.ts';
import { alreadyLoaded, type DeliveryTiming, timingOf } from './timing.ts';

/** What one call is to load. */
export interface LoadRequest {
  name: string;
  given: TableSettings;
  inputs: Input[];
  options: LoadOptions;
  /** Sees how many deliveries the inputs hold, before any is loaded. */
  checkCount?(deliveries: number): void;
}

/** Stops a load, before it has read anything, when its table turns out to remember an as-of column. */
class RemembersAsOfColumn extends Error {}

/**
 * Loads the deliveries that some inputs hold: one for each input or, with an as-of column, one for each date. Most tables
 * have no such column, and reading the catalog first would cost each of their loads a round trip. So a load starts as
 * if there were none, and starts again if the remembered settings have one.
 */
export async function* loadAll(session: Session, request: LoadRequest): AsyncIterable<LoadOutcome> {
  const { name, inputs, options } = request;
  const given = options.asOfColumn === undefined ? request.given : { ...request.given, as_of: options.asOfColumn };
  if (options.asOfColumn !== undefined && !asOfColumn(given, options)) {
    throw new RirekiError(
      'usage',
      '--as-of-column gives each extract its as-of, so it cannot be combined with --as-of or with timed changes. Leave one out.',
    );
  }
  if (asOfColumn(given, options)) return yield* loadDatedCopies(session, { ...request, given });
  function onSettings(settings: TableSettings): void {
    if (asOfColumn(settings, options) && !inputs.some(({ resumeFrom }) => resumeFrom)) throw new RemembersAsOfColumn();
  }
  request.checkCount?.(inputs.length);
  try {
    yield* loadInputs(session, name, given, inputs, { ...options, onSettings });
  } catch (error) {
    if (!(error instanceof RemembersAsOfColumn)) throw error;
    yield* loadDatedCopies(session, request);
  }
}

async function* loadDatedCopies(session: Session, request: LoadRequest): AsyncIterable<LoadOutcome> {
  const { name, given, inputs, options } = request;
  // The rows are read once and serve many loads, so they are kept outside the history's database even if that is DuckDB.
  const scratch = await session.openScratch();
  try {
    const { copies, refusals } = await splitIntoCopies(session, request, scratch);
    request.checkCount?.(copies.length + refusals.length);
    yield* refusals;
    yield* loadInputs(session, name, given, copies, options);
  } finally {
    await scratch.close();
    for (const input of inputs) await input.dispose?.();
  }
}

interface Queued {
  input: Input;
  /** Skips or refuses the input, if that can be decided without loading it. */
  settle?(): Promise<LoadOutcome | undefined>;
  /** What to report in place of a refusal, for a version that an earlier run has gone past. */
  ifRefused?: LoadOutcome;
  check?: InputOptions['check'];
}

/** Puts dated deliveries first, oldest first. The others stay in the order in which they were given. */
function byAsOf({ timing: a }: { timing: DeliveryTiming }, { timing: b }: { timing: DeliveryTiming }): number {
  if (a.asOf === b.asOf) return 0;
  return b.asOf === undefined || (a.asOf !== undefined && a.asOf < b.asOf) ? -1 : 1;
}

function sameAsOfError(input: Input, rival: Input, { asOf }: DeliveryTiming, overlap = ''): RirekiError {
  const reason = asOf ? 'has the same as-of as' : 'has no date in its name, and nor has';
  const inNames = asOf ? 'the time of day in their names, as in _0600' : 'the date in their names';
  return new RirekiError(
    'bad_input',
    `${input.name} ${reason} ${rival.name}${overlap}, so one extract would replace the other. If they are parts of one, load them with --together, which a source in the config can also set. If they were taken at different times, put ${inNames}, or load each with its own --as-of. If one corrects the other, load only that one.`,
  );
}

/**
 * Extracts of a table with a scope may share an as-of, unless they cover the same part of it. That is known only once one
 * has been read. Undated ones each count as of now, so their rivals are those that were loaded after load `lastLoadId`.
 */
function overlapCheck(
  input: Input,
  timing: DeliveryTiming,
  rivals: Input[],
  lastLoadId: number,
): InputOptions['check'] {
  return async (workspace, { stored, covered }) => {
    const among = timing.asOf ? sql`as_of = ${instant(timing.asOf)}` : sql`load_id > ${lastLoadId}`;
    const sources = new Set((await overlappingExtracts(workspace, stored, covered, among)).map(({ source }) => source));
    const rival = rivals.find((other) => other !== input && sources.has(other.name));
    if (rival) throw sameAsOfError(input, rival, timing, ' and covers some of the same part');
  };
}

/** Reads the log once for all the inputs, so that files which were loaded before are skipped without taking a lock. */
async function queued(
  session: Session,
  name: string,
  given: TableSettings,
  inputs: Input[],
  options: InputOptions,
): Promise<Queued[]> {
  if (inputs.length === 1 && !inputs[0]?.download) return inputs.map((input) => ({ input }));
  return session.read(async (workspace, catalog) => {
    const settings = settingsFor(catalog, name, given, options);
    const stored = catalog.find(name);
    const loads = stored ? await earlierLoads(workspace, stored) : [];
    const timed = (await withTrustedAsOfs(inputs, settings, options, loads))
      .map((input) => ({ input, timing: timingOf(input, settings, options) }))
      .sort(byAsOf);
    const passed = passedVersions(timed, loads, options);
    const isScoped = settings.scope !== undefined;
    const { lastLoadId = 0 } = isScoped ? await readLogHead(workspace, stored) : {};
    const sharing = new Map<unknown, Input[]>(timed.map(({ timing }) => [timing.asOf, []]));
    for (const { input, timing } of timed) sharing.get(timing.asOf)?.push(input);
    const checkOf = (input: Input, timing: DeliveryTiming, rivals: Input[] = []) =>
      isScoped && timing.kind === 'extract' && rivals.length > 1
        ? overlapCheck(input, timing, rivals, lastLoadId)
        : undefined;
    return timed.map(({ input, timing }) => ({
      input,
      check: checkOf(input, timing, sharing.get(timing.asOf)),
      ifRefused: stored && passed.has(input) ? skippedSummary(stored, input, timing) : undefined,
      async settle() {
        const earlier = await alreadyLoaded(input, timing, options, () => loads);
        if (stored && earlier) return skipped(session, stored, input, timing, earlier, options);
        const rival = sharing.get(timing.asOf)?.find((other) => other !== input);
        if (rival && timing.kind === 'extract' && !isScoped) throw sameAsOfError(input, rival, timing);
        return undefined;
      },
    }));
  });
}

/** Whether the inputs are files of change events. A table that has loaded such files remembers their format. */
async function areEventFiles(
  session: Session,
  name: string,
  given: TableSettings,
  inputs: Input[],
  { delivery = 'changes' }: InputOptions,
): Promise<boolean> {
  if (delivery !== 'changes' || !inputs.every(({ kind }) => kind === 'file')) return false;
  if (given.input) return given.input === 'debezium';
  if (inputs.some((input) => /\.(csv|tsv|parquet|xlsx)(\.gz)?$/i.test(input.name))) return false;
  return session.read(async (_, catalog) => catalog.find(name)?.settings.input === 'debezium');
}

/** Makes the cancellation of a backfill say how far it came. */
function withProgress(error: unknown, finished: number, total: number): unknown {
  if (!finished || !(error instanceof RirekiError) || error.code !== 'cancelled') return error;
  return new RirekiError(
    'cancelled',
    `Cancelled after ${grouped(finished)} of ${grouped(total)} deliveries. Run the same command again to go on from there.`,
    { cause: error },
  );
}

/** Loads each input in the order of their as-ofs. One that is refused does not stop the others. */
async function* loadInputs(
  session: Session,
  name: string,
  given: TableSettings,
  inputs: Input[],
  givenOptions: InputOptions,
): AsyncIterable<LoadOutcome> {
  const skips: Skip[] = [];
  const options: InputOptions = { ...givenOptions, onSkip: (skip) => skips.push(skip) };
  const refusedAgain: Error[] = [];
  try {
    const areEvents = await areEventFiles(session, name, given, inputs, options);
    const load = areEvents ? (await import('../stream/event-files.ts')).loadEventFile : loadInput;
    const queue: Queued[] = areEvents
      ? inputs.map((input) => ({ input }))
      : await queued(session, name, given, inputs, options);
    for (const [finished, { input, settle, check, ifRefused }] of queue.entries()) {
      const progress = { table: name, source: input.name, finished, total: inputs.length };
      const onStep: InputOptions['onStep'] = (step) => session.options.onProgress?.({ ...progress, step });
      async function fetchAndLoad(): Promise<LoadOutcome> {
        // A file of events is read before any lock is taken, and only once it is known to be new.
        if (input.download && !areEvents) {
          onStep?.('reading');
          await input.download();
        }
        return load(session, name, given, input, { ...options, onStep, check });
      }
      let outcome: LoadOutcome;
      try {
        outcome = (await settle?.()) ?? (await fetchAndLoad());
      } catch (cause) {
        const error = about(input, cause);
        if (!isRefusal(error)) throw withProgress(error, finished, inputs.length);
        if (ifRefused) refusedAgain.push(error);
        else await recordRefusal(session, { name, given, input, options, error });
        outcome = ifRefused ?? { table: name, source: input.name, status: 'refused', error };
      }
      await input.dispose?.();
      session.options.onProgress?.({ ...progress, finished: finished + 1, step: 'done' });
      yield outcome;
    }
  } finally {
    if (refusedAgain.length) session.notice(passedNotice(name, refusedAgain));
    if (skips.length) session.notice(skipNotice(name, skips));
    for (const input of inputs) await input.dispose?.();
  }
}
