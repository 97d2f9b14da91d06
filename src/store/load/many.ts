import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { LoadOutcome } from '../../model/summary.ts';
import type { Input } from '../../sources/delivery.ts';
import { earlierLoads } from '../../vault/log/head.ts';
import type { Session } from '../session.ts';
import { type InputOptions, loadInput, settingsFor } from './one.ts';
import { about, isRefusal, skipped } from './outcomes.ts';
import { canBeRecognised, type DeliveryTiming, sameAmong, timingOf } from './timing.ts';

interface Queued {
  input: Input;
  /** What comes of it, if that can be told without loading it. */
  settle?(): Promise<LoadOutcome | undefined>;
}

/** Dated deliveries first, oldest first; the others stay in the order given. */
function byAsOf({ timing: a }: { timing: DeliveryTiming }, { timing: b }: { timing: DeliveryTiming }): number {
  if (a.asOf === b.asOf) return 0;
  return b.asOf === undefined || (a.asOf !== undefined && a.asOf < b.asOf) ? -1 : 1;
}

function rivalry(input: Input, rival: Input, { asOf }: DeliveryTiming): RirekiError {
  const reason = asOf ? 'has the same as-of as' : 'has no date in its name, and nor has';
  return new RirekiError(
    'bad_input',
    `${input.name} ${reason} ${rival.name}, so one extract would replace the other. If they are parts of one, load them with --together; otherwise load each by itself${asOf ? '' : ', with --as-of'}.`,
  );
}

/** Reads the log once for all the inputs, so that a folder of files loaded before costs no turn for each. */
async function queued(
  session: Session,
  name: string,
  given: TableSettings,
  inputs: Input[],
  options: InputOptions,
): Promise<Queued[]> {
  if (inputs.length === 1) return inputs.map((input) => ({ input }));
  return session.read(async (workspace, catalog) => {
    const settings = settingsFor(catalog, name, given, options);
    const stored = catalog.find(name);
    const loads = stored ? await earlierLoads(workspace, stored) : [];
    const placed = inputs.map((input) => ({ input, timing: timingOf(input, settings, options) })).sort(byAsOf);
    return placed.map(({ input, timing }, at) => ({
      input,
      async settle() {
        const earlier = canBeRecognised(input, timing, options) && (await sameAmong(loads, input, timing));
        if (stored && earlier) return skipped(session, stored, input, timing, earlier);
        const rival = [placed[at - 1], placed[at + 1]].find((other) => other && other.timing.asOf === timing.asOf);
        if (rival && timing.kind === 'extract') throw rivalry(input, rival.input, timing);
        return undefined;
      },
    }));
  });
}

/** Change events are decoded before their turn. A table that has taken them remembers their format. */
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

/** Loads each input in the order of their as-ofs. One that is refused does not stop the others. */
export async function* loadInputs(
  session: Session,
  name: string,
  given: TableSettings,
  inputs: Input[],
  options: InputOptions,
): AsyncIterable<LoadOutcome> {
  try {
    const areEvents = await areEventFiles(session, name, given, inputs, options);
    const load = areEvents ? (await import('../stream/event-files.ts')).loadEventFile : loadInput;
    const queue: Queued[] = areEvents
      ? inputs.map((input) => ({ input }))
      : await queued(session, name, given, inputs, options);
    for (const [finished, { input, settle }] of queue.entries()) {
      const progress = { table: name, source: input.name, finished, total: inputs.length };
      const onStep: InputOptions['onStep'] = (step) => session.options.onProgress?.({ ...progress, step });
      let outcome: LoadOutcome;
      try {
        outcome = (await settle?.()) ?? (await load(session, name, given, input, { ...options, onStep }));
      } catch (cause) {
        const error = about(input, cause);
        if (!isRefusal(error)) throw error;
        outcome = { table: name, source: input.name, status: 'refused', error };
      }
      await input.dispose?.();
      session.options.onProgress?.({ ...progress, finished: finished + 1, step: 'done' });
      yield outcome;
    }
  } finally {
    for (const input of inputs) await input.dispose?.();
  }
}
