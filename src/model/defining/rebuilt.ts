import type { Column, Definition } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { roleOf, satelliteOf } from '../roles.ts';
import type { TableSettings } from '../settings.ts';
import { checkAgainstStored } from '../validation/contradictions.ts';
import { openEndOf, remembered } from './define.ts';

/** A stored column with its role under new settings, or nothing if they drop it. */
function keptOf(column: Column, settings: TableSettings, canReplay: boolean): Column[] {
  if (column.role === 'key') return [column];
  if (canReplay) {
    const role = roleOf(settings, column.name, { isTracked: column.role !== 'archived' });
    return role ? [{ ...column, role, satellite: satelliteOf(settings, column.name) }] : [];
  }
  if (column.role === 'archived') return settings.psa ? [column] : [];
  const role = roleOf(settings, column.name, { isTracked: true });
  if (role === 'archived') return [{ ...column, role, satellite: undefined }];
  if (!role) return [];
  if (satelliteOf(settings, column.name) === column.satellite) return [column];
  throw new RirekiError(
    'definition',
    `${column.name} can move to another satellite only by a replay of the PSA, and this table has not had one since its first load. Put it back, or load the files again under a new name.`,
  );
}

/** The definition that a rebuild gives, or a refusal if the stored rows are not enough for it. The caller sets its hubs and links. */
export function rebuiltDefinition(stored: Definition, wanted: TableSettings): Definition {
  // A new PSA starts with the next load.
  const settings = wanted.psa && !stored.settings.psa ? { ...wanted, psa: undefined } : wanted;
  const timeType = settings.time_type ?? stored.timeType;
  const hasWholeArchive = stored.hasWholeArchive && Boolean(settings.psa);
  const next = {
    ...stored,
    settings: remembered(settings),
    timeType,
    openEnd: openEndOf(settings, timeType),
    hub: (settings.hub ?? stored.name).toLowerCase(),
    hasWholeArchive,
    columns: stored.columns
      .flatMap((column) => keptOf(column, settings, hasWholeArchive))
      .map((column, at) => ({ ...column, slot: `c${at}` })),
  };
  checkAgainstStored(next, settings);
  return next;
}

/** The columns whose history a rebuild would lose. */
export function lostColumns(previous: Definition, next: Definition): string[] {
  return previous.columns
    .filter((old) => !next.columns.some((kept) => kept.vaultName === old.vaultName))
    .map(({ name }) => name);
}
