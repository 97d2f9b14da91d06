/** `renamed_from`: a column keeps its history under a new name. */
import type { Column } from '../definition.ts';
import { RirekiError } from '../errors.ts';
import { namesOf, settingsOf } from '../headers.ts';
import { listOf, sameName, type TableSettings } from '../settings.ts';
import { type Storable, storedNames } from './names.ts';

/** The name that the settings have given a column in place of this one, or else the name itself. */
export function currentName(settings: TableSettings, name: string): string {
  const isOld = listOf(settingsOf(settings, name).renamed_from).some((old) => sameName(old, name));
  return isOld ? (namesOf(settings, name)[0] ?? name) : name;
}

/** The stored columns under their current names. In satellites and hubs a column keeps the name that it has. */
export function renamedColumns(settings: TableSettings, stored: Column[], storable: Storable): Column[] {
  const columns = [...stored];
  for (const [at, column] of stored.entries()) {
    const name = currentName(settings, column.name);
    if (name === column.name) continue;
    const others = columns.filter((other) => other !== column);
    const twin = others.find((other) => sameName(other.name, name));
    if (twin) {
      throw new RirekiError(
        'definition',
        `${column.name} cannot be renamed to ${name}, because the history has both columns. Remove \`renamed_from\`, or first drop ${twin.name} with \`rireki rebuild --ignore ${twin.name} --force\`.`,
      );
    }
    columns[at] = { ...column, name, historyName: storedNames(name, { others, settings, storable }).historyName };
  }
  return columns;
}
