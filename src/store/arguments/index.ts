/** Checks the arguments of the library's calls before they run, since plain JavaScript can pass anything. */
import { RirekiError } from '../../model/errors.ts';
import type { TableSettings } from '../../model/settings.ts';
import { tableShape } from '../../model/validation/shapes.ts';
import { nearest } from '../../model/validation/suggest.ts';
import type { OpenOptions } from '../options.ts';
import type { Store } from '../store.ts';
import * as is from './kinds.ts';
import { type AnyParameter, OPEN_OPTIONS, ROWS, type Signature, STORE, TABLE } from './signatures.ts';

type Notify = (message: string) => void;

const withoutStyle = (name: string) => name.toLowerCase().replace(/[-_]/g, '');
const isGiven = (value: unknown) => value !== undefined && value !== null;

const SETTINGS = Object.keys(tableShape.shape);
const ALL_OPTIONS = [OPEN_OPTIONS, ...[TABLE, STORE, ROWS].flatMap((calls) => Object.values<Signature>(calls).flat())]
  .filter(is.isMapping)
  .flatMap((options) => Object.keys(options));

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

/** A copy of `target` whose methods check their arguments first. */
function withChecks<T extends object>(
  target: T,
  label: string,
  signatures: Record<string, Signature>,
  notify: Notify,
): T {
  const methods = Object.entries(signatures).map(([name, [returns, ...parameters]]) => {
    function method(...values: unknown[]) {
      const checked = checkedArguments(`${label}.${name}()`, parameters, values, notify);
      const result = Reflect.apply(Reflect.get(target, name) as (...values: unknown[]) => object, target, checked);
      return returns === 'rows' ? withChecks(result, 'rows', ROWS, notify) : result;
    }
    return [name, returns === 'promise' ? async (...values: unknown[]) => method(...values) : method];
  });
  return { ...target, ...Object.fromEntries(methods) };
}

export function checkedStore(store: Store, notify: Notify): Store {
  function table(name: string, settings?: TableSettings) {
    checkedValue('store.table()', 'name', is.text.required, name);
    checkedValue('store.table()', 'settings', is.mapping, settings);
    return withChecks(store.table(name, settings), 'table', TABLE, notify);
  }
  return {
    ...withChecks(store, 'store', STORE, notify),
    table: table as Store['table'],
  };
}

export function checkedOpenOptions(database: unknown, options: unknown): OpenOptions {
  checkedValue('open()', 'database', is.text, database);
  const notices: string[] = [];
  const checked: OpenOptions = checkedOptions('open()', OPEN_OPTIONS, options, (notice) => notices.push(notice));
  for (const notice of notices) checked.onNotice?.(notice);
  return checked;
}
