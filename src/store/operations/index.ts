import type {
  AmendSummary,
  ImportSummary,
  RebuildSummary,
  RemovalSummary,
  UndoSummary,
  Verification,
} from '../../model/results/operations.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { KeyValue } from '../../queries/keys.ts';
import { dropTable, rowsToDrop } from '../../vault/operations/drop.ts';
import { tablesNeeding } from '../../vault/schema/hubs.ts';
import { cancellable, cancellableSource } from '../cancellation.ts';
import { signed } from '../load/outcomes.ts';
import { writeTable } from '../locks.ts';
import type {
  AmendOptions,
  DropOptions,
  EraseOptions,
  ImportOptions,
  RebuildOptions,
  Source,
  UndoOptions,
  VerifyOptions,
} from '../options.ts';
import type { Session } from '../session.ts';
import { type Amendment, amend } from './amend.ts';
import { erase } from './erase.ts';
import { importVersions } from './import.ts';
import { rebuild } from './rebuild.ts';
import { undo } from './undo.ts';
import { verify } from './verify.ts';

export interface TableOperations {
  /** Imports a dbt snapshot or another table of versions, as one load. */
  import(source: Source, options?: ImportOptions): Promise<ImportSummary>;
  /** Corrects one key's period, or the periods in a file or other source, whatever is loaded about them later. */
  amend(amendment: Amendment | Source, options?: AmendOptions): Promise<AmendSummary>;
  /** Takes back the latest standing load, any one `load`, or all after load `to`. Known-at still shows the time between. */
  undo(options?: UndoOptions): Promise<UndoSummary>;
  /** Derives everything again from the vault, and compares it with what is stored. Problems are returned, not thrown. */
  verify(options?: VerifyOptions): Promise<Verification>;
  /** Derives the history from the vault again, applying changed settings to the past too. */
  rebuild(options?: RebuildOptions): Promise<RebuildSummary>;
  /** Removes a key for good from every table of its hub, and keeps it out of later loads. It asks for no confirmation. */
  erase(key: KeyValue, options?: EraseOptions): Promise<RemovalSummary>;
  /** Removes the table and all its history. It asks for no confirmation. */
  drop(options?: DropOptions): Promise<RemovalSummary>;
}

async function drop(session: Session, name: string, options: DropOptions): Promise<RemovalSummary> {
  if (options.dryRun)
    return {
      table: name,
      rows: await session.read((reader, catalog) => rowsToDrop(reader, catalog, catalog.table(name))),
    };
  const { rows, hub, others } = await writeTable(session, name, {}, async (turn, catalog) => {
    const definition = catalog.table(name);
    const rows = await rowsToDrop(turn, catalog, definition);
    await dropTable(turn, catalog, definition, signed(options));
    return {
      rows,
      hub: definition.hub,
      others: tablesNeeding(catalog, definition.hub).filter((other) => other !== name),
    };
  });
  if (others.length) session.notice(`The hub ${hub} stays, for ${others.join(', ')}.`);
  if (session.configured(name).source?.replication)
    session.notice(`Its replication slot still holds back the source's log. Remove it: rireki follow ${name} --drop`);
  return { table: name, rows };
}

/** `givenWith` returns the table's own and the config's settings, overridden by those of one call. */
export function tableOperations(
  session: Session,
  name: string,
  givenWith: (settings?: TableSettings) => Promise<TableSettings>,
): TableOperations {
  return {
    import: (source, options = {}) =>
      cancellable(session, options.signal, async (importing) =>
        importVersions(
          importing,
          name,
          await givenWith(options.settings),
          cancellableSource(source, options.signal),
          options,
        ),
      ),
    amend: async (amendment, options = {}) =>
      amend(session, name, await givenWith(options.settings), amendment, options),
    undo: (options = {}) => undo(session, name, options),
    verify: async (options = {}) => verify(session, name, await givenWith(options.settings), options),
    rebuild: async (options = {}) => rebuild(session, name, await givenWith(options.settings), options),
    erase: (key, options = {}) => erase(session, name, key, options),
    drop: (options = {}) => drop(session, name, options),
  };
}
