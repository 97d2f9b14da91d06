/**
 * What each call of the library takes, for callers that have no compiler to check it. The types below are derived from
 * the public interfaces, so a method or an option that is missing from this file does not compile.
 */
import { DELIVERY_KINDS, IMPORT_ORIGINS } from '../../model/choices.ts';
import { PERIODS } from '../../model/periods.ts';
import type { OpenOptions } from '../options.ts';
import type { Rows } from '../read/rows.ts';
import type { Store } from '../store.ts';
import type { Table } from '../table.ts';
import * as is from './kinds.ts';

type OptionKinds<Options> = { [Name in keyof Options]-?: is.Kind };

/** An object of options lists a kind for each option. Any other argument has a name and one kind. */
type Parameter<Value> = [Value] extends [object]
  ? [Value] extends [Iterable<unknown>]
    ? [name: string, is.Kind]
    : OptionKinds<Value>
  : [name: string, is.Kind];

type ParametersOf<Values> = { [At in keyof Values]-?: Parameter<NonNullable<Values[At]>> };

/** A call that returns a promise reports a wrong argument by rejecting. Rows are checked in their turn. */
type Returned<Result> = Result extends Promise<unknown> ? 'promise' : Result extends Rows ? 'rows' : 'other';

type Signatures<Methods> = {
  [Name in keyof Methods & string]: Methods[Name] extends (...values: infer Values) => infer Result
    ? [Returned<Result>, ...ParametersOf<Required<Values>>]
    : never;
};

export type AnyParameter = [name: string, is.Kind] | Record<string, is.Kind>;
export type Signature = ['promise' | 'rows' | 'other', ...AnyParameter[]];

export const OPEN_OPTIONS: OptionKinds<OpenOptions> = {
  config: is.textOrMapping,
  timezone: is.text,
  integers: is.oneOf('number', 'bigint', 'string'),
  decimals: is.oneOf('string', 'number'),
  times: is.oneOf('string', 'date'),
  readOnly: is.flag,
  wait: is.duration,
  memoryLimit: is.text,
  trustsSettings: is.flag,
  onNotice: is.callback,
  onSql: is.callback,
  onProgress: is.callback,
};

const known = { knownAt: is.time, afterLoad: is.number, signal: is.signal };
const filtered = { ...known, where: is.text };
const keyed = { ...filtered, key: is.key };
const window = { from: is.time, to: is.time };
const since = { since: is.time, sinceLoad: is.number };
const reading = { sourceDb: is.text, settings: is.mapping };
const writing = { dryRun: is.flag, force: is.flag, reload: is.flag, note: is.text, signal: is.signal };
const running = { ...writing, delivery: is.oneOf(...DELIVERY_KINDS) };
const loading = {
  ...running,
  ...reading,
  asOf: is.time,
  asOfColumn: is.text,
  together: is.flag,
  versions: is.flag,
  covers: is.covers,
};
const events = { ...known, ...reading, on: is.pairs, from: is.time, to: is.time, extendFirst: is.flag };

export const TABLE: Signatures<Omit<Table, 'name'>> = {
  load: ['promise', ['source', is.source], loading],
  loadEach: ['other', ['sources', is.sources], loading],
  get: ['promise', ['key', is.key.required], { ...known, at: is.time, effectiveOn: is.time }],
  history: ['rows', { ...keyed, beliefs: is.flag, statements: is.flag }],
  show: ['rows', { ...keyed, ...window, at: is.time, effectiveOn: is.time, every: is.oneOf(...PERIODS) }],
  changes: ['rows', { ...keyed, ...window, ...since }],
  diff: ['rows', { ...filtered, from: is.time.required, to: is.time, values: is.flag }],
  restated: ['rows', { ...filtered, ...since, values: is.flag }],
  rate: [
    'rows',
    ['events', is.source.required],
    { ...events, ...filtered, time: is.text.required, per: is.oneOf('minute', 'hour', 'day'), sum: is.names },
  ],
  log: ['rows', filtered],
  import: [
    'promise',
    ['source', is.source.required],
    {
      ...writing,
      ...reading,
      from: is.oneOf(...IMPORT_ORIGINS),
      validFrom: is.text,
      validTo: is.text,
      closeGaps: is.duration,
      repair: is.flag,
    },
  ],
  amend: [
    'promise',
    ['amendment', is.amendment.required],
    { ...reading, remove: is.flag, dryRun: is.flag, note: is.text },
  ],
  undo: ['promise', { load: is.number, to: is.number, dryRun: is.flag, force: is.flag, note: is.text }],
  verify: ['promise', { ...reading, against: is.source }],
  rebuild: ['promise', { settings: is.mapping, force: is.flag, note: is.text }],
  erase: ['promise', ['key', is.key.required], { dryRun: is.flag, force: is.flag, note: is.text }],
  drop: ['promise', { dryRun: is.flag, note: is.text }],
};

export const STORE: Signatures<Omit<Store, 'table'>> = {
  run: ['other', ['tables', is.names], running],
  follow: [
    'other',
    ['tables', is.names],
    { once: is.flag, every: is.duration, batchSize: is.number, signal: is.signal },
  ],
  unfollow: ['promise', ['table', is.text.required]],
  join: [
    'rows',
    ['events', is.source.required],
    ['tables', is.names.required],
    {
      ...events,
      time: is.text,
      effective: is.text,
      asKnown: is.flag,
      asStated: is.flag,
      maxAge: is.duration,
      withTimes: is.flag,
    },
  ],
  timeline: ['rows', ['tables', is.nameList.required], { ...known, on: is.pairs }],
  log: ['rows', filtered],
  sql: ['rows', ['query', is.text.required], { ...known, params: is.array }],
  explain: ['rows', ['query', is.text.required], { ...known, params: is.array, since: is.time.required, by: is.names }],
  tag: ['promise', ['name', is.text.required], { knownAt: is.time, note: is.text }],
  tags: ['rows'],
  execute: ['promise', ['statement', is.text.required]],
  refreshPits: ['promise', ['names', is.names]],
  pit: ['rows', ['name', is.text.required], known],
  init: ['promise', ['sample', is.source.required], { ...reading, table: is.text, existing: is.text, folder: is.text }],
  status: ['promise', ['tables', is.names], { at: is.time, accept: is.flag, note: is.text }],
  verify: ['promise'],
  close: ['promise'],
};

export const ROWS: Signatures<Rows> = {
  toArray: ['promise'],
  sql: ['promise'],
  toFile: ['promise', ['path', is.text.required], { format: is.text }],
  into: ['promise', ['table', is.text.required]],
  encode: ['other', ['format', is.text.required]],
  batches: ['other'],
};
