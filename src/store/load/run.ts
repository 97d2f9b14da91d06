/** `rireki run`: loads every table that has a source in the config. */
import { RirekiError } from '../../model/errors.ts';
import { type LoadOutcome, pitInWords } from '../../model/results/summary.ts';
import { refreshPits } from '../operations/pits.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { recordFailure } from '../status/record.ts';
import { configuredInputs, hasBatchSource } from './inputs.ts';
import { loadAll } from './many.ts';
import { RunSnapshots } from './snapshots.ts';

export type RunOptions = Pick<LoadOptions, 'delivery' | 'dryRun' | 'force' | 'reload' | 'note' | 'signal'>;

function tablesToRun(session: Session, names: string[]): string[] {
  const sourced = Object.keys(session.config.tables ?? {}).filter((name) => hasBatchSource(session.configured(name)));
  const known = sourced.length
    ? `These have one: ${sourced.join(', ')}.`
    : 'Give a table a `source:` with `table`, `query` or `files`.';
  const unknown = names.find((name) => !sourced.includes(name));
  if (unknown) throw new RirekiError('not_found', `The config gives ${unknown} no source to load from. ${known}`);
  if (!sourced.length && !session.config.pit)
    throw new RirekiError('config', `No table in the config has a source to load from. ${known}`);
  return names.length ? [...new Set(names)] : sourced;
}

/** A source that cannot be read is an outcome like a refused delivery, so that it does not stop the other tables. */
async function* runTable(
  session: Session,
  name: string,
  options: RunOptions,
  snapshots: RunSnapshots,
): AsyncIterable<LoadOutcome> {
  try {
    const given = session.configured(name);
    const inputs = await configuredInputs(session, name, given, options, await snapshots.of(name));
    yield* loadAll(session, { name, given, inputs, options });
  } catch (error) {
    if (!options.dryRun) await recordFailure(session, name, error);
    if (!(error instanceof RirekiError) || error.code === 'cancelled') throw error;
    yield { table: name, source: 'its source', status: 'refused', error };
  }
}

/** Loads the named tables, or all that have a source, then refreshes the PIT tables. */
export async function* run(session: Session, names: string[], options: RunOptions): AsyncIterable<LoadOutcome> {
  const tables = tablesToRun(session, names);
  const snapshots = new RunSnapshots(session, tables);
  try {
    for (const name of tables) {
      yield* runTable(session, name, options, snapshots);
      await snapshots.finishedWith(name);
    }
  } finally {
    await snapshots.close();
  }
  for (const pit of options.dryRun ? [] : await refreshPits(session, [], { onlyLoaded: true })) {
    if (pit.status !== 'unchanged') session.notice(pitInWords(pit));
  }
}
