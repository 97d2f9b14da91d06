/** Checks the arguments of the library's calls before they run, since plain JavaScript can pass anything. */
import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import { tableShape } from '../../model/validation/shapes.ts';
import { nearest } from '../../model/validation/suggest.ts';
import type { OpenOptions } from '../options.ts';
import type { Store } from '../store.ts';
import { forLibrary } from './errors.ts';
import * as is from './kinds.ts';
import { type AnyParameter, OPEN_OPTIONS, ROWS, type Signature, STORE, TABLE } from './signatures.ts';

type Notify = (message: string) => void;

const withoutStyle = (name: string) => name.toLowerCase().replace(/[-_]/g, '');
const isGiven = (value: unknown) => value !== undefined && value !== null;

const SETTINGS = Object.keys(tableShape.shape);
const ALL_OPTIONS = [OPEN_OPTIONS, ...[TABLE, STORE, ROWS].flatMap((calls) => Object.values<Signature>(calls).flat())]
  .filter(is.isMapping)
  .flatMap((options) => Object.keys(options));

const OPTION_NAMES = new Set(ALL_OPTIONS);

/** The message never repeats the value, which may be a secret. Null counts as left out. */
function checkedValue(call: string, name: string, kind: is.Kind, value: unknown): unknown {
  if (isGiven(value) ? kind.accepts(value) : !kind.isRequired) return value ?? undefined;
  const fault = isGiven(value) ? 'must be' : 'is missing. It must be';
  throw new RirekiError('usage', `${call}: ${name} ${fault} ${kind.description}.`);
}

/** Throws if the caller clearly meant the option to have an effect, and otherwise gives a notice. */
function reportUnknownOption(call: string, name: string, known: string[], notify: Notify): void {
  const isSame = (other: string) => withoutStyle(other) === withoutStyle(name);
  const refusal = (remedy: string) => new RirekiError('usage', `${call} has no option ${name}. ${remedy}`);
  const itsOptions = known.length ? `Its options are ${known.join(', ')}.` : 'It takes no options.';

  const respelled = known.find(isSame);
  if (respelled) throw refusal(`Did you mean ${respelled}?`);
  const setting = SETTINGS.find(isSame);
  if (setting && known.includes('settings')) throw refusal(`It is a setting: write { settings: { ${setting}: … } }.`);
  if (setting || ALL_OPTIONS.some(isSame)) throw refusal(`That option belongs to another call. ${itsOptions}`);
  const guess = nearest(name, known);
  if (guess) throw refusal(`Did you mean ${guess}?`);
  notify(`${call} has no option ${name}, so it was ignored.`);
}

/** A copy of the options that holds only those that the call takes. */
function checkedOptions(call: string, kinds: Record<string, is.Kind>, value: unknown, notify: Notify): object {
  const given = (checkedValue(call, 'options', is.mapping, value) ?? {}) as Record<string, unknown>;
  const known = Object.keys(kinds).filter((name) => name !== 'trustsSettings');
  for (const name of Object.keys(given)) {
    if (!known.includes(name) && isGiven(given[name])) reportUnknownOption(call, name, known, notify);
  }
  const checked = Object.entries(kinds).map(([name, kind]) => [name, checkedValue(call, name, kind, given[name])]);
  return Object.fromEntries(checked.filter(([, option]) => option !== undefined));
}

function checkedArguments(call: string, parameters: AnyParameter[], values: unknown[], notify: Notify): unknown[] {
  // Options after the last parameter would be ignored. Other extra values are not refused: `map` passes an index.
  const extra = values[parameters.length];
  if (is.isMapping(extra)) checkedOptions(call, {}, extra, notify);
  return parameters.map((parameter, at) =>
    Array.isArray(parameter)
      ? checkedValue(call, ...parameter, values[at])
      : checkedOptions(call, parameter, values[at], notify),
  );
}

/** Passes on what a sequence yields, with the errors in it, and the one that may end it, fitted by `fit`. */
async function* withFittedErrors(
  items: AsyncIterable<unknown>,
  fit: (error: unknown) => unknown,
): AsyncIterable<unknown> {
  try {
    for await (const item of items) {
      // A refused delivery is yielded with its error.
      if (is.isMapping(item) && item.error instanceof RirekiError)
        forLibrary(item.error, OPTION_NAMES, String(item.table));
      yield item;
    }
  } catch (error) {
    throw fit(error);
  }
}

/** The iterator of rows. It is not a generator, which would slow every row down. */
function withFittedRowErrors(
  rows: AsyncIterable<unknown>,
  fit: (error: unknown) => unknown,
): AsyncIterableIterator<unknown> {
  const iterator = rows[Symbol.asyncIterator]() as AsyncIterableIterator<unknown>;
  const next = iterator.next.bind(iterator);
  return Object.assign(iterator, { next: () => next().catch((error) => Promise.reject(fit(error))) });
}

/** A copy of `target` whose methods check their arguments first, and whose errors are fitted to the library. */
function withChecks<T extends object>(
  target: T,
  label: string,
  signatures: Record<string, Signature>,
  notify: Notify,
  table?: string,
): T {
  const fit = (error: unknown) => forLibrary(error, OPTION_NAMES, table);
  const methods = Object.entries(signatures).map(([name, [returns, ...parameters]]) => {
    function call(values: unknown[]) {
      const checked = checkedArguments(`${label}.${name}()`, parameters, values, notify);
      return Reflect.apply(Reflect.get(target, name) as (...values: unknown[]) => unknown, target, checked);
    }
    const method = {
      promise: (...values: unknown[]) => (async () => call(values))().catch((error) => Promise.reject(fit(error))),
      other: (...values: unknown[]) => withFittedErrors(call(values) as AsyncIterable<unknown>, fit),
      rows(...values: unknown[]) {
        const rows = call(values) as AsyncIterable<unknown>;
        return {
          ...withChecks(rows, 'rows', ROWS, notify, table),
          [Symbol.asyncIterator]: () => withFittedRowErrors(rows, fit),
        };
      },
    }[returns];
    return [name, method];
  });
  return { ...target, ...Object.fromEntries(methods) };
}

export function checkedStore(store: Store, notify: Notify): Store {
  function table(name: string, settings?: TableSettings) {
    checkedValue('store.table()', 'name', is.text.required, name);
    checkedValue('store.table()', 'settings', is.mapping, settings);
    return withChecks(store.table(name, settings), 'table', TABLE, notify, name);
  }
  return {
    ...withChecks(store, 'store', STORE, notify),
    table: table as Store['table'],
  };
}

export function fittedError(error: unknown): unknown {
  return forLibrary(error, OPTION_NAMES);
}

export function checkedOpenOptions(database: unknown, options: unknown): OpenOptions {
  checkedValue('open()', 'database', is.text, database);
  const notices: string[] = [];
  const checked: OpenOptions = checkedOptions('open()', OPEN_OPTIONS, options, (notice) => notices.push(notice));
  for (const notice of notices) checked.onNotice?.(notice);
  return checked;
}
