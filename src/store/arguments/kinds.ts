/** The kinds of value that the library's arguments and options take. */

export class Kind {
  /** Completes the sentence "It must be …". */
  readonly description: string;
  readonly accepts: (value: unknown) => boolean;
  readonly isRequired: boolean;

  constructor(description: string, accepts: (value: unknown) => boolean, isRequired = false) {
    this.description = description;
    this.accepts = accepts;
    this.isRequired = isRequired;
  }

  get required(): Kind {
    return new Kind(this.description, this.accepts, true);
  }
}

const isText = (value: unknown) => typeof value === 'string';
const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
const isIterable = (value: unknown) => isObject(value) && (Symbol.iterator in value || Symbol.asyncIterator in value);
const isSource = (value: unknown) => isText(value) || isIterable(value);
const isNames = (value: unknown) => [value].flat().every(isText);

/** An object of named values, as opposed to a list, a date or a promise that was not awaited. */
export function isMapping(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !isIterable(value) && !(value instanceof Date) && !(value instanceof Promise);
}

export function oneOf(...choices: readonly string[]): Kind {
  const description = `one of ${choices.map((choice) => `'${choice}'`).join(', ')}`;
  return new Kind(description, (value) => choices.some((choice) => choice === value));
}

export const text = new Kind('a string', isText);
export const flag = new Kind('true or false', (value) => typeof value === 'boolean');
export const number = new Kind('a number', (value) =>
  isText(value) ? /^\d+$/.test(value) : typeof value === 'bigint' || Number.isFinite(value),
);
export const time = new Kind('a string or a Date', (value) => isText(value) || value instanceof Date);
export const duration = new Kind(
  "a number of seconds, or a string such as '5m'",
  (value) => isText(value) || typeof value === 'number',
);
export const callback = new Kind('a function', (value) => typeof value === 'function');
export const signal = new Kind('an AbortSignal', (value) => isObject(value) && 'aborted' in value);
export const array = new Kind('an array', Array.isArray);
export const mapping = new Kind('an object', isMapping);
export const textOrMapping = new Kind('a string or an object', (value) => isText(value) || isMapping(value));
export const names = new Kind('a name or an array of names', isNames);
export const nameList = new Kind('an array of names', (value) => Array.isArray(value) && isNames(value));
export const pairs = new Kind("an object such as { buyer: 'user_id' }, or 'buyer=user_id'", (value) =>
  isNames(isMapping(value) ? Object.values(value) : value),
);
export const key = new Kind(
  'a value, or an array or object of values',
  (value) => !['function', 'symbol'].includes(typeof value) && !(value instanceof Promise),
);
export const source = new Kind("a path, 'table:NAME', 'query:SQL' or an iterable of objects", isSource);
export const sources = new Kind(
  'a path, or an array of sources (pass an array of rows as [rows])',
  (value) => isText(value) || (Array.isArray(value) && value.every(isSource)),
);
export const covers = new Kind(
  "'all', or an object such as { branch: 12 }",
  (value) => value === 'all' || isMapping(value),
);
export const amendment = new Kind(
  'an object with key, from, to and set, or a source of amendments',
  (value) => isMapping(value) || isSource(value),
);
