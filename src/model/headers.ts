import { RirekiError } from './errors.ts';
import { type ColumnSettings, columnIndex, columnSettings, folded, sameName, type TableSettings } from './settings.ts';
import { quoted } from './words.ts';

/** A column's name under `columns`, then its aliases. */
export function namesOf(settings: TableSettings, name: string): string[] {
  return columnIndex(settings).names.get(folded(name)) ?? [name];
}

export function sameColumn(settings: TableSettings, a: string, b: string): boolean {
  return namesOf(settings, a).some((name) => sameName(name, b));
}

/** A column's own settings, found by its name or by any of its aliases. */
export function settingsOf(settings: TableSettings, name: string): ColumnSettings {
  return columnSettings(settings, namesOf(settings, name)[0] ?? name);
}

const headerIndexes = new WeakMap<readonly string[], Map<string, number[]>>();

/** The places of the headers that have any of these names, in order. A wide file is asked this for each of its columns. */
function placesNamed(headers: readonly string[], names: string[]): number[] {
  let index = headerIndexes.get(headers);
  if (!index) {
    index = new Map();
    for (const [at, header] of headers.entries()) {
      if (!index.get(folded(header))?.push(at)) index.set(folded(header), [at]);
    }
    headerIndexes.set(headers, index);
  }
  return [...new Set(names.flatMap((name) => index.get(folded(name)) ?? []))].sort((a, b) => a - b);
}

/** A column's place among the headers. A header spelled exactly as one of the `known` columns is that column. */
export function findHeader(
  headers: readonly string[],
  name: string,
  { settings, known }: { settings: TableSettings; known: string[] },
): number | undefined {
  const candidates = placesNamed(headers, namesOf(settings, name))
    .flatMap((at) => headers[at] ?? [])
    .filter((header) => header === name || !known.includes(header));
  // A file may have both `a b` and `a_b` as two columns. But if it has a column's name and its alias, it has the column twice.
  const found = candidates.includes(name)
    ? candidates.filter((header) => header.toLowerCase() === name.toLowerCase() || !sameName(header, name))
    : candidates;
  if (found.length > 1) {
    throw new RirekiError(
      'bad_input',
      `the headers ${found.map(quoted).join(' and ')} both name the column ${name}. Rename or remove one, or change its aliases.`,
      { column: name },
    );
  }
  return found[0] === undefined ? undefined : headers.indexOf(found[0]);
}

export function areDebeziumHeaders(headers: string[]): boolean {
  const hasAll = (...names: string[]) => names.every((name) => headers.includes(name));
  return hasAll('schema', 'payload') || hasAll('op', 'after', 'source');
}
