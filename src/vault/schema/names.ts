import { RirekiError } from '../../model/errors.ts';
import type { Workspace } from '../../sql/engine.ts';
import type { Catalog } from '../log/catalog.ts';

/** The names that something wants for its new tables and views. `subject` says what it is, as in "the table bids". */
export interface WantedNames {
  subject: string;
  names: string[];
  /** Names of columns, which must fit the engine's limit but need not be free. */
  columns?: string[];
}

/** Refuses a name that another table has, or that the engine would cut short. */
export async function refuseTakenNames(workspace: Workspace, catalog: Catalog, wanted: WantedNames): Promise<void> {
  const { subject, names, columns = [] } = wanted;
  const refusal = (name: string, reason: string) =>
    new RirekiError('definition', `${subject} needs the name ${name}, ${reason}.`);
  for (const [at, name] of names.entries()) {
    const owner = names.indexOf(name) < at ? 'another of its own parts' : catalog.ownerOf(name);
    if (owner) throw refusal(name, `which belongs to ${owner}. Choose another name`);
  }
  const tooLong = [...names, ...columns].find((name) => workspace.dialect.storableName(name).length < name.length);
  if (tooLong) throw refusal(tooLong, 'which this database would cut short. Choose a shorter one');
  const [taken] = names.length ? (await workspace.columnsOf(names)).keys() : [];
  if (!taken) return;
  throw refusal(
    taken,
    'but this database has such a table or view, which Rireki did not make. Rename that, or choose another name',
  );
}
