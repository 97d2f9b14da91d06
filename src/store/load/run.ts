import { RirekiError } from '../../model/errors.ts';
import { type LoadOutcome, pitInWords } from '../../model/summary.ts';
import { refreshPits } from '../operations/pits.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { tableOf } from '../table.ts';
import { hasBatchSource } from './inputs.ts';

export type RunOptions = Pick<LoadOptions, 'delivery' | 'dryRun' | 'force' | 'reload' | 'note'>;

function tablesToRun(session: Session, names: string[]): string[] {
  const sourced = Object.keys(session.config.tables ?? {}).filter((name) => hasBatchSource(session.configured(name)));
  const known = sourced.length
    ? `These have one: ${sourced.join(', ')}.`
    : 'Give a table a `source:` with `table`, `query` or `files`.';
  const unknown = names.find((name) => !sourced.includes(name));
  if (unknown) throw new RirekiError('not_found', `The config gives ${unknown} no source to load from. ${known}`);
  if (!sourced.length && !session.config.pit)
    throw new RirekiError('config', `No table in the config has a source to load from. ${known}`);
  return names.length ? names : sourced;
}

/** Loads every table that has a source, then refreshes the PITs. One whose source fails does not stop the others. */
export async function* run(session: Session, names: string[], options: RunOptions): AsyncIterable<LoadOutcome> {
  for (const name of tablesToRun(session, names)) {
    try {
      yield* tableOf(session, name).loadEach([], options);
    } catch (error) {
      if (!(error instanceof RirekiError) || error.code === 'cancelled') throw error;
      yield { table: name, source: 'its source', status: 'refused', error };
    }
  }
  for (const pit of options.dryRun ? [] : await refreshPits(session, [], { onlyLoaded: true })) {
    if (pit.status !== 'unchanged') session.notice(pitInWords(pit));
  }
}
