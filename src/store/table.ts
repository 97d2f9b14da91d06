import { RirekiError, required } from '../model/errors.ts';
import type { LoadOutcome, LoadSummary } from '../model/results/summary.ts';
import { mergedSettings, type TableSettings } from '../model/settings.ts';
import { cancellableSequence, cancellableSource } from './cancellation.ts';
import { inputsOf } from './load/inputs.ts';
import { type LoadRequest, loadAll } from './load/many.ts';
import { type TableOperations, tableOperations } from './operations/index.ts';
import type { LoadOptions, Source } from './options.ts';
import { type TableReads, tableReads } from './read/table-reads.ts';
import type { KeptOf, LoadOptionsOf, Row, SourceOf } from './row-types.ts';
import type { Session } from './session.ts';

/** `T` is a row as it is loaded, `Unkept` names its columns that the history lacks, and `Stamp` is how times are given. */
export interface Table<T = Row, Unkept extends keyof T = never, Stamp = string>
  extends TableReads<KeptOf<T, Unkept>, Stamp>,
    TableOperations {
  readonly name: string;
  /** Loads one delivery, all or nothing. With no source, it reads the source in the table's settings. */
  load(source?: SourceOf<T>, options?: LoadOptionsOf<T>): Promise<LoadSummary>;
  /** Loads several deliveries, oldest first, as the result is iterated. A refused one does not stop the others. */
  loadEach(sources?: string | SourceOf<T>[], options?: LoadOptionsOf<T>): AsyncIterable<LoadOutcome>;
}

/** The config's settings for a table, overridden by those given in code or as flags. */
export async function givenSettings(
  session: Session,
  name: string,
  ...layers: (TableSettings | undefined)[]
): Promise<TableSettings> {
  let settings = session.configured(name);
  for (const layer of layers) {
    if (!layer || Object.values(layer).every((value) => value === undefined)) continue;
    if (!session.options.trustsSettings) (await import('../model/validation/schema.ts')).checkedSettings(layer, name);
    settings = mergedSettings(settings, layer);
  }
  return settings;
}

function refuseSeveral(deliveries: number): void {
  if (deliveries === 1) return;
  throw new RirekiError(
    'usage',
    `This is ${deliveries} deliveries, and load takes one. Use loadEach, or \`together\` for the parts of one.`,
  );
}

export function tableOf(session: Session, name: string, own?: TableSettings): Table {
  async function* loaded(sources: Source[], options: LoadOptions, checkCount?: LoadRequest['checkCount']) {
    if (options.delivery !== undefined && !['extract', 'partial', 'changes'].includes(options.delivery)) {
      throw new RirekiError('usage', `delivery must be 'extract', 'partial' or 'changes'.`);
    }
    const given = await givenSettings(session, name, own, options.settings);
    const stoppable = sources.map((source) => cancellableSource(source, options.signal));
    yield* cancellableSequence(session, options.signal, async function* (loading) {
      const inputs = await inputsOf(loading, name, given, stoppable, options);
      yield* loadAll(loading, { name, given, inputs, options, checkCount });
    });
  }
  return {
    name,
    ...tableReads(session, name),
    ...tableOperations(session, name, (settings) => givenSettings(session, name, own, settings)),
    async load(source, options = {}) {
      let summary: LoadSummary | undefined;
      for await (const outcome of loaded(source === undefined ? [] : [source], options, refuseSeveral)) {
        if (outcome.status === 'refused') throw outcome.error;
        summary = outcome;
      }
      return required(summary, 'a summary');
    },
    loadEach: (sources = [], options = {}) => loaded(typeof sources === 'string' ? [sources] : sources, options),
  };
}
