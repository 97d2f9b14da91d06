/** Nested objects: as dotted columns under `flatten`, and as the place where a missing key may be found. */
import { LosslessNumber } from 'lossless-json';
import { type FileSettings, folded } from '../../../model/settings.ts';
import { hasToJson } from '../cells.ts';

export type Property = [name: string, value: unknown];

const DEEPEST_SEARCH = 8;
const NOT_RECORDS = [Array, LosslessNumber, Date, Uint8Array, Set, Promise];

/** The properties of an object or a Map. Undefined for any other value. */
export function propertiesOf(value: unknown): Property[] | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (value instanceof Map) return [...value].map(([name, member]) => [String(name), member]);
  return NOT_RECORDS.some((type) => value instanceof type) ? undefined : Object.entries(value);
}

/** `{ id: 1, owner: { name: 'a' }, tags: [] }` has the columns `id`, `owner.name` and `tags`. */
export function flattened(properties: Property[], prefix = ''): Property[] {
  return properties.flatMap(([name, value]): Property[] => {
    const nested = hasToJson(value) ? undefined : propertiesOf(value);
    return nested ? flattened(nested, `${prefix}${name}.`) : [[prefix + name, value]];
  });
}

/** Yields the first object of each array of objects inside a row, with the array's path. */
function* arraysIn(properties: Property[], path: string[]): Iterable<{ path: string[]; row: Property[] }> {
  if (path.length > DEEPEST_SEARCH) return;
  for (const [name, value] of properties) {
    const nested = propertiesOf(Array.isArray(value) ? value[0] : value);
    if (!nested) continue;
    if (Array.isArray(value)) yield { path: [...path, name], row: nested };
    yield* arraysIn(nested, [...path, name]);
  }
}

const forShell = (word: string) => (/^[\p{L}\p{N}_.@-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The flags that would make `name` a column of the row. */
function flagsFor(row: Property[], name: string, settings: FileSettings): string[] | undefined {
  const isIt = ([column]: Property) => folded(column) === folded(name);
  if (row.some(isIt)) return [];
  const flatten = settings.flatten ? [] : ['--flatten'];
  const columns = flattened(row);
  if (columns.some(isIt)) return flatten;
  const dotted = columns.find(([column]) => folded(column).endsWith(`.${folded(name)}`));
  return dotted && [...flatten, `and the name ${forShell(dotted[0])}`];
}

const pathFlag = (path: string[], { path: outer = '.' }: FileSettings) =>
  `--path ${forShell([...(outer === '.' ? [] : [outer]), ...path].join('.'))}`;

/** Says how to reach a column that is not at the top of a row but somewhere inside it. */
export function wayTo(name: string, row: Property[], settings: FileSettings): string | undefined {
  for (const place of [{ path: [], row }, ...arraysIn(row, [])]) {
    const flags = flagsFor(place.row, name, settings);
    if (!flags) continue;
    return [...(place.path.length ? [pathFlag(place.path, settings)] : []), ...flags].join(' ').replace(/^and /, '');
  }
  return undefined;
}

/** The flag that reads the first array of objects inside a row. */
export function wayToRows(row: Property[], settings: FileSettings): string | undefined {
  const [first] = arraysIn(row, []);
  return first && pathFlag(first.path, settings);
}
