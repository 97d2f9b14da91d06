import { referencesOf } from '../model/roles.ts';
import { mergedSettings, type TableSettings } from '../model/settings.ts';
import type { Turn } from '../sql/engine.ts';
import type { Catalog } from '../vault/log/catalog.ts';
import { keepHistoryInMain } from '../vault/log/vault-schema.ts';
import type { Session } from './session.ts';

/** The name of a table's hub, even before the table is loaded. */
export function hubName(session: Session, catalog: Catalog | undefined, table: string): string {
  return (catalog?.find(table)?.hub ?? session.configured(table).hub ?? table).toLowerCase();
}

/** A table's remembered settings, overridden by the given ones. */
export function settingsIn(catalog: Catalog | undefined, name: string, given: TableSettings): TableSettings {
  return mergedSettings(catalog?.find(name)?.settings ?? {}, given);
}

function locksFor(session: Session, catalog: Catalog | undefined, name: string, given: TableSettings): string[] {
  const settings = settingsIn(catalog, name, given);
  const hubs = [name, ...referencesOf(settings).map(({ table }) => table)].map((table) =>
    hubName(session, catalog, table),
  );
  const linked = catalog?.find(name)?.links.map(({ hub }) => hub) ?? [];
  return [name, settings.hub ?? name, ...hubs, ...linked].map((lock) => lock.toLowerCase());
}

/** Runs `work` while it holds the locks on a table's hub and on the hubs that the table refers to. */
export async function writeTable<T>(
  session: Session,
  name: string,
  given: TableSettings,
  work: (turn: Turn, catalog: Catalog) => Promise<T>,
): Promise<T> {
  const locksIn = (catalog?: Catalog) => locksFor(session, catalog, name, given);
  return session.write({ locks: locksIn(), locksIn }, (turn, catalog) => {
    keepHistoryInMain(turn.dialect.placement, name, catalog);
    return work(turn, catalog);
  });
}
