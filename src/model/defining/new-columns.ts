/** The `new_columns` setting: what happens to a delivered column that the table's settings have never mentioned. */
import type { Definition } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { isAmong, isReviewed, roleOf } from '../roles.ts';
import type { TableSettings } from '../settings.ts';

export interface Review {
  /** The settings, with every column that is being left out listed under `unreviewed`. */
  settings: TableSettings;
  /** One for each column that is left out for the first time. */
  notices: string[];
}

const HOW_TO_REVIEW = 'To keep its history, name it under `columns`; to leave it out, list it under `ignore`.';

/** The columns of a table's first delivery count as reviewed. An empty file with no header is not that delivery. */
export function reviewNewColumns(settings: TableSettings, stored: Definition | undefined, headers: string[]): Review {
  const policy = settings.new_columns ?? 'track';
  const hasColumns = stored?.columns.some(({ role, type }) => role !== 'key' || type !== 'unknown');
  if (policy === 'track' || !stored || !hasColumns) return { settings, notices: [] };
  const kept = stored.columns.filter(({ role }) => role !== 'archived').map(({ name }) => name);
  const isNew = (header: string) =>
    !isAmong(settings, header, kept) && !isReviewed(settings, header) && roleOf(settings, header) === 'tracked';
  const found = headers.filter(isNew);
  if (!found.length) return { settings, notices: [] };
  if (policy === 'refuse') {
    const subject = found.length === 1 ? `${found[0]} is a new column` : `${found.join(', ')} are new columns`;
    throw new RirekiError(
      'definition',
      `${subject}, and ${stored.name} has \`new_columns: refuse\`. Nothing was loaded. Name a column under \`columns\` to keep its history, or list it under \`ignore\` to leave it out.`,
    );
  }
  return {
    settings: { ...settings, unreviewed: [...(settings.unreviewed ?? []), ...found] },
    notices: found.map(
      (name) => `${name} is a new column, and is left out (\`new_columns: ignore\`). ${HOW_TO_REVIEW}`,
    ),
  };
}
